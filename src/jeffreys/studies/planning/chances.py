"""The chances of each outcome of a design: computed for a fixed n, simulated for many looks."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, Values, chunks
from jeffreys.numerics.panels import log_integral
from jeffreys.priors.base import Prior
from jeffreys.progress import progress
from jeffreys.studies.planning.critical import Critical, critical
from jeffreys.studies.planning.plan import ExactPlan, Plan, State

EXACT_ERROR = 1e-8
_SPREADS = np.array([-8, -3, 0, 3, 8])
_STUDIES_AT_ONCE = 2**15


class Chances(NamedTuple):
    """For each n: evidence for H1, for H0, and for whichever of them is false."""

    h1: FloatArray
    h0: FloatArray
    misleading: FloatArray


def computed(plan: ExactPlan, effect: Prior, sizes: Values, level: float) -> Chances:
    """The chances of one look at each of these n, averaged over the effect's law."""
    table = critical(plan, sizes, level)
    weights = plan.given_chance(table.n, table.given)
    count = len(sizes)
    # By the hypothesis that the evidence is for, then by whether H1 is true, then by n.
    total = np.zeros((2, 2, count))
    for value, log_weight in zip(*effect.atoms, strict=True):
        for side in (0, 1):
            at = _given_effect(plan, table, weights, np.arange(count), side, np.full(count, value))
            total[side, int(plan.h1_holds(value))] += np.exp(log_weight) * at
    if effect.has_density:
        low, high = plan.null()
        cuts = np.clip([-np.inf, low, high, np.inf], effect.low, effect.high)
        points = _landmarks(plan, effect, table, weights)
        for a, b, inside in zip(
            cuts, cuts[1:], (low - 1, (low + high) / 2, high + 1), strict=False
        ):
            for side in (0, 1):

                def log_f(x: FloatArray, which: IntArray, side: int = side) -> Values:
                    owners = np.broadcast_to(which, x.shape).ravel()
                    at = _given_effect(plan, table, weights, owners, side, x.ravel())
                    # One is added, since a chance needs absolute accuracy, not relative.
                    return effect.log_pdf(x) + np.log1p(at.reshape(x.shape))

                if a < b:
                    both = log_integral(log_f, a, b, points)
                    mass = log_integral(lambda x, _: effect.log_pdf(x), a, b, points[:1])
                    if not (both.error <= EXACT_ERROR).all():
                        raise AccuracyError("The chances could not be averaged over this effect.")
                    total[side, int(plan.h1_holds(inside))] += np.exp(both.log) - np.exp(mass.log)
    total = np.clip(total, 0, 1)
    return Chances(total[0].sum(axis=0), total[1].sum(axis=0), total[0, 0] + total[1, 1])


def _given_effect(
    plan: ExactPlan,
    table: Critical,
    weights: FloatArray,
    which: IntArray,
    side: int,
    effects: Values,
) -> FloatArray:
    """The chance of evidence for H1 (side 0) or H0, at the `which`-th n under each effect."""
    lengths = np.diff(table.starts)[which]
    inside = np.empty(which.size)
    for part in chunks(which.size, max(1, 2**18 // lengths.max())):
        owner = np.repeat(np.arange(lengths[part].size), lengths[part])
        offsets = table.starts[which[part]] - (np.cumsum(lengths[part]) - lengths[part])
        rows = np.arange(owner.size) + offsets[owner]
        bounds = table.bounds[2 * side : 2 * side + 2, rows]
        below, finite = np.array(bounds > 0, float), np.isfinite(bounds)
        at = np.nonzero(finite)[1]
        below[finite] = plan.cdf(table.n[rows[at]], bounds[finite], effects[part][owner[at]])
        inside[part] = np.bincount(owner, weights[rows] * (below[1] - below[0]))
    if np.isnan(inside).any():
        raise AccuracyError("The law of the statistic could not be computed at this n and effect.")
    return inside if side else 1 - inside


def _landmarks(plan: ExactPlan, effect: Prior, table: Critical, weights: FloatArray) -> FloatArray:
    """For each n, the effects around which a chance changes, and the effect's own landmarks."""
    starts = table.starts
    rows = np.array([a + weights[a:b].argmax() for a, b in pairwise(starts)])
    n, bounds = table.n[rows, None, None], table.bounds[:, rows].T[..., None]
    sd = plan.scale(n, table.given[rows, None, None]).sd
    around = plan.effect_at(n, np.where(np.isfinite(bounds), bounds, np.nan) + sd * _SPREADS)
    own = np.broadcast_to(effect.landmarks(), (rows.size, effect.landmarks().size))
    return np.hstack([around.reshape(rows.size, -1), own])


def simulated(
    plan: Plan, effect: Prior, looks: IntArray, level: float, studies: int, rng: np.random.Generator
) -> Chances:
    """The share of studies that stop at each look. Each draws its own effect."""
    table = critical(plan, looks, level)
    stops = np.zeros((3, looks.size))
    with progress("Simulating studies", studies) as advance:
        for part in chunks(studies, _STUDIES_AT_ONCE):
            effects = effect.sample(len(range(studies)[part]), rng)
            look, for_h1 = _run(plan, table, effects, rng, advance)
            for row, counts in enumerate((for_h1, ~for_h1, for_h1 != plan.h1_holds(effects))):
                stops[row] += np.bincount(look, counts, looks.size + 1)[:-1]
    return Chances(*(stops / studies))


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
            rows = np.clip(first + given - int(table.given[first]), first, stop - 1)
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
