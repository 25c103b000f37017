"""The integral over the ln g's of an unbalanced model.

One or two g's get a product of trapezoid rules, and more get importance sampling.
"""

import math
from typing import NamedTuple

import numpy as np

from jeffreys.linear.factorial import rules
from jeffreys.linear.factorial.importance import importance_sample
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.mixture import MixtureProposal
from jeffreys.linear.factorial.modes import first_mode
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.special import log_sum_exp

_MOST_RULE_WORK = 2**19  # Nodes times their cost. Past this, sampling two g's is faster.
_TYPICAL_DEPTH = 28


class GIntegral(NamedTuple):
    """The log Bayes factor against the mean alone, and weighted points of the posterior of ln g."""

    log_bf: LogValue
    points: FloatArray
    log_weights: FloatArray
    monte_carlo: bool = False


def integrate_over_g(likelihood: Likelihood, target: float, seed: int) -> GIntegral:
    """Integrate to a standard error of `target`, or better."""
    dimensions = len(likelihood.df)
    if not dimensions:
        return GIntegral(LogValue(0.0, 0.0), np.zeros((1, 0)), np.zeros(1))
    mode = first_mode(likelihood)
    if dimensions <= 2:
        # The likelihood bends near the mode, or near g = 1 if the mode is the prior's.
        bend = np.exp(np.maximum(mode + 0.5, 0))
        nodes = math.prod(len(log_g) for log_g, _ in _axes(likelihood, bend, _TYPICAL_DEPTH))
        if dimensions == 1 or nodes * likelihood.cost <= _MOST_RULE_WORK:
            return _by_quadrature(likelihood, bend, target)
    log_bf, sample = importance_sample(MixtureProposal(likelihood, mode), target, seed)
    return GIntegral(log_bf, sample.points, sample.log_weights, monte_carlo=True)


def _axes(
    likelihood: Likelihood, bend: FloatArray, depth: float
) -> list[tuple[FloatArray, FloatArray]]:
    by_axis = zip(likelihood.scales, likelihood.df, strict=True)
    return [rules.prior_rule(scale, df, bend.max(), depth) for scale, df in by_axis]


def _by_quadrature(likelihood: Likelihood, bend: FloatArray, target: float) -> GIntegral:
    grids = []

    def integrate(depth: float) -> FloatArray:
        log_g, log_weights = zip(*_axes(likelihood, bend, depth), strict=True)
        points = np.stack(np.meshgrid(*log_g), -1).reshape(-1, len(log_g))
        log_terms = np.sum(np.meshgrid(*log_weights), 0).ravel() + likelihood.log_density(points)
        # Both the rule and the density hold the prior.
        log_terms -= rules.log_prior(points, likelihood.scales).sum(axis=1)
        grids.append((points, log_terms))
        return log_sum_exp(log_terms)

    residual = likelihood.parts(np.log(bend)[None]).residual[0]
    log_bf = rules.converged(integrate, rules.rounding(likelihood.nu, residual), target)
    return GIntegral(log_bf, *grids[-1])
