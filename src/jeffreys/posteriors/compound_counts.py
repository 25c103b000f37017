"""The distribution of a new count, whose tail may be too long to list."""

import contextlib
import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from jeffreys.distributions import Discrete, Distribution
from jeffreys.distributions.base import NO_ATOMS, Atoms
from jeffreys.distributions.scipy_counts import log_mass_of_counts
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, Floats, Seed, floats, fresh_generator
from jeffreys.posteriors.mixing import FarTails, Mixing, Quantity
from jeffreys.text import Message, tr

_MOST_VALUES = 2 * 10**6
# The mass in each tail that the list of values leaves out.
_UNLISTED = 1e-15
# After the list come single values, and then blocks that each end 1 % farther out.
_SINGLES, _BLOCK_EDGES = 1024, 1.01 ** np.arange(1200)
# A probability of exactly q, but for the error of quadrature, must not move a quantile by one.
_SLACK = 1e-9
_MOST_BISECTIONS = 8


class CompoundCounts(Distribution):
    """Probabilities and moments are averages over the posterior, and need no list of values.

    `log_pmf` gives the log probabilities of whole numbers, and `draw(size, rng)` new counts.
    """

    has_density = False

    def __init__(
        self,
        mixing: Mixing,
        far_tails: FarTails,
        support: tuple[float, float],
        log_pmf: Callable[[FloatArray], FloatArray],
        moments: Callable[[], tuple[FloatArray, FloatArray]],
        draw: Callable[[int, np.random.Generator], FloatArray],
    ) -> None:
        self._mixing, self._log_pmf, self._moments, self._draw = mixing, log_pmf, moments, draw
        (self.low, self.high), self._far_tails = support, far_tails

    def log_pdf(self, x: Floats) -> FloatArray:
        return floats(np.full(np.shape(x), -np.inf))

    def _tail(self, quantity: Quantity, x: Floats, below: float, above: float) -> FloatArray:
        x = np.floor(np.asarray(x, float))
        logs, inside = np.where(x < self.low, below, above), (x >= self.low) & (x < self.high)
        inside &= np.isfinite(x)
        logs[np.isneginf(x)] = below
        if inside.any():
            logs[inside] = np.minimum(self._mixing.log_mean(quantity, x[inside]), 0)
        return floats(logs)

    def log_cdf(self, x: Floats) -> FloatArray:
        return self._tail("log_cdf", x, -np.inf, 0.0)

    def log_sf(self, x: Floats) -> FloatArray:
        return self._tail("log_sf", x, 0.0, -np.inf)

    @np.errstate(invalid="ignore")
    def log_mass(self, low: Floats = -math.inf, high: Floats = math.inf) -> FloatArray:
        first, last = np.broadcast_arrays(
            np.ceil(np.maximum(low, self.low)), np.floor(np.minimum(high, self.high))
        )
        logs, one, several = np.full(first.shape, -np.inf), first == last, first < last
        one &= np.isfinite(first)
        if one.any():
            logs[one] = self._log_pmf(first[one])
        if several.any():
            logs[several] = log_mass_of_counts(self, first[several], last[several])
        return self._far_tails.corrected(self, floats(logs), first, last)

    def quantile(self, q: Floats) -> FloatArray:
        return self._quantiles(np.asarray(q), 1 - np.asarray(q))

    def upper_quantile(self, q: Floats) -> FloatArray:
        return self._quantiles(1 - np.asarray(q), np.asarray(q))

    def _quantiles(self, below: FloatArray, above: FloatArray) -> FloatArray:
        self._far_tails.require_within_rule(np.minimum(below, above))
        if below.size > _MOST_BISECTIONS and np.minimum(below, above).min() > 1e-6:
            with contextlib.suppress(InputError):  # Too many values to list.
                return self._table.quantile(below * (1 - _SLACK))
        return floats(np.vectorize(self._quantile, [float])(below, above))

    def _quantile(self, below: float, above: float) -> float:
        """The least count with this much mass up to it, by doubling steps and then bisection."""
        if not (below and above):
            return float(self.high if below else self.low)

        def reached(count: float) -> bool:
            if below <= above:
                return bool(self.log_cdf(count) >= math.log(below) - _SLACK)
            return bool(self.log_sf(count) <= math.log(above) + _SLACK)

        left = right = self._typical
        step = 1.0
        while reached(left):
            left, right, step = left - step, left, 4 * step
        while not reached(right):
            left, right, step = right, right + step, 4 * step
        while left < (middle := math.floor(left / 2 + right / 2)) < right:
            left, right = (left, middle) if reached(middle) else (middle, right)
        return right

    @cached_property
    def _typical(self) -> float:
        return float(np.floor(np.median(self.sample(15, 0))))

    def sample(self, size: int, rng: Seed = None) -> FloatArray:
        return self._draw(size, fresh_generator(rng))

    @cached_property
    def _known_moments(self) -> tuple[FloatArray, FloatArray]:
        return self._moments()

    def moments(self) -> tuple[FloatArray, FloatArray]:
        return self._known_moments

    def _listed(self, tail: float) -> Discrete:
        first, last = self._quantile(tail, 1 - tail), self._quantile(1 - tail, tail)
        if last - first > _MOST_VALUES:
            raise InputError(
                tr(
                    "The new count spreads over more than {most:,} values, too many to list. Ask "
                    "for its probabilities, quantiles, mean or sd instead.",
                    most=_MOST_VALUES,
                )
            )
        values = np.arange(first, last + 1)
        return Discrete.from_logs(values, self._log_pmf(values))

    @cached_property
    def _table(self) -> Discrete:
        return self._listed(_UNLISTED)

    @property
    def atoms(self) -> Atoms:
        return self._table.atoms

    @cached_property
    def far_atoms(self) -> Atoms:
        singles = self.atoms.values[-1] + 1 + np.arange(_SINGLES)
        blocks = singles[-1] + np.round(max(abs(singles[-1]), _SINGLES) * (_BLOCK_EDGES - 1))
        edges = np.unique(np.minimum(np.append(singles, blocks), self.high + 1))
        if edges.size < 2:
            return NO_ATOMS
        values = np.round((edges[:-1] + edges[1:] - 1) / 2)
        return Atoms(values, self._log_pmf(values) + np.log(np.diff(edges)))

    def modes(self) -> FloatArray:
        """No value in a tail can beat one whose own probability exceeds the tail's."""
        return self._listed(
            min(0.25, math.exp(self.log_mass(self._typical, self._typical)) / 2)
        ).modes()

    def _truncated(self, low: Floats, high: Floats) -> Distribution:
        return self._table.truncate(low, high)

    def description(self) -> Message:
        return tr("the distribution of a new count")
