"""A Bayes estimator as a function of the outcome.

Each value costs a posterior and a search, and a risk curve needs thousands. So the outcomes are
divided into cells, and a cell that is evaluated often enough gets a checked Chebyshev series
instead. A cell where that does not fit is halved.
"""

from contextlib import suppress

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.errors import InputError, NoAnswerWarning
from jeffreys.inference.one_parameter import solve
from jeffreys.likelihoods import Hypergeometric
from jeffreys.likelihoods.base import OneParameter
from jeffreys.losses import Loss
from jeffreys.numerics.arrays import EPSILON, FloatArray, Floats, floats
from jeffreys.numerics.panels import RULE
from jeffreys.posteriors.estimates import estimate
from jeffreys.posteriors.expected_utility import UNBOUNDED, Bounds
from jeffreys.quiet import ignoring
from jeffreys.text import join, tr

# A cell is fitted once it has had more outcomes than this, since a fit costs 17 of them.
_FIT_AFTER = 24
_NARROWEST_CELL = 1e-9
_TOLERANCE = 1e-8

Cell = tuple[float, float]


class Estimator:
    """Outcomes to rows of (estimate, its posterior expected loss); NaN where there is none."""

    def __init__(
        self, likelihood: OneParameter, prior: Distribution, loss: Loss, bounds: Bounds = UNBOUNDED
    ) -> None:
        self.bounds = bounds
        self.outcome, self.prior, self.loss = likelihood.outcome(), prior, loss
        self._exact_only = isinstance(likelihood, Hypergeometric)  # It has no fractional outcomes.
        self._known: dict[float, FloatArray] = {}
        self._evaluations: dict[Cell, int] = {}
        self._fits: dict[Cell, FloatArray | None] = {}
        # Cells are even in asinh((y − origin) / unit), or for a positive outcome in its logarithm.
        self._origin, self._unit = 0.0, 1.0
        if self.outcome.low < 0:
            self._origin = float(prior.quantile(0.5)) if prior.proper else 0.0
            self._unit = 8 * float(likelihood.spread(self._origin)[1])
        elif self.outcome.high < _FIT_AFTER:  # So few outcomes are best solved together.
            self._unit = _FIT_AFTER
        self._logarithmic = self.outcome.low == 0 and not self.outcome.discrete

    def _position(self, y: Floats) -> FloatArray:
        return floats(
            np.log(y) / 2 if self._logarithmic else np.arcsinh((y - self._origin) / self._unit)
        )

    def _outcome_at(self, position: Floats) -> FloatArray:
        return floats(
            np.exp(2 * position)
            if self._logarithmic
            else self._origin + self._unit * np.sinh(position)
        )

    def __call__(self, y: FloatArray) -> FloatArray:
        found = np.empty((y.size, 2))
        order = np.argsort(y)
        starts = np.floor(self._position(y[order]))
        for inside in np.split(order, np.flatnonzero(np.diff(starts)) + 1) if y.size else ():
            start = float(np.floor(self._position(y[inside[0]])))
            found[inside] = self._in_cell((start, start + 1), y[inside])
        return found

    def required(self, y: FloatArray) -> FloatArray:
        """The same rows, but an outcome without an estimate is an error."""
        found = self(y)
        if np.isnan(found).any():
            missing = y[np.isnan(found).any(axis=1)][0]
            message = tr(
                "The risk needs an estimate for every outcome, but there is none for {name} = "
                "{missing:g}.",
                name=self.outcome.name,
                missing=missing,
            )
            try:
                self.exact(missing)
            except InputError as error:
                raise InputError(join([message, error.message], " ")) from None
            raise InputError(message)
        return found

    def _in_cell(self, cell: Cell, y: FloatArray) -> FloatArray:
        start, stop = cell[0], min(cell[1], float(self._position(self.outcome.high)))
        if cell not in self._fits:
            new = np.array(sorted(set(y.tolist()) - self._known.keys()))
            self._evaluations[cell] = self._evaluations.get(cell, 0) + new.size
            if (
                self._evaluations[cell] <= _FIT_AFTER
                or self._exact_only
                or stop - start < _NARROWEST_CELL
            ):
                self._known |= zip(new.tolist(), self._solved(new)[:, :2], strict=True)
                return np.reshape([self._known[value] for value in y.tolist()], (-1, 2))
            self._fits[cell] = self._fitted(start, stop)
        position, middle = self._position(y), (start + stop) / 2
        if (series := self._fits[cell]) is not None:
            z = (position - middle) / (stop - middle)
            return np.asarray(np.polynomial.chebyshev.chebval(z, series).T)
        found = np.empty((y.size, 2))
        for half, inside in (
            ((start, middle), position < middle),
            ((middle, stop), position >= middle),
        ):
            if inside.any():
                found[inside] = self._in_cell(half, y[inside])
        return found

    def _fitted(self, start: float, stop: float) -> FloatArray | None:
        """A Chebyshev series for each column, or None where that is not good enough."""
        y = np.minimum(self._outcome_at(start + (stop - start) * RULE.shares), self.outcome.high)
        actions, losses, errors = self._solved(y).T
        breakpoints = self.outcome.likelihood(y[y.size // 2]).breakpoints()
        noise = 4 * errors.max() + 64 * EPSILON * abs(actions).max()
        allowed = [
            _TOLERANCE * np.diff(breakpoints).min() + noise,
            10 * _TOLERANCE * abs(losses).max(),
        ]
        values = np.array([actions, losses])
        if np.isnan(values).all():
            return np.full((1, 2), np.nan)
        if not np.all(RULE.misfit(values - values[:, :1]) <= allowed):
            return None
        # Measured from the first value, a constant estimate stays exactly on its atom.
        series = (values - values[:, :1]) @ RULE.to_coefficients
        series[:, 0] += values[:, 0]
        return np.asarray(series.T)

    def _solved(self, y: FloatArray) -> FloatArray:
        """Rows of the estimate, its expected loss and its error."""
        rows = np.full((y.size, 3), np.nan)
        if y.size:
            # `exact` tells why there is none, should these outcomes turn out to matter.
            with ignoring(NoAnswerWarning), suppress(InputError):
                rows[:] = self.exact(y)
        return rows

    def exact(self, y: FloatArray) -> FloatArray:
        """`_solved`, but it raises where there is no estimate."""
        distribution, invalid = solve(
            self.outcome.likelihood(y), self.prior, rtol=1e-6
        ).distribution()
        found = estimate(distribution, self.loss, self.bounds)
        parts = np.broadcast_arrays(found.value, found.expected_loss, found.error, y)[:3]
        return np.where(invalid, np.nan, parts).T
