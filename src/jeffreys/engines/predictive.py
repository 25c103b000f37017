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
from jeffreys.posteriors.compound import NEW_DATA, tabulate
from jeffreys.posteriors.marginal import Marginal
from jeffreys.priors import Prior
from jeffreys.priors.derived import Stack


def log_chance(outcome: Outcome, law: Prior) -> Callable[[FloatArray], Values]:
    """The log probability of each outcome; for a continuous one, up to a constant."""

    @np.errstate(divide="ignore")
    def at(y: FloatArray) -> Values:
        log = solve(outcome.likelihood(y), law, rtol=math.inf).evidence.log
        return log + outcome.power * np.log(y) if outcome.power else log

    return at


def _law_of(future: OneParameter, law: Prior) -> Prior:
    if isinstance(law, priors.Normal) and isinstance(future, likelihoods.Normal):
        return priors.Normal(law.loc, np.sqrt(law.scale**2 + 1 / future.statistics[0]))
    shape = future.curve().shape_with(law)

    def one(index: int) -> Prior:
        outcome, own = (
            future.take(index, shape).outcome(),
            law.take(law.positions(shape).flat[index]),
        )
        ends = outcome.low, float(outcome.high)
        return tabulate(log_chance(outcome, own), *ends, discrete=outcome.discrete)

    return Stack.of(one, shape)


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
