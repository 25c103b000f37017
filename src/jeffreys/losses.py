"""Losses: what an action costs when the truth is theta. Below, d = action − theta.

Any function `loss(action, theta)` serves as well, and so does text such as
"abs(action - theta)^1.5". The named ones know their own minimum.
"""

import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.distributions import Distribution, Gamma, Normal
from jeffreys.distributions.expectation import Expectations, average_each
from jeffreys.distributions.updating import LogLikelihood1D, log_marginal
from jeffreys.errors import InputError
from jeffreys.expressions.notation import normal_form, read_notation
from jeffreys.expressions.numeric import compiled
from jeffreys.expressions.parser import parse
from jeffreys.expressions.tree import CONSTANTS, names_in
from jeffreys.numerics import checks
from jeffreys.numerics.arrays import EPSILON, FloatArray, Floats, floats
from jeffreys.numerics.vectorize import Vectorized
from jeffreys.text import Message, tr
from jeffreys.text.code import source_of
from jeffreys.text.suggestions import suggestion

__all__ = [
    "Absolute", "Entropy", "Huber", "LinEx", "Loss", "Pinball", "Squared", "Typed",
    "WeightedSquared", "ZeroOne", "as_loss",
]  # fmt: skip


class Optimum(NamedTuple):
    """`expected_loss` is not finite where no action has a finite one."""

    value: Floats
    expected_loss: Floats
    error: Floats = 0.0


class Loss(ABC):
    @abstractmethod
    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        """The loss, element by element."""

    def description(self) -> Message:
        """Its name in a sentence or a title."""
        return tr("loss {name}", name=repr(self))

    def source(self) -> str:
        """The loss as it would stand in a call."""
        return f"losses.{self!r}"

    @property
    def kinks(self) -> tuple[float, ...]:
        """The values of d at which the loss may bend or jump."""
        return (0.0,)

    def best(self, distribution: Distribution) -> Optimum | None:
        """The minimum in closed form, where there is one for this distribution or batch."""
        return None

    def applies_to(self, names: Sequence[str]) -> Sequence[str]:
        """Those of a posterior's parameters that this loss is meant for."""
        return names

    def _check(self, **demands: checks.Check) -> None:
        for name, check in demands.items():
            object.__setattr__(self, name, checks.as_scalar(name, check(name, getattr(self, name))))


LossLike: TypeAlias = Loss | str | Callable[..., ArrayLike]


@dataclass(frozen=True)
class Squared(Loss):
    """d². The estimate is the mean."""

    def description(self) -> Message:
        return tr("squared loss")

    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        return np.square(np.subtract(action, theta))

    def best(self, distribution: Distribution) -> Optimum:
        return Optimum(*distribution.moments())


class QuantileLoss(Loss):
    """A loss whose estimate is a quantile."""

    quantile: float

    def best(self, distribution: Distribution) -> Optimum:
        value = distribution.quantile(self.quantile)
        return Optimum(value, average_each(distribution, self, value))


@dataclass(frozen=True)
class Absolute(QuantileLoss):
    """|d|. The estimate is the median."""

    quantile = 0.5

    def description(self) -> Message:
        return tr("absolute loss")

    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        return np.abs(np.subtract(action, theta))


@dataclass(frozen=True)
class Pinball(QuantileLoss):
    """quantile × |d| for an action that is too low, (1 − quantile) × d for one too high."""

    quantile: float

    def __post_init__(self) -> None:
        self._check(quantile=checks.fraction)

    def description(self) -> Message:
        return tr("pinball loss, quantile {q:.15g}", q=self.quantile)

    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        d = np.subtract(action, theta)
        return floats(d * ((d > 0) - self.quantile))


@dataclass(frozen=True)
class ZeroOne(Loss):
    """1 where |d| exceeds the tolerance, else 0. Without a tolerance the estimate is the mode."""

    tolerance: float = 0.0

    def __post_init__(self) -> None:
        self._check(tolerance=checks.non_negative)

    def reach(self, action: Floats) -> Floats:
        """The tolerance, and the rounding by which 0.4 − 0.3 exceeds 0.1."""
        return self.tolerance and self.tolerance + 2 * EPSILON * (np.abs(action) + self.tolerance)

    def description(self) -> Message:
        return tr("0-1 loss, tolerance {t:.15g}", t=self.tolerance)

    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        return floats(np.abs(np.subtract(action, theta)) > self.reach(action))

    @property
    def kinks(self) -> tuple[float, ...]:
        return (-self.tolerance, self.tolerance)


