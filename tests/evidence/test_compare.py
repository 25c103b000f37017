from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats

import jeffreys as jf
from jeffreys import likelihoods, priors
from jeffreys.evidence.model_space import Enumerated


def test_posteriors_are_compared_and_averaged():
    poll = likelihoods.Binomial(57, 100)
    laws = {"fair": 0.5, "open": priors.Beta(1, 1), "ahead": priors.Beta(60, 40)}
    before = {"ahead": 1, "fair": 2, "open": 1}
    result = jf.compare({name: jf.posterior(poll, law) for name, law in laws.items()}, before)
    evidences = np.array(
        [stats.binom.pmf(57, 100, 0.5), 1 / 101, stats.betabinom.pmf(57, 100, 60, 40)]
    )
    after = evidences * [2, 1, 1] / (evidences @ [2, 1, 1])
    assert result.log_bf("open") == approx(np.log(evidences[1] / evidences[0]))
    assert result.log_bf("open", against="ahead") == approx(np.log(evidences[1] / evidences[2]))
    assert [result.probability(name) for name in laws] == approx(after)
    assert result.posterior.mean() == approx(after @ [0.5, 58 / 102, 117 / 200])
    assert result.posterior.probability(0.5, 0.5) == approx(after[0])
    assert result.best == "fair"
    assert "„fair“" in result.describe("de")


def test_a_mixture_of_two_parameters_draws_from_each_model():
    data = likelihoods.Normal([4.1, 5.2, 6.3, 4.9])
    parts = {str(m): jf.posterior(data, priors.NormalInverseGamma(m, 1, 3, 2)) for m in (4, 7)}
    result = jf.compare(parts)
    mean = sum(result.probability(name) * part["mean"].mean() for name, part in parts.items())
    assert result.posterior.mean()["mean"] == approx(mean)
    assert result.posterior.sample(20_000, rng=0)["mean"].mean() == approx(mean, abs=0.02)


def test_errors_add_in_squares_and_huge_evidences_stay_finite():
    sampled = [SimpleNamespace(log_evidence=-9e5, log_evidence_error=e) for e in (0.03, 0.04)]
    result = jf.compare({"a": sampled[0], "b": sampled[1], "c": -5.0})
    assert [result.error(name) for name in "abc"] == approx([0, 0.05, 0.03])
    assert (result.log_bf("c"), result.probability("c")) == (9e5 - 5, 1)
    with pytest.raises(jf.InputError, match="posterior"):
        result.posterior.mean()


def test_a_model_without_prior_probability_keeps_its_bayes_factor():
    result = jf.compare({"a": 0, "b": 3, "c": 1}, prior=[1, 0, 1])
    assert (result.best, result.probability("b"), result.log_bf("b")) == ("c", 0, 3)
    assert result.models().model.tolist() == ["c", "a", "b"]


@pytest.mark.parametrize(
    ("models", "prior", "message"),
    [
        ({"a": 0}, None, "two or more"),
        ([0, 1], None, "dict"),
        ({"a": 0, "b": np.nan}, None, "'b' must be finite"),
        ({"a": 0, "b": "x"}, None, "'b'"),
        ({"a": 0, "b": 1}, {"a": 1, "c": 1}, "must name"),
        ({"a": 0, "b": 1}, [1, -1], "zero or more"),
        ({"a": 0, "b": 1}, [1], "each of the 2"),
    ],
)
def test_bad_input_is_refused(models, prior, message):
    with pytest.raises(jf.InputError, match=message):
        jf.compare(models, prior)


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.sampled_from([1, 4, 11, 17]), st.sampled_from([1, 1e4]), st.integers(0, 99))
def test_pooled_sums_equal_plain_ones(terms, spread, seed):
    rng = np.random.default_rng(seed)
    values, masks, term = spread * rng.normal(size=2**terms), np.arange(2**terms), seed % terms
    within = masks >> term & 1 == 1
    plain = special.logsumexp(values[within]) - special.logsumexp(values[~within])
    for space in (Enumerated(values, 0.0), Enumerated(values, 0.0, masks)):
        assert space.odds(term).log_bf == approx(plain, abs=1e-9)
        assert space.ranked(5) == np.argsort(-values)[:5].tolist()
