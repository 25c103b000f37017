"""The columns of a file that a formula uses."""

from collections.abc import Sequence

from jeffreys.data.formula import OTHER_COLUMNS, Formula, parse_formula, parse_terms
from jeffreys.expressions.columns import columns_in, numbers_in
from jeffreys.expressions.parser import parse
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.notation import parse_number
from jeffreys.spec.options import POSITIVE, WITH_FILE, Kind, Option
from jeffreys.spec.table_file import Columns, TableFile, level_orders, reordered
from jeffreys.text import tr

FORMULA = Option(
    "formula", Kind.FORMULA, tr('The model, such as "y ~ a + b + a:b".'), positional=True
)
LEVELS = Option(
    "levels", Kind.NAMES, tr("The order of a factor's levels, as in dose=low,high."), rare=True
)
KEEP = Option(
    "keep", Kind.NAMES, tr("Terms that every model holds."), needs=WITH_FILE, among="terms"
)
JASP_PRIOR = Option(
    "prior",
    Kind.CHOICE,
    tr("jasp gives JASP's numbers for a logistic or log-linear model."),
    choices=("jasp",),
    needs=WITH_FILE,
    excludes=("scale",),
)
RTOL = Option(
    "rtol", Kind.NUMBER, tr("The error to reach."), bounds=POSITIVE, needs=WITH_FILE, rare=True
)
MODEL_PRIOR = Option(
    "model_prior",
    Kind.TEXT,
    tr("beta-binomial, uniform, or each term's probability of being in the model."),
    default="beta-binomial",
    needs=WITH_FILE,
)


def with_model_prior(arguments: Arguments) -> Arguments:
    """A copy, in which a model prior that spells a probability is that number."""
    options = Arguments(arguments)
    if (text := arguments.text(MODEL_PRIOR.name)) and not text[0].isalpha():
        options[MODEL_PRIOR.name] = parse_number(text)
    return options


def variables(formula: Formula, arguments: Arguments, *options: str) -> list[str]:
    """The columns on the right of a formula, in its kept terms, and in these further options."""
    kept = [
        name for text in arguments.names(KEEP.name) for term in parse_terms(text) for name in term
    ]
    return list(dict.fromkeys([*formula.variables, *kept, *arguments.names(*options)]))


def load(
    file: TableFile,
    formula: str,
    *,
    numbers: Sequence[str],
    labels: Sequence[str],
    others: Sequence[str] = (),
) -> Columns:
    """With a dot among the labels or the others, all of the file's columns."""
    dotted = OTHER_COLUMNS in (*labels, *others)
    functions = parse_formula(formula, [OTHER_COLUMNS]).functions
    trees = [parse(name) for name in (*numbers, *labels, *others) if name in functions]
    numbers, labels, others = (
        [name for name in part if name not in (OTHER_COLUMNS, *functions)]
        for part in (numbers, labels, others)
    )

    def sources(header: Sequence[str]) -> list[str]:
        return [name for tree in trees for name in columns_in(tree, header)]

    numbers += [name for tree in trees for name in numbers_in(tree) if name not in labels]
    columns = file.load(
        numbers=numbers,
        labels=labels,
        others=others,
        further=sources if trees else None,
        all_columns=dotted,
    )
    used = [*parse_formula(formula, list(columns)).variables, *sources(list(columns))]
    file.resolve(columns, [name for name in used if name in columns and name not in labels])
    return columns


def order_levels(columns: Columns, factors: Sequence[str], arguments: Arguments) -> None:
    stored = [name for name in factors if name in columns]
    for name, order in level_orders(arguments.names(LEVELS.name), stored).items():
        columns[name] = reordered(columns, name, order)
