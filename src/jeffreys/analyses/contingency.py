"""Are the rows and the columns of a table of counts independent?"""

import reprlib
from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.observed import Counts
from jeffreys.data.factors import label
from jeffreys.data.tally import Tally
from jeffreys.distributions.base import Distribution
from jeffreys.distributions.updating import posterior_distribution
from jeffreys.errors import InputError
from jeffreys.evidence.factor import BayesFactor
from jeffreys.inference.cell_shares import cell_shares
from jeffreys.kernels import odds_ratio, tables
from jeffreys.kernels.hypotheses import Alternative, Range, describe_restriction, h1_range
from jeffreys.kernels.two_arms import Arms
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.pipeline import counting
from jeffreys.pipeline.analysis import SIGNS, InvalidCases, Layout, Names, Provenance
from jeffreys.pipeline.informed import flat_on
from jeffreys.pipeline.running import run
from jeffreys.pipeline.sentence import Findings, WithFindings, chi_squared, two_shares_compared
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec.options import ALTERNATIVE, LEVELS, POSITIVE, Kind, Option, column
from jeffreys.spec.registry import Topic, register
from jeffreys.text import Message, argument, join, literature, option, tr

Sampling = Literal["poisson", "joint", "rows", "columns", "hypergeometric"]
_SAMPLING_PLANS = {
    "poisson": tr("nothing fixed"),
    "joint": tr("total fixed"),
    "rows": tr("row totals fixed"),
    "columns": tr("column totals fixed"),
    "hypergeometric": tr("both margins fixed"),
}


_SAMPLING = Option(
    "sampling",
    Kind.CHOICE,
    tr("Which totals the design fixed; joint is the grand total."),
    default="joint",
    choices=tuple(_SAMPLING_PLANS),
)
_CONCENTRATION = Option(
    "concentration",
    Kind.NUMBER,
    tr("The concentration of the Dirichlet prior."),
    default=1,
    bounds=POSITIVE,
    per_cell=True,
)


class CrossTable(NamedTuple):
    table: FloatArray


def _log_odds_ratio(concentrations: FloatArray, within: Range) -> Distribution:
    """Under a Dirichlet, it is that of two binomial arms with flat priors on their log odds."""
    arms = Arms(*tables.cells_2x2(concentrations))
    return posterior_distribution(
        flat_on(within), odds_ratio.likelihood(arms, odds_ratio.FLAT, within)
    )


