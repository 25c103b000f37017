"""The choice of the random terms that are eliminated unit by unit.

The units are the groups of one random term. Every term whose groups lie within them is absorbed
too, as subjects' slopes or a school's classes are. The rows of different units are independent
given the other terms, so the cost of the absorbed ones is linear in the number of units.
"""

from typing import NamedTuple

import numpy as np

from jeffreys.linear.factorial.cells import CellDesign
from jeffreys.linear.groups import Groups

# Small matrices take about this many times as long as one large one, for each operation.
_SMALL_MATRIX_COST = 30


class Absorbed(NamedTuple):
    """`within_units` has each absorbed term's groups, numbered again from 0 in every unit.

    `columns` counts those of Z in one unit.
    """

    units: Groups
    within_units: dict[int, Groups]
    columns: int

    @staticmethod
    def of(design: CellDesign, factors: tuple[str, ...]) -> "Absorbed":
        """The units are the combinations of these factors. Without any, nothing is absorbed."""
        units, within_units, columns = design.groups(factors), {}, 0
        for k, term in enumerate(design.terms):
            groups = design.groups(term.random)
            unit_of_group = units.codes[groups.examples()]
            if factors and term.random and np.array_equal(unit_of_group[groups.codes], units.codes):
                order = np.argsort(unit_of_group, kind="stable")
                position = np.argsort(order) - np.searchsorted(unit_of_group[order], unit_of_group)
                within_units[k] = Groups(position[groups.codes], int(position.max()) + 1)
                columns += within_units[k].size * int(design.widths[k]) // groups.size
        return Absorbed(units, within_units, columns)

    def cost(self, design: CellDesign) -> int:
        """About the number of operations for the likelihood at one point."""
        others = int(np.delete(design.widths, list(self.within_units)).sum()) + 2
        of_unit = _SMALL_MATRIX_COST * self.columns**3 + self.columns * others**2
        return others**3 + self.units.size * of_unit


def best_to_absorb(design: CellDesign, spared: int = 0) -> Absorbed:
    """The cheapest choice that absorbs none of the first `spared` terms."""
    factors = dict.fromkeys(term.random for term in design.terms[spared:] if term.random)
    choices = [Absorbed.of(design, names) for names in factors]
    allowed = [choice for choice in choices if min(choice.within_units) >= spared]
    return min(allowed, key=lambda choice: choice.cost(design), default=Absorbed.of(design, ()))
