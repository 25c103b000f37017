"""A density, cut to a range and scaled back to one."""

import numpy as np

from jeffreys.numerics.arrays import FloatArray, Values, unwrap
from jeffreys.phrases import Phrase
from jeffreys.priors.base import Prior, literal, no_mass, shown


class Truncated(Prior):
    """`log_kept` is the log of the mass that `parent` has in the range."""

    def __init__(self, parent: Prior, low: Values, high: Values, log_kept: Values = None) -> None:
        self.parent = parent
        self.low = unwrap(np.maximum(low, parent.low))
        self.high = unwrap(np.minimum(high, parent.high))
        self.log_kept = parent.log_mass(self.low, self.high) if log_kept is None else log_kept
        self.shape = np.shape(self.log_kept)
        if np.any(self.log_kept == -np.inf):
            raise no_mass(parent, low, high)

    def log_pdf(self, x: Values) -> Values:
        outside = np.less(x, self.low) | np.greater(x, self.high)
        return np.where(outside, -np.inf, self.parent.log_pdf(x) - self.log_kept)[()]

    @property
    def frontiers(self) -> tuple[float, ...]:
        return tuple(x for x in self.parent.frontiers if np.any((self.low < x) & (x < self.high)))

    def log_mass(self, low: Values = -np.inf, high: Values = np.inf) -> Values:
        low, high = np.clip(low, self.low, self.high), np.clip(high, self.low, self.high)
        return np.minimum(self.parent.log_mass(low, high) - self.log_kept, 0.0)

    def log_cdf(self, x: Values) -> Values:
        return self.log_mass(high=x)

    def log_sf(self, x: Values) -> Values:
        return self.log_mass(low=x)

    def quantile(self, q: Values) -> Values:
        return self._invert(np.asarray(q), 1 - np.asarray(q))

    def upper_quantile(self, q: Values) -> Values:
        return self._invert(1 - np.asarray(q), np.asarray(q))

    def _invert(self, below: Values, above: Values) -> Values:
        """Through the parent's quantile, from the nearer tail, unless that drowns the range."""
        before, after = self.parent.log_cdf(self.low), self.parent.log_sf(self.high)
        if np.any(self.log_kept < np.maximum(np.minimum(before, after) - 8, -600)):
            from jeffreys.priors.derived import Stack

            return Stack(self._tabulated, self.shape).quantile(below)
        kept = np.exp(self.log_kept)
        left, right = np.exp(before) + below * kept, np.exp(after) + above * kept
        tail = np.minimum(left, right)
        x = np.where(left < right, self.parent.quantile(tail), self.parent.upper_quantile(tail))
        return np.where(below == 0, self.low, np.clip(x, self.low, self.high))[()]

    def _tabulated(self, index: int) -> Prior:
        from jeffreys.priors.density import Density

        law = self.take(index)
        return Density(law.log_pdf, law.low, law.high, law.parent.landmarks())

    def landmarks(self) -> FloatArray:
        inherited = self.parent.landmarks()
        inherited = np.broadcast_to(inherited, (*self.shape, inherited.shape[-1]))
        low, high = (np.asarray(end)[..., None] for end in (self.low, self.high))
        inherited = np.clip(inherited, low, high)
        if np.all(self.log_kept > -5):
            return inherited
        return np.sort(np.concatenate([inherited, super().landmarks()], axis=-1))

    def take(self, index: Values) -> "Truncated":
        if not self.shape:
            return self
        parent = self.parent.take(self.parent.positions(self.shape).flat[index])
        parts = (self.low, self.high, self.log_kept)
        return Truncated(parent, *(np.broadcast_to(p, self.shape).flat[index] for p in parts))

    @property
    def width(self) -> float | None:
        return self.parent.width

    def with_width(self, width: Values) -> Prior:
        return self.parent.with_width(width).truncate(self.low, self.high)

    def _truncated(self, low: Values, high: Values) -> Prior:
        return Truncated(self.parent, np.maximum(low, self.low), np.minimum(high, self.high))

    def phrase(self) -> Phrase:
        return cut_phrase(self.parent.phrase(), self.low, self.high)

    def __repr__(self) -> str:
        return f"{self.parent!r}.truncate({literal(self.low)}, {literal(self.high)})"


def cut_phrase(law: Phrase, low: Values, high: Values) -> Phrase:
    return Phrase(
        "{law} from {low} to {high}",
        "{law} von {low} bis {high}",
        law=law,
        low=shown(low),
        high=shown(high),
    )
