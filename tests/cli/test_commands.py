"""Each command gives what the library gives."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jeffreys as jf
from jeffreys import likelihoods, priors

EXAMPLES = Path(__file__).parents[2] / "examples"
TEETH, SLEEP, CARS = (
    pd.read_csv(EXAMPLES / f"{n}.csv") for n in ("toothgrowth", "sleep", "mtcars")
)
OJ, VC = (TEETH["len"][TEETH["supp"] == level].to_numpy() for level in ("OJ", "VC"))
FIRST, SECOND = SLEEP["extra"].to_numpy().reshape(2, 10)
ON_TEETH = "ttest examples/toothgrowth.csv --value len --group supp"
ON_CARS = "examples/mtcars.csv"
URN = "estimate binomial --successes 1 --trials 6 --prior 'beta(1, 1)'"

SAME = {
    ON_TEETH: lambda: jf.ttest(OJ, VC),
    f"{ON_TEETH} --levels VC,OJ --alternative less --mu -1": lambda: jf.ttest(
        VC, OJ, alternative="less", mu=-1
    ),
    "ttest examples/sleep.csv --value extra --group group --subject ID": lambda: jf.ttest(
        FIRST, SECOND, paired=True
    ),
    f"ttest {ON_CARS} --x drat --y wt": lambda: jf.ttest(CARS["drat"], CARS["wt"]),
    f"ttest {ON_CARS} --x drat --y wt --paired": lambda: jf.ttest(CARS["drat"] - CARS["wt"]),
    "ttest --t -2.5 --n1 20 --null -0.2,0.1": lambda: jf.ttest_from_stats(
        -2.5, 20, null=(-0.2, 0.1)
    ),
    "ttest --t 2 --n1 9 --n2 8 --null -inf 0 --prior 'normal(0, 1)'": lambda: jf.ttest_from_stats(
        2, 9, 8, null=(-math.inf, 0), prior=priors.Normal(0, 1)
    ),
    f"correlation {ON_CARS} --x mpg --y wt --method kendall": lambda: jf.correlation(
        CARS["mpg"], CARS["wt"], method="kendall"
    ),
    "correlation --r -0.4 --n 50 --kappa 1/2": lambda: jf.correlation_from_stats(
        -0.4, 50, kappa=0.5
    ),
    f"proportion {ON_CARS} --value am --p0 0.3": lambda: jf.proportion(13, 32, p0=0.3),
    "proportion examples/toothgrowth.csv --value supp --success OJ": lambda: jf.proportion(30, 60),
    "ab_test --successes 9 --trials 40 --control_successes 3 --control-trials 50": lambda: (
        jf.ab_test(9, 40, 3, 50)
    ),
    f"ab-test {ON_CARS} --value am --group vs --levels 1.0 0": lambda: jf.ab_test(7, 14, 6, 18),
    f"contingency {ON_CARS} --rows am --columns vs": lambda: jf.contingency([[12, 7], [6, 7]]),
    "contingency --table 12,7 6,9 --sampling rows": lambda: jf.contingency(
        [[12, 7], [6, 9]], sampling="rows"
    ),
    "contingency --table '[[12, 7], [6, 9]]'": lambda: jf.contingency([[12, 7], [6, 9]]),
    f"multinomial {ON_CARS} --category cyl --levels 8 6 4 --expected 3 2 1": lambda: jf.multinomial(
        [14, 7, 11], expected=[3, 2, 1]
    ),
    "rates --count 9 --exposure 2.5 --control-count 3 --control-exposure 4": lambda: jf.rates(
        9, 2.5, 3, 4
    ),
    "anova --f 4.2 --n-per-group 20 --groups 3": lambda: jf.anova_from_stats(4.2, 20, 3),
    "regression --r-squared 0.3 --n 50 --predictors 2": lambda: jf.regression_from_stats(
        0.3, 50, 2
    ),
    f"factor poisson {ON_CARS} --value carb --h1 'gamma(2, 1)' --h0 3": lambda: jf.bayes_factor(
        likelihoods.Poisson(CARS["carb"]), h1=priors.Gamma(2, 1), h0=3
    ),
}


@pytest.mark.parametrize("line", SAME)
def test_a_command_gives_the_librarys_bayes_factor(shell, line):
    assert shell.json(line)["log_bf10"] == pytest.approx(SAME[line]().log_bf10, abs=1e-9)


def test_the_urn_and_the_poll(shell):
    urn = shell.json(f"{URN} --loss 'pinball(0.5)' --level 0.5")
    assert (urn["mean"], urn["mode"]) == pytest.approx((1 / 4, 1 / 6))
    assert urn["estimate"]["value"] == pytest.approx(0.2285, abs=1e-4)
    assert urn["interval"] == pytest.approx([0.1380, 0.3407], abs=1e-4)
    poll = shell.json(
        "factor binomial --successes 57 --trials 100 --h1 0.6 --h0 0.5 --prior-probability 0.2"
    )
    assert poll["bf10"] == pytest.approx(1.2**57 * 0.8**43)
    assert poll["posterior_probability"] == pytest.approx(poll["bf10"] / (poll["bf10"] + 4))


@pytest.mark.parametrize(
    ("line", "mean"),
    [
        (f"binomial {ON_CARS} --value am --prior 'beta(1, 1)'", 14 / 34),
        (f"binomial {ON_CARS} --successes am --trials gear --prior 'beta(1, 1)'", 14 / 120),
        ("negative-binomial --failures 7 --successes 3 --prior 'beta(1, 1)'", 4 / 12),
        ("poisson --counts 3 5 4 --exposure 2 --prior 'gamma(2, 1)'", 14 / 7),
        ("exponential --times 1,2,3 --observed 1,0,1 --prior 'gamma(1, 1)'", 3 / 7),
        ("normal --x -1 3 4 --sd 1 --prior 'normal(0, 1)'", 6 / 4),
        ("normal --n 3 --sample-mean 2 --sample-sd 2.6 --sd 1 --prior 'normal(0, 1)'", 6 / 4),
        ("normal examples/sleep.csv --value extra --sd 2 --prior flat", 1.54),
        ("uniform --x 2 4 --prior 'pareto(1, 1)'", 6),
        (
            f"multinomial {ON_CARS} --value am --levels 1 --prior 'dirichlet(1, 1)'",
            [14 / 34, 20 / 34],
        ),
    ],
)
def test_each_likelihood_gives_its_textbook_mean(shell, line, mean):
    assert shell.json(f"estimate {line}")["mean"] == pytest.approx(mean)


@pytest.mark.parametrize(
    "model",
    [
        "--sd 2 --prior 'normal(0, 1)'",
        "--mean 1 --prior 'inverse-gamma(3, 1)'",
        "--prior 'normal-inverse-gamma(0, 1, 3, 1)'",
    ],
)
def test_a_samples_summary_is_as_good_as_the_sample(shell, model):
    summary = shell.json(f"estimate normal --n 3 --sample-mean 2 --sample-sd 'sqrt(7)' {model}")
    sample = shell.json(f"estimate normal --x -1 3 4 {model}")
    for key in ("mean", "sd", "log_evidence"):
        assert summary[key] == pytest.approx(sample[key])


def test_comparisons(shell):
    def same(line, result):
        assert shell.json(line) == result.to_dict()

    same("anova examples/toothgrowth.csv 'len ~ .'", jf.anova("len ~ supp + dose", TEETH))
    same(
        f"regression {ON_CARS} 'mpg ~ wt + cyl' --factors cyl --keep wt --model-prior uniform",
        jf.regression(
            "mpg ~ wt + cyl", CARS.astype({"cyl": "category"}), keep="wt", model_prior="uniform"
        ),
    )
    same(
        "meta-analysis --effects 0.4 -0.1 --standard-errors 0.15,0.2",
        jf.meta_analysis([0.4, -0.1], [0.15, 0.2]),
    )
    same(f"correlation-matrix {ON_CARS}", jf.correlation_matrix(CARS))


def test_predictions_are_written_beside_their_rows(shell):
    TEETH[::25].drop(columns="len").to_csv("new.csv", index=False)
    line = "anova examples/toothgrowth.csv 'len ~ supp * dose' --predict new.csv --out"
    assert "overwrite the input" in shell.error(f"{line} new.csv")
    assert set(shell.json(f"{line} out.csv --post-hoc dose")["post_hoc"]) == {"dose"}
    found = pd.read_csv("out.csv")
    expected = jf.anova("len ~ supp * dose", TEETH).predict(found)
    np.testing.assert_allclose(found["predicted"], expected)


def test_wide_form_is_long_form(shell):
    long = pd.read_csv(EXAMPLES / "oats.csv")
    long["cell"] = long["V"].str.replace("_", "") + "_" + long["N"].astype(str)
    long.pivot(index="B", columns="cell", values="Y").to_csv("wide.csv")
    wide = shell.json(f"anova wide.csv --wide {' '.join(long['cell'].unique())} --within V N")
    expected = jf.anova("Y ~ V * N", long, subject="B").to_dict()
    pd.testing.assert_frame_equal(pd.DataFrame(wide["models"]), pd.DataFrame(expected["models"]))


def test_studies(shell):
    widths = shell.json("robustness ttest --t 2.5 --n1 20 --widths 0.5 1")["log_bf10"]
    assert widths[1] == pytest.approx(
        jf.ttest_from_stats(2.5, 20, prior=priors.Cauchy(0, 1)).log_bf10
    )
    steps = shell.json(f"sequential {ON_TEETH} --threshold 3")
    assert steps["log_bf10"][-1] == pytest.approx(jf.ttest(OJ, VC).log_bf10)
    side_by_side = shell.json(f"sequential ttest {ON_CARS} --x drat --y wt")["log_bf10"]
    assert side_by_side[-3] == pytest.approx(jf.ttest(CARS["drat"][:-1], CARS["wt"][:-1]).log_bf10)
    design = shell.json("design ttest --effect 0.5 --n 40 --groups 1 --alternative greater")
    assert (
        design["p_h1"]
        == jf.design(jf.ttest, effect=0.5, n=40, groups=1, alternative="greater").p_h1
    )
    size = shell.json("sample_size correlation --effect 0.5 --power 0.9")
    assert size["n"] == jf.sample_size(jf.correlation, effect=0.5, power=0.9)
    # The mean posterior variance, ab / ((a + b)(a + b + 1)(a + b + n)).
    risk = shell.json("risk binomial --trials 10 --prior 'beta(2, 2)'")
    assert risk["bayes_risk"] == pytest.approx(4 / (4 * 5 * 14))


def test_empirical_bayes_keeps_each_rows_name(shell):
    Path("hits.csv").write_text("who,hits,tries\nAnn,5,50\nBo,,40\nCy,30,60\nDi,20,45\n")
    shell.text(
        "empirical-bayes binomial hits.csv --successes hits --trials tries --label who --out o.csv"
    )
    expected = jf.empirical_bayes(likelihoods.Binomial([5, 30, 20], [50, 60, 45])).mean()
    found = pd.read_csv("o.csv")
    assert found.iloc[:, 0].tolist() == ["Ann", "Cy", "Di"]
    np.testing.assert_allclose(found["mean"], expected)


def test_follow_ups_name_parameters_and_cells_as_the_posterior_does(shell):
    cells = "contingency examples/mtcars.csv --rows am --columns cyl"
    for asked in ("--loss squared", "--level 0.9", "--hdi"):
        assert "p[am 1, cyl 4]" in shell.text(f"{cells} {asked}")
    german = shell.text(
        "estimate normal --x 1 2 4 7 --prior jeffreys --loss 'pinball(0.25)' --hdi --lang de"
    )
    assert "Pinball-Verlust, Quantil 0,25" in german
    assert "variance" not in german and "priors." not in german


def test_a_set_of_highest_density_in_parts_is_shown_part_by_part(shell):
    line = "meta-analysis --effects 0.4 0.1 0.35 --standard-errors 0.15 0.2 0.1 --hdi"
    assert "separate parts" in shell.text(line)
    found, mu = (
        shell.json(line),
        jf.meta_analysis([0.4, 0.1, 0.35], [0.15, 0.2, 0.1]).posterior["mu"],
    )
    parts = found["regions"]["mu"]
    assert len(parts) == 2 and found["interval"]["mu"] is None
    assert sum(mu.probability(*part) for part in parts) == pytest.approx(0.95)
