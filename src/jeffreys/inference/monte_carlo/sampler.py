"""The sampler's four stages.

1. Search: nested sampling from the prior (Skilling, 2006), and ascents to the peaks.
2. Fit a proposal: transport maps by population Monte Carlo (Cappé et al., 2008) and, where those
   do not suffice, an incremental mixture (Raftery and Bao, 2010).
3. Draw: importance sampling from the frozen proposal.
4. Check: the share of an independent nested sample that the proposal leaves uncovered joins the
   error, as does that of any peak which a hill-valley test adds. If it is large, or the error is
   not met, the proposal is extended and drawn from again.
"""

from typing import NamedTuple

import numpy as np

from jeffreys.inference.model import Model, Start
from jeffreys.inference.modes import Mode
from jeffreys.inference.monte_carlo.adaptation import Pilot, adapt, pilot
from jeffreys.inference.monte_carlo.importance import Estimate, importance_sampling
from jeffreys.inference.monte_carlo.incremental import HIGH_DIMENSION, extend
from jeffreys.inference.monte_carlo.initial_proposal import (
    MOST_PEAKS,
    from_peaks,
    from_search,
    is_nearly_normal,
)
from jeffreys.inference.monte_carlo.proposal import MapMixture
from jeffreys.inference.monte_carlo.reparameterize import reparameterize
from jeffreys.inference.monte_carlo.search import Search, budget, first_search
from jeffreys.inference.monte_carlo.student_mixture import Blend
from jeffreys.inference.monte_carlo.symmetry import OrderedModel, is_symmetric, ordered_model
from jeffreys.inference.monte_carlo.weights import WeightedSample, resampled
from jeffreys.numerics.special import log_sum_exp

# A larger error rests on a few draws, and is itself in doubt.
LARGEST_ERROR = 0.1
_ATTEMPTS, _FURTHER_FITS = 3, 3
_SYMMETRY_DRAWS = 4096
# Sampling aims at these shares of rtol, which leaves room for the check's part of the error.
# After the first attempt, less is left: the proposal has been fitted to one check already.
_AIM_FROM_MAPS, _AIMS_FROM_MIXTURE = 0.5, (0.8, 0.9)
# The most draws, times 1 / rtol²: enough for efficiencies of 12 % and of 1 %.
_DRAWS_FROM_MAPS, _DRAWS_FROM_MIXTURE, _ALWAYS_ALLOWED_DRAWS = 16, 240, 65_536
# The efficiency that the maps must reach, and that below which their start is poor.
_LEAST_EFFICIENCY, _POOR_START = 0.1, 0.4
# A mixture's rare large weights show only in a long run, which costs little beside its fit.
_LEAST_DRAWS_PER_CALL = 1 / 8

# More local maxima than this, however low, are a sign of many more.
_FEW_MAXIMA = 3
# With more peaks than this, one large search leaves some without a live point.
_HUNDREDS = 100
# Calls of a large search, in up to so many dimensions.
_LARGE_SEARCH, _LARGE_SEARCH_DIMENSION = 300_000, 8
# In fewer dimensions, the first search's own draws reach the basin of a narrow peak.
_LEAST_SCANNED_DIMENSION = 4
# A scan compares each draw with every known peak, which costs too much beyond this many.
_MOST_SCANNED_PEAKS = 12
# In more dimensions, a point's nearest neighbours are too far away to show a valley.
_VALLEY_DIMENSION = 6
# Further points for the hill-valley test. A mixture needs none, as its fit has searched there.
_POINTS_AROUND = 8192

# Mass is missed if the whole posterior, at its weight, would get fewer draws than this.
_LEAST_HITS = 30
# It is beyond the proposal's reach if its weight exceeds the evidence by this factor as well.
_UNREACHED_WEIGHT = 1e4
# Shares of the posterior that may be uncovered: by the maps alone, without a further attempt, and
# at all. None depends on rtol, since a search that has failed knows no error.
_SLIGHT, _TOLERABLE, _INCOMPLETE = 5e-4, 3e-3, 1e-2


