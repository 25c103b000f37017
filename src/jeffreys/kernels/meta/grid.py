"""The integral over μ and τ under any priors, where the likelihood is smooth but costly.

The log likelihood is computed on a tensor grid of knots, and interpolated by local polynomials.
The priors are integrated against that on Gauss–Legendre panels. Knots are added where a polynomial
of lower degree changes the result, and panels are split where a rule of lower order does.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, Self

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.distributions.updating import LogLikelihood1D, posterior_distribution
from jeffreys.kernels.meta.model import Draws, Likelihood, Model
from jeffreys.numerics.arrays import BoolArray, FloatArray, Floats, IntArray, LogValue, floats
from jeffreys.numerics.fallbacks import legendre
from jeffreys.numerics.resampling import systematic_resample
from jeffreys.numerics.special import log_sum_exp

# The knots under each polynomial, and the nodes of each panel. The checks take two fewer.
_STENCIL, _ORDER = 10, 7
_MOST_ROUNDS, _MOST_PANELS, _HIGHEST_LEVEL = 40, 400, 4
_FIRST_STEP, _WIDTH = 0.2, 4
_ROUNDING = 1e-11
# A node that is this far below the highest, in logs, takes no part in the checks.
_NEGLIGIBLE = 30


def lagrange(knots: FloatArray, x: FloatArray, stencil: int) -> FloatArray:
    """The matrix from values at the knots to the polynomial through the nearest ones, at each x."""
    windows = np.arange(len(knots) - stencil + 1)[:, None] + np.arange(stencil)
    gaps = knots[windows][:, :, None] - knots[windows][:, None, :]
    spans = gaps[:, -1:, :1]
    barycentric = 1 / (gaps / spans + np.eye(stencil)).prod(axis=2)
    first = (np.searchsorted(knots, x) - stencil // 2).clip(0, len(windows) - 1)
    columns = windows[first]
    distances = (x[:, None] - knots[columns]) / spans[first, 0]
    distances[distances == 0] = 1e-30
    matrix = np.zeros((len(x), len(knots)))
    values = distances.prod(axis=1, keepdims=True) / distances * barycentric[first]
    matrix[np.arange(len(x))[:, None], columns] = values
    return matrix


@lru_cache(16)
def _landmarks(prior: Distribution) -> tuple[float, FloatArray]:
    """A prior's median and its breakpoints, which many models ask for."""
    points = prior.breakpoints() if prior.has_density else prior.atoms.values
    return float(prior.quantile(0.5)), np.append(points, [prior.low, prior.high])


class _Rule(NamedTuple):
    """Nodes with the prior's log weights, the matrix that interpolates there, and their panels."""

    nodes: FloatArray
    log_weights: FloatArray
    basis: FloatArray
    panels: IntArray


def _largest(errors: FloatArray, allowed: float) -> FloatArray:
    """How often each error exceeds the bound under which the errors sum to `allowed`."""
    ordered = np.sort(errors, axis=None)
    capped = np.cumsum(ordered) + ordered * np.arange(errors.size)[::-1]
    if capped[-1] <= allowed:
        return np.zeros_like(errors)
    first = np.argmax(capped > allowed)
    return floats(errors * (errors.size - first) / (allowed - ordered[:first].sum()))


def _split(
    edges: FloatArray, errors: FloatArray, allowed: float, power: int, graded: bool = False
) -> FloatArray:
    """Cut the intervals with the largest errors, which fall with this power of their length."""
    excess = _largest(errors, allowed)
    pieces = np.where(excess > 1, np.ceil((4 * excess) ** (1 / power)).clip(2, 4), 1).astype(int)
    if graded:
        # A polynomial through crowded knots swings widely in a long interval beside them.
        lengths, apart = np.diff(edges), np.abs(np.subtract.outer(*[np.arange(len(pieces))] * 2))
        longest = np.min(lengths / pieces * (1.2 + 0.9 * apart), axis=1)
        pieces = np.maximum(pieces, np.ceil(lengths / longest).astype(int))
    positions = np.append(0, np.cumsum(pieces))
    return np.interp(np.arange(positions[-1] + 1), positions, edges)


