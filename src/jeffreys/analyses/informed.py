"""A user's prior on a test's effect: its checks, and its part on the side of H1."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import LogValue, Values, everywhere
from jeffreys.phrases import Phrase
from jeffreys.priors.base import Prior
from jeffreys.priors.coercion import as_prior
from jeffreys.priors.derived import Stack
from jeffreys.priors.family import Family
from jeffreys.priors.improper import Flat
from jeffreys.priors.updating import Curve, impossible, log_marginal

Range = tuple[Values, Values]
WHOLE_LINE = (-math.inf, math.inf)


class PriorWidth:
    """For an analysis whose width is that of its field `prior`."""

    prior: Any

    def width(self) -> float | None:
        width: float | None = self.prior.width
        return width

    def with_width(self, width: Values) -> Self:
        return replace(self, prior=self.prior.with_width(width))  # type: ignore[type-var]


def prior_on(given: Any, name: str, bounds: Range = WHOLE_LINE) -> Prior:
    """A proper prior within the bounds of its parameter."""
    prior = as_prior(given, name)
    if type(prior) is Flat:
        prior = prior.truncate(*bounds)
    if not prior.proper:
        raise InputError(
            f"{name} is improper ({prior.phrase().say()}), so there is no Bayes factor. Choose a "
            "proper prior."
        )
    if not everywhere((prior.low >= bounds[0]) & (prior.high <= bounds[1])):
        raise InputError(
            f"{name} has mass outside its parameter's range, {bounds[0]:g} to {bounds[1]:g}. "
            f"Use {name}.truncate({bounds[0]:g}, {bounds[1]:g})."
        )
    return prior


def side(alternative: str, null: Values = 0.0) -> Range:
    """The effects that H1 allows."""
    low, high = WHOLE_LINE
    return null if alternative == "greater" else low, null if alternative == "less" else high


def cut(prior: Prior, within: Range) -> Prior:
    """The prior on a side. Ends that are arrays make it a batch."""
    if isinstance(prior, Family) or not any(map(np.ndim, within)):
        return prior.truncate(*within)
    laws, low, high = np.broadcast_arrays(prior.positions(prior.shape), *within)
    return Stack(lambda i: prior.take(laws.flat[i]).truncate(low.flat[i], high.flat[i]), laws.shape)


def log_bf(prior: Prior, ratio: Curve, within: Range) -> LogValue:
    """The mean of the likelihood ratio to the null, under the prior on a side."""
    value = log_marginal(cut(prior, within), ratio)
    if np.any(value.log < -1e150):  # Curves stop at a huge value where they would be −∞.
        raise impossible(prior)
    return value


def on_side(prior: Phrase, alternative: str) -> Phrase:
    if alternative == "two-sided":
        return prior
    return Phrase("{p}, cut to the side of H1", "{p}, auf die Seite von H1 beschränkt", p=prior)
