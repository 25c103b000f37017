"""Which of a grid's first rows names the columns.

A row that looks like data is never skipped. Where no row can be the header by that rule, the
user is asked to name it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from jeffreys.data import spelling
from jeffreys.data.raw import ReadOptions
from jeffreys.data.spelling import text_of
from jeffreys.errors import InputError
from jeffreys.text import Message, option, tr

Row = Sequence[object]
# The rows, and the columns, that show how a file is laid out.
HEAD = 200
# A row of variable labels is told from a row of data by this many cells that do not fit.
_MISFITS_OF_LABELS = 3
_SERIES = 5  # The rows that show identifiers to be of one series.
_YEAR = re.compile(r"(19|20)\d\d")


class Header(NamedTuple):
    """The columns' names, the index of the first row after them, and what was skipped."""

    names: list[str]
    end: int
    notices: list[Message]


def filled_cells(row: Row) -> dict[int, str]:
    """A row's texts by column, without the empty ones."""
    return {column: text for column, cell in enumerate(row) if (text := text_of(cell))}


def rows_named(first: int, last: int) -> Message:
    """Rows by their indexes, as a spreadsheet numbers them."""
    if first == last:
        return tr("row {a}", a=first + 1)
    return tr("rows {a} to {b}", a=first + 1, b=last + 1)


def first_text(row: Row) -> str:
    return next(filter(None, map(text_of, row)), "")[:60]


def _shape(text: str) -> str:
    """What the labels of one series have in common: P1 and P23 are both "A0"."""
    kinds = (
        "0" if c.isdigit() else "A" if c.isupper() else "a" if c.islower() else c for c in text
    )
    return "".join(kind for kind, _ in groupby(kinds))


def _run_as_codes(numbers: Sequence[str]) -> bool:
    """Whether whole numbers run as sessions or codes do. Any two would rise half of the time."""
    if not all(re.fullmatch("[0-9]{1,9}", number) for number in numbers):
        return False
    steps = [int(b) - int(a) for a, b in pairwise(numbers)]
    if len(steps) == 1:
        return abs(steps[0]) == 1 or (int(numbers[0]) == 0 < steps[0])
    return min(steps, default=0) > 0


