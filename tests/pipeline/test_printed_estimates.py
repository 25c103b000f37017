"""What sentences, plots, reports and workbooks show of the estimates."""

import pickle
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import jeffreys as jf
from jeffreys.cli import main
from jeffreys.content.table import Table

EXAMPLES = Path(__file__).parents[2] / "examples"
TEETH = pd.read_csv(EXAMPLES / "toothgrowth.csv")
X, Y = np.array([4.1, 5.2, 6.3, 5.5, 4.9, 6.0]), np.array([3.9, 4.1, 5.6, 4.4, 4.8, 4.7])


def teeth(**options):
    return jf.on_frame(jf.ttest, TEETH, value="len", group="supp", levels=["OJ", "VC"], **options)


def test_two_groups_read_as_in_a_paper():
    assert teeth().describe() == (
        "len was higher for OJ (M = 20.66, SD = 6.61) than for VC (M = 16.96, SD = 8.27), "
        "t(58) = 1.92, but the evidence for a difference is anecdotal, BF10 = 1.20 (δ = 0.42, "
        "95 % credible interval -0.05 to 0.92; Cauchy prior, r = 0.707)."
    )
    assert (
        teeth()
        .describe("de")
        .startswith("len war bei OJ (M = 20,66; SD = 6,61) höher als bei VC (M = 16,96; SD = 8,27)")
    )


@pytest.mark.parametrize(
    ("result", "phrases"),
    [
        (lambda: jf.ttest(X, mu=6), ["of x (M = 5.33, SD = 0.79) was below 6, t(5) = -2.06"]),
        (lambda: jf.ttest(Y, X, paired=True), ["was lower for x", "paired t(5) = -3.64"]),
        (
            lambda: jf.ttest(X, Y, mu=2),
            ["higher for x", "= -3.07, tested against a difference of 2"],
        ),
        (lambda: jf.ttest(X, X), ["the same for", "evidence against a difference", "BF01"]),
        (lambda: jf.ttest(X * 1e-4, Y * 1e-4), ["M = 0.000533, SD = 0.000079"]),
        (lambda: jf.ttest(X * 1e200, Y * 1e200), ["SD = 7.92e199"]),
        (lambda: jf.ttest(X, [1.0]), ["(M = 1.00, n = 1)"]),
        (lambda: jf.ttest_from_stats(-4, 20, 22), ["lower for group 1 (n = 20)", "t(40)", ", and"]),
        (lambda: jf.ttest_from_summary(3, 1, 20, 4, 2, 25), ["group 2 (M = 4.00, SD = 2.00), t"]),
        (lambda: teeth(variances="unequal"), ["SD = 8.27), but", "; unequal variances"]),
        (lambda: teeth(alternative="less"), ["against a lower mean for OJ", "estimate: δ = 0.42"]),
        (lambda: teeth(null=(-0.1, 0.1)), ["-0.1 ≤ δ ≤ 0.1", "unrestricted estimate: δ = 0.42"]),
        (lambda: teeth(prior=jf.priors.Normal(0.3, 0.1)), ["prior: δ ~ Normal(0.3, 0.1)"]),
        (lambda: teeth(prior=jf.priors.Point(0.5)), ["for δ = 0.5 over δ = 0"]),
    ],
)
def test_each_design_has_its_sentence(result, phrases):
    found = pickle.loads(pickle.dumps(result()))
    assert [phrase for phrase in phrases if phrase not in found.describe()] == []
    assert "evidence" not in found.describe("de")


def test_a_one_sided_sentence_gives_the_two_sided_estimate():
    result = jf.ttest_from_stats(-1, 20, alternative="greater")
    delta = np.linspace(-2, 2, 2001)
    density = stats.cauchy.pdf(delta, 0, 0.5**0.5) * stats.nct.pdf(-1, 19, delta * 20**0.5)
    cdf = integrate.cumulative_trapezoid(density, delta, initial=0)
    shown = re.search(r"δ = (\S+), 95 % credible interval (\S+) to (\S+);", result.describe())
    expected = np.interp([0.5, 0.025, 0.975], cdf / cdf[-1], delta)
    assert list(map(float, shown.groups())) == pytest.approx(expected, abs=0.0051)
    assert result.posterior.interval()[0] > 0


@pytest.mark.parametrize(
    "test",
    [
        lambda **side: jf.ttest(X, Y, **side),
        lambda **side: jf.rank_test(X, Y, **side),
        lambda **side: jf.correlation(X, Y, **side),
        lambda **side: jf.proportion(15, 20, **side),
        lambda **side: jf.contingency([[12, 3], [4, 9]], **side),
        lambda **side: jf.ab_test(30, 100, 20, 100, **side),
    ],
)
def test_a_one_sided_plot_shows_the_two_sided_posterior(test):
    one_sided, two_sided = test(alternative="less"), test()
    shown, expected = (r.plot_description("posterior").chart for r in (one_sided, two_sided))
    assert shown.interval[:2] == expected.interval[:2]
    assert one_sided.posterior.median() < two_sided.posterior.median()
    assert two_sided.unrestricted_posterior is two_sided.posterior


