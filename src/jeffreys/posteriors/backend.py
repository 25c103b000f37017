"""What an inference engine supplies to `Marginal` and to `Joint`."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.distributions import Distribution, highest_density
from jeffreys.distributions.expectation import Expectations, ExpectedValue
from jeffreys.errors import AccuracyError, InputError
from jeffreys.losses import Loss
from jeffreys.numerics.arrays import FloatArray, Floats, IntArray
from jeffreys.numerics.binding import BoundFunction
from jeffreys.numerics.vectorize import Vectorized
from jeffreys.posteriors import estimates
from jeffreys.posteriors.base import Fit
from jeffreys.posteriors.best_action import BestAction, BestNumber
from jeffreys.posteriors.expected_utility import Bounds
from jeffreys.text import tr

if TYPE_CHECKING:
    from jeffreys.posteriors.marginal import Marginal

# The error allowed on an expectation, relative to E|f| where that exceeds one.
_TOLERANCE = 1e-7


class JointBackend(Protocol):
    """What the marginals alone cannot tell about several parameters."""

    def marginal(self, name: str, fit: Fit) -> "Marginal":
        """One parameter's posterior. `fit` is that of the joint posterior."""

    def mode(self) -> dict[str, Floats]: ...

    def sample(self, size: int, rng: np.random.Generator) -> dict[str, FloatArray]: ...

    def expect(self, fn: BoundFunction[ArrayLike]) -> Floats:
        """The mean of a function that the marginal of one scalar parameter cannot average."""


class MarginalBackend:
    """The summaries of one parameter, computed from the distribution of each of its elements.

    An engine overrides those that it knows better, such as the joint draws of a vector. The last
    `vector_axes` axes of a batch belong to one problem.
    """

    vector_axes = 0
    draws: FloatArray | None = None
    weights: FloatArray | None = None

    def __init__(self, distribution: Distribution) -> None:
        self.distribution = distribution

    def take(self, index: IntArray) -> "MarginalBackend":
        """The elements at these flat positions."""
        return MarginalBackend(self.distribution.take(index))

    def mean(self) -> Floats:
        return self.distribution.mean()

    def sd(self) -> Floats:
        return self.distribution.sd()

    def mode(self) -> Floats:
        return self.distribution.mode()

    def regions(self, level: float) -> list[list[tuple[float, float]]]:
        """Each element's set of highest density."""
        return [highest_density.regions(one, level) for one in self.distribution.elements()]

    def expect(self, fn: Callable[..., ArrayLike]) -> Floats:
        f = Vectorized(fn, "fn")
        means = [
            checked_mean(Expectations(one).of(f, fine=True)) for one in self.distribution.elements()
        ]
        return np.reshape(means, self.distribution.shape)

    def sample(self, size: int, rng: np.random.Generator) -> FloatArray:
        return self.distribution.sample(size, rng)

    def estimate(self, loss: Loss, bounds: Bounds) -> BestNumber:
        return estimates.estimate(self.distribution, loss, bounds)

    def choose(self, loss: Loss, actions: Sequence[object]) -> BestAction[object, Floats]:
        return estimates.choose(self.distribution, loss, actions)


def checked_mean(mean: ExpectedValue) -> float:
    """The value of an integral, if it exists and is accurate."""
    if math.isnan(mean.size):
        raise InputError(
            tr(
                "fn returns NaN for some values of the parameter. Make it return a number "
                "wherever the posterior has mass."
            )
        )
    if math.isinf(mean.size):
        raise InputError(
            tr(
                "This expectation does not exist, or is too large for a double: fn has a pole "
                "where the posterior has mass, or grows faster than its density falls. For a "
                "ratio, take the median over sample() instead."
            )
        )
    if mean.error > _TOLERANCE * max(1.0, float(mean.size)):
        raise AccuracyError(
            tr(
                "The expectation came out as {value:.6g} ± {error:.1g}: fn is too rough to "
                "integrate. Average it over sample() instead.",
                value=mean.value,
                error=mean.error,
            )
        )
    return float(mean.value)
