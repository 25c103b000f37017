"""The posterior of several parameters."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.errors import InputError
from jeffreys.losses import LossLike, as_loss
from jeffreys.numerics.arrays import FloatArray, Seed, fresh_generator
from jeffreys.numerics.binding import bind_by_name
from jeffreys.numerics.one_or_many import Numbers, as_numbers
from jeffreys.posteriors.action_losses import ActionLoss
from jeffreys.posteriors.backend import JointBackend
from jeffreys.posteriors.base import Fit, Interval, IntervalKind, Posterior, Regions
from jeffreys.posteriors.compound import compound
from jeffreys.posteriors.deciding import PosteriorDecision
from jeffreys.posteriors.estimate import Estimate
from jeffreys.posteriors.estimates import checked_actions, checked_bounds
from jeffreys.posteriors.marginal import Marginal, new_data, sample_size
from jeffreys.posteriors.weighted import returns_one_number
from jeffreys.text import tr

Summary = TypeVar("Summary")


class Joint(Posterior):
    """Each summary is a dict of the marginals' own. The mode, means and draws are joint."""

    def __init__(self, names: Iterable[str], fit: Fit, backend: JointBackend) -> None:
        self.names, self.fit, self.backend = tuple(names), fit, backend
        self._marginals: dict[str, Marginal] = {}

    def __getitem__(self, key: object) -> Marginal:
        if not isinstance(key, str) or key not in self.names:
            raise InputError(
                tr(
                    "There is no parameter {key!r}. Choose from {names}.",
                    key=key,
                    names=list(self.names),
                )
            )
        if key not in self._marginals:
            self._marginals[key] = self.backend.marginal(key, self.fit)
        return self._marginals[key]

    def _each(self, summary: Callable[[Marginal], Summary]) -> dict[str, Summary]:
        return {name: summary(self[name]) for name in self.names}

    def mean(self) -> dict[str, Numbers]:
        return self._each(Marginal.mean)

    def sd(self) -> dict[str, Numbers]:
        return self._each(Marginal.sd)

    def median(self) -> dict[str, Numbers]:
        return self._each(Marginal.median)

    def mode(self) -> dict[str, Numbers]:
        return {name: as_numbers(value) for name, value in self.backend.mode().items()}

    def quantile(self, q: ArrayLike) -> dict[str, Numbers]:
        return self._each(lambda one: one.quantile(q))

    def cdf(self, x: ArrayLike) -> dict[str, Numbers]:
        return self._each(lambda one: one.cdf(x))

    def pdf(self, x: ArrayLike) -> dict[str, Numbers]:
        return self._each(lambda one: one.pdf(x))

    def interval(self, level: float = 0.95, kind: IntervalKind = "central") -> dict[str, Interval]:
        return self._each(lambda one: one.interval(level, kind))

    def regions(self, level: float = 0.95) -> dict[str, Regions]:
        return self._each(lambda one: one.regions(level))

    def probability(self, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> dict[str, Numbers]:
        return self._each(lambda one: one.probability(low, high))

    def expect(self, fn: Callable[..., ArrayLike]) -> Numbers:
        bound = bind_by_name(fn, self.names, "fn")
        if len(bound.names) == 1:
            alone = self[bound.names[0]]
            if not alone.law.shape and returns_one_number(bound.in_order, alone.median()):
                return alone.expect(bound.in_order)
        return as_numbers(self.backend.expect(bound))

    def sample(self, size: int, rng: Seed = None) -> dict[str, FloatArray]:
        return self.backend.sample(sample_size(size), fresh_generator(rng))

    def estimate(
        self,
        loss: LossLike | None = None,
        *,
        actions: Iterable[object] | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> Estimate[dict[str, object], dict[str, Numbers]]:
        """Each parameter's own estimate. Together they minimise the sum of their losses."""
        checked, choices = as_loss(loss), checked_actions(actions, bounds)
        parts = {
            name: self[name].estimate(checked, actions=choices, bounds=bounds)
            for name in checked.applies_to(self.names)
        }
        return Estimate(
            {name: part.value for name, part in parts.items()},
            as_numbers(sum(np.sum(part.expected_loss) for part in parts.values())),
            {name: part.error for name, part in parts.items()},
            tuple({name: part.ties} for name, part in parts.items() if part.ties),
            self,
            checked,
            choices,
            checked_bounds(bounds),
            {name: part.parts[name] for name, part in parts.items()},
        )

    def decide(self, losses: Mapping[str, ActionLoss]) -> PosteriorDecision:
        return PosteriorDecision(self, losses)

    def _compound(self, law: Callable[..., object]) -> Marginal:
        return new_data(*compound(self, bind_by_name(law, self.names, "law"), self.backend))
