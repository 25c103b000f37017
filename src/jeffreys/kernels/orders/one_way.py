"""A one-way ANOVA under the prior of Rouder et al. (2012), given its g; and a contrast's test.

The groups' means are μ + σα_j, with α_j ~ Normal(0, g) and g ~ InverseGamma(1/2, r²/2). Given g,
the mean of group j has the weight w_j = 1 / (1/n_j + g) for μ. With their weighted mean κ,

    Q = (sum of squares within) + Σ w_j (ȳ_j − κ)²,   Q/σ² ~ χ² with ν = N − 1,
    BF10 = Π (1 + n_j g)^(−1/2) · (N / Σ w_j)^(1/2) · (Q / total sum of squares)^(−ν/2).

Arrays have the groups on their first axis, and the values of g on their last.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from jeffreys.distributions.updating import LogLikelihood1D, bell_breakpoints
from jeffreys.kernels import noncentral
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.numerics.arrays import EPSILON, FloatArray, LogValue, floats
from jeffreys.numerics.compression import WeightedPoints
from jeffreys.numerics.special import log_sum_exp, log_t_cdf

# An integrand is followed until it has fallen by this logarithm.
_DEPTH = 36.0
_STEP = 0.2


@dataclass(frozen=True)
class GroupMeans:
    """The groups' sizes and means, and the sum of squares within them."""

    counts: FloatArray
    means: FloatArray
    within: float

    @property
    def df(self) -> float:
        return float(self.counts.sum()) - 1

    @property
    def between(self) -> float:
        return float(self.counts @ (self.means - np.average(self.means, weights=self.counts)) ** 2)

    def merged(self, sets: Sequence[Sequence[int]]) -> "GroupMeans":
        """Each set of groups as one."""
        parts = [GroupMeans(self.counts[list(one)], self.means[list(one)], 0) for one in sets]
        return GroupMeans(
            np.array([part.counts.sum() for part in parts]),
            np.array([np.average(part.means, weights=part.counts) for part in parts]),
            self.within + sum(part.between for part in parts),
        )


@dataclass(frozen=True)
class GivenG:
    """The posterior at each of some values of g."""

    data: GroupMeans
    g: FloatArray

    @cached_property
    def precisions(self) -> FloatArray:
        """Of each α_j, given μ and σ."""
        return self.data.counts[:, None] + 1 / self.g

    @cached_property
    def weights(self) -> FloatArray:
        return 1 / (1 / self.data.counts[:, None] + self.g)

    @cached_property
    def centre(self) -> FloatArray:
        return floats(self.data.means @ self.weights / self.weights.sum(axis=0))

    @cached_property
    def squares(self) -> FloatArray:
        gaps = self.data.means[:, None] - self.centre
        return floats(self.data.within + (self.weights * gaps**2).sum(axis=0))

    def log_bf(self) -> FloatArray:
        data = self.data
        shrinkage = np.log1p(data.counts[:, None] * self.g).sum(axis=0)
        intercept = np.log(data.counts.sum() / self.weights.sum(axis=0))
        fit = data.df * np.log(self.squares / (data.within + data.between))
        return floats(intercept - shrinkage - fit) / 2


def over_g(data: GroupMeans, scale: float) -> tuple[GivenG, FloatArray]:
    """A trapezoid rule in ln g: its nodes, and the terms whose sum is BF10, as logarithms."""
    k, half_square = len(data.counts), scale**2 / 2
    step = _STEP * min(1, 2 / math.sqrt(k))
    # Past the largest of these the integrand falls like g^(−k/2).
    last_bend = max(1, half_square, data.df * np.ptp(data.means) ** 2 / data.within)
    low = math.log(half_square / (2 * (_DEPTH + k)))
    log_g = np.arange(low, math.log(last_bend) + 3 + 2 * _DEPTH / k, step)
    given = GivenG(data, np.exp(log_g))
    x = half_square / given.g
    return given, given.log_bf() + np.log(x / np.pi) / 2 - x + math.log(step)


