import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import jeffreys as jf
from jeffreys import priors

SIDES = ("two-sided", "greater", "less")
any_count = st.one_of(st.integers(0, 30), st.integers(0, 10**9))


def panels(edges):
    nodes, weights = np.polynomial.legendre.leggauss(16)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()


def on_a_grid(counts, prior, baseline, reach=12):
    """The Bayes factor of each side, the decision and the mean, by a plain product rule."""
    k1, n1, k2, n2 = counts
    edges = np.sinh(np.linspace(-1, 1, 41) * math.asinh(reach))
    (psi, along), (beta, across) = panels(edges), panels(np.linspace(-12, 12, 49))
    across = across * baseline.pdf(beta)

    def fit(psi):
        first, second = beta + psi / 2, beta - psi / 2
        log = k1 * first - n1 * np.logaddexp(0, first) + k2 * second - n2 * np.logaddexp(0, second)
        return np.exp(log) * across, special.expit(first) - special.expit(second)

    weights, gap = fit(psi[:, None])
    weights *= (along * prior.pdf(psi))[:, None] / fit(0)[0].sum()
    whole, above, below = weights.sum(), weights[psi > 0].sum(), weights[psi < 0].sum()
    losses = [(weights * np.maximum(sign * gap, 0)).sum() / whole for sign in (-1, 1)]
    sides = np.log([whole, above / prior.sf(0), below / prior.cdf(0)])
    return sides, [above / whole, *losses], psi @ weights.sum(1) / whole


@pytest.mark.parametrize(
    ("counts", "prior", "baseline"),
    [
        ((45, 100, 30, 100), stats.norm(0, 1), stats.norm(0, 1)),
        ((0, 12, 5, 9), stats.norm(0, 1), stats.norm(0, 1)),
        ((0, 50, 0, 50), stats.norm(0.2, 0.5), stats.norm(-3, 1)),
        ((1, 1, 0, 1), stats.norm(-1, 1.5), stats.norm(0, 1.5)),
        ((12, 40, 5, 30), stats.cauchy(0, 0.5), stats.norm(0, 1)),
        ((12, 40, 5, 30), stats.norm(0, 1), stats.logistic()),
    ],
)
def test_it_equals_a_product_rule(counts, prior, baseline):
    sides, decision, mean = on_a_grid(counts, prior, baseline)
    found = [jf.ab_test(*counts, prior=prior, baseline=baseline, alternative=s) for s in SIDES]
    assert [result.log_bf10 for result in found] == pytest.approx(sides, abs=1e-8)
    members = found[2].to_dict()
    names = ("probability_better", "expected_loss_variant", "expected_loss_control")
    assert [members[name] for name in names] == pytest.approx(decision, rel=1e-7)
    assert found[0].posterior.mean() == pytest.approx(mean, abs=1e-8)


def test_a_billion_trials_reach_the_normal_limit():
    counts = np.array([300_040_000, 699_960_000, 300_000_000, 700_000_000])
    effect, sd = np.log(counts) @ [1, -1, -1, 1], math.sqrt(np.sum(1 / counts))
    limit = stats.norm.logpdf(effect, 0, math.hypot(1, sd)) - stats.norm.logpdf(effect, 0, sd)
    found = jf.ab_test(counts[0], 10**9, counts[2], 10**9)
    assert found.log_bf10 == pytest.approx(limit, abs=1e-7)
    assert found.probability_better == pytest.approx(stats.norm.cdf(effect / sd), abs=1e-7)


def test_far_on_the_wrong_side_the_likelihood_is_an_exponential():
    found = jf.ab_test(9e8, 1e9, 1e8, 1e9, alternative="less")
    assert found.log_bf10 == pytest.approx(math.log(2 * stats.norm.pdf(0) / 4e8), abs=1e-8)
    assert found.expected_loss_control == pytest.approx(0.8)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(any_count, any_count, any_count, any_count, st.floats(0.02, 10))
