"""Laws made from other laws: a monotone map of one, and a batch of many."""

import math
from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from jeffreys.numerics.arrays import FloatArray, Seed, Values
from jeffreys.phrases import Phrase
from jeffreys.priors.base import Atoms, Prior

Map = Callable[[Values], Values]


class Transformed(Prior):
    """The law of y = forward(x), for an increasing map.

    `inverse` leads back, and `log_slope(y)` is the log of its derivative.
    """

    @np.errstate(all="ignore")
    def __init__(self, base: Prior, forward: Map, inverse: Map, log_slope: Map) -> None:
        self.base, self.shape, self.has_density = base, base.shape, base.has_density
        self.forward, self.inverse, self.log_slope = forward, inverse, log_slope
        self.low, self.high = forward(np.float64(base.low)), forward(np.float64(base.high))

    @np.errstate(all="ignore")
    def _back(self, y: Values) -> Values:
        return self.inverse(np.clip(y, self.low, self.high))

    @np.errstate(all="ignore")
    def _on(self, x: Values) -> Values:
        return self.forward(x)

    @np.errstate(all="ignore")
    def log_pdf(self, x: Values) -> Values:
        value = self.base.log_pdf(self._back(x)) + self.log_slope(x)
        outside = np.less(x, self.low) | np.greater(x, self.high) | np.isnan(value)
        return np.where(outside, -np.inf, value)[()]

    def log_cdf(self, x: Values) -> Values:
        return self.base.log_cdf(self._back(x))

    def log_sf(self, x: Values) -> Values:
        return self.base.log_sf(self._back(x))

    def log_mass(self, low: Values = -np.inf, high: Values = np.inf) -> Values:
        return self.base.log_mass(self._back(low), self._back(high))

    def quantile(self, q: Values) -> Values:
        return self._on(self.base.quantile(q))

    def upper_quantile(self, q: Values) -> Values:
        return self._on(self.base.upper_quantile(q))

    def sample(self, size: int, rng: Seed = None) -> FloatArray:
        return np.asarray(self._on(self.base.sample(size, rng)))

    def landmarks(self) -> FloatArray:
        return np.asarray(self._on(self.base.landmarks()))

    @property
    def atoms(self) -> Atoms:
        return Atoms(self._on(self.base.atoms.values), self.base.atoms.log_weights)

    def take(self, index: Values) -> Prior:
        return Transformed(self.base.take(index), self.forward, self.inverse, self.log_slope)

    def _truncated(self, low: Values, high: Values) -> Prior:
        base = self.base.truncate(self._back(low), self._back(high))
        return Transformed(base, self.forward, self.inverse, self.log_slope)

    def phrase(self) -> Phrase:
        return Phrase("transformed {law}", "{law}, transformiert", law=self.base.phrase())


class Stack(Prior):
    """A batch of unrelated laws. `build(flat position)` makes each when it is first needed."""

    def __init__(self, build: Callable[[int], Prior], shape: tuple[int, ...]) -> None:
        self._build, self.shape = cache(build), shape

    @staticmethod
    def of(build: Callable[[int], Prior], shape: tuple[int, ...]) -> Prior:
        """The batch, or without a shape its one law."""
        return Stack(build, shape) if shape else build(0)

    def take(self, index: Values) -> Prior:
        return Stack.of(lambda i: self._build(int(np.ravel(index)[i])), np.shape(index))

    def _gather(self, ask: Callable[[Prior], Values]) -> Values:
        return np.reshape([ask(law) for law in self.elements()], self.shape)

    @cached_property
    def low(self) -> Values:
        return self._gather(lambda law: law.low)

    @cached_property
    def high(self) -> Values:
        return self._gather(lambda law: law.high)

    def _each(self, method: str, *arguments: Values) -> Values:
        """Hand each law, in one call, all the arguments that broadcast against it."""
        shape = np.broadcast_shapes(self.shape, *map(np.shape, arguments))
        order = np.argsort(self.positions(shape), axis=None, kind="stable")
        flat = [np.broadcast_to(argument, shape).ravel() for argument in arguments]
        result = np.empty(math.prod(shape))
        for index, mine in enumerate(order.reshape(math.prod(self.shape), -1)):
            result[mine] = getattr(self._build(index), method)(*(values[mine] for values in flat))
        return result.reshape(shape)[()]

    def log_pdf(self, x: Values) -> Values:
        return self._each("log_pdf", x)

    def log_cdf(self, x: Values) -> Values:
        return self._each("log_cdf", x)

    def log_sf(self, x: Values) -> Values:
        return self._each("log_sf", x)

    def log_mass(self, low: Values = -np.inf, high: Values = np.inf) -> Values:
        return self._each("log_mass", low, high)

    def quantile(self, q: Values) -> Values:
        return self._each("quantile", q)

    def upper_quantile(self, q: Values) -> Values:
        return self._each("upper_quantile", q)

    def moments(self) -> tuple[Values, Values]:
        means, variances = np.array([law.moments() for law in self.elements()], float).T
        return means.reshape(self.shape), variances.reshape(self.shape)

    def _truncated(self, low: Values, high: Values) -> Prior:
        low, high = np.broadcast_to(low, self.shape), np.broadcast_to(high, self.shape)
        return Stack(lambda i: self._build(i).truncate(low.flat[i], high.flat[i]), self.shape)

    def phrase(self) -> Phrase:
        return Phrase("{n} laws", "{n} Verteilungen", n=math.prod(self.shape))
