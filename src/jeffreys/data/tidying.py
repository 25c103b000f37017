"""From a file's cells to columns of numbers and of labels, with a notice of each change."""

import re
from collections.abc import Iterable, Set
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from jeffreys.data import spelling
from jeffreys.data.factors import Factor, label, recode
from jeffreys.data.raw import Cells, Raw, ReadOptions, some
from jeffreys.data.spelling import clean, text_of
from jeffreys.data.threads import in_threads
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray
from jeffreys.text import Message, join, option, tr

Column = Factor | NDArray[np.generic]


def taken_as_missing(name: str, cells: Cells, absent: BoolArray) -> list[Message]:
    """The notice for the values that `absent` marks, if there are any."""
    if not absent.any():
        return []
    return [
        tr(
            "Cells of column {name!r} taken as missing: {n} ({values}).",
            name=name,
            n=int(np.sum(np.append(absent, False)[cells.codes] * cells.weights)),
            values=some(map(label, compress(cells.values, absent))),
        )
    ]


def tidy(raw: Raw, request: ReadOptions) -> dict[str, Column]:
    """Each column as numbers or as a factor. The notices are added to those of `raw`.

    A factor leaves out the rows that `Cells.texts` holds.
    """
    if not len(raw.rows) or not raw.columns:
        raise InputError(tr("The file has a header, but no rows of data."))
    # Each column collects its own notices, so that their order does not depend on the threads.
    apart = {name: replace(raw, notices=[]) for name in raw.columns}
    tidied = in_threads(lambda name: _tidied(name, apart[name], request), apart, len(raw.rows))
    columns = dict(zip(apart, tidied, strict=True))
    raw.notices += [notice for own in apart.values() for notice in own.notices]
    for name in request.numbers:
        column = columns.get(name)
        if isinstance(column, np.ndarray) and column.dtype.kind == "f" and np.isinf(column).any():
            raise InputError(
                tr(
                    "Column {name!r} is infinite in row {row}. Correct that cell or, if it "
                    "stands for a missing value, pass {option}.",
                    option=option("missing", "inf"),
                    name=name,
                    row=int(raw.rows[int(np.isinf(column).argmax())]),
                )
            )
    return columns


def _tidied(name: str, raw: Raw, request: ReadOptions) -> Column:
    own, request = request.settings.get(name), request.for_column(name)
    if isinstance(cells := raw.columns[name], Cells):
        column = _from_cells(name, cells, raw, request)
    else:
        column = _without_codes(name, cells, request, raw.notices)
    return own.as_factor(name, column) if own and own.holds_labels else column


def missing_numbers(request: ReadOptions) -> FloatArray:
    """The user's codes for a missing value that are numbers."""
    codes = [spelling.number(code, mark) for code in request.missing for mark in ".,"]
    # A point, unless the code can only be read with a decimal comma.
    read = np.where(np.isnan(codes[::2]), codes[1::2], codes[::2])
    return read[~np.isnan(read)]


def _without_codes(
    name: str, array: NDArray[np.generic], request: ReadOptions, notices: list[Message]
) -> NDArray[np.generic]:
    if array.dtype.kind not in "iuf" or not request.missing:
        return array
    codes = missing_numbers(request)
    absent = np.isin(array, codes.astype(array.dtype) if array.dtype.kind == "f" else codes)
    found, positions = np.unique(array[absent], return_inverse=True)
    notices += taken_as_missing(name, Cells(positions, list(found)), np.ones(len(found), bool))
    return np.where(absent, np.nan, array) if found.size else array


def _from_cells(name: str, cells: Cells, raw: Raw, request: ReadOptions) -> Column:
    mark = raw.marks.get(name, ".")
    numbers = spelling.numbers(cells.values, mark)
    unread = np.flatnonzero(np.isnan(numbers))
    words = [text_of(cells.values[index]) for index in unread.tolist()]
    codes = {*map(text_of, request.missing), *["NA"] * raw.bare_na} - {""}
    absent = np.isin(numbers, missing_numbers(request))
    absent[unread[_among(words, codes)]] = True
    is_customary = _among(map(str.casefold, words), spelling.MISSING_WORDS)
    strays = unread[~(absent[unread] | is_customary | _among(words, {""}))]
    typed_as_text = cells.texts is not None or not (name in raw.marks or name in request.numbers)
    if strays.size or typed_as_text or _loses_labels(name, cells, numbers, request):
        if strays.size and not typed_as_text:
            _report_words(name, cells, strays, numbers, raw, request)
        raw.notices += taken_as_missing(name, cells, absent)
        return _as_labels(name, cells, absent, request, raw.notices)
    absent[unread[is_customary]] = True
    raw.notices += taken_as_missing(name, cells, absent)
    _report_thousands(name, cells, mark, absent, raw.notices)
    by_code = np.append(np.where(absent, np.nan, numbers), np.nan)
    if cells.numbers is None:
        if (whole := _integers_if_whole(by_code[:-1])).dtype.kind == "i" and cells.codes.min() >= 0:
            return whole.take(cells.codes)
        return _integers_if_whole(by_code.take(cells.codes))
    if not cells.values:
        return _integers_if_whole(cells.numbers)
    return np.where(cells.codes < 0, cells.numbers, by_code[cells.codes])


