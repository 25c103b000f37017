"""Any design, reduced once to a few matrices from which every model's likelihood follows.

The terms within one set of units, as a rule the subjects, are absorbed: their columns Z_i for unit
i are never built. With Z_i = U_i R_i and orthonormal U_i, the other columns W_i (the outcome last)
split into the projection U_iᵀ W_i and a remainder that no g of the unit touches. Units with the
same counts and covariates have the same R_i, and form a *pattern*.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from jeffreys.data.formula import Term, term_name
from jeffreys.errors import InputError
from jeffreys.linear.collinearity import TOLERANCE, qr_triangle, with_rows
from jeffreys.linear.contrasts import orthonormal_contrasts, row_products
from jeffreys.linear.factorial.absorbed import Absorbed
from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks, seeded_generator
from jeffreys.progress import still_working
from jeffreys.text import join, option, tr

MOST_COLUMNS = 1500
_MOST_NUMBERS = 2**26
_NUMBERS_AT_ONCE = 2**20
_PATTERN_DECIMALS = 12  # Sums that differ only by the order of the rows give one pattern.
_SKETCH_TOLERANCE = 1e-13
# In `column_terms`, for the two columns that belong to no term.
INTERCEPT, OUTCOME = -1, -2


@dataclass(frozen=True, eq=False)
class ReducedDesign:
    """`column_terms` gives the term of each column of W, and `unit_terms` that of each one of Z.

    `remainder` is the QR triangle of what the units leave of W. `projections` holds U_iᵀ W_i by
    unit, direction and column, and `patterns` each unit's pattern; a few artificial units with the
    same sums of products stand for a large pattern. `roots` and `sizes` are each pattern's R and
    its true number of units.
    """

    design: CellDesign
    column_terms: IntArray
    unit_terms: IntArray
    remainder: FloatArray
    projections: FloatArray
    patterns: IntArray
    roots: FloatArray
    sizes: FloatArray

    @property
    def fixed_columns(self) -> IntArray:
        """The intercept's, and those of the terms without a random factor."""
        fixed = [k for k, term in enumerate(self.design.terms) if not term.random]
        return np.flatnonzero(np.isin(self.column_terms, [INTERCEPT, *fixed]))

    def stacked(self, weight: float = 1.0) -> FloatArray:
        """Rows with the sums of products of W, if the projections have their full `weight`."""
        projections = self.projections.reshape(-1, len(self.column_terms))
        return np.vstack([self.remainder, weight * projections])

    def require_full_rank(self) -> None:
        """Refuse collinear fixed terms, too many terms, and a perfect fit."""
        design = self.design
        fixed = [term for term in design.terms if not term.random]
        columns = np.append(self.fixed_columns, -1)
        if len(columns) <= design.rows:
            centred = qr_triangle(self.stacked()[:, columns])[1:, 1:]
            design.frame.require_independent(
                [term.names for term in fixed], centred, list(map(design.width, fixed))
            )
        predictors, outcome = self.remainder[:, :-1], self.remainder[:, -1]
        directions, lengths, _ = np.linalg.svd(predictors, full_matrices=False)
        directions = directions[:, lengths > TOLERANCE * np.sqrt(design.rows)]
        residual = outcome - directions @ (directions.T @ outcome)
        absorbed_rank = round(float(self.sizes @ self.roots.any(axis=2).sum(axis=1)))
        df = design.rows - directions.shape[1] - absorbed_rank
        design.require_residual(df, float(residual @ residual))


