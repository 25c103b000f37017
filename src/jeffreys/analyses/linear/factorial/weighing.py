"""The integral over the ln g's of an unbalanced model.

One or two g's get a product of trapezoid rules. More get importance sampling on a randomly shifted
lattice, whose independent shifts give the standard error. The proposal has a part for each place
where the posterior has mass: such places are searched for by holding each large g small, so that
other terms must take over its variance, and then wherever the weights come out large.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jeffreys.analyses.linear.factorial import rules
from jeffreys.analyses.linear.factorial.likelihood import Likelihood, too_close
from jeffreys.analyses.linear.factorial.proposal import Proposal, Slices, pick, spreads
from jeffreys.errors import AccuracyError
from jeffreys.numerics.arrays import EPSILON, FloatArray, LogValue, chunks
from jeffreys.numerics.special import log_sum_exp

_SHIFTS = 16
_FIRST_POINTS = 64
_MOST_POINTS = 2**18
_ADAPTATIONS = 4
_MOST_RULE_WORK = 2**19
_FLATTER = 0.5
_GUARD = 0.08


class Weighed(NamedTuple):
    """The log Bayes factor against the mean alone, and weighted points of the posterior."""

    log_bf: LogValue
    points: FloatArray
    log_weights: FloatArray
    exact: bool


def weigh(likelihood: Likelihood, target: float, seed: int) -> Weighed:
    """Integrate to a standard error of `target`, or better."""
    size = len(likelihood.df)
    if not size:
        return Weighed(LogValue(0.0, 0.0), np.zeros((1, 0)), np.zeros(1), True)
    start = np.maximum(2 * np.log(likelihood.scales), 0) + 4
    peak = _climb(likelihood, start[None], np.zeros((1, size), bool))[0]
    if np.any(peak > likelihood.highest - 10 * spreads(likelihood) ** 2 - 1):
        raise too_close()
    if size <= 2:
        highest = np.exp(np.maximum(peak + 0.5, 0))
        nodes = math.prod(len(log_g) for log_g, _ in _axes(likelihood, highest, 28))
        if size == 1 or nodes * likelihood.cost <= _MOST_RULE_WORK:
            return _by_rule(likelihood, highest)
    return _Sampler(likelihood, peak, seed).run(target)


def _axes(
    likelihood: Likelihood, highest: FloatArray, depth: float
) -> list[tuple[FloatArray, FloatArray]]:
    limits = zip(likelihood.scales, likelihood.df, strict=True)
    return [rules.prior_rule(scale, df, highest.max(), depth) for scale, df in limits]


def _by_rule(likelihood: Likelihood, highest: FloatArray) -> Weighed:
    grids = []

    def integrate(depth: float) -> float:
        log_g, log_weights = zip(*_axes(likelihood, highest, depth), strict=True)
        points = np.stack(np.meshgrid(*log_g), -1).reshape(-1, len(log_g))
        log_terms = sum(np.meshgrid(*log_weights)).ravel() + likelihood.log_density(points)
        grids.append((points, log_terms - rules.log_prior(points, likelihood.scales).sum(1)))
        return float(log_sum_exp(grids[-1][1]))

    log_bf = rules.converged(integrate, 32 * EPSILON * (likelihood.nu + 100))
    return Weighed(log_bf, *grids[-1], True)


def _climb(likelihood: Likelihood, points: FloatArray, held: np.ndarray) -> FloatArray:
    """MacKay's (1992) fixed point for a peak, g ← (|θ|²/σ² + r²) / (effective parameters + 1)."""
    size, nudge = points.shape[1], 1e-3
    steps = np.vstack([np.zeros(size), nudge * np.eye(size)])
    for _ in range(30):
        around = points[:, None] + steps
        penalty, misfit = likelihood.parts(around.reshape(-1, size))
        penalty = penalty.reshape(around.shape[:2])
        penalty += 2 * rules.log_prior(around, likelihood.scales).sum(2)
        parameters, gain = (
            np.maximum(part[:, 1:] - part[:, :1], 0) / nudge
            for part in (penalty, -likelihood.nu * np.log(misfit).reshape(penalty.shape))
        )
        move = np.log((gain + likelihood.scales**2 * np.exp(-points)) / (parameters + 1)) * ~held
        points = np.minimum(points + move, likelihood.highest - 1)
        if np.all(np.abs(move) < 0.15 * spreads(likelihood)):
            break
    return points


def _lattice(first: int, count: int, shifts: FloatArray) -> FloatArray:
    """More points (shift, point, axis) of an extensible Korobov lattice, folded by the tent map.

    Hickernell, Hong, L'Ecuyer and Lemieux (2000). Every first 2^m points are a whole lattice.
    """
    total = first + count
    index = np.arange(1, total, 2) if first else np.arange(total)
    generator = [pow(17797, axis, total) for axis in range(shifts.shape[1])]
    points: FloatArray = np.outer(index, generator) % total / total + shifts[:, None]
    return 2 * np.abs(points - np.rint(points))


