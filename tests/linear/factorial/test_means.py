"""Marginal means, contrasts, orders and R², against weighted draws of the g's from their prior."""

import math
import pickle
import re
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize, special, stats

import jeffreys as jf
from jeffreys.linear.means.intervals import Intervals
from jeffreys.progress import progress_told_to
from jeffreys.text import render

SIZE = 2**15


def make_data(effect=1.0, seed=3):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(product(range(5), "pqrs", "uv"), columns=["id", "a", "b"])
    data = data.drop(rng.choice(len(data), 5, replace=False))
    data["x"] = rng.normal(size=len(data))
    level = data.a.map({"p": 0, "q": 0.6, "r": 0.4, "s": 1.1}) * effect
    data["y"] = level + 0.4 * (data.b == "v") + 0.4 * data.x + rng.normal(size=5)[data.id]
    data["y"] += rng.normal(size=len(data))
    return data


def contrasts(levels):
    return linalg.null_space(np.ones((1, levels)))


class Reference:
    """y ~ a * b + x + id by ridge regression. `merge` sends the levels of a to their sets."""

    def __init__(self, data, merge=(0, 1, 2, 3)):
        y, n = data.y.to_numpy(), len(data)
        a, b = (pd.Categorical(data[name]).codes for name in "ab")
        main = contrasts(max(merge) + 1)[list(merge)]

        def fixed(a, b):
            both = contrasts(4)[a] * contrasts(2)[b]
            return np.column_stack([np.ones(len(a)), main[a], contrasts(2)[b], both])

        z = np.column_stack([fixed(a, b), stats.zscore(data.x), np.eye(5)[data.id]])
        self.columns = z[:, :-5]
        uniform = stats.qmc.Sobol(6 + z.shape[1], rng=0).random(SIZE) + 2.0**-31
        self.g = (np.array([0.5, 0.5, 0.5, 2**0.5 / 4, 1]) / special.ndtri(uniform[:, :5] / 2)) ** 2
        by_column = np.repeat(self.g, [main.shape[1], 1, 3, 1, 5], axis=1).clip(max=1e10)
        penalties = np.column_stack([np.zeros(SIZE), 1 / by_column])
        root = np.linalg.cholesky(z.T @ z + penalties[:, None] * np.eye(z.shape[1]))
        scores = np.linalg.solve(root, z.T @ y)
        squares = y @ y - (scores**2).sum(1)
        log_det = np.log(by_column).sum(1) / 2 + np.log(root.diagonal(0, 1, 2)).sum(1)
        logs = -log_det - (n - 1) / 2 * np.log(squares)
        self.weights, self.log_evidence = special.softmax(logs), special.logsumexp(logs)
        self.sigma = np.sqrt(squares / stats.chi2.ppf(uniform[:, 5], n - 1))
        inverse = np.linalg.inv(root.mT)[:, :-5]
        self.location, self.root = np.vecdot(inverse, scores[:, None]), inverse
        noise = np.vecdot(inverse, special.ndtri(uniform[:, None, 6:]))
        self.theta = self.location + self.sigma[:, None] * noise
        self.to_cells = np.column_stack([fixed(*np.indices((4, 2)).reshape(2, -1)), np.zeros(8)])
        self.cells = self.theta @ self.to_cells.T
        self.levels = self.cells.reshape(-1, 4, 2).mean(2)

    def given(self, weights):
        """A weighted sum of the cells is normal given the g's and σ: its means and its sds."""
        row = weights @ self.to_cells
        return self.location @ row, self.sigma * np.linalg.norm(row @ self.root, axis=1)

    def summary(self, weights):
        means, sds = self.given(weights)

        def quantile(p):
            return optimize.brentq(
                lambda x: self.weights @ special.ndtr((x - means) / sds) - p, -9, 9
            )

        return [self.weights @ means, quantile(0.025), quantile(0.975)]


def fit(data, **options):
    return jf.anova(
        "y ~ a * b + x", data, subject="id", covariates="x", random_slopes=False, **options
    )


FULL = "a * b + x"


@pytest.fixture(scope="module")
def data():
    return make_data()


@pytest.fixture(scope="module")
def result(data):
    return fit(data)


@pytest.fixture(scope="module")
def free(data):
    return Reference(data)


