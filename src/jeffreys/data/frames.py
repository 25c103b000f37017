"""Any data frame, as named columns of numbers or of labels."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, cast

import numpy as np

from jeffreys.data.columns import FactorColumn, as_column, is_from
from jeffreys.data.factors import Factor
from jeffreys.data.row_numbers import data_row
from jeffreys.data.spelling import look_alikes
from jeffreys.errors import InputError
from jeffreys.expressions.columns import written_number
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import require_one_order
from jeffreys.text import LANGUAGES, Message, argument, join, option, tr
from jeffreys.text.messages import Rendered
from jeffreys.text.suggestions import did_you_mean as did_you_mean
from jeffreys.text.suggestions import suggestion as suggestion

if TYPE_CHECKING:
    import narwhals as nw
    import pandas as pd
    from narwhals.typing import Frame as NarwhalsFrame

# What `jf.read` leaves in a pandas frame's attrs. The second names the columns that may have
# labels on which the user must decide.
NOTICES, LOOK_ALIKES = "jeffreys.notices", "jeffreys.look_alikes"
_FEW_WORDS = 0.2  # The share of rows up to which words in a column of numbers are slips.


class _HasColumns(Protocol):
    @property
    def columns(self) -> object: ...


# A pandas, Polars, Arrow or DuckDB table, eager or lazy, or a dict of columns.
DataFrameLike: TypeAlias = _HasColumns | Mapping[str, object]


def require_columns(wanted: Iterable[object], names: Sequence[str]) -> None:
    """Each wanted column must be among `names`, once."""
    counts = Counter(names)
    for name in wanted:
        if not isinstance(name, str | int):
            raise InputError(
                tr("A column is named by text, but this is {name}.", name=reprlib.repr(name))
            )
        if (count := counts[str(name)]) > 1:
            raise InputError(
                tr(
                    "{count} columns are named {name!r}. Give each its own name.",
                    count=count,
                    name=name,
                )
            )
        if not count:
            raise InputError(
                tr(
                    "There is no column {name!r}. {suggestion}",
                    name=name,
                    suggestion=suggestion(str(name), names),
                )
            )


def _as_pandas(data: object) -> "pd.DataFrame | None":
    return (
        cast("pd.DataFrame", data) if is_from("pandas", data) and hasattr(data, "columns") else None
    )


def _by_key(data: object) -> "Mapping[str, object] | pd.DataFrame | None":
    """The data, if its columns can be looked up without narwhals, which takes long to load."""
    return data if isinstance(data, Mapping) else _as_pandas(data)


def _keys(data: "Mapping[str, object] | pd.DataFrame") -> list[str]:
    return list(data) if isinstance(data, Mapping) else data.columns.tolist()


def column_names(data: DataFrameLike) -> tuple[str, ...]:
    """The names of a frame's columns. A lazy frame is not computed for this."""
    if (keyed := _by_key(data)) is not None:
        return tuple(map(str, _keys(keyed)))
    return tuple(_names(as_narwhals(data)))


def is_lazy(data: DataFrameLike) -> bool:
    return _by_key(data) is None and hasattr(as_narwhals(data), "collect")


def is_default_index(index: object) -> bool:
    """Whether it is pandas' own numbering from 0, which labels nothing."""
    if not is_from("pandas", index) or type(index).__name__ != "RangeIndex":
        return False
    numbering = cast("pd.RangeIndex", index)
    return numbering.name is None and (numbering.start, numbering.step) == (0, 1)


def notices_of(data: object) -> tuple[Message, ...]:
    """What `jf.read` skipped, merged or took as missing, where `data` came from it."""
    frame = _as_pandas(data)
    stored = () if frame is None else frame.attrs.get(NOTICES, ())
    return tuple(Rendered(dict(zip(LANGUAGES, texts, strict=True))) for texts in stored)


def as_stored(notices: Iterable[Message]) -> list[list[str]]:
    """Each notice in each language, since pandas writes a frame's attrs to Parquet as JSON."""
    return [list(Rendered.of(notice).texts.values()) for notice in notices]


def undecided(name: str, alike: Sequence[str]) -> InputError:
    """The error for labels that may be one group or several."""
    return InputError(
        tr(
            "Column {name!r} has labels that differ only in case or spelling: {alike}. Read the "
            "file with {merge} if they are one, or with {keep} if they are not.",
            name=name,
            alike=", ".join(map(reprlib.repr, alike[:5])),
            merge=option("case", "merge"),
            keep=option("case", "keep"),
        )
    )


def as_narwhals(data: object) -> "NarwhalsFrame":
    import narwhals as nw

    try:
        return cast("NarwhalsFrame", nw.from_native(cast("NarwhalsFrame", data)))
    except nw.exceptions.DuplicateError as error:
        raise InputError(tr("Give each column its own name. {error}", error=str(error))) from None
    except TypeError:
        raise InputError(
            tr(
                "{name} must be a data frame (pandas, Polars, Arrow) or a dict of columns, but is "
                "{data}. jf.read makes a frame of a file.",
                name=argument("data"),
                data=reprlib.repr(data),
            )
        ) from None


def column_of(frame: "NarwhalsFrame", name: str) -> "nw.Expr":
    """By position, since Polars takes the names "*" and "^a$" for patterns."""
    import narwhals as nw

    return nw.nth(_names(frame).index(name))


def _names(frame: "NarwhalsFrame") -> list[str]:
    return list(frame.collect_schema() if hasattr(frame, "collect") else frame.columns)


