"""A smooth function that is costly and has a sampling error, interpolated between few values."""

import math
from collections.abc import Callable

import numpy as np

from jeffreys.numerics.arrays import LogValue, floats
from jeffreys.numerics.lagrange import lagrange_weights

_STEPS = (1, 1 / 2, 1 / 4)
_STENCIL = np.arange(-2.0, 4.0)


def interpolate(function: Callable[[float], LogValue], x: float, tolerance: float) -> LogValue:
    """The value at x, from those at the nearest multiples of a step. `function` should cache them.

    The polynomial through six nodes is taken to err by its distance from that through the inner
    four. The step is halved until that is within `tolerance`; in the end x itself is evaluated.
    """
    for step in _STEPS:
        if (position := x / step).is_integer():
            break
        nodes = floats(math.floor(position) + _STENCIL)
        values, errors = np.transpose([function(float(step * node)) for node in nodes])
        six, four = (lagrange_weights(nodes, floats([position]), n)[0] @ values for n in (6, 4))
        if (gap := abs(six - four)) <= tolerance:
            return LogValue(six, math.hypot(gap, errors[2:4].max()))
    return function(x)
