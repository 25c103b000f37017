"""Predictives of exact posteriors against closed forms, far into their tails."""

import numpy as np
import pytest
from scipy import integrate, stats

import jeffreys as jf
from jeffreys import likelihoods, priors

X = np.array([4.2, 5.1, 3.8, 4.9, 5.6, 4.4])
REFERENCE = {"mean": priors.Flat(), "variance": priors.Jeffreys()}


def normal(mean, variance):
    return priors.Normal(mean, variance**0.5)


def student(x, df):
    return stats.t(df, x.mean(), np.sqrt(x.var() * (len(x) + 1) / df))


def assert_same(new, exact, tails=(0.3, 1e-3, 1e-12)):
    for tail in tails:
        y = exact.isf(tail)
        if hasattr(exact, "pmf"):
            assert new.pdf(y) == pytest.approx(exact.pmf(y), rel=1e-6, abs=0)
            assert new.probability(low=y + 1) == pytest.approx(exact.sf(y), rel=1e-6, abs=0)
        else:
            assert new.pdf(y) == pytest.approx(exact.pdf(y), rel=1e-6, abs=0)
            assert new.probability(low=y) == pytest.approx(tail, rel=1e-6, abs=0)
    assert new.interval() == pytest.approx(exact.interval(0.95), rel=1e-7)
    for summary, value in ((new.mean, exact.mean()), (new.sd, exact.std())):
        if np.isfinite(value):
            assert summary() == pytest.approx(value, rel=1e-6)
        else:
            with pytest.raises(jf.InputError, match="does not exist"):
                summary()


def test_two_parameters_by_quadrature_with_three_values_have_no_sd():
    new = jf.posterior(likelihoods.Normal(X[:3]), REFERENCE).predictive()
    assert new.interval() == pytest.approx(student(X[:3], 2).interval(0.95), rel=1e-7)
    with pytest.raises(jf.InputError, match="does not exist"):
        new.sd()


def test_two_parameters_by_quadrature_give_students_t():
    x = np.tile(X, 6)
    new = jf.posterior(likelihoods.Normal(x), REFERENCE).predictive()
    assert new.method == "quadrature"
    assert_same(new, student(x, len(x) - 1), tails=(0.3, 1e-4, 1e-10))


@pytest.mark.parametrize("n", [2, 6])
def test_an_own_distribution_under_a_conjugate_joint_posterior(n):
    new = jf.posterior(likelihoods.Normal(X[:n]), priors.Jeffreys()).predictive(normal)
    assert new.method == "quadrature"
    assert_same(new, student(X[:n], n), tails=(0.3, 1e-3, 1e-20))


@pytest.mark.parametrize("method", ["conjugate", "quadrature"])
def test_a_count_built_in_or_as_a_function(method):
    post = jf.posterior(likelihoods.Poisson([3, 5, 4]), priors.Gamma(2, 1), method=method)
    for new in (post.predictive(exposure=2), post.predictive(lambda rate: stats.poisson(2 * rate))):
        assert_same(new, stats.nbinom(14, 4 / 6), tails=(0.3, 1e-12, 1e-40))
        assert new.mode() == 6


@pytest.mark.parametrize("a", [0.5, 1, 1.5])
def test_a_count_with_a_heavy_tail(a):
    post = jf.posterior(likelihoods.NegativeBinomial(3, 1), priors.Beta(a, 1))
    new, exact = post.predictive(successes=2), stats.betanbinom(2, a + 1, 4)
    assert new.mean() == pytest.approx(exact.mean(), rel=1e-7)
    assert new.pdf(10**7) == pytest.approx(exact.pmf(10**7), rel=1e-6, abs=0)
    assert new.cdf(50) == pytest.approx(exact.pmf(np.arange(51)).sum())
    if a > 1:
        assert new.sd() == pytest.approx(exact.std(), rel=1e-6)
    else:
        with pytest.raises(jf.InputError, match="does not exist"):
            new.sd()


@pytest.mark.parametrize("shape", [1, 2, 5])
def test_a_waiting_time_is_lomax(shape):
    post = jf.posterior(likelihoods.Exponential([3 / shape] * shape), priors.Jeffreys())
    for new in (post.predictive(), post.predictive(lambda rate: priors.Exponential(rate))):
        assert_same(new, stats.lomax(shape, scale=3))


def test_new_draws_from_an_urn_and_from_each_category():
    urn = jf.posterior(likelihoods.Hypergeometric(2, 6, 22), priors.Flat())
    k, y = np.arange(23), np.arange(6)
    exact = stats.hypergeom.pmf(y[:, None], 22, k, 5) @ urn.pdf(k)
    new = urn.predictive(draws=5)
    assert new.pdf(y) == pytest.approx(exact)
    assert (new.mean(), new.cdf(2)) == pytest.approx((exact @ y, exact[:3].sum()))
    shares = jf.posterior(likelihoods.Multinomial([3, 0, 5]), priors.Dirichlet(1))
    exact = stats.betabinom(10, [4, 1, 6], [7, 10, 5])
    new = shares.predictive(trials=10)
    assert new.sd() == pytest.approx(exact.std())
    assert new.quantile(0.3) == pytest.approx(exact.ppf(0.3))
    assert new.median()[0] == 3  # Up to 3 lies exactly half of the mass.


def test_a_mean_needs_more_than_symmetry():
    post = jf.posterior(likelihoods.Normal([1.0], mean=0), priors.Jeffreys())
    assert_same(post.predictive(lambda variance: priors.Normal(0, variance**0.5)), stats.cauchy())


