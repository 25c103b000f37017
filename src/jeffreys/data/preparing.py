"""Keeping some rows of a table and computing new columns, with a notice of what that did."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np

from jeffreys.data.categories import filtered_lazily, kept_categories
from jeffreys.data.columns import is_from
from jeffreys.data.factors import Factor, distinct, recode
from jeffreys.data.frames import (
    NOTICES,
    DataFrameLike,
    Frame,
    as_narwhals,
    as_stored,
    column_names,
    is_lazy,
    select_columns,
)
from jeffreys.data.tidying import Column
from jeffreys.errors import InputError, ReadingNotice, optional_list
from jeffreys.expressions.arrays import ArrayEngine, Labels
from jeffreys.expressions.columns import Evaluator, columns_in, numbers_in
from jeffreys.expressions.parser import Definition, parse, parse_definition
from jeffreys.expressions.tree import Apply, Node, names_in
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray
from jeffreys.text import Message, join, tr

if TYPE_CHECKING:
    import pandas as pd
    from narwhals.typing import IntoSeries

    from jeffreys.expressions.lazy import LazyFrame

AnyFrame = TypeVar("AnyFrame", bound=DataFrameLike)


class Preparation:
    """The definitions in their order, and the condition right after the last one that it needs.

    So a standard score is that of the kept rows, unless the condition itself uses it.
    """

    def __init__(self, where: str | None = None, compute: Iterable[str] = ()) -> None:
        definitions = list(map(parse_definition, compute))
        self.made = [definition.name for definition in definitions]
        self.steps: list[Definition | Node] = list(definitions)
        if where is not None:
            used = names_in(condition := parse(where))
            needed = (count for count, name in enumerate(self.made, 1) if name in used)
            self.steps.insert(max(needed, default=0), condition)

    def sources(self, header: Sequence[str]) -> list[str]:
        """The columns of the table that the steps use. An unknown name is refused."""
        found, made = [], list[str]()
        for step in self.steps:
            found += [n for n in columns_in(_tree(step), [*header, *made]) if n not in made]
            made += [step.name] if isinstance(step, Definition) else []
        return list(dict.fromkeys(found or header[:1]))  # One column tells the number of rows.

    def numbers(self) -> list[str]:
        """The columns of the table that must hold numbers."""
        found, made = [], list[str]()
        for step in self.steps:
            found += [name for name in numbers_in(_tree(step)) if name not in made]
            made += [step.name] if isinstance(step, Definition) else []
        return list(dict.fromkeys(found))

    def on_columns(
        self, columns: Mapping[str, Column], notices: list[Message]
    ) -> tuple[dict[str, Column], BoolArray | None]:
        """The prepared columns, and the rows that were kept if there is a condition."""
        table, kept = dict(columns), None
        for step in self.steps:
            engine = engine_for(table)
            if isinstance(step, Definition):
                table[step.name] = computed(step.value, engine, table, notices)
                continue
            holds = np.asarray(Evaluator(engine, table).condition(step))
            holds = np.broadcast_to(holds, engine.undefined.shape)
            kept = holds == 1
            notices += _removed(step, len(kept), int(kept.sum()), int(np.isnan(holds).sum()))
            rows = np.flatnonzero(kept)  # Positions select faster than a mask does.
            table = {name: rows_of(column, rows) for name, column in table.items()}
        return table, kept

    def on_lazy(self, frame: "LazyFrame", notices: list[Message]) -> "LazyFrame":
        """The frame stays lazy. Its engine is asked only for counts and for distinct labels."""
        from jeffreys.expressions.lazy import LazyEngine

        for step in self.steps:
            names, engine = list(frame.collect_schema()), LazyEngine(frame)
            evaluator = Evaluator(engine, names)
            if isinstance(step, Definition):
                _require_own_name(frame, step.name)
                values = engine.result(evaluator.value(step.value).values)
                notices += _undefined(
                    step.value, *engine.count(values.is_null() & (engine.undefined > 0))
                )
                frame = engine.frame.with_columns(values.alias(step.name))
                names = list(dict.fromkeys([*names, step.name]))
            else:
                holds = engine.result(evaluator.condition(step))
                kept, failed, unknown = engine.count(holds == 1, holds == 0, holds.is_null())
                notices += _removed(step, kept + failed + unknown, kept, unknown)
                frame = filtered_lazily(engine.frame, holds == 1)
            frame = select_columns(frame, names).lazy()
        return frame


def computed(
    tree: Node, engine: ArrayEngine, table: Mapping[str, Column], notices: list[Message]
) -> Column:
    """A new column. `engine` is a fresh one for the table."""
    result = engine.result(Evaluator(engine, table).value(tree))
    absent = result.codes < 0 if isinstance(result, Labels) else np.isnan(result)
    notices += _undefined(tree, int(np.count_nonzero(absent & engine.undefined)))
    if isinstance(result, Labels):
        return recode(*result)
    is_factor = isinstance(tree, Apply) and tree.function == "factor"
    return recode(*distinct(result)) if is_factor else result


def columns_of(data: DataFrameLike, names: Sequence[str]) -> dict[str, Column]:
    return columns_in_frame(Frame(data, names), names)


def columns_in_frame(frame: Frame, names: Sequence[str]) -> dict[str, Column]:
    """Each of these columns as numbers if it is stored so, and else as a factor."""
    return {
        name: frame.factor(name) if (numbers := frame.stored_numbers(name)) is None else numbers
        for name in names
    }


def prepare(
    data: AnyFrame, *, where: str | None = None, compute: str | Iterable[str] | None = None
) -> AnyFrame:
    """Keep the rows that meet a condition, and compute new columns.

    The rows that were removed and the values that became undefined are counted in one
    `ReadingNotice` warning. A pandas frame also passes that on to each result.

    Parameters
    ----------
    data
        A dict of columns, or a frame of pandas, Polars, Arrow or DuckDB. A lazy frame stays lazy,
        and its own engine does the work.
    where
        A condition, such as `"correct == 1 and rt > 0.2"`. A row stays only where it is true.
    compute
        One definition or several, such as `"speed = 1 / rt"`. Each may use those before it. They
        are computed on the kept rows, but for those up to the last one that `where` names.

    Returns
    -------
    A new frame of the same kind.

    Examples
    --------
    >>> prepare({"rt": [0.5, 0.25]}, compute="speed = 1 / rt")["speed"]
    array([2., 4.])
    """
    several = [compute] if isinstance(compute, str) else optional_list("compute", compute)
    preparation = Preparation(where, several or ())
    notices: list[Message] = []
    sources = preparation.sources(column_names(data))
    prepared: object
    if not is_lazy(data):
        columns, kept = preparation.on_columns(columns_of(data, sources), notices)
        new = {name: columns[name] for name in preparation.made}
        prepared = _rebuilt(data, new, kept, notices)
    else:
        prepared = preparation.on_lazy(as_narwhals(data).lazy(), notices).to_native()
    if notices:
        warnings.warn(ReadingNotice(join(notices, " ")), stacklevel=2)
    return cast(AnyFrame, prepared)


def _require_own_name(frame: "LazyFrame", name: str) -> None:
    alike = [other for other in frame.collect_schema() if other.lower() == name.lower()]
    if alike and name not in alike and frame.implementation.is_duckdb():
        raise InputError(
            tr(
                "DuckDB cannot tell the new column {name!r} from {other!r}. Give it another name.",
                name=name,
                other=alike[0],
            )
        )


def _tree(step: Definition | Node) -> Node:
    return step.value if isinstance(step, Definition) else step


def engine_for(table: Mapping[str, Column], fitted: Sequence[float] | None = None) -> ArrayEngine:
    def read(name: str) -> FloatArray | Labels:
        column = columns_of(table, [name])[name]
        if isinstance(column, Factor):
            return Labels(column.codes, column.levels, column.categories, column.ordinal)
        return np.asarray(column, float)

    return ArrayEngine(read, Frame(table, list(table)[:1]).rows, fitted)


def rows_of(column: Column, kept: BoolArray | IntArray) -> Column:
    """A category whose rows were all removed is gone, and is no count of zero."""
    if not isinstance(column, Factor):
        return column[kept]
    part = column.take(kept)
    gone = set(column.levels).difference(part.levels)
    return replace(part, categories=tuple(name for name in part.categories if name not in gone))


def _plain(column: Column) -> FloatArray | list[str | None]:
    if not isinstance(column, Factor):
        return np.asarray(column, float)
    labels: list[str | None] = np.array([*column.levels, None], object)[column.codes].tolist()
    return labels


def _rebuilt(
    data: DataFrameLike,
    new: Mapping[str, Column],
    kept: BoolArray | None,
    notices: Sequence[Message],
) -> object:
    """An eager frame of the same kind, with the kept rows and the new columns."""
    if isinstance(data, Mapping):
        Frame(data, column_names(data))  # It refuses columns that do not line up.
        old = {name: _kept_cells(values, kept) for name, values in data.items()}
        return old | {name: _plain(column) for name, column in new.items()}
    if is_from("pandas", data):
        return _rebuilt_pandas(cast("pd.DataFrame", data), new, kept, notices)
    import narwhals as nw

    frame = as_narwhals(data)
    assert isinstance(frame, nw.DataFrame)
    if kept is not None:
        whole, frame = frame, frame[np.flatnonzero(kept)]
        for column in whole.iter_columns():
            if (part := kept_categories(column.to_native(), kept)) is not None:
                series = nw.from_native(cast("IntoSeries", part), series_only=True)
                frame = frame.with_columns(series.alias(column.name))
    for name, values in zip(new, map(_plain, new.values()), strict=True):
        dtype = nw.String if isinstance(values, list) else nw.Float64
        series = nw.new_series(name, values, dtype, backend=frame.implementation)
        frame = frame.with_columns(series if dtype == nw.String else series.fill_nan(None))
    return frame.to_native()


def _kept_cells(values: object, kept: BoolArray | None) -> object:
    if kept is None:
        return values
    if isinstance(values, Factor):
        return rows_of(values, kept)
    if isinstance(values, list | tuple):
        return [value for value, stays in zip(values, kept, strict=True) if stays]
    categories = kept_categories(values, kept)
    return np.asanyarray(values).compress(kept) if categories is None else categories


def _rebuilt_pandas(
    data: "pd.DataFrame",
    new: Mapping[str, Column],
    kept: BoolArray | None,
    notices: Sequence[Message],
) -> "pd.DataFrame":
    import pandas as pd

    frame = data.copy() if kept is None else data.take(np.flatnonzero(kept))
    for position, (_, column) in enumerate(data.items()):
        if kept is not None and (part := kept_categories(column, kept)) is not None:
            frame.isetitem(position, cast("pd.Series", part).array)
    for name, made in new.items():
        frame[name] = _plain(made)
        if isinstance(made, Factor) and made.categories:
            frame[name] = frame[name].astype(
                pd.CategoricalDtype(list(made.all_levels), made.ordinal)
            )
    if notices:
        frame.attrs[NOTICES] = [*data.attrs.get(NOTICES, ()), *as_stored(notices)]
    return frame


def _removed(condition: Node, rows: int, kept: int, unknown: int) -> list[Message]:
    text = condition.place.text
    if not kept:
        raise InputError(
            tr("None of the {rows:,} rows meets the condition {text!r}.", rows=rows, text=text)
        )
    counted = tr(
        "Rows removed by the condition {text!r}: {removed:,} of {rows:,}.",
        text=text,
        removed=rows - kept,
        rows=rows,
    )
    undecided = tr(
        "In {count:,} of them, a value that it needs is missing or undefined.", count=unknown
    )
    return [join([counted, undecided], " ") if unknown else counted]


def _undefined(tree: Node, count: int) -> list[Message]:
    notice = tr(
        "Values of {text!r} that are undefined, and taken as missing: {count:,}.",
        text=tree.place.text,
        count=count,
    )
    return [notice] if count else []
