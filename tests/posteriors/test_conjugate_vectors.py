"""Closed-form posteriors of several parameters."""

import math

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf
from jeffreys import likelihoods, priors

X = [4.2, 5.1, 3.8, 6.0, 4.9]


def test_mean_and_variance_together():
    prior = priors.NormalInverseGamma(4, 0.5, 2, 1.5)
    post = jf.posterior(likelihoods.Normal(X), prior)
    law = stats.multivariate_t(np.full(5, 4), 0.75 * (np.eye(5) + 2), df=4)
    assert post.log_evidence == pytest.approx(law.logpdf(X))
    assert post.expect(lambda mean, variance: mean * variance) == pytest.approx(
        post["mean"].mean() * post["variance"].mean()
    )
    stepwise = jf.posterior(likelihoods.Normal(X[:2]), prior).update(likelihoods.Normal(X[2:]))
    assert stepwise.log_evidence == pytest.approx(post.log_evidence)
    assert post.predictive().pdf(5.5) == pytest.approx(
        math.exp(post.update(likelihoods.Normal([5.5])).log_evidence - post.log_evidence)
    )


def test_shares():
    post = jf.posterior(likelihoods.Multinomial([5, 0, 9]), priors.Dirichlet([1, 2, 0.5]))
    exact = stats.dirichlet_multinomial.logpmf([5, 0, 9], [1, 2, 0.5], 14)
    assert post.log_evidence == pytest.approx(exact)
    same = jf.posterior(likelihoods.Multinomial([5, 0, 9]), stats.dirichlet([1, 2, 0.5]))
    assert same.log_evidence == post.log_evidence
    assert post.mode() == pytest.approx(np.array([5, 1, 8.5]) / 14.5)
    assert post.sample(5).sum(axis=1) == pytest.approx(np.ones(5))
    assert post.expect(lambda p: p[0] * p[2]) == pytest.approx(6 * 9.5 / 17.5 / 18.5, abs=1e-4)
    whole = post.estimate(lambda action, p: np.sum((action - p) ** 2, axis=-1))
    assert whole.value == pytest.approx(post.mean(), abs=0.01)
    assert np.sum(whole.value) == pytest.approx(1)
