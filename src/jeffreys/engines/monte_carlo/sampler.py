"""From the cheapest proposal that may do to the general fallback, until the error is met."""

from typing import Any, NamedTuple

import numpy as np

from jeffreys.engines.curvature import LogDensity
from jeffreys.engines.model import Model
from jeffreys.engines.modes import Search, find_modes
from jeffreys.engines.monte_carlo.adaptation import Trial, adapt, better, refit, split, trial
from jeffreys.engines.monte_carlo.beginning import from_peaks, from_prior
from jeffreys.engines.monte_carlo.centring import centre
from jeffreys.engines.monte_carlo.estimation import Outcome, by_importance, by_tempering
from jeffreys.engines.monte_carlo.tempering import temper
from jeffreys.engines.monte_carlo.weights import drawn

# Below the first efficiency more components are tried; below the second, tempering takes over.
_FAIR, _POOR = 0.2, 0.02


class Run(NamedTuple):
    outcome: Outcome
    search: Search
    stage: str


@np.errstate(all="ignore")
def sample(model: Model, rtol: float, rng: np.random.Generator, start: Any) -> Run:
    """The first outcome whose error is within `rtol`, or else the last."""
    f, aim = model.log_density, rtol / 2
    centre(model, rng, start)
    search = find_modes(model, rng, start)
    first = from_peaks(f, search, rng)
    best = adapt(f, first or from_prior(model, search, rng), rng, aim)
    if first is not None and best.cloud.efficiency < _POOR:
        best = better(best, adapt(f, from_prior(model, search, rng), rng, aim))
    for attempt in range(3):
        if attempt or best.cloud.efficiency < _FAIR:
            best = _improved(f, best, rng, aim, divide=search.complete, anew=attempt > 0)
        if best.cloud.efficiency < _POOR:
            break
        outcome = by_importance(f, best.proposal, rng, aim, max(int(10 / aim**2), 16_384))
        if outcome.evidence.error <= 0.75 * rtol:
            return Run(outcome, search, "importance sampling")
    outcome = by_tempering(f, best.proposal, rng, 0.7 * rtol, max(int(40 / rtol**2), 32_768))
    return Run(outcome, search, "sequential Monte Carlo")


def _improved(
    f: LogDensity, best: Trial, rng: np.random.Generator, aim: float, *, divide: bool, anew: bool
) -> Trial:
    """Refit on draws that Markov chains have moved, then split while that helps.

    `anew` says that the old proposal has failed its checks, however efficient it looked.
    """
    proposal = best.proposal
    cloud, _ = temper(f, drawn(f, proposal, rng, 8192), lambda _: proposal, rng)
    even = np.zeros(len(cloud.log_target))
    moved = adapt(f, trial(f, refit(proposal, cloud.x, even, worth=0.5), rng, 4096), rng, aim)
    best = moved if anew and moved.cloud.efficiency else better(best, moved)
    while divide and (anew or best.cloud.efficiency < _FAIR) and len(best.proposal.components) <= 8:
        finer = split(best.proposal, cloud.x, 4 if len(best.proposal.components) == 1 else 2, rng)
        if len(finer.components) == len(best.proposal.components):
            break
        for _ in range(3):
            finer = refit(finer, cloud.x, even, worth=0.5)
        old, best = best, better(best, adapt(f, trial(f, finer, rng, 4096), rng, aim))
        if best.cloud.efficiency < 1.3 * old.cloud.efficiency:
            break
    return best
