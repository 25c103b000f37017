"""A chain of updates gives the posterior of all the data, at a cost that does not grow."""

import pickle
from functools import partial, reduce

import numpy as np
import pytest

import jeffreys as jf
from jeffreys import likelihoods, priors

X = np.random.default_rng(3).gamma(4, 0.5, 12)
COUNTS = np.round(2 * X)
TWO = {"mean": priors.Normal(0, 3), "variance": priors.LogNormal(0, 1)}


def chain(parts, prior, **options):
    first, *others = parts
    return reduce(
        lambda post, more: post.update(more), others, jf.posterior(first, prior, **options)
    )


def assert_same(post, other):
    assert post.mean() == pytest.approx(other.mean(), rel=1e-8)
    assert post.sd() == pytest.approx(other.sd(), rel=1e-7)
    assert post.log_evidence == pytest.approx(other.log_evidence, rel=1e-8)


@pytest.mark.parametrize(
    ("make", "data", "prior"),
    [
        (likelihoods.Poisson, COUNTS, priors.LogNormal(0, 1)),
        (likelihoods.Poisson, COUNTS, priors.Gamma(2, 1)),
        (likelihoods.Exponential, X, priors.HalfCauchy(1)),
        (likelihoods.Uniform, X, priors.LogNormal(1, 1)),
        (lambda x: likelihoods.Normal(x, sd=2), X, priors.Cauchy(0, 1)),
        (lambda x: likelihoods.Normal(x, mean=2), X, priors.HalfNormal(3)),
        (likelihoods.Normal, X, TWO),
        (likelihoods.Normal, X, priors.NormalInverseGamma(0, 1, 2, 2)),
        (likelihoods.Poisson, COUNTS.reshape(6, 2), priors.LogNormal(0, 1)),
    ],
)
def test_built_in_likelihoods_in_parts(make, data, prior):
    post = chain(map(make, np.split(data, 3)), prior)
    assert_same(post, jf.posterior(make(data), prior))
    assert np.all(post.n_used == len(data))


def test_a_thousand_updates_neither_recurse_nor_drift():
    post = chain([likelihoods.Poisson([3])] * 1000, priors.LogNormal(0, 1))
    assert_same(post, jf.posterior(likelihoods.Poisson([3] * 1000), priors.LogNormal(0, 1)))
    assert "1000 sets of data" in post.summary()


def own(density, data, evaluations=None):
    def log_likelihood(mu):
        if evaluations is not None:
            evaluations.append(mu.size)
        return sum(density(x - mu) for x in data)

    return likelihoods.Custom(log_likelihood, vectorized=True)


def cauchy(d):
    return -np.log1p(d**2)


def test_own_likelihoods_cost_no_more_late_than_early():
    data, evaluations, costs = np.random.default_rng(1).standard_cauchy(60), [], []
    post = jf.posterior(own(cauchy, data[:1]), priors.Normal(0, 100))
    for x in data[1:]:
        evaluations.clear()
        post = post.update(own(cauchy, [x], evaluations))
        post.median()
        costs.append(sum(evaluations))
    assert np.median(costs[-10:]) < 1.5 * np.median(costs[8:18])
    assert_same(post, jf.posterior(own(cauchy, data), priors.Normal(0, 100)))


@pytest.mark.parametrize(
    ("density", "data"),
    [
        (lambda d: -abs(d), X[:6]),
        (lambda d: -(d**2) / 2, [*X, 900.0]),
        (lambda d: np.logaddexp(-50 * d**2, -4), 127 + X / 20),
        (lambda d: np.where(abs(d) < 3, 0.0, -np.inf), X),
    ],
    ids=["kinks", "far from all earlier data", "a narrow peak that builds up", "bounded"],
)
def test_own_likelihoods_in_parts(density, data):
    post = chain([own(density, [x]) for x in data], priors.Normal(0, 100))
    assert_same(post, jf.posterior(own(density, data), priors.Normal(0, 100)))


