"""Studies as they are reported, moderators, clusters, and the estimates that follow."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, special, stats

import jeffreys as jf
from jeffreys import priors

EFFECTS = np.array([0.42, 0.11, 0.35, -0.08, 0.6, 0.27])
ERRORS = np.array([0.15, 0.12, 0.2, 0.18, 0.25, 0.1])
AGE, KIND, LAB = np.array([30.0, 21, 25, 19, 44, 28]), list("abcabb"), list("xxyzyx")
REACH = stats.norm.ppf(0.95) * ERRORS
COUNTS = {
    "successes": [4, 0, 9],
    "trials": [123, 20, 50],
    "control_successes": [11, 5, 14],
    "control_trials": [139, 22, 48],
}
MEANS = {"mean1": [55, 27], "sd1": [47, 7], "n1": [155, 31]}
MEANS |= {"mean2": [75, 29], "sd2": [64, 4], "n2": [156, 32]}


def test_effect_sizes_follow_their_formulas():
    t = stats.ttest_ind_from_stats(*map(np.array, MEANS.values())).statistic
    n1, n2 = np.array([MEANS["n1"], MEANS["n2"]])
    df = n1 + n2 - 2
    g = t * np.sqrt(1 / n1 + 1 / n2) / [stats.nct.mean(one, 1) for one in df]
    expected = np.array([g, np.sqrt(1 / n1 + 1 / n2 + g**2 / (2 * (n1 + n2)))])
    assert np.array(jf.effect_sizes(**MEANS)) == approx(expected)
    assert np.array(jf.effect_sizes(t=t, n1=n1, n2=n2)) == approx(expected)
    assert jf.effect_sizes(t=3, n1=9).effects == approx([1 / stats.nct.mean(8, 1)])
    assert np.ravel(jf.effect_sizes(r=0.6, n=12)) == approx([np.log(2), 1 / 3])
    odds = jf.effect_sizes(**COUNTS)
    assert odds.effects[:2] == approx(np.log([4 * 128 / 119 / 11, 0.5 * 17.5 / 20.5 / 5.5]))
    assert odds.standard_errors[0] ** 2 == approx(1 / 4 + 1 / 119 + 1 / 11 + 1 / 128)


@pytest.mark.parametrize(
    ("numbers", "options", "measure"),
    [
        ({"effects": EFFECTS, "variances": ERRORS**2}, {}, None),
        (
            {"effects": EFFECTS, "lower": EFFECTS - REACH, "upper": EFFECTS + REACH},
            {"confidence": 0.9},
            None,
        ),
        (MEANS, {}, None),
        ({"r": [0.2, 0.4, -0.1], "n": [40, 25, 90]}, {}, "z"),
        (COUNTS, {}, "log-odds"),
    ],
)
def test_each_form_works_in_python_in_a_file_and_by_group(numbers, options, measure, tmp_path):
    estimates = (EFFECTS, ERRORS) if "effects" in numbers else jf.effect_sizes(**numbers)
    expected = approx(jf.meta_analysis(*estimates, measure=measure).log_inclusion_bf("effect"))
    assert jf.meta_analysis(**numbers, **options).log_inclusion_bf("effect") == expected
    frame, roles = pd.DataFrame(numbers).assign(part="a"), {role: role for role in numbers}
    frame.to_csv(file := tmp_path / "studies.csv", index=False)
    result = jf.run(jf.Call("meta_analysis", file=file, **roles, **options))
    assert result.log_inclusion_bf("effect") == expected
    assert (
        jf.by_group(jf.meta_analysis, frame, by="part", **roles, **options)["log_bf10"][0]
        == expected
    )


def test_t_values_enter_by_their_exact_likelihood():
    t, n1, n2 = np.array([[2.1, 0.4, 2.8], [8, 12, 5], [9, 10, 6]])
    df, n = n1 + n2 - 2, n1 * n2 / (n1 + n2)
    null = stats.t.pdf(t, df).prod()
    fixed = integrate.quad(
        lambda d: stats.nct.pdf(t, df, d * n**0.5).prod() * stats.cauchy.pdf(d, 0, 0.5**0.5), -2, 4
    )[0]
    result = jf.meta_analysis(t=t, n1=n1, n2=n2)
    assert result.log_bf("fixed H1") == approx(np.log(fixed / null), abs=1e-8)
    z, w = np.polynomial.hermite_e.hermegauss(30)
    random = np.prod(w @ stats.nct.pdf(t, df, (0.5 + 0.3 * z[:, None]) * n**0.5) / w.sum())
    points = jf.meta_analysis(t=t, n1=n1, n2=n2, prior=0.5, heterogeneity=0.3)
    assert points.log_bf("random H1") == approx(np.log(random / null), abs=1e-8)
    assert "exact likelihood" in result.measure
    assert "Hedges' g" in jf.meta_analysis(t=t, n1=n1, n2=n2, cluster=[1, 1, 2]).measure


def test_moderators_and_clusters_agree_with_the_dense_normal_density():
    moderators = pd.DataFrame({"age": AGE, "kind": KIND})
    result = jf.meta_analysis(
        EFFECTS, ERRORS, moderators=moderators, cluster=LAB, prior=priors.Normal(0, 1)
    )
    age = stats.zscore(AGE, ddof=1)
    levels = (np.equal.outer(KIND, KIND) - 1 / 3) * 1.5
    slopes = 0.25**2 * (np.outer(age, age) + levels)
    tau, (rho, w) = np.exp(np.arange(-6, 7, 0.1)), np.polynomial.legendre.leggauss(40)
    rho = (rho[:, None, None] + 1) / 2
    between = tau[:, None, None, None] ** 2 * (
        rho * np.equal.outer(LAB, LAB) + (1 - rho) * np.eye(6)
    )
    cov = np.diag(ERRORS**2) + 1 + slopes + between
    solved = np.linalg.solve(cov, EFFECTS)
    logs = -(np.linalg.slogdet(2 * np.pi * cov)[1] + solved @ EFFECTS) / 2
    logs += np.log(np.outer(stats.invgamma.pdf(tau, 1, scale=0.15) * tau * 0.1, w / 2))
    factor = result.factor("random H1 + age + kind")
    null = stats.norm.logpdf(EFFECTS, 0, ERRORS).sum()
    assert factor.log_bf10 == approx(special.logsumexp(logs) - null, abs=1e-8)
    chances = special.softmax(logs)
    expected = np.einsum("tr,tri->i", chances, solved)
    means = factor.posterior.mean()
    assert means["mu"] == approx(expected.sum(), abs=1e-7)
    assert means["age"] == approx(0.25**2 * age @ expected, abs=0.003)
    assert means["kind[a]"] == approx(0.25**2 * levels[0] @ expected, abs=0.003)
    assert means["rho"] == approx(chances.sum(axis=0) @ rho.ravel(), abs=0.006)


def test_a_file_gives_moderators_and_clusters_and_drops_incomplete_rows(tmp_path):
    frame = pd.DataFrame({"y": EFFECTS, "s": ERRORS, "kind": [None, *KIND[1:]], "lab": LAB})
    frame.to_csv(file := tmp_path / "studies.csv", index=False)
    roles = {"effects": "y", "standard_errors": "s", "moderators": ["kind"], "cluster": "lab"}
    result = jf.run(jf.Call("meta_analysis", file=file, **roles))
    rest = jf.meta_analysis(EFFECTS[1:], ERRORS[1:], moderators={"kind": KIND[1:]}, cluster=LAB[1:])
    assert (result.n_dropped, result.log_inclusion_bf("kind")) == (1, rest.log_inclusion_bf("kind"))
    again = eval(result.background().code.source, {"jf": jf})
    assert again.log_inclusion_bf("kind") == result.log_inclusion_bf("kind")


def test_each_group_of_a_file_has_its_own_moderators(tmp_path):
    frame = pd.DataFrame({"y": EFFECTS, "s": ERRORS, "age": AGE, "part": list("aaabbb")})
    frame.to_csv(file := tmp_path / "studies.csv", index=False)
    roles = {"effects": "y", "standard_errors": "s", "moderators": ["age"], "by": ["part"]}
    second = jf.run(jf.Call("meta_analysis", file=file, **roles)).parts[1].result
    alone = jf.meta_analysis(EFFECTS[3:], ERRORS[3:], moderators={"age": AGE[3:]})
    assert second.log_inclusion_bf("age") == approx(alone.log_inclusion_bf("age"))


@pytest.mark.parametrize("cluster", [None, LAB])
def test_the_estimates_where_mu_and_tau_are_known(cluster):
    effects = 3 + 5 * EFFECTS  # So far out and apart that only "random H1" is left.
    result = jf.meta_analysis(effects, ERRORS, prior=4, heterogeneity=0.4, cluster=cluster)
    assert result.prediction_interval == approx(stats.norm.interval(0.95, 4, 0.4), abs=1e-3)
    w = ERRORS**-2
    typical = 5 * w.sum() / (w.sum() ** 2 - w @ w)
    assert result.i_squared["median"] == approx(0.16 / (0.16 + typical))
    rho = (np.arange(200)[:, None, None] + 0.5) / 200 * (cluster is not None)
    between = 0.16 * (rho * np.equal.outer(LAB, LAB) + (1 - rho) * np.eye(6))
    cov = between + np.diag(ERRORS**2)
    solved = np.linalg.solve(cov, effects - 4)
    chances = special.softmax(-(np.linalg.slogdet(cov)[1] + solved @ (effects - 4)) / 2)
    shrunk = 4 + np.einsum("r,rij,rj->i", chances, between, solved)
    assert [row["mean"] for row in result.study_effects] == approx(shrunk, abs=0.005)
    assert result.plot_description().chart.shrunk[:, 1] == approx(shrunk, abs=0.005)


TWO = {"effects": [0.1, 0.2], "standard_errors": [0.1, 0.1]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of these ways"),
        (TWO | {"t": [1, 2], "n1": 20}, "exactly one of these ways"),
        (TWO | {"variances": [1, 2]}, "exactly one of these ways"),
        ({"t": [], "n1": []}, "No study"),
        ({"effects": [1, 2], "variances": [0, 1]}, "variances must be positive"),
        ({"effects": [1], "lower": [2], "upper": [0]}, "upper must be above"),
        ({"effects": [3], "lower": [0], "upper": [2]}, "within its confidence interval"),
        ({"effects": [1.2, 2], "lower": [0.9, 1], "upper": [1.6, 4]}, "Give the logarithms"),
        ({"r": [1], "n": [20]}, "r must be strictly between"),
        ({"r": [0.1], "n": [20], "measure": "d"}, "does not fit"),
        ({"t": [1], "n1": [2]}, "n1 must be at least 3"),
        (COUNTS | {"trials": 5}, "successes must be"),
        (TWO | {"standard_errors": 2, "measure": "d"}, "small enough"),
        (TWO | {"moderators": {"x": [3, 3]}}, "the same in all the studies"),
        (TWO | {"moderators": {"x": ["a", None]}}, "the same in all the studies"),
        (TWO | {"moderators": {"bias": [1, 2]}}, "cannot be called"),
        (TWO | {"moderators": {"x": [1, 2, 3]}}, "each of the 2 studies"),
        (TWO | {"moderators": {name: [1, 2] for name in "abcdefghi"}}, "limit here is 8"),
        (TWO | {"cluster": [1, 2], "bias": "psma"}, "independent studies"),
        (TWO | {"slope_scale": 1}, "without moderators"),
        (TWO | {"confidence": 0.9}, "without lower"),
        (TWO | {"bias": True}, "psma"),
    ],
)
def test_bad_input_gets_a_clear_error(arguments, message):
    with pytest.raises(jf.InputError, match=message):
        jf.meta_analysis(**arguments)


def test_large_standardised_differences_are_shown_as_d():
    # The studies are precise and far apart, so nothing shrinks.
    d = np.array([1.0, 2.5, 4.0])
    result = jf.meta_analysis(d, [0.01, 0.01, 0.02], measure="d")
    assert [row["mean"] for row in result.study_effects] == approx(d, abs=0.002)
    same = jf.meta_analysis([3.0] * 3, [0.01] * 3, measure="d", heterogeneity=0.0001)
    assert same.posterior["mu"].mean() == approx(2 * np.arcsinh(1.5), abs=1e-4)
    assert np.mean(same.prediction_interval) == approx(3, abs=1e-3)
    assert same.plots()["forest"]().chart.bounds[:, 1] == approx(3, abs=1e-3)
    assert "corresponds to d = 3 (" in " ".join(same.describe().split())


def test_the_default_priors_warn_of_effects_in_other_units():
    def sentence(**priors):
        result = jf.meta_analysis([21, 3, 15], [8, 9, 7], cluster=[1, 1, 2], **priors)
        return " ".join(result.describe().split())

    assert "meant for much smaller effects" in sentence()
    assert "meant for" not in sentence(prior=10, heterogeneity=5)


@pytest.mark.parametrize("within", [0.1, 0])
def test_clusters_of_very_precise_effects(within):
    rng, s, tau = np.random.default_rng(2), 1e-6, 0.2
    y = rng.normal(0, 0.1, (4, 1)) + rng.normal(0, np.hypot(within, s), (4, 3))
    cluster = np.repeat(np.arange(4), 3)
    result = jf.meta_analysis(y.ravel(), s, cluster=cluster, prior=0.1, heterogeneity=tau)
    # In a balanced design, the means and the deviations from them are independent.
    v = np.arange(-60, 60, 0.1)
    own = s**2 + tau**2 * special.expit(-v)
    logs = (
        special.log_expit(v) + special.log_expit(-v) - 4 * np.log(own) - 6 * y.var(1).mean() / own
    )
    sd = np.sqrt(own / 3 + tau**2 * special.expit(v))
    null, effect = (
        special.logsumexp(logs + stats.norm.logpdf(y.mean(1)[:, None], mu, sd).sum(0))
        for mu in (0, 0.1)
    )
    assert result.log_inclusion_bf("effect") == approx(effect - null, abs=1e-8)