class Run(NamedTuple):
    """`complete` is False if the last search still found mass that the proposal lacks."""

    estimate: Estimate
    modes: list[Mode]
    proposal: str
    complete: bool


@np.errstate(all="ignore")
def sample(model: Model, rtol: float, rng: np.random.Generator, start: Start) -> Run:
    """Run the stages; if the model's labels can be permuted, on one ordering of them."""
    reparameterize(model, rng, start)
    given = model.starting_points(start, rng)
    found = first_search(model, given, rng)
    ordered = None
    if found.peaks.maxima != 1:
        ordered = ordered_model(model, found.draw(1024, rng).T, rng)
    run = ordered and _run_ordered(ordered, found, rtol, rng)
    return run or _run(found, rtol, rng)


def _run_ordered(
    ordered: OrderedModel, found: Search, rtol: float, rng: np.random.Generator
) -> Run | None:
    """None if the labels matter after all, or if permuting them leaves every peak in its place."""
    model, modes = found.model, found.peaks.modes
    copies = (ordered.shuffled(mode.point[None].repeat(8, axis=0), rng) for mode in modes)
    if modes and all(mode.drop(own).max() < 1 for mode, own in zip(modes, copies, strict=True)):
        return None
    peaks = np.vstack([found.given, *(mode.point for mode in modes)])
    known = np.vstack([found.draw(_SYMMETRY_DRAWS, rng).T, peaks.repeat(32, axis=0)])
    if not is_symmetric(model, known, ordered.shuffled(known, rng)):
        return None
    ordered.calls = model.calls
    run = _run(first_search(ordered, ordered.canonical(found.given), rng), rtol, rng)
    model.calls, draws = ordered.calls, run.estimate.sample
    if not draws.efficiency:
        return None
    rows = resampled(draws.log_weights, _SYMMETRY_DRAWS, rng)
    before = draws.x.T[rows]
    draws.x[:] = ordered.shuffled(draws.x.T, rng).T
    return run if is_symmetric(model, before, draws.x.T[rows]) else None


def _run(found: Search, rtol: float, rng: np.random.Generator) -> Run:
    model = found.model
    found = _enlarged(_with_narrower_peaks(found, rng), rng)
    at_peaks = from_peaks(found, rng)
    maps, maps_suffice = _fit_maps(found, at_peaks or from_search(found, rng), rtol, rng)
    proposal: MapMixture | Blend = maps
    drawn: WeightedSample | None = None
    for attempt in range(_ATTEMPTS):
        extended, lacked = attempt > 0 or not maps_suffice, 0.0
        if attempt:
            found = found.climbed(found.given, rng)
        if extended:
            proposal, lacked = extend(proposal, found, drawn, rng)
        draws = (_DRAWS_FROM_MIXTURE if extended else _DRAWS_FROM_MAPS) / rtol**2
        most = max(draws, _ALWAYS_ALLOWED_DRAWS)
        aim = rtol * (_AIMS_FROM_MIXTURE[attempt > 0] if extended else _AIM_FROM_MAPS)
        least = min(_LEAST_DRAWS_PER_CALL * model.calls, _ALWAYS_ALLOWED_DRAWS) if extended else 0
        estimate = importance_sampling(model.log_density, proposal, rng, aim, least, most)
        drawn = estimate.sample

        found = _independent(found, rng, fitted_to_it=extended or at_peaks is None)
        if not (attempt or is_nearly_normal(at_peaks)) and _has_few_peaks_in_few_dimensions(found):
            found = found.across_valleys(0 if extended else _POINTS_AROUND, rng)
        limit = estimate.calls / _LEAST_HITS
        limits = [limit, max(limit, _UNREACHED_WEIGHT)]
        missed, unreached = found.uncovered(proposal, limits, estimate.log_evidence, rng) + lacked
        estimate = estimate._replace(error=float(np.hypot(estimate.error, missed)))
        if unreached < _TOLERABLE and estimate.error <= rtol:
            break
        # Under an improper prior, so large an error means that the mass grows without end.
        if estimate.error > LARGEST_ERROR and (attempt or not model.proper):
            break
    name = "incremental mixture" if extended else "transport maps"
    return Run(estimate, found.peaks.modes, name, unreached < _INCOMPLETE)


