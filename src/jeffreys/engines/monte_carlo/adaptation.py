"""Improving a proposal on its own weighted draws, for as long as that saves draws later.

This is population Monte Carlo with tempered weights: Cappé, Douc, Guillin, Marin and Robert
(2008), Statistics and Computing 18, 447-459.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.engines.curvature import LogDensity
from jeffreys.engines.monte_carlo.proposal import Component, Proposal, mixture
from jeffreys.engines.monte_carlo.triangular import fit, refit_linear
from jeffreys.engines.monte_carlo.weights import Cloud, drawn, effective_size, largest_power
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.special import log_sum_exp

GOOD_EFFICIENCY = 0.72
_FIRST_DRAWS = 1024
_MOST_DRAWS = 16_384
_LEAST_WORTH = 0.15
_MOST_ROUNDS = 30


class Trial(NamedTuple):
    """A proposal, and fresh draws that show how good it is."""

    proposal: Proposal
    cloud: Cloud


def trial(
    f: LogDensity, proposal: Proposal, rng: np.random.Generator, count: int = _FIRST_DRAWS
) -> Trial:
    return Trial(proposal, drawn(f, proposal, rng, max(count, 128 * len(proposal.components))))


def adapt(f: LogDensity, current: Trial, rng: np.random.Generator, aim: float) -> Trial:
    """The best proposal of some rounds, for an estimate with the standard error `aim`."""
    best, stalls, count = current, 0, _FIRST_DRAWS
    pool: list[tuple[FloatArray, FloatArray]] = []
    for _ in range(_MOST_ROUNDS):
        efficiency = best.cloud.efficiency
        if efficiency > GOOD_EFFICIENCY or not current.cloud.efficiency:
            break
        needed = (1 / efficiency - 1) / aim**2
        if stalls > (2 if needed > 50 * count else 0) or needed < 6 * count:
            break
        power = largest_power(current.cloud.log_weights, _LEAST_WORTH)
        logs = power * current.cloud.log_weights
        # Rounds at full power share one target, so their draws are pooled by their worth.
        pool = pool[-2:] if power == 1 else []
        pool.append((current.cloud.x, special.log_softmax(logs) + np.log(effective_size(logs))))
        x, logs = (np.concatenate(parts, axis=-1) for parts in zip(*pool, strict=True))
        pool = pool if power == 1 else []
        count = int(min(1.4 * count + 8 * current.proposal.size, _MOST_DRAWS))
        current = trial(f, refit(current.proposal, x, logs), rng, count)
        gain = _merit(current.cloud) - _merit(best.cloud)
        stalls = 0 if gain > 0.08 else stalls + 1
        best = current if gain > -0.03 else best
    return best


def _merit(cloud: Cloud) -> float:
    """About the log efficiency; where the weights are too wild for that, their power says more."""
    power = largest_power(cloud.log_weights, 0.1) if cloud.efficiency else 1e-300
    return float(np.log(max(cloud.efficiency, 0.1)) + 3 * np.log(power))


def better(old: Trial, new: Trial) -> Trial:
    """A proposal that has lost part of the posterior looks efficient, but gives less evidence."""
    if not (old.cloud.efficiency and new.cloud.efficiency):
        return new if new.cloud.efficiency else old
    clouds = old.cloud.log_weights, new.cloud.log_weights
    before, after = (log_sum_exp(logs) - np.log(len(logs)) for logs in clouds)
    # An estimate from wild weights is mostly too low, and seldom much too high.
    if after < before - 4 * np.sqrt(sum(1 / effective_size(logs) for logs in clouds)):
        return old
    if before < after - 4 * np.sqrt(sum(1 / effective_size(logs) for logs in clouds)):
        return new
    return max(new, old, key=lambda one: _merit(one.cloud))


def refit(
    proposal: Proposal, x: FloatArray, log_weights: FloatArray, worth: float = 1.0
) -> Proposal:
    """One EM step. `worth` discounts points that are not independent."""
    kept = log_weights > log_sum_exp(log_weights) - np.log(len(log_weights)) - 6
    x, logs = x[:, kept], log_weights[None, kept]
    if len(proposal.components) > 1:
        logs = logs + np.nan_to_num(special.log_softmax(proposal.log_joint(x), axis=0), nan=-1e3)
    components = [
        _refitted(component, x, own, worth)
        for component, own in zip(proposal.components, logs, strict=True)
    ]
    return mixture(components, log_sum_exp(logs, axis=1))


def _refitted(component: Component, x: FloatArray, logs: FloatArray, worth: float) -> Component:
    kept = logs > logs.max() - 12
    inner = component.outer.inverse(x[:, kept])[0]
    count = worth * effective_size(logs[kept])
    if count < 20 or not np.isfinite(inner).all():
        return component
    return Component(
        fit(inner, special.softmax(logs[kept]), component.linear, count), component.outer
    )


def split(proposal: Proposal, x: FloatArray, parts: int, rng: np.random.Generator) -> Proposal:
    """Cut each component into clusters (k-means), given equally weighted points of the target."""
    owners = proposal.log_joint(x).argmax(axis=0)
    components, counts = [], []
    for index, component in enumerate(proposal.components):
        inner = component.outer.inverse(x[:, owners == index])[0]
        if inner.shape[1] < 200 * parts:
            components.append(component)
            counts.append(inner.shape[1] + 1)
            continue
        labels = _clusters(inner, parts, rng)
        for label in np.flatnonzero(np.bincount(labels) >= 4):
            members = inner[:, labels == label]
            count = members.shape[1]
            linear = refit_linear(members, np.full(count, 1 / count), component.linear, count)
            components.append(Component(linear, component.outer))
            counts.append(count)
    return mixture(components, np.log(counts))


def _clusters(x: FloatArray, parts: int, rng: np.random.Generator) -> np.ndarray:
    scores = ((x - x.mean(axis=1, keepdims=True)) / (x.std(axis=1, keepdims=True) + 1e-300)).T
    centres = scores[rng.choice(len(scores), parts)]
    for _ in range(15):
        labels = np.argmax(scores @ centres.T - np.sum(centres**2, axis=1) / 2, axis=1)
        members = labels == np.arange(parts)[:, None]
        centres = members @ scores / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return np.asarray(labels)
