"""Generalised least squares as a function of the random terms' ln g's, fitted to exact values.

Along one axis, L is a sum of terms ln(1 + e g), and Q, b and C are sums of terms 1/(1 + e g), where
the e's are eigenvalues. C also has a part that is linear in g. So each, less its asymptote, is
close to a sum of a few logistic functions of ln g. Exact values along the axes through the mode
make that fit hold for every g, so that the search for further peaks can use it.

In a balanced crossed design the axes simply add. In any other they interact, through the terms'
shrinkage factors s = 1/(1 + e g). A polynomial in these is fitted to exact values where the models
have their mass.
"""

import math
from itertools import combinations_with_replacement

import numpy as np

from jeffreys.linear.factorial import rules
from jeffreys.linear.factorial.gls import ExactGls, Gls
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.normal_equations import triangle_entries
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks, floats

# In ln g. Logistic functions that are h apart reproduce any other to about exp(−π²/h).
_CENTRE_STEP, _NODE_STEP = 0.5, 0.45
_LOWER_DEPTH = 20
# Above the last logistic function's centre: two more nodes, and two that give the asymptotes.
_TAIL_NODES, _FAR_NODES = np.array([1.0, 2.5]), np.array([7.0, 9.0])
# A node on an axis weighs this over N, against a point where the models have mass. With many rows
# those need every digit; with few, the nodes must keep the fit from making peaks of its own.
_AXIS_ROWS, _LEAST_AXIS_WEIGHT = 30, 1e-3
_EXTRAPOLATION = 0.15  # The polynomial stays constant past its points' range and this share of it.
_POINTS_AT_ONCE = 512
_DIFFERENCE_STEP, _RCOND = 0.05, 1e-11


def monomials(axes: int, degree: int) -> IntArray:
    """Products of two to `degree` − 1 different variables, as rows of indices. `axes` means 1."""
    products = combinations_with_replacement(range(axes + 1), degree)
    return np.array([p for p in products if 1 < len({*p} - {axes}) < degree], int).reshape(
        -1, degree
    )


