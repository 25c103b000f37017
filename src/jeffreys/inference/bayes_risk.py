"""The expected loss of a Bayes estimator before the data are seen (Berger, 1985, section 4.4)."""

import math

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.distributions.updating import bell_breakpoints
from jeffreys.inference.bayes_estimator import Estimator
from jeffreys.inference.conjugate import conjugate
from jeffreys.inference.outcome_average import Average
from jeffreys.inference.predictive import log_predictive
from jeffreys.likelihoods import Hypergeometric
from jeffreys.likelihoods.base import OneParameter
from jeffreys.losses import Loss
from jeffreys.numerics.arrays import FloatArray
from jeffreys.posteriors.expected_utility import UNBOUNDED, Bounds

# The prior's quantiles whose outcomes the sum for the Bayes risk must resolve.
_LEVELS = np.array([1e-8, 1e-3, 0.1, 0.5, 0.9])
# Outcomes less probable than exp(-DEPTH) are left out, since their posteriors underflow.
DEPTH = 300.0
_MOST_TERMS = 2**17


def most_terms(likelihood: OneParameter) -> float:
    """The longest sum over counts. A longer one is integrated, where a count may be a fraction."""
    return math.inf if isinstance(likelihood, Hypergeometric) else _MOST_TERMS


def outcome_breakpoints(likelihood: OneParameter, theta: float) -> FloatArray:
    """Outcomes that outline the sampling distribution at `theta`."""
    outcome, (centre, sd) = likelihood.outcome(), likelihood.spread(np.float64(theta))
    if outcome.discrete or outcome.low < 0:
        return bell_breakpoints(centre, sd)
    return np.asarray(centre * np.exp(bell_breakpoints(0.0, sd / centre)))


@np.errstate(all="ignore")
def bayes_risk(
    likelihood: OneParameter, prior: Distribution, loss: Loss, bounds: Bounds = UNBOUNDED
) -> float:
    """The posterior expected loss of each outcome's estimate, averaged over the outcomes."""
    outcome, estimator = likelihood.outcome(), Estimator(likelihood, prior, loss, bounds)
    thetas = np.append(prior.quantile(_LEVELS), prior.upper_quantile(_LEVELS[:2]))
    breaks = np.array([outcome_breakpoints(likelihood, theta) for theta in thetas])
    usable = breaks[np.isfinite(breaks) & (breaks > outcome.low) & (abs(breaks) < 1e100)]
    low, high = usable.min(initial=np.inf), usable.max(initial=outcome.low)
    trusted = (0.0, high + 1000) if outcome.discrete else (low, high)
    middles = breaks[:, breaks.shape[1] // 2]
    points = np.clip(
        np.concatenate([middles, breaks[list(_LEVELS).index(0.5)], [low, high]]), None, high
    )
    terms = most_terms(likelihood) / 64  # Each costs an integral, unless there is a closed form.
    if outcome.high > terms and conjugate(likelihood, prior):
        terms = most_terms(likelihood)
    return Average(
        outcome,
        log_predictive(outcome, prior),
        lambda y: estimator.required(y)[:, 1],
        points,
        terms,
        trusted,
        DEPTH,
    ).value()
