import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import jeffreys as jf
from jeffreys import losses
from jeffreys.content.descriptives import descriptives
from jeffreys.linear.subsets import fits

CARS = pd.read_csv(Path(__file__).parents[3] / "examples" / "mtcars.csv")
CARS["kind"] = CARS.cyl.astype(str).astype("category")


def car_blocks():
    wt, hp = (CARS[name].to_numpy() - CARS[name].mean() for name in ("wt", "hp"))
    kind = np.array([[1, 0], [0, 1], [-1, -1]])[CARS.kind.cat.codes]
    return {"wt": wt, "kind": kind, "hp": hp, "wt:kind": wt[:, None] * kind, "wt:hp": wt * hp}


@pytest.mark.parametrize("model_prior", ["beta-binomial", "uniform"])
@pytest.mark.parametrize("keep", [(), ("hp",)])
def test_factors_and_interactions_agree_with_brute_force(brute_force, model_prior, keep):
    result = jf.regression("mpg ~ wt * (kind + hp)", CARS, model_prior=model_prior, keep=keep)
    plain = brute_force(CARS.mpg.to_numpy(), car_blocks(), keep, model_prior == "uniform")
    assert result.n_models == len(plain.models)
    for model, log_bf, probability in zip(
        plain.models, plain.log_bfs, plain.probabilities, strict=True
    ):
        assert result.log_bf(" + ".join(model) or "1") == approx(log_bf, abs=1e-8)
        assert result.probability(" + ".join(model) or "null") == approx(probability, abs=1e-8)
    overall = plain.log_odds_change(lambda m: "kind" in m, lambda m: "kind" not in m)
    assert result.log_inclusion_bf("kind") == approx(overall, abs=1e-8)
    matched = plain.log_odds_change(
        lambda m: "wt:kind" in m, lambda m: {"wt", "kind"} <= m and "wt:kind" not in m
    )
    assert result.log_inclusion_bf("kind:wt", matched=True) == approx(matched, abs=1e-8)
    names = {"hp": "hp", "kind[4]": "kind", "wt:hp": "wt:hp", "wt:kind[4]": "wt:kind"}
    for ours, theirs in names.items():
        one = result.posterior[ours]
        assert (one.mean(), one.sd()) == approx(plain.moments(theirs), rel=1e-7)
    assert result.posterior["kind[4]"].cdf(1.5) == approx(plain.cdf("kind", 1.5), abs=1e-8)


def test_the_posterior_over_thousands_of_models_keeps_its_digits(brute_force, simulated):
    data = simulated(40, 12)
    posterior = jf.regression("y ~ .", data, model_prior="uniform").posterior
    plain = brute_force(data.pop("y"), data, uniform=True)
    for name in ("x1", "x7"):
        assert (posterior[name].mean(), posterior[name].sd()) == approx(plain.moments(name), 1e-8)
        for x in (-0.1, 0.3):
            assert posterior[name].cdf(x) == approx(plain.cdf(name, x), abs=1e-8)
    quantile = posterior["x1"].estimate(losses.Pinball(0.9)).value
    assert plain.cdf("x1", quantile) == approx(0.9, abs=1e-8)


def test_walking_the_tree_in_pieces_changes_nothing(simulated, monkeypatch):
    data = simulated(50, 9)
    whole = jf.regression("y ~ . + x0:x1", data)
    moments = whole.posterior.mean(), whole.posterior.sd()
    monkeypatch.setattr(fits, "_NUMBERS_AT_ONCE", 600)
    pieces = jf.regression("y ~ . + x0:x1", data)
    assert pieces.space.values == approx(whole.space.values, abs=1e-9)
    assert pieces.posterior.mean() == approx(moments[0], rel=1e-8)
    assert pieces.posterior.sd() == approx(moments[1], rel=1e-8)


def test_draws_have_the_marginals_moments_and_spike():
    result = jf.regression("mpg ~ wt + hp + qsec + kind", CARS)
    draws = result.posterior.sample(40_000, rng=1)
    for name, values in draws.items():
        one = result.posterior[name]
        assert values.mean() == approx(one.mean(), abs=0.02 * one.sd())
        assert values.std() == approx(one.sd(), rel=0.03)
    assert np.mean(draws["hp"] != 0) == approx(result.inclusion_probability("hp"), abs=0.01)
    assert draws["kind[4]"] + draws["kind[6]"] + draws["kind[8]"] == approx(0, abs=1e-12)


