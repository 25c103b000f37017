"""A user's own model, with data drawn from its priors. JEFFREYS_EFFORT multiplies the runs."""

import os

import numpy as np
import pytest
from scipy import special, stats

import jeffreys as jf

EFFORT = int(os.environ.get("JEFFREYS_EFFORT", "1"))


@pytest.mark.parametrize("names", ["ab", "abc"], ids=["quadrature", "monte-carlo"])
def test_a_logistic_regression_is_calibrated(names, assert_calibrated):
    rng = np.random.default_rng(len(names))
    x, full = rng.normal(size=(len(names), 25)), dict.fromkeys(names, jf.priors.Normal(0, 1.5))
    chances, truths, ranks = [], rng.random(40 * EFFORT) < 0.5, []
    for real in truths:
        slopes = rng.normal(0, 1.5, len(names)) * [real, *[1] * (len(names) - 1)]
        signed = np.where(rng.random(25) < special.expit(slopes @ x), x, -x)

        def log_likelihood(signed=signed, **b):
            return special.log_expit(np.column_stack([b[n] for n in names]) @ signed).sum(axis=1)

        data = jf.likelihoods.Custom(log_likelihood, vectorized=True)
        result = jf.bayes_factor(data, h1=full, h0=full | {"a": 0}, rtol=0.03)
        chances.append(result.posterior_probability())
        if real:
            ranks.append(result.posterior["a"].cdf(slopes[0]))
    assert_calibrated(chances, truths)
    assert stats.kstest(ranks, "uniform").pvalue > 1e-3
