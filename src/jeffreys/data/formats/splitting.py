"""Splitting delimited text into rows and cells, by their positions in its bytes.

The rules are those of RFC 4180, widened to what people's files hold: rows of unequal length,
spaces around a quoted cell, a quote within an unquoted cell, and R's backslash before a quote.
"""

import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from jeffreys.data.factors import few_distinct
from jeffreys.data.raw import Cells, text_of
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, chunks
from jeffreys.text import tr

if TYPE_CHECKING:
    import pyarrow as pa

# From this many rows on, converting a column with Arrow repays the time that Arrow takes to load.
LONG = 20_000
_BLOCK = 2**16  # Rows converted at a time: their arrays stay in cache.
_MAX_THREADS = 8  # Each holds a few arrays as long as a column.
UNIT_SEPARATOR = "\x1f"
Item = TypeVar("Item")
Answer = TypeVar("Answer")

_NEWLINE, _RETURN, _SPACE, _QUOTE, _BACKSLASH, _POINT, _COMMA = b'\n\r "\\.,'
_DOUBLED_QUOTES = rb'(?:[^"]++|"")*+'
_ESCAPED_QUOTES = rb'(?:[^"\\]++|\\"?)*+'
# Bytes that belong to no quote or padding: printable ASCII, and the first bytes of most letters.
_VISIBLE = bytes([*range(0x23, 0x7F), *range(0xC3, 0xE2), *range(0xE4, 0xEF)])
_WORD = 8  # Bytes. A cell that is no longer is compared as one integer.
_FIRST_BYTES = np.array([256**count - 1 for count in range(_WORD + 1)], np.uint64)


def _byte_set(members: bytes) -> BoolArray:
    return np.isin(np.arange(256), list(members))


_DIGITS, _NUMBER_STARTS = _byte_set(b"0123456789"), _byte_set(b"0123456789+-")