class Coding(NamedTuple):
    """The columns of a term's factors: for each part, a table by level and each cell's level."""

    parts: list[tuple[FloatArray, IntArray]]

    @staticmethod
    def of(design: CellDesign, term: AnovaTerm, random: Groups | None = None) -> "Coding":
        """The first part is for the `random` groups, by default those of the term."""
        random = random or design.groups(term.random)
        parts = [(np.eye(random.size), random.codes)]
        for name, levels in zip(term.fixed, design.levels(term.fixed), strict=True):
            table = np.eye(levels) if name in term.nesting else orthonormal_contrasts(levels)
            parts.append((table, design.factors[name].codes))
        return Coding(parts)

    def at(self, cells: IntArray) -> FloatArray:
        return row_products((table[codes[cells]] for table, codes in self.parts), len(cells))


def reduce_design(design: CellDesign, absorbed: Absorbed) -> ReducedDesign:
    """Time and memory are linear in the rows and in the units."""
    own = list(absorbed.within_units)
    widths = np.where(np.isin(np.arange(len(design.terms)), own), 0, design.widths).tolist()
    units = _UnitSlots(design, absorbed)
    _require_size(design, widths, absorbed.units.size * absorbed.columns, units.size)
    column_terms = np.r_[INTERCEPT, np.repeat(np.arange(len(widths)), widths), OUTCOME]
    others = _OtherColumns(design, column_terms)
    basis = _UnitBasis(units)
    remainder = with_rows(np.zeros((len(column_terms),) * 2), others.within_cells())
    projections = []
    cells_at_once = _NUMBERS_AT_ONCE // (len(column_terms) * len(units.products))
    for some, cells in units.batches(cells_at_once):
        projection, rest = basis.project(some, cells, others.cell_means(cells))
        projections.append(projection)
        still_working()
        remainder = with_rows(remainder, np.sqrt(design.counts[cells, None]) * rest)
    return ReducedDesign(
        design,
        column_terms,
        np.repeat(np.array(own, int), basis.widths),
        remainder,
        *_fewer_units(np.concatenate(projections), basis.patterns, basis.sizes),
        basis.roots,
        basis.sizes.astype(float),
    )


