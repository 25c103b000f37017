"""What may be given as a distribution or a prior, and its conversion to one of ours."""

import copy
import reprlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Protocol, TypeAlias

import numpy as np

from jeffreys.distributions.base import Distribution
from jeffreys.distributions.derived import DistributionArray
from jeffreys.distributions.discrete import Point
from jeffreys.distributions.family import Family
from jeffreys.distributions.from_scipy import from_scipy
from jeffreys.distributions.improper import Jeffreys
from jeffreys.distributions.repeated import Repeated
from jeffreys.distributions.vectors import Dirichlet, NormalInverseGamma
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, Floats
from jeffreys.text import Message, argument, tr


class SciPyLike(Protocol):
    """A distribution from `scipy.stats`, frozen or of the newer kind."""

    def support(self) -> tuple[Floats, Floats]: ...


class PosteriorLike(Protocol):
    """A posterior, to be used as the next prior."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def sample(self, size: int) -> object: ...


# What stands for the distribution of one number. Numbers are points.
DistributionLike: TypeAlias = Distribution | Floats | Sequence[float] | SciPyLike | PosteriorLike
_OnePrior: TypeAlias = DistributionLike | Jeffreys | Repeated | Dirichlet | NormalInverseGamma
# The prior of a whole model. In a dict, a function of other parameters gives a conditional prior.
PriorLike: TypeAlias = _OnePrior | Mapping[str, _OnePrior | Callable[..., _OnePrior]]


def as_prior(given: object, name: str = "prior") -> Distribution:
    """The distribution of one number, from a prior, number, SciPy distribution or posterior."""
    if isinstance(given, Distribution):
        return given
    if isinstance(given, Real):
        return Point(float(given))
    if isinstance(given, np.ndarray | list):
        values = np.array(given)
        if values.dtype.kind in "fiu" and values.size:
            return DistributionArray.of(partial(_point, values), values.shape)
    if hasattr(given, "support") and hasattr(given, "cdf") and (ours := from_scipy(given, name)):
        return ours
    if isinstance(posterior := getattr(given, "law", None), Distribution):
        return _as_earlier_posterior(posterior)
    if isinstance(given, Jeffreys):
        raise InputError(
            tr(
                "{name} cannot be Jeffreys() here: name the distribution itself, such as a Beta.",
                name=argument(name),
            )
        )
    raise InputError(
        tr(
            "{name} must be a distribution of one number, such as priors.Normal(0, 1), a number, "
            "or a scipy.stats distribution with its parameters filled in, but is {given}.",
            name=argument(name),
            given=reprlib.repr(given),
        )
    )


def _as_earlier_posterior(distribution: Distribution) -> Distribution:
    """Sentences name a family by its parameters, and any other posterior by where it came from."""
    if isinstance(distribution, Family) or distribution.shape:
        return distribution
    named = copy.copy(distribution)
    vars(named)["description"] = _earlier_posterior
    return named


def _earlier_posterior() -> Message:
    return tr("the posterior from earlier data")


def _point(values: FloatArray, index: int) -> Point:
    return Point(float(values.flat[index]))
