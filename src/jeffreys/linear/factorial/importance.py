"""Importance sampling of the ln g's, on randomised Sobol points.

Independent digital shifts of one scrambled sequence are each an unbiased rule, and their spread
gives the standard error. The mixture's components serve as control variates, as in Owen and Zhou
(2000), JASA 95, 135-143, so a defensive component costs next to nothing where it is not needed.
"""

import math
from typing import NamedTuple

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.linear.factorial.mixture import MixtureProposal, Sample
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.sobol import ShiftedSobol
from jeffreys.text import option, tr

SHIFTS = 16
# For each shift.
_FIRST_POINTS, _POINTS_AT_ONCE, _MOST_POINTS = 64, 256, 2**18
_MOST_ADAPTATIONS = 9
_WORTH_ADAPTING = 5  # Where the error is this many times the target, 25 times the points are ahead.
_FIRST_ERROR_MARGIN = 1.5
_CONTROL_RCOND = 1e-3  # Components that are nearly alike share one control variate.


class _ControlVariates(NamedTuple):
    """Each component's ratio has mean 1, so the part of the weights that they predict is known."""

    log_unit: float
    slopes: FloatArray

    @staticmethod
    def fit(sample: Sample) -> "_ControlVariates":
        log_unit = sample.log_weights.max()
        weights = np.exp(sample.log_weights - log_unit)
        slopes = np.linalg.lstsq(sample.ratios.T, weights, rcond=_CONTROL_RCOND)[0]
        return _ControlVariates(log_unit, slopes)

    def sums(self, sample: Sample) -> FloatArray:
        """The corrected weights in units of exp(`log_unit`), summed for each shift."""
        weights = np.exp(sample.log_weights - self.log_unit) - self.slopes @ (sample.ratios - 1)
        sums: FloatArray = weights.reshape(SHIFTS, -1).sum(axis=1)
        return sums


def importance_sample(
    proposal: MixtureProposal, target: float, seed: int, most_points: float = math.inf
) -> tuple[LogValue, Sample]:
    """The log integral to a standard error of `target`, and its first points, shift by shift.

    The points double until the error is met. While much work is ahead, the proposal adapts and the
    sampling starts again. It raises an `AccuracyError` after `most_points`, over all shifts.
    """
    likelihood, count = proposal.likelihood, _FIRST_POINTS
    dimensions = len(likelihood.df)
    # Each model gets points of its own, from a number that no label or order of terms changes.
    fingerprint = abs(math.log(likelihood.parts(np.zeros((1, dimensions))).residual[0]))
    rng = np.random.default_rng([seed, round(fingerprint * 1e4), dimensions])
    for adaptations in range(_MOST_ADAPTATIONS + 1):
        sobol = ShiftedSobol(dimensions + 1, SHIFTS, rng)
        first = proposal.draw(sobol.more(count))
        controls = _ControlVariates.fit(first)
        sums = controls.sums(first)
        if adaptations == _MOST_ADAPTATIONS or _relative_error(sums) < _WORTH_ADAPTING * target:
            break
        proposal.adapt(first)
        count = _FIRST_POINTS * 2 ** (1 + adaptations // 2)
    # An estimated error can be low by luck, so it counts as at least half of the one before.
    least = _FIRST_ERROR_MARGIN * _relative_error(sums)
    while (error := max(_relative_error(sums), least)) > target:
        if count >= _MOST_POINTS or SHIFTS * count >= most_points:
            raise AccuracyError(
                tr(
                    "A log Bayes factor has a standard error of {error:.1g} after {points:,} "
                    "points. Pass a larger {rtol}, or use fewer terms.",
                    error=error,
                    points=SHIFTS * count,
                    rtol=option("rtol"),
                )
            )
        least = _relative_error(sums) / 2
        batch = min(count, _POINTS_AT_ONCE)
        for _ in range(count // batch):
            sums += controls.sums(proposal.draw(sobol.more(batch)))
        count *= 2
    return LogValue(controls.log_unit + math.log(sums.mean() / count), error), first


def _relative_error(sums: FloatArray) -> float:
    return float(sums.std(ddof=1) / abs(sums.mean()) / math.sqrt(len(sums)))
