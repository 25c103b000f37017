"""Logistic, Poisson and log-linear models, against grids, plain sampling and their own priors."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import jeffreys as jf

BIOASSAY = {"dose": [-0.86, -0.3, -0.05, 0.73], "dead": [0, 1, 3, 5], "n": [5, 5, 5, 5]}
RATES = {"x": [0, 1, 2, 3, 4], "y": [1, 0, 4, 3, 9], "time": [2, 1, 3, 1, 2.5]}
SEPARATED = {"x": np.arange(10.0), "y": np.repeat([0, 1], 5), "n": np.ones(10)}


class Grid:
    """One slope: the trapezoid rule in asinh of the intercept and of the slope."""

    def __init__(self, x, y, sizes, binomial, scale, dispersion=1):
        x, y, sizes = (np.array(one, float) for one in (x, y, sizes))
        self.centre = np.average(x, weights=sizes)
        sd = np.average((x - self.centre) ** 2, weights=sizes) ** 0.5
        u, v = np.arange(-4.5, 4.5, 0.03), np.arange(-17, 17, 0.01)
        self.intercept, self.slope = np.sinh(u)[:, None], np.sinh(v) * scale / sd

        def log_likelihood(slope):
            etas = (self.intercept + slope * (one - self.centre) for one in x)
            b = (lambda e: np.logaddexp(0, e)) if binomial else (lambda e: np.exp(e.clip(max=99)))
            total = sum(k * eta - m * b(eta) for k, m, eta in zip(y, sizes, etas, strict=True))
            prior = -np.log(np.cosh(self.intercept / 2)) if binomial else 0
            return total / dispersion + prior + np.log(np.cosh(u))[:, None]

        logs = log_likelihood(self.slope) + np.log(0.01 / np.pi / np.cosh(v))
        self.log_bf = special.logsumexp(logs) - special.logsumexp(log_likelihood(0))
        self.weights, self.null = special.softmax(logs), special.softmax(log_likelihood(0))

    def slope_quantiles(self, levels):
        mass = self.weights.sum(axis=0)
        return np.interp(levels, mass.cumsum() - mass / 2, self.slope)


@pytest.fixture(scope="module")
def bioassay():
    result = jf.regression("dead ~ dose", BIOASSAY, family="binomial", trials="n")
    return result, Grid(*BIOASSAY.values(), True, 0.5**0.5)


@pytest.fixture(scope="module")
def rates():
    result = jf.regression("y ~ x", RATES, family="poisson", exposure="time")
    return result, Grid(*RATES.values(), False, 0.125**0.5)


@pytest.mark.parametrize("case", ["bioassay", "rates"])
def test_one_slope_against_a_grid(case, request):
    result, grid = request.getfixturevalue(case)
    (term,) = result.terms
    assert result.error(term) <= 1e-3
    assert result.log_bf(term) == pytest.approx(grid.log_bf, abs=3e-3)
    expected = grid.slope_quantiles([0.5, 0.05, 0.95])
    found = np.log(result.ratios(0.9)[["ratio", "low", "high"]].to_numpy()[0])
    assert found == pytest.approx(expected, abs=0.01 * (expected[2] - expected[1]))
    zero = result.posterior[term].probability(0, 0)
    assert zero == pytest.approx(special.expit(-grid.log_bf), rel=3e-3)


def test_predictions_and_the_intercept_against_a_grid(rates):
    result, grid = rates
    share = special.expit(grid.log_bf)
    weights = np.append(share * grid.weights, (1 - share) * grid.null)

    def eta(x):
        return np.append(grid.intercept + grid.slope * (x - grid.centre), grid.intercept)

    assert result.posterior["(intercept)"].mean() == pytest.approx(weights @ eta(2), abs=3e-3)
    new = {"x": [3.5, np.nan], "time": [10, 1]}
    expected = 10 * np.exp(eta(3.5).clip(max=99))
    assert result.predict(new) == pytest.approx([weights @ expected, np.nan], 5e-3, nan_ok=True)
    ends = np.quantile(expected, [0.05, 0.95], weights=weights, method="inverted_cdf")
    assert result.predict_interval(new, 0.9)[:, 0] == pytest.approx(ends, rel=0.015)


def test_under_separation_the_error_is_honest_and_the_slope_has_no_mean():
    exact = Grid(*SEPARATED.values(), True, 0.5**0.5).log_bf
    results = [jf.regression("y ~ x", SEPARATED, family="binomial", rng=k) for k in range(12)]
    assert max(one.error("x") for one in results) <= 1e-3
    assert np.sqrt(np.mean([(one.log_bf("x") - exact) ** 2 for one in results])) < 1.5e-3
    assert results[0].separated and "no finite maximum" in results[0].summary()
    for result in results[:4]:
        with pytest.raises(jf.InputError, match="mean"):
            result.posterior["x"].mean()
    slope = results[0].posterior["x"]
    assert slope.estimate("absolute").value == pytest.approx(slope.median())


def test_robustness_against_a_grid(bioassay):
    found = bioassay[0].robustness(widths=[0.05, 5])
    expected = [Grid(*BIOASSAY.values(), True, scale).log_bf for scale in (0.05, 5)]
    assert np.all(np.abs(found.log_bf10 - expected) < 4 * found.error) and found.error.max() < 0.015


def test_grouping_the_trials_changes_nothing(bioassay):
    outcomes = ["no", "yes"]
    dead = [outcomes[trial < count] for count in BIOASSAY["dead"] for trial in range(5)]
    rows = {"dose": np.repeat(BIOASSAY["dose"], 5), "dead": dead}
    single = jf.regression("dead ~ dose", rows, family="binomial")
    assert single.log_bf("dose") == pytest.approx(bioassay[1].log_bf, abs=3e-3)
    assert single.success == "yes" and "dead = yes" in single.summary()
    mirrored = jf.regression("dead ~ dose", rows, family="binomial", success="no")
    assert single.posterior["dose"].median() > 0 > mirrored.posterior["dose"].median()


def test_overdispersion_is_told_and_checked():
    data = {"x": np.arange(8.0), "y": np.array([2, 30, 1, 12, 55, 3, 70, 21])}
    result = jf.regression("y ~ x", data, family="poisson")
    design = np.c_[np.ones(8), data["x"]]
    fit = optimize.root(lambda b: design.T @ (data["y"] - np.exp(design @ b)), [2, 0.2]).x
    mean = np.exp(design @ fit)
    pearson = np.sum((data["y"] - mean) ** 2 / mean) / 6
    assert result.pearson_dispersion == pytest.approx(pearson)
    assert f"dispersion={pearson:.3g}" in result.summary()
    checks = result.checks()
    expected = Grid(*data.values(), np.ones(8), False, 0.125**0.5, float(f"{pearson:.3g}")).log_bf
    assert checks.log_bf10["overdispersion"] == pytest.approx(expected, abs=3e-3)
    assert checks.changed == ("overdispersion",)


def test_jasps_formula_and_its_posterior():
    cars = pd.read_csv(jf.__path__[0] + "/../../examples/mtcars.csv")
    y, x = cars["vs"].to_numpy(), np.c_[np.ones(32), cars[["wt", "drat"]]]
    theta = optimize.root(lambda b: x.T @ (y - special.expit(x @ b)), np.zeros(3)).x
    p, k = special.expit(x @ theta), 1.25
    w = p * (1 - p)
    half_q = theta[1:] @ np.linalg.solve(np.linalg.inv(x.T * w @ x)[1:, 1:], theta[1:]) / 2
    expected = np.sum(stats.bernoulli.logpmf(y, p) - stats.bernoulli.logpmf(y, y.mean()))
    expected += np.log(special.hyp1f1(k, k + 1, -half_q) / k / 4 * (32 * y.var() / w.sum()) ** 0.5)
    result = jf.regression("vs ~ wt + drat", cars, family="binomial", prior="jasp")
    assert result.method == "laplace"
    assert result.log_bf("wt + drat") == pytest.approx(expected, abs=1e-5)
    shrinkage = 1 - stats.gamma(k, scale=1 / half_q).expect(ub=1, conditional=True)
    slope = result.factor("wt + drat").posterior["wt"]
    assert slope.mean() == pytest.approx(shrinkage * theta[1], rel=5e-3)


def by_plain_sampling(counts, x, a, b):
    """A Poisson model's log evidence, with its intercept integrated out, under a wide t."""
    x = (x - x.mean(axis=0)) @ np.linalg.inv(np.linalg.cholesky(np.cov(x.T, bias=True))).T
    d, mode = x.shape[1], np.linalg.lstsq(x, np.log(counts + 1))[0]
    proposal = stats.multivariate_t(0.8 * mode, np.linalg.inv(x.T * (counts + 1) @ x), df=6, seed=1)
    slopes = proposal.rvs(200_000)
    logs = special.log_softmax(slopes @ x.T, axis=1) @ counts - proposal.logpdf(slopes)
    logs += special.gammaln((d + a) / 2) - d / 2 * np.log(np.pi)
    return special.logsumexp(logs - (d + a) / 2 * np.log(b + np.sum(slopes**2, axis=1)))


