"""Each kind of fault that users of similar tools have met, across the analyses it can reach.

Every analysis is a function of one table here, so that a change to the table tests them all.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special, stats

import jeffreys as jf
from jeffreys import likelihoods, priors
from jeffreys.cli import main
from jeffreys.errors import NoAnswerWarning

TEETH = pd.read_csv(Path(__file__).parents[1] / "examples" / "toothgrowth.csv")
ROW = np.arange(60)
TABLE = {
    "y": np.round(TEETH["len"].to_numpy() * 10),
    "x": ROW * 37.0 % 101,
    "group": np.where(TEETH["supp"] == "OJ", "a", "b"),
    "dose": TEETH["dose"].to_numpy(),
    "subject": ROW % 30,
    "hit": (ROW * ROW % 7 < 2) * 1.0,
    "all": np.zeros(60),
}
GROUPS = {"group": "group", "levels": ["a", "b"]}


def framed(test, **options):
    return lambda table: jf.on_frame(test, table, **options).log_bf10


def grouped(test, **options):
    return lambda table: jf.by_group(test, table, by="all", **options)["log_bf10"][0]


def stepwise(test, **options):
    return lambda table: jf.sequential(test, table, **options).log_bf10[-1]


def arms(table):
    first = np.asarray(table["group"]) == "a"
    return np.asarray(table["y"])[first], np.asarray(table["y"])[~first]


def doors(name, test, **options):
    return {
        f"{name} {door.__name__}": door(test, **options) for door in (framed, grouped, stepwise)
    }


# Those of the measurement y, whose unit cannot matter.
OF_VALUES = {
    "ttest": lambda table: jf.ttest(*arms(table)).log_bf10,
    "pearson": lambda table: jf.correlation(table["x"], table["y"]).log_bf10,
    "matrix": lambda table: jf.correlation_matrix(table, columns=["x", "y"])["x", "y"].log_bf10,
    "regression": lambda table: jf.regression("y ~ x + group", table).log_bf("x + group"),
    "anova": lambda table: jf.anova("y ~ group", table).log_bf("group"),
    "ancova": lambda table: jf.anova("y ~ group + x", table, covariates="x").log_bf("x"),
    **doors("ttest", jf.ttest, value="y", group="group"),
    **doors("paired", jf.ttest, value="y", group="group", subject="subject"),
    **doors("pearson", jf.correlation, x="x", y="y"),
}
EVERY = {
    **OF_VALUES,
    **doors("kendall", jf.correlation, x="x", y="y", method="kendall"),
    **doors("proportion", jf.proportion, value="hit"),
    **doors("ab_test", jf.ab_test, value="hit", **GROUPS),
    **doors("rates", jf.rates, count="hit", exposure="y", **GROUPS),
    **doors("contingency", jf.contingency, rows="group", columns="hit"),
    **doors("multinomial", jf.multinomial, category="hit"),
}
ONE_SIDED = {
    "ttest": lambda sign, **side: jf.ttest_from_stats(sign * 60, 3000, **side),
    "informed": lambda sign, **side: jf.ttest_from_stats(
        sign * 60, 3000, prior=priors.Normal(0, 1), **side
    ),
    "pearson": lambda sign, **side: jf.correlation_from_stats(sign * 0.9, 3000, **side),
    "kendall": lambda sign, **side: jf.correlation_from_stats(
        sign * 0.9, 3000, method="kendall", **side
    ),
    "proportion": lambda sign, **side: jf.proportion(2000 + sign * 1900, 4000, **side),
    "ab_test": lambda sign, **side: jf.ab_test(
        1000 + sign * 900, 2000, 1000 - sign * 900, 2000, **side
    ),
    "rates": lambda sign, **side: jf.rates(2000 + sign * 1900, 7, 2000 - sign * 1900, 7, **side),
    "contingency": lambda sign, **side: jf.contingency([[1900, 9], [9, 1900]][::sign], **side),
    "meta_analysis": lambda sign, **side: jf.meta_analysis(
        sign * np.array([0.5, 0.51]), 0.01, **side
    ).factor("fixed H1"),
}


def across(analyses):
    return pytest.mark.parametrize("analysis", analyses.values(), ids=analyses)


def close(value):
    return pytest.approx(value, rel=1e-8, abs=1e-8)


def rows(table, chosen):
    return {name: column[chosen] for name, column in table.items()}


@across(ONE_SIDED)
def test_overflow(analysis):
    result = analysis(1)
    assert 710 < result.log_bf10 < np.inf
    assert (result.posterior_probability(), result.bf01) == (1, pytest.approx(0, abs=1e-300))
    assert result.to_dict()["bf10"] is None
    assert "∞" not in result.describe()


@across(ONE_SIDED)
def test_one_sided_and_direction(analysis):
    both, up, down = (analysis(1, alternative=a).log_bf10 for a in ("two-sided", "greater", "less"))
    assert np.logaddexp(up, down) - np.log(2) == close(both)
    assert -20 < down < 0
    assert analysis(-1, alternative="greater").log_bf10 == close(down)


def test_a_meta_analysis_takes_a_side_through_every_door(capsys):
    studies = {"effects": [-0.1, 0.3], "standard_errors": [0.1, 0.2], "all": [0, 0]}
    expected = jf.meta_analysis([0.1, -0.3], [0.1, 0.2], alternative="greater")
    columns = {"effects": "effects", "standard_errors": "standard_errors", "alternative": "less"}
    for door in (grouped, stepwise):
        assert door(jf.meta_analysis, **columns)(studies) == close(
            expected.log_inclusion_bf("effect")
        )
    main(
        [
            "meta-analysis",
            "--effects",
            "-0.1",
            "0.3",
            "--standard-errors",
            "0.1",
            "0.2",
            "--alternative",
            "less",
            "--json",
        ]
    )
    printed = json.loads(capsys.readouterr().out)["effects"]
    assert printed == [pytest.approx(term) for term in expected.to_dict()["effects"]]


@pytest.mark.parametrize(
    ("test", "data", "value"),
    [
        (jf.ttest_from_stats, (2, 30), 0.3),
        (jf.correlation_from_stats, (0.4, 30), 0.3),
        (jf.proportion, (3, 10), 0.3),
        (jf.ab_test, (3, 20, 9, 25), -0.4),
        (jf.rates, (3, 2, 9, 1), 0.3),
    ],
)
def test_a_narrow_prior_tends_to_its_point(test, data, value):
    narrow = priors.Uniform(value - 1e-9, value + 1e-9)
    assert test(*data, prior=narrow).log_bf10 == close(test(*data, prior=value).log_bf10)


def test_a_number_given_as_the_prior_is_said_to_be_a_point():
    assert "for δ = 0.707 over δ = 0 " in jf.ttest_from_stats(2, 30, prior=0.707).describe()


@across(EVERY)
def test_missing_value(analysis):
    gone = np.isin(ROW, [4, 34])
    gappy = TABLE | {name: np.where(gone, np.nan, TABLE[name]) for name in ("y", "hit")}
    gappy["unused"] = np.full(60, np.nan)
    expected = analysis(rows(TABLE, ~gone))
    for frame in (pd.DataFrame(gappy), pl.DataFrame(gappy), pl.DataFrame(gappy).fill_nan(None)):
        assert analysis(frame) == close(expected)
    with pytest.raises(jf.InputError):
        analysis(TABLE | {name: np.where(gone, np.inf, TABLE[name]) for name in ("y", "hit")})


def test_missing_values_in_arrays():
    assert jf.ttest([1, pd.NA, 3, 7]).log_bf10 == jf.ttest([1, 3, 7]).log_bf10
    for test in (jf.ttest, jf.correlation):
        with pytest.warns(NoAnswerWarning):
            result = test([1, np.nan, 3, 7], [2, 1, 5, 3], nan_policy="propagate")
        assert np.isnan(result.log_bf10)
        assert "no answer" in result.describe()
    with pytest.warns(NoAnswerWarning):
        assert np.isnan(jf.ttest_from_stats(2, [20, np.nan]).log_bf10).tolist() == [False, True]


def test_posteriors_count_their_rows_and_compare_only_on_the_same():
    def fitted(counts):
        return jf.posterior(likelihoods.Poisson(counts), priors.Gamma(1, 1))

    updated = fitted([1, np.nan]).update(likelihoods.Poisson([2, 3]))
    assert (updated.n_used, updated.to_dict()["n_dropped"]) == (3, 1)
    assert jf.compare({"a": updated, "b": fitted([1, 2, 3])}).log_bf("b") == close(0)
    with pytest.raises(jf.InputError, match="'a': 2, 'b': 3"):
        jf.compare({"a": fitted([1, 2, np.nan]), "b": fitted([1, 2, 3])})


@across({name: f for name, f in EVERY.items() if name in OF_VALUES or "kendall" in name})
@pytest.mark.filterwarnings("ignore::jeffreys.errors.NoAnswerWarning")
def test_constant_data(analysis):
    table = TABLE | {"y": 0.3 + np.spacing(0.3) * (ROW * ROW % 11)}
    try:
        answer = analysis(table)
    except jf.InputError:
        return
    assert np.isnan(answer)


@pytest.mark.parametrize("known", [{}, {"mean": 0.3}])
def test_rounding_gives_no_variance_to_estimate(known):
    with pytest.raises(jf.InputError, match="improper"):
        jf.posterior(likelihoods.Normal([0.1 + 0.2, 0.3, 0.3], **known), priors.Jeffreys())


@across(OF_VALUES)
def test_units(analysis):
    y, expected = TABLE["y"], analysis(TABLE)
    for other in (y + 1e12, y * 1e-100, y * -1e100, y.astype("i2"), y.astype("f4")):
        assert analysis(TABLE | {"y": other}) == close(expected)
    assert analysis(pl.DataFrame(TABLE | {"y": y.astype("u8") * 10**10})) == close(expected)


@pytest.mark.parametrize("name", ["ttest", "pearson", "matrix", "regression", "anova"])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_whose_squares_do_not_exist(name, unit):
    assert EVERY[name](TABLE | {"y": TABLE["y"] * unit}) == close(EVERY[name](TABLE))


def test_measurements_stored_as_text_are_a_slope():
    regression, spelt = EVERY["regression"], (TABLE["x"] // 2).astype(str)
    assert regression(TABLE | {"x": spelt}) == close(regression(TABLE | {"x": TABLE["x"] // 2}))
    declared = jf.regression("y ~ x", TABLE | {"x": pd.Categorical(spelt)})
    assert sum(name.startswith("x[") for name in declared.posterior.names) == len(set(spelt))


BY_GROUP = [
    "anova",
    *(name for name in EVERY if name.startswith(("ttest ", "paired", "cont"))),
]


@across({name: EVERY[name] for name in BY_GROUP})
def test_levels(analysis):
    first, expected = TABLE["group"] == "a", analysis(TABLE)
    for labels in (
        pd.Categorical(TABLE["group"], ["b", "unused", "a"]),
        np.where(first, "nan", "NA"),
        np.where(first, 2**60, 2**60 + 1),
        np.where(first, 1, np.where(ROW % 2, 0.1 + 0.2, 0.3)),
        first,
    ):
        assert analysis(TABLE | {"group": labels}) == close(expected)
    with pytest.raises(jf.InputError):
        analysis(rows(TABLE, first))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize("names", [("C", "a:b", "count"), ("^.*$", "*", "^by$"), ("*", "{x}", "1")])
def test_names(kind, names):
    value, group, by = names
    table = kind(dict(zip(names, (TABLE["y"], TABLE["group"], TABLE["all"]), strict=True)))
    expected, formula = close(EVERY["ttest"](TABLE)), f"`{value}` ~ `{group}`"
    assert jf.anova(formula, table).log_bf(f"`{group}`") == expected
    assert framed(jf.ttest, value=value, group=group)(table) == expected
    assert jf.by_group(jf.ttest, table, by=by, value=value, group=group)["log_bf10"][0] == expected


@pytest.mark.parametrize("door", [framed, grouped, stepwise])
def test_design(door):
    paired = door(jf.ttest, value="y", group="group", subject="subject")
    with pytest.raises(jf.InputError, match="Subject '17'"):
        paired(rows(TABLE, np.r_[ROW, 17]))


@pytest.mark.parametrize(
    ("fit", "options"), [(jf.regression, {}), (jf.anova, {"covariates": ["x", "z"]})]
)
def test_collinear(fit, options):
    def log_bf(z):
        return fit("y ~ x + z", TABLE | {"z": z}, **options).log_bf("x + z")

    assert log_bf(TABLE["x"] + 2**-20 * TABLE["dose"]) == close(log_bf(TABLE["dose"]))
    with pytest.raises(jf.InputError, match=r"x.*z|z.*x"):
        log_bf(TABLE["x"] * 1.8 + 32)


@across(EVERY)
def test_repeatability(analysis):
    assert analysis(TABLE) == analysis(TABLE)
    assert analysis(rows(TABLE, np.argsort(TABLE["y"]))) == close(analysis(TABLE))


@pytest.mark.parametrize(
    "call",
    [
        jf.ttest_from_stats,
        jf.proportion,
        jf.meta_analysis,
        jf.correlation,
        likelihoods.Binomial,
        likelihoods.NegativeBinomial,
        likelihoods.Poisson,
        likelihoods.Normal,
        lambda a, b: jf.ttest(a, b, paired=True),
        lambda a, b: jf.correlation_from_stats(a / 10, b),
        lambda a, b: jf.ab_test(a, b, 3, 10),
        lambda a, b: jf.rates(a, 1, b, 2),
        lambda a, b: jf.anova_from_stats(a, b, 3),
        lambda a, b: jf.regression_from_stats(a / 10, b, 1),
        lambda a, b: jf.regression("a ~ b", {"a": a, "b": b}),
        lambda a, b: jf.sequential(jf.correlation, a, b),
        lambda a, b: likelihoods.Exponential(a, b > 10),
    ],
)
def test_shuffled_labels_are_never_paired_by_position(call):
    first, second = pd.Series([1, 5, 2, 8], [*"abcd"]), pd.Series([20, 10, 30, 15], [*"abcd"])
    call(first, second)
    with pytest.raises(jf.InputError, match="another order"):
        call(first, second[::-1])


def test_counts():
    exact = special.betaln(1, 10) + 9 * np.log(2)
    for result in (
        jf.proportion(0, 9),
        jf.multinomial([0, 9], expected=[7, 7]),
        jf.rates(0, 3, 9, 3),
    ):
        assert result.log_bf10 == close(exact)
    table = jf.contingency(pd.crosstab(TABLE["group"], TABLE["dose"]))
    assert "p[b, 2]" in str(table.posterior)
    with pytest.raises(jf.InputError, match=r"56\.9999"):
        jf.proportion(0.57 * 100, 100)


@pytest.mark.parametrize(
    ("likelihood", "prior", "chance"),
    [
        (likelihoods.Binomial(4, 17), priors.Beta(2, 3), lambda p: stats.binom.pmf(4, 17, p)),
        (
            likelihoods.NegativeBinomial(7, 3),
            priors.Beta(2, 3),
            lambda p: stats.nbinom.pmf(7, 3, p),
        ),
        (likelihoods.Poisson([3], 5), priors.Gamma(2, 3), lambda r: stats.poisson.pmf(3, 5 * r)),
        (likelihoods.Exponential([3]), priors.Gamma(2, 3), lambda r: r * np.exp(-3 * r)),
        (likelihoods.Normal([3], sd=2), priors.Normal(0, 1), lambda m: stats.norm.pdf(3, m, 2)),
    ],
)
def test_lost_constant(likelihood, prior, chance):
    nodes, weights = np.polynomial.legendre.leggauss(40)
    theta = 0.25 + 0.15 * nodes
    expected = np.log(np.average(chance(theta), weights=weights * np.exp(prior.log_pdf(theta))))
    for method in ("conjugate", "quadrature"):
        post = jf.posterior(likelihood, prior.truncate(0.1, 0.4), method=method)
        assert post.log_evidence == close(expected)


@across({name: f for name, f in ONE_SIDED.items() if name != "meta_analysis"})
def test_estimate_at_a_bound(analysis):
    post = analysis(-1, alternative="greater").posterior
    bound = post.quantile(0)
    assert bound in (0, 0.5, 1)
    assert (post.mode(), post.interval(kind="hdi")[0]) == close((bound, bound))


URN = likelihoods.Binomial(1, 6)
BAD_ARGUMENTS = {
    "effect": lambda: jf.design(jf.ttest, effect=1e308, n=20),
    "sd": lambda: likelihoods.Normal([1, 2, 3], sd=1e-300, axis=()),
    "x": lambda: likelihoods.Normal([1, 2, 1e300]),
    "axis": lambda: likelihoods.Multinomial([1, 2], axis=None),
    "paired": lambda: jf.ttest([1, 2, 4], [3, 1, 0], paired="no"),
    "prior": lambda: jf.posterior(URN, []),
    "rng": lambda: jf.posterior(URN, priors.Flat()).sample(3, rng="seed"),
    "actions": lambda: jf.posterior(URN, priors.Flat()).estimate(actions=3),
    "columns": lambda: jf.correlation_matrix(TABLE, columns=3),
}


@pytest.mark.parametrize("name", BAD_ARGUMENTS)
def test_a_bad_argument_is_named(name):
    with pytest.raises(jf.InputError, match=rf"\b{name}\b"):
        BAD_ARGUMENTS[name]()
