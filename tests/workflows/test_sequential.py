import numpy as np
import pytest

import jeffreys as jf

RNG = np.random.default_rng(3)
X, Y = RNG.normal(0.9, 1, 24), RNG.normal(0, 1, 24)
HITS, OTHERS = RNG.random(24) < 0.7, RNG.random(24) < 0.3
EVENTS, TIMES = RNG.poisson(3, 24), RNG.uniform(1, 2, 24)


@pytest.mark.parametrize(
    ("test", "arrays", "options"),
    [
        ("ttest", (X + 1e9,), {"mu": 1e9}),
        ("ttest", (X, Y), {"paired": True, "alternative": "less"}),
        ("ttest", (X + 1e9, Y[:15] + 1e9), {"alternative": "greater"}),
        ("correlation", (X, Y), {}),
        ("correlation", (X.round(), Y), {"method": "kendall"}),
    ],
)
def test_each_step_is_the_test_of_the_first_rows(test, arrays, options):
    test = getattr(jf, test)
    found = jf.sequential(test, *arrays, **options)
    direct = [test(*(array[:n] for array in arrays), **options).log_bf10 for n in found.n]
    assert found.log_bf10 == pytest.approx(direct, abs=1e-9)
    assert found.n[0] <= 4 and list(found.n) == list(range(found.n[0], 25))


@pytest.mark.parametrize(
    ("test", "arrays", "totals"),
    [
        ("proportion", (HITS,), (HITS, 1)),
        ("ab_test", (HITS, OTHERS), (HITS, 1, OTHERS, 1)),
        (
            "rates",
            (EVENTS, TIMES, EVENTS[::-1], 2 * TIMES),
            (EVENTS, TIMES, EVENTS[::-1], 2 * TIMES),
        ),
    ],
)
def test_counts_accumulate(test, arrays, totals):
    test = getattr(jf, test)
    found = jf.sequential(test, *arrays)
    direct = test(*(np.cumsum(np.broadcast_to(total, 24)) for total in totals)).log_bf10
    assert found.log_bf10 == pytest.approx(direct, abs=1e-9)


def test_a_table_and_a_meta_analysis_grow_too():
    table = np.histogram2d(HITS[:20], OTHERS[:20], bins=2)[0]
    found = jf.sequential(jf.contingency, HITS, OTHERS)
    assert found.log_bf10[found.n == 20] == pytest.approx([jf.contingency(table).log_bf10])
    found = jf.sequential(jf.meta_analysis, X[:5], TIMES[:5])
    direct = jf.meta_analysis(X[:4], TIMES[:4]).log_inclusion_bf("effect")
    assert found.log_bf10[found.n == 4] == pytest.approx([direct])


def test_rows_of_a_frame_count_in_their_order_without_the_missing():
    frame = {"y": np.r_[np.nan, X], "arm": np.r_[["a"], np.where(HITS, "a", "b")]}
    found = jf.sequential(jf.ttest, frame, value="y", group="arm")
    direct = jf.ttest(X[:15][HITS[:15]], X[:15][~HITS[:15]]).log_bf10
    assert found.log_bf10[found.n == 15] == pytest.approx([direct])
    assert (found.n[-1], found.final.n_dropped) == (24, 1)


def test_a_tied_start_does_not_stop_it_and_the_first_crossing_counts():
    values = [2, 2, 2, 3, 1, 4, -1, 3]
    found = jf.sequential(jf.ttest, values)
    assert found.log_bf10[-1] == pytest.approx(2.13011275195, abs=1e-9)
    assert (found.n[0], found.crossed_at, found.crossed_for) == (4, 4, "H1")
    assert jf.ttest(values).bf10 < 10 < jf.ttest(values[:4]).bf10
    assert jf.sequential(jf.ttest, values, threshold=1000).crossed_at is None


def test_pairs_that_differ_alike_but_for_rounding_are_no_evidence():
    before = 1e7 * np.array([1.3, 2.9, 9.7, 0.4, 5.5, 3.1])
    after = before + np.array([0.1, 0.1, 0.1, 0.1, -0.3, 0.2])
    assert jf.sequential(jf.ttest, after, before, paired=True).n[0] == 5
    frame = {"x": after, "y": before, "site": [1, 1, 1, 1, 2, 2]}
    table = jf.by_group(jf.ttest, frame, by="site", x="x", y="y")
    assert list(table.log_bf10.isna()) == [True, False]


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ((X, Y[:5]), {"paired": True}, "equal lengths"),
        ((X,), {"threshold": 0.1}, "above 1"),
        (([1, np.inf, 2],), {}, "infinite"),
        (([2, 2, 2],), {}, "vary"),
        ((np.ones((3, 3)),), {}, "one-dimensional"),
        (({"a": X},), {}, "names of its columns"),
        ((), {}, "one frame"),
    ],
)
def test_bad_input_says_why(arrays, options, message):
    with pytest.raises(jf.InputError, match=message):
        jf.sequential(jf.ttest, *arrays, **options)


def test_arrays_are_called_as_in_the_test_itself():
    x, y = [1.0, 2.5, 2.0, 4.0], [0.5, 1.0, 3.0, 1.5]
    assert jf.sequential(jf.ttest, x).final.describe("de") == jf.ttest(x).describe("de")
    assert jf.sequential(jf.ttest, x, y).background().observed.outcome == "x / y"
    assert "Anteil (x)" in jf.sequential(jf.proportion, [3, 4], [5, 5]).describe("de")


def test_ragged_rows_are_refused():
    with pytest.raises(jf.InputError):
        jf.sequential(jf.ttest, [[1, 2], [3]])