def _large_search_calls(found: Search) -> float:
    calls = budget(found.model, _LARGE_SEARCH, _LARGE_SEARCH_DIMENSION)
    return 2 * calls if len(found.peaks.modes) > _HUNDREDS else calls


def _with_narrower_peaks(found: Search, rng: np.random.Generator) -> Search:
    """Several peaks are a sign of narrower ones, so scans follow until one finds no more."""
    if not found.model.smooth or found.model.size < _LEAST_SCANNED_DIMENSION:
        return found
    known = 1
    while known < len(found.peaks.modes) <= _MOST_SCANNED_PEAKS:
        known = len(found.peaks.modes)
        # Two peaks are common and a weak sign, so they get a ninth of the draws; four get all.
        share = min((known - 1) / _FEW_MAXIMA, 1) ** 2
        found = found.scanned(share * _large_search_calls(found), rng)
    return found


def _has_few_peaks_in_few_dimensions(found: Search) -> bool:
    model, peaks = found.model, len(found.peaks.modes)
    return model.smooth and model.size <= _VALLEY_DIMENSION and peaks <= _MOST_SCANNED_PEAKS


def _enlarged(found: Search, rng: np.random.Generator) -> Search:
    """After many local maxima, a large search; after hundreds of peaks, a second one."""
    if found.peaks.maxima > _FEW_MAXIMA:
        found = found.again(_large_search_calls(found), rng).climbed(found.given, rng)
    if len(found.peaks.modes) > _HUNDREDS:
        found = found.again(_large_search_calls(found), rng).climbed(found.given, rng)
    return found


def _independent(found: Search, rng: np.random.Generator, *, fitted_to_it: bool) -> Search:
    """A search to check the proposal by: a new one, if the proposal was fitted to the last."""
    calls = _large_search_calls(found)
    if found.peaks.maxima > _FEW_MAXIMA:  # Also a last chance for a higher peak to turn up.
        return found.again(1.5 * calls, rng)
    if not fitted_to_it:
        return found
    # The harder the run has been, the larger the search.
    return found.again(np.clip(found.model.calls - calls / 2, 0, calls / 2), rng)


def _fit_maps(
    found: Search, first: Pilot, rtol: float, rng: np.random.Generator
) -> tuple[MapMixture, bool]:
    """The adapted maps, and whether they are efficient and cover what the search has found."""
    # In a few dimensions, the mixture improves on a poor start with fewer calls than the maps do.
    poor_and_small = first.sample.efficiency < _POOR_START and found.model.size <= 4
    if poor_and_small or (found.model.smooth and len(found.peaks.modes) > MOST_PEAKS):
        return first.proposal, False
    f, aim = found.model.log_density, min(rtol, 0.02) / 2
    maps, draws = adapt(f, first, rng, aim)
    # In many dimensions the mixture is slow, so the maps get more tries, from larger pilot samples.
    for _ in range(_FURTHER_FITS if found.model.size > HIGH_DIMENSION else 0):
        if draws.efficiency > 2 * _LEAST_EFFICIENCY and _suffice(maps, draws, found, rng):
            return maps, True
        maps, draws = adapt(f, pilot(f, maps, rng, 16_384), rng, aim)
    return maps, _suffice(maps, draws, found, rng)


def _suffice(
    maps: MapMixture, draws: WeightedSample, found: Search, rng: np.random.Generator
) -> bool:
    if draws.efficiency < _LEAST_EFFICIENCY:
        return False
    log_evidence = float(log_sum_exp(draws.log_weights) - np.log(len(draws.log_target)))
    (missed,) = found.uncovered(maps, [_LEAST_HITS / draws.efficiency], log_evidence, rng)
    return bool(missed < _SLIGHT)
