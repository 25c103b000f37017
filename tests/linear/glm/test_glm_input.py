"""What logistic, Poisson and log-linear models refuse, and how they reach the front ends."""

import numpy as np
import pandas as pd
import pytest

import jeffreys as jf

X = [1.0, 2, 3, 4, 5, 7]
DATA = {"x": X, "twice": [2 * x for x in X], "y": [0, 1, 0, 1, 1, 0], "n": [3] * 6}
BINOMIAL, POISSON = {"family": "binomial"}, {"family": "poisson"}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {}, "family='binomial'.*'1' counts as a success"),
        ({"y": list("nynyyn")}, {}, "'y' counts as a success"),
        ({"y": [0, 1.5, 2, 3, 1, 1]}, POISSON, "1.5 in data row 2.*whole"),
        ({"y": [0, 1, -2, 3, 1, 1]}, POISSON, "-2 in data row 3"),
        ({"y": [0, 0.5, 1, 0.2, 1, 1]}, BINOMIAL, "whole"),
        ({"y": [0, 1, 2, 3, 1, 1]}, BINOMIAL, "two values.*trials="),
        ({"y": [0, 1, 4, 3, 1, 1]}, BINOMIAL | {"trials": "n"}, "row 3.*more successes"),
        ({"y": [1] * 6}, BINOMIAL, "two values"),
        ({"y": [3] * 6}, BINOMIAL | {"trials": "n"}, "always"),
        ({"y": [0] * 6}, POISSON, "never"),
        ({"y": [0] * 5 + [1], "x": [*X[:5], None]}, BINOMIAL, "never"),
        ({"y": [1e11] * 6}, POISSON, "limit"),
        ({"n": [1, 0, 1, 1, 1, 1]}, POISSON | {"exposure": "n"}, "positive exposure"),
        ({"n": [-1] * 6}, POISSON | {"exposure": "n"}, "negative"),
        ({}, POISSON | {"trials": "n"}, "trials has no effect"),
        ({}, BINOMIAL | {"exposure": "n"}, "exposure has no effect"),
        ({}, {"family": "normal", "prior": "jasp"}, "prior has no effect"),
        ({}, BINOMIAL | {"prior": "jasp", "scale": 1}, "scale has no effect"),
        ({}, BINOMIAL | {"success": "yes"}, "never holds"),
        ({"y": [0, 0, 0, 1, 1, 1]}, BINOMIAL | {"prior": "jasp"}, "separate"),
        ({"y": [0, 1, 2, 3, 1, 1]}, {"trials": "n"}, "Add family='binomial'"),
        ({}, {"family": "gamma"}, "family"),
    ],
)
def test_a_regression_refuses(columns, options, message):
    with pytest.raises(jf.InputError, match=message):
        jf.regression("y ~ x", DATA | columns, **options)


@pytest.mark.parametrize("values", [(-1, 1), (-0.5, 0.5), ("nein", "ja"), ("control", "case")])
def test_any_two_values_give_the_odds_ratio_of_zeros_and_ones(values):
    found = jf.regression("y ~ x", DATA | {"y": [values[y] for y in DATA["y"]]}, **BINOMIAL)
    assert found.success == str(values[1])
    assert found.ratios().equals(jf.regression("y ~ x", DATA, **BINOMIAL).ratios())


@pytest.mark.parametrize("options", [BINOMIAL, POISSON])
def test_collinear_columns_are_named(options):
    with pytest.raises(jf.InputError, match="collinear: twice follows exactly from x"):
        jf.regression("y ~ x + twice", DATA, **options)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[1, 2.5], [3, 4]], {}, "whole"),
        ([[0, 0], [0, 0]], {}, "never"),
        ([1, 2, 3], {}, "2 to 10 factors"),
        ([[1, 2], [3, 4]], {"names": ["a"]}, "2 axes"),
        ([[5, 0], [0, 4]], {"prior": "jasp"}, "three cells"),
        (np.ones((2,) * 6), {}, "order=2"),
        ({"a": list("xxyy"), "b": list("uvuv"), "n": [3, 1, 4, 1]}, {}, "count='n'"),
        ({"a": list("xxyy"), "b": list("uvuv"), "n": [3, 1, None, 1]}, {"count": "n"}, "missing"),
        (pd.crosstab(pd.Series(list("xxy"), name="a"), list("uvu"), margins=True), {}, "totals"),
    ],
)
def test_a_log_linear_model_refuses(data, options, message):
    with pytest.raises(jf.InputError, match=message):
        jf.log_linear(data, **options)


def test_the_dot_leaves_out_the_trials_and_two_rows_are_enough():
    data = {"y": [3, 9, 0], "n": [10, 10, 0], "group": list("abc")}
    result = jf.regression("y ~ .", data, family="binomial", trials="n")
    assert (result.terms, result.n_used, result.n_dropped) == (("group",), 2, 1)
    assert result.pearson_dispersion is None


def test_the_curve_moves_a_square_with_its_column():
    x = np.arange(-3.0, 4)
    data = {"x": x, "y": np.round(200 * np.exp(-(x**2) / 4))}
    result = jf.regression("y ~ x + I(x^2)", data, family="poisson")
    curve = result.plot_description("curve", predictor="x").chart.elements[0]
    assert curve.y == pytest.approx(200 * np.exp(-(curve.x**2) / 4), rel=0.05)


def test_labels_and_predictions_on_the_command_line(shell):
    labels = DATA | {"y": ["ill" if y else "well" for y in DATA["y"]]}
    pd.DataFrame(labels).to_csv("rows.csv", index=False)
    line = 'regression rows.csv "y ~ x" --family binomial --success ill --predict rows.csv'
    found, direct = shell.json(line), jf.regression("y ~ x", DATA, **BINOMIAL)
    assert found["success"] == "ill"
    assert found["prediction_intervals"] == direct.predict_interval(DATA).tolist()


def test_the_command_asks_for_the_family_of_labels_and_else_reads_numbers(shell):
    def run(y):
        pd.DataFrame({"x": X, "y": y}).to_csv("rows.csv", index=False)
        return jf.run(jf.Call("regression", file="rows.csv", formula="y ~ x"))

    with pytest.raises(jf.InputError, match="'well' counts as a success"):
        run(["ill", "well"] * 3)
    with pytest.raises(jf.InputError, match="'absent'"):
        run([1, 2, 4, "absent", 3, 9])


def test_a_study_from_before_the_question_keeps_its_straight_line(shell):
    pd.DataFrame(DATA).to_csv("rows.csv", index=False)
    study = jf.Study("study.toml")
    study.add(jf.Call("regression", file="rows.csv", formula="y ~ x"))
    study.save()
    with pytest.raises(jf.InputError, match="two values"):
        study.run()
    study.path.write_text(study.path.read_text().replace('family = "auto"\n', ""))
    (result,) = jf.Study("study.toml").run()
    r_squared = np.corrcoef(X, DATA["y"])[0, 1] ** 2
    assert result.log_bf("x") == pytest.approx(jf.regression_from_stats(r_squared, 6, 1).log_bf10)
    assert "straight line" in result.summary()


def test_a_log_linear_report_counts_rows_and_not_cells(tmp_path):
    data = pd.DataFrame({"a": [*"xxxyyyx", None], "b": list("uvuvuvvu")})
    jf.log_linear(data).report(path := tmp_path / "report.md")
    assert "Rows used: 7. Rows left out: 1." in path.read_text("utf-8")
