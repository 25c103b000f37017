"""Generalised least squares as a function of the random terms' g's, fitted to exact values.

Those come from its `reference`, which may itself be a close approximation (see `subspace`).

Each element of L, Q, b and C (see `gls`) is a linear regression on functions of the g's:

    Σ_k [ρ_k ln(1 + g_k) + γ_k g_k]  +  α + Σ_k Σ_j β_kj / (1 + g_k / c_j)  +  polynomial(s)

- The first part is the growth at large g, read from exact values there. In L, ρ_k is the rank of
  term k; in C, γ_k is a slope. All other ρ's and γ's are zero.
- The second part has a logistic function of ln g_k at each knot ln c_j. Along one axis, L is a sum
  of terms ln(1 + e g), and the others are sums of terms 1/(1 + e g), where the e's are eigenvalues.
  So exact values along the axes through the mode make this part hold for every g, and the search
  for further modes can use it.
- In a balanced crossed design the axes simply add. In any other they interact through the terms'
  shrinkage factors s_k = 1/(1 + e_k g_k). The polynomial in these is fitted to exact values where
  the models have their posterior mass.

A point is a row of ln g's, with an axis for each random term.
"""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from jeffreys.linear.factorial import rules
from jeffreys.linear.factorial.gls import Gls, GlsFunction
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks, floats
from jeffreys.numerics.packed import Packing

# In ln g. Logistic functions that are h apart reproduce any other to about exp(−π²/h).
_KNOT_STEP, _NODE_STEP = 0.5, 0.45
_LOWER_DEPTH = 20
# Above the highest knot: two more nodes for the regression, and two that give the growth.
_TAIL_NODES, _FAR_NODES = np.array([1.0, 2.5]), np.array([7.0, 9.0])
# A node on an axis weighs this over N, against a point where the models have mass. With many rows
# those need every digit; with few, the nodes must keep the fit from making modes of its own.
_AXIS_ROWS, _LEAST_AXIS_WEIGHT = 30, 1e-3
_EXTRAPOLATION = 0.15  # The polynomial stays constant past its points' range and this share of it.
_HIGHEST_DEGREE, _MOST_MONOMIALS = 6, 1500
_POINTS_PER_AXIS, _POINTS_PER_MONOMIAL = 12, 2.5
_POINTS_AT_ONCE = 512
_DIFFERENCE_STEP, _RCOND = 0.05, 1e-11


def _monomials(axes: int, degree: int) -> IntArray:
    """Products of two to `degree` − 1 different variables, and of at most `degree` factors.

    Each is a row of its factors' indices, in which the index `axes` stands for the factor 1.
    """
    products = combinations_with_replacement(range(axes + 1), degree)
    mixed = [factors for factors in products if 1 < len({*factors} - {axes}) < degree]
    return np.array(mixed, int).reshape(-1, degree)


class _Shrinkage(NamedTuple):
    """The shrinkage factors s = 1/(1 + e g), with the e's that give those `at_mode`."""

    mode: FloatArray
    at_mode: FloatArray

    def changes(self, points: FloatArray) -> FloatArray:
        """From the mode to each point."""
        odds = (1 / self.at_mode - 1) * np.exp(points - self.mode)
        return floats(1 / (1 + odds) - self.at_mode)


class _Polynomial:
    """The monomials in the changes of the shrinkage factors, scaled to their range at `points`."""

    def __init__(self, shrinkage: _Shrinkage, points: FloatArray, degree: int) -> None:
        self._shrinkage, self._monomials = shrinkage, _monomials(points.shape[1], degree)
        changes = shrinkage.changes(points)
        low, high = np.minimum(changes.min(axis=0), 0), np.maximum(changes.max(axis=0), 0)
        self._range = high - low
        self._bounds = low - _EXTRAPOLATION * self._range, high + _EXTRAPOLATION * self._range

    def __call__(self, points: FloatArray) -> FloatArray:
        """By monomial and point."""
        changes = np.clip(self._shrinkage.changes(points), *self._bounds) / self._range
        variables = np.vstack([changes.T, np.ones(len(points))])
        return floats(math.prod(variables[factor] for factor in self._monomials.T))


