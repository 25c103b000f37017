"""Posteriors of one parameter, in closed form and by quadrature."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import jeffreys as jf
from jeffreys import likelihoods, priors

X = [4.2, 5.1, 3.8, 6.0, 4.9]
# A likelihood, the same from SciPy's densities, a conjugate prior, and that prior in SciPy.
PAIRS = [
    (likelihoods.Binomial(4, 17), lambda p: stats.binom.pmf(4, 17, p), stats.beta(2, 3)),
    (likelihoods.NegativeBinomial(7, 3), lambda p: stats.nbinom.pmf(7, 3, p), stats.beta(2, 3)),
    (
        likelihoods.Poisson([3, np.nan, 4], exposure=[2, 9, 1.5]),
        lambda r: stats.poisson.pmf([3, 4], [2 * r, 1.5 * r]).prod(),
        stats.gamma(2, scale=2),
    ),
    (
        likelihoods.Exponential([2.5, 4], observed=[True, False]),
        lambda r: stats.expon.pdf(2.5, scale=1 / r) * stats.expon.sf(4, scale=1 / r),
        stats.gamma(2, scale=2),
    ),
    (
        likelihoods.Normal(X, sd=[1, 2, 1, 3, 1]),
        lambda m: stats.norm.pdf(X, m, [1, 2, 1, 3, 1]).prod(),
        stats.norm(3, 2),
    ),
    (
        likelihoods.Normal(X, mean=5),
        lambda v: stats.norm.pdf(X, 5, v**0.5).prod(),
        stats.invgamma(3, scale=2),
    ),
    (likelihoods.Uniform(X), lambda u: u**-5.0 * (u >= 6), stats.pareto(4, scale=4)),
]


def test_the_urn():
    urn = jf.posterior(likelihoods.Binomial(1, 6), priors.Beta(1, 1))
    assert (urn.mean(), urn.mode(), urn.log_evidence) == pytest.approx((1 / 4, 1 / 6, -math.log(7)))
    assert stats.binom.sf(1, 7, urn.median()) == pytest.approx(0.5)
    assert urn.median() == pytest.approx((1 + 2 / 3) / (6 + 4 / 3), abs=0.002)


@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize(("likelihood", "density", "law"), PAIRS, ids=lambda x: repr(x)[12:24])
def test_closed_forms_and_quadrature_equal_quadpack(likelihood, density, law, cut):
    low, high = law.ppf([0.1, 0.95]) if cut else law.support()
    prior = priors.as_prior(law).truncate(low, high)

    def moment(power):
        start = max(low, 6) if isinstance(likelihood, likelihoods.Uniform) else low
        return integrate.quad(lambda x: x**power * density(x) * law.pdf(x), start, high, epsabs=0)[
            0
        ]

    total = moment(0)
    expected = (math.log(total / (0.85 if cut else 1)), moment(1) / total)
    for method in ("conjugate", "quadrature"):
        post = jf.posterior(likelihood, prior, method=method)
        assert post.method == method
        assert (post.log_evidence, post.mean()) == pytest.approx(expected, rel=1e-8)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(size=st.floats(0, 9), share=st.floats(0, 1), a=st.floats(0.5, 50), b=st.floats(1, 50))
def test_quadrature_equals_the_closed_form_at_any_size(size, share, a, b):
    trials = round(10**size)
    data = likelihoods.Binomial(round(share * trials), trials)
    closed, grid = (jf.posterior(data, priors.Beta(a, b), method=m) for m in ("auto", "quadrature"))
    assert grid.log_evidence == pytest.approx(closed.log_evidence, rel=1e-8, abs=1e-8)
    assert grid.interval() == pytest.approx(closed.interval(), rel=1e-8)
    assert grid.sd() == pytest.approx(closed.sd(), rel=1e-6)


def test_a_users_likelihood_may_be_narrow_distant_boxed_or_two_peaked():
    far = jf.posterior(lambda mu: -((mu - 12345.678) ** 2) / 2e-8, priors.Cauchy(0, 1))
    assert (far.mean(), far.sd()) == pytest.approx((12345.678, 1e-4), rel=1e-7)
    box = jf.posterior(lambda m: 0.0 if abs(m - 0.3) < 0.05 else -math.inf, priors.Normal(0, 10))
    assert box.log_evidence == pytest.approx(math.log(special.ndtr(0.035) - special.ndtr(0.025)))
    twin = jf.posterior(
        lambda mu: np.logaddexp(stats.norm.logpdf(mu, 30, 0.01), stats.norm.logpdf(mu, -7)),
        priors.Uniform(-100, 100),
    )
    assert twin.probability(low=10) == pytest.approx(0.5, abs=1e-9)
    assert len(twin.regions()) == 2
    with pytest.raises(jf.InputError, match="regions"):
        twin.interval(kind="hdi")


def test_a_spike_keeps_its_own_mass():
    prior = priors.Mixture([0, priors.Normal(0, 1)], [1, 1])
    odds = stats.norm.pdf(1.5) / stats.norm.pdf(1.5, 0, 2**0.5)
    for method in ("conjugate", "quadrature"):
        post = jf.posterior(likelihoods.Normal([1.5], sd=1), prior, method=method)
        assert post.probability(0, 0) == pytest.approx(odds / (1 + odds))
        assert (post.mode(), post.quantile(0.3)) == (0, 0)
        assert "mode" not in post.summary()
        assert sum(post.probability(*ends) for ends in post.regions(0.9)) == pytest.approx(0.9)


def test_modes_and_intervals_may_touch_a_bound():
    for method in ("conjugate", "quadrature"):
        none = jf.posterior(likelihoods.Binomial(0, 22), priors.Beta(1, 1), method=method)
        assert none.mode() == 0
        assert none.interval(0.9, "hdi") == pytest.approx((0, 1 - 0.1 ** (1 / 23)))
        assert (
            jf.posterior(likelihoods.Binomial(9, 9), priors.Jeffreys(), method=method).mode() == 1
        )


def test_a_mode_just_inside_a_bound_is_not_taken_for_the_bound():
    mean, sd = 0.15433507376900502, 0.14793407278619886
    post = jf.posterior(likelihoods.Binomial(0, 7), priors.Normal(mean, sd).truncate(0, 1))
    exact = min(np.roots([1, -1 - mean, mean - 7 * sd**2]))  # Where the slope is zero.
    assert post.mode() == pytest.approx(exact, abs=1e-8)


@pytest.mark.parametrize("law", [stats.laplace(3, 1), stats.poisson(3)])
def test_a_posterior_is_not_piled_up_where_scipys_prior_underflows(law):
    for x in ([2000.0], [[5.0, 2000.0]]):
        with pytest.raises(jf.AccuracyError, match="underflows"):
            jf.posterior(likelihoods.Normal(x, sd=0.1), law)
    with pytest.raises(jf.AccuracyError, match="underflows"):
        both = {"a": law, "b": priors.Normal(0, 1)}
        jf.posterior(likelihoods.Custom(lambda a, b: -50 * (a - 2000) ** 2 - b * b, True), both)
    assert jf.posterior(likelihoods.Normal([40.0], sd=0.01), law).mean() == pytest.approx(40, 1e-5)


def test_a_kink_is_not_taken_for_rounding_noise():
    law = stats.triang(0.24631825587532685)
    exact = integrate.quad(lambda p: (1 - p) ** 7 * law.pdf(p), 0, 1, points=law.args)[0]
    assert jf.posterior(likelihoods.Binomial(0, 7), law).log_evidence == pytest.approx(
        math.log(exact), abs=1e-9
    )


def test_rtol_asks_for_more():
    post = jf.posterior(likelihoods.Normal([1.0], sd=1), priors.Cauchy(0, 1), rtol=1e-13)
    assert post.log_evidence_error < 2e-13
    assert post.log_evidence == pytest.approx(math.log(special.voigt_profile(1, 1, 1)), abs=2e-13)


def test_an_urn_without_replacement_is_summed():
    post = jf.posterior(likelihoods.Hypergeometric(2, 6, 22), priors.Flat())
    chances = stats.hypergeom.pmf(2, 22, np.arange(23), 6)
    np.testing.assert_allclose(post.pdf(np.arange(23)), chances / chances.sum(), atol=1e-13)
    assert post.log_evidence == pytest.approx(math.log(chances.mean()))


def test_updating_equals_taking_all_the_data_at_once():
    prior = priors.LogNormal(0, 0.5)
    whole = jf.posterior(likelihoods.Poisson([3, 5, 2]), prior)
    first = jf.posterior(likelihoods.Poisson([3, 5]), prior)
    for more in (likelihoods.Poisson([2]), lambda rate: 2 * math.log(rate) - rate - math.log(2)):
        steps = first.update(more)
        assert (steps.log_evidence, steps.sd()) == pytest.approx((whole.log_evidence, whole.sd()))


def test_a_batch_equals_its_elements_and_marks_the_impossible():
    prior = priors.LogNormal(0, 1)
    batch = jf.posterior(likelihoods.Poisson([3, 0, 40], axis=()), prior)
    alone = [jf.posterior(likelihoods.Poisson([k]), prior) for k in (3, 0, 40)]
    assert batch.log_evidence == pytest.approx([one.log_evidence for one in alone])
    assert batch.median() == pytest.approx([one.median() for one in alone])
    assert batch[2].mode() == pytest.approx(alone[2].mode())
    with pytest.warns(jf.NoAnswerWarning, match="1 of 2"):
        some = jf.posterior(likelihoods.Uniform([1, 9], axis=()), priors.Uniform(0, 5))
    assert some.median() == pytest.approx([5**0.5, np.nan], nan_ok=True)


def test_a_heavy_tail_has_quantiles_but_no_mean():
    post = jf.posterior(lambda mu: -math.log1p((mu - 2) ** 2), priors.Flat())
    assert post.quantile(0.9) == pytest.approx(stats.cauchy.ppf(0.9, 2))
    for ask in (post.mean, post.sd, lambda: post.log_evidence):
        with pytest.raises(jf.InputError):
            ask()
    members = json.loads(json.dumps(post.to_dict(), allow_nan=False))
    assert (members["mean"], members["median"]) == (None, pytest.approx(2))
    assert "none" in post.summary()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: likelihoods.Binomial(7, 6), "at most the number of trials"),
        (lambda: likelihoods.Binomial(1.5, 6), "whole number"),
        (lambda: likelihoods.Binomial([1, 2], [3, 4, 5]), "do not line up"),
        (lambda: likelihoods.Poisson([1, -2]), "zero or more"),
        (lambda: likelihoods.Normal([1, math.inf], sd=1), "finite"),
        (lambda: likelihoods.Normal([1, 2], sd=-1), "positive"),
        (lambda: likelihoods.Normal([], sd=1), "no complete observation"),
        (lambda: jf.posterior(likelihoods.Binomial(1, 6), priors.Normal(0, 1)), "truncate"),
        (lambda: jf.posterior(likelihoods.Binomial(1, 6), 0), "impossible"),
        (lambda: jf.posterior(likelihoods.Uniform([3]), priors.Flat(low=0)), "improper"),
        (lambda: jf.posterior(lambda p: np.log(p), priors.Normal(0, 1)), "NaN at p=-"),
        (lambda: jf.posterior(lambda p: 0.0, {"q": priors.Normal(0, 1)}), "Name its arguments"),
        (lambda: jf.posterior(lambda p: 0.0, priors.Jeffreys()), "Fisher information"),
        (lambda: jf.posterior(likelihoods.Normal(X), priors.Normal(0, 1)), "dict"),
        (lambda: jf.posterior(likelihoods.Hypergeometric(1, 2, 9), stats.uniform(0, 9)), "whole"),
        (lambda: jf.posterior(PAIRS[2][0], priors.HalfNormal(1), method="conjugate"), "conjugate"),
    ],
)
def test_impossible_input_names_its_cause(make, message):
    with pytest.raises(jf.InputError, match=message):
        make()
