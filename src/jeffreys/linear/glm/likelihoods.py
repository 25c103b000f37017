"""Binomial and Poisson likelihoods under their canonical links, for many models at once.

With the linear predictor η = Xθ, the log likelihood is Σ yᵢηᵢ − mᵢ b(ηᵢ), up to a constant. Here y
are the counts, m the trials or exposures, and b is the cumulant function.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks
from jeffreys.text import tr

_NUMBERS_AT_ONCE, _ROWS_AT_ONCE = 2**15, 2**11  # So that a block of η stays in cache.
_MOST_STEPS, _MOST_HALVINGS = 100, 60
# Shares of a log likelihood and of its second derivatives that rounding may cost.
_SLACK, _RIDGE = 1e-13, 1e-14


class Modes(NamedTuple):
    """For each model: where its objective is largest, its value, and minus its Hessian."""

    theta: FloatArray
    value: FloatArray
    precision: FloatArray


def submatrices(matrix: FloatArray, columns: IntArray) -> FloatArray:
    """For each row of `columns`, those rows and columns of one square matrix."""
    return matrix[columns[:, :, None], columns[:, None, :]]


def quadratic_form(matrices: FloatArray, vectors: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("ki,kij,kj->k", vectors, matrices, vectors))


class Likelihood(ABC):
    """The first column of `x` is the intercept's. A model is a row of indices of its columns."""

    is_unbounded = False

    def __init__(self, x: FloatArray, counts: FloatArray, sizes: FloatArray) -> None:
        self.x, self.counts, self.sizes = np.asfortranarray(x), counts, sizes
        self.rows, self.width = x.shape
        self._sufficient = counts @ x

    @staticmethod
    @abstractmethod
    def cumulant(eta: FloatArray) -> FloatArray:
        """b(η)."""

    @staticmethod
    @abstractmethod
    def moments(eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """b′(η) and b″(η): the mean and the variance of a count of size one."""

    @abstractmethod
    def null_intercept(self) -> float:
        """The link of the overall rate."""

    @abstractmethod
    def with_intercept_prior(self) -> "Likelihood":
        """This likelihood times the prior of the intercept, up to a constant."""

    def padded(self, columns: IntArray, theta: FloatArray) -> FloatArray:
        """Coefficients of all columns, with zeros for those that a model lacks."""
        full = np.zeros((*theta.shape[:-1], self.width))
        np.put_along_axis(full, columns, theta, axis=-1)
        return full

    def _blocks(self, full: FloatArray) -> Iterator[tuple[slice, slice, FloatArray]]:
        for rows in chunks(self.rows, _ROWS_AT_ONCE):
            x = self.x[rows].T
            for some in chunks(len(full), _NUMBERS_AT_ONCE // x.shape[1]):
                yield rows, some, full[some] @ x

    @np.errstate(over="ignore")
    def log(self, columns: IntArray, theta: FloatArray) -> FloatArray:
        """The last axis of `theta` holds the coefficients of `columns`."""
        full = self.padded(columns, theta).reshape(-1, self.width)
        total = full @ self._sufficient
        for rows, some, eta in self._blocks(full):
            total[some] -= self.cumulant(eta) @ self.sizes[rows]
        return total.reshape(theta.shape[:-1])

    def derivatives(self, columns: IntArray, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The score and the information of each model."""
        count, width = len(theta), self.width
        score, information = np.zeros((count, width)), np.zeros((count, width, width))
        # For many models, all the matrices are one product of weights with products of columns.
        first, second = np.triu_indices(width)
        packed, products = np.zeros((count, len(first))), np.zeros(0)
        for rows, some, eta in self._blocks(self.padded(columns, theta)):
            (mean, variance), x, sizes = self.moments(eta), self.x[rows], self.sizes[rows]
            score[some] += (self.counts[rows] - sizes * mean) @ x
            if count < width:
                information[some] += (x.T * (variance * sizes)[:, None]) @ x
                continue
            if not some.start:
                products = (x.T * sizes)[first] * x.T[second]
            packed[some] += variance @ products.T
        if count >= width:
            information[:, first, second] = information[:, second, first] = packed
        each = np.arange(count)[:, None]
        own = information[each[:, None], columns[:, :, None], columns[:, None, :]]
        return score[each, columns], own * (1 + _RIDGE * np.eye(columns.shape[1]))

    def maximise(
        self, columns: IntArray, penalty: FloatArray, start: FloatArray, tolerance: float
    ) -> Modes:
        """Maximise ℓ(θ) − θᵀ penalty θ / 2 by Newton's method, halving a step that does not gain.

        The last step, whose squared length in standard errors is below `tolerance`, is taken on
        the quadratic approximation.
        """

        def objective(at: IntArray, theta: FloatArray) -> FloatArray:
            return self.log(columns[at], theta) - quadratic_form(penalty[at], theta) / 2

        active = np.arange(len(start))
        theta, value, precision = start.copy(), objective(active, start), np.empty(penalty.shape)
        # Far from the mode, a start can be worse than no slopes at all.
        null = np.zeros(start.shape[1])
        null[0] = self.null_intercept()
        worse = ~(value >= (at_null := self.log(columns[:1], null[None])[0]))
        theta[worse], value[worse] = null, at_null
        for _ in range(_MOST_STEPS):
            score, information = self.derivatives(columns[active], theta[active])
            score -= (penalty[active] @ theta[active, :, None])[..., 0]
            precision[active] = information + penalty[active]
            step = np.linalg.solve(precision[active], score[..., None])[..., 0]
            done = (decrement := np.vecdot(score, step)) < tolerance
            theta[active[done]] += step[done]
            value[active[done]] += decrement[done] / 2
            active, step = active[~done], step[~done]
            if not active.size:
                return Modes(theta, value, precision)
            trying = active
            for _ in range(_MOST_HALVINGS):
                there = objective(trying, theta[trying] + step)
                gains = there >= value[trying] - _SLACK * (abs(at_null) + self.rows)
                theta[trying[gains]] += step[gains]
                value[trying[gains]] = there[gains]
                trying, step = trying[~gains], step[~gains] / 2
                if not trying.size:
                    break
        raise AccuracyError(
            tr(
                "The fit of a model did not converge. Check the predictors for extreme values, "
                "or transform them.",
            )
        )


class Binomial(Likelihood):
    @staticmethod
    def cumulant(eta: FloatArray) -> FloatArray:
        # Past 36, ln(1 + e^η) is η to rounding. This is several times as fast as np.logaddexp.
        value: FloatArray = eta.clip(-40, 36)
        np.exp(value, out=value)
        value += 1
        np.log(value, out=value)
        return np.maximum(value, eta, out=value)

    @staticmethod
    def moments(eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        half = np.tanh(eta / 2) / 2
        return 0.5 + half, 0.25 - half**2

    def null_intercept(self) -> float:
        return float(np.log(self.counts.sum() / (self.sizes - self.counts).sum()))

    def with_intercept_prior(self) -> "Binomial":
        """Beta(½, ½) for the probability at the centre: one more row there, of half a success."""
        x = np.vstack([self.x, np.eye(1, self.width)])
        return Binomial(x, np.append(self.counts, 0.5), np.append(self.sizes, 1))


class Poisson(Likelihood):
    is_unbounded = True

    @staticmethod
    def cumulant(eta: FloatArray) -> FloatArray:
        return np.exp(eta)

    @staticmethod
    def moments(eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        mean = np.exp(eta)
        return mean, mean

    def null_intercept(self) -> float:
        return float(np.log(self.counts.sum() / self.sizes.sum()))

    def with_intercept_prior(self) -> "Poisson":
        """It is flat."""
        return self