@dataclass(frozen=True, eq=False)
class _Axis:
    """The knots and the panels of one parameter.

    The polynomials are in asinh((x − centre) / scale), in which the likelihood is evenly smooth. A
    prior without a density has its atoms as knots.
    """

    prior: Distribution
    centre: float
    scale: float
    knots: FloatArray
    cuts: FloatArray

    @classmethod
    def of(cls, prior: Distribution, centre: float, scale: float, ends: FloatArray) -> Self:
        low, high = np.arcsinh(ends / scale)
        steps = np.linspace(low, high, int(np.clip((high - low) / _FIRST_STEP, 12, 60)))
        knots = centre + scale * np.sinh(steps) if prior.has_density else prior.atoms.values
        return cls(prior, centre, scale, knots, _landmarks(prior)[1])

    def coordinate(self, x: FloatArray) -> FloatArray:
        return np.arcsinh((x - self.centre) / self.scale)

    def basis(self, x: FloatArray, stencil: int = _STENCIL) -> FloatArray:
        return lagrange(self.coordinate(self.knots), self.coordinate(x), stencil)

    @cached_property
    def edges(self) -> FloatArray:
        low, high = max(self.knots[0], self.prior.low), min(self.knots[-1], self.prior.high)
        return np.unique(np.append(self.knots, self.cuts).clip(low, high))

    def _rule(self, order: int) -> _Rule:
        values, log_weights = self.prior.atoms
        if not self.prior.has_density:
            return _Rule(values, log_weights, np.eye(len(values)), np.zeros(len(values), int))
        values, log_weights = self.prior.atoms_between(self.knots[0], self.knots[-1])
        (shares, weights), widths = legendre(order), np.diff(self.edges)[:, None]
        nodes = (self.edges[:-1, None] + widths * shares).ravel()
        log_weights = np.append(
            self.prior.log_pdf(nodes) + np.log(widths * weights).ravel(), log_weights
        )
        nodes = np.append(nodes, values)
        panels = np.searchsorted(self.edges[1:-1], nodes)
        return _Rule(nodes, log_weights, self.basis(nodes), panels)

    @cached_property
    def rule(self) -> _Rule:
        return self._rule(_ORDER)

    def checked(self, table: FloatArray, other: FloatArray, allowed: float) -> tuple[float, Self]:
        """The error along this axis, and an axis that should bring it to `allowed`.

        `table` has the log likelihood over the evidence at these knots and the other parameter's
        nodes, whose log weights are `other`.
        """
        if not self.prior.has_density:
            return 0.0, self

        def masses(rule: _Rule) -> FloatArray:
            logs = rule.basis @ table + other + rule.log_weights[:, None]
            parts = np.exp(logs.clip(-2 * _NEGLIGIBLE, _NEGLIGIBLE)).sum(axis=1)
            return floats(np.bincount(rule.panels, parts, len(self.edges) - 1))

        rule, knots = self.rule, self.knots
        found = masses(rule)
        quadrature = np.abs(masses(self._rule(_ORDER - 2)) - found)
        change = masses(rule._replace(basis=self.basis(rule.nodes, _STENCIL - 2))) - found
        interval = np.searchsorted(knots[1:-1], self.edges[1:])
        interpolation = np.abs(np.bincount(interval, change, len(knots) - 1))
        # Beyond the knots, the likelihood only falls.
        outside = np.array([self.prior.log_cdf(knots[0]), self.prior.log_sf(knots[-1])])
        tails = np.exp(np.minimum(log_sum_exp(table[[0, -1]] + other, axis=1) + outside, 0))
        error = quadrature.sum() + interpolation.sum() + tails.sum()

        u = self.coordinate(knots)
        finer = _split(u, interpolation, allowed / 2, _STENCIL - 2, graded=True)
        added = [finer[~np.isin(finer, u)]]
        for tail, (last, before) in zip(tails, (u[:2], u[:-3:-1]), strict=True):
            if tail > allowed / 8:
                added.append(last + (last - before) * np.arange(1, 7))
        knots = np.union1d(knots, self.centre + self.scale * np.sinh(np.concatenate(added)))
        cuts = _split(self.edges, quadrature, allowed / 4, _ORDER)
        return float(error), replace(self, knots=knots, cuts=np.union1d(self.cuts, cuts))


