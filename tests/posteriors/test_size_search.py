"""The search for the best sample size, against the net gain of every size."""

import numpy as np
import pytest
from scipy import stats

from jeffreys.posteriors.size_search import SampleValue, search_sizes

N = np.arange(300)
TWO_PEAKS = 0.2 * N / (N + 0.5) + 0.8 * (N / (N + 20)) ** 5


def of_a_rounded_estimate():
    """Under squared loss, where the estimate of a uniform share must be a multiple of 1/4."""
    means = [np.arange(1, n + 2) / (n + 2) for n in N]
    rounding = [np.mean((mean - np.round(4 * mean) / 4) ** 2) for mean in means]
    return stats.uniform.var() * N / (N + 2) - rounding


@pytest.mark.parametrize("values", [TWO_PEAKS, of_a_rounded_estimate()])
def test_no_size_gains_more(values):
    for cost in values[-1] * np.geomspace(3e-4, 0.1, 15):
        tried = search_sizes(lambda n: SampleValue.of(values[n], 0, ""), cost, 1, 299, smooth=True)
        net = values - cost * N
        assert net[list(tried)].max() == pytest.approx(net.max(), rel=1e-9)


def test_a_smooth_value_takes_few_evaluations():
    tried = search_sizes(lambda n: SampleValue.of(n / (n + 20), 0, ""), 2e-5, 1, 10**9, smooth=True)
    assert 980 in tried and len(tried) < 16
