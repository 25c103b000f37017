"""What can go wrong, under one root."""

from collections.abc import Collection, Iterable
from importlib import import_module
from types import ModuleType
from typing import Any


class JeffreysError(Exception):
    """The root of every error that jeffreys raises on purpose."""


class InputError(JeffreysError, ValueError):
    """The input has no answer. The message names the cause and the mend."""


class NoEstimateError(InputError):
    """No action minimises the expected loss."""


class AccuracyError(JeffreysError, ArithmeticError):
    """A value could not be computed to its stated error."""


class MissingExtraError(JeffreysError, ImportError):
    """An optional package is needed. The message gives the command that installs it."""


class NoAnswerWarning(UserWarning):
    """Some elements of a batch have no answer, and are NaN."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {listed}, but is {value!r}.")


def optional_list(name: str, values: Iterable[Any] | None) -> list[Any] | None:
    try:
        return None if values is None else list(values)
    except TypeError:
        raise InputError(f"{name} must be a list, but is {values!r}.") from None


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module}. Install it with: pip install {module} "
            f'(or, in a checkout of jeffreys: pip install ".[{extra}]")'
        ) from error
