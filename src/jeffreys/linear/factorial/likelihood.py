"""One model's likelihood of its g's, for any design.

With V = I + Z G Zᵀ for the absorbed units, A = Wᵀ V⁻¹ W + G⁻¹ for the other columns (the mean
unpenalised), and Q the least penalised sum of squares as a share of the total,

    BF(g) = (|V| |G| |A| / N)^(−1/2) Q^(−(N − 1)/2)

(Rouder, Morey, Speckman and Province 2012).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.linear.collinearity import qr_triangle
from jeffreys.linear.factorial import rules
from jeffreys.linear.factorial.normal_equations import NormalEquations
from jeffreys.linear.factorial.reduced import INTERCEPT, ReducedDesign
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, chunks, floats
from jeffreys.numerics.cholesky import log_determinant

_NUMBERS_AT_ONCE = 2**16
# Past this ratio of a random term's variance to the residual's, doubles lose the residual.
_LARGEST_RATIO = 1e12
_LARGEST_LOG_G = 300  # Of a fixed term, whose g may grow without harm until it overflows.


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
        self._reduced, self._g_of_column = reduced, g_of_term[column_terms[columns[1:]]]
        self._unit_columns = g_of_term[reduced.unit_terms] == np.arange(len(with_own_g))[:, None]
        self.df = floats(np.bincount(g_of_term[present], design.widths[present], len(with_own_g)))
        self.is_random = np.array([bool(design.terms[k].random) for k in with_own_g], bool)
        highest_random = np.log(_LARGEST_RATIO * self.df / design.rows)
        self.highest = np.where(self.is_random, highest_random, _LARGEST_LOG_G)
        self.to_columns = np.eye(len(column_terms))[:, columns]
        if slopes:
            self._whiten(reduced, np.flatnonzero(np.isin(column_terms[columns], slopes)))

    @cached_property
    def _equations(self) -> NormalEquations:
        penalised = slice(1, 1 + len(self._g_of_column))
        return NormalEquations(
            self._reduced,
            lambda rows: rows @ self.to_columns,
            self._unit_columns,
            penalised,
            self._g_of_column,
        )

    @property
    def cost(self) -> int:
        return self._equations.cost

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
            penalty[part], residual[part] = self._log_det_and_squares(points[part])
        penalty -= np.log(self.nu + 1) + 2 * rules.log_prior(points, self.scales).sum(axis=1)
        return DensityParts(penalty, residual / self.nu)

    def _log_det_and_squares(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        log_det, root = self._cholesky(points)
        return log_det + log_determinant(root[:, :-1, :-1]), root[:, -1, -1] ** 2

    def log_density(self, points: FloatArray) -> FloatArray:
        """The log of BF(g) times the prior density of ln g."""
        penalty, residual = self.parts(points)
        return floats(-(penalty + self.nu * np.log(residual)) / 2)

    def coefficients(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Given g they are Student t with `nu` df: their locations, and roots of their scales."""
        _, root = self._cholesky(points)
        inverse = np.linalg.inv(root[:, :-1, :-1]).mT
        locations = self._equations.rough + (inverse @ root[:, -1, :-1, None])[..., 0]
        return locations, inverse * (root[:, -1:, -1:] / np.sqrt(self.nu))

    def _cholesky(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self._equations.cholesky(np.exp(np.minimum(points, self.highest)))
