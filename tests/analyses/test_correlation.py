import math

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import jeffreys as jf
from jeffreys import priors
from jeffreys.analyses.correlation.analysis import Correlation

CARS = pd.read_csv("examples/mtcars.csv")
SIDES = ("two-sided", "greater", "less")
quick = settings(derandomize=True, deadline=None, max_examples=40)


@mp.workdps(150)
def by_hypergeometric_series(r, n, kappa, alternative):
    """Ly, Marsman and Wagenmakers's even and odd parts, which cancel on the wrong side."""
    r, half, alpha = mp.mpf(r), mp.mpf(n - 1) / 2, 1 / mp.mpf(kappa)
    even = mp.beta(0.5, alpha + half) * mp.hyp2f1(half, half, half + alpha + 0.5, r * r)
    odd = mp.hyp3f2(1, half + 0.5, half + 0.5, 1.5, half + alpha + 1, r * r)
    odd *= 2 * r * mp.rf(half, 0.5) ** 2 / (alpha + half)
    sign = {"two-sided": 0, "greater": 1, "less": -1}[alternative]
    return float(mp.log((even + sign * odd) / mp.beta(0.5, alpha)))


@pytest.mark.parametrize("alternative", SIDES)
@pytest.mark.parametrize(
    ("r", "n", "kappa"),
    [(0.3, 50, 1), (0, 3, 1), (0.85, 3, 2), (-0.8, 5, 30), (0.2, 100, 0.001), (0.85, 200, 1 / 3)],
)
def test_pearson_equals_the_papers_series_within_its_error(r, n, kappa, alternative):
    found = jf.correlation_from_stats(r, n, kappa=kappa, alternative=alternative)
    assert abs(found.log_bf10 - by_hypergeometric_series(r, n, kappa, alternative)) <= found.error


@pytest.mark.parametrize(("r", "n"), [(0.95, 700), (1 - 1e-13, 4), (1e-4, 10**9), (0.9, 10**9)])
@mp.workdps(40)
def test_pearson_at_the_extremes(r, n):
    square, c = mp.mpf(r) ** 2, mp.mpf(n) / 2 + 1
    if n > 100:
        series = mp.nsum(
            lambda k: mp.rf(1.5, k) ** 2 / mp.rf(c, k) / mp.factorial(k) * square**k, [0, 40]
        )
    else:
        series = mp.hyp2f1(1.5, 1.5, c, square)
    wanted = mp.log(mp.beta(0.5, c - 0.5) / 2 * series) + (3 - c) * mp.log(1 - square)
    assert jf.correlation_from_stats(r, n).log_bf10 == pytest.approx(float(wanted), 1e-9, 1e-8)


def test_far_on_the_wrong_side_the_likelihood_is_an_exponential():
    found = jf.correlation_from_stats(0.8, 10**9, alternative="less")
    assert found.log_bf10 == pytest.approx(-math.log(0.8e9), abs=1e-8)
    assert found.posterior.mean() == pytest.approx(-1 / 0.8e9, rel=1e-6)


@quick
@given(
    st.floats(-0.999, 0.999),
    st.floats(0.5, 9),
    st.floats(-2, 1),
    st.sampled_from(["pearson", "kendall"]),
)
def test_the_sides_average_to_the_whole_and_mirror(r, digits, log_kappa, method):
    def log_bf(r, side):
        options = {"kappa": 10**log_kappa, "method": method, "alternative": side}
        return jf.correlation_from_stats(r, int(10**digits), **options).log_bf10

    both, up, down = (log_bf(r, side) for side in SIDES)
    assert np.logaddexp(up, down) - math.log(2) == pytest.approx(both, 1e-8, 1e-8)
    assert log_bf(-r, "less") == up


@pytest.mark.parametrize("method", ["pearson", "kendall"])
@pytest.mark.parametrize("alternative", SIDES)
def test_a_batch_equals_its_elements(method, alternative):
    r = np.linspace(-0.97, 0.97, 4001)
    options = {"method": method, "alternative": alternative}
    shared = jf.correlation_from_stats(r, 30, **options).log_bf10[::400]
    sizes = np.array([3, 30, 10**6])[:, None]
    mixed = jf.correlation_from_stats(r[::400], sizes, **options).log_bf10
    single = [
        [jf.correlation_from_stats(a, n, **options).log_bf10 for a in r[::400]] for n in sizes[:, 0]
    ]
    assert mixed == pytest.approx(np.array(single), 1e-8, 1e-8)
    assert shared == pytest.approx(single[1], 1e-8, 1e-8)


@pytest.mark.parametrize(("tau", "n", "kappa"), [(0.25, 40, 1), (1, 6, 0.5), (-0.1, 900, 2)])
def test_kendall_equals_an_integral_over_tau(tau, n, kappa):
    statistic = tau * n * (n - 1) / 2 / math.sqrt(n * (n - 1) * (2 * n + 5) / 18)

    def weight(t):
        return math.cos(math.pi * t / 2) ** (2 / kappa - 1)

    def joint(t):
        return weight(t) * math.exp((statistic**2 - (statistic - 1.5 * t * n**0.5) ** 2) / 2)

    def area(f):
        return integrate.quad(f, -1, 1, points=[tau * 0.9], epsabs=0, epsrel=1e-11)[0]

    found = jf.correlation_from_stats(tau, n, method="kendall", kappa=kappa)
    assert found.log_bf10 == pytest.approx(math.log(area(joint) / area(weight)), abs=1e-8)
    assert found.posterior.mean() == pytest.approx(area(lambda t: t * joint(t)) / area(joint))


