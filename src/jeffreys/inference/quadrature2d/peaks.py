"""The peaks of many log densities of one variable at once, in few calls."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jeffreys.inference.quadrature2d.coordinates import SinhMap
from jeffreys.numerics.arrays import EPSILON, BoolArray, FloatArray, IntArray, take_rows
from jeffreys.numerics.special import LOG_TAU

# From points and the index of the density that each belongs to, to log densities.
LogDensities = Callable[[FloatArray, IntArray], FloatArray]

_MOST_PEAKS = 128
# A maximum is bracketed closely enough when its neighbours lie within this many log units.
_NEAR = 3.0


class Peaks(NamedTuple):
    """Sorted by `owner`, the index of their density, and then by falling mass.

    `width` is on the logit scale; `at_jump` marks a peak at which the density jumps.
    """

    owner: IntArray
    x: FloatArray
    width: FloatArray
    log_mass: FloatArray
    at_jump: BoolArray

    def highest(self, count: int) -> FloatArray:
        top = np.full(count, -np.inf)
        np.maximum.at(top, self.owner, self.log_mass)
        return top


def find_peaks(log_f: LogDensities, maps: SinhMap, points: FloatArray) -> Peaks:
    """Close in on each local maximum that shows on a row of `points` (NaN allowed)."""
    least, most = maps.limits()
    rows = np.arange(len(points))[:, None]

    def heights_at(t: FloatArray, owner: IntArray, wanted: BoolArray) -> FloatArray:
        heights = np.full(t.shape, -np.inf)
        owners = np.broadcast_to(owner, t.shape)[wanted]
        own = maps.take(owners)
        x = own.x(t[wanted])
        heights[wanted] = log_f(x, owners) + own.log_dx_du(x)
        return heights

    t = np.sort(maps.take(rows).t(points), axis=1)
    useful = (t > least[rows]) & (t < most[rows]) & (np.diff(t, prepend=-np.inf) > 1e-13 * abs(t))
    t = np.column_stack([least, np.sort(np.where(useful, t, most[rows]), axis=1), most])
    heights = heights_at(t, rows, (t > least[rows]) & (t < most[rows]))
    middle = heights[:, 1:-1]
    tops = np.where((middle > heights[:, :-2]) & (middle >= heights[:, 2:]), middle, -np.inf)
    for row in np.flatnonzero((tops > -np.inf).sum(axis=1) > 3):
        tops[row, _minor_maxima(middle[row], tops[row])] = -np.inf
    ranked = np.argsort(-tops, axis=1)[:, :_MOST_PEAKS]
    owner, rank = np.nonzero(tops[rows, ranked] > -np.inf)
    triple = owner[:, None], ranked[owner, rank, None] + np.arange(3)
    t, heights = t[triple], heights[triple]

    widths = np.full((len(owner), 2), np.nan)
    own = maps.take(owner)
    while True:
        drops, gaps = heights[:, 1:2] - heights[:, ::2], np.diff(np.sinh(t))
        # A side's last clear fall gives its width, which survives closing in on a jump opposite.
        clear = np.isfinite(drops) & ((drops > 0.1) | np.isnan(widths))
        widths = np.where(clear, gaps / np.sqrt(2 * np.maximum(drops, 0.1)), widths)
        steep = drops > _NEAR + 64 * EPSILON * abs(heights[:, 1:2])
        x = own.x(t[:, 1])
        rounding = EPSILON * (abs(t[:, 1]) + abs(x) / np.exp(own.log_dx_dt(x, t[:, 1])))
        wide = steep & (np.diff(t) > np.maximum(4 * rounding, 1e-30)[:, None])
        active = np.flatnonzero(wide.any(axis=1))
        if not active.size:
            break
        trials = _trials(t[active], drops[active], gaps[active], wide[active])
        found = heights_at(trials, owner[active, None], np.isfinite(trials))
        t[active], heights[active] = _best_triple(t[active], heights[active], trials, found)

    at_jump = steep.any(axis=1)
    widths = np.where(steep, np.nan, widths)
    width = own.scale * np.nan_to_num(np.fmax(widths[:, 0], widths[:, 1]), nan=1.0)
    peaks = Peaks(owner, x, width, heights[:, 1] + np.log(width) + LOG_TAU / 2, at_jump)
    return take_rows(peaks, np.lexsort((-peaks.log_mass, owner)))


def _minor_maxima(heights: FloatArray, tops: FloatArray) -> list[int]:
    """The local maxima that no dip of a whole log unit separates from a higher point."""

    def leads_up(path: FloatArray) -> bool:
        return bool(np.any(path[np.logical_and.accumulate(path > path[0] - 1)] > path[0]))

    found = np.flatnonzero(tops > -np.inf).tolist()
    return [top for top in found if leads_up(heights[top:]) or leads_up(heights[top::-1])]


def _trials(t: FloatArray, drops: FloatArray, gaps: FloatArray, wide: BoolArray) -> FloatArray:
    """Three points about a parabola's top, which suffice for a Gaussian, and a safe step aside."""
    best = t[:, 1:2]
    slopes = drops / gaps
    bend = 2 * slopes.sum(axis=1, keepdims=True) / gaps.sum(axis=1, keepdims=True)
    top = np.sinh(best) - gaps[:, :1] / 2 + slopes[:, :1] / bend
    steps = np.minimum(np.diff(t) / 2, 1 + abs(best) / 2) * (-1, 1)
    guesses = np.arcsinh(top + np.array([-1.5, 0, 1.5]) / np.sqrt(bend))
    # Points that crowd the best one could differ from it by rounding alone, and mislead.
    guesses[abs(guesses - best) < np.minimum(0.02 * abs(steps).min(axis=1, keepdims=True), 1)] = (
        np.nan
    )
    trials = np.column_stack([guesses, np.where(wide, best + steps, np.nan)])
    return np.where((trials > t[:, :1]) & (trials < t[:, 2:]), trials, np.nan)


def _best_triple(
    t: FloatArray, heights: FloatArray, trials: FloatArray, found: FloatArray
) -> tuple[FloatArray, FloatArray]:
    t, heights = np.column_stack([t, trials]), np.column_stack([heights, found])
    rows, order = np.arange(len(t))[:, None], np.argsort(t, axis=1)
    best = 1 + np.argmax(heights[rows, order[:, 1:]], axis=1)
    best = np.minimum(best, np.isfinite(t).sum(axis=1) - 2)
    chosen = rows, order[rows, best[:, None] + (-1, 0, 1)]
    return t[chosen], heights[chosen]
