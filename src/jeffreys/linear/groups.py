"""Rows grouped by the levels of factors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from jeffreys.data.factors import Factor
from jeffreys.data.formula import Term, quote, term_name
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, IntArray
from jeffreys.text import Message, join, tr, trn


class Groups(NamedTuple):
    """Each row's group, as a number below `size`."""

    codes: IntArray
    size: int

    @staticmethod
    def crossed(groupings: Sequence["Groups"]) -> "Groups":
        """The combinations that occur, the last grouping varying fastest."""
        codes, size = groupings[0]
        for other in groupings[1:]:
            if other.size > 1:
                found, codes = np.unique(codes * other.size + other.codes, return_inverse=True)
                size = len(found)
        return Groups(codes, size)

    def examples(self) -> IntArray:
        """One row of each group."""
        rows = np.empty(self.size, np.intp)
        rows[self.codes] = np.arange(len(self.codes))
        return rows

    def sums(self, values: FloatArray | None = None) -> FloatArray:
        """Each group's sum of `values`, or by default its number of rows."""
        return np.asarray(np.bincount(self.codes, values, self.size), float)

    def moments(self, values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each group's number of rows, its mean, and its sum of squares about that mean."""
        counts = self.sums()
        means = self.sums(values) / counts
        return counts, means, self.sums(np.square(values - means[self.codes]))

    def sorted_rows(self) -> list[IntArray]:
        """The rows of each group."""
        ends = np.cumsum(np.bincount(self.codes, minlength=self.size))
        return np.split(np.argsort(self.codes, kind="stable"), ends[:-1])


@dataclass(frozen=True, eq=False)
class FactorTable:
    """Factors by name, each with `length` rows and no missing value."""

    factors: Mapping[str, Factor]
    length: int

    def levels(self, names: Sequence[str]) -> tuple[int, ...]:
        """How many levels each of the named factors has."""
        return tuple(len(self.factors[name].levels) for name in names)

    def groups(self, names: Sequence[str]) -> Groups:
        """The combinations of the named factors that occur, the last factor varying fastest."""
        factors = [self.factors[name] for name in names]
        if not factors:
            return Groups(np.zeros(self.length, np.intp), 1)
        if len(factors) == 1:
            return Groups(factors[0].codes, len(factors[0].levels))
        return Groups(*Factor.cross(factors))

    def level_at(self, name: str, row: int) -> str:
        factor = self.factors[name]
        return factor.levels[int(factor.codes[row])]

    def labels(self, names: Sequence[str]) -> list[str]:
        """A name for each of `groups(names)`, such as "OJ, 0.5"."""
        rows = self.groups(names).examples().tolist()
        return [", ".join(self.level_at(name, row) for name in names) for row in rows]

    def varies_within(self, name: str, units: Sequence[str]) -> bool:
        """Whether a factor has several levels in some combination of the factors `units`."""
        return self.groups([*units, name]).size > self.groups(units).size

    def require_cells(self, term: Term) -> None:
        """Refuse an interaction whose factors have a combination without rows."""
        names = [name for name in term if name in self.factors]
        if len(names) < 2:
            return
        groups, shape = self.groups(names), self.levels(names)
        if not (empty := math.prod(shape) - groups.size):
            return
        rows = groups.examples()
        occupied = set(zip(*(self.factors[n].codes[rows].tolist() for n in names), strict=True))
        first_empty = next(cell for cell in product(*map(range, shape)) if cell not in occupied)
        conditions = (
            Message("{name} = {level!r}", name=name, level=self.factors[name].levels[code])
            for name, code in zip(names, first_empty, strict=True)
        )
        cell = join(conditions, tr(" and "))
        raise InputError(
            trn(
                "The interaction {term} cannot be estimated: no row has {cell}. Leave it out, as "
                "in {additive}, or drop a level.",
                "The interaction {term} cannot be estimated: no row has {cell} ({count:,} cells "
                "are empty). Leave it out, as in {additive}, or drop a level.",
                empty,
                term=term_name(term),
                cell=cell,
                additive=" + ".join(map(quote, term)),
            )
        )
