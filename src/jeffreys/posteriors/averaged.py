"""The posterior of several parameters, averaged over models."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.distributions import Distribution
from jeffreys.losses import Loss
from jeffreys.numerics.arrays import FloatArray, Floats, seeded_generator
from jeffreys.numerics.binding import BoundFunction
from jeffreys.posteriors.backend import MarginalBackend
from jeffreys.posteriors.base import Fit
from jeffreys.posteriors.best_action import BestNumber
from jeffreys.posteriors.expected_utility import Bounds
from jeffreys.posteriors.joint import Joint
from jeffreys.posteriors.marginal import Marginal
from jeffreys.posteriors.weighted import FIXED_DRAWS, Weights, values_at_draws
from jeffreys.text import Message

Draw = Callable[[int, np.random.Generator], Mapping[str, FloatArray]]


def averaged_posterior(
    names: Iterable[str],
    fit: Fit,
    distribution: Callable[[str], Distribution],
    draw: Draw,
    labels: Mapping[str, Message] | None = None,
) -> Joint:
    """`distribution(name)` is a parameter's marginal, and `draw(size, rng)` gives joint draws.

    Where the models were sampled, `fit.diagnostics` has their "effective_draws". `labels` are what
    tables and plots call some of the parameters.
    """
    names = tuple(names)
    return Joint(names, fit, _ModelAverage(names, distribution, draw, labels or {}))


@dataclass(frozen=True)
class _ModelAverage:
    names: tuple[str, ...]
    distribution: Callable[[str], Distribution]
    draw: Draw
    labels: Mapping[str, Message]

    def marginal(self, name: str, fit: Fit) -> Marginal:
        own = Fit(method=fit.method, diagnostics=fit.diagnostics)
        ess = fit.diagnostics.get("effective_draws")
        if isinstance(ess, int | float):
            return Marginal(
                OverSampledModels(self.distribution(name), ess), name, own, self.labels.get(name)
            )
        return Marginal(self.distribution(name), name, own, self.labels.get(name))

    def mode(self) -> dict[str, Floats]:
        """Each parameter's own mode: models of different dimensions have no joint one."""
        return {name: self.distribution(name).mode() for name in self.names}

    def sample(self, size: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        return dict(self.draw(size, rng))

    def expect(self, fn: BoundFunction[ArrayLike]) -> Floats:
        draws = self.draw(FIXED_DRAWS, seeded_generator(None))
        return Weights.equal(FIXED_DRAWS).expectation(values_at_draws(fn, draws))


class OverSampledModels(MarginalBackend):
    """A mixture of sampled components, which add an error of sd / √ESS to an estimate."""

    def __init__(self, distribution: Distribution, ess: float) -> None:
        super().__init__(distribution)
        self._ess = ess

    def estimate(self, loss: Loss, bounds: Bounds) -> BestNumber:
        found = super().estimate(loss, bounds)
        variance = float(self.distribution.moments()[1])
        if not variance < np.inf:  # The central 68 % stand in for it.
            variance = float(np.ptp(self.distribution.quantile(np.array([0.16, 0.84]))) / 2) ** 2
        return replace(found, error=found.error + (variance / self._ess) ** 0.5)