@dataclass(frozen=True)
class Huber(Loss):
    """d²/2 up to |d| = delta, and linear beyond."""

    delta: float

    def __post_init__(self) -> None:
        self._check(delta=checks.positive)

    def description(self) -> Message:
        return tr("Huber loss, δ = {delta:.15g}", delta=self.delta)

    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        return floats(special.huber(self.delta, np.subtract(action, theta)))

    @property
    def kinks(self) -> tuple[float, ...]:
        return (-self.delta, self.delta)


def _nonzero(name: checks.Subject, value: object) -> FloatArray:
    number = checks.finite(name, value)
    checks.require(name, number, number != 0, tr("other than zero"))
    return number


@np.errstate(over="ignore", invalid="ignore")
def _exp_excess(z: Floats) -> FloatArray:
    """e^z − z − 1, with its digits near zero."""
    series = z * z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120 + z / 720))))
    return np.where(np.abs(z) < 0.01, series, np.where(z == np.inf, z, np.expm1(z) - z))[()]


@np.errstate(all="ignore")
def _tilted(distribution: Distribution, a: float, g: Callable[[FloatArray], FloatArray]) -> Optimum:
    """The minimum over b of E[e^(a d) − a d − 1] with d = b − g(θ): b = −ln E[e^(−a g(θ))] / a."""
    average = Expectations(distribution)
    middle = g(average.quartiles[1])
    shift = average.of(lambda x: g(x) - middle)
    mean = middle + shift.value
    if not np.isfinite(mean) or average.outgrows_tails(lambda x: -a * (g(x) - mean)):
        return Optimum(np.nan, np.inf)
    excess, error, _ = average.of(lambda x: _exp_excess(-a * (g(x) - mean)))
    loss = np.log1p(excess)
    if not loss < 1:  # A strong tilt can move the mass to where only logs reach.
        loss, error = log_marginal(
            distribution, LogLikelihood1D(lambda x: -a * (g(x) - mean), (), lambda: np.empty(0))
        )
    return Optimum(mean - loss / a, loss, shift.error + error / abs(a))


@dataclass(frozen=True)
class LinEx(Loss):
    """e^(a d) − a d − 1. With a > 0, too high an action is the costly one (Varian 1975)."""

    a: float

    def __post_init__(self) -> None:
        self._check(a=_nonzero)

    def description(self) -> Message:
        return tr("LinEx loss, a = {a:.15g}", a=self.a)

    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        return _exp_excess(self.a * np.subtract(action, theta))

    @np.errstate(divide="ignore", invalid="ignore")
    def best(self, distribution: Distribution) -> Optimum | None:
        if isinstance(distribution, Normal):
            loss = (self.a * distribution.scale) ** 2 / 2
            return Optimum(distribution.loc - loss / self.a, loss)
        if isinstance(distribution, Gamma):
            log_ratio = np.log1p(self.a / distribution.rate)
            return Optimum(
                distribution.alpha * log_ratio / self.a, distribution.alpha * _exp_excess(log_ratio)
            )
        return None if distribution.shape else _tilted(distribution, self.a, lambda x: x)


@dataclass(frozen=True)
class Entropy(Loss):
    """(action/theta)^q − q ln(action/theta) − 1, for a positive parameter."""

    q: float = 1.0

    def __post_init__(self) -> None:
        self._check(q=_nonzero)

    def description(self) -> Message:
        return tr("entropy loss, q = {q:.15g}", q=self.q)

    @np.errstate(divide="ignore", invalid="ignore")
    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        return _exp_excess(self.q * np.log(np.divide(action, theta)))

    def best(self, distribution: Distribution) -> Optimum | None:
        if distribution.shape:
            return None
        if distribution.low < 0:
            raise InputError(
                tr(
                    "The entropy loss is for a positive parameter, but this one can be negative. "
                    "Choose another loss, or truncate the prior at 0."
                )
            )
        log_value, loss, error = _tilted(distribution, self.q, np.log)
        return Optimum(np.exp(log_value), loss, error * np.exp(log_value))


