"""Adaptive Clenshaw-Curtis quadrature in logs, for many integrals at once.

Each range is cut into panels of 17 Chebyshev points, and a panel whose polynomial has not converged
is cut in four. The points include a panel's ends, so no kink or jump can hide beside them.

No integrand is evaluated at an end of its range. The mass of the last stretch there, the tail, is
extrapolated by the power law through the last points. A tail is shortened until its mass is
negligible, or many decades show the power law to be exact, or doubles can go no further. That
serves infinite ranges and singular ends alike, and a power law with no finite mass shows that the
integral diverges.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from jeffreys.numerics.arrays import (
    EPSILON,
    BoolArray,
    FloatArray,
    Floats,
    IntArray,
    LogValue,
    chunks,
    floats,
    take_rows,
)
from jeffreys.numerics.chebyshev import ChebyshevBasis

RULE = ChebyshevBasis(17)
# The widest gap between a panel's points, as a share of its width.
WIDEST_GAP = float(np.diff(RULE.shares).max())
_QUARTERS = np.linspace(0, 1, 5)
_MOST_ROUNDS = 150
MOST_PANELS = 6000
# A tail whose mass falls more slowly than this power of the distance counts as infinite.
_LEAST_DECAY = 1e-4

# From rows of points, and a column with the index of each row's integral, to ln |f| and f's sign.
Integrand: TypeAlias = Callable[[FloatArray, IntArray], tuple[FloatArray, Floats]]


class Panels(NamedTuple):
    """`owner` is the index of each panel's integral.

    `values`, `area`, `size` (the area of |f|) and `error` are in units of exp(`log_scale`). A
    `settled` panel is at the limit that rounding sets.
    """

    owner: IntArray
    left: FloatArray
    right: FloatArray
    log_scale: FloatArray
    values: FloatArray
    area: FloatArray
    size: FloatArray
    error: FloatArray
    settled: BoolArray

    @staticmethod
    def joined(parts: "list[Panels]") -> "Panels":
        return Panels._make(map(np.concatenate, zip(*parts, strict=True)))


class TailExtrapolation:
    """The two tails of each of n ranges: first the n lower, then the n upper.

    A tail starts at `edge`. Its mass beyond a point falls like a power, `decay`, of that point's
    distance from `origin`, which is the end itself where that is finite.
    """

    def __init__(
        self, f: Integrand, ends: FloatArray, edge: FloatArray, middle: FloatArray, ulps: float
    ):
        self.f, self.edge, self.finite = f, edge, np.isfinite(ends)
        self.owner = np.arange(ends.size) % middle.size
        self.origin = np.where(self.finite, ends, middle[self.owner])
        self.limit = np.where(
            self.finite, _resolution(ends, ulps), 1e100 * np.abs(edge - self.origin)
        )
        self.height, self.log_mass, self.sign, self.decay, self.misfit = np.empty((5, ends.size))
        self.steps = np.zeros(ends.size)
        self._measure(np.arange(ends.size))

    def _measure(self, index: IntArray) -> None:
        origin, finite = self.origin[index, None], self.finite[index, None]
        inward = np.where(finite, (1, 2, 4), (1, 0.5, 0.25))
        x = origin + (self.edge[index, None] - origin) * inward
        log_f, sign = self.f(x, self.owner[index, None])
        log_distance = np.log(np.abs(x - origin))
        heights = log_f + log_distance
        decay, before = ((heights[:, 1:] - heights[:, :-1]) / np.abs(np.diff(log_distance))).T
        converges = decay > _LEAST_DECAY
        log_mass = np.where(converges, heights[:, 0] - np.log(decay), np.inf)
        self.height[index] = heights[:, 0]
        # Heights so low that rounding hides their decay hold no mass either way.
        readable = np.isfinite(heights[:, 0]) & (heights[:, 0] > -1e11)
        self.log_mass[index] = np.where(readable, log_mass, heights[:, 0])
        self.sign[index], self.decay[index] = np.broadcast_to(sign, x.shape)[:, 0], decay
        drift = np.abs(before - decay)
        self.misfit[index] = np.where(converges, np.fmin(3 * drift / decay, 1), ~(drift < 1e-7))

    @property
    def movable(self) -> BoolArray:
        distance = np.abs(self.edge - self.origin)
        return np.where(self.finite, distance > 1.5 * self.limit, distance < self.limit / 1.5)

    def relative_error(self, light: BoolArray) -> FloatArray:
        """A power law is believed after 12 steps (7 decades) in a light tail, else after 60."""
        return np.where((self.steps < np.where(light, 12, 60)) & self.movable, 1.0, self.misfit)

    def shorten(self, index: IntArray, steps: int) -> tuple[IntArray, FloatArray]:
        """Move these tails outwards by factors of 4, and give the edges of the panels between."""
        origin, limit = self.origin[index, None], self.limit[index, None]
        offset, growth = self.edge[index, None] - origin, 4.0 ** np.arange(steps + 1)
        distance = np.where(
            self.finite[index, None],
            np.maximum(np.abs(offset) / growth, limit),
            np.minimum(np.abs(offset) * growth, limit),
        )
        edges = origin + np.copysign(distance, offset)
        edges[:, 0] = self.edge[index]
        self.edge[index] = edges[:, -1]
        self.steps[index] += steps
        self._measure(index)
        return self.owner[index], np.sort(edges)


class Mesh(NamedTuple):
    """The integrals, in units of exp(`log_scale`), and the pieces that they were summed from.

    `size` is the integral of |f|: infinite where it diverges, NaN where f was NaN.
    """

    log_scale: FloatArray
    area: FloatArray
    size: FloatArray
    error: FloatArray
    panels: Panels
    tails: TailExtrapolation


def _resolution(ends: FloatArray, ulps: float) -> FloatArray:
    """The least distance from an end at which an integrand is evaluated."""
    return np.maximum(ulps * EPSILON * np.abs(ends), 1e-290)


def panel_points(left: FloatArray, right: FloatArray) -> FloatArray:
    """A row of points for each panel. The outer two step inwards, to their own side of a jump."""
    width = right - left
    x = left[:, None] + width[:, None] * RULE.shares
    least = 1e-15 * np.minimum(width, 1)
    x[:, 0] = left + np.minimum(np.maximum(EPSILON * np.abs(left), least), width / 2)
    x[:, -1] = right - np.minimum(np.maximum(EPSILON * np.abs(right), least), width / 2)
    return x


def subdivided(left: FloatArray, right: FloatArray, pieces: Floats) -> FloatArray:
    """The sorted edges that cut each interval into at least so many equal pieces."""
    counts = np.broadcast_to(np.ceil(pieces), left.shape).astype(np.intp)
    interval = np.repeat(np.arange(left.size), counts)
    step = np.arange(interval.size) - (np.cumsum(counts) - counts)[interval]
    return np.union1d(left[interval] + (right - left)[interval] * step / counts[interval], right)


def _cover(f: Integrand, owner: IntArray, edges: FloatArray) -> Panels:
    """One panel between each pair of neighbours in each row of edges."""
    left, right = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    owner = np.repeat(owner, edges.shape[1] - 1)
    wide = right > left
    owner, left, right = owner[wide], left[wide], right[wide]
    width, x = right - left, panel_points(left, right)
    log_f, sign = f(x, owner[:, None])
    log_scale = log_f.max(axis=1)
    values = np.exp(log_f - np.where(log_scale == -np.inf, 0, log_scale)[:, None]) * sign
    values[log_scale == np.inf] = 1
    # Far from zero, a narrow panel's points are rounded off their positions. Move the values back.
    spacing = EPSILON * np.maximum(np.abs(left), np.abs(right))
    coarse = np.flatnonzero(spacing > 1e-13 * width)
    if coarse.size:
        miss = RULE.shares - (x[coarse] - left[coarse, None]) / width[coarse, None]
        shift = 2 * miss * (values[coarse] @ RULE.to_slopes)
        # The slopes carry that rounding too. A second pass converges unless the panel is tiny.
        again = 2 * miss * ((values[coarse] + shift) @ RULE.to_slopes)
        values[coarse] += np.where((width > 4096 * spacing)[coarse, None], again, shift)
    area, size = values @ RULE.weights * width, np.abs(values) @ RULE.weights * width
    error = RULE.misfit(values) * width
    settled = (width < 64 * spacing) | (error <= np.fmin(4 * EPSILON * abs(log_scale), 1e-3) * size)
    return Panels(owner, left, right, log_scale, values, area, size, error, settled)


def _quartered(f: Integrand, parents: Panels) -> Panels:
    edges = parents.left[:, None] + (parents.right - parents.left)[:, None] * _QUARTERS
    # A panel of many decades is cut by decades, if all its height is at the end nearer to zero.
    ratio, heights = np.log(parents.right / parents.left), np.abs(parents.values)
    spiked = (
        np.where(ratio > 0, heights[:, 1] / heights[:, 0], heights[:, -2] / heights[:, -1]) < 0.01
    )
    if (vast := (np.abs(ratio) > 10) & np.isfinite(ratio) & spiked).any():
        edges[vast] = np.geomspace(parents.left[vast], parents.right[vast], 5, axis=1)
    edges[:, -1] = parents.right
    children = _cover(f, parents.owner, edges)
    # A small error that cutting does not shrink is the integrand's own rounding noise, if it shows
    # all over the panel. A kink's shows in one part only.
    before = parents.error / parents.size
    unshrunk = (children.error / children.size).reshape(-1, 4) > before[:, None] / 4
    noisy = (unshrunk.sum(axis=1) > 2) & (before < 1e-5) & ~vast
    return children._replace(settled=children.settled | np.repeat(noisy, 4))


def _start(
    f: Integrand, low: FloatArray, high: FloatArray, points: FloatArray, ulps: float
) -> tuple[Panels, TailExtrapolation]:
    points = np.where(np.isfinite(points), points, np.nan)
    points = np.column_stack([points, *(np.where(np.isinf(e), np.nan, e) for e in (low, high))])
    spread = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
    points = np.clip(points, low[:, None], high[:, None])
    first, last = (np.nan_to_num(extreme.reduce(points, axis=1)) for extreme in (np.fmin, np.fmax))
    spread = np.where(spread > 0, spread, np.maximum(1, np.abs(first)))
    reach = np.maximum(spread, 1e3 * EPSILON * np.abs(first))
    # A tail at a finite end starts well inside the nearest point, whatever the others' scale.
    below, above = (
        1e-14
        * np.fmin.reduce(np.where(gaps > 0, gaps, np.nan), axis=1, initial=np.inf).clip(max=reach)
        for gaps in (points - low[:, None], high[:, None] - points)
    )
    start = np.where(np.isinf(low), first - reach, low + np.maximum(below, _resolution(low, ulps)))
    stop = np.where(np.isinf(high), last + reach, high - np.maximum(above, _resolution(high, ulps)))
    edges = np.column_stack([start, np.fmin(np.fmax(points.T, start), stop).T, stop])
    tails = TailExtrapolation(
        f, np.concatenate([low, high]), np.concatenate([start, stop]), (first + last) / 2, ulps
    )
    return _cover(f, np.arange(low.size), np.sort(edges)), tails


@np.errstate(all="ignore")
def refine(
    f: Integrand,
    low: Floats,
    high: Floats,
    points: FloatArray,
    *,
    overall: float = 1e-10,
    local: float = 0.0,
    most_panels: int = MOST_PANELS,
    ulps: float = 16,
) -> Mesh:
    """Integrate f over each range, starting from a row of `points` where it has its features.

    A panel is good enough when its error is under `overall` times the whole integral of |f|, or
    under `local` times its own. An integral stops when it has gained `most_panels`. No point
    comes nearer to an end than `ulps` rounding units.
    """
    count = len(points)
    panels, tails = _start(f, np.full(count, low, float), np.full(count, high, float), points, ulps)
    for round_ in range(_MOST_ROUNDS + 1):
        log_scale = np.full(count, -1e308)
        np.maximum.at(log_scale, panels.owner, panels.log_scale)
        unit = np.exp(panels.log_scale - log_scale[panels.owner])
        size = np.bincount(panels.owner, panels.size * unit, count)
        tail_size = np.exp(tails.log_mass - log_scale[tails.owner])
        crowded = np.bincount(panels.owner, minlength=count) > most_panels + points.shape[1]
        allowed = np.where(crowded, np.inf, overall * size)
        rough = (panels.error * unit > allowed[panels.owner]) & ~panels.settled
        rough &= panels.error > local * panels.size
        tail_error = tail_size * tails.relative_error(tail_size < 1e-6 * size[tails.owner])
        heavy = np.flatnonzero((tail_error > allowed[tails.owner] / 100) & tails.movable)
        if round_ == _MOST_ROUNDS or not (rough.any() or heavy.size):
            break
        parts = [take_rows(panels, ~rough)]
        if rough.any():
            parts.append(_quartered(f, take_rows(panels, rough)))
        if heavy.size:
            parts.append(_cover(f, *tails.shorten(heavy, min(2 + 2 * round_, 16))))
        panels = Panels.joined(parts)

    # A tail that has stopped far below the least double does not make the integral diverge.
    unseen = tails.height < log_scale[tails.owner] - 2000
    tail_size[unseen] = tail_error[unseen] = 0
    tails.log_mass[unseen] = -np.inf

    def total(in_panels: FloatArray, in_tails: FloatArray) -> FloatArray:
        summed = np.bincount(panels.owner, in_panels * unit, count)
        return floats(summed + in_tails[:count] + in_tails[count:])

    return Mesh(
        log_scale,
        total(panels.area, tail_size * tails.sign),
        np.where(log_scale == np.inf, np.inf, total(panels.size, tail_size)),
        total(panels.error, tail_error),
        panels,
        tails,
    )


@np.errstate(all="ignore")
def log_total(mesh: Mesh) -> LogValue:
    """The log integrals of a positive integrand."""
    log = np.log(mesh.size) + mesh.log_scale
    error = mesh.error / mesh.size + 4 * EPSILON * np.abs(log)
    return LogValue(log, np.where(mesh.size == 0, 0.0, error))


def log_integral(
    log_f: Callable[[FloatArray, IntArray], FloatArray],
    low: Floats,
    high: Floats,
    points: FloatArray,
) -> LogValue:
    """ln ∫ exp(log_f) for each row of `points`, which holds that integrand's peaks and kinks.

    `log_f(x, owner)` gets rows of points, and a column with the integral that each row belongs
    to. Points may be NaN or out of range. A peak between points is found, if it is the highest.
    """

    def f(index: IntArray, x: FloatArray, owner: IntArray) -> tuple[FloatArray, float]:
        return log_f(x, index[owner]), 1.0

    count = len(points)
    lows, highs = np.full(count, low, float), np.full(count, high, float)
    log, error = np.full(count, -np.inf), np.zeros(count)
    wanted = np.flatnonzero(~(lows >= highs))
    for part in chunks(wanted.size, 128):
        index = wanted[part]
        mesh = refine(partial(f, index), lows[index], highs[index], points[index])
        log[index], error[index] = log_total(mesh)
    return LogValue(log, error)
