"""The measures of an effect: the scale of their default priors, and their p-values."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.numerics.checks import require
from jeffreys.text import Message, tr


class Measure(NamedTuple):
    """A measure of the effects.

    Attributes
    ----------
    scale
        The size, in its units, of a standardised mean difference of one.
    critical
        From standard errors and a one-sided p-value, the effect that has this p-value. Both the
        errors and the effect are those that the models are fitted to.
    familiar, to_familiar
        The quantity in which readers know such an effect, and the function that gives it.
    """

    label: Message
    scale: float
    critical: Callable[[FloatArray, FloatArray], FloatArray]
    familiar: Message | None = None
    to_familiar: Callable[[FloatArray], FloatArray] = floats


def _normal_critical(errors: FloatArray, p: FloatArray) -> FloatArray:
    return floats(-errors * special.ndtri(p))


def _z_critical(errors: FloatArray, p: FloatArray) -> FloatArray:
    df = 1 + errors**-2
    return floats(np.arcsinh(-special.stdtrit(df, p) / np.sqrt(df)))


def _d_critical(errors: FloatArray, p: FloatArray) -> FloatArray:
    n = 3 + 4 / errors**2
    return floats(2 * np.arcsinh(-special.stdtrit(n - 2, p) / np.sqrt(n)))


def stabilised(d: FloatArray, errors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """2 asinh(d / 2) and its standard error, which does not depend on d.

    The standard error of d itself grows with d, which would look like publication bias. This is
    twice Fisher's z, for two equal groups of n = (8 + d²) / (2s²) in all (Bartoš et al. 2023).
    """
    n = (8 + d * d) / (2 * errors**2)
    demand = tr("small enough for a standardised mean difference among more than three cases")
    require("standard_errors", errors, n > 3, demand)
    return 2 * np.arcsinh(d / 2), 2 / np.sqrt(n - 3)


def unstabilised(values: FloatArray) -> FloatArray:
    """d, from 2 asinh(d / 2)."""
    return 2 * np.sinh(values / 2)


MEASURES = {
    None: Measure(tr("as given"), 1.0, _normal_critical),
    "d": Measure(tr("standardised mean difference"), 1.0, _d_critical, Message("d"), unstabilised),
    "z": Measure(tr("Fisher's z"), 0.5, _z_critical, Message("r"), np.tanh),
    # The logistic distribution has this standard deviation (Hasselblad and Hedges 1995).
    "log-odds": Measure(
        tr("log odds ratio"), math.pi / math.sqrt(3), _normal_critical, Message("OR"), np.exp
    ),
}