def _among(words: Iterable[str], known: Set[str]) -> BoolArray:
    return np.fromiter(map(known.__contains__, words), bool)


def _integers_if_whole(column: FloatArray) -> NDArray[np.generic]:
    for part in (column[:1000], column):  # Most fractions show in the first rows.
        if not ((part == np.floor(part)).all() and np.abs(part).max(initial=0) < 2**53):
            return column
    return column.astype(np.int64)


def _loses_labels(name: str, cells: Cells, numbers: FloatArray, request: ReadOptions) -> bool:
    """Whether as numbers, identifiers would run together: long ones, or 1.1 and 1.10."""
    if name in request.numbers:
        return False
    if any(
        text_of(cells.values[i]).isdigit() for i in np.flatnonzero(abs(numbers) >= 2**53).tolist()
    ):
        return True
    known = ~np.isnan(numbers)
    if name not in request.labels or (different := len(np.unique(numbers[known]))) == known.sum():
        return False
    spellings = {re.sub(r"[.,]0*$", "", text_of(cell)) for cell in compress(cells.values, known)}
    return len(spellings) > different


def _report_words(
    name: str,
    cells: Cells,
    strays: IntArray,
    numbers: FloatArray,
    raw: Raw,
    request: ReadOptions,
) -> None:
    """Refuse a word where numbers are needed; point it out where it looks like a slip."""
    if name not in request.numbers and (name in request.labels or np.isnan(numbers).all()):
        return
    words = np.isin(cells.codes, strays)
    first = int(words.argmax())
    word, row = text_of(cells.values[cells.codes[first]])[:60], int(raw.rows[first])
    if name in request.numbers:
        if all(clean(str(cells.values[i])).casefold() in ("true", "false") for i in strays):
            return
        if spelling.is_number(word):
            advice = [
                tr(
                    "If the file's decimal mark was misjudged, set {option}.",
                    option=option("decimal"),
                )
            ]
        else:
            advice = [
                tr(
                    "Correct that cell or, if it stands for a missing value, name it with "
                    "{option}.",
                    option=option("missing"),
                )
            ]
        if first == 0 and words.sum() == 1:
            advice.append(tr("If that row belongs to the header, delete it."))
        problem = tr(
            "Column {name!r} must hold numbers, but row {row} holds {word!r}.",
            name=name,
            row=row,
            word=word,
        )
        raise InputError(join([problem, *advice], " "))
    if np.append(~np.isnan(numbers), 0)[cells.codes].mean() > 0.5:
        raw.notices.append(
            tr(
                "Column {name!r} is read as text, since row {row} holds {word!r}.",
                name=name,
                row=row,
                word=word,
            )
        )


def _report_thousands(
    name: str, cells: Cells, mark: str, absent: BoolArray, notices: list[Message]
) -> None:
    other = spelling.OTHER_MARK[mark]
    grouped = (c for c in compress(cells.values, ~absent) if type(c) is str and other in c)
    if cell := next(grouped, None):
        notices.append(
            tr(
                "In column {name!r}, {other!r} separates thousands, as in {cell!r}.",
                name=name,
                other=other,
                cell=clean(cell),
            )
        )


def _tidy_label(value: object) -> object:
    return clean(value) if isinstance(value, str) else value


def _tidying_merges_labels(cells: Cells, tidied: list[object]) -> bool:
    """Whether labels that differed are equal once they are tidied."""
    labels = set(tidied) - {None, ""}
    if len(labels) < len(set(compress(cells.values, tidied))):
        return True
    if cells.texts is None:
        return False
    import pyarrow as pa
    import pyarrow.compute as pc

    changed = [new for old, new in zip(cells.values, tidied, strict=True) if new and new != old]
    return bool(pc.any(pc.is_in(cells.texts, pa.array(changed, cells.texts.type))).as_py())


def _as_labels(
    name: str, cells: Cells, absent: BoolArray, request: ReadOptions, notices: list[Message]
) -> Factor:
    values = list(map(_tidy_label, cells.values))
    padded = values != list(cells.values)
    for index in np.flatnonzero(absent).tolist():
        values[index] = None
    if padded and _tidying_merges_labels(cells, values):
        notices.append(
            tr("In column {name!r}, labels that differ only in padding were merged.", name=name)
        )
    gone = set(map(text_of, [*request.missing, *compress(cells.values, absent)]))
    declared = [_tidy_label(value) for value in cells.declared if text_of(value) not in gone]
    return recode(cells.codes, values, declared, cells.ordinal)
