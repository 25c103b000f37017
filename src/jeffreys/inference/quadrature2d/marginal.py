"""The marginal density of the outer parameter, from its interpolant and from further slices."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from jeffreys.distributions import Distribution
from jeffreys.distributions.density import TabulatedDensity
from jeffreys.distributions.lazy_table import LazilyTabulated
from jeffreys.inference.quadrature2d.interpolant import LogDensityInterpolant
from jeffreys.inference.quadrature2d.slices import Slicer
from jeffreys.numerics.arrays import FloatArray, Floats, IntArray, floats
from jeffreys.text import Message

# The log of a density that is far below the least double.
_UNDERFLOW = -1500.0
# Slices are integrated in full for as long as a double can hold their share of the mass.
_DEPTH = 750.0
_SLICES_AT_ONCE = 20


class MarginalDensity(LazilyTabulated):
    """Moments come straight from the interpolant where they can; all else comes from a table."""

    def __init__(self, interpolant: LogDensityInterpolant, log_total: float, slicer: Slicer):
        self._interpolant, self._log_total, self._slicer = interpolant, log_total, slicer
        self.low, self.high = interpolant.maps.low.item(), interpolant.maps.high.item()

    @np.errstate(all="ignore")
    def _tabulate(self) -> TabulatedDensity:
        interpolant, panels = self._interpolant, self._interpolant.panels
        edges = interpolant.maps.x(np.append(panels.left, panels.right[-1]))
        bulk = interpolant.quantile(special.ndtr(np.arange(-6, 7, 1.5)), np.zeros(1, np.intp))
        log_f = _WithTails(interpolant, self._log_total, replace(self._slicer, depth=_DEPTH))
        return TabulatedDensity(log_f, self.low, self.high, np.append(edges, bulk))

    @np.errstate(all="ignore")
    def moments(self) -> tuple[FloatArray, FloatArray]:
        panels, centre = self._interpolant.panels, self._interpolant.maps.centre.item()
        _, x, logs = self._interpolant.rule(8)
        weights = np.exp(logs - self._log_total)
        shift = weights @ (x - centre) / weights.sum()
        squares = weights * (x - centre - shift) ** 2
        variance = squares.sum() / weights.sum()
        # What the panels leave out is about what their ends hold.
        ends = np.exp(panels.logs[[0, -1], [0, -1]] - self._log_total)
        missed = ends @ ((x[[0, -1]] - centre - shift) ** 2 + variance)
        missed += squares.reshape(len(panels.misfit), -1).sum(axis=1) @ panels.misfit
        if missed < 10 * self._slicer.density.tolerance * variance:
            return centre + shift, variance
        return self._table.moments()

    def _truncated(self, low: Floats, high: Floats) -> Distribution:
        return self._table.truncate(low, high)

    def description(self) -> Message:
        return self._table.description()


class _WithTails:
    """The log density anywhere. A loss may weigh the far tails, so points there get own slices.

    Two kinds of tail need none: a power law goes on as it is, and far below the least double the
    log density goes on as a straight line (towards a bound, in the log of the distance).
    """

    def __init__(self, interpolant: LogDensityInterpolant, log_total: float, slicer: Slicer):
        self._interpolant, self._log_total, self._slicer = interpolant, log_total, slicer
        self._known: dict[float, float] = {}
        # By the sign of each side: the panels' last point, and where an extrapolation starts.
        self._edges: dict[int, tuple[float, float]] = {}
        self._beyond: dict[int, tuple[float, Callable[[FloatArray], FloatArray]]] = {}
        for side, sign in ((0, -1), (-1, 1)):
            edge = interpolant.maps.x(
                (interpolant.panels.left, interpolant.panels.right)[side][side]
            )
            tail = interpolant.tail(self._exact, side, np.ones(1, bool))
            self._edges[sign] = edge.item(), tail.log_density(edge).item()
            if tail.error < 1e-3 or interpolant.at_limit(side):
                tail = tail._replace(decay=np.where(tail.decay > 0, tail.decay, np.inf))
                self._beyond[sign] = edge.item(), tail.log_density

    @np.errstate(all="ignore")
    def __call__(self, x: FloatArray) -> FloatArray:
        allowed = min(1000 * self._slicer.density.tolerance, 0.5)
        logs = self._interpolant.log_density(x, np.zeros(1, np.intp), allowed)
        new = np.array(sorted(set(x[np.isnan(logs)].tolist()) - self._known.keys()))
        centre = self._interpolant.maps.centre.item()
        for sign, outwards in ((-1, new[new < centre][::-1]), (1, new[new >= centre])):
            while outwards.size:
                if sign in self._beyond:
                    outwards = outwards[sign * (outwards - self._beyond[sign][0]) <= 0]
                # Beyond the panels go a few at a time: an extrapolation may spare the rest.
                count = np.sum(sign * (outwards - self._edges[sign][0]) <= 0) + _SLICES_AT_ONCE
                self._add_slices(sign, outwards[:count])
                outwards = outwards[count:]
        for sign, (start, tail) in self._beyond.items():
            logs[sign * (x - start) > 0] = tail(x[sign * (x - start) > 0])
        missing = np.isnan(logs)
        logs[missing] = [self._known.get(value, -np.inf) for value in x[missing].tolist()]
        logs -= self._log_total
        return np.where(abs(logs) < 1e9, logs, -np.inf)  # Deeper than that, only rounding is left.

    def _exact(self, x: FloatArray, _: IntArray | None = None) -> FloatArray:
        self._slicer.density.reset_budget()
        parts = self._slicer(x, log_top=self._interpolant.log_top(x))
        return np.concatenate([part.total.log for part in parts])

    def _add_slices(self, sign: int, x: FloatArray) -> None:
        if not x.size:
            return
        logs = self._exact(x)
        self._known |= zip(x.tolist(), logs.tolist(), strict=True)
        edge = self._edges[sign]
        deep = (sign * (x - edge[0]) > 0) & (logs < self._log_total + _UNDERFLOW)
        if deep.any():
            bound = (self._interpolant.maps.high if sign > 0 else self._interpolant.maps.low).item()
            start = x[deep][0], logs[deep][0]
            self._beyond[sign] = start[0], partial(_line_through, edge, start, bound)


def _line_through(
    first: tuple[float, float], second: tuple[float, float], bound: float, x: FloatArray
) -> FloatArray:
    at = np.concatenate([[first[0], second[0]], x])
    at = np.log(abs(at - bound)) if np.isfinite(bound) else at
    return floats(second[1] + (second[1] - first[1]) / (at[1] - at[0]) * (at[2:] - at[1]))
