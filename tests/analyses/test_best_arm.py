"""A/B/n tests against QUADPACK, closed forms, plain sums and simulated truths."""

import itertools

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import integrate, stats

import jeffreys as jf
from jeffreys import likelihoods, priors

THREE = {"successes": [95, 130, 118], "trials": [1900, 2000, 2050], "labels": ["a", "b", "c"]}


def by_quadpack(laws, higher=True):
    """Each arm's probability of being best and its expected loss, on its own probability scale."""

    def part(k, power):
        def integrand(z):
            x = laws[k].isf(stats.norm.sf(z)) if z > 0 else laws[k].ppf(stats.norm.cdf(z))
            others = [law.cdf(x) if higher else law.sf(x) for law in laws if law is not laws[k]]
            return x**power * np.prod(others) * stats.norm.pdf(z)

        return integrate.quad(integrand, -10, 10, points=[-2, 0, 2], epsabs=1e-11, limit=200)[0]

    best = sum(part(k, 1) for k in range(len(laws)))
    return [part(k, 0) for k in range(len(laws))], [abs(best - law.mean()) for law in laws]


CASES = {
    "rare": ({"successes": [0, 1], "trials": [40, 900]}, [stats.beta(1, 41), stats.beta(2, 900)]),
    "near one": (
        {"successes": [40, 88], "trials": [40, 90], "prior": priors.Jeffreys()},
        [stats.beta(40.5, 0.5), stats.beta(88.5, 2.5)],
    ),
    "counts": (
        {"count": [0, 3], "exposure": [2, 9]},
        [stats.gamma(0.5, scale=1 / 2), stats.gamma(3.5, scale=1 / 9)],
    ),
    "heavy tails": (
        {"mean": [1, 1.5], "sd": [1, 2], "n": [3, 16]},
        [stats.t(2, 1, 3**-0.5), stats.t(15, 1.5, 0.5)],
    ),
}


@pytest.mark.parametrize(
    ("case", "higher"), list(zip(CASES, [True, True, False, False], strict=True))
)
def test_hard_arms_against_quadpack(case, higher):
    numbers, laws = CASES[case]
    found = jf.best_arm_from_stats(**numbers, higher=higher)
    probabilities, losses = by_quadpack(laws, higher)
    assert list(found.probability_best.values()) == pytest.approx(probabilities, abs=1e-8)
    assert list(found.expected_loss.values()) == pytest.approx(losses, abs=1e-8)
    assert found.probability_error < 1e-8 and found.value_of_information == min(
        found.expected_loss.values()
    )


@pytest.mark.parametrize("higher", [True, False])
def test_small_counts_under_jeffreyss_prior_against_the_beta_distribution(higher):
    rng = np.random.default_rng(4)
    for count, time in zip(rng.poisson(1, (20, 2)), rng.uniform(0.1, 9, (20, 2)), strict=True):
        found = jf.best_arm_from_stats(count=count, exposure=time, higher=higher)
        below = stats.beta.cdf(time[0] / time.sum(), *(count + 0.5))
        assert found.probability_best["2" if higher else "1"] == pytest.approx(below, abs=1e-9)


def test_the_fast_rule_agrees_with_adaptive_panels():
    rng = np.random.default_rng(3)
    for size in (2, 3, 5, 30):
        n = np.round(10 ** rng.uniform(1, 6, size))
        laws = [
            priors.Beta(k + 1, m - k + 1)
            for k, m in zip(rng.binomial(n.astype(int), 0.1), n, strict=True)
        ]
        fast = jf.best_arm(dict(enumerate(laws)))
        # A mixed list of families has no common rule.
        slow = jf.best_arm(dict(enumerate([laws[0].truncate(high=1 - 1e-15), *laws[1:]])))
        assert fast.probability_best == pytest.approx(slow.probability_best, abs=1e-8)
        assert fast.expected_loss == pytest.approx(slow.expected_loss, abs=1e-9)


def test_point_masses_share_their_ties():
    weights = [{0: 0.5, 1: 0.5}, {0: 0.2, 1: 0.7, 2: 0.1}, {1: 1.0}]
    found = jf.best_arm({str(k): priors.Discrete(w) for k, w in enumerate(weights)})
    probabilities, losses = np.zeros(3), np.zeros(3)
    for values in map(np.array, itertools.product(*weights)):
        chance = np.prod([w[x] for w, x in zip(weights, values, strict=True)])
        probabilities += chance * (values == values.max()) / np.sum(values == values.max())
        losses += chance * (values.max() - values)
    assert list(found.probability_best.values()) == pytest.approx(probabilities, abs=1e-10)
    assert list(found.expected_loss.values()) == pytest.approx(losses, abs=1e-10)
    known = jf.best_arm({"known": 1.0, "new": priors.Normal(1.5, 1)})
    assert known.probability_best["new"] == pytest.approx(stats.norm.cdf(0.5))
    assert known.lift_interval["new"] == pytest.approx(stats.norm.interval(0.95, 0.5))


