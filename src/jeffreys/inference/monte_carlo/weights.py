"""Weighted points, and their effective sample size."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from jeffreys.inference.curvature import LogDensity
from jeffreys.numerics.arrays import FloatArray, IntArray
from jeffreys.numerics.resampling import systematic_resample

_MOST_AT_ONCE = 4096


class Proposal(Protocol):
    """A distribution with a known density."""

    def draw(
        self, rng: np.random.Generator, count: int, groups: int = 1
    ) -> tuple[FloatArray, FloatArray]:
        """Points and their log densities, as `groups` independent samples in a row."""

    def log_pdf(self, x: FloatArray) -> FloatArray: ...


class WeightedSample(NamedTuple):
    """Points as columns, with the log densities of the target and of their proposal."""

    x: FloatArray
    log_target: FloatArray
    log_proposal: FloatArray

    @property
    @np.errstate(invalid="ignore")
    def log_weights(self) -> FloatArray:
        logs = self.log_target - self.log_proposal
        return np.where(logs < np.inf, logs, -np.inf)

    @property
    def efficiency(self) -> float:
        return effective_size(self.log_weights) / len(self.log_target)


def joined(samples: Sequence[WeightedSample]) -> WeightedSample:
    return WeightedSample(*(np.concatenate(part, axis=-1) for part in zip(*samples, strict=True)))


def draw_weighted(
    f: LogDensity, proposal: Proposal, rng: np.random.Generator, count: int, groups: int = 1
) -> WeightedSample:
    if count > 2 * _MOST_AT_ONCE:
        return joined(
            [draw_weighted(f, proposal, rng, _MOST_AT_ONCE) for _ in range(count // _MOST_AT_ONCE)]
        )
    x, log_proposal = proposal.draw(rng, count, groups)
    return WeightedSample(x, f(x.T), log_proposal)


def effective_size(log_weights: FloatArray) -> float:
    """Kish's (Σw)² / Σw²: the effective sample size."""
    if log_weights.max() == -np.inf:
        return 0.0
    return float(1 / np.sum(special.softmax(log_weights) ** 2))


def largest_power(log_weights: FloatArray, share: float) -> float:
    """The largest power of the weights, up to 1, whose effective size is this share of them."""
    logs = log_weights[log_weights > -np.inf]
    logs = logs - logs.max()

    def keeps(power: float) -> bool:
        weights = np.exp(power * logs)
        return bool(weights.sum() ** 2 >= share * len(logs) * (weights @ weights))

    if keeps(1):
        return 1.0
    low, high = -700.0, 0.0
    for _ in range(15):
        middle = (low + high) / 2
        low, high = (middle, high) if keeps(np.exp(middle)) else (low, middle)
    return float(np.exp(low))


def resampled(log_weights: FloatArray, count: int, rng: np.random.Generator) -> IntArray:
    return systematic_resample(special.softmax(log_weights), count, rng)
