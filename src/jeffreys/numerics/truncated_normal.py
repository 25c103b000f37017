"""The standard normal distribution between two bounds, also far out in a tail."""

import numpy as np
from scipy import special

from jeffreys.numerics.arrays import FloatArray, floats


def inverse_mills_ratio(x: FloatArray) -> FloatArray:
    """φ(x)/Φ(x): the mean of a standard normal variable above −x."""
    return floats(np.sqrt(2 / np.pi) / special.erfcx(-np.minimum(x, 30) / np.sqrt(2)))


def log_mass_and_quantile(
    low: FloatArray, high: FloatArray, probability: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """ln(Φ(high) − Φ(low)), and the quantile within those bounds. Upper tails are mirrored."""
    high = np.maximum(high, low)
    mirror = low > -high
    below = special.log_ndtr(np.where(mirror, -high, low))
    above = special.log_ndtr(np.where(mirror, -low, high))
    with np.errstate(divide="ignore"):
        log_mass = above + np.log(-np.expm1(np.minimum(below - above, 0)))
    share = np.where(mirror, 1 - probability, probability)
    value = special.ndtri_exp(np.logaddexp(below, log_mass + np.log(share)))
    return log_mass, np.where(mirror, -value, value)
