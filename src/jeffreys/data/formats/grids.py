"""The table in a grid of cells, as text files and workbooks have them."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from jeffreys.data import spelling
from jeffreys.data.factors import FEW_LEVELS, distinct, label
from jeffreys.data.formats.decimal_marks import DecimalMarks
from jeffreys.data.formats.headers import (
    HEAD,
    Header,
    Row,
    filled_cells,
    find_header,
    first_text,
    rows_named,
)
from jeffreys.data.raw import Cells, Raw, ReadOptions, some
from jeffreys.data.spelling import text_of
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import ROUNDING, IntArray
from jeffreys.text import Message, option, tr

_TOTAL = re.compile(
    r"((grand )?totals?|sum|mean|average|summe|gesamt\w*|mittelwert|durchschnitt):?", re.IGNORECASE
)
_STATISTIC = re.compile(
    rf"{_TOTAL.pattern}|(n|count|anzahl|s[de]m?|st(an)?d\w*[. ]*\w*\.?|varian\w+|median"
    r"|m(in|ax)\w*):?",
    re.IGNORECASE,
)
_FOOTER_ROWS = 20  # The most rows of notes, and of totals, that are sought below a table.
_ROWS_FOR_A_MEAN = 5  # Among fewer rows, one may well equal the mean of the others by chance.


class Grid(Protocol):
    """Rows of cells. `widths` counts each row's cells, empty ones included."""

    widths: IntArray

    def row(self, index: int) -> Row: ...

    def empty_rows(self) -> list[int]: ...

    def cells(self, column: int, rows: range | IntArray) -> Cells: ...


class SheetGrid:
    """A grid whose rows are at hand, and equally long."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows, self.widths = rows, np.array(list(map(len, rows)), np.intp)

    def row(self, index: int) -> Row:
        return self._rows[index]

    def empty_rows(self) -> list[int]:
        return [index for index, row in enumerate(self._rows) if not any(map(text_of, row))]

    def cells(self, column: int, rows: range | IntArray) -> Cells:
        return Cells(*distinct(np.array([self._rows[row][column] for row in rows], dtype=object)))


class TableLayout(NamedTuple):
    """A table's header, the indexes of its rows of data, and the first cells of each column."""

    header: Header
    rows: range | IntArray
    samples: list[list[object]]


def find_table(
    grid: Grid, request: ReadOptions, separator: str = "", from_r: bool = False
) -> TableLayout:
    """The table in a text file or, with no separator, in a sheet.

    `from_r` says that the text is quoted as R quotes it.
    """
    empty = grid.empty_rows()
    filled = _without(range(request.skip or 0, len(grid.widths)), empty)
    head = {int(index): grid.row(index) for index in filled[:HEAD]}
    header = find_header(head, request)
    names, notices = header.names, header.notices
    rows = _without(range(header.end, len(grid.widths)), empty)
    if not len(rows):
        raise InputError(tr("The file has a header, but no rows of data."))
    if skipped := sum(index >= header.end and bool(grid.row(index)) for index in empty):
        notices.append(tr("Empty rows skipped: {n}.", n=skipped))
    if _has_row_names(grid, rows, len(names), separator, from_r):
        names.insert(0, "")
        notices.append(
            tr(
                "The header is one cell short, so the first column was taken as row names, as R "
                "writes them."
            )
        )
    if len(filled_cells(names)) > 1:
        end = _before_totals(grid, rows[: _before_notes(grid, rows)])
        if end < len(rows):
            notices.append(
                tr(
                    "Skipped {rows} (below the data): {start!r}.",
                    rows=rows_named(int(rows[end]), int(rows[-1])),
                    start=first_text(grid.row(rows[end])),
                )
            )
            rows = rows[:end]
    notices += _check_widths(grid, rows, names, separator)
    first = [head.get(index) or grid.row(index) for index in rows[:HEAD]]
    samples = [[row[c] for row in first if c < len(row)] for c in range(len(names))]
    return TableLayout(header, rows, samples)


def to_raw(
    layout: TableLayout,
    columns: dict[int, Cells],
    names: dict[int, str],
    request: ReadOptions,
    marks: DecimalMarks,
) -> Raw:
    """The chosen columns, without those that have neither a name nor a value."""
    rows = layout.rows
    numbers = range(rows.start + 1, rows.stop + 1) if isinstance(rows, range) else rows + 1
    kept = {
        names[column]: cells
        for column, cells in columns.items()
        if layout.header.names[column]
        or request.columns
        or cells.numbers is not None
        or cells.texts is not None
        or any(map(text_of, cells.values))
    }
    by_name = {
        name: _decimal_mark(name, cells, numbers, marks, request) for name, cells in kept.items()
    }
    return Raw(dict(kept), numbers, layout.header.notices, by_name)


def _decimal_mark(
    name: str, cells: Cells, rows: range | IntArray, marks: DecimalMarks, request: ReadOptions
) -> str:
    """Among many labels, one such as 1.234 is no reason to ask the user for it."""
    if cells.texts is not None or request.many_labels(name, cells.values[: 2 * FEW_LEVELS]):
        return marks.unanimous or "."
    return marks.for_column(name, cells, rows)


