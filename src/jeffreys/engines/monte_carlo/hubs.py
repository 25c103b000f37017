"""Which coordinates drive the others, read from how each one's move changes the curvatures."""

from typing import NamedTuple

import numpy as np

from jeffreys.engines.curvature import LogDensity, along
from jeffreys.numerics.arrays import FloatArray, IntArray

_WITNESSES = 48
_MOST_HUBS = 8


class Roles(NamedTuple):
    """The coordinates, drivers first. The first `hubs` set the spread of several others."""

    order: IntArray
    hubs: int
    moves: FloatArray


def roles(f: LogDensity, point: FloatArray, spread: FloatArray, sds: FloatArray | None) -> Roles:
    """Move each coordinate by its `sds`, or by its conditional one, from a high point."""
    size, scales = len(point), spread
    for _ in range(3):
        curvatures = abs(along(f, point, np.diag(scales), 0.02).curvatures)
        scales = np.fmin(np.fmax(scales / np.sqrt(curvatures + 1e-300), 1e-4 * scales), spread)
    moves = scales if sds is None else np.minimum(sds, spread)
    witnesses = np.unique(np.linspace(0, size - 1, _WITNESSES).astype(int))
    axes = np.diag(scales)
    before = along(f, point, axes, 0.1).curvatures
    own, others, driven = np.zeros((3, size))
    for index in range(size):
        seen = np.append(index, witnesses[witnesses != index])
        moved = point + moves * (np.arange(size) == index)
        after = along(f, moved, axes[:, seen], 0.1).curvatures
        changes = np.nan_to_num((after - before[seen]) / (abs(after) + abs(before[seen]) + 1e-6))
        own[index], rest = changes[0] ** 2, changes[1:] ** 2
        others[index] = rest.sum() * size / len(witnesses)
        driven[index] = rest.sum() ** 2 / (np.sum(rest**2) + 1e-300)
    strength = np.where(driven > 1.4, others, 0.0)
    strong = strength > max(0.02, 4 * np.quantile(strength, 0.4), strength.max() / 30)
    order = np.lexsort((-np.round(2 * own + others, 6), -strength * strong))
    return Roles(order, min(int(strong.sum()), _MOST_HUBS, size - 1), moves[order])
