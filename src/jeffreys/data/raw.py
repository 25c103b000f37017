"""What passes between the readers of each format and the one step that tidies their cells."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jeffreys.data import spelling
from jeffreys.data.column_settings import ColumnSettings
from jeffreys.data.factors import FEW_LEVELS
from jeffreys.data.frames import require_columns, suggestion
from jeffreys.data.spelling import clean, text_of
from jeffreys.errors import InputError, JeffreysError, require_choice
from jeffreys.numerics.arrays import FloatArray, IntArray
from jeffreys.text import Message, argument, join, option, tr

if TYPE_CHECKING:
    import pyarrow as pa

# From this many rows on, converting a column with Arrow repays the time that Arrow takes to load.
LONG = 20_000
_SAMPLED_ROWS = 50


def sampled_rows(count: int) -> list[int]:
    """The first rows, and as many from all over: the first may all belong to one subject."""
    return [*range(min(count, _SAMPLED_ROWS)), *range(0, count, count // _SAMPLED_ROWS + 1)]


def some(items: Iterable[object], most: int = 5) -> Message:
    """The first few of the user's names, for a notice."""
    names = [repr(item)[:60] for item in dict.fromkeys(items)]
    return join([*names[:most], *["..."] * (len(names) > most)])


@contextmanager
def parsing(format_name: str, *errors: type[Exception]) -> Iterator[None]:
    """Report these errors of a format's parser as a file that cannot be read."""
    try:
        yield
    except JeffreysError:
        raise
    except errors as error:
        raise InputError(
            tr(
                "The file cannot be read as {format} ({detail}). It may be damaged: save it again.",
                format=format_name,
                detail=str(error)[:200],
            )
        ) from None


class Cells(NamedTuple):
    """A column as positions among its values, which are mostly distinct.

    Position -1 is an empty cell or, where `numbers` or `texts` is given, the element in that row
    of it. Each position stands for one row, or for as many as `weights` says. `declared` and
    `ordinal` are the categories that the file declares, and whether it ranks them.
    """

    codes: IntArray
    values: Sequence[object]
    declared: Sequence[object] = ()
    ordinal: bool = False
    weights: int | IntArray = 1
    numbers: FloatArray | None = None
    texts: "pa.ChunkedArray | None" = None

    def placed(self, rows: IntArray, count: int) -> "Cells":
        """These cells in the given rows of a column of `count`, whose other positions are -1."""
        if not len(rows):
            return self._replace(codes=np.broadcast_to(-1, count))
        codes = np.full(count, -1)
        codes[rows] = self.codes
        return self._replace(codes=codes)


