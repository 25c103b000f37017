"""A proposal for any shape: t components are added wherever the importance weights are large.

This is incremental mixture importance sampling (Raftery and Bao, 2010, Biometrics 66, 1162-1173)
with EM updates. Points are columns.
"""

from collections import deque
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy import special

from jeffreys.inference.modes import Mode
from jeffreys.inference.monte_carlo.gaps import UNCOVERED, TiltedPosterior
from jeffreys.inference.monte_carlo.moves import DifferentialEvolution
from jeffreys.inference.monte_carlo.proposal import MapMixture
from jeffreys.inference.monte_carlo.search import Search
from jeffreys.inference.monte_carlo.student_mixture import Blend, StudentTMixture
from jeffreys.inference.monte_carlo.weights import (
    WeightedSample,
    draw_weighted,
    effective_size,
    joined,
    resampled,
)
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.special import log_sum_exp

# Draws in a round. More than three parameters need twice the fewest.
_FEWEST_DRAWS, _MOST_DRAWS, _DRAWS_PER_COMPONENT = 1024, 32_768, 32
_MOST_ROUNDS, _MOST_ADDED = 14, 6
# Draws × components × dimensions, which sets the time of a first fit and of each further one.
_MOST_WORK, _MORE_WORK = 2.5e8, 0.7e8
# From here on, the d² cost of a component matters as well.
HIGH_DIMENSION = 16
# Of the search's points that join every fit, and of ascents in each round.
_ANCHORS, _ASCENTS = 4096, 6
_HEAVIEST = 256  # Of an earlier run's draws, which join those points.
_CHAIN_STEPS, _DRAWS_PER_END = 16, 1024
# For a fit, log weights relative to the evidence are cut off at this. Draws below the light weight
# are thinned at random, and those of some rounds are pooled.
_TRUNCATED, _LIGHT_WEIGHT, _POOLED_ROUNDS = 3.0, 1.5, 4
# The share in each fit of the search's points, and that of the states of chains that seek gaps.
_DEFENSIVE_SHARE = 0.03
# That of the states of chains on the posterior, which run while many draws remain inefficient.
_CHAINS_SHARE, _FEWEST_STEPS = 0.35, 3
_GOOD_EFFICIENCY, _FAST_RISE = 0.35, 1.2
# Above this, only gaps remain to be closed, and more draws would not find them.
_HIGH_EFFICIENCY = 0.6
_EFFECTIVE_DRAWS = 100  # That a round needs for each entry of a covariance matrix.
_COARSE_COMPONENTS = 40


