"""Reading a table from a file, for the library and for the command line."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, TypeVar

import numpy as np

from jeffreys.atomic import cause_of
from jeffreys.data.factors import Factor
from jeffreys.data.formats.archives import read_limited
from jeffreys.data.formats.detection import PARQUET, read_content
from jeffreys.data.frames import LOOK_ALIKES, NOTICES, as_stored, did_you_mean
from jeffreys.data.labels import Case, doubtful, resolve_labels
from jeffreys.data.raw import Cells, Raw, ReadOptions
from jeffreys.data.spelling import look_alikes
from jeffreys.data.threads import in_threads
from jeffreys.data.tidying import Column, tidy
from jeffreys.errors import InputError, ReadingNotice, require_choice
from jeffreys.text import Message, join, tr

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Source = str | os.PathLike[str] | IO[bytes] | IO[str]
Item = TypeVar("Item")


@dataclass
class LoadedTable:
    """A file's columns, and what was skipped, merged or taken as missing in reading them."""

    columns: dict[str, Column]
    notices: list[Message]

    def to_pandas(self, categories: bool = False) -> "pd.DataFrame":
        """Labels are text. They are categories on request, or where text would lose something."""
        import pandas as pd

        def convert(column: Column) -> object:
            if not isinstance(column, Factor):
                return column if column.flags.writeable else column.copy()
            own_order = column.categories and (column.declared or column.unused)
            if categories or own_order or column.ordinal:
                coded = pd.Categorical.from_codes(
                    column.codes, pd.Index(column.levels), column.ordinal
                )
                return coded.set_categories(pd.Index(column.all_levels))
            return pd.Series([*column.levels, None]).array.take(column.codes)

        rows = (len(c.codes) for c in self.columns.values() if isinstance(c, Factor))
        converted = in_threads(convert, self.columns.values(), max(rows, default=0))
        return pd.DataFrame(dict(zip(self.columns, converted, strict=True)), copy=False)


def read(
    path: Source,
    *,
    sheet: str | int | None = None,
    missing: Iterable[str | float] | str | float = (),
    decimal: str | None = None,
    separator: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    columns: Iterable[str] | None = None,
    numbers: Iterable[str] = (),
    case: Case | None = None,
) -> "pd.DataFrame":
    """Read a table from a text file, a workbook, or the file of a statistics program.

    The formats are CSV, TSV, Excel, OpenDocument, SPSS, Stata, SAS, R, JASP, jamovi, Parquet and
    Feather. Any of them may be compressed or zipped.

    Whatever is skipped, merged or taken as missing is reported in one `ReadingNotice` warning, and
    again in each result that is computed from the frame.

    Parameters
    ----------
    path
        A file's name, or an open file. The content tells its format.
    sheet
        A workbook's sheet, by name or by position from 0. By default, the first with data.
        It also chooses among several tables in a zip archive, an R file or a JASP file.
    missing
        Codes for a missing value, such as 9999.
    decimal
        The decimal mark, "." or ",". Needed only where the file leaves it in doubt.
    separator
        The character between the cells of a text file.
    skip
        The number of rows above the header.
    encoding
        The encoding of the text. By default it is detected, and named unless it is Unicode.
    columns
        The columns to read; by default, all.
    numbers
        Columns that must hold numbers. Where their values have labels, they keep the values.
    case
        "merge" or "keep", for labels that differ only in case. By default they are merged where
        that leaves two groups; any other such column is kept, and refused as a factor.

    Returns
    -------
    pandas.DataFrame
    """
    if case is not None:
        require_choice("case", case, ("merge", "keep"))
    codes: list[str | float] = _several(missing)
    request = ReadOptions(
        sheet=sheet,
        missing=codes,
        decimal=decimal,
        separator=separator,
        skip=skip,
        encoding=encoding,
        columns=None if columns is None else _several(columns),
        numbers=_several(numbers),
        keep_texts=case != "merge",
    )
    raw = _read_raw(path, request)
    loaded = LoadedTable(tidy(raw, request), raw.notices)
    texts = {
        name: _as_text(cells.texts, loaded.columns.pop(name))
        for name, cells in raw.columns.items()
        if isinstance(cells, Cells) and cells.texts is not None
    }
    # Columns of many labels are searched for look-alikes only if they are ever used as factors.
    undecided = [] if case == "keep" else [*_resolve_look_alikes(loaded, case), *texts]
    frame = loaded.to_pandas()
    if texts:
        frame = _side_by_side(frame, texts, raw.columns)
    if undecided:
        frame.attrs[LOOK_ALIKES] = undecided
    if loaded.notices:
        frame.attrs[NOTICES] = as_stored(loaded.notices)
        warnings.warn(ReadingNotice(join(loaded.notices, " ")), stacklevel=2)
    return frame