RawColumn = Cells | NDArray[np.generic]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file, and which of its columns: None for all.

    Those among `numbers` must hold numbers; those among `labels` will name groups. `further` is
    given the file's header, and names more columns to read. `settings` apply to the columns that
    are read, and add none to them. With `keep_texts`, a long column of many different labels may
    come as `Cells.texts`, which saves making a factor of it.
    """

    sheet: str | int | None = None
    missing: Sequence[str | float] = ()
    decimal: str | None = None
    separator: str | None = None
    skip: int | None = None
    encoding: str | None = None
    columns: Sequence[str] | None = None
    numbers: Sequence[str] = ()
    labels: Sequence[str] = ()
    further: Callable[[Sequence[str]], Sequence[str]] | None = None
    settings: Mapping[str, ColumnSettings] = field(default_factory=dict)
    keep_texts: bool = False

    def __post_init__(self) -> None:
        if self.decimal is not None:
            require_choice("decimal", self.decimal, (".", ","))
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark is not None and (not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n'):
            raise InputError(
                tr(
                    "{name} must be one character, or 'tab', but is {value!r}.",
                    name=argument("separator"),
                    value=mark,
                )
            )
        if self.skip is not None and not (isinstance(self.skip, int) and 0 <= self.skip < 2**31):
            raise InputError(
                tr(
                    "{name} must be a number of rows, but is {value!r}.",
                    name=argument("skip"),
                    value=self.skip,
                )
            )

    def with_types(self) -> "ReadOptions":
        """These options, with each column's own type in place of what an analysis expects."""
        labels = [name for name, own in self.settings.items() if own.holds_labels]
        numbers = [name for name, own in self.settings.items() if own.type == "numbers"]
        return replace(
            self,
            numbers=[name for name in (*self.numbers, *numbers) if name not in labels],
            labels=[*self.labels, *labels],
        )

    def for_column(self, name: str) -> "ReadOptions":
        """These options, with that column's own codes among those for a missing value."""
        own = self.settings.get(name)
        return replace(self, missing=[*self.missing, *own.missing]) if own else self

    def many_labels(self, name: str, sample: Iterable[object]) -> bool:
        """Whether a sample of a column's cells holds no numbers, and far more than two labels."""
        cells = set(sample)
        if name in self.numbers or len(cells) <= FEW_LEVELS or any(map(spelling.is_number, cells)):
            return False
        labels = set(map(text_of, cells)) - {"", *map(text_of, self.for_column(name).missing)}
        return len(set(map(spelling.normal_form, labels)) - spelling.MISSING_WORDS) > FEW_LEVELS

    def allow_only(self, format_name: str, *allowed: str) -> None:
        """Refuse any option for a file's layout that this format has no use for."""
        for name in ("sheet", "decimal", "separator", "skip", "encoding"):
            if name not in allowed and getattr(self, name) is not None:
                raise InputError(
                    tr(
                        "The option {option} does not apply to {format} files. Leave it out.",
                        option=option(name),
                        format=format_name,
                    )
                )

    def choose_table(self, names: Sequence[str]) -> int:
        """The position of the table that `sheet` names. Without `sheet` there must be just one."""
        wanted = self.sheet
        if wanted is None and len(names) == 1:
            return 0
        if isinstance(wanted, int) and 0 <= wanted < len(names):
            return wanted
        if isinstance(wanted, str) and wanted in names:
            return names.index(wanted)
        if not names:
            raise InputError(tr("The file holds no table."))
        if wanted is None:
            raise InputError(
                tr(
                    "The file holds several tables: {names}. Choose one with {option}.",
                    names=some(names, 20),
                    option=option("sheet", offers=names[:20]),
                )
            )
        raise InputError(
            tr(
                "There is no sheet or table {name!r}. {suggestion}",
                name=wanted,
                suggestion=suggestion(str(wanted), names),
            )
        )

    def choose_columns(self, header: Sequence[str], notices: list[Message]) -> dict[int, str]:
        """The wanted columns' names, by their positions in the file."""
        names = [clean(name) or f"column {i + 1}" for i, name in enumerate(header)]
        typed = [name for name in (*self.numbers, *self.labels) if name not in self.settings]
        asked = [*(self.columns or ()), *typed]
        for name in asked:
            key = clean(str(name)).casefold()
            alike = [] if name in names else [n for n in names if n.casefold() == key]
            if (
                len(alike) == 1
                and alike[0] not in (*asked, *self.settings)
                and isinstance(name, str)
            ):
                names[names.index(alike[0])] = name
                notices.append(
                    tr("Took the column {found!r} for {name!r}.", found=alike[0], name=name)
                )
        asked += self.further(names) if self.further else ()
        require_columns([*asked, *self.settings], names)
        if self.columns is not None:
            return {names.index(str(name)): str(name) for name in asked}
        counts = Counter(names)
        if repeated := [name for name, count in counts.items() if count > 1]:
            notices.append(
                tr(
                    "Columns that share a name got their positions added: {names}.",
                    names=some(repeated),
                )
            )
        return {i: n if counts[n] == 1 else f"{n} (column {i + 1})" for i, n in enumerate(names)}


@dataclass
class Raw:
    """A file's columns, each as cells or, where the format fixes its type, as an array.

    `rows` are the rows' numbers in the file. `marks` gives the decimal mark of each column whose
    text may spell numbers. With `bare_na`, NA is missing even among labels.
    """

    columns: dict[str, RawColumn]
    rows: range | IntArray
    notices: list[Message]
    marks: Mapping[str, str] = field(default_factory=dict)
    bare_na: bool = False
