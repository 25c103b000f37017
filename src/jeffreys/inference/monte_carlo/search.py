"""The search for the posterior's mass, and the check that a proposal covers what it has found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jeffreys.errors import AccuracyError
from jeffreys.inference.model import Model
from jeffreys.inference.modes import Peaks, least_explained, multistart
from jeffreys.inference.monte_carlo.nested import NestedSample, nested_sampling
from jeffreys.inference.monte_carlo.spikes import find_spikes
from jeffreys.inference.monte_carlo.valleys import beyond_valleys
from jeffreys.inference.monte_carlo.weights import Proposal, resampled
from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.text import tr

# Budgets, in calls of the likelihood. Each shrinks like 1/d² beyond its dimension, since a search
# gains less and less from a call there.
_NESTED_CALLS, _NESTED_DIMENSION = 150_000, 24
_PROBE_CALLS, _PROBE_DIMENSION = 300_000, 20
_ASCENT_CALLS, _ASCENT_DIMENSION = 600_000, 4
_PROBES_PER_DIMENSION_SQUARED = 1800
_MOST_EFFORT, _MOST_CANDIDATES = 64, 16_384
_FIRST_PEAKS, _DISCRETE_PEAKS, _MOST_PEAKS = 8, 24, 1500
_DRAWS_PER_PEAK = 16
_SCATTER = 0.5, 2.5  # Of the points around the posterior, in its standard deviations.
_SCAN_BATCH, _KEPT_OF_BATCH = 8192, 16
_SCAN_SHARES = 0.2, 1.2  # Capped at 1, so that a fifth of the draws are the prior's own.


@dataclass(frozen=True)
class Search:
    """A nested sample and the known peaks. `unit_calls` is what the smallest such sample costs."""

    model: Model
    given: FloatArray
    sample: NestedSample
    peaks: Peaks
    unit_calls: int

    def again(self, calls: float, rng: np.random.Generator) -> "Search":
        """With an independent nested sample of about so many calls."""
        effort = float(np.clip(calls / self.unit_calls, 1, _MOST_EFFORT))
        most = 2 * calls + _nested_calls(self.model)
        # The first sample has been to the top, where one that is no larger would see nothing new.
        sample = nested_sampling(self.model, effort, most, self.given, rng, to_the_top=effort > 1)
        return replace(self, sample=sample)

    def climbed(
        self, starts: FloatArray, rng: np.random.Generator, limit: int = _MOST_PEAKS
    ) -> "Search":
        """With the peaks that ascents add, from these starts (rows) and from the nested sample."""
        sample = self.sample
        # Beyond the last mass lies only the top of a known peak, or the neck of a funnel.
        last = np.flatnonzero(sample.log_shares > sample.log_shares.max() - 3)[-1]
        rows = np.flatnonzero(np.isfinite(sample.log_target[: last + 1]))
        rows = rows[:: 1 + len(rows) // _MOST_CANDIDATES]
        return self._ascended(sample.x.T[rows], sample.log_target[rows], starts, rng, limit)

    def scanned(self, calls: float, rng: np.random.Generator) -> "Search":
        """With the peaks that ascents add, from the least explained of so many draws.

        A narrow peak loses its few live points to a broad one long before nested sampling reaches
        its mass. Yet any point in its basin is higher than the known peaks predict. The draws are
        the prior's, shrunk towards a known peak by a random share, since peaks tend to cluster.
        """
        model, modes, kept = self.model, self.peaks.modes, []
        centres = np.array([mode.point for mode in modes])
        for _ in range(1 + int(calls) // _SCAN_BATCH):
            near = rng.choice(centres, _SCAN_BATCH)
            shares = np.minimum(rng.uniform(*_SCAN_SHARES, (_SCAN_BATCH, 1)), 1)
            points = near + shares * (model.draw(_SCAN_BATCH, rng) - near)
            values = model.log_density(points)
            rows = least_explained(model, modes, points, values)[:_KEPT_OF_BATCH]
            kept.append((points[rows], values[rows]))
        points, values = map(np.concatenate, zip(*kept, strict=True))
        return self._ascended_from_afar(points, values, rng)

    def across_valleys(self, count: int, rng: np.random.Generator) -> "Search":
        """With the peaks that ascents add, from points that lie behind a valley.

        The points are the nested sample's, and `count` more around the posterior. Unlike a scan,
        this needs no normal approximation, so it also works beside a curved ridge.
        """
        f, sample = self.model.log_density, self.sample
        some = slice(None, None, 1 + len(sample.log_target) // _MOST_CANDIDATES)
        points, values = sample.x.T[some], sample.log_target[some]
        spread = self.draw(1024, rng).std(axis=1) + 1e-12
        if count:
            around = self.draw(count, rng).T
            around += (
                rng.uniform(*_SCATTER, (count, 1)) * spread * rng.standard_normal(around.shape)
            )
            points, values = np.vstack([points, around]), np.append(values, f(around))
        rows = beyond_valleys(f, points, values, spread)
        return self._ascended_from_afar(points[rows], values[rows], rng) if len(rows) else self

    def _ascended_from_afar(
        self, points: FloatArray, values: FloatArray, rng: np.random.Generator
    ) -> "Search":
        found = self._ascended(points, values, points[:0], rng, _MOST_PEAKS)
        # These points lie far from any funnel, and say nothing of one.
        return replace(found, peaks=found.peaks._replace(divergence=self.peaks.divergence))

    def _ascended(
        self,
        points: FloatArray,
        values: FloatArray,
        starts: FloatArray,
        rng: np.random.Generator,
        limit: int,
    ) -> "Search":
        model = self.model
        peaks = multistart(
            model,
            model.peaked_log_density,
            points,
            values,
            model.spread(rng),
            promising=np.flatnonzero(values >= np.median(values)),
            given=starts,
            known=self.peaks.modes,
            limit=limit if model.smooth else len(self.peaks.modes) + _DISCRETE_PEAKS,
            last_call=model.calls + 50_000 + budget(model, _ASCENT_CALLS, _ASCENT_DIMENSION),
        )
        if not model.smooth:
            # Each discrete value has a peak, so their number says nothing of the posterior's shape.
            peaks = Peaks(peaks.modes)
        if len(peaks.modes) >= _MOST_PEAKS:
            raise AccuracyError(
                tr(
                    "The posterior has more than {limit:,} peaks, too many to find them all. "
                    "Narrow the priors, for example to one period of a periodic parameter.",
                    limit=_MOST_PEAKS,
                )
            )
        return replace(self, peaks=peaks._replace(maxima=max(peaks.maxima, self.peaks.maxima)))

    def draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        """Rough posterior draws, as columns."""
        return self.sample.x[:, resampled(self.sample.log_shares, count, rng)]

    def uncovered(
        self,
        proposal: Proposal,
        limits: Sequence[float],
        log_evidence: float,
        rng: np.random.Generator,
    ) -> FloatArray:
        """The shares of the posterior where density / (evidence × proposal) exceeds each limit.

        They are estimated from the nested sample, and from draws about each peak, since a spike may
        have been found by an ascent alone.
        """
        sample, modes = self.sample, self.peaks.modes
        levels = np.log(limits)[:, None] + log_evidence
        rows, counts = np.unique(resampled(sample.log_shares, 16_384, rng), return_counts=True)
        beyond = sample.log_target[rows] - proposal.log_pdf(sample.x[:, rows]) > levels
        shares = floats(beyond @ counts / counts.sum() * sample.converged)
        if not modes:
            return shares
        z = rng.standard_normal((len(modes), self.model.size, _DRAWS_PER_PEAK))
        x = np.hstack([m.point[:, None] + m.frame @ own for m, own in zip(modes, z, strict=True)])
        normal = np.ravel([[m.log_density] for m in modes] - np.sum(z * z, axis=1) / 2)
        log_target = self.model.log_density(x.T)
        logs = np.repeat([m.log_mass for m in modes], _DRAWS_PER_PEAK) - log_evidence
        masses = np.exp(logs + np.minimum(log_target - normal, 1)) / _DRAWS_PER_PEAK
        return floats(
            np.fmax(
                shares, np.where(log_target - proposal.log_pdf(x) > levels, masses, 0).sum(axis=1)
            )
        )


def budget(model: Model, calls: float, dimension: int) -> float:
    return calls * min(1, dimension / model.size) ** 2


def _nested_calls(model: Model) -> float:
    """Ascents hardly move a discrete parameter, so with one this search must go all the way."""
    return budget(model, _NESTED_CALLS if model.smooth else 10 * _NESTED_CALLS, _NESTED_DIMENSION)


def first_search(model: Model, given: FloatArray, rng: np.random.Generator) -> Search:
    """The smallest nested sample, ascents from it, and a look for spikes on the peaks."""
    sample = nested_sampling(model, 1, _nested_calls(model), given, rng)
    found = Search(model, given, sample, Peaks([]), sample.calls).climbed(given, rng, _FIRST_PEAKS)
    if not 0 < len(found.peaks.modes) < _FIRST_PEAKS:
        return found
    calls: float = _PROBES_PER_DIMENSION_SQUARED * model.size**2
    calls = min(calls, budget(model, _PROBE_CALLS, _PROBE_DIMENSION))
    spikes = find_spikes(model.peaked_log_density, found.peaks.modes, calls, rng)
    return found.climbed(spikes, rng, _FIRST_PEAKS) if len(spikes) else found
