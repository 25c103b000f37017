"""The control variables of a test, given as arrays or as the names of columns."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.observed import Scatter
from jeffreys.data.frames import DataFrameLike, Frame, column_names
from jeffreys.errors import InputError
from jeffreys.expressions.columns import written_number
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import as_floats, require_one_order
from jeffreys.pipeline.analysis import NanPolicy
from jeffreys.pipeline.samples import sample
from jeffreys.text import argument, tr


@dataclass(frozen=True, eq=False)
class ControlledScatter(Scatter):
    """Two measurements, with the values of any control variables in the same rows."""

    controls: Sequence[FloatArray] = ()


def control_names(given: object) -> tuple[str, ...]:
    """The columns that `given` names: none, one, or a list of them."""
    if given is None:
        return ()
    listed = isinstance(given, Iterable) and not isinstance(given, str)
    names = list(cast(Iterable[object], given)) if listed else [given]
    if not all(isinstance(name, str | int) for name in names):
        raise InputError(
            tr(
                "{name} must name a column or list some, but is {by}.",
                name=argument("given"),
                by=reprlib.repr(given),
            )
        )
    return tuple(dict.fromkeys(map(str, names)))


def require_apart(controls: Sequence[str], tested: Iterable[str]) -> None:
    if both := [name for name in tested if name in controls]:
        raise InputError(
            tr("Column {column!r} cannot be both tested and controlled for.", column=both[0])
        )


def control_values(frame: Frame, name: str) -> FloatArray:
    """A factor is refused: a slope on its codes would not control for it, unless it has two."""
    if not frame.is_measured(name):
        levels = frame.factor(name).levels
        has_words = None in map(written_number, levels)
        if has_words or (frame.is_categorical(name) and len(levels) > 2):
            raise InputError(
                tr(
                    "The control variable {name!r} holds categories. Code them as columns of 0 "
                    "and 1 or, if they are measurements, store them as numbers.",
                    name=name,
                )
            )
    return frame.numbers(name)


def read_controls(
    given: ArrayLike | DataFrameLike, beside: Sequence[ArrayLike], rows: int, nan_policy: NanPolicy
) -> tuple[tuple[str, ...], list[FloatArray]]:
    """The names and values of one column or several, whose `rows` pair with those of `beside`."""
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        table = cast(DataFrameLike, given)
        frame = Frame(table, names := column_names(table))
        columns = [control_values(frame, name) for name in names]
        parts: list[object] = list(given.values()) if isinstance(given, Mapping) else [given]
    else:
        for part in given if isinstance(given, list | tuple) else [given]:
            if hasattr(part, "name") and np.ndim(part) == 1:  # A Series may hold categories.
                name = str(part.name or "given")
                control_values(Frame({name: part}, [name]), name)
        values = as_floats("given", given)
        in_rows = isinstance(given, list | tuple) and values.ndim == 2 and len(values) != rows
        parts = list(given) if in_rows and isinstance(given, list | tuple) else [given]
        columns = list(values if in_rows else values.T) if values.ndim == 2 else [values]
        numbered = ["z"] if len(columns) == 1 else [f"z{i + 1}" for i in range(len(columns))]
        own = [getattr(part, "name", None) for part in parts]
        named = len(own) == len(columns) and all(isinstance(name, str) and name for name in own)
        names = tuple(map(str, own if named else numbered))
    if not columns or any(column.shape != (rows,) for column in columns):
        raise InputError(
            tr(
                "{given} must be one column or several, with a value for each of the {rows} rows.",
                given=argument("given"),
                rows=rows,
            )
        )
    for part in parts:
        require_one_order({**dict(zip("xy", beside, strict=True)), "given": part}, [0])
    return names, [sample("given", np.asarray(column), 0, nan_policy) for column in columns]
