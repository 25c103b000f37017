"""Some linear combinations of a model's coefficients, given its g's; and constraints on them.

Given g and σ they are Normal(m, σ² V), and Q/σ² is χ² on ν degrees of freedom. A constraint
multiplies the density of g by a factor that keeps the form of `DensityParts`: it adds to the
penalty, and to Q. So the constrained model is integrated as any other, on points of its own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from jeffreys.linear.factorial.likelihood import DensityParts, Likelihood
from jeffreys.numerics.arrays import FloatArray, chunks, floats
from jeffreys.numerics.cholesky import log_determinant, lower_root
from jeffreys.numerics.special import log_t_cdf

_NUMBERS_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class Conditional:
    """At each point: the `DensityParts`, the `location` m, and a `root` R with R Rᵀ = V."""

    nu: int
    penalty: FloatArray
    residual: FloatArray
    location: FloatArray
    root: FloatArray

    @staticmethod
    def of(likelihood: Likelihood, matrix: FloatArray, points: FloatArray) -> "Conditional":
        penalty, residual = likelihood.parts(points)
        locations, roots = [], []
        for part in chunks(len(points), 1 + _NUMBERS_AT_ONCE // likelihood.cost):
            location, root = likelihood.coefficients(points[part])
            locations.append(location @ matrix.T)
            roots.append(lower_root(matrix @ root))
        root = np.concatenate(roots) / np.sqrt(residual)[:, None, None]
        return Conditional(likelihood.nu, penalty, residual, np.vstack(locations), root)

    def parts(self) -> DensityParts:
        return DensityParts(self.penalty, self.residual)

    @property
    def t(self) -> FloatArray:
        """Of the first combination."""
        return floats(self.location[:, 0] / (self.root[:, 0, 0] * np.sqrt(self.residual)))

    def with_squares(self, squares: FloatArray, penalty: FloatArray | float = 0.0) -> DensityParts:
        return DensityParts(self.penalty + penalty, self.residual + squares / self.nu)

    def at_zero(self) -> DensityParts:
        """Times the density at 0 of the combinations over σ: |2πV|^(−1/2) (1 + mᵀV⁻¹m/Q)^(−ν/2)."""
        z = np.linalg.solve(self.root, self.location[..., None])[..., 0]
        return self.with_squares(
            np.vecdot(z, z), log_determinant(self.root) + z.shape[1] * math.log(math.tau)
        )

    def positive(self) -> DensityParts:
        """Times the probability that the first combination is positive."""
        excess = np.minimum(self.t, 0) ** 2 / self.nu
        # A far tail goes into Q, as that of `at_zero` does. What is left changes slowly with g.
        rest = -2 * log_t_cdf(self.t, self.nu) - self.nu * np.log1p(excess)
        return self.with_squares(excess * self.nu * self.residual, rest)

    def within(self, basis: FloatArray, log_g: FloatArray) -> "Conditional":
        """The model in which the combinations are T φ, for the `basis` T; and φ in it.

        The last element, of both, has a flat prior. The others have Normal(0, g σ²): before, the
        combinations did, and now φ does. So φ has the precision TᵀV⁻¹T + (I − TᵀT)/g.
        """
        size, kept = basis.shape
        change = (np.eye(kept) - basis.T @ basis) * np.exp(-log_g)[:, None, None]
        columns = np.linalg.solve(self.root, basis[None])
        z = np.linalg.solve(self.root, self.location[..., None])
        factor = floats(np.linalg.cholesky(columns.mT @ columns + change))
        root = floats(np.linalg.inv(factor).mT)
        location = root @ (root.mT @ (columns.mT @ z))
        misfit = z - columns @ location
        squares = (misfit.mT @ misfit + location.mT @ change @ location)[:, 0, 0]
        parts = self.with_squares(
            squares, log_determinant(self.root) + log_determinant(factor) - (size - kept) * log_g
        )
        return replace(self, **parts._asdict(), location=location[..., 0], root=root)


# Some combinations of a likelihood's coefficients, at some points.
Given = Callable[[Likelihood, FloatArray], Conditional]


class Constrained(Likelihood):
    """A model's likelihood of its g's, with the `parts` that a constraint makes of the `given`."""

    def __init__(
        self, given: Given, parts: Callable[[Conditional], DensityParts], free: Likelihood
    ) -> None:
        vars(self).update(vars(free))  # The axes and the priors are the same.
        self._given, self._parts_of, self._free = given, parts, free

    @property
    def cost(self) -> int:
        return self._free.cost

    def parts(self, points: FloatArray) -> DensityParts:
        return self._parts_of(self._given(self._free, points))
