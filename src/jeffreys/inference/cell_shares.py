"""The Dirichlet posterior of shares that sum to one: a row of categories, or a table's cells."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.distributions import Beta, Dirichlet, Gamma
from jeffreys.errors import AccuracyError, InputError
from jeffreys.losses import Loss, ZeroOne
from jeffreys.numerics.arrays import FloatArray, Floats
from jeffreys.numerics.one_or_many import as_numbers
from jeffreys.posteriors.base import Fit
from jeffreys.posteriors.best_action import BestAction, BestNumber
from jeffreys.posteriors.expected_utility import Bounds
from jeffreys.posteriors.marginal import Marginal
from jeffreys.posteriors.vector import VectorBackend
from jeffreys.text import tr

_SCRAMBLES = 8
_SOBOL_STEPS = (2048, 2048, 4096, 8192, 16384)  # Each total is a power of two.
_SOBOL_TOLERANCE = 1e-4


def cell_shares(after: FloatArray, before: FloatArray, sampling: str, axes: int = 2) -> Marginal:
    """The cell probabilities' posterior, from the concentrations after and before the data."""
    prior = DirichletShares(before, sampling).distribution if axes > 1 else Dirichlet(before)
    fit = Fit(method="conjugate", prior=prior)
    return Marginal(DirichletShares(after, sampling, axes), "p", fit)


class DirichletShares(VectorBackend):
    """Summaries are those of each share, which is a beta variable; the mode and draws are joint.

    One problem has the last `axes` axes. Its shares sum to one within each of the "rows" or of the
    "columns", or under any other `sampling` over the whole table.
    """

    def __init__(self, concentration: FloatArray, sampling: str = "rows", axes: int = 2) -> None:
        self.concentration, self._sampling, self.vector_axes = concentration, sampling, axes
        self._a = a = self._lined_up(concentration)
        super().__init__(Beta(concentration, self._as_table(a.sum(axis=-1, keepdims=True) - a)))

    def _lined_up(self, table: FloatArray) -> FloatArray:
        """With the shares that sum to one on the last axis."""
        if self._sampling in ("rows", "columns"):
            return self._as_table(table)
        return table.reshape(*table.shape[:-2], -1)

    def _as_table(self, shares: FloatArray) -> FloatArray:
        if self._sampling in ("rows", "columns"):
            return shares if self._sampling == "rows" else shares.swapaxes(-1, -2)
        return shares.reshape(*shares.shape[:-1], *self.concentration.shape[-2:])

    def mode(self) -> FloatArray:
        excess = np.maximum(self._a - 1, 0)
        if not np.all(excess.any(axis=-1)):
            raise InputError(
                tr("There is no single mode: no concentration exceeds 1. Use the mean.")
            )
        return self._as_table(excess / excess.sum(axis=-1, keepdims=True))

    def estimate(self, loss: Loss, bounds: Bounds) -> BestNumber:
        if loss == ZeroOne() and not np.any(bounds.excludes(mode := self.mode())):
            return BestAction(mode, as_numbers(1.0), np.zeros(mode.shape))
        return super().estimate(loss, bounds)

    def sample(self, size: int, rng: np.random.Generator) -> FloatArray:
        rows = self._a.reshape(-1, self._a.shape[-1])
        draws = np.stack([rng.dirichlet(row, size) for row in rows], axis=1)
        return self._as_table(draws.reshape(size, *self._a.shape))

    def expect(self, fn: Callable[..., ArrayLike]) -> Floats:
        """`fn` takes the shares that sum to one: a row, a column, or the whole table."""
        if self._sampling not in ("rows", "columns"):
            fn = partial(self._of_table, fn)
        means = np.array([_sobol_mean(fn, row) for row in self._a.reshape(-1, self._a.shape[-1])])
        return means.reshape(self._a.shape[:-1] + means.shape[1:])

    def _of_table(self, fn: Callable[..., ArrayLike], shares: FloatArray) -> ArrayLike:
        return fn(self._as_table(shares))


@np.errstate(all="ignore")
def _sobol_mean(fn: Callable[..., ArrayLike], concentration: FloatArray) -> FloatArray:
    """The mean over scrambled Sobol points. The scrambles' scatter gives its standard error."""
    from scipy.stats import qmc

    engines = [qmc.Sobol(concentration.size, rng=seed) for seed in range(_SCRAMBLES)]
    batches = []
    for size in _SOBOL_STEPS:
        uniform = np.array([engine.random(size) for engine in engines]) + 2.0**-31  # Never 0.
        gammas = Gamma(concentration, 1).quantile(uniform)
        shares = gammas / gammas.sum(axis=-1, keepdims=True)
        batches.append(np.array([[fn(p) for p in scramble] for scramble in shares], float))
        means = np.concatenate(batches, axis=1).mean(axis=1)
        mean, error = means.mean(axis=0), means.std(axis=0, ddof=1) / np.sqrt(_SCRAMBLES)
        if np.all(error <= _SOBOL_TOLERANCE * np.maximum(1, np.abs(mean))):
            return np.asarray(mean)
    raise AccuracyError(
        tr(
            "This expectation over a vector of shares has an error of {error:.1g}, and may not "
            "exist. Use post[i].expect for one share, or average over sample().",
            error=np.max(error),
        )
    )