def in_threads(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """`map` on several cores, since NumPy and Arrow release the interpreter's lock."""
    if len(items := list(items)) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        return list(pool.map(function, items))


def _where(holds: Callable[[slice], BoolArray], count: int) -> IntArray:
    """The positions up to `count` at which a condition holds, tested block by block."""
    found = in_threads(lambda at: np.flatnonzero(holds(at)) + at.start, chunks(count, 8 * _BLOCK))
    return np.concatenate([np.empty(0, np.intp), *found])


def with_line_feeds(content: bytes) -> bytes:
    """The text with a line feed for each line end of Windows or of an old Mac."""
    if b"\r" not in content:
        return content
    codes = np.frombuffer(content, np.uint8)
    lone = _where(lambda at: (codes[:-1][at] == _RETURN) & (codes[1:][at] != _NEWLINE), len(codes))
    if not lone.size and codes[-1] != _RETURN:
        return content.replace(b"\r", b"")  # Three times as fast as a search for two bytes.
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


class TextGrid:
    """The cells of UTF-8 text whose lines end in a line feed."""

    def __init__(self, content: bytes, separator: str) -> None:
        self._given_separator = separator
        if not separator.isascii():
            content = content.replace(separator.encode(), UNIT_SEPARATOR.encode())
        elif separator == " ":
            content = re.sub(rb"(?<! ) +$", b"", content, flags=re.MULTILINE)
        self._separator = ord(separator if separator.isascii() else UNIT_SEPARATOR)
        # Every cell lies between two bounds, and a whole word can be read from its start.
        ending = b"" if content.endswith(b"\n") else b"\n"
        self._content = b"".join([b"\n", content, ending, b"\0" * _WORD])
        self._bytes = np.frombuffer(self._content, np.uint8)[:-_WORD]
        self._has_quotes, self._has_spaces = b'"' in content, b" " in content
        self._long_cells: list[int] = []  # The start and end of each that holds a bound.
        self._bounds = self._find_bounds()
        self._first_cells = _where(
            lambda at: self._bytes.take(self._bounds[at]) == _NEWLINE, len(self._bounds)
        )
        self.widths: IntArray = np.diff(self._first_cells)

    def _find_bounds(self) -> IntArray:
        """The positions of the separators and line ends that stand outside quotes."""
        text = self._bytes
        bounds = _where(
            lambda at: (text[at] == self._separator) | (text[at] == _NEWLINE), len(text)
        )
        if self._separator == _SPACE:
            after_gap = np.isin(text[bounds - 1], [_SPACE, _NEWLINE])
            bounds = bounds[~after_gap | (text[bounds] == _NEWLINE)]
        if not self._has_quotes:
            return bounds

        def is_unclosed(at: slice) -> BoolArray:
            starts, ends = self._after_spaces(bounds[:-1][at] + 1), bounds[1:][at]
            inner = text.take(ends - 2)
            closed = (text.take(ends - 1) == _QUOTE) & (inner != _BACKSLASH)
            closed &= (inner != _QUOTE) & (ends - starts > 2) | (ends - starts == 2)
            return np.asarray((text.take(starts) == _QUOTE) & ~closed)

        unclosed = _where(is_unclosed, len(bounds) - 1)
        quoted = re.compile(
            rb'"(?:%b|%b)" *?(?=[\x%02x\n])' % (_DOUBLED_QUOTES, _ESCAPED_QUOTES, self._separator)
        )
        end = 0
        for start in self._after_spaces(bounds[unclosed] + 1).tolist():
            if start < end:
                continue
            if not (cell := quoted.match(self._content, start)):
                earlier = self._outside_long_cells(bounds[bounds < start])
                raise _unclosed_quote(int(np.count_nonzero(text[earlier] == _NEWLINE)))
            end = cell.end()
            self._long_cells += start, end
        return self._outside_long_cells(bounds)

    def _outside_long_cells(self, bounds: IntArray) -> IntArray:
        """A bound is outside if an even number of the cells' starts and ends lie up to it."""
        if not self._long_cells:
            return bounds
        return bounds.compress(np.searchsorted(self._long_cells, bounds, "right") % 2 == 0)

    def row_with_swallowed_rows(self) -> int | None:
        """The first row with a quoted cell that would be whole rows, if its quotes were stray."""
        for start, end in zip(self._long_cells[::2], self._long_cells[1::2], strict=True):
            if lines := self._content.count(_NEWLINE, start, end):
                row = int(self._line_ends.searchsorted(start)) - 1
                separators = self._content.count(self._separator, start, end)
                if 0 < separators == lines * (self.widths[row] - 1):
                    return row
        return None

    @cached_property
    def _line_ends(self) -> IntArray:
        return self._bounds[self._first_cells]

    @cached_property
    def _past_spaces(self) -> IntArray:
        """The position after each run of spaces."""
        is_space = self._bytes == _SPACE
        return np.flatnonzero(is_space[:-1] & ~is_space[1:]) + 1

    def _after_spaces(self, starts: IntArray) -> IntArray:
        if not self._has_spaces or not (padded := self._bytes[starts] == _SPACE).any():
            return starts
        moved, past_spaces = starts.copy(), self._past_spaces
        moved[padded] = past_spaces[np.searchsorted(past_spaces, starts[padded])]
        return moved

    def _text(self, cell: bytes) -> str:
        """A cell's text, without its quotes."""
        cell = cell.lstrip(b" ")
        if cell.startswith(b'"'):
            cell = cell.rstrip(b" ")[1:-1]
            if b'"' in cell:
                doubled = re.fullmatch(_DOUBLED_QUOTES, cell)
                cell = cell.replace(b'""' if doubled else b'\\"', b'"')
        return cell.decode().replace(chr(self._separator), self._given_separator)

    def row(self, index: int) -> list[str]:
        first, last = self._first_cells[index : index + 2]
        bounds = self._bounds[first : last + 1].tolist()
        cells = [self._content[a + 1 : b] for a, b in pairwise(bounds)]
        return [] if cells == [b""] else list(map(self._text, cells))

    def empty_rows(self) -> list[int]:
        """Nearly every row shows near its start or its end that it is not empty."""
        visible = _byte_set(_VISIBLE.replace(bytes([self._separator]), b""))
        bounds, first = self._bounds, self._first_cells
        rows = _where(
            lambda at: ~visible.take(self._bytes[1:].take(bounds.take(first[:-1][at]))),
            len(self.widths),
        )
        for offset in range(1, _WORD):
            before, end = bounds[first[rows]], bounds[first[rows + 1]]
            ahead, behind = np.minimum(before + 1 + offset, end), np.maximum(end - offset, before)
            rows = rows[~(visible[self._bytes[ahead]] | visible[self._bytes[behind]])]
        return [row for row in rows.tolist() if not any(map(text_of, self.row(row)))]

    def _spans(self, column: int, rows: range | IntArray) -> tuple[IntArray, IntArray]:
        """Where each row's cell starts and ends. A row that ends early has an empty cell."""
        at = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        first, widths = self._first_cells[at], self.widths[at]
        if isinstance(rows, range) and column < (width := widths.min()) == widths.max():
            bounds = self._bounds[first[0] : first[-1] + width + 1]
            return bounds[column:-1:width] + 1, bounds[column + 1 :: width].copy()
        ends = self._bounds[first + np.minimum(column + 1, widths)]
        return np.minimum(self._bounds[first + np.minimum(column, widths)] + 1, ends), ends

    def cells(self, column: int, rows: range | IntArray) -> Cells:
        """A column's texts come in the order in which they first occur."""
        found: list[bytes]
        if len(rows) < LONG:
            starts, ends = (part.tolist() for part in self._spans(column, rows))
            cells = [self._content[a:b] for a, b in zip(starts, ends, strict=True)]
            found = list(dict.fromkeys(cells))
            position = {cell: index for index, cell in enumerate(found)}
            codes = np.array([position[cell] for cell in cells], np.intp)
        elif few := self._few_short_cells(column, rows):
            codes, found = few
        else:
            coded = _in_arrow(self._bytes, *self._spans(column, rows), True).dictionary_encode()
            indices = np.frombuffer(coded.indices.buffers()[1], np.int32, len(coded))
            codes, found = indices[::2].astype(np.intp), coded.dictionary.to_pylist()
        return Cells(codes, list(map(self._text, found)))

    def _few_short_cells(
        self, column: int, rows: range | IntArray
    ) -> tuple[IntArray, list[bytes]] | None:
        words = np.ndarray(len(self._bytes), "<u8", self._content, strides=(1,))
        codes, found = np.empty(len(rows), np.int8), list[object]()
        for block in chunks(len(rows), _BLOCK):
            starts, ends = self._spans(column, rows[block])
            if (lengths := ends - starts).max() > _WORD:
                return None
            keys = words[starts] & _FIRST_BYTES.take(lengths)
            if not (few := few_distinct(keys, found)):
                return None
            codes[block], found = few
        return codes.astype(np.intp), np.array(found, "<u8").view(f"S{_WORD}").tolist()

    def numbers(
        self, column: int, rows: range | IntArray, mark: str | None, kept_as_text: FloatArray
    ) -> Cells | None:
        """`cells`, with those converted that are plain numbers, such as -1.5 or 2e-3.

        This is a short cut for long columns, which gives None where it does not apply. Numbers
        in `kept_as_text`, and those that a double may not hold exactly, are left as they are.
        """
        import pyarrow as pa

        numbers, plain = np.empty(len(rows)), np.empty(len(rows), bool)

        def convert(block: slice) -> None:
            starts, ends, valid = self._number_spans(column, rows[block])
            text = _with_point(self._bytes[starts[0] : ends[-1]], mark)
            cast = _in_arrow(text, starts - starts[0], ends - starts[0], valid).cast(pa.float64())
            numbers[block] = np.frombuffer(cast.buffers()[1], float, len(cast))[::2]
            plain[block] = valid & (np.abs(numbers[block]) < 2**53)

        try:
            in_threads(convert, chunks(len(rows), _BLOCK))
        except pa.ArrowInvalid:
            return None
        for code in kept_as_text:
            plain &= numbers != code
        if plain.all():
            return Cells(np.broadcast_to(-1, len(rows)), [], numbers=numbers)
        others, codes = np.flatnonzero(~plain), np.full(len(rows), -1)
        texts = self.cells(column, others + rows.start if isinstance(rows, range) else rows[others])
        codes[others] = texts.codes
        return Cells(codes, texts.values, numbers=numbers)

    def _number_spans(
        self, column: int, rows: range | IntArray
    ) -> tuple[IntArray, IntArray, BoolArray]:
        """The spans within any quotes, and which of them start and end as a plain number does."""
        starts, ends = self._spans(column, rows)
        starts = self._after_spaces(starts)
        if self._has_quotes:
            quoted = self._bytes[starts] == _QUOTE
            starts, ends = starts + quoted, ends - quoted
        valid = _NUMBER_STARTS.take(self._bytes.take(starts)) & _DIGITS.take(
            self._bytes.take(ends - 1)
        )
        return np.minimum(starts, ends), ends, valid & (starts < ends)


def _with_point(text: NDArray[np.uint8], mark: str | None) -> NDArray[np.uint8]:
    """The text with Arrow's decimal point for `mark`, and a comma, which it refuses, for others."""
    if mark == ".":
        return text
    swapped = (text == _POINT) | (text == _COMMA) if mark else text == _POINT
    return np.asarray(text ^ swapped * np.uint8(_POINT ^ _COMMA))


def _in_arrow(
    text: NDArray[np.uint8], starts: IntArray, ends: IntArray, valid: BoolArray | bool
) -> "pa.Array":
    """The cells at even positions of an Arrow array, with no copy: what lies between is null."""
    import pyarrow as pa

    offsets = np.stack([starts, ends], axis=1, dtype=np.int64)
    is_cell = np.zeros(offsets.shape, bool)
    is_cell[:, 0] = valid
    buffers = np.packbits(is_cell, bitorder="little"), offsets, text
    return pa.Array.from_buffers(
        pa.large_binary(), offsets.size - 1, list(map(pa.py_buffer, buffers))
    )


def _unclosed_quote(row: int) -> InputError:
    return InputError(
        tr(
            "Row {row} cannot be read. A cell that opens with a quote must end with one, and a "
            'quote within it is doubled: "a 5"" disk".',
            row=row,
        )
    )
