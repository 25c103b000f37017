"""Expected values under one law, for many functions at once."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.numerics.arrays import EPSILON, FloatArray, IntArray, Values, chunks
from jeffreys.numerics.panels import refine
from jeffreys.priors.base import Prior
from jeffreys.priors.derived import Stack

# From rows of points, and a column with the index of each row's function, to its values.
Functions = Callable[[FloatArray, IntArray], FloatArray]

_NEGLIGIBLE = -700.0


class Expected(NamedTuple):
    """`value` is infinite where the integral diverges, and NaN where the function is NaN.

    `size` is the expected absolute value.
    """

    value: Values
    error: Values
    size: Values


class Averager:
    """Averages over a law's density and its atoms."""

    def __init__(self, law: Prior) -> None:
        self.law = law
        self.landmarks = np.unique(law.landmarks()) if law.has_density else np.empty(0)

    @cached_property
    def quartiles(self) -> FloatArray:
        return np.asarray(self.law.quantile(np.array([0.25, 0.5, 0.75])))

    @cached_property
    def spread(self) -> float:
        """A typical distance between two values."""
        low, middle, high = self.quartiles
        marks = np.append(self.landmarks, self.law.atoms.values)
        return float(high - low or np.ptp(marks[np.isfinite(marks)]) / 8 or abs(middle) or 1)

    @np.errstate(all="ignore")
    def __call__(self, f: Functions, kinks: FloatArray, tolerance: float = 1e-10) -> Expected:
        """One average for each row of `kinks`, which holds the points where its function bends."""
        total = np.zeros((3, len(kinks)))
        values, log_weights = self.law.atoms
        held = log_weights > _NEGLIGIBLE
        if held.any():
            values, weights = values[held], np.exp(log_weights[held])
            for part in chunks(len(kinks), max(1, 2**20 // values.size)):
                owners = np.arange(len(kinks))[part, None]
                heights = f(np.broadcast_to(values, (len(owners), values.size)), owners)
                size = np.abs(heights) @ weights
                total[:, part] = heights @ weights, 8 * EPSILON * size, size
        if self.law.has_density:
            marks = np.broadcast_to(self.landmarks, (len(kinks), self.landmarks.size))
            total += _integrals(self.law, f, np.concatenate([marks, kinks], axis=1), tolerance)
        return Expected(*total)

    def of(self, f: Callable[[FloatArray], FloatArray], kinks: Values = ()) -> Expected:
        """One function's average, which is infinite also where only a far tail makes it so."""
        if self.outgrows_tails(lambda x: np.log(np.abs(f(x)))):
            return Expected(*np.full(3, np.inf))
        averages = self(lambda x, _: f(x), np.reshape(kinks, (1, -1)))
        return Expected(*(part[0] for part in averages))

    @np.errstate(all="ignore")
    def outgrows_tails(self, log_size: Callable[[FloatArray], FloatArray]) -> bool:
        """Whether a function, given by ln |f|, beats the density in a tail, however far out.

        E exp(θ/100) is infinite under a lognormal law, yet any quadrature settles on a number.
        """
        distances = self.spread * np.geomspace(4, 2.0**66, 65)
        for way, end in ((-1, self.law.low), (1, self.law.high)):
            if np.isfinite(end):
                continue
            x = self.quartiles[1] + way * distances
            log_f = log_size(x)
            last = int(np.argmax(log_f == np.inf)) - 1
            if last >= 1:  # Past an overflow, go on as the last values did: exponentially or not.
                rises = np.diff(log_f[max(last - 2, 0) : last + 1])
                steps = np.arange(1, x.size - last)
                growth = 2 * (2.0**steps - 1) if rises[-1] > 1.5 * rises[0] else steps
                log_f[last + 1 :] = log_f[last] + rises[-1] * growth
            log_pdf = self.law.log_pdf(x)
            heights = (log_f + log_pdf + np.log(distances))[np.isfinite(log_f + log_pdf)]
            if heights.size > 2 and heights[-1] > max(heights[-2], heights[0]) + 1e-3:
                return True
        return False


@np.errstate(all="ignore")
def _integrals(law: Prior, f: Functions, points: FloatArray, tolerance: float) -> FloatArray:
    """Under one density, or under one for each row of points."""

    def integrand(x: FloatArray, owner: IntArray) -> tuple[FloatArray, Values]:
        log_pdf, heights = law.take(owner).log_pdf(x), f(x, owner)
        log_size = log_pdf + np.log(np.abs(heights))
        if not log_size.max() < np.inf:  # Where no mass is, the function may do as it likes.
            failed = ~np.isfinite(heights) & (log_pdf < _NEGLIGIBLE)
            log_size[failed | (heights == 0)] = -np.inf
        return log_size, np.where(heights < 0, -1.0, 1.0)

    mesh = refine(integrand, law.low, law.high, points, overall=tolerance)
    parts = np.array([mesh.area, mesh.error, mesh.size]) * np.exp(mesh.log_scale)
    parts[:, mesh.size == np.inf] = np.inf
    return np.asarray(parts)


def average_each(law: Prior, f: Callable[[Values, Values], Values], centres: Values) -> Values:
    """E f(centre, X) for each law of a batch, where f bends only at its own centre."""
    centres = np.broadcast_to(centres, law.shape).ravel()
    means = np.empty(centres.size)
    together = bool(law.shape) and not isinstance(law, Stack)
    for part in chunks(centres.size, 128 if together else 1):
        own = centres[part, None]

        def g(x: FloatArray, owner: IntArray, own: FloatArray = own) -> Values:
            return f(own[owner, 0], x)

        if together:
            laws = law.take(np.arange(*part.indices(centres.size)))
            means[part] = _integrals(laws, g, np.column_stack([laws.landmarks(), own]), 1e-10)[0]
        else:
            means[part] = Averager(law.take(part.start))(g, own).value
    return means.reshape(law.shape)[()]


def moments(law: Prior) -> tuple[float, float]:
    average = Averager(law)
    middle = average.quartiles[1]
    first, second = average(lambda x, power: (x - middle) ** (power + 1), np.empty((2, 0))).value
    with np.errstate(invalid="ignore"):
        return middle + first, second - first**2
