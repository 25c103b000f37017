import pickle

import numpy as np
import pandas as pd
import pytest

import jeffreys as jf
from jeffreys import priors


def of_ranks(y, group, **options):
    return jf.anova("y ~ g", {"y": y, "g": [f"g{k}" for k in group]}, ranks=True, **options)


@pytest.mark.parametrize(("size", "shift"), [(12, 0.8), (5, 30), (600, 0.2)])
def test_two_groups_are_the_test_of_rank_sums(size, shift):
    x, y = np.random.default_rng(1).normal([[shift], [0]], 1, (2, size)).round(3)
    result = of_ranks(np.append(x, y), np.repeat([0, 1], size), fixed_scale=0.4).factor("g")
    pair = jf.rank_test(x, y, prior=priors.Cauchy(0, 0.4 * 2**0.5))
    assert abs(result.log_bf10 - pair.log_bf10) < 4 * result.error < 0.02
    assert 2 * result.posterior["g[g0]"].median() == pytest.approx(
        pair.posterior.median(), rel=0.03
    )


def test_three_separated_groups_against_simulated_studies():
    rng, studies = np.random.default_rng(2), 300_000
    effects = rng.normal(0, 0.5, (3, 1, studies)) / np.abs(rng.normal(size=studies))
    values = effects + rng.normal(size=(3, 3, studies))
    share = (values.max(axis=1)[:-1] < values.min(axis=1)[1:]).all(axis=0).mean()
    result = of_ranks(np.arange(9), np.arange(9) // 3)
    assert result.log_bf("g") == pytest.approx(np.log(1680 * share), abs=0.04)
    assert result.factor("g").error < 0.005
    assert pickle.loads(pickle.dumps(result)).log_bf("g") == result.log_bf("g")


def test_ordered_categories_and_another_scale():
    codes, group = [0, 1, 1, 2, 0, 2, 2, 1, 0], [0, 0, 1, 1, 2, 1, 2, 2, 0]
    answers = pd.Categorical.from_codes(codes, ["no", "maybe", "yes"], ordered=True)
    curve = of_ranks(answers, group).robustness(widths=[0.5, 1.0])
    assert curve.log_bf10[1] == pytest.approx(
        of_ranks(codes, group, fixed_scale=1).log_bf("g"), abs=0.02
    )


def test_what_does_not_fit_is_refused():
    with pytest.raises(jf.InputError, match="All values are tied"):
        of_ranks([2, 2, 2, 2], [0, 0, 1, 1])
    data = {"y": [1, 2, 3, 4], "a": list("uuvv"), "b": list("uvuv")}
    with pytest.raises(jf.InputError, match="one fixed factor"):
        jf.anova("y ~ a + b", data, ranks=True)


def test_the_printed_call_of_the_check_by_ranks_repeats_its_number():
    data = {"g": np.arange(18) % 3, "y": np.sin(np.arange(18.0) ** 2) + np.arange(18) % 3}
    result = jf.anova("y ~ g", data, fixed_scale=0.7, rtol=0.01, rng=5)
    by_ranks = result.checks()["ranks"]
    call = "jf.anova('y ~ g', data, fixed_scale=0.7, ranks=True)"
    assert by_ranks.background().code.source.startswith(call)
    assert by_ranks.log_bf10 == jf.anova("y ~ g", data, fixed_scale=0.7, ranks=True).log_bf("g")
