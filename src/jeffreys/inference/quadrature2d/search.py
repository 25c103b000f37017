"""The search for the peaks of a density of two parameters.

The density is scanned on a Fibonacci lattice over the prior, and on another around the main peak.
Such a lattice is evenly spread at every aspect ratio, so it also meets a peak that is thin in one
parameter. Newton's method starts from each local maximum, and from each point that stands out of
an otherwise smooth neighbourhood, which may be the far slope of a narrow peak. Where the likelihood
is flat in one parameter, a line along it is also searched as finely as in one parameter alone.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.distributions.updating import PLATEAU
from jeffreys.inference.broadcasting import model_for_search
from jeffreys.inference.quadrature2d.density import JointDensity, is_vectorized, prior_map
from jeffreys.inference.quadrature2d.lines import peaks_on_lines
from jeffreys.inference.quadrature2d.ridges import Ridges
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, floats, take_rows

# Which Fibonacci numbers are the lattices' sizes: 6,765 and 46,368. On a plateau of the likelihood,
# where no slope leads to a peak, they are 46,368 and 317,811.
_SCALAR_ORDER, _VECTORIZED_ORDER, _MORE_ON_PLATEAU = 20, 24, 4
_MOST_MAXIMA, _MOST_OUTLIERS, _BEST_DRAWS = 512, 8, 2
_MOST_STEPS = 25
# A peak with less than this log share of the mass changes no digit that is reported.
_NEGLIGIBLE = -30.0
# A fourth difference that is this many times those of its neighbours is not smooth.
_OUTLIER_RATIO = 8
# The second lattice is logistic. This scale keeps it dense out to three standard deviations.
_LOGISTIC_SCALE = 0.9
_STEP_LENGTHS = np.array([0.2, 1, 5])
_RIDGE_STEPS = np.linspace(-12, 12, 25)


def _square(side: FloatArray) -> FloatArray:
    return np.stack(np.meshgrid(side, side, indexing="ij"), axis=-1).reshape(-1, 2)


_STENCIL, _PATCH = _square(np.linspace(-1, 1, 3)), _square(np.linspace(-0.8, 0.8, 9))


class JointPeaks(NamedTuple):
    """Peaks on the logit scale. Each is about Normal(point, frame @ frame.T) if it `converged`."""

    point: FloatArray
    frame: FloatArray
    height: FloatArray
    converged: BoolArray

    @property
    def log_mass(self) -> FloatArray:
        return floats(self.height + np.linalg.slogdet(self.frame)[1])

    def distances(self, points: FloatArray) -> FloatArray:
        """From each peak (rows) to each point (columns), in the peak's standard deviations."""
        whitened = (points - self.point[:, None]) @ np.linalg.pinv(self.frame).swapaxes(1, 2)
        return floats(np.linalg.norm(whitened, axis=-1))


