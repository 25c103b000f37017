"""Values and tables as plain text: what the terminal, the page and the plots have in common."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from numbers import Real
from typing import NamedTuple

from jeffreys.content.table import Table
from jeffreys.text import Digits, ErrorEstimate, Language, Message, Ratio, render
from jeffreys.text.numbers import SIGNIFICANT_DIGITS, format_number, is_typeset
from jeffreys.text.typesetting import Span, Spans, as_unicode, is_negligible, typeset

# Control characters, line separators, the overrides that reverse a line, and lone surrogates.
_HARMFUL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MOST_DECIMALS = 6
_PLAIN = re.compile(r"-?\d+\.?(\d*)")


class Cells(NamedTuple):
    """A table in one language. Without a header, its rows are a label and a value."""

    title: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    note: str


class TypesetTable(NamedTuple):
    """`Cells`, for a page or a document."""

    title: Spans
    header: list[Spans]
    rows: list[list[Spans]]
    numeric: list[bool]
    note: Spans


def harmless(text: str) -> str:
    """Text with its control characters escaped, as in `\\x1b`, and all else as typed."""
    return _HARMFUL.sub(lambda found: ascii(found[0])[1:-1], text)


def text(value: object, language: Language) -> str:
    """Within `typeset_exponents`, as for the plots of a report, symbols are typeset too."""
    return harmless(
        as_unicode(typeset(value, language)) if is_typeset() else render(value, language)
    )


def spans(value: object, language: Language) -> Spans:
    return [Span(harmless(words), style) for words, style in typeset(value, language)]


def cells(table: Table, language: Language) -> Cells:
    return Cells(
        text(table.title, language),
        [text(name, language) for name in table.header],
        [[text(value, language) for value in row] for row in table.rows],
        _numeric(table),
        text(table.note, language),
    )


def typeset_table(table: Table, language: Language) -> TypesetTable:
    table = _without_negligible_errors(table)
    columns = map(_with_even_decimals, zip(*table.rows, strict=True))
    rows = zip(*columns, strict=True) if table.header else table.rows
    return TypesetTable(
        spans(table.title, language),
        [spans(name, language) for name in table.header],
        [[spans(value, language) for value in row] for row in rows],
        _numeric(table),
        spans(table.note, language),
    )


def _without_negligible_errors(table: Table) -> Table:
    """A row or a column of numerical errors stays only if one of them can change a digit."""
    if not table.header:
        return replace(table, rows=[row for row in table.rows if not is_negligible(row[-1])])
    if not table.rows:
        return table
    kept = [not all(map(is_negligible, column)) for column in zip(*table.rows, strict=True)]
    header, *rows = (list(compress(row, kept)) for row in (table.header, *table.rows))
    return replace(table, header=header, rows=rows)


def _with_even_decimals(column: Sequence[object]) -> list[object]:
    """Numbers with one count of decimals, except those that would lose their first digit.

    That count keeps the digits of the largest number, and gives a small one two where it can.
    """
    numbers = {
        i: cell if isinstance(cell, Digits) else Digits(float(cell), SIGNIFICANT_DIGITS)
        for i, cell in enumerate(column)
        if isinstance(cell, Real | Digits) and not isinstance(cell, ErrorEstimate | bool)
    }
    printed = {i: format_number(n.value, n.digits) for i, n in numbers.items()}
    own = {i: len(plain[1]) for i, p in printed.items() if (plain := _PLAIN.fullmatch(p))}
    cells = [_as_in_a_sentence(cell) if isinstance(cell, Ratio) else cell for cell in column]
    if not any(own.values()):
        return cells
    sizes = {i: abs(numbers[i].value) for i in own if numbers[i].value}
    largest = max(sizes, key=sizes.__getitem__)
    for_largest = (decimals_for(sizes[largest]) or 0) + numbers[largest].digits - 2
    for_smallest = min(decimals_for(min(sizes.values())) or 0, SIGNIFICANT_DIGITS)
    decimals = min(max(for_largest, for_smallest, 0), max(own.values()), _MOST_DECIMALS)
    for i in own:
        if sizes.get(i, 1) >= 10.0**-decimals and own[i] <= _MOST_DECIMALS:
            cells[i] = rounded(numbers[i].value, decimals)
    return cells


def _as_in_a_sentence(ratio: Ratio) -> object:
    """Ratios span too many powers of ten for one count of decimals. Most have two."""
    is_moderate = math.log(0.1) <= ratio.log < math.log(100)
    return rounded(math.exp(ratio.log), 2) if is_moderate else ratio


def _numeric(table: Table) -> list[bool]:
    return [
        bool(table.header) and any(isinstance(v, Real | Digits | Ratio) for v in column)
        for column in zip(*(table.rows or [table.header]), strict=True)
    ]


def decimals_for(length: float) -> int | None:
    """The decimals that show a length to two digits; None where it is zero or not finite."""
    return 1 - math.floor(math.log10(length)) if 0 < length < math.inf else None


def rounded(value: float, decimals: int | None) -> Message | Digits:
    """A value to so many decimals, with trailing zeros unless it needs an exponent."""
    if decimals is None or not math.isfinite(value):
        return Digits(value, 4)
    if 0 <= decimals <= _MOST_DECIMALS and abs(value) < 1e15:
        return Message(f"{{value:z.{decimals}f}}", value=value)
    return Digits(round(value, decimals), 15)