def test_the_sides_average_to_the_whole_and_swap_with_the_arms(a, b, c, d, sd):
    first, second, prior = (a, a + b + 1), (c, c + d + 1), priors.Normal(0, sd)
    both, up, down = (jf.ab_test(*first, *second, prior=prior, alternative=s) for s in SIDES)
    mean = np.logaddexp(up.log_bf10, down.log_bf10) - math.log(2)
    assert mean == pytest.approx(both.log_bf10, 1e-8, 1e-8)
    assert both.probability_better == pytest.approx(
        special.expit(up.log_bf10 - down.log_bf10), abs=1e-8
    )
    mirrored = jf.ab_test(*second, *first, prior=prior, alternative="less")
    assert mirrored.log_bf10 == pytest.approx(up.log_bf10, 1e-8, 1e-8)


@pytest.mark.parametrize("alternative", SIDES[:2])
def test_two_rules_that_agree_by_chance_do_not_understate_the_error(alternative):
    """Small, lopsided arms are where they do. A mixture takes the adaptive road."""
    rng = np.random.default_rng(5)
    trials = np.round(300 ** rng.random((2, 700))).astype(int)
    successes = rng.binomial(trials, 1e-3 ** rng.random(700))
    counts = successes[0], trials[0], successes[1], trials[1]
    same = priors.Mixture([priors.Normal(0, 1)] * 2, [1, 1])
    quick = jf.ab_test(*counts, alternative=alternative)
    adaptive = jf.ab_test(*counts, prior=same, alternative=alternative)
    assert np.all(abs(quick.log_bf10 - adaptive.log_bf10) < quick.error + 2e-10)


def test_a_spike_at_zero_is_not_better():
    slab = jf.ab_test(45, 100, 30, 100)
    prior = priors.Mixture([priors.Point(0), priors.Normal(0, 1)], [1, 1])
    found = jf.ab_test(45, 100, 30, 100, prior=prior)
    assert found.bf10 == pytest.approx((1 + slab.bf10) / 2)
    assert found.probability_better == pytest.approx(
        slab.probability_better * slab.posterior_probability()
    )


def test_a_vast_prior_is_not_taken_for_a_flat_one():
    wide, vast = (jf.ab_test(45, 100, 30, 100, prior=priors.Normal(0, sd)) for sd in (1e10, 1e170))
    assert wide.log_bf10 - vast.log_bf10 == pytest.approx(160 * math.log(10))


def test_a_batch_equals_its_elements_and_marks_those_without_an_answer():
    successes, trials = [0, 450, 0, 10**7], [3, 1000, 0, 10**8]
    with pytest.warns(jf.NoAnswerWarning, match="1 of 4"):
        found = jf.ab_test(successes, trials, 30, 100, alternative="greater")
    frame = found.to_frame()
    assert frame.loc[2, ["log_bf10", "probability_better"]].isna().all()
    for index in (0, 1, 3):
        one = jf.ab_test(successes[index], trials[index], 30, 100, alternative="greater")
        assert frame.log_bf10[index] == pytest.approx(one.log_bf10)
        assert frame.expected_loss_variant[index] == pytest.approx(one.expected_loss_variant)
    assert "Entscheidung" in found.summary("de")


def test_the_decision_names_the_arms_and_claims_no_certainty():
    data = {"arm": ["new", "old"], "k": [900, 300], "n": [1000, 1000]}
    text = jf.on_frame(
        jf.ab_test, data, successes="k", trials="n", group="arm", levels=["new", "old"]
    ).summary()
    assert "P(new is better)" in text and "> 0.9999" in text


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jf.ab_test(1, 5, 6, 5), "control_successes must be at most control_trials"),
        (lambda: jf.ab_test(0.3, 5, 1, 5), "whole number"),
        (lambda: jf.ab_test(1, 5, 0, 0), "no trials"),
        (lambda: jf.ab_test([1, 2], 5, [1, 2, 3], 5), "line up"),
        (lambda: jf.ab_test(1, 5, 1, 5, baseline=priors.Flat()), "baseline is improper"),
        (lambda: jf.ab_test(1, 5, 1, 5, prior=priors.HalfNormal(1), alternative="less"), "no mass"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(jf.InputError, match=words):
        call()