class Contingency(WithFindings[CrossTable]):
    name = "contingency"
    layouts = (
        Layout(labels=("rows", "columns")),
        Layout(("count",), ("rows", "columns"), counts=("count",)),
    )
    references = (literature.GUNEL_DICKEY_1974, literature.JAMIL_2017)
    options = (_SAMPLING, _CONCENTRATION, ALTERNATIVE)
    computation = "conjugate"
    width_option = "concentration"

    def __init__(
        self, sampling: Sampling, concentration: ArrayLike, alternative: Alternative
    ) -> None:
        _SAMPLING.require_choice(sampling)
        ALTERNATIVE.require_choice(alternative)
        self.sampling, self.alternative = sampling, alternative
        self.concentration = _CONCENTRATION.numbers(concentration)
        if self.concentration.ndim == 1:
            raise InputError(
                tr(
                    "concentration must be one number, or a table with one for each cell, but is "
                    "a list. For a batch of values, give it the shape (values, 1, 1)."
                )
            )
        if self.sampling == "hypergeometric" and self.alternative != "two-sided":
            raise InputError(
                tr("With both margins fixed there is no one-sided test. Choose another.")
            )

    def statistics(self, tally: Tally) -> CrossTable:
        return CrossTable(counting.tallied(tally))

    def invalid_cases(self, statistics: CrossTable) -> InvalidCases:
        rows, columns = tables.margins(statistics.table)
        if rows.all() and columns.all() and not np.isnan(rows.sum()):
            return
        yield np.isnan(rows).any(axis=-1), counting.MISSING
        if rows.ndim == 1:
            row = tr("Row {i} of the table is empty. Leave it out.", i=np.argmin(rows) + 1)
            column = tr("Column {i} of the table is empty. Leave it out.", i=np.argmin(columns) + 1)
        else:
            row = tr("A row of the table is empty. Leave it out.")
            column = tr("A column of the table is empty. Leave it out.")
        yield (rows == 0).any(axis=-1), row
        yield (columns == 0).any(axis=-1), column

    def _concentrations(self, table: FloatArray) -> FloatArray:
        """One for each cell, after checking that the options fit a table of this size."""
        size = table.shape[-2:]
        if size != (2, 2) and (
            self.sampling == "hypergeometric" or self.alternative != "two-sided"
        ):
            cause = (
                option("sampling", self.sampling)
                if self.alternative == "two-sided"
                else option("alternative", self.alternative)
            )
            raise InputError(
                tr(
                    "{option} needs a 2 × 2 table, but this one is {rows} × {columns}.",
                    option=cause,
                    rows=size[0],
                    columns=size[1],
                )
            )
        counting.require_fits("concentration", self.concentration, "table", table, axes=2)
        cells = self.concentration + np.zeros(size)
        if (
            self.concentration.min() < 1
            and min(m.min() for m in tables.margin_concentrations(cells)) <= 0
        ):
            raise InputError(
                tr(
                    "{name} must be above {value:.4g} (on average, in each row and column) "
                    "for a table of this size: below that, its margins have no proper prior.",
                    name=argument("concentration"),
                    value=1 - 1 / max(size),
                )
            )
        return np.asarray(cells)

    def log_bf(self, statistics: CrossTable) -> LogValue:
        table, a = statistics.table, self._concentrations(statistics.table)
        if self.alternative == "less":
            table, a = table[..., ::-1], a[..., ::-1]
        return tables.log_bf(table, a, self.sampling, self.alternative != "two-sided")

    def posterior(self, statistics: CrossTable, names: Names) -> Posterior:
        table, a = statistics.table, self._concentrations(statistics.table)
        if table.shape[-2:] != (2, 2):
            shares = cell_shares(table + a, a, self.sampling)
            if table.ndim == 2:
                shares.elements = [join(cell) for cell in product(*_labels(names, table.shape))]
            return shares
        within = h1_range(self.alternative)
        fit = Fit(method="quadrature", prior=_log_odds_ratio(a, within))
        rows, columns = _labels(names, (2, 2))
        effect = tr("{e} of {c}", e=counting.LOG_ODDS_RATIO, c=columns[0])
        label = counting.contrast(effect, (rows[0], rows[1]))
        return Marginal(_log_odds_ratio(table + a, within), "log_odds_ratio", fit, label)

    def findings(self, statistics: CrossTable, names: Names) -> Findings:
        table = statistics.table
        (height, width), (rows, columns) = table.shape, _labels(names, table.shape)
        expected = np.outer(*tables.margins(table)) / table.sum()
        statistic = chi_squared(table, expected, (height - 1) * (width - 1))
        claim = None if np.ptp(self.concentration) else tr("an association")
        if table.shape != (2, 2):
            data = tr(
                "The {r} × {c} table gave {statistic}", r=height, c=width, statistic=statistic
            )
            return Findings(data, claim, None)
        what = tr("The share of {column}", column=columns[0])
        data = join([two_shares_compared(what, rows, table), statistic])
        return Findings(data, claim, counting.LOG_ODDS_RATIO)

    def title(self) -> Message:
        return tr("Contingency table")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        independent = tr("rows and columns are independent")
        if self.alternative == "two-sided":
            return tr("rows and columns are associated"), independent
        rows, columns = _labels(names, (2, 2))
        h1 = Message(
            "P({c} | {a}) {sign} P({c} | {b})",
            c=columns[0],
            a=rows[0],
            b=rows[1],
            sign=SIGNS[self.alternative],
        )
        return h1, independent

    def prior_description(self) -> Message:
        prior = tr(
            "Dirichlet with concentration {a}, {plan}",
            a=counting.few(self.concentration),
            plan=_SAMPLING_PLANS[self.sampling],
        )
        return describe_restriction(prior, self.alternative)

    def methods(self) -> Message:
        return tr(
            "The Bayes factor for association against independence is that of Gunel and Dickey "
            "(1974; Jamil et al., 2017). Prior and sampling plan: {prior}.",
            prior=self.prior_description(),
        )

    def with_width(self, width: FloatArray) -> Self:
        return super().with_width(np.expand_dims(width, (-2, -1)))

    def width_name(self) -> Message:
        return counting.CONCENTRATION

    def shown(self, statistics: CrossTable) -> dict[str, FloatArray]:
        return {"n": statistics.table.sum(axis=(-2, -1))}

    def observed(self, statistics: CrossTable, names: Names) -> Counts:
        return Counts(*_labels(names, statistics.table.shape), statistics.table)


