"""The evidence ∫∫ L(μ, τ) p(μ) p(τ) dμ dτ under any priors, where L is smooth but costly.

ln L is computed on a grid, the product of the knots of two `Axis` objects, and is interpolated to
the nodes of their quadrature rules. L may itself be an integral over further parameters. It is
first computed by its coarsest rule, at level 0. Then two steps alternate until the error is within
the tolerance: the axes are refined, and L gets a finer rule at the knots that matter most.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, Self

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.distributions.updating import LogLikelihood1D, posterior_distribution
from jeffreys.kernels.meta.axis import LOG_RANGE, Axis, Conditional, excess_ratios
from jeffreys.kernels.meta.model import HIGHEST_LEVEL, Draws, Likelihood, Model
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, LogValue
from jeffreys.numerics.resampling import systematic_resample

_MOST_ROUNDS, _MOST_PANELS = 40, 400
# The relative error that rounding leaves in a log likelihood.
_ROUNDING = 1e-11
# The knots of μ are evenly spaced within this many standard errors of the pooled estimate.
_EVEN_WITHIN = 8


@lru_cache(16)
def _median(prior: Distribution) -> float:
    return float(prior.quantile(0.5))


@dataclass(frozen=True, eq=False)
class _Grid:
    """ln L at each pair of knots, with its error and the level of its rule. The rows are for μ."""

    mu: Axis
    tau: Axis
    logs: FloatArray
    errors: FloatArray
    levels: IntArray

    @cached_property
    def _integral(self) -> tuple[float, FloatArray]:
        mu, tau = self.mu.rule, self.tau.rule
        logs = mu.interpolation @ self.logs @ tau.interpolation.T
        logs += tau.log_weights + mu.log_weights[:, None]
        terms = np.exp(np.maximum(logs - logs.max(), LOG_RANGE[0]))
        return float(logs.max() + np.log(terms.sum())), terms / terms.sum()

    @property
    def log_evidence(self) -> float:
        return self._integral[0]

    @property
    def posterior(self) -> FloatArray:
        """The probability of each pair of nodes."""
        return self._integral[1]

    def conditional(self, axis: int, least: float = 0.0) -> Conditional:
        """Along μ (axis 0) or τ (axis 1), at the other's nodes that have at least this mass."""
        other, logs = ((self.tau.rule, self.logs), (self.mu.rule, self.logs.T))[axis]
        kept = self.posterior.sum(axis=axis) >= least
        at_nodes = logs @ other.interpolation[kept].T
        return Conditional(at_nodes - self.log_evidence, other.log_weights[kept])

    def sensitivity(self) -> FloatArray:
        """The size of the log evidence's derivative by ln L at each pair of knots."""
        return np.abs(self.mu.rule.interpolation.T @ self.posterior @ self.tau.rule.interpolation)


class _Fit(NamedTuple):
    grid: _Grid
    error: float


