"""The one step from a message to printed type: subscripts, exponents, minus signs and italics.

It works on the words of our templates and on numbers. Users' text passes through as typed.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from jeffreys.text.catalogue import Language
from jeffreys.text.messages import Message, Piece, pieces
from jeffreys.text.numbers import SUPERSCRIPTS, is_typeset, typeset_exponents

Style: TypeAlias = Literal["plain", "italic", "sub", "sup"]


class Span(NamedTuple):
    text: str
    style: Style = "plain"


Spans: TypeAlias = list[Span]

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ON_THE_LINE = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "−01234567890123456789")
_MINUS = re.compile(r"(?<![\w)\]-])-(?=[\d∞])")
_SPACE_BEFORE_PERCENT = re.compile(r"(?<=\d) (?=%)")
# As in APA style, a statistic's Latin letter is italic. Greek letters and BF stay upright.
# A heading such as "BF incl" has its word lowered.
_SYMBOL = re.compile(
    r"""
    (?<![\w'’])(?P<plain>BF)(?P<sub>10\b|01\b|(?<=^BF)\ \w+$)
    | (?<![\w'’])(?<!\b\w\.\s)(?P<italic>SD|SE|df|[dgknprtzFHMNPRUW])(?P<index>[012]|_s\b)?
      (?![^\W²]|['’]|\.\s\w\.)
    | (?P<sup>[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)
    | (?P<lowered>[₀-₉]+)
    """,
    re.VERBOSE,
)
_GROUP_STYLES: dict[str, Style] = {
    "plain": "plain",
    "italic": "italic",
    "sub": "sub",
    "index": "sub",
    "sup": "sup",
    "lowered": "sub",
}
_JOURNAL_AND_VOLUME = re.compile(r"(?<=[.?] )[^.?]+, \d+(?=(\([\d–]+\))?, [^.]+\.$)")
_BOOK_TITLE = re.compile(r"(?<=\d{4}\)\. )[^.(]*\w")


class NotInDocuments(Message):
    """Advice on what to type next, which a page or a document leaves out."""

    def pieces(self, language: Language) -> Iterator[Piece]:
        return iter(()) if is_typeset() else super().pieces(language)


def typeset(value: object, language: Language) -> Spans:
    """A message or a cell in styled spans, without any ± that is too small to change a digit."""
    kept: list[Piece] = []
    with typeset_exponents():
        for piece in pieces(value, language):
            if piece.negligible and kept and kept[-1].text == " ± ":
                kept.pop()
            else:
                kept.append(piece)
    spans: Spans = []
    for verbatim, run in groupby(kept, key=lambda piece: piece.verbatim):
        text = "".join(piece.text for piece in run)
        spans += [Span(text)] if verbatim else _symbols(text)
    return _merged(spans)


def is_negligible(value: object) -> bool:
    """Whether a cell tells a numerical error that changes no printed digit."""
    return next((piece.negligible for piece in pieces(value, "en") if piece.text), False)


def reference(work: str) -> Spans:
    """A cited work, with its journal and volume, or its title as a book, in italics."""
    found = _JOURNAL_AND_VOLUME.search(work) or _BOOK_TITLE.search(work)
    if not found:
        return [Span(work)]
    return [Span(work[: found.start()]), Span(found[0], "italic"), Span(work[found.end() :])]


def as_unicode(spans: Iterable[Span]) -> str:
    """For a place without styles, such as a plot: digits are lowered and raised, words are not."""

    def written(text: str, style: Style) -> str:
        if style == "sub":
            return text.translate(_LOWERED) if text.isdigit() else f" {text}"
        return text.replace("−", "-").translate(SUPERSCRIPTS) if style == "sup" else text

    return "".join(written(*span) for span in spans)


def _symbols(words: str) -> Iterator[Span]:
    words = _SPACE_BEFORE_PERCENT.sub("\xa0", _MINUS.sub("−", words))
    end = 0
    for found in _SYMBOL.finditer(words):
        yield Span(words[end : found.start()])
        for group, text in found.groupdict().items():
            if text:
                yield Span(text.strip(" _").translate(_ON_THE_LINE), _GROUP_STYLES[group])
        end = found.end()
    yield Span(words[end:])


def _merged(spans: Iterable[Span]) -> Spans:
    runs = groupby((span for span in spans if span.text), key=lambda span: span.style)
    return [Span("".join(span.text for span in run), style) for style, run in runs]
