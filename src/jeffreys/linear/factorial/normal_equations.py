"""The penalised least squares of a reduced design's columns, at given g's.

With V = I + Z G Zᵀ for the absorbed units, the other columns W have the normal equations
A = Wᵀ V⁻¹ W + G⁻¹. The cost depends on the number of patterns among the units, and not on how many
rows or units there are.
"""

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.linear.factorial.reduced import ReducedDesign
from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import EPSILON, BoolArray, FloatArray, IntArray, floats
from jeffreys.numerics.cholesky import log_determinant
from jeffreys.progress import still_working
from jeffreys.text import tr

_LARGEST_TABLE = 2**24
# The rough fit is nearly the one within the units, and leaves out directions that they lack.
_ROUGH_UNIT_WEIGHT, _ROUGH_RCOND = 1e-3, 1e-10


class NormalEquations:
    """For the coefficients that `to_columns` turns into those of the reduced design's columns.

    `unit_columns` marks, for each g, its columns of Z. The `penalised` coefficients have the g's
    `g_of_column`, and the others a flat prior. The outcome is taken as its residual from the
    `rough` fit, or a close fit would cancel digits.
    """

    def __init__(
        self,
        reduced: ReducedDesign,
        to_columns: FloatArray,
        unit_columns: BoolArray,
        penalised: slice,
        g_of_column: IntArray,
    ) -> None:
        self._penalised, self._g_of_column = penalised, g_of_column
        stacked = reduced.stacked(_ROUGH_UNIT_WEIGHT)
        self.rough = np.linalg.lstsq(stacked @ to_columns, stacked[:, -1], rcond=_ROUGH_RCOND)[0]
        outcome = np.eye(1, len(to_columns), len(to_columns) - 1)[0]
        basis = np.column_stack([to_columns, outcome - to_columns @ self.rough])
        self._units = _Units(reduced, basis, unit_columns) if unit_columns.any() else None
        remainder = (reduced.remainder if self._units else reduced.stacked()) @ basis
        self._gram = remainder.T @ remainder
        self.cost: int = self._gram.size + (self._units.cost if self._units else 0)

    def cholesky(self, g: FloatArray) -> tuple[FloatArray, FloatArray]:
        """ln |V| + ln |G|, and the Cholesky factor of A bordered by the outcome."""
        still_working()
        if self._units is None:
            log_det, gram = np.zeros(len(g)), np.repeat(self._gram[None], len(g), 0)
        else:
            log_det, gram = self._units.log_det_and_gram(g)
            gram = gram + self._gram
        # The penalty on the coefficients, written about the rough fit.
        precision, rough = 1 / g[:, self._g_of_column], self.rough[self._penalised]
        gradient = precision * rough
        diagonal = np.einsum("pii->pi", gram)
        diagonal[:, self._penalised] += precision
        diagonal[:, -1] += gradient @ rough
        diagonal[:, :-1] *= 1 + 8 * EPSILON  # Rounding must not make a pivot negative.
        gram[:, -1, self._penalised] -= gradient
        log_g = np.log(g) @ np.bincount(self._g_of_column, minlength=g.shape[1])
        return log_det + log_g, _cholesky(gram)


def _cholesky(matrices: FloatArray) -> FloatArray:
    try:
        return floats(np.linalg.cholesky(matrices))
    except np.linalg.LinAlgError:
        raise residual_lost() from None


def residual_lost() -> AccuracyError:
    return AccuracyError(
        tr(
            "The random terms explain the outcome so closely that rounding hides the residual. "
            "Check whether the outcome repeats within their levels."
        )
    )


def triangle_entries(size: int) -> IntArray:
    """For each entry of a symmetric matrix, its position among `np.tril_indices(size)`."""
    entries, lower = np.zeros((size, size), np.intp), np.tril_indices(size)
    entries[lower] = entries.T[lower] = range(len(lower[0]))
    return entries


