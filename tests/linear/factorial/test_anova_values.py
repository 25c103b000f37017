"""Bayes factors against the dense formula, and the two methods against each other."""

import numpy as np
import pytest

import jeffreys as jf
from jeffreys.linear.factorial import weighted_gram
from jeffreys.linear.factorial.absorbed import Absorbed
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.marginal_likelihood import integrate_over_g
from jeffreys.linear.factorial.reduced import reduce_design


def full_model(result, absorbed=None):
    """The largest model and the null model, by the method for unbalanced designs."""
    evidence = result.family.evidence
    reduced = reduce_design(
        evidence.design, Absorbed.of(evidence.design, (absorbed,) if absorbed else ())
    )
    scales = evidence.scales.of(evidence.design.terms)
    models = evidence.design_terms(np.repeat([[True], [False]], len(result.terms), axis=1))
    return [Likelihood(reduced, model, scales) for model in models]


def assert_close(result, model, expected, tolerance=1e-8):
    assert result.log_bf(model) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("drop", [0, 5])
@pytest.mark.parametrize("random", [(), ("b",)])
def test_two_factors_are_exact(dense, crossed, drop, random):
    data = crossed(a=2, b=3, trial=3, drop=drop)
    result = jf.anova("y ~ a + b", data, random=random, fixed_scale=0.8, random_scale=0.6)
    assert result.method == "quadrature"
    for model in ("a", "b", "a + b"):
        assert_close(result, model, dense(data, model, random, scales=(0.8, 0.6)).log_bf())
        assert 0 < result.error(model) < 1e-8


@pytest.mark.parametrize("drop", [0, 2])
def test_a_slope_and_its_subject(dense, crossed, drop):
    data = crossed(s=3, a=2, trial=2, drop=drop, seed=1)
    result = jf.anova("y ~ a", data, subject="s")
    assert result.kept == ["s", "s:a"]
    with_a, without = (
        dense(data, m, "s").log_bf(step=0.6, high=13) for m in ("a + s + s:a", "s + s:a")
    )
    assert_close(result, "a", with_a - without, 1e-5 + 4 * result.error("a"))


def test_covariates_share_one_g(dense, example):
    data = example("mtcars")
    result = jf.anova("mpg ~ cyl * wt + hp", data, covariates=["wt", "hp"])
    for model in ("wt + hp", "cyl + wt + hp + cyl:wt"):
        assert_close(result, model, dense(data, model, (), ["wt", "hp"], y="mpg").log_bf(high=22))


def test_a_kept_term_is_in_the_null_model(example):
    data = example("toothgrowth")
    kept, free = (jf.anova("len ~ supp * dose", data, keep=keep) for keep in ("dose", ()))
    assert kept.n_models == 3
    assert_close(kept, "supp + supp:dose", free.log_bf("supp * dose", against="dose"))


@pytest.mark.parametrize("table_limit", [0, 2**23])
@pytest.mark.parametrize(
    ("levels", "formula", "options", "model"),
    [
        ({"s": 5, "a": 2, "b": 3}, "a * b", {}, "a + b + a:b + s + s:a + s:b"),
        ({"s": 4, "a": 2, "b": 2, "t": 3}, "a * b", {}, "a + b + a:b + s + s:a + s:b + s:a:b"),
        ({"s": 30, "a": 3}, "c * a", {}, "c + a + c:a + s"),
        (
            {"s": 30, "a": 3},
            "a * x + w",
            {"covariates": ["x", "w"], "random_slopes": False},
            "a + x + w + a:x + s",
        ),
        ({"s": 5, "i": 4, "a": 2}, "a", {"random": "i"}, "a + s + s:a + i + i:a"),
    ],
)
def test_the_reduced_likelihood_is_the_dense_one(
    dense, crossed, monkeypatch, table_limit, levels, formula, options, model
):
    monkeypatch.setattr(weighted_gram, "_LARGEST_TABLE", table_limit)
    data = crossed(**levels, drop=5).assign(c=lambda table: table.s % 3)
    result = jf.anova(f"y ~ {formula}", data, subject="s", rtol=0.1, **options)
    whole = dense(data, model, ["s", "i"], ["x", "w"])
    points = np.random.default_rng(0).normal(0, 3, (20, len(whole.terms)))
    # The covariates' g stands where their first term does.
    order = [0, 2, 1] if "covariates" in options else slice(None)
    for absorbed in ("s", None):
        ours = full_model(result, absorbed)[0].log_density(points[:, order])
        assert ours == pytest.approx(whole.log_density(points), abs=1e-8)