@pytest.mark.parametrize(("prior", "a", "b"), [(None, 1, 0.125), ("jasp", -1, 0)])
def test_a_table_of_three_factors_against_plain_sampling(prior, a, b):
    table = np.array([[[30, 12], [9, 14]], [[11, 4], [5, 0]]])
    result = jf.log_linear(table, prior=prior)
    u, v, w = np.indices(table.shape).reshape(3, -1)
    null, full = (
        by_plain_sampling(table.ravel(), np.c_[u, v, w, *more], a, b)
        for more in ([], [u * v, v * w])
    )
    assert result.n_models == 9
    assert result.log_bf("A:B + B:C") == pytest.approx(full - null, abs=0.01)


def test_every_form_of_a_table_gives_its_odds_ratio():
    table = np.array([[400, 100], [200, 300]])
    cells = pd.DataFrame({"a": list("xxyy"), "b": list("uvuv"), "n": table.ravel()})
    cases = cells.loc[cells.index.repeat(cells["n"]), ["a", "b"]].reset_index(drop=True)
    results = [
        jf.log_linear(table, names=["a", "b"]),
        jf.log_linear(cells, count="n"),
        jf.log_linear(cases),
        jf.log_linear(pd.crosstab(cases["a"], cases["b"])),
    ]
    assert len({one.log_bf("a:b") for one in results}) == 1
    (row,) = results[1].ratios().itertuples()
    assert row.coefficient == "a:b[y / x, v / u]"
    woolf = np.log(6) + 1.96 * np.sqrt(np.sum(1 / table)) * np.array([-1, 0, 1])
    assert np.log([row.low, row.ratio, row.high]) == pytest.approx(woolf, abs=0.04)


