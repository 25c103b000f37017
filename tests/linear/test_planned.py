import math
import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import jeffreys as jf


def simulated(counts, means, seed=0):
    groups = np.repeat(list("abcdefghijkl")[: len(counts)], counts)
    noise = np.random.default_rng(seed).normal(size=len(groups))
    return pd.DataFrame({"y": np.repeat(means, counts) + noise, "g": groups})


@pytest.fixture(scope="module")
def data():
    return simulated([4, 11, 7, 5], [0, 0.8, 0.5, 1.2])


@pytest.fixture(scope="module")
def result(data):
    return jf.anova("y ~ g", data)


@pytest.fixture(scope="module")
def draws(data):
    """The free posterior of the means and σ, by ridge regression at draws of g from its prior."""
    uniform = stats.qmc.Sobol(7, rng=0).random(2**17) + 2.0**-31
    z = special.ndtri(uniform)
    x, y = pd.get_dummies(data.g).to_numpy(float), data.y.to_numpy()
    centred, n = x - x.mean(axis=0), len(y)
    values, vectors = np.linalg.eigh(centred.T @ centred)
    scores = vectors.T @ centred.T @ y
    g = 0.25 / special.ndtri(uniform[:, :1] / 2) ** 2
    precisions = values.clip(0) + 1 / g
    squares = n * y.var() - (scores**2 / precisions).sum(axis=1)
    logs = -np.log(g * precisions).sum(axis=1) / 2 - (n - 1) / 2 * np.log(squares)
    sigma = np.sqrt(squares / stats.chi2.ppf(uniform[:, 1], n - 1))[:, None]
    effects = (scores / precisions + sigma * z[:, 2:6] / precisions**0.5) @ vectors.T
    mu = y.mean() - effects @ x.mean(axis=0) + sigma[:, 0] * z[:, 6] / n**0.5
    return mu[:, None] + effects, sigma[:, 0], special.softmax(logs)


@pytest.mark.parametrize(
    ("text", "prior", "holds"),
    [
        ("a < c < b < d", 1 / 24, lambda a, b, c, d: (a < c) & (c < b) & (b < d)),
        ("d > b, c > a", 1 / 12, lambda a, b, c, d: (d > b) & (d > c) & (b > a) & (c > a)),
        ("a, c < b, d", 1 / 6, lambda a, b, c, d: np.maximum(a, c) < np.minimum(b, d)),
        ("a < b", 1 / 2, lambda a, b, c, d: a < b),
    ],
)
def test_an_order_agrees_with_counting_draws(result, draws, text, prior, holds):
    means, _, weights = draws
    inside = weights * holds(*means.T)
    p = inside.sum()
    assert result.hypothesis(text, against="unconstrained").bf10 == pytest.approx(p / prior, 0.01)
    odds = p / (1 - p) * (1 - prior) / prior
    assert result.hypothesis(text, against="complement").bf10 == pytest.approx(odds, 0.015)
    posterior, mean = result.hypothesis(text).posterior, inside @ means / p
    assert posterior.mean() == pytest.approx(mean, abs=0.02)
    assert posterior.sd() == pytest.approx(np.sqrt(inside @ (means - mean) ** 2 / p), 0.04)
    assert holds(*posterior.sample(500, rng=0).T).all()


@pytest.mark.parametrize("counts", [[3, 40, 9], [2, 2, 2]])
@pytest.mark.parametrize("gap", [0.5, 1e4])
def test_all_orders_sum_to_the_free_model_and_the_others_to_the_complement(counts, gap):
    result = jf.anova("y ~ g", simulated(counts, gap * np.arange(3)))
    logs = [result.hypothesis("<".join(order)).log_bf10 for order in permutations("abc")]
    assert special.logsumexp(logs) - math.log(6) == pytest.approx(result.log_bf("g"), abs=1e-6)
    others = special.logsumexp(logs[1:]) - math.log(5)
    found = result.hypothesis("a < b < c", against="complement")
    assert found.log_bf10 == pytest.approx(logs[0] - others, abs=2e-6)


@pytest.mark.parametrize(("counts", "gap"), [([6, 15], 0.7), ([3000, 900], 2), ([2, 2], 30)])
def test_two_groups_are_a_t_test(counts, gap):
    data = simulated(counts, [0, gap])
    result, (a, b) = jf.anova("y ~ g", data), (data.y[data.g == level] for level in "ab")
    for side, text in [("greater", "a > b"), ("less", "a < b")]:
        expected = jf.ttest(a, b, alternative=side)
        assert result.hypothesis(text).log_bf10 == pytest.approx(expected.log_bf10, abs=1e-6)
        contrast = result.contrast("g", [3, -3], alternative=side)
        assert contrast.log_bf10 == pytest.approx(expected.log_bf10, abs=1e-8)
        assert contrast.posterior.median() * 2**0.5 == pytest.approx(expected.posterior.median())


