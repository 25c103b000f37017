import pickle

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf
from jeffreys import likelihoods as lk
from jeffreys import priors

X = [1.0, 4.0, 2.0]
# How each is made from an array, a point of its parameters, and SciPy's log likelihood there.
FAMILIES = {
    "binomial": (lambda x: lk.Binomial(x, 6), {"p": 0.3}, stats.binom.logpmf(X, 6, 0.3)),
    "negative binomial": (
        lambda x: lk.NegativeBinomial(x, 2),
        {"p": 0.3},
        stats.nbinom.logpmf(X, 2, 0.3),
    ),
    "hypergeometric": (
        lambda x: lk.Hypergeometric(x, 5, 20),
        {"k": 8},
        stats.hypergeom.logpmf(X, 20, 8, 5),
    ),
    "poisson": (lambda x: lk.Poisson(x, 2), {"rate": 1.5}, stats.poisson.logpmf(X, 3).sum()),
    "multinomial": (
        lk.Multinomial,
        {"p": np.array([0.2, 0.5, 0.3])},
        stats.multinomial.logpmf(X, 7, [0.2, 0.5, 0.3]),
    ),
    "normal": (lk.Normal, {"mean": 2, "variance": 9}, stats.norm.logpdf(X, 2, 3).sum()),
    "mean": (lambda x: lk.Normal(x, sd=3), {"mean": 2}, stats.norm.logpdf(X, 2, 3).sum()),
    "variance": (lambda x: lk.Normal(x, mean=2), {"variance": 9}, stats.norm.logpdf(X, 2, 3).sum()),
    "exponential": (lk.Exponential, {"rate": 0.5}, stats.expon.logpdf(X, scale=2).sum()),
    "uniform": (lk.Uniform, {"upper": 5}, stats.uniform.logpdf(X, 0, 5).sum()),
}
each_family = pytest.mark.parametrize(("make", "at", "wanted"), FAMILIES.values(), ids=FAMILIES)


@each_family
def test_it_keeps_every_constant_and_its_own_copy_of_the_data(make, at, wanted):
    x = np.array(X)
    likelihood = make(x)
    x[:] = 3
    assert likelihood.log_likelihood(**at) == pytest.approx(wanted)
    assert repr(likelihood) == repr(make(np.array(X)))


@each_family
def test_it_pickles_with_its_curve_and_its_outcome(make, at, wanted):
    likelihood = make(np.array(X))
    assert pickle.loads(pickle.dumps(likelihood)).log_likelihood(**at) == pytest.approx(wanted)
    if hasattr(likelihood, "curve"):
        curve, outcome = pickle.loads(pickle.dumps((likelihood.curve(), likelihood.outcome())))
        assert curve(*at.values()) == pytest.approx(wanted)
        assert outcome.likelihood(outcome.observed).maximum() == pytest.approx(likelihood.maximum())


def test_editing_an_array_does_not_change_a_later_posterior():
    successes = np.array([3.0, 7.0])
    posterior = jf.posterior(
        lk.Binomial(successes, 10), priors.Flat().truncate(0, 1), method="quadrature"
    )
    successes[:] = 0
    assert posterior.mean() == pytest.approx([4 / 12, 8 / 12])


def test_a_batch_is_described_by_its_ranges():
    batch = jf.likelihoods.Binomial([3, 5, 4], 10)
    assert batch.description().render() == "3…5 of 10 (binomial)"
