"""The search for the size of sample whose value most exceeds its cost, by branch and bound.

The value never falls as the size grows. So no size between two known ones can gain more than the
larger one's value, less the smaller one's cost. Where the value is smooth, a polynomial through the
nearest known sizes gives a much lower bound, and spares most evaluations.
"""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Self

import numpy as np

from jeffreys.numerics.arrays import FloatArray, Floats

# The best size is found to the unit below 10,000, and to this share of itself above.
_RESOLUTION = 1e-4
# A simulated value is too uncertain to tell sizes apart that are closer than this.
_SIMULATED_RESOLUTION = 0.2
# Below this size, few outcomes are possible, and a value is never taken to be smooth.
_FIRST_SMOOTH = 8
_GROWTH, _STENCIL, _CANDIDATES, _SAFETY = 4, 6, 100, 8


class SampleValue(float):
    """A number with its `error`, which is a standard error where `method` is "monte-carlo"."""

    error: float
    method: str

    @classmethod
    def of(cls, value: Floats, error: Floats, method: str) -> Self:
        made = cls(max(float(value), 0.0))
        made.error, made.method = float(error), method
        return made


NO_SAMPLE = SampleValue.of(0, 0, "conjugate")


def search_sizes(
    value: Callable[[float], SampleValue], cost: float, bound: float, largest: int, *, smooth: bool
) -> dict[int, SampleValue]:
    """The values of the sizes that it takes to find the best. None can exceed `bound`."""
    values = {0: NO_SAMPLE}

    def net(size: int) -> float:
        return values[size] - cost * size

    size = 0
    while size < (limit := int(min((bound - max(map(net, values))) / cost, largest))):
        size = min(max(1, _GROWTH * size), limit)
        values[size] = value(size)
    resolution = _SIMULATED_RESOLUTION if values[size].method == "monte-carlo" else _RESOLUTION
    while True:
        values = dict(sorted(values.items()))
        best = max(values, key=net)
        promising: list[tuple[float, int]] = []
        slack = _SAFETY * _roughness(values) if smooth else 0.0
        for low, high in pairwise(values):
            gain, size = values[high] - cost * (low + 1), (low + high) // 2
            if high - low <= max(1, resolution * high) or gain <= net(best):
                continue
            if smooth and low >= _FIRST_SMOOTH:
                step = max(1, int(resolution * high / 2))
                sizes = np.geomspace(low + step, high - step, _CANDIDATES).round()
                estimate, error = _interpolated(values, sizes)
                gains = np.minimum(estimate + error + slack, values[high]) - cost * sizes
                gain, size = gains.max(), int(sizes[gains.argmax()])
            # The best size's neighbours are always tried: they show if the value is not smooth.
            if best in (low, high) or gain > net(best) + smooth * values[best].error:
                promising.append((gain, size))
        if not promising:
            return values
        size = max(promising)[1]
        values[size] = value(size)


def _roughness(values: Mapping[int, SampleValue]) -> float:
    """How far a size beside another lies off the curve through the rest, beyond its error."""
    misfits = [0.0]
    for size in (size for size in values if size > _FIRST_SMOOTH and size - 1 in values):
        others = {key: value for key, value in values.items() if key != size}
        (estimate,), _ = _interpolated(others, np.array([size], float))
        misfits.append(abs(values[size] - estimate) - values[size].error)
    return max(misfits)


def _interpolated(values: Mapping[int, float], sizes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Newton's interpolation in ln(1 + size), and twice its last two terms as its error."""
    known, x = np.log1p(list(values)), np.log1p(sizes)
    nearest: list[int] = []
    for index in np.argsort(np.abs(known - x.mean())).tolist():
        # Nodes that nearly coincide would magnify the values' errors.
        if np.all(np.abs(known[nearest] - known[index]) > np.ptp(x) / 8):
            nearest.append(index)
        if len(nearest) == _STENCIL:
            break
    nodes, differences = known[nearest], np.array(list(values.values()))[nearest]
    terms, product = [], np.ones(x.size)
    for k, node in enumerate(nodes, 1):
        terms.append(differences[0] * product)
        product = product * (x - node)
        differences = np.diff(differences) / (nodes[k:] - nodes[:-k])
    return np.sum(terms, axis=0), 2 * np.abs(terms[-2:]).sum(axis=0)
