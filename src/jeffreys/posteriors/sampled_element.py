"""One element of a sampled parameter: its distribution, its means and its estimates."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special

from jeffreys.distributions import Discrete, Distribution, Mixture, Uniform, highest_density
from jeffreys.distributions.expectation import Expectations
from jeffreys.losses import Loss, QuantileLoss, Squared, ZeroOne
from jeffreys.numerics.arrays import FloatArray, Floats, Mask
from jeffreys.numerics.one_or_many import as_numbers
from jeffreys.posteriors import estimates
from jeffreys.posteriors.best_action import BestAction, BestNumber
from jeffreys.posteriors.expected_utility import Bounds
from jeffreys.posteriors.search import Minimum, infinite_loss, least_expected_loss
from jeffreys.posteriors.weighted import Weights, no_expectation
from jeffreys.posteriors.weighted_kde import BIN_LEVELS, ConditionalDensity, WeightedKDE

Function: TypeAlias = Callable[[FloatArray], FloatArray]

# ∫ d^(p − 1) dd converges at zero for p > 0. A measured power below this counts as zero, which
# decides borderline cases, such as the mean of a Cauchy distribution, for divergence.
_LEAST_POWER = 0.02
# Where powers are measured beside a bound, as shares of its distance from the median.
_BESIDE_BOUND = np.array([1e-9, 1e-6])
# No bin holds more than 1/4096 of the mass. They serve a loss that jumps in theta.
_FINE_LEVELS = np.union1d(BIN_LEVELS, np.arange(1, 4096) / 4096)
# The nearest rival of the best action, as a share of the actions' scale, unless it is too far.
_FIRST_STEP = 1e-4
# The largest value of 2z √Φ(−z), which it takes at z = 1.19.
_PEAK_OF_RISK = 0.814


class Support(NamedTuple):
    """The range of a parameter, and which of its draws lie on atoms."""

    low: float
    high: float
    on_atom: Mask


@dataclass(frozen=True)
class Element:
    """`ray(x)` is the model's log density as this element alone moves away from a typical draw.

    `prior` is the element's own, where it depends on no other parameter.
    """

    values: FloatArray
    weights: Weights
    support: Support
    ray: Function
    prior: Distribution | None = None

    @cached_property
    def _parts(self) -> tuple[list[Distribution], FloatArray]:
        on_atom = np.broadcast_to(self.support.on_atom, self.values.shape)
        spike, slab = self.weights.values * on_atom, self.weights.values * ~on_atom
        parts: list[Distribution] = []
        if spike.any():
            parts.append(Discrete.from_logs(self.values[spike > 0], np.log(spike[spike > 0])))
        if slab.any():
            parts.append(WeightedKDE(self.values, slab, self.support.low, self.support.high))
        return parts, np.log([part.sum() for part in (spike, slab) if part.any()])

    @cached_property
    def distribution(self) -> Distribution:
        return Mixture.from_logs(*self._parts)

    def _binned(self, levels: FloatArray) -> Distribution:
        parts, log_weights = self._parts
        binned = [part.binned(levels) if isinstance(part, WeightedKDE) else part for part in parts]
        return Mixture.from_logs(binned, log_weights)

    @cached_property
    def _conditional(self) -> Expectations:
        return Expectations(ConditionalDensity(self.distribution, self.ray))

    @np.errstate(all="ignore")
    def diverges(self, f: Function) -> bool:
        """Whether |f| has no posterior mean.

        It has none if it has none given the other parameters, which the model's density shows
        far beyond the draws. It has one if it has one under the prior, since the posterior is at
        most the prior times the largest likelihood over the evidence. Where neither rule
        decides, the tail of the draws does.
        """
        heights = f(self.values)
        if not self.weights.mean(np.abs(heights)) < np.inf:
            return True
        if self.distribution.has_density and (self._diverges_in_a_tail(f) or self._has_pole(f)):
            return True
        return self.weights.too_heavy(heights) and not self._converges_under_prior(f)

    def _diverges_in_a_tail(self, f: Function) -> bool:
        middle = self._conditional.quartiles[1]
        return self._conditional.outgrows_tails(
            lambda x: np.log(np.abs(f(x))) + _LEAST_POWER * np.log(np.abs(x - middle))
        )

    def _has_pole(self, f: Function) -> bool:
        """With |f| ∝ d^−β and a density ∝ d^(α − 1) at a distance d from a bound, whether β ≥ α."""
        middle = self._conditional.quartiles[1]
        for end in filter(math.isfinite, self.support[:2]):
            x = end + (middle - end) * _BESIDE_BOUND
            step = np.diff(np.log(np.abs(x - end)))
            beta = -np.diff(np.log(np.abs(f(x)))) / step
            if beta > _LEAST_POWER and np.diff(self.ray(x)) / step + 1 - beta < _LEAST_POWER:
                return True
        return False

    def _converges_under_prior(self, f: Function) -> bool:
        prior, (low, high, _) = self.prior, self.support
        if (prior is None or not prior.proper) and math.isfinite(high - low):
            prior = Uniform(low, high)
        if prior is None or not prior.proper:
            return False
        mean = Expectations(prior).of(lambda x: np.abs(f(x)))
        return bool(mean.error < 1e-3 * mean.value < np.inf)

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and the variance; NaN where there is none."""
        mean, middle = float(self.weights.mean(self.values)), self.distribution.quantile(0.5)
        if not self.diverges(lambda x: (x - middle) ** 2):
            return mean, float(self.weights.mean((self.values - mean) ** 2))
        return np.nan if self.diverges(lambda x: x - middle) else mean, np.nan

    def expect(self, f: Function) -> float:
        mean = self.weights.mean(self.weights.without_nan(f(self.values)))
        if self.diverges(f):
            raise no_expectation()
        return float(mean)

    def regions(self, level: float) -> list[tuple[float, float]]:
        if isinstance(self.distribution, WeightedKDE):
            return self.distribution.regions(level)
        return highest_density.regions(self.distribution, level)

    @np.errstate(all="ignore")
    def estimate(self, loss: Loss, bounds: Bounds) -> BestNumber:
        if isinstance(loss, ZeroOne):
            found = self._most_probable(loss, bounds)
        else:
            minimum = self._minimum(loss, bounds)
            found = replace(minimum.estimate, error=self._error(loss, minimum, bounds))
        # Between two binned values the expected loss can be level, though there is no gap.
        ties = () if self.distribution.has_density else found.ties
        return BestAction(
            found.value, as_numbers(self._expected_loss(loss, found.value)), found.error, ties
        )

    @np.errstate(all="ignore")
    def choose(self, loss: Loss, actions: Sequence[object]) -> BestAction[object, Floats]:
        found = estimates.choose(self._binned(_FINE_LEVELS), loss, actions)
        return replace(found, expected_loss=as_numbers(self._expected_loss(loss, found.value)))

    def _expected_loss(self, loss: Loss, action: object) -> float:
        cost = estimates.cost_of(loss, action)
        if self.diverges(cost):
            raise infinite_loss(loss)
        return float(self.weights.mean(cost(self.values)))

    def _most_probable(self, loss: ZeroOne, bounds: Bounds) -> BestNumber:
        if isinstance(self.distribution, WeightedKDE):
            value, error = self.distribution.best_window(loss.tolerance, *bounds)
            return BestAction(value, as_numbers(np.nan), error)
        distribution = self._binned(BIN_LEVELS) if loss.tolerance else self.distribution
        return estimates.estimate(distribution, loss, bounds)

    def _minimum(self, loss: Loss, bounds: Bounds) -> Minimum:
        """The best action for binned draws; for finer bins, if those misjudge its loss."""
        binned = self._binned(BIN_LEVELS)
        if loss.best(binned) is not None:
            found = estimates.estimate(binned, loss, bounds)
            value = float(found.value)
            if isinstance(loss, QuantileLoss):
                value = float(np.clip(self.distribution.quantile(loss.quantile), *bounds))
            return Minimum(
                BestAction(value, as_numbers(np.nan), 0.0, found.ties), self._conditional.spread, []
            )
        minimum = least_expected_loss(binned, loss, bounds)
        costs = loss(minimum.estimate.value, self.values)
        mean = self.weights.mean(costs)
        if abs(minimum.estimate.expected_loss - mean) > 1e-3 * self.weights.mean(abs(costs - mean)):
            return least_expected_loss(self._binned(_FINE_LEVELS), loss, bounds)
        return minimum

    def _error(self, loss: Loss, minimum: Minimum, bounds: Bounds) -> float:
        """The Monte Carlo standard error of the best action, from the actions that might beat it.

        An action at a distance Δ, whose mean loss is z standard errors higher, is the better one
        with probability Φ(−z). The error is the largest Δ √Φ(−z), over `_PEAK_OF_RISK`. At a smooth
        minimum with the sandwich error σ (Huber 1967), z = Δ / 2σ, so this gives σ itself. Unlike
        the sandwich it also holds at a jump, at a bound, and between two dips.
        """
        action = minimum.estimate.value
        if isinstance(loss, Squared) and action not in bounds:
            return float(self.weights.error(self.values))
        costs = loss(action, self.values)

        def excess(rival: float) -> float:
            """z, or NaN where the draws cannot tell the two actions apart at all."""
            differences = loss(rival, self.values) - costs
            mean = self.weights.mean(differences)
            if bounds.excludes(rival) or not np.isfinite(mean):
                return np.inf
            return float(mean / self.weights.error(differences))

        rivals = {action: np.inf} | {rival: excess(rival) for rival in minimum.rivals}
        for sign in (-1, 1):
            step = sign * _FIRST_STEP * minimum.scale
            while abs(step) > 1e-14 * minimum.scale and excess(action + step) > 1:
                step /= 16
            while abs(step) < 4 * minimum.scale:
                rival, step = action + step, 2 * step
                rivals[rival] = excess(rival)
                if rivals[rival] > 4:  # Any farther action is out of the question too.
                    break
        distances, z = np.abs(np.array(list(rivals)) - action), np.array(list(rivals.values()))
        risks = np.nan_to_num(distances * np.sqrt(special.ndtr(-z)))
        return minimum.estimate.error + float(risks.max()) / _PEAK_OF_RISK