def _require_size(
    design: CellDesign, widths: Sequence[int], absorbed_columns: int, slots: int
) -> None:
    fixed = sum(w for w, term in zip(widths, design.terms, strict=True) if not term.random)
    if fixed + 1 >= design.rows:
        design.require_residual(0, 0.0)
    # The projections are all kept, but the slots are worked through in batches.
    limit = min(MOST_COLUMNS, _MOST_NUMBERS // max(absorbed_columns, slots // 8, 1))
    if sum(widths) <= limit:
        return
    size = tr(
        "This design has {columns:,} parameters, not counting those of its largest random factor, "
        "and the limit is {limit:,}.",
        columns=sum(widths),
        limit=limit,
    )
    sized = list(zip(widths, design.terms, strict=True))
    # Leaving out slopes is no help where a factor's intercepts alone are too many.
    too_many = [(w, term) for w, term in sized if w > limit and term.names == term.random]
    # Among equally wide terms, the one of the highest order is the one to do without.
    _, largest = max(too_many or sized, key=lambda t: (t[0], len(t[1].names)))
    slope = tuple(name for name in largest.names if name not in largest.random)
    if largest.random and slope:
        advice = tr(
            "Each term that varies within {random} has a random slope there. Leave out such terms, "
            "as {term}, or pass {slopes}.",
            random=term_name(largest.random),
            term=term_name(slope),
            slopes=option("random_slopes", False),
        )
    else:
        advice = tr(
            "The largest term is {term}: leave it out, or merge levels.",
            term=term_name(largest.names),
        )
    raise InputError(join([size, advice], " "))


class _UnitSlots:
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


class _UnitBasis:
    """Z_i = U_i R_i for each pattern, with U_i in the coordinates that the slots' Q give."""

    def __init__(self, layout: _UnitSlots) -> None:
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
        layout, u, q = self._layout, self._u[self.patterns[units]], self._q[cells]
        slot = layout.slots.codes[cells] - units.start * layout.conditions.size
        first = np.flatnonzero(np.diff(slot, prepend=-1))
        weighted = (layout.design.counts[cells, None] * q)[:, :, None] * means[:, None]
        coordinates = np.zeros((len(u) * layout.conditions.size, *weighted.shape[1:]))
        coordinates[slot[first]] = np.add.reduceat(weighted, first)
        projection = u.mT @ coordinates.reshape(len(u), -1, means.shape[1])
        fitted = (u @ projection).reshape(coordinates.shape)[slot]
        return projection, means - np.einsum("cp,cpw->cw", q, fitted)


class _OtherColumns:
    """W, as each cell's mean row and the rows' deviations from it."""

    def __init__(self, design: CellDesign, column_terms: IntArray) -> None:
        self._design, self._column_terms = design, column_terms
        terms = {k: design.terms[k] for k in np.unique(column_terms[1:-1]).tolist()}
        self._codings = {k: Coding.of(design, term) for k, term in terms.items()}
        self._covariates = {
            k: design.covariate_product(term.covariates)
            for k, term in terms.items()
            if term.covariates
        }
        self._means = {k: design.cells.sums(x) / design.counts for k, x in self._covariates.items()}

    def cell_means(self, cells: IntArray) -> FloatArray:
        blocks = [
            coding.at(cells) * self._means[k][cells, None] if k in self._means else coding.at(cells)
            for k, coding in self._codings.items()
        ]
        return np.hstack([np.ones((len(cells), 1)), *blocks, self._design.means[cells, None]])

    def within_cells(self) -> FloatArray:
        """Rows that stand for the deviations. Only the covariates and the outcome have any."""
        design, terms = self._design, self._column_terms
        if not self._covariates or design.length == design.rows:
            return np.where(terms == OUTCOME, math.sqrt(design.within_squares), 0.0)[None]
        varying = np.eye(len(terms))[np.isin(terms, [*self._covariates, OUTCOME])]
        outcome, triangles = design.frame.numbers[design.frame.outcome].values, []
        for rows in chunks(design.rows, _NUMBERS_AT_ONCE // len(varying)):
            cells = design.cells.codes[rows]
            blocks = [
                self._codings[k].at(cells) * (x[rows] - self._means[k][cells])[:, None]
                for k, x in self._covariates.items()
            ]
            deviations = np.column_stack([*blocks, outcome[rows] - design.means[cells]])
            triangles.append(qr_triangle(deviations))
        return np.vstack(triangles) @ varying


def _fewer_units(
    projections: FloatArray, patterns: IntArray, sizes: IntArray
) -> tuple[FloatArray, IntArray]:
    """Rotate the units of each large pattern, so that all but a few of them vanish."""
    # The outcome varies in each direction, and most other columns are alike within a pattern.
    likely_rank = projections.shape[1] + 2
    large = np.flatnonzero(sizes > 2 * likely_rank)
    unchanged = ~np.isin(patterns, large)
    units, unit_patterns = [projections[unchanged]], [patterns[unchanged]]
    for pattern in large:
        members = projections[patterns == pattern]
        rows = _row_space(members.reshape(len(members), -1), likely_rank)
        units.append(rows.reshape(-1, *projections.shape[1:]))
        unit_patterns.append(np.full(len(rows), pattern))
    return np.concatenate(units), np.concatenate(unit_patterns)


def _row_space(matrix: FloatArray, rank: int) -> FloatArray:
    """Few rows with the same sums of products, from a random sketch that grows until it holds.

    Halko, Martinsson and Tropp (2011), SIAM Review 53, 217-288.
    """
    while rank < min(matrix.shape):
        sketch = matrix @ seeded_generator(None).standard_normal((matrix.shape[1], rank))
        basis = np.linalg.qr(sketch).Q
        rows: FloatArray = basis.T @ matrix
        if np.abs(matrix - basis @ rows).max() < _SKETCH_TOLERANCE * np.abs(matrix).max():
            return rows
        rank *= 2
    return qr_triangle(matrix)