def test_marginal_means_of_one_model(result, free):
    for term, rows in [("a", np.kron(np.eye(4), [0.5, 0.5])), ("a:b", np.eye(8))]:
        found = result.marginal_means(term, model=FULL).to_frame()[["mean", "low", "high"]]
        assert found.to_numpy() == pytest.approx(np.array([*map(free.summary, rows)]), abs=0.01)
    turned = result.marginal_means("b:a", model=FULL).to_frame()
    assert list(turned.columns[:2]) == ["b", "a"]
    assert turned.sort_values(["a", "b"])["mean"].to_numpy() == pytest.approx(found["mean"])


def test_marginal_means_average_over_the_models_as_predictions_do(result, data):
    found = result.marginal_means("a:b").to_frame()
    expected = result.predict(found.assign(x=data.x.mean()))
    assert found["mean"].to_numpy() == pytest.approx(expected, abs=0.005)


def test_a_factor_within_another_has_means_and_contrasts_but_no_order(data):
    nested = jf.anova("y ~ b / a", data)
    found = nested.marginal_means("a").to_frame()
    cells = pd.DataFrame(product("pqrs", "uv"), columns=["a", "b"])
    expected = nested.predict(cells).reshape(4, 2).mean(1)
    assert found["mean"].to_numpy() == pytest.approx(expected, abs=0.005)
    assert "Cauchy(0, 0.5)" in nested.contrast("b:a", [1, -1, 0, 0, 0, 0, 0, 0]).describe()
    with pytest.raises(jf.InputError, match="needs its main effect"):
        nested.hypothesis("p < q", term="a")


def test_a_constraint_on_an_interpolated_model_agrees_with_leaving_the_term_out(crossed):
    data = crossed(drop=60, s=14, item=20, a=2)
    result = jf.anova("y ~ a", data, subject="s", random="item")
    evidence = result.family.evidence
    assert evidence.integral(
        np.ones(len(evidence.design.terms), bool), evidence.scales
    ).interpolated
    assert result.contrast("a", [1, -1]).log_bf10 == pytest.approx(result.log_bf("a"), abs=0.003)
    sides = [result.hypothesis(text).log_bf10 for text in ("0 < 1", "0 > 1")]
    assert np.logaddexp(*sides) - math.log(2) == pytest.approx(result.log_bf("a"), abs=0.003)
    greater = result.contrast("a", [1, -1], alternative="greater")
    assert greater.log_bf10 == pytest.approx(sides[1], abs=0.003)


def test_an_end_that_rests_on_rare_variances_gets_more_points(example):
    """Plants may explain the effect of Type."""
    plants = jf.anova("uptake ~ Type * conc", example("co2"), subject="Plant", rng=2)
    found = plants.marginal_means("Type")
    assert abs(found.high[0] - 26.854) < 3 * found.error[0] < 0.05


def test_the_printed_ends_are_those_of_a_full_grid(example):
    """The values are from a grid in the three ln g's, with steps of 0.5, for all five models."""
    found = jf.anova("len ~ supp * dose", example("toothgrowth")).marginal_means("dose")
    assert np.all(abs(found.high - [12.439103, 21.381288, 27.641696]) < 3 * found.error)
    assert re.search(r"0.5 +10.75 +9.08 +12.44 .*\n +1 +19.72 +18.05 +21.38 ", str(found))


def test_no_digit_of_an_interval_is_printed_that_its_error_could_change():
    found = Intervals(*np.array([[0.5517, 0.5517], [0.00413, 0.00413], [1.0741] * 2, [0, 0.004]]))
    assert [[render(x) for x in found.rounded(k)] for k in (0, 1)] == [
        ["0.55", "0", "1.07"],
        ["0.6", "0", "1.1"],
    ]


def test_the_errors_of_a_contrasts_estimates_hold_the_sampling_of_the_gs(data):
    tests = [fit(data, rng=seed).contrast("a", [1, 0, 0, -1]) for seed in range(4)]
    estimates = [test.posterior.estimate() for test in tests]
    assert np.std([one.value for one in estimates]) < 2 * estimates[0].error < 0.02
    highs = [test.statistics["high"] for test in tests]
    assert np.std(highs) < 2 * tests[0].statistics["interval_error"] < 0.02


