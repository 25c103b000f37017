import math
from functools import partial

import numpy as np
import pytest
from scipy import special, stats

import jeffreys as jf
from jeffreys import priors
from jeffreys.kernels import pearson
from jeffreys.kernels.ranks.latent_correlation import LatentSampler
from jeffreys.kernels.ranks.orthant import Orthant
from jeffreys.kernels.ranks.polyserial import Polyserial


def by_sequential_draws(y, rho, rng):
    """The Bayes factor's terms for x = 0, 1, ...: each latent y is drawn above the one before."""
    x, sd = np.sort(rng.normal(size=(len(rho), len(y)))), np.sqrt(1 - rho**2)
    logs, last = math.lgamma(len(y) + 1), -np.inf
    for mean in rho * x.T[np.argsort(y)]:
        above = special.log_ndtr((mean - last) / sd)
        logs, last = (
            logs + above,
            mean - sd * special.ndtri_exp(above - rng.exponential(size=sd.size)),
        )
    return np.exp(logs)


@pytest.mark.parametrize(
    "y", [[2, 0, 4, 1, 6, 3, 5], [9, 7, 8, 6, 5, 4, 2, 3, 1, 0], [0, 1, 2, 3, 4, 5]]
)
def test_the_error_covers_the_truth_up_to_a_perfect_order(y):
    rng = np.random.default_rng(1)
    rho = np.tanh(z := rng.logistic(0, 0.8, 150_000))
    weights = by_sequential_draws(y, rho, rng) * (1 - rho**2) / 2 / stats.logistic.pdf(z, 0, 0.8)
    noise = weights.std() / weights.mean() / rho.size**0.5
    result = jf.correlation(np.arange(len(y)), y, method="spearman")
    assert abs(result.log_bf10 - np.log(weights.mean())) < result.error + 3 * noise < 0.5
    if len(y) == 7:
        assert result.posterior.mean() == pytest.approx(np.average(rho, weights=weights), abs=0.02)


@pytest.mark.parametrize("levels", [np.arange(25), np.arange(24) // 6, np.arange(18) // 2])
def test_equal_rankings_are_certain_under_a_perfect_correlation(levels):
    """So the Bayes factor there is the number of distinct rankings."""
    rankings = math.lgamma(len(levels) + 1) - special.gammaln(np.bincount(levels) + 1).sum()
    result = jf.correlation(levels, -levels, method="spearman", prior=priors.Point(-1 + 1e-8))
    assert abs(result.log_bf10 - rankings) < result.error < 1


def test_a_perfect_order_against_its_sequential_draws():
    rng, n = np.random.default_rng(4), 20
    rho = np.tanh(z := rng.uniform(2, 10, 40_000))
    weights = by_sequential_draws(np.arange(n), rho, rng) * 8 / np.cosh(z) ** 2 / 2
    noise = weights.std() / weights.mean() / rho.size**0.5
    result = jf.correlation(np.arange(n), np.arange(n), method="spearman")
    assert abs(result.log_bf10 - np.log(weights.mean())) < result.error + 2 * noise < 0.4


@pytest.mark.parametrize("levels", [2, 5])
def test_three_methods_agree_on_a_coarse_and_a_fine_variable(levels):
    x, noise = np.random.default_rng(5).normal(size=(2, 60))
    x, y = x.argsort().argsort(), (x + noise).argsort().argsort() * levels // 60
    log_ratio = partial(pearson.log_ratio, np.array(0.7), n=60)
    draws = LatentSampler(x, y).tempered_draws(log_ratio)
    tempered = draws.log_mean(log_ratio(draws.z))
    with np.errstate(all="ignore"):
        for value in (Polyserial(x, y).log_ratio(0.7), Orthant(x, y).log_ratio(0.7)):
            assert abs(value.log - tempered.log) < tempered.error + 3 * value.error < 0.3


def test_a_table_against_an_average_over_its_latent_values():
    counts, rho, rng = [40, 30, 20, 25, 32, 33], 0.2, np.random.default_rng(2)
    x, y = np.repeat([[0, 0, 0, 1, 1, 1], [0, 1, 2, 0, 1, 2]], counts, axis=1)
    a, b = (
        np.take_along_axis(
            np.sort(rng.normal(size=(8000, 180))),
            (v + rng.random((8000, 180))).argsort().argsort(),
            1,
        )
        for v in (x, y)
    )
    logs = (stats.norm.logpdf(b, rho * a, (1 - rho**2) ** 0.5) - stats.norm.logpdf(b)).sum(axis=1)
    result = jf.correlation(x, y, method="spearman", prior=priors.Point(rho))
    assert result.error < 0.01
    assert result.log_bf10 == pytest.approx(special.logsumexp(logs, b=1 / 8000), abs=0.2)


def test_the_matrix_holds_each_pairs_own_test():
    data = np.random.default_rng(3).normal(size=(12, 3))
    data[0, 2] = np.nan
    matrix = jf.correlation_matrix(data, method="spearman", alternative="less")
    pair = jf.correlation(data[1:, 0], data[1:, 2], method="spearman", alternative="less")
    assert matrix.log_bf10[0, 2] == pair.log_bf10 == matrix[0, 2].log_bf10
    assert matrix.r[0, 2] == pytest.approx(stats.spearmanr(data[1:, 0], data[1:, 2]).statistic)


def test_what_has_no_ranks_is_refused():
    with pytest.raises(jf.InputError, match="all the ranks"):
        jf.correlation_from_stats(0.4, 30, method="spearman")
    with pytest.raises(jf.InputError, match="constant"):
        jf.correlation([1, 1, 1, 1], [1, 2, 3, 4], method="spearman")