def _without(rows: range, empty: Sequence[int]) -> range | IntArray:
    """A range stays one if the empty rows lie at its ends."""
    gone = {index for index in empty if index in rows}
    while rows and rows[-1] in gone:
        gone.remove(rows[-1])
        rows = rows[:-1]
    return (
        np.delete(np.arange(rows.start, rows.stop), [i - rows.start for i in gone])
        if gone
        else rows
    )


def _has_row_names(
    grid: Grid, rows: range | IntArray, names: int, separator: str, from_r: bool
) -> bool:
    """R's write.table leaves out the header cell over its row names, which all differ."""
    if any(grid.widths[index] != names + 1 for index in rows[:HEAD]):
        return False
    first = [grid.row(index) for index in rows[:HEAD]]
    labels = [text_of(row[0]) for row in first]
    if len(set(labels)) < len(labels) or not any(text_of(row[-1]) for row in first):
        return False
    # Between commas, the extra cell may come from a decimal comma that lacks its quotes.
    counted = labels == [str(number + 1) for number in range(len(labels))]
    return from_r or ((counted or separator != ",") and all(text_of(row[-1]) for row in first))


def _before_notes(grid: Grid, rows: range | IntArray) -> int:
    """How many rows remain without the lone words that follow an empty row."""
    end = len(rows)
    for at in islice(range(len(rows) - 1, 0, -1), _FOOTER_ROWS):
        (column, text), *others = filled_cells(grid.row(rows[at])).items()
        if others or spelling.is_number(text) or _occurs(grid, rows[:at], column, text):
            break
        if rows[at] - rows[at - 1] > 1:
            end = at
    return end


def _occurs(grid: Grid, rows: range | IntArray, column: int, text: str) -> bool:
    return any(
        text_of(cell) == text for row in rows[:HEAD] for cell in grid.row(row)[column : column + 1]
    )


def _before_totals(grid: Grid, rows: range | IntArray) -> int:
    """How many rows remain without a closing block of statistics that includes a true total."""
    totals: list[Row] = []
    ends: list[tuple[int, list[Row]]] = []
    columns = set[int]()
    for at in islice(range(len(rows) - 1, 1, -1), _FOOTER_ROWS):
        cells = filled_cells(row := grid.row(rows[at]))
        words = {c: text for c, text in cells.items() if _STATISTIC.fullmatch(text)}
        columns = columns.intersection(words) if ends else set(words)
        if not columns or _occurs(grid, rows[:at], min(columns), words[min(columns)]):
            break
        totals += [row] * any(map(_TOTAL.fullmatch, words.values()))
        ends.append((at, totals.copy()))
    # The last row of data may itself be named like a statistic, as Max and Minna are.
    matching = (at for at, below in ends[::-1] if any(_sums_up(r, grid, rows[:at]) for r in below))
    return next(matching, len(rows))


def _sums_up(row: Row, grid: Grid, above: range | IntArray) -> bool:
    """Whether each of its numbers is the sum or the mean of those above, to its last digit."""

    def matches(column: int, cells: Cells, mark: str) -> bool:
        stated = spelling.number(row[column], mark)
        values = spelling.numbers(cells.values, mark)[cells.codes]
        values = values[np.abs(values) < 1e300]
        if not values.size or not np.isfinite(stated):
            return False
        targets = [values.sum(), *[values.mean()] * (values.size >= _ROWS_FOR_A_MEAN)]
        decimals = -int(Decimal(label(stated) or 0).as_tuple().exponent)
        return bool(np.isclose(targets, stated, ROUNDING, 0.5 * 10.0 ** -max(decimals, 0)).any())

    columns = {c: grid.cells(c, above) for c, cell in enumerate(row) if spelling.is_number(cell)}
    return bool(columns) and all(
        matches(c, cells, ".") or matches(c, cells, ",") for c, cells in columns.items()
    )


def _check_widths(
    grid: Grid, rows: range | IntArray, names: Sequence[str], separator: str
) -> list[Message]:
    """Refuse a row with more cells than the header, and name the rows that have fewer."""
    widths = grid.widths[slice(rows.start, rows.stop) if isinstance(rows, range) else rows]
    for at in np.flatnonzero(widths > len(names)):
        if extra := filled_cells(grid.row(rows[at])[len(names) :]):
            raise InputError(
                tr(
                    "Row {row} has {cells} cells, but the header has {names}. Put a cell that "
                    "holds {character!r} in quotes, or give every column a name. If the file was "
                    "misread, set {separator} or {skip}.",
                    row=int(rows[at]) + 1,
                    cells=len(names) + max(extra) + 1,
                    names=len(names),
                    character=separator,
                    separator=option("separator"),
                    skip=option("skip"),
                )
            )
    short = [int(rows[at]) + 1 for at in np.flatnonzero(widths <= max(filled_cells(names)))[:6]]
    if short and separator == " ":
        raise InputError(
            tr(
                "Row {row} has fewer cells than the header, and spaces do not show which is "
                "missing. Write NA in its place.",
                row=short[0],
            )
        )
    notice = tr(
        "Where rows end early, their last cells were taken as missing: rows {rows}.",
        rows=some(short),
    )
    return [notice] if short else []