def laplace(x, mu, scale=1.0):
    return -abs(x - mu) / scale - np.log(scale)


def normal(x, mu, scale):
    return -(((x - mu) / scale) ** 2) / 2 - np.log(scale)


@pytest.mark.parametrize(
    ("density", "prior"),
    [
        (laplace, {"mu": priors.Normal(0, 3)}),
        (normal, {"mu": priors.Normal(0, 3), "scale": priors.LogNormal(0, 1)}),
    ],
    ids=["kinks", "two parameters"],
)
def test_a_long_chain_is_solved_once(density, prior):
    data, calls = np.random.default_rng(2).normal(size=60), []

    def counted(x, **values):
        calls.append(x)
        return density(x, **values)

    post = chain([likelihoods.Custom(partial(counted, x), True) for x in data], prior)
    assert sum(x in data[10:] for x in calls) <= 2 * len(data[10:])
    whole = likelihoods.Custom(lambda **values: density(data[:, None], **values).sum(0), True)
    assert_same(post, jf.posterior(whole, prior))


@pytest.mark.parametrize(
    "read",
    [
        str,
        repr,
        lambda post: post["mu"].mean(),
        lambda post: isinstance(post, jf.Posterior),
        lambda post: pickle.loads(pickle.dumps(post)).mean(),
        lambda post: post.update(likelihoods.Custom(partial(laplace, 9), True)).mean() > 0,
    ],
)
def test_a_deferred_posterior_reads_like_any_other(read):
    parts = [likelihoods.Custom(partial(laplace, x), True) for x in X[:9]]
    unread, computed = (chain(parts, {"mu": priors.Normal(0, 3)}) for _ in range(2))
    computed.mean()
    assert read(unread) == read(computed)


def test_a_spike_of_the_first_likelihood_survives_later_updates():
    spike = own(lambda d: np.logaddexp(0, np.log(100) - (d / 1e-4) ** 2 / 2), [0.31])
    post = chain([spike, *[own(np.zeros_like, [0])] * 5], priors.Normal(0, 1))
    variance = 1 + 1e-8
    exact = np.log1p(0.01 * np.exp(-(0.31**2) / 2 / variance) / np.sqrt(variance))
    assert post.log_evidence == pytest.approx(exact, rel=1e-7)


@pytest.mark.parametrize("names", ["a", "ab", "abc"])
def test_a_likelihood_whose_data_were_replaced_is_refused(names):
    x = 1.0
    likelihood = likelihoods.Custom(lambda **values: -((x - sum(values.values())) ** 2), True)
    post = jf.posterior(likelihood, dict.fromkeys(names, priors.Normal(0, 1)))
    x = 2.0
    with pytest.raises(jf.InputError, match="a variable that has changed"):
        post.update(likelihood)


def test_a_loop_variable_is_harmless_under_a_discrete_prior():
    post = jf.posterior(lambda mu: 0.0, priors.Discrete({0: 0.5, 1: 0.5}))
    for x in (1.0, 2.0):
        post = post.update(lambda mu: x * mu)  # noqa: B023
    assert post.mean() == pytest.approx(1 / (1 + np.exp(-3)))


def test_families_may_be_mixed():
    parts = [likelihoods.Poisson([3]), likelihoods.Exponential([0.4])] * 4
    post = chain(parts, priors.Gamma(2, 1), method="quadrature")
    assert_same(post, chain(parts, priors.Gamma(2, 1)))


def test_the_reported_call_repeats_the_result():
    options = {"method": "monte-carlo", "rtol": 0.02, "rng": 7, "start": {"rate": 3.0}}
    post = chain(
        [likelihoods.Poisson([3]), likelihoods.Poisson([5])], priors.LogNormal(0, 1), **options
    )
    source = post.background().code.source
    assert all(f"{name}=" in source for name in options)
    assert eval(source).mean() == post.mean()
