"""The Bayes factors of all pairs of a table's columns."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jeffreys.analyses.correlation import provenance_of
from jeffreys.analyses.correlation.analysis import GIVEN, Correlation, Method, Statistics
from jeffreys.content.background import Background
from jeffreys.content.charts import MOST_ROWS, Matrix, Plot, PlotMaker, first_of
from jeffreys.content.table import Table
from jeffreys.data.frames import DataFrameLike, Frame, column_names, notices_of, suggestion
from jeffreys.distributions import DistributionLike
from jeffreys.errors import InputError, optional_list
from jeffreys.evidence import categories, wording
from jeffreys.evidence.factor import BayesFactor
from jeffreys.kernels.association import NEARLY_PERFECT, Association, CloseAssociation
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.kernels.partial_correlation import PartialAssociation, residuals
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, chunks
from jeffreys.numerics.checks import as_floats
from jeffreys.pipeline.analysis import Names, Provenance
from jeffreys.pipeline.controls import control_names, control_values, require_apart
from jeffreys.pipeline.ordinal import ranks_or_numbers
from jeffreys.pipeline.running import run
from jeffreys.pipeline.standard_test import DATA
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import Kind, Option
from jeffreys.spec.registry import Spec, Topic, register
from jeffreys.spec.table_file import TableFile
from jeffreys.text import ErrorEstimate, Message, Ratio, join, option, tr
from jeffreys.text.code import Code

MOST_COLUMNS = 5000
_MOST_ROWS_SHOWN = 45
# Residuals that are this many times their rounding error serve all of a column's pairs.
_CLEAR_OF_ROUNDING = 1e4


@dataclass(frozen=True, eq=False, repr=False)
class CorrelationMatrix(Result):
    """`r`, `n`, `log_bf10`, `bf10` and `error` are square arrays in the order of `names`.

    `matrix["a", "b"]` is one pair's `BayesFactor`, and `pairs` is the batch of all pairs above
    the diagonal, row by row. The diagonal has no Bayes factor, and is NaN.
    """

    names: tuple[str, ...]
    pairs: BayesFactor
    analysis: Correlation
    columns: FloatArray
    controls: Mapping[str, FloatArray]

    @cached_property
    def _positions(self) -> tuple[IntArray, ...]:
        return np.triu_indices(len(self.names), 1)

    def _square(self, values: ArrayLike, diagonal: ArrayLike = np.nan) -> FloatArray:
        square = np.diag(np.full(len(self.names), diagonal))
        square[self._positions] = square.T[self._positions] = values
        return square

    @property
    def _pair_sizes(self) -> IntArray:
        return np.asarray(self.pairs.n_used, np.intp)

    @property
    def _coefficients(self) -> tuple[str, FloatArray]:
        return next(iter(self.pairs.statistics.items()))

    @property
    def r(self) -> FloatArray:
        """Pearson's r, Kendall's tau-b, or Spearman's coefficient."""
        return self._square(self._coefficients[1], 1.0)

    @property
    def n(self) -> FloatArray:
        return self._square(self._pair_sizes, np.sum(~np.isnan(self.columns), axis=1))

    @property
    def log_bf10(self) -> FloatArray:
        return self._square(self.pairs.log_bf10)

    @property
    def bf10(self) -> FloatArray:
        return self._square(self.pairs.bf10)

    @property
    def error(self) -> FloatArray:
        return self._square(self.pairs.error)

    def __getitem__(self, pair: tuple[object, object]) -> BayesFactor:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(
                tr(
                    "Name two columns, as in matrix[{names!r}, {names2!r}].",
                    names=self.names[0],
                    names2=self.names[1],
                )
            )
        first, second = names = tuple(map(str, pair))
        for name in names:
            if name not in self.names:
                raise InputError(
                    tr(
                        "The matrix has no column {name!r}. {suggestion}",
                        name=name,
                        suggestion=suggestion(name, self.names),
                    )
                )
        columns = [*(self.columns[self.names.index(n)] for n in names), *self.controls.values()]
        statistics = self.analysis.statistics_of_rows(*columns)
        variables = Code(f"data[{first!r}]"), Code(f"data[{second!r}]")
        given = {name: Code(f"data[{name!r}]") for name in self.controls} or None
        provenance = provenance_of(
            (*names, *self.controls), variables, columns, statistics.n, given=given
        )
        return run(self.analysis, statistics, provenance).with_notices(*self.origin.notices)

    def title(self) -> Message:
        if self.controls:
            return tr("Partial correlations, given {controls}", controls=", ".join(self.controls))
        return tr("Correlation matrix ({who})", who=self.analysis.method.title())

    def question(self) -> Message:
        return tr("Which variables are correlated?")

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"matrix": self._plot}

    def _plot(self) -> Plot:
        size = min(len(self.names), MOST_ROWS)
        chart = Matrix(
            self.names[:size],
            self.r[:size, :size],
            self.log_bf10[:size, :size],
            x_label=tr("below: correlation; above: BF10"),
            title=first_of(size, len(self.names)),
        )
        caption = tr(
            "Below the diagonal, the correlations; above it, BF10. Blue is positive, or for H1; "
            "orange is negative, or for H0, and is dotted where no number fits."
        )
        return Plot(caption, chart)

    def interpretation(self) -> Message:
        return self.pairs.interpretation()

    def tables(self) -> Sequence[Table]:
        pairs, (symbol, r) = self.pairs, self._coefficients
        shown = np.arange(r.size)
        if r.size > _MOST_ROWS_SHOWN:
            shown = np.argsort(-pairs.log_bf10, kind="stable")[:_MOST_ROWS_SHOWN]
        rows = [
            (
                *(self.names[position[i]] for position in self._positions),
                r[i],
                int(self._pair_sizes[i]),
                Ratio(pairs.log_bf10[i]),
                ErrorEstimate(pairs.error[i]),
                categories.verdict(pairs.log_bf10[i]),
            )
            for i in shown
        ]
        header = ("x", "y", symbol, Message("n"), Message("BF10"), wording.ERROR, wording.EVIDENCE)
        return [
            Table(tr("Pairs"), header, rows).head(
                _MOST_ROWS_SHOWN, total=r.size, largest=Message("BF10")
            )
        ]

    def fields(self) -> dict[str, object]:
        h1, h0 = self.analysis.hypotheses(Names())
        squares = {name: getattr(self, name) for name in ("r", "n", "log_bf10", "bf10", "error")}
        words = {"h1": h1, "h0": h0, "prior": self.analysis.prior_description()}
        given = {"given": list(self.controls)} if self.controls else {}
        return {
            "names": list(self.names),
            **given,
            **squares,
            **words,
            "coefficient": self.analysis.method,
        }

    def records(self) -> Mapping[str, object]:
        x, y = (np.array(self.names, object)[position] for position in self._positions)
        return {"x": x, "y": y, **self.pairs.records()}

    def background(self) -> Background:
        background = self.pairs.background()
        pairwise = tr(
            "Each pair used all rows that are complete for it. The Bayes factors are not corrected "
            "for the number of pairs."
        )
        used = int(np.sum(np.sum(~np.isnan(self.columns), axis=0) > 1))
        methods = join([background.methods, pairwise], " ")
        return replace(
            background, methods=methods, n_used=used, n_dropped=self.columns.shape[1] - used
        )


