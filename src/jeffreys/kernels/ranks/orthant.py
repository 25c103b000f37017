"""The likelihood of a latent correlation, as a normal probability under order constraints.

Expectation propagation replaces each constraint by a normal factor (Minka 2001). Sequential Monte
Carlo then draws the latent values from the lowest to the highest, each under its exact constraints,
while the factors stand in for those still to come (Lindsten, Helske and Vihola 2018). The estimate
is unbiased, and stays precise up to a perfect order. Its cost grows as n³.

A tie gets one more variable, its cut: its highest member plus an exponential draw. The factors tie
the members of both neighbouring levels to that cut, which keeps their number linear in n.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.kernels.ranks.replicates import REPLICATES, effective_share, log_mean, resampled
from jeffreys.numerics.arrays import FloatArray, IntArray, LogValue, floats, seeded_generator
from jeffreys.numerics.special import log_sum_exp
from jeffreys.numerics.truncated_normal import inverse_mills_ratio, log_mass_and_quantile

# In place of a variable's index, where there is no bound.
_NONE = -1
_MOST_STEPS, _DAMPING = 60, 0.7
# The latent pairs of all particles together.
_PARTICLE_PAIRS = 100_000
# These three change only the variance, which is least near these values. Gaps have longer tails
# than normal factors, which therefore keep only a share of their precision.
_KEPT, _KEPT_IN_TIES, _RATE_FACTOR = 0.7, 1 / 3, 1.3


class _Variable(NamedTuple):
    """A row's latent value, or a tie's cut. Its bounds are earlier variables.

    `first` marks where a level starts, and `guess` is a rough value.
    """

    margin: int
    row: int
    lower: int
    upper: int
    first: bool
    guess: float


def _variables(x: IntArray, y: IntArray) -> list[_Variable]:
    """Both margins in turn, by rank. A tie's cut comes before its members."""
    n, variables = len(x), list[_Variable]()
    orders, sizes = (np.lexsort((y, x)), np.lexsort((x, y))), (np.bincount(x), np.bincount(y))
    lower, top, ends = [_NONE] * 2, [_NONE] * 2, [0, 0]
    for rank in range(n):
        for margin, levels in enumerate((x, y)):
            row = orders[margin][rank]
            size = sizes[margin][levels[row]]
            if first := rank == ends[margin]:
                ends[margin] += size
                lower[margin], top[margin] = top[margin], len(variables)
                if size > 1 and ends[margin] < n:
                    guess = special.ndtri(ends[margin] / n)
                    variables.append(_Variable(margin, _NONE, lower[margin], _NONE, first, guess))
            upper = top[margin] if size > 1 and ends[margin] < n else _NONE
            guess = special.ndtri((ends[margin] - size / 2) / n)
            variables.append(_Variable(margin, row, lower[margin], upper, first, guess))
    return variables


