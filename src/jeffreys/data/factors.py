"""A column of labels as integer codes, and the one rule for how levels are named and ordered."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import filterfalse, repeat
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jeffreys.numerics.arrays import EPSILON, BoolArray, IntArray

FEW_LEVELS = 16  # Up to here, comparing every row with each level is quicker than hashing.
_SAMPLE = 500  # The rows that show whether the levels are few.
_CELLS_PER_ROW = 8  # With more cells than this, sorting the rows is cheaper than counting cells.
# "/", ":" and every letter but those of "e" and "infinity". Seeking one costs less than parsing.
NEVER_IN_NUMBERS = re.compile("[/:A-DGHJ-MO-SU-XZa-dghj-mo-su-xz]")


class Crossing(NamedTuple):
    """Each row's cell among `size` combinations of levels, or -1 where a level is missing."""

    codes: IntArray
    size: int


@dataclass(frozen=True, eq=False, slots=True)
class Factor:
    """Each row's position in `levels`, or -1 where it is missing. Every level occurs.

    `categories` are the levels that the source declares, in its order, whether they occur or
    not. Only these keep their order in a pandas frame. `ordinal` says that the source declares
    this order to be a ranking.
    """

    codes: IntArray
    levels: tuple[str, ...]
    categories: tuple[str, ...] = ()
    ordinal: bool = False

    @property
    def declared(self) -> bool:
        """Whether the levels have an order of their own, and are not merely sorted."""
        return self.levels != in_order(self.levels)

    @property
    def unused(self) -> tuple[str, ...]:
        """The declared categories that have no rows."""
        occurring = set(self.levels)
        return tuple(name for name in self.categories if name not in occurring)

    @property
    def all_levels(self) -> tuple[str, ...]:
        """The levels and the unused categories, in their common order."""
        return tuple(dict.fromkeys([*self.categories, *self.levels]))

    def take(self, rows: IntArray | BoolArray | slice) -> "Factor":
        """Some rows, by position or mask, without the levels that they do not hold."""
        part = recode(self.codes[rows], self.levels, self.levels)
        return replace(self, codes=part.codes, levels=part.levels)

    def reordered(self, first: Sequence[str]) -> "Factor":
        """The same rows, with these levels before the others."""
        order = [*first, *self.categories, *self.levels]
        known = {*self.categories, *self.levels}
        return recode(self.codes, self.levels, filter(known.__contains__, order), self.ordinal)

    def renamed(self, names: Sequence[str | None]) -> "Factor":
        """One new name for each level. Equal names merge their levels, and None is missing."""
        new = dict(zip(self.levels, names, strict=True))
        order = self.categories or (self.levels if self.declared else ())
        return recode(self.codes, names, (new.get(name, name) for name in order), self.ordinal)

    @staticmethod
    def cross(
        factors: Sequence["Factor"], *, keep_empty: bool = False, keep_missing: bool = False
    ) -> Crossing:
        """Combine one or more factors into cells, with the last factor varying fastest.

        Only combinations that occur are numbered, unless `keep_empty` asks for the whole grid.
        With `keep_missing`, a missing value counts as one more level, after the others.
        """
        codes, size = np.zeros(len(factors[0].codes), np.intp), 1
        for factor in factors:
            own, count = factor.codes, len(factor.levels)
            if keep_missing:
                own, count = np.where(own < 0, count, own), count + 1
            codes, size = np.where((codes | own) < 0, -1, codes * count + own), size * count
            if not keep_empty:
                codes, size = _renumbered(codes, size)
        return Crossing(codes, size)


def _renumbered(codes: IntArray, size: int) -> Crossing:
    """Number the cells that occur consecutively."""
    if size > _CELLS_PER_ROW * len(codes):
        found, position = np.unique(codes, return_inverse=True)
        missing = int(np.count_nonzero(found < 0))
        return Crossing(position - missing, len(found) - missing)
    occurs = np.bincount(codes + 1, minlength=size + 1)[1:] > 0
    if occurs.all():
        return Crossing(codes, size)
    return Crossing(np.append(np.cumsum(occurs) - 1, -1)[codes], int(occurs.sum()))


