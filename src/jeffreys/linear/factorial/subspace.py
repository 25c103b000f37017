"""Generalised least squares with each random term's coefficients confined to a small subspace.

Q, b and C (see `gls`) come from penalised regressions of the outcome and the fixed columns on the
random columns. Their solutions change little with the g's, so those at a few exact points nearly
span all others. Least squares within that span is a Galerkin projection, which errs only by the
square of what the span misses (Quarteroni, Manzoni and Negri 2016, Reduced Basis Methods for
Partial Differential Equations). The absorbed terms are cheap, and keep all their coefficients.

L also depends on the directions that the subspaces leave out:

    L = L within the subspaces  +  Σ_k ln(|I + g_k M_k| / |I + g_k U_kᵀ M_k U_k|)  +  polynomial(s)

M_k has the sums of products of term k's columns, and U_k is an orthonormal basis of its subspace.
The second part would be exact for a term on its own. What the terms change for each other is a
polynomial, fitted to exact values, in their shrinkage factors: s_k is the mean of 1/(1 + e g_k)
over the eigenvalues e of M_k.

A point is a row of ln g's, with an axis for each random term.
"""

import math
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from jeffreys.linear.factorial.gls import ExactGls, Gls
from jeffreys.linear.factorial.reduced import ReducedDesign
from jeffreys.numerics.arrays import BoolArray, FloatArray, floats

# Subspaces pay from this many random columns on, and this many for each vector that a point adds.
_LEAST_COLUMNS, _COLUMNS_PER_VECTOR = 250, 10
_LARGEST_SHARE = 0.35  # Of the columns. A subspace is evaluated at thousands of points.
_LARGE_LOG_G = 12.0
_QUANTILES = (np.arange(64) + 0.5) / 64  # These stand for a term's eigenvalues in its s.
_NEGLIGIBLE = 0.02  # Of the error allowed, for each direction that a subspace leaves out.
_RIDGE = 1e-6  # Keeps the polynomial moderate along an s that has hardly varied.
# With more points than the second, the interpolant may as well be fitted to exact values.
_POINTS_PER_MONOMIAL, _MOST_POINTS_PER_AXIS = 1.7, 60


class SubspaceTooWideError(Exception):
    """In a sparse design, the solutions can vary too much for a subspace to save time."""


def has_many_columns(reduced: ReducedDesign, random: BoolArray) -> bool:
    """Whether the `random` terms that are not absorbed are wide enough for a subspace to pay."""
    terms = reduced.column_terms[np.isin(reduced.column_terms, np.flatnonzero(random))]
    vectors = len(np.unique(terms)) * (len(reduced.fixed_columns) + 1)
    return len(terms) >= max(_LEAST_COLUMNS, _COLUMNS_PER_VECTOR * vectors)


