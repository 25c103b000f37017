import numpy as np
import pytest
from scipy import optimize, special

from jeffreys.numerics.roots import bracketed
from jeffreys.numerics.special import factorial_excess


@pytest.mark.parametrize("last", [3, 2.5, np.nan])
def test_many_counts_that_share_a_few_values(last):
    k = np.append(np.arange(10_000.0) % 50, last)
    expected = special.gammaln(k + 1) - special.xlogy(k, k) + k
    np.testing.assert_allclose(factorial_excess(k), expected, atol=1e-12)


def test_one_root_is_the_same_alone_and_in_a_batch():
    def f(x):
        return np.cos(x) - x

    alone, batch = bracketed(f, 0.0, 2.0), bracketed(f, np.array([0.0, 1.0]), 2.0)
    assert alone == pytest.approx(optimize.brentq(f, 0, 2, xtol=1e-15), abs=1e-15)
    np.testing.assert_allclose(batch, [alone, np.nan], atol=1e-15)
    assert np.isnan(bracketed(f, 1.0, 2.0))
    assert bracketed(f, 0.0, 2.0, ends=(f(0.0), f(2.0))) == alone
