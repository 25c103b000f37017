"""The columns of a generalised linear model, its likelihood, and its fit with all terms."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.errors import AccuracyError, InputError
from jeffreys.linear.collinearity import qr_triangle
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.glm.likelihoods import Likelihood, Modes, submatrices
from jeffreys.linear.lattice import TermLattice
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, chunks, seeded_generator
from jeffreys.text import tr

MOST_COLUMNS = 200
_NUMBERS_AT_ONCE = 2**18
_LARGEST_CONDITION = 1e5  # The information matrix has its square.
EXACT_FIT = 1e-10


class Dispersion(NamedTuple):
    """Pearson's χ² of the model with all terms, and its degrees of freedom."""

    chi_squared: float
    df: int

    @property
    def ratio(self) -> float:
        return self.chi_squared / self.df


class Design:
    """The intercept's column, and then those of `terms`, centred with the weights `sizes`.

    `covariance` is their Σ under the same weights, so merging equal rows changes nothing. The log
    likelihood is divided by `dispersion`.
    """

    def __init__(
        self,
        frame: ModelFrame,
        lattice: TermLattice,
        family: type[Likelihood],
        sizes: FloatArray,
        dispersion: float = 1,
    ) -> None:
        self.frame, self.lattice, self.sizes = frame, lattice, sizes
        self.terms = (*lattice.kept, *lattice.free)
        self.widths = [frame.width(term) for term in self.terms]
        self._require_size()
        for term in self.terms:
            frame.require_cells(term)
        x = frame.columns([(), *self.terms], slice(None))
        shares = sizes / sizes.sum()
        self.centre = np.append(0, shares @ x[:, 1:])
        x -= self.centre
        self.covariance = self._checked_covariance(x, shares)
        first, groups = _equal_rows(x)
        counts, totals = (np.bincount(groups, one) / dispersion for one in (frame.observed, sizes))
        self.likelihood, self._groups = family(x[first], counts, totals), groups

    @cached_property
    def with_intercept_prior(self) -> Likelihood:
        return self.likelihood.with_intercept_prior()

    def _require_size(self) -> None:
        size, limit = sum(self.widths), min(self.frame.n_used - 1, MOST_COLUMNS)
        if size > limit:
            raise InputError(
                tr(
                    "The terms take {size:,} coefficients, but the limit for {rows:,} complete "
                    "rows is {limit:,}. Leave some terms out, or merge levels.",
                    size=size,
                    rows=self.frame.n_used,
                    limit=limit,
                )
            )

    def _checked_covariance(self, x: FloatArray, shares: FloatArray) -> FloatArray:
        triangle = qr_triangle(x[:, 1:] * np.sqrt(shares)[:, None])
        self.frame.require_independent(self.terms, triangle * math.sqrt(len(x)))
        if np.linalg.cond(triangle / np.linalg.norm(triangle, axis=0)) > _LARGEST_CONDITION:
            raise AccuracyError(
                tr(
                    "The predictors are nearly collinear. Leave out one that nearly repeats "
                    "others, and centre a column before you take its powers.",
                )
            )
        return np.pad(triangle.T @ triangle, (1, 0))

    def rows(self, frame: ModelFrame) -> FloatArray:
        """The design matrix of other rows."""
        return np.asarray(frame.columns([(), *self.terms], slice(None)) - self.centre)

    def batches(self, models: BoolArray) -> Iterator[tuple[IntArray, IntArray]]:
        """Models with equally many columns: their rows in `models`, and those columns."""
        always = np.pad(models, ((0, 0), (1 + len(self.lattice.kept), 0)), constant_values=True)
        chosen = np.repeat(always, [1, *self.widths], axis=1)
        sizes = chosen.sum(axis=1)
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            for part in chunks(len(alike), 1 + _NUMBERS_AT_ONCE // chosen.shape[1] ** 2):
                yield alike[part], np.nonzero(chosen[alike[part]])[1].reshape(-1, size)

    def _fit_all_terms(self, penalty: FloatArray) -> Modes:
        columns = np.arange(len(penalty))[None]
        start = self.likelihood.null_intercept() * np.eye(1, len(penalty))
        return self.likelihood.maximise(columns, penalty[None], start, EXACT_FIT)

    @cached_property
    def _penalised_fit(self) -> Modes:
        """Under the unit-information prior of the slopes, which makes it finite."""
        return self._fit_all_terms(self.covariance / 4)

    def starts(self, columns: IntArray) -> tuple[FloatArray, FloatArray]:
        """Each model's mode and precision, in the quadratic approximation of the full model."""
        (theta,), _, (precision,) = self._penalised_fit
        own = submatrices(precision, columns)
        return np.linalg.solve(own, (precision @ theta)[columns][..., None])[..., 0], own

    @cached_property
    def _maximum_likelihood(self) -> FloatArray:
        theta: FloatArray = self._fit_all_terms(0 * self.covariance).theta
        return theta

    @cached_property
    def is_separated(self) -> bool:
        """Whether the likelihood has no finite maximum (Albert and Anderson, 1984).

        Then Newton's method goes on to move some row's η by one or more, at no gain.
        """
        likelihood = self.likelihood
        columns = np.arange(likelihood.width)[None]
        score, information = likelihood.derivatives(columns, self._maximum_likelihood)
        step = np.linalg.solve(information[0], score[0])
        return bool(np.abs(likelihood.x @ step).max() > 0.1)

    @cached_property
    def fitted(self) -> FloatArray:
        """Each row's η at the maximum of the likelihood."""
        return np.asarray(self.likelihood.x @ self._maximum_likelihood[0])[self._groups]

    def dispersion(self) -> Dispersion:
        mean, variance = (self.sizes * part for part in self.likelihood.moments(self.fitted))
        squares = (self.frame.observed - mean) ** 2 / np.maximum(variance, EXACT_FIT)
        return Dispersion(float(squares.sum()), self.frame.n_used - self.likelihood.width)


def _equal_rows(x: FloatArray) -> tuple[IntArray, IntArray]:
    """One of each set of equal rows, and each row's set. A random projection tells them apart."""
    keys = np.zeros(len(x), complex)
    for column, (real, imaginary) in zip(
        x.T[1:], seeded_generator(None).normal(size=(x.shape[1] - 1, 2)), strict=True
    ):
        keys += column * complex(real, imaginary)
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    return first, groups
