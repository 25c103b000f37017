"""Selection models: the chance that a study is published is a step function of its p-value.

D cuts make D + 1 intervals with weights 1 = ω₀ > ω₁ > … > ω_D, uniform over that order. A study's
normal density is multiplied by ω(its interval) / A, where A = Σ ωⱼ P(interval j) (Vevea and Hedges
1995; Maier, Bartoš and Wagenmakers 2023). The weights are integrated in v, where
ωⱼ / ωⱼ₋₁ = expit(vⱼ)^cⱼ. With cⱼ near the standard deviation of that ratio's logarithm, the
integrand is close to a normal curve both near the bound of one and far from it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.kernels.gauss_rules import of_sample
from jeffreys.kernels.meta.model import Draws, Likelihood
from jeffreys.kernels.meta.normal import pooled
from jeffreys.numerics.arrays import FloatArray, IntArray, LogValue, chunks, floats

# By level: the nodes that stand for the studies in Σ ln A, and the step and the reach of the rule.
_LEVELS = ((8, 0.0, 0.0), (8, 0.9, 12.0), (10, 0.5, 16.0), (20, 0.36, 21.0), (40, 0.25, 28.0))
_LAPLACE_ERROR = 0.5
# Two rules may agree by chance, so the error is never taken to be under exp(−_RATE / step).
_RATE = 6.0
# Probabilities are kept above this, so that no weight underflows.
_LEAST = 1e-250
_LEAST_CURVATURE = 1e-6
_IN_CACHE = 2**16
_NEWTON_STEPS, _METROPOLIS_STEPS, _PROPOSAL_DF = 60, 12, 4


class WeightFunction(NamedTuple):
    """The p-values at which the weight steps down. A one-sided p is small for positive effects."""

    sides: int
    cuts: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Selection(Likelihood):
    """`critical(errors, p)` is the effect whose one-sided p-value is p. With a `sign` of −1, it is
    the negative effects that are favoured."""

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

    def chances(self, mean: FloatArray, sd: FloatArray, thresholds: FloatArray) -> FloatArray:
        """P(interval j), with the intervals on the last axis but one and studies on the last.

        A difference that cancels is of no harm: the intervals before it have larger weights.
        """
        mean, sd = self.sign * mean[..., None, :], sd[..., None, :]
        beyond = special.ndtr((mean - thresholds) / sd)
        if self.steps.sides == 2:
            beyond += special.ndtr((-mean - thresholds) / sd)
        chances = np.concatenate([beyond, np.ones_like(beyond[..., :1, :])], axis=-2)
        chances[..., 1:, :] -= beyond
        return floats(np.maximum(chances, _LEAST))

    @cached_property
    def _rules(self) -> dict[int, tuple[FloatArray, FloatArray, FloatArray]]:
        return {}

    def weights_given(self, mu: FloatArray, tau: FloatArray, size: int) -> "WeightPosterior":
        """Σ ln A is smooth in ln s, so a Gauss rule of this size replaces the studies there."""
        if size not in self._rules:
            nodes, masses = of_sample(size, np.log(self.errors))
            self._rules[size] = np.exp(nodes), masses, self.thresholds(np.exp(nodes))
        errors, masses, thresholds = self._rules[size]
        chances = self.chances(mu[:, None], np.hypot(errors, tau[:, None]), thresholds)
        return WeightPosterior(chances, masses, self.counts)

    def log(self, mu: FloatArray, tau: FloatArray, level: int) -> LogValue:
        size, step, reach = _LEVELS[level]
        weights = self.weights_given(mu, tau, size)
        mode, frame = weights.mode()
        peak, dimensions = weights.log_density(mode[..., None])[:, 0], mode.shape[1]
        log = pooled(self.effects, self.errors, tau).at(mu)
        log += np.log(np.diagonal(frame, axis1=1, axis2=2)).sum(axis=1)
        if not level:
            log += peak + dimensions * math.log(2 * math.pi) / 2
            return LogValue(log, np.full(len(mu), _LAPLACE_ERROR))
        nodes, rules = _trapezoid(dimensions, step, reach)
        sums = np.empty((len(mu), 3))
        for part in chunks(len(mu), 1 + _IN_CACHE // (size * len(rules))):
            some = weights._replace(chances=weights.chances[part])
            logs = some.log_density(mode[part, :, None] + frame[part] @ nodes)
            sums[part] = np.exp(logs - peak[part, None]) @ rules
        # Halving the step of a trapezoid rule, or doubling its reach, nearly squares its error.
        error = np.sum(np.abs(sums[:, 1:] / sums[:, :1] - 1) ** 1.75, axis=1)
        error += math.exp(-_RATE / step)
        # A longer rule for the studies corrects the height, which leaves a small part of the gap.
        exact = self.weights_given(mu, tau, 4 * size).log_density(mode[..., None])[:, 0]
        underflow = mode @ weights.exponents < math.log(_LEAST) + 30
        error += np.abs(exact - peak) / 10 + underflow
        return LogValue(log + exact + np.log(sums[:, 0]), error)

    def draw(self, mu: FloatArray, tau: FloatArray, rng: np.random.Generator) -> Draws:
        """By independence Metropolis steps from Student's t at the mode, one chain to a pair."""
        pairs, position = np.unique(mu + 1j * tau, return_inverse=True)
        weights = self.weights_given(pairs.real, pairs.imag, _LEVELS[3][0])
        mode, frame = (part[position] for part in weights.mode())
        z = rng.standard_t(_PROPOSAL_DF, (*mode.shape, _METROPOLIS_STEPS))
        v = mode[..., None] + frame @ z
        ratios = weights._replace(chances=weights.chances[position]).log_density(v)
        ratios += (_PROPOSAL_DF + 1) / 2 * np.log1p(z * z / _PROPOSAL_DF).sum(axis=1)
        chains, state = np.arange(len(mu)), np.zeros(len(mu), int)
        for step in range(1, _METROPOLIS_STEPS):
            state[ratios[chains, state] - ratios[:, step] < rng.exponential(size=len(mu))] = step
        return Draws(mu, tau, omega=weights.omega(v[chains, :, state]))


