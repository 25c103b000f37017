"""Delimited text as a grid of cells, and its columns as codes for their distinct cells."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from jeffreys.data import raw
from jeffreys.data.factors import few_distinct
from jeffreys.data.formats.quoting import unquoted
from jeffreys.data.formats.splitting import WORD, Bytes, Rows, TextBlock, split
from jeffreys.data.raw import Cells
from jeffreys.data.spelling import text_of
from jeffreys.data.threads import in_threads
from jeffreys.numerics.arrays import BoolArray, IntArray

if TYPE_CHECKING:
    import pyarrow as pa

UNIT_SEPARATOR = "\x1f"


class Part(NamedTuple):
    """Some rows by their indexes in a block, and where they stand among all that are read."""

    block: TextBlock
    rows: Rows
    at: slice


class ColumnReader(Protocol):
    """It is given each part of a column, in any order and from any thread, and then joins them."""

    def add(self, part: Part) -> None: ...

    def cells(self) -> Cells: ...


class TextGrid:
    """The cells of UTF-8 text whose lines end in a line feed."""

    def __init__(self, content: bytes, separator: str) -> None:
        self._given_separator = separator
        self._separator = separator if separator.isascii() else UNIT_SEPARATOR
        if not separator.isascii():
            content = content.replace(separator.encode(), UNIT_SEPARATOR.encode())
        elif separator == " ":
            content = re.sub(rb"(?<! ) +(?=\r?$)", b"", content, flags=re.MULTILINE)
        self._blocks = split(content, ord(self._separator))
        self._first_rows = [0, *accumulate(len(block.widths) for block in self._blocks)]
        self.widths: IntArray = np.concatenate([block.widths for block in self._blocks])

    def text(self, cell: bytes) -> str:
        return unquoted(cell).decode().replace(self._separator, self._given_separator)

    def row(self, index: int) -> list[str]:
        block = bisect_right(self._first_rows, index) - 1
        cells = self._blocks[block].row(index - self._first_rows[block])
        return [] if cells == [b""] else list(map(self.text, cells))

    def _numbered_blocks(self) -> Iterator[tuple[int, TextBlock]]:
        return zip(self._first_rows, self._blocks, strict=False)

    def empty_rows(self) -> list[int]:
        rows = (first + row for first, b in self._numbered_blocks() for row in b.maybe_empty)
        return [row for row in rows if not any(map(text_of, self.row(row)))]

    def row_with_swallowed_rows(self) -> int | None:
        """The first row with a quoted cell that would be whole rows, if its quotes were stray."""
        for first, block in self._numbered_blocks():
            if (row := block.row_with_swallowed_rows()) is not None:
                return first + row
        return None

    def cells(self, column: int, rows: Rows) -> Cells:
        """A column's texts come in the order in which they first occur."""
        return self.read([CodedColumn(self, column, rows)], rows)[0]

    def read(self, readers: Sequence[ColumnReader], rows: Rows) -> list[Cells]:
        """Several columns at once, so that each block passes through the cache only once."""

        def add(part: Part) -> None:
            for reader in readers:
                reader.add(part)

        in_threads(add, self._parts(rows), len(rows))
        return in_threads(lambda reader: reader.cells(), readers, len(rows))

    def _parts(self, rows: Rows) -> Iterator[Part]:
        starts = [bisect_right(rows, first - 1) for first in self._first_rows]
        for index, (first, block) in enumerate(self._numbered_blocks()):
            if len(own := rows[at := slice(*starts[index : index + 2])]):
                low, high = int(own[0]) - first, int(own[-1]) - first + 1
                is_run = high - low == len(own)
                yield Part(block, range(low, high) if is_run else np.subtract(own, first), at)


class CodedColumn:
    """A column as positions among its distinct cells, in the order in which those first occur.

    Python finds them in a short column, NumPy if they are few and short, and Arrow otherwise.
    """

    def __init__(self, grid: TextGrid, column: int, rows: Rows) -> None:
        self._grid, self._column, self._count = grid, column, len(rows)
        self._parts: list[Part] = []
        self._coded: dict[int, _Coded] = {}  # By the part's first row.
        self._needs_arrow = False

    def add(self, part: Part) -> None:
        self._parts.append(part)
        if self._needs_arrow:
            return
        distinct = _distinct if self._count < raw.LONG else _few_and_short
        if coded := distinct(part.block, *part.block.spans(self._column, part.rows)):
            self._coded[part.at.start] = coded
        else:
            self._needs_arrow = True

    def cells(self) -> Cells:
        self._parts.sort(key=lambda part: part.at.start)
        codes = np.empty(self._count, np.intp)
        found = self._coded_by_arrow(codes) if self._needs_arrow else self._merged(codes)
        return Cells(codes, list(map(self._grid.text, found)))

    def _merged(self, codes: IntArray) -> list[bytes]:
        """Fill in the codes from those of each part, and return the distinct cells."""
        position: dict[bytes, int] = {}
        for part in self._parts:
            coded = self._coded[part.at.start]
            common = [position.setdefault(cell, len(position)) for cell in coded.cells]
            np.take(common, coded.codes, out=codes[part.at], mode="clip")
        return list(position)

    def _coded_by_arrow(self, codes: IntArray) -> list[bytes]:
        """The same, for all parts at once."""
        import pyarrow as pa

        parts = self._parts
        chunks = [in_arrow(p.block.text, *p.block.spans(self._column, p.rows), True) for p in parts]
        coded = pa.chunked_array(chunks).dictionary_encode().chunks
        for part, own in zip(parts, coded, strict=True):
            codes[part.at] = np.frombuffer(own.indices.buffers()[1], np.int32, len(own))[::2]
        return list(coded[-1].dictionary.to_pylist())


class _Coded(NamedTuple):
    codes: NDArray[np.integer]
    cells: list[bytes]


def _distinct(block: TextBlock, starts: IntArray, ends: IntArray) -> _Coded:
    position: dict[bytes, int] = {}
    cells = block.between(starts.tolist(), ends.tolist())
    codes = [position.setdefault(cell, len(position)) for cell in cells]
    return _Coded(np.array(codes, np.intp), list(position))


def _few_and_short(block: TextBlock, starts: IntArray, ends: IntArray) -> _Coded | None:
    lengths = ends - starts
    if lengths.max() <= WORD and (few := few_distinct(block.as_integers(starts, lengths))):
        return _Coded(few[0], np.array(few[1], "<u8").view(f"S{WORD}").tolist())
    return None


def in_arrow(text: Bytes, starts: IntArray, ends: IntArray, valid: BoolArray | bool) -> "pa.Array":
    """The cells at even positions of an Arrow array, with no copy: what lies between is null."""
    import pyarrow as pa

    offsets = np.stack([starts, ends], axis=1, dtype=np.int64)
    is_cell = np.zeros(offsets.shape, bool)
    is_cell[:, 0] = valid
    buffers = np.packbits(is_cell, bitorder="little"), offsets, text
    return pa.Array.from_buffers(
        pa.large_binary(), offsets.size - 1, list(map(pa.py_buffer, buffers))
    )
