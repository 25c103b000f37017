"""Formulas that leave out a lower term, and random factors within one another."""

import numpy as np
import pandas as pd
import pytest

import jeffreys as jf
from jeffreys.linear.factorial.absorbed import Absorbed, best_to_absorb
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.reduced import reduce_design


@pytest.mark.parametrize("drop", [0, 3])
@pytest.mark.parametrize("random", [(), ("b",)])
def test_one_factor_within_another(dense, crossed, drop, random):
    data = crossed(a=2, b=3, t=3, drop=drop)
    result = jf.anova("y ~ a / b", data, random=random)
    assert (result.method, result.terms) == ("quadrature", ("a", "a:b"))
    whole = dense(data, "a + a:b", random, nesting={"a:b": "a"})
    assert result.log_bf("a / b") == pytest.approx(whole.log_bf(step=0.4), abs=1e-6)


@pytest.mark.parametrize("drop", [0, 3])
def test_nested_random_levels_may_have_any_labels(crossed, drop):
    data = crossed(a=2, b=4, t=3, drop=drop)
    again, own = (
        jf.anova("y ~ a / b", rows, random="b")
        for rows in (data, data.assign(b=data.b + 4 * data.a))
    )
    assert again.log_bf("a / b") == pytest.approx(own.log_bf("a / b"), abs=1e-9)
    assert again.predict(data) == pytest.approx(own.predict(data.assign(b=data.b + 4 * data.a)))
    # The rooms of two methods are different rooms, so their means are not paired.
    means = data.groupby(["a", "b"]).y.mean()
    assert again.post_hoc("a").log_bf10[0] == pytest.approx(jf.ttest(means[0], means[1]).log_bf10)


@pytest.mark.parametrize(
    ("formula", "model", "nesting"),
    [("x + x:a", "x + x:a", {}), ("a / x", "a + a:x", {"a:x": "a"})],
)
def test_slopes_by_level(dense, crossed, formula, model, nesting):
    data = crossed(a=3, t=6, drop=2)
    result = jf.anova(f"y ~ {formula}", data, covariates="x")
    whole = dense(data, model, covariates=["x"], nesting=nesting)
    assert result.log_bf(model) == pytest.approx(whole.log_bf(step=0.4), abs=1e-6)
    assert ("at its mean" in str(result).replace("\n", " ")) == (not nesting)


def test_nested_fixed_effects_sum_to_zero_within_each_level(crossed):
    data = crossed(a=2, b=3, t=40)
    data["y"] = data.y / 20 + np.array([[0, 1, 5], [9, 4, 2]])[data.a, data.b]
    result = jf.anova("y ~ a / b", data)
    effects = [[result.posterior[f"a:b[{a}, {b}]"].mean() for b in range(3)] for a in range(2)]
    cells = data.groupby(["a", "b"]).y.mean().unstack().to_numpy()
    assert effects == pytest.approx(cells - cells.mean(axis=1, keepdims=True), abs=1e-3)
    assert result.predict(data) == pytest.approx(cells[data.a, data.b], abs=1e-3)


@pytest.mark.parametrize(
    ("formula", "kept"), [("a / b", "s s:a s:a:b"), ("group / b", "s s:b"), ("group / x", "s s:x")]
)
def test_subjects_get_slopes_for_nested_terms(crossed, formula, kept):
    data = crossed(s=6, a=2, b=2, t=2).assign(group=lambda d: d.s % 2)
    options = {"covariates": "x"} if "x" in formula else {}
    assert jf.anova(f"y ~ {formula}", data, subject="s", rtol=0.1, **options).kept == kept.split()


def test_rooms_that_differ_are_no_evidence_for_their_method(crossed):
    data = crossed(a=2, b=8, t=5)
    data["y"] += 3 * np.sin(2.0 * data.b + 3 * data.a)
    nested = jf.anova("y ~ a / b", data, random="b")
    added = jf.anova("y ~ a + b", data.assign(b=data.b + 8 * data.a), random="b")
    assert nested.log_inclusion_bf("a") == pytest.approx(added.log_inclusion_bf("a"))
    assert nested.log_inclusion_bf("a") < 0
    kept = jf.anova("y ~ a / b", data, random="b", keep="a:b")
    assert kept.log_bf("a") == pytest.approx(added.log_bf("a + b") - added.log_bf("b"))


def test_nested_fixed_levels_need_shared_labels(crossed):
    data = crossed(a=2, b=3, t=3).assign(b=lambda d: d.b + 3 * d.a)
    with pytest.raises(jf.InputError, match="list 'b' in random"):
        jf.anova("y ~ a / b", data)


def pupils(schools, classes, size):
    rng = np.random.default_rng(schools)
    school_of = np.repeat(np.arange(schools), rng.integers(1, classes + 1, schools))
    c = np.repeat(np.arange(len(school_of)), rng.integers(2, size + 1, len(school_of)))
    s, a = school_of[c], rng.integers(2, size=len(c))
    y = rng.normal(size=schools)[s] + rng.normal(size=len(school_of))[c] + rng.normal(size=len(c))
    return pd.DataFrame({"s": s, "c": c, "a": a, "y": y + 0.1 * a})


@pytest.mark.parametrize("absorbed", [("s",), ("c",), ()])
def test_classes_are_absorbed_with_their_schools(dense, absorbed):
    data = pupils(5, 4, 7)
    evidence = jf.anova("y ~ a", data, random=["s", "c"], rtol=0.5).family.evidence
    design = evidence.design
    reduced = reduce_design(design, Absorbed.of(design, absorbed))
    ours = Likelihood(reduced, np.ones(5, bool), evidence.scales.of(design.terms))
    points = np.random.default_rng(0).normal(0, 2, (10, 5))
    whole = dense(data, "a + s + s:a + c + c:a", ["s", "c"])
    assert ours.log_density(points) == pytest.approx(whole.log_density(points), abs=1e-8)


def test_thousands_of_schools_are_within_the_limits():
    result = jf.anova("y ~ a", pupils(2000, 3, 5), random=["s", "c"], random_slopes=False)
    assert len(best_to_absorb(result.family.design).within_units) == 2
    assert result.error("a") < 1e-3
