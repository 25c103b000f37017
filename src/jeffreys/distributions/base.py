"""The distribution of one number, such as a prior or one parameter's posterior."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.distributions import expectation, highest_density
from jeffreys.distributions.repeated import Repeated
from jeffreys.errors import InputError, NoAnswerWarning
from jeffreys.numerics import arrays, checks, roots
from jeffreys.numerics.arrays import (
    BoolArray,
    FloatArray,
    Floats,
    Index,
    IntArray,
    Mask,
    Seed,
    floats,
    fresh_generator,
    unwrap,
)
from jeffreys.numerics.density_table import DensityTable
from jeffreys.numerics.panels import log_integral
from jeffreys.numerics.special import log_difference
from jeffreys.text import Message, argument, tr
from jeffreys.text.code import literal

# The tail probabilities of the default breakpoints, which are evenly spaced for a normal density.
_TAILS = special.ndtr([-6.5, -4.8, -3.2, -1.6])

Moment = Literal["mean", "standard deviation"]
_NO_MOMENT = {
    "mean": tr(
        "The mean does not exist: the tails are too heavy. Use the median and an interval instead."
    ),
    "standard deviation": tr(
        "The standard deviation does not exist: the tails are too heavy. Use the median and an "
        "interval instead."
    ),
}


class Atoms(NamedTuple):
    """The values that hold probability of their own, ascending."""

    values: FloatArray
    log_weights: FloatArray


NO_ATOMS = Atoms(np.empty(0), np.empty(0))


class Distribution(ABC):
    """A distribution from `low` to `high`: a density, atoms, or both.

    With a `shape`, it is a batch of distributions, which is `vectorized` if one call of a formula
    serves them all. A subclass gives its density and both tails. All else has a numerical default,
    which it replaces where it knows a closed form.
    """

    low: Floats = -math.inf
    high: Floats = math.inf
    shape: tuple[int, ...] = ()
    proper = True
    has_density = True
    vectorized = True

    @abstractmethod
    def log_pdf(self, x: Floats) -> FloatArray:
        """The log density of the continuous part; −∞ out of range."""

    @abstractmethod
    def log_cdf(self, x: Floats) -> FloatArray:
        """ln P(X ≤ x)."""

    @abstractmethod
    def log_sf(self, x: Floats) -> FloatArray:
        """ln P(X > x)."""

    @abstractmethod
    def description(self) -> Message: ...

    @property
    def atoms(self) -> Atoms:
        return NO_ATOMS

    @property
    def far_atoms(self) -> Atoms:
        """An endless upper tail that `atoms` leaves out, with one value for each narrow block."""
        return NO_ATOMS

    def atoms_between(self, low: float, high: float) -> Atoms:
        values, log_weights = self.atoms
        inside = (values >= low) & (values <= high)
        return Atoms(values[inside], log_weights[inside])

    def weighted_atoms(self, log_factor: Callable[[FloatArray], FloatArray]) -> Atoms:
        """The atoms, with `log_factor` of each value added to its log weight."""
        values, log_weights = self.atoms
        return Atoms(values, log_weights + log_factor(values)) if values.size else NO_ATOMS

    @property
    def underflow_limits(self) -> tuple[float, ...]:
        """Where the distribution has underflowed to zero, and is not known further out."""
        return ()

    def pdf(self, x: Floats) -> FloatArray:
        return np.exp(self.log_pdf(x))

    def cdf(self, x: Floats) -> FloatArray:
        return np.exp(self.log_cdf(x))

    def sf(self, x: Floats) -> FloatArray:
        return np.exp(self.log_sf(x))

    @np.errstate(invalid="ignore")
    def log_mass(self, low: Floats = -math.inf, high: Floats = math.inf) -> FloatArray:
        """ln P(low ≤ X ≤ high), accurate however small."""
        below, above = self.log_cdf(high), self.log_sf(low)
        left = log_difference(below, self.log_cdf(low))
        mass = np.where(below < above, left, log_difference(above, self.log_sf(high)))
        cancelled = (mass < np.minimum(below, above) - 8) & np.less(low, high)
        return self._integrated(mass, cancelled, low, high)

    def _integrated(self, log_mass: Floats, where: Mask, low: Floats, high: Floats) -> FloatArray:
        """Replace some masses by integrals of the density."""
        log_mass = np.array(log_mass)
        if np.any(where):
            low, high = np.maximum(low, self.low), np.minimum(high, self.high)
            low, high = (np.broadcast_to(end, log_mass.shape)[where] for end in (low, high))
            positions = self.positions(log_mass.shape)[where]
            points = np.reshape(self.breakpoints(), (math.prod(self.shape), -1))[positions]
            log_mass[where] = log_integral(
                lambda x, owner: self.take(positions[owner]).log_pdf(x), low, high, points
            ).log
        return log_mass[()]

    def quantile(self, q: Floats) -> FloatArray:
        """The least x with P(X ≤ x) ≥ q."""
        return self._search(q, upper=False)

    def upper_quantile(self, q: Floats) -> FloatArray:
        """The least x with P(X > x) ≤ q: `quantile(1 − q)`, with all the digits of a small q."""
        return self._search(q, upper=True)

    @np.errstate(divide="ignore")
    def _search(self, q: Floats, *, upper: bool) -> FloatArray:
        q, low, high, _ = np.broadcast_arrays(q, self.low, self.high, np.empty(self.shape))
        from_above = (q > 0.5) != upper
        log_tail = np.log(np.minimum(q, 1 - q))

        def reached(x: FloatArray) -> BoolArray:
            if not from_above.any():
                return self.log_cdf(x) >= log_tail
            passed = self.log_sf(x) <= log_tail
            if from_above.all():
                return passed
            return np.where(from_above, passed, self.log_cdf(x) >= log_tail)

        found = roots.threshold(reached, low, high)
        return np.where(log_tail == -np.inf, np.where(from_above, high, low), found)[()]

    def sample(self, size: int, rng: Seed = None) -> FloatArray:
        """Draws along a new first axis."""
        return np.asarray(self.quantile(fresh_generator(rng).random((size, *self.shape))))

    def breakpoints(self) -> FloatArray:
        """Points, on a last axis, between which the density is smooth and changes moderately."""
        tails = _TAILS.reshape(-1, *[1] * len(self.shape))
        lower = self.quantile(np.concatenate([tails, np.full_like(tails[:1], 0.5)]))
        return np.moveaxis(np.concatenate([lower, self.upper_quantile(tails[::-1])]), 0, -1)

    def moments(self) -> tuple[FloatArray, FloatArray]:
        """The mean and the variance; not finite where they do not exist."""
        pairs = np.array([expectation.moments(one) for one in self.elements()])
        return pairs[:, 0].reshape(self.shape)[()], pairs[:, 1].reshape(self.shape)[()]

    def mean(self) -> Floats:
        return self.require_finite("mean", self.moments()[0])

    def sd(self) -> Floats:
        return self.require_finite("standard deviation", self.moments()[1]) ** 0.5

    def require_finite(self, moment: Moment, values: Floats) -> Floats:
        """A moment's values: an error if none exists, and NaN with a warning where some do not."""
        values = np.broadcast_to(values, self.shape)
        missing = ~np.isfinite(values)
        if missing.all():
            raise InputError(_NO_MOMENT[moment])
        if missing.any():
            message = tr(
                "{count} of {total} distributions give NaN. {reason}",
                count=missing.sum(),
                total=missing.size,
                reason=_NO_MOMENT[moment],
            )
            warnings.warn(NoAnswerWarning(message), stacklevel=4)
        return unwrap(np.where(missing, np.nan, values))

    def modes(self) -> FloatArray:
        """All the most probable values of one distribution; of a flat top, its two ends."""
        return highest_density.modes(self)

    def mode(self) -> Floats:
        """The most probable value; the lowest, where several tie."""
        return unwrap(
            np.reshape([distribution.modes()[0] for distribution in self.elements()], self.shape)
        )

    def take(self, index: Index) -> "Distribution":
        """The distributions at these flat positions of the batch."""
        return self

    def positions(self, shape: tuple[int, ...]) -> IntArray:
        """The flat position in the batch of each element of a shape that it broadcasts to."""
        return np.broadcast_to(np.arange(math.prod(self.shape)).reshape(self.shape), shape)

    def paired_with(self, tests: ArrayLike) -> tuple[IntArray, IntArray]:
        """The flat positions in a batch of tests and in this batch, broadcast together."""
        own = self.positions(self.shape)
        shape = checks.common_shape(tests=tests, prior=own)
        positions = np.arange(np.size(tests)).reshape(np.shape(tests))
        return np.broadcast_to(positions, shape), np.broadcast_to(own, shape)

    def elements(self) -> list["Distribution"]:
        return [self.take(index) for index in range(math.prod(self.shape))]

    @property
    def width(self) -> float | None:
        """The number that a check of robustness varies, where the distribution has one."""
        return None

    def with_width(self, width: Floats) -> "Distribution":
        raise no_width(self.description())

    def truncate(self, low: ArrayLike = -math.inf, high: ArrayLike = math.inf) -> "Distribution":
        """This distribution, given that it lies from `low` to `high`."""
        low, high = checks.extended("low", low), checks.extended("high", high)
        checks.require("high", high, high >= low, tr("at least {name}", name=argument("low")))
        if arrays.everywhere((low <= self.low) & (high >= self.high)):
            return self
        return self._truncated(low, high)

    def _truncated(self, low: Floats, high: Floats) -> "Distribution":
        return Truncated(self, low, high)

    def repeat(self, n: int) -> Repeated:
        """A vector parameter of n independent values."""
        return Repeated(self, n)

    def __repr__(self) -> str:
        return f"<{self.description().render()}>"