def select_columns(
    frame: "NarwhalsFrame", names: Sequence[str], aliases: Sequence[str] | None = None
) -> "NarwhalsFrame":
    """These columns, whatever their names are, under those names or under `aliases`."""
    pairs = zip(names, aliases or names, strict=True)
    if frame.implementation.is_duckdb():  # Only in SQL does it take "*" for a column's name.
        terms = (" AS ".join(map(quoted_for_sql, pair)) for pair in pairs)
        return as_narwhals(frame.to_native().project(", ".join(terms)))
    return frame.select(column_of(frame, name).alias(alias) for name, alias in pairs)


def quoted_for_sql(name: str, quote: str = '"') -> str:
    return quote + name.replace(quote, 2 * quote) + quote


def _given_columns(data: DataFrameLike, names: Sequence[str]) -> dict[str, object]:
    if (keyed := _by_key(data)) is not None:
        keys = {str(key): key for key in _keys(keyed)}
        return {name: keyed[keys[name]] for name in names}
    import narwhals as nw

    frame = as_narwhals(data)
    if isinstance(frame, nw.LazyFrame):
        frame = select_columns(frame, names).lazy().collect()
    return {name: frame.get_column(name) for name in names}


class Frame:
    """The `wanted` columns of a data frame or of a dict. A lazy frame is computed once, here."""

    def __init__(self, data: DataFrameLike, wanted: Iterable[str]) -> None:
        wanted = list(wanted)
        require_columns(wanted, column_names(data))
        self.names = tuple(dict.fromkeys(map(str, wanted)))
        self.notices = notices_of(data)
        read = _as_pandas(data)
        self._undecided = () if read is None else read.attrs.get(LOOK_ALIKES, ())
        given = _given_columns(data, self.names)
        self._columns = {name: as_column(name, values) for name, values in given.items()}
        lengths = {name: column.rows for name, column in self._columns.items()}
        if len(set(lengths.values())) > 1:
            each = (
                tr("{name!r} has {rows}", name=name, rows=rows) for name, rows in lengths.items()
            )
            raise InputError(
                tr("Columns must have equal lengths, but {lengths}.", lengths=join(each))
            )
        if isinstance(data, Mapping):
            require_one_order(
                {Message("{name!r}", name=name): column for name, column in given.items()}
            )
        self.rows = max(lengths.values(), default=0)

    def is_numeric(self, name: str) -> bool:
        """Whether the column is stored as numbers or truth values, not as text or categories."""
        return self._columns[str(name)].numbers is not None

    def is_categorical(self, name: str) -> bool:
        """Whether the column is stored as categories."""
        return self._columns[str(name)].is_categorical

    def is_measured(self, name: str) -> bool:
        """Whether it is numeric, or would be but for a few words: those do not make a factor."""
        if self.is_numeric(name):
            return True
        if self.is_categorical(name):
            return False
        factor = self.factor(name)
        words = np.array([written_number(level) is None for level in factor.levels], dtype=bool)
        return bool(words.any() and words[factor.codes[factor.codes >= 0]].mean() <= _FEW_WORDS)

    def spells_measurements(self, name: str) -> bool:
        """Whether it is text that spells numbers, and too many different ones to be labels."""
        column = self._columns[str(name)]
        if column.is_categorical or isinstance(column, FactorColumn):
            return False
        factor = self.factor(name)
        many = 2 * len(factor.levels) > np.count_nonzero(factor.codes >= 0)
        return bool(many) and None not in map(written_number, factor.levels)

    def stored_numbers(self, name: str) -> FloatArray | None:
        """The column if it is numeric, with any infinite values. Do not write to it."""
        return self._columns[str(name)].numbers

    def numbers(self, name: str) -> FloatArray:
        """Doubles, with NaN where missing. Each call gives the same array: do not write to it."""
        numbers = self._columns[str(name)].numbers
        if numbers is None:
            numbers = _written_numbers(name, self.factor(name))
        if (infinite := np.isinf(numbers)).any():
            raise InputError(
                tr(
                    "Column {name!r} is infinite in data row {row}. Correct that cell, or make "
                    "it missing.",
                    name=name,
                    row=data_row(int(infinite.argmax()), self.rows),
                )
            )
        return numbers

    def factor(self, name: str) -> Factor:
        """Codes and levels: in the declared order, else sorted with numbers as numbers."""
        try:
            factor = self._columns[str(name)].factor
        except TypeError as error:
            raise InputError(
                tr(
                    "Column {name!r} must hold text or numbers ({error}).",
                    name=name,
                    error=str(error),
                )
            ) from None
        if not {"inf", "-inf"}.isdisjoint(factor.levels) and self.is_numeric(name):
            self.numbers(name)
        if name in self._undecided and (alikes := look_alikes(factor.levels)):
            raise undecided(name, alikes[0])
        return factor


def _written_numbers(name: str, factor: Factor) -> FloatArray:
    numbers = [written_number(level) for level in factor.levels]
    if words := [code for code, number in enumerate(numbers) if number is None]:
        row = np.isin(factor.codes, words).argmax()
        raise InputError(
            tr(
                "Column {name!r} must hold numbers, but data row {row} holds {word}. Correct "
                "that cell or, if it stands for a missing value, read the file with {option}.",
                option=option("missing"),
                name=name,
                row=data_row(int(row), len(factor.codes)),
                word=reprlib.repr(factor.levels[factor.codes[row]]),
            )
        )
    return np.array([*numbers, np.nan])[factor.codes]
