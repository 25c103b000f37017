"""The integral over one parameter of its prior times an interpolated likelihood.

The log likelihood is known at the knots, and is interpolated between them by local polynomials.
The prior is cheap but may have kinks, so it has Gauss–Legendre panels of its own. The integral has
three errors, each with its estimate and its remedy:

- Interpolation: the change under polynomials of lower degree. Knots are added.
- Quadrature: the change under a rule of lower order. Panels are split.
- Truncation: the prior's mass beyond the knots times the last likelihood. The knots are extended.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.numerics.arrays import FloatArray, Floats, IntArray, floats
from jeffreys.numerics.fallbacks import legendre
from jeffreys.numerics.lagrange import lagrange_weights
from jeffreys.numerics.special import log_sum_exp

# The knots under each polynomial, and the nodes of each panel. The error estimates take two fewer.
_POINTS, _ORDER = 10, 7
_FIRST_STEP, _FEWEST_KNOTS, _MOST_FIRST_KNOTS = 0.2, 12, 60
_KNOTS_PER_EXTENSION = 6
# Terms of an integral that is near one are kept within these logs.
LOG_RANGE = (-60, 30)


@lru_cache(16)
def _breakpoints(prior: Distribution) -> FloatArray:
    """Cached, since many models share a prior."""
    points = prior.breakpoints() if prior.has_density else prior.atoms.values
    return np.append(points, [prior.low, prior.high])


class Rule(NamedTuple):
    """A quadrature rule for the prior.

    `interpolation` is the matrix from values at the knots to values at the nodes, and `panels`
    gives each node's panel.
    """

    nodes: FloatArray
    log_weights: FloatArray
    interpolation: FloatArray
    panels: IntArray


class Conditional(NamedTuple):
    """The log likelihood, less the log evidence, at the knots of one parameter.

    It has a column for each node of the other parameter, whose rule has the `log_weights`.
    """

    logs: FloatArray
    log_weights: FloatArray

    def integrated(self) -> FloatArray:
        return log_sum_exp(self.logs + self.log_weights, axis=1)


def excess_ratios(errors: FloatArray, allowed: float) -> FloatArray:
    """Each error divided by the cap c for which Σ min(error, c) = `allowed`; zero without need."""
    ordered = np.sort(errors, axis=None)
    capped_sums = np.cumsum(ordered) + ordered * np.arange(errors.size)[::-1]
    if capped_sums[-1] <= allowed:
        return np.zeros_like(errors)
    below = np.argmax(capped_sums > allowed)
    cap = (allowed - ordered[:below].sum()) / (errors.size - below)
    return floats(errors / cap)


def _pieces(errors: FloatArray, allowed: float, power: int) -> IntArray:
    """The pieces to cut each interval into, if its error falls with this power of its length."""
    excess = excess_ratios(errors, allowed)
    return np.where(excess > 1, np.ceil((4 * excess) ** (1 / power)).clip(2, 4), 1).astype(int)


def _graded(pieces: IntArray, lengths: FloatArray) -> IntArray:
    """More pieces, so that their lengths change only gradually.

    A polynomial through crowded knots oscillates in a long interval beside them.
    """
    apart = np.abs(np.subtract.outer(*[np.arange(len(pieces))] * 2))
    longest = np.min(lengths / pieces * (1.2 + 0.9 * apart), axis=1)
    return np.asarray(np.maximum(pieces, np.ceil(lengths / longest).astype(int)))


def _subdivided(edges: FloatArray, pieces: IntArray) -> FloatArray:
    positions = np.append(0, np.cumsum(pieces))
    return np.interp(np.arange(positions[-1] + 1), positions, edges)


@dataclass(frozen=True, eq=False)
class Axis:
    """The knots and the panels of one parameter x.

    The polynomials are in u = asinh((x − centre) / scale), in which the log likelihood is about
    equally smooth everywhere. Panels end at the knots and at the `breakpoints`. A prior without a
    density has its atoms as knots and as nodes.
    """

    prior: Distribution
    centre: float
    scale: float
    knots: FloatArray
    breakpoints: FloatArray

    @classmethod
    def spanning(cls, prior: Distribution, centre: float, scale: float, ends: FloatArray) -> Self:
        """With knots evenly spaced in u. The ends are distances from the centre."""
        low, high = np.arcsinh(ends / scale)
        count = int(np.clip((high - low) / _FIRST_STEP, _FEWEST_KNOTS, _MOST_FIRST_KNOTS))
        knots = centre + scale * np.sinh(np.linspace(low, high, count))
        knots = knots if prior.has_density else prior.atoms.values
        return cls(prior, centre, scale, knots, _breakpoints(prior))

    def with_prior(self, prior: Distribution) -> Self:
        return replace(self, prior=prior, breakpoints=_breakpoints(prior))

    def _u(self, x: FloatArray) -> FloatArray:
        return np.arcsinh((x - self.centre) / self.scale)

    def _interpolation(self, x: FloatArray, points: int = _POINTS) -> FloatArray:
        return lagrange_weights(self._u(self.knots), self._u(x), points)

    @cached_property
    def edges(self) -> FloatArray:
        """Of the panels."""
        low, high = max(self.knots[0], self.prior.low), min(self.knots[-1], self.prior.high)
        return np.unique(np.append(self.knots, self.breakpoints).clip(low, high))

    def _rule(self, order: int) -> Rule:
        if not self.prior.has_density:
            atoms, log_masses = self.prior.atoms
            return Rule(atoms, log_masses, np.eye(len(atoms)), np.zeros(len(atoms), int))
        (shares, weights), widths = legendre(order), np.diff(self.edges)[:, None]
        nodes = (self.edges[:-1, None] + widths * shares).ravel()
        log_weights = self.prior.log_pdf(nodes) + np.log(widths * weights).ravel()
        atoms, log_masses = self.prior.atoms_between(self.knots[0], self.knots[-1])
        nodes, log_weights = np.append(nodes, atoms), np.append(log_weights, log_masses)
        panels = np.searchsorted(self.edges[1:-1], nodes)
        return Rule(nodes, log_weights, self._interpolation(nodes), panels)

    @cached_property
    def rule(self) -> Rule:
        return self._rule(_ORDER)

    def _panel_masses(self, rule: Rule, given: Conditional) -> FloatArray:
        logs = rule.interpolation @ given.logs + given.log_weights + rule.log_weights[:, None]
        masses = np.exp(logs.clip(*LOG_RANGE)).sum(axis=1)
        return floats(np.bincount(rule.panels, masses, len(self.edges) - 1))

    def _errors(self, given: Conditional) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Of interpolation between each two knots, quadrature in each panel, and truncation."""
        rule, knots = self.rule, self.knots
        masses = self._panel_masses(rule, given)
        lower_degree = rule._replace(interpolation=self._interpolation(rule.nodes, _POINTS - 2))
        changes = self._panel_masses(lower_degree, given) - masses
        intervals = np.searchsorted(knots[1:-1], self.edges[1:])
        interpolation = np.abs(np.bincount(intervals, changes, len(knots) - 1))
        quadrature = np.abs(self._panel_masses(self._rule(_ORDER - 2), given) - masses)
        outside = np.array([self.prior.log_cdf(knots[0]), self.prior.log_sf(knots[-1])])
        at_ends = given._replace(logs=given.logs[[0, -1]]).integrated()
        return interpolation, quadrature, np.exp(np.minimum(at_ends + outside, 0))

    def refined(self, given: Conditional, allowed: float) -> tuple[float, Self]:
        """The relative error along this axis, and an axis that should bring it to `allowed`."""
        if not self.prior.has_density:
            return 0.0, self
        interpolation, quadrature, truncation = self._errors(given)
        u = self._u(self.knots)
        pieces = _graded(_pieces(interpolation, allowed / 2, _POINTS - 2), np.diff(u))
        added = [np.setdiff1d(_subdivided(u, pieces), u)]
        for error, (last, before) in zip(truncation, (u[:2], u[:-3:-1]), strict=True):
            if error > allowed / 8:
                added.append(last + (last - before) * np.arange(1, _KNOTS_PER_EXTENSION + 1))
        knots = np.union1d(self.knots, self.centre + self.scale * np.sinh(np.concatenate(added)))
        edges = _subdivided(self.edges, _pieces(quadrature, allowed / 4, _ORDER))
        finer = replace(self, knots=knots, breakpoints=np.union1d(self.breakpoints, edges))
        return float(interpolation.sum() + quadrature.sum() + truncation.sum()), finer

    def log_marginal_likelihood(self, given: Conditional, x: Floats) -> FloatArray:
        """At x, with the other parameter integrated out. Beyond the knots it is linear in u."""
        flat, knots = np.ravel(x), self.knots
        if not self.prior.has_density:
            return given.integrated()[knots.searchsorted(x)]
        inside = flat.clip(knots[0], knots[-1])
        logs = given._replace(logs=self._interpolation(inside) @ given.logs).integrated()
        distances = np.abs(self._u(flat) - self._u(inside))
        for ends, beyond in (([1, 0], flat < inside), ([-2, -1], flat > inside)):
            fall = np.minimum(np.diff(given._replace(logs=given.logs[ends]).integrated()), 0)
            logs[beyond] += fall / np.ptp(self._u(knots[ends])) * distances[beyond]
        return floats(logs.reshape(np.shape(x)))
