"""Distributions made from other distributions: a monotone map of one, and a batch of many."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from jeffreys.distributions.base import Atoms, Distribution
from jeffreys.numerics.arrays import FloatArray, Floats, Index, IntArray, Seed, floats
from jeffreys.text import Message, tr

Map = Callable[[FloatArray], FloatArray]


class Transformed(Distribution):
    """The distribution of y = forward(x), for an increasing map.

    `inverse` leads back, and `log_slope(y)` is the log of its derivative.
    """

    @np.errstate(all="ignore")
    def __init__(self, base: Distribution, forward: Map, inverse: Map, log_slope: Map) -> None:
        self.base, self.shape, self.has_density = base, base.shape, base.has_density
        self.forward, self.inverse, self.log_slope = forward, inverse, log_slope
        self.low, self.high = forward(floats(base.low)), forward(floats(base.high))

    @np.errstate(all="ignore")
    def _to_base(self, y: Floats) -> FloatArray:
        return self.inverse(np.clip(y, self.low, self.high))

    @np.errstate(all="ignore")
    def _from_base(self, x: Floats) -> FloatArray:
        return self.forward(floats(x))

    @np.errstate(all="ignore")
    def log_pdf(self, x: Floats) -> FloatArray:
        value = self.base.log_pdf(self._to_base(x)) + self.log_slope(floats(x))
        outside = np.less(x, self.low) | np.greater(x, self.high) | np.isnan(value)
        return np.where(outside, -np.inf, value)[()]

    def log_cdf(self, x: Floats) -> FloatArray:
        return self.base.log_cdf(self._to_base(x))

    def log_sf(self, x: Floats) -> FloatArray:
        return self.base.log_sf(self._to_base(x))

    def log_mass(self, low: Floats = -np.inf, high: Floats = np.inf) -> FloatArray:
        return self.base.log_mass(self._to_base(low), self._to_base(high))

    def quantile(self, q: Floats) -> FloatArray:
        return self._from_base(self.base.quantile(q))

    def upper_quantile(self, q: Floats) -> FloatArray:
        return self._from_base(self.base.upper_quantile(q))

    def sample(self, size: int, rng: Seed = None) -> FloatArray:
        return np.asarray(self._from_base(self.base.sample(size, rng)))

    def breakpoints(self) -> FloatArray:
        return np.asarray(self._from_base(self.base.breakpoints()))

    @property
    def atoms(self) -> Atoms:
        return Atoms(self._from_base(self.base.atoms.values), self.base.atoms.log_weights)

    def take(self, index: Index) -> Distribution:
        return Transformed(self.base.take(index), self.forward, self.inverse, self.log_slope)

    def _truncated(self, low: Floats, high: Floats) -> Distribution:
        base = self.base.truncate(self._to_base(low), self._to_base(high))
        return Transformed(base, self.forward, self.inverse, self.log_slope)

    def description(self) -> Message:
        return tr("transformed {distribution}", distribution=self.base.description())


def exponentiated(distribution: Distribution) -> Distribution:
    """The distribution of exp(x)."""
    return Transformed(distribution, np.exp, np.log, _log_slope_of_log)


def _log_slope_of_log(y: FloatArray) -> FloatArray:
    return -np.log(y)


class DistributionArray(Distribution):
    """A batch of unrelated distributions.

    `build(flat position)` makes each when it is first needed. The batch pickles if `build` does.
    """

    vectorized = False

    def __init__(self, build: Callable[[int], Distribution], shape: tuple[int, ...]) -> None:
        self._build, self.shape = build, shape
        self._built: dict[int, Distribution] = {}

    def _element(self, position: int) -> Distribution:
        if position not in self._built:
            self._built[position] = self._build(position)
        return self._built[position]

    @staticmethod
    def of(build: Callable[[int], Distribution], shape: tuple[int, ...]) -> Distribution:
        """The batch, or without a shape its one distribution."""
        return DistributionArray(build, shape) if shape else build(0)

    def take(self, index: Index) -> Distribution:
        return DistributionArray.of(partial(self._taken, np.ravel(index)), np.shape(index))

    def _taken(self, positions: IntArray, index: int) -> Distribution:
        return self._element(int(positions[index]))

    def _gather(self, ask: Callable[[Distribution], Floats]) -> FloatArray:
        return np.reshape([ask(distribution) for distribution in self.elements()], self.shape)

    @cached_property
    def low(self) -> FloatArray:  # type: ignore[override]
        return self._gather(lambda distribution: distribution.low)

    @cached_property
    def high(self) -> FloatArray:  # type: ignore[override]
        return self._gather(lambda distribution: distribution.high)

    def _each(self, method: str, *arguments: Floats) -> FloatArray:
        """Hand each distribution, in one call, all the arguments that broadcast against it."""
        shape = np.broadcast_shapes(self.shape, *map(np.shape, arguments))
        order = np.argsort(self.positions(shape), axis=None, kind="stable")
        flat = [np.broadcast_to(argument, shape).ravel() for argument in arguments]
        result = np.empty(math.prod(shape))
        for index, mine in enumerate(order.reshape(math.prod(self.shape), -1)):
            result[mine] = getattr(self._element(index), method)(*(values[mine] for values in flat))
        return result.reshape(shape)[()]

    def log_pdf(self, x: Floats) -> FloatArray:
        return self._each("log_pdf", x)

    def log_cdf(self, x: Floats) -> FloatArray:
        return self._each("log_cdf", x)

    def log_sf(self, x: Floats) -> FloatArray:
        return self._each("log_sf", x)

    def log_mass(self, low: Floats = -np.inf, high: Floats = np.inf) -> FloatArray:
        return self._each("log_mass", low, high)

    def quantile(self, q: Floats) -> FloatArray:
        return self._each("quantile", q)

    def upper_quantile(self, q: Floats) -> FloatArray:
        return self._each("upper_quantile", q)

    def moments(self) -> tuple[FloatArray, FloatArray]:
        means, variances = np.array(
            [distribution.moments() for distribution in self.elements()], float
        ).T
        return means.reshape(self.shape), variances.reshape(self.shape)

    def _truncated(self, low: Floats, high: Floats) -> Distribution:
        lows, highs = np.broadcast_to(low, self.shape), np.broadcast_to(high, self.shape)
        return DistributionArray(partial(self._truncated_element, lows, highs), self.shape)

    def _truncated_element(self, low: FloatArray, high: FloatArray, index: int) -> Distribution:
        return self._element(index).truncate(low.flat[index], high.flat[index])

    def description(self) -> Message:
        return tr("{n} distributions", n=math.prod(self.shape))
