"""A batch of SciPy's discrete distributions, evaluated without listing their values."""

from typing import Protocol, cast

import numpy as np

from jeffreys.distributions.base import Distribution
from jeffreys.numerics.arrays import FloatArray, Floats, Seed, fresh_generator
from jeffreys.numerics.special import log_difference
from jeffreys.text import Message, tr


class _FrozenCounts(Protocol):
    def logpmf(self, k: Floats) -> FloatArray: ...
    def logcdf(self, k: Floats) -> FloatArray: ...
    def logsf(self, k: Floats) -> FloatArray: ...
    def ppf(self, q: Floats) -> FloatArray: ...
    def stats(self) -> tuple[FloatArray, FloatArray]: ...
    def support(self) -> tuple[FloatArray, FloatArray]: ...


class SciPyCounts(Distribution):
    """Here `log_pdf` is the log probability."""

    has_density = False

    def __init__(self, frozen: _FrozenCounts) -> None:
        self._frozen = frozen
        self.low, self.high = frozen.support()
        self.shape = np.shape(self.low)

    @staticmethod
    def of(given: object) -> "SciPyCounts | None":
        """None unless a frozen discrete distribution is given."""
        is_discrete = hasattr(getattr(given, "dist", None), "logpmf")
        return SciPyCounts(cast(_FrozenCounts, given)) if is_discrete else None

    def log_pdf(self, x: Floats) -> FloatArray:
        return self._frozen.logpmf(x)

    def log_cdf(self, x: Floats) -> FloatArray:
        return self._frozen.logcdf(x)

    def log_sf(self, x: Floats) -> FloatArray:
        return self._frozen.logsf(x)

    def log_mass(self, low: Floats = -np.inf, high: Floats = np.inf) -> FloatArray:
        if low is high:
            return self.log_pdf(low)
        return log_mass_of_counts(self, np.ceil(low), np.floor(high))

    def quantile(self, q: Floats) -> FloatArray:
        return self._frozen.ppf(q)

    def sample(self, size: int, rng: Seed = None) -> FloatArray:
        """By inversion, since SciPy's own draws refuse a whole number that is held as a float."""
        return self.quantile(1 - fresh_generator(rng).random((size, *self.shape)))

    def moments(self) -> tuple[FloatArray, FloatArray]:
        return self._frozen.stats()

    def description(self) -> Message:
        return tr("a count")


@np.errstate(invalid="ignore")
def log_mass_of_counts(counts: Distribution, first: Floats, last: Floats) -> FloatArray:
    """ln P(first ≤ count ≤ last), as a difference within the smaller tail."""
    below, above = counts.log_cdf(last), counts.log_sf(first - 1)
    from_below = log_difference(below, counts.log_cdf(first - 1))
    return np.where(below < above, from_below, log_difference(above, counts.log_sf(last)))
