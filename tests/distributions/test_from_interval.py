"""A prior from an interval has that interval, by SciPy's own quantiles."""

import numpy as np
import pytest
from scipy import stats

from jeffreys import InputError, priors
from jeffreys.spec.notation import parse_prior

AS_SCIPY = {
    priors.Beta: lambda d: stats.beta(d.a, d.b),
    priors.Cauchy: lambda d: stats.cauchy(d.loc, d.scale),
    priors.Gamma: lambda d: stats.gamma(d.alpha, scale=1 / d.rate),
    priors.InverseGamma: lambda d: stats.invgamma(d.alpha, scale=d.scale),
    priors.LogNormal: lambda d: stats.lognorm(d.sdlog, scale=np.exp(d.meanlog)),
    priors.Normal: lambda d: stats.norm(d.loc, d.scale),
    priors.Pareto: lambda d: stats.pareto(d.alpha, scale=d.scale),
    priors.Uniform: lambda d: stats.uniform(d.low, d.high - d.low),
}


@pytest.mark.parametrize("family", AS_SCIPY)
def test_random_intervals(family):
    rng = np.random.default_rng(1)
    for _ in range(15):
        low, high = np.sort(rng.random(2) ** rng.choice([0.1, 1, 6]))
        level = rng.choice([0.2, 0.5, 0.9, 0.999])
        found = AS_SCIPY[family](family.from_interval(low, high, level)).interval(level)
        assert found == pytest.approx((low, high), rel=1e-8, abs=1e-12)


def test_the_notation():
    t = parse_prior("student-t.from_interval(-1, 3, level=0.9, df=4)")
    assert stats.t(4, t.loc, t.scale).interval(0.9) == pytest.approx((-1, 3))
    german = parse_prior("p = beta.from_interval(0,1; 0,4)")["p"]
    assert stats.beta(german.a, german.b).interval(0.95) == pytest.approx((0.1, 0.4))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("beta.from_interval(0, 0.4)", "No Beta prior"),
        ("beta.from_interval(10, 40)", "No Beta prior"),
        ("gamma.from_interval(-2, 5)", "No Gamma prior"),
        ("inverse-gamma.from_interval(0, 5)", "No InverseGamma prior"),
        ("log-normal.from_interval(-2, -1)", "No LogNormal prior"),
        ("normal.from_interval(2, 1)", "above low"),
        ("normal.from_interval(1, 2, level=95)", "level"),
        ("half-normal.from_interval(1, 2)", "One number settles"),
        ("student-t.from_interval(1, 2)", "Give df"),
    ],
)
def test_an_interval_that_the_family_cannot_have(text, words):
    with pytest.raises(InputError, match=words):
        parse_prior(text)