class SubspaceGls:
    """For the `random` terms, and an error `allowed` to the log density once it is refined.

    The dictionaries are by term, for those that are not absorbed.
    """

    lowest_degree, trial_draws = 2, 5

    def __init__(
        self, reduced: ReducedDesign, random: BoolArray, exact: ExactGls, allowed: float
    ) -> None:
        self._reduced, self._random, self._exact, self._allowed = reduced, random, exact, allowed
        self._terms: list[int] = np.flatnonzero(random).tolist()
        stacked = reduced.stacked()
        columns = {k: stacked.compress(reduced.column_terms == k, axis=1) for k in self._terms}
        self._grams = {k: z.T @ z for k, z in columns.items() if z.size}
        self._eigenvalues = {k: _eigenvalues(gram) for k, gram in self._grams.items()}
        self._quantiles = np.array([self._eigenvalue_quantiles(k) for k in self._terms])
        self._points, self._log_dets = np.empty((0, len(self._terms))), np.empty(0)
        self._solutions = np.empty((len(exact.random_columns), 0))
        # C grows in step with a large g only if the subspace holds the solutions there.
        self.refine(_LARGE_LOG_G * np.equal.outer(list(self._grams), self._terms), 0)
        # These points stay in the subspaces, but are too far out for the later polynomials.
        self._points, self._log_dets = self._points[:0], self._log_dets[:0]

    def reference(self, points: FloatArray) -> Gls:
        """The exact values, which are kept for the next refinement."""
        gls, solutions = self._exact.with_solutions(points)
        self._points = np.vstack([self._points, points])
        self._log_dets = np.append(self._log_dets, gls.log_det)
        self._solutions = np.hstack([self._solutions, solutions])
        return gls

    def points_for(self, degree: int) -> int:
        axes = len(self._terms)
        needed = int(_POINTS_PER_MONOMIAL * math.comb(axes + degree, degree))
        if needed > _MOST_POINTS_PER_AXIS * axes:
            return 0
        # The draws of the next two trials will join the fit.
        return max(needed - len(self._points) - 2 * self.trial_draws, axes)

    def refine(self, points: FloatArray, degree: int) -> None:
        """Add exact values at these points, and find the subspaces and the polynomial anew."""
        self.reference(points)
        bases = {k: self._basis(k) for k in self._grams}
        if sum(u.shape[1] for u in bases.values()) > _LARGEST_SHARE * len(self._solutions):
            raise SubspaceTooWideError
        self._confined = ExactGls(_confined(self._reduced, bases), self._random)
        self._kept = {k: _eigenvalues(u.T @ self._grams[k] @ u) for k, u in bases.items()}
        self._degree, self._centre = degree, self._shrinkage(self._points).mean(axis=0)
        rest = self._log_dets - self._confined(self._points).log_det - self._left_out(self._points)
        left, singular, right = np.linalg.svd(self._monomials(self._points), full_matrices=False)
        self._coefficients = (rest @ left * singular / (singular**2 + _RIDGE**2)) @ right

    def __call__(self, points: FloatArray) -> Gls:
        gls, polynomial = self._confined(points), self._monomials(points) @ self._coefficients
        return gls._replace(log_det=gls.log_det + self._left_out(points) + polynomial)

    def _basis(self, term: int) -> FloatArray:
        """The principal components of the term's part of the solutions."""
        own = self._reduced.column_terms[self._exact.random_columns] == term
        vectors, lengths, _ = np.linalg.svd(self._solutions[own], full_matrices=False)
        # About what N ln Q would gain without each.
        losses = self._reduced.design.rows * self._eigenvalues[term].mean() * lengths**2
        return floats(vectors[:, losses > _NEGLIGIBLE * self._allowed])

    def _left_out(self, points: FloatArray) -> FloatArray:
        """Σ_k ln(|I + g_k M_k| / |I + g_k U_kᵀ M_k U_k|): what the subspaces leave out of L."""
        total = np.zeros(len(points))
        for k, kept in self._kept.items():
            g = np.exp(points[:, self._terms.index(k), None])
            total += np.log1p(g * self._eigenvalues[k]).sum(axis=1) - np.log1p(g * kept).sum(axis=1)
        return total

    def _eigenvalue_quantiles(self, term: int) -> FloatArray:
        if term in self._eigenvalues:
            return floats(np.quantile(self._eigenvalues[term], _QUANTILES))
        roots = self._reduced.roots[..., self._reduced.unit_terms == term]
        by_unit = np.repeat(_eigenvalues(roots.mT @ roots), self._reduced.sizes.astype(int), axis=0)
        return floats(np.quantile(by_unit, _QUANTILES))

    def _shrinkage(self, points: FloatArray) -> FloatArray:
        return floats(np.mean(1 / (1 + np.exp(points)[..., None] * self._quantiles), axis=2))

    def _monomials(self, points: FloatArray) -> FloatArray:
        """By point and monomial."""
        variables = np.column_stack([self._shrinkage(points) - self._centre, np.ones(len(points))])
        products = combinations_with_replacement(range(variables.shape[1]), self._degree)
        return floats(variables[:, np.array(list(products), int)].prod(axis=2))


def _eigenvalues(gram: FloatArray) -> FloatArray:
    return floats(np.maximum(np.linalg.eigvalsh(gram), 0))


def _confined(reduced: ReducedDesign, bases: dict[int, FloatArray]) -> ReducedDesign:
    """The design whose random columns are the combinations in each term's basis."""
    terms, others = reduced.column_terms, np.append(reduced.fixed_columns, -1)

    def narrowed(rows: FloatArray) -> FloatArray:
        blocks = [np.tensordot(rows.compress(terms == k, -1), u, 1) for k, u in bases.items()]
        return np.concatenate([*blocks, rows[..., others]], axis=-1)

    widths = [basis.shape[1] for basis in bases.values()]
    return replace(
        reduced,
        column_terms=np.r_[np.repeat(list(bases), widths), terms[others]],
        remainder=narrowed(reduced.remainder),
        projections=narrowed(reduced.projections),
    )