def latin_square(crossed):
    return crossed(r=4, c=4).assign(a=lambda table: (table.r + table.c) % 4)


@pytest.mark.parametrize(
    ("make", "formula", "options"),
    [
        (lambda crossed, _: latin_square(crossed), "y ~ r + c + a", {"random": ["r", "c"]}),
        (lambda _, example: example("npk"), "yield ~ N * P * K", {"subject": "block"}),
        (lambda _, example: example("co2"), "uptake ~ Type * conc", {"subject": "Plant"}),
        (lambda crossed, _: crossed(s=8, i=6, a=2), "y ~ a", {"subject": "s", "random": "i"}),
        (lambda crossed, _: crossed(a=4, b=3, t=2), "y ~ a * b", {"random": ["a", "b"]}),
        (
            lambda crossed, _: crossed(s=12, t=3).assign(
                k=lambda d: d.s // 3, a=lambda d: d.s // 6
            ),
            "y ~ a",
            {"subject": "s", "random": "k"},
        ),
        (
            lambda crossed, _: crossed(s=8, i=6).assign(a=lambda d: (d.s + d.i) % 2),
            "y ~ a",
            {"subject": "s", "random": "i"},
        ),
    ],
    ids=["Latin square", "confounded", "mixed", "crossed", "all random", "nested", "lists"],
)
def test_balanced_designs_agree_by_both_methods(crossed, example, make, formula, options):
    result = jf.anova(formula, make(crossed, example), **options)
    assert result.method == "quadrature"
    assert result.space.errors.max() < 1e-8
    full, null = (
        integrate_over_g(m, 4e-4, 0).log_bf for m in full_model(result, options.get("subject"))
    )
    error = np.hypot(full.error, null.error)
    assert result.space.values[-1] == pytest.approx(full.log - null.log, abs=4 * error + 1e-8)


@pytest.mark.parametrize("scale", [0.5, 0.02])
def test_an_effect_or_its_slope_make_two_peaks(crossed, scale):
    data = crossed(s=3, a=6, t=4, seed=2)
    data["y"] += 3 * np.sin(5 * data.a)
    result = jf.anova("y ~ a", data, subject="s", fixed_scale=scale)
    full, null = (integrate_over_g(model, 4e-4, 0).log_bf for model in full_model(result, "s"))
    assert_close(result, "a", full.log - null.log, 4 * np.hypot(full.error, null.error))


def test_nearly_confounded_factors_make_two_peaks(dense):
    rng = np.random.default_rng(3)
    a = np.repeat(np.arange(6), 4)
    b = np.where(np.isin(np.arange(24), [0, 4, 8, 12, 16]), a + 1, a)
    y = 8 * rng.normal(size=6)[a] + rng.normal(size=24)
    y[a != b] = (y[a != b] + y[np.flatnonzero(a != b) + 5]) / 2
    data = {"a": a, "b": b, "c": np.arange(24) % 2, "y": y}
    result = jf.anova("y ~ a + b + c", data, fixed_scale=0.2)
    expected = dense(data, "a + b + c", scales=[0.2]).log_bf(step=0.6, high=11)
    assert_close(result, "a + b + c", expected, 4 * result.error("a + b + c") + 1e-4)


def test_reported_errors_cover_true_ones(example):
    """Forty sets of scrambles, against the exact value of a balanced design."""
    result = jf.anova("Y ~ V * N", example("oats"), subject="B", random_slopes=False, keep="V + N")
    full, _ = full_model(result, "B")
    exact = jf.anova("Y ~ V * N + B", example("oats"), random="B").log_bf("V * N + B")
    values, errors = np.transpose([integrate_over_g(full, 1e-3, seed).log_bf for seed in range(40)])
    assert np.mean(np.abs(values - exact) < 2 * errors) >= 0.9
    assert np.sqrt(np.mean((values - exact) ** 2)) < 1e-3
    assert np.ptp(values) > 0


