"""Text whose language is chosen when it is shown, not when it is made."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from string import Formatter
from typing import NamedTuple, Self

from jeffreys.text.catalogue import LANGUAGES, Language, translations
from jeffreys.text.numbers import (
    LIST_SEPARATOR,
    Digits,
    ErrorEstimate,
    Ratio,
    format_number,
    format_ratio,
    localise,
)
from jeffreys.text.option_names import OptionName, options_spelt, python_spelling


class Piece(NamedTuple):
    """A part of a rendered message.

    `verbatim` text, such as a user's, must not be typeset. A `negligible` piece is a numerical
    error that changes no printed digit.
    """

    text: str
    verbatim: bool = False
    negligible: bool = False


class Message:
    """A template, and the values that fill its fields. Made directly, it holds no words.

    Templates are ours. Users' text only ever arrives as a value, so it stays as typed. A plain
    field shows a number to four significant digits; `{x:,}`, `{x:.15g}` and `{name!r}` work as
    in `str.format`.

    >>> Message("{name} = {x}", name="{p}", x=0.25).render("de")
    '{p} = 0,25'
    """

    __slots__ = ("template", "values")

    def __init__(self, template: str, /, **values: object) -> None:
        self.template, self.values = template, values

    def render(self, language: Language = "en") -> str:
        return "".join(piece.text for piece in self.pieces(language))

    def pieces(self, language: Language) -> Iterator[Piece]:
        for literal, name, style, conversion in Formatter().parse(self._template_in(language)):
            yield Piece(literal)
            if name is None:
                continue
            value = self.values[name]
            if conversion:
                yield Piece(repr(value), verbatim=True)
            elif style:
                yield Piece(localise(format(value, style), language))
            else:
                yield from pieces(value, language)

    def _template_in(self, language: Language) -> str:
        return self.template

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"Message({self.render()!r})"


class _Translated(Message):
    __slots__ = ("context", "plural")

    def __init__(
        self,
        template: str,
        values: dict[str, object],
        context: str | None = None,
        plural: tuple[str, int] | None = None,
    ) -> None:
        super().__init__(template, **values)
        self.context, self.plural = context, plural

    def _template_in(self, language: Language) -> str:
        catalogue = translations(language)
        if self.plural:
            return catalogue.ngettext(self.template, *self.plural)
        if self.context:
            return catalogue.pgettext(self.context, self.template)
        return catalogue.gettext(self.template)


class _Joined(Message):
    __slots__ = ("parts", "separator")

    def __init__(self, parts: Iterable[object], separator: str | Message | None) -> None:
        super().__init__("")
        self.parts, self.separator = tuple(parts), separator

    def pieces(self, language: Language) -> Iterator[Piece]:
        separator = LIST_SEPARATOR[language] if self.separator is None else self.separator
        between = Piece(render(separator, language))
        for index, part in enumerate(self.parts):
            if index:
                yield between
            yield from pieces(part, language)


class Rendered(Message):
    """A message that was rendered in each language, to be stored as plain data."""

    __slots__ = ("texts",)

    def __init__(self, texts: Mapping[str, str]) -> None:
        super().__init__("")
        self.texts = texts

    def pieces(self, language: Language) -> Iterator[Piece]:
        yield Piece(self.texts[language], verbatim=True)

    @classmethod
    def of(cls, message: Message) -> Self:
        """The message, with options spelt as in Python."""
        with options_spelt(python_spelling):
            return cls({language: message.render(language) for language in LANGUAGES})


def tr(template: str, /, **values: object) -> Message:
    """A message to translate. The template is a literal, in English, so that Babel finds it."""
    return _Translated(template, values)


def trc(context: str, template: str, /, **values: object) -> Message:
    """`tr`, for English words whose translation depends on their context."""
    return _Translated(template, values, context=context)


def trn(singular: str, plural: str, count: int, /, **values: object) -> Message:
    """`tr`, with a form for one and a form for several. Both may show the field `{count}`."""
    return _Translated(singular, {"count": count, **values}, plural=(plural, int(count)))


def join(parts: Iterable[object], separator: str | Message = ", ") -> Message:
    return _Joined(parts, separator)


def enumerated(parts: Iterable[object]) -> Message:
    """As in "a, b and c"."""
    *first, last = parts
    return join([join(first), last], tr(" and ")) if first else join([last])


def listed(numbers: Iterable[object]) -> Message:
    """A list of numbers, with a separator that cannot be taken for the decimal mark."""
    return _Joined(numbers, None)


def below_certainty(probability: float, digits: int = 4) -> Message | Digits:
    """A probability to so many digits, which rounding never turns into one."""
    highest = 1 - 10.0**-digits
    return Message("> {p}", p=highest) if probability > highest else Digits(probability, digits)


def pieces(value: object, language: Language) -> Iterator[Piece]:
    """`render`, in parts. A symbol that is to be typeset is a `Message`, and never a `str`."""
    if isinstance(value, Message):
        return value.pieces(language)
    verbatim = not isinstance(value, Real | Digits | Ratio)
    negligible = isinstance(value, ErrorEstimate) and value.negligible
    return iter([Piece(render(value, language), verbatim, negligible)])


def render(value: object, language: Language = "en") -> str:
    """Any value of a message or of a table's cell, as text."""
    match value:
        case Message():
            return value.render(language)
        case OptionName():
            return value.render()
        case Ratio(log):
            return localise(format_ratio(float(log)), language)
        case Digits(number, digits):
            return localise(format_number(float(number), digits), language)
        case Real() if not isinstance(value, Integral):
            return localise(format_number(float(value)), language)
        case None:
            return ""
    return str(value)
