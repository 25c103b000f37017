"""A density as piecewise polynomials, with its distribution function and quantiles."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from jeffreys.numerics.arrays import (
    EPSILON,
    BoolArray,
    FloatArray,
    IntArray,
    LogValue,
    floats,
    take_rows,
)
from jeffreys.numerics.chebyshev import horner
from jeffreys.numerics.panels import MOST_PANELS, RULE, WIDEST_GAP, log_total, subdivided
from jeffreys.numerics.poles import refine_around_poles

LogDensity: TypeAlias = Callable[[FloatArray], FloatArray]
TOLERANCE = 1e-10


class _Cumulative(NamedTuple):
    """The mass up to a point, summed from the lower end. The upper side is the lower one of −X.

    Before the first edge, the mass is a power of the distance from `origin`.
    """

    edges: FloatArray
    before: FloatArray  # The mass up to each edge.
    density: FloatArray  # A polynomial for each panel,
    mass: FloatArray  # and its integral from the panel's start.
    end: float
    origin: float
    power: float

    @np.errstate(all="ignore")
    def cdf(self, x: FloatArray) -> FloatArray:
        piece, z = _locate(self.edges, x)
        inside = self.before[piece] + horner(self.mass, piece, z)
        distance = (np.maximum(x, self.end) - self.origin) / (self.edges[0] - self.origin)
        in_tail = np.nan_to_num(self.before[0] * distance**self.power)
        return floats(np.clip(np.where(x <= self.edges[0], in_tail, inside), 0, 1))

    def quantile(self, q: FloatArray) -> FloatArray:
        piece = np.clip(np.searchsorted(self.before, q) - 1, 0, self.edges.size - 2)
        wanted, whole = q - self.before[piece], np.diff(self.before)[piece]
        z = np.clip(np.nan_to_num(2 * wanted / whole - 1), -1, 1)
        low, high, moving = np.full_like(z, -1), np.ones_like(z), np.arange(z.size)
        for _ in range(60):  # Newton's method, kept inside its bracket.
            at, pieces = z[moving], piece[moving]
            miss = horner(self.mass, pieces, at) - wanted[moving]
            low[moving[miss < 0]], high[moving[miss > 0]] = at[miss < 0], at[miss > 0]
            step = at - miss / horner(self.density, pieces, at)
            within = (step >= low[moving]) & (step <= high[moving])
            z[moving] = np.where(within, step, (low[moving] + high[moving]) / 2)
            moving = moving[np.abs(z[moving] - at) > np.where(within, 1e-9, 1e-14)]
            if not moving.size:
                break
        inside = self.edges[piece] + np.diff(self.edges)[piece] * (z + 1) / 2
        distance = (q / self.before[0]) ** np.divide(1, self.power)
        in_tail = self.origin + (self.edges[0] - self.origin) * distance
        return np.where(q == 0, self.end, np.where(q < self.before[0], in_tail, inside))


def _locate(edges: FloatArray, x: FloatArray) -> tuple[IntArray, FloatArray]:
    """Each point's panel, and its position there from −1 to 1."""
    piece = np.searchsorted(edges[1:-1], x, side="right")
    left = edges[piece]
    return piece, np.minimum(np.maximum(2 * (x - left) / (edges[piece + 1] - left) - 1, -1), 1)


