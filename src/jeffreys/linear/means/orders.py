"""The evidence of a model whose means meet linear inequalities, in any design.

Given the g's, the inequalities have a multivariate t probability. Where the data contradict them,
it falls as (1 + D/Q)^(−ν/2), for the squared distance D from their cone. That factor joins the
likelihood, which moves the g's and σ to the constrained mode. The rest varies slowly, and is
averaged over Sobol points in the g's, σ and the gaps between the means.
"""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import special

from jeffreys.errors import AccuracyError
from jeffreys.kernels.orders.correlated import Cone
from jeffreys.linear.factorial.importance import SHIFTS
from jeffreys.linear.factorial.likelihood import DensityParts, Likelihood
from jeffreys.linear.factorial.marginal_likelihood import integrate_over_g
from jeffreys.linear.factorial.mixture import MixtureProposal
from jeffreys.linear.factorial.modes import first_mode
from jeffreys.linear.means.conditional import Conditional, Constrained
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.sobol import ShiftedSobol
from jeffreys.numerics.special import log_sum_exp
from jeffreys.progress import progress
from jeffreys.text import option, tr

# For each shift.
_FIRST_POINTS, _POINTS_AT_ONCE, _MOST_POINTS = 128, 256, 2**17


class OrderedModel:
    """A model in which `rows` @ x > 0, where `given` has x at any points in the g's."""

    def __init__(
        self,
        free: Likelihood,
        given: Callable[[FloatArray], Conditional],
        rows: FloatArray,
        seed: int,
    ) -> None:
        self._given, self._seed, self._axes = given, seed, len(free.df)
        mode = first_mode(Constrained(free, lambda points: given(points).parts))
        self._likelihood = Constrained(free, self._parts)
        for _ in range(2):  # The cone is arranged at the free mode, and again at its own.
            typical = given(mode[None])
            sigma = np.sqrt(typical.residual[0])
            self._cone = Cone(rows, typical.location[0] / sigma, typical.root[0])
            mode = first_mode(self._likelihood)
        self._proposal = MixtureProposal(self._likelihood, mode)
        self._rng = np.random.default_rng(seed)
        self._sobol = ShiftedSobol(self._axes + 2 + self._cone.dimensions, SHIFTS, self._rng)
        # By shift: the sums of the weights with the rest of the probability, and without it.
        self._log_sums = np.full((2, SHIFTS), -np.inf)
        self._count, self._error = 0, 0.0

    def _approximation(self, given: Conditional) -> tuple[FloatArray, FloatArray]:
        """D, and the log of what the probability has beside e^(−D / 2σ²), at the typical σ."""
        distance = self._cone.squared_distance(given.location, given.root)
        variance = given.residual + distance / given.nu
        log_p = self._cone.tilt(given.location / np.sqrt(variance)[:, None], given.root)[1]
        return distance, log_p + distance / (2 * variance)

    def _parts(self, points: FloatArray) -> DensityParts:
        given = self._given(points)
        distance, log_factor = self._approximation(given)
        return given.with_squares(distance, -2 * log_factor)

    def _sample(self, count: int) -> tuple[FloatArray, Conditional, FloatArray, FloatArray]:
        """Log weights with the rest of the probability and without; and x, σ and the pivots."""
        uniform = self._sobol.more(count)
        sample = self._proposal.draw(uniform[:, : self._axes + 1])
        given = self._given(sample.points)
        distance, log_factor = self._approximation(given)
        chi_square = 2 * special.gammaincinv(given.nu / 2, uniform[:, -1])
        sigma = np.sqrt((given.nu * given.residual + distance) / chi_square)[:, None]
        log_rest, pivots = self._cone.draw(
            given.location / sigma, given.root, uniform[:, self._axes + 1 : -1]
        )
        log_rest += distance / (2 * sigma[:, 0] ** 2) - log_factor
        log_weights = np.array([sample.log_weights + log_rest, sample.log_weights])
        return log_weights, given, sigma, pivots * sigma

    def draw(self, size: int) -> tuple[FloatArray, FloatArray]:
        """Draws of x, one shift after the other, and their weights."""
        (log_weights, _), given, sigma, pivots = self._sample(size // SHIFTS)
        noise = np.vecdot(given.root, self._rng.standard_normal(given.location.shape)[:, None])
        draws = self._cone.completed(given.location + sigma * noise, given.root, pivots)
        return draws, special.softmax(log_weights)

    def integral(self, target: float) -> LogValue:
        """The evidence without the rest of the probability."""
        return integrate_over_g(self._likelihood, target, self._seed).log_bf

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
            log_weights = self._sample(min(added, _POINTS_AT_ONCE))[0].reshape(2, SHIFTS, -1)
            self._log_sums = np.logaddexp(self._log_sums, log_sum_exp(log_weights, 2))
        self._count += added
        with_rest, without = special.softmax(self._log_sums, axis=1)
        spread = float(np.std(with_rest - without, ddof=1) * SHIFTS**0.5)
        # An estimated error can be low by luck, so it counts as at least half of the one before.
        error, self._error = max(spread, self._error / 2), spread
        return LogValue(np.subtract(*log_sum_exp(self._log_sums, 1)), error)


def total_evidence(cones: Iterable[OrderedModel], target: float) -> LogValue:
    """Of disjoint cones together. More points go to the one that adds most to the error."""
    models, integrals, rests = [], [], []
    with progress(tr("Integrating over the order")) as advance:
        for model in cones:
            models.append(model)
            integrals.append(model.integral(target))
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