class WeightedSquared(Loss):
    """weight(theta) × d²."""

    def __init__(self, weight: Callable[..., ArrayLike]) -> None:
        self.weight = Vectorized(weight, "weight")

    def description(self) -> Message:
        return tr("weighted squared loss")

    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        return self._weights(theta) * np.square(np.subtract(action, theta))

    def _weights(self, theta: Floats) -> FloatArray:
        weights = self.weight(theta)
        checks.require("weight(theta)", weights, ~(weights < 0), tr("zero or more"))
        return weights

    def best(self, distribution: Distribution) -> Optimum | None:
        if distribution.shape:
            return None
        average = Expectations(distribution)
        middle, total = average.quartiles[1], average.of(self._weights, fine=True)
        if not 0 < total.value < np.inf:  # An action at a bound may still have a finite loss.
            return None
        moment = average.of(lambda x: self._weights(x) * (x - middle), fine=True)
        if not np.isfinite(moment.value):
            return None
        shift = moment.value / total.value
        loss = average.of(lambda x: self(middle + shift, x), fine=True).value
        return Optimum(
            middle + shift, loss, (moment.error + abs(shift) * total.error) / total.value
        )

    def source(self) -> str:
        return f"losses.WeightedSquared({source_of(self.weight.function)})"

    def __repr__(self) -> str:
        return f"WeightedSquared({getattr(self.weight.function, '__name__', 'weight')})"


class Function(Loss):
    """A user's own function of the action and theta, for numbers or for arrays."""

    def __init__(self, function: Callable[..., ArrayLike]) -> None:
        self.function, self._call = function, Vectorized(function, "loss")
        try:
            inspect.signature(function).bind(0.0, 0.0)
        except TypeError:
            raise InputError(tr("A loss takes two arguments, as in loss(action, theta).")) from None
        except ValueError:  # Built-in functions may have no signature to check.
            pass

    def __call__(self, action: Floats, theta: Floats) -> FloatArray:
        return self._call(action, theta)

    def description(self) -> Message:
        return super().description() if repr(self).isidentifier() else tr("own loss")

    def source(self) -> str:
        return source_of(self.function)

    def __repr__(self) -> str:
        return str(getattr(self.function, "__name__", "loss"))


class Typed(Function):
    """A loss in the language of expressions, in `action` and one parameter.

    The parameter goes by its own name, or by `theta`, which stands for each parameter in turn.
    """

    def __init__(self, text: str) -> None:
        tree = parse(text)
        names = names_in(tree)
        others = [name for name in names if name != "action"]
        others = [name for name in others if name not in CONSTANTS] or others[:1]
        if "action" not in names or len(others) != 1:
            raise (names[others[-1 if "action" in names else 0]] if others else tree).place.error(
                tr(
                    "A loss uses two names, action and that of the parameter, as in abs(action - "
                    "theta)^1.5."
                )
            )
        self.text, self._parameter = text, names[others[0]]
        self._compiled = compiled(tree, ["action", others[0]])
        super().__init__(self._evaluate)

    def _evaluate(self, action: Floats, theta: Floats) -> Floats:
        if isinstance(action, str):
            checks.finite("actions", action)
        return self._compiled({"action": action, self._parameter.name: theta})

    def description(self) -> Message:
        return tr("loss {name}", name=self.text)

    def applies_to(self, names: Sequence[str]) -> Sequence[str]:
        name = self._parameter.name
        if name in names:
            return [name]
        if name == "theta":
            return names
        raise self._parameter.place.error(
            tr(
                "There is no parameter {name!r}. {suggestion}",
                name=name,
                suggestion=suggestion(name, list(dict.fromkeys([*names, "theta"]))),
            )
        )

    def source(self) -> str:
        return repr(self.text)

    def __reduce__(self) -> tuple[object, ...]:
        return Typed, (self.text,)

    def __repr__(self) -> str:
        return f"Typed({self.text!r})"


_NAMED = {
    kind.__name__.lower(): kind
    for kind in (Absolute, Entropy, Huber, LinEx, Pinball, Squared, ZeroOne)
}


def _from_text(text: str) -> Loss:
    """A named loss, as in "linex(2)", or else an expression."""
    word, rest = re.split(r"(?!\w)", normal_form(text).strip(), maxsplit=1)
    # A lone word, or a call with numbers alone, is meant for a name even if it is misspelt.
    if "action" in text or (word not in _NAMED and not re.fullmatch(r"(\([^a-z]*\))?", rest)):
        return Typed(text)
    loss = read_notation(text, _NAMED, tr("a loss, such as absolute or linex(2)"))
    if not isinstance(loss, Loss):
        advice = suggestion(text, list(_NAMED))
        raise InputError(tr("{text!r} is not a loss. {suggestion}", text=text, suggestion=advice))
    return loss


def as_loss(loss: LossLike | None) -> Loss:
    if isinstance(loss, str):
        return _from_text(loss)
    if isinstance(loss, type) and issubclass(loss, Loss):
        raise InputError(
            tr("Call the loss to make it, as in losses.{name}(...).", name=loss.__name__)
        )
    if loss is None:
        return Squared()
    return loss if isinstance(loss, Loss) else Function(cast(Callable[..., ArrayLike], loss))
