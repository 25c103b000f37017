import numpy as np
import pytest

from jeffreys.numerics.resampling import systematic_resample


@pytest.mark.parametrize("seeded", [False, True])
def test_each_index_comes_as_often_as_its_share_asks(seeded):
    rng = np.random.default_rng(0)
    for _ in range(50):
        weights = rng.exponential(7, size=30) * (rng.random(30) < 0.7)
        chosen = systematic_resample(weights, 200, rng if seeded else None)
        assert np.abs(np.bincount(chosen, minlength=30) - 200 * weights / weights.sum()).max() < 1
