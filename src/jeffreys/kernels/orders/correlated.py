"""The probability that correlated normal variables meet linear inequalities, A x > 0.

Independent rows of A are drawn one after the other, each within the bounds that those before it
leave (Genz and Bretz 2009, Computation of multivariate normal and t probabilities). The least
probable goes first. Each is shifted towards the mode within the cone, so that a far tail is as
accurate as a near one (as in Botev 2017, JRSS B 79, 125-148).

In a batch of problems x is Normal(location, root rootᵀ), with the problems on the first axis.
"""

import numpy as np
from scipy import special

from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.numerics.special import LOG_TAU

_DEPENDENT = 1e-7  # A row that keeps less of its length follows from those before it.


def lower_root(rows: FloatArray) -> FloatArray:
    """The Cholesky factor of `rows` times its transpose, without squaring."""
    triangle = np.asarray(np.linalg.qr(rows.mT, mode="r")).mT
    return floats(triangle * np.sign(np.diagonal(triangle, axis1=-2, axis2=-1))[..., None, :])


class Cone:
    """The inequalities `rows` @ x > 0, arranged for problems like one typical problem."""

    def __init__(self, rows: FloatArray, location: FloatArray, root: FloatArray) -> None:
        from scipy.optimize import nnls  # Slow to load.

        self.rows, slack, whitened = rows, rows @ location, rows @ root
        # The mode within the cone has Lagrange multipliers that solve this dual problem.
        target = -np.linalg.solve(root, location)
        self._active = np.flatnonzero(nnls(whitened.T, target)[0] if len(rows) else [])
        self._pivots = rows[_least_probable_first(slack, whitened)]
        self.dimensions = len(self._pivots)
        # Each row is a sum of pivots, and bounds the last of those.
        self._in_pivots = (rows @ np.linalg.pinv(self._pivots)).round(9)
        self._bounded = np.max((self._in_pivots != 0) * np.arange(self.dimensions), 1, initial=0)

    def _multipliers(self, location: FloatArray, root: FloatArray) -> FloatArray:
        whitened, slack = self.rows[self._active] @ root, location @ self.rows[self._active].T
        return floats(np.linalg.solve(whitened @ whitened.mT, -slack[..., None])[..., 0])

    def squared_distance(self, location: FloatArray, root: FloatArray) -> FloatArray:
        """Mahalanobis's, to the face of the cone on which the typical problem has its mode."""
        slack = location @ self.rows[self._active].T
        return floats(-np.vecdot(self._multipliers(location, root), slack))

    def draw(
        self, location: FloatArray, root: FloatArray, uniform: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Log weights whose mean is the probability, and the pivots' values at the draws."""
        triangle, centre = lower_root(self._pivots @ root), location @ self._pivots.T
        slack, slopes = centre @ self._in_pivots.T, self._in_pivots @ triangle
        later = self._bounded[self._active, None] > np.arange(self.dimensions)
        multipliers = np.maximum(self._multipliers(location, root), 0)
        shifts = np.einsum("pa,pai->pi", multipliers, slopes[:, self._active] * later)
        log_weights, z = np.zeros(len(location)), np.empty(centre.shape)
        for i, shift in enumerate(shifts.T):
            own = self._bounded == i
            bounds, is_low = -slack[:, own] / slopes[:, own, i], self._in_pivots[own, i] > 0
            low, high = bounds[:, is_low].max(1), bounds[:, ~is_low].min(1, initial=np.inf)
            log_mass, value = _truncated_normal(low - shift, high - shift, uniform[:, i])
            z[:, i] = shift + value
            log_weights += log_mass - shift * (value + shift / 2)
            slack += slopes[..., i] * z[:, i, None]
        return log_weights, centre + np.vecdot(triangle, z[:, None])

    def completed(self, free: FloatArray, root: FloatArray, pivots: FloatArray) -> FloatArray:
        """Draws of x given the pivots' values, from `free` draws without the inequalities."""
        whitened, gaps = self._pivots @ root, pivots - free @ self._pivots.T
        step = whitened.mT @ np.linalg.solve(whitened @ whitened.mT, gaps[..., None])
        return floats(free + (root @ step)[..., 0])


def _least_probable_first(slack: FloatArray, whitened: FloatArray) -> list[int]:
    """Independent rows, each the least probable given those before it at their truncated means."""
    chosen: list[int] = []
    floor = _DEPENDENT * np.linalg.norm(whitened, axis=1)
    while (left := np.flatnonzero((lengths := np.linalg.norm(whitened, axis=1)) > floor)).size:
        chosen.append(row := left[np.argmin(slack[left] / lengths[left])])
        t, direction = slack[row] / lengths[row], whitened[row] / lengths[row]
        mean = np.exp(-(t * t + LOG_TAU) / 2 - special.log_ndtr(t))
        along = whitened @ direction
        slack, whitened = slack + along * mean, whitened - np.outer(along, direction)
    return chosen


def _truncated_normal(
    low: FloatArray, high: FloatArray, uniform: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The log mass between two bounds, and the quantile there. Upper tails are mirrored."""
    high = np.maximum(high, low)
    mirror = low > -high
    below = special.log_ndtr(np.where(mirror, -high, low))
    above = special.log_ndtr(np.where(mirror, -low, high))
    with np.errstate(divide="ignore"):
        log_mass = above + np.log(-np.expm1(np.minimum(below - above, 0)))
    share = np.where(mirror, 1 - uniform, uniform)
    value = special.ndtri_exp(np.logaddexp(below, log_mass + np.log(share)))
    return log_mass, np.where(mirror, -value, value)