@np.errstate(all="ignore")
def _by_products(
    columns: FloatArray, pairs: tuple[IntArray, ...]
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Pearson's r and n by matrix products, and the pairs where those lose digits."""
    present = ~np.isnan(columns)
    means = np.nansum(columns, axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
    centred, weights = np.where(present, columns - means, 0), present.astype(float)
    if present.all():
        weights = weights[:1]
    n, sums, squares = (
        np.broadcast_to(a @ weights.T, (len(columns),) * 2)
        for a in (weights, centred, centred * centred)
    )
    spread = squares - sums * sums / n
    # A pair's rows may lie far from a column's mean, or hold one value only.
    accurate = (spread > 1e-3 * squares) & (spread > 1e-24 * n * means**2) & (spread > 1e-250)
    r = (
        ((centred @ centred.T) - sums * sums.T / n)[pairs]
        / np.sqrt(spread[pairs])
        / np.sqrt(spread.T[pairs])
    )
    return (
        r,
        n[pairs],
        ~(accurate & accurate.T)[pairs]
        | ~(abs(r) < 1 - NEARLY_PERFECT)
        | (squares + squares.T == np.inf)[pairs],
    )


@np.errstate(divide="ignore", invalid="ignore")
def _statistics(analysis: Correlation, columns: FloatArray) -> Statistics:
    first, second = pairs = np.triu_indices(len(columns), 1)
    if analysis.method == "spearman":
        return analysis.statistics_of_rows(columns[first], columns[second])
    if analysis.method == "pearson":
        r, n, inaccurate = _by_products(columns, pairs)
    else:
        r, n, inaccurate = np.zeros(first.size), np.zeros(first.size), np.ones(first.size, bool)
    z, again = np.arctanh(r), np.flatnonzero(inaccurate)
    for part in chunks(again.size, max(1, 2**18 // max(columns.shape[1], 1))):
        index = again[part]
        found = analysis.statistics_of_rows(columns[first[index]], columns[second[index]])
        r[index], n[index], z[index] = found.r, found.n, analysis.observed_effect(found)
    return CloseAssociation(r, n, z) if analysis.method == "pearson" else Association(r, n)


@np.errstate(divide="ignore", invalid="ignore")
def _partial_statistics(
    analysis: Correlation, columns: FloatArray, controls: FloatArray
) -> PartialAssociation:
    """Complete columns share one regression. Any other pair has its own, on its own rows."""
    rows = ~np.isnan(controls).any(axis=0)
    columns, controls = columns[:, rows], controls[:, rows]
    first, second = pairs = np.triu_indices(len(columns), 1)
    left, noise, rank = residuals(np.nan_to_num(columns), controls)
    shared = ~np.isnan(columns).any(axis=1)
    shared &= np.linalg.norm(left, axis=1) > _CLEAR_OF_ROUNDING * noise
    r, n, inaccurate = _by_products(left, pairs)
    found = PartialAssociation(r, n, np.arctanh(r), np.full(r.size, float(rank)))
    again = np.flatnonzero(inaccurate | ~(shared[first] & shared[second]))
    for part in chunks(again.size, max(1, 2**18 // max(controls.size, 1))):
        index = again[part]
        own = analysis.statistics_of_rows(columns[first[index]], columns[second[index]], *controls)
        for values, replacement in zip(found, own, strict=True):
            values[index] = replacement
    return found


def _is_variable(analysis: Correlation, frame: Frame, name: str) -> bool:
    return frame.is_measured(name) or (analysis.takes_ranks and frame.factor(name).ordinal)


def _require_size(names: Sequence[str]) -> None:
    if not 2 <= len(names) <= MOST_COLUMNS or len(set(names)) < len(names):
        raise InputError(
            tr(
                "A correlation matrix takes 2 to {most_columns} different numeric columns, but "
                "got {count}: {names}. Choose them with {columns}.",
                columns=option("columns"),
                most_columns=MOST_COLUMNS,
                count=len(names),
                names=reprlib.repr(list(names)),
            )
        )


def _of_array(data: ArrayLike) -> dict[str, FloatArray]:
    values = as_floats("data", data)
    if values.ndim != 2:
        raise InputError(
            tr(
                "data must be a frame, or an array with a column for each variable, but has shape "
                "{shape}.",
                shape=values.shape,
            )
        )
    return {str(index): column for index, column in enumerate(values.T)}


def correlation_matrix(
    data: DataFrameLike | NDArray[np.generic] | list[list[float]],
    *,
    columns: Iterable[object] | None = None,
    given: str | int | Iterable[str | int] | None = None,
    method: Method = "pearson",
    kappa: float = 1,
    prior: DistributionLike | None = None,
    alternative: Alternative = "two-sided",
) -> CorrelationMatrix:
    """Test the correlation of every pair of columns.

    Parameters
    ----------
    data
        A frame, a dict of columns, or an array with a row for each case. Each pair uses all the
        rows that are complete for it.
    columns
        Their names, or an array's positions. By default, all that are numeric.
    given
        The columns to control for, which makes every correlation a partial one.
    method, kappa, prior, alternative
        As in `correlation`.

    Returns
    -------
    CorrelationMatrix
        A pair without an answer, as with a constant column, is NaN.
    """
    analysis = Correlation(method, kappa, prior, alternative)
    if analysis.kappa.ndim or (analysis.prior is not None and analysis.prior.shape):
        raise InputError(tr("A correlation matrix takes one prior, not a batch of them."))
    table = _of_array(data) if isinstance(data, np.ndarray | list | tuple) else data
    columns = [columns] if isinstance(columns, str) else optional_list("columns", columns)
    offered = column_names(table) if columns is None else [str(name) for name in columns]
    if held := control_names(given):
        analysis = analysis.with_controls()
        offered = [name for name in offered if columns is not None or name not in held]
        require_apart(held, offered)
    _require_size(offered)
    frame = Frame(table, [*offered, *held])
    names = tuple(
        name for name in offered if columns is not None or _is_variable(analysis, frame, name)
    )
    _require_size(names)
    values = np.array(
        [
            (ranks_or_numbers if analysis.takes_ranks else Frame.numbers)(frame, name)
            for name in names
        ]
    )
    controls = {name: control_values(frame, name).copy() for name in held}
    if controls:
        stacked = np.array(list(controls.values()))
        values[:, np.isnan(stacked).any(axis=0)] = np.nan
        statistics: Statistics = _partial_statistics(analysis, values, stacked)
    else:
        statistics = _statistics(analysis, values)
    provenance = Provenance(
        correlation_matrix,
        (DATA,),
        {"columns": list(names), "given": list(held) or None},
        n_used=statistics.n,
        n_dropped=values.shape[1] - statistics.n,
    )
    matrix = CorrelationMatrix(
        names, run(analysis, statistics, provenance), analysis, values, controls
    )
    notices = list(notices_of(table))
    if len(names) < len(offered):
        skipped = ", ".join(name for name in offered if name not in names)
        notices.append(tr("Left out, as not numeric: {names}.", names=skipped))
    return matrix.with_notices(*notices)


def _on_table(file: TableFile, arguments: Arguments) -> Result:
    names = arguments.names("columns")
    names = list(dict.fromkeys(names + arguments.names(GIVEN.name))) if names else []
    # Ranks may be ordered categories.
    columns = (
        file.load(others=names)
        if arguments.text("method") in ("kendall", "spearman")
        else file.load(numbers=names)
    )
    return arguments.apply(correlation_matrix, [*Correlation.options, "columns", GIVEN], columns)


register(
    Spec(
        name="correlation_matrix",
        title=tr("Correlation matrix"),
        topic=Topic.RELATIONS,
        question=tr("Which variables are correlated?"),
        function=correlation_matrix,
        model=Correlation.options,
        columns=(
            Option("columns", Kind.COLUMNS, tr("The variables. By default, all that are numeric.")),
            GIVEN,
        ),
        on_table=_on_table,
        examples=(
            "correlation-matrix examples/mtcars.csv --columns mpg wt hp qsec",
            "correlation-matrix examples/mtcars.csv --columns mpg hp qsec --given wt",
        ),
    )
)
