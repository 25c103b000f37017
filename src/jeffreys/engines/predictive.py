"""What a law of the parameter predicts for the data of a built-in likelihood."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jeffreys import likelihoods, priors
from jeffreys.engines.closed_joint import MeanAndVariance, Shares, share_laws
from jeffreys.engines.one_parameter import solve
from jeffreys.errors import InputError
from jeffreys.likelihoods.base import OneParameter, Outcome
from jeffreys.numerics.arrays import FloatArray, Values
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.compound import NEW_DATA
from jeffreys.posteriors.marginal import Marginal
from jeffreys.priors import Prior
from jeffreys.priors.density import Density
from jeffreys.priors.derived import Stack

_MOST_COUNTS = 2 * 10**6


def log_chance(outcome: Outcome, law: Prior) -> Callable[[FloatArray], Values]:
    """The log probability of each outcome; for a continuous one, up to a constant."""

    @np.errstate(divide="ignore")
    def at(y: FloatArray) -> Values:
        log = solve(outcome.likelihood(y), law, rtol=math.inf).evidence.log
        return log + outcome.power * np.log(y) if outcome.power else log

    return at


@np.errstate(all="ignore")
def likely(likelihood: OneParameter, law: Prior) -> FloatArray:
    """Outcomes that mark the bulk and the flanks of what the law predicts."""
    outcome = likelihood.outcome()
    tail = 1e-15 if outcome.discrete else 1e-3  # Quadrature follows a density's tails by itself.
    thetas = np.append(law.landmarks() if law.has_density else [], law.atoms.values)
    thetas = np.unique(thetas)[:: 1 + thetas.size // 12]
    thetas = np.append(thetas, [law.quantile(tail), law.upper_quantile(tail)])
    centre, sd = likelihood.spread(thetas)
    points = (centre + sd * np.array([[-9], [0], [9]])).ravel()
    return np.clip(np.extract(np.isfinite(points), points), outcome.low, outcome.high)


def _tabulated(future: OneParameter, law: Prior) -> Prior:
    outcome, points = future.outcome(), likely(future, law)
    log_f = log_chance(outcome, law)
    if not outcome.discrete:
        return Density(log_f, outcome.low, outcome.high, points)
    first, last = max(outcome.low, math.floor(points.min()) - 30), math.ceil(points.max()) + 30
    while (last := min(last, outcome.high)) - first <= _MOST_COUNTS:
        if last == outcome.high or log_f(np.array([last], float))[0] + math.log(last) < -30:
            return priors.Discrete.from_logs(values := np.arange(first, last + 1.0), log_f(values))
        last += (last - first) // 2
    raise InputError(
        f"The new count spreads over more than {_MOST_COUNTS:,} values. Predict for fewer trials "
        "or a shorter exposure, or use a prior with a lighter tail."
    )


def _law_of(future: OneParameter, law: Prior) -> Prior:
    if isinstance(law, priors.Normal) and isinstance(future, likelihoods.Normal):
        return priors.Normal(law.loc, np.sqrt(law.scale**2 + 1 / future.statistics[0]))
    shape = future.curve().shape_with(law)
    positions = law.positions(shape)
    return Stack.of(lambda i: _tabulated(future.take(i, shape), law.take(positions.flat[i])), shape)


def _designed(make: Callable[..., Any], design: dict[str, Any]) -> Any:
    known = list(inspect.signature(make).parameters)
    if unknown := set(design) - set(known):
        takes = f"takes {known}" if known else "takes no options: it is of one new observation"
        raise InputError(f"The predictive of this likelihood {takes}, but got {sorted(unknown)}.")
    return make(**design)


def predict(post: Posterior, likelihood: Any, **design: Any) -> Posterior:
    law: Prior
    if isinstance(post, MeanAndVariance):
        nig = _designed(lambda: post.joint_law, design)
        scale = np.sqrt(nig.scale / nig.alpha * (1 + 1 / nig.kappa))
        law = priors.StudentT(2 * nig.alpha, nig.loc, scale)
    elif isinstance(post, Shares):
        future = _designed(lambda trials=1: likelihoods.Binomial(0, trials), design)
        law = _law_of(future, share_laws(post.joint_law.concentration))
    elif isinstance(post, Marginal) and isinstance(likelihood, OneParameter):
        law = _law_of(_designed(likelihood.future, design), post.law)
    elif isinstance(likelihood, likelihoods.Normal) and len(likelihood.names) == 2:
        new = _designed(lambda: lambda mean, variance: priors.Normal(mean, variance**0.5), design)
        return post.predictive(new)
    else:
        raise InputError(
            "This likelihood does not say how new data arise. Give a function from the parameters "
            "to their law, such as predictive(lambda mu: priors.Normal(mu, 1))."
        )
    return Marginal(law, "y", Fit(method=post.method, evidence=NEW_DATA))
