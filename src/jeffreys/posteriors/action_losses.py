"""The loss of each named action: a number, a function of the parameters, or typed text."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.errors import InputError
from jeffreys.expressions.numeric import Compiled, compiled
from jeffreys.expressions.parser import parse
from jeffreys.expressions.tree import CONSTANTS, names_in
from jeffreys.numerics import checks
from jeffreys.numerics.arrays import FloatArray, Floats
from jeffreys.numerics.binding import BoundFunction, bind_by_name, bind_sole_parameter
from jeffreys.posteriors.weighted import values_at_draws
from jeffreys.text import tr
from jeffreys.text.suggestions import suggestion

ActionLoss: TypeAlias = float | str | Callable[..., ArrayLike]
# A number stays a number.
BoundLoss: TypeAlias = float | BoundFunction[ArrayLike]

_MOST_ACTIONS = 200


def bind_losses(losses: object, names: Sequence[str]) -> dict[str, BoundLoss]:
    """The user's losses, checked, as functions of the parameters that they use."""
    if not isinstance(losses, Mapping) or not 2 <= len(losses) <= _MOST_ACTIONS:
        raise InputError(
            tr(
                "A decision needs from 2 to {most} actions, each with its name and its loss, but "
                "got {given}.",
                most=_MOST_ACTIONS,
                given=reprlib.repr(losses),
            )
        )
    return {action: _bound(action, loss, names) for action, loss in losses.items()}


def _bound(action: str, loss: object, names: Sequence[str]) -> BoundLoss:
    role = tr("The loss of {action!r}", action=action)
    if isinstance(loss, str):
        typed = _Typed(loss, _parameters_in(loss, names))
        used = tuple(dict.fromkeys(typed.parameters.values()))
        return BoundFunction(typed, used) if used else _bound(action, float(typed()), names)
    if isinstance(loss, Real):
        return checks.as_scalar(role, checks.finite(role, loss))
    if not callable(loss):
        raise InputError(
            tr(
                "{role} must be a number, a function or an expression, but is {loss}.",
                role=role,
                loss=reprlib.repr(loss),
            )
        )
    if len(names) > 1:
        return bind_by_name(loss, names, role)
    return BoundFunction(_ByPosition(bind_sole_parameter(loss, names[0], role)), tuple(names))


def _parameters_in(text: str, names: Sequence[str]) -> dict[str, str]:
    """The parameter that each name in the text stands for. A sole one is also called theta."""
    known = {"theta": names[0]} if len(names) == 1 else {}
    known |= {name: name for name in names}
    used = names_in(parse(text))
    for name, node in used.items():
        if name not in known and name not in CONSTANTS:
            advice = suggestion(name, list(known))
            raise node.place.error(
                tr("There is no parameter {name!r}. {suggestion}", name=name, suggestion=advice)
            )
    return {name: known[name] for name in used if name in known}


@dataclass
class _Typed:
    text: str
    parameters: Mapping[str, str]

    @cached_property
    def _compiled(self) -> Compiled:
        return compiled(parse(self.text), list(self.parameters))

    def __call__(self, /, **values: Floats) -> Floats:
        return self._compiled({word: values[name] for word, name in self.parameters.items()})

    def __reduce__(self) -> tuple[object, ...]:
        return _Typed, (self.text, self.parameters)


@dataclass
class _ByPosition:
    function: Callable[..., ArrayLike]

    def __call__(self, /, **value: Floats) -> ArrayLike:
        return self.function(*value.values())


def losses_at_draws(losses: Mapping[str, BoundLoss], draws: Mapping[str, FloatArray]) -> FloatArray:
    """A row for each draw, and a column for each action."""
    size, columns = len(next(iter(draws.values()))), []
    for action, loss in losses.items():
        columns.append(
            np.full(size, loss) if isinstance(loss, float) else values_at_draws(loss, draws)
        )
        if columns[-1].ndim > 1:
            raise InputError(
                tr(
                    "The loss of {action!r} must be one number, also where a parameter is a "
                    "vector.",
                    action=action,
                )
            )
    return np.column_stack(columns)