def test_equal_levels_merge(result, data):
    merged = jf.anova("y ~ g", data.replace({"c": "b"}))
    assert result.hypothesis("b = c").log_bf10 == pytest.approx(merged.log_bf("g"))
    expected = merged.hypothesis("a < b < d").log_bf10 - result.log_bf("g")
    for against in ("unconstrained", "complement"):
        found = result.hypothesis("a < b = c < d", against=against)
        assert found.log_bf10 == pytest.approx(expected, abs=1e-6)
    assert found.posterior.mean()[1] == found.posterior.mean()[2]
    all_equal = result.hypothesis("a = b = c = d", against="unconstrained")
    assert all_equal.log_bf10 == pytest.approx(-result.log_bf("g"))
    assert all_equal.posterior.mean() == pytest.approx(data.y.mean(), abs=0.01)


def test_a_contrast_is_the_density_ratio_at_zero(result, data, draws):
    means, sigma, weights = draws
    delta = means @ [-2, 1, 1, 0] / 6**0.5 / sigma
    at_zero = weights @ stats.norm.pdf(delta, scale=0.03)
    found = result.contrast("g", {"a": -2, "b": 1, "c": 1})
    assert found.bf01 == pytest.approx(at_zero * np.pi * 0.5, 0.04)
    assert found.posterior.mean() == pytest.approx(weights @ delta, abs=0.005)
    assert found.statistics["contrast"] == pytest.approx(data.groupby("g").y.mean() @ [-2, 1, 1, 0])
    assert found.to_dict()["h1"] == "−2·μ(a) + μ(b) + μ(c) ≠ 0"
    by_label = result.contrast("g", pd.Series({"c": 1e-200, "a": -2e-200, "b": 1e-200}))
    assert by_label.log_bf10 == pytest.approx(found.log_bf10)


@pytest.mark.parametrize(
    "test",
    [
        lambda r: r.contrast("g", [-1, 0, 0, 1], alternative="greater"),
        lambda r: r.hypothesis("b = c", against="unconstrained"),
    ],
)
def test_the_result_repeats_pickles_reports_and_varies_its_prior(result, data, test, tmp_path):
    found = test(result)
    assert eval(found.background().code.source, {"jf": jf, "data": data}).bf10 == found.bf10
    wider = test(jf.anova("y ~ g", data, fixed_scale=0.6))
    assert found.robustness([0.6]).log_bf10 == pytest.approx([wider.log_bf10])
    found.report(tmp_path / "page.html", "de")
    assert pickle.loads(pickle.dumps(found)).summary("de") == found.summary("de")


def test_bad_input_is_refused(result, data):
    more = data.assign(h=np.arange(len(data)) % 2)
    many = jf.anova("y ~ g", simulated([3] * 11, np.zeros(11)))
    for call, words in [
        (lambda: result.hypothesis("a < z"), "no level 'z'"),
        (lambda: result.hypothesis("a = b = c = d"), "null hypothesis itself"),
        (lambda: result.hypothesis("a < b", against="free"), "against"),
        (lambda: result.hypothesis("a < b", term="h"), "not among"),
        (lambda: many.hypothesis("a < b, c, d, e, f, g, h, i, j < k"), "limit is 8"),
        (lambda: result.contrast("g", [1, 1, -1, 0]), "sum to 1"),
        (lambda: result.contrast("g", [1, -1]), "each of the levels"),
        (lambda: result.contrast("g", {"a": 1, "z": -1}), "no level 'z'"),
        (lambda: result.contrast("g", {}), "are zero"),
        (lambda: result.contrast("g", [1, -1, 0, np.nan]), "finite"),
        (lambda: jf.anova("y ~ g + h", more).hypothesis("a < b"), "several factors"),
        (lambda: jf.regression("y ~ g", more).hypothesis("a < b"), "need an ANOVA"),
    ]:
        with pytest.raises(jf.InputError, match=words):
            call()


def test_the_command_adds_both_tests(shell):
    line = 'anova examples/toothgrowth.csv "len ~ dose"'
    result = jf.anova("len ~ dose", pd.read_csv("examples/toothgrowth.csv"))
    found = shell.json(
        f'{line} --hypothesis "2 > 1 > 0.5" --against complement '
        "--contrast dose --weights -2 1 1 --levels 1 2 0.5 --alternative less"
    )
    order = result.hypothesis("0.5 < 1 < 2", against="complement")
    contrast = result.contrast("dose", [1, -2, 1], alternative="less")
    assert found["hypothesis"]["log_bf10"] == pytest.approx(order.log_bf10)
    assert found["contrast"]["log_bf10"] == pytest.approx(contrast.log_bf10)


def test_weights_with_a_range_of_labels_go_by_those(data):
    result = jf.anova("y ~ g", data.assign(g=data.g.map({"a": 1, "b": 2, "c": 3, "d": 4})))
    falling = pd.Series([3, -1, 0, -2], index=range(4, 0, -1))
    expected = result.contrast("g", [-2, 0, -1, 3]).log_bf10
    assert result.contrast("g", falling).log_bf10 == expected
    assert result.contrast("g", pd.Series([-2, 0, -1, 3])).log_bf10 == expected
