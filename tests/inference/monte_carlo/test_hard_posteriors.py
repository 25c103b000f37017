"""Shapes on which a sampler can lose mass without noticing."""

import itertools
import math

import numpy as np
import pytest
from scipy import special, stats

import jeffreys as jf
from jeffreys import priors
from jeffreys.inference.model import Model
from jeffreys.inference.modes import Mode
from jeffreys.inference.monte_carlo import incremental, sampler, spikes
from jeffreys.inference.monte_carlo.maps import Affine, Composition
from jeffreys.inference.monte_carlo.proposal import Component, mixture
from jeffreys.inference.monte_carlo.symmetry import ordered_model


def log_normal(x, mean, sd):
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd) - 0.5 * np.log(2 * np.pi)


def lattice(peaks, sharpness):
    """A likelihood with peaks³ peaks in the unit cube, and its log evidence."""

    def log_likelihood(x):
        return sharpness * np.cos(2 * np.pi * peaks * x + [1, 2, 3]).sum(axis=1)

    return log_likelihood, 3 * (np.log(special.i0e(sharpness)) + sharpness)


@pytest.mark.parametrize("seed", range(2))
def test_a_spike_beside_the_top_of_a_broad_peak(seed, run, assert_right):
    def spiked(x, prior_sd=0):
        broad = log_normal(x, 0, np.hypot(1, prior_sd)).sum(axis=1)
        return np.logaddexp(broad, 2 + log_normal(x, 0.4, np.hypot(0.1, prior_sd)).sum(axis=1))

    post = run(spiked, {"x": priors.Normal(0, 4).repeat(10)}, rng=seed)
    assert_right(post, spiked(np.zeros((1, 10)), 4)[0])


def test_a_needle_next_to_the_top_of_a_broad_peak(run, assert_right):
    def spiked(x, prior_sd=0):
        broad = log_normal(x, 0, np.hypot(1, prior_sd)).sum(axis=1)
        return np.logaddexp(broad, log_normal(x, 0.09, np.hypot(0.015, prior_sd)).sum(axis=1))

    post = run(spiked, {"x": priors.Normal(0, 4).repeat(6)})
    assert_right(post, spiked(np.zeros((1, 6)), 4)[0])


def test_lines_through_a_peak_of_three_parameters_leave_no_wide_gap():
    rng = np.random.default_rng(0)
    places = stats.uniform_direction(3).rvs(5000, random_state=rng)
    # A line covers the share 1 − cos θ of the sphere, so 256 of them need θ = 0.088 at least.
    for lines in np.split(spikes._directions(512, 3, rng), 2):
        angles = np.arccos(abs(places @ lines.T).max(axis=1))
        assert np.mean(angles < 1.5 * 0.088) > 0.98  # Random lines cover 89 %.


def spikes_found(log_base, size, width, runs):
    """How often the lines reveal a spike of unit mass, 1.5 from the top of a standard peak."""
    top = Mode(np.zeros(size), log_base(np.zeros((1, size)))[0], np.eye(size))
    found = 0
    for rng in map(np.random.default_rng, range(runs)):
        place = 1.5 * stats.uniform_direction(size).rvs(random_state=rng)

        def f(x, place=place):
            return np.logaddexp(log_base(x), log_normal(x, place, width).sum(axis=1))

        points = spikes.find_spikes(f, [top], 1800 * size**2, rng)
        found += np.any(f(points) > log_base(points) + 0.1)
    return found


def test_nearly_every_spike_of_width_one_in_sixty_is_found_in_three_parameters():
    assert spikes_found(lambda x: log_normal(x, 0, 1).sum(axis=1), 3, 1 / 60, 100) >= 95


def test_the_rough_depths_beside_a_curved_peak_hide_no_spike():
    def curved(x):
        bend = np.outer(np.expm1(x[:, 0]) - x[:, 0], [0, 1, 0])
        return log_normal(x, bend, 1).sum(axis=1)

    assert spikes_found(curved, 3, 0.02, 100) >= 68  # Following the roughest places finds 55.


@pytest.mark.parametrize("seed", range(2))
def test_narrow_peaks_far_from_broad_ones(seed, run, assert_right):
    centres = np.random.default_rng(seed + 5).uniform(-8, 8, (6, 6))
    widths = np.array([[1], [0.7], [0.5], [0.3], [0.3], [0.2]])

    def log_likelihood(x):
        return np.logaddexp.reduce(log_normal(x[:, None], centres, widths).sum(axis=2), axis=1)

    post = run(log_likelihood, {"x": priors.Uniform(-15, 15).repeat(6)}, rng=seed)
    assert_right(post, math.log(6 / 30**6))


