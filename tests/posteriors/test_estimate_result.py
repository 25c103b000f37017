"""An estimate describes, plots and reports itself."""

import copy
import pickle

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf
from jeffreys import likelihoods, losses, priors

POST = jf.posterior(likelihoods.Binomial(7, 20), priors.Beta(2, 2))


def test_the_sentence_names_the_loss_and_other_widths():
    narrow, wide = stats.beta(11, 17).median(), stats.beta(8, 14).median()
    sentence = POST.estimate("absolute").describe()
    assert "absolute loss" in sentence
    assert f"half as wide the estimate is {narrow:.4g}" in sentence
    assert f"twice as wide {wide:.4g}" in sentence


def test_another_width_keeps_all_the_data():
    more = POST.update(likelihoods.Binomial(3, 10))
    assert more.estimate().with_prior_width(2).value == pytest.approx(11 / 32)
    wider = jf.ttest_from_stats(2.5, 20, prior=priors.Cauchy(0, 2)).posterior.mean()
    own = jf.ttest_from_stats(2.5, 20, prior=priors.Cauchy(0, 1)).posterior.estimate()
    assert own.with_prior_width(2).value == pytest.approx(wider)
    flat = jf.posterior(likelihoods.Normal([1, 2], sd=1), priors.Flat()).estimate()
    assert "wide" not in flat.describe()
    with pytest.raises(jf.InputError, match="no width"):
        flat.with_prior_width(2)


def test_the_three_panels():
    loss, risk, density = POST.estimate().plot_description().chart.charts
    mean, variance = stats.beta(9, 15).stats()
    assert loss.elements[0].y == pytest.approx((loss.elements[0].x - mean) ** 2)
    assert risk.elements[0].y == pytest.approx(variance + (risk.elements[0].x - mean) ** 2, 1e-4)
    names = [str(name) for name, _ in density.estimates]
    assert names == ["mean", "median", "mode", "Bayes estimate"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: POST.estimate("abs(action - p)^1.5", bounds=(0.4, 1)),
        lambda: POST.estimate(losses.LinEx(3), actions=[0.2, 0.4]),
        lambda: POST.predictive(trials=5).estimate("zero-one"),
        lambda: jf.posterior(likelihoods.Normal([1, 2, 4, 3, 6]), priors.Jeffreys()).estimate(),
        lambda: jf.posterior(likelihoods.Binomial([1, 2], 5), priors.Beta(1, 1)).estimate(),
    ],
)
def test_every_estimate_reports_itself(make):
    estimate = make()
    assert len(estimate.to_frame()) and estimate.outline().sections[0].blocks
    assert pickle.loads(pickle.dumps(estimate)).summary("de") == estimate.summary("de")
    if code := estimate.background().code:
        names = {"jf": jf, "np": np, "likelihoods": likelihoods, "losses": losses, "priors": priors}
        assert eval(code.source, names).to_dict() == estimate.to_dict()


def test_words_as_actions():
    best = POST.estimate(lambda act, p: 2 * p if act == "keep" else 0.6, actions=["keep", "drop"])
    assert best.describe().startswith("The best action (own loss) is drop.")
    assert best.plot_description().chart.charts[1].lengths == pytest.approx([0.75, 0.6])


def test_a_command_offers_the_plot():
    result = jf.run(jf.Call("proportion", successes=7, trials=20, loss="absolute"))
    assert len(result.plot_description("estimate").chart.charts) == 3


def test_the_numbers_of_an_estimate_under_a_lambda_can_be_pickled():
    found = POST.estimate(lambda action, p: (action - p) ** 2)
    again = pickle.loads(pickle.dumps(found))
    assert (again.value, again.expected_loss) == pytest.approx(stats.beta(9, 15).stats(), rel=1e-7)
    assert (again.error, again.ties) == (found.error, ())
    assert copy.copy(found).describe() == copy.deepcopy(found).describe() == found.describe()
