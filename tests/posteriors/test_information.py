"""The value of a further sample, against sums over every outcome and closed forms."""

import pickle

import numpy as np
import pytest
from scipy import integrate, special, stats

import jeffreys as jf
from jeffreys import likelihoods, losses, priors

SHARE = jf.posterior(likelihoods.Binomial(7, 20), priors.Beta(1, 1))
LAUNCH = {"go": lambda p: 1000 * (0.35 - p), "stop": 0}
X = [4.2, 5.1, 3.8, 6.0, 4.4]


def by_sum(n):
    y = np.arange(n + 1)
    return stats.betabinom.pmf(y, n, 8, 14) @ np.maximum(1000 * (0.35 - (8 + y) / (22 + n)), 0)


@pytest.mark.parametrize("n", [1, 2, 50, 1000, 10**6])
def test_a_decision_on_a_proportion(n):
    assert SHARE.decide(LAUNCH).value_of_sample(trials=n) == pytest.approx(by_sum(n), rel=1e-7)


@pytest.mark.parametrize("cost", [0.03, 0.7, 5])
def test_the_best_size_beats_every_other(cost):
    net = [by_sum(n) - cost * n for n in range(400)]
    plan = SHARE.decide(LAUNCH).sample_plan(cost=cost)
    assert (plan.size, plan.net_gain) == (np.argmax(net), pytest.approx(max(net)))
    assert pickle.loads(pickle.dumps(plan)).summary("de") and plan.plot_description()


