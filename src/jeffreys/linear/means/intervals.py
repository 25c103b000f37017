"""The posterior means and credible intervals of linear combinations of the coefficients.

Each is a mixture of t distributions over the models and their points in the g's. The end of an
interval can rest on rare g's, as where subjects may explain an effect instead. So where the points
were sampled, the models get more of them until the ends are accurate.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.content.intervals import central_probabilities
from jeffreys.linear.coefficients import StudentTMixture
from jeffreys.linear.factorial.effects import ModelPosterior
from jeffreys.linear.factorial.importance import SHIFTS
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.mixture import MixtureProposal
from jeffreys.linear.factorial.modes import first_mode
from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.numerics.compression import WeightedPoints
from jeffreys.numerics.sobol import ShiftedSobol
from jeffreys.progress import progress
from jeffreys.text import Digits, tr

# The standard error of an end, as a share of the interval's length. At a level of 95 %, this is
# about 0.006 posterior standard deviations.
_TARGET = 0.0015
_ERRORS_IN_LAST_DIGIT = 4  # So rounding, by half a digit, is at least two standard errors.
_GROWTH, _MOST_POINTS, _MOST_WORK = 4, 2**17, 2**28  # The work is the points times their cost.


class Intervals(NamedTuple):
    """Posterior means, central intervals, and the standard error that sampling leaves an end."""

    mean: FloatArray
    low: FloatArray
    high: FloatArray
    error: FloatArray

    @staticmethod
    def of(weights: FloatArray, components: FloatArray, df: int, level: float) -> "Intervals":
        """`components` are t distributions, by location or scale, point, and combination."""
        probabilities, found = central_probabilities(level)[::2], []
        for own in np.moveaxis(components, -1, 0):
            mixture = StudentTMixture(partial(WeightedPoints, weights, own), df)
            found.append(np.hstack([mixture.moments()[0], mixture.quantile(probabilities), 0]))
        return Intervals(*np.transpose(found))

    @staticmethod
    def joined(parts: "Iterable[Intervals]") -> "Intervals":
        return Intervals(*np.hstack(list(parts)))

    def rescaled(self, unit: float, shift: float = 0.0) -> "Intervals":
        mean, low, high = (shift + unit * values for values in self[:3])
        return Intervals(mean, low, high, unit * self.error)

    def rounded(self, index: int) -> list[Digits]:
        """One mean with its ends, to a hundredth of the length, or to the last reliable digit."""
        mean, low, high, error = (float(values[index]) for values in self)
        place = _power_of_ten(max((high - low) / 100, 10 * _ERRORS_IN_LAST_DIGIT * error))
        return [_to_place(value, place) for value in (mean, low, high)]


def _power_of_ten(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0


def _to_place(value: float, place: int) -> Digits:
    """With its last digit at 10^`place`."""
    digits = _power_of_ten(value) + 1 - place
    return Digits(value, min(digits, 15)) if digits > 0 else Digits(round(value, -place), 1)


class _Part:
    """One model's share of the mixture."""

    def __init__(self, weight: float, model: ModelPosterior, matrix: FloatArray) -> None:
        self.weight, self.model, self._matrix = weight, model, matrix
        batches = [
            [location @ matrix.T, np.linalg.norm(matrix @ root, axis=2)]
            for location, root in model.conditionals(model.points)
        ]
        self.components = np.concatenate(batches, axis=1)

    def density_and_variance(self, ends: FloatArray) -> FloatArray:
        """Its part of the density at the ends, and of the sampling variance of the cdf there."""
        (locations, scales), weights = self.components, self.weight * self.model.weights
        z = (ends[:, None] - locations) / scales
        nu = self.model.likelihood.nu
        density = weights @ ((1 + z * z / nu) ** (-(nu + 1) / 2) / scales) / np.sqrt(2 * np.pi)
        if self.model.shifts is None:
            return np.array([density, 0 * density])
        below = special.ndtr(z)  # Near enough to Student's, for an error.
        below -= (self.model.weights @ below)[:, None]
        by_shift = (weights * (self.model.shifts == np.arange(SHIFTS)[:, None])) @ below
        return np.array([density, SHIFTS * by_shift.var(axis=1, ddof=1)])

    def refined(self, seed: int) -> "_Part | None":
        """With more points, unless they would cost too much."""
        likelihood = self.model.likelihood
        count = 2 ** int(np.ceil(np.log2(_GROWTH * len(self.model.points) / SHIFTS)))
        if SHIFTS * count > min(_MOST_POINTS, _MOST_WORK / likelihood.cost):
            return None
        sobol = ShiftedSobol(len(likelihood.df) + 1, SHIFTS, np.random.default_rng(seed))
        sample = MixtureProposal(likelihood, first_mode(likelihood)).draw(sobol.more(count))
        weights, shifts = special.softmax(sample.log_weights), np.repeat(np.arange(SHIFTS), count)
        model = ModelPosterior(likelihood, sample.points, weights, shifts)
        return _Part(self.weight, model, self._matrix)


def intervals(
    models: Iterable[tuple[float, ModelPosterior]],
    matrix: Callable[[Likelihood], FloatArray],
    level: float,
    seed: int,
) -> Intervals:
    """`matrix` has a row for each combination of a model's coefficients."""
    parts = [_Part(weight, model, matrix(model.likelihood)) for weight, model in models]
    with progress(tr("Computing intervals")) as advance:
        while True:
            weights = np.hstack([part.weight * part.model.weights for part in parts])
            components = np.concatenate([part.components for part in parts], axis=1)
            found = Intervals.of(weights, components, parts[0].model.likelihood.nu, level)
            ends = np.array([found.low, found.high])
            densities, variances = np.swapaxes([p.density_and_variance(ends) for p in parts], 0, 1)
            variances = (variances / densities.sum(axis=0) ** 2).max(axis=1)  # By model and row.
            allowed = (_TARGET * (found.high - found.low)) ** 2
            shares = (variances / allowed)[:, variances.sum(axis=0) > allowed].max(
                axis=1, initial=0
            )
            worst = np.flatnonzero(shares > shares.max() / _GROWTH).tolist()
            finer = {k: part for k in worst if (part := parts[k].refined(seed))}
            if not finer:
                return found._replace(error=floats(np.sqrt(variances.sum(axis=0))))
            parts = [finer.get(k, part) for k, part in enumerate(parts)]
            advance(1)
