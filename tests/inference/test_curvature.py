"""Hessians by finite differences."""

import numpy as np
import pytest

from jeffreys.inference.curvature import hessian


@pytest.mark.parametrize("size", [3, 26])
def test_stacked_points_each_get_their_own_hessian_or_nan_at_a_wall(size):
    rng = np.random.default_rng(size)
    root, frames = rng.normal(size=(size, size)), rng.normal(size=(3, size, size))
    precision, points = root @ root.T, np.outer([0, 1, 50], np.ones(size))

    def log_density(x):
        return np.where(x[:, 0] <= 50, -np.sum(x @ precision * x, axis=1) / 2, -np.inf)

    derivatives, matrices = hessian(log_density, points, frames, np.array([0.5, 0.1, 0.1]))
    assert matrices[:2] == pytest.approx((frames.mT @ precision @ frames)[:2], abs=1e-6)
    assert derivatives.slopes[1] == pytest.approx(-points[1] @ precision @ frames[1])
    assert np.isnan(matrices[2]).all()
