"""Checks of the options that logistic, Poisson and log-linear models share."""

from numpy.typing import ArrayLike

from jeffreys.errors import InputError, require_choice
from jeffreys.linear.scales import SMALLEST_SCALE
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import as_floats, as_scalar, fraction, require
from jeffreys.text import argument, option, tr

LARGEST_SCALE = 100  # On a log scale, no real effect is near it.
PRIORS = ("jasp",)


def checked_scales(name: str, given: ArrayLike) -> FloatArray:
    scales = as_floats(name, given)
    demand = tr("from {low} to {high}", low=SMALLEST_SCALE, high=LARGEST_SCALE)
    require(name, scales, (scales >= SMALLEST_SCALE) & (scales <= LARGEST_SCALE), demand)
    return scales


def slope_scale(prior: str | None, scale: float | None, default: float) -> float | None:
    """The scale of the default prior, or None for JASP's prior."""
    if prior is None:
        return default if scale is None else as_scalar("scale", checked_scales("scale", scale))
    require_choice("prior", prior, PRIORS)
    refuse_beside(option("prior", prior), scale=scale)
    return None


def standard_error(rtol: float | None) -> float | None:
    return None if rtol is None else as_scalar("rtol", fraction("rtol", rtol))


def refuse_beside(chosen: object, **options: object) -> None:
    """These options would have no effect beside the `chosen` one, so each must be None."""
    for name, value in options.items():
        if value is not None:
            raise InputError(
                tr(
                    "{name} has no effect with {chosen}. Leave it out, or change that choice.",
                    name=argument(name),
                    chosen=chosen,
                )
            )