def _from_ratios(ratios: FloatArray) -> FloatArray:
    """ω₀ to ω_D, from the ratios of neighbours on axis 1."""
    omega = np.ones((len(ratios), ratios.shape[1] + 1, *ratios.shape[2:]))
    for j in range(ratios.shape[1]):
        np.multiply(omega[:, j], ratios[:, j], out=omega[:, j + 1])
    return omega


class WeightPosterior(NamedTuple):
    """The posterior of v at each pair of μ and τ. Each column of `chances` has its `masses`."""

    chances: FloatArray
    masses: FloatArray
    counts: IntArray

    @property
    def powers(self) -> FloatArray:
        """Of each ratio: from the studies beyond its cut, and from the prior."""
        return floats(np.cumsum(self.counts[:0:-1] + 1.0)[::-1])

    @property
    def exponents(self) -> FloatArray:
        """c, half the standard error of the log ratio of two counts."""
        return floats(np.sqrt(np.convolve(1 / (self.counts + 1), [1, 1], "valid")) / 2)

    def omega(self, v: FloatArray) -> FloatArray:
        return _from_ratios(np.exp(self.exponents * special.log_expit(v)))

    def log_density(self, v: FloatArray) -> FloatArray:
        """ln(prior × Π ω / A). The axes of v are the pairs, the cuts, and any number of points."""
        logs, c = np.minimum(v, 0) - np.log1p(np.exp(-np.abs(v))), self.exponents
        normaliser = self.chances.mT @ _from_ratios(np.exp(c[:, None] * logs))
        own = (self.powers * c + 1) @ logs - v.sum(axis=1)
        own += np.log(c).sum() + math.lgamma(len(c) + 1)
        return floats(own - self.masses @ np.log(normaliser, out=normaliser))

    def mode(self) -> tuple[FloatArray, FloatArray]:
        """The mode, and a Cholesky factor of the inverse of the negative Hessian there.

        Newton's steps use the Hessian in the log ratios, in which the log density is concave. It
        is nearly linear far from the mode, so the steps keep within a trust region.
        """
        c, powers = self.exponents, self.powers
        observed = np.log((self.counts + 1) / (self.chances @ self.masses + (self.counts == 0)))
        v = np.diff(np.minimum.accumulate(observed, axis=1), axis=1) / c + 1
        (pairs, size), cuts = v.shape, np.arange(len(c))
        later, onwards = np.maximum.outer(cuts, cuts), np.triu(np.ones((size, size + 1)), 1)
        precision, active = np.empty((pairs, size, size)), np.arange(pairs)
        best, heights, radius = v.copy(), np.full(pairs, -np.inf), np.ones(pairs)
        for _ in range(_NEWTON_STEPS):
            now = v[active]
            odds, logs = np.exp(now), special.log_expit(now)
            parts = self.chances[active] * _from_ratios(np.exp(c * logs))[..., None]
            totals = parts.sum(axis=1)
            height = logs @ (powers * c + 1) - now.sum(axis=1) - np.log(totals) @ self.masses
            shares = onwards @ parts / totals[:, None]
            expected = shares @ self.masses
            curvature = expected[:, later] - (shares * self.masses) @ shares.mT
            curvature[:, cuts, cuts] += odds * (1 + odds) / c**2 + _LEAST_CURVATURE
            slope, gradient = c / (1 + odds), powers - odds / c - expected
            precision[active] = curvature * slope[:, None] * slope[..., None]
            step = np.linalg.solve(curvature, gradient[..., None])[..., 0] / slope
            length = np.abs(c * step).max(axis=1)
            step /= np.maximum(1, length / radius[active])[:, None]
            # Towards the bound, the log density soon falls as −v, which Newton's method misses.
            step /= np.maximum(1, step / (2 - np.minimum(now, 0))).max(axis=1, keepdims=True)
            better = height >= heights[active] - 1e-9
            best[active[better]], heights[active[better]] = now[better], height[better]
            radius[active] *= np.where(better, 2, 1 / 4)
            v[active] = np.where(better[:, None], now + step, (now + best[active]) / 2)
            if not (active := active[(length > 1e-4) | ~better]).size:
                break
        return v, floats(np.linalg.cholesky(np.linalg.inv(precision)))


@cache
def _trapezoid(dimensions: int, step: float, reach: float) -> tuple[FloatArray, FloatArray]:
    """Nodes x = 2 sinh(a / 2) within a ball, and their weights in three columns.

    The second is for the rule of twice the step, and the third for that of half the reach.
    """
    last = int(2 * math.asinh(reach / 2) / step)
    indices = np.indices([2 * last + 1] * dimensions).reshape(dimensions, -1) - last
    indices = indices[:, np.linalg.norm(2 * np.sinh(indices * step / 2), axis=0) <= reach]
    weights = (step * np.cosh(indices * step / 2)).prod(axis=0)
    coarse = weights * 2**dimensions * (indices % 2 == 0).all(axis=0)
    nodes = 2 * np.sinh(indices * step / 2)
    short = weights * (np.linalg.norm(nodes, axis=0) <= reach / 2)
    return nodes, np.column_stack([weights, coarse, short])