class DensityTable:
    """exp(log_f) from `low` to `high`, normalised; `log_total` is ln ∫ exp(log_f).

    `points` are the known peaks and kinks. The methods need a finite `log_total`.
    """

    def __init__(
        self,
        log_f: LogDensity,
        low: float,
        high: float,
        points: FloatArray,
        tolerance: float = TOLERANCE,
        most_panels: int = MOST_PANELS,
    ) -> None:
        self.low, self.high, self.points = low, high, points
        mesh = refine_around_poles(
            lambda x, _: (log_f(x), 1.0),
            low,
            high,
            points[None],
            overall=1e-16,
            local=tolerance,
            most_panels=most_panels,
        )
        self.log_total = LogValue(*(part[0] for part in log_total(mesh)))
        self._panels = take_rows(mesh.panels, np.argsort(mesh.panels.left))
        self.edges = np.append(self._panels.left, self._panels.right[-1:])
        tails = mesh.tails
        self._poles = tails.origin[1:-1]
        self._tails = np.array([tails.log_mass, tails.origin, tails.decay]).T[[0, -1]]

    @cached_property
    @np.errstate(all="ignore")
    def _unit(self) -> FloatArray:
        """Each panel's greatest density."""
        return np.exp(self._panels.log_scale - self.log_total.log)

    @cached_property
    @np.errstate(all="ignore")
    def _logs(self) -> tuple[FloatArray, BoolArray]:
        logs = np.log(self._panels.values)
        exact = RULE.misfit(logs) < 2e-11 + 8 * EPSILON * np.abs(self._panels.log_scale)
        powers = RULE.powers(np.where(exact[:, None], logs, 0))
        powers[0] += self._panels.log_scale - self.log_total.log
        return powers, exact

    def log_pdf(self, x: FloatArray) -> tuple[FloatArray, BoolArray]:
        """The interpolated log density, and where that is exact enough to stand for `log_f`."""
        powers, exact = self._logs
        piece, z = _locate(self.edges, x)
        return horner(powers, piece, z), exact[piece] & (x >= self.edges[0]) & (x <= self.edges[-1])

    @cached_property
    @np.errstate(all="ignore")
    def _sides(self) -> tuple[_Cumulative, _Cumulative]:
        heights = self._panels.values * (self._unit * np.diff(self.edges) / 2)[:, None]
        areas = np.abs(self._panels.area * self._unit)

        def side(
            sign: int, end: float, log_mass: float, origin: float, decay: float
        ) -> _Cumulative:
            density = RULE.powers(heights[::sign, ::sign])
            return _Cumulative(
                edges=sign * self.edges[::sign],
                before=np.cumsum(np.append(np.exp(log_mass - self.log_total.log), areas[::sign])),
                density=density,
                mass=np.asarray(np.polynomial.polynomial.polyint(density, lbnd=-1), float),
                end=sign * end,
                origin=sign * origin,
                power=decay if math.isfinite(end) else -decay,
            )

        return side(1, self.low, *self._tails[0]), side(-1, self.high, *self._tails[1])

    def cdf(self, x: FloatArray) -> FloatArray:
        return np.where(x >= self.high, 1.0, self._sides[0].cdf(x))

    def sf(self, x: FloatArray) -> FloatArray:
        return np.where(x <= self.low, 1.0, self._sides[1].cdf(-x))

    @np.errstate(all="ignore")
    def quantile(self, below: FloatArray, above: FloatArray) -> FloatArray:
        """The points with these masses below and above them, from whichever is the smaller."""
        lower, upper = self._sides
        x, from_above = np.empty(np.shape(below)), np.asarray(above < below)
        if not from_above.all():
            x[~from_above] = lower.quantile(np.asarray(below)[~from_above])
        if from_above.any():
            x[from_above] = -upper.quantile(np.asarray(above)[from_above])
        return x

    def bulk_edges(self) -> FloatArray:
        """The panels' edges, less those in tails of negligible mass."""
        lower, upper = self._sides
        held = np.flatnonzero(np.minimum(lower.before, upper.before[::-1]) > 1e-13)
        return self.edges[max(held[0] - 1, 0) : held[-1] + 2] if held.size else self.edges

    def fine_edges(self, resolution: float, least_pieces: int = 1) -> FloatArray:
        """Edges of panels in which no gap between two points holds `resolution` of the mass."""
        left, right = self._panels.left, self._panels.right
        # The density may exceed its values at the panel's points, by a few per cent at most.
        bound = 1.05 * self._unit * (right - left)
        pieces = np.maximum(
            bound * WIDEST_GAP / resolution, np.where(bound > 1e-13, least_pieces, 1)
        )
        return subdivided(left, right, pieces)

    @np.errstate(all="ignore")
    def missed(self, x: FloatArray, log_f: FloatArray) -> FloatArray:
        """How far the table is from further values of `log_f`, or 0 where that is within its error.

        The unit is that of a mass: the difference in density times the panel's width.
        """
        piece, z = _locate(self.edges, x)
        fitted = horner(RULE.powers(self._panels.values), piece, z) * self._unit[piece]
        miss = np.abs(np.exp(log_f - self.log_total.log) - fitted) * np.diff(self.edges)[piece]
        rounding = 64 * EPSILON * np.abs(self._panels.log_scale) * self._panels.size
        allowed = TOLERANCE + ((100 * self._panels.error + rounding) * self._unit)[piece]
        inside = (x > self.edges[0]) & (x < self.edges[-1]) & (log_f < np.inf)
        # The flat panels beside a pole have the right mass, but not the right shape.
        inside &= ~(
            np.isin(self.edges[piece], self._poles) | np.isin(self.edges[piece + 1], self._poles)
        )
        return np.where(inside & (miss > np.nan_to_num(allowed, nan=TOLERANCE)), miss, 0.0)