def test_a_named_model_is_refined_whatever_was_asked_before():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5, 80))
    data = dict(zip("abcde", x, strict=True)) | {"y": rng.logistic(size=80) < 2 * x[0]}
    first, second = (jf.regression("y ~ .", data, family="binomial") for _ in range(2))
    worst = first.models().iloc[-1]
    second.log_bf("b + c")
    assert first.effects().error.max() <= 1e-3 < worst.error
    assert first.error(worst.model) <= 1e-3
    assert first.log_bf(worst.model) == second.log_bf(worst.model)
    alone = jf.regression(f"y ~ {worst.model}", data, family="binomial")
    assert first.log_bf(worst.model) == pytest.approx(alone.log_bf(worst.model), abs=4e-3)


@pytest.mark.parametrize("family", ["binomial", "poisson", "log-linear"])
def test_calibration(family):
    """Of data from the priors, the probability of H1 is unbiased, and uncorrelated with its miss.

    A flat intercept makes Poisson counts multinomial, given their total.
    """
    rng, truths, probabilities = np.random.default_rng(7), np.arange(120) % 2, []
    x = np.array([-3, -1, 1, 3]) / 5**0.5
    effects = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
    for truth in truths:
        slopes = rng.normal(size=3) / abs(rng.normal()) * 0.125**0.5 * [1, 1, truth]
        if family == "log-linear":
            table = rng.multinomial(40, special.softmax(slopes @ effects)).reshape(2, 2)
            result = jf.log_linear(table, rtol=0.05)
        elif family == "poisson":
            y = rng.multinomial(40, special.softmax(slopes[2] * x))
            result = jf.regression("y ~ x", {"x": x, "y": y}, family=family, rtol=0.05)
        else:
            y, intercept = np.zeros(4), 0
            while y.sum() in (0, 200):
                intercept = special.logit(rng.beta(0.5, 0.5))
                y = rng.binomial(50, special.expit(intercept + 2 * slopes[2] * x))
            data = {"x": x, "y": y, "n": [50] * 4}
            result = jf.regression("y ~ x", data, family=family, trials="n", rtol=0.05)
        probabilities.append(result.inclusion_probability(result.terms[0]))
    p = np.array(probabilities)
    for weight in (1, p - 0.5):
        assert abs(np.sum(weight * (truths - p))) < 3 * np.sqrt(np.sum(weight**2 * p * (1 - p)))
    assert p[truths == 1].mean() > p[truths == 0].mean() + 0.15
