"""The default scales r of the Cauchy priors on standardised effects, and their check.

The defaults are those of Rouder et al. (2012) for ANOVA and of Rouder and Morey (2012) for slopes.
"""

import math

from numpy.typing import ArrayLike

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import as_floats
from jeffreys.text import argument, tr

DEFAULT_FIXED_SCALE = 0.5
DEFAULT_RANDOM_SCALE = 1.0
DEFAULT_SLOPE_SCALE = math.sqrt(2) / 4
DEFAULT_LOGISTIC_SCALE = math.sqrt(2) / 2
POST_HOC_SCALE = math.sqrt(2) / 2
SMALLEST_SCALE, LARGEST_SCALE = 1e-6, 1e4

FIXED_SCALE_NAME = tr("scale of the fixed effects")
SLOPE_SCALE_NAME = tr("prior scale r")


def checked_scale(name: str, given: ArrayLike) -> FloatArray:
    """One scale or an array of them, within the range in which the integrals are accurate."""
    scale = as_floats(name, given)
    outside = ~((scale >= SMALLEST_SCALE) & (scale <= LARGEST_SCALE))
    if outside.any():
        raise InputError(
            tr(
                "{name} must be positive (from 1e-6 to 1e4), but is {value:.15g}.",
                name=argument(name),
                value=scale[outside][0],
            )
        )
    return scale[()]
