"""One interpolant for all the models with the same random terms, and its check for each of them.

The models cannot share points, since an omitted effect moves the g of its random slope by many
standard deviations. They share the generalised least squares as a function of the g's:

1. The interpolant is refined at draws from between the smallest and the largest model's posteriors,
   until it is close to exact values at further draws.
2. Each model's interpolated density p̃ is integrated by importance sampling.
3. The exact density p has the integral ∫p = ∫p̃ · E[p/p̃], under the posterior that p̃ gives. That
   mean is taken at a few exact values, and its standard error joins the integral's.

A *gap* is ln p − ln p̃ at one point.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from jeffreys.linear.factorial.gls import ExactGls, GlsLikelihood
from jeffreys.linear.factorial.importance import importance_sample
from jeffreys.linear.factorial.interpolant import GlsInterpolant, monomials
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.mixture import MixtureProposal, Sample
from jeffreys.linear.factorial.modes import first_mode
from jeffreys.linear.factorial.reduced import ReducedDesign
from jeffreys.numerics.arrays import BoolArray, FloatArray, LogValue
from jeffreys.numerics.special import log_sum_exp

_LOWEST_DEGREE, _HIGHEST_DEGREE, _MOST_MONOMIALS = 3, 6, 1500
_POINTS_PER_AXIS, _POINTS_PER_MONOMIAL = 12, 2.5
_NOISE = 1.5  # In least standard deviations, so that the points reach into the tails.
_TRIAL_DRAWS = 12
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
        largest = GlsLikelihood(reduced, all_terms, scales, self._exact)
        mode = first_mode(largest)
        self._interpolant = GlsInterpolant(self._exact, largest, mode)
        axes = largest.is_random
        # The axes are sorted by what the data say, so no label or order of terms moves a digit.
        order = np.argsort(np.lexsort([mode[axes], -largest.df[axes]]))
        rng, fitted = np.random.default_rng(seed), 0
        for degree in itertools.count(_LOWEST_DEGREE):
            count = max(_points_for(len(order), degree) - fitted, 0)
            of_smallest, first_gaps = self._trial(random, scales, count, rng)
            of_largest, last_gaps = self._trial(all_terms, scales, count, rng)
            self._typical_gap = _root_mean_square(np.append(first_gaps, last_gaps))
            if not count or self._typical_gap < _SHARE_OF_CHECK * target:
                break
            # In any other model, each g lies near one of these two, or between them.
            between = np.clip(rng.uniform(-1, 2, of_smallest.shape), 0, 1)[:, order]
            points = of_smallest + between * (of_largest - of_smallest)
            points += _NOISE * largest.least_sds[axes] * rng.standard_normal(points.shape)[:, order]
            self._interpolant.refine(points, degree)
            fitted += count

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
            gaps = np.minimum(_gaps(exact, interpolated, sample.points[drawn]), _HUGE_GAP)
            excess = np.append(excess, np.expm1(gaps) * weights[drawn] / chances[drawn])
            # The variance of a t on few draws, and that of the sample which they are drawn from.
            error = _root_mean_square(excess) * math.sqrt(1 / (count - 3) + chances @ chances)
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

    def _trial(
        self, model: BoolArray, scales: FloatArray, count: int, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """The random terms' ln g's at `count` draws for one model, and the gaps at a few more."""
        likelihood = self.likelihood(model, scales)
        proposal = MixtureProposal(likelihood, first_mode(likelihood))
        points = proposal.draw(rng.random((count + _TRIAL_DRAWS, len(likelihood.df) + 1))).points
        exact = GlsLikelihood(self._reduced, model, scales, self._exact)
        return points[:count, likelihood.is_random], _gaps(exact, likelihood, points[count:])


def _points_for(axes: int, degree: int) -> int:
    """How many exact values a polynomial of this degree needs; 0 if it is past the limits."""
    products = len(monomials(axes, degree))
    if degree > _HIGHEST_DEGREE or products > _MOST_MONOMIALS:
        return 0
    return _POINTS_PER_AXIS * axes + int(_POINTS_PER_MONOMIAL * products)


def _gaps(exact: Likelihood, interpolated: Likelihood, points: FloatArray) -> FloatArray:
    return exact.log_density(points) - interpolated.log_density(points)


def _root_mean_square(values: FloatArray) -> float:
    return math.sqrt(np.mean(values**2))
