"""What a planned test needs to know of the full model of an ANOVA."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jeffreys.data.orders import Order
from jeffreys.distributions.updating import LogLikelihood1D
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.linear.means.cells import Cells
from jeffreys.linear.means.intervals import Intervals
from jeffreys.numerics.arrays import FloatArray, LogValue


class Evidence(NamedTuple):
    """A log Bayes factor. Where it was `sampled`, its error is a standard error."""

    value: LogValue
    sampled: bool = False

    @property
    def method(self) -> str:
        return "monte-carlo" if self.sampled else "quadrature"

    def against(self, other: "Evidence") -> "Evidence":
        sampled = self.sampled or other.sampled
        error = (np.hypot if sampled else np.add)(self.value.error, other.value.error)
        return Evidence(LogValue(self.value.log - other.value.log, error), sampled)

    def times(self, log_factor: float) -> "Evidence":
        return self._replace(value=LogValue(self.value.log + log_factor, self.value.error))


class EffectDensity(NamedTuple):
    """A posterior density up to a constant. Sampling leaves it an `error`, in posterior sds."""

    curve: LogLikelihood1D
    error: float = 0.0


@dataclass(frozen=True, eq=False)
class MeansModel(ABC):
    """The means of some `cells` in the model of all terms, whose fixed effects have this `scale`.

    A `contrast` is a row of weights of length one. Evidence is against one model that is the same
    for all hypotheses, and means are those of the standardised outcome.
    """

    cells: Cells
    scale: float

    @abstractmethod
    def contrast_evidence(self, contrast: FloatArray, alternative: Alternative) -> Evidence:
        """Against the same model, given that the contrast is zero."""

    @abstractmethod
    def contrast_intervals(self, contrasts: FloatArray, level: float) -> Intervals: ...

    @abstractmethod
    def effect_density(self, contrast: FloatArray, alternative: Alternative) -> EffectDensity:
        """The posterior of the contrast over σ, on the side of H1."""

    @abstractmethod
    def free_evidence(self) -> Evidence: ...

    @abstractmethod
    def null_evidence(self) -> Evidence:
        """Of the model without the factor's main effect."""

    @abstractmethod
    def order_evidence(self, order: Order, *, complement: bool) -> Evidence:
        """Of the model with merged levels, times the order's posterior probability in it."""

    @abstractmethod
    def ordered_means(self, order: Order, size: int) -> tuple[FloatArray, FloatArray]:
        """Draws of the levels' means given the order, and their weights."""

    def prior_scale(self, contrasts: FloatArray) -> float:
        """Of the Cauchy prior of orthonormal contrasts over σ. The terms' Cauchy scales add."""
        return self.scale * sum(self.cells.lengths(contrasts).values())

    def estimates(self, weights: FloatArray, level: float) -> Intervals:
        """Contrasts in the outcome's units, for rows of weights that all have the same length."""
        length = float(unit_length(weights[0]) @ weights[0])
        return self.contrast_intervals(weights / length, level).rescaled(
            self.cells.outcome.sd * length
        )


def unit_length(weights: FloatArray) -> FloatArray:
    scaled: FloatArray = weights / abs(weights).max()  # So that no square underflows.
    return scaled / np.linalg.norm(scaled)