@pytest.mark.parametrize("rows", [3, 16, 33, 1000])
def test_tau_b_with_ties_and_gaps_equals_scipys(rows):
    x, y = np.random.default_rng(rows).integers(0, 7, (2, 4, rows)).astype(float)
    x[:, :3], y[:, :3], x[1, 3::4], y[2, 4::3] = [0, 1, 1], [2, 1, 5], np.nan, np.nan
    found = jf.correlation(x, y, method="kendall", axis=1).statistics["tau"]
    wanted = [
        stats.kendalltau(a, b, nan_policy="omit").statistic for a, b in zip(x, y, strict=True)
    ]
    assert found == pytest.approx(wanted, abs=1e-14)
    running, _ = Correlation("kendall", 1, None, "two-sided").running_statistics(x[0], y[0])
    for n in np.unique(np.geomspace(3, rows, 12).round().astype(int)):
        assert running[n - 1] == pytest.approx(stats.kendalltau(x[0, :n], y[0, :n]).statistic)


def test_a_prior_of_ones_own_agrees_with_the_family_that_it_belongs_to():
    for side in SIDES:
        own = jf.correlation_from_stats(0.4, 25, prior=stats.beta(3, 3, -1, 2), alternative=side)
        family = jf.correlation_from_stats(0.4, 25, kappa=1 / 3, alternative=side)
        assert own.log_bf10 == pytest.approx(family.log_bf10, abs=1e-8)
        assert own.posterior.interval() == pytest.approx(family.posterior.interval())


def test_the_posterior_gives_the_bayes_factor_by_savage_and_dickey():
    found = jf.correlation(CARS.mpg, CARS.qsec)
    assert 0.5 / found.posterior.pdf(0) == pytest.approx(found.bf10)
    assert "ρ(mpg, qsec) ≠ 0" in found.summary("de")


def test_it_reproduces_r():
    """BayesFactor's correlationBF at its default."""
    assert jf.correlation(CARS.mpg, CARS.qsec, kappa=1 / 3).log_bf10 == pytest.approx(1.485339214)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e-170, 0), (1e200, 0)])
def test_units_change_nothing(scale, shift):
    x, y = CARS.hp.to_numpy(float), CARS.cyl.to_numpy(float)
    wanted = pytest.approx(jf.correlation(x, y).log_bf10, rel=1e-10)
    assert jf.correlation(x * scale + shift, y * scale - shift).log_bf10 == wanted
    assert jf.correlation_matrix(np.c_[x, y] * scale + shift).log_bf10[0, 1] == wanted


def test_near_dependence_keeps_its_digits():
    x, noise = np.array([-3.0, -1, 1, 3] * 5), np.array([1.0, -1, -1, 1] * 5) * 2.0**-20
    with mp.workdps(40):
        r = mp.sqrt(5 / (5 + mp.mpf(2) ** -40))
        wanted = mp.log(mp.beta(0.5, 10.5) / 2 * mp.hyp2f1(9.5, 9.5, 11, r * r))
    assert jf.correlation(x, x + noise).log_bf10 == pytest.approx(float(wanted), rel=1e-10)
    assert jf.correlation_matrix(np.c_[x, x + noise]).log_bf10[0, 1] == pytest.approx(
        float(wanted), rel=1e-10
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jf.correlation_from_stats([0.1, 1.2], 30), "from -1 to 1"),
        (lambda: jf.correlation_from_stats(-1, 30), "perfect"),
        (lambda: jf.correlation_from_stats(0.2, 2), "three"),
        (lambda: jf.correlation_from_stats(0.2, 20.5), "whole number"),
        (lambda: jf.correlation_from_stats([0.2, 0.1], [9, 9, 9]), "line up"),
        (lambda: jf.correlation_from_stats(0.2, 9, kappa=0), "kappa"),
        (lambda: jf.correlation_from_stats(0.2, 9, kappa=2, prior=0.3), "either it or prior"),
        (lambda: jf.correlation_from_stats(0.2, 9, prior=priors.Normal(0, 1)), "truncate"),
        (lambda: jf.correlation_from_stats(0.2, 9, prior=1), "impossible"),
        (lambda: jf.correlation_from_stats(0.2, 9, method="spearman"), "kendall"),
        (lambda: jf.correlation([1, 2, 3], [1, 2, 3, 4]), "equal lengths"),
        (lambda: jf.correlation([0.1] * 7, range(7)), "constant"),
        (lambda: jf.correlation([0.1] * 7, range(7), method="kendall"), "constant"),
        (lambda: jf.correlation([], [], method="kendall"), "three"),
        (lambda: jf.correlation(CARS.wt, 0.3 * CARS.wt + 1e6), "perfect"),
        (lambda: jf.correlation([1, 2, np.inf], [1, 3, 2]), "infinite"),
        (lambda: jf.correlation(CARS.wt, CARS.mpg[::-1]), "another order"),
        (lambda: jf.correlation_matrix(CARS, columns=["mpg"]), "2 to"),
        (lambda: jf.correlation_matrix(CARS, columns=["mpg", "wtt"]), "'wt'"),
        (lambda: jf.correlation_matrix(np.zeros((2, 5001))), "5000"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(jf.InputError, match=words):
        call()
