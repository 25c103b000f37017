"""Fitting interpolants to many densities of one variable, outwards from their peaks."""

from functools import partial

import numpy as np

from jeffreys.inference.quadrature2d.coordinates import SinhMap
from jeffreys.inference.quadrature2d.interpolant import (
    LINEAR_WIDTHS,
    MOST_PANELS,
    MOST_STALLS,
    LogDensityInterpolant,
    LogPanels,
    log_sums,
)
from jeffreys.inference.quadrature2d.peaks import LogDensities, Peaks
from jeffreys.numerics.arrays import EPSILON, FloatArray, Index, IntArray, LogValue, take_rows
from jeffreys.numerics.panels import RULE

# A tail that ends this many log units below the whole mass adds nothing to it.
NEGLIGIBLE_TAIL = 27


def interpolate(
    log_f: LogDensities,
    maps: SinhMap,
    peaks: Peaks,
    breaks: FloatArray,
    tolerance: float,
    tail_weight: float = 0.0,
    most_panels: Index = MOST_PANELS,
) -> tuple[LogDensityInterpolant, LogValue]:
    """The interpolants, and the integrals with their errors; infinite where they diverge.

    `breaks` has a row for each density (NaN allowed), of known kinks and narrow peaks. The later
    arguments are those of `LogPanels.shortfalls`.
    """
    depth = -np.log(tolerance) / (1 - tail_weight)
    peaks = take_rows(peaks, peaks.log_mass > peaks.highest(len(maps.low))[peaks.owner] - depth - 5)
    owners, main = np.unique(peaks.owner, return_index=True)
    maps = maps._replace(centre=maps.centre.copy(), scale=maps.scale.copy())
    maps.centre[owners], maps.scale[owners] = peaks.x[main], LINEAR_WIDTHS * peaks.width[main]
    limits, evaluate = maps.limits(), partial(_evaluate, log_f, maps)

    panels = evaluate(*_first_panels(maps, limits, peaks, np.sqrt(2 * depth) + 1, breaks))
    while True:
        rough, beyond = panels.shortfalls(limits, tolerance, tail_weight, most_panels)
        parents = take_rows(panels, rough)
        middle = (parents.left + parents.right) / 2
        halves = (parents.owner, parents.left, middle), (parents.owner, middle, parents.right)
        owner, left, right = map(np.concatenate, zip(*halves, *beyond, strict=True))
        if not owner.size:
            interpolant = LogDensityInterpolant(maps, panels)
            return interpolant, _integrals(log_f, interpolant)
        added = evaluate(owner, left, right)
        # A small error that halving shrinks on neither side is the function's own rounding noise.
        errors = added.misfit[: 2 * middle.size].reshape(2, -1)
        noisy = (errors.min(axis=0) > parents.misfit / 3) & (errors.max(axis=0) < 1e-5)
        added.stalls[: 2 * middle.size] += np.tile(noisy * (parents.stalls + 1), 2)
        panels = LogPanels._make(
            map(np.concatenate, zip(take_rows(panels, ~rough), added, strict=True))
        )
        panels = take_rows(panels, np.lexsort((panels.left, panels.owner)))


def _first_panels(
    maps: SinhMap, limits: FloatArray, peaks: Peaks, reach: float, breaks: FloatArray
) -> tuple[IntArray, FloatArray, FloatArray]:
    """With edges `reach` widths to each side of each peak, and at the jumps and the breaks."""
    own = maps.take(peaks.owner)
    top, half = np.sinh(own.t(peaks.x)), reach * peaks.width / own.scale
    # A broad bump on the main peak's slope needs no panel of its own.
    broad = (abs(top) < reach / LINEAR_WIDTHS) & (half > reach / LINEAR_WIDTHS / 3)
    half[broad & (np.diff(peaks.owner, prepend=-1) == 0)] = np.nan
    edges = np.arcsinh([top - half, top + half, np.where(peaks.at_jump, top, np.nan)])
    owner, owners = np.tile(peaks.owner, 3), np.unique(peaks.owner)
    edges = np.clip(edges.ravel(), limits[0, owner], limits[1, owner])
    kinks, (least, most) = maps.take(owners[:, None]).t(breaks[owners]), limits[:, owners, None]
    row, column = np.nonzero((kinks > least) & (kinks < most))
    owner, edges = np.append(owner, owners[row]), np.append(edges, kinks[row, column])
    order = np.lexsort((edges, owner))
    owner, edges = owner[order], edges[order]
    panel = (np.diff(owner) == 0) & (np.diff(edges) > 0)
    return owner[1:][panel], edges[:-1][panel], edges[1:][panel]


def _evaluate(
    log_f: LogDensities, maps: SinhMap, owner: IntArray, left: FloatArray, right: FloatArray
) -> LogPanels:
    own, width = maps.take(owner[:, None]), (right - left)[:, None]
    t = left[:, None] + width * RULE.shares
    # A step inwards takes each side's own limit at a jump.
    x = own.x(t + 1e-11 * width * -RULE.nodes)
    step = np.minimum(16 * EPSILON * abs(x[:, [0, -1]]), (x[:, -1:] - x[:, :1]) / 200)
    x[:, [0, -1]] += step * (1, -1)
    reached = own.t(x)
    seen = log_f(x.ravel(), np.repeat(owner, x.shape[1])).reshape(x.shape)
    seen = logs = seen + own.log_dx_dt(x, reached)
    # Rounding moves the points off the nodes. Move the values back, along their slope.
    for _ in range(3):
        shift = 2 * (t - reached) / width * ((logs - logs[:, 8:9]) @ RULE.to_slopes)
        logs = seen + np.where(abs(shift) < 0.1, shift, 0)
    panels = LogPanels.fit(owner, left, right, logs)
    narrow = x[:, -1] - x[:, 0] <= 256 * EPSILON * abs(x).max(axis=1)
    panels.stalls[narrow | (right - left < 1e-14 * (abs(left) + 1e-6))] = MOST_STALLS
    return panels


def _integrals(log_f: LogDensities, interpolant: LogDensityInterpolant) -> LogValue:
    """Over the panels, and over the power laws beyond the reach of doubles."""
    panels, owners, count = interpolant.panels, interpolant.owners, len(interpolant.maps.low)
    parts = [(panels.owner, panels.log_mass, panels.misfit)]
    for side, end in zip((0, -1), panels.ends(), strict=True):
        heavy = panels.logs[end, side] > interpolant.log_mass[owners] - NEGLIGIBLE_TAIL
        if heavy.any() and (heavy := heavy & interpolant.at_limit(side)).any():
            tail = interpolant.tail(log_f, side, heavy)
            beyond = np.where(tail.decay > 1e-4, tail.height - np.log(tail.decay), np.inf)
            parts.append((owners[heavy], beyond, tail.error))
    owner, log_mass, errors = map(np.concatenate, zip(*parts, strict=True))
    total = log_sums(owner, log_mass, count)
    error = np.exp(log_sums(owner, log_mass + np.log(errors), count) - total)
    return LogValue(total, np.nan_to_num(error))
