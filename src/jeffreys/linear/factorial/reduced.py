"""Any design, reduced once to a few matrices from which every model's likelihood follows.

The terms within one set of units, as a rule the subjects, are absorbed: their columns Z_i for unit
i are never built. With Z_i = U_i R_i and orthonormal U_i, the other columns W_i (the outcome last)
split into the projection U_iᵀ W_i and a remainder that no g of the unit touches. Units with the
same counts and covariates have the same R_i, and form a *pattern*.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jeffreys.data.formula import term_name
from jeffreys.errors import InputError
from jeffreys.linear.collinearity import TOLERANCE, qr_triangle, with_rows
from jeffreys.linear.factorial.absorbed import Absorbed
from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.factorial.columns import NUMBERS_AT_ONCE, FixedColumns, random_columns
from jeffreys.linear.factorial.unit_basis import UnitBasis, UnitSlots
from jeffreys.numerics.arrays import FloatArray, IntArray, floats, seeded_generator
from jeffreys.progress import still_working
from jeffreys.text import join, option, tr

MOST_COLUMNS = 1500
_MOST_NUMBERS = 2**26
# Of a column's squared length. Less is what rounding leaves of one that depends on others.
_LEAST_PIVOT = 1e-11
_SKETCH_TOLERANCE = 1e-13
# In `column_terms`, for the two columns that belong to no term.
INTERCEPT, OUTCOME = -1, -2


@dataclass(frozen=True, eq=False)
class ReducedDesign:
    """`column_terms` gives the term of each column of W, and `unit_terms` that of each one of Z.

    `remainder` has the sums of products of what the units leave of W. Its first rows are the QR
    triangle of what all random terms leave of the fixed columns and the outcome; each further row
    is a dimension of the random columns. `projections` holds U_iᵀ W_i by unit, direction and
    column, and `patterns` each unit's pattern; a few artificial units with the same sums of
    products stand for a large pattern. `roots` and `sizes` are each pattern's R and its true number
    of units.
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

    def stacked(self) -> FloatArray:
        """Rows with the sums of products of W: the remainder's, and then the projections'."""
        projections = self.projections.reshape(-1, len(self.column_terms))
        return np.vstack([self.remainder, projections])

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
        triangle, random_rank = self.remainder[: len(columns)], len(self.remainder) - len(columns)
        predictors, outcome = triangle[:, columns[:-1]], triangle[:, -1]
        directions, lengths, _ = np.linalg.svd(predictors, full_matrices=False)
        directions = directions[:, lengths > TOLERANCE * np.sqrt(design.rows)]
        residual = outcome - directions @ (directions.T @ outcome)
        absorbed_rank = round(float(self.sizes @ self.roots.any(axis=2).sum(axis=1)))
        df = design.rows - directions.shape[1] - random_rank - absorbed_rank
        design.require_residual(df, float(residual @ residual))


def reduce_design(design: CellDesign, absorbed: Absorbed) -> ReducedDesign:
    """Project W onto the units, and factor the sums of products of what they leave.

    The fixed columns and the outcome are first fitted by W's random columns, which are sparse. So
    the QR step, which visits every cell, is only as wide as the fixed terms.
    """
    own = list(absorbed.within_units)
    widths = np.where(np.isin(np.arange(len(design.terms)), own), 0, design.widths).tolist()
    units = UnitSlots(design, absorbed)
    _require_size(design, widths, absorbed.units.size * absorbed.columns, units.size)
    column_terms = np.r_[INTERCEPT, np.repeat(np.arange(len(widths)), widths), OUTCOME]
    others = {k: term for k, term in enumerate(design.terms) if term.random and k not in own}
    is_random = np.isin(column_terms, list(others))
    basis, fixed = UnitBasis(units), FixedColumns(design)
    batches = list(units.batches(NUMBERS_AT_ONCE // (len(column_terms) * len(units.products))))
    fit = _RandomFit(design, [*others.values()], fixed, basis, batches) if others else None

    within = fixed.within_cells()
    triangle = with_rows(np.zeros((within.shape[1],) * 2), within)
    projections = np.empty((absorbed.units.size, basis.roots.shape[1], len(column_terms)))
    for some, cells in batches:
        residuals = fixed.cell_means(cells) - (fit.fitted(cells) if fit else 0)
        projections[some, :, ~is_random], rest = basis.project(some, cells, residuals)
        triangle = with_rows(triangle, np.sqrt(design.counts[cells, None]) * rest)
        still_working()
    remainder = np.zeros((len(triangle) + (len(fit.root) if fit else 0), len(column_terms)))
    remainder[: len(triangle), ~is_random] = triangle
    if fit:
        remainder[len(triangle) :, is_random] = fit.root
        remainder[len(triangle) :, ~is_random] = fit.root @ fit.coefficients
        projections[..., is_random] = fit.projections
        projections[..., ~is_random] += fit.projections @ fit.coefficients
    return ReducedDesign(
        design,
        column_terms,
        np.repeat(np.array(own, int), basis.widths),
        remainder,
        *_fewer_units(projections, basis.patterns, basis.sizes),
        basis.roots,
        basis.sizes.astype(float),
    )


class _RandomFit:
    """The fit of the fixed columns and the outcome by W's random columns, within the units.

    `projections` are those of the random columns, and `root` has a row for each dimension of what
    the units leave of them. It comes from their sums of products, by a pivoted Cholesky factor.
    """

    def __init__(
        self,
        design: CellDesign,
        terms: Sequence[AnovaTerm],
        fixed: FixedColumns,
        basis: UnitBasis,
        batches: Sequence[tuple[slice, IntArray]],
    ) -> None:
        from scipy.linalg import cho_solve, lapack  # Slow to load.

        self._columns = random_columns(design, terms)
        sums = (self._columns * design.counts[:, None]).tocsr()
        projections, with_fixed = [], np.zeros((1, 1))
        for some, cells in batches:
            projections.append(basis.project_sparse(some, cells, own := sums[cells]))
            with_fixed = with_fixed + own.T @ basis.project(some, cells, fixed.cell_means(cells))[1]
            still_working()
        self.projections = np.concatenate(projections)
        whole = (self._columns.T @ sums).toarray()
        in_units = self.projections.reshape(-1, len(whole))
        lengths = np.sqrt(np.where(whole.diagonal(), whole.diagonal(), 1))
        left = (whole - in_units.T @ in_units) / np.outer(lengths, lengths)
        # LAPACK takes the first pivot whatever its size.
        root, pivots, rank, _ = lapack.dpstrf(left * (left.max() > _LEAST_PIVOT), _LEAST_PIVOT)
        root, kept = np.triu(root[:rank]) * lengths[pivots - 1], pivots[:rank] - 1
        self.root: FloatArray = root[:, np.argsort(pivots)]
        self.coefficients = np.zeros_like(with_fixed)
        self.coefficients[kept] = cho_solve((root[:, :rank], False), with_fixed[kept])

    def fitted(self, cells: IntArray) -> FloatArray:
        return floats(self._columns[cells] @ self.coefficients)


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
