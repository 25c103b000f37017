"""The likelihood of a latent correlation, interpolated between estimates at a few values."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from jeffreys.kernels.ranks import polychoric
from jeffreys.kernels.ranks.orthant import Orthant
from jeffreys.kernels.ranks.piecewise import PiecewiseCurve, basis
from jeffreys.kernels.ranks.polyserial import Polyserial
from jeffreys.numerics.arrays import FloatArray, IntArray, LogValue, floats

# Beyond this Fisher's z, the likelihood of a few hundred pairs has ceased to rise.
_LARGEST_Z = 12.0
_MOST_NODES = 25
# The orthant's dense matrices take about two seconds at this many pairs.
_MOST_PAIRS = 400
# The polyserial average needs rows, in all and for each coarse level; fine levels; and no strong z.
_FEWEST_ROWS, _ROWS_PER_LEVEL, _FINE_LEVELS, _STRONG_Z = 100, 8, 20, 1.5
# It serves up to the first standard error where the orthant suits, and else up to the second.
_POLYSERIAL_ERRORS = 0.05, 0.15
# With so little reliability and so small a Fisher's z, tempering is more precise than the orthant.
_COARSE, _MODERATE_Z = 0.95, 1.2


def sampled_curve(x: IntArray, y: IntArray) -> PiecewiseCurve | None:
    """ln L(z) − ln L(0) in Fisher's z, or None where neither method suits."""
    n, (centre, reliability) = len(x), _rough_z(x, y)
    # Narrow pieces need few nodes: the first spans about five standard deviations on each side.
    sd = 0.65 / math.sqrt(n * reliability)
    orthant_suits = n <= _MOST_PAIRS and (reliability > _COARSE or abs(centre) > _MODERATE_Z)
    fine, coarse = (x, y) if x.max() > y.max() else (y, x)
    enough_rows = n >= max(_FEWEST_ROWS, _ROWS_PER_LEVEL * (coarse.max() + 1))
    if enough_rows and fine.max() >= _FINE_LEVELS and abs(centre) < _STRONG_Z:
        average = Polyserial(fine, coarse).log_ratio
        if average(centre).error < _POLYSERIAL_ERRORS[not orthant_suits]:
            return PiecewiseCurve(partial(_piece, average), centre, sd, polychoric.LARGEST_Z)
    if not orthant_suits:
        return None
    sign = math.copysign(1, centre)
    orthant = Orthant(x, y if sign > 0 else y.max() - y)
    piece = partial(_piece, lambda z: orthant.log_ratio(sign * z))
    return PiecewiseCurve(piece, centre, sd, _LARGEST_Z, flat=(True, True))


def _rough_z(x: IntArray, y: IntArray) -> tuple[float, float]:
    """Fisher's z of the normal scores, corrected for attenuation by ties; and their reliability."""
    n = len(x)
    scores = special.ndtri((np.arange(n) + 0.5) / n)
    a, b = ((np.bincount(np.sort(v), scores) / np.bincount(v))[v] for v in (x, y))
    r, reliability = np.corrcoef(a, b)[0, 1], a.var() * b.var() / scores.var() ** 2
    most = min(max(abs(r), 0.95), 1 - n**-2.0)
    return math.atanh(np.clip(r / reliability**0.5, -most, most)), reliability


def _piece(
    log_ratio: Callable[[float], LogValue], low: float, high: float
) -> tuple[FloatArray, float]:
    """Estimates at Chebyshev nodes until they fit; and three standard errors plus the misfit."""

    def at(shares: FloatArray) -> FloatArray:
        return floats([log_ratio(z) for z in low + (high - low) * shares])

    found = at(basis(7).shares)
    while True:
        values, errors = found.T
        misfit = float(basis(len(values)).misfit(values))
        if misfit < 2 * errors.mean() or len(values) >= _MOST_NODES:
            noise = math.sqrt(np.average(errors**2, weights=special.softmax(values)))
            return values, 3 * noise + misfit
        between = at(basis(2 * len(values) - 1).shares[1::2])
        found = np.insert(found, np.arange(1, len(values)), between, axis=0)
