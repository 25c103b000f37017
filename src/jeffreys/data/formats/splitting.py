"""Splitting delimited text into rows and cells, by their positions in its bytes.

Long text is split in blocks of whole rows, whose arrays stay in the processor's cache. A line
ends in a line feed, which may follow a carriage return.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from jeffreys.data.formats.quoting import byte_set, enclosing_quotes
from jeffreys.data.threads import in_threads
from jeffreys.numerics.arrays import IntArray, chunks

Rows = range | IntArray
Bytes = NDArray[np.uint8]

WORD = 8  # Bytes. A cell that is no longer can be read as one integer.
# A block is about the size of the cache, unless that leaves too few rows to repay a call of NumPy.
_BLOCK_BYTES, _FEWEST_ROWS = 3 * 2**19, 4096
_HEAD_BYTES = 2**18  # They show how long a row is.
_NEWLINE, _RETURN, _SPACE, _QUOTE = b'\n\r "'
# Bytes that belong to no quote or padding: printable ASCII, and the first bytes of most letters.
_VISIBLE = bytes([*range(0x23, 0x7F), *range(0xC3, 0xE2), *range(0xE4, 0xEF)])
_FIRST_BYTES = np.array([256**count - 1 for count in range(WORD + 1)], np.uint64)


def without_lone_returns(content: bytes) -> bytes:
    """The text with line feeds for the line ends of an old Mac."""
    if b"\r" not in content:
        return content
    text = np.frombuffer(content, np.uint8)
    lone = (
        ((text[:-1][at] == _RETURN) & (text[1:][at] != _NEWLINE)).any()
        for at in chunks(len(text), 2**17)
    )
    if text[-1] == _RETURN or any(lone):
        return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def split(content: bytes, separator: int) -> list["TextBlock"]:
    quotes = enclosing_quotes(content, separator)

    def block(span: tuple[int, int]) -> TextBlock:
        return TextBlock(content, *span, separator, quotes[slice(*quotes.searchsorted(span))])

    return in_threads(block, pairwise([0, *_cuts(content, quotes), len(content)]), len(content))


def _cuts(content: bytes, quotes: IntArray) -> Iterator[int]:
    """The starts of rows at which further blocks begin."""
    head = content[:_HEAD_BYTES]
    position = size = max(_BLOCK_BYTES, _FEWEST_ROWS * len(head) // (head.count(b"\n") + 1))
    while (end := content.find(b"\n", position, -1)) >= 0:
        if (before := int(quotes.searchsorted(end))) % 2:
            position = int(quotes[before])
        else:
            yield end + 1
            position = end + 1 + size


class TextBlock:
    """The cells of the rows in `content[start:stop]`, whose enclosing `quotes` are given.

    Every cell lies between two bounds, which are the separators and line ends outside quotes.
    """

    def __init__(
        self, content: bytes, start: int, stop: int, separator: int, quotes: IntArray
    ) -> None:
        self._separator = separator
        self._has_quotes, self._has_spaces, has_returns = (
            content.find(byte, start, stop) >= 0 for byte in (_QUOTE, _SPACE, _RETURN)
        )
        ending = b"" if content.endswith(b"\n", start, stop) else b"\n"
        parts = b"\n", memoryview(content)[start:stop], ending, bytes(WORD)
        self._padded = np.concatenate([np.frombuffer(part, np.uint8) for part in parts])
        self.text: Bytes = self._padded[:-WORD]
        bounds, self._quoted_line_ends = self._find_bounds(quotes + (1 - start), has_returns)
        first_cells = np.flatnonzero(self.text.take(bounds) == _NEWLINE)
        line_ends, steps = bounds.take(first_cells), np.diff(first_cells)
        # What lies between a carriage return and its line feed is no cell.
        widths = steps - (self.text.take(line_ends[1:] - 1) == _RETURN) if has_returns else steps
        is_regular = steps.min() == steps.max() and widths.min() == widths.max()
        # The number of bounds in each row, if the rows are all alike.
        self._step = int(steps[0]) if is_regular else None
        # These are kept for all blocks, and would take more memory than the text.
        dtype = np.int32 if len(self.text) < 2**31 else np.int64
        self._bounds, self._first_cells = bounds.astype(dtype), first_cells.astype(dtype)
        self.widths = widths.astype(dtype)
        self.maybe_empty = self._rows_that_may_be_empty(line_ends)

    def _find_bounds(self, quotes: IntArray, has_returns: bool) -> tuple[IntArray, IntArray]:
        """The positions of the bounds, and those of the line feeds within quotes."""
        text, quoted_line_ends = self.text, np.empty(0, np.intp)
        is_bound = (text == self._separator) | (is_line_end := text == _NEWLINE)
        if has_returns:
            is_bound |= text == _RETURN
        if self._separator == _SPACE:
            is_bound[1:] &= (text[1:] != _SPACE) | ~is_bound[:-1]
        if len(quotes):
            is_inside = np.zeros(len(quotes) + 1, bool)
            is_inside[1::2] = True
            quoted = is_inside.repeat(np.diff(quotes, prepend=0, append=len(text)))
            quoted_line_ends = np.flatnonzero(is_line_end & quoted)
            is_bound &= ~quoted
        return np.flatnonzero(is_bound), quoted_line_ends

    def _rows_that_may_be_empty(self, line_ends: IntArray) -> list[int]:
        """Nearly every row shows near its start or its end that it is not empty."""
        text, visible = self.text, byte_set(_VISIBLE.replace(bytes([self._separator]), b""))
        first = line_ends[:-1] + 1
        if self._has_quotes:
            first += text.take(first) == _QUOTE
        rows = np.flatnonzero(~visible.take(text.take(first)))
        for offset in range(1, WORD if len(rows) else 0):
            before, end = line_ends[rows], line_ends[rows + 1]
            ahead, behind = np.minimum(before + 1 + offset, end), np.maximum(end - offset, before)
            rows = rows[~(visible[text[ahead]] | visible[text[behind]])]
        return list(rows.tolist())

    def between(self, starts: list[int], ends: list[int]) -> list[bytes]:
        text = self.text.data
        return [text[start:end].tobytes() for start, end in zip(starts, ends, strict=True)]

    def row(self, index: int) -> list[bytes]:
        first = self._first_cells[index]
        bounds = self._bounds[first : first + self.widths[index] + 1]
        return self.between((bounds[:-1] + 1).tolist(), bounds[1:].tolist())

    def spans(self, column: int, rows: Rows) -> tuple[IntArray, IntArray]:
        """Where each row's cell starts and ends. A row that ends early has an empty cell."""
        if isinstance(rows, range) and self._step and column < self.widths[0]:
            bounds = self._bounds[rows.start * self._step + column : rows.stop * self._step + 1]
            before, after = bounds[: -1 : self._step], bounds[1 :: self._step]
            return before.astype(np.intp) + 1, after.astype(np.intp)
        at = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        first, widths = self._first_cells[at], self.widths[at]
        ends = self._bounds[first + np.minimum(column + 1, widths)].astype(np.intp)
        return np.minimum(self._bounds[first + np.minimum(column, widths)] + 1, ends), ends

    def inner_spans(self, column: int, rows: Rows) -> tuple[IntArray, IntArray]:
        """The spans after any spaces, and without one byte at each end if the first is a quote."""
        starts, ends = self.spans(column, rows)
        if self._has_spaces and (padded := self.text.take(starts) == _SPACE).any():
            starts[padded] = self._past_spaces[self._past_spaces.searchsorted(starts[padded])]
        if self._has_quotes:
            quoted = self.text.take(starts) == _QUOTE
            starts, ends = starts + quoted, ends - quoted
        return np.minimum(starts, ends), ends

    @cached_property
    def _past_spaces(self) -> IntArray:
        """The position after each run of spaces."""
        is_space = self.text == _SPACE
        return np.flatnonzero(is_space[:-1] & ~is_space[1:]) + 1

    def as_integers(self, starts: IntArray, lengths: IntArray) -> NDArray[np.uint64]:
        """Cells of at most `WORD` bytes, each as the integer whose bytes they are."""
        words = np.ndarray(len(self.text), "<u8", self._padded, strides=(1,))
        return np.asarray(words[starts] & _FIRST_BYTES.take(lengths))

    def row_with_swallowed_rows(self) -> int | None:
        """The first row with a quoted cell that would be whole rows, if its quotes were stray."""
        cells = np.unique(self._bounds.searchsorted(self._quoted_line_ends))
        rows = self._first_cells.searchsorted(cells) - 1
        texts = self.between((self._bounds[cells - 1] + 1).tolist(), self._bounds[cells].tolist())
        for row, text in zip(rows.tolist(), texts, strict=True):
            separators = text.strip(b" ").count(self._separator)
            if 0 < separators == text.count(_NEWLINE) * (self.widths[row] - 1):
                return int(row)
        return None
