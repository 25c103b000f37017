"""A standard test in the registry, and how it runs on the columns of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from jeffreys.data.frames import DataFrameLike
from jeffreys.errors import InputError
from jeffreys.evidence.factor import BayesFactor
from jeffreys.numerics.arrays import LogValue
from jeffreys.pipeline.analysis import AnyAnalysis, Provenance
from jeffreys.pipeline.roles import Levels, assign, roles_of
from jeffreys.pipeline.rows import Rows, read_rows
from jeffreys.pipeline.running import run
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import EFFECTS, FollowUp
from jeffreys.spec.options import LEVELS, SUCCESS, names_of
from jeffreys.spec.registry import REGISTERED, Spec
from jeffreys.spec.table_file import CASE, TableFile, as_frame, as_levels_of, level_orders
from jeffreys.text import tr
from jeffreys.text.code import Code

Test = Callable[..., Result]
# A table, and the keywords that run a test on it.
TableInput = tuple[DataFrameLike, dict[str, object]]
DATA = Code("data")


def read_columns(
    test: "StandardTest", file: TableFile, arguments: Arguments, by: Sequence[str]
) -> TableInput:
    """Load the columns that the arguments name."""
    keywords = arguments.among(*roles_of(test.analysis), *test.model)
    unused = set(names_of(test.columns)) - {*keywords, LEVELS.name, SUCCESS.name}
    arguments.refuse(sorted(unused), tr("in this analysis"))
    success = arguments.text(SUCCESS.name)
    roles = assign(test.analysis, keywords, success=success)
    orders = level_orders(arguments.names(LEVELS.name), roles.labels)
    # Outcomes may be numbers, truth values or labels.
    outcomes = roles.numbers if roles.layout.binary else ()
    # So may ranks be ordered categories.
    either = roles.numbers if roles.analysis.takes_ranks else outcomes
    numbers = () if either else roles.numbers
    labels = [*roles.columns[len(roles.numbers) :], *by, *(outcomes if success else ())]
    if not labels:
        arguments.refuse([CASE.name], tr("where no column holds labels"))
    data = file.scan(numbers=numbers, labels=labels, others=either) if by else None
    if data is None:
        columns = file.load(numbers=numbers, labels=labels, others=either)
        orders = {name: as_levels_of(columns[name], order) for name, order in orders.items()}
        data = as_frame(columns) if by else columns
    return data, keywords | {LEVELS.name: orders or None, SUCCESS.name: success}


@dataclass(frozen=True, kw_only=True, eq=False)
class StandardTest(Spec):
    """An analysis that also runs on frames, by group and row by row.

    Attributes
    ----------
    analysis
        The computation.
    read_table
        For a test that reshapes its file.
    replicable
        Whether its posterior is of the quantity that its option `prior` is for.
    """

    analysis: type[AnyAnalysis]
    read_table: Callable[["StandardTest", TableFile, Arguments, Sequence[str]], TableInput] = (
        read_columns
    )
    follow_ups: tuple[FollowUp, ...] = EFFECTS
    has_robustness: bool = True
    replicable: bool = False

    def read(self, file: TableFile, arguments: Arguments, by: Sequence[str] = ()) -> TableInput:
        return self.read_table(self, file, arguments, by)

    def run_on_table(self, file: TableFile, arguments: Arguments) -> Result:
        if self.on_table:
            return self.on_table(file, arguments)
        data, keywords = self.read(file, arguments)
        return Arguments(keywords).apply(on_frame, keywords, self.function, data)


def spec_of(test: Test) -> StandardTest:
    for spec in REGISTERED.values():
        if isinstance(spec, StandardTest) and spec.function is test:
            return spec
    raise InputError(
        tr(
            "test must be a standard test's function, such as jf.ttest, but is {test!r}.",
            test=getattr(test, "__name__", test),
        )
    )


def on_frame(
    test: Test,
    data: DataFrameLike,
    *,
    levels: Levels = None,
    success: object = None,
    **columns_and_options: object,
) -> BayesFactor:
    """Run a standard test on the columns of a frame.

    Parameters
    ----------
    test
        The test's function, such as `jf.ttest`.
    data
        A pandas, Polars or Arrow frame, or a dict of columns.
    levels
        The groups to compare, first against second. By default they come in their declared
        order, else sorted. It is needed where the Bayes factor depends on that order, as a
        one-sided one does. A dict by column orders both sides of a contingency table.
    success
        The label that counts as a success, where outcomes are not 0 and 1 or truth values.
    **columns_and_options
        The test's own options, and a column's name for each role, such as `value` and `group`.
        The manual's page on many groups lists the roles of each test.

    Returns
    -------
    BayesFactor
        Its `n_used` and `n_dropped` count the frame's rows.
    """
    roles = assign(spec_of(test).analysis, columns_and_options, levels, success)
    return on_rows(test, read_rows(roles, data))


def on_rows(test: Test, rows: Rows) -> BayesFactor:
    roles = rows.roles
    provenance = Provenance(
        on_frame,
        (test, DATA),
        roles.keywords(),
        rows.names,
        rows.observed if rows.numbers else None,
        rows.n_used,
        rows.n_dropped,
    )
    result = run(roles.analysis, rows.statistics(), provenance)
    roles.require_order(rows.levels, rows.statistics, LogValue(result.log_bf10, result.error))
    return result.with_notices(*rows.notices)
