"""The posterior of the weights ω of a selection model, given the studies' means and variances.

The prior is uniform over 1 = ω₀ > ω₁ > … > ω_D. So the ratios rⱼ = ωⱼ / ωⱼ₋₁ are independent, with
rⱼ ~ Beta(D + 1 − j, 1). With nⱼ studies in interval j, the likelihood of the weights is

    Πⱼ ωⱼ^nⱼ / Πᵢ Aᵢ,  where Aᵢ = Σⱼ ωⱼ P(study i falls into interval j).

The variable of integration is v, with rⱼ = expit(vⱼ)^cⱼ. The constant cⱼ is half the standard error
of ln rⱼ. That keeps v nearly normal, whether rⱼ is near its bound of one or far from it.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.numerics.arrays import FloatArray, IntArray, LogValue, chunks, floats

# Probabilities are kept above this, so that no Aᵢ underflows.
LEAST_PROBABILITY = 1e-250
_NEWTON_STEPS, _LEAST_CURVATURE = 60, 1e-6
# With few studies the density can be flat at its mode, and end abruptly. So the normal
# approximation never has a standard deviation above this.
_WIDEST = 4.0
# Two rules may agree by chance, so the error is never taken to be under exp(−_RATE / step).
_RATE = 6.0
_METROPOLIS_STEPS, _PROPOSAL_DF = 12, 4
_IN_CACHE = 2**16


class NormalApproximation(NamedTuple):
    """Of v, for each problem: the mode, and the Cholesky factor of the covariance."""

    mode: FloatArray
    factor: FloatArray


class _Derivatives(NamedTuple):
    """The log density of v, up to a constant; and its gradient and negative Hessian in ln r."""

    log: FloatArray
    gradient: FloatArray
    curvature: FloatArray


def _exponents(counts: IntArray) -> FloatArray:
    """c, from the standard error of the log ratio of two counts."""
    return floats(np.sqrt(1 / (counts[:-1] + 1) + 1 / (counts[1:] + 1)) / 2)


def _from_ratios(ratios: FloatArray) -> FloatArray:
    """ω₀ to ω_D, from r on axis 1. On so short an axis, a loop is faster than `cumprod`."""
    omega = np.ones((len(ratios), ratios.shape[1] + 1, *ratios.shape[2:]))
    for j in range(ratios.shape[1]):
        np.multiply(omega[:, j], ratios[:, j], out=omega[:, j + 1])
    return omega


def weights_at(v: FloatArray, counts: IntArray) -> FloatArray:
    """ω₀ to ω_D, for each row of v."""
    return _from_ratios(np.exp(_exponents(counts) * special.log_expit(v)))


class WeightPosterior(NamedTuple):
    """A batch of problems, such as one for each pair of μ and τ.

    Attributes
    ----------
    probabilities
        P(interval), with axes for the problems, the intervals and the studies.
    multiplicities
        For how many studies each one on that last axis stands.
    counts
        The number of studies in each interval.
    """

    probabilities: FloatArray
    multiplicities: FloatArray
    counts: IntArray

    @property
    def _powers(self) -> FloatArray:
        """Of each rⱼ in the density of ln r: from the studies beyond its cut, and the prior."""
        return floats(np.cumsum(self.counts[:0:-1] + 1.0)[::-1])

    def take(self, problems: slice | IntArray) -> "WeightPosterior":
        return self._replace(probabilities=self.probabilities[problems])

    def log_density(self, v: FloatArray) -> FloatArray:
        """ln(prior × likelihood). The axes of v are the problems, the cuts, and any points."""
        log_expit, c = np.minimum(v, 0) - np.log1p(np.exp(-np.abs(v))), _exponents(self.counts)
        normalisers = self.probabilities.mT @ _from_ratios(np.exp(c[:, None] * log_expit))
        # The Jacobian is d ln r / dv = c expit(v) e^−v, and the prior's constant is D!.
        log = (self._powers * c + 1) @ log_expit - v.sum(axis=1)
        log += np.log(c).sum() + math.lgamma(len(c) + 1)
        return floats(log - self.multiplicities @ np.log(normalisers, out=normalisers))

    def _derivatives(self, v: FloatArray) -> _Derivatives:
        """Those of Σ ln Aᵢ are the mean and the covariance of the counts beyond each cut."""
        c, cuts = _exponents(self.counts), np.arange(v.shape[1])
        odds, log_expit = np.exp(v), special.log_expit(v)
        published = self.probabilities * _from_ratios(np.exp(c * log_expit))[..., None]
        normalisers = published.sum(axis=1)
        log = log_expit @ (self._powers * c + 1) - v.sum(axis=1)
        log -= np.log(normalisers) @ self.multiplicities
        beyond = np.triu(np.ones((len(c), len(c) + 1)), 1) @ published / normalisers[:, None]
        expected = beyond @ self.multiplicities
        curvature = expected[:, np.maximum.outer(cuts, cuts)]
        curvature -= (beyond * self.multiplicities) @ beyond.mT
        curvature[:, cuts, cuts] += odds * (1 + odds) / c**2 + _LEAST_CURVATURE
        return _Derivatives(log, self._powers - odds / c - expected, curvature)

    def _first_guess(self) -> FloatArray:
        """v for ω ∝ observed / expected counts, made to fall."""
        expected = self.probabilities @ self.multiplicities + (self.counts == 0)
        log_omega = np.minimum.accumulate(np.log((self.counts + 1) / expected), axis=1)
        return np.diff(log_omega, axis=1) / _exponents(self.counts) + 1

    def normal_approximation(self) -> NormalApproximation:
        """By Newton's method in ln r, in which the log density is concave.

        It is nearly linear far from the mode, so each step keeps within a trust region. A step
        that lowers the density is halved.
        """
        v, c = self._first_guess(), _exponents(self.counts)
        problems, cuts = v.shape
        best, highest, radius = v.copy(), np.full(problems, -np.inf), np.ones(problems)
        precision, active = np.empty((problems, cuts, cuts)), np.arange(problems)
        for _ in range(_NEWTON_STEPS):
            now = v[active]
            log, gradient, curvature = self.take(active)._derivatives(now)
            jacobian = c * special.expit(-now)
            precision[active] = curvature * jacobian[:, None] * jacobian[..., None]
            step = np.linalg.solve(curvature, gradient[..., None])[..., 0] / jacobian
            length = np.abs(c * step).max(axis=1)
            step /= np.maximum(1, length / radius[active])[:, None]
            # Towards the bound, the log density soon falls as −v, which Newton's method misses.
            step /= np.maximum(1, step / (2 - np.minimum(now, 0))).max(axis=1, keepdims=True)
            better = log >= highest[active] - 1e-9
            best[active[better]], highest[active[better]] = now[better], log[better]
            radius[active] *= np.where(better, 2, 1 / 4)
            v[active] = np.where(better[:, None], now + step, (now + best[active]) / 2)
            if not (active := active[(length > 1e-4) | ~better]).size:
                break
        covariance = np.linalg.inv(precision + np.eye(cuts) / _WIDEST**2)
        return NormalApproximation(v, floats(np.linalg.cholesky(covariance)))

    def log_integral_over_peak(
        self, normal: NormalApproximation, step: float, reach: float
    ) -> LogValue:
        """ln ∫ density / (density at the mode) dv, by a trapezoid rule in standardised v."""
        mode, factor = normal
        peak = self.log_density(mode[..., None])
        nodes, rules = _trapezoid(mode.shape[1], step, reach)
        sums = np.empty((len(mode), rules.shape[1]))
        for part in chunks(len(mode), 1 + _IN_CACHE // (len(self.multiplicities) * len(rules))):
            logs = self.take(part).log_density(mode[part, :, None] + factor[part] @ nodes)
            sums[part] = np.exp(logs - peak[part]) @ rules
        # Halving the step of a trapezoid rule, or doubling its reach, nearly squares its error.
        error = np.sum(np.abs(sums[:, 1:] / sums[:, :1] - 1) ** 1.75, axis=1)
        underflow = mode @ _exponents(self.counts) < math.log(LEAST_PROBABILITY) + 30
        log_volume = np.log(np.diagonal(factor, axis1=1, axis2=2)).sum(axis=1)
        return LogValue(
            np.log(sums[:, 0]) + log_volume, error + math.exp(-_RATE / step) + underflow
        )

    def draw(self, problems: IntArray, rng: np.random.Generator) -> FloatArray:
        """ω for each of these problems, by an independence Metropolis chain with a t proposal."""
        mode, factor = (part[problems] for part in self.normal_approximation())
        z = rng.standard_t(_PROPOSAL_DF, (*mode.shape, _METROPOLIS_STEPS))
        v = mode[..., None] + factor @ z
        ratios = self.take(problems).log_density(v)
        ratios += (_PROPOSAL_DF + 1) / 2 * np.log1p(z * z / _PROPOSAL_DF).sum(axis=1)
        chains, state = np.arange(len(v)), np.zeros(len(v), int)
        for step in range(1, _METROPOLIS_STEPS):
            state[ratios[chains, state] - ratios[:, step] < rng.exponential(size=len(v))] = step
        return weights_at(v[chains, :, state], self.counts)


@cache
def _trapezoid(dimensions: int, step: float, reach: float) -> tuple[FloatArray, FloatArray]:
    """Nodes x = 2 sinh(a / 2) within a ball, for a on a lattice, and three columns of weights.

    The second is for the rule of twice the step, and the third for that of half the reach.
    """
    last = int(2 * math.asinh(reach / 2) / step)
    indices = np.indices([2 * last + 1] * dimensions).reshape(dimensions, -1) - last
    indices = indices[:, np.linalg.norm(2 * np.sinh(indices * step / 2), axis=0) <= reach]
    nodes = 2 * np.sinh(indices * step / 2)
    weights = (step * np.cosh(indices * step / 2)).prod(axis=0)
    coarse = weights * 2**dimensions * (indices % 2 == 0).all(axis=0)
    short = weights * (np.linalg.norm(nodes, axis=0) <= reach / 2)
    return nodes, np.column_stack([weights, coarse, short])