def test_lifts_against_known_distributions():
    rates = jf.best_arm_from_stats(count=[0, 31, 400], exposure=[3, 20, 250], control=2, level=0.9)
    for arm, shape, time in (("1", 0.5, 3), ("3", 400.5, 250)):
        ratio = stats.betaprime(shape, 31.5, scale=20 / time)
        assert np.add(rates.lift_interval[arm], 1) == pytest.approx(ratio.interval(0.9), rel=1e-6)
    assert rates.lift["3"] == pytest.approx(400.5 / 250 / (31.5 / 20) - 1)
    normal = jf.best_arm({"x": priors.Normal(5, 0.3), "Control": priors.Normal(4, 0.4)})
    assert normal.lift_interval == {"x": pytest.approx(stats.norm.interval(0.95, 1, 0.5))}
    low, high = jf.best_arm_from_stats(**THREE, lift="absolute").lift_interval["b"]
    below = [
        stats.beta(96, 1806).expect(
            lambda p, d=d: stats.beta.cdf(p + d, 131, 1871), lb=0.02, ub=0.1
        )
        for d in (low, high)
    ]
    assert below == pytest.approx([0.025, 0.975], abs=1e-7)
    signless = jf.best_arm_from_stats(mean=[0.1, 1], sd=1, n=9, lift="relative")
    assert np.isnan(signless.lift["2"]) and "no relative lift" in signless.summary()


def test_a_prior_of_ones_own():
    found = jf.best_arm_from_stats(mean=[1, 2], sd=2, n=4, prior=priors.Normal(0, 1))
    x = np.linspace(-8, 8, 4001)
    weights = stats.norm.pdf(x) * stats.t.pdf(x, 3, [[1], [2]])
    weights /= weights.sum(axis=1, keepdims=True)
    assert list(found.mean.values()) == pytest.approx(weights @ x)
    below = weights[0].cumsum() - weights[0] / 2
    assert found.probability_best["2"] == pytest.approx(weights[1] @ below, abs=1e-5)


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame({"test": rng.integers(0, 4, 600), "arm": rng.choice([*"abc"], 600)})
    frame["bought"], frame["revenue"] = rng.integers(0, 2, 600), 1e6 + rng.gamma(2, 9, 600)
    frame.loc[3, "revenue"] = np.nan
    return frame[(frame["test"] != 1) | (frame["arm"] != "a")]


@pytest.mark.parametrize("value", ["bought", "revenue"])
def test_rows_equal_their_summaries(rows, value):
    sums = rows.groupby("arm")[value]
    given = {"mean": sums.mean(), "sd": sums.std(), "n": sums.count()}
    given = {"successes": sums.sum(), "trials": sums.count()} if value == "bought" else given
    expected = jf.best_arm_from_stats(**given, labels=[*"abc"]).probability_best
    assert jf.best_arm(rows, value=value, group="arm").probability_best == pytest.approx(expected)


def test_labels_and_totals_in_columns(rows):
    expected = jf.best_arm(rows, value="bought", group="arm").expected_loss
    words = rows.assign(bought=rows["bought"].map({0: "no", 1: "yes"}))
    totals = rows.groupby(["arm", "test"], as_index=False)["bought"].agg(["sum", "size"])
    assert jf.best_arm(words, value="bought", group="arm", success="yes").expected_loss == expected
    assert (
        jf.best_arm(totals, successes="sum", trials="size", group="arm").expected_loss == expected
    )
    counts = jf.best_arm(totals, count="sum", exposure="size", group="arm")
    assert counts.mean == pytest.approx(jf.best_arm(rows, count="bought", group="arm").mean)


@pytest.mark.parametrize(
    "engine",
    [pd.DataFrame, pl.from_pandas, lambda d: pl.from_pandas(d).lazy(), pa.table, duckdb.from_df],
)
def test_by_group_on_every_engine(rows, engine):
    options = {"value": "revenue", "group": "arm", "control": "b"}
    found = jf.by_group(jf.best_arm, engine(rows.reset_index(drop=True)), by="test", **options)
    found = found if isinstance(found, pd.DataFrame) else found.to_pandas()
    for test, own in found.groupby("test"):
        alone = jf.best_arm(rows[rows["test"] == test], **options).to_frame()
        for name in alone.columns[1:]:
            assert own[name].tolist() == pytest.approx(alone[name].tolist(), 1e-6, nan_ok=True)


def test_groups_without_an_answer():
    data = {"e": [1] * 6 + [2] * 4 + [3] * 3, "arm": [*"aaabbbaaabaaa"], "y": [*range(2, 15)]}
    found = jf.best_arm(data, value="y", group="arm", by="e")
    reasons = [reason[:18] for reason in found.frame()["reason"]]
    assert reasons == ["", "", *["An arm has fewer t"] * 2, "A comparison needs"]
    assert "Of 3 experiments, 1 have" in found.describe() and found.plot_description()