@pytest.mark.parametrize(
    ("text", "prior", "holds"),
    [
        ("p < r < q < s", 1 / 24, lambda p, q, r, s: (p < r) & (r < q) & (q < s)),
        ("s > q, r > p", 1 / 12, lambda p, q, r, s: (s > q) & (s > r) & (q > p) & (r > p)),
        ("p, r < q, s", 1 / 6, lambda p, q, r, s: np.maximum(p, r) < np.minimum(q, s)),
    ],
)
def test_an_order_agrees_with_counting_draws(result, free, text, prior, holds):
    inside = free.weights * holds(*free.levels.T)
    p = inside.sum()
    found = result.hypothesis(text, term="a", against="unconstrained")
    assert found.bf10 == pytest.approx(p / prior, 0.03) and found.error < 1e-3
    others = result.hypothesis(text, term="a", against="complement")
    share = found.bf10 * prior
    assert others.bf10 == pytest.approx(share / (1 - share) * (1 - prior) / prior, 0.003)
    assert found.posterior.mean() == pytest.approx(inside @ free.levels / p, abs=0.03)
    assert holds(*found.posterior.sample(500, rng=0).T).all()


def test_equal_levels_merge_in_the_main_effect_only(result, data, free):
    merged, null = Reference(data, (0, 1, 1, 2)), Reference(data, (0, 0, 0, 0))
    found = result.hypothesis("q = r", term="a", against="unconstrained")
    assert found.log_bf10 == pytest.approx(merged.log_evidence - free.log_evidence, abs=0.005)
    assert found.posterior.mean() == pytest.approx(merged.weights @ merged.levels, abs=0.03)
    p = merged.weights @ (np.diff(merged.levels[:, [0, 1, 3]]) > 0).all(1)
    expected = merged.log_evidence - null.log_evidence + math.log(6 * p)
    assert result.hypothesis("p < q = r < s", term="a").log_bf10 == pytest.approx(
        expected, abs=0.02
    )
    equal = result.hypothesis("p = q = r = s", term="a", against="unconstrained")
    assert equal.log_bf10 == pytest.approx(null.log_evidence - free.log_evidence, abs=0.005)


@pytest.mark.parametrize("effect", [1, 8, 1000])
def test_the_general_method_agrees_with_the_exact_one_way_rules(effect):
    """A second factor's prior is so narrow here that it cannot matter."""
    data = make_data(effect).assign(site=lambda d: np.arange(len(d)) % 2)
    exact = jf.anova("y ~ a", data)
    general = jf.anova("y ~ a", data, random="site", random_slopes=False, random_scale=1e-6)
    for test in [
        lambda r: r.hypothesis("p > q > r > s"),
        lambda r: r.hypothesis("q, s < p, r", against="unconstrained"),
        lambda r: r.hypothesis("p < r < q < s", against="complement"),
        lambda r: r.hypothesis("s < q = r"),
        lambda r: r.contrast("a", [1, 1, 0, -2], alternative="greater"),
        lambda r: r.contrast("a", [0, 1, -1, 0]),
    ]:
        found, expected = test(general), test(exact)
        assert abs(found.log_bf10 - expected.log_bf10) < 4 * found.error + 1e-4 < 5e-3
    assert found.statistics["low"] == pytest.approx(expected.statistics["low"], 1e-3)
    assert found.posterior.interval() == pytest.approx(expected.posterior.interval(), 1e-3)


def test_all_orders_of_repeated_measures_sum_to_the_free_model(example):
    oats = jf.anova("Y ~ V + N", example("oats"), subject="B")
    orders = (" < ".join(order) for order in permutations(["Victory", "Golden.rain", "Marvellous"]))
    factors = [oats.hypothesis(order, term="V", against="unconstrained").bf10 for order in orders]
    assert np.mean(factors) == pytest.approx(1, abs=0.002)