# The likelihood, a prior that is not conjugate, two thresholds, and six more observations' outcome.
COUNTS, POSITIVE = np.arange(400.0), np.geomspace(1e-3, 1e4, 3000)
CASES = {
    "binomial": (likelihoods.Binomial(7, 20), (0.3, 0.45), lambda y, t: stats.binom.pmf(y, 6, t)),
    "failures": (
        likelihoods.NegativeBinomial(13, 7),
        (0.3, 0.45),
        lambda y, t: stats.nbinom.pmf(y, 6, t),
    ),
    "poisson": (likelihoods.Poisson([3, 5]), (2.5, 4), lambda y, t: stats.poisson.pmf(y, 6 * t)),
    "mean": (likelihoods.Normal(X, sd=2), (3.5, 5), lambda y, t: stats.norm.pdf(y, t, 2 / 6**0.5)),
    "variance": (
        likelihoods.Normal(X, mean=4),
        (1, 2),
        lambda y, t: stats.chi2.pdf(y, 6, scale=t),
    ),
    "times": (
        likelihoods.Exponential(X),
        (0.25, 0.35),
        lambda y, t: stats.gamma.pdf(y, 6, scale=1 / t),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_three_actions_under_any_prior(case):
    likelihood, (first, second), probability = CASES[case]
    post = jf.posterior(likelihood, priors.LogNormal(0, 1).truncate(high=likelihood.high))
    actions = {"a": lambda t: t - first, "b": 0, "c": lambda t: 2 * (second - t)}
    ends = post.quantile([1e-11, 1 - 1e-11])
    theta = np.geomspace(*ends, 500)
    weights = post.pdf(theta) * theta
    each = np.array([theta - first, 0 * theta, 2 * (second - theta)]) * weights / weights.sum()
    y = COUNTS if likelihood.outcome().discrete else POSITIVE - 5 * (case == "mean")
    least = (each @ probability(y, theta[:, None])).min(axis=0)
    after = least.sum() if y is COUNTS else np.trapezoid(least * POSITIVE, np.log(POSITIVE))
    found = post.decide(actions).value_of_sample(n=6)
    assert found == pytest.approx(each.sum(axis=1).min() - after, rel=1e-6 if y is COUNTS else 2e-3)
    assert found.error < 1e-8


def test_an_urn_and_a_largest_value():
    k, y = np.arange(11), np.arange(6)[:, None]
    weights = stats.hypergeom.pmf(1, 10, k, 4)
    savings = stats.hypergeom.pmf(y, 10, k, 5) @ (weights / weights.sum() * (k - 3.5))
    urn = jf.posterior(likelihoods.Hypergeometric(1, 4, 10), priors.Flat())
    decision = urn.decide({"a": "k", "b": 3.5})
    assert decision.value_of_sample(draws=5) == pytest.approx(savings[savings > 0].sum())
    assert decision.best_sample_size(cost=1e-6) == 10
    # The posterior is Pareto(3, 1). After two more, its mean is 5/4 of the largest value so far.
    upper = jf.posterior(likelihoods.Uniform([1]), priors.Pareto(2, 1))
    saving = integrate.quad(lambda m: (1.25 * m - 2) * 1.2 * m**-4, 1.6, np.inf)[0]
    assert upper.decide({"a": "upper", "b": 2}).value_of_sample(n=2) == pytest.approx(saving)


def test_a_normal_mean_by_the_unit_normal_loss():
    decision = jf.posterior(likelihoods.Normal(X, sd=2), priors.Flat()).decide(
        {"go": "mean", "stop": 4}
    )

    def exact(n, sd=2):
        spread = 0.8 / np.sqrt(0.8 + sd**2 / n)
        return spread * stats.norm.pdf(0.7 / spread) - 0.7 * special.ndtr(-0.7 / spread)

    assert decision.value_of_sample(n=25) == pytest.approx(exact(25), rel=1e-8)
    assert decision.value_of_sample(n=10**8, sd=5) == pytest.approx(exact(10**8, 5), rel=1e-8)
    sizes = np.arange(1, 999)
    assert decision.best_sample_size(cost=1e-4) == sizes[np.argmax(exact(sizes) - 1e-4 * sizes)]


def test_an_estimate():
    estimate, variance = SHARE.estimate(), stats.beta.var(8, 14)
    assert estimate.value_of_information == pytest.approx(variance)
    assert estimate.value_of_sample(trials=50) == pytest.approx(variance * 50 / 72, rel=1e-9)
    n = np.arange(2000)
    assert estimate.best_sample_size(cost=1e-6) == np.argmax(variance * n / (n + 22) - 1e-6 * n)
    # The best action is 2 p, and leaves a loss of p.
    own = SHARE.estimate(lambda action, p: (action - 2 * p) ** 2 + p)
    assert own.value_of_information == pytest.approx(4 * variance, rel=1e-6)
    assert own.value_of_sample(trials=3) == pytest.approx(4 * variance * 3 / 25, rel=1e-6)
    listed = SHARE.estimate(lambda act, p: 1000 * (0.35 - p) * (act == "go"), actions=["go", "no"])
    assert listed.value_of_sample(trials=50) == pytest.approx(by_sum(50))
    assert listed.value_of_information == pytest.approx(SHARE.decide(LAUNCH).value_of_information)


def test_after_an_update_and_within_bounds():
    post = jf.posterior(likelihoods.Binomial(3, 9), priors.Beta(1, 1))
    post = post.update(likelihoods.Binomial(4, 11))
    y = np.arange(6)
    mean, chances = (8 + y) / 27, stats.betabinom.pmf(y, 5, 8, 14)
    after = chances @ (stats.beta.var(8 + y, 19 - y) + (mean.clip(0.4) - mean) ** 2)
    bounded = post.estimate(losses.Squared(), bounds=(0.4, 1))
    assert bounded.value_of_sample(trials=5) == pytest.approx(bounded.expected_loss - after, 1e-6)


def test_simulated_values_hold_their_error():
    decision = SHARE.decide(LAUNCH)
    own = decision.value_of_sample(lambda p: stats.bernoulli(p), n=50)
    assert own.method == "monte-carlo" and own.error < 0.04 * own
    assert own == pytest.approx(by_sum(50), abs=3 * own.error)
    # With both unknown, the next posterior mean has a t distribution.
    both = jf.posterior(likelihoods.Normal(X), priors.NormalInverseGamma(4, 1, 3, 2))
    law = both["mean"].law
    after = stats.t(law.df, law.loc, law.scale * np.sqrt(10 / 16))
    found = both.decide({"go": "mean", "stop": 4.5}).value_of_sample(n=10)
    assert found == pytest.approx(after.expect(lambda m: 4.5 - m, ub=4.5), abs=3 * found.error)
    shares = jf.posterior(likelihoods.Multinomial([7, 4, 9]), priors.Dirichlet([1, 1, 1]))
    found = shares.estimate().value_of_sample(trials=23)
    assert found == pytest.approx(np.sum(shares.sd() ** 2) / 2, abs=3 * found.error)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda d: d.value_of_sample(), "as trials="),
        (lambda d: d.value_of_sample(exposure=3), "as trials="),
        (lambda d: d.value_of_sample(trials=2.5), "whole"),
        (lambda d: d.value_of_sample(trials=10**12), "at most"),
        (lambda d: d.value_of_sample(trials=5, sd=1), "only to normal data"),
        (lambda d: d.best_sample_size(cost=0), "positive"),
        (lambda _: jf.ttest_from_stats(2, 9).posterior.estimate().value_of_sample(n=3), "arise"),
    ],
)
def test_bad_requests(ask, words):
    with pytest.raises(jf.InputError, match=words):
        ask(SHARE.decide(LAUNCH))