class PeakSearch:
    """`peaks` holds what was found, heaviest first. Points have (outer, inner) on a last axis.

    `draws` are from the prior. `starts` are the user's.
    """

    def __init__(
        self,
        density: JointDensity,
        draws: Mapping[str, FloatArray],
        starts: Mapping[str, FloatArray],
    ) -> None:
        model, self.names = density.model, (density.outer, density.inner)
        faster = model_for_search(model)
        self._density = JointDensity(faster, density.outer, density.axes, density.tolerance)
        both = prior_map([density.axes[name] for name in self.names])
        self.maps = both.take(0), both.take(1)
        self._least, self._most = both.scale * np.sinh(both.limits())
        self._order = _VECTORIZED_ORDER if is_vectorized(model) else _SCALAR_ORDER

        drawn = self._logits(draws)
        best = drawn[np.argsort(-self._log_f(drawn))[:_BEST_DRAWS]]
        on_lines = self._logits(peaks_on_lines(faster, draws, is_vectorized(model)))
        if not len(on_lines) and self._has_plateau(drawn):
            self._order += _MORE_ON_PLATEAU
        over_prior = self._prior_cover(drawn, draws)
        points, frames = self._scan(over_prior)[:2]
        given = np.vstack([self._logits(starts), best, on_lines])
        cell = np.diag(np.diff(over_prior(np.c_[[0, 0.02], [0, 0.02]]), axis=0)[0])
        frames = np.vstack([frames, np.broadcast_to(cell, (len(given), 2, 2))])
        self.peaks = _distinct(self._climb(np.vstack([points, given]), frames))
        if self.peaks.converged.any():
            self._scan_around(take_rows(self.peaks, self.peaks.converged))
        if faster is not model:
            model.calls += faster.calls

    def values(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self.maps[0].from_logit(points[..., 0]), self.maps[1].from_logit(points[..., 1])

    def centres(self, name: str) -> FloatArray:
        """Values of one parameter, such that each peak has one within a standard deviation."""
        index = self.names.index(name)
        points, sds = self.peaks.point[:, index], np.linalg.norm(self.peaks.frame[:, index], axis=1)
        kept: list[float] = []
        for peak in np.argsort(sds):
            if not np.any(abs(points[peak] - np.array(kept)) < sds[peak]):
                kept.append(points[peak])
        return self.maps[index].from_logit(np.array(kept))

    def ridges(self, outer: str) -> Ridges:
        """Each peak's line of regression of the other parameter on `outer`."""
        ridges, index = Ridges(), self.names.index(outer)
        for point, frame, log_mass in zip(*self.peaks[:2], self.peaks.log_mass, strict=True):
            direction = frame @ frame[index] / np.linalg.norm(frame[index])
            line = self.values(point + _RIDGE_STEPS[:, None] * direction)
            ridges.add(line[index], line[1 - index], _RIDGE_STEPS**2 / 2 - log_mass)
        return ridges

    def _logits(self, values: Mapping[str, FloatArray]) -> FloatArray:
        columns = [own.logit(values[name]) for own, name in zip(self.maps, self.names, strict=True)]
        return np.clip(np.column_stack(columns), self._least / 1.01, self._most / 1.01)

    def _log_f(self, points: FloatArray) -> FloatArray:
        """The log density on the logit scale; −∞ where doubles give out."""
        u, v = points[..., 0], points[..., 1]
        valid = (u > self._least[0]) & (u < self._most[0]) & (v > self._least[1])
        valid &= v < self._most[1]
        x, y = self.maps[0].from_logit(u[valid]), self.maps[1].from_logit(v[valid])
        logs = np.full(valid.shape, -np.inf)
        logs[valid] = (
            self._density.log(x, y) + self.maps[0].log_dx_du(x) + self.maps[1].log_dx_du(y)
        )
        return logs

    def _has_plateau(self, drawn: FloatArray) -> bool:
        """Whether the likelihood is about equal at half of some draws of the prior."""
        model = self._density.model
        values = dict(zip(self.names, self.values(drawn[:32]), strict=True))
        logs = np.sort(model.log_likelihood(values, model.log_prior(values)))
        return bool(np.any(logs[16:] - logs[:16] < PLATEAU))

    def _prior_cover(
        self, drawn: FloatArray, draws: Mapping[str, FloatArray]
    ) -> Callable[[FloatArray], FloatArray]:
        """A map, centre + scale · sinh(k z) / k, from logistic z to about the prior."""
        parts = []
        for column, name in zip(drawn.T, self.names, strict=True):
            dense = column[~np.isin(draws[name], self._density.axes[name].atoms)]
            levels = special.expit([-5, -1, 0, 1, 5])
            least, lower, centre, upper, most = np.quantile(dense if dense.size else [0], levels)
            scale = (upper - lower) / 2 or 1.0
            tried = np.linspace(0.01, 1.5, 50)
            reach = max(centre - least, most - centre) / scale
            parts.append((centre, scale, np.interp(reach, np.sinh(5 * tried) / tried, tried)))
        centres, scales, k = np.transpose(parts)
        return lambda z: centres + scales / k * np.sinh(k * z)

    def _scan_around(self, known: JointPeaks) -> None:
        frame = _LOGISTIC_SCALE * known.frame[0]
        points, frames, heights = self._scan(lambda z: known.point[0] + z @ frame.T)
        explained = (known.distances(points) < 0.3) & (heights < known.height[:, None] + 0.01)
        new = ~explained.any(axis=0)
        if new.any():
            found = self._climb(points[new], frames[new])
            both = map(np.concatenate, zip(self.peaks, found, strict=True))
            self.peaks = _distinct(JointPeaks._make(both))

    def _scan(
        self, place: Callable[[FloatArray], FloatArray]
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The starting points that a lattice shows, their cells, and their heights."""
        z, offsets = _lattice(self._order)
        logs = self._log_f(place(z))
        maxima, outliers = _local_maxima(logs, offsets), _outliers(logs, z, offsets[:2])
        chosen = np.append(maxima, outliers)
        z, heights = z[chosen], logs[chosen]
        points, sides = place(z), np.minimum(2 * (1 + np.cosh(z)) / np.sqrt(logs.size), 1)
        frames = np.stack([place(z + sides * unit) - points for unit in np.eye(2)], axis=-1)
        if outliers.size:
            own = slice(maxima.size, None)
            patches = points[own, None] + _PATCH @ frames[own].swapaxes(1, 2)
            points[own], heights[own] = _highest(patches, self._log_f(patches))
            frames[own] /= 8
        return points, frames, heights

    def _climb(self, points: FloatArray, frames: FloatArray) -> JointPeaks:
        """Newton's method, with differences over a frame that adapts to one standard deviation."""
        heights, converged = np.full(len(points), -np.inf), np.zeros(len(points), bool)
        active = np.arange(len(points))
        for _ in range(_MOST_STEPS):
            stencils = points[active, None] + _STENCIL @ frames[active].swapaxes(1, 2)
            logs = self._log_f(stencils)
            frames[active], steps, settled = _newton_step(logs.reshape(-1, 3, 3), frames[active])
            trials = points[active, None] + _STEP_LENGTHS[:, None] * steps[:, None]
            points[active], heights[active] = _highest(
                np.hstack([stencils, trials]), np.hstack([logs, self._log_f(trials)])
            )
            converged[active] = settled & (heights[active] < logs[:, 4] + 0.05)
            active = active[~converged[active] & (heights[active] > -np.inf)]
            if not active.size:
                break
        return JointPeaks(points, frames, heights, converged)


@cache
def _lattice(order: int) -> tuple[FloatArray, IntArray]:
    """The logits of a Fibonacci lattice, and the offsets in index to a point's four neighbours."""
    numbers = np.rint(((1 + 5**0.5) / 2) ** np.arange(order + 1) / 5**0.5).astype(np.intp)
    size, generator = numbers[-1], numbers[-2]
    index = np.arange(size)
    z = special.logit((np.column_stack([index, index * generator % size]) + 0.5) / size)
    # The offset F(m) moves a point by F(m) in one coordinate, and by ±F(order − m) in the other.
    return z, numbers[np.argsort(np.hypot(numbers, numbers[::-1]))[:4]]


def _local_maxima(logs: FloatArray, offsets: IntArray) -> IntArray:
    top = logs > -np.inf
    for offset in offsets:
        top &= (logs > np.roll(logs, offset)) & (logs >= np.roll(logs, -offset))
    found = np.flatnonzero(top)
    return found[np.argsort(-logs[found])[:_MOST_MAXIMA]]


def _outliers(logs: FloatArray, z: FloatArray, offsets: IntArray) -> IntArray:
    """The points whose fourth differences, along both directions, far exceed their neighbours'."""
    ratios, rounding = np.full(logs.size, np.inf), 1e-11 * (1 + abs(logs))
    for offset in offsets:
        fourth = logs
        for _ in range(2):
            fourth = np.roll(fourth, offset) + np.roll(fourth, -offset) - 2 * fourth
        nearby = abs(np.roll(fourth, 4 * offset)) + abs(np.roll(fourth, -4 * offset))
        ratios = np.minimum(ratios, fourth / (nearby + rounding))
    # Next to its edges the lattice wraps round, which is no feature of the density.
    found = np.flatnonzero(ratios > _OUTLIER_RATIO)
    found = found[abs(z[found]).max(axis=1) < np.log(logs.size**0.5 / 3)]
    return np.take(found, np.argsort(-ratios[found])[:_MOST_OUTLIERS])


def _highest(points: FloatArray, logs: FloatArray) -> tuple[FloatArray, FloatArray]:
    best = np.arange(len(logs)), logs.argmax(axis=1)
    return points[best], logs[best]


def _newton_step(logs: FloatArray, frames: FloatArray) -> tuple[FloatArray, FloatArray, BoolArray]:
    """From 3 × 3 stencils: the new frames, the steps, and whether the frames were about right."""
    lines = np.stack([logs[:, :, 1], logs[:, 1]], axis=1)
    slopes, bends = (lines[..., 2] - lines[..., 0]) / 2, -np.diff(lines, 2)[..., 0]
    twist = (logs[:, 0, 2] + logs[:, 2, 0] - logs[:, 0, 0] - logs[:, 2, 2]) / 4
    hessians = np.array([[bends[:, 0], twist], [twist, bends[:, 1]]]).T
    # Where the density ends within the stencil, only halve the frame.
    broken = ~np.isfinite(hessians).all(axis=(1, 2))
    hessians[broken], slopes[broken] = 4 * np.eye(2), 0
    curvatures, axes = np.linalg.eigh(hessians)
    settled = ~broken & (curvatures[:, 0] > 0.3) & (curvatures[:, 1] < 3)
    # In one step a frame grows at most 16-fold, and shrinks at most 1000-fold.
    axes /= np.sqrt(np.clip(abs(curvatures), 1 / 256, 1e6))[:, None]
    frames = frames @ axes
    return frames, (frames @ (slopes[:, None] @ axes).swapaxes(1, 2))[..., 0], settled


def _distinct(peaks: JointPeaks) -> JointPeaks:
    """Without repeats, and without those that hold no mass."""
    peaks = take_rows(peaks, np.isfinite(peaks.log_mass))
    peaks = take_rows(peaks, np.lexsort((-peaks.log_mass, ~peaks.converged)))
    near = peaks.distances(peaks.point) < 1
    alike = abs(np.subtract.outer(peaks.log_mass, peaks.log_mass)) < 1.5
    peaks = take_rows(peaks, np.triu(near & near.T & alike, 1).sum(axis=0) == 0)
    size = np.where(peaks.converged, peaks.log_mass, np.inf)
    heavy = size > peaks.log_mass.max(initial=-np.inf) + _NEGLIGIBLE
    return take_rows(
        peaks, heavy & (peaks.height > peaks.height.max(initial=-np.inf) + 2 * _NEGLIGIBLE)
    )
