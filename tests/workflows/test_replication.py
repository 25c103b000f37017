"""The replication Bayes factor, against direct integrals and the evidence of all data together."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jeffreys as jf


def replicate(test, **options):
    return jf.run(jf.Call(f"replication {test}", **options))


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_a_t_test_against_a_direct_integral(alternative):
    delta = np.linspace(0 if alternative == "greater" else -2, 3, 20_001)
    prior = stats.nct.pdf(2.5, 38, delta * 10**0.5) * stats.cauchy.pdf(delta, 0, 0.5**0.5)
    new = np.nan_to_num(stats.nct.pdf(1.2, 158, delta * 40**0.5)) / stats.t.pdf(1.2, 158)
    original = {"original_t": 2.5, "original_n1": 20, "original_n2": 20}
    found = replicate("ttest", **original, t=1.2, n1=80, n2=80, alternative=alternative)
    assert found.bf10 == pytest.approx(np.trapezoid(prior * new) / np.trapezoid(prior), rel=1e-6)
    assert "the posterior from earlier data" in found.describe()
    assert any("Verhagen" in str(block) for block in found.outline().sections[-2].blocks)


def test_it_is_the_evidence_that_the_new_data_add():
    counts = {"original_successes": 15, "original_trials": 20, "successes": 55, "trials": 100}
    found = replicate("proportion", **counts, prior="beta(2, 2)")
    both, first = (jf.proportion(*n, prior=jf.priors.Beta(2, 2)) for n in ((70, 120), (15, 20)))
    assert found.log_bf10 == pytest.approx(both.log_bf10 - first.log_bf10)
    assert found.to_dict()["original"]["log_bf10"] == pytest.approx(first.log_bf10)


def test_files_equal_their_statistics(tmp_path):
    cars, paths = pd.read_csv("examples/mtcars.csv"), [tmp_path / "a.csv", tmp_path / "b.csv"]
    halves = cars[::2], cars[1::2]
    for half, path in zip(halves, paths, strict=True):
        half.to_csv(path)
    first, second = (half["mpg"].corr(half["qsec"]) for half in halves)
    original = jf.correlation_from_stats(first, 16, kappa=0.5)
    expected = jf.correlation_from_stats(second, 16, prior=original.posterior).log_bf10
    new = {"file": paths[1], "x": "mpg", "y": "qsec", "kappa": 0.5}
    for given in ({"original": paths[0]}, {"original_r": first, "original_n": 16}):
        assert replicate("correlation", **new, **given).log_bf10 == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "original_r must be given"),
        ({"original_r": 0.3}, "original_n must be given"),
        ({"original_r": 0.3, "original_n": 1}, "Original study: "),
    ],
)
def test_a_faulty_original_is_named(options, words):
    with pytest.raises(jf.InputError, match=words):
        replicate("correlation", r=0.2, n=50, **options)
