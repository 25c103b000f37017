"""The intercept of a linear regression, and the priors over an ANOVA's models."""

import numpy as np
import pytest
from scipy import special, stats

import jeffreys as jf

RNG = np.random.default_rng(3)
GROUP = np.repeat(["a", "b"], [4, 10])
DATA = {"y": 50 + 2 * (GROUP == "a") + RNG.normal(size=14), "group": GROUP}


def test_the_intercept_is_a_mixture_over_g_and_the_models():
    """With unequal groups, it lies midway between them, so that each level's effect adds to it."""
    y, n, code = DATA["y"], 14, np.where(GROUP == "a", 1.0, -1.0)
    x, total = code - code.mean(), n * y.var()
    slope = x @ y / (x @ x)
    g = np.exp(np.arange(-8, 30, 0.02))
    s = g / (1 + g)
    residual = total - s * slope**2 * (x @ x)
    weights = stats.invgamma(0.5, scale=n / 16).pdf(g) * g * 0.02
    weights *= (1 + g) ** -0.5 * (residual / total) ** (-(n - 1) / 2)
    scales = np.sqrt(residual / (n - 1) * (1 / n + s * code.mean() ** 2 / (x @ x)))
    parts = stats.t(
        n - 1,
        np.r_[y.mean(), y.mean() - code.mean() * s * slope],
        np.r_[stats.sem(y), scales],
    )
    weights = np.r_[1, weights] / (1 + weights.sum())
    mean = weights @ parts.mean()
    sd = np.sqrt(weights @ (parts.var() + (parts.mean() - mean) ** 2))

    result = jf.regression("y ~ group", DATA)
    found = result.posterior["(intercept)"]
    assert (found.mean(), found.sd()) == pytest.approx((mean, sd), rel=1e-7)
    assert found.cdf(mean + sd) == pytest.approx(weights @ parts.cdf(mean + sd), abs=1e-6)
    in_a = found.mean() + result.posterior["group[a]"].mean()
    assert result.predict({"group": ["a"]})[0] == pytest.approx(in_a)
    draws = result.posterior.sample(20_000, rng=1)["(intercept)"]
    assert (draws.mean(), draws.std()) == pytest.approx((mean, sd), abs=0.03 * sd)


@pytest.mark.parametrize("ranks", [False, True])
def test_an_anova_takes_a_bernoulli_prior(ranks):
    result = jf.anova("y ~ group", DATA, model_prior=0.2, ranks=ranks)
    expected = special.expit(result.log_bf("group") + np.log(0.2 / 0.8))
    assert result.inclusion_probability("group") == pytest.approx(expected)
    assert "Bernoulli(0.2)" in result.describe()