def test_rtol_asks_for_more(example):
    data = example("genotype")
    rough, fine = (jf.anova("Wt ~ Litter * Mother", data, rtol=rtol) for rtol in (None, 5e-5))
    model = "Litter * Mother"
    assert fine.error(model) < 5e-5 < rough.error(model) < 1e-3
    assert_close(rough, model, fine.log_bf(model), 4 * rough.error(model))


@pytest.mark.parametrize("drop", [0, 4])
def test_rows_labels_terms_and_units_move_no_digit(crossed, drop):
    data = crossed(s=6, a=2, b=3, drop=drop)
    other = data.sample(frac=1, random_state=1).assign(
        s=lambda d: [f"p{7 * s % 6}{s}" for s in 5 - d.s],
        a=lambda d: 1 - d.a,
        b=lambda d: (d.b + 1) % 3,
        y=lambda d: 1e200 * (3 - d.y),
    )
    first, second = (
        jf.anova("y ~ a * b", data, subject="s"),
        jf.anova("y ~ b * a", other, subject="s"),
    )
    for model in ("a", "b", "a + b", "a * b"):
        assert_close(second, model, first.log_bf(model))


@pytest.mark.parametrize("drop", [0, 3])
def test_a_huge_effect_leaves_the_others_their_digits(crossed, drop):
    data = crossed(a=2, b=3, t=4, drop=drop)
    large, huge = (
        jf.anova("y ~ a + b", data.assign(y=data.y + size * data.a)) for size in (1e4, 1e7)
    )
    assert huge.log_inclusion_bf("b") == pytest.approx(large.log_inclusion_bf("b"), abs=1e-5)
    assert huge.log_bf("a") - large.log_bf("a") == pytest.approx(
        (len(data) - 3) * np.log(1e3), abs=0.01
    )


def test_many_subjects_agree_by_both_methods():
    rng = np.random.default_rng(4)
    s, a, _ = np.indices((3000, 2, 10)).reshape(3, -1)
    y = rng.normal(size=3000)[s] + (0.05 + rng.normal(size=3000)[s]) * a + rng.normal(size=len(s))
    result = jf.anova("y ~ a", {"s": s, "a": a, "y": y}, subject="s")
    full, null = (integrate_over_g(model, 4e-4, 0).log_bf for model in full_model(result, "s"))
    assert result.error("a") < 1e-8
    assert_close(result, "a", full.log - null.log, 4 * np.hypot(full.error, null.error))


def test_nearly_collinear_covariates_keep_their_digits(crossed):
    data = crossed(a=3, t=8)
    plain, near = (
        jf.anova("y ~ a + x + w", table, covariates=["x", "w"])
        for table in (data, data.assign(w=data.x + 1e-7 * data.w))
    )
    assert_close(near, "a + x + w", plain.log_bf("a + x + w"), 1e-7)


def test_two_unequal_groups_are_a_t_test(example):
    data = example("toothgrowth")[7:]
    expected = jf.ttest(data.len[data.supp == "OJ"], data.len[data.supp == "VC"]).log_bf10
    assert_close(jf.anova("len ~ supp", data), "supp", expected)


@pytest.mark.parametrize("rows", [4, 5])
def test_the_error_covers_rounding_in_a_close_fit(rows):
    a = np.arange(rows) % 2
    y = 1e7 * a + np.sin(np.arange(rows))
    result = jf.anova("y ~ a", {"a": a, "y": y})
    expected = jf.ttest(y[a == 1] - 1e7, y[a == 0], mu=-1e7).log_bf10
    assert_close(result, "a", expected, result.error("a"))
    assert result.error("a") < 1e-8 * expected


def test_three_effects_or_their_slopes_make_eight_peaks(crossed):
    """A search that swaps one effect for its slope at a time misses some of them."""
    data = crossed(s=2, a=2, b=2, t=2)
    data["y"] += 50 * (2 * data.a - 3 * data.b + 5 * (data.a ^ data.b))
    result = jf.anova("y ~ a * b", data, subject="s", fixed_scale=0.01)
    full, null = (integrate_over_g(model, 2e-3, 0).log_bf for model in full_model(result, "s"))
    assert_close(result, "a * b", full.log - null.log, 4 * np.hypot(full.error, null.error))
