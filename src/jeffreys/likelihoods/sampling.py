"""A further sample of any size from a built-in likelihood, and its sampling distribution."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.likelihoods.base import OneParameter
from jeffreys.likelihoods.counts import Binomial, Hypergeometric, NegativeBinomial, Poisson
from jeffreys.likelihoods.measurements import Exponential, NormalMean, NormalVariance, Uniform
from jeffreys.numerics.arrays import FloatArray, Floats, floats


class Sampling(NamedTuple):
    """`keyword` names the sample's size. `cdf(y, theta, *statistics)` is P(outcome ≤ y | theta).

    `statistics(size, likelihood)` are those of such a sample, with any value as its outcome.
    """

    keyword: str
    statistics: Callable[[float, OneParameter], tuple[Floats, ...]]
    cdf: Callable[..., Floats]


def _hypergeometric(y: Floats, k: Floats, _: Floats, draws: Floats, size: Floats) -> FloatArray:
    from scipy import stats

    return floats(stats.hypergeom.cdf(y, size, k, draws))


_FAMILIES: dict[type, Sampling] = {
    Binomial: Sampling(
        "trials", lambda n, _: (0, n), lambda y, p, _, n: special.betaincc(y + 1, n - y, p)
    ),
    NegativeBinomial: Sampling(
        "successes", lambda n, _: (0, n), lambda y, p, _, n: special.betainc(n, y + 1, p)
    ),
    Hypergeometric: Sampling("draws", lambda n, own: (0, n, own.statistics[2]), _hypergeometric),
    Poisson: Sampling(
        "exposure",
        lambda time, _: (0, time, 0),
        lambda y, rate, _, time, __: special.gammaincc(y + 1, rate * time),
    ),
    NormalMean: Sampling(
        "n",
        lambda n, one: (n * one.statistics[0], 0, 0),
        lambda y, mean, precision, *_: special.ndtr((y - mean) * np.sqrt(precision)),
    ),
    NormalVariance: Sampling(
        "n",
        lambda n, _: (n, 1),
        lambda y, variance, n, _: special.gammainc(n / 2, y / variance / 2),
    ),
    Exponential: Sampling(
        "n", lambda n, _: (n, 1), lambda y, rate, n, _: special.gammainc(n, rate * y)
    ),
    Uniform: Sampling(
        "n", lambda n, _: (n, 1), lambda y, upper, n, _: np.minimum(y / upper, 1) ** n
    ),
}


def sampling_of(likelihood: OneParameter) -> Sampling:
    return _FAMILIES[type(likelihood)]


def one_observation(likelihood: OneParameter, sd: float | None = None) -> OneParameter:
    """What `further_sample` multiplies. A normal mean may be measured with another `sd`."""
    return likelihood.future(sd) if isinstance(likelihood, NormalMean) else likelihood


def further_sample(observation: OneParameter, size: float) -> OneParameter:
    return observation.with_statistics(*sampling_of(observation).statistics(size, observation))
