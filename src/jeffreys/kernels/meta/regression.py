"""Meta-regression: normal estimates with moderators, clusters, or a term for small studies.

y ~ Normal(μ + Xβ + b x, V). The slopes β have normal priors and integrate out in closed form. V is
diagonal, s² + τ², but for a covariance ρτ² within clusters, with ρ ~ Uniform(0, 1). For PET and
PEESE (Stanley and Doucouliagos 2014), x is s or s², and b has a half-Cauchy prior.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.kernels.meta.model import HIGHEST_LEVEL, Draws, Likelihood
from jeffreys.numerics.arrays import EPSILON, FloatArray, IntArray, LogValue, chunks, floats
from jeffreys.numerics.fallbacks import legendre
from jeffreys.numerics.special import log_sum_exp

_IN_CACHE, _DRAWS_AT_ONCE = 2**17, 2**9
# The rule for b ends where its normal likelihood has fallen as far as at this many errors.
_REACH = 7.0
# Beyond this logit, the prior of ρ has a negligible mass.
_LOGIT_REACH = 24


class SmallStudies(NamedTuple):
    """The regressor x, and the scale of the half-Cauchy prior of its coefficient."""

    regressor: FloatArray
    scale: float


class _Within(NamedTuple):
    """The studies in the order of their clusters, which begin at `starts`.

    `deviations` has a row for each column of Z, less its weighted `means` in the clusters.
    """

    sampling_variances: FloatArray
    deviations: FloatArray
    starts: IntArray
    means: FloatArray


class _Fit(NamedTuple):
    """At each τ and ρ, for the columns y, 1 and x, with the slopes integrated out.

    `form` is their quadratic form, and `constant` the log of the normal density's constant. Given
    a sum of those columns, the slopes have the mean `slopes` and the covariance `covariance`.
    """

    constant: FloatArray
    form: FloatArray
    slopes: FloatArray
    covariance: FloatArray
    rounding: FloatArray


class _Nodes(NamedTuple):
    """A rule for ρ or b at each pair of μ and τ: a row of nodes, and their log terms."""

    values: FloatArray
    logs: FloatArray

    def draw(self, rng: np.random.Generator) -> tuple[IntArray, FloatArray]:
        """A node of each row, and a value that is nearer to it than to its neighbours."""
        (size, count), totals = self.logs.shape, special.softmax(self.logs, axis=1).cumsum(axis=1)
        node = np.sum(totals[:, :-1] < rng.random((size, 1)), axis=1)
        neighbour = (node + rng.choice([-1, 1], size)).clip(0, count - 1)
        own, other = self.values[np.arange(size), [node, neighbour]]
        return node, own + (other - own) * rng.random(size) / 2


@dataclass(frozen=True, eq=False)
class Regression(Likelihood):
    """`moderators` are scaled so that the slopes are standard normal. It takes `clusters`, numbered
    from 0, or `small_studies`, but not both."""

    moderators: FloatArray
    clusters: IntArray | None = None
    small_studies: SmallStudies | None = None

    @cached_property
    def _centre(self) -> float:
        return float(np.average(self.effects, weights=self.errors**-2))

    @cached_property
    def _columns(self) -> FloatArray:
        ones = np.ones(len(self.effects))
        x = self.small_studies.regressor if self.small_studies else 0 * ones
        return np.column_stack([self.effects - self._centre, ones, x, self.moderators])

    @cached_property
    def _within(self) -> _Within:
        columns, errors = self._columns, self.errors
        if self.clusters is None:
            return _Within(errors**2, columns.T, np.empty(0, int), np.empty(0))
        order = np.argsort(self.clusters, kind="stable")
        sums = [np.bincount(self.clusters, column / errors**2) for column in columns.T]
        means = floats(sums) / sums[1]
        starts = np.flatnonzero(np.diff(self.clusters[order], prepend=-1))
        return _Within(
            errors[order] ** 2, columns[order].T - means[:, self.clusters[order]], starts, means
        )

    def _gram(self, own: FloatArray, shared: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Z′V⁻¹Z and ln |V|, for each pair of the variances within and between clusters.

        The form is the sum of the products within clusters and of those of the clusters' means
        (Searle, Casella and McCulloch 1992). Nothing large cancels in it.
        """
        sampling, deviations, starts, means = self._within
        variances = sampling + own[:, None]
        weights, log_det = 1 / variances, np.log(variances).sum(axis=1)
        weighted = deviations * weights[:, None]
        gram = weighted @ deviations.T
        if self.clusters is not None:
            totals = np.add.reduceat(weights, starts, axis=1)[:, None]
            sums = np.add.reduceat(weighted, starts, axis=2)
            shifts, inflation = sums / totals, 1 + shared[:, None, None] * totals
            means = means + shifts
            gram += (means * (totals / inflation)) @ means.mT - sums @ shifts.mT
            log_det += np.log(inflation).sum(axis=(1, 2))
        return gram, log_det

    def _fit(self, tau: FloatArray, level: int) -> _Fit:
        logits = self._rho_rule(level)[0]
        own, shared = (np.outer(tau**2, special.expit(v)) for v in (-logits, logits))
        pieces = chunks(own.size, 1 + _IN_CACHE // self._columns.size)
        parts = [self._gram(own.flat[part], shared.flat[part]) for part in pieces]
        gram, log_det = map(np.concatenate, zip(*parts, strict=True))
        precision = gram[:, 3:, 3:] + np.eye(self.moderators.shape[1])
        covariance = np.linalg.inv(precision)
        slopes = covariance @ gram[:, 3:, :3]
        log_det += np.linalg.slogdet(precision)[1] + len(self.effects) * math.log(2 * math.pi)
        form = gram[:, :3, :3] - gram[:, :3, 3:] @ slopes
        found = (-log_det / 2, form, slopes, covariance, 8 * EPSILON * gram[:, 0, 0])
        return _Fit(*(part.reshape(*own.shape, *part.shape[1:]) for part in found))

    def _rho_rule(self, level: int) -> tuple[FloatArray, FloatArray]:
        """The nodes logit(ρ) and their log weights, for a trapezoid rule in asinh(logit(ρ) / 2).

        More studies make the integrand narrower. Precise ones let it lie nearer to ρ = 1.
        """
        if self.clusters is None:
            return np.full(1, -np.inf), np.zeros(1)
        step = min(0.1, 1 / math.sqrt(len(self.effects))) / 1.6**level
        reach = _LOGIT_REACH + 2 * math.log1p(np.ptp(self.effects) / self.errors.min())
        last = int(math.asinh(reach / 2) / step)
        a = step * np.arange(-last, last + 1)
        v = 2 * np.sinh(a)
        return v, special.log_expit(v) + special.log_expit(-v) + np.log(2 * step * np.cosh(a))

    def _nodes(self, mu: FloatArray, fit: _Fit, at: IntArray, level: int) -> _Nodes:
        """`at` says which τ of the fit goes with each μ."""
        mu = (mu - self._centre)[:, None]
        yy, y1, ones = (fit.form[..., i, j][at] for i, j in ((0, 0), (0, 1), (1, 1)))
        logs = fit.constant[at] - (yy - mu * (2 * y1 - mu * ones)) / 2
        if not self.small_studies:
            logits, log_weights = self._rho_rule(level)
            return _Nodes(np.broadcast_to(special.expit(logits), logs.shape), logs + log_weights)
        form, scale = fit.form[at], self.small_studies.scale
        pull, precision = form[..., 0, 2] - mu * form[..., 1, 2], form[..., 2, 2]
        best, reach = pull / precision, _REACH / np.sqrt(precision)
        high = np.where(best > 0, best + reach, reach**2 / (np.hypot(best, reach) + np.abs(best)))
        low, high = np.arcsinh(np.maximum(best - reach, 0) / scale), np.arcsinh(high / scale)
        shares, weights = legendre(24 + 16 * level)
        b = np.sinh(low + (high - low) * shares)
        prior = np.log(2 / np.pi * (high - low) * weights / np.sqrt(1 + b * b))
        b *= scale
        return _Nodes(b, logs + prior + b * (pull - b * precision / 2))

    def log(self, mu: FloatArray, tau: FloatArray, level: int) -> LogValue:
        distinct, at = np.unique(tau, return_inverse=True)
        fit = self._fit(distinct, level)
        logs = self._nodes(mu, fit, at, level).logs
        log = log_sum_exp(logs, axis=1)
        error = np.sum(fit.rounding[at] * np.exp(logs - log[:, None]), axis=1)
        if self.clusters is not None:
            # Halving the step of a trapezoid rule squares its error.
            error += (log_sum_exp(logs[:, ::2], axis=1) + math.log(2) - log) ** 2
        elif self.small_studies:
            finer = log_sum_exp(self._nodes(mu, fit, at, level + 1).logs, axis=1)
            log, error = finer, error + np.abs(finer - log)
        return LogValue(log, error)

    def draw(self, mu: FloatArray, tau: FloatArray, rng: np.random.Generator) -> Draws:
        distinct, at = np.unique(tau, return_inverse=True)
        level = HIGHEST_LEVEL if self.small_studies else 0
        fit = self._fit(distinct, level)
        node, drawn = np.empty(len(mu), int), np.empty(len(mu))
        for part in chunks(len(mu), _DRAWS_AT_ONCE):
            node[part], drawn[part] = self._nodes(mu[part], fit, at[part], level).draw(rng)
        b = drawn if self.small_studies else 0 * drawn
        where = (at, 0 if self.small_studies else node)
        combination = np.column_stack([np.ones(len(mu)), self._centre - mu, -b])
        noise = rng.standard_normal((len(mu), self.moderators.shape[1], 1))
        slopes = fit.slopes[where] @ combination[..., None]
        slopes += np.linalg.cholesky(fit.covariance[where]) @ noise
        return Draws(
            mu,
            tau,
            floats(slopes[..., 0]),
            rho=None if self.clusters is None else drawn,
            b=drawn if self.small_studies else None,
        )
