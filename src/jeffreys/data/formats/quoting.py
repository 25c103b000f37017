"""The quoted cells of delimited text, within which a separator or a line end is just text.

The rules are those of RFC 4180, widened to what people's files hold: spaces around a quoted cell,
a quote within an unquoted cell, and R's backslash before a quote.
"""

import re

import numpy as np

from jeffreys.data.threads import in_threads
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import BoolArray, IntArray, chunks
from jeffreys.text import tr

_DOUBLED_QUOTES = rb'(?:[^"]++|"")*+'
_ESCAPED_QUOTES = rb'(?:[^"\\]++|\\"?)*+'
_CHUNK = 2**20  # Bytes that are searched at a time: their arrays stay in cache.


def byte_set(members: bytes) -> BoolArray:
    """A table that says of each of the 256 bytes whether it is a member."""
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


def enclosing_quotes(content: bytes, separator: int) -> IntArray:
    """The positions of the quotes that open and close quoted text, in turn.

    In text that keeps to RFC 4180 these are all its quotes, since a doubled one closes and opens.
    """
    if b'"' not in content:
        return np.empty(0, np.intp)
    text, beside = np.frombuffer(content, np.uint8), byte_set(b'%c\r\n"' % separator)

    def quotes_in(at: slice) -> tuple[IntArray, BoolArray, BoolArray]:
        found = np.flatnonzero(text[at] == ord('"')) + at.start
        before, after = (beside.take(text.take(found + step, mode="clip")) for step in (-1, 1))
        return found, before, after

    parts = in_threads(quotes_in, chunks(len(text), _CHUNK), len(text))
    quotes, may_open, may_close = map(np.concatenate, zip(*parts, strict=True))
    if len(quotes) % 2 == 0 and may_open[::2].all() and may_close[1::2].all():
        return quotes
    return _by_wider_rules(b"\n%b\n" % content, separator) - 1


def _by_wider_rules(content: bytes, separator: int) -> IntArray:
    """`enclosing_quotes` of the cells that may hold a separator, in text between line feeds."""
    ends = rb"\x%02x\r\n" % separator
    padding = b"" if separator == ord(" ") else b" *+"
    # Most cells close before the next separator, and are passed over.
    simple = rb'(?:[^%b]*[^%b"\\])?"[%b]' % (ends, ends, ends)
    closed = rb'(?:%b|%b)"(?=%b[%b])' % (_DOUBLED_QUOTES, _ESCAPED_QUOTES, padding, ends)
    quotes: list[int] = []
    for cell in re.finditer(rb'[%b]%b"(?!%b)(%b)?' % (ends, padding, simple, closed), content):
        start, end = cell.span(1)
        if cell[1] is None:
            line_ends = np.flatnonzero(np.frombuffer(content, np.uint8, cell.end()) == ord("\n"))
            raise _unclosed_quote(int(np.sum(np.searchsorted(quotes, line_ends) % 2 == 0)))
        quotes += start - 1, end - 1
    return np.array(quotes, np.intp)


def unquoted(cell: bytes) -> bytes:
    """A cell without the spaces before it, and without its quotes."""
    cell = cell.lstrip(b" ")
    if not cell.startswith(b'"'):
        return cell
    cell = cell.rstrip(b" ")[1:-1].replace(b"\r", b"")
    if b'"' not in cell:
        return cell
    return cell.replace(b'""' if re.fullmatch(_DOUBLED_QUOTES, cell) else b'\\"', b'"')


def _unclosed_quote(row: int) -> InputError:
    return InputError(
        tr(
            "Row {row} cannot be read. A cell that opens with a quote must end with one, and a "
            'quote within it is doubled: "a 5"" disk".',
            row=row,
        )
    )
