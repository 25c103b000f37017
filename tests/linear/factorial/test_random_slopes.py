"""Random slopes of covariates."""

import numpy as np
import pytest

import jeffreys as jf
from jeffreys.linear.factorial.absorbed import Absorbed
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.reduced import reduce_design


@pytest.mark.parametrize(
    ("levels", "formula", "options", "kept"),
    [
        ({"s": 6, "t": 3}, "x", {}, "s s:x"),
        ({"s": 6, "t": 3}, "x", {"random_slopes": False}, "s"),
        ({"s": 6, "t": 2}, "x", {}, "s"),
        ({"s": 6, "t": 3}, "age", {}, "s"),
        ({"s": 6, "t": 4}, "group * x", {}, "s s:x"),
        ({"s": 6, "a": 2, "t": 3}, "a * x", {}, "s s:a s:x s:a:x"),
        ({"s": 6, "a": 2, "t": 2}, "a * x", {}, "s s:a s:x"),
        ({"s": 6, "a": 2, "b": 2}, "a + b + x", {}, "s s:a s:b"),
        ({"s": 5, "i": 4}, "x", {"random": "i"}, "s s:x i i:x"),
    ],
)
def test_slopes_that_leave_a_residual(crossed, levels, formula, options, kept):
    data = crossed(**levels).assign(group=lambda d: d.s % 2, age=lambda d: 20 + d.s**2)
    covariate = "age" if "age" in formula else "x"
    result = jf.anova(
        f"y ~ {formula}", data, subject="s", covariates=covariate, rtol=0.1, **options
    )
    assert result.kept == kept.split()


@pytest.mark.parametrize("absorbed", ["s", "i", None])
@pytest.mark.parametrize("discrete", [False, True])
def test_the_likelihood_is_the_dense_one(dense, crossed, absorbed, discrete):
    """Discrete values leave some subjects a single x in a condition, and share patterns."""
    data = crossed(s=14, a=2, i=3, drop=6)
    data["x"] = 50 + (data.i % 2 if discrete else data.x + data.s / 5)
    result = jf.anova("y ~ a * x", data, subject="s", random="i", covariates="x", rtol=0.5)
    evidence = result.family.evidence
    terms = evidence.design.terms
    reduced = reduce_design(
        evidence.design, Absorbed.of(evidence.design, (absorbed,) if absorbed else ())
    )
    likelihood = Likelihood(reduced, np.ones(len(terms), bool), evidence.scales.of(terms))
    whole = dense(data, " + ".join(["a", "x", "a:x", *result.kept]), ["s", "i"], ["x"])
    assert "s:a:x" in whole.terms
    points = np.random.default_rng(0).normal(0, 2, (10, len(whole.terms)))
    # The fixed slopes' g stands where their first term does.
    ours = np.insert(points[:, :-1], 1, points[:, -1], axis=1)
    assert likelihood.log_density(ours) == pytest.approx(whole.log_density(points), abs=1e-8)


def test_the_bayes_factor_is_the_dense_one(dense, crossed):
    data = crossed(s=4, t=4).assign(y=lambda d: d.y + d.s * d.x)
    result = jf.anova("y ~ x", data, subject="s", covariates="x")
    with_x, without = (
        dense(data, model, "s", "x").log_bf(step=0.6, high=14)
        for model in ("x + s + s:x", "s + s:x")
    )
    assert result.log_bf("x") == pytest.approx(with_x - without, abs=4 * result.error("x") + 1e-4)


def test_a_slope_in_the_formula_is_tested_like_any_term(crossed):
    data = crossed(s=5, t=6).assign(y=lambda d: d.y + d.s * d.x)
    stated = jf.anova("y ~ x * s", data, random="s", covariates="x")
    kept = jf.anova("y ~ x", data, subject="s", covariates="x")
    assert stated.log_inclusion_bf("x:s") > 3
    mean = stated.posterior.mean()
    slope = np.diff(stated.predict({"x": [0, 1], "s": [4, 4]}))
    assert slope == pytest.approx([mean["x"] + mean["x:s[4]"]])
    alone = stated.factor("x * s").posterior["x"]
    assert kept.factor("x").posterior["x"].mean() == pytest.approx(
        alone.mean(), abs=0.02 * alone.sd()
    )


def test_slopes_that_differ_are_no_evidence_for_a_mean_slope():
    rng = np.random.default_rng(1)
    s, x = np.indices((24, 15)).reshape(2, -1)
    slopes = rng.normal(size=24)
    slopes += 0.25 - slopes.mean()
    data = {"s": s, "x": x, "y": slopes[s] * (x - 7) / x.std() + rng.normal(size=360)}
    with_slopes, without = (
        jf.anova("y ~ x", data, subject="s", covariates="x", random_slopes=slopes).log_bf("x")
        for slopes in (True, False)
    )
    assert with_slopes < 0 < np.log(3) < without
