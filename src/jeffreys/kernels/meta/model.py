"""What all the models of a meta-analysis share: a mean effect μ, and a spread τ between studies.

A model without an effect, or without heterogeneity, has a prior that is a point at zero.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.numerics.arrays import FloatArray, LogValue

HIGHEST_LEVEL = 4


class Draws(NamedTuple):
    """Posterior draws, on the first axis. A parameter that a model lacks is None.

    Attributes
    ----------
    slopes
        A column for each of the moderators' columns.
    rho
        The share of τ² that the effects of a cluster have in common.
    b
        The coefficient of PET or PEESE.
    omega
        The selection weights: a column for each interval of p-values.
    """

    mu: FloatArray
    tau: FloatArray
    slopes: FloatArray | None = None
    rho: FloatArray | None = None
    b: FloatArray | None = None
    omega: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """The likelihood of μ and τ, with all other parameters integrated out."""

    effects: FloatArray
    errors: FloatArray

    @abstractmethod
    def log(self, mu: FloatArray, tau: FloatArray, level: int) -> LogValue:
        """At each pair of μ and τ. The rule for the other parameters gets finer with the level,
        from 0 to `HIGHEST_LEVEL`."""

    def draw(self, mu: FloatArray, tau: FloatArray, rng: np.random.Generator) -> Draws:
        """The other parameters, given each pair."""
        return Draws(mu, tau)


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """The priors of μ and τ, and what follows from them and the studies."""

    mu: Distribution
    tau: Distribution

    @property
    @abstractmethod
    def log_evidence(self) -> LogValue:
        """The log marginal likelihood."""

    @abstractmethod
    def with_width(self, width: float) -> Self:
        """This model, with the prior of μ at another width."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Draws: ...
