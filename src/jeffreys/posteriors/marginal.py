"""The posterior of one parameter: a number, a vector, or a batch of separate problems."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.distributions import Distribution
from jeffreys.errors import InputError, require_choice
from jeffreys.losses import LossLike, as_loss
from jeffreys.numerics import checks
from jeffreys.numerics.arrays import (
    BoolArray,
    FloatArray,
    Floats,
    LogValue,
    Mask,
    Seed,
    fresh_generator,
)
from jeffreys.numerics.binding import bind_by_name, bind_sole_parameter
from jeffreys.numerics.one_or_many import Numbers, as_numbers
from jeffreys.posteriors.action_losses import ActionLoss
from jeffreys.posteriors.backend import MarginalBackend
from jeffreys.posteriors.base import Fit, Interval, IntervalKind, Posterior, Regions
from jeffreys.posteriors.best_action import BestAction
from jeffreys.posteriors.compound import compound
from jeffreys.posteriors.deciding import PosteriorDecision
from jeffreys.posteriors.estimate import Estimate
from jeffreys.posteriors.estimates import checked_actions, checked_bounds
from jeffreys.posteriors.vector import VectorBackend
from jeffreys.posteriors.weighted import Weights
from jeffreys.text import Message, tr

_NO_EVIDENCE = tr(
    "The distribution of new data has no evidence. Ask the posterior that it came from."
)


class Marginal(Posterior):
    """The posterior of one parameter, from its distribution or from an engine's backend.

    `label` is what tables and plots call the parameter, where that is more than its name.
    """

    # What tables and plots call the elements of a vector, in flat order.
    elements: Sequence[object] = ()

    def __init__(
        self,
        distribution: Distribution | MarginalBackend,
        name: str,
        fit: Fit,
        label: Message | None = None,
    ) -> None:
        self.backend = (
            MarginalBackend(distribution)
            if isinstance(distribution, Distribution)
            else distribution
        )
        self.name, self.names, self.fit = name, (name,), fit
        self.label = label or Message("{name}", name=name)
        # The problems of a batch that have no answer.
        self.invalid: BoolArray = np.array(False)

    @property
    def law(self) -> Distribution:
        """The distribution of the parameter; of a vector, that of each element."""
        return self.backend.distribution

    @property
    def draws(self) -> FloatArray | None:
        """The sampler's draws along a first axis, or None where there was no sampling."""
        return self.backend.draws

    @property
    def weights(self) -> FloatArray | None:
        """The weights of `draws`, which sum to one."""
        return self.backend.weights

    def __getitem__(self, key: object) -> "Marginal":
        if isinstance(key, str):
            if key != self.name:
                raise InputError(
                    tr(
                        "There is no parameter {key!r}. The only one is {name!r}.",
                        key=key,
                        name=self.name,
                    )
                )
            return self
        shape = self.law.shape
        index = self.law.positions(shape)[key]  # type: ignore[call-overload]  # Any NumPy index.
        invalid = np.take(self._invalid_elements(), index)
        if invalid.all():
            raise InputError(tr("Element {key!r} of this batch has no answer.", key=key))
        evidence, prior = self.fit.evidence, self.fit.prior
        if isinstance(evidence, LogValue) and np.shape(evidence.log) == shape:
            evidence = LogValue(*(np.broadcast_to(part, shape).flat[index] for part in evidence))
        if isinstance(prior, Distribution):
            prior = prior.take(prior.positions(shape).flat[index])
        fit = Fit(method=self.method, evidence=evidence, prior=prior)
        return Marginal(self.backend.take(index), self.name, fit, self.label).masked(invalid)

    def masked(self, invalid: Mask) -> Self:
        masked = copy.copy(self)
        masked.invalid = np.array(invalid)
        return masked

    def _invalid_elements(self) -> BoolArray:
        return np.broadcast_to(_with_axes(self.invalid, self.backend.vector_axes), self.law.shape)

    def _as_reported(self, values: Floats) -> Numbers:
        if self.invalid.any():
            values = np.where(self._invalid_elements(), np.nan, values)
        return as_numbers(values)

    def _argument(self, name: str, values: ArrayLike, check: checks.Check) -> FloatArray:
        checked = check(name, values)
        checks.common_shape(**{name: checked, self.name: np.broadcast_to(0.0, self.law.shape)})
        return checked

    def mean(self) -> Numbers:
        return self._as_reported(self.backend.mean())

    def sd(self) -> Numbers:
        return self._as_reported(self.backend.sd())

    def median(self) -> Numbers:
        return self.quantile(0.5)

    def mode(self) -> Numbers:
        return self._as_reported(self.backend.mode())

    def quantile(self, q: ArrayLike) -> Numbers:
        return self._as_reported(self.law.quantile(self._argument("q", q, checks.probability)))

    def cdf(self, x: ArrayLike) -> Numbers:
        return self.probability(high=self._argument("x", x, checks.extended))

    def pdf(self, x: ArrayLike) -> Numbers:
        x = self._argument("x", x, checks.extended)
        continuous = self.law.take(0).has_density
        return self._as_reported(self.law.pdf(x) if continuous else np.exp(self.law.log_mass(x, x)))

    def probability(self, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> Numbers:
        low = self._argument("low", low, checks.extended)
        high = self._argument("high", high, checks.extended)
        checks.common_shape(low=low, high=high)
        checks.require("high", high, high >= low, tr("at least low"))
        return self._as_reported(np.exp(self.law.log_mass(low, high)))

    def interval(self, level: float = 0.95, kind: IntervalKind = "central") -> Interval:
        require_choice("kind", kind, ("central", "hdi"))
        if kind == "central":
            tail = (1 - self._argument("level", level, checks.fraction)) / 2
            return self._as_reported(self.law.quantile(tail)), self._as_reported(
                self.law.upper_quantile(tail)
            )
        sets = self._regions(level)
        for pieces in sets:
            if len(pieces) > 1:
                raise InputError(
                    tr(
                        "The set of highest density has {count} separate parts, so it is no "
                        "interval. Call regions({level}) for the parts, or use kind='central'.",
                        count=len(pieces),
                        level=level,
                    )
                )
        low, high = np.array(sets)[:, 0].T.reshape(2, *self.law.shape)
        return self._as_reported(low), self._as_reported(high)

    def regions(self, level: float = 0.95) -> Regions:
        pairs = zip(self._regions(level), self._invalid_elements().flat, strict=True)
        sets = [[] if invalid else pieces for pieces, invalid in pairs]
        return sets if self.law.shape else sets[0]

    def _regions(self, level: float) -> list[list[tuple[float, float]]]:
        return self.backend.regions(checks.as_scalar("level", checks.fraction("level", level)))

    def expect(self, fn: Callable[..., ArrayLike]) -> Numbers:
        means = self.backend.expect(bind_sole_parameter(fn, self.name, "fn"))
        if self.invalid.any():  # A function of a vector may return any shape.
            own_axes = np.ndim(means) - len(self.law.shape) + self.backend.vector_axes
            means = np.where(_with_axes(self.invalid, own_axes), np.nan, means)
        return as_numbers(means)

    def sample(self, size: int, rng: Seed = None) -> FloatArray:
        draws = self.backend.sample(sample_size(size), fresh_generator(rng))
        return np.asarray(self._as_reported(draws))

    @overload
    def estimate(
        self,
        loss: LossLike | None = None,
        *,
        actions: None = None,
        bounds: tuple[float, float] | None = None,
    ) -> Estimate[Numbers, Numbers]: ...

    @overload
    def estimate(
        self,
        loss: LossLike | None = None,
        *,
        actions: Iterable[object] | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> Estimate[object, Numbers]: ...

    def estimate(
        self,
        loss: LossLike | None = None,
        *,
        actions: Iterable[object] | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> Estimate[object, Numbers]:
        loss, choices = as_loss(loss), checked_actions(actions, bounds)
        loss.applies_to(self.names)
        limits = checked_bounds(bounds)
        found = (
            self.backend.choose(loss, choices) if choices else self.backend.estimate(loss, limits)
        )
        value = found.value
        if self.invalid.any():
            values = np.asarray(value)
            values = values if values.dtype.kind in "fiub" else values.astype(object)  # Words.
            value = np.where(self._invalid_elements(), np.nan, values)
        expected_loss, error = (
            self._as_reported(found.expected_loss),
            self._as_reported(found.error),
        )
        numbers = value, expected_loss, error, found.ties
        return Estimate(*numbers, self, loss, choices, limits, {self.name: BestAction(*numbers)})

    def decide(self, losses: Mapping[str, ActionLoss]) -> PosteriorDecision:
        return PosteriorDecision(self, losses)

    def weighted_draws(self) -> tuple[dict[str, FloatArray], Weights]:
        if not isinstance(self.backend, VectorBackend):
            return super().weighted_draws()
        draws, weights = self.backend.weighted_draws()
        return {self.name: draws}, weights

    def _compound(self, law: Callable[..., object]) -> "Marginal":
        return new_data(*compound(self, bind_by_name(law, self.names, "law")))


def new_data(distribution: Distribution, method: str) -> Marginal:
    """A predictive distribution, with the members of a posterior."""
    return Marginal(distribution, "y", Fit(method=method, evidence=_NO_EVIDENCE))


def sample_size(size: int) -> int:
    return int(checks.as_scalar("size", checks.counts("size", size)))


def _with_axes(mask: BoolArray, count: int) -> BoolArray:
    return mask.reshape(mask.shape + (1,) * count)
