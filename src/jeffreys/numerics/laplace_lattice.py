"""Many smooth integrals over a few dimensions, by shifted lattice rules around their modes."""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.numerics.arrays import FloatArray, IntArray, floats
from jeffreys.numerics.special import LOG_TAU, log_sum_exp

# It takes a row for each coordinate, and the integral that each point belongs to.
LogIntegrand = Callable[[FloatArray, IntArray], FloatArray]

SHIFTS = 4
# The sizes and multipliers of Korobov lattices with the least error P₂ in four dimensions.
_LATTICES = ((251, 123), (1021, 270), (2039, 817), (4093, 1238), (16381, 6586))
# The degrees of freedom and the scale of the proposal, in standard deviations at the mode.
_DF, _WIDTH = 8, 1.4
_MOST_STEPS = 60
_DIFFERENCE = 0.05  # The step of finite differences, in standard deviations.
_LENGTHS = np.array([0, 0.01, 0.05, 0.2, 0.5, 1, 2.5])
_LEAST_CURVATURE = 0.1
_SETTLED = 0.01
_NEGLIGIBLE = 10.0


class Modes(NamedTuple):
    """A row for each search. Each frame F has F Fᵀ near the inverse of the negative Hessian."""

    points: FloatArray
    frames: FloatArray
    heights: FloatArray


def _around(
    log_f: LogIntegrand, owners: IntArray, points: FloatArray, offsets: FloatArray
) -> FloatArray:
    """`offsets` has the axes (owner, coordinate, offset)."""
    theta = np.moveaxis(points[:, :, None] + offsets, 1, 0).reshape(points.shape[1], -1)
    return log_f(theta, np.repeat(owners, offsets.shape[-1])).reshape(len(owners), -1)


def modes(log_f: LogIntegrand, starts: FloatArray, spreads: FloatArray) -> Modes:
    """Newton's method from each start, with differences taken in the frame of the last step."""
    count, size = starts.shape
    points, frames, heights = starts.copy(), spreads[:, :, None] * np.eye(size), np.empty(count)
    i, j = np.transpose(list(combinations(range(size), 2)))
    axes = np.eye(size)
    half = _DIFFERENCE * np.hstack([axes, axes[:, i] + axes[:, j]])
    stencil = np.hstack([np.zeros((size, 1)), half, -half])
    active = np.arange(count)
    for _ in range(_MOST_STEPS):
        values = _around(log_f, active, points[active], frames[active] @ stencil)
        up, down = np.split(np.nan_to_num(values[:, 1:] - values[:, :1], neginf=-1e6), 2, axis=1)
        slope, bends = (up - down)[:, :size] / (2 * _DIFFERENCE), -(up + down) / _DIFFERENCE**2
        hessian = bends[:, :size, None] * axes
        hessian[:, j, i] = (bends[:, size:] - bends[:, i] - bends[:, j]) / 2
        curvatures, vectors = np.linalg.eigh(np.nan_to_num(hessian, posinf=1e9, neginf=-1e9))
        whiten = vectors / np.sqrt(np.maximum(abs(curvatures), _LEAST_CURVATURE))[:, None]
        frames[active] = frames[active] @ whiten
        steps = frames[active] @ (whiten.mT @ slope[:, :, None]) * _LENGTHS
        trials = _around(log_f, active, points[active], steps)
        points[active] += steps[np.arange(active.size), :, trials.argmax(axis=1)]
        heights[active] = trials.max(axis=1)
        reframed = np.any(abs(np.log(abs(curvatures))) > 1.5, axis=1)
        active = active[(heights[active] - trials[:, 0] > _SETTLED) | reframed]
        if not active.size:
            break
    return Modes(points, frames, heights)


@cache
def _rule(level: int, dimensions: int) -> FloatArray:
    """Shifted lattices, mapped to Student's t in each coordinate.

    Under such heavy tails the integrand vanishes on the cube's faces, so it is periodic.
    """
    size, multiplier = _LATTICES[level]
    generator = np.array([pow(multiplier, power, size) for power in range(dimensions)])
    shifts = np.random.default_rng(0).random((dimensions, SHIFTS, 1))
    p = (generator[:, None, None] * np.arange(size) / size + shifts).reshape(dimensions, -1) % 1
    return floats(_WIDTH * special.stdtrit(_DF, p))


def _log_proposal(z: FloatArray) -> FloatArray:
    """Up to a constant. The coordinates are on the last axis but one."""
    return floats(-(_DF + 1) / 2 * np.log(np.prod(1 + (z / _WIDTH) ** 2 / _DF, axis=-2)))


def log_integrals(
    log_f: LogIntegrand, starts: FloatArray, spreads: FloatArray, level: int
) -> FloatArray:
    """ln ∫ exp(log_f), with a row for each shift of the lattice and a column for each integral.

    `starts` has the axes (integral, start, coordinate). Each distinct mode that they lead to gets
    the whole rule, weighted by the balance heuristic of multiple importance sampling.
    """
    count, tries, size = starts.shape
    found = modes(
        lambda theta, search: log_f(theta, search // tries),
        starts.reshape(-1, size),
        np.tile(spreads, (count * tries, 1)),
    )
    # A triangular frame changes smoothly from one integral to the next; eigenvectors do not.
    upper = np.linalg.qr(found.frames.mT, mode="r")
    lower = (upper * np.sign(np.diagonal(upper, axis1=1, axis2=2))[:, :, None]).mT
    inverse = np.linalg.inv(lower)
    log_volume = np.log(np.diagonal(lower, axis1=1, axis2=2)).sum(axis=1)
    rule, logs = _rule(level, size), np.empty((SHIFTS, count))
    for integral, searches in enumerate(np.arange(count * tries).reshape(count, tries)):
        kept: list[int] = []
        for k in searches[np.argsort(-found.heights[searches])]:
            distances = (inverse[m] @ (found.points[k] - found.points[m]) for m in kept)
            mass = found.heights[[k, *kept]] + log_volume[[k, *kept]]
            if not mass[0] < mass.max() - _NEGLIGIBLE and all(d @ d > 1 for d in distances):
                kept.append(k)
        theta = np.hstack([found.points[k, :, None] + lower[k] @ rule for k in kept])
        z = inverse[kept] @ (theta - found.points[kept, :, None])
        proposals = _log_proposal(z) - log_volume[kept, None]
        weights = log_f(theta, np.full(theta.shape[1], integral)) - np.logaddexp.reduce(proposals)
        logs[:, integral] = log_sum_exp(weights.reshape(len(kept), SHIFTS, -1), axis=(0, 2))
    # Each shift is scaled so that it integrates a normal density exactly.
    of_normal = -np.sum(rule**2 + LOG_TAU, axis=0) / 2 - _log_proposal(rule)
    return logs - log_sum_exp(of_normal.reshape(SHIFTS, -1), axis=1)[:, None]
