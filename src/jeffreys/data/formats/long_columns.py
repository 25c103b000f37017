"""Short cuts for long columns of delimited text whose cells mostly differ.

Plain cells, which need no tidying, are converted at once. The others are coded, as those of a short
column are, so that the result is the same.
"""

from typing import TYPE_CHECKING

import numpy as np

from jeffreys.data import raw, spelling
from jeffreys.data.factors import FEW_LEVELS
from jeffreys.data.formats.splitting import Bytes, Rows, TextBlock
from jeffreys.data.formats.text_grid import CodedColumn, ColumnReader, Part, TextGrid, in_arrow
from jeffreys.data.raw import Cells, ReadOptions, sampled_rows
from jeffreys.data.spelling import text_of
from jeffreys.data.tidying import missing_numbers
from jeffreys.numerics.arrays import BoolArray

if TYPE_CHECKING:
    import pyarrow as pa

_POINT, _COMMA, _PLUS, _ZERO, _NINE = b".,+09"


def read_columns(
    grid: TextGrid, rows: Rows, names: dict[int, str], mark: str | None, request: ReadOptions
) -> dict[int, Cells]:
    """The named columns. `mark` is the decimal mark by which any plain number may be read."""
    is_long = len(rows) >= raw.LONG
    sampled = [grid.row(rows[index]) for index in sampled_rows(len(rows))] if is_long else []
    with_point = _WithDecimalPoint(mark)

    def reader(column: int, name: str) -> ColumnReader:
        sample = {row[column] for row in sampled if column < len(row)}
        if request.keep_texts and request.many_labels(name, sample):
            return _TextColumn(grid, column, rows, request.for_column(name))
        is_measured = len(sample) > FEW_LEVELS and any(map(spelling.is_number, sample))
        if is_measured and name not in request.labels:
            return _NumberColumn(grid, column, rows, request.for_column(name), with_point)
        return CodedColumn(grid, column, rows)

    readers = [reader(column, name) for column, name in names.items()]
    return dict(zip(names, grid.read(readers, rows), strict=True))


def _others(grid: TextGrid, column: int, rows: Rows, plain: BoolArray) -> Cells:
    """The cells that are not plain, with the code -1 for those that are."""
    others = np.flatnonzero(~plain)
    cells = grid.cells(column, others + rows.start if isinstance(rows, range) else rows[others])
    return cells.placed(others, len(rows))


class _WithDecimalPoint:
    """A block's text as Arrow must see it, which knows only the decimal point.

    If `mark` is a comma, points and commas change places. If it is unknown, points become commas,
    so that Arrow refuses any fraction.
    """

    def __init__(self, mark: str | None) -> None:
        self._mark, self._known = mark, dict[TextBlock, Bytes]()

    def __call__(self, block: TextBlock) -> Bytes:
        text = block.text
        if self._mark != "." and block not in self._known:
            swapped = (text == _POINT) | (text == _COMMA) if self._mark else text == _POINT
            # The exclusive or with both characters turns either into the other.
            self._known[block] = text ^ swapped.view(np.uint8) * np.uint8(_POINT ^ _COMMA)
        return self._known.get(block, text)


class _NumberColumn:
    """A column of plain numbers, such as -1.5 or 2e-3, and of missing values.

    Codes for a missing value, and numbers that a double may not hold exactly, are not plain. A
    column that turns out to hold anything else is coded as a whole.
    """

    def __init__(
        self, grid: TextGrid, column: int, rows: Rows, request: ReadOptions, text: _WithDecimalPoint
    ) -> None:
        self._grid, self._column, self._rows, self._text = grid, column, rows, text
        self._numeric_codes = missing_numbers(request)
        self._codes = set(map(text_of, request.missing))
        self._numbers, self._plain = np.empty(len(rows)), np.empty(len(rows), bool)
        self._has_words = False

    def add(self, part: Part) -> None:
        import pyarrow as pa

        if self._has_words:
            return
        text = self._text(part.block)
        starts, ends = part.block.inner_spans(self._column, part.rows)
        first, last = text.take(starts), text.take(ends - 1)
        # A number starts with a sign, a point or a digit, all from + to 9, and ends in a digit.
        plain = (starts < ends) & (first >= _PLUS) & (last >= _ZERO)
        plain &= np.maximum(first, last) <= _NINE
        try:
            cast = in_arrow(text, starts, ends, plain).cast(pa.float64())
        except pa.ArrowInvalid:
            self._has_words = True
            return
        numbers = self._numbers[part.at]
        numbers[:] = np.frombuffer(cast.buffers()[1], float, len(cast))[::2]
        for code in self._numeric_codes:
            plain &= numbers != code
        self._plain[part.at] = plain & (np.abs(numbers) < 2**53)

    def cells(self) -> Cells:
        if not self._has_words:
            cells = _others(self._grid, self._column, self._rows, self._plain)
            if all(
                spelling.is_blank_or_missing(v) or text_of(v) in self._codes for v in cells.values
            ):
                return cells._replace(numbers=self._numbers)
        return self._grid.cells(self._column, self._rows)


class _TextColumn:
    """A column of many different labels, such as times or identifiers."""

    def __init__(self, grid: TextGrid, column: int, rows: Rows, request: ReadOptions) -> None:
        self._grid, self._column, self._rows, self._request = grid, column, rows, request
        self._texts: dict[int, pa.Array] = {}
        self._plain = np.empty(len(rows), bool)

    def add(self, part: Part) -> None:
        import pyarrow as pa

        from jeffreys.data.formats.plain_labels import plain_labels

        starts, ends = part.block.inner_spans(self._column, part.rows)
        cells = in_arrow(part.block.text, starts, ends, True).drop_null().view(pa.large_string())
        self._texts[part.at.start], self._plain[part.at] = plain_labels(cells, self._request)

    def cells(self) -> Cells:
        import pyarrow as pa

        texts = pa.chunked_array([self._texts[start] for start in sorted(self._texts)])
        return _others(self._grid, self._column, self._rows, self._plain)._replace(texts=texts)
