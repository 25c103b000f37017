"""A one-way ANOVA from its F statistic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import jeffreys as jf


def assert_close(result, model, expected, tolerance=1e-8):
    assert result.log_bf(model) == pytest.approx(expected, abs=tolerance)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(2, 12), st.integers(2, 40), st.floats(-3, 3), st.floats(-3, 1.5))
def test_one_way_from_rows_and_from_f(groups, n, log_effect, log_scale):
    rng = np.random.default_rng(groups * n)
    y = 10**log_effect * rng.normal(size=(groups, 1)) + rng.normal(size=(groups, n))
    f = n * y.mean(1).var(ddof=1) / y.var(1, ddof=1).mean()
    data = {"a": np.repeat(np.arange(groups), n), "y": y.ravel()}
    expected = jf.anova_from_stats(f, n, groups, fixed_scale=10**log_scale).log_bf10
    assert_close(jf.anova("y ~ a", data, fixed_scale=10**log_scale), "a", expected, 2e-8)


def test_from_stats_broadcasts_and_has_a_posterior(dense, crossed):
    data = crossed(a=4, t=5)
    f = 5 * data.groupby("a").y.mean().var() / data.groupby("a").y.var().mean()
    nodes, log_weights = dense(data, "a").grid()
    with pytest.warns(jf.NoAnswerWarning):
        batch = jf.anova_from_stats([[f], [np.nan]], [5, 10**8], 4)
    assert batch.log_bf10[0, 0] == pytest.approx(special.logsumexp(log_weights), abs=1e-8)
    assert np.isfinite(batch.log_bf10[0, 1]) and np.isnan(batch.log_bf10[1]).all()
    one = jf.anova_from_stats(f, 5, 4)
    assert one.posterior.mean() == pytest.approx(
        special.softmax(log_weights) @ np.exp(nodes[:, 0] / 2)
    )
    widths = np.array([0.1, 0.5, 2])
    expected = [dense(data, "a", scales=[width]).log_bf() for width in widths]
    assert one.robustness(widths).log_bf10 == pytest.approx(expected, abs=1e-8)
    assert jf.anova("y ~ a", data).robustness("a", widths).log_bf10 == pytest.approx(
        expected, abs=1e-8
    )
