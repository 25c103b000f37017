"""Are the rows and the columns of a table of counts independent?"""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from jeffreys import literature
from jeffreys.analyses import counting, informed
from jeffreys.analyses.base import ALTERNATIVES, SIGNS, Alternative, Analysis, Layout, Names, runs
from jeffreys.analyses.cell_shares import CellShares
from jeffreys.analyses.kernels import odds_ratio, tables
from jeffreys.analyses.kernels.two_arms import Arms
from jeffreys.analyses.running import Source, run
from jeffreys.analyses.tally import Tally
from jeffreys.errors import InputError, require_choice
from jeffreys.evidence.factor import BayesFactor
from jeffreys.numerics.arrays import FloatArray, LogValue, Values, positive
from jeffreys.phrases import Phrase, join
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.priors.base import Prior
from jeffreys.priors.improper import Flat
from jeffreys.priors.updating import updated
from jeffreys.results import Counts
from jeffreys.tables.factors import label

Sampling = Literal["poisson", "joint", "rows", "columns", "hypergeometric"]
PLANS = {
    "poisson": Phrase("nothing fixed", "nichts festgelegt"),
    "joint": Phrase("total fixed", "Gesamtzahl festgelegt"),
    "rows": Phrase("row totals fixed", "Zeilensummen festgelegt"),
    "columns": Phrase("column totals fixed", "Spaltensummen festgelegt"),
    "hypergeometric": Phrase("both margins fixed", "beide Ränder festgelegt"),
}


class CrossTable(NamedTuple):
    table: FloatArray


def _log_odds_ratio(concentrations: FloatArray, within: informed.Range) -> Prior:
    """Its law under a Dirichlet: that of two binomial arms with flat priors on their log odds."""
    arms = Arms(*tables.corners(concentrations))
    return updated(Flat(*within), odds_ratio.likelihood(arms, odds_ratio.FLAT, within))