def label(value: object) -> str | None:
    """A cell as the name of a level: 1.0 is "1", and 0.1 + 0.2 is "0.3".

    None, NaN, NA and blank text are missing.
    """
    if isinstance(value, str):
        return str(value) if value.strip() else None
    if type(value) is int:  # Numbered subjects may be many, and the checks below are slow.
        return str(value)
    if isinstance(value, bytes):
        return label(value.decode(errors="replace"))
    try:
        if value is None or value != value:
            return None
    except TypeError:  # pandas' NA is neither equal nor unequal to itself.
        return None
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        if not number.is_integer() and math.isfinite(number):
            short = float(f"{number:.12g}")
            if abs(short - number) <= 4 * EPSILON * abs(number):
                value = number = short
        return str(int(number) if number.is_integer() and abs(number) < 1e16 else value)
    return str(value)


def in_order(labels: Iterable[str], declared: Iterable[object] = ()) -> tuple[str, ...]:
    """Distinct labels in their declared order; the rest sorted, with numbers as numbers."""
    rest = dict.fromkeys(labels)  # Unlike a set, it keeps the runs that make sorting quick.
    first = dict.fromkeys(name for name in map(label, declared) if name and name in rest)
    return (*first, *sorted(sorted(filterfalse(first.__contains__, rest)), key=_rank))


def _rank(name: str) -> float:
    """A number's value. Words come last."""
    try:
        number = math.inf if NEVER_IN_NUMBERS.search(name) else float(name)
    except ValueError:
        return math.inf
    return number if math.isfinite(number) else math.inf


def recode(
    codes: IntArray,
    values: Sequence[object],
    declared: Iterable[object] = (),
    ordinal: bool = False,
) -> Factor:
    """The factor whose rows are `values[codes]`, and missing where a code is -1."""
    used = np.zeros(len(values) + 1, dtype=bool)
    used[codes] = True
    names = [label(v) if seen else None for v, seen in zip(values, used.tolist(), strict=False)]
    categories = tuple(dict.fromkeys(filter(None, map(label, declared))))
    levels = in_order(filter(None, names), categories)
    position: dict[str | None, int] = {name: index for index, name in enumerate(levels)}
    new_codes = np.array([*map(position.get, names, repeat(-1)), -1]).take(codes)
    return Factor(new_codes, levels, categories, ordinal)


def distinct(values: NDArray[np.generic]) -> tuple[IntArray, Sequence[object]]:
    """Each row's position among the distinct values, and those values, in any order."""
    kind = values.dtype.kind
    if kind in "iuf" and (counted := _distinct_whole_numbers(values)):
        return counted
    if kind == "U" and len(values) > _SAMPLE and (few := few_distinct(values)):
        return few[0].astype(np.intp), few[1]
    if kind in "OTU":
        cells = values.tolist()
        position = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
        return np.fromiter(map(position.__getitem__, cells), np.intp, len(cells)), list(position)
    found, codes = np.unique(values, return_inverse=True)
    return codes, list(found)


def few_distinct(values: NDArray[np.generic]) -> tuple[NDArray[np.int8], list[object]] | None:
    """`distinct` in order of occurrence; None if they are many."""
    if len(set(values[:_SAMPLE].tolist())) > FEW_LEVELS:
        return None
    found: list[object] = []
    codes, unmatched = np.zeros(len(values), np.int8), np.ones(len(values), bool)
    for _ in range(FEW_LEVELS):
        found.append(values[unmatched.argmax()].item())
        unmatched &= values != found[-1]
        if not unmatched.any():
            return codes, found
        codes += unmatched.view(np.int8)
    return None


def _distinct_whole_numbers(
    values: NDArray[np.generic],
) -> tuple[IntArray, Sequence[object]] | None:
    """`distinct` without sorting, for whole numbers in a range not much wider than the rows."""
    if not len(values):
        return None
    low, high = values.min().item(), values.max().item()
    if not (high - low <= _CELLS_PER_ROW * len(values) and max(-low, high) < 2**53):
        return None
    whole = values.astype(np.intp, copy=False)
    if values.dtype.kind == "f" and (whole != values).any():
        return None
    offsets, seen = whole - int(low), np.zeros(int(high - low) + 1, bool)
    seen[offsets] = True
    present = (np.flatnonzero(seen) + int(low)).astype(values.dtype)
    return (np.cumsum(seen) - 1)[offsets], present.tolist()