class _Units:
    """The absorbed units' part of ln |V|, and of Wᵀ V⁻¹ W: Σ_i B_iᵀ (I + R G Rᵀ)⁻¹ B_i.

    B_i is a unit's projection. Where they fit in memory, the products of its entries are summed
    over each pattern once, and a point then costs one matrix product.
    """

    def __init__(self, reduced: ReducedDesign, basis: FloatArray, unit_columns: BoolArray) -> None:
        self._sizes, self._patterns = reduced.sizes, reduced.patterns
        # R G Rᵀ is linear in g. These are its coefficients, by g, row, column and pattern.
        roots = [reduced.roots[..., own] for own in unit_columns]
        self._loadings = np.stack([np.einsum("nac,nbc->abn", root, root) for root in roots])
        self._projections = projections = reduced.projections @ basis
        _, rank, width = projections.shape
        self.cost: int = self._loadings[0].size
        self._table: FloatArray | None = None
        self._latest: tuple[FloatArray, tuple[FloatArray, FloatArray]] | None = None
        self._pairs = np.tril_indices(rank)
        if len(self._sizes) * len(self._pairs[0]) * width**2 <= _LARGEST_TABLE:
            self._table, self._entries = self._tabulate(), triangle_entries(width)
        else:
            self.cost += projections.size

    def _tabulate(self) -> FloatArray:
        """By entry of the inverse, pattern and entry of Wᵀ V⁻¹ W, in their lower triangles."""
        _, rank, width = self._projections.shape
        (a, b), (i, j) = np.array(self._pairs)[..., None], np.tril_indices(width)
        entries = np.ravel_multi_index((a, i, b, j), (rank, width) * 2)
        mirrored = np.ravel_multi_index((b, i, a, j), (rank, width) * 2)
        flat = self._projections.reshape(-1, rank * width)
        table = np.empty((len(a), len(self._sizes), len(i)))
        for pattern, units in enumerate(Groups(self._patterns, len(self._sizes)).sorted_rows()):
            products = (members := flat[units]).T @ members
            table[:, pattern] = products.take(entries) + (a != b) * products.take(mirrored)
        return table.reshape(-1, len(i))

    def log_det_and_gram(self, g: FloatArray) -> tuple[FloatArray, FloatArray]:
        matrices = np.tensordot(self._loadings, g, (0, 1))
        if self._table is not None:
            log_det = self._sizes @ _invert_with_identity(matrices)
            # At a huge g, the rounding errors of the inverse cancel only between its two halves.
            halves = matrices[self._pairs] + matrices[self._pairs[::-1]]
            lower = halves.reshape(-1, len(g)).T / 2 @ self._table
            return log_det, lower.take(self._entries, axis=1)
        # Along the axis of a term that is not absorbed, nothing changes here.
        if (latest := self._latest) is None or not np.array_equal(latest[0], matrices):
            latest = self._latest = matrices, self._unit_by_unit(matrices)
        return latest[1]

    def _unit_by_unit(self, matrices: FloatArray) -> tuple[FloatArray, FloatArray]:
        _, rank, width = self._projections.shape
        root = _cholesky(matrices.T + np.eye(rank))
        white = np.linalg.inv(root)[:, self._patterns] @ self._projections
        white = white.reshape(len(root), -1, width)
        return log_determinant(root) @ self._sizes, white.mT @ white


def _invert_with_identity(matrices: FloatArray) -> FloatArray:
    """Turn each M, on the first two axes, into (I + M)⁻¹, and give ln |I + M|.

    Gauss-Jordan steps across the batch: on small matrices, LAPACK spends its time on the calls.
    """
    log_det = np.zeros(matrices.shape[2:])
    for k in range(len(matrices)):
        pivot = 1 + np.maximum(matrices[k, k], 0)
        log_det += np.log(pivot)
        column = matrices[:, k].copy()
        column[k] = 0
        matrices[:, k] = 0
        matrices[k, k] = 1
        matrices[k] /= pivot
        matrices -= column[:, None] * matrices[k]
    return log_det
