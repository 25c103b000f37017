"""Laws that put all their mass on single values."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, Values, finite, non_negative, single
from jeffreys.numerics.special import log_sum_exp
from jeffreys.phrases import Phrase, listed
from jeffreys.priors.base import Atoms, Prior, literal, no_mass, shown

# Sums of weights such as 0.1 miss their quantile by rounding, which must not move it a whole step.
_SLACK = 1e-12


class Discrete(Prior):
    """A weight for each value. The weights need not sum to one."""

    has_density = False

    def __init__(self, weights: Mapping[float, float]) -> None:
        if not hasattr(weights, "items"):
            raise InputError("Discrete takes a dict from value to weight, as in {0.5: 1, 0.6: 3}.")
        weights = dict(weights.items())
        sizes = non_negative("Each weight", list(weights.values()))
        with np.errstate(divide="ignore"):
            self._settle(finite("Each value", list(weights)), np.log(sizes))

    @staticmethod
    def from_logs(values: Values, log_weights: Values) -> "Discrete":
        law = Discrete.__new__(Discrete)
        law._settle(np.asarray(values, float), np.asarray(log_weights, float))
        return law

    def _settle(self, values: FloatArray, log_weights: FloatArray) -> None:
        order = np.argsort(values, kind="stable")
        order = order[log_weights[order] > -np.inf]
        if not order.size:
            raise InputError("A discrete prior needs at least one value with a positive weight.")
        values, log_weights = values[order], log_weights[order]
        starts = np.flatnonzero(np.diff(values, prepend=-np.inf))
        log_weights = np.logaddexp.reduceat(log_weights, starts)
        self._atoms = Atoms(values[starts], log_weights - log_sum_exp(log_weights))
        self.low, self.high = float(values[0]), float(values[-1])

    @property
    def atoms(self) -> Atoms:
        return self._atoms

    @cached_property
    def _log_below(self) -> FloatArray:
        sums = np.logaddexp.accumulate(self.atoms.log_weights)
        return np.append(-np.inf, sums - sums[-1])

    @cached_property
    def _log_above(self) -> FloatArray:
        sums = np.logaddexp.accumulate(self.atoms.log_weights[::-1])[::-1]
        return np.append(sums - sums[0], -np.inf)

    def log_pdf(self, x: Values) -> Values:
        return np.full(np.shape(x), -np.inf)[()]

    def log_cdf(self, x: Values) -> Values:
        return self._log_below[np.searchsorted(self.atoms.values, x, side="right")]

    def log_sf(self, x: Values) -> Values:
        return self._log_above[np.searchsorted(self.atoms.values, x, side="right")]

    def log_mass(self, low: Values = -np.inf, high: Values = np.inf) -> Values:
        values, log_weights = self.atoms
        ends = np.broadcast_arrays(values.searchsorted(low), values.searchsorted(high, "right"))
        start, stop = (end.ravel() for end in ends)
        bounds = np.column_stack([start, stop]).ravel()
        sums = np.logaddexp.reduceat(np.append(log_weights, -np.inf), bounds)[::2]
        return np.where(start < stop, np.minimum(sums, 0), -np.inf).reshape(ends[0].shape)[()]

    @np.errstate(divide="ignore")
    def quantile(self, q: Values) -> Values:
        index = np.searchsorted(self._log_below[1:], np.log(q) - _SLACK)
        return self.atoms.values[np.where(np.equal(q, 1), -1, index)]

    @np.errstate(divide="ignore")
    def upper_quantile(self, q: Values) -> Values:
        return self.atoms.values[np.searchsorted(-self._log_above[1:], -np.log(q) - _SLACK)]

    def moments(self) -> tuple[Values, Values]:
        values, weights = self.atoms.values, np.exp(self.atoms.log_weights)
        mean = weights @ values
        return mean, weights @ (values - mean) ** 2

    def _truncated(self, low: Values, high: Values) -> Prior:
        values, log_weights = self.atoms
        kept = (values >= low) & (values <= high)
        if not kept.any():
            raise no_mass(self, low, high)
        return Discrete.from_logs(values[kept], log_weights[kept])

    def phrase(self) -> Phrase:
        values, log_weights = self.atoms
        if values.size > 6:
            return Phrase(
                "{n} values from {low} to {high}",
                "{n} Werte von {low} bis {high}",
                n=values.size,
                low=shown(self.low),
                high=shown(self.high),
            )
        pairs = zip(values, np.exp(log_weights), strict=True)
        parts = listed(Phrase("{x}: {p}", x=shown(x), p=weight) for x, weight in pairs)
        return Phrase("Discrete({parts})", "Diskret({parts})", parts=parts)

    def __repr__(self) -> str:
        values, log_weights = self.atoms
        pairs = zip(values[:100], np.exp(log_weights), strict=False)
        parts = [f"{literal(x)}: {weight:.15g}" for x, weight in pairs]
        return f"priors.Discrete({{{', '.join(parts + ['...'] * (values.size > 100))}}})"


class Point(Discrete):
    """All mass on one value: a point hypothesis."""

    def __init__(self, value: float) -> None:
        self.value = self.low = self.high = single("value", finite("value", value))
        self._atoms = Atoms(np.array([self.value]), np.zeros(1))

    def phrase(self) -> Phrase:
        return Phrase("Point({x})", "Punkt({x})", x=shown(self.value))

    def __repr__(self) -> str:
        return f"priors.Point({literal(self.value)})"