def test_the_probabilities_and_intervals_are_calibrated():
    rng, size = np.random.default_rng(8), 3000
    truth = rng.beta(20, 80, (size, 3))
    data = {"e": np.arange(size).repeat(3), "arm": [*"abc"] * size, "n": np.full(3 * size, 200)}
    data["k"] = rng.binomial(200, truth).ravel()
    found = jf.by_group(
        jf.best_arm, data, by="e", group="arm", successes="k", trials="n", prior=priors.Beta(20, 80)
    )
    regret = (truth.max(axis=1, keepdims=True) - truth).ravel()[found["best"]]
    chosen, lift = found[found["best"]], (truth / truth[:, :1] - 1).ravel()
    assert np.mean(regret == 0) == pytest.approx(chosen["probability_best"].mean(), abs=0.025)
    assert regret.mean() == pytest.approx(chosen["expected_loss"].mean(), rel=0.15)
    covered = (found["lift_low"] < lift) & (lift < found["lift_high"])
    assert covered[~found["control"]].mean() == pytest.approx(0.95, abs=0.01)


def test_the_value_of_more_data():
    posts = {k: jf.posterior(likelihoods.Binomial(k, 10), priors.Beta(1, 1)) for k in (3, 4)}
    y = np.arange(9)
    chances = np.outer(stats.betabinom.pmf(y, 8, 4, 8), stats.betabinom.pmf(y, 8, 5, 7))
    after = np.sum(chances * np.maximum.outer(4 + y, 5 + y)) / 20
    assert jf.best_arm(posts).value_of_sample(trials=8) == pytest.approx(after - 5 / 12)
    y = np.arange(200)
    chances = np.outer(stats.nbinom.pmf(y, 3.5, 2 / 5), stats.nbinom.pmf(y, 4.5, 2 / 5))
    after = np.sum(chances * np.minimum.outer(3.5 + y, 4.5 + y)) / 5
    counts = jf.best_arm_from_stats(count=[3, 4], exposure=2, higher=False)
    assert counts.value_of_sample(exposure=3) == pytest.approx(3.5 / 2 - after)
    rng = np.random.default_rng(1)
    variance = 9 * 4 / rng.chisquare(9, (2, 400_000))
    means = np.array([[1], [1.5]])
    seen = rng.normal(rng.normal(means, np.sqrt(variance / 10)), np.sqrt(variance / 30))
    simulated = np.max((10 * means + 30 * seen) / 40, axis=0).mean() - 1.5
    found = jf.best_arm_from_stats(mean=[1, 1.5], sd=2, n=10).value_of_sample(n=30)
    assert found == pytest.approx(simulated, abs=0.003)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jf.best_arm({}), "two arms or more"),
        (lambda: jf.best_arm({"a": priors.Beta(1, 1)}), "two arms or more"),
        (lambda: jf.best_arm({"y": [1, 2, 4], "g": [*"aaa"]}, value="y", group="g"), "two arms"),
        (
            lambda: jf.best_arm({"y": [1, 2, 4, 3], "g": [*"aaab"]}, value="y", group="g"),
            "'b': An arm has fewer than three values",
        ),
        (
            lambda: jf.best_arm({"y": [1, 0, 0, 1], "g": [*"aaab"]}, value="y", group="g"),
            "'b': An arm has only one observation",
        ),
        (lambda: jf.best_arm({"y": [1, 2], "g": [*"ab"]}), "name its columns"),
        (lambda: jf.best_arm({"y": [1, 2], "g": [*"ab"]}, value="y"), "name its columns"),
        (lambda: jf.best_arm({"a": priors.Cauchy(), "b": priors.Cauchy()}), "does not exist"),
        (lambda: jf.best_arm({"a": 1, "b": 2}, prior=priors.Flat()), "cannot be used"),
        (lambda: jf.best_arm_from_stats(mean=[1, 2], sd=[1, 0], n=5), "'2': All values"),
        (lambda: jf.best_arm_from_stats(successes=[3, 2], trials=2), "at most"),
        (lambda: jf.best_arm_from_stats(successes=[1, 2]), "one number for each arm"),
        (lambda: jf.best_arm_from_stats(**THREE, control="d"), "no arm 'd'"),
        (lambda: jf.best_arm_from_stats(**THREE, higher="no"), "True or False"),
        (lambda: jf.best_arm_from_stats(**THREE, prior=priors.Normal(0, 1)), "outside the range"),
        (lambda: jf.best_arm_from_stats(**THREE | {"labels": [*"aab"]}), "distinct name"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(jf.InputError, match=words):
        call()