def test_a_one_sided_forest_shows_the_two_sided_means():
    studies = [0.4, 0.1, 0.35], [0.15, 0.2, 0.1]
    one_sided, two_sided = (
        jf.meta_analysis(*studies, alternative="less"),
        jf.meta_analysis(*studies),
    )
    shown, expected = (r.plot_description("forest").chart for r in (one_sided, two_sided))
    assert shown.bounds == pytest.approx(expected.bounds)
    assert one_sided.posterior["mu"].mean() < 0 < one_sided.unrestricted_posterior["mu"].mean()


def test_the_sentence_and_the_plot_show_the_estimate_that_was_asked_for():
    options = {"successes": 1, "trials": 6, "prior": "beta(1, 1)", "loss": "pinball(0.9)"}
    result = jf.run(jf.Call("estimate", family="binomial", **options))
    expected = stats.beta.ppf(0.9, 2, 6)
    assert f"is {expected:.4g}," in result.describe()
    assert [x for _, x in result.plot_description().chart.estimates] == pytest.approx([expected])

    result = jf.run(jf.Call("ttest", t=2, n1=20, loss="pinball(0.9)"))
    expected = result.posterior.quantile(0.9)
    assert f"δ = {expected:.2f} [pinball" in result.describe()
    assert [x for _, x in result.plot_description().chart.estimates] == pytest.approx([expected])


def test_a_lasting_category_needs_no_word_on_the_search():
    sentence = jf.ttest_from_stats(12, 80).robustness().describe()
    assert "from nearly 0 to at least" in sentence and "were tried" not in sentence


def test_a_one_sided_comparison_of_error_models_estimates_on_both_sides():
    one_sided = teeth(variances="averaged", alternative="less").comparison
    expected = teeth(variances="averaged").comparison.posterior.mean()
    assert one_sided.posterior.mean() < 0 < expected == one_sided.unrestricted_posterior.mean()


def test_a_report_shows_the_estimates_once():
    outline = jf.run(jf.Call("ttest", t=2, n1=20, posterior=True)).outline()
    blocks = [block for section in outline.sections for block in section.blocks]
    assert [str(b.title) for b in blocks if isinstance(b, Table)].count("Estimates") == 1


def test_the_posterior_takes_the_place_of_the_coefficients(capsys):
    command = ["regression", str(EXAMPLES / "attitude.csv"), "rating ~ complaints"]
    for more, titles in [([], ["Coefficients"]), (["--posterior"], ["Estimates"])]:
        main([*command, *more])
        assert re.findall("^Coefficients|^Estimates", capsys.readouterr().out, re.M) == titles


def test_a_workbook_holds_the_effects_and_the_coefficients(tmp_path):
    data, out = EXAMPLES / "attitude.csv", tmp_path / "fit.xlsx"
    formula = "rating ~ complaints + learning"
    assert not main(["regression", str(data), "--formula", formula, "--out", str(out)])
    fit = jf.regression(formula, pd.read_csv(data))
    effects, estimates = (jf.read(out, sheet=name) for name in ("effects", "estimates"))
    assert list(effects["log_inclusion_bf"]) == pytest.approx(list(fit.effects().log_inclusion_bf))
    assert list(estimates["mean"]) == pytest.approx(list(fit.posterior.to_frame()["mean"]))


@pytest.mark.parametrize("options", [{}, {"mu": 0.5}, {"variances": "unequal"}])
def test_a_failed_prediction_is_no_evidence_against_a_difference(options):
    result = jf.ttest(X - 3, Y, prior=jf.priors.Normal(0.8, 0.1), **options)
    assert "the evidence against the effect that the prior predicts" in result.describe()
    assert "die Evidenz gegen den vom Prior vorhergesagten Effekt" in result.describe("de")
    assert "against a difference is" in jf.ttest(X, X, prior=jf.priors.Normal(0, 1)).describe()


@pytest.mark.parametrize("options", [{}, {"mu": 0.5}, {"variances": "unequal"}])
def test_the_rounding_of_sums_gives_no_direction(options):
    x, y = [0.1, 0.2, 0.3], [0.3, 0.2, 0.1, 0.2]
    assert "was the same for" in jf.ttest(x, y, **options).describe()
    assert "was lower for" in jf.ttest(x, np.add(y, 1e-6), **options).describe()
    assert "was equal to 0.3" in jf.ttest([0.1, 0.2, 0.3, 0.6], mu=0.3).describe()


@pytest.mark.parametrize(
    ("test", "point", "h1"),
    [
        (partial(jf.proportion, 3, 20), 0.125, "p = 0.125"),
        (partial(jf.correlation, X, Y), 0.375, "ρ(x, y) = 0.375"),
        (partial(jf.rank_test, X, Y), 0.375, "δ(x − y) = 0.375"),
        (partial(jf.rates, 9, 20, 4, 20), 0.625, "sum of the rates = 0.625"),
        (partial(jf.ab_test, 9, 20, 4, 20), 0.625, "log odds ratio = 0.625"),
    ],
)
def test_a_point_prior_is_stated_once_as_h1(test, point, h1):
    sentence = test(prior=jf.priors.Point(point)).describe()
    assert h1 in sentence and "≠" not in sentence
    assert sentence.count(str(point)) == 1


def test_a_comparison_claims_no_certainty_and_joins_its_terms():
    assert "(P > 0.9999)" in jf.anova("len ~ dose", TEETH).describe()
    assert ") and extreme evidence for dose" in jf.anova("len ~ supp + dose", TEETH).describe()
