"""Normal estimates with a mean μ and a spread τ between them, and no other parameter.

Study i gives y_i ~ Normal(μ, s_i² + τ²). Given τ, the likelihood of μ is one normal curve, so each
model is an integral over τ of an integral over μ (Gronau, Heck, Berkhout, Haaf and Wagenmakers
2021). Both are by adaptive panels, which hold their accuracy far into the tails.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.distributions.updating import (
    LogLikelihood1D,
    bell_breakpoints,
    log_marginal,
    posterior_distribution,
)
from jeffreys.kernels.meta.grid import GridModel
from jeffreys.kernels.meta.model import Likelihood
from jeffreys.numerics.arrays import EPSILON, FloatArray, Floats, LogValue, chunks
from jeffreys.numerics.fallbacks import join_breakpoints

_IN_CACHE = 2**15
# Inner integrals count towards the error where the integrand is within this of its highest log.
_MATTERS = 10


class Pooled(NamedTuple):
    """The log likelihood at its best μ, that μ, and its standard error."""

    height: FloatArray
    centre: FloatArray
    spread: FloatArray

    def at(self, mu: FloatArray) -> FloatArray:
        return self.height + _bell(mu, self.centre, self.spread)


def _bell(mu: Floats, centre: Floats, spread: Floats) -> FloatArray:
    return -np.square((mu - centre) / spread) / 2


def pooled(effects: FloatArray, errors: FloatArray, tau: Floats) -> Pooled:
    """The inverse-variance weighted mean at each τ."""
    # Many integrals share their nodes, and each node costs a pass over the studies.
    distinct, position = np.unique(tau, return_inverse=True)
    parts = np.empty((3, len(distinct)))
    for part in chunks(len(distinct), 1 + _IN_CACHE // len(effects)):
        variances = errors**2 + distinct[part, None] ** 2
        weights = 1 / variances
        total = weights.sum(axis=1)
        centre = weights @ effects / total
        misfit = np.vecdot(weights, (effects - centre[:, None]) ** 2)
        height = -(misfit + np.log(2 * np.pi * variances).sum(axis=1)) / 2
        parts[:, part] = height, centre, total**-0.5
    return Pooled(*parts[:, position.reshape(np.shape(tau))])


class NormalEstimates(Likelihood):
    def log(self, mu: FloatArray, tau: FloatArray, level: int) -> LogValue:
        return LogValue(pooled(self.effects, self.errors, tau).at(mu), np.zeros(len(mu)))


@dataclass(frozen=True, eq=False)
class NormalModel(GridModel):
    """The model of `NormalEstimates`. Its grid serves only to pair the draws of μ and τ."""

    def pooled(self, tau: Floats) -> Pooled:
        return pooled(self.likelihood.effects, self.likelihood.errors, tau)

    def _tau_breakpoints(self) -> FloatArray:
        """Doubling values of τ, from where it starts to matter to beyond the studies' spread."""
        effects, errors = self.likelihood.effects, self.likelihood.errors
        low = errors.min() / (4 * len(errors) ** 0.25)
        high = 4 * max(np.abs(effects - self.mu.quantile(0.5)).max(), errors.max())
        return np.geomspace(low, high, int(np.clip(np.log2(high / low), 2, 40)))

    def _over_mu(self, tau: Floats) -> LogValue:
        height, centre, spread = self.pooled(tau)
        log, error = log_marginal(
            self.mu, LogLikelihood1D(_bell, (centre, spread), bell_breakpoints)
        )
        return LogValue(height + log, error)

    def _log_over_mu(self, tau: Floats) -> FloatArray:
        return self._over_mu(tau).log

    @cached_property
    def log_evidence(self) -> LogValue:
        """The log marginal likelihood, with the errors of the outer and the inner integral."""
        nodes: list[FloatArray] = []

        def log_f(tau: Floats) -> FloatArray:
            log, error = self._over_mu(tau)
            nodes.append(np.reshape([log + self.tau.log_pdf(tau), error], (2, -1)))
            return log

        log, error = log_marginal(self.tau, LogLikelihood1D(log_f, (), self._tau_breakpoints))
        heights, errors = np.hstack(nodes)
        inner = np.max(errors, where=heights >= heights.max() - _MATTERS, initial=0)
        return LogValue(float(log), float(error + inner + 8 * EPSILON * abs(log)))

    @cached_property
    def tau_distribution(self) -> Distribution:
        return posterior_distribution(
            self.tau, LogLikelihood1D(self._log_over_mu, (), self._tau_breakpoints)
        )

    @cached_property
    def mu_distribution(self) -> Distribution:
        return posterior_distribution(
            self.mu, LogLikelihood1D(self._log_over_tau, (), self._mu_breakpoints)
        )

    @cached_property
    def _typical(self) -> Pooled:
        """At a very small τ for its posterior, and at its median."""
        return self.pooled(self.tau_distribution.quantile(np.array([1e-4, 0.5])))

    def _mu_breakpoints(self) -> FloatArray:
        return bell_breakpoints(self._typical.centre, self._typical.spread).ravel()

    def _log_over_tau(self, mu: FloatArray) -> FloatArray:
        def joint(tau: FloatArray, mu: FloatArray) -> FloatArray:
            return self.pooled(tau).at(mu)

        def breakpoints(mu: FloatArray) -> FloatArray:
            # Far from the studies, τ must make up the distance.
            near = self._tau_breakpoints()
            far = 4.0 ** np.ceil(np.log2(np.abs(mu - self._typical.centre[1]) + near[-1]) / 2)
            return join_breakpoints(near, far[..., None] * [1 / 16, 1 / 4, 1])

        return log_marginal(self.tau, LogLikelihood1D(joint, (mu,), breakpoints)).log
