"""Which factors of a table of counts are associated? The options of a log-linear analysis."""

from dataclasses import replace

from jeffreys.linear.glm.options import LARGEST_SCALE
from jeffreys.linear.log_linear import log_linear
from jeffreys.linear.scales import SMALLEST_SCALE
from jeffreys.pipeline import counting, formula_input
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import EFFECTS, PREDICT
from jeffreys.spec.options import RNG, Bounds, Kind, Option
from jeffreys.spec.registry import Spec, Topic, register
from jeffreys.spec.table_file import TableFile
from jeffreys.text import tr

_NAMES = Option(
    "names",
    Kind.COLUMNS,
    tr("The table's factors. By default, all columns but the counts."),
    label=tr("Factors of the table"),
)
_MODEL = (
    Option(
        "order",
        Kind.COUNT,
        tr("The most factors in one interaction."),
        label=tr("Highest order of interaction"),
    ),
    Option(
        "scale",
        Kind.NUMBER,
        tr("The prior scale of the effects; by default 0.354."),
        bounds=Bounds(SMALLEST_SCALE, LARGEST_SCALE, strict=False),
    ),
    formula_input.JASP_PRIOR,
    replace(formula_input.KEEP, among=None, rare=True),
    formula_input.RTOL,
    RNG,
)


def _on_table(file: TableFile, arguments: Arguments) -> Result:
    names, count = arguments.names(_NAMES.name), arguments.names("count")
    columns = file.load(numbers=count, labels=names, all_columns=not names)
    factors = names or [name for name in columns if name not in count]
    if not names:
        file.resolve(columns, factors)
    formula_input.order_levels(columns, factors, arguments)
    return arguments.apply(log_linear, [*_MODEL, _NAMES, "count"], columns)


register(
    Spec(
        name="log_linear",
        title=tr("Log-linear models"),
        topic=Topic.COUNTS,
        question=tr("Which factors of a table of counts are associated?"),
        function=log_linear,
        model=_MODEL,
        columns=(_NAMES, counting.COUNT_COLUMN, formula_input.LEVELS),
        on_table=_on_table,
        follow_ups=(*EFFECTS, PREDICT),
        has_robustness=True,
        examples=(
            "log-linear examples/admissions.csv --count applicants",
            "log-linear examples/mtcars.csv --names am vs",
            "robustness log-linear examples/admissions.csv --count applicants",
        ),
    )
)
