"""The probability that correlated normal variables meet linear inequalities, A x > 0.

Independent rows of A are drawn one after the other, each within the bounds that those before it
leave (Genz and Bretz 2009, Computation of multivariate normal and t probabilities). The least
probable goes first. Each is shifted to allow for the bounds that follow, so that a far tail is as
accurate as a near one (Botev 2017, JRSS B 79, 125-148).

In a batch of problems x is Normal(location, root rootᵀ), with the problems on the first axis.
"""

import numpy as np
from scipy import special

from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.numerics.cholesky import lower_root
from jeffreys.numerics.truncated_normal import inverse_mills_ratio, log_mass_and_quantile

_NEWTON_STEPS = 3
_DEPENDENT = 1e-7  # A row that keeps less of its length follows from those before it.


class Cone:
    """The inequalities `rows` @ x > 0, arranged for problems like one typical problem."""

    def __init__(self, rows: FloatArray, location: FloatArray, root: FloatArray) -> None:
        from scipy.optimize import nnls  # Slow to load.

        self.rows, slack, whitened = rows, rows @ location, rows @ root
        # The mode within the cone has Lagrange multipliers that solve this dual problem.
        target = -np.linalg.solve(root, location)
        self._active = np.flatnonzero(nnls(whitened.T, target)[0] if len(rows) else [])
        self._chosen = _least_probable_first(slack, whitened)
        self._pivots = rows[self._chosen]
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

    def _in_steps(self, location: FloatArray, root: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The rows are slack + slopes @ z, where the standard normal z_i draws the i-th pivot."""
        return location @ self.rows.T, self._in_pivots @ lower_root(self._pivots @ root)

    def tilt(self, location: FloatArray, root: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Botev's shifts of the z's, and the estimate of the log probability at his saddle point.

        There each row has a multiplier λ = h(x)/a and the value a (h(x) + x), where a is its slope
        in its last z, and h(x) = φ(x)/Φ(x). Newton's method finds the x's, from the mode. Any
        shifts leave the weights unbiased, so it takes a fixed number of steps.
        """
        slack, slopes = self._in_steps(location, root)
        rows = np.arange(len(self.rows))
        own, gram = np.abs(slopes[:, rows, self._bounded]), slopes @ slopes.mT
        multipliers = np.zeros(slack.shape)
        multipliers[:, self._active] = self._multipliers(location, root)
        x = (slack + np.vecdot(gram, multipliers[:, None])) / own - multipliers * own
        for _ in range(_NEWTON_STEPS):
            h = inverse_mills_ratio(x)
            fall = np.clip(h * (h + x), 0, 1 - 1e-10)  # Minus the derivative of h.
            jacobian = gram * (fall / own)[:, None]
            jacobian[:, rows, rows] += own * (1 - fall)
            gap = slack + np.vecdot(gram, (h / own)[:, None]) - own * (h + x)
            x += np.linalg.solve(jacobian, gap[..., None])[..., 0]
        h = inverse_mills_ratio(x)
        pulls = (h / own)[..., None] * slopes
        later = self._bounded[:, None] > np.arange(self.dimensions)
        log_p = (special.log_ndtr(x) + h**2 / 2).sum(axis=1) - (pulls.sum(axis=1) ** 2).sum(1) / 2
        return (pulls * later).sum(axis=1), log_p

    def draw(
        self, location: FloatArray, root: FloatArray, uniform: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Log weights whose mean is the probability, and the pivots' values at the draws.

        `uniform` is by problem, draw and pivot.
        """
        (slack, slopes), shifts = self._in_steps(location, root), self.tilt(location, root)[0]
        log_weights = np.zeros(uniform.shape[:2])
        slack = np.repeat(slack[:, None], uniform.shape[1], axis=1)
        for i, shift in enumerate(shifts.T[..., None]):
            own, slope = self._bounded == i, slopes[:, None, :, i]
            bounds, is_low = -slack[..., own] / slope[..., own], self._in_pivots[own, i] > 0
            low, high = bounds[..., is_low].max(2), bounds[..., ~is_low].min(2, initial=np.inf)
            log_mass, value = log_mass_and_quantile(low - shift, high - shift, uniform[..., i])
            log_weights += log_mass - shift * (value + shift / 2)
            slack += slope * (shift + value)[..., None]
        return log_weights, slack[..., self._chosen]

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
        along = whitened @ direction
        slack, whitened = (
            slack + along * inverse_mills_ratio(t),
            whitened - np.outer(along, direction),
        )
    return chosen
