"""A search for narrow spikes that stand on a broad peak.

In d dimensions the draws of a peak lie about √d standard deviations from its mode, and never meet
a spike that stands nearer. So the density is evaluated along lines through the mode. Their high
differences nearly vanish on a smooth peak, and so reveal a spike that adds only a millionth to it.
"""

from typing import NamedTuple

import numpy as np

from jeffreys.inference.curvature import LogDensity
from jeffreys.inference.modes import Mode
from jeffreys.inference.monte_carlo.weights import resampled
from jeffreys.numerics.arrays import FloatArray, floats

# The distance between the points of a line, in standard deviations, and the differences' order.
_STEP, _ORDER = 1 / 3, 8
# Lines in one batch; and for each dimension, in a move towards a rough place.
_LINES, _LINES_PER_DIMENSION = 128, 10
_FOLLOWED, _MOST_MOVES, _MOST_SPIKES = 2, 6, 6
_LEAST_EXCESS = 0.3
# Differences count only where the log density is within this, plus the dimension, of the mode's.
_DEPTH = 12
# The steps of a Kronecker sequence on the unit square: powers of the root of x³ = x + 1.
_LATTICE, _LATTICE_DIMENSION = 1.324717957244746 ** np.array([-1, -2]), 3


class _Scan(NamedTuple):
    """Of some lines: the `highest` point against the peak's shape, and the `roughest` one.

    `excess` is by how much the first one's log density is too high. The second one is in the
    mode's standard scores, and `roughness` is the size of the difference about it.
    """

    mode: Mode
    excess: float
    highest: FloatArray
    roughness: float
    roughest: FloatArray


def find_spikes(
    f: LogDensity, modes: list[Mode], calls: float, rng: np.random.Generator
) -> FloatArray:
    """Points (rows) inside the peaks where the density is much higher than a normal one."""
    size = len(modes[0].point)
    # The lines' share of a far shell falls steeply with d, so they are long only for a small d.
    reach = min(max(24 / size, 2.5), size**0.5 + 2)
    count = 1 + int(calls / _LINES / len(_offsets(reach)))
    owners = resampled(np.array([mode.log_mass for mode in modes]), count, rng)
    batches = np.split(_directions(count * _LINES, size, rng), count)
    scans = [
        _scan(f, modes[index], np.zeros(size), reach, directions, rng)
        for index, directions in zip(owners, batches, strict=True)
    ]
    for scan in sorted(scans, key=lambda scan: -scan.roughness)[:_FOLLOWED]:
        for _ in range(_MOST_MOVES):
            before, lines = scan.roughness, min(_LINES_PER_DIMENSION * size, _LINES)
            directions = _directions(lines, size, rng)
            scan = _scan(f, scan.mode, scan.roughest, 1.0, directions, rng)
            scans.append(scan)
            if scan.excess > _LEAST_EXCESS or scan.roughness < 2 * before:
                break
    best = sorted(scans, key=lambda scan: -scan.excess)[:_MOST_SPIKES]
    points = [scan.highest for scan in best if scan.excess > _LEAST_EXCESS]
    return floats(np.reshape(points, (-1, size)))


def _offsets(reach: float) -> FloatArray:
    steps = round(reach / _STEP) + _ORDER // 2
    return floats(_STEP * np.arange(-steps, steps))


def _directions(count: int, size: int, rng: np.random.Generator) -> FloatArray:
    """Unit vectors as rows. In up to three dimensions, each run of them is evenly spread."""
    if size > _LATTICE_DIMENSION:
        vectors = rng.standard_normal((count, size))
    else:
        # On a sphere, height and longitude are uniform and independent.
        height, turn = (rng.random((2, 1)) + np.outer(_LATTICE, np.arange(count))) % 1
        around = np.sqrt(1 - height**2) * np.exp(2j * np.pi * turn)
        vectors = np.column_stack([around.real, around.imag, height])[:, :size]
    return floats(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _scan(
    f: LogDensity,
    mode: Mode,
    centre: FloatArray,
    reach: float,
    directions: FloatArray,
    rng: np.random.Generator,
) -> _Scan:
    """Along lines through `centre`. It and the `directions` are in the mode's standard scores."""
    t = _offsets(reach) + _STEP * rng.random((len(directions), 1))
    points = t[..., None] * (directions @ mode.frame.T)[:, None]
    points += mode.point + mode.frame @ centre
    logs = f(points.reshape(t.size, -1)).reshape(t.shape)
    squares = centre @ centre + t * (t + 2 * (directions @ centre)[:, None])
    # A peak with heavy tails may fall much more slowly than its curvature says.
    excess = logs - mode.log_density + squares / 8
    roughness = np.nan_to_num(abs(np.diff(logs, _ORDER)), posinf=0)
    # Far below a curved peak the density is rough everywhere, and a spike stands out by itself.
    middle = slice(_ORDER // 2, -_ORDER // 2)
    roughness *= logs[:, middle] > mode.log_density - _DEPTH - len(centre)
    line, first = np.unravel_index(roughness.argmax(), roughness.shape)
    highest = points.reshape(t.size, -1)[excess.argmax()].copy()
    roughest = centre + t[line, first + _ORDER // 2] * directions[line]
    return _Scan(mode, excess.max(), highest, roughness.max(), roughest)