@dataclass(frozen=True, eq=False)
class _Grid:
    """The log likelihood at each pair of knots, with its error and the level of its rule."""

    mu: _Axis
    tau: _Axis
    logs: FloatArray
    errors: FloatArray
    levels: IntArray

    @cached_property
    def posterior(self) -> tuple[float, FloatArray]:
        """The log evidence, and the probability of each pair of nodes."""
        mu, tau = self.mu.rule, self.tau.rule
        logs = mu.basis @ self.logs @ tau.basis.T + tau.log_weights + mu.log_weights[:, None]
        weights = np.exp(np.maximum(logs - logs.max(), -2 * _NEGLIGIBLE))
        return float(logs.max() + np.log(weights.sum())), weights / weights.sum()

    def along(self, axis: int, least: float = 0.0) -> tuple[FloatArray, FloatArray]:
        """What `_Axis.checked` takes, at those nodes of the other axis that hold `least` mass."""
        evidence, weights = self.posterior
        other, logs = ((self.tau.rule, self.logs), (self.mu.rule, self.logs.T))[axis]
        kept = weights.sum(axis=axis) >= least
        return logs @ other.basis[kept].T - evidence, other.log_weights[kept]


@dataclass(frozen=True, eq=False)
class GridModel(Model):
    """Its log evidence is computed to `tolerance`, from the grid `start` if it has one."""

    likelihood: Likelihood
    tolerance: float
    start: _Grid | None = None

    def with_width(self, width: float) -> Self:
        grid, mu = self._fit[0], self.mu.with_width(width)
        axis = replace(grid.mu, prior=mu, cuts=_landmarks(mu)[1])
        return replace(self, mu=mu, start=replace(grid, mu=axis))

    def _first_axes(self) -> tuple[_Axis, _Axis]:
        """Knots that spread out from the pooled estimate to beyond the studies and the priors."""
        effects, errors = self.likelihood.effects, self.likelihood.errors
        (mu, _), (tau, _) = _landmarks(self.mu), _landmarks(self.tau)
        excess = max(float(np.var(effects) - np.mean(errors**2)), tau**2 / len(effects))
        weights = 1 / (errors**2 + (excess if self.tau.has_density else tau**2))
        centre, spread = weights @ effects / weights.sum(), 2 * weights.sum() ** -0.5
        far = 2 * max(np.abs(effects - centre).max(), abs(mu - centre), 4 * spread, tau)
        return (
            _Axis.of(self.mu, centre, _WIDTH * spread, np.array([-far, far])),
            _Axis.of(self.tau, 0.0, errors.min(), np.array([0, 2 * far])),
        )

    def _filled(self, mu: _Axis, tau: _Axis, known: _Grid | None) -> _Grid:
        """The grid of these axes, with the values that are known already."""
        shape = (len(mu.knots), len(tau.knots))
        logs, errors, levels = np.empty(shape), np.empty(shape), np.full(shape, -1)
        if known:
            rows = mu.knots.searchsorted(known.mu.knots)
            old = np.ix_(rows, tau.knots.searchsorted(known.tau.knots))
            logs[old], errors[old], levels[old] = known.logs, known.errors, known.levels
        return self._raised(_Grid(mu, tau, logs, errors, levels), levels < 0)

    def _raised(self, grid: _Grid, chosen: BoolArray) -> _Grid:
        """The grid, with the likelihood one level finer at these knots."""
        logs, errors, levels = grid.logs.copy(), grid.errors.copy(), grid.levels + chosen
        for level in np.unique(levels[chosen]).tolist():
            at = np.nonzero(chosen & (levels == level))
            mu, tau = grid.mu.knots[at[0]], grid.tau.knots[at[1]]
            logs[at], errors[at] = self.likelihood.log(mu, tau, level)
        return _Grid(grid.mu, grid.tau, logs, errors, levels)

    def _sharpened(self, grid: _Grid, allowed: float) -> tuple[_Grid, float]:
        """Take finer rules at the knots whose errors move the evidence most."""
        influence = np.abs(grid.mu.rule.basis.T @ grid.posterior[1] @ grid.tau.rule.basis)
        while (error := float(np.sum(influence * grid.errors))) > allowed:
            chosen = _largest(influence * grid.errors, allowed / 2) > 1
            if not (chosen := chosen & (grid.levels < _HIGHEST_LEVEL)).any():
                break
            grid = self._raised(grid, chosen)
        return grid, error

    @cached_property
    @np.errstate(all="ignore")
    def _fit(self) -> tuple[_Grid, float]:
        grid, inner = self.start or self._filled(*self._first_axes(), None), None
        for _ in range(_MOST_ROUNDS):
            if not np.isfinite(grid.posterior[0]):
                break
            # Nothing is gained below the rounding of the likelihood itself.
            allowed = max(self.tolerance / 2, _ROUNDING * abs(grid.posterior[0]))
            share = allowed / max(1, self.mu.has_density + self.tau.has_density)
            (first, mu), (second, tau) = (
                axis.checked(*grid.along(index, share * 1e-3), share)
                for index, axis in enumerate((grid.mu, grid.tau))
            )
            if first + second > allowed and max(len(mu.edges), len(tau.edges)) < _MOST_PANELS:
                grid = self._filled(mu, tau, grid)
                grid = grid if inner is None else self._sharpened(grid, allowed)[0]
                continue
            sharper, inner = self._sharpened(grid, allowed)
            if sharper is grid:
                return grid, first + second + inner
            grid = sharper
        return grid, np.inf

    @property
    def log_evidence(self) -> LogValue:
        grid, error = self._fit
        return LogValue(grid.posterior[0], error)

    def _marginal(self, index: int) -> Distribution:
        grid = self._fit[0]
        axis = (grid.mu, grid.tau)[index]
        log_f = partial(_log_marginal_likelihood, axis, *grid.along(index))
        return posterior_distribution(axis.prior, LogLikelihood1D(log_f, (), axis.edges.copy))

    @cached_property
    def mu_distribution(self) -> Distribution:
        return self._marginal(0)

    @cached_property
    def tau_distribution(self) -> Distribution:
        return self._marginal(1)

    def draw(self, size: int, rng: np.random.Generator) -> Draws:
        """Pairs of nodes, spread out so that μ and τ have their exact marginal distributions."""
        grid = self._fit[0]
        weights = grid.posterior[1]
        rows, columns = np.unravel_index(
            systematic_resample(weights.ravel(), size, rng), weights.shape
        )
        mu, tau = grid.mu.rule.nodes[rows], grid.tau.rule.nodes[columns]

        def spread_out(nodes: FloatArray, distribution: Distribution) -> FloatArray:
            ranks = np.argsort(np.lexsort([rng.random(size), nodes]))
            return distribution.quantile((ranks + rng.random(size)) / size)

        return self.likelihood.draw(mu, tau, rng)._replace(
            mu=spread_out(mu, self.mu_distribution), tau=spread_out(tau, self.tau_distribution)
        )


def _log_marginal_likelihood(
    axis: _Axis, table: FloatArray, other: FloatArray, x: Floats
) -> FloatArray:
    """Of one parameter. Beyond the knots, it goes on falling as a power of the distance."""
    flat, knots = np.ravel(x), axis.knots
    if not axis.prior.has_density:
        return log_sum_exp(table + other, axis=1)[knots.searchsorted(x)]
    inside = flat.clip(knots[0], knots[-1])
    logs = log_sum_exp(axis.basis(inside) @ table + other, axis=1)
    distances = np.abs(axis.coordinate(flat) - axis.coordinate(inside))
    for ends, beyond in (([1, 0], flat < inside), ([-2, -1], flat > inside)):
        fall = np.minimum(np.diff(log_sum_exp(table[ends] + other, axis=1)), 0)
        logs[beyond] += fall / np.ptp(axis.coordinate(knots[ends])) * distances[beyond]
    return floats(logs.reshape(np.shape(x)))
