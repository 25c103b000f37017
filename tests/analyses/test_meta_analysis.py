import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats

import jeffreys as jf
from jeffreys import priors

EFFECTS = np.array([0.42, 0.11, 0.35, -0.08, 0.6, 0.27])
ERRORS = np.array([0.15, 0.12, 0.2, 0.18, 0.25, 0.1])


def on_a_grid(effects, errors):
    """The Cauchy prior as a mixture of normals, whose μ integrates in closed form.

    Gives the log evidences of the four models, and the means of μ and τ under the last.
    """
    tau = np.append(0, np.exp(np.arange(-6, 22, 0.01)))
    g = np.exp(np.arange(-7, 55, 0.3))
    log_tau = stats.invgamma.logpdf(tau[1:], 1, scale=0.15) + np.log(0.01 * tau[1:])
    log_g = stats.invgamma.logpdf(g, 0.5, scale=0.25) + np.log(0.3 * g)
    weights = 1 / (errors**2 + tau[:, None] ** 2)
    total = weights.sum(axis=1, keepdims=True)
    centre = (weights @ effects)[:, None] / total
    height = np.sum(np.log(weights) - weights * (effects - centre) ** 2, axis=1, keepdims=True) / 2
    null = (height - total * centre**2 / 2)[:, 0]
    both = height + log_g - (np.log1p(g * total) + centre**2 / (g + 1 / total)) / 2
    random = both[1:] + log_tau[:, None]
    logs = np.array([null[0], *map(special.logsumexp, (both[0], null[1:] + log_tau, random))])
    chances = special.softmax(random)
    return logs, np.sum(chances * (centre * g / (g + 1 / total))[1:]), chances.sum(axis=1) @ tau[1:]


@pytest.mark.parametrize(
    ("studies", "error", "spread"), [(1, 0.1, 0), (6, 0.2, 0.1), (4, 1e-7, 1), (1000, 0.05, 0.3)]
)
def test_evidence_and_posterior_agree_with_a_grid(studies, error, spread):
    rng = np.random.default_rng(studies)
    errors = error * rng.uniform(0.5, 2, studies)
    effects = rng.normal(0.3, np.hypot(errors, spread))
    result = jf.meta_analysis(effects, errors)
    logs, mu, tau = on_a_grid(effects, errors)
    ours = [result.log_bf(name) for name in ("fixed H1", "random H0", "random H1")]
    assert ours == approx(logs[1:] - logs[0], rel=1e-8, abs=1e-8)
    inclusion = np.logaddexp(*logs[[1, 3]]) - np.logaddexp(*logs[[0, 2]])
    assert result.log_inclusion_bf("effect") == approx(inclusion, rel=1e-8, abs=1e-8)
    assert result.factor("random H1").posterior.mean() == approx({"mu": mu, "tau": tau}, abs=1e-8)


def test_the_averaged_posterior_has_its_spikes_and_draws():
    result = jf.meta_analysis(EFFECTS, ERRORS)
    draws = result.posterior.sample(20_000, rng=0)
    for name, term in (("mu", "effect"), ("tau", "heterogeneity")):
        one = result.posterior[name]
        assert one.probability(0, 0) == approx(1 - result.inclusion_probability(term))
        assert draws[name].mean() == approx(one.mean(), abs=0.003)
    neither = np.mean((draws["mu"] == 0) & (draws["tau"] > 0))
    assert neither == approx(result.probability("random H0"), abs=0.01)
    joint = result.factor("random H1").posterior.sample(20_000, rng=0)
    assert joint["mu"][joint["tau"] > 0.3].std() > 1.5 * joint["mu"][joint["tau"] < 0.1].std()


@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.floats(-3, 3), st.sampled_from([1e-3, 1, 30]))
def test_the_sides_average_to_the_whole(shift, unit):
    sides = [
        jf.meta_analysis(EFFECTS + shift, ERRORS * unit, alternative=side).log_bf("random H1")
        for side in ("greater", "less", "two-sided")
    ]
    assert np.logaddexp(*sides[:2]) - np.log(2) == approx(sides[2], rel=1e-8, abs=1e-8)


def test_points_as_priors_give_a_likelihood_ratio():
    result = jf.meta_analysis(EFFECTS, ERRORS, prior=0.3, heterogeneity=0.2)
    ratio = stats.norm.logpdf(EFFECTS, 0.3, np.hypot(ERRORS, 0.2)) - stats.norm.logpdf(
        EFFECTS, 0, ERRORS
    )
    assert result.log_bf("random H1") == approx(ratio.sum())


@pytest.mark.parametrize("model", ["fixed H1", "random H1"])
def test_robustness_is_a_refit_at_each_width(model):
    curve = jf.meta_analysis(EFFECTS, ERRORS, alternative="less").robustness(model, [0.01, 5])
    refits = [
        jf.meta_analysis(EFFECTS, ERRORS, prior=priors.Cauchy(0, width), alternative="less")
        for width in (0.01, 5)
    ]
    assert curve.log_bf10 == approx([refit.log_bf(model) for refit in refits], abs=1e-8)


@pytest.mark.parametrize("options", [{}, {"bias": "psma"}, {"moderators": {"x": EFFECTS[::-1]}}])
def test_robustness_follows_the_averaged_factor_by_default(options):
    def fit(width):
        return jf.meta_analysis(EFFECTS, ERRORS, prior=priors.Normal(0, width), **options)

    result = fit(0.5)
    curve = result.robustness(widths=[0.2775, 0.35, 0.7])
    assert curve.chosen_log_bf10 == result.headline().log_bf10
    refits = [fit(width).log_inclusion_bf("effect") for width in curve.widths]
    assert curve.log_bf10 == approx(refits, abs=0.003 if options else 1e-4)


def test_an_incomplete_study_is_left_out_with_its_label():
    result = jf.meta_analysis([0.2, None, 0.4], [0.1, 0.1, 0.2], labels=["A", "B", "C"])
    assert (result.n_used, result.n_dropped) == (2, 1)
    assert result.background().observed.labels == ["A", "C"]


@pytest.mark.parametrize(
    ("effects", "errors", "options", "message"),
    [
        ([0.1, 0.2], [0.1, 0], {}, "standard_errors must be positive"),
        ([0.1, 0.2], [0.1], {}, "equal length"),
        ([0.1, np.inf], [0.1, 0.1], {}, "effects must be finite"),
        ([], [], {}, "No study"),
        ([0.1], [0.1], {"labels": ["a", "b"]}, "labels must have"),
        ([0.1], [0.1], {"prior": priors.Flat()}, "proper"),
        ([0.1], [0.1], {"heterogeneity": priors.Normal(0, 1)}, "truncate"),
        (pd.Series([0.1, 0.2]), pd.Series([0.1, 0.2])[::-1], {}, "another order"),
    ],
)
def test_bad_input_is_refused(effects, errors, options, message):
    with pytest.raises(jf.InputError, match=message):
        jf.meta_analysis(effects, errors, **options)
