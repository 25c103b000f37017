"""Text in English and German, with numbers written as each language writes them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from jeffreys.errors import require_choice

Language = Literal["en", "de"]
LANGUAGES = ("en", "de")


class Phrase:
    """One thing to say, as a template for each language and the values that fill it.

    Templates are ours. Users' text only ever arrives as a value, so it stays as typed.

    >>> Phrase("{name} is {x}", "{name} ist {x}", name="{p}", x=0.25).say("de")
    '{p} ist 0,25'
    """

    __slots__ = ("de", "en", "values")

    def __init__(self, en: str, de: str | None = None, /, **values: object) -> None:
        self.en, self.de, self.values = en, de or en, values

    def say(self, language: Language = "en") -> str:
        require_choice("language", language, LANGUAGES)
        template = self.de if language == "de" else self.en
        return template.format(**{key: say(value, language) for key, value in self.values.items()})

    def __repr__(self) -> str:
        return f"Phrase({self.say()!r})"


@dataclass(frozen=True)
class Digits:
    """A number shown to other than the usual four significant digits."""

    value: float
    digits: int


@dataclass(frozen=True)
class Ratio:
    """A positive number given by its logarithm, so that it prints beyond 1e308."""

    log: float


def join(parts: Iterable[object], separator: str = ", ", german: str | None = None) -> Phrase:
    values = {f"part{index}": part for index, part in enumerate(parts)}
    fields = [f"{{{key}}}" for key in values]
    return Phrase(separator.join(fields), (german or separator).join(fields), **values)


def listed(parts: Iterable[object]) -> Phrase:
    """Numbers in a row. German parts them by semicolons, since its comma is the decimal mark."""
    return join(parts, ", ", "; ")


def say(value: object, language: Language = "en") -> str:
    """Any value of a phrase or a table, as text."""
    match value:
        case Phrase():
            return value.say(language)
        case Ratio(log):
            text = _ratio(float(log))
        case Digits(number, digits):
            text = _number(float(number), digits)
        case Integral():
            text = str(value)
        case Real():
            text = _number(float(value), 4)
        case None:
            return ""
        case _:
            return str(value)
    return text.replace(".", ",") if language == "de" else text


def _number(value: float, digits: int) -> str:
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if 10**digits <= abs(value) < 1e6 and digits > 1:
        return f"{value:.0f}"
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def _ratio(log: float) -> str:
    if not math.isfinite(log) or abs(log) < 700:
        return _number(math.exp(log), 4)
    exponent, rest = divmod(log / math.log(10), 1)
    mantissa, _, carry = f"{10**rest:.3e}".partition("e")
    return f"{float(mantissa):g}e{int(exponent) + int(carry)}"
