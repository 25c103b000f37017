"""The penalised least squares of a reduced design's columns, at given g's.

With V = I + Z G Zᵀ for the absorbed units, the other columns W have the normal equations
A = Wᵀ V⁻¹ W + G⁻¹. The cost depends on the number of patterns among the units, and not on how many
rows or units there are.
"""

from collections.abc import Callable

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.linear.factorial.reduced import ReducedDesign
from jeffreys.linear.factorial.weighted_gram import weighted_gram
from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import EPSILON, BoolArray, FloatArray, IntArray, floats
from jeffreys.numerics.packed import Packing
from jeffreys.progress import still_working
from jeffreys.text import tr

# The rough fit is nearly the one within the units. A ridge leaves out directions that they lack.
_ROUGH_UNIT_WEIGHT, _ROUGH_RIDGE = 1e-3, 1e-12


class NormalEquations:
    """For the coefficients whose columns `predictors` makes from those of the reduced design.

    `unit_columns` marks, for each g, its columns of Z. The `penalised` coefficients have the g's
    `g_of_column`, and the others a flat prior. The outcome is taken as its residual from the
    `rough` fit, or a close fit would cancel digits.
    """

    def __init__(
        self,
        reduced: ReducedDesign,
        predictors: Callable[[FloatArray], FloatArray],
        unit_columns: BoolArray,
        penalised: slice,
        g_of_column: IntArray,
    ) -> None:
        self._penalised, self._g_of_column = penalised, g_of_column
        stacked, within = reduced.stacked(), len(reduced.remainder)
        columns, outcome = predictors(stacked), stacked[:, -1]
        self.rough = _rough_fit(columns, outcome, within)
        rows = np.column_stack([columns, outcome - columns @ self.rough])
        self._packing, self._units = Packing(rows.shape[1]), None
        if unit_columns.any():
            rows, projections = np.vsplit(rows, [within])
            self._units = _Units(reduced, projections, unit_columns)
        self._gram = self._packing.pack(rows.T @ rows)
        self.cost: int = self._packing.positions.size + (self._units.cost if self._units else 0)

    def cholesky(self, g: FloatArray) -> tuple[FloatArray, FloatArray]:
        """ln |V| + ln |G|, and the Cholesky factor of A bordered by the outcome."""
        still_working()
        if self._units is None:
            log_det, gram = np.zeros(len(g)), np.repeat(self._gram[None], len(g), 0)
        else:
            log_det, gram = self._units.log_det_and_gram(g)
            gram += self._gram
        # The penalty on the coefficients, written about the rough fit.
        precision, rough = 1 / g[:, self._g_of_column], self.rough[self._penalised]
        gradient = precision * rough
        diagonal, border = self._packing.positions.diagonal(), self._packing.positions[-1]
        gram[:, diagonal[self._penalised]] += precision
        gram[:, diagonal[-1]] += gradient @ rough
        gram[:, diagonal[:-1]] *= 1 + 8 * EPSILON  # Rounding must not make a pivot negative.
        gram[:, border[self._penalised]] -= gradient
        log_g = np.log(g) @ np.bincount(self._g_of_column, minlength=g.shape[1])
        try:
            return log_det + log_g, self._packing.cholesky(gram)
        except np.linalg.LinAlgError:
            raise residual_lost() from None


def _rough_fit(columns: FloatArray, outcome: FloatArray, within: int) -> FloatArray:
    """Ridge regression, in which the rows after the first `within` count for little."""
    weights = np.where(np.arange(len(outcome)) < within, 1, _ROUGH_UNIT_WEIGHT)
    weighted = weights[:, None] * columns
    gram = weighted.T @ weighted
    gram[np.diag_indices_from(gram)] += _ROUGH_RIDGE * gram.max()
    return floats(np.linalg.solve(gram, (weights * outcome) @ weighted))


def residual_lost() -> AccuracyError:
    return AccuracyError(
        tr(
            "The random terms explain the outcome so closely that rounding hides the residual. "
            "Check whether the outcome repeats within their levels."
        )
    )


class _Units:
    """The absorbed units' part of ln |V|, and of Wᵀ V⁻¹ W: Σ_i B_iᵀ (I + R G Rᵀ)⁻¹ B_i.

    B_i is a unit's projection, and `rows` has one after another.
    """

    def __init__(self, reduced: ReducedDesign, rows: FloatArray, unit_columns: BoolArray) -> None:
        self._sizes = reduced.sizes
        # R G Rᵀ is linear in g. These are its coefficients, by g, row, column and pattern.
        roots = [reduced.roots[..., own] for own in unit_columns]
        self._loadings = np.stack([np.einsum("nac,nbc->abn", root, root) for root in roots])
        projections = rows.reshape(*reduced.projections.shape[:2], -1)
        self._gram = weighted_gram(projections, Groups(reduced.patterns, len(self._sizes)))
        self.cost: int = self._loadings[0].size

    def log_det_and_gram(self, g: FloatArray) -> tuple[FloatArray, FloatArray]:
        matrices = np.tensordot(self._loadings, g, (0, 1))
        log_det = self._sizes @ _invert_with_identity(matrices)
        return log_det, self._gram(matrices)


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
