"""With data drawn from the models' own priors, probabilities are calibrated and intervals cover."""

import os

import numpy as np
import pytest
from scipy import linalg, stats

import jeffreys as jf

EFFORT = int(os.environ.get("JEFFREYS_EFFORT", "1"))
MODELS = {"null": [], "a": ["a"], "b": ["b"], "a + b": ["a", "b"], "a * b": ["a", "b", "a:b"]}


def draw(rng, columns, scale):
    return columns @ rng.normal(size=columns.shape[1]) * scale / abs(rng.normal())


@pytest.mark.parametrize("drop", [0, 3], ids=["balanced", "unbalanced"])
@pytest.mark.parametrize("subject", [None, "s"], ids=["between", "repeated"])
def test_anova_is_calibrated(subject, drop, assert_calibrated):
    rng = np.random.default_rng([drop, bool(subject)])
    s, a, b = np.indices((5, 2, 3)).reshape(3, -1)[:, drop:]
    first, second, people = linalg.helmert(2).T[a], linalg.helmert(3).T[b], np.eye(5)[s]
    columns = {"a": first, "b": second, "a:b": first * second}
    slopes = [people, people * first, linalg.khatri_rao(people.T, second.T).T] if subject else []
    chances, truths, ranks = [], [], []
    for _ in range(40 * EFFORT):
        terms = MODELS[rng.choice(list(MODELS))]
        effects = {term: draw(rng, columns[term], 0.5) for term in terms}
        y = sum(effects.values()) + sum(draw(rng, z, 1) for z in slopes) + rng.normal(size=len(s))
        result = jf.anova("y ~ a * b", {"s": s, "a": a, "b": b, "y": y}, subject=subject, rtol=0.05)
        term = rng.choice(list(columns))
        chances.append(result.inclusion_probability(term))
        truths.append(term in terms)
        # Spread over the spike, the truth's rank is uniform: so every interval covers at its level.
        effect, true = result.posterior["b[2]"], effects["b"][-1] if "b" in terms else 0.0
        ranks.append(effect.cdf(true) - rng.random() * effect.probability(true, true))
    assert_calibrated(chances, truths)
    assert stats.kstest(ranks, "uniform").pvalue > 1e-3


def test_anova_from_stats_is_calibrated(assert_calibrated):
    rng, size = np.random.default_rng(0), 20_000 * EFFORT
    truths, spreads = rng.random(size) < 0.5, 0.5 / np.abs(rng.normal(size=size))
    f = rng.f(3, 4 * 7, size) * (1 + 8 * truths * spreads**2)
    assert_calibrated(jf.anova_from_stats(f, 8, 4).posterior_probability(), truths)
    some = np.flatnonzero(truths)[: 100 * EFFORT]
    ranks = jf.anova_from_stats(f[some], 8, 4).posterior.cdf(spreads[some])
    assert stats.kstest(ranks, "uniform").pvalue > 1e-3
