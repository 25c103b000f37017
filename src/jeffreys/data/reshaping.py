"""Between wide form, with a column for each condition, and long form, with a row for each value."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from jeffreys.data.factors import Factor
from jeffreys.data.frames import Frame
from jeffreys.data.tidying import Column
from jeffreys.errors import InputError
from jeffreys.text import tr

_MOST_WIDE_COLUMNS = 2_000


def to_long(
    columns: Mapping[str, Column], wide: Sequence[str], outcome: str, factors: Sequence[str]
) -> dict[str, Column]:
    """Stack the `wide` columns into `outcome`, row by row, and repeat the others.

    With one factor, its levels are the columns' names. With several, each name holds one level of
    each, as "drug_pre" does for two. Levels come in the order of the columns.
    """
    frame = Frame(columns, wide)
    if len(frame.names) < max(len(wide), 2):
        raise InputError(
            tr("Wide form needs two or more different columns, but has {wide}.", wide=list(wide))
        )
    long = {
        name: column.take(np.arange(frame.rows).repeat(len(wide)))
        for name, column in columns.items()
        if name not in wide
    }
    new = [outcome, *factors]
    if taken := [name for name in new if name in long or new.count(name) > 1]:
        raise _needed_twice(taken[0])
    long[outcome] = np.column_stack([frame.numbers(name) for name in wide]).ravel()
    for name, parts in zip(factors, zip(*_split(wide, factors), strict=True), strict=True):
        levels = tuple(dict.fromkeys(parts))
        codes = np.tile([levels.index(part) for part in parts], frame.rows)
        long[name] = Factor(codes, levels, categories=levels)
    return long


def to_wide(
    columns: Mapping[str, Column], subject: Sequence[str], outcome: str, factors: Sequence[str]
) -> dict[str, Column]:
    """A row for each subject, and a column of `outcome` for each cell of the factors.

    The columns are named as `to_long` reads them. Other columns stay if each subject has one value.
    """
    frame = Frame(columns, [*subject, outcome, *factors])
    if not subject or len(frame.names) < len(subject) + 1 + len(factors):
        raise InputError(
            tr(
                "Choose different columns for the subject, the outcome and the factors.",
            )
        )
    crossed = [frame.factor(name) for name in factors]
    rows, cells = Factor.cross(list(map(frame.factor, subject))), Factor.cross(crossed)
    places = rows.codes * cells.size + cells.codes
    if min(rows.codes.min(), cells.codes.min()) < 0 or len(np.unique(places)) < len(places):
        raise InputError(
            tr(
                "Wide form needs a subject and a cell for each row, and at most one row for each "
                "subject in each cell. Add a factor, or filter the rows.",
            )
        )
    if cells.size > _MOST_WIDE_COLUMNS:
        raise InputError(
            tr(
                "That would give {count:,} columns; the limit is {most:,}. Check the factors.",
                count=cells.size,
                most=_MOST_WIDE_COLUMNS,
            )
        )
    first = np.unique(rows.codes, return_index=True)[1]
    wide = {}
    for name in (name for name in columns if name not in (outcome, *factors)):
        codes = Frame(columns, [name]).factor(name).codes
        if np.array_equal(codes, codes[first][rows.codes]):
            wide[name] = columns[name].take(first)
    values = np.full((cells.size, rows.size), np.nan)
    values[cells.codes, rows.codes] = frame.numbers(outcome)
    for row, column in zip(np.unique(cells.codes, return_index=True)[1], values, strict=True):
        name = "_".join(factor.levels[factor.codes[row]] for factor in crossed)
        if name in wide:
            raise _needed_twice(name)
        wide[name] = column
    return wide


def _needed_twice(name: str) -> InputError:
    return InputError(tr("The name {name!r} is needed for two columns. Choose another.", name=name))


def _split(names: Sequence[str], factors: Sequence[str]) -> list[list[str]]:
    if len(factors) == 1:
        return [[name] for name in names]
    for separator in ("_", r"\.", r"[ :-]"):
        parts = [re.split(separator, name) for name in names]
        if all(len(part) == len(factors) and all(part) for part in parts):
            return parts
    raise InputError(
        tr(
            "For {count} within factors, each wide column needs a name such as {pattern}, but they "
            "are {names}.",
            count=len(factors),
            pattern="_".join(f"<{factor}>" for factor in factors),
            names=list(names),
        )
    )
