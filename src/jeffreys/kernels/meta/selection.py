"""Selection models: the probability that a study is published is a step function of its p-value.

D cuts divide the p-values into D + 1 intervals, with the weights 1 = ω₀ > ω₁ > … > ω_D. Study i has
the density Normal(yᵢ; μ, sᵢ² + τ²) × ω(its interval) / Aᵢ, where Aᵢ = Σⱼ ωⱼ P(interval j) is its
probability of publication (Vevea and Hedges 1995; Maier, Bartoš and Wagenmakers 2023).

ln Aᵢ is a smooth function of ln sᵢ. So in Σ ln Aᵢ the Gauss rule of the values ln sᵢ, with a few
nodes, takes the place of the studies, and the cost does not grow with their number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.kernels.gauss_rules import of_sample
from jeffreys.kernels.meta.model import Draws, Likelihood
from jeffreys.kernels.meta.normal import pooled
from jeffreys.kernels.meta.weights import LEAST_PROBABILITY, WeightPosterior
from jeffreys.numerics.arrays import FloatArray, IntArray, LogValue, floats


class _Level(NamedTuple):
    """The nodes that stand for the studies, and the step and the reach of the weights' rule."""

    nodes: int
    step: float
    reach: float


_LEVELS = (
    _Level(8, 1.5, 6.0),
    _Level(8, 0.9, 12.0),
    _Level(10, 0.5, 16.0),
    _Level(20, 0.36, 21.0),
    _Level(40, 0.25, 28.0),
)
_NODES_FOR_DRAWS = 20


class WeightFunction(NamedTuple):
    """The p-values at which the weight steps down. A one-sided p is small for positive effects."""

    sides: int
    cuts: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Selection(Likelihood):
    """The likelihood of a selection model, with the weights integrated out.

    Attributes
    ----------
    critical
        From standard errors and a one-sided p-value, the effect that has this p-value.
    sign
        −1 where it is the negative effects that are favoured.
    """

    steps: WeightFunction
    critical: Callable[[FloatArray, FloatArray], FloatArray]
    sign: int

    def thresholds(self, errors: FloatArray) -> FloatArray:
        """The effects at the cuts: a row for each cut."""
        return self.critical(errors, np.array(self.steps.cuts)[:, None] / self.steps.sides)

    @cached_property
    def counts(self) -> IntArray:
        """The number of studies in each interval."""
        effects = self.sign * self.effects if self.steps.sides == 1 else np.abs(self.effects)
        intervals = np.sum(effects < self.thresholds(self.errors), axis=0)
        return np.bincount(intervals, minlength=len(self.steps.cuts) + 1)

    def interval_probabilities(
        self, mean: FloatArray, sd: FloatArray, thresholds: FloatArray
    ) -> FloatArray:
        """P(interval j), with the intervals on the last axis but one and studies on the last.

        A difference that cancels does no harm: the intervals before it have larger weights.
        """
        mean, sd = self.sign * mean[..., None, :], sd[..., None, :]
        beyond = special.ndtr((mean - thresholds) / sd)
        if self.steps.sides == 2:
            beyond += special.ndtr((-mean - thresholds) / sd)
        probabilities = np.concatenate([beyond, np.ones_like(beyond[..., :1, :])], axis=-2)
        probabilities[..., 1:, :] -= beyond
        return floats(np.maximum(probabilities, LEAST_PROBABILITY))

    @cached_property
    def _gauss_rules(self) -> dict[int, tuple[FloatArray, FloatArray, FloatArray]]:
        """By their number of nodes: the standard errors, their weights and their thresholds."""
        return {}

    def _weights_given(self, mu: FloatArray, tau: FloatArray, nodes: int) -> WeightPosterior:
        if nodes not in self._gauss_rules:
            logs, multiplicities = of_sample(nodes, np.log(self.errors))
            self._gauss_rules[nodes] = np.exp(logs), multiplicities, self.thresholds(np.exp(logs))
        errors, multiplicities, thresholds = self._gauss_rules[nodes]
        sd = np.hypot(errors, tau[:, None])
        probabilities = self.interval_probabilities(mu[:, None], sd, thresholds)
        return WeightPosterior(probabilities, multiplicities, self.counts)

    def log(self, mu: FloatArray, tau: FloatArray, level: int) -> LogValue:
        nodes, step, reach = _LEVELS[level]
        weights = self._weights_given(mu, tau, nodes)
        normal = weights.normal_approximation()
        over_peak, error = weights.log_integral_over_peak(normal, step, reach)
        # The peak is computed with more nodes. That leaves a small part of the gap between the two.
        rough_peak, peak = (
            one.log_density(normal.mode[..., None])[:, 0]
            for one in (weights, self._weights_given(mu, tau, 4 * nodes))
        )
        unselected = pooled(self.effects, self.errors, tau).at(mu)
        return LogValue(unselected + peak + over_peak, error + np.abs(peak - rough_peak) / 10)

    def draw(self, mu: FloatArray, tau: FloatArray, rng: np.random.Generator) -> Draws:
        pairs, position = np.unique(mu + 1j * tau, return_inverse=True)
        weights = self._weights_given(pairs.real, pairs.imag, _NODES_FOR_DRAWS)
        return Draws(mu, tau, omega=weights.draw(position, rng))