class GlsInterpolant:
    """It has no polynomial until it is refined. `mode` is that of the largest model's `likelihood`.

    `_values` has a row for each of the exact `_points`: L, Q, b and the packed C.
    """

    lowest_degree, trial_draws = 3, 12

    def __init__(self, reference: GlsFunction, likelihood: Likelihood, mode: FloatArray) -> None:
        self.reference, random = reference, likelihood.is_random
        self._axis_weight = max(_AXIS_ROWS / likelihood.nu, _LEAST_AXIS_WEIGHT)
        self._lowest = rules.lowest(likelihood.scales, likelihood.df, _LOWER_DEPTH)[random]
        top = _highest_knot(likelihood, mode)
        knots = [np.arange(top, low - _KNOT_STEP, -_KNOT_STEP) for low in self._lowest]
        self._axis_of_knot = np.repeat(np.arange(len(knots)), list(map(len, knots)))
        self._inverse_knots = np.exp(-np.concatenate(knots))[:, None]
        self._polynomial: _Polynomial | None = None

        self._points = _axis_nodes(mode[random], self._lowest, top)
        self._on_axes = len(self._points)
        gls = reference(self._points)
        self._columns = columns = gls.estimate.shape[1]
        self._packing = Packing(columns)
        self._values = self._packed(gls)
        self._growth = self._find_growth(gls, np.exp(top + _FAR_NODES))
        self._fit()
        self._shrinkage = self._find_shrinkage(mode[random])

    def points_for(self, degree: int) -> int:
        axes = len(self._lowest)
        products = len(_monomials(axes, degree))
        if degree > _HIGHEST_DEGREE or products > _MOST_MONOMIALS:
            return 0
        needed = _POINTS_PER_AXIS * axes + int(_POINTS_PER_MONOMIAL * products)
        return max(needed - (len(self._points) - self._on_axes), 0)

    def refine(self, points: FloatArray, degree: int) -> None:
        """Add exact values at these points, and fit the axes' interactions up to this degree."""
        self._points = np.vstack([self._points, points])
        self._values = np.vstack([self._values, self._packed(self.reference(points))])
        self._polynomial = _Polynomial(self._shrinkage, self._points[self._on_axes :], degree)
        self._fit()

    def __call__(self, points: FloatArray) -> Gls:
        values = self._regressors(np.maximum(points, self._lowest)) @ self._coefficients
        log_det, squares, estimate, entries = np.hsplit(values, [1, 2, 2 + self._columns])
        squares = np.maximum(squares[:, 0], self._floor_of_squares)
        return Gls(log_det[:, 0], squares, estimate, self._packing.unpack(entries))

    def leverage(self, points: FloatArray) -> FloatArray:
        """The variance of the fit over that of one value: large where it has to extrapolate."""
        leverage, points = np.empty(len(points)), np.maximum(points, self._lowest)
        for part in chunks(len(points), _POINTS_AT_ONCE):
            fitted = self._regressors(points[part])[:, len(self._growth) :]
            leverage[part] = np.square(fitted @ self._whitening).sum(axis=1)
        return leverage

    def _packed(self, gls: Gls) -> FloatArray:
        return np.column_stack([*gls[:-1], self._packing.pack(gls.covariance)])

    def _find_growth(self, gls: Gls, far: FloatArray) -> FloatArray:
        """A row for each ρ and then each γ, from the two nodes of each axis whose g's are `far`."""
        axes = len(self._lowest)
        first, second = slice(0, 2 * axes, 2), slice(1, 2 * axes, 2)
        growth = np.zeros((2 * axes, self._values.shape[1]))
        ranks = (gls.log_det[second] - gls.log_det[first]) / np.diff(np.log(far))
        growth[:axes, 0] = ranks.round()
        # Rounding must not let C turn negative at a huge g.
        rises, vectors = np.linalg.eigh(gls.covariance[second] - gls.covariance[first])
        slopes = vectors * np.maximum(rises[:, None], 0) @ vectors.mT / np.diff(far)
        growth[axes:, 2 + self._columns :] = self._packing.pack(slopes)
        return growth

    def _find_shrinkage(self, mode: FloatArray) -> _Shrinkage:
        """The derivative of L by ln g is the term's rank times 1 − s."""
        steps = _DIFFERENCE_STEP / 2 * np.eye(len(mode))
        rises = self(mode + steps).log_det - self(mode - steps).log_det
        ranks = np.maximum(self._growth[: len(mode), 0], 1)
        return _Shrinkage(mode, np.clip(1 - rises / _DIFFERENCE_STEP / ranks, 0.01, 0.99))

    def _regressors(self, points: FloatArray) -> FloatArray:
        """By point, and in the order of the formula above."""
        g = np.exp(points.T)
        logistic = 1 / (1 + self._inverse_knots * g[self._axis_of_knot])
        rows = [np.log1p(g), g, np.ones((1, len(points))), logistic]
        if self._polynomial:
            rows.append(self._polynomial(points))
        return np.vstack(rows).T

    def _fit(self) -> None:
        """Weighted least squares for what the growth leaves. The regressors are near collinear."""
        squares = self._values[:, 1]
        self._floor_of_squares = squares.min() / 2
        # The density is lower where Q is large, and it is the relative error of Q that counts.
        weights = (squares.min() / squares)[:, None]
        weights[: self._on_axes] *= self._axis_weight
        of_growth, others = np.hsplit(self._regressors(self._points), [len(self._growth)])
        bounded = self._values - of_growth @ self._growth
        left, singular, right = np.linalg.svd(weights * others, full_matrices=False)
        kept = singular > _RCOND * singular[0]
        self._whitening = right[kept].T / singular[kept]
        fitted = self._whitening @ (left[:, kept].T @ (weights * bounded))
        self._coefficients = np.vstack([self._growth, fitted])


def _highest_knot(likelihood: Likelihood, mode: FloatArray) -> float:
    """Above every ln g at the mode, and above that of a term with the outcome's whole variance."""
    random, whole = likelihood.is_random, -np.log(likelihood.parts(mode[None]).residual[0])
    computable = likelihood.highest[random].min() - _FAR_NODES[-1]
    return float(min(max(*mode[random], whole) + 1, computable))


def _axis_nodes(mode: FloatArray, lowest: FloatArray, top: float) -> FloatArray:
    """Points on the axes through the mode: the far ones of each axis, all others, and the mode."""

    def along(axis: int, nodes: FloatArray) -> FloatArray:
        return np.where(np.arange(len(mode)) == axis, nodes[:, None], mode)

    far = [along(axis, top + _FAR_NODES) for axis in range(len(mode))]
    near = [
        along(axis, np.r_[top + _TAIL_NODES, top : low - _NODE_STEP : -_NODE_STEP])
        for axis, low in enumerate(lowest)
    ]
    return np.vstack([*far, *near, mode])
