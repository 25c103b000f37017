"""What the named families of densities share: parameters that broadcast, and a range."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self, TypeAlias

import numpy as np

from jeffreys.distributions.base import Distribution, parameter_value
from jeffreys.errors import InputError
from jeffreys.numerics import checks
from jeffreys.numerics.arrays import (
    FloatArray,
    Floats,
    Index,
    Seed,
    floats,
    fresh_generator,
    unwrap,
)
from jeffreys.text import Message, argument, listed, tr
from jeffreys.text.code import literal

Pair: TypeAlias = tuple[Floats, Floats]


class Family(Distribution):
    """A subclass's formulas see only arguments within its range.

    `arguments` names what the constructor takes, and `width_from` the one that is its width.
    """

    arguments: tuple[str, ...]
    width_from: str | None = None

    def _keep(self, **parameters: Floats) -> None:
        self.shape = checks.common_shape(**parameters)
        self._parameters = tuple(parameters)
        self.__dict__.update({name: unwrap(value) for name, value in parameters.items()})

    @classmethod
    def from_interval(
        cls, low: float, high: float, level: float = 0.95, *, df: float | None = None
    ) -> Self:
        """The member of this family whose central interval of this `level` is (`low`, `high`).

        Every family that two numbers settle has one. `StudentT` also needs its `df`.
        """
        low, high = (
            checks.as_scalar(name, checks.finite(name, end))
            for name, end in (("low", low), ("high", high))
        )
        checks.require("high", high, high > low, tr("above {name}", name=argument("low")))
        tail = (1 - checks.as_scalar("level", checks.fraction("level", level))) / 2
        values = {"family": cls.__name__, "low": low, "high": high}
        if len(cls.arguments) < 2:
            raise InputError(
                tr(
                    "One number settles the {family} prior, so it cannot match both ends of an "
                    "interval. Use Gamma or LogNormal.",
                    **values,
                )
            )
        if ("df" in cls.arguments) != (df is not None):
            raise InputError(
                tr(
                    "Give df with the interval of a StudentT prior, and with no other.",
                )
            )
        known = () if df is None else (checks.as_scalar("df", checks.positive("df", df)),)
        with np.errstate(all="ignore"), suppress(InputError):  # A parameter may come out as NaN.
            make: Callable[..., Self] = cls
            found = make(*known, *cls._from_quantiles(low, high, tail, *known))
            tails = np.array([found.cdf(low), found.sf(high)])
            if np.allclose(tails, tail, rtol=1e-6, atol=0):
                return found
        raise InputError(
            tr(
                "No {family} prior has a central interval from {low:g} to {high:g}. Both ends must "
                "lie inside the family's range, and not at its bounds. Move them, or choose "
                "another family.",
                **values,
            )
        )

    @classmethod
    def _from_quantiles(cls, low: float, high: float, tail: float, *known: float) -> Pair:
        """The two parameters that put `tail` beyond each end; here, a location and a scale."""
        make: Callable[..., Family] = cls
        return (low + high) / 2, (high - low) / 2 / make(*known, 0, 1).upper_quantile(tail)

    @abstractmethod
    def _log_pdf(self, x: FloatArray) -> FloatArray: ...

    @abstractmethod
    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray: ...

    @abstractmethod
    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray: ...

    @abstractmethod
    def _mode(self) -> Floats: ...

    @abstractmethod
    def _moments(self) -> tuple[Floats, Floats]: ...

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
        return self.quantile(rng.random(shape))

    def _clip(self, x: Floats) -> FloatArray:
        return np.minimum(np.maximum(x, self.low), self.high)

    def _broadcast(self, values: Floats) -> FloatArray:
        """Give values the batch's axes, where their formula used only some parameters."""
        return floats(values + np.zeros(self.shape) if self.shape else values)

    @np.errstate(all="ignore")
    def log_pdf(self, x: Floats) -> FloatArray:
        inside = self._clip(x)
        return np.where((inside != x) | np.isinf(x), -np.inf, self._log_pdf(inside))[()]

    @np.errstate(all="ignore")
    def log_cdf(self, x: Floats) -> FloatArray:
        return self._log_tail(self._clip(x), False)

    @np.errstate(all="ignore")
    def log_sf(self, x: Floats) -> FloatArray:
        return self._log_tail(self._clip(x), True)

    @np.errstate(all="ignore")
    def quantile(self, q: Floats) -> FloatArray:
        return self._clip(self._quantile(np.asarray(q, float), False))

    @np.errstate(all="ignore")
    def upper_quantile(self, q: Floats) -> FloatArray:
        return self._clip(self._quantile(np.asarray(q, float), True))

    @np.errstate(all="ignore")
    def moments(self) -> tuple[FloatArray, FloatArray]:
        mean, variance = self._moments()
        return self._broadcast(mean), self._broadcast(variance)

    @np.errstate(all="ignore")
    def mode(self) -> Floats:
        return unwrap(self._broadcast(self._mode()))

    def modes(self) -> FloatArray:
        return np.array([self.mode()])

    @np.errstate(all="ignore")
    def sample(self, size: int, rng: Seed = None) -> FloatArray:
        return np.asarray(self._draw(fresh_generator(rng), (size, *self.shape)))

    def take(self, index: Index) -> Self:
        if not self.shape:
            return self
        taken = copy.copy(self)
        parameters = {name: getattr(self, name) for name in self._parameters}
        taken._keep(
            **{name: np.broadcast_to(v, self.shape).flat[index] for name, v in parameters.items()}
        )
        return taken

    def stacked(self, members: Sequence["Family"]) -> Self:
        """Single distributions of this one's family, as a batch."""
        batch = copy.copy(self)
        batch._keep(
            **{name: np.array([getattr(one, name) for one in members]) for name in self._parameters}
        )
        return batch

    @property
    def width(self) -> float | None:
        return float(getattr(self, self.width_from)) if self.width_from and not self.shape else None

    def with_width(self, width: Floats) -> Distribution:
        if self.width_from is None:
            return super().with_width(width)
        arguments = zip(self.arguments, self._given(), strict=True)
        return type(self)(*(width if name == self.width_from else v for name, v in arguments))

    def _given(self) -> list[Floats]:
        return [getattr(self, name) for name in self.arguments]

    def description(self) -> Message:
        values = listed(map(parameter_value, self._given()))
        return Message("{name}({values})", name=type(self).__name__, values=values)

    def __repr__(self) -> str:
        return f"priors.{type(self).__name__}({', '.join(map(literal, self._given()))})"
