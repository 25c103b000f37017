"""Studies that report t values, by their exact likelihood.

With effective size n and true effect δ, t is noncentral t with parameter δ √n (Rouder and Morey
2011). If δ ~ Normal(μ, τ²) and c = √(1 + nτ²), then t / c is noncentral t with parameter μ √n / c.
"""

from dataclasses import dataclass

import numpy as np

from jeffreys.kernels.meta.model import Likelihood
from jeffreys.kernels.noncentral import likelihood_ratio
from jeffreys.numerics.arrays import FloatArray, LogValue, chunks

_IN_CACHE = 2**15
# The error of one study's log likelihood.
_ERROR = 1e-12


@dataclass(frozen=True, eq=False)
class TValues(Likelihood):
    """`effects` and `errors` are the normal approximation, which only guides the quadrature."""

    t: FloatArray
    df: FloatArray
    n: FloatArray

    def log(self, mu: FloatArray, tau: FloatArray, level: int) -> LogValue:
        """Relative to μ = τ = 0."""
        logs, t, df = np.empty(len(mu)), self.t, self.df
        for part in chunks(len(mu), 1 + _IN_CACHE // len(t)):
            c = np.sqrt(1 + self.n * tau[part, None] ** 2)
            central = (df + 1) / 2 * np.log((df + t * t) / (df + (t / c) ** 2)) - np.log(c)
            noncentral = likelihood_ratio(t / c, df, self.n)(mu[part, None] / c)
            logs[part] = np.sum(central + noncentral, axis=1)
        return LogValue(logs, np.full(len(mu), _ERROR * len(t)))
