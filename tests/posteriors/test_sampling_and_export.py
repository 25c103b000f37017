"""Draws from a posterior, and their export."""

import pytest

import jeffreys as jf
from jeffreys import likelihoods, priors

X = [4.2, 5.1, 3.8, 6.0, 4.9]


def test_only_sample_draws_afresh():
    urn = jf.posterior(likelihoods.Binomial(1, 6), priors.Beta(1, 1))
    assert urn.sample(1) != urn.sample(1)
    assert urn.sample(1, rng=1) == urn.sample(1, rng=1)


def test_export_to_arviz():
    post = jf.posterior(likelihoods.Normal(X), priors.NormalInverseGamma(4, 0.5, 2, 1.5))
    draws = post.to_arviz().posterior["mean"]
    assert float(draws.mean()) == pytest.approx(post["mean"].mean(), abs=0.03)
