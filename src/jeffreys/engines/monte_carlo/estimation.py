"""The evidence and the posterior's draws, from independent replicates under a frozen proposal."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.engines.curvature import LogDensity
from jeffreys.engines.monte_carlo.moves import walk
from jeffreys.engines.monte_carlo.proposal import Proposal
from jeffreys.engines.monte_carlo.tempering import temper
from jeffreys.engines.monte_carlo.weights import Cloud, drawn, resampled
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.special import log_sum_exp

_MOST_NUMBERS = 20_000_000
_REPLICATE, _REPLICATES = 256, 16
_PARTICLES = 2048


class Outcome(NamedTuple):
    """Weighted draws, which are independent replicates of equal length in a row."""

    cloud: Cloud
    replicates: int
    evidence: LogValue


def by_importance(
    f: LogDensity, proposal: Proposal, rng: np.random.Generator, aim: float, most: int
) -> Outcome:
    """Importance sampling, with the mass that it may not have seen counted into the error."""

    def batch() -> Cloud:
        return drawn(f, proposal, rng, _REPLICATE * _REPLICATES, _REPLICATES)

    cloud, replicates, (log, error) = _repeat(batch, _REPLICATE, aim, 2 * _REPLICATES, most)
    if log > -np.inf:
        error = np.sqrt(error**2 + _unseen(f, cloud, proposal, rng) ** 2)
    return Outcome(cloud, replicates, LogValue(log, float(error)))


def by_tempering(
    f: LogDensity, proposal: Proposal, rng: np.random.Generator, aim: float, most: int
) -> Outcome:
    """Independent runs of sequential Monte Carlo. Each point weighs what its run estimates."""

    def batch() -> Cloud:
        start = drawn(f, proposal, rng, _PARTICLES)
        cloud, log_total = temper(f, start, lambda _: proposal, rng, kept=0.7)
        return Cloud(cloud.x, cloud.log_target, cloud.log_target - log_total)

    return _repeat(batch, _PARTICLES, aim, _REPLICATES, most)


def _repeat(batch: Callable[[], Cloud], length: int, aim: float, least: int, most: int) -> Outcome:
    """Add replicates until their mean has the error `aim`, or cannot have it in `most` draws."""
    clouds: list[Cloud] = []
    estimates, planned, stored = np.empty(0), least, 0
    while True:
        cloud = batch()
        if stored < _MOST_NUMBERS:
            clouds.append(cloud)
            stored += cloud.x.size
        own = log_sum_exp(cloud.log_weights.reshape(-1, length), axis=1) - np.log(length)
        estimates = np.append(estimates, own)
        if len(estimates) < planned:
            continue
        evidence = _mean(estimates)
        needed = len(estimates) * (evidence.error / aim) ** 2
        hopeless = needed * length > 20 * most and len(estimates) * length > most / 8
        if needed <= len(estimates) or len(estimates) * length >= most or hopeless:
            whole = Cloud(*(np.concatenate(part, axis=-1) for part in zip(*clouds, strict=True)))
            return Outcome(whole, len(whole.log_target) // length, evidence)
        planned = int(min(needed, 1.5 * len(estimates), most / length))


def _mean(logs: FloatArray) -> LogValue:
    if logs.max() == -np.inf:
        return LogValue(-np.inf, np.inf)
    ratios = special.softmax(logs) * len(logs)
    # Two of these errors cover 95 %, though they come from few replicates.
    widening = special.stdtrit(len(logs) - 1, special.ndtr(2)) / 2
    error = widening * ratios.std(ddof=1) / np.sqrt(len(logs))
    return LogValue(float(log_sum_exp(logs) - np.log(len(logs))), float(error))


def _unseen(f: LogDensity, cloud: Cloud, proposal: Proposal, rng: np.random.Generator) -> float:
    """The share of the posterior whose weight exceeds all that were drawn, judged in two ways.

    The tail of the weights is extrapolated as a Pareto law, and short Markov chains, which do not
    depend on the proposal's tails, are set off from the draws.
    """
    logs = cloud.log_weights
    top = np.sort(np.partition(logs, -65)[-65:])
    index = min(float(np.mean(top[1:] - top[0])), 0.85) if top[0] > -np.inf else 0.85
    typical = top[-9] + index * np.log(8)  # Where the largest would lie, with less noise.
    extrapolated = np.exp(typical - log_sum_exp(logs)) * index / (1 - index)
    chains = cloud.take(resampled(logs, 256, rng))
    steps = itertools.islice(walk(f, chains, proposal, rng), 6 if index < 0.1 else 14)
    beyond = [np.mean(states.log_weights > top[-1] + 0.5) for states, _ in steps]
    return float(max(extrapolated, np.mean(beyond[len(beyond) // 2 :])))
