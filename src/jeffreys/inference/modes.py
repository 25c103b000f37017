"""The peaks of a posterior, by quasi-Newton ascents from many starts.

A missed peak leaves no trace in an estimate, so the search goes on for as long as it finds new
ones, and each round starts where the known peaks explain the density least.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from jeffreys.inference.bfgs import OptimizeResult, bfgs
from jeffreys.inference.bijectors import log_standard_normal
from jeffreys.inference.curvature import LogDensity, hessian, principal_axes, triangular
from jeffreys.inference.model import Model, Start
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, floats
from jeffreys.numerics.special import log_sum_exp

# A peak with less than this log share of the mass changes no digit that is reported.
_NEGLIGIBLE = -20.0
# Among many peaks, a further one with less than this is no reason to search on.
_SLIGHT = -9.0
# The search ends after this many fruitless ascents for each peak with mass, up to a limit.
_ASCENTS_PER_PEAK, _MOST_FRUITLESS = 9, 256
_CLUSTERED_POINTS = 384
_FEW_PEAKS, _MOST_REFINED = 8, 64


@dataclass(frozen=True)
class Mode:
    """A peak and its normal approximation, point + frame @ z, with a lower triangular `frame`."""

    point: FloatArray
    log_density: float
    frame: FloatArray

    @property
    def covariance(self) -> FloatArray:
        return self.frame @ self.frame.T

    @cached_property
    def log_mass(self) -> float:
        """Laplace's approximation to the log integral over this peak."""
        volume = np.sum(np.log(np.diag(self.frame)) - log_standard_normal(0.0))
        return float(self.log_density + volume)

    @cached_property
    def _whitening(self) -> FloatArray:
        return floats(np.linalg.inv(self.frame).T)

    def drop(self, points: FloatArray) -> FloatArray:
        """How far the approximation's log density at the points lies below its maximum."""
        whitened = (points - self.point) @ self._whitening
        return floats(0.5 * np.einsum("ij,ij->i", whitened, whitened))

    def contains(self, points: FloatArray, values: FloatArray) -> BoolArray:
        """Which points lie near this peak, and no higher than it allows."""
        drop = self.drop(points)
        return (drop < 1 + len(self.point) / 8) & (values < self.log_density + 0.1 - drop / 2)


class Peaks(NamedTuple):
    """The peaks with mass, largest first, and the number of all `maxima` that were found.

    `divergence` is where an ascent ended that rose above every peak without converging, as in a
    funnel.
    """

    modes: list[Mode]
    maxima: int = 0
    divergence: FloatArray | None = None


def find_modes(
    model: Model,
    rng: np.random.Generator,
    start: Start = None,
    *,
    scan: int = 4096,
    log_density: LogDensity | None = None,
) -> Peaks:
    """The peaks of the model's log density on R^d, or of another `log_density` there.

    The ascents begin at `start`, a dict of values or a list of them, and among `scan` prior draws.
    """
    f, given = log_density or model.log_density, model.starting_points(start, rng)
    points, values = model.scan(f, scan, rng, given)
    best = np.argsort(-values)[:256]
    return multistart(model, f, points, values, model.spread(rng), best, given)


