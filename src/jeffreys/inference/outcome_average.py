"""The average of a function over all the outcomes that a design could give."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.likelihoods.base import Outcome
from jeffreys.numerics.arrays import FloatArray, IntArray
from jeffreys.numerics.panels import refine
from jeffreys.numerics.special import log_sum_exp
from jeffreys.text import tr

OfOutcome = Callable[[FloatArray], FloatArray]

_UNDERFLOW = -700.0
# A long sum takes this many counts at each end one by one, and integrates the rest.
_END_TERMS = 500
# A sum ends where its log terms are this far below its logarithm: e^−36 is one rounding error.
_NEGLIGIBLE = 36
# The average is refused if outcomes in the last fifth of `depth` have log terms within 20 of the
# largest, since those beyond `depth` may then matter too.
_DEEP, _MATTERS = 0.8, 20
_TOLERANCE, _LARGEST_ERROR = 1e-8, 1e-5


@dataclass
class Average:
    """The expectation of `f` over an outcome.

    `log_probability` need not be normalised, and `points` span the outcomes that are likely.
    Counts are summed, up to `most_terms` of them. Beyond that, all but those at the ends of the
    range are integrated. Outside `trusted`, each tail goes on as a power law. A costly f is not
    evaluated at outcomes that are `depth` log units less likely than the likeliest.
    """

    outcome: Outcome
    log_probability: OfOutcome
    f: OfOutcome
    points: FloatArray
    most_terms: float
    trusted: tuple[float, float] = (-math.inf, math.inf)
    depth: float = math.inf

    @np.errstate(all="ignore")
    def value(self) -> float:
        """The expectation, which is infinite where it diverges."""
        self._largest_term = self._largest_deep_term = -math.inf
        value = self._total()
        if (
            1e-50 < abs(value) < math.inf
            and self._largest_deep_term > self._largest_term - _MATTERS
        ):
            raise AccuracyError(
                tr(
                    "The risk rests on outcomes that are all but impossible, and may be infinite. "
                    "Choose a loss that grows more slowly."
                )
            )
        return value

    def _total(self) -> float:
        low, high = float(self.outcome.low), float(self.outcome.high)
        self.points = np.clip(self.points[np.isfinite(self.points)], low, high)
        likely = np.rint(self.points) if self.outcome.discrete else self.points
        self._log_mode = np.nanmax(
            self.log_probability(likely[(likely > low) | self.outcome.discrete])
        )
        if not self.outcome.discrete:
            return float(np.divide(*self._integrals(low, high)))
        first, last, reach = likely.min(), likely.max(), 16 + np.ptp(likely) // 8
        while last - first <= self.most_terms:
            first, last, reach = max(low, first - reach), min(high, last + reach), 2 * reach
            logs, signs = self._terms(np.arange(first, last + 1))
            open_ends = logs[:, [0, -1]][:, [first > low, last < high]]
            if not np.any(open_ends > log_sum_exp(logs, axis=1)[:, None] - _NEGLIGIBLE):
                return float(np.divide(*(signs * np.exp(logs)).sum(axis=1)))
        steps = np.arange(_END_TERMS)
        logs, signs = self._terms(np.append(low + steps, high - steps if high < np.inf else []))
        between = self._integrals(low + _END_TERMS - 0.5, high - _END_TERMS + 0.5)
        return float(np.divide(*((signs * np.exp(logs)).sum(axis=1) + between)))

    def _terms(self, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Logs and signs of probability × f, and in a second row of the probability."""
        logs, values = self.log_probability(y) - self._log_mode, np.zeros(y.shape)
        likely = logs > -self.depth
        values[likely] = self.f(y[likely])
        values[(logs < _UNDERFLOW) & ~np.isfinite(values)] = 0
        both = np.array([np.where(likely, logs + np.log(abs(values)), -np.inf), logs])
        contributions = both[0] + (
            np.log(y) if self.outcome.low == 0 and not self.outcome.discrete else 0
        )
        self._largest_term = np.nanmax(contributions, initial=self._largest_term)
        self._largest_deep_term = np.nanmax(
            contributions[logs < -_DEEP * self.depth], initial=self._largest_deep_term
        )
        return both, np.array([np.where(values < 0, -1.0, 1.0), np.ones(y.shape)])

    def _extended_terms(self, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """`_terms`, continued as power laws outside the trusted range."""
        within, positions = np.unique(np.clip(y, *self.trusted), return_inverse=True)
        logs, signs = (part[:, positions] for part in self._terms(within))
        origin = self.outcome.low if self.outcome.low > -np.inf else np.median(self.points)
        for edge, beyond in zip(
            self.trusted, (y < self.trusted[0], y > self.trusted[1]), strict=True
        ):
            if beyond.any():
                inwards = 1.1 if origin < edge == self.trusted[0] else 0.9
                near = self._terms(origin + (edge - origin) * np.array([1, inwards]))[0]
                power = np.nan_to_num(np.diff(near) / np.log(inwards), posinf=0, neginf=0)
                logs[:, beyond] += power * np.log((y[beyond] - origin) / (edge - origin))
        return logs, signs

    def _integrals(self, low: float, high: float) -> FloatArray:
        def integrand(y: FloatArray, integral: IntArray) -> tuple[FloatArray, FloatArray]:
            rows = np.broadcast_to(integral, y.shape).ravel(), np.arange(y.size)
            logs, signs = self._extended_terms(y.ravel())
            return logs[rows].reshape(y.shape), signs[rows].reshape(y.shape)

        mesh = refine(integrand, low, high, np.tile(self.points, (2, 1)), overall=_TOLERANCE)
        if np.any(mesh.error > _LARGEST_ERROR * mesh.size):
            raise AccuracyError(
                tr("The loss is too rough to average over the outcomes. Choose a smoother one.")
            )
        return np.where(mesh.size < np.inf, mesh.area * np.exp(mesh.log_scale), mesh.size)
