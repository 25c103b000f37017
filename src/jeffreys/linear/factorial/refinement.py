"""Refining an approximation to generalised least squares, wherever any model has posterior mass.

In any model, each random term's g lies near its value in the smallest model or in the largest, or
between the two. A *gap* is the log density less its approximation, at one point.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.linear.factorial.gls import Gls, GlsFunction, GlsLikelihood
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.mixture import MixtureProposal
from jeffreys.linear.factorial.modes import first_mode
from jeffreys.numerics.arrays import FloatArray

# Far from its points, an approximation can give a negative variance or peaks that do not exist.
FAILED_APPROXIMATION = (np.linalg.LinAlgError, AccuracyError)
_NOISE = 1.5  # In least standard deviations, so that the points reach into the tails.
_LEAST_NOISE = 0.2  # In ln g. With many levels, some models lie further out than that.


class Approximation(Protocol):
    """It has a polynomial, fitted to values of its `reference`. Points are random terms' ln g's.

    Each trial compares the two at `trial_draws` points of a model's posterior. The `reference` may
    keep those values for the next refinement.
    """

    lowest_degree: int
    trial_draws: int

    def __call__(self, points: FloatArray) -> Gls: ...

    @property
    def reference(self) -> GlsFunction: ...

    def points_for(self, degree: int) -> int:
        """How many more values a polynomial of this degree needs; 0 if it is past the limits."""

    def refine(self, points: FloatArray, degree: int) -> None: ...


# A model's likelihood, from exact or approximate least squares.
Model = Callable[[GlsFunction], GlsLikelihood]


def refine(fit: Approximation, smallest: Model, largest: Model, allowed: float, seed: int) -> float:
    """Raise the degree until the root mean square gap at new draws is below `allowed`.

    Gives the last such gap, which is larger if the degree reached its limit.
    """
    rng, degree = np.random.default_rng(seed), fit.lowest_degree
    while True:
        count = fit.points_for(degree)
        of_smallest, first_gaps = _trial(fit, smallest, count, rng)
        of_largest, last_gaps = _trial(fit, largest, count, rng)
        typical_gap = root_mean_square(np.append(first_gaps, last_gaps))
        if not count or typical_gap < allowed:
            return typical_gap
        likelihood = largest(fit)
        axes = likelihood.is_random
        # The axes are sorted by what the data say, so no label or order of terms moves a digit.
        order = np.argsort(np.lexsort([np.median(of_largest, axis=0), -likelihood.df[axes]]))
        between = np.clip(rng.uniform(-1, 2, of_smallest.shape), 0, 1)[:, order]
        points = of_smallest + between * (of_largest - of_smallest)
        noise = np.maximum(_NOISE * likelihood.least_sds[axes], _LEAST_NOISE)
        fit.refine(points + noise * rng.standard_normal(points.shape)[:, order], degree)
        degree += 1


def _trial(
    fit: Approximation, model: Model, count: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """The random terms' ln g's at `count` draws for one model, and the gaps at a few more."""
    likelihood = model(fit)
    proposal = MixtureProposal(likelihood, first_mode(likelihood))
    points = proposal.draw(rng.random((count + fit.trial_draws, len(likelihood.df) + 1))).points
    found = gaps(model(fit.reference), likelihood, points[count:])
    return points[:count, likelihood.is_random], found


def gaps(exact: Likelihood, approximate: Likelihood, points: FloatArray) -> FloatArray:
    return exact.log_density(points) - approximate.log_density(points)


def root_mean_square(values: FloatArray) -> float:
    return math.sqrt(np.mean(values**2))
