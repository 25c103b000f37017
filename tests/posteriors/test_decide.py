"""Decisions under every kind of posterior, against QUADPACK, closed forms and plain sums."""

import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import jeffreys as jf
from jeffreys import likelihoods, priors

RATE = jf.posterior(likelihoods.Poisson([3, 5, 4]), priors.Gamma(2, 1))
X = [1, 2, 4, 3, 5, 2, 3, 4]
RISKY = {"go": lambda mean, variance: mean + variance**0.5, "stop": 4.5}


def test_three_actions_against_quadpack():
    losses = {"keep": lambda r: 2 * r, "mend": "3 + rate", "replace": 7.2}
    decision, law = RATE.decide(losses), stats.gamma(14, scale=1 / 4)
    assert decision.best == "mend" and decision.best_by_range == list(losses)
    assert decision.turning_points == pytest.approx([3, 4.2], rel=1e-13)
    assert list(decision.expected_loss.values()) == pytest.approx([7, 6.5, 7.2], rel=1e-10)
    chances = np.diff(law.cdf([0, 3, 4.2, np.inf]))
    assert list(decision.probability_best.values()) == pytest.approx(chances, rel=1e-9)
    least = integrate.quad(lambda r: min(2 * r, 3 + r, 7.2) * law.pdf(r), 0, 30, points=[3, 4.2])
    assert decision.value_of_information == pytest.approx(6.5 - least[0], rel=1e-9)
    assert "At rate = 3, the best action turns from “keep” to “mend”" in decision.describe()


def test_a_narrow_window_and_a_far_turning_point():
    decision = RATE.decide({"a": 0, "b": "if(abs(rate - 3.3) < 0.001, -1, 1)", "c": "40 - theta"})
    law = stats.gamma(14, scale=1 / 4)
    assert decision.turning_points == pytest.approx([3.299, 3.301, 40])
    expected = [law.cdf(3.301) - law.cdf(3.299), law.sf(40)]
    assert [decision.probability_best[a] for a in "bc"] == pytest.approx(expected, 1e-6, abs=0)


def test_equally_good_actions_share_their_probability():
    decision = RATE.decide({"a": "max(rate - 3, 0)", "b": "max(rate - 4, 0)"})
    assert decision.probability_best["a"] == pytest.approx(RATE.cdf(3) / 2, abs=1e-8)
    assert decision.value_of_information == 0 == decision.value_of_sample(exposure=5)


def test_a_point_mass_and_a_discrete_parameter():
    prior = priors.Mixture([priors.Point(0), priors.Normal(0, 1)], [0.5, 0.5])
    post = jf.posterior(likelihoods.Normal([0.8, 1.1], sd=1), prior)
    decision = post.decide({"null": "mean != 0", "effect": "mean == 0"})
    odds = stats.norm.pdf(0.95, 0, 0.5**0.5) / stats.norm.pdf(0.95, 0, 1.5**0.5)
    assert decision.probability_best["null"] == pytest.approx(odds / (1 + odds))
    urn = jf.posterior(likelihoods.Hypergeometric(1, 4, 10), priors.Flat())
    weights = stats.hypergeom.pmf(1, 10, np.arange(11), 4)
    decision = urn.decide({"a": lambda k: k, "b": 3.5})
    assert decision.probability_best["a"] == pytest.approx(weights[:4].sum() / weights.sum())
    assert decision.turning_points == [4]


def test_two_parameters_by_quadrature_and_by_draws():
    exact = jf.posterior(likelihoods.Normal(X), priors.Jeffreys()).decide(RISKY)
    variance = stats.invgamma(4, scale=6)
    chance = variance.expect(lambda v: stats.norm.cdf(4.5 - v**0.5, 3, (v / 8) ** 0.5))
    assert exact.probability_best["go"] == pytest.approx(chance, abs=1e-7)
    prior = {"mean": priors.Normal(0, 5), "variance": priors.Gamma(2, 1)}
    exact = jf.posterior(likelihoods.Normal(X), prior).decide(RISKY)
    drawn = jf.posterior(likelihoods.Normal(X), prior, method="monte-carlo").decide(RISKY)
    assert drawn.method == "monte-carlo" and 0 < drawn.error < 0.02
    assert drawn.expected_loss == pytest.approx(exact.expected_loss, abs=4 * drawn.error)
    assert drawn.value_of_information == pytest.approx(
        exact.value_of_information, abs=4 * drawn.error
    )
    assert drawn.probability_best == pytest.approx(
        exact.probability_best, abs=4 * drawn.probability_error
    )


