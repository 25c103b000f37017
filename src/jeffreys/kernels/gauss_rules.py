"""Gauss rules for gamma, chi and truncated normal weights, and a map towards normality."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from jeffreys.numerics.arrays import FloatArray, Floats, floats
from jeffreys.numerics.fallbacks import legendre

# `half_line` has a table of rules for the slopes 2 sinh u, from −7.3 to 20, at these steps of u.
_STEP, _FIRST_STEP, _LAST_STEP = 1 / 32, -64, 96


def _from_recurrence(diagonal: FloatArray, below: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The nodes and weights of a probability measure, from its Jacobi matrix (Golub and Welsch).

    Its orthonormal polynomials satisfy x p_j = below_{j+1} p_{j+1} + diagonal_j p_j + below_j
    p_{j−1}, with j on the last axis. Christoffel's weights, 1 / Σ p_j(x)², keep all their digits
    even where they are tiny.
    """
    size = diagonal.shape[-1]
    jacobi = diagonal[..., None] * np.eye(size) + below[..., None] * np.eye(size, k=-1)
    nodes = floats(np.linalg.eigvalsh(jacobi))
    polynomials = [np.zeros_like(nodes), np.ones_like(nodes)]
    for j in range(size - 1):
        raised = (nodes - diagonal[..., j, None]) * polynomials[-1]
        raised -= below[..., j, None] * polynomials[-2]
        polynomials.append(raised / below[..., j + 1, None])
    return nodes, 1 / np.square(polynomials).sum(axis=0)


def laguerre(size: int, shape: float) -> tuple[FloatArray, FloatArray]:
    """Nodes x and log weights w with ∫ x^(shape − 1) f(x) dx ≈ Σ e^w f(x), for f near e^(−x)."""
    j = np.arange(float(size))
    nodes, weights = _from_recurrence(2 * j + shape, np.sqrt(j * (j + shape - 1)))
    return nodes, nodes + math.lgamma(shape) + np.log(weights)


def _from_masses(size: int, x: FloatArray, masses: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The rule for masses on a fine grid, by Stieltjes's procedure (Gautschi 1982), in each row."""
    diagonal, below = np.zeros((len(x), size)), np.zeros((len(x), size + 1))
    previous, current = 0 * x, np.sqrt(masses / masses.sum(axis=1, keepdims=True))
    for j in range(size):
        diagonal[:, j] = np.vecdot(current, x * current)
        raised = (x - diagonal[:, j, None]) * current - below[:, j, None] * previous
        below[:, j + 1] = np.sqrt(np.vecdot(raised, raised))
        previous, current = current, raised / below[:, j + 1, None]
    return _from_recurrence(diagonal, below[:, :-1])


@lru_cache(64)
def chi(size: int, df: float) -> tuple[FloatArray, FloatArray]:
    """Nodes x and weights w with E f(X) ≈ Σ w f(x), where X² is χ² with a whole df of 2 or more."""
    mode, reach = math.sqrt(df - 1), math.sqrt(80 + 10 * size)
    low = max(-mode, -reach)
    shares, widths = legendre(64 + 4 * size)
    gaps = low + (reach - low) * shares
    masses = widths * np.exp((df - 1) * np.log1p(gaps / mode) - gaps * (mode + gaps / 2))
    nodes, weights = _from_masses(size, gaps[None], masses[None])
    return mode + nodes[0], weights[0]


@cache
def _half_line_table(size: int) -> tuple[FloatArray, FloatArray]:
    """One column for each slope."""
    slope = 2 * np.sinh(_STEP * np.arange(_FIRST_STEP, _LAST_STEP + 1))[:, None]
    # The grid ends where the weight has fallen far enough to hide the highest polynomial.
    end = np.sqrt(np.maximum(slope, 0) ** 2 + 80 + 10 * size) - slope
    x, widths = (end * part for part in legendre(64 + 4 * size))
    masses = widths * np.exp(-x * (slope + x / 2))
    total = masses.sum(axis=1, keepdims=True)
    nodes, weights = _from_masses(size, x, masses)
    return nodes.T.copy(), (total * weights * np.exp(nodes * (slope + nodes / 2))).T.copy()


def half_line(size: int, slope: Floats) -> tuple[FloatArray, FloatArray]:
    """Nodes x > 0 and weights w with ∫ f(x) dx ≈ Σ w f(x), for f near exp(−slope·x − x²/2).

    The nodes are on the first axis. They are those of the nearest slope in a table, rescaled.
    """
    u = np.arcsinh(slope / 2)
    steps = np.fmin(np.fmax(np.rint(u / _STEP), _FIRST_STEP), _LAST_STEP)
    columns, scale = steps.astype(np.intp) - _FIRST_STEP, np.exp(steps * _STEP - u)
    nodes, weights = _half_line_table(size)
    return nodes.take(columns, axis=1) * scale, weights.take(columns, axis=1) * scale


class NormalizingMap(NamedTuple):
    """The increasing cubic x = scale·(w + quadratic·w² + cubic·w³)."""

    scale: FloatArray
    quadratic: FloatArray
    cubic: FloatArray

    @classmethod
    def of(cls, second: FloatArray, third: FloatArray, fourth: FloatArray) -> "NormalizingMap":
        """For a density exp(−h(x)) with these derivatives of h at its mode, x = 0.

        These are the first terms of the series that solves h(x) = w²/2, so w is nearly standard
        normal, and a Gauss rule in w needs half the nodes or fewer.
        """
        scale = second**-0.5
        skew, kurtosis = third / second * scale, fourth / second / second
        # The slope has no zero as long as quadratic² < 3·cubic.
        cubic = np.maximum(5 * skew * skew - 3 * kurtosis, 0.8 * skew * skew) / 72
        return cls(scale, -skew / 6, cubic)

    def __call__(self, w: Floats) -> FloatArray:
        return self.scale * w * (1 + w * (self.quadratic + self.cubic * w))

    def slope(self, w: Floats) -> FloatArray:
        return self.scale * (1 + w * (2 * self.quadratic + 3 * self.cubic * w))


def of_sample(size: int, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """At most `size` nodes x and weights w with Σ f(values) ≈ Σ w f(x), by Lanczos's method.

    Each vector is made orthogonal to all before it, since outlying values spoil the recurrence.
    """
    points, counts = np.unique(values.round(12), return_counts=True)
    if len(points) <= size:
        return points, floats(counts)
    centred = points - points.mean()
    vectors = np.sqrt(counts / len(values))[None]
    for _ in range(size - 1):
        raised = centred * vectors[-1]
        for _ in range(2):
            raised -= vectors @ raised @ vectors
        vectors = np.vstack([vectors, raised / np.linalg.norm(raised)])
    nodes, rotation = np.linalg.eigh(vectors * centred @ vectors.T)
    return points.mean() + nodes, len(values) * rotation[0] ** 2