def trapezoid_sum(log_terms: FloatArray, data: GroupMeans) -> LogValue:
    """The error is that of half the nodes, and what rounding leaves of ν ln Q."""
    fine, coarse = log_sum_exp(log_terms), log_sum_exp(log_terms[::2]) + math.log(2)
    return LogValue(fine, abs(fine - coarse) + EPSILON * (data.df + 8 * abs(fine)))


def log_free_bf(data: GroupMeans, scale: float) -> LogValue:
    """ln BF10 of free means against equal ones."""
    if len(data.counts) == 1:
        return LogValue(0.0, 0.0)
    return trapezoid_sum(over_g(data, scale)[1], data)


class Contrast:
    """δ = c′α, for weights c of length one that sum to zero. Its prior is Cauchy(0, r).

    Given g it has a variance v and a statistic t, and its posterior density at zero is
    (2πv)^(−1/2) · (1 + t²/ν)^(−ν/2).
    """

    def __init__(self, data: GroupMeans, unit: FloatArray, scale: float) -> None:
        self.data, self.scale = data, scale
        given, self.log_terms = over_g(data, scale)
        shrunk = data.counts[:, None] / given.precisions
        mean = unit @ (shrunk * (data.means[:, None] - given.centre))
        # As Σc = 0, the shrinkage and one minus it both give μ's part. The smaller is more exact.
        of_centre = unit @ np.where(shrunk.min(0) > 0.5, 1 / (given.g * given.precisions), shrunk)
        self.variance = unit**2 @ (1 / given.precisions) + of_centre**2 / given.weights.sum(axis=0)
        self.standard_error = np.sqrt(self.variance * given.squares / data.df)
        self.t = mean / self.standard_error
        self.log_at_zero = self.log_terms + _log_density_at_zero(self.t, self.variance, data.df)

    def log_bf(self, alternative: Alternative) -> LogValue:
        """By the ratio of Savage and Dickey. One side counts twice its posterior mass."""
        terms = self.log_terms
        if alternative != "two-sided":
            t = self.t if alternative == "greater" else -self.t
            terms = terms + math.log(2) + log_t_cdf(t, self.data.df)
        h1, h0 = trapezoid_sum(terms, self.data), trapezoid_sum(self.log_at_zero, self.data)
        return LogValue(h1.log - h0.log - math.log(math.pi * self.scale), h1.error + h0.error)

    def components(self) -> WeightedPoints:
        """The posterior of the contrast itself, as the (location, scale) of t distributions."""
        weights = np.exp(self.log_terms - log_sum_exp(self.log_terms))
        return WeightedPoints(
            weights, np.array([self.t, np.ones_like(self.t)]) * self.standard_error
        )

    def log_density(self) -> LogLikelihood1D:
        used = np.any([one > one.max() - _DEPTH for one in (self.log_terms, self.log_at_zero)], 0)
        return effect_density(self.log_terms[used], self.t[used], self.variance[used], self.data.df)


def _log_density_at_zero(t: FloatArray, variance: FloatArray, df: float) -> FloatArray:
    return floats(-(np.log(2 * np.pi * variance) + df * np.log1p(t**2 / df)) / 2)


def effect_density(
    log_weights: FloatArray, t: FloatArray, variance: FloatArray, df: float
) -> LogLikelihood1D:
    """The posterior of δ, up to a constant: a mixture over g of noncentral t likelihoods."""
    shares = log_weights - log_sum_exp(log_weights) + _log_density_at_zero(t, variance, df)
    t, best = t * math.sqrt((df - 1) / df), np.argmax(log_weights)
    sd = np.sqrt(variance[best] * (1 + t[best] ** 2 / (2 * df)))
    bell = partial(bell_breakpoints, t[best] * np.sqrt(variance[best]), sd)
    ratios = noncentral.likelihood_ratio(t, df - 1, 1 / variance)
    return LogLikelihood1D(partial(_log_mixture, ratios, shares), (), bell)


def _log_mixture(parts: LogLikelihood1D, log_shares: FloatArray, x: FloatArray) -> FloatArray:
    return log_sum_exp(log_shares + parts.log_f(np.expand_dims(x, -1), *parts.arguments), axis=-1)