def test_a_contrast_of_cells_is_the_density_ratio_at_zero(result, free):
    weights = np.array([1, 0, 0, 0, 0, 0, -1, 0])
    delta = free.cells @ weights / 2**0.5 / free.sigma
    scale = 0.5 * (1 + 0.5**0.5)  # The lengths of the weights in a, and in a:b.
    found = result.contrast("a:b", {("p", "u"): 1, "s, u": -1})
    at_zero = free.weights @ (stats.norm.pdf(0, *free.given(weights / 2**0.5)) * free.sigma)
    assert found.bf01 == pytest.approx(at_zero * np.pi * scale, 0.01)
    assert found.posterior.mean() == pytest.approx(free.weights @ delta, abs=0.01)
    assert list(found.statistics.values())[:3] == pytest.approx(free.summary(weights), abs=0.01)
    for side, holds in [("greater", delta > 0), ("less", delta < 0)]:
        sided = result.contrast("a:b", weights, alternative=side)
        assert sided.bf10 / found.bf10 == pytest.approx(2 * free.weights @ holds, 0.05)
        mean = np.average(delta, weights=free.weights * holds)
        assert sided.posterior.mean() == pytest.approx(mean, abs=0.015)


def test_simple_effects_of_two_levels_are_contrasts(result):
    found = result.simple_effects("b", at="a").to_frame()
    expected = result.contrast("a:b", {"q, u": 1, "q, v": -1})
    assert found.a[1] == "q" and found.log_bf10[1] == pytest.approx(expected.log_bf10, abs=0.002)
    ends = list(expected.statistics.values())[:3]
    assert list(found.loc[1, "difference":"high"]) == pytest.approx(ends)


def test_simple_effects_of_an_additive_model_are_its_main_effect(data):
    additive = jf.anova("y ~ a + b", data)
    found = additive.simple_effects("a", at="b")
    assert found.log_bf10 == pytest.approx([additive.log_bf("a + b", "b")] * 2, abs=1e-6)


def test_a_simple_effect_of_many_levels_is_the_density_ratio_at_zero():
    """Both densities are means over g of normal ones, for the three contrasts of a at b = u."""
    data = make_data()
    uniform = stats.qmc.Sobol(3, rng=0).random(2**14) + 2.0**-31
    g = (0.5 / special.ndtri(uniform / 2)) ** 2
    a, b = (pd.Categorical(data[name]).codes for name in "ab")
    z = np.hstack([contrasts(4)[a], contrasts(2)[b], contrasts(4)[a] * contrasts(2)[b]])
    z, y = z - z.mean(0), (data.y - data.y.mean()).to_numpy()
    prior = np.repeat(g, [3, 1, 3], axis=1)[:, None] * np.eye(7)
    c = np.hstack([np.eye(3), np.zeros((3, 1)), contrasts(2)[0, 0] * np.eye(3)])
    spread = g[:, 0] + g[:, 2] / 2
    given_zero = prior - prior @ c.T @ c @ prior / spread[:, None, None]

    def evidence(covariance):
        inner = np.eye(7) + covariance @ z.T @ z
        explained = np.linalg.solve(inner, (covariance @ z.T @ y)[..., None])[..., 0] @ z.T @ y
        return np.linalg.det(inner) ** -0.5 * (1 - explained / (y @ y)) ** ((1 - len(y)) / 2)

    expected = evidence(prior).mean() / np.average(evidence(given_zero), weights=spread**-1.5)
    found = jf.anova("y ~ a * b", data).simple_effects("a", at="b")
    assert found.log_bf10[0] == pytest.approx(math.log(expected), abs=0.005)


def test_the_explained_variance(result, free):
    fixed = (free.theta @ free.columns.T).var(axis=1) / free.sigma**2
    shares = fixed / (fixed + free.g[:, 4] + 1)
    mean = free.weights @ shares
    ends = np.quantile(shares, [0.025, 0.975], weights=free.weights, method="inverted_cdf")
    found = result.explained_variance(model=FULL)
    assert found.mean() == pytest.approx(mean, abs=0.004)
    assert found.interval() == pytest.approx(ends, abs=0.01)
    averaged = result.explained_variance()
    assert averaged.probability(0, 0) == pytest.approx(result.probability("null"), abs=0.012)


