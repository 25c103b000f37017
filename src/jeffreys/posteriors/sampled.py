"""A posterior that is known by weighted draws."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.distributions import Distribution, Repeated
from jeffreys.distributions.derived import DistributionArray
from jeffreys.losses import Loss
from jeffreys.numerics.arrays import FloatArray, Floats, IntArray, seeded_generator
from jeffreys.numerics.binding import BoundFunction
from jeffreys.numerics.vectorize import Vectorized
from jeffreys.posteriors import estimates
from jeffreys.posteriors.base import Fit
from jeffreys.posteriors.best_action import BestAction, BestNumber
from jeffreys.posteriors.expected_utility import Bounds
from jeffreys.posteriors.joint import Joint
from jeffreys.posteriors.marginal import Marginal
from jeffreys.posteriors.sampled_element import Element
from jeffreys.posteriors.vector import VectorBackend
from jeffreys.posteriors.weighted import Weights, returns_one_number, values_at_draws

# The search for a function's largest size: its boxes, as shares of each range, and points in each.
_SHRINKING, _TRIALS = np.geomspace(1, 1e-12, 60), 64


class Source(Protocol):
    """Each parameter's draws along a first axis, and what only their model can say."""

    draws: dict[str, FloatArray]
    weights: Weights

    def element(self, name: str, index: int) -> Element:
        """The element at this flat position of a parameter."""

    def mode(self) -> Mapping[str, Floats]: ...


class Sampled(Joint):
    """`draws` holds each parameter's values along a first axis; their `weights` sum to one."""

    def __init__(self, source: Source, fit: Fit) -> None:
        super().__init__(source.draws, fit, _JointDraws(source, fit.prior))
        self.draws, self.weights = source.draws, source.weights.values
        self._weights = source.weights

    def weighted_draws(self) -> tuple[dict[str, FloatArray], Weights]:
        return self.draws, self._weights


class _JointDraws:
    def __init__(self, source: Source, priors: object) -> None:
        self.source = source
        self._priors = priors if isinstance(priors, Mapping) else {}
        self._elements: dict[tuple[str, int], Element] = {}

    def element(self, name: str, index: int) -> Element:
        if (name, index) not in self._elements:
            element, prior = self.source.element(name, index), self._priors.get(name)
            prior = prior.prior if isinstance(prior, Repeated) else prior
            if isinstance(prior, Distribution):
                element = replace(element, prior=prior.take(index % math.prod(prior.shape)))
            self._elements[name, index] = element
        return self._elements[name, index]

    def marginal(self, name: str, fit: Fit) -> Marginal:
        prior = self._priors.get(name)
        own = Fit(
            method=fit.method,
            evidence=fit.evidence,
            prior=prior if isinstance(prior, Distribution) else None,
        )
        shape = self.source.draws[name].shape[1:]
        positions = np.arange(math.prod(shape)).reshape(shape)
        return Marginal(_MarginalDraws(self, name, positions), name, own)

    @cached_property
    def _mode(self) -> Mapping[str, Floats]:
        return self.source.mode()

    def mode(self) -> dict[str, Floats]:
        return dict(self._mode)

    def sample(self, size: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        rows = self.source.weights.resample(size, rng)
        return {name: draws[rows] for name, draws in self.source.draws.items()}

    def expect(self, fn: BoundFunction[ArrayLike]) -> Floats:
        weights = self.source.weights
        heights = weights.without_nan(values_at_draws(fn, self.source.draws))
        if heights.ndim == 1 and weights.too_heavy(heights) and self._is_bounded(fn, heights):
            return weights.mean(heights)
        return weights.expectation(heights)

    @np.errstate(all="ignore")
    def _is_bounded(self, fn: BoundFunction[ArrayLike], heights: FloatArray) -> bool:
        """Whether a function of bounded scalars has a largest size, and hence a mean.

        A random search climbs from the highest draw in a box that shrinks. At a pole, it goes on
        gaining to the end.
        """
        draws = self.source.draws
        if any(draws[name].ndim > 1 for name in fn.names):
            return False
        low, high = np.transpose([self.source.element(name, 0).support[:2] for name in fn.names])
        if not np.isfinite(high - low).all():
            return False
        top, rng = np.argmax(np.nan_to_num(np.abs(heights))), seeded_generator(None)
        best, records = np.array([draws[name][top] for name in fn.names]), []
        for share in _SHRINKING:
            steps = share * (high - low) * rng.uniform(-1, 1, (_TRIALS, best.size))
            points = np.vstack([best, np.clip(best + steps, low, high)])
            sizes = np.abs(values_at_draws(fn, dict(zip(fn.names, points.T, strict=True))))
            best = points[np.nanargmax(sizes)]
            records.append(np.nanmax(sizes))
        return bool(records[-1] <= 1.01 * records[len(records) // 2] < np.inf)


def _distribution_at(joint: _JointDraws, name: str, positions: IntArray, i: int) -> Distribution:
    return joint.element(name, int(positions.flat[i])).distribution


class _MarginalDraws(VectorBackend):
    """The elements at these flat `positions` of one sampled parameter."""

    draws: FloatArray

    def __init__(self, joint: _JointDraws, name: str, positions: IntArray) -> None:
        build = partial(_distribution_at, joint, name, positions)
        super().__init__(DistributionArray.of(build, positions.shape))
        self._joint, self._name, self._positions = joint, name, positions
        self._weights, draws = joint.source.weights, joint.source.draws[name]
        self.draws, self.weights = draws.reshape(len(draws), -1)[:, positions], self._weights.values

    def take(self, index: IntArray) -> "_MarginalDraws":
        return _MarginalDraws(self._joint, self._name, np.asarray(self._positions.flat[index]))

    def _elements(self) -> list[Element]:
        return [self._joint.element(self._name, int(index)) for index in self._positions.flat]

    def _each(self, summary: Callable[[Element], float]) -> FloatArray:
        return np.reshape([summary(one) for one in self._elements()], self._positions.shape)

    def mean(self) -> Floats:
        return self.distribution.require_finite("mean", self._each(lambda one: one.moments[0]))

    def sd(self) -> Floats:
        variances = self._each(lambda one: one.moments[1])
        return self.distribution.require_finite("standard deviation", variances) ** 0.5

    def regions(self, level: float) -> list[list[tuple[float, float]]]:
        return [one.regions(level) for one in self._elements()]

    def expect(self, fn: Callable[..., ArrayLike]) -> Floats:
        theta = self.typical_vector()
        if theta is not None and returns_one_number(fn, theta):
            return self._weights.expectation(np.array([*map(fn, self.draws.copy())], float))
        f = Vectorized(fn, "fn")
        return self._each(lambda one: one.expect(f))

    def sample(self, size: int, rng: np.random.Generator) -> FloatArray:
        return self.draws[self._weights.resample(size, rng)]

    def weighted_draws(self) -> tuple[FloatArray, Weights]:
        return self.draws, self._weights

    def estimate_elements(self, loss: Loss, bounds: Bounds) -> BestNumber:
        return estimates.estimate_each(
            self._elements(), self._positions.shape, lambda one: one.estimate(loss, bounds)
        )

    def choose_for_elements(
        self, loss: Loss, actions: Sequence[object]
    ) -> BestAction[object, Floats]:
        return estimates.estimate_each(
            self._elements(), self._positions.shape, lambda one: one.choose(loss, actions)
        )
