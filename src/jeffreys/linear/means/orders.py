"""The evidence of a model whose means meet linear inequalities, in any design.

Given the g's, the inequalities have a multivariate t probability. Where the data contradict them,
it falls as (1 + D/Q)^(−ν/2), for the squared distance D from their cone. An approximation with that
factor joins the likelihood, which moves the g's and σ to the constrained mode. The rest of the
probability is near one, and is averaged over Sobol points in the g's, σ and the means' gaps.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.errors import AccuracyError
from jeffreys.kernels.orders.correlated import Cone
from jeffreys.linear.factorial.importance import SHIFTS
from jeffreys.linear.factorial.likelihood import DensityParts, Likelihood
from jeffreys.linear.factorial.mixture import MixtureProposal
from jeffreys.linear.factorial.modes import first_mode
from jeffreys.linear.means.conditional import Conditional, Constrained, Given
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.sobol import ShiftedSobol
from jeffreys.numerics.special import log_sum_exp
from jeffreys.progress import progress
from jeffreys.text import option, tr

# For each shift.
_FIRST_POINTS, _POINTS_AT_ONCE, _MOST_POINTS = 128, 256, 2**15
# With a comma, steps outnumber the gaps and the weights vary more, so a point gets several draws.
_REPEATS = 8


class _Sample(NamedTuple):
    """The points' log weights, and by repeat the rest of the probability; and the first repeat.

    `spare` has one more uniform number for each element of x.
    """

    log_weights: FloatArray
    log_rest: FloatArray
    given: Conditional
    sigma: FloatArray
    pivots: FloatArray
    spare: FloatArray


class Approximation:
    """To the probability that `rows` @ x > 0, for the x that is `given`."""

    def __init__(self, free: Likelihood, given: Given, rows: FloatArray) -> None:
        self.mode = first_mode(Constrained(given, Conditional.parts, free))
        for _ in range(2):  # The cone is arranged at the free mode, and again at its own.
            typical = given(free, self.mode[None])
            sigma = np.sqrt(typical.residual[0])
            self.cone = Cone(rows, typical.location[0] / sigma, typical.root[0])
            self.mode = first_mode(Constrained(given, self.parts, free))

    def factors(self, given: Conditional) -> tuple[FloatArray, FloatArray]:
        """D, and the log of what the probability has beside e^(−D / 2σ²), at the typical σ."""
        distance = self.cone.squared_distance(given.location, given.root)
        variance = given.residual + distance / given.nu
        log_p = self.cone.tilt(given.location / np.sqrt(variance)[:, None], given.root)[1]
        return distance, log_p + distance / (2 * variance)

    def parts(self, given: Conditional) -> DensityParts:
        distance, log_factor = self.factors(given)
        return given.with_squares(distance, -2 * log_factor)


class OrderedModel:
    """Weighted draws within a cone, from the model with the `approximation`."""

    def __init__(
        self, free: Likelihood, given: Given, approximation: Approximation, seed: int
    ) -> None:
        self._given = partial(given, free)
        self._approximation, self._cone = approximation, approximation.cone
        constrained = Constrained(given, approximation.parts, free)
        self._proposal = MixtureProposal(constrained, approximation.mode)
        self._repeats = 1 if len(self._cone.rows) == self._cone.dimensions else _REPEATS
        # The coordinates of a point: for the proposal, for σ, for the gaps, and spare ones.
        of_gaps, spare = self._repeats * self._cone.dimensions, self._cone.rows.shape[1]
        *self._splits, dimensions = np.cumsum([len(free.df) + 1, 1, of_gaps, spare]).tolist()
        self._sobol = ShiftedSobol(dimensions, SHIFTS, np.random.default_rng(seed))
        # By shift: the sums of the weights with the rest of the probability, and without it.
        self._log_sums = np.full((2, SHIFTS), -np.inf)
        self._count, self._error = 0, 0.0

    def _sample(self, count: int) -> _Sample:
        of_g, of_sigma, of_gaps, spare = np.hsplit(self._sobol.more(count), self._splits)
        sample = self._proposal.draw(of_g)
        given = self._given(sample.points)
        distance, log_factor = self._approximation.factors(given)
        chi_square = 2 * special.gammaincinv(given.nu / 2, of_sigma[:, 0])
        sigma = np.sqrt((given.nu * given.residual + distance) / chi_square)[:, None]
        of_gaps = of_gaps.reshape(len(of_g), self._repeats, -1)
        log_rest, pivots = self._cone.draw(given.location / sigma, given.root, of_gaps)
        log_rest += distance[:, None] / (2 * sigma**2) - log_factor[:, None]
        return _Sample(sample.log_weights, log_rest, given, sigma, pivots[:, 0] * sigma, spare)

    def draw(self, size: int) -> tuple[FloatArray, FloatArray]:
        """Draws of x, one shift after the other, and their weights."""
        log_weights, log_rest, given, sigma, pivots, spare = self._sample(size // SHIFTS)
        noise = np.vecdot(given.root, special.ndtri(spare)[:, None])
        draws = self._cone.completed(given.location + sigma * noise, given.root, pivots)
        return draws, special.softmax(log_weights + log_rest[:, 0])

    def refine_rest(self) -> LogValue:
        """The mean of the rest of the probability, from twice as many points as the last time."""
        added = self._count or _FIRST_POINTS
        if added >= _MOST_POINTS:
            raise AccuracyError(
                tr(
                    "A log Bayes factor has a standard error of {error:.1g} after {points:,} "
                    "points. Pass a larger {rtol}, or use fewer terms.",
                    error=self._error,
                    points=SHIFTS * added,
                    rtol=option("rtol"),
                )
            )
        for _ in range(max(added // _POINTS_AT_ONCE, 1)):
            sample = self._sample(min(added, _POINTS_AT_ONCE))
            log_rest = log_sum_exp(sample.log_rest, 1) - np.log(self._repeats)
            both = [sample.log_weights + log_rest, sample.log_weights]
            log_weights = np.reshape(both, (2, SHIFTS, -1))
            self._log_sums = np.logaddexp(self._log_sums, log_sum_exp(log_weights, 2))
        self._count += added
        with_rest, without = special.softmax(self._log_sums, axis=1)
        spread = float(np.std(with_rest - without, ddof=1) * SHIFTS**0.5)
        # An estimated error can be low by luck, so it counts as at least half of the one before.
        error, self._error = max(spread, self._error / 2), spread
        return LogValue(np.subtract(*log_sum_exp(self._log_sums, 1)), error)


def total_evidence(cones: Iterable[tuple[LogValue, OrderedModel]], target: float) -> LogValue:
    """Of disjoint cones together. More points go to the one that adds most to the error."""
    models, integrals, rests = [], [], []
    with progress(tr("Integrating over the order")) as advance:
        for integral, model in cones:
            models.append(model)
            integrals.append(integral)
            rests.append(model.refine_rest())
            advance(1)
        logs, errors = np.transpose(integrals)
        while True:
            log_rests, rest_errors = np.transpose(rests)
            shares = special.softmax(logs + log_rests)
            # The cones share their seed, so their errors may not be independent.
            if (error := shares @ rest_errors) <= target:
                return LogValue(log_sum_exp(logs + log_rests), np.hypot(error, shares @ errors))
            worst = int(np.argmax(shares * rest_errors))
            rests[worst] = models[worst].refine_rest()
            advance(1)