def test_predictions_follow_from_the_mean_slopes():
    result = jf.regression("mpg ~ wt + kind", CARS)
    mean = result.posterior.mean()
    part = CARS.wt * mean["wt"] + [mean[f"kind[{level}]"] for level in CARS.kind]
    assert result.predict(CARS) == approx(CARS.mpg.mean() + part - part.mean())
    new = result.predict({"wt": [CARS.wt[0], None], "kind": ["6", "4"]})
    assert new == approx([result.predict(CARS)[0], np.nan], nan_ok=True)
    with pytest.raises(jf.InputError, match="'12'"):
        result.predict({"wt": [3], "kind": ["12"]})


def test_a_number_is_each_terms_prior_probability(brute_force, simulated):
    data = simulated(30, 3)
    result = jf.regression("y ~ .", data, model_prior=0.2)
    plain = brute_force(data.pop("y"), data)
    sizes = np.array([len(model) for model in plain.models])
    weights = np.exp(plain.log_bfs) * 0.2**sizes * 0.8 ** (3 - sizes)
    expected = weights @ ["x2" in model for model in plain.models] / weights.sum()
    assert result.inclusion_probability("x2") == approx(expected, abs=1e-8)
    assert result.effects().prior_probability.tolist() == approx([0.2] * 3)


def test_the_posterior_given_a_term_leaves_out_the_models_without_it():
    given = jf.regression("mpg ~ wt + hp + qsec", CARS, model_prior="uniform").posterior_given("hp")
    kept = jf.regression("mpg ~ wt + hp + qsec", CARS, model_prior="uniform", keep="hp").posterior
    assert given.mean() == approx(kept.mean())
    assert given["qsec"].cdf(0.4) == approx(kept["qsec"].cdf(0.4))


def test_the_descriptives_are_the_outcomes_and_the_predictors():
    observed = jf.regression("mpg ~ wt + am + kind", CARS).background().observed
    assert [row[0] for row in descriptives(observed).rows] == ["mpg", "wt", "am"]
    assert observed.predictors["am"] == approx(CARS.am.to_numpy(), abs=0, rel=1e-12)


def test_a_label_that_may_mean_missing_is_told():
    data = CARS.assign(kind=np.where(CARS.index % 4, "c" + CARS.cyl.astype(str), "NA"))
    for analysis in (jf.regression, jf.anova):
        assert "'NA' counts as a label" in analysis("mpg ~ kind", data).to_dict()["notices"][0]


def test_the_methods_name_the_kept_terms():
    methods = jf.regression("mpg ~ wt + hp", CARS, keep="wt").background().methods
    assert "the null model too, held wt." in str(methods)


def test_robustness_is_a_refit_at_each_scale():
    curve = jf.regression("mpg ~ wt + hp", CARS, keep="wt").robustness("hp", [0.2, 1.0])
    refits = [jf.regression("mpg ~ wt + hp", CARS, keep="wt", scale=r) for r in (0.2, 1.0)]
    assert curve.log_bf10 == approx([refit.log_bf("hp") for refit in refits])


@pytest.mark.parametrize("gap", [1e-5, 1e-8])
def test_nearly_collinear_columns_keep_their_digits(gap):
    data = CARS.assign(z=CARS.wt + gap * CARS.qsec)
    result = jf.regression("mpg ~ wt + z", data)
    # This difference is exact, so the two designs span the same space.
    exact = jf.regression("mpg ~ wt + z", data.assign(z=data.z - data.wt)).log_bf("wt + z")
    assert abs(result.log_bf("wt + z") - exact) <= min(result.error("wt + z"), 1e-8 * exact)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(-100, 100), st.sampled_from([0, 1e3, -1e6]), st.integers(0, 99))
def test_units_and_row_order_change_nothing(power, shift, seed):
    unit = 10.0**power
    moved = CARS.assign(wt=(CARS.wt + shift) * unit, mpg=CARS.mpg / unit)
    first = jf.regression("mpg ~ wt * hp", moved.sample(frac=1, random_state=seed)).effects()
    second = jf.regression("mpg ~ wt * hp", CARS).effects()
    assert first.log_inclusion_bf.tolist() == approx(second.log_inclusion_bf.tolist(), abs=1e-7)


def test_a_row_with_a_missing_value_leaves_every_model():
    holed = CARS.assign(hp=CARS.hp.where(CARS.index > 3), qsec=np.nan)
    result = jf.regression("mpg ~ wt + hp", holed)
    assert (result.n_used, result.n_dropped) == (28, 4)
    assert result.log_bf("wt") == approx(jf.regression("mpg ~ wt", CARS[4:]).log_bf("wt"))