@dataclass(frozen=True)
class Contingency(Analysis[CrossTable]):
    sampling: Sampling = "joint"
    concentration: Values = 1
    alternative: Alternative = "two-sided"

    name = "contingency"
    layouts = (
        Layout(labels=("rows", "columns")),
        Layout(("count",), ("rows", "columns"), counts=("count",)),
    )
    references = (literature.GUNEL_DICKEY_1974, literature.JAMIL_2017)

    def __post_init__(self) -> None:
        require_choice("sampling", self.sampling, PLANS)
        require_choice("alternative", self.alternative, ALTERNATIVES)
        object.__setattr__(self, "concentration", positive("concentration", self.concentration))
        if self.concentration.ndim == 1:
            raise InputError(
                "concentration must be one number, or a table with one for each cell, but is a "
                "list. For a batch of values, give it the shape (values, 1, 1)."
            )
        if self.sampling == "hypergeometric" and self.alternative != "two-sided":
            raise InputError("With both margins fixed there is no one-sided test. Choose another.")

    @property
    def computed_by(self) -> str:
        return "conjugate"

    def statistics(self, tally: Tally) -> CrossTable:
        return CrossTable(counting.tallied(tally))

    def faults(self, statistics: CrossTable) -> Iterable[tuple[Values, str]]:
        rows, columns = tables.margins(statistics.table)
        if rows.all() and columns.all() and not np.isnan(rows.sum()):
            return
        yield np.isnan(rows).any(axis=-1), counting.MISSING
        for margin, kind in ((rows, "row"), (columns, "column")):
            which = f"{kind.title()} {np.argmin(margin) + 1}" if margin.ndim == 1 else f"A {kind}"
            yield (margin == 0).any(axis=-1), f"{which} of the table is empty. Leave it out."

    def _concentrations(self, table: FloatArray) -> FloatArray:
        """One for each cell, after checking that the options fit a table of this size."""
        size = table.shape[-2:]
        if size != (2, 2) and (
            self.sampling == "hypergeometric" or self.alternative != "two-sided"
        ):
            what = (
                'sampling="hypergeometric"'
                if self.alternative == "two-sided"
                else "A one-sided test"
            )
            raise InputError(f"{what} needs a 2 × 2 table, but this one is {size[0]} × {size[1]}.")
        counting.require_fits("concentration", self.concentration, "table", table, axes=2)
        cells = self.concentration + np.zeros(size)
        if self.concentration.min() < 1 and min(m.min() for m in tables.reduced(cells)) <= 0:
            raise InputError(
                f"concentration must be above {1 - 1 / max(size):.4g} (on average, in each row and "
                "column) for a table of this size: below that, its margins have no proper prior."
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
            shares = CellShares(table + a, a, self.sampling)
            if table.ndim == 2:
                shares.elements = [join(cell) for cell in product(*_labels(names, table.shape))]
            return shares
        within = informed.side(self.alternative)
        fit = Fit(method="quadrature", prior=_log_odds_ratio(a, within))
        rows, columns = _labels(names, (2, 2))
        effect = Phrase("{e} of {c}", "{e} für {c}", e=counting.LOG_ODDS_RATIO, c=columns[0])
        label = counting.contrast(effect, (rows[0], rows[1]))
        return Marginal(_log_odds_ratio(table + a, within), "log_odds_ratio", fit, label)

    def title(self) -> Phrase:
        return Phrase("Contingency table", "Kontingenztafel")

    def hypotheses(self, names: Names) -> tuple[Phrase, Phrase]:
        independent = Phrase(
            "rows and columns are independent", "Zeilen und Spalten sind unabhängig"
        )
        if self.alternative == "two-sided":
            return Phrase(
                "rows and columns are associated", "Zeilen und Spalten hängen zusammen"
            ), independent
        rows, columns = _labels(names, (2, 2))
        h1 = Phrase(
            "P({c} | {a}) {sign} P({c} | {b})",
            c=columns[0],
            a=rows[0],
            b=rows[1],
            sign=SIGNS[self.alternative],
        )
        return h1, independent

    def prior_phrase(self) -> Phrase:
        prior = Phrase(
            "Dirichlet with concentration {a}, {plan}",
            "Dirichlet mit Konzentration {a}, {plan}",
            a=counting.few(self.concentration),
            plan=PLANS[self.sampling],
        )
        return informed.on_side(prior, self.alternative)

    def methods(self) -> Phrase:
        return Phrase(
            "The Bayes factor for association against independence is that of Gunel and Dickey "
            "(1974; Jamil et al., 2017). Prior and sampling plan: {prior}.",
            "Der Bayes-Faktor für einen Zusammenhang gegen Unabhängigkeit ist der von Gunel und "
            "Dickey (1974; Jamil et al., 2017). Prior und Stichprobenplan: {prior}.",
            prior=self.prior_phrase(),
        )

    def width(self) -> float | None:
        return None if self.concentration.ndim else float(self.concentration)

    def with_width(self, width: Values) -> Self:
        return replace(self, concentration=np.expand_dims(width, (-2, -1)))

    def width_name(self) -> Phrase:
        return counting.CONCENTRATION

    def shown(self, statistics: CrossTable) -> dict[str, Values]:
        return {"n": statistics.table.sum(axis=(-2, -1))}

    def observed(self, statistics: CrossTable, names: Names) -> Counts:
        return Counts(*_labels(names, statistics.table.shape), statistics.table)


def _labels(names: Names, size: tuple[int, ...]) -> tuple[list[str | Phrase], list[str | Phrase]]:
    if names.levels:
        return list(names.levels[0]), list(names.levels[1])
    return (
        [Phrase("row {i}", "Zeile {i}", i=i + 1) for i in range(size[0])],
        [Phrase("column {i}", "Spalte {i}", i=i + 1) for i in range(size[1])],
    )


def _names(given: Any, table: FloatArray) -> Names:
    """The labels of a pandas cross table. Its totals would pass for one more row and column."""
    if not (hasattr(given, "index") and hasattr(given, "columns")):
        return Names()
    rows, columns = (
        tuple(label(name) or str(name) for name in axis) for axis in (given.index, given.columns)
    )
    summed = all(np.array_equal(t[:-1].sum(axis=0), t[-1]) for t in (table, table.T))
    if summed and min(table.shape) > 2:
        raise InputError(
            f"The table's last row ({rows[-1]!r}) and column ({columns[-1]!r}) are its totals. "
            "Leave them out; if they are counts after all, pass table.to_numpy()."
        )
    return Names(levels=(rows, columns))


@runs(Contingency)
def contingency(
    table: Any,
    *,
    sampling: Sampling = "joint",
    concentration: Any = 1,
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
            f"table must have two or more rows and columns, but is {reprlib.repr(table)}. For one "
            "row of counts, use multinomial."
        )
    return run(analysis, CrossTable(counts), Source(_names(table, counts)))
