"""Symmetric Metropolis proposals for an ensemble of points, by differential evolution.

A step is a multiple of the difference of two other points, in all coordinates or in one: ter Braak
(2006), Statistics and Computing 16, 239-249. Points are columns.
"""

import numpy as np
from scipy.spatial import KDTree

from jeffreys.inference.curvature import LogDensity
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, floats

# The kinds of step. The first can reach any value of one parameter, the second jumps between
# peaks, and those between neighbours follow the shape of one peak or of a curved ridge.
_ALL, _PRIOR, _OPTIMAL = 1 << 30, 0, np.nan  # The last stands for 2.38 / √(2d).
_LEAST_SHARES, _MULTIPLES, _ONE_COORDINATE, _NEIGHBOURS = np.array([
    (0.25, 0.7, True, _PRIOR),
    (0.05, 1, False, _ALL),
    (0.01, _OPTIMAL, False, _ALL),
    (0.01, 0.15, False, _ALL),
    (0.01, 1, True, _ALL),
    (0.05, _OPTIMAL, False, 24),
    (0.05, 0.15, False, 24),
    (0.01, 0.02, False, 24),
    (0.01, 1, True, 24),
    (0.01, 1e-4, False, _PRIOR),
]).T  # fmt: skip


def neighbour_order(x: FloatArray, scales: FloatArray) -> IntArray:
    """An order of the points in which near ones mostly stand together: that of a k-d tree."""
    return np.asarray(KDTree(np.nan_to_num(x.T / scales), leafsize=4, balanced_tree=False).indices)


class DifferentialEvolution:
    """The kinds of step whose acceptance rate a is near 1/4 are used most, as a(1 − a)³."""

    def __init__(self, prior_draws: FloatArray, rng: np.random.Generator) -> None:
        self._prior_draws, self._rng = prior_draws, rng
        self.scales = np.subtract(*np.quantile(prior_draws[:512], [0.84, 0.16], axis=0)) + 1e-300
        self._multiples = np.nan_to_num(_MULTIPLES, nan=2.38 / np.sqrt(2 * prior_draws.shape[1]))
        self._rates = np.full(len(_MULTIPLES), 0.25)
        self._kinds = np.empty(0, int)

    def propose(self, x: FloatArray) -> FloatArray:
        """A step for each point of an ensemble that stands in `neighbour_order`."""
        rng, (size, count) = self._rng, x.shape
        merits = self._rates * (1 - self._rates) ** 3 + 1e-9
        shares = _LEAST_SHARES + (1 - _LEAST_SHARES.sum()) * merits / merits.sum()
        self._kinds = kinds = shares.cumsum()[:-1].searchsorted(rng.random(count))
        reach = _NEIGHBOURS[kinds]
        offsets = np.ceil(rng.random((2, count)) * np.minimum(reach, count - 1)).astype(int)
        offsets *= 1 - 2 * (rng.random((2, count)) < 0.5)
        steps = np.subtract(*x.T[(np.arange(count) + offsets) % count])
        wide, one = np.flatnonzero(reach == _PRIOR), np.flatnonzero(_ONE_COORDINATE[kinds])
        pairs = rng.integers(len(self._prior_draws), size=(2, len(wide)))
        steps[wide] = np.subtract(*self._prior_draws[pairs])
        steps[one] *= np.arange(size) == rng.integers(size, size=(len(one), 1))
        return floats(x + self._multiples[kinds] * steps.T)

    def walk(
        self, f: LogDensity, starts: FloatArray, logs: FloatArray, steps: int
    ) -> tuple[FloatArray, FloatArray]:
        """Metropolis chains on the log density f: from states and their values to later ones."""
        order = neighbour_order(starts, self.scales)
        x, logs = starts[:, order], logs[order]
        for _ in range(steps):
            proposed = self.propose(x)
            values = f(proposed.T)
            accepted = values - logs > -self._rng.standard_exponential(len(logs))
            self.learn(accepted)
            x, logs = np.where(accepted, proposed, x), np.where(accepted, values, logs)
        return x, logs

    def learn(self, accepted: BoolArray) -> None:
        """Take in which of the last proposals were accepted. Old rates count as 20 proposals."""
        hits, tries = (np.bincount(self._kinds, w, len(self._rates)) for w in (accepted, None))
        self._rates = (hits + 20 * self._rates) / (tries + 20)
