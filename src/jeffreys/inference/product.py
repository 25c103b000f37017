"""The likelihood of several independent sets of data."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jeffreys import likelihoods
from jeffreys.errors import InputError
from jeffreys.inference.calls import LogFunction
from jeffreys.likelihoods import Custom, Likelihood
from jeffreys.likelihoods.base import OneParameter
from jeffreys.likelihoods.measurements import NormalMean, NormalVariance
from jeffreys.numerics.arrays import FloatArray, Floats
from jeffreys.numerics.binding import bind_by_name
from jeffreys.text import Message, join, tr

_MOST_DESCRIBED = 4
# The families whose statistics are sums over the observations.
_ADDITIVE = (
    likelihoods.Binomial,
    likelihoods.NegativeBinomial,
    likelihoods.Poisson,
    likelihoods.Exponential,
    NormalVariance,
)


class Factor(NamedTuple):
    """One likelihood of a product, and the parameters that it takes."""

    likelihood: Likelihood
    names: tuple[str, ...]

    @staticmethod
    def of(likelihood: Likelihood, offered: tuple[str, ...]) -> "Factor":
        if not isinstance(likelihood, Custom):
            return Factor(likelihood, likelihood.names)
        role = tr("The log likelihood")
        bound = bind_by_name(likelihood.function, offered, role, may_take_none=True)
        return Factor(likelihood, bound.names)

    def __call__(self, parameters: dict[str, FloatArray]) -> FloatArray:
        own = self.likelihood
        f = (
            LogFunction(own.function, own.vectorized)
            if isinstance(own, Custom)
            else LogFunction(own.log_likelihood, True)
        )
        return f.unchecked({name: parameters[name] for name in self.names})


class Snapshot(NamedTuple):
    """A user's log likelihood at some points, as it was when it was given."""

    factor: Factor
    points: dict[str, FloatArray]
    logs: FloatArray

    @staticmethod
    def of(factor: Factor, points: dict[str, FloatArray]) -> "Snapshot":
        return Snapshot(factor, points, factor(points))

    def require_unchanged(self) -> None:
        """Refuse a function whose data have been replaced since, as a loop's variable is."""
        now = self.factor(self.points)
        # A simulated likelihood differs at every call, which says nothing of its data.
        if not _same(now, self.logs) and _same(now, self.factor(self.points)):
            raise InputError(
                tr(
                    "An earlier log likelihood now gives other values than at first, so it reads "
                    "a variable that has changed, such as that of a loop. Give each function its "
                    "own data, as in lambda mu, x=x: ..., and copy an array that you reuse."
                )
            )


def _same(first: FloatArray, second: FloatArray) -> bool:
    return np.allclose(first, second, rtol=1e-12, atol=1e-12, equal_nan=True)


class Product(Custom):
    """The product of the factors, as a likelihood of all the `names`."""

    def __init__(self, factors: Sequence[Factor], names: tuple[str, ...]) -> None:
        self.factors, self.names = factors, names
        self.function, self.vectorized = self.evaluate, True

    def evaluate(self, **parameters: FloatArray) -> FloatArray:
        total = self.factors[0](parameters)
        for factor in self.factors[1:]:
            total = total + factor(parameters)
        return total

    def description(self) -> Message:
        if len(self.factors) > _MOST_DESCRIBED:
            return tr("{count} sets of data", count=len(self.factors))
        return join((factor.likelihood.description() for factor in self.factors), "; ")


@np.errstate(all="ignore")
def pooled(first: Likelihood, second: Likelihood) -> tuple[Likelihood, Floats] | None:
    """One likelihood with the sufficient statistics of both, and the log constant that it lacks.

    It is None unless both belong to one family that has such statistics.
    """
    if type(first) is not type(second):
        return None
    both: Likelihood
    if isinstance(first, OneParameter) and isinstance(second, OneParameter):
        a, b = first.statistics, second.statistics
        if isinstance(first, _ADDITIVE):
            both = first.with_statistics(*map(np.add, a, b))
        elif isinstance(first, NormalMean):
            both = first.with_statistics(*_pooled_moments(a, b)[:2], 0.0)
        elif isinstance(first, likelihoods.Uniform):
            both = first.with_statistics(a[0] + b[0], np.maximum(a[1], b[1]))
        else:
            return None
        point = {both.names[0]: np.median(both.breakpoints(), axis=-1)}
    elif isinstance(first, likelihoods.Normal) and isinstance(second, likelihoods.Normal):
        both = copy.copy(first)
        both.statistics = n, centre, squares = _pooled_moments(first.statistics, second.statistics)
        point = {"mean": centre, "variance": np.where(squares > 0, squares / n, 1.0)}
    else:
        return None
    constant = first.log_likelihood(**point) + second.log_likelihood(**point)
    constant = constant - both.log_likelihood(**point)
    return (both, constant) if np.isfinite(constant).all() else None


def _pooled_moments(
    a: tuple[FloatArray, ...], b: tuple[FloatArray, ...]
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The weight, the mean and the sum of squares of two samples together."""
    weight, shift = a[0] + b[0], b[1] - a[1]
    return weight, a[1] + shift * b[0] / weight, a[2] + b[2] + shift**2 * a[0] * b[0] / weight
