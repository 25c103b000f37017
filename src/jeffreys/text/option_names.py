"""How a message names an option: `levels=` in Python, but `--levels` on the command line."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class OptionName:
    """A value for a message. `option`, `argument` and `follow_up` make one."""

    name: str
    value: object = None
    as_keyword: bool = True
    offers: tuple[str, ...] = ()
    is_method: bool = False

    def render(self) -> str:
        return _spelling.get()(self)


Spelling = Callable[[OptionName], str]


def option(name: str, value: object = None, *, offers: Iterable[str] = ()) -> OptionName:
    """An option that the user should set, as in "Choose two with levels=", or to this `value`.

    A form shows a button for the value, and for each of `offers`.
    """
    return OptionName(name, value, offers=tuple(offers))


def argument(name: str) -> OptionName:
    """An option as the subject of a sentence, as in "kappa must be positive"."""
    return OptionName(name, as_keyword=False)


def follow_up(name: str) -> OptionName:
    """A further question to a result: a method in Python, and an option elsewhere."""
    return OptionName(name, is_method=True)


def python_spelling(named: OptionName) -> str:
    if named.is_method:
        return f"{named.name}()"
    if not named.as_keyword:
        return named.name
    return f"{named.name}=" + ("" if named.value is None else repr(named.value))


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=python_spelling)


@contextmanager
def options_spelt(spelling: Spelling) -> Iterator[None]:
    """Within this block, messages name options as a front end does."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)
