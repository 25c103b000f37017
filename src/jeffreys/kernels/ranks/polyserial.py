"""The likelihood of a latent correlation, where one variable has few levels and the other many.

Given the fine variable's latent values and the coarse one's cut points, the rows are independent,
as in the polyserial model (Olsson, Drasgow and Dorans 1982). That likelihood is averaged over
draws of both without a correlation, so the ties of the coarse variable add no sampling error.
"""

import math

import numpy as np
from scipy import special

from jeffreys.kernels.ranks.cut_points import log_normal_mass, log_normal_pdf
from jeffreys.kernels.ranks.latent_correlation import Margin
from jeffreys.kernels.ranks.replicates import REPLICATES, log_mean
from jeffreys.numerics.arrays import FloatArray, IntArray, LogValue, floats, seeded_generator

# The latent values of all draws together.
_VALUES = 500_000


class Polyserial:
    """`fine` and `coarse` number each pair's levels from zero, without gaps."""

    def __init__(self, fine: IntArray, coarse: IntArray) -> None:
        rng, order, self.sizes = seeded_generator(None), np.argsort(coarse), np.bincount(coarse)
        count = REPLICATES * max(_VALUES // len(fine) // REPLICATES, 8)
        self.values, self.levels = Margin(fine[order]).draw(count, rng), coarse[order]
        # Each cut is the highest value of its level. The last one only bounds the highest level.
        widths = rng.dirichlet([*self.sizes[:-1], self.sizes[-1] + 1], count)
        cuts = special.ndtri(widths[:, :-1].cumsum(axis=1))
        self.cuts = np.pad(cuts, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        self.at_zero = self._log_density(0.0)

    def log_ratio(self, z: float) -> LogValue:
        """ln P(ranks | ρ = tanh z) − ln P(ranks | 0), and its standard error."""
        return log_mean((self._log_density(z) - self.at_zero).reshape(REPLICATES, -1))

    def _log_density(self, z: float) -> FloatArray:
        """Of each draw's cuts: all rows lie in their levels, and one of each level on its cut."""
        means, cuts = math.sinh(z) * self.values, math.cosh(z) * self.cuts
        low, high = (cuts[:, self.levels + side] - means for side in (0, 1))
        log_masses = log_normal_mass(low, high)
        on_cut = math.cosh(z) * np.exp(log_normal_pdf(high) - log_masses)
        rates = np.add.reduceat(on_cut, self.sizes.cumsum() - self.sizes, axis=1)[:, :-1]
        return floats(log_masses.sum(axis=1) + np.log(rates).sum(axis=1))
