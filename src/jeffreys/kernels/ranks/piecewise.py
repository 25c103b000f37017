"""A costly log likelihood of one parameter, interpolated only where it matters under the prior.

The line is cut into pieces that double in width away from the peak. The log likelihood must be
concave, so that the tangents of the pieces that were computed bound it on the others.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from jeffreys.distributions.base import Distribution
from jeffreys.distributions.updating import LogLikelihood1D, bell_breakpoints, log_marginal
from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.numerics.chebyshev import ChebyshevBasis

TOLERANCE = 1e-9
# The first piece spans this many standard errors on each side, in which ln L falls by 32.
_HALF_WIDTH = 8.0
_MOST_NODES = 65
# The error of a tail in which nothing is known but a bound.
_UNKNOWN = 1e3

basis = cache(ChebyshevBasis)


class Axis(NamedTuple):
    """From the curve's own variable to the parameter of a prior, and back."""

    to_parameter: Callable[[FloatArray], FloatArray] = floats
    from_parameter: Callable[[FloatArray], FloatArray] = floats


_SAME = Axis()


class _Piece(NamedTuple):
    """A Chebyshev series of ln L from `low` to `high`."""

    low: float
    high: float
    series: FloatArray
    error: float
    peak: float

    def __call__(self, at: FloatArray) -> FloatArray:
        """Outside the piece, its tangent."""
        half = (self.high - self.low) / 2
        x = (at - self.low) / half - 1
        degrees = np.arange(len(self.series))
        # The Chebyshev polynomial of degree k has the slope k² at 1, and ±k² at −1.
        slopes = degrees**2 * self.series
        beyond = np.where(x > 1, slopes.sum() * (x - 1), 0.0)
        beyond = np.where(x < -1, slopes @ (-1.0) ** degrees * (-1 - x), beyond)
        return floats(chebyshev.chebval(np.clip(x, -1, 1), self.series) + beyond)


class PiecewiseCurve:
    """Call `cover` with each prior before `likelihood` is used under it.

    `compute(low, high)` gives ln L at Chebyshev nodes, and its error. The peak is near `centre`,
    with about this `sd`. Beyond ±`limit` nothing is computed; `flat` says for each side whether
    the likelihood is constant there.
    """

    def __init__(
        self,
        compute: Callable[[float, float], tuple[FloatArray, float]],
        centre: float,
        sd: float,
        limit: float,
        flat: tuple[bool, bool] = (False, False),
    ) -> None:
        self._compute, self._flat, self._bell = compute, flat, bell_breakpoints(centre, sd)
        reach = _HALF_WIDTH * sd * (2.0 ** np.arange(1, 20) - 1)
        edges = centre + np.append(-reach, reach)
        # The outermost pieces take in any sliver that would be left.
        self._edges = np.sort(np.append(edges[np.abs(edges) < limit - sd], [-limit, limit]))
        self._pieces: dict[int, _Piece] = {}
        self._add(int(np.searchsorted(self._edges, centre)) - 1)

    def likelihood(self, axis: Axis = _SAME) -> LogLikelihood1D:
        return LogLikelihood1D(partial(self._log_f, axis), (), partial(self._breakpoints, axis))

    def _breakpoints(self, axis: Axis) -> FloatArray:
        return axis.to_parameter(np.append(self._edges, self._bell))

    def _nearest(self, index: int) -> _Piece:
        return self._pieces[min(self._pieces, key=lambda known: abs(known - index))]

    def _log_f(self, axis: Axis, parameter: FloatArray) -> FloatArray:
        at = np.clip(axis.from_parameter(parameter), self._edges[0], self._edges[-1])
        if len(self._pieces) == 1:
            return self._nearest(0)(at)
        place, values = np.searchsorted(self._edges[1:-1], at), np.empty(np.shape(at))
        for index in np.unique(place).tolist():
            values[place == index] = self._nearest(index)(np.asarray(at)[place == index])
        return floats(values)

    @np.errstate(all="ignore")
    def cover(self, prior: Distribution, axis: Axis = _SAME) -> FloatArray:
        """Compute the pieces that matter under a prior, or under a batch of them.

        Returns the error that the interpolation leaves in the log marginal likelihood.
        """
        ends = np.concatenate([[-np.inf], axis.to_parameter(self._edges), [np.inf]])
        ends = ends.reshape(-1, *[1] * len(prior.shape))
        log_masses = prior.log_mass(ends[:-1], ends[1:])
        while True:
            peaks, errors = (part.reshape(ends[1:].shape) for part in self._bounds())
            log_shares = peaks + log_masses - log_marginal(prior, self.likelihood(axis)).log
            needs = log_shares.reshape(len(peaks), -1).max(axis=1)
            # The outermost pieces also answer for the tails.
            needs[[1, -2]] = np.maximum(needs[[1, -2]], needs[[0, -1]])
            missing = [i for i in range(len(self._edges) - 1) if i not in self._pieces]
            worst = max(missing, key=lambda i: needs[i + 1], default=None)
            accuracy = max(TOLERANCE, min(piece.error for piece in self._pieces.values()))
            if worst is None or not needs[worst + 1] > math.log(accuracy / 2):
                # The shares are upper bounds, but sum to one: the largest errors get theirs first.
                order = np.argsort(-errors.ravel())
                filled = np.minimum(np.exp(np.minimum(log_shares[order], 0)).cumsum(axis=0), 1)
                return floats((np.diff(filled, axis=0, prepend=0) * errors[order]).sum(axis=0))
            self._add(worst)

    def _bounds(self) -> tuple[FloatArray, FloatArray]:
        """The highest ln L, and its error, on each piece and on the two tails beyond them all."""
        count = len(self._edges) - 1
        at_ends = [self._nearest(i)(self._edges[i : i + 2]) for i in range(count)]
        peaks = np.array([at_ends[0][0], *map(np.max, at_ends), at_ends[-1][1]])
        errors = np.ones(count + 2)
        for index, piece in self._pieces.items():
            peaks[index + 1], errors[index + 1] = piece.peak, piece.error
        errors[[0, -1]] = np.where(self._flat, errors[[1, -2]], _UNKNOWN)
        return peaks, errors

    def _add(self, index: int) -> None:
        low, high = self._edges[index : index + 2].tolist()
        values, error = self._compute(low, high)
        series = values @ basis(len(values)).to_coefficients
        peak = chebyshev.chebval(basis(_MOST_NODES).nodes, series).max()
        self._pieces[index] = _Piece(low, high, series, error, peak)


def refined(
    log_f: Callable[[FloatArray], FloatArray],
    nodes: Callable[[int], FloatArray],
    tolerance: float,
    values: FloatArray | None = None,
) -> tuple[FloatArray, float]:
    """`log_f` at ever more Chebyshev nodes, until they fit; and the misfit that remains."""
    values = log_f(nodes(4)) if values is None else values
    while True:
        between = log_f(nodes(2 * len(values) - 1)[1::2])
        values = np.insert(values, np.arange(1, len(values)), between)
        misfit = float(basis(len(values)).misfit(values))
        if not misfit > tolerance * max(2, np.abs(values).min()) or len(values) >= _MOST_NODES:
            return values, misfit
