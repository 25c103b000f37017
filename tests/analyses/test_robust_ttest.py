"""Unequal variances and heavy tails, against sums over the raw likelihood."""

import pickle

import numpy as np
import pytest
from scipy import special, stats

import jeffreys as jf

X = np.array([2.9, 0.4, 4.8, 1.7, 7.9, 2.2, 3.1])
Y = np.array([0.3, 1.1, -0.4, 0.9, 0.2, 1.6, 0.5, -0.1, 0.8])
N = X.size + Y.size


def normal_evidence(delta, logit):
    """The mean is integrated out in closed form, and σ on a grid."""
    rho, sigma = special.expit(logit)[:, None], np.exp(np.arange(-2, 7, 0.05))
    v1, v2 = sigma**2 / (2 * rho), sigma**2 / (2 - 2 * rho)
    shift = delta * np.sqrt((X.size * v1 + Y.size * v2) / N)
    within = v1 ** (-(X.size - 1) / 2) * v2 ** (-(Y.size - 1) / 2)
    within *= np.exp(-X.var() * X.size / (2 * v1) - Y.var() * Y.size / (2 * v2))
    between = stats.norm.pdf(X.mean() - Y.mean(), shift, np.sqrt(v1 / X.size + v2 / Y.size))
    return np.sum(within * between, axis=1)


def test_unequal_and_averaged_variances_match_a_grid():
    logit, deltas = np.arange(-14, 14, 0.2), np.arange(-5, 6, 0.1)
    weights = 0.2 * stats.beta.pdf(special.expit(logit), 2, 3) * stats.logistic.pdf(logit)
    curves = np.array([normal_evidence(delta, np.append(logit, 0)) for delta in [0, *deltas]])
    curves = np.column_stack([curves[:, :-1] @ weights, curves[:, -1]])
    joint = 0.1 * stats.norm.pdf(deltas, 0.5, 1)[:, None] * curves[1:]
    h0, h1 = curves[0], joint.sum(axis=0)
    options = {"prior": jf.priors.Normal(0.5, 1), "precision_share": jf.priors.Beta(2, 3)}
    unequal = jf.ttest(X, Y, variances="unequal", **options)
    assert unequal.bf10 == pytest.approx(h1[0] / h0[0], rel=1e-7)
    averaged = jf.ttest(X, Y, variances="averaged", **options)
    assert averaged.bf10 == pytest.approx(h1.sum() / h0.sum(), rel=1e-7)
    mean = deltas @ joint.sum(axis=1) / h1.sum()
    assert averaged.posterior.mean() == pytest.approx(mean, rel=1e-7)
    models = pickle.loads(pickle.dumps(averaged.comparison))
    assert models.log_inclusion_bf("variances") == pytest.approx(-np.diff(np.log(h1 + h0))[0])
    assert models.log_bf("variances + effect") == pytest.approx(np.log(h1[0] / h0[1]))
    assert models.posterior.mean() == pytest.approx(mean * averaged.posterior_probability())


def student_evidence(delta, unequal):
    roots, weights = np.polynomial.legendre.leggauss(16)
    step, total = 0.22, 0.0
    logs, mean = np.arange(-2.6, 3.2, step), np.arange(-3, 6, 0.1)[:, None, None]
    s1, s2 = np.exp(logs)[:, None], np.exp(logs) if unequal else np.exp(logs)[:, None]
    prior = 2 * step * stats.logistic.pdf(2 * np.log(s1 / s2)) if unequal else 1
    for root, weight in zip(2 * (roots + 1), 2 * weights, strict=True):
        nu = 2 + root**2
        shift = delta * np.sqrt((X.size * s1**2 + Y.size * s2**2) / N * nu / (nu - 2))
        density = stats.t.pdf(0, nu) ** N * prior
        for values, centre, scale in ((X, mean + shift, s1), (Y, mean, s2)):
            product = np.prod([1 + ((v - centre) / scale) ** 2 / nu for v in values], axis=0)
            density = density * product ** (-(nu + 1) / 2) / scale**values.size
        total += weight * 2 * root * np.exp(-(root**2)) * density.sum()
    return total


