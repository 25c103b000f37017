"""The penalised least squares of a reduced design's columns, at given g's.

With V = I + Z G Zᵀ for the absorbed units, the other columns W have the normal equations
A = Wᵀ V⁻¹ W + G⁻¹. The cost depends on the number of patterns among the units, and not on how many
rows or units there are.
"""

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.linear.factorial.reduced import ReducedDesign
from jeffreys.linear.factorial.weighted_gram import weighted_gram
from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import EPSILON, BoolArray, FloatArray, IntArray, floats
from jeffreys.progress import still_working
from jeffreys.text import tr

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
            gram += self._gram
        # The penalty on the coefficients, written about the rough fit.
        precision, rough = 1 / g[:, self._g_of_column], self.rough[self._penalised]
        gradient = precision * rough
        diagonal = np.einsum("pii->pi", gram)
        diagonal[:, self._penalised] += precision
        diagonal[:, -1] += gradient @ rough
        diagonal[:, :-1] *= 1 + 8 * EPSILON  # Rounding must not make a pivot negative.
        gram[:, -1, self._penalised] -= gradient
        log_g = np.log(g) @ np.bincount(self._g_of_column, minlength=g.shape[1])
        try:
            return log_det + log_g, floats(np.linalg.cholesky(gram))
        except np.linalg.LinAlgError:
            raise residual_lost() from None


def residual_lost() -> AccuracyError:
    return AccuracyError(
        tr(
            "The random terms explain the outcome so closely that rounding hides the residual. "
            "Check whether the outcome repeats within their levels."
        )
    )


class _Units:
    """The absorbed units' part of ln |V|, and of Wᵀ V⁻¹ W: Σ_i B_iᵀ (I + R G Rᵀ)⁻¹ B_i.

    B_i is a unit's projection.
    """

    def __init__(self, reduced: ReducedDesign, basis: FloatArray, unit_columns: BoolArray) -> None:
        self._sizes = reduced.sizes
        # R G Rᵀ is linear in g. These are its coefficients, by g, row, column and pattern.
        roots = [reduced.roots[..., own] for own in unit_columns]
        self._loadings = np.stack([np.einsum("nac,nbc->abn", root, root) for root in roots])
        projections = np.tensordot(reduced.projections, basis, 1)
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