@dataclass(frozen=True, eq=False)
class GridModel(Model):
    """Its log evidence is computed to `tolerance`, from the grid `start` if it has one."""

    likelihood: Likelihood
    tolerance: float
    start: _Grid | None = None

    def with_width(self, width: float) -> Self:
        grid, mu = self._fit.grid, self.mu.with_width(width)
        return replace(self, mu=mu, start=replace(grid, mu=grid.mu.with_prior(mu)))

    def _first_axes(self) -> tuple[Axis, Axis]:
        """Knots that spread out from the pooled estimate to beyond the studies and the priors."""
        effects, errors = self.likelihood.effects, self.likelihood.errors
        mu, tau = _median(self.mu), _median(self.tau)
        between = max(float(np.var(effects) - np.mean(errors**2)), tau**2 / len(effects))
        weights = 1 / (errors**2 + (between if self.tau.has_density else tau**2))
        centre, scale = weights @ effects / weights.sum(), _EVEN_WITHIN * weights.sum() ** -0.5
        reach = 2 * max(np.abs(effects - centre).max(), abs(mu - centre), scale, tau)
        return (
            Axis.spanning(self.mu, centre, scale, np.array([-reach, reach])),
            Axis.spanning(self.tau, 0.0, errors.min(), np.array([0, 2 * reach])),
        )

    def _grid(self, mu: Axis, tau: Axis, known: _Grid | None = None) -> _Grid:
        """The grid of these axes. L is computed, at level 0, where it is not known."""
        shape = (len(mu.knots), len(tau.knots))
        logs, errors, levels = np.empty(shape), np.empty(shape), np.full(shape, -1)
        if known:
            rows = mu.knots.searchsorted(known.mu.knots)
            old = np.ix_(rows, tau.knots.searchsorted(known.tau.knots))
            logs[old], errors[old], levels[old] = known.logs, known.errors, known.levels
        return self._at_next_level(_Grid(mu, tau, logs, errors, levels), levels < 0)

    def _at_next_level(self, grid: _Grid, chosen: BoolArray) -> _Grid:
        logs, errors, levels = grid.logs.copy(), grid.errors.copy(), grid.levels + chosen
        for level in np.unique(levels[chosen]).tolist():
            at = np.nonzero(chosen & (levels == level))
            mu, tau = grid.mu.knots[at[0]], grid.tau.knots[at[1]]
            logs[at], errors[at] = self.likelihood.log(mu, tau, level)
        return _Grid(grid.mu, grid.tau, logs, errors, levels)

    def _refine_likelihood(self, grid: _Grid, allowed: float) -> _Fit:
        """Raise the levels until the errors of L move the log evidence by `allowed` at most."""
        sensitivity = grid.sensitivity()
        while (error := float(np.sum(sensitivity * grid.errors))) > allowed:
            chosen = excess_ratios(sensitivity * grid.errors, allowed / 2) > 1
            if not (chosen := chosen & (grid.levels < HIGHEST_LEVEL)).any():
                break
            grid = self._at_next_level(grid, chosen)
        return _Fit(grid, error)

    def _refine_axes(self, grid: _Grid, allowed: float) -> tuple[float, Axis, Axis]:
        """The error of the integral over μ and τ, and axes that should bring it to `allowed`."""
        each = allowed / max(1, self.mu.has_density + self.tau.has_density)
        mu_error, mu = grid.mu.refined(grid.conditional(0, least=each / 1000), each)
        tau_error, tau = grid.tau.refined(grid.conditional(1, least=each / 1000), each)
        return mu_error + tau_error, mu, tau

    @cached_property
    @np.errstate(all="ignore")
    def _fit(self) -> _Fit:
        grid = self.start or self._grid(*self._first_axes())
        # Fine rules for L are wasted until the axes have found the posterior.
        located = False
        for _ in range(_MOST_ROUNDS):
            if not np.isfinite(grid.log_evidence):
                break
            allowed = max(self.tolerance / 2, _ROUNDING * abs(grid.log_evidence))
            axes_error, mu, tau = self._refine_axes(grid, allowed)
            if axes_error > allowed and max(len(mu.edges), len(tau.edges)) < _MOST_PANELS:
                grid = self._grid(mu, tau, grid)
                if located:
                    grid = self._refine_likelihood(grid, allowed).grid
                continue
            finer, likelihood_error = self._refine_likelihood(grid, allowed)
            if finer is grid:
                return _Fit(grid, axes_error + likelihood_error)
            grid, located = finer, True
        return _Fit(grid, np.inf)

    @property
    def log_evidence(self) -> LogValue:
        return LogValue(self._fit.grid.log_evidence, self._fit.error)

    def _marginal(self, index: int) -> Distribution:
        grid = self._fit.grid
        axis = (grid.mu, grid.tau)[index]
        log_f = partial(axis.log_marginal_likelihood, grid.conditional(index))
        return posterior_distribution(axis.prior, LogLikelihood1D(log_f, (), axis.edges.copy))

    @cached_property
    def mu_distribution(self) -> Distribution:
        return self._marginal(0)

    @cached_property
    def tau_distribution(self) -> Distribution:
        return self._marginal(1)

    def draw(self, size: int, rng: np.random.Generator) -> Draws:
        """Pairs of nodes are drawn, and their ranks are mapped to the exact marginal quantiles."""
        grid = self._fit.grid
        pairs = systematic_resample(grid.posterior.ravel(), size, rng)
        rows, columns = np.unravel_index(pairs, grid.posterior.shape)
        mu, tau = grid.mu.rule.nodes[rows], grid.tau.rule.nodes[columns]

        def by_rank(nodes: FloatArray, marginal: Distribution) -> FloatArray:
            ranks = np.argsort(np.lexsort([rng.random(size), nodes]))
            return marginal.quantile((ranks + rng.random(size)) / size)

        return self.likelihood.draw(mu, tau, rng)._replace(
            mu=by_rank(mu, self.mu_distribution), tau=by_rank(tau, self.tau_distribution)
        )