class _Sampler:
    """Each anchor brings two proposals: its slices, and a flatter guard for the joint tails."""

    def __init__(self, likelihood: Likelihood, peak: FloatArray, seed: int) -> None:
        self.likelihood = likelihood
        self.top = np.minimum(np.maximum(peak, 0).max() + 22, likelihood.highest)
        for _ in range(6):
            slices = Slices.through(likelihood, peak, self.top)
            better = slices.peak(likelihood.nu)
            if np.all(np.abs(better - peak) < 2 * spreads(likelihood)):
                break
            peak = better
        # Axes and seed follow from the likelihood, so no label or order of terms moves a digit.
        self.order = np.argsort(peak - 1e3 * likelihood.df)
        mark = likelihood.parts(np.zeros((1, len(peak)))).misfit[0]
        self.rng = np.random.default_rng([seed, round(abs(math.log(mark)) * 1e4), len(peak)])
        self.proposals: list[Proposal] = []
        self.shares = np.zeros(0)
        self._add(slices, 1)
        self._scout(peak)

    def _add(self, slices: Slices, share: float) -> None:
        self.proposals += [Proposal(self.likelihood, slices, power) for power in (1, _FLATTER)]
        self.shares = np.append(self.shares * (1 - share), share * np.array([1 - _GUARD, _GUARD]))

    def _anchor_at(self, point: FloatArray, share: float) -> None:
        self._add(Slices.through(self.likelihood, point, self.top), share)

    def _scout(self, peak: FloatArray) -> None:
        likelihood = self.likelihood
        small = np.log(likelihood.scales**2 / 2)
        large = peak > small + 1.5
        if not large.any():
            return
        held = np.vstack([np.eye(len(peak), dtype=bool)[self.order][large[self.order]], large])
        start = np.where(likelihood.df < 50, peak.max() + 1, peak)
        ridges = _climb(likelihood, np.where(held, small, start), held)
        scouts = np.vstack([peak, ridges, _climb(likelihood, ridges, np.zeros_like(held))])
        log_density = likelihood.log_density(scouts)
        matters = log_density > log_density.max() - 14
        for _ in scouts:
            log_weights = log_density - self._log_mixture(self._log_parts(scouts))
            excess = np.where(matters, log_weights - log_weights[0], -np.inf)
            worst = np.argmax(excess > excess.max() - 1e-6)
            if excess[worst] < 1.5:
                break
            matters[worst] = False
            odds = math.exp(min(log_density[worst] - log_density[0], 1.0))
            self._anchor_at(scouts[worst], max(odds / (1 + odds), 0.03))

    def _log_parts(self, points: FloatArray) -> FloatArray:
        return np.array([proposal.log_density(points) for proposal in self.proposals])

    def _log_mixture(self, log_parts: FloatArray) -> FloatArray:
        log_mixture: FloatArray = log_sum_exp(np.log(self.shares)[:, None] + log_parts, 0)
        return log_mixture

    def _draw(self, uniform: FloatArray) -> FloatArray:
        chosen, within = pick(self.shares, uniform[:, 0])
        uniform = np.column_stack([within, uniform[:, 1 + np.argsort(self.order)]])
        points = np.empty((len(uniform), len(self.order)))
        for place, proposal in enumerate(self.proposals):
            points[chosen == place] = proposal.draw(uniform[chosen == place])
        return points

    def _weigh(self, first: int, count: int, shifts: FloatArray) -> tuple[FloatArray, FloatArray]:
        points = self._draw(_lattice(first, count, shifts).reshape(-1, shifts.shape[1]))
        log_mixture = self._log_mixture(self._log_parts(points))
        return points, self.likelihood.log_density(points) - log_mixture

    def _adapt(self, points: FloatArray, log_weights: FloatArray) -> None:
        """Anchor at the heaviest point, then choose the shares that make the weights vary least."""
        log_drawn = self._log_mixture(self._log_parts(points))
        self._anchor_at(points[np.argmax(log_weights)], 0.2)
        ratios = np.exp(np.minimum(self._log_parts(points) - log_drawn, 100))
        squares = np.exp(2 * (log_weights - log_weights.max()))
        floors = np.tile([0.02, _GUARD], len(self.shares) // 2) * 2 / len(self.shares)
        for _ in range(20):
            mixture = self.shares @ ratios
            shares = self.shares * np.sqrt(ratios @ (squares / mixture**2))
            shares = np.maximum(shares / shares.sum(), floors)
            self.shares = shares / shares.sum()

    def run(self, target: float) -> Weighed:
        """Double the points until the error is met. While much work is ahead, adapt and restart."""
        count, adaptations = _FIRST_POINTS, 0
        while True:
            shifts = self.rng.random((_SHIFTS, len(self.order) + 1))
            points, log_weights = self._weigh(0, count, shifts)
            sums = log_sum_exp(log_weights.reshape(_SHIFTS, -1), 1)
            log_bf = _mean(sums, count)
            if adaptations == _ADAPTATIONS or log_bf.error < 4 * target:
                break
            self._adapt(points, log_weights)
            count, adaptations = min(2 * count, 4 * _FIRST_POINTS), adaptations + 1
        # An estimate of the error can be low by luck, so it must also follow from the one before.
        expected = 1.5 * log_bf.error
        while (error := max(log_bf.error, expected)) > target:
            if count >= _MOST_POINTS:
                raise AccuracyError(
                    f"A log Bayes factor has a standard error of {error:.1g} after "
                    f"{_SHIFTS * count:,} points. Pass a larger rtol, or use fewer terms."
                )
            for part in chunks(_SHIFTS, max(1, 2**14 // count)):
                more = self._weigh(count, count, shifts[part])[1].reshape(-1, count)
                sums[part] = np.logaddexp(sums[part], log_sum_exp(more, 1))
            count, expected = 2 * count, log_bf.error / 1.8
            log_bf = _mean(sums, count)
        return Weighed(LogValue(log_bf.log, error), points, log_weights, False)


def _mean(log_sums: Sequence[float] | FloatArray, count: int) -> LogValue:
    log_mean = float(log_sum_exp(log_sums)) - math.log(_SHIFTS)
    error = np.exp(np.subtract(log_sums, log_mean)).std(ddof=1) / math.sqrt(_SHIFTS)
    return LogValue(log_mean - math.log(count), float(error))
