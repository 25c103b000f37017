"""Planning a term of an ANOVA, and planning for evidence in favour of H0."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import optimize, stats

import jeffreys as jf
from jeffreys import priors


@pytest.mark.parametrize(("groups", "n", "f"), [(3, 60, 0.25), (5, 2, 3.0), (12, 400, 0.04)])
def test_a_one_way_design_is_the_noncentral_f_beyond_the_critical_values(groups, n, f):
    def critical(level):
        def gap(ratio):
            return jf.anova_from_stats(ratio, n, groups).log_bf10 - level

        return optimize.brentq(gap, 0, 1e5) if gap(0) < 0 else 0

    law = stats.ncf(groups - 1, groups * (n - 1), groups * n * f**2)
    found = jf.design(jf.anova, effect=f, n=n, groups=groups, threshold=6)
    assert found.p_h1 == pytest.approx(law.sf(critical(np.log(6))), abs=1e-8)
    assert found.p_h0 == pytest.approx(law.cdf(critical(-np.log(6))), abs=1e-8)


def test_two_levels_are_a_t_test_even_under_a_heavy_tailed_effect():
    d, f = (priors.Cauchy(0, scale).truncate(0, np.inf) for scale in (0.6, 0.3))
    expected = jf.design(jf.ttest, effect=d, n=40, threshold=3)
    found = jf.design(jf.anova, effect=f, n=40, threshold=3)
    assert (found.p_h1, found.p_h0) == pytest.approx((expected.p_h1, expected.p_h0), abs=1e-7)
    paired = jf.sample_size(jf.ttest, effect=0.4, groups=1, prior=priors.Cauchy(0, 0.5))
    assert jf.sample_size(jf.anova, effect=0.4 / 2**0.5, within={"time": 2}) == paired


def test_the_interaction_of_a_mixed_design_agrees_with_analysing_studies():
    rng, n, f = np.random.default_rng(0), 20, 0.3
    subject, time = np.indices((2 * n, 3)).reshape(2, -1)
    data = {"s": subject, "g": subject % 2, "t": time}
    effect = (2 * data["g"] - 1) * (time - 1.0)
    logs = []
    for _ in range(150):
        y = f * effect / effect.std() + rng.normal(size=2 * n)[subject] + rng.normal(size=6 * n)
        logs.append(
            jf.anova("y ~ g * t", data | {"y": y}, subject="s", keep=["g", "t"]).log_bf("g:t")
        )
    found = jf.design(jf.anova, effect=f, n=n, between="g=2", within=["t=3"], term="g:t")
    assert np.mean(np.array(logs) > np.log(10)) == pytest.approx(found.p_h1, abs=0.1)


def test_many_looks_end_in_the_distribution_of_one():
    options = {"between": {"a": 3, "b": 2}, "within": {"t": 3}, "term": "a:t"}
    plan, state, before = jf.design(jf.anova, effect=0.3, n=9, **options).plan, [], 0
    rng = np.random.default_rng(0)
    for n in (2, 3, 9):
        state, root, _ = plan.observe(state, before, n, np.full(20_000, 0.3), rng)
        before = n
    assert stats.kstest(root**2, stats.ncf(4, 6 * 8 * 2, 9 * 18 * 0.09).cdf).pvalue > 0.01
    assert jf.design(jf.anova, effect=0.3, min_n=5, max_n=20, **options).expected_n < 20


@pytest.mark.parametrize(
    ("test", "options"),
    [
        (jf.ttest, {"effect": 0}),
        (jf.ttest, {"effect": -0.1, "alternative": "greater"}),
        (jf.correlation, {"effect": 0}),
        (jf.proportion, {"effect": 0.5}),
        (jf.ab_test, {"effect": 0, "control_rate": 0.3}),
        (jf.anova, {"effect": 0, "groups": 3}),
    ],
)
def test_the_sample_size_for_h0_is_the_first_with_the_power(test, options):
    n = jf.sample_size(test, favours="H0", threshold=3, **options)
    powers = jf.design(test, n=n, threshold=3, **options).curve(np.arange(n - 40, n + 1).clip(3))[1]
    assert powers[-1] >= 0.8 > powers[:-1].max()


def test_the_command_plans_a_term_and_for_h0(shell):
    found = shell.json("sample-size anova --effect 0 --between a=2 b=3 --term a:b --favours H0")
    expected = jf.sample_size(
        jf.anova, effect=0, between={"a": 2, "b": 3}, term="a:b", favours="H0"
    )
    assert (found["n"], found["favours"]) == (expected, "H0") and found["p_h0"] >= 0.8


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"effect": -0.2}, "between 0 and"),
        ({"groups": 1}, "groups"),
        ({"between": "dose"}, "number of levels"),
        ({"between": ["a=2", "a=3"]}, "each factor once"),
        ({"between": {"a": 2}, "within": {"a": 2}}, "each factor once"),
        ({"between": {"a": 2, "b": 2}}, "several factors"),
        ({"between": {"a": 2}, "term": "b"}, "not among"),
        ({"between": {"a": 1}}, "from 2"),
        ({"ranks": True}, "cannot be used"),
        ({"favours": "H0"}, "H0 is true with probability 0"),
        ({"favours": "null"}, "favours"),
    ],
)
def test_bad_plans_are_refused(options, words):
    with pytest.raises(jf.InputError, match=words):
        jf.sample_size(jf.anova, **{"effect": 0.25} | options)


def test_an_anova_is_planned_before_its_command_is_loaded():
    program = "import jeffreys as jf; jf.design(jf.anova, effect=0.25, n=9)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
