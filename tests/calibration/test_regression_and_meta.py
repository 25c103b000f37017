"""With data drawn from the models' own priors, probabilities are calibrated and intervals cover."""

import os

import numpy as np
from scipy import stats

import jeffreys as jf

EFFORT = int(os.environ.get("JEFFREYS_EFFORT", "1"))


def rank(posterior, truth, rng):
    """Uniform if every interval covers at its level. A spike is spread over its own mass."""
    return posterior.cdf(truth) - rng.random() * posterior.probability(truth, truth)


def test_regression_is_calibrated(assert_calibrated):
    rng, rows = np.random.default_rng(1), 20
    chances, truths, ranks = [], [], []
    for _ in range(150 * EFFORT):
        x = rng.normal(size=(rows, 3)) + rng.normal(size=(rows, 1))
        x -= x.mean(axis=0)
        held, slopes = rng.random(3) < rng.random(), np.zeros(3)
        g = rows / 8 / rng.chisquare(1)
        root = np.linalg.cholesky(np.linalg.inv(x[:, held].T @ x[:, held]))
        slopes[held] = np.sqrt(g) * root @ rng.normal(size=held.sum())
        data = dict(zip("abc", x.T, strict=True), y=x @ slopes + rng.normal(size=rows))
        result = jf.regression("y ~ a + b + c", data)
        chances.append(result.inclusion_probability("a"))
        truths.append(held[0])
        ranks.append(rank(result.posterior["a"], slopes[0], rng))
    assert_calibrated(chances, truths)
    assert stats.kstest(ranks, "uniform").pvalue > 1e-3


def test_meta_analysis_is_calibrated(assert_calibrated):
    rng = np.random.default_rng(2)
    chances, truths, ranks = [], [], []
    for _ in range(30 * EFFORT):
        held, errors = rng.random(2) < 0.5, rng.uniform(0.1, 0.4, 8)
        mu, tau = held * [rng.standard_cauchy() / 2**0.5, 0.15 / rng.exponential()]
        result = jf.meta_analysis(rng.normal(mu, np.hypot(errors, tau)), errors)
        chances.append([result.inclusion_probability(term) for term in result.terms])
        truths.append(held)
        ranks.append([rank(result.posterior[k], x, rng) for k, x in (("mu", mu), ("tau", tau))])
    for column in range(2):
        assert_calibrated(np.array(chances)[:, column], np.array(truths)[:, column])
        assert stats.kstest(np.array(ranks)[:, column], "uniform").pvalue > 1e-3