def test_a_vector_and_a_batch():
    shares = jf.posterior(likelihoods.Multinomial([7, 4, 9]), priors.Dirichlet([1, 1, 1]))
    vote = shares.decide({"first": lambda p: -p[0], "second": lambda p: -p[1]})
    assert vote.probability_best["first"] == pytest.approx(
        stats.beta.sf(0.5, 8, 5), abs=4 * vote.probability_error
    )
    batch = jf.posterior(likelihoods.Binomial([1, 8], 10), priors.Beta(1, 1))
    each = batch.decide({"a": "p", "b": 0.5})
    assert each.best.tolist() == ["a", "b"] and len(each.to_frame()) == 4
    assert each.probability_best["a"] == pytest.approx(stats.beta.cdf(0.5, [2, 9], [10, 3]))
    assert "a: 1; b: 1" in each.describe() and each.summary()


def test_the_posteriors_of_tests_and_models():
    post = jf.ttest_from_stats(2.5, 20).posterior
    assert post.decide({"a": "theta", "b": 0.2}).probability_best["a"] == pytest.approx(
        post.cdf(0.2)
    )
    fit = jf.regression("mpg ~ wt + hp", jf.read("examples/mtcars.csv")).posterior
    both = fit.decide({"a": "wt + 100 * hp", "b": -7})
    mean = fit["wt"].mean() + 100 * fit["hp"].mean()
    assert both.expected_loss["a"] == pytest.approx(mean, abs=4 * both.error)


def test_it_pickles_and_reports():
    decision = RATE.decide({"keep": "2 * rate", "replace": 6.5})
    assert len(decision.plot_description().chart.charts) == 3 and decision.outline().sections
    assert pickle.loads(pickle.dumps(decision)).to_dict() == decision.to_dict()


@pytest.mark.parametrize(
    ("losses", "words"),
    [
        ({}, "from 2 to 200 actions"),
        ({"a": 1}, "from 2 to 200 actions"),
        ([1, 2], "from 2 to 200 actions"),
        ({"a": 1, "b": None}, "must be a number, a function or an expression"),
        ({"a": 1, "b": np.nan}, "The loss of 'b' must be finite"),
        ({"a": 1, "b": "2 * rat"}, "no parameter 'rat'"),
        ({"a": 1, "b": "exp(5 * rate)"}, "expected loss of 'b' does not exist"),
        ({"a": 1, "b": "1 / (rate - 3)^2"}, "expected loss of 'b' does not exist"),
        ({"a": 1, "b": "log(rate - 3)"}, "loss of 'b' is NaN"),
    ],
)
def test_bad_actions(losses, words):
    with pytest.raises(jf.InputError, match=words):
        RATE.decide(losses)


def test_without_python():
    actions = ["`keep it` = 2 * rate", "replace = 6.5"]
    data = {"family": "poisson", "counts": [3, 5, 4], "prior": "gamma(2, 1)"}
    own = jf.run(jf.Call("decide", **data, action_loss=actions, further_sample=3)).to_dict()
    asked = jf.run(jf.Call("estimate", **data, action_loss=actions, further_sample=3)).to_dict()
    assert own["expected_loss"] == pytest.approx({"keep it": 7, "replace": 6.5})
    assert asked["decision"]["best"] == "replace"
    assert own["further_sample"] == asked["further_sample"]
    test = jf.run(jf.Call("ttest", t=2.5, n1=20, action_loss=["a = theta", "b = 0.2"]))
    assert "The action “b”" in test.describe() and "decision" in test.all_plots()
    with pytest.raises(jf.InputError, match="given twice"):
        jf.run(jf.Call("decide", **data, action_loss=["a = 1", "a = rate"]))
