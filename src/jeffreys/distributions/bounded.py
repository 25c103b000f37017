"""Families on a bounded range."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.distributions.base import Distribution, no_mass
from jeffreys.distributions.family import Family, Pair
from jeffreys.numerics import special as logs
from jeffreys.numerics.arrays import FloatArray, Floats, floats
from jeffreys.numerics.checks import common_shape, finite, positive, require
from jeffreys.numerics.roots import bracketed
from jeffreys.text import argument, tr


class Beta(Family):
    """The density is proportional to x^(a − 1) (1 − x)^(b − 1), from 0 to 1."""

    a: FloatArray
    b: FloatArray
    low, high = 0.0, 1.0
    arguments = ("a", "b")

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        self._keep(a=positive("a", a), b=positive("b", b))

    @classmethod
    def _from_quantiles(cls, low: float, high: float, tail: float, *_: float) -> Pair:
        """For each a + b, one mean puts `tail` below `low`. The tail above `high` sets the sum."""

        def shapes(log_sum: Floats) -> Pair:
            def at(log_odds: Floats) -> Pair:
                a, b = np.exp(log_sum) * special.expit([log_odds, -log_odds])
                return a, b

            return at(bracketed(lambda x: special.betainc(*at(x), low) - tail, -100.0, 100.0))

        return shapes(bracketed(lambda x: special.betaincc(*shapes(x), high) - tail, -15.0, 35.0))

    def _log_pdf(self, x: FloatArray) -> FloatArray:
        return logs.log_beta_pdf(x, self.a, self.b)

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        return (logs.log_beta_sf if upper else logs.log_beta_cdf)(x, self.a, self.b)

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        return floats((special.betainccinv if upper else special.betaincinv)(self.a, self.b, q))

    def _mode(self) -> Floats:
        inside = np.divide(self.a - 1, self.a + self.b - 2)
        return np.where((self.a > 1) & (self.b > 1), inside, np.greater(self.a, self.b))

    def modes(self) -> FloatArray:
        return np.array([0.0, 1.0]) if self.a == self.b <= 1 else super().modes()

    def _moments(self) -> tuple[Floats, Floats]:
        total = self.a + self.b
        return self.a / total, (self.a / total) * (self.b / total) / (total + 1)

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
        return rng.beta(self.a, self.b, shape)

    @property
    def width(self) -> float | None:
        """2 / (a + b), which is 1 for the uniform distribution; `with_width` keeps the mean."""
        return None if self.shape else float(2 / (self.a + self.b))

    def with_width(self, width: Floats) -> Distribution:
        factor = 2 / (width * (self.a + self.b))
        return Beta(self.a * factor, self.b * factor)


class Uniform(Family):
    """All values from `low` to `high` are equally probable."""

    arguments = ("low", "high")

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        low, high = finite("low", low), finite("high", high)
        common_shape(low=low, high=high)
        require("high", high, high > low, tr("above {name}", name=argument("low")))
        self._keep(low=low, high=high)

    @classmethod
    def _from_quantiles(cls, low: float, high: float, tail: float, *_: float) -> Pair:
        margin = (high - low) * tail / (1 - 2 * tail)
        return low - margin, high + margin

    def _log_pdf(self, x: FloatArray) -> FloatArray:
        return 0 * x - np.log(self.high - self.low)

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        return np.log((self.high - x if upper else x - self.low) / (self.high - self.low))

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        span = q * (self.high - self.low)
        return self.high - span if upper else self.low + span

    def _mode(self) -> Floats:
        return self.low

    def modes(self) -> FloatArray:
        return np.array([self.low, self.high])

    def _moments(self) -> tuple[Floats, Floats]:
        return (self.low + self.high) / 2, np.square(self.high - self.low) / 12

    def _truncated(self, low: Floats, high: Floats) -> Distribution:
        start, stop = np.maximum(low, self.low), np.minimum(high, self.high)
        if np.any(start >= stop):
            raise no_mass(self, low, high)
        return Uniform(start, stop)
