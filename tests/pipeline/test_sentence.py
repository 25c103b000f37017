import numpy as np
import pytest
from scipy import stats

import jeffreys as jf
from jeffreys import priors

X, Y = np.random.default_rng(1).normal(size=(2, 14)).round(1) * [[1], [2]] + [[1], [0]]
TABLE = [[10, 20, 3], [30, 12, 9]]
RANKS = stats.rankdata([*X, *Y])


@pytest.mark.parametrize(
    ("run", "part"),
    [
        (lambda: jf.correlation(X, Y), f"r(12) = {stats.pearsonr(X, Y).statistic:.2f}"),
        (lambda: jf.correlation_from_stats(-0.996, 20, given=2), "variables, r(16) = -0.996,"),
        (lambda: jf.proportion(3, 4000), "was 0.075 % (3 of 4000)"),
        (lambda: jf.ab_test(1, 8, 30, 100), "lower for variant (12.5 %, 1 of 8) than for control"),
        (lambda: jf.rates(5, 1, 20, 10), "higher for treatment (count 5 in an exposure of 1)"),
        (
            lambda: jf.multinomial([30, 12, 8], expected=[2, 1, 1]),
            f"χ²(2, N = 50) = {stats.chisquare([30, 12, 8], [25, 12.5, 12.5]).statistic:.2f}",
        ),
        (
            lambda: jf.contingency([[10, 30], [30, 10]]),
            "row 2 (75.0 %, 30 of 40), χ²(1, N = 80) = 20.00",
        ),
        (
            lambda: jf.contingency(TABLE),
            f"χ²(2, N = 84) = {stats.chi2_contingency(TABLE).statistic:.2f}",
        ),
        (lambda: jf.variance_test_from_stats(3, 10, 2, 20), "F(9, 19) = 2.25"),
        (lambda: jf.rank_test(X, Y), f"U = {stats.mannwhitneyu(X, Y).statistic:g},"),
        (lambda: jf.rank_test(X, Y), f"for y (mean rank {RANKS[14:].mean():.2f}, n = 14)"),
        (lambda: jf.rank_test([1, 2, 2, 3, 4], mu=2), "2 lay above 2 and 1 below it"),
    ],
)
def test_a_sentence_has_the_data_the_evidence_and_the_prior(run, part):
    result = run()
    assert part in result.describe() and "prior: " in result.describe()
    assert result.bf10 > 100 or f"{max(result.bf10, result.bf01):.2f}" in result.describe()
    assert "Evidenz" in result.describe("de")


def test_a_one_sided_test_states_its_hypotheses_and_a_two_sided_interval():
    sentence = jf.proportion(30, 40, alternative="less").describe()
    low, high = stats.beta(31, 11).interval(0.95)
    assert "the evidence for H0 (p = 0.5) over H1 (p < 0.5)" in sentence
    assert f"credible interval {low:.2f} to {high:.2f}" in sentence


@pytest.mark.parametrize("variances", ["equal", "unequal"])
def test_a_point_prior_is_named_once(variances):
    result = jf.ttest(X, Y, prior=priors.Point(0.375), variances=variances)
    assert result.interpretation().render().count("0.375") == 1
