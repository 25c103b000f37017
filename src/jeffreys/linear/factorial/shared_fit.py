"""One interpolant for all the models with the same random terms, and its check for each of them.

The models cannot share points, since an omitted effect moves the g of its random slope by many
standard deviations. They share the generalised least squares at those points.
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
# Exact values for each model, and the points that each is drawn from.
_FIRST_CHECKS, _MOST_CHECKS, _POOL_PER_CHECK = 4, 2**15, 4
_HUGE_GAP = 50  # Its exponential must not overflow.
_LEAST_COST, _LEAST_GAIN = 600, 4
_SHARE_OF_CHECK = 0.5  # Of the standard error allowed. The two errors add in squares.

# From a model's likelihood to that of the model under a hypothesis on its coefficients.
Constraint = Callable[[Likelihood], Likelihood]


def unconstrained(likelihood: Likelihood) -> Likelihood:
    return likelihood


def is_worth_sharing(reduced: ReducedDesign, random: BoolArray) -> bool:
    """Whether an exact point takes many more numbers than an interpolated one."""
    fixed = len(reduced.fixed_columns)
    columns = fixed + np.isin(reduced.column_terms, np.flatnonzero(random)).sum()
    of_units = len(reduced.sizes) * reduced.roots.shape[1] ** 2 * random[reduced.unit_terms].any()
    return bool(columns**2 + of_units > _LEAST_COST + _LEAST_GAIN * fixed**2)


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
        self._exact = ExactGls(reduced, random)
        ends = [random, random | [not term.random for term in reduced.design.terms]]
        largest = GlsLikelihood(reduced, ends[1], scales, self._exact)
        mode = first_mode(largest)
        self._interpolant = GlsInterpolant(self._exact, largest, mode)
        # The axes are sorted by what the data say, so no label or order of terms moves a digit.
        rank = np.argsort(np.lexsort([mode[largest.is_random], -largest.df[largest.is_random]]))
        spread = _NOISE * largest.least_sds[largest.is_random]
        rng, fitted = np.random.default_rng(seed), 0
        for degree in itertools.count(_LOWEST_DEGREE):
            products = len(monomials(len(rank), degree))
            is_last = degree > _HIGHEST_DEGREE or products > _MOST_MONOMIALS
            wanted = _POINTS_PER_AXIS * len(rank) + int(_POINTS_PER_MONOMIAL * products)
            count = 0 if is_last else wanted - fitted
            trials = [self._trial(model, scales, count, rng) for model in ends]
            (of_null, of_largest), gaps = zip(*trials, strict=True)
            self._gap = _root_mean_square(np.hstack(gaps))
            if is_last or self._gap < _SHARE_OF_CHECK * target:
                break
            # In any other model, each g lies near one of these two, or between them.
            between = np.clip(rng.uniform(-1, 2, of_null.shape), 0, 1)[:, rank]
            noise = spread * rng.standard_normal(of_null.shape)[:, rank]
            self._interpolant.refine(of_null + between * (of_largest - of_null) + noise, degree)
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
        """The interpolant's integral, times the posterior mean of the exact density's ratio to it.

        The error holds that of the mean. It is None where the interpolant is too rough for that.
        """
        if self._gap > target * math.sqrt(_MOST_CHECKS):
            return None
        likelihood = constraint(self.likelihood(model, scales))
        proposal = MixtureProposal(likelihood, first_mode(likelihood))
        of_integral = target * math.sqrt(1 - _SHARE_OF_CHECK**2)
        integral, sample = importance_sample(proposal, of_integral, self._seed)
        allowed = math.sqrt(target**2 - integral.error**2)
        rng, excess, count = np.random.default_rng(self._seed), np.zeros(0), _FIRST_CHECKS
        weights, chances = self._weights_and_chances(sample, likelihood)
        while count <= _MOST_CHECKS:
            if count * _POOL_PER_CHECK > len(weights):
                sample = proposal.draw(rng.random((2 * len(weights), len(likelihood.df) + 1)))
                weights, chances = self._weights_and_chances(sample, likelihood)
            drawn = rng.choice(len(chances), count - len(excess), p=chances)
            gaps = np.minimum(
                self._gaps(model, scales, sample.points[drawn], constraint), _HUGE_GAP
            )
            excess = np.append(excess, np.expm1(gaps) * weights[drawn] / chances[drawn])
            # The variance of a t on few draws, and that of the sample which they are drawn from.
            error = _root_mean_square(excess) * math.sqrt(1 / (count - 3) + chances @ chances)
            if error <= allowed:
                log_bf = integral.log + math.log1p(excess.mean())
                return LogValue(log_bf, math.hypot(integral.error, error))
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

    def _gaps(
        self,
        model: BoolArray,
        scales: FloatArray,
        points: FloatArray,
        constraint: Constraint = unconstrained,
    ) -> FloatArray:
        """The exact log density less the interpolated one."""
        exact = constraint(GlsLikelihood(self._reduced, model, scales, self._exact))
        return exact.log_density(points) - constraint(self.likelihood(model, scales)).log_density(
            points
        )

    def _trial(
        self, model: BoolArray, scales: FloatArray, count: int, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """The random terms' ln g's from near a model's posterior, and the gaps at a few of them."""
        likelihood = self.likelihood(model, scales)
        proposal = MixtureProposal(likelihood, first_mode(likelihood))
        points = proposal.draw(rng.random((count + _TRIAL_DRAWS, len(likelihood.df) + 1))).points
        return points[:count, likelihood.is_random], self._gaps(model, scales, points[count:])


def _root_mean_square(values: FloatArray) -> float:
    return math.sqrt(np.mean(values**2))
