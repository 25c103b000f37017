"""A smooth function that is costly and has a sampling error, interpolated between few values."""

import math
from collections.abc import Callable

import numpy as np

from jeffreys.numerics.arrays import FloatArray, LogValue, floats
from jeffreys.numerics.lagrange import lagrange_weights
from jeffreys.progress import still_working

_STEPS = (1, 1 / 2, 1 / 4)
_STENCIL = np.arange(-2.0, 4.0)


def interpolate(function: Callable[[float], LogValue], x: FloatArray, tolerance: float) -> LogValue:
    """The values at x, from those at the nearest multiples of a step. `function` should cache them.

    The polynomial through six nodes is taken to err by as much as a cubic may: 3/128 of the larger
    fourth difference. The step is halved until that is within `tolerance`; in the end x itself is
    evaluated, as it is at once for a tolerance of zero.
    """
    found = [_at(function, one, tolerance) for one in np.ravel(x).round(12).tolist()]
    return LogValue(*np.reshape(np.transpose(found), (2, *np.shape(x))))


def _at(function: Callable[[float], LogValue], x: float, tolerance: float) -> LogValue:
    still_working()
    for step in _STEPS if tolerance else ():
        if (position := x / step).is_integer():
            break
        nodes = floats(math.floor(position) + _STENCIL)
        values, errors = np.transpose([function(float(step * node)) for node in nodes])
        if (bound := 3 / 128 * np.abs(np.diff(values, 4)).max()) <= tolerance:
            value = lagrange_weights(nodes, floats([position]), len(nodes))[0] @ values
            return LogValue(value, math.hypot(bound, errors[2:4].max()))
    return function(x)
