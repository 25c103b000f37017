"""Interpolation by local polynomials."""

import numpy as np

from jeffreys.numerics.arrays import FloatArray


def lagrange_weights(knots: FloatArray, x: FloatArray, points: int) -> FloatArray:
    """The matrix that interpolates from values at the ascending knots, with a row for each x.

    Each x has the polynomial through this many knots around it, in the barycentric form
    Π(x − xₖ) Σ wⱼ fⱼ / (x − xⱼ), with 1 / wⱼ = Π(xⱼ − xₖ) over k ≠ j (Berrut and Trefethen 2004).
    """
    windows = np.arange(len(knots) - points + 1)[:, None] + np.arange(points)
    gaps = knots[windows][:, :, None] - knots[windows][:, None, :]
    # In units of the window's length, the products neither overflow nor underflow.
    lengths = gaps[:, -1:, :1]
    barycentric = 1 / (gaps / lengths + np.eye(points)).prod(axis=2)
    window = (np.searchsorted(knots, x) - points // 2).clip(0, len(windows) - 1)
    columns = windows[window]
    distances = (x[:, None] - knots[columns]) / lengths[window, 0]
    distances[distances == 0] = 1e-30
    weights = np.zeros((len(x), len(knots)))
    weights[np.arange(len(x))[:, None], columns] = (
        distances.prod(axis=1, keepdims=True) / distances * barycentric[window]
    )
    return weights
