"""Averages over weighted draws: their Monte Carlo errors, and whether they exist at all."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, IntArray, floats
from jeffreys.numerics.binding import BoundFunction
from jeffreys.numerics.vectorize import Vectorized
from jeffreys.text import tr

# How many seeded draws stand for a posterior where nothing but an average over draws will do.
FIXED_DRAWS = 2**16
# The tail is the highest hundredth of the mass, but no fewer draws than `_SHORTEST_TAIL`.
_TAIL = 0.01
_SHORTEST_TAIL, _FEWEST_DRAWS = 30, 100
# Hill's estimate has the standard error k / √m. For k = 1 and m = 100, this lies 1.5 of them below.
_HILL_LIMIT = 0.85
# The estimate by moments never reaches 1, and beyond this shape it has no variance itself.
_MOMENTS_LIMIT = 0.5
# For k = 1 the largest of n terms is about 1 / ln n of their sum: twenty times this share.
_SWAY = 0.005


def t_widening(replicates: int) -> float:
    """The factor by which two standard errors from so few replicates cover as two known ones do."""
    return float(special.stdtrit(replicates - 1, special.ndtr(2)) / 2)


@dataclass(frozen=True)
class Weights:
    """They sum to one. The draws are independent replicates of equal length, in a row."""

    values: FloatArray
    replicates: int

    @staticmethod
    def equal(size: int) -> "Weights":
        """Those of independent draws. `size` is a multiple of 16."""
        return Weights(np.full(size, 1 / size), 16)

    def resample(self, size: int, rng: np.random.Generator) -> IntArray:
        """The rows of independent draws from the weighted ones."""
        return rng.choice(len(self.values), size, p=self.values)

    def ess(self, heights: FloatArray) -> float:
        """The effective number of draws: by the weights, or by some columns' errors if less."""
        variances = self.mean((heights - self.mean(heights)) ** 2)
        by_errors = np.median(variances / (self.error(heights) ** 2 + 1e-300))
        return min(float(1 / (self.values @ self.values)), float(by_errors) or np.inf)

    def mean(self, heights: FloatArray) -> FloatArray:
        """The average along the first axis. Where a draw has no weight, its height is ignored."""
        return floats(self._terms(heights).sum(axis=0))

    def error(self, heights: FloatArray) -> FloatArray:
        """The standard error of `mean`, from how the replicates differ, with `t_widening`."""
        terms = self._terms(heights - self.mean(heights))
        sums = terms.reshape(self.replicates, -1, *terms.shape[1:]).sum(axis=1)
        variance = np.sum(sums**2, axis=0) * self.replicates / (self.replicates - 1)
        return floats(t_widening(self.replicates) * np.sqrt(variance))

    @np.errstate(invalid="ignore")
    def _terms(self, heights: FloatArray) -> FloatArray:
        weights = self.values.reshape(-1, *[1] * (heights.ndim - 1))
        return np.where(weights > 0, weights * heights, 0.0)

    @np.errstate(all="ignore")
    def too_heavy(self, heights: FloatArray) -> bool:
        """Whether the upper tail of |heights| falls about as slowly as 1/x, so that no mean exists.

        A Pareto tail of shape k has a mean for k < 1. Hill's (1975) estimate of k can be fooled by
        a shift, and that of Hosking and Wallis (1987) by a far second peak. So both must be high,
        and one draw must sway the sum.
        """
        held = (self.values > 0) & (heights != 0)
        sizes, weights = abs(heights[held]), self.values[held]
        terms = sizes * weights
        if not terms.sum() < np.inf:
            return True
        if len(sizes) < _FEWEST_DRAWS or terms.max() < _SWAY * terms.sum():
            return False
        order = np.argsort(-sizes)
        count = int(weights[order].cumsum().searchsorted(_TAIL * weights.sum()))
        count = min(max(count, _SHORTEST_TAIL), len(order) - 1)
        top, threshold = sizes[order[:count]], sizes[order[count]]
        shares = weights[order[:count]] / weights[order[:count]].sum()
        hill = shares @ np.log(top / threshold)
        # The excesses' probability-weighted moments, E[x] and E[x (1 − F(x))].
        first = shares @ (top - threshold)
        second = shares @ ((top - threshold) * (shares.cumsum() - shares / 2))
        return bool(hill > _HILL_LIMIT and 2 - first / (first - 2 * second) > _MOMENTS_LIMIT)

    def without_nan(self, heights: FloatArray) -> FloatArray:
        if np.isnan(heights[self.values > 0]).any():
            raise InputError(
                tr(
                    "fn returns NaN at some draws of the posterior. Make it return a number "
                    "wherever the posterior has mass."
                )
            )
        return heights

    def expectation(self, heights: FloatArray) -> FloatArray:
        """`mean`, after checking that there is one."""
        if any(map(self.too_heavy, self.without_nan(heights).reshape(len(heights), -1).T)):
            raise no_expectation()
        return self.mean(heights)


def no_expectation() -> InputError:
    return InputError(
        tr(
            "This expectation does not exist, or rests on a few draws: fn grows about as fast as "
            "the posterior's density falls. Ask for a median or a probability instead."
        )
    )


@np.errstate(all="ignore")
def returns_one_number(function: Callable[..., ArrayLike], *arguments: object) -> bool:
    """Whether a user's function gives one number here, as a norm of a vector does."""
    with contextlib.suppress(Exception):  # A real fault shows again when the function is used.
        return not np.ndim(function(*arguments))
    return False


@np.errstate(all="ignore")
def values_at_draws(fn: BoundFunction[ArrayLike], draws: Mapping[str, FloatArray]) -> FloatArray:
    """A function of one value of each parameter, at every draw along a first axis."""
    columns = [draws[name].copy() for name in fn.names]
    scalars = all(column.ndim == 1 for column in columns)
    if scalars and returns_one_number(fn.in_order, *(column[0] for column in columns)):
        return Vectorized(fn.in_order, "fn")(*columns)
    return np.array([fn.in_order(*row) for row in zip(*columns, strict=True)], float)