def test_inclusion_factors_stay_finite_and_exact_beside_huge_ones(simulated):
    data = simulated(100_000, 4, slopes=(5,))
    result = jf.regression("y ~ .", data, model_prior="uniform")
    kept = jf.regression("y ~ .", data, model_prior="uniform", keep="x0")
    assert 1e4 < result.log_inclusion_bf("x0") < np.inf
    assert result.log_inclusion_bf("x3") == approx(kept.log_inclusion_bf("x3"), abs=1e-8)
    json.dumps(result.to_dict(), allow_nan=False)


def test_any_column_name_works():
    data = {"y (µm)": CARS.mpg, "null": CARS.wt, "a + b": CARS.hp}
    result = jf.regression("`y (µm)` ~ null + `a + b`", data)
    assert result.log_bf("null") == approx(jf.regression("mpg ~ wt", CARS).log_bf("wt"))
    assert result.log_bf(result.best) == result.models().log_bf[0]
    assert result.inclusion_probability("a + b") == result.inclusion_probability("`a + b`")
    assert "Nullmodell" in result.summary("de")


@pytest.mark.parametrize(
    ("formula", "changes", "message"),
    [
        ("mpg ~ wt + am + z", {"z": 1 - CARS.am}, "collinear: z follows exactly from am,"),
        ("mpg ~ wt + z", {"z": CARS.wt + 1e9}, "collinear: z follows exactly from wt"),
        ("mpg ~ wt + cyl + kind", {}, "collinear: kind follows exactly from cyl"),
        ("mpg ~ wt + hp + z", {"z": CARS.mpg * 3 - CARS.wt}, "perfect: mpg follows .* wt, z"),
        ("mpg ~ wt + z", {"z": 0.3}, "'z' is 0.3 in all"),
        ("mpg ~ wt + z", {"z": "a"}, "'z' has one level"),
        ("mpg ~ wt + z", {"z": np.inf}, "'z' is infinite"),
        ("mpg ~ wt + z", {"z": np.nan}, "'z' is missing in 32"),
        ("mpg ~ wt + z", {"z": [f"car {k}" for k in range(32)]}, "z alone takes 31"),
        ("mpg ~ kind * z", {"z": np.where(CARS.vs, "line", "V")}, "kind = '8' and z = 'line'"),
        ("mpg ~ wt + wt:hp", {}, "lacks hp"),
        ("mpg ~ 1", {}, "nothing to compare"),
    ],
)
def test_a_design_without_an_answer_is_named(formula, changes, message):
    with pytest.raises(jf.InputError, match=message):
        jf.regression(formula, CARS.assign(**changes))


def test_questions_without_an_answer_are_refused(simulated):
    result = jf.regression("mpg ~ wt * hp + am", CARS, keep="am")
    assert result.inclusion_probability("am") == 1
    for ask, message in [
        (lambda: result.log_bf("wt:hp"), "Add wt \\+ hp"),
        (lambda: result.log_bf("wtt"), "Did you mean 'wt'"),
        (lambda: result.log_inclusion_bf("am"), "Every model"),
        (lambda: jf.regression("y ~ .", simulated(300, 201)), "past the limit"),
        (lambda: jf.regression("mpg ~ wt", CARS, scale=0), "scale"),
        (lambda: jf.regression("mpg ~ wt", CARS, model_prior=1), "model_prior must be"),
        (lambda: jf.regression("mpg ~ wt", CARS, model_prior="flat"), "model_prior must be"),
        (lambda: jf.regression_from_stats(1, 20, 2), "perfect"),
        (lambda: jf.regression_from_stats(0.5, 4, 3), "outnumber"),
        (lambda: jf.regression_from_stats(1.2, 40, 3), "from 0 to 1"),
    ]:
        with pytest.raises(jf.InputError, match=message):
            ask()


def test_a_nearly_perfect_fit_has_the_classical_standard_error():
    """As R² nears one, 1 − s has the mean 2 (1 − R²)/(ν − 4), which widens the t a little."""
    noise = 1e-7 * CARS.qsec
    slope = jf.regression("y ~ wt", CARS.assign(y=2 * CARS.wt + noise)).posterior["wt"]
    classical = np.sqrt(np.polyfit(CARS.wt, noise, 1, cov=True)[1][0, 0])
    assert slope.sd() == approx(classical * np.sqrt(30 / 29 * (1 + 2 / 27)), rel=1e-6, abs=0)
