"""The share of true nulls among many groups, and the false discovery rate."""

import numpy as np
import pytest
from scipy import integrate

from jeffreys.workflows.discoveries import discoveries


@pytest.mark.parametrize(("size", "shift"), [(1, 0), (7, 0), (300, 0), (300, -3), (300, 4)])
def test_the_share_of_nulls_is_integrated_out(size, shift):
    log_bf = np.random.default_rng(size).normal(shift, 1.5, size)
    bf, grid = np.exp(log_bf), np.linspace(0, 1, 4097)
    top = np.log(grid[:, None] + (1 - grid[:, None]) * bf).sum(axis=1).max()

    def integral(weight):
        def f(share):
            return weight(share) * np.exp(np.log(share + (1 - share) * bf).sum() - top)

        return integrate.quad(f, 0, 1, points=[0.01, 0.1, 0.5, 0.9, 0.99], epsabs=1e-13)[0]

    found, total = discoveries(np.r_[log_bf, np.nan]), integral(lambda share: 1)
    first = integral(lambda share: (1 - share) * bf[0] / (share + (1 - share) * bf[0])) / total
    assert found.null_share == pytest.approx(integral(lambda share: share) / total, abs=1e-9)
    assert found.posterior_probability[0] == pytest.approx(first, abs=1e-9)
    assert np.isnan(found.false_discovery_rate[-1])


def test_the_false_discovery_rate_is_the_share_of_nulls_in_the_list():
    rng = np.random.default_rng(0)
    null = rng.random(50_000) < 0.8
    z = rng.normal(0, np.where(null, 1, 4))
    found = discoveries(z**2 / 2 * 15 / 16 - np.log(4))
    assert found.null_share == pytest.approx(0.8, abs=3 * found.null_share_sd)
    assert null[found.false_discovery_rate <= 0.1].mean() == pytest.approx(0.1, abs=0.012)


def test_ties_overflow_and_a_known_share():
    found = discoveries(np.array([0, 5000, 0, -5000.0]), null_share=0.75)
    assert found.posterior_probability == pytest.approx([0.25, 1, 0.25, 0])
    assert found.false_discovery_rate == pytest.approx([0.5, 0, 0.5, 0.625])