def test_intervals_and_orders_are_calibrated():
    """Effects are drawn from the prior, so a probability is the share of true cases."""
    rng, covered, stated, true = np.random.default_rng(0), [], [], []
    data = pd.DataFrame(product("pqr", "uv", range(2)), columns=["a", "b", "k"]).iloc[1:]
    a, b = (pd.Categorical(data[name]).codes for name in "ab")
    for _ in range(30):
        of_a, of_b = (
            0.5 * contrasts(k) @ rng.normal(size=k - 1) / abs(rng.normal()) for k in (3, 2)
        )
        found = jf.anova(
            "y ~ a + b", data.assign(y=of_a[a] + of_b[b] + rng.normal(size=11)), rtol=0.02
        )
        means = found.marginal_means("b", level=0.7, model="a + b")
        covered += list((means.low < of_b) & (of_b < means.high))
        stated.append(found.hypothesis("p < q", term="a", against="unconstrained").bf10 / 2)
        true.append(of_a[0] < of_a[1])
    assert np.mean(covered) == pytest.approx(0.7, abs=0.15)
    stated = np.array(stated)
    assert np.mean((stated > 0.5) == true) == pytest.approx(
        np.maximum(stated, 1 - stated).mean(), abs=0.15
    )


@pytest.mark.parametrize(
    "ask",
    [
        lambda r: r.marginal_means("a:b", level=0.9, model="a + b"),
        lambda r: r.simple_effects("b", at="a"),
        lambda r: r.explained_variance(),
        lambda r: r.contrast("a:b", [1, -1, 0, 0, 0, 0, 0, 0]),
        lambda r: r.hypothesis("p = q", term="a"),
    ],
)
def test_each_answer_repeats_pickles_and_plots(data, ask):
    found = ask(jf.anova("y ~ a + b", data))
    again = eval(found.background().code.source, {"jf": jf, "data": data})
    assert again.to_dict() == found.to_dict()
    assert pickle.loads(pickle.dumps(found)).summary("de") == found.summary("de")
    assert found.plot_description().caption


def test_planned_tests_report_their_progress(result):
    order, told = result.hypothesis("p < q", term="a"), []
    with progress_told_to(lambda task, _: told.append(render(task))):
        result.contrast("a", [1, 0, 0, -1])
        order.posterior.mean()
    assert set(told) == {"Integrating", "Sampling"}


def test_bad_questions_are_refused(result, data):
    additive = jf.anova("y ~ a + b", data)
    for call, words in [
        (lambda: result.marginal_means("x"), "not among the formula's fixed factors"),
        (lambda: result.marginal_means("a:id"), "not among the formula's fixed factors"),
        (lambda: result.marginal_means("a + b"), "Name one term"),
        (lambda: result.marginal_means("a", level=95), "level"),
        (lambda: result.marginal_means("a", model="z"), "no term z"),
        (lambda: result.simple_effects("a", at="a:b"), "both in the term"),
        (lambda: result.hypothesis("p < q", term="a:b"), "one factor"),
        (lambda: result.contrast("a:b", {("p", "w"): 1}), "no level 'w'"),
        (lambda: additive.contrast("a:b", [1, -1, -1, 1, 0, 0, 0, 0]), "lacks the interaction"),
        (lambda: jf.anova("y ~ x", data, covariates="x").hypothesis("p < q"), "no fixed factor"),
        (lambda: jf.anova("y ~ a", data, ranks=True).marginal_means("a"), "without ranks"),
    ]:
        with pytest.raises(jf.InputError, match=words):
            call()


def test_the_command_adds_each_answer_and_the_report_gives_it_a_section(shell, example, tmp_path):
    line = (
        'anova examples/toothgrowth.csv "len ~ supp * dose" --marginal-means dose supp:dose '
        '--simple-effects supp --at dose --hypothesis "0.5 < 1 < 2" --term dose '
        "--contrast supp:dose --weights 1 0 -1 -1 0 1 --explained-variance"
    )
    result = jf.anova("len ~ supp * dose", example("toothgrowth"))
    found = shell.json(f"{line} --report {tmp_path / 'page.html'}")
    assert found["marginal_means"]["dose"]["low"] == pytest.approx(
        result.marginal_means("dose").low
    )
    expected = result.simple_effects("supp", at="dose").log_bf10
    assert found["simple_effects"]["log_bf10"] == pytest.approx(expected)
    assert found["hypothesis"]["log_bf10"] == result.hypothesis("0.5<1<2", term="dose").log_bf10
    page = (tmp_path / "page.html").read_text()
    for section in ["marginal_means_2", "simple_effects", "contrast", "explained_variance", "fit"]:
        assert f'<section id="{section}">' in page
    assert "Nakagawa" in page and page.count("The means were estimated") == 1