def multistart(
    model: Model,
    f: LogDensity,
    points: FloatArray,
    values: FloatArray,
    spread: FloatArray,
    promising: IntArray,
    given: FloatArray,
    known: Sequence[Mode] = (),
    limit: int = 128,
    last_call: float = np.inf,
) -> Peaks:
    """The `known` peaks and more, by ascents from the `given` points and from chosen `points`.

    `values` holds f at the points, and the first starts are taken from the `promising` ones.
    The search stops early at `limit` peaks, or once `model.calls` passes `last_call`.
    Curvatures are averages over a standard deviation; `polish` gives those at the very top.
    """
    batch = int(np.clip(160 // model.size, 3, 10))
    candidates = _Candidates(model, points, values, _isolated(points / spread, values, promising))
    starts = np.concatenate([given, candidates.take(batch, 0)])
    modes = list(known)
    for mode in modes:
        candidates.account_for(mode)
    divergence, divergence_value, fruitless = None, -np.inf, 0
    while len(starts):
        ends = bfgs(f, starts, spread, partial(_in_any, modes[:_FEW_PEAKS]))
        ends = ends._replace(points=model.canonical(ends.points))
        new, failed = _new_modes(f, ends, modes)
        if len(failed) and ends.values[failed[0]] > divergence_value:
            divergence, divergence_value = ends.points[failed[0]], ends.values[failed[0]]
        modes = sorted(modes + new, key=lambda mode: -mode.log_mass)
        for mode in new:
            candidates.account_for(mode)
        masses = np.array([mode.log_mass for mode in modes])
        floor = log_sum_exp(masses) + (_NEGLIGIBLE if len(modes) <= _FEW_PEAKS else _SLIGHT)
        fruitless = 0 if any(mode.log_mass > floor for mode in new) else fruitless + len(starts)
        weighty = np.sum(masses > log_sum_exp(masses) + _NEGLIGIBLE / 2)
        wanted = np.clip(_ASCENTS_PER_PEAK * weighty * (weighty > 1), batch, _MOST_FRUITLESS)
        if fruitless >= wanted or len(modes) >= limit or model.calls > last_call:
            break
        count = max(int(wanted) - fruitless, batch)
        unexplained = min((count + 1) // 2, 4 * batch)
        starts = candidates.take(count - unexplained, unexplained)
    if any(mode.log_density > divergence_value - 1e-3 for mode in modes):
        divergence = None
    kept = [mode for mode in modes if mode.log_mass > modes[0].log_mass + _NEGLIGIBLE]
    return Peaks(kept, len(modes), divergence)


def least_explained(
    model: Model, modes: Sequence[Mode], points: FloatArray, values: FloatArray
) -> IntArray:
    """The points' indices, by how far their log density `values` exceed what the peaks predict."""
    candidates = _Candidates(model, points, values, np.empty(0, int))
    for mode in modes:
        candidates.account_for(mode)
    return np.argsort(-candidates.excess())


def _in_any(modes: Sequence[Mode], points: FloatArray, values: FloatArray) -> BoolArray:
    found = np.zeros(len(points), bool)
    for mode in modes:
        found |= mode.contains(points, values)
    return found


def _new_modes(
    f: LogDensity, ends: OptimizeResult, known: list[Mode]
) -> tuple[list[Mode], list[int]]:
    """The peaks that some ascents add, and the ascents that found none, highest first."""
    new, failed = list[Mode](), list[int]()
    best = known[0].log_mass if known else -np.inf
    seen = _in_any(known, ends.points, ends.values)
    # A generator, so that it passes over the ends that a new peak has since explained.
    waiting = (index for index in np.argsort(-ends.values).tolist() if not seen[index])
    # Among many peaks, ascents seldom end at the same one, so several are refined at a time.
    while batch := list(islice(waiting, min(1 + len(known + new) // _FEW_PEAKS, _MOST_REFINED))):
        rough = {
            index: Mode(ends.points[index], ends.values[index], _root(ends.covariances[index]))
            for index in batch
            if ends.converged[index]
        }
        # The ascent's own covariance is too rough to dismiss any but a far lower peak.
        floor = best + 3 * _NEGLIGIBLE - ends.points.shape[1]
        high = {index: mode for index, mode in rough.items() if mode.log_mass > floor}
        found = rough | dict(zip(high, _newton(f, list(high.values())), strict=True))
        for index in batch:
            if seen[index]:
                continue
            if (mode := found.get(index)) is None:
                failed.append(index)
            elif not _has_peak_of(known + new, mode):
                new.append(mode)
                best = max(best, mode.log_mass)
                seen |= mode.contains(ends.points, ends.values)
    return new, failed


def _has_peak_of(modes: list[Mode], mode: Mode) -> bool:
    """Whether one of the few nearest modes contains this one."""
    drops = mode.drop(np.reshape([other.point for other in modes], (-1, len(mode.point))))
    nearest = [modes[index] for index in np.argsort(drops)[:8]]
    return bool(_in_any(nearest, mode.point[None], np.array([mode.log_density]))[0])


def _newton(
    f: LogDensity, starts: Sequence[Mode], step: float = 0.5, *, precise: bool = False
) -> list[Mode | None]:
    """Newton's method, with curvatures over `step` standard deviations; None where it fails."""
    points, frames = np.array([m.point for m in starts]), np.array([m.frame for m in starts])
    steps, active = np.full(len(starts), step), np.ones(len(starts), bool)
    found: list[Mode | None] = [None] * len(starts)
    for _ in range(12):
        if not len(rows := np.flatnonzero(active)):
            break
        at, matrices = hessian(
            f, points[rows], frames[rows], steps[rows], neglect=0 if precise else 0.01
        )
        finite = np.isfinite(matrices).all(axis=(1, 2))
        steps[rows[~finite]] /= 8  # The density ends within a step.
        active[rows[~finite]] = steps[rows[~finite]] >= 1e-5
        if not finite.any():
            continue
        rows, before, matrices = rows[finite], at.value[finite], matrices[finite]
        curvatures, axes = principal_axes(matrices)
        scaling = axes / np.sqrt(curvatures)[:, None]
        frames[rows] = frames[rows] @ scaling
        shifts = at.slopes[finite][:, None] @ scaling @ frames[rows].mT
        tried = points[rows, None] + np.array([[1], [0.3]]) * shifts
        values = f(tried.reshape(2 * len(rows), -1)).reshape(-1, 2)
        after = np.maximum(before, values.max(axis=1))
        rose = np.flatnonzero(after > before)
        points[rows[rose]] = tried[rose, values[rose].argmax(axis=1)]
        # Where the density is not quadratic, the curvature depends on the length of the step.
        near = after - before < (1e-12 * np.maximum(1, abs(after)) if precise else 0.1)
        settled = near & ((curvatures > 0.1) & (curvatures < 10)).all(axis=1)
        active[rows[settled]] = False
        for row, value, matrix in zip(
            rows[settled], after[settled], matrices[settled], strict=True
        ):
            if not precise or np.linalg.eigvalsh(matrix)[0] > 0:
                found[row] = Mode(points[row], float(value), triangular(frames[row]))
    return found


def polish(f: LogDensity, mode: Mode) -> Mode | None:
    """The peak and its Hessian to about six digits; None unless it is smooth and concave."""
    # The step that balances a second difference's rounding against its truncation.
    step = float(np.clip((1e-14 * abs(mode.log_density)) ** 0.25, 1e-3, 0.1))
    return _newton(f, [mode], step, precise=True)[0]


def _root(covariance: FloatArray) -> FloatArray:
    """A triangular frame of an ascent's covariance, which rounding may have left indefinite."""
    scales = floats(np.sqrt(np.maximum(np.nan_to_num(np.diag(covariance), posinf=0), 1e-300)))
    try:
        return floats(scales[:, None] * np.linalg.cholesky(covariance / scales / scales[:, None]))
    except np.linalg.LinAlgError:
        return np.diag(scales)


def _isolated(points: FloatArray, values: FloatArray, promising: IntArray) -> IntArray:
    """Promising points by falling distance to the nearest better one; then the rest, shuffled.

    This is nearest-better clustering: Preuss (2010), Proceedings of GECCO '10, 1711-1718.
    """
    promising = promising[:: 1 + (len(promising) - 1) // _CLUSTERED_POINTS]
    ranked = promising[np.argsort(-values[promising])]
    centred = points[ranked] - points[ranked[0]]
    norms = np.sum(centred**2, axis=1)
    squares = norms[:, None] + norms - 2 * centred @ centred.T
    squares[np.triu_indices(len(ranked))] = np.inf
    rest = np.random.default_rng(len(values)).permutation(len(values))
    return np.concatenate([ranked[np.argsort(-squares.min(axis=1))], rest[~np.isin(rest, ranked)]])


class _Candidates:
    """Points to start from, and the log density that the known peaks predict at each."""

    def __init__(
        self, model: Model, points: FloatArray, values: FloatArray, queue: IntArray
    ) -> None:
        self._model, self._points, self._values, self._queue = model, points, values, queue
        self._on_own_scale = model.on_own_scale(points)
        self._unused, self._count = np.isfinite(values), 0
        self._predicted, self._top = np.full(len(points), -np.inf), -np.inf

    @np.errstate(all="ignore")
    def account_for(self, mode: Mode) -> None:
        """A peak may be normal in u or on the parameters' own scale; the higher value counts."""
        step = 1e-3 * np.diag(mode.frame)
        top, nearby = self._model.on_own_scale(np.array([mode.point, mode.point + step]))
        linearised = mode.point + (self._on_own_scale - top) * (step / (nearby - top))
        drops = np.fmin(mode.drop(self._points), mode.drop(linearised))
        self._predicted = np.fmax(self._predicted, mode.log_density - drops)
        self._top = max(self._top, mode.log_density)
        # Among many peaks, the points in the bulk of the known ones would use up all the ascents.
        self._count += 1
        if self._count > _FEW_PEAKS:
            self._unused &= (drops > 6 + len(step)) | (self._values > mode.log_density)

    @np.errstate(all="ignore")
    def excess(self) -> FloatArray:
        """Of each value over its prediction, as a share of the predicted fall from the top."""
        return floats((self._values - self._predicted) / (1 + self._top - self._predicted))

    def take(self, isolated: int, unexplained: int) -> FloatArray:
        """Some points that are next in the queue, and some that most exceed their prediction."""
        excess = self.excess()
        self._unused &= ~(np.abs(excess) < 1e-3)
        chosen = []
        for order, count in ((self._queue, isolated), (np.argsort(-excess), unexplained)):
            chosen.append(order[self._unused[order]][:count])
            self._unused[chosen[-1]] = False
        return self._points[np.concatenate(chosen)]
