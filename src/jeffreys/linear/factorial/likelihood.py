"""One model's likelihood of its g's, for any design.

With V = I + Z G Zᵀ for the absorbed units, A = Wᵀ V⁻¹ W + G⁻¹ for the other columns (the mean
unpenalised), and Q the least penalised sum of squares as a share of the total,

    BF(g) = (|V| |G| |A| / N)^(−1/2) Q^(−(N − 1)/2)

(Rouder, Morey, Speckman and Province 2012). The cost depends on the number of patterns among the
units, and not on how many rows or units there are.
"""

from typing import NamedTuple

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.linear.collinearity import qr_triangle
from jeffreys.linear.factorial import rules
from jeffreys.linear.factorial.reduced import INTERCEPT, ReducedDesign
from jeffreys.numerics.arrays import EPSILON, BoolArray, FloatArray, IntArray, chunks, floats
from jeffreys.text import tr

_NUMBERS_AT_ONCE = 2**16
_LARGEST_TABLE = 2**23
# Past this ratio of a random term's variance to the residual's, doubles lose the residual.
_LARGEST_RATIO = 1e12
_LARGEST_LOG_G = 300  # Of a fixed term, whose g may grow without harm until it overflows.
# The rough fit is nearly the one within the units, and leaves out directions that they lack.
_ROUGH_UNIT_WEIGHT, _ROUGH_RCOND = 1e-3, 1e-10


class DensityParts(NamedTuple):
    """Minus twice the log of BF(g) × prior is `penalty` + (N − 1) ln `residual`, which is Q."""

    penalty: FloatArray
    residual: FloatArray


