"""Studies drawn from the prior of the models of publication bias get calibrated answers."""

import os

import numpy as np
from scipy import stats

import jeffreys as jf
from jeffreys.analyses.meta_analysis.ensemble import VARIANTS

EFFORT = int(os.environ.get("JEFFREYS_EFFORT", "1"))


def published(mu, tau, error, variant, parameter, rng):
    """One study's estimate, drawn again until it is published."""
    if variant is None or variant.steps is None:
        shift = parameter * error**variant.power if variant else 0
        return rng.normal(mu + shift, np.hypot(error, tau))
    while True:
        y = rng.normal(mu, np.hypot(error, tau))
        sides, cuts = variant.steps
        p = stats.norm.sf(y / error) if sides == 1 else 2 * stats.norm.sf(abs(y) / error)
        if rng.random() < parameter[np.searchsorted(cuts, p)]:
            return y


def test_the_probabilities_of_the_terms_are_calibrated(assert_calibrated):
    rng = np.random.default_rng(3)
    chances, truths = [], []
    for _ in range(10 * EFFORT):
        held, errors = rng.random(3) < 0.5, rng.uniform(0.1, 0.4, 20)
        mu, tau = held[:2] * [rng.normal(), 0.15 / rng.exponential()]
        variant = VARIANTS[rng.choice(8, p=[2 * one.probability for one in VARIANTS])]
        parameter = variant.scale * abs(rng.standard_cauchy())
        if variant.steps:
            parameter = np.append(1, -np.sort(-rng.random(len(variant.steps.cuts))))
        variant = variant if held[2] else None
        effects = [published(mu, tau, error, variant, parameter, rng) for error in errors]
        result = jf.meta_analysis(effects, errors, bias="psma", direction="positive")
        chances += map(result.inclusion_probability, result.terms)
        truths += list(held)
    assert_calibrated(chances, truths)
