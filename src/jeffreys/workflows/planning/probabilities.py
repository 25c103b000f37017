"""The probability of each outcome of a design: exact at a fixed n, simulated for many looks.

Schönbrodt and Wagenmakers (2018), Psychonomic Bulletin & Review 25, 128-142.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.distributions.base import Distribution
from jeffreys.errors import AccuracyError
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, chunks, floats
from jeffreys.numerics.panels import log_integral
from jeffreys.progress import progress
from jeffreys.text import tr
from jeffreys.workflows.planning.critical import Critical, critical
from jeffreys.workflows.planning.plan import ExactPlan, Plan, State

EXACT_ERROR = 1e-8
H1, H0 = 0, 1  # The sides, in the order of the critical bounds.
# Standard deviations from a critical value, at which the probability of passing it changes.
_SPREADS = np.array([-8, -3, 0, 3, 8])
_STUDIES_AT_ONCE = 2**15
_TERMS_AT_ONCE = 2**18


class EvidenceProbabilities(NamedTuple):
    """For each n: evidence for H1, for H0, and for whichever of them is false."""

    h1: FloatArray
    h0: FloatArray
    misleading: FloatArray


def exact_probabilities(
    plan: ExactPlan, effect: Distribution, sizes: ArrayLike, level: float
) -> EvidenceProbabilities:
    """For one look at each of these n, averaged over the effect's distribution."""
    table = critical(plan, sizes, level, -level)
    h1, h0 = (probability_of_evidence(plan, effect, table, side) for side in (H1, H0))
    return EvidenceProbabilities(h1.sum(axis=0), h0.sum(axis=0), h1[0] + h0[1])


def probability_of_evidence(
    plan: ExactPlan, effect: Distribution, table: Critical, side: int
) -> FloatArray:
    """P(evidence for one side) at each n: a row for effects where H1 is false, one where true."""
    sizes, weights = table.n[table.starts[:-1]], plan.given_probability(table.n, table.given)
    constant, points, factors = _as_sum(plan, table, weights, side)

    def given_effect(which: IntArray, effects: FloatArray) -> FloatArray:
        total = constant[which]
        for part in chunks(which.size, max(1, _TERMS_AT_ONCE // max(points.shape[1], 1))):
            at, term = np.nonzero(factors[which[part]])
            size = which[part][at]
            below = plan.cdf(sizes[size], points[size, term], effects[part][at])
            total[part] += np.bincount(at, factors[size, term] * below, total[part].size)
        return total

    def log_f(x: FloatArray, which: IntArray) -> FloatArray:
        at = given_effect(np.broadcast_to(which, x.shape).ravel(), x.ravel())
        # One is added, since a probability needs absolute accuracy, not relative.
        return effect.log_pdf(x) + np.log1p(at.reshape(x.shape))

    total = np.zeros((2, sizes.size))
    for value, log_weight in zip(*effect.atoms, strict=True):
        at = given_effect(np.arange(sizes.size), np.full(sizes.size, value))
        total[int(plan.h1_holds(value))] += np.exp(log_weight) * at
    if effect.has_density:
        low, high = plan.null()
        cuts = np.clip([-np.inf, low, high, np.inf], effect.low, effect.high)
        breakpoints = _breakpoints(plan, effect, table, weights)
        for (a, b), inside in zip(pairwise(cuts), (low - 1, low, high + 1), strict=True):
            if a < b:
                log, error = log_integral(log_f, a, b, breakpoints)
                mass = log_integral(lambda x, _: effect.log_pdf(x), a, b, breakpoints[:1]).log
                found = np.where(error * np.exp(log) <= EXACT_ERROR, np.exp(log), np.nan)
                total[int(plan.h1_holds(floats(inside)))] += found - np.exp(mass)
    if np.isnan(total).any():
        raise AccuracyError(
            tr("The probabilities could not be computed to 1e-8 at this n and effect.")
        )
    return np.clip(total, 0, 1)


def _as_sum(
    plan: ExactPlan, table: Critical, weights: FloatArray, side: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The probability at each n, as constant + Σ factor·cdf(point), whatever the effect."""
    constant, terms = [], []
    for a, b in pairwise(table.starts):
        start, parts = float(side == H1), []
        signs = (1, -1) if side == H1 else (-1, 1)
        for bounds, sign in zip(table.bounds[2 * side : 2 * side + 2, a:b], signs, strict=True):
            start += sign * weights[a:b] @ (bounds == np.inf)
            finite = np.isfinite(bounds)
            parts.append(plan.condensed(bounds[finite], sign * weights[a:b][finite]))
        constant.append(start)
        terms.append(np.hstack(parts))
    padded = np.zeros((2, len(terms), max(term.shape[1] for term in terms)))
    for row, term in enumerate(terms):
        padded[:, row, : term.shape[1]] = term
    return np.array(constant), padded[0], padded[1]


def _breakpoints(
    plan: ExactPlan, effect: Distribution, table: Critical, weights: FloatArray
) -> FloatArray:
    """For each n, the effects around which a probability changes, and the effect's own points."""
    starts = table.starts
    rows = np.array([a + weights[a:b].argmax() for a, b in pairwise(starts)])
    n, bounds = table.n[rows, None, None], table.bounds[:, rows].T[..., None]
    sd = plan.scale(n, table.given[rows, None, None]).sd
    around = plan.effect_at(n, np.where(np.isfinite(bounds), bounds, np.nan) + sd * _SPREADS)
    own = np.broadcast_to(effect.breakpoints(), (rows.size, effect.breakpoints().size))
    return np.hstack([around.reshape(rows.size, -1), own])


def simulated_probabilities(
    plan: Plan,
    effect: Distribution,
    looks: IntArray,
    level: float,
    studies: int,
    rng: np.random.Generator,
) -> EvidenceProbabilities:
    """The share of studies that stop at each look. Each draws its own effect."""
    table = critical(plan, looks, level, -level)
    stops = np.zeros((3, looks.size))
    with progress(tr("Simulating studies"), studies) as advance:
        for part in chunks(studies, _STUDIES_AT_ONCE):
            effects = effect.sample(len(range(studies)[part]), rng)
            look, for_h1 = _run(plan, table, effects, rng, advance)
            for row, counts in enumerate((for_h1, ~for_h1, for_h1 != plan.h1_holds(effects))):
                stops[row] += np.bincount(look, counts, looks.size + 1)[:-1]
    return EvidenceProbabilities(*(stops / studies))


def _run(
    plan: Plan,
    table: Critical,
    effects: FloatArray,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> tuple[IntArray, BoolArray]:
    """The look at which each study stops (one past the last, if none), and whether it is for H1."""
    looks = table.starts.size - 1
    stopped_at, for_h1 = np.full(effects.size, looks), np.zeros(effects.size, bool)
    running, share, before = np.arange(effects.size), effects.size / looks, 0
    state: State = []
    for look, (first, stop) in enumerate(pairwise(table.starts.tolist())):
        n, rows = int(table.n[first]), first
        state, statistic, given = plan.observe(state, before, n, effects, rng)
        if stop - first > 1:
            rows = np.clip(first + given - table.given[first], first, stop - 1).astype(np.intp)
        low, high, null_low, null_high = table.bounds[:, rows]
        up = (statistic < low) | (statistic > high)
        ended = up | ((statistic > null_low) & (statistic < null_high))
        if (done := running[ended]).size:
            stopped_at[done], for_h1[done] = look, up[ended]
            going = ~ended
            running, effects, *state = (values[going] for values in (running, effects, *state))
        if not running.size:
            break
        before = n
        advance(share)
    return stopped_at, for_h1
