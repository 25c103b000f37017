import numpy as np
import pytest
from scipy import stats

from jeffreys.numerics.truncated_normal import inverse_mills_ratio, log_mass_and_quantile


@pytest.mark.parametrize(("low", "high"), [(-1, 2), (40, np.inf), (-np.inf, -40), (7, 7.5)])
def test_the_mass_and_quantiles_hold_far_out_in_a_tail(low, high):
    shares, inner = np.array([0.01, 0.4, 0.99]), np.clip(0, low, high)
    log_mass, found = log_mass_and_quantile(np.full(3, low), np.full(3, high), shares)
    assert found == pytest.approx(stats.truncnorm.ppf(shares, low, high), rel=1e-10)
    expected = stats.norm.logpdf(inner) - stats.truncnorm.logpdf(inner, low, high)
    assert log_mass == pytest.approx(np.full(3, expected), rel=1e-10)


def test_the_inverse_mills_ratio_is_the_mean_above_a_bound():
    x = np.array([-30.0, -1, 0, 5])
    assert inverse_mills_ratio(x) == pytest.approx(stats.truncnorm.mean(-x, np.inf), rel=1e-8)
