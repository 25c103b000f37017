"""Systematic resampling (Kitagawa, 1996, J. Comput. Graph. Statist. 5, 1-25)."""

import numpy as np

from jeffreys.numerics.arrays import FloatArray, IntArray


def systematic_resample(
    weights: FloatArray, count: int, rng: np.random.Generator | None = None
) -> IntArray:
    """`count` ascending indices, each as often as its share of the weights asks, to within one.

    They are the quantiles at (k + u) / count, for one uniform u. Without `rng`, u is 1/2.
    """
    totals = np.cumsum(weights)
    levels = (np.arange(count) + (0.5 if rng is None else rng.random())) * (totals[-1] / count)
    return np.asarray(totals[:-1].searchsorted(levels, side="right"))