class Likelihood:
    """Points are rows of ln g, with one g for each term but a single one for all fixed slopes.

    For each g, `scales` has its r, `df` its number of coefficients and `highest` the largest ln g
    that can be computed. `to_columns` turns the model's coefficients into those of the reduced
    design's columns, whose terms are `column_terms`. `g_of_term` gives the axis of each of the
    model's terms, and `cost` counts the numbers that one point takes.
    """

    def __init__(self, reduced: ReducedDesign, model: BoolArray, scales: FloatArray) -> None:
        design, column_terms = reduced.design, reduced.column_terms
        present = np.flatnonzero(model).tolist()
        slopes = [k for k in present if design.terms[k].is_fixed_slope]
        with_own_g = [k for k in present if k not in slopes[1:]]
        g_of_term = np.full(len(model), len(with_own_g))
        g_of_term[with_own_g] = np.arange(len(with_own_g))
        g_of_term[slopes] = g_of_term[slopes[:1]]
        columns = np.flatnonzero(np.isin(column_terms, [INTERCEPT, *present]))

        self.nu, self.scales = design.rows - 1, scales[with_own_g]
        self.column_terms, self.g_of_term = column_terms, g_of_term
        self._g_of_column = g_of_term[column_terms[columns[1:]]]
        self._widths = np.bincount(self._g_of_column, minlength=len(with_own_g))
        unit_columns = g_of_term[reduced.unit_terms] == np.arange(len(with_own_g))[:, None]
        self.df: FloatArray = self._widths + unit_columns.sum(axis=1) * reduced.sizes.sum()
        is_random = np.array([bool(design.terms[k].random) for k in with_own_g])
        highest_random = np.log(_LARGEST_RATIO * self.df / design.rows)
        self.highest = np.where(is_random, highest_random, _LARGEST_LOG_G)

        identity = np.eye(len(column_terms))
        self.to_columns = identity[:, columns]
        if slopes:
            self._whiten(reduced, np.flatnonzero(np.isin(column_terms[columns], slopes)))
        # Work on the residual from a rough fit, or a close fit would cancel digits.
        stacked = reduced.stacked(_ROUGH_UNIT_WEIGHT)
        predictors, outcome = stacked @ self.to_columns, stacked[:, -1]
        self._rough = np.linalg.lstsq(predictors, outcome, rcond=_ROUGH_RCOND)[0]
        basis = np.column_stack([self.to_columns, identity[-1] - self.to_columns @ self._rough])
        self._units = _Units(reduced, basis, unit_columns) if unit_columns.any() else None
        remainder = (reduced.remainder if self._units else reduced.stacked()) @ basis
        self._gram = remainder.T @ remainder
        self.cost: int = self._gram.size + (self._units.cost if self._units else 0)

    def _whiten(self, reduced: ReducedDesign, columns: IntArray) -> None:
        """Give the centred covariates XᵀX = N I: Zellner's prior is then like any other term's."""
        with_intercept = self.to_columns[:, np.append(0, columns)]
        triangle = qr_triangle(reduced.stacked() @ with_intercept)
        whitened = with_intercept @ np.linalg.inv(triangle) * np.sqrt(self.nu + 1)
        self.to_columns[:, columns] = whitened[:, 1:]

    @property
    def least_sds(self) -> FloatArray:
        """The least posterior standard deviation that each ln g can have."""
        return np.sqrt(2 / (self.df + 1))

    def parts(self, points: FloatArray) -> DensityParts:
        penalty, residual = np.empty(len(points)), np.empty(len(points))
        for part in chunks(len(points), 1 + _NUMBERS_AT_ONCE // self.cost):
            log_det, root = self._cholesky(points[part])
            diagonal = np.diagonal(root, axis1=1, axis2=2)
            penalty[part] = log_det + 2 * np.log(diagonal[:, :-1]).sum(axis=1)
            residual[part] = diagonal[:, -1] ** 2 / self.nu
        penalty += np.minimum(points, self.highest) @ self._widths - np.log(self.nu + 1)
        penalty -= 2 * rules.log_prior(points, self.scales).sum(axis=1)
        return DensityParts(penalty, residual)

    def log_density(self, points: FloatArray) -> FloatArray:
        """The log of BF(g) times the prior density of ln g."""
        penalty, residual = self.parts(points)
        return floats(-(penalty + self.nu * np.log(residual)) / 2)

    def coefficients(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Given g they are Student t with `nu` df: their locations, and roots of their scales."""
        _, root = self._cholesky(points)
        inverse = np.linalg.inv(root[:, :-1, :-1]).mT
        locations = self._rough + (inverse @ root[:, -1, :-1, None])[..., 0]
        return locations, inverse * (root[:, -1:, -1:] / np.sqrt(self.nu))

    def _cholesky(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """ln |V|, and the Cholesky factor of A bordered by the outcome."""
        g = np.exp(np.minimum(points, self.highest))
        if self._units is None:
            log_det, gram = np.zeros(len(g)), np.repeat(self._gram[None], len(g), 0)
        else:
            log_det, gram = self._units.log_det_and_gram(g)
            gram += self._gram
        # The penalty on the coefficients, written about the rough fit.
        precision = 1 / g[:, self._g_of_column]
        gradient = precision * self._rough[1:]
        diagonal = np.einsum("pii->pi", gram)
        diagonal[:, 1:-1] += precision
        diagonal[:, -1] += gradient @ self._rough[1:]
        diagonal[:, :-1] *= 1 + 8 * EPSILON  # Rounding must not make a pivot negative.
        gram[:, -1, 1:-1] -= gradient
        try:
            return log_det, floats(np.linalg.cholesky(gram))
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
        if len(projections) * (rank * width) ** 2 <= _LARGEST_TABLE:
            table = np.zeros((len(self._sizes), rank, rank, width, width))
            np.add.at(table, self._patterns, np.einsum("uai,ubj->uabij", projections, projections))
            self._table = np.moveaxis(table, 0, 2).reshape(-1, width * width)
        else:
            self.cost += projections.size

    def log_det_and_gram(self, g: FloatArray) -> tuple[FloatArray, FloatArray]:
        inverse = np.tensordot(self._loadings, g, (0, 1))
        log_det = self._sizes @ _invert_with_identity(inverse)
        width = self._projections.shape[2]
        if self._table is not None:
            return log_det, (inverse.reshape(-1, len(g)).T @ self._table).reshape(-1, width, width)
        solved = inverse.transpose(3, 2, 0, 1)[:, self._patterns] @ self._projections
        return log_det, self._projections.reshape(-1, width).T @ solved.reshape(len(g), -1, width)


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
