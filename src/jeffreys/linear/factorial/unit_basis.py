"""An orthonormal basis U_i for the columns Z_i of each absorbed unit, and projections onto it."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from jeffreys.data.formula import Term
from jeffreys.linear.collinearity import TOLERANCE
from jeffreys.linear.factorial.absorbed import Absorbed
from jeffreys.linear.factorial.cells import CellDesign
from jeffreys.linear.factorial.columns import Coding
from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks, floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PATTERN_DECIMALS = 12  # Sums that differ only by the order of the rows give one pattern.


class UnitSlots:
    """A *slot* is one unit in one condition: a combination of the other factors in its terms.

    Within a slot, every column of Z is a multiple of one of the `products` of covariates, of which
    the first is the constant.
    """

    def __init__(self, design: CellDesign, absorbed: Absorbed) -> None:
        self.design, self.units = design, absorbed.units
        self.terms = terms = [design.terms[k] for k in absorbed.within_units]
        self.within_units = list(absorbed.within_units.values())
        fixed = design.groups(list(dict.fromkeys(name for term in terms for name in term.fixed)))
        self.conditions = Groups.crossed([fixed, *self.within_units])
        self.slots = Groups(
            self.units.codes * self.conditions.size + self.conditions.codes,
            self.units.size * self.conditions.size,
        )
        self.products: list[Term] = list(dict.fromkeys([(), *(t.covariates for t in terms)]))
        self.size = self.slots.size * len(self.products)

    def batches(self, cells_at_once: int) -> Iterable[tuple[slice, IntArray]]:
        """Runs of whole units, each with its cells in the order of their slots."""
        order, count = np.argsort(self.slots.codes, kind="stable"), self.units.size
        starts = np.searchsorted(self.units.codes[order], np.arange(count + 1))
        for some in chunks(count, 1 + cells_at_once * count // len(order)):
            yield some, order[starts[some.start] : starts[min(some.stop, count)]]

    def orthonormalised(self) -> tuple[FloatArray, FloatArray]:
        """The products as Q T in each slot, by Gram-Schmidt: Q by cell, and T by slot."""
        design, slots, count = self.design, self.slots, len(self.products)
        q, t = np.ones((design.length, count)), np.zeros((slots.size, count, count))
        for j, names in enumerate(self.products):
            column = q[:, j]
            if names:  # Then each cell is one row.
                column *= design.covariate_product(names)
            for i in [*range(j), *range(j)]:  # The second pass removes the rounding of the first.
                overlap = slots.sums(design.counts * q[:, i] * column)
                column -= overlap[slots.codes] * q[:, i]
                t[:, i, j] += overlap
            length = np.sqrt(slots.sums(design.counts * column**2))
            independent = length > TOLERANCE * t[:, 0, 0]
            t[:, j, j] = length * independent
            column /= np.where(independent, length, np.inf)[slots.codes]
        return q, t


class UnitBasis:
    """Z_i = U_i R_i for each pattern, with U_i in the coordinates that the slots' Q give."""

    def __init__(self, layout: UnitSlots) -> None:
        self._layout = layout
        self._q, t = layout.orthonormalised()
        t = t.reshape(layout.units.size, layout.conditions.size, *t.shape[1:])
        keys = t.reshape(len(t), -1).round(_PATTERN_DECIMALS)
        _, examples, self.patterns, self.sizes = np.unique(
            keys, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        conditions = layout.conditions.examples()
        codings = map(partial(Coding.of, layout.design), layout.terms, layout.within_units)
        blocks = [coding.at(conditions) for coding in codings]
        self.widths = [block.shape[1] for block in blocks]
        products = np.array([layout.products.index(term.covariates) for term in layout.terms], int)
        coding = np.hstack([np.empty((len(conditions), 0)), *blocks])
        # By pattern, condition, coordinate in the slot, and column.
        z = t[examples][..., np.repeat(products, self.widths)] * coding[:, None]
        z = z.reshape(len(z), z.shape[1] * z.shape[2], coding.shape[1])
        u, lengths, rotations = np.linalg.svd(z, full_matrices=False)
        spanned = lengths > TOLERANCE * lengths[:, :1]
        self._u, self.roots = u * spanned[:, None], (lengths * spanned)[:, :, None] * rotations

    def project(
        self, units: slice, cells: IntArray, means: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """U_iᵀ W_i for a run of units, and what is left of their cells' `means`."""
        u, slot, q = self._of_batch(units, cells)
        first = np.flatnonzero(np.diff(slot, prepend=-1))
        weighted = (self._layout.design.counts[cells, None] * q)[:, :, None] * means[:, None]
        coordinates = np.zeros((len(u) * self._layout.conditions.size, *weighted.shape[1:]))
        coordinates[slot[first]] = np.add.reduceat(weighted, first)
        projection = u.mT @ coordinates.reshape(len(u), -1, means.shape[1])
        fitted = (u @ projection).reshape(coordinates.shape)[slot]
        return projection, means - np.einsum("cp,cpw->cw", q, fitted)

    def project_sparse(self, units: slice, cells: IntArray, sums: "csr_array") -> FloatArray:
        """U_iᵀ W_i alone, from the cells' `sums`. What is left of them would be dense."""
        from scipy.sparse import csc_array  # Slow to load.

        u, slot, q = self._of_batch(units, cells)
        count = q.shape[1]
        rows = slot[:, None] * count + np.arange(count)
        entries = q.ravel(), rows.ravel(), np.arange(0, q.size + 1, count)
        coordinates = csc_array(entries, (len(u) * u.shape[1], len(cells))) @ sums
        return floats(u.mT @ coordinates.toarray().reshape(*u.shape[:2], -1))

    def _of_batch(self, units: slice, cells: IntArray) -> tuple[FloatArray, IntArray, FloatArray]:
        """Each unit's U_i, each cell's slot as counted from the first unit's, and its row of Q."""
        slot = self._layout.slots.codes[cells] - units.start * self._layout.conditions.size
        return self._u[self.patterns[units]], slot, self._q[cells]