def test_a_narrow_distribution_on_another_scale():
    post = jf.posterior(likelihoods.Normal([1.0], sd=1), priors.Flat())
    new = post.predictive(lambda mean: priors.Normal(1000 * mean, 0.1))
    assert_same(new, stats.norm(1000, np.hypot(1000, 0.1)))


def test_a_count_under_two_parameters():
    flat = likelihoods.Custom(lambda a, b: 0 * a, vectorized=True)
    post = jf.posterior(flat, {"a": priors.Normal(1, 0.3), "b": priors.Normal(0, 0.4)})
    new = post.predictive(lambda a, b: stats.poisson(np.exp(a + b)))
    rate = stats.lognorm(0.5, scale=np.e)
    tail = integrate.quad(lambda r: stats.poisson.sf(39, r) * rate.pdf(r), 0, 400, epsabs=0)[0]
    assert new.probability(low=40) == pytest.approx(tail, rel=1e-6)
    assert new.sd() == pytest.approx(np.sqrt(rate.mean() + rate.var()))


def test_far_tails_do_not_come_from_draws_where_the_distribution_has_a_kink():
    post = jf.posterior(likelihoods.Normal(X), REFERENCE)
    new = post.predictive(lambda mean, variance: normal(abs(mean - 4.5), variance))
    z, log_sd = np.linspace(-9, 9, 2001)[:, None], np.linspace(-3, 10, 200)
    sd = np.exp(log_sd)
    weights = np.exp(-(z**2) / 2 - len(X) * X.var() / 2 / sd**2 - (len(X) - 1) * log_sd)
    centre = abs(X.mean() + z * sd / np.sqrt(len(X)) - 4.5)
    exact = np.average(stats.norm.sf(40, centre, sd), weights=weights)
    assert new.probability(low=40) == pytest.approx(exact, rel=1e-4)


def test_a_sampled_posterior_says_so_and_knows_a_missing_moment():
    prior = {"mean": priors.Normal(0, 10), "variance": priors.InverseGamma(3, 1)}
    post = jf.posterior(likelihoods.Normal(X), prior, method="monte-carlo")
    new = post.predictive(lambda mean, variance: priors.StudentT(2, mean, variance**0.5))
    assert new.method == "monte-carlo"
    assert new.mean() == pytest.approx(X.mean(), abs=0.02)
    with pytest.raises(jf.InputError, match="does not exist"):
        new.sd()


def test_a_mean_counts_the_tail_beyond_the_listed_values():
    post = jf.posterior(likelihoods.NegativeBinomial(3, 1), priors.Beta(4, 1))
    new = post.predictive(successes=2)  # Beta negative binomial, with moments below the fifth.
    assert new.expect(lambda y: y * (y - 1) * (y - 2)) == pytest.approx(120, rel=1e-8)
    with pytest.raises(jf.InputError, match="does not exist"):
        new.expect(lambda y: y**5)
    with pytest.raises(jf.NoEstimateError):
        new.estimate(jf.losses.LinEx(-1e-5))
    post = jf.posterior(likelihoods.Poisson([3, 5, 4]), priors.Gamma(2, 1))
    new = post.predictive(lambda rate: stats.poisson(2 * rate))
    assert new.expect(np.exp) == pytest.approx((2 / (3 - np.e)) ** 14, rel=1e-8)
    with pytest.raises(jf.InputError, match="does not exist"):
        new.expect(lambda y: np.exp(1.2 * y))


def test_predictive_laws():
    urn = jf.posterior(likelihoods.Binomial(1, 6), priors.Beta(1, 1))
    k = np.arange(11)
    assert urn.predictive(trials=10).pdf(k) == pytest.approx(stats.betabinom.pmf(k, 10, 2, 6))
    assert urn.predictive(lambda p: priors.Normal(p, 1)).sd() == pytest.approx((1 + 1 / 48) ** 0.5)
    rate = jf.posterior(likelihoods.Poisson([1, 2]), priors.Gamma(2, 1))
    assert rate.predictive(exposure=2).cdf(k) == pytest.approx(stats.nbinom.cdf(k, 5, 0.6))
    upper = jf.posterior(likelihoods.Uniform([1, 2]), priors.Pareto(3, 1))
    assert upper.predictive().mean() == pytest.approx(upper.mean() / 2)


@pytest.mark.parametrize("prior", [REFERENCE, priors.Jeffreys()], ids=["quadrature", "conjugate"])
def test_tails_that_come_from_far_beyond_the_posteriors_bulk(prior):
    x = np.tile(X, 6)
    new = jf.posterior(likelihoods.Normal(x), prior).predictive(normal)
    assert_same(new, student(x, len(x) - (prior is REFERENCE)), tails=(1e-40, 1e-150))
    assert new.probability(low=np.inf) == new.probability(50, 50) == 0
    with pytest.raises(jf.AccuracyError, match="no accurate quantile"):
        new.quantile(1e-40)


def test_the_far_tail_of_a_marginal_by_quadrature():
    x = np.tile(X, 6)
    variance = jf.posterior(likelihoods.Normal(x), REFERENCE)["variance"]
    exact = stats.invgamma((len(x) - 1) / 2, scale=len(x) * x.var() / 2)
    assert variance.probability(low=exact.isf(1e-120)) == pytest.approx(1e-120, rel=1e-3, abs=0)


def test_a_count_beyond_the_reach_of_scipys_tail_is_refused():
    post = jf.posterior(lambda a, b: 0.0, {"a": priors.Normal(1, 0.3), "b": priors.Normal(0, 0.4)})
    new = post.predictive(lambda a, b: stats.poisson(np.exp(a + b)))
    with pytest.raises(jf.AccuracyError, match="too far in the tail"):
        new.probability(low=4000)  # About 2e-48.
