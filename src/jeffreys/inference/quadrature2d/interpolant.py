"""Many costly densities at once, each replaced by piecewise polynomials of its logarithm.

A log density is far smoother than the density, so it takes far fewer calls to determine: one
panel of 17 points holds a whole Gaussian. Integrals, quantiles and draws then cost no more calls.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.inference.quadrature2d.coordinates import SinhMap
from jeffreys.inference.quadrature2d.peaks import LogDensities
from jeffreys.numerics.arrays import (
    EPSILON,
    BoolArray,
    FloatArray,
    Floats,
    Index,
    IntArray,
    floats,
    take_rows,
)
from jeffreys.numerics.chebyshev import ChebyshevBasis, horner
from jeffreys.numerics.panels import RULE

# A panel is settled after this many halvings in a row that have not helped.
MOST_STALLS = 2
# The map is nearly linear over this many widths of the main peak.
LINEAR_WIDTHS = 8
MOST_PANELS = 4000
_FINE = ChebyshevBasis(129)
_CELLS = 512
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(16)


def _evaluation_at(nodes: FloatArray) -> FloatArray:
    """The matrix that takes a panel's 17 values to its polynomial's values at these nodes."""
    degrees = np.arange(RULE.nodes.size)
    return floats(RULE.to_coefficients @ np.cos(np.outer(degrees, np.arccos(nodes))))


_TO_FINE = _evaluation_at(_FINE.nodes)
_TO_CELLS = _evaluation_at((2 * np.arange(_CELLS) + 1) / _CELLS - 1)


def log_sums(owner: IntArray, logs: FloatArray, count: int) -> FloatArray:
    """ln Σ exp(logs) for each of `count` owners."""
    total = np.full(count, -np.inf)
    np.logaddexp.at(total, owner, logs)
    return total


class LogPanels(NamedTuple):
    """Panels in t, sorted by `owner`, the index of their density, and then from left to right.

    `logs` is the log density of t at their nodes. `misfit` is the relative error of their mass: 1
    where no polynomial fits. `stalls` counts the halvings in a row that have not lowered it.
    """

    owner: IntArray
    left: FloatArray
    right: FloatArray
    logs: FloatArray
    log_mass: FloatArray
    misfit: FloatArray
    stalls: IntArray

    @classmethod
    def fit(
        cls, owner: IntArray, left: FloatArray, right: FloatArray, logs: FloatArray
    ) -> "LogPanels":
        top = logs.max(axis=1)
        top = np.where(np.isfinite(top), top, 0.0)
        relative = logs - top[:, None]
        fine = np.exp(relative @ _TO_FINE)
        mean = fine @ _FINE.weights
        # The error is that of the next coefficients, so the last are discounted if they fall fast.
        sizes = abs(relative @ RULE.to_coefficients[:, -6:])
        earlier, last = sizes[:, 0] + sizes[:, 1], sizes[:, -2] + sizes[:, -1]
        misfit = last * np.fmin(np.maximum(2 * last / earlier, 0.005), 1)
        misfit += _FINE.misfit(fine) / mean
        smooth = (misfit < 0.01) & (last < 0.1)
        mean = np.where(smooth, mean, np.exp(relative).mean(axis=1))
        misfit = np.where(smooth, misfit, 1.0)
        stalls = MOST_STALLS * (misfit <= 8 * EPSILON * abs(top))
        return cls(owner, left, right, logs, np.log(mean * (right - left)) + top, misfit, stalls)

    def ends(self) -> tuple[IntArray, IntArray]:
        """The first and the last panel of each density that has any."""
        changes = np.flatnonzero(np.diff(self.owner, prepend=-1, append=-1))
        return changes[:-1], changes[1:] - 1

    def shortfalls(
        self,
        limits: FloatArray,
        tolerance: float,
        tail_weight: float,
        most_panels: Index = MOST_PANELS,
    ) -> tuple[BoolArray, list[tuple[IntArray, FloatArray, FloatArray]]]:
        """The panels to halve, and the (owner, left, right) of those to add beyond each end.

        A panel is good enough when its error is under `tolerance` times the whole mass. One that
        lies d log units below the top counts exp(tail_weight · d) times more, so that the tails
        serve for moments too. A density with `most_panels` gets no more.
        """
        owner, count = self.owner, limits.shape[1]
        total = log_sums(owner, self.log_mass, count)[owner]
        crowded = np.bincount(owner, minlength=count) > most_panels
        allowed = np.log(np.where(crowded, np.inf, tolerance))[owner]
        weight = self.log_mass - total + tail_weight * np.maximum(total - self.logs.max(axis=1), 0)
        rough = (np.log(self.misfit) + weight > allowed) & (self.stalls < MOST_STALLS)
        added = []
        for side, end in zip((0, -1), self.ends(), strict=True):
            edge, limit = (self.left, self.right)[side][end], limits[side, owner[end]]
            logs = self.logs[end][:, ::-1] if side else self.logs[end]
            left_to_fall = logs[:, 0] - total[end] - allowed[end] / (1 - tail_weight)
            slope = (logs[:, 2] - logs[:, 0]) / ((self.right - self.left)[end] * RULE.shares[2])
            step = np.where(slope > 0, (left_to_fall + 3) / slope, np.inf)
            step = np.minimum(np.clip(step, 0.05, 0.5 + abs(edge) / 2), abs(limit - edge))
            heavy = (left_to_fall > 0) & (step > 1e-9)
            left, right = np.sort([edge, edge + (step if side else -step)], axis=0)[:, heavy]
            added.append((owner[end][heavy], left, right))
        return rough, added


class PowerTail(NamedTuple):
    """A power law in the distance from `origin`, fitted where its logarithm is `log_distance`.

    `height` is the log density of that logarithm, and falls outwards at the rate `decay`, which
    has the relative error `error`.
    """

    origin: FloatArray
    log_distance: FloatArray
    height: FloatArray
    decay: FloatArray
    error: FloatArray

    def log_density(self, x: FloatArray) -> FloatArray:
        at = np.log(abs(x - self.origin))
        return floats(self.height - self.decay * abs(at - self.log_distance) - at)


@dataclass(frozen=True)
class LogDensityInterpolant:
    """One unnormalised density for each of the `maps`. One without panels is zero."""

    maps: SinhMap
    panels: LogPanels

    @cached_property
    def owners(self) -> IntArray:
        """The densities that have panels."""
        return np.unique(self.panels.owner)

    @cached_property
    def log_mass(self) -> FloatArray:
        """Within the panels."""
        return log_sums(self.panels.owner, self.panels.log_mass, len(self.maps.low))

    def log_top(self, x: FloatArray) -> FloatArray:
        """For one density: its log at each x, if a unit of t there held the whole mass."""
        return floats(self.log_mass - self.maps.log_dx_dt(x, self.maps.t(x)))

    def at_limit(self, side: int) -> BoolArray:
        """Which of the `owners` reach as far as doubles go, downwards (0) or upwards (−1)."""
        edge = (self.panels.left, self.panels.right)[side][self.panels.ends()[side]]
        return np.asarray(abs(edge - self.maps.limits()[side, self.owners]) <= 1e-9)

    def tail(self, log_f: LogDensities, side: int, chosen: BoolArray) -> PowerTail:
        """The power law beyond one end of the chosen `owners`."""
        last = take_rows(self.panels, self.panels.ends()[side][chosen])
        own = self.maps.take(last.owner[:, None])
        bound, edge = (own.low, own.high)[side], own.x((last.left, last.right)[side][:, None])
        origin = np.where(np.isfinite(bound), bound, own.centre)
        x = origin + (edge - origin) * np.where(np.isfinite(bound), 2.0, 0.5) ** np.arange(3)
        x = np.clip(x, np.minimum(edge, own.centre), np.maximum(edge, own.centre))
        logs = log_f(x.ravel(), np.repeat(last.owner, 3)).reshape(x.shape)
        at = np.log(abs(x - origin))
        decay, before = (np.diff(logs + at) / abs(np.diff(at))).T
        error = np.fmin(3 * abs(before / decay - 1), 1)
        return PowerTail(origin[:, 0], at[:, 0], logs[:, 0] + at[:, 0], decay, error)

    @cached_property
    def _polynomials(self) -> tuple[FloatArray, FloatArray]:
        top = self.panels.logs.max(axis=1)
        return RULE.powers(self.panels.logs - top[:, None]), top

    def log_density(self, x: FloatArray, owner: IntArray, misfit: Floats) -> FloatArray:
        """NaN outside the panels, and in those with a larger error than `misfit`."""
        panels, own, (powers, top) = self.panels, self.maps.take(owner), self._polynomials
        t = own.t(x)
        # Complex numbers sort by their real part first.
        index = np.searchsorted(panels.owner + 1j * panels.left, owner + 1j * np.nan_to_num(t)) - 1
        left, right = panels.left[index], panels.right[index]
        known = (panels.owner[index] == owner) & (t >= left) & (t <= right)
        logs = horner(powers, index, (2 * t - left - right) / (right - left)) + top[index]
        known &= panels.misfit[index] <= misfit
        return np.where(known, logs - own.log_dx_dt(x, t), np.nan)

    @cached_property
    def _running_mass(self) -> FloatArray:
        """Summed over equal cells of all panels in turn. Each density adds one."""
        panels = self.panels
        shape = (panels.logs - panels.logs.max(axis=1, keepdims=True)) @ _TO_CELLS
        cells = np.exp(np.where(panels.misfit[:, None] < 1, shape, 0))
        share = np.nan_to_num(np.exp(panels.log_mass - self.log_mass[panels.owner]))
        return np.append(0.0, np.cumsum(cells * (share / cells.sum(axis=1))[:, None]))

    def quantile(self, q: FloatArray, owner: IntArray) -> FloatArray:
        """To about 1e-5 in probability: for draws and breakpoints."""
        panels, running = self.panels, self._running_mass
        first, last = (np.searchsorted(panels.owner, owner + shift) for shift in (0, 1))
        cell = np.interp(running[first * _CELLS] + q, running, np.arange(running.size))
        index = np.clip(cell // _CELLS, first, last - 1).astype(np.intp)
        within = np.clip(cell / _CELLS - index, 0, 1)
        return self.maps.take(owner).x(
            panels.left[index] + within * (panels.right - panels.left)[index]
        )

    def rule(self, parts: int) -> tuple[IntArray, FloatArray, FloatArray]:
        """The owners, nodes and log masses of a Gauss rule on each of `parts` parts of a panel."""
        panels = self.panels
        shares = ((np.arange(parts)[:, None] + (_GAUSS_NODES + 1) / 2) / parts).ravel()
        width = (panels.right - panels.left)[:, None]
        x = self.maps.take(panels.owner[:, None]).x(panels.left[:, None] + width * shares)
        top = panels.logs.max(axis=1, keepdims=True)
        fitted = (panels.logs - top) @ _evaluation_at(2 * shares - 1) + top + np.log(width)
        logs = np.where(panels.misfit[:, None] < 1, fitted, panels.log_mass[:, None])
        logs += np.log(np.tile(_GAUSS_WEIGHTS, parts) / (2 * parts))
        return np.repeat(panels.owner, shares.size), x.ravel(), logs.ravel()