def test_a_curved_ridge_with_two_branches_takes_few_calls(run, assert_right):
    """Oxygen demand. The evidence is from Ardia, Baştürk, Hoogerheide and van Dijk (2012)."""
    days, demand = np.array([1, 2, 3, 4, 5, 7]), np.array([8.3, 10.3, 19, 16, 15.6, 19.8])

    def log_likelihood(limit, rate, sd):
        curve = limit[:, None] * (1 - np.exp(-np.outer(rate, days)))
        return log_normal(demand, curve, sd[:, None]).sum(axis=1)

    bounds = {"limit": (-20, 50), "rate": (-2, 6), "sd": (0, 20)}
    prior = {name: priors.Uniform(*ends) for name, ends in bounds.items()}
    posts = [run(log_likelihood, prior, rng=seed) for seed in range(5)]
    for post in posts:
        assert_right(post, math.log(12.79e-10))
    assert np.median([post.diagnostics["likelihood_calls"] for post in posts]) < 80_000


def test_heavy_weights_that_draws_reach_are_no_missed_mass(run, assert_right, monkeypatch):
    """No mixture fits a thin shell closely, so each of its rounds finds some place to improve."""
    fit_maps = sampler._fit_maps
    monkeypatch.setattr(sampler, "_fit_maps", lambda *given: (fit_maps(*given)[0], False))
    monkeypatch.setattr(incremental, "_MOST_ROUNDS", 3)
    centres, radius = np.outer([-3.5, 3.5], np.eye(8)[0]), stats.norm(2, 0.1)

    def log_likelihood(x):
        return radius.logpdf(np.linalg.norm(x[:, None] - centres, axis=2).min(axis=1))

    post = run(log_likelihood, {"x": priors.Uniform(-6, 6).repeat(8)}, rng=6)
    unit_sphere = np.pi**4 / 3
    assert_right(post, math.log(2 * unit_sphere * radius.moment(7) / 12**8))


@pytest.mark.parametrize("seed", [1, 4, 8])
def test_a_faint_peak_beside_a_curved_ridge(seed, run, assert_right):
    """The posterior is a mixture of two normalised densities, so the evidence is 1."""

    def log_likelihood(x):
        ridge = log_normal(x[:, 1], 0.6 * x[:, 0] ** 2, 0.5) + log_normal(x[:, ::2], 0, 1).sum(1)
        peak = log_normal(x, np.array([3, -2, 2]), 0.15).sum(1)
        return np.logaddexp(np.log(0.95) + ridge, np.log(0.05) + peak) - log_normal(x, 0, 10).sum(1)

    assert_right(run(log_likelihood, {"x": priors.Normal(0, 10).repeat(3)}, rng=seed), 0)


def test_exchangeable_parameters_whose_peaks_have_no_copies_stay_unordered(run, assert_right):
    parts = [(3, 0.5), (-3, 0.3)]

    def log_likelihood(x):
        return np.logaddexp(*(log_normal(x, mean, sd).sum(1) for mean, sd in parts))

    post = run(log_likelihood, {"x": priors.Normal(0, 3).repeat(30)}, rng=0)
    each = [30 * log_normal(mean, 0, math.hypot(3, sd)) for mean, sd in parts]
    assert_right(post, np.logaddexp(*each))


def test_dozens_of_peaks(run):
    log_likelihood, exact = lattice(4, 60)
    post = run(log_likelihood, {"x": priors.Uniform(0, 1).repeat(3)}, rtol=0.02)
    assert post.log_evidence == pytest.approx(exact, abs=3.5 * post.log_evidence_error)
    assert post.diagnostics["peaks"] >= 64


def test_too_many_peaks_are_refused_at_any_rtol_and_none_is_advised(run):
    log_likelihood, _ = lattice(60, 1000)
    with pytest.raises(jf.AccuracyError, match="too many to find them all") as refusal:
        run(log_likelihood, {"x": priors.Uniform(0, 1).repeat(3)}, rtol=10)
    assert "rtol" not in str(refusal.value)