class GlsInterpolant:
    """It is additive until it is refined. `mode` is that of the largest model's `likelihood`."""

    def __init__(self, exact: ExactGls, likelihood: Likelihood, mode: FloatArray) -> None:
        self._exact, random = exact, likelihood.is_random
        self._axis_weight = max(_AXIS_ROWS / likelihood.nu, _LEAST_AXIS_WEIGHT)
        self._anchor = anchor = mode[random]
        self._lowest = rules.lowest(likelihood.scales, likelihood.df, _LOWER_DEPTH)[random]
        # A term can take over no more than the outcome's whole variance.
        whole = -np.log(likelihood.parts(mode[None]).residual[0])
        top = min(max(*anchor, whole) + 1, likelihood.highest[random].min() - _FAR_NODES[-1])
        centres = [np.arange(top, low - _CENTRE_STEP, -_CENTRE_STEP) for low in self._lowest]
        self._axis_of_centre = np.repeat(np.arange(len(anchor)), list(map(len, centres)))
        self._rates = np.exp(-np.concatenate(centres))[:, None]
        self._monomials = monomials(len(anchor), 1)

        far = [self._along(axis, top + _FAR_NODES) for axis in range(len(anchor))]
        near = [
            self._along(axis, np.r_[top + _TAIL_NODES, top : low - _NODE_STEP : -_NODE_STEP])
            for axis, low in enumerate(self._lowest)
        ]
        self._points = np.vstack([*far, *near, anchor])
        gls = exact(self._points)
        self._size = size = gls.estimate.shape[1]
        self._lower, self._entries = np.tril_indices(size), triangle_entries(size)
        self._values, self._nodes = self._packed(gls), len(self._points)
        self._asymptotes = self._find_asymptotes(gls, np.exp(top + _FAR_NODES))
        self._fit()
        self._shrinkage = self._shrinkage_at_anchor()

    def refine(self, points: FloatArray, degree: int) -> None:
        """Add exact values at these points, and fit the axes' interactions up to this degree."""
        self._points = np.vstack([self._points, points])
        self._values = np.vstack([self._values, self._packed(self._exact(points))])
        self._monomials = monomials(len(self._anchor), degree)
        changes = self._shrinkage_changes(self._points[self._nodes :])
        self._ranges = np.minimum(changes.min(axis=0), 0), np.maximum(changes.max(axis=0), 0)
        self._fit()

    def __call__(self, points: FloatArray) -> Gls:
        values = self._features(np.maximum(points, self._lowest)) @ self._coefficients
        log_det, squares, estimate, entries = np.hsplit(values, [1, 2, 2 + self._size])
        squares = np.maximum(squares[:, 0], self._least_squares)
        return Gls(log_det[:, 0], squares, estimate, entries.take(self._entries, axis=1))

    def leverage(self, points: FloatArray) -> FloatArray:
        """The variance of the fit over that of one value: large where it has to extrapolate."""
        leverage = np.empty(len(points))
        for part in chunks(len(points), _POINTS_AT_ONCE):
            free = self._features(np.maximum(points[part], self._lowest))[
                :, len(self._asymptotes) :
            ]
            leverage[part] = np.square(free @ self._whitening).sum(axis=1)
        return leverage

    def _along(self, axis: int, nodes: FloatArray) -> FloatArray:
        return np.where(np.arange(len(self._anchor)) == axis, nodes[:, None], self._anchor)

    def _packed(self, gls: Gls) -> FloatArray:
        return np.column_stack([*gls[:-1], gls.covariance[:, *self._lower]])

    def _find_asymptotes(self, gls: Gls, far: FloatArray) -> FloatArray:
        """The coefficients of each ln(1 + g), which is its term's rank, and then of each g."""
        axes = len(self._anchor)
        first, second = slice(0, 2 * axes, 2), slice(1, 2 * axes, 2)
        asymptotes = np.zeros((2 * axes, self._values.shape[1]))
        ranks = (gls.log_det[second] - gls.log_det[first]) / np.diff(np.log(far))
        asymptotes[:axes, 0] = ranks.round()
        # Rounding must not let C turn negative at a huge g.
        rises, vectors = np.linalg.eigh(gls.covariance[second] - gls.covariance[first])
        slopes = vectors * np.maximum(rises[:, None], 0) @ vectors.mT / np.diff(far)
        asymptotes[axes:, 2 + self._size :] = slopes[:, *self._lower]
        return asymptotes

    def _shrinkage_at_anchor(self) -> FloatArray:
        """L rises by the term's rank × (1 − s) for each unit of ln g."""
        steps = _DIFFERENCE_STEP / 2 * np.eye(len(self._anchor))
        rises = self(self._anchor + steps).log_det - self(self._anchor - steps).log_det
        ranks = np.maximum(self._asymptotes[: len(steps), 0], 1)
        return floats(np.clip(1 - rises / _DIFFERENCE_STEP / ranks, 0.01, 0.99))

    def _shrinkage_changes(self, points: FloatArray) -> FloatArray:
        at_anchor = self._shrinkage
        return floats(1 / (1 + (1 / at_anchor - 1) * np.exp(points - self._anchor)) - at_anchor)

    def _features(self, points: FloatArray) -> FloatArray:
        g, ones = np.exp(points.T), np.ones((1, len(points)))
        rows = [np.log1p(g), g, ones, 1 / (1 + self._rates * g[self._axis_of_centre])]
        if len(self._monomials):
            low, high = self._ranges
            margin = _EXTRAPOLATION * (high - low)
            changes = np.clip(self._shrinkage_changes(points), low - margin, high + margin)
            variables = np.vstack([(changes / (high - low)).T, ones])
            rows.append(math.prod(variables[factor] for factor in self._monomials.T))
        return np.vstack(rows).T

    def _fit(self) -> None:
        squares = self._values[:, 1]
        self._least_squares = squares.min() / 2
        # The density is lower where Q is large, and it is the relative error of Q that counts.
        weights = (squares.min() / squares)[:, None]
        weights[: self._nodes] *= self._axis_weight
        known, free = np.hsplit(self._features(self._points), [len(self._asymptotes)])
        bounded = self._values - known @ self._asymptotes
        left, values, right = np.linalg.svd(weights * free, full_matrices=False)
        kept = values > _RCOND * values[0]
        self._whitening = right[kept].T / values[kept]
        fitted = self._whitening @ (left[:, kept].T @ (weights * bounded))
        self._coefficients = np.vstack([self._asymptotes, fitted])
