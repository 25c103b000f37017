"""Priors on more than one number."""

from dataclasses import dataclass

import numpy as np

from jeffreys.errors import InputError
from jeffreys.numerics.arrays import Values, common_shape, counts, finite, positive, single, unwrap
from jeffreys.phrases import Phrase, listed
from jeffreys.priors.base import Prior, literal, shown


@dataclass(frozen=True, repr=False)
class Repeated:
    """A vector of `n` independent values, each from `prior`."""

    prior: Prior
    n: int

    def __post_init__(self) -> None:
        if single("n", counts("n", self.n)) < 1:
            raise InputError("repeat needs n of at least 1.")
        object.__setattr__(self, "n", int(self.n))

    def phrase(self) -> Phrase:
        return Phrase("{n} × {law}", n=self.n, law=self.prior.phrase())

    def __repr__(self) -> str:
        return f"{self.prior!r}.repeat({self.n})"


class Dirichlet:
    """Shares that sum to one, with one concentration for each on the last axis.

    One number serves all the categories of a multinomial likelihood.
    """

    def __init__(self, concentration: Values) -> None:
        self.concentration = positive("concentration", concentration)
        if np.shape(self.concentration)[-1:] in ((0,), (1,)):
            raise InputError("Dirichlet needs a concentration for each of two or more categories.")

    def phrase(self) -> Phrase:
        sizes = np.atleast_1d(self.concentration)
        return Phrase("Dirichlet({a})", a=listed(map(shown, sizes)) if sizes.size <= 8 else "…")

    def __repr__(self) -> str:
        return f"priors.Dirichlet({literal(self.concentration)})"


class NormalInverseGamma:
    """variance ~ InverseGamma(shape, scale), and mean | variance ~ Normal(mean, variance / kappa).

    As in the scalar families, `mean` is kept as `loc` and `shape` as `alpha`.
    """

    def __init__(self, mean: Values, kappa: Values, shape: Values, scale: Values) -> None:
        self.loc = unwrap(finite("mean", mean))
        self.kappa = unwrap(positive("kappa", kappa))
        self.alpha = unwrap(positive("shape", shape))
        self.scale = unwrap(positive("scale", scale))
        self.shape = common_shape(mean=mean, kappa=kappa, shape=shape, scale=scale)

    def _given(self) -> tuple[Values, ...]:
        return self.loc, self.kappa, self.alpha, self.scale

    def phrase(self) -> Phrase:
        return Phrase("NormalInverseGamma({values})", values=listed(map(shown, self._given())))

    def __repr__(self) -> str:
        return f"priors.NormalInverseGamma({', '.join(map(literal, self._given()))})"
