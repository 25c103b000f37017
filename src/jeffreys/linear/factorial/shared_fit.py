"""One interpolant for all the models with the same random terms, and its check for each of them.

The models cannot share points, since an omitted effect moves the g of its random slope by many
standard deviations. They share the generalised least squares as a function of the g's:

1. The interpolant is refined at draws from between the smallest and the largest model's posteriors,
   until it is close to exact values at further draws (`refinement`). With many random columns, a
   `subspace` of them is first refined in the same way, and then stands in for those exact values.
2. Each model's interpolated density p̃ is integrated by importance sampling.
3. The exact density p has the integral ∫p = ∫p̃ · E[p/p̃], under the posterior that p̃ gives. That
   mean is taken at a few exact values, and its standard error joins the integral's.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from jeffreys.linear.factorial.gls import ExactGls, GlsFunction, GlsLikelihood
from jeffreys.linear.factorial.importance import importance_sample
from jeffreys.linear.factorial.interpolant import GlsInterpolant
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.mixture import MixtureProposal, Sample
from jeffreys.linear.factorial.modes import first_mode
from jeffreys.linear.factorial.reduced import ReducedDesign
from jeffreys.linear.factorial.refinement import (
    FAILED_APPROXIMATION,
    gaps,
    refine,
    root_mean_square,
)
from jeffreys.linear.factorial.subspace import SubspaceGls, SubspaceTooWideError, has_many_columns
from jeffreys.numerics.arrays import BoolArray, FloatArray, LogValue
from jeffreys.numerics.special import log_sum_exp

# The exact values of step 3, and the least number of sampled points that each is drawn from.
_FIRST_CHECKS, _MOST_CHECKS, _POOL_PER_CHECK = 4, 2**15, 4
_HUGE_GAP = 50  # Its exponential must not overflow.
_SHARE_OF_CHECK = 0.5  # Of the standard error allowed, for step 3. The two errors add in squares.
# An interpolated point costs about as much as this many numbers, and this many for each entry of C.
_LEAST_COST, _LEAST_GAIN = 600, 4
# In a sparse design, the exact integral needs about this many points divided by its standard error.
_EXACT_POINTS_TIMES_ERROR = 20

# From a model's likelihood to that of the model under a hypothesis on its coefficients.
Constraint = Callable[[Likelihood], Likelihood]


def unconstrained(likelihood: Likelihood) -> Likelihood:
    return likelihood


def is_worth_sharing(reduced: ReducedDesign, random: BoolArray) -> bool:
    return _cost_ratio(reduced, random) > 1


def _cost_ratio(reduced: ReducedDesign, random: BoolArray) -> float:
    """How many interpolated points cost as much as an exact one."""
    fixed = len(reduced.fixed_columns)
    columns = fixed + np.isin(reduced.column_terms, np.flatnonzero(random)).sum()
    of_units = len(reduced.sizes) * reduced.roots.shape[1] ** 2 * random[reduced.unit_terms].any()
    return float((columns**2 + of_units) / (_LEAST_COST + _LEAST_GAIN * fixed**2))


class SharedFit:
    """For the `random` terms. The interpolant is refined until it errs by less than `target`."""

    def __init__(
        self,
        reduced: ReducedDesign,
        random: BoolArray,
        scales: FloatArray,
        target: float,
        seed: int,
    ) -> None:
        self._reduced, self._seed = reduced, seed
        self._exact, self._cost_ratio = ExactGls(reduced, random), _cost_ratio(reduced, random)
        all_terms = random | [not term.random for term in reduced.design.terms]
        smallest = partial(GlsLikelihood, reduced, random, scales)
        largest = partial(GlsLikelihood, reduced, all_terms, scales)
        allowed = _SHARE_OF_CHECK * target
        reference: GlsFunction = self._exact
        if has_many_columns(reduced, random):
            with suppress(SubspaceTooWideError, *FAILED_APPROXIMATION):
                subspace = SubspaceGls(reduced, random, self._exact, allowed)
                if refine(subspace, smallest, largest, allowed, seed) < allowed:
                    reference = subspace
        likelihood = largest(reference)
        self._interpolant = GlsInterpolant(reference, likelihood, first_mode(likelihood))
        self._typical_gap = refine(self._interpolant, smallest, largest, allowed, seed)

    def likelihood(self, model: BoolArray, scales: FloatArray) -> GlsLikelihood:
        return GlsLikelihood(self._reduced, model, scales, self._interpolant)

    def log_bf(
        self,
        model: BoolArray,
        scales: FloatArray,
        target: float,
        constraint: Constraint = unconstrained,
    ) -> LogValue | None:
        """Steps 2 and 3. It is None where the interpolant is too rough to reach the `target`."""
        if self._typical_gap > target * math.sqrt(_MOST_CHECKS):
            return None
        likelihood = constraint(self.likelihood(model, scales))
        proposal = MixtureProposal(likelihood, first_mode(likelihood))
        of_integral = target * math.sqrt(1 - _SHARE_OF_CHECK**2)
        # A rough interpolant can have false peaks. Stop at the cost of the exact integral.
        most_points = self._cost_ratio * _EXACT_POINTS_TIMES_ERROR / target
        integral, sample = importance_sample(proposal, of_integral, self._seed, most_points)
        exact = constraint(GlsLikelihood(self._reduced, model, scales, self._exact))
        allowed = math.sqrt(target**2 - integral.error**2)
        if (ratio := self._log_mean_ratio(exact, proposal, sample, allowed)) is None:
            return None
        return LogValue(integral.log + ratio.log, math.hypot(integral.error, ratio.error))

    def _log_mean_ratio(
        self, exact: Likelihood, proposal: MixtureProposal, sample: Sample, allowed: float
    ) -> LogValue | None:
        """ln E[p/p̃], from exact values at ever more of the `sample`'s points."""
        interpolated, rng = proposal.likelihood, np.random.default_rng(self._seed)
        weights, chances = self._weights_and_chances(sample, interpolated)
        excess, count = np.zeros(0), _FIRST_CHECKS  # Its mean estimates E[p/p̃] − 1.
        while count <= _MOST_CHECKS:
            if count * _POOL_PER_CHECK > len(weights):
                sample = proposal.draw(rng.random((2 * len(weights), len(exact.df) + 1)))
                weights, chances = self._weights_and_chances(sample, interpolated)
            drawn = rng.choice(len(chances), count - len(excess), p=chances)
            found = np.minimum(gaps(exact, interpolated, sample.points[drawn]), _HUGE_GAP)
            excess = np.append(excess, np.expm1(found) * weights[drawn] / chances[drawn])
            # The variance of a t on few draws, and that of the sample which they are drawn from.
            error = root_mean_square(excess) * math.sqrt(1 / (count - 3) + chances @ chances)
            if error <= allowed:
                return LogValue(math.log1p(excess.mean()), error)
            if count * (error / allowed) ** 2 > 4 * _MOST_CHECKS:
                break
            count *= 2
        return None

    def _weights_and_chances(
        self, sample: Sample, likelihood: Likelihood
    ) -> tuple[FloatArray, FloatArray]:
        """A point is the more likely to be checked, the more the interpolant may err there."""
        weights = np.exp(sample.log_weights - log_sum_exp(sample.log_weights))
        leverage = self._interpolant.leverage(sample.points[:, likelihood.is_random])
        chances = weights * np.sqrt(1 + leverage)
        return weights, chances / chances.sum()
