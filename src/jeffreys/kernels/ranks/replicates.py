"""Importance sampling in independent replicates, whose scatter gives the standard error."""

import math

import numpy as np

from jeffreys.numerics.arrays import FloatArray, IntArray, LogValue
from jeffreys.numerics.resampling import systematic_resample
from jeffreys.numerics.special import log_sum_exp

REPLICATES = 16


def log_mean(log_weights: FloatArray) -> LogValue:
    """The log of the mean weight and its standard error, from a row for each replicate."""
    each = log_sum_exp(log_weights, axis=1) - math.log(log_weights.shape[1])
    total = log_sum_exp(each) - math.log(len(each))
    spread = max(each.std(ddof=1), np.exp(each - total).std(ddof=1))
    return LogValue(total, spread / math.sqrt(len(each)))


def effective_share(log_weights: FloatArray) -> float:
    """Kish's effective sample size, as a share of the draws."""
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.mean() ** 2 / (weights**2).mean())


def resampled(log_weights: FloatArray, rng: np.random.Generator) -> IntArray:
    """Flat indices by systematic resampling, within each row."""
    size = log_weights.shape[1]
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return np.concatenate(
        [row * size + systematic_resample(own, size, rng) for row, own in enumerate(weights)]
    )