def test_mass_that_the_proposal_lacks_is_refused_at_any_rtol(run, monkeypatch):
    def two_peaks(x):
        return np.logaddexp(*(log_normal(x, centre, 0.02).sum(axis=1) for centre in (-1, 1)))

    # The sampler is left with the normal approximation of one peak.
    one = mixture([Component(Affine(np.ones(3), 0.02 * np.eye(3)), Composition([]))], [0.0])
    monkeypatch.setattr(sampler, "extend", lambda *_: (one, 0.0))
    monkeypatch.setattr(sampler, "_fit_maps", lambda *_: (one, True))
    with pytest.raises(jf.AccuracyError, match="new search still finds") as refusal:
        run(two_peaks, {"x": priors.Normal(0, 1).repeat(3)}, rtol=10)
    assert "rtol" not in str(refusal.value)


def test_a_thin_curved_ridge(run, assert_right):
    def ridge(a, b, c):
        return log_normal(b, a**2, 0.03) + log_normal(c, np.sin(2 * b), 0.03)

    # The ridge lies inside the prior, and each factor integrates to one.
    prior = {"a": priors.Uniform(-1.5, 1.5), "b": priors.Uniform(-1, 4), "c": priors.Uniform(-2, 2)}
    post = run(ridge, prior)
    assert_right(post, -np.log(20))
    assert post["b"].mean() == pytest.approx(0.75, abs=0.04)


def test_the_search_for_a_ridges_end_reaches_a_branch_that_is_outermost_in_no_coordinate():
    along = np.linspace(0, 1, 200)
    arms = [np.outer(end, along) for end in ([2, 0], [0, 2], [-2, 0], [0, -2], [-1.6, 1.6])]
    ends = incremental._outermost(np.hstack(arms), 32, np.random.default_rng(0))
    assert [-1.6, 1.6] in ends.T.tolist()


def test_a_plateau_with_little_mass_counts_in_the_spread(run):
    def line(place, a, b):
        return np.logaddexp(np.log(0.005 / 100), log_normal(place, 80, 0.2)) - a * a - b * b

    prior = {"place": priors.Uniform(0, 100)} | dict.fromkeys("ab", priors.Normal(0, 1))
    post, share = run(line, prior), 0.005 / 1.005
    variance = share * 100**2 / 12 + (1 - share) * 0.2**2 + share * (1 - share) * 30**2
    spread = np.sqrt(np.cov(post.draws["place"], aweights=post.weights))
    assert spread == pytest.approx(np.sqrt(variance), rel=0.15)


def descending(y, sd):
    def log_likelihood(x):
        return np.where((np.diff(x) < 0).all(axis=1), log_normal(x, y, sd).sum(axis=1), -np.inf)

    return log_likelihood


def test_an_order_that_no_prior_draw_would_have(run, assert_right):
    y = np.linspace(3, -3, 12)  # So far apart that the order cuts nothing off.
    post = run(descending(y, 0.05), {"x": priors.Normal(0, 2).repeat(12)})
    assert_right(post, log_normal(y, 0, np.hypot(2, 0.05)).sum())


def test_an_order_that_the_data_do_not_favour(run, assert_right):
    post = run(descending(1, 1), {"x": priors.Normal(0, 2).repeat(4)})
    assert_right(post, 4 * log_normal(1, 0, np.sqrt(5)) - math.lgamma(5))


def test_two_change_points(run, assert_right):
    y = np.random.default_rng(4).normal(np.repeat([0.0, 2, 0.5], 8))

    def log_likelihood(first, second, levels):
        stretch = (np.arange(24) >= first[:, None]).astype(int) + (np.arange(24) >= second[:, None])
        return log_normal(y, np.take_along_axis(levels, stretch, axis=1), 1).sum(axis=1)

    each = []
    for first, second in itertools.product(range(1, 12), range(12, 24)):
        stretch = np.digitize(np.arange(24), [first, second])
        covariance = np.eye(24) + 4 * (stretch[:, None] == stretch)
        each.append(stats.multivariate_normal(cov=covariance).logpdf(y))
    prior = {"first": stats.randint(1, 12), "second": stats.randint(12, 24)}
    post = run(log_likelihood, prior | {"levels": priors.Normal(0, 2).repeat(3)})
    assert_right(post, special.logsumexp(each) - np.log(len(each)))


