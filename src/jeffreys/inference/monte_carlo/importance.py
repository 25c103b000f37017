"""The evidence and the posterior's draws, by importance sampling from a frozen proposal."""

from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.inference.curvature import LogDensity
from jeffreys.inference.monte_carlo.weights import Proposal, WeightedSample, draw_weighted, joined
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.special import log_sum_exp
from jeffreys.posteriors.weighted import t_widening

_MOST_STORED_NUMBERS = 20_000_000
# A batch holds so many independent replicates of this length, or half as many if that will do.
_LENGTH, _REPLICATES = 256, 16
# Sampling stops when the error looks small, which is more often when it is underestimated.
_CAUTION = 1.25
_TAIL = 64
_LONGEST_STEP = 512  # Replicates between two looks at the error.


class Estimate(NamedTuple):
    """A log evidence from `calls` draws. Those in `sample` are `replicates` samples in a row."""

    log_evidence: float
    error: float
    calls: int
    sample: WeightedSample
    replicates: int


def importance_sampling(
    f: LogDensity,
    proposal: Proposal,
    rng: np.random.Generator,
    aim: float,
    least: float,
    most: float,
) -> Estimate:
    """From `least` draws on, until the error is `aim` or plainly cannot be within `most` draws."""
    batches: list[WeightedSample] = []
    replicates, largest = np.empty(0), np.empty(0)
    planned = max(2.0 * _REPLICATES, min(least, most) / _LENGTH)
    while len(replicates) < planned:
        groups = _REPLICATES if planned - len(replicates) > _REPLICATES / 2 else _REPLICATES // 2
        batch = draw_weighted(f, proposal, rng, _LENGTH * groups, groups)
        if len(replicates) * _LENGTH * len(batch.x) < _MOST_STORED_NUMBERS:
            batches.append(batch)
        logs = batch.log_weights
        replicates = np.append(replicates, log_sum_exp(logs.reshape(groups, -1), axis=1))
        largest = np.sort(np.append(largest, logs))[-_TAIL - 1 :]
        if len(replicates) >= planned:
            total = log_sum_exp(replicates)
            error = float(np.hypot(_CAUTION * _standard_error(replicates), _tail(largest - total)))
            needed = len(replicates) * (error / aim) ** 2
            # One large weight inflates the error for a while, so a short run never gives up.
            if needed * _LENGTH < 8 * most or len(replicates) * _LENGTH < most / 8:
                step = min(len(replicates) / 2, _LONGEST_STEP)
                planned = min(needed, len(replicates) + step, most / _LENGTH)
    count = _LENGTH * len(replicates)
    log_evidence = float(total - np.log(count))
    sample = joined(batches)
    return Estimate(log_evidence, error, count, sample, len(sample.log_target) // _LENGTH)


def _standard_error(logs: FloatArray) -> float:
    """That of the log mean of independent replicates, with `t_widening`."""
    ratios = special.softmax(logs) * len(logs)
    return float(t_widening(len(logs)) * ratios.std(ddof=1) / np.sqrt(len(logs)))


def _tail(largest: FloatArray) -> float:
    """The share of the evidence beyond the largest weight, from the top normalised log weights.

    Under a Pareto tail of shape k (Hill, 1975, Annals of Statistics 3, 1163-1174), that is
    k / (1 − k) times the largest weight, for which the ninth largest times 8^k stands with less
    noise.
    """
    shape = float(np.fmin(np.mean(largest[1:] - largest[0]), 0.85))
    return float(np.exp(largest[-9]) * 8**shape * shape / (1 - shape))
