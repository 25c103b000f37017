"""Studies drawn from the prior of the models of publication bias get calibrated answers."""

import os

import numpy as np
from scipy import special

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
        p = special.ndtr(-y / error) if sides == 1 else 2 * special.ndtr(-abs(y) / error)
        if rng.random() < parameter[np.searchsorted(cuts, p)]:
            return y


def simulate(count, draw_parameters, **priors):
    """For each data set and term: its posterior probability, and whether it was in the model."""
    rng = np.random.default_rng(3)
    chances, truths = [], rng.random((count, 3)) < 0.5
    for held in truths:
        errors, (mu, tau) = rng.uniform(0.1, 0.4, 20), held[:2] * draw_parameters(rng)
        variant = VARIANTS[rng.choice(8, p=[2 * one.probability for one in VARIANTS])]
        parameter = variant.scale * abs(rng.standard_cauchy())
        if variant.steps:
            parameter = np.append(1, -np.sort(-rng.random(len(variant.steps.cuts))))
        variant = variant if held[2] else None
        effects = [published(mu, tau, error, variant, parameter, rng) for error in errors]
        result = jf.meta_analysis(effects, errors, bias="psma", direction="positive", **priors)
        chances.append([result.inclusion_probability(term) for term in result.terms])
    return np.transpose(chances), truths.T


def test_each_term_is_calibrated_where_mu_and_tau_are_points(assert_calibrated):
    """Such models are quick, which allows enough data sets to notice a fault."""
    found = simulate(50 * EFFORT, lambda _: [0.15, 0.15], prior=0.15, heterogeneity=0.15)
    for chances, truths in zip(*found, strict=True):
        assert_calibrated(chances, truths)


def test_the_terms_are_calibrated_under_the_default_priors(assert_calibrated):
    """These models are slower, so the terms are pooled."""
    found = simulate(20 * EFFORT, lambda rng: [rng.normal(), 0.15 / rng.exponential()])
    assert_calibrated(*map(np.ravel, found))