def extend(
    old: MapMixture | Blend, found: Search, drawn: WeightedSample | None, rng: np.random.Generator
) -> tuple[Blend, float]:
    """A proposal that covers what a search has found, and the largest share that it lately lacked.

    `drawn` is a long run from the old proposal, if there was one. The rounds end after two in a row
    that are efficient and find no gap, unless the efficiency is still rising fast; that share is
    then zero.
    """
    fit = _Fit(old, found, drawn, rng)
    fewest = _FEWEST_DRAWS if found.model.size <= 3 else 2 * _FEWEST_DRAWS
    count = fewest = max(_DRAWS_PER_COMPONENT * len(fit.blend.mixture.shares), fewest)
    good_rounds, work, lacked, efficiency = 0, 0, 0.0, 0.0
    for index in range(_MOST_ROUNDS):
        fresh = draw_weighted(found.model.log_density, fit.blend, rng, min(count, _MOST_DRAWS))
        logs = fresh.log_weights
        # The three largest weights are cut off, so that no single draw sets the scale of all.
        log_evidence = float(log_sum_exp(np.minimum(logs, np.sort(logs)[-4])) - np.log(len(logs)))
        if log_evidence == -np.inf:
            break
        chains, tilts, modes = fit.find_gaps(fresh, log_evidence)
        has_gaps = bool(modes) or np.mean(tilts > UNCOVERED) > 0.03
        before, efficiency = efficiency, fresh.efficiency
        good_rounds = good_rounds + 1 if efficiency > _GOOD_EFFICIENCY and not has_gaps else 0
        if good_rounds >= 2 and efficiency < _FAST_RISE * before:
            lacked = 0.0
            break
        work += (
            len(logs) * fit.blend.mixture.centres.size * (1 + found.model.size // HIGH_DIMENSION)
        )
        lacked = _largest_uncovered(modes, fit.blend, log_evidence)
        fit.grow(fresh, log_evidence, chains, tilts, modes, min(2 + index, _MOST_ADDED))
        count = max(_next_count(count, efficiency, found.model.size), fewest)
        if work > (_MORE_WORK if isinstance(old, Blend) else _MOST_WORK):
            break
    return fit.widened(), lacked


def _largest_uncovered(gaps: list[Mode], blend: Blend, log_evidence: float) -> float:
    """The largest share of the mass in a gap beyond the draws' reach. Others show in the error."""
    shares = [
        gap.log_mass - log_evidence
        for gap in gaps
        if gap.log_density - blend.log_pdf(gap.point[:, None])[0] > log_evidence + UNCOVERED
    ]
    return float(np.exp(shares).max(initial=0))


def _next_count(count: int, efficiency: float, size: int) -> int:
    """More draws while they are poor or too few for the covariances; fewer once they are ample."""
    needed = _EFFECTIVE_DRAWS * size**2 / efficiency
    if efficiency < _GOOD_EFFICIENCY or (efficiency < _HIGH_EFFICIENCY and count < needed):
        return count * 3 // 2
    return min(count, int(needed))


class _Fit:
    """The proposal as it grows. It begins with the old one, the search's points and its peaks."""

    def __init__(
        self,
        old: MapMixture | Blend,
        found: Search,
        drawn: WeightedSample | None,
        rng: np.random.Generator,
    ) -> None:
        self._f, self._rng, nested = found.model.log_density, rng, found.sample
        self._moves = DifferentialEvolution(found.model.draw(1024, rng), rng)
        # Drawing by the root of the shares favours regions of little mass, which a fit would lose.
        rows = resampled(nested.log_shares / 2, _ANCHORS, rng)
        self._anchors, self._anchor_targets = nested.x[:, rows], nested.log_target[rows]
        self._anchor_shares = special.log_softmax(nested.log_shares[rows] / 2)
        if drawn is not None:
            # A long run's largest weights show gaps that no short round would meet again.
            heavy = np.argsort(drawn.log_weights)[-_HEAVIEST:]
            heavy = heavy[drawn.log_weights[heavy] > -np.inf]
            self._anchors = np.hstack([self._anchors, drawn.x[:, heavy]])
            self._anchor_targets = np.append(self._anchor_targets, drawn.log_target[heavy])
            self._anchor_shares = np.pad(self._anchor_shares, (0, len(heavy)), "maximum")
        self._states = self._anchors, self._anchor_targets
        self._recent = deque[tuple[FloatArray, FloatArray]](maxlen=_POOLED_ROUNDS)
        mixture = self._coarse = _eight_components(self._anchors, rng)
        if fitted := old.fitted if isinstance(old, Blend) else None:
            mixture = mixture.extended(fitted.centres, fitted.frames, 4 * fitted.shares)
        if modes := found.peaks.modes:
            masses = special.softmax([mode.log_mass for mode in modes])
            new, shares = masses > 1e-6, 2 * masses + 1e-4
            # EM can lose a small peak among many, so each stays in the coarse fit as it was found.
            self._coarse = _with_modes(self._coarse, list(compress(modes, new)), shares[new])
            if fitted:
                new &= [np.all(m.drop(fitted.centres) > found.model.size) for m in modes]
            mixture = _with_modes(mixture, list(compress(modes, new)), shares[new])
        maps, share = (old.maps, old.share) if isinstance(old, Blend) else (old, 0.3)
        self.blend = Blend(maps, mixture, share)

    def find_gaps(
        self, fresh: WeightedSample, log_evidence: float
    ) -> tuple[FloatArray, FloatArray, list[Mode]]:
        """The states of chains on the tilted posterior, their tilts, and its uncovered peaks."""
        tilted, count = TiltedPosterior(self._f, self.blend, log_evidence), len(fresh.log_target)
        anchors = WeightedSample(
            self._anchors, self._anchor_targets, self.blend.log_pdf(self._anchors)
        )
        known = joined([fresh, anchors])
        shares = np.minimum(fresh.log_weights - log_evidence, UNCOVERED) - np.log(count)
        known_tilts = tilted.tilt(known)
        priorities = np.append(shares, self._anchor_shares - 2) / 2 + known_tilts
        rows = resampled(priorities, 32 + count // 64, self._rng)
        starts = known.x[:, rows], known.log_target[rows] + known_tilts[rows]
        chains, _ = self._moves.walk(tilted.log_density, *starts, _CHAIN_STEPS)
        tilts = tilted.tilt(tilted.at(chains))
        highest = np.unique(resampled(tilts / 2, _ASCENTS, self._rng))
        # A thin ridge that the proposal cuts short goes on beyond the outermost draws.
        likely = fresh.x[:, fresh.log_weights >= log_evidence]
        ends = _outermost(likely, count // _DRAWS_PER_END, self._rng)
        return chains, tilts, tilted.peaks(np.hstack([chains[:, highest], ends]))

    def grow(
        self,
        fresh: WeightedSample,
        log_evidence: float,
        chains: FloatArray,
        tilts: FloatArray,
        modes: list[Mode],
        most: int,
    ) -> None:
        """Seed components at heavy draws and at the chains, refit, and add one at each peak."""
        x, truncated = fresh.x, np.minimum(fresh.log_weights - log_evidence, _TRUNCATED)
        # Each new component needs 40 effective draws for each dimension.
        count = int(min(most, 1 + effective_size(truncated) / 40 / len(x)))
        at_chains = np.unique(resampled(tilts, 1 + count // 3, self._rng))
        seeds = np.hstack([x[:, resampled(2 * truncated, count, self._rng)], chains[:, at_chains]])
        kept = np.exp(truncated) > _LIGHT_WEIGHT * self._rng.random(len(truncated))
        self._recent.append((x[:, kept], np.maximum(np.exp(truncated[kept]), _LIGHT_WEIGHT)))
        x, weights = (np.concatenate(part, axis=-1) for part in zip(*self._recent, strict=True))
        others = [(self._anchors, _DEFENSIVE_SHARE), (chains, _DEFENSIVE_SHARE)]
        steps = 2 * len(truncated) // _ANCHORS
        if fresh.efficiency < _GOOD_EFFICIENCY and steps >= _FEWEST_STEPS:
            self._states = self._moves.walk(self._f, *self._states, steps)
            others.append((self._states[0], _CHAINS_SHARE))
        extra = [np.full(len(own.T), share * weights.sum() / len(own.T)) for own, share in others]
        x = np.hstack([x, *(own for own, _ in others)])
        blend = replace(self.blend, mixture=self.blend.mixture.seeded(seeds))
        blend = blend.refit(x, np.hstack([weights, *extra]))
        mixture = _with_modes(blend.mixture, modes, np.full(len(modes), 0.02))
        self.blend = replace(blend, mixture=mixture)
        if len(mixture.shares) <= _COARSE_COMPONENTS:
            self._coarse = mixture

    def widened(self) -> Blend:
        """With wider components and a wide coarse fit, which shorten the tail that gaps leave.

        Widening by 1 + c/√d costs about c² in log efficiency, whatever the dimension.
        """
        fine, coarse, root = self.blend.mixture, self._coarse, np.sqrt(len(self._anchors))
        wide = replace(fine, frames=fine.frames * (1 + 0.35 / root))
        wide = wide.extended(coarse.centres, coarse.frames * (1 + 1.2 / root), 0.2 * coarse.shares)
        return replace(self.blend, mixture=wide, fitted=fine)


def _outermost(x: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
    """The last point in each of `count` random directions, which include those of side branches."""
    directions = rng.standard_normal((count, len(x))) / (x.std(axis=1) + 1e-12)
    return x[:, np.unique((directions @ x).argmax(axis=1))]


def _eight_components(x: FloatArray, rng: np.random.Generator) -> StudentTMixture:
    """A fit to equally weighted points, whose components are doubled after every third EM step."""
    mixture = StudentTMixture(
        x.mean(axis=1)[None], np.diag(x.std(axis=1) + 1e-12)[None], np.ones(1)
    )
    for step in range(12):
        if step in (3, 6, 9):
            mixture = mixture.seeded(rng.choice(x, len(mixture.shares), axis=1))
        mixture = mixture.refit(x, np.ones(x.shape[1]))
    return mixture


def _with_modes(mixture: StudentTMixture, modes: list[Mode], shares: FloatArray) -> StudentTMixture:
    if not modes:
        return mixture
    centres, frames = np.array([m.point for m in modes]), np.array([m.frame for m in modes])
    return mixture.extended(centres, frames, shares)
