"""The least-squares fit of all a model's terms, and the plots of its residuals."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from jeffreys.content.charts import Curves, Line, Plot, PlotMaker, Points, Rule
from jeffreys.data.formula import Term
from jeffreys.errors import AccuracyError
from jeffreys.linear.frame import ModelFrame
from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.text import tr

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TOLERANCE, _MOST_ITERATIONS = 1e-10, 20_000
# A quantile plot shows so many points in the middle, and so many of the most extreme at each end.
_MIDDLE, _EXTREME = 600, 200


def indicator_columns(frame: ModelFrame, term: Term) -> "csr_array":
    """An indicator for each cell of a term's factors, times its standardised covariates."""
    from scipy.sparse import csr_array  # Slow to load.

    groups = frame.groups([name for name in term if name in frame.factors])
    values = np.ones(frame.n_used)
    for name in frame.numbers.keys() & term:
        values *= frame.numbers[name].values
    return csr_array((values, groups.codes, np.arange(len(values) + 1)), (len(values), groups.size))


def least_squares_fit(frame: ModelFrame, terms: Sequence[Term]) -> FloatArray:
    """By LSQR (Paige and Saunders 1982), whose time is linear in the rows and in the levels."""
    from scipy import sparse  # Slow to load.

    columns = sparse.hstack([indicator_columns(frame, term) for term in ((), *terms)], "csr")
    lengths = np.sqrt(columns.power(2).sum(axis=0))
    columns = columns @ sparse.diags_array(1 / np.where(lengths, lengths, 1))
    outcome = frame.numbers[frame.outcome]
    coefficients, _, iterations, *_ = sparse.linalg.lsqr(
        columns, outcome.values, 0, _TOLERANCE, _TOLERANCE, conlim=0, iter_lim=_MOST_ITERATIONS
    )
    if iterations == _MOST_ITERATIONS:
        raise AccuracyError(
            tr(
                "The least-squares fit did not converge. Leave out terms that are nearly "
                "collinear.",
            )
        )
    return floats(outcome.mean + outcome.sd * (columns @ coefficients))


def residual_plots(observed: FloatArray, fit: Callable[[], FloatArray]) -> Mapping[str, PlotMaker]:
    return {
        "residuals": partial(_against_fit, observed, fit),
        "quantiles": partial(_against_normal, observed, fit),
    }


def _against_fit(observed: FloatArray, fit: Callable[[], FloatArray]) -> Plot:
    fitted = fit()
    chart = Curves(
        [Rule(0, style="thin"), Points(fitted, observed - fitted)],
        tr("residual"),
        x_label=tr("least-squares fit of all terms"),
    )
    caption = tr(
        "The residuals against the fitted values. The model assumes an even band around zero: a "
        "funnel shows unequal variances, and a curve shows a missing term.",
    )
    return Plot(caption, chart)


def _against_normal(observed: FloatArray, fit: Callable[[], FloatArray]) -> Plot:
    """The plotting positions are Blom's, (i − 3/8) / (n + 1/4)."""
    residuals, count = np.sort(observed - fit()), len(observed)
    residuals /= np.abs(residuals).max()  # So that no square overflows.
    ends = np.arange(min(count, _EXTREME))
    middle = np.linspace(0, count - 1, _MIDDLE).round().astype(int)
    ranks = np.unique(np.r_[ends, middle, count - 1 - ends])
    normal = special.ndtri((ranks + 5 / 8) / (count + 1 / 4))
    line = normal[[0, -1]]
    chart = Curves(
        [Line(line, line, style="thin"), Points(normal, residuals[ranks] / residuals.std())],
        tr("residual over its SD"),
        x_label=tr("normal quantile"),
    )
    caption = tr(
        "The quantiles of the residuals against those of a normal distribution. Normal errors lie "
        "near the line; skew bends the points, and outliers leave it at the ends.",
    )
    return Plot(caption, chart)