def test_t_errors_match_a_grid():
    h0, h1 = ([student_evidence(d, unequal) for unequal in (False, True)] for d in (0, 0.7))
    result = jf.ttest(X, Y, variances="averaged", errors="t", prior=jf.priors.Point(0.7))
    assert result.error < 0.01
    assert result.log_bf10 == pytest.approx(np.log(sum(h1) / sum(h0)), abs=0.004)
    assert result.comparison.log_bf("variances") == pytest.approx(np.log(h0[1] / h0[0]), abs=0.005)


@pytest.mark.parametrize("options", [{"variances": "unequal"}, {"errors": "t"}])
def test_sides_units_and_batches_agree(options):
    both = jf.ttest(X, Y, **options)
    sides = [jf.ttest(X, Y, alternative=side, **options).bf10 for side in ("greater", "less")]
    assert np.mean(sides) == pytest.approx(both.bf10, rel=3 * both.error)
    batch = jf.ttest(np.column_stack([X, X + 1]) * 1e9 + 4e9, Y * 1e9, mu=4e9, **options)
    assert batch.log_bf10[0] == pytest.approx(both.log_bf10, abs=3 * both.error)
    assert batch.posterior.median()[0] == pytest.approx(both.posterior.median(), abs=0.01)
    wide = jf.ttest(X, Y, prior=jf.priors.Cauchy(0, 2), **options)
    assert both.robustness([1, 2]).log_bf10[1] == pytest.approx(wide.log_bf10, abs=3 * wide.error)


@pytest.mark.parametrize("options", [{"variances": "unequal"}, {"errors": "t"}])
def test_the_order_of_the_groups_matters_only_under_an_asymmetric_prior(options):
    data = {"value": np.r_[X, Y], "group": ["x"] * X.size + ["y"] * Y.size}
    columns = {"value": "value", "group": "group"}
    found = jf.on_frame(jf.ttest, data, **columns, **options)
    assert found.log_bf10 == pytest.approx(jf.ttest(Y, X, **options).log_bf10, abs=3 * found.error)
    with pytest.raises(jf.InputError, match="order of the levels"):
        jf.on_frame(jf.ttest, data, **columns, **options, prior=jf.priors.Normal(0.5, 1))


def test_a_summary_gives_the_answer_of_its_data():
    summary = [f for v in (X, Y) for f in (v.mean(), v.std(ddof=1), v.size)]
    for variances in ("equal", "unequal", "averaged"):
        whole = jf.ttest(X, Y, variances=variances).log_bf10
        assert jf.ttest_from_summary(*summary, variances=variances).log_bf10 == pytest.approx(whole)


def test_a_small_group_with_a_large_spread_is_not_strong_evidence_in_silence():
    small, large = (stats.norm.ppf((np.arange(n) + 0.5) / n) for n in (12, 177))
    result = jf.ttest(6 * small + 1.6, large)
    assert result.bf10 > 10 and "conclusion changes" in str(result)
    assert result.checks().names == ("unequal variances", "heavy tails", "ranks")
    assert result.checks()["unequal variances"].bf10 < 1
    assert "caution" not in jf.ttest(small + 1.6, large).to_dict()


def test_an_outlier_that_hides_an_effect_is_told():
    result = jf.ttest([*np.linspace(1.5, 3, 15), -40], Y)
    assert result.bf10 < 1 and "(heavy tails: " in result.describe()
    assert result.checks()["ranks"].background().code.source.startswith("jf.rank_test(")


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: jf.ttest(X, X, paired=True, errors="t"), "two independent"),
        (lambda: jf.ttest(X, variances="unequal"), "two independent"),
        (lambda: jf.ttest(X, [1], variances="unequal"), "at least two"),
        (lambda: jf.ttest(X, [1, 1], variances="unequal"), "do not vary"),
        (lambda: jf.ttest(X, [1, 1, 1, 1, 2], errors="t"), "two thirds"),
        (lambda: jf.ttest(X, Y, precision_share=jf.priors.Beta(2, 2)), "no effect"),
        (lambda: jf.ttest(X, Y, variances="welch"), "unequal"),
        (lambda: jf.design(jf.ttest, effect=0.5, n=20, variances="unequal"), "design"),
        (lambda: jf.run(jf.Call("ttest", t=2, n1=9, n2=9, variances="unequal")), "only their t"),
    ],
)
def test_what_has_no_answer_is_refused(call, says):
    with pytest.raises(jf.InputError, match=says):
        call()
