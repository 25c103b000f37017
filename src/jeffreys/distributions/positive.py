"""Families for rates, variances and other positive numbers.

`shape` is the shape of a batch, so a family's shape parameter is kept as `alpha`.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.distributions.base import Distribution
from jeffreys.distributions.family import Family, Pair
from jeffreys.numerics import special as logs
from jeffreys.numerics.arrays import FloatArray, Floats, floats
from jeffreys.numerics.checks import finite, positive
from jeffreys.numerics.roots import bracketed


def _gamma_tail(x: Floats, alpha: Floats, upper: bool) -> FloatArray:
    return (logs.log_gamma_sf if upper else logs.log_gamma_cdf)(x, alpha)


def _gamma_quantile(q: Floats, alpha: Floats, upper: bool) -> FloatArray:
    return floats((special.gammainccinv if upper else special.gammaincinv)(alpha, q))


class Gamma(Family):
    """The density is proportional to x^(shape − 1) exp(−rate x)."""

    alpha: FloatArray
    rate: FloatArray
    low = 0.0
    arguments: tuple[str, ...] = ("alpha", "rate")

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        self._keep(alpha=positive("shape", shape), rate=positive("rate", rate))

    @classmethod
    def _from_quantiles(cls, low: float, high: float, tail: float, *_: float) -> Pair:
        """The ratio of the two quantiles depends on the shape alone."""

        def excess(log_shape: FloatArray) -> FloatArray:
            lower, upper = (_gamma_quantile(tail, np.exp(log_shape), up) for up in (False, True))
            return floats(np.log(np.maximum(lower / upper, 1e-300) * high / low))

        shape = np.exp(bracketed(excess, np.log(tail / 100), 40.0))
        return shape, _gamma_quantile(tail, shape, True) / high

    def _log_pdf(self, x: FloatArray) -> FloatArray:
        return logs.log_gamma_pdf(x, self.alpha, self.rate)

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        return _gamma_tail(x * self.rate, self.alpha, upper)

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        return _gamma_quantile(q, self.alpha, upper) / self.rate

    def _mode(self) -> Floats:
        return np.maximum(self.alpha - 1, 0) / self.rate

    def _moments(self) -> tuple[Floats, Floats]:
        return self.alpha / self.rate, self.alpha / np.square(self.rate)

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
        return rng.standard_gamma(self.alpha, shape) / self.rate

    @property
    def width(self) -> float | None:
        """The standard deviation; `with_width` keeps the mean."""
        return None if self.shape else float(self.sd())

    def with_width(self, width: Floats) -> Distribution:
        return Gamma((self.mean() / width) ** 2, self.mean() / width**2)


class Exponential(Gamma):
    """The density is rate × exp(−rate x)."""

    arguments = ("rate",)

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(1.0, rate)


class InverseGamma(Family):
    """The density is proportional to x^(−shape − 1) exp(−scale / x)."""

    alpha: FloatArray
    scale: FloatArray
    low = 0.0
    arguments, width_from = ("alpha", "scale"), "scale"

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self._keep(alpha=positive("shape", shape), scale=positive("scale", scale))

    @classmethod
    def _from_quantiles(cls, low: float, high: float, tail: float, *_: float) -> Pair:
        return Gamma._from_quantiles(np.divide(1, high), np.divide(1, low), tail)

    def _log_pdf(self, x: FloatArray) -> FloatArray:
        value = logs.log_poisson_pmf(self.alpha, self.scale / x) + np.log(self.alpha) - np.log(x)
        return np.where(x == 0, -np.inf, value)

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        return _gamma_tail(self.scale / np.abs(x), self.alpha, not upper)

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        return self.scale / _gamma_quantile(q, self.alpha, not upper)

    def _mode(self) -> Floats:
        return self.scale / (self.alpha + 1)

    def _moments(self) -> tuple[Floats, Floats]:
        mean = self.scale / np.maximum(self.alpha - 1, 0)
        return mean, mean**2 / np.maximum(self.alpha - 2, 0)

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
        return self.scale / rng.standard_gamma(self.alpha, shape)


class LogNormal(Family):
    """The logarithm is Normal(meanlog, sdlog)."""

    meanlog: FloatArray
    sdlog: FloatArray
    low = 0.0
    arguments, width_from = ("meanlog", "sdlog"), "sdlog"

    def __init__(self, meanlog: ArrayLike, sdlog: ArrayLike) -> None:
        self._keep(meanlog=finite("meanlog", meanlog), sdlog=positive("sdlog", sdlog))

    @classmethod
    def _from_quantiles(cls, low: float, high: float, tail: float, *_: float) -> Pair:
        return np.log([low, high]).mean(), np.log(np.divide(low, high)) / 2 / special.ndtri(tail)

    def _log_pdf(self, x: FloatArray) -> FloatArray:
        z = (np.log(x) - self.meanlog) / self.sdlog
        return np.where(x == 0, -np.inf, -(z**2 + logs.LOG_TAU) / 2 - np.log(x * self.sdlog))

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        return floats(
            special.log_ndtr((np.log(x) - self.meanlog) / (-self.sdlog if upper else self.sdlog))
        )

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        return floats(
            np.exp(self.meanlog + (-self.sdlog if upper else self.sdlog) * special.ndtri(q))
        )

    def _mode(self) -> Floats:
        return np.exp(self.meanlog - self.sdlog**2)

    def _moments(self) -> tuple[Floats, Floats]:
        mean = np.exp(self.meanlog + self.sdlog**2 / 2)
        return mean, mean**2 * np.expm1(self.sdlog**2)


class Pareto(Family):
    """P(X > x) = (scale / x)^shape, from `scale` upwards."""

    alpha: FloatArray
    scale: FloatArray
    arguments = ("alpha", "scale")

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        scale = positive("scale", scale)
        self._keep(alpha=positive("shape", shape), scale=scale, low=scale)

    @classmethod
    def _from_quantiles(cls, low: float, high: float, tail: float, *_: float) -> Pair:
        shape = special.logit(tail) / np.log(np.divide(low, high))
        return shape, low * (1 - tail) ** (1 / shape)

    def _log_pdf(self, x: FloatArray) -> FloatArray:
        return np.log(self.alpha / x) + self._log_tail(x, True)

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        log_above = -self.alpha * np.log1p((x - self.scale) / self.scale)
        return log_above if upper else np.log(-np.expm1(log_above))

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        return self.scale * np.exp(-(np.log(q) if upper else np.log1p(-q)) / self.alpha)

    def _mode(self) -> Floats:
        return self.scale

    def _moments(self) -> tuple[Floats, Floats]:
        mean = self.alpha * self.scale / np.maximum(self.alpha - 1, 0)
        return mean, mean**2 / (self.alpha * np.maximum(self.alpha - 2, 0))
