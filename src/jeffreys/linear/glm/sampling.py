"""Importance sampling from the proposals, on antithetic pairs of Sobol points.

A pair takes a node in g, and then a point of the normal approximation at that node. Its tails are
lengthened by x = sinh(u z)/u, for a standard normal z, since a likelihood's may be exponential.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.errors import AccuracyError
from jeffreys.linear.glm.likelihoods import Likelihood
from jeffreys.linear.glm.proposals import Proposals
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks
from jeffreys.numerics.sobol import ShiftedSobol
from jeffreys.numerics.special import log_sum_exp
from jeffreys.text import option, tr

FEWEST_PAIRS, _REPLICATES = 8, 16
_LARGEST_GROWTH = 4
_TRUSTED_PAIRS = 512  # With fewer, the replicates may all have missed the largest weights.
_NUMBERS_AT_ONCE = 2**18
_MOST_WORK = 2**33  # Pairs times their cost, in rows, for one model: about a minute.
_ROWS_PER_COLUMN = 10  # A column of a point costs as much as this many rows.
_LEAST_MEAN = 0.05  # A few points can all miss the mass, which must not then pass for negligible.
_REFIT_MISFIT = 0.2


class Points(NamedTuple):
    """By proposal and point. The first half is ordered by replicate, and the second mirrors it.

    `weights` are the posterior over the sampling density, in units of Laplace's approximation of
    the mass, and `normal_weights` what they would be if that approximation were exact.
    """

    x: FloatArray
    weights: FloatArray
    normal_weights: FloatArray


class Sampler:
    """The estimate `log` of each proposal's mass, and its standard `error`, from `pairs` pairs.

    `misfit` is twice the L² distance between the roots of the posterior and of its approximation.
    Where it is small, it is the standard deviation of their log ratio.
    """

    def __init__(
        self, likelihood: Likelihood, proposals: Proposals, rng: np.random.Generator
    ) -> None:
        self.proposals, self._likelihood, self._rng = proposals, likelihood, rng
        masses = proposals.log_masses()
        self.laplace = log_sum_exp(masses, 1)
        self._cumulative = np.exp(masses - self.laplace[:, None]).cumsum(axis=1)
        self.log, self.error, self.misfit = np.zeros((3, len(masses)))
        self.pairs = np.zeros(len(masses), int)
        self._probed = self._least_misfit()
        self._estimate(np.arange(len(masses)), FEWEST_PAIRS)

    def batches(self, rows: IntArray, pairs: int) -> Iterator[IntArray]:
        size = pairs * self._likelihood.width
        return (rows[part] for part in chunks(len(rows), max(1, _NUMBERS_AT_ONCE // size)))

    def points(self, rows: IntArray, pairs: int, *, exact: bool = True) -> Iterator[Points]:
        """Fresh points, in parts. Unless `exact`, the approximation stands for the posterior."""
        own, replicates = self.proposals.take(rows), min(pairs, _REPLICATES)
        size = own.centre.shape[1]
        sobol = ShiftedSobol(size + 1, len(rows) * replicates, self._rng)
        # Tails as long as the misfit calls for, but shorter where they add up over many axes.
        misfit = self.misfit[rows, None, None]
        stretch = np.sqrt(np.clip(misfit * (1 + misfit) / 2 / size**0.5, 1e-8, 0.5))
        at_once = min(pairs, 2 ** int(np.log2(_NUMBERS_AT_ONCE / self._likelihood.width)))
        for _ in range(pairs // at_once):
            uniform = sobol.more(at_once // replicates).reshape(len(rows), at_once, size + 1)
            z = special.ndtri(uniform[..., :-1])
            slope = np.cosh(stretch * z) / (1 + stretch**2 / 4)
            step = np.sinh(stretch * z) / (stretch + stretch**3 / 4)
            log_normal = np.log(slope.prod(axis=-1)) + (np.vecdot(z, z) - np.vecdot(step, step)) / 2
            # Each proposal's distribution function, shifted by its position, makes one rising list.
            shift = np.arange(len(rows))[:, None]
            nodes = np.searchsorted((self._cumulative[rows] + shift).flat, uniform[..., -1] + shift)
            precisions = own.precisions(own.log_g.ravel()[nodes])
            middle, step = own.centre[:, None] / precisions, step / np.sqrt(precisions)
            x, log_normal = np.hstack([middle + step, middle - step]), np.tile(log_normal, 2)
            log_weights = log_normal + (self._log_ratio(own, x) if exact else 0)
            yield Points(x, np.exp(np.minimum(log_weights, 100)), np.exp(log_normal))

    def _log_ratio(self, own: Proposals, x: FloatArray) -> FloatArray:
        """Of the likelihood to its approximation, at several points for each proposal."""
        offset, penalty = x - own.centre[:, None], (x**2 @ own.spectrum[..., None])[..., 0]
        quadratic = own.peak[:, None] + (penalty / own.g[:, None] - np.vecdot(offset, offset)) / 2
        return np.asarray(self._likelihood.log(own.columns[:, None], x @ own.root.mT) - quadratic)

    def _least_misfit(self) -> FloatArray:
        """From the ends of two axes, since a few random points may all lie near the centre.

        A cubic or a quartic at 2.5 is four times its root mean square under the normal density.
        """
        axes = np.eye(self.proposals.centre.shape[1])[[0, -1]]
        x = self.proposals.centre[:, None] + 2.5 * np.vstack([axes, -axes])
        return np.asarray(np.abs(self._log_ratio(self.proposals, x)).max(axis=1) / 4).clip(max=1)

    def _estimate(self, chosen: IntArray, pairs: int) -> None:
        replicates, size = min(pairs, _REPLICATES), self.proposals.centre.shape[1]
        refitting = self.proposals.log_g.shape[1] == 1 and pairs > FEWEST_PAIRS
        for rows in self.batches(chosen, pairs):
            sums, moments = np.zeros((len(rows), replicates)), np.zeros((len(rows), size, size))
            first, (distance, squares) = np.zeros((len(rows), size)), np.zeros((2, len(rows)))
            for x, weights, normal_weights in self.points(rows, pairs):
                sums += weights.reshape(len(rows), 2, replicates, -1).sum(axis=(1, 3))
                distance += np.sum((np.sqrt(weights) - np.sqrt(normal_weights)) ** 2, axis=1)
                if refitting:
                    offset = x - self.proposals.centre[rows, None]
                    weighted = offset.mT * weights[:, None]
                    first += weighted.sum(axis=-1)
                    moments += weighted @ offset
                    squares += np.vecdot(weights, weights)
            total = sums.sum(axis=1) + 1e-100
            self.misfit[rows] = misfit = np.minimum(2 * np.sqrt(distance / (2 * pairs)), 2)
            self._record(
                rows, pairs, total / (2 * pairs), sums.std(1, ddof=1) * replicates**0.5 / total
            )
            if refitting and (poor := misfit > _REFIT_MISFIT).any():
                effective = (total**2 / (squares + 1e-200))[poor]
                mean, second = first / total[:, None], moments / total[:, None, None]
                self._refit(rows[poor], mean[poor], second[poor], effective)

    def _record(self, rows: IntArray, pairs: int, mean: FloatArray, error: FloatArray) -> None:
        """Pool a mean weight and its relative error with earlier ones, if those can be trusted."""
        if pairs < _TRUSTED_PAIRS:
            self.misfit[rows] = misfit = np.maximum(self.misfit[rows], self._probed[rows])
            error = np.maximum(error, (misfit**2 + misfit / 4) / pairs**0.5)
            mean = np.maximum(mean, _LEAST_MEAN)
        before = np.where(self.pairs[rows] < _TRUSTED_PAIRS, 0, self.pairs[rows])
        old = before * np.exp(np.minimum(self.log[rows] - self.laplace[rows], 100))
        self.pairs[rows], total = before + pairs, old + pairs * mean
        self.log[rows] = self.laplace[rows] + np.log(total / self.pairs[rows])
        self.error[rows] = np.hypot(old * self.error[rows], pairs * mean * error) / total

    def _refit(
        self, rows: IntArray, mean: FloatArray, second: FloatArray, effective: FloatArray
    ) -> None:
        """Move towards the moments of the weighted points, as far as their number warrants."""
        size, signal = mean.shape[1], effective * np.minimum(self.misfit[rows], 1) ** 2
        trust = (signal / (signal + size**2))[:, None, None]
        covariance = trust * (second - mean[:, :, None] * mean[:, None]) + (1 - trust) * np.eye(
            size
        )
        mean = mean * (signal / (signal + size))[:, None]
        moved = self.proposals.take(rows).moved(mean, covariance, self.log[rows])
        for part, new in zip(self.proposals, moved, strict=True):
            part[rows] = new
        self.laplace[rows] = self.log[rows]

    def refine(self, allowed: Callable[[], FloatArray]) -> None:
        """Sample anew, with ever more points, until each error is at most what is `allowed`."""
        cost = self._likelihood.rows + _ROWS_PER_COLUMN * self.proposals.centre.shape[1]
        while (rows := np.flatnonzero((excess := self.error / allowed()) > 1)).size:
            least = np.where(self.pairs[rows] < _TRUSTED_PAIRS, 2, 0.25)
            growth = np.clip(excess[rows] ** 1.5 - 1, least, _LARGEST_GROWTH)
            wanted = 2 ** np.round(np.log2(self.pairs[rows] * growth)).astype(int)
            if np.bincount(self.proposals.owner[rows], wanted).max() > max(
                _MOST_WORK / cost, 2**16
            ):
                raise AccuracyError(
                    tr(
                        "A model's Bayes factor did not reach its standard error, since the data "
                        "say too little about its many coefficients. Allow a larger error, such "
                        "as {rtol}, or leave some terms out.",
                        rtol=option("rtol", 0.02),
                    )
                )
            for pairs in np.unique(wanted).tolist():
                self._estimate(rows[wanted == pairs], pairs)

    def by_model(self, count: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The log mass of each of `count` models, its error, and each proposal's share of it."""
        owner, log = self.proposals.owner, np.full(count, -np.inf)
        np.logaddexp.at(log, owner, self.log)
        shares = np.exp(self.log - log[owner])
        return log, np.sqrt(np.bincount(owner, (shares * self.error) ** 2, count)), shares
