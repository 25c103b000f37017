"""The models of publication bias, against plain product rules over their literal densities."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jeffreys as jf
from jeffreys import priors
from jeffreys.kernels.gauss_rules import of_sample

EFFECTS = np.array([0.42, 0.11, 0.35, -0.08, 0.6, 0.27])
ERRORS = np.array([0.15, 0.12, 0.2, 0.18, 0.25, 0.1])
BEM = np.loadtxt(Path(__file__).parents[2] / "examples/bem.csv", delimiter=",", skiprows=1).T


def gauss(size, low=0, high=1):
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return low + (high - low) * (nodes + 1) / 2, (high - low) * weights / 2


def selection(y, s, mean, tau, cuts, *, sides=1, size=24):
    """The likelihood over that of no effect, for each row of `mean`; and that times E[last ω]."""
    x, w = gauss(size)
    index = np.indices([size] * len(cuts)).reshape(len(cuts), -1)
    ratios, powers = x[index] ** 2, np.arange(len(cuts), 0, -1)[:, None]
    prior = np.prod(2 * (x * w)[index] * powers * ratios ** (powers - 1), axis=0)
    omega = np.vstack([np.ones_like(prior), ratios.cumprod(axis=0)])
    p = stats.norm.sf(y / s) if sides == 1 else 2 * stats.norm.sf(abs(y) / s)
    edges = s[:, None] * stats.norm.isf(np.array([0, *cuts, 1]) / sides)
    sd, mean = np.hypot(s, tau)[:, None], (mean + 0 * y)[..., None]
    below = special.ndtr((mean - edges) / sd) + (sides == 2) * special.ndtr((-mean - edges) / sd)
    weights = np.prod(omega[np.searchsorted(cuts, p)] / (np.diff(below) @ omega), axis=-2)
    normal = np.prod(stats.norm.pdf(y, mean[..., 0], sd[:, 0]) / stats.norm.pdf(y, 0, s), axis=-1)
    return normal * (weights @ prior), normal * (weights @ (prior * omega[-1]))


@pytest.fixture(scope="module")
def adjusted():
    return jf.meta_analysis(EFFECTS, ERRORS, bias="psma")


@pytest.mark.parametrize(
    ("name", "sides", "cuts"),
    [("two-sided 0.05 0.1", 2, (0.05, 0.1)), ("one-sided 0.05 0.5", 1, (0.05, 0.5))],
)
def test_a_random_effects_selection_model(adjusted, name, sides, cuts):
    a, taus = np.arange(-4.5, 4.5, 0.1), np.exp(np.arange(-5, 3, 0.2))
    mu = 0.2 + 0.1 * np.sinh(a)
    on_grid = [selection(EFFECTS, ERRORS, mu[:, None], t, cuts, sides=sides)[0] for t in taus]
    mass = np.outer(
        stats.invgamma.pdf(taus, 1, scale=0.15) * taus * 0.2, stats.norm.pdf(mu) * np.cosh(a) / 100
    )
    mass *= on_grid
    factor = adjusted.factor(f"random H1, {name}")
    assert factor.log_bf10 == approx(np.log(mass.sum()), abs=1e-4)
    means = {"mu": mass.sum(axis=0) @ mu / mass.sum(), "tau": mass.sum(axis=1) @ taus / mass.sum()}
    assert factor.posterior.mean() == approx(means, abs=1e-4)


def test_three_cuts_in_the_negative_direction_under_a_one_sided_prior():
    options = {"prior": priors.Cauchy(0, 0.5), "alternative": "less", "direction": "negative"}
    result = jf.meta_analysis(-EFFECTS, ERRORS, bias="psma", **options)
    mu, w = gauss(30, 0, 0.8)
    values = selection(EFFECTS, ERRORS, mu[:, None], 0, (0.025, 0.05, 0.5))[0]
    expected = np.log(values @ (w * stats.halfcauchy.pdf(mu, 0, 0.5)))
    assert result.log_bf("fixed H1, one-sided 0.025 0.05 0.5") == approx(expected, abs=1e-4)
    assert "negative effects are more likely" in result.describe()


def test_many_studies_need_no_more_than_a_few_nodes():
    rng = np.random.default_rng(1)
    s = rng.lognormal(-2, 0.6, 900)
    y = rng.normal(0, s)
    kept = (y > 1.645 * s) | (rng.random(900) < 0.3)
    result = jf.meta_analysis(y[kept], s[kept], bias="psma", prior=0.01, heterogeneity=0.02)
    expected = selection(y[kept], s[kept], 0.01, 0.02, (0.05,), size=200)[0]
    assert result.log_bf("random H1, one-sided 0.05") == approx(np.log(expected), abs=1e-4)


def test_one_precise_study_whose_weight_has_a_flat_posterior():
    y, s = np.array([0.047]), np.array([0.0266])
    result = jf.meta_analysis(y, s, bias="psma")
    # The study is significant, and ∫ dω / (P + ω (1 − P)) = −ln P / (1 − P).
    a, tau = np.arange(-7, 7, 0.02), np.exp(np.arange(-5, 12, 0.1))[:, None]
    mu, sd = 0.02 * np.sinh(a), np.hypot(s, tau)
    log_p = special.log_ndtr((mu - s * stats.norm.isf(0.05)) / sd)
    prior = stats.norm.pdf(mu) * np.cosh(a) * 4e-4 * stats.invgamma.pdf(tau, 1, 0, 0.15) * tau / 10
    evidence = np.sum(prior * stats.norm.pdf(y, mu, sd) / special.exprel(log_p))
    expected = np.log(evidence / stats.norm.pdf(0.047, 0, 0.0266))
    assert result.log_bf("random H1, one-sided 0.05") == approx(expected, abs=1e-4)


def test_the_rule_of_a_sample_sums_polynomials_exactly():
    values = np.append(np.random.default_rng(0).normal(size=200), 9)
    nodes, weights = of_sample(12, values)
    assert [weights @ nodes**p for p in range(24)] == approx([sum(values**p) for p in range(24)])


@pytest.mark.parametrize(("name", "power", "scale"), [("PET", 1, 1), ("PEESE", 2, 5)])
def test_the_regressions_on_the_standard_error(adjusted, name, power, scale):
    share, w = gauss(200)
    b = scale * np.tan(np.pi / 2 * share)
    dense = stats.multivariate_normal(cov=np.diag(ERRORS**2) + 1)
    evidence = dense.pdf(EFFECTS - b[:, None] * ERRORS**power) @ w
    null = stats.norm.logpdf(EFFECTS, 0, ERRORS).sum()
    assert adjusted.log_bf(f"fixed H1, {name}") == approx(np.log(evidence) - null, abs=1e-4)


def test_the_selection_weights_are_averaged_over_the_models():
    result = jf.meta_analysis(EFFECTS, ERRORS, bias="psma", prior=0.1, heterogeneity=0.1)
    expected = 0
    for model, chance in result.models()[["model", "probability"]].to_numpy():
        weight = 1
        if "sided" in model:
            kind, hypothesis, sides, *cuts = model.split()
            mu, tau = 0.1 * (hypothesis == "H1,"), 0.1 * (kind == "random")
            cuts, sides = tuple(map(float, cuts)), 1 + (sides == "two-sided")
            total, moment = selection(EFFECTS, ERRORS, mu, tau, cuts, sides=sides, size=12)
            weight = moment / total
        expected += chance * weight
    row = result.selection_weights[3]
    assert (row["p_from"], row["p_to"], row["mean"]) == approx((0.5, 0.95, expected), abs=0.004)


def test_selection_with_a_moderator_is_within_its_standard_error():
    x = np.array([3.0, 1, 2, 0, 5, 2])
    result = jf.meta_analysis(EFFECTS, ERRORS, bias="psma", moderators={"x": x})
    assert result.n_models == 72
    assert max(map(result.inclusion_error, result.terms)) < 0.003
    (mu, w), (slope, v) = gauss(40, -0.3, 0.7), gauss(40, -0.4, 0.7)
    mean = mu[:, None, None] + slope[:, None] * (x - x.mean()) / x.std(ddof=1)
    mass = selection(EFFECTS, ERRORS, mean, 0, (0.05,))[0]
    mass *= np.outer(w * stats.norm.pdf(mu), v * stats.norm.pdf(slope, 0, 0.25))
    factor = result.factor("fixed H1 + x, one-sided 0.05")
    assert factor.log_bf10 == approx(np.log(mass.sum()), abs=4 * factor.error)
    assert factor.posterior["x"].mean() == approx(mass.sum(axis=0) @ slope / mass.sum(), abs=0.005)
    curve = factor.robustness([0.1])
    narrow = mass.sum(axis=1) @ (stats.norm.pdf(mu, 0, 0.1) / stats.norm.pdf(mu))
    assert curve.log_bf10 == approx([np.log(narrow)], abs=0.02)


def test_bems_studies_agree_with_robma_and_the_plain_result_warns():
    plain = jf.meta_analysis(*BEM, measure="d")
    assert "publication bias towards positive effects: BF10 = 0.48" in plain.describe()
    assert plain.checks().changed == ("publication bias",)
    result = pickle.loads(pickle.dumps(jf.meta_analysis(*BEM, measure="d", bias="psma")))
    # RoBMA's README gives these, by MCMC.
    factors = np.exp([result.log_inclusion_bf(term) for term in result.terms])
    assert factors == approx([0.479, 0.143, 16.323], rel=0.005)
    assert plain.checks()["publication bias"].bf10 == factors[0]
    effects = result.effects()
    assert effects["prior_probability"].tolist() == approx([0.5] * 3)
    assert effects["log_inclusion_bf_matched"].tolist() == effects["log_inclusion_bf"].tolist()
    assert list(result.plots())[:3] == ["forest", "funnel", "weights"]


def test_the_check_follows_the_median_and_the_analysis_asks(adjusted):
    check = jf.meta_analysis(-EFFECTS, ERRORS).checks()["publication bias"]
    assert check.log_bf10 == approx(adjusted.log_inclusion_bf("effect"), abs=1e-4)
    with pytest.raises(jf.InputError, match="direction='negative'"):
        jf.meta_analysis(-EFFECTS, ERRORS, bias="psma")


def test_log_odds_are_standardised_differences_in_other_units(adjusted):
    unit = np.pi / np.sqrt(3)
    result = jf.meta_analysis(unit * EFFECTS, unit * ERRORS, bias="psma", measure="log-odds")
    for term in result.terms:
        assert result.log_inclusion_bf(term) == approx(adjusted.log_inclusion_bf(term), abs=1e-4)


def test_sampling_reaches_the_tails_where_every_study_is_significant():
    rng = np.random.default_rng(8)
    s = rng.uniform(0.05, 0.35, 8)
    y = s * (1.96 + rng.exponential(0.8, 8))
    moderators = {"x": rng.normal(size=8)}
    result = jf.meta_analysis(y, s, bias="psma", moderators=moderators, slope_scale=1e-7)
    # With no slope to speak of, each sampled model equals one that is found by quadrature.
    assert result.log_inclusion_bf("x") == approx(0, abs=3 * result.inclusion_error("x"))
