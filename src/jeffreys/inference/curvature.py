"""Gradients and Hessians of a batched log density, by finite differences along a frame.

A frame is a matrix F whose columns are the directions, each about one standard deviation long.
It fits the density when F F' is the inverse of minus the Hessian. Several points, with a frame and
a step each, may be stacked along leading axes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jeffreys.numerics.arrays import FloatArray, Floats, chunks, floats

LogDensity = Callable[[FloatArray], FloatArray]

# The most coordinates in one batch of points.
_MOST_NUMBERS = 2_000_000
# Above this dimension, a few random directions first test whether mixed derivatives matter.
_LARGEST_FULL_HESSIAN, _PROBES = 24, 12
# A flat or convex direction is stretched by a bounded factor, and then measured again.
_LEAST_CURVATURE = 0.02


class Derivatives(NamedTuple):
    """The log density at a point, and its slope and minus its second derivative by direction."""

    value: FloatArray
    slopes: FloatArray
    curvatures: FloatArray


def along(f: LogDensity, point: FloatArray, directions: FloatArray, step: Floats) -> Derivatives:
    """Central differences along each column of `directions`."""
    centre, step = point[..., None, :], np.asarray(step)[..., None]
    shifts = step[..., None] * directions.mT
    points = np.concatenate([centre, centre + shifts, centre - shifts], axis=-2)
    values = f(points.reshape(-1, points.shape[-1])).reshape(points.shape[:-1])
    value, up, down = np.split(values, [1, 1 + shifts.shape[-2]], axis=-1)
    with np.errstate(invalid="ignore"):
        slopes, curvatures = (up - down) / (2 * step), (2 * value - up - down) / step**2
    return Derivatives(value[..., 0], slopes, curvatures)


@np.errstate(invalid="ignore")
def hessian(
    f: LogDensity, point: FloatArray, frame: FloatArray, step: Floats, *, neglect: float = 0.01
) -> tuple[Derivatives, FloatArray]:
    """The derivatives along the frame, and minus the Hessian in the frame's coordinates.

    The mixed derivatives cost d² calls. For a large d, they stay zero if some oblique probes put
    the sum of their squares below `neglect`, and are one-sided, at half the cost, unless that is 0.
    The matrix is NaN where the density ends within a step.
    """
    size = frame.shape[-1]
    first, second = np.triu_indices(size, 1)
    if size <= _LARGEST_FULL_HESSIAN:
        oblique = np.eye(size)[:, first] + np.eye(size)[:, second]
    else:
        oblique = np.random.default_rng(size).standard_normal((size, _PROBES)) / np.sqrt(size)
    both = along(f, point, np.concatenate([frame, frame @ oblique], axis=-1), step)
    own = Derivatives(both.value, both.slopes[..., :size], both.curvatures[..., :size])
    matrix, finite = own.curvatures[..., None] * np.eye(size), np.isfinite(both.curvatures).all(-1)
    unmixed = own.curvatures @ oblique**2
    excess = both.curvatures[..., size:] - unmixed
    if size <= _LARGEST_FULL_HESSIAN:
        matrix[..., first, second] = matrix[..., second, first] = excess / 2
    else:
        # Along a random v, the mixed terms add v'Mv, whose variance is 2 |M|² / d².
        squares = size**2 / 2 * np.mean((excess / (abs(unmixed) + 1e-9)) ** 2, axis=-1)
        for at in map(tuple, np.argwhere(finite & (squares >= neglect))):
            length = float(np.broadcast_to(step, finite.shape)[at])
            known = Derivatives(*(part[at] for part in own))
            mixed = _mixed(f, point[at], length, frame[at], known, central=not neglect)
            matrix[at][first, second] = matrix[at][second, first] = mixed
    matrix[~finite] = np.nan
    return own, matrix


def _mixed(
    f: LogDensity,
    point: FloatArray,
    step: float,
    frame: FloatArray,
    known: Derivatives,
    *,
    central: bool,
) -> FloatArray:
    """Minus the mixed second derivatives at one point, for the upper triangle by rows."""
    first, second = np.triu_indices(frame.shape[1], 1)
    signs, mixed = (1, -1) if central else (1,), np.empty(len(first))
    for pairs in chunks(len(first), max(1, _MOST_NUMBERS // len(point))):
        i, j = first[pairs], second[pairs]
        shifts = step * (frame.T[i] + frame.T[j])
        rise = np.mean([f(point + sign * shifts) for sign in signs], axis=0) - known.value
        linear = np.mean(signs) * step * (known.slopes[i] + known.slopes[j])
        mixed[pairs] = (linear - rise) / step**2 - (known.curvatures[i] + known.curvatures[j]) / 2
    return mixed


def principal_axes(matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The curvatures, kept positive, and the axes of a matrix from `hessian`."""
    curvatures, axes = np.linalg.diagonal(matrix), np.eye(matrix.shape[-1])
    if np.count_nonzero(matrix) > np.count_nonzero(curvatures):
        curvatures, axes = np.linalg.eigh(matrix)
    return np.maximum(abs(curvatures), _LEAST_CURVATURE), axes


def triangular(frame: FloatArray) -> FloatArray:
    """The lower triangular frame of the same covariance, without squaring its condition."""
    lower = floats(np.linalg.qr(frame.T, mode="r")).T
    return lower * np.where(np.diag(lower) < 0, -1.0, 1.0)