@pytest.mark.parametrize("seed", [4, 5])
def test_a_far_peak_for_each_value_of_a_discrete_parameter(seed, run, assert_right):
    centres = np.random.default_rng(0).normal(0, 3, (4, 7))
    prior = {"k": stats.randint(0, 4), "x": priors.Normal(0, 100).repeat(7)}
    post = run(lambda k, x: log_normal(x, centres[k.astype(int)], 0.05).sum(1), prior, rng=seed)
    each = log_normal(centres, 0, np.hypot(100, 0.05)).sum(axis=1)
    assert_right(post, special.logsumexp(each) - np.log(4))


def test_a_mixture_whose_labels_switch_among_5040_peaks(run, assert_right):
    y = 20 * np.arange(-3, 4) + np.random.default_rng(0).normal(size=(3, 7))

    def log_likelihood(means, shares):
        squares = (y.reshape(-1, 1) - means.T[:, None]) ** 2
        least = squares.min(axis=0)
        sums = np.einsum("kin,nk->in", np.exp(np.maximum(least - squares, -200) / 2), shares)
        return np.sum(np.log(sums / np.sqrt(2 * np.pi)) - least / 2, axis=0)

    prior = {"means": priors.Normal(0, 40).repeat(7), "shares": priors.Dirichlet(np.ones(7))}
    post = run(log_likelihood, prior)
    # The clusters lie so far apart that each has a component of its own, in any of 7! ways.
    clusters = stats.multivariate_normal(cov=np.eye(3) + 40**2).logpdf(y.T).sum()
    allocation = math.lgamma(7) + 7 * math.lgamma(4) - math.lgamma(28)
    assert_right(post, math.lgamma(8) + clusters + allocation)
    assert post["means"].mean() == pytest.approx(np.full(7, y.mean()), abs=2.5)


@pytest.mark.parametrize(("tilt", "symmetric"), [(0, True), (1e-3, False)])
def test_only_an_exact_symmetry_is_used(tilt, symmetric):
    def log_likelihood(a, b):
        return -50 * (abs(a - b) - 2) ** 2 - 50 * (a + b) ** 2 + tilt * a

    model = Model(log_likelihood, dict.fromkeys("ab", priors.Normal(0, 1)))
    rng = np.random.default_rng(0)
    draws = rng.normal([1, -1], 0.05, (100, 2))
    assert (ordered_model(model, draws, rng) is not None) == symmetric


@pytest.mark.parametrize("seed", range(4))
def test_a_bound_on_one_labels_tail_breaks_the_symmetry(seed, run, assert_right):
    def log_likelihood(a, b, c):
        either = [log_normal(a, at, 0.1) + log_normal(b, -at, 0.1) for at in (2, -2)]
        return np.where(a < 2.14, np.logaddexp(*either), -np.inf) + 0 * c

    post = run(log_likelihood, dict.fromkeys("abc", priors.Normal(0, 3)), rng=seed)
    below = stats.norm.cdf(2.14, 2 * 9 / 9.01, np.sqrt(0.09 / 9.01))
    assert_right(post, 2 * log_normal(2, 0, np.sqrt(9.01)) + np.log1p(below))
    assert post.draws["a"].max() < 2.14


def test_a_point_that_a_proposal_has_lost_has_no_density_under_a_discrete_prior():
    model = Model(lambda k: -k, {"k": stats.randint(0, 4)})
    assert model.log_density(np.array([[np.nan]])) == -np.inf


def test_a_spike_that_no_line_meets_where_it_stands_out(run, assert_right):
    def spiked(x, prior_sd=0):
        broad = log_normal(x, 0, np.hypot(1, prior_sd)).sum(axis=1)
        return np.logaddexp(broad, log_normal(x, 0.6, np.hypot(0.1, prior_sd)).sum(axis=1))

    post = run(spiked, {"x": priors.Normal(0, 4).repeat(12)})
    assert_right(post, spiked(np.zeros((1, 12)), 4)[0])


def test_a_poisson_child_of_an_unbounded_parent(assert_right):
    prior = {"rate": priors.Gamma(2, 0.1), "k": lambda rate: stats.poisson(rate)}
    post = jf.posterior(lambda k: log_normal(k, 30, 5), prior)
    k = np.arange(200)
    logs = stats.nbinom.logpmf(k, 2, 0.1 / 1.1) + log_normal(k, 30, 5)
    assert_right(post, special.logsumexp(logs))
    assert post["k"].mean() == pytest.approx(special.softmax(logs) @ k, abs=0.2)