class Truncated(Distribution):
    """A density, cut to a range and scaled back to one.

    `log_kept` is the log of the mass that `parent` has in the range.
    """

    def __init__(
        self, parent: Distribution, low: Floats, high: Floats, log_kept: Floats | None = None
    ) -> None:
        self.parent = parent
        self.low = unwrap(np.maximum(low, parent.low))
        self.high = unwrap(np.minimum(high, parent.high))
        self.log_kept = parent.log_mass(self.low, self.high) if log_kept is None else log_kept
        self.shape = np.shape(self.log_kept)
        if np.any(self.log_kept == -np.inf):
            raise no_mass(parent, low, high)

    def log_pdf(self, x: Floats) -> FloatArray:
        outside = np.less(x, self.low) | np.greater(x, self.high)
        return np.where(outside, -np.inf, self.parent.log_pdf(x) - self.log_kept)[()]

    @property
    def underflow_limits(self) -> tuple[float, ...]:
        return tuple(
            x for x in self.parent.underflow_limits if np.any((self.low < x) & (x < self.high))
        )

    def log_mass(self, low: Floats = -np.inf, high: Floats = np.inf) -> FloatArray:
        low, high = np.clip(low, self.low, self.high), np.clip(high, self.low, self.high)
        return np.minimum(self.parent.log_mass(low, high) - self.log_kept, 0.0)

    def log_cdf(self, x: Floats) -> FloatArray:
        return self.log_mass(high=x)

    def log_sf(self, x: Floats) -> FloatArray:
        return self.log_mass(low=x)

    def quantile(self, q: Floats) -> FloatArray:
        return self._invert(np.asarray(q), 1 - np.asarray(q))

    def upper_quantile(self, q: Floats) -> FloatArray:
        return self._invert(1 - np.asarray(q), np.asarray(q))

    def _invert(self, below: FloatArray, above: FloatArray) -> FloatArray:
        """Through the parent's quantile, from the nearer tail, unless rounding hides the range."""
        before, after = self.parent.log_cdf(self.low), self.parent.log_sf(self.high)
        if np.any(self.log_kept < np.maximum(np.minimum(before, after) - 8, -600)):
            return self._tabulated_quantile(below, above)
        kept = np.exp(self.log_kept)
        left, right = np.exp(before) + below * kept, np.exp(after) + above * kept
        tail = np.minimum(left, right)
        x = np.where(left < right, self.parent.quantile(tail), self.parent.upper_quantile(tail))
        return np.where(below == 0, self.low, np.clip(x, self.low, self.high))[()]

    def _tabulated_quantile(self, below: FloatArray, above: FloatArray) -> FloatArray:
        shape = np.broadcast_shapes(self.shape, np.shape(below))
        below, above = np.broadcast_to(below, shape), np.broadcast_to(above, shape)
        x = np.empty(shape)
        for index in range(math.prod(self.shape)):
            one, own = self.take(index), self.positions(shape) == index
            table = DensityTable(
                one.log_pdf, float(one.low), float(one.high), one.parent.breakpoints()
            )
            x[own] = table.quantile(below[own], above[own])
        return floats(x)

    def breakpoints(self) -> FloatArray:
        inherited = self.parent.breakpoints()
        inherited = np.broadcast_to(inherited, (*self.shape, inherited.shape[-1]))
        low, high = (np.asarray(end)[..., None] for end in (self.low, self.high))
        inherited = np.clip(inherited, low, high)
        if np.all(self.log_kept > -5):
            return inherited
        return np.sort(np.concatenate([inherited, super().breakpoints()], axis=-1))

    def take(self, index: Index) -> "Truncated":
        if not self.shape:
            return self
        parent = self.parent.take(self.parent.positions(self.shape).flat[index])
        parts = (self.low, self.high, self.log_kept)
        return Truncated(parent, *(np.broadcast_to(p, self.shape).flat[index] for p in parts))

    @property
    def width(self) -> float | None:
        return self.parent.width

    def with_width(self, width: Floats) -> Distribution:
        return self.parent.with_width(width).truncate(self.low, self.high)

    def _truncated(self, low: Floats, high: Floats) -> Distribution:
        return Truncated(self.parent, np.maximum(low, self.low), np.minimum(high, self.high))

    def description(self) -> Message:
        return truncation_text(self.parent.description(), self.low, self.high)

    def __repr__(self) -> str:
        return f"{self.parent!r}.truncate({literal(self.low)}, {literal(self.high)})"


def truncation_text(distribution: Message, low: Floats, high: Floats) -> Message:
    return tr(
        "{distribution} from {low} to {high}",
        distribution=distribution,
        low=parameter_value(low),
        high=parameter_value(high),
    )


def parameter_value(value: Floats) -> object:
    """A parameter as a message shows it: a number, or the range of a batch, as in 3…5."""
    if np.ndim(value):
        if not (known := np.extract(~np.isnan(value), value)).size:
            return "…"
        low, high = parameter_value(known.min()), parameter_value(known.max())
        return low if low == high else Message("{low}…{high}", low=low, high=high)
    number = float(value)
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def no_width(prior: Message) -> InputError:
    return InputError(tr("The prior {prior} has no width to vary.", prior=prior))


def no_mass(prior: Distribution, low: Floats, high: Floats) -> InputError:
    return InputError(
        tr(
            "{prior} has no mass from {low} to {high}. Choose a prior that covers that range.",
            prior=prior.description(),
            low=literal(low),
            high=literal(high),
        )
    )
