"""How a design is read off the data, and what is refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jeffreys as jf


def test_the_result_says_what_is_within_and_between(example):
    result = jf.anova("uptake ~ Type * conc", example("co2"), subject="Plant")
    assert (result.within, result.between, result.n_subjects) == (["conc"], ["Type"], 12)
    assert result.to_dict()["within"] == ["conc"]
    assert "within subjects   conc" in result.summary()
    assert "Zwischensubjektfaktoren: Type" in result.background().methods.render("de")


@pytest.mark.parametrize(
    ("file", "formula", "options", "kept"),
    [
        ("sleep", "extra ~ group", {"subject": "ID"}, ["ID"]),
        ("oats", "Y ~ V * N", {"subject": "B"}, ["B", "B:V", "B:N"]),
        ("oats", "Y ~ N", {"subject": "B"}, ["B", "B:N"]),
        ("oats", "Y ~ N", {"random": "B"}, ["B", "B:N"]),
        ("oats", "Y ~ N", {"subject": "B", "random_slopes": False}, ["B"]),
        ("oats", "Y ~ N + B", {"random": "B"}, []),
        ("npk", "yield ~ N + P", {"subject": "block"}, ["block", "block:N", "block:P"]),
        ("npk", "yield ~ N + P + K", {"subject": "block"}, ["block"]),
    ],
)
def test_slopes_that_the_data_can_tell_from_the_residual(example, file, formula, options, kept):
    assert jf.anova(formula, example(file), **options).kept == kept


def test_missing_values_leave_every_model_alike(example):
    data = example("toothgrowth").assign(unused=np.nan)
    data.loc[3, "len"], data.loc[20, "dose"], data.loc[41, "supp"] = np.nan, np.nan, None
    result = jf.anova("len ~ supp * dose", data)
    assert (result.n_used, result.n_dropped) == (57, 3)
    alone = jf.anova("len ~ supp", data.drop([3, 20, 41]))
    assert result.log_bf("supp") == pytest.approx(alone.log_bf("supp"), abs=1e-8)


def test_any_frame_name_level_and_offset(example):
    data = example("toothgrowth")
    expected = jf.anova("len ~ supp * dose", data).log_inclusion_bf("supp:dose")
    renamed = {
        "Länge (µm)": np.round(10 * data.len).astype(int) + 10**9,
        "C": pd.Categorical(data.supp, ["OJ", "Tea", "VC"]),
        "mg/day": data.dose,
    }
    result = jf.anova("`Länge (µm)` ~ C * `mg/day`", renamed)
    assert result.log_inclusion_bf("`mg/day`:C") == pytest.approx(expected, abs=1e-8)
    polars = jf.anova("len ~ supp * dose", pl.DataFrame(data.to_dict("list")))
    assert polars.log_inclusion_bf("supp:dose") == expected


def test_the_call_in_the_report_repeats_the_digits(example):
    data = example("genotype")
    result = jf.anova("Wt ~ Litter * Mother", data, rng=np.random.default_rng(5), fixed_scale=0.7)
    again = eval(result.background().code.source, {"jf": jf, "data": data})
    assert again.log_bf("Litter * Mother") == result.log_bf("Litter * Mother")
    assert sum(map(len, result.background().observed.groups.values())) == 61


def test_inclusion_is_finite_where_the_factor_overflows(crossed):
    data = crossed(a=2, b=3, t=200)
    result = jf.anova("y ~ a * b", data.assign(y=data.y + 1e3 * data.a))
    assert 710 < result.log_inclusion_bf("a") < np.inf
    assert result.inclusion_probability("a") == 1


def changed(**columns):
    return lambda data: data.assign(**columns)


@pytest.mark.parametrize(
    ("formula", "change", "options", "message"),
    [
        ("a + b", changed(b="same"), {}, "'b' has one level"),
        ("a + x", None, {}, "'x' looks continuous.*covariates"),
        ("a + age", changed(age=lambda d: 20 + d.s**2), {"subject": "s"}, "'age' looks continuous"),
        ("a + c", changed(c=lambda d: 1 - d.a), {}, "collinear: c follows exactly from a"),
        ("b + c", changed(c=lambda d: d.b == 0), {}, "collinear: c follows exactly from b"),
        ("b + x", changed(x=lambda d: d.b**2), {"covariates": "x"}, "collinear: x .* from b"),
        ("x + w", changed(w=lambda d: 3 * d.x + 1), {"covariates": ["x", "w"]}, "w .* from x"),
        ("a + c", changed(c=lambda d: "p" + d.s.astype(str)), {"subject": "s"}, "'s' and 'c'"),
        ("a * b * s", None, {}, "as many parameters as there are rows .* a:b:s"),
        ("a * b * s", None, {"random": "s"}, "as many parameters as there are rows"),
        ("a * b * s", lambda d: d[1:], {"random": "s"}, "as many parameters as there are rows"),
        ("a + b", changed(y=lambda d: 0.1 * d.a + 0.7 * d.b), {}, "fit is perfect: y .* a, b"),
        ("a + b", lambda d: d[1:].assign(y=1e6 + 0.1 * d.a), {}, "fit is perfect: y .* a"),
        ("a", lambda d: d[1:].assign(y=0.1 * d.a + d.s), {"subject": "s"}, "fit is perfect"),
        ("a * b", lambda d: d[(d.a == 0) | (d.b < 2)], {}, "a:b .* a = '1' and b = '2'.* a \\+ b"),
        ("c * s", changed(c=lambda d: d.s % 2), {"random": "s"}, "'c' does not vary within s"),
        ("x * s", changed(x=lambda d: d.s**2), {"random": "s", "covariates": "x"}, "'x' does not"),
        ("a * b * s * x * w * c", changed(c=1), {}, "more than 16,384 models"),
        ("a:b", None, {}, "lacks a"),
        ("a", changed(s=range(48)), {"subject": "s"}, "Each level of 's' has a single row"),
        ("a + s", None, {"subject": "s"}, "leave it out of the formula"),
        ("a", None, {"subject": "ss"}, "Did you mean 's'"),
        ("a", None, {"subject": ["s"]}, "subject must be a column's name"),
        ("a", None, {"subject": "y"}, "'y' is the outcome"),
        (
            "a",
            None,
            {"covariates": "x"},
            "'x' is in covariates=, but not on the right of the formula",
        ),
        ("a + x", None, {"covariates": "x", "random": "x"}, "both random= and covariates="),
        ("a", None, {"keep": "a"}, "nothing to compare"),
        ("a", None, {"fixed_scale": 0}, "fixed_scale must be positive"),
        ("a", None, {"random_scale": [1, 2]}, "random_scale must be one number"),
        ("a", None, {"random_slopes": "no"}, "True or False"),
        ("a", None, {"rtol": -1}, "rtol must be"),
        ("a", changed(y=np.inf), {}, "'y'"),
        ("a", changed(y=2.5), {}, "'y' is 2.5 in all"),
    ],
)
def test_bad_input_is_named(crossed, formula, change, options, message):
    data = crossed(s=8, a=2, b=3)
    with pytest.raises(jf.InputError, match=message):
        jf.anova(f"y ~ {formula}", change(data) if change else data, **options)


def test_many_numbers_are_a_factor_only_if_they_look_planned():
    rng = np.random.default_rng(0)
    codes, y = rng.integers(0, 40, 2000), rng.normal(size=2000)
    expected = jf.anova("y ~ a", {"a": codes, "y": y}).log_bf("a")
    with pytest.raises(jf.InputError, match="looks continuous"):
        jf.anova("y ~ a", {"a": 18 + codes, "y": y})
    declared = jf.anova("y ~ a", {"a": pd.Categorical(18 + codes), "y": y})
    assert declared.log_bf("a") == pytest.approx(expected)


def test_sizes_past_the_limits(crossed):
    with pytest.raises(jf.InputError, match="'a' has 1,001 levels"):
        jf.anova("y ~ a", crossed(a=1001, t=2))
    with pytest.raises(jf.InputError, match=r"1,599 parameters.*largest term is a:b"):
        jf.anova("y ~ a * b", crossed(a=40, b=40, t=2, drop=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((-1, 10, 3), "f must be zero or more"),
        ((np.inf, 10, 3), "f must be zero or more"),
        ((np.nan, 10, 3), "F is missing"),
        ((2, 1, 3), "n_per_group must be at least 2"),
        ((2, 10, 1), "groups must be at least 2"),
        ((2, 10.5, 3), "whole number"),
        (([1, 2], [5, 6, 7], 3), "do not line up"),
    ],
)
def test_bad_statistics_are_named(arguments, message):
    with pytest.raises(jf.InputError, match=message):
        jf.anova_from_stats(*arguments)
