"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence

import python_calamine as calamine

from jeffreys.data.formats.decimal_marks import DecimalMarks
from jeffreys.data.formats.grids import SheetGrid, find_table, to_raw
from jeffreys.data.formats.headers import HEAD
from jeffreys.data.raw import Raw, ReadOptions, parsing, some
from jeffreys.data.spelling import is_number
from jeffreys.errors import InputError
from jeffreys.text import Message, option, tr

MAX_UNPACKED_BYTES = 10**9
MAX_CELLS = 30_000_000
_EMPTY, _NOTES, _DATA = range(3)  # What a sheet seems to hold.


def read_workbook(content: bytes, request: ReadOptions) -> Raw:
    request.allow_only("Excel/OpenDocument", "sheet", "decimal", "skip")
    notices: list[Message] = []
    with parsing(
        "Excel/OpenDocument",
        calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
    ):
        if content.startswith(b"PK"):
            _require_size(zipfile.ZipFile(io.BytesIO(content)))
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        has_merges = b"opendocument.spreadsheet" not in content[:200]
        sheet = _sheet(book, request, has_merges, notices)
    _require_cells(*(last + 1 for last in sheet.end or (0, 0)))
    # Truth values as text, since True and 1 are one key of a dict.
    rows: list[list[object]] = [
        [cell if type(cell) in (float, str, int) else _as_text(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    if has_merges:
        notices += _fill_merged(rows, sheet.merged_cell_ranges or [])
    grid = SheetGrid(rows)
    layout = find_table(grid, request)
    names = request.choose_columns(layout.header.names, layout.header.notices)
    columns = {column: grid.cells(column, layout.rows) for column in names}
    raw = to_raw(layout, columns, names, request, DecimalMarks(layout.samples, request.decimal, ""))
    raw.notices[:0] = notices
    return raw


def _as_text(cell: object) -> str:
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def _sheet(
    book: calamine.CalamineWorkbook, request: ReadOptions, merges: bool, notices: list[Message]
) -> calamine.CalamineSheet:
    if request.sheet is not None:
        name = book.sheet_names[request.choose_table(book.sheet_names)]
        return book.get_sheet_by_name(name, load_merged_cells=merges)
    shown = calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet
    visible = [sheet.name for sheet in book.sheets_metadata if (sheet.visible, sheet.typ) == shown]
    best, most = None, _EMPTY
    for name in visible:
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
        if (kind := _kind_of_sheet(sheet, request)) > most:
            best, most = sheet, kind
        if most == _DATA:
            break
    if best is None:
        raise InputError(tr("The workbook has no visible sheet with data."))
    if others := [name for name in visible if name != best.name]:
        notices.append(
            tr(
                "Read the sheet {name!r}, and not {others}. Choose another with {option}.",
                name=best.name,
                others=some(others),
                option=option("sheet", offers=others[:20]),
            )
        )
    return best


def _kind_of_sheet(sheet: calamine.CalamineSheet, request: ReadOptions) -> int:
    """Notes often come on a sheet before the data; they have no numbers, or not our columns."""
    if not sheet.height:
        return _EMPTY
    cells = [cell for row in sheet.to_python(nrows=HEAD) for cell in row]
    if request.columns:
        names = {cell.strip().casefold() for cell in cells if isinstance(cell, str)}
        return _DATA if names.issuperset(map(str.casefold, request.columns)) else _NOTES
    return _DATA if sheet.height > 1 and any(map(is_number, cells)) else _NOTES


def _fill_merged(
    rows: list[list[object]], ranges: Sequence[tuple[tuple[int, int], tuple[int, int]]]
) -> list[Message]:
    """A group's name is often merged down over its rows, but stored in the first alone."""
    filled = 0
    for (top, left), (bottom, right) in ranges:
        # Where nothing else stands in the second row, the merge is only a tall header.
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                if any(cell != "" for cell in row):
                    row[left], filled = rows[top][left], filled + 1
    notice = tr("Rows under a merged cell took its value: {n}.", n=filled)
    return [notice] if filled else []


def _require_size(archive: zipfile.ZipFile) -> None:
    """Before parsing, which takes memory for every cell up to the farthest, empty or not."""
    if (size := sum(part.file_size for part in archive.infolist())) > MAX_UNPACKED_BYTES:
        raise InputError(
            tr(
                "The workbook unpacks to {size:,} bytes; the limit is {limit:,}. Save the table "
                "as CSV or Parquet.",
                size=size,
                limit=MAX_UNPACKED_BYTES,
            )
        )
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            with archive.open(name) as part:
                stated = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            rows, columns = _extent(stated)
            if not stated or rows * columns > MAX_CELLS:
                # The stated range also counts cells that have a format and no value.
                cells = re.finditer(rb'<c r="([A-Z]+)(\d+)"[^>/]*>(?!</c>)', archive.read(name))
                _require_cells(*_extent(cell.groups() for cell in cells))


def _extent(cells: Iterable[Sequence[bytes]]) -> tuple[int, int]:
    """The last row and column among cell addresses, each given as its letters and its digits."""
    rows, last = 0, b""
    for letters, digits in cells:
        rows, last = max(rows, int(digits)), max(last, letters.rjust(3))
    return rows, sum((letter - 64) * 26**i for i, letter in enumerate(reversed(last.strip())))


def _require_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            tr(
                "A sheet spans {rows:,} rows and {columns:,} columns; the limit is {limit:,} "
                "cells. Look for a stray cell far from the table, or save it as CSV or Parquet.",
                rows=rows,
                columns=columns,
                limit=MAX_CELLS,
            )
        )
