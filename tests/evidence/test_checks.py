"""A result answers its question again under the checks that its analysis declares."""

import math
import pickle
from functools import partial

import pytest
from scipy import stats

import jeffreys as jf
from jeffreys.analyses.proportion import Proportion
from jeffreys.evidence.checks import Check, conclusion_changes
from jeffreys.text import Message


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        (15, 1.2, True),
        (15, 4, False),
        (3.1, 2.9, False),
        (500, 12, True),
        (2.5, 0.4, False),
        (0.2, 5, True),
        (0.9, 0.1, True),
        (1e9, 200, False),
        (15, math.nan, False),
    ],
)
def test_what_counts_as_another_conclusion(before, after, changes):
    assert conclusion_changes(math.log(before), math.log(after)) is changes


@pytest.fixture
def declare(monkeypatch):
    def declared(**runs):
        checks = [Check(k, Message(k.upper()), run, k == "quick") for k, run in runs.items()]
        monkeypatch.setattr(Proportion, "checks", lambda *_: checks)

    return declared


def test_the_table_has_each_answer_or_its_reason(declare, tmp_path):
    declare(slow=partial(jf.proportion, 6, 10), broken=partial(jf.proportion, 11, 10))
    result = jf.proportion(18, 20)
    checks = result.checks()
    assert checks.changed == ("slow",)
    assert checks["slow"].bf10 == pytest.approx(2**10 / 11 / math.comb(10, 6))
    assert checks.to_frame()["reason"].astype(bool).tolist() == [False, True]
    with pytest.raises(jf.InputError):
        checks["broken"]
    assert "No answer for BROKEN" in str(checks) and "ändert sich" in checks.summary("de")
    assert pickle.loads(pickle.dumps(checks)).to_dict() == checks.to_dict()
    for shown in (result, checks):
        shown.report(tmp_path / "page.html")
        assert "weaker assumptions (SLOW: " in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "SLOW" not in str(result) and "caution" not in result.to_dict()


def test_printing_runs_the_quick_checks_once_and_computing_runs_none(declare):
    runs = []
    declare(quick=lambda: runs.append(1) or jf.ttest_from_stats(0, 20))
    result = jf.proportion(18, 20)
    assert not runs
    assert "conclusion changes" in result.describe() and "QUICK" in result.to_dict()["caution"]
    assert len(runs) == 1


def test_a_batch_has_no_checks(declare):
    declare(slow=partial(jf.proportion, 6, 10))
    with pytest.raises(jf.InputError, match="no checks"):
        jf.proportion([18, 3], 20).checks()


def test_one_far_point_that_makes_a_correlation_is_told():
    x, y = [*range(20), 200], [*(7 * i % 20 for i in range(20)), 200]
    result = jf.correlation(x, y, alternative="greater")
    assert result.bf10 > 100 and "Kendall's ranks" in result.describe()
    for method in result.checks().names:
        alone = jf.correlation(x, y, alternative="greater", method=method)
        assert result.checks()[method].log_bf10 == alone.log_bf10


def test_a_partial_correlation_is_checked_by_normal_scores(tmp_path):
    data = {"x": [*range(20), 200], "y": [*(7 * i % 20 for i in range(20)), 200]}
    data["z"] = [i % 2 for i in range(21)]
    x, y, z = (stats.norm.ppf(stats.rankdata(values) / 22) for values in data.values())
    expected = jf.correlation(x, y, given=z).log_bf10
    on_frame = jf.on_frame(jf.correlation, data, x="x", y="y", given="z")
    for result in (on_frame, jf.correlation(data["x"], data["y"], given=data["z"])):
        assert result.checks()["normal scores"].log_bf10 == pytest.approx(expected)
        assert "(normal scores: BF10" in result.describe() and "See checks()." in result.describe()
    result.report(tmp_path / "page.md")
    page = (tmp_path / "page.md").read_text(encoding="utf-8")
    assert "normal scores" in page and "See checks" not in page and "tabulated" not in page


def test_an_outlier_that_hides_a_paired_difference_is_told():
    x, y = [*(1 + i % 5 / 4 for i in range(15)), -30], [i % 2 / 3 for i in range(16)]
    result = jf.ttest(x, y, paired=True)
    assert result.bf10 < 1 and "without 1 outlier: BF10" in result.describe()
    rest = jf.ttest(x[:-1], y[:-1], paired=True)
    assert result.checks()["without outliers"].log_bf10 == rest.log_bf10
    assert rest.checks().names == ("ranks",)


def test_a_one_way_anova_is_checked_by_ranks():
    data = {"y": [1, 2, 4, 3, 6, 7, 5, 9, 8, 10, 11, -90], "g": list("aaaabbbbcccc")}
    ranks = jf.anova("y ~ g", data, fixed_scale=1).checks()["ranks"]
    assert ranks.log_bf10 == jf.anova("y ~ g", data, fixed_scale=1, ranks=True).log_bf("g")
    assert "ranks=True" in ranks.background().code.source
