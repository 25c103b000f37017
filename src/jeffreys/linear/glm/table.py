"""A table of counts as a model frame with a row for each cell, from an array or from rows."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from jeffreys.data.columns import is_from
from jeffreys.data.factors import Factor
from jeffreys.data.frames import DataFrameLike, Frame, column_names
from jeffreys.errors import InputError
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.glm.outcome import read_counts
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import counts
from jeffreys.pipeline.counting import refuse_totals
from jeffreys.text import Message, argument, option, tr

if TYPE_CHECKING:
    import pandas as pd

_MOST_FACTORS, _MOST_CELLS = 10, 10**5
_COUNT = "(count)"


class CellTable(NamedTuple):
    """`cells` has every combination of the levels, the last factor varying fastest."""

    cells: ModelFrame
    n_used: int
    n_dropped: int
    notices: Sequence[Message]


def is_frame(data: object) -> bool:
    return isinstance(data, Mapping) or "columns" in dir(data)


def read_table(data: object, count: str | None, names: Sequence[str]) -> CellTable:
    if count is None and (labelled := _cross_table(data)) is not None:
        return _from_rows(labelled, _COUNT, names)
    if is_frame(data):
        return _from_rows(cast(DataFrameLike, data), count, names)
    if count is not None:
        raise InputError(
            tr(
                "{count} names a column, but an array has none. Leave it out.",
                count=argument("count"),
            )
        )
    return _from_rows(_array_rows(counts("data", data), names), _COUNT, ())


def _cross_table(data: object) -> dict[str, object] | None:
    """The cells of a pandas table whose rows and columns are both named, as `crosstab` makes it."""
    if not (is_from("pandas", data) and hasattr(data, "columns")):
        return None
    table = cast("pd.DataFrame", data)
    if None in (*table.index.names, *table.columns.names):
        return None
    values = counts("data", table.to_numpy())
    refuse_totals(values, str(table.index[-1]), str(table.columns[-1]))
    columns: dict[str, object] = {_COUNT: values.ravel()}
    for axis, places in zip((table.index, table.columns), np.indices(values.shape), strict=True):
        for level, name in enumerate(axis.names):
            columns[str(name)] = axis.get_level_values(level).array[places.ravel()]
    return columns


def _array_rows(table: FloatArray, names: Sequence[str]) -> dict[str, object]:
    """The levels of each axis are 1, 2, 3 and so on."""
    if names and len(names) != table.ndim:
        raise InputError(
            tr(
                "The table has {axes} axes, so {names} must hold as many different names.",
                axes=table.ndim,
                names=argument("names"),
            )
        )
    names = names or list(ascii_uppercase[: table.ndim])
    _require_size(names, table.size)
    levels = np.indices(table.shape).reshape(table.ndim, -1) + 1
    return {_COUNT: table.ravel(), **dict(zip(names, levels, strict=True))}


def _require_size(names: Sequence[str], cells: int) -> None:
    if not (2 <= len(names) <= _MOST_FACTORS and cells <= _MOST_CELLS):
        raise InputError(
            tr(
                "A log-linear model takes 2 to {factors} factors and up to {limit:,} cells, but "
                "{found} make {cells:,}. Choose the factors with {names}.",
                factors=_MOST_FACTORS,
                limit=_MOST_CELLS,
                found=reprlib.repr(list(names)),
                cells=cells,
                names=option("names"),
            )
        )


def _from_rows(data: DataFrameLike, count: str | None, given: Sequence[str]) -> CellTable:
    names = [name for name in given or column_names(data) if name != count]
    columns = Frame(data, names if count is None else [*names, count])
    weights = np.ones(columns.rows) if count is None else read_counts(columns, count)
    if np.isnan(weights).any():
        raise InputError(
            tr(
                "A count in {name!r} is missing. Fill it in; an empty cell has the count 0.",
                name=count,
            )
        )
    rows = ModelFrame.of_counts(columns, _COUNT, weights, (), names)
    if count is None and not given:
        _refuse_counts_as_factor(columns, rows)
    shape = rows.levels(names)
    _require_size(names, size := math.prod(shape))
    places = np.ravel_multi_index([rows.factors[name].codes for name in names], shape)
    factors = {
        name: Factor(codes.ravel(), rows.factors[name].levels)
        for name, codes in zip(names, np.indices(shape), strict=True)
    }
    totals = np.asarray(np.bincount(places, rows.observed, size), float)
    cells = ModelFrame(factors, size, count or _COUNT, totals, {}, np.ones(size, bool))
    return CellTable(cells, rows.n_used, rows.n_dropped, columns.notices)


def _refuse_counts_as_factor(columns: Frame, rows: ModelFrame) -> None:
    """Where the other columns give each row a cell of its own, a column of numbers is no factor."""
    for name in reversed(list(filter(columns.is_numeric, rows.factors))):
        if rows.groups([other for other in rows.factors if other != name]).size == rows.length:
            raise InputError(
                tr(
                    "Column {name!r} looks like counts. If it is, say {count}; else list the "
                    "factors in {names}.",
                    name=name,
                    count=option("count", name),
                    names=option("names"),
                )
            )
