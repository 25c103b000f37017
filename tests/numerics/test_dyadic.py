"""Interpolation between multiples of a step, against the function itself."""

import numpy as np
import pytest

from jeffreys.numerics.arrays import LogValue
from jeffreys.numerics.dyadic import interpolate


@pytest.mark.parametrize("tolerance", [0, 1e-4, 3e-3])
@pytest.mark.parametrize("seed", range(10))
def test_the_error_covers_the_true_one(seed, tolerance):
    rng = np.random.default_rng(seed)
    shift, size = rng.uniform(-1, 1), rng.uniform(1, 30)

    def log_bf(doublings):
        """Of a normal mean, under a normal prior."""
        g = 4.0 ** (doublings + shift)
        return size * g / (1 + g) - np.log1p(g) / 2

    x = np.linspace(-4, 4, 401)
    found = interpolate(lambda at: LogValue(log_bf(at), 0), x, tolerance)
    assert np.all(np.abs(found.log - log_bf(x)) <= found.error + 1e-10)
    assert found.error.max() <= tolerance