class _Sample:
    """The first rows that are not empty, and what kind of cell each column holds further down."""

    def __init__(self, rows: Mapping[int, Row], missing: Sequence[str | float]) -> None:
        self.cells = {index: filled_cells(row[:HEAD]) for index, row in rows.items()}
        texts = {text for row in self.cells.values() for text in row.values()}
        self._numbers = set(filter(spelling.is_number, texts))
        self._words = texts - self._numbers - set(map(text_of, missing))
        self._words -= set(filter(spelling.is_blank_or_missing, self._words))
        self._uses = Counter(cell for row in self.cells.values() for cell in row.items())
        later = list(self.cells.values())[len(rows) // 2 :]
        columns = defaultdict[int, list[str]](list)
        for row in later:
            for column, text in row.items():
                columns[column].append(text)
        self.used = {c for c, texts in columns.items() if 2 * len(texts) >= len(later)}
        self.numeric, self.categorical = set[int](), set[int]()
        for column, found in columns.items():
            numbers = sum(text in self._numbers for text in found)
            if numbers and numbers >= sum(text in self._words for text in found):
                self.numeric.add(column)
            elif all(self._uses[column, text] > 1 for text in found):
                self.categorical.add(column)

    def numbers(self, index: int) -> list[str]:
        """The row's numbers, in columns of numbers."""
        return [t for c, t in self.cells[index].items() if c in self.numeric and t in self._numbers]

    def names_numbers(self, index: int) -> bool:
        """Whether the row has a word in a column of numbers."""
        return any(c in self.numeric and t in self._words for c, t in self.cells[index].items())

    def _below(self, index: int, column: int) -> list[str]:
        return [row[column] for at, row in self.cells.items() if at > index and column in row]

    def _continues_series(self, index: int) -> bool:
        """Whether the row has an identifier, such as P1, and the rows below go on with P2 or P3."""
        for column, text in self.cells[index].items():
            stem = re.sub(r"\d+", "0", text)
            below = self._below(index, column) if stem != text and text in self._words else []
            if {re.sub(r"\d+", "0", other) for other in below[:_SERIES]} == {stem}:
                return True
        return False

    def _names_labels(self, index: int) -> bool:
        """Whether the row has words, and each is unlike the labels below it, which are alike."""
        words = {c: text for c, text in self.cells[index].items() if text in self._words}
        shapes = {c: set(map(_shape, self._below(index, c))) for c in words}
        return bool(words) and all(
            len(shapes[c]) == 1 and _shape(text) not in shapes[c] for c, text in words.items()
        )

    def _names_years(self, index: int) -> bool:
        """Whether the row's numbers are years, above columns whose numbers are not near one."""
        years = {c: text for c, text in self.cells[index].items() if text in self._numbers}
        return all(map(_YEAR.fullmatch, years.values())) and not any(
            re.fullmatch(r"[12]\d{3}", text) for c in years for text in self._below(index, c)
        )

    def _recurring(self, index: int) -> list[bool]:
        """For each of the row's words, whether its column holds that word again."""
        return [self._uses[c, t] > 1 for c, t in self.cells[index].items() if t in self._words]

    def is_data(self, index: int) -> bool:
        """Whether the row is surely data: it has a number, and its words are labels or absent."""
        recurring = self._recurring(index)
        if not self.numeric:
            return bool(recurring) and all(recurring)
        fits = bool(self.numbers(index)) and not self.names_numbers(index)
        return fits and (not recurring or any(recurring))

    def misfits(self, index: int) -> int:
        """How many cells rule the row out as data; 0 unless it is all words, each used once."""
        row, above = self.cells[index], self.cells.get(index - 1, {})
        # A name that is merged over two header rows stands in both.
        recurs = any(self._uses[c, text] > 1 + (above.get(c) == text) for c, text in row.items())
        if recurs or not self._words.issuperset(row.values()):
            return 0
        count = len(row.keys() & (self.numeric | self.categorical))
        return 0 if count and self._continues_series(index) else count

    def is_wide(self, index: int) -> bool:
        """Whether it fills most columns. The first often has no name: it holds row labels."""
        row = self.cells[index]
        covered = self.used.intersection(row)
        needed = self.used - {min(self.used)} if len(self.used) > 1 else self.used
        comment = re.match(r"# (?!of )", row.get(0, ""))
        return not comment and (needed <= covered or 2 * len(covered) > len(self.used))

    def guess_header(self) -> int:
        """The first wide row, or a row of names below it that shows it to be a title."""
        indexes = list(self.cells)
        wide = list(filter(self.is_wide, indexes)) or indexes[:1]
        header = wide[0]
        for previous, index in pairwise(wide):
            if self.is_data(previous):
                break
            if self.misfits(index) and self._is_preamble(header, index, previous == header):
                header = index
        above = indexes[: indexes.index(header)]
        # Where half of the columns have no name, the first wide row is data.
        if above and not self.can_name(header) and self.misfits(above[-1]):
            return above[-1] if len(self.cells[above[-1]]) > 1 else header
        return header

    def _is_preamble(self, candidate: int, below: int, adjacent: bool) -> bool:
        """Whether the rows from `candidate` down to the row of names `below` precede the table."""
        width = len(self.cells[below])
        # An empty row sets a title apart, unless every row is followed by one.
        set_apart = below - 1 not in self.cells and below + 1 in self.cells
        # A rare label is much like a name, so among labels alone a full row stays the header.
        full = len(self.cells[candidate]) >= max(width - 1, 2)
        if full and not (set_apart and self.numeric) and not self.names_numbers(below):
            return False
        if all(len(row) < width for index, row in self.cells.items() if index < below):
            return True
        if set_apart:
            return adjacent or not self.misfits(candidate)
        # A row above the header may repeat the name of a group of columns.
        repeats = len(set(self.cells[candidate].values())) < len(self.cells[candidate])
        return adjacent and repeats and len(set(self.cells[below].values())) == width

    def can_name(self, index: int) -> bool:
        """Whether the row can be the header. Numbers are names only on some evidence."""
        numbers = self.numbers(index)
        if self.names_numbers(index) or not numbers:
            return not self.is_data(index) or len(self.cells) == 1
        if any(self._recurring(index)) or self._continues_series(index):
            return False
        values = [spelling.number(number.replace(",", "."), ".") for number in numbers]
        rising = len(values) > 1 and all(a < b for a, b in pairwise(values))
        if self._names_years(index) or (rising and self._names_labels(index)):
            return True
        return _run_as_codes(numbers) and (0 not in self.cells[index] or not self.is_data(index))

    def holds_units(self, index: int) -> bool:
        """Whether all its cells are in brackets, and are no labels such as "(none)"."""
        row = self.cells.get(index, {})
        return (
            all(re.fullmatch(r"\[\D.*\]|\(\D.*\)", text) for text in row.values())
            and not self.numeric.isdisjoint(row)
            and not any(self._recurring(index))
        )


def find_header(rows: Mapping[int, Row], request: ReadOptions) -> Header:
    """Among the first rows that are not empty, by their indexes, which begin after `skip`."""
    if not rows:
        raise InputError(
            tr("The file holds no table after row {row}.", row=request.skip)
            if request.skip
            else tr("The file holds no table.")
        )
    sample, first = _Sample(rows, request.missing), next(iter(rows))
    index, notices = first, list[Message]()
    if request.skip is None:
        index = _header_row(rows, sample, set(request.columns or ()), notices)
    if index > first:
        notices.append(
            tr(
                "Skipped {rows} (above the header): {start!r}. If the header is not row {row}, "
                "set {option}.",
                rows=rows_named(first, max(i for i in rows if i < index)),
                start=first_text(rows[first]),
                row=index + 1,
                option=option("skip"),
            )
        )
    names = [text_of(cell) for cell in rows[index]]
    following = [rows.get(index + k, ()) for k in (1, 2)]
    if further := _marked_header_rows(names, following) or int(sample.holds_units(index + 1)):
        notices.append(
            tr(
                "Skipped {rows} (part of the header): {start!r}.",
                rows=rows_named(index + 1, index + further),
                start=first_text(rows.get(index + 1, ())),
            )
        )
    elif request.skip is None and _holds_variable_labels(sample, index + 1):
        further = 1
        notices.append(
            tr(
                "Skipped row {row}, which seems to describe the columns: {start!r}. If it is "
                "data, pass {option}.",
                row=index + 2,
                start=first_text(rows[index + 1]),
                option=option("skip", index),
            )
        )
    return Header(names, index + 1 + further, notices)


def _header_row(
    rows: Mapping[int, Row], sample: _Sample, wanted: set[str], notices: list[Message]
) -> int:
    """The guess, unless another row alone holds the `wanted` names."""
    index = sample.guess_header()
    holders = [i for i, row in rows.items() if not wanted.isdisjoint(map(text_of, row))]
    if len(holders) == 1 and wanted <= set(map(text_of, rows[holders[0]])):
        if holders[0] == next(iter(rows)) and sample.is_wide(holders[0]):
            return holders[0]
        if not sample.numbers(holders[0]):
            index = holders[0]
    data = [i for i in rows if i < index and sample.is_data(i) and len(sample.cells[i]) > 1]
    if data or not sample.can_name(index):
        row = [*data, index][0]
        raise InputError(
            tr(
                "The header is in doubt, because row {row} looks like data. Add a row that names "
                "the columns, or give the number of rows above it: {option} makes row {header} "
                "the header.",
                row=row + 1,
                option=option("skip", index),
                header=index + 1,
            )
        )
    if sample.numbers(index) and not sample.names_numbers(index):
        notices.append(
            tr(
                "Row {row} was taken as the header, although it holds numbers. If it is data, add "
                "a header; {option} confirms it.",
                row=index + 1,
                option=option("skip", index),
            )
        )
    return index


def _marked_header_rows(names: Sequence[str], following: Sequence[Row]) -> int:
    """Qualtrics adds the questions and their import codes, and SurveyMonkey the kinds of answer."""
    texts = [list(filled_cells(row).values()) for row in following]
    for count, row in enumerate(texts, 1):
        if row and row[0].startswith(('{"ImportId"', "{'ImportId'")):
            return count
    questions = "ResponseId" in names and "Response ID" in texts[0]
    kinds = "Respondent ID" in names and not {"Response", "Open-Ended Response"}.isdisjoint(
        texts[0]
    )
    return int(questions or kinds)


def _holds_variable_labels(sample: _Sample, index: int) -> bool:
    """SoSci Survey and older Qualtrics exports put a row of descriptions under the names."""
    if index not in sample.cells or not sample.names_numbers(index):
        return False
    row = sample.cells[index]
    # A description has letters, unlike a measurement such as <0.1 or 5%.
    described = {c: text for c, text in row.items() if any(map(str.isalpha, text))}
    different = {text for c, text in described.items() if c in sample.numeric | sample.categorical}
    return min(sample.misfits(index), len(different)) >= _MISFITS_OF_LABELS
