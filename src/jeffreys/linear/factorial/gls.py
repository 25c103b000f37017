"""A model's likelihood from generalised least squares, which all models share.

Given the g's of the random terms, V is the covariance of the rows over σ². With X for the intercept
and every fixed column of the formula, least squares gives the estimate b, its covariance σ² C, the
residual sum of squares Q, and L = ln |V| + ln |Xᵀ V⁻¹ X|. For the fixed coefficients' prior
covariance σ² G, which is zero for the terms that a model lacks,

    BF(g) ∝ exp(−L/2) |C + G|^(−1/2) (Q + bᵀ (C + G)⁻¹ b)^(−(N − 1)/2)

where b, C and G leave out the intercept.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.normal_equations import NormalEquations
from jeffreys.linear.factorial.reduced import ReducedDesign
from jeffreys.numerics.arrays import BoolArray, FloatArray, chunks, floats
from jeffreys.numerics.cholesky import log_determinant

_NUMBERS_AT_ONCE = 2**18
_LEAST_POINTS_AT_ONCE = 5  # They share one pass over a large table (see `weighted_gram`).
_HUGE = 1e300


class Gls(NamedTuple):
    """L, Q, b and C, each by point."""

    log_det: FloatArray
    squares: FloatArray
    estimate: FloatArray
    covariance: FloatArray


# Exact or approximate, from rows of the random terms' ln g's.
GlsFunction = Callable[[FloatArray], Gls]


class ExactGls:
    """For the `random` terms. Its points are rows of their ln g's, in the order of the terms."""

    def __init__(self, reduced: ReducedDesign, random: BoolArray) -> None:
        terms, column_terms = np.flatnonzero(random), reduced.column_terms
        columns, fixed = np.flatnonzero(np.isin(column_terms, terms)), reduced.fixed_columns
        self.random_columns = columns
        self._fixed = slice(len(columns), len(columns) + len(fixed))
        self._equations = NormalEquations(
            reduced,
            partial(np.take, indices=np.r_[columns, fixed], axis=1),
            reduced.unit_terms == terms[:, None],
            slice(len(columns)),
            np.searchsorted(terms, column_terms[columns]),
        )
        self.cost = self._equations.cost

    def __call__(self, points: FloatArray) -> Gls:
        distinct, index = np.unique(points, axis=0, return_inverse=True)
        gls = _joined(self._solve(*factor) for factor in self._factors(distinct))
        return Gls(*(values[index] for values in gls))

    def with_solutions(self, points: FloatArray) -> tuple[Gls, FloatArray]:
        """The `Gls`, and the penalised regressions of the fixed columns and the outcome.

        The second has a row for each of the `random_columns`, and a column for each regression at
        each point. The regressions are combined so that their residuals are orthonormal, which
        takes the last columns of the factor's inverse transpose.
        """
        from scipy.linalg import solve_triangular  # Slow to load.

        batches, solutions, count = [], [], len(self.random_columns)
        for log_det, roots in self._factors(points):
            batches.append(self._solve(log_det, roots))
            for root in roots:
                last = np.eye(len(root), len(root) - count, -count)
                solution = -solve_triangular(root, last, trans="T", lower=True)[:count]
                solution[:, -1] += self._equations.rough[:count] / root[-1, -1]
                solutions.append(solution)
        return _joined(batches), np.hstack(solutions)

    def _factors(self, points: FloatArray) -> Iterator[tuple[FloatArray, FloatArray]]:
        for part in chunks(len(points), _LEAST_POINTS_AT_ONCE + _NUMBERS_AT_ONCE // self.cost):
            yield self._equations.cholesky(np.exp(points[part]))

    def _solve(self, log_det: FloatArray, root: FloatArray) -> Gls:
        inverse = np.linalg.inv(root[:, self._fixed, self._fixed])
        estimate = self._equations.rough[self._fixed] + (root[:, -1:, self._fixed] @ inverse)[:, 0]
        log_det += log_determinant(root[:, :-1, :-1])
        return Gls(log_det, root[:, -1, -1] ** 2, estimate, inverse.mT @ inverse)


def _joined(batches: Iterable[Gls]) -> Gls:
    return Gls(*map(np.concatenate, zip(*batches, strict=True)))


class GlsLikelihood(Likelihood):
    """`gls` is exact or approximate. The random terms' coefficients are integrated out."""

    def __init__(
        self,
        reduced: ReducedDesign,
        model: BoolArray,
        scales: FloatArray,
        gls: GlsFunction,
    ) -> None:
        super().__init__(reduced, model, scales)
        fixed = ~self.is_random[self._g_of_column]
        self.to_columns = self.to_columns[:, np.r_[True, fixed]]
        self._gls, self._g_of_column = gls, self._g_of_column[fixed]
        self._to_fixed = self.to_columns[reduced.fixed_columns]
        # G is linear in g. These are its coefficients, by g, row and column.
        own = self._g_of_column == np.arange(len(self.df))[:, None, None]
        self._loadings = (self._to_fixed[1:, 1:] * own) @ self._to_fixed[1:, 1:].T

    @property
    def cost(self) -> int:
        return len(self._to_fixed) ** 2 + 4 * len(self.df)

    def _log_det_and_squares(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        points = np.minimum(points, self.highest)
        log_det, squares, estimate, covariance = self._gls(points[:, self.is_random])
        prior = np.tensordot(np.exp(points), self._loadings, 1)
        try:
            root = _bordered_root(covariance[:, 1:, 1:] + prior, estimate[:, 1:])
        except np.linalg.LinAlgError:
            root = _bordered_root(_positive(covariance)[:, 1:, 1:] + prior, estimate[:, 1:])
        white = root[:, -1, :-1]
        return log_det + log_determinant(root[:, :-1, :-1]), squares + np.vecdot(white, white)

    def coefficients(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        points = np.minimum(points, self.highest)
        _, _, estimate, covariance = self._gls(points[:, self.is_random])
        weighted = np.linalg.inv(_positive(covariance)) @ self._to_fixed
        precision = self._to_fixed.T @ weighted
        np.einsum("pii->pi", precision)[:, 1:] += np.exp(-points[:, self._g_of_column])
        root = np.linalg.inv(np.linalg.cholesky(precision)).mT
        locations = (estimate[:, None] @ weighted @ root @ root.mT)[:, 0]
        return locations, root * np.sqrt(self.parts(points).residual)[:, None, None]


def _bordered_root(matrices: FloatArray, border: FloatArray) -> FloatArray:
    """The Cholesky factor of each matrix, above a last row that is the whitened `border`."""
    count, size = border.shape
    bordered = np.full((count, size + 1, size + 1), _HUGE)
    bordered[:, :-1, :-1], bordered[:, -1, :-1] = matrices, border
    return floats(np.linalg.cholesky(bordered))


def _positive(covariance: FloatArray) -> FloatArray:
    """An interpolated C can have a negative eigenvalue, at g's that are far too small to matter."""
    values, vectors = np.linalg.eigh(covariance)
    return floats(vectors * np.abs(values[:, None]) @ vectors.mT)