class Orthant:
    """`x` and `y` number each pair's levels from zero, without gaps, and correlate positively."""

    def __init__(self, x: IntArray, y: IntArray) -> None:
        self.n, self.variables, self.rng = len(x), _variables(x, y), seeded_generator(None)
        margins, rows, lower, upper, _, guess = map(np.array, zip(*self.variables, strict=True))
        own, self.cuts = np.arange(len(rows)), rows == _NONE
        self.pairs = np.lexsort((rows, margins, self.cuts))[: 2 * self.n].reshape(2, -1)
        # A gap is `above` less `below`. Row 0 has each variable's lower gap, and row 1 its upper.
        self.above, self.below = np.array([own, upper]), np.array([lower, own])
        self.bounded = np.array([lower, upper]) != _NONE
        gaps = np.where(self.bounded, guess[self.above] - guess[self.below], np.inf)
        self.first_rates, self.last_z = 1 / gaps, math.inf
        counts = np.concatenate([np.bincount(x), np.bincount(y)])
        self.log_null = special.gammaln(counts + 1).sum() - 2 * math.lgamma(self.n + 1)

    def log_ratio(self, z: float) -> LogValue:
        """ln P(ranks | ρ = tanh z) − ln P(ranks | 0), and its standard error."""
        self._propagate(z)
        precision, shift = self._normal(z)
        # Row t of this triangle gives variable t's distribution, given those before it.
        triangle = np.linalg.cholesky(precision[::-1, ::-1], upper=True)[::-1, ::-1]
        offsets = np.linalg.solve(triangle.T, shift)
        constant = offsets @ offsets / 2 + self.n * math.log(math.cosh(z))
        constant += self.cuts.sum() * math.log(2 * math.pi) / 2 - self.log_null
        value = log_mean(self._log_weights(floats(triangle), floats(offsets)))
        return LogValue(value.log + constant, value.error)

    def _normal(self, z: float) -> tuple[FloatArray, FloatArray]:
        """The precision and shift of the latent values' density times the factors."""
        size, (x, y) = len(self.variables), self.pairs
        above, below, own, shift = (
            part[self.bounded] for part in (self.above, self.below, self.precision, self.shift)
        )
        precision = np.diag(floats(np.bincount(np.append(above, below), np.append(own, own), size)))
        precision[above, below] = precision[below, above] = -own
        precision[self.pairs, self.pairs] += math.cosh(z) ** 2
        precision[x, y] = precision[y, x] = -math.sinh(z) * math.cosh(z)
        return precision, floats(np.bincount(above, shift, size) - np.bincount(below, shift, size))

    def _propagate(self, z: float) -> None:
        """Fit each factor so that its gap has the mean and variance of the exact constraint."""
        if abs(z - self.last_z) > 1:
            # A gap g has the factor exp(shift g − precision g² / 2). A nearby z is a better start.
            self.precision, self.shift = self.first_rates**2, 2 * self.first_rates
        above, below, self.last_z = self.above, self.below, z
        for _ in range(_MOST_STEPS):
            precision, shift = self._normal(z)
            covariance = np.linalg.inv(precision)
            means = covariance @ shift
            mean = means[above] - means[below]
            variance = covariance[above, above] + covariance[below, below]
            variance -= 2 * covariance[above, below]
            sd = (1 / variance - self.precision) ** -0.5
            centre = (mean / variance - self.shift) * sd
            hazard = inverse_mills_ratio(centre)
            wanted, spread = sd * (centre + hazard), sd**2 * (1 - hazard * (centre + hazard))
            own, shifts = 1 / spread - sd**-2, wanted / spread - centre / sd
            # The exponential draw's rate is about inverse to the tie's width.
            own[0, self.cuts], shifts[0, self.cuts] = 0, -1 / mean[0, self.cuts]
            self.precision += _DAMPING * np.where(self.bounded, own - self.precision, 0)
            self.shift += _DAMPING * np.where(self.bounded, shifts - self.shift, 0)
            self.rates = np.where(self.cuts, 0, _RATE_FACTOR * hazard[0] / sd[0])
            if ((wanted - mean) ** 2 / variance)[self.bounded & ~self.cuts].max() < 0.003:
                break
        lost = self.precision * (1 - np.where(self.bounded[1], _KEPT_IN_TIES, _KEPT))
        self.precision, self.shift = self.precision - lost, self.shift - lost * mean

    def _log_weights(self, triangle: FloatArray, offsets: FloatArray) -> FloatArray:
        """Of independent populations, a row for each."""
        size = int(np.clip(_PARTICLE_PAIRS / self.n / REPLICATES, 16, 1024))
        values, logs = np.zeros((len(offsets), REPLICATES * size)), np.zeros(REPLICATES * size)
        # For each margin, the highest value so far, and the highest of the level below.
        highest, floor = np.full((2, 2, len(logs)), -np.inf)
        for t, (margin, row, lower, upper, first, _) in enumerate(self.variables):
            if first:
                floor[margin] = highest[margin]
            mean = (offsets[t] - triangle[t, :t] @ values[:t]) / triangle[t, t]
            # Divide the factors of this variable's own gaps out of its normal distribution.
            sd = (triangle[t, t] ** 2 - self.precision[:, t].sum()) ** -0.5
            slope = np.zeros(len(logs))
            for side, (bound, sign) in enumerate(((lower, 1), (upper, -1))):
                if bound != _NONE:
                    gap, own = sign * (mean - values[bound]), self.precision[side, t]
                    logs -= gap * (self.shift[side, t] - own * gap / 2)
                    slope += sign * (self.shift[side, t] - own * gap)
            mean -= slope * sd**2
            logs += (slope * sd) ** 2 / 2 + math.log(sd)
            high = np.inf if upper == _NONE else values[upper]
            ends = (floor[margin] - mean) / sd, (high - mean) / sd
            log_mass, draws = log_mass_and_quantile(*ends, self.rng.random(len(logs)))
            values[t] = mean + sd * draws
            logs += log_mass
            # The density of a cut's exponential draw, whose rate the next level's members share.
            if row == _NONE:
                logs += math.log(self.rates[self.below[0] == t].sum())
            else:
                highest[margin] = np.maximum(highest[margin], values[t])
                if lower != _NONE and self.cuts[lower]:
                    logs -= self.rates[t] * (values[lower] - floor[margin])
            if effective_share(logs) < 0.5:
                by_population = logs.reshape(REPLICATES, size)
                chosen = resampled(by_population, self.rng)
                for state in (values[: t + 1], highest, floor):
                    state[:] = state.take(chosen, axis=1)
                by_population[:] = log_sum_exp(by_population, axis=1)[:, None] - math.log(size)
        return logs.reshape(REPLICATES, size)