def _labels(names: Names, size: tuple[int, ...]) -> tuple[list[str | Message], list[str | Message]]:
    if names.levels:
        return list(names.levels[0]), list(names.levels[1])
    return (
        [tr("row {i}", i=i + 1) for i in range(size[0])],
        [tr("column {i}", i=i + 1) for i in range(size[1])],
    )


def _names(given: object, table: FloatArray) -> Names:
    """The labels of a pandas cross table."""
    if not (hasattr(given, "index") and hasattr(given, "columns")):
        return Names()
    rows, columns = (
        tuple(label(name) or str(name) for name in axis) for axis in (given.index, given.columns)
    )
    counting.refuse_totals(table, rows[-1], columns[-1])
    return Names(levels=(rows, columns))


def contingency(
    table: ArrayLike,
    *,
    sampling: Sampling = "joint",
    concentration: ArrayLike = 1,
    alternative: Alternative = "two-sided",
) -> BayesFactor:
    """Test whether the rows and the columns of a table of counts are associated.

    Parameters
    ----------
    table
        Counts, 2 × 2 or larger, such as a pandas cross table. Leading axes are a batch of tables.
    sampling
        What the design fixed: nothing (`"poisson"`), the total (`"joint"`), the totals of the
        `"rows"` or of the `"columns"`, or both (`"hypergeometric"`, for 2 × 2 tables).
    concentration
        Of the Dirichlet prior: one number, or a table with one for each cell.
    alternative
        For 2 × 2 tables. `"greater"` says that the first column is more probable in the first row
        than in the second: an odds ratio above one.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of the log odds ratio for a 2 × 2 table. For a larger one it is
        that of the cells' probabilities, within each row or column where those totals are fixed.
    """
    analysis = Contingency(sampling, concentration, alternative)
    counts = counting.whole("table", table)
    if counts.ndim < 2 or min(counts.shape[-2:]) < 2:
        raise InputError(
            tr(
                "{name} must have two or more rows and columns, but is {table}. For one row of "
                "counts, use multinomial.",
                name=argument("table"),
                table=reprlib.repr(table),
            )
        )
    return run(analysis, CrossTable(counts), Provenance(contingency, names=_names(table, counts)))


register(
    StandardTest(
        name=Contingency.name,
        title=tr("Contingency table"),
        topic=Topic.COUNTS,
        also_called=tr("chi-square test of independence, Fisher's exact test, crosstabs"),
        question=tr("Are the rows and the columns of a table of counts related?"),
        function=contingency,
        analysis=Contingency,
        model=Contingency.options,
        columns=(
            column("rows", tr("The labels of the table's rows.")),
            column("columns", tr("The labels of the table's columns.")),
            counting.COUNT_COLUMN,
            LEVELS,
        ),
        summary=(
            Option("table", Kind.TABLE, tr("The counts, with ; between rows."), required=True),
        ),
        on_summary=contingency,
        examples=(
            'contingency --table "14,3,8; 5,11,40" --sampling rows',
            "contingency examples/mtcars.csv --rows am --columns cyl",
            "robustness contingency examples/mtcars.csv --rows am --columns cyl",
            "sequential contingency examples/mtcars.csv --rows am --columns cyl",
        ),
    )
)