def _as_text(plain: "pa.ChunkedArray", others: Column) -> "pa.ChunkedArray":
    """A column's plain cells, and in the other rows its tidied ones."""
    import pyarrow as pa
    import pyarrow.compute as pc

    assert isinstance(others, Factor)
    if not others.levels:
        return plain
    codes = pa.array(others.codes, mask=others.codes < 0)
    return pc.coalesce(plain, pa.array(others.levels, plain.type).take(codes))


def _side_by_side(
    frame: "pd.DataFrame", texts: Mapping[str, "pa.ChunkedArray"], names: Iterable[str]
) -> "pd.DataFrame":
    import pandas as pd

    columns = {name: texts[name].to_pandas() if name in texts else frame[name] for name in names}
    return pd.DataFrame(columns, copy=False)


def _resolve_look_alikes(loaded: LoadedTable, case: Case | None) -> list[str]:
    """Merge look-alikes on request, or where that leaves two groups. Name the columns with more."""
    undecided = []
    for name, column in loaded.columns.items():
        if isinstance(column, Factor) and look_alikes(column.levels):
            loaded.columns[name] = resolved = resolve_labels(name, column, case, loaded.notices)
            if doubtful(resolved.levels):
                undecided.append(name)
    return undecided


def _several(values: Iterable[Item] | Item) -> list[Item]:
    several = [values] if isinstance(values, str) or not np.iterable(values) else values
    return [value.item() if isinstance(value, np.generic) else value for value in several]


def load(source: Source, request: ReadOptions) -> LoadedTable:
    """The requested columns of a file. Text and workbooks need no data frame library for this."""
    request = request.with_types()
    raw = _read_raw(source, request)
    return LoadedTable(tidy(raw, request), raw.notices)


def is_parquet(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(PARQUET)) == PARQUET


def _read_raw(source: Source, request: ReadOptions) -> Raw:
    if isinstance(source, str | os.PathLike):
        source = os.path.expanduser(source)
    if isinstance(source, str) and is_parquet(source):
        from jeffreys.data.formats.arrow import read_parquet

        return read_parquet(source, request)
    return read_content(_content(source), request)


def _content(source: str | IO[bytes] | IO[str]) -> bytes:
    if not isinstance(source, str) and not hasattr(source, "read"):
        raise InputError(tr("path must name a file, but is a {name}.", name=type(source).__name__))
    try:
        if not isinstance(source, str):
            return read_limited(source)
        with open(source, "rb") as file:
            return read_limited(file, os.path.getsize(source))
    except FileNotFoundError:
        raise _no_such_file(str(source)) from None
    except (OSError, UnicodeError) as error:
        name, cause = getattr(source, "name", source), cause_of(error)
        raise InputError(tr("Cannot read {source!r}: {cause}.", source=name, cause=cause)) from None


def _no_such_file(path: str) -> InputError:
    folder, name = os.path.split(path)
    beside = os.listdir(folder or ".") if os.access(folder or ".", os.R_OK) else []
    advice = did_you_mean(name, beside) or tr("Check its name and its folder.")
    return InputError(tr("There is no file {path!r}. {advice}", path=path, advice=advice))
