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

    The polynomial through six nodes is taken to err by its distance from that through the inner
    four. The step is halved until that is within `tolerance`; in the end x itself is evaluated,
    as it is at once for a tolerance of zero.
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
        six, four = (lagrange_weights(nodes, floats([position]), n)[0] @ values for n in (6, 4))
        if (gap := abs(six - four)) <= tolerance:
            return LogValue(six, math.hypot(gap, errors[2:4].max()))
    return function(x)
