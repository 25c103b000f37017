"""A selection model with moderators, by randomised quasi-Monte Carlo importance sampling.

Selection keeps the slopes from integrating out. The coordinates are the normal scores of μ and τ
under their priors, the slopes, and the v of the weights. The proposal is Student's t on 4 degrees
of freedom, first at the mode, and then refitted to the mean and the covariance of each sample.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from jeffreys.distributions import Distribution
from jeffreys.kernels.meta.model import Draws, Model
from jeffreys.kernels.meta.normal import pooled
from jeffreys.kernels.meta.selection import Selection
from jeffreys.kernels.meta.weights import WeightPosterior, weights_at
from jeffreys.numerics.arrays import FloatArray, LogValue, chunks, floats
from jeffreys.numerics.laplace_lattice import modes
from jeffreys.numerics.resampling import systematic_resample
from jeffreys.numerics.sobol import ShiftedSobol
from jeffreys.numerics.special import LOG_TAU, log_sum_exp, log_t_pdf

_SHIFTS, _FIRST_POINTS = 8, 64
# Equal parts of the proposal have these scales. The wide ones reach along curved ridges, as that on
# which a lower mean and stronger selection explain the studies equally well.
_WIDTHS = np.array([0.85, 0.85, 1.3, 2.5])
_IN_CACHE = 2**14
_LARGEST_SCORE = 35
# The proposal that was in use counts as this many points in its own refit.
_INERTIA = 10


class _Proposal(NamedTuple):
    centre: FloatArray
    frame: FloatArray


def _t4_quantile(p: FloatArray) -> FloatArray:
    """In closed form (Shaw 2006)."""
    root = 2 * np.sqrt(p * (1 - p))
    return floats(np.sign(p - 0.5) * 2 * np.sqrt(np.abs(np.cos(np.arccos(root) / 3) / root - 1)))


def _at_score(prior: Distribution, z: FloatArray) -> FloatArray:
    """The prior's quantile at Φ(z), from the nearer tail."""
    tail, values = special.ndtr(-np.minimum(np.abs(z), _LARGEST_SCORE)), np.empty(len(z))
    values[z < 0], values[z >= 0] = prior.quantile(tail[z < 0]), prior.upper_quantile(tail[z >= 0])
    return values


@dataclass(frozen=True, eq=False)
class SampledModel(Model):
    """`moderators` are scaled so that the slopes are standard normal. Each prior is a density or
    one point. `points` are drawn under each of several shifts, whose scatter gives the error."""

    selection: Selection
    moderators: FloatArray
    seed: int
    points: int = _FIRST_POINTS
    proposal: _Proposal | None = None

    def _parts(self, z: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """μ, τ, the slopes and v, from coordinates with a row for each point."""
        scores = iter(z.T)
        mu, tau = (
            _at_score(prior, next(scores)) if prior.has_density else np.full(len(z), prior.low)
            for prior in (self.mu, self.tau)
        )
        slopes, v = np.split(np.transpose(list(scores)), [self.moderators.shape[1]], axis=1)
        return mu, tau, slopes, v

    @np.errstate(all="ignore")
    def _log_density(self, z: FloatArray) -> FloatArray:
        selection, (mu, tau, slopes, v) = self.selection, self._parts(z)
        effects, errors = selection.effects, selection.errors
        thresholds, ones = selection.thresholds(errors), np.ones(len(effects))
        normal = z[:, : -v.shape[1]]
        logs = -(np.vecdot(normal, normal) + (normal.shape[1] + len(effects)) * LOG_TAU) / 2
        for part in chunks(len(z), 1 + _IN_CACHE // len(effects)):
            mean = mu[part, None] + slopes[part] @ self.moderators.T
            sd = np.sqrt(errors**2 + tau[part, None] ** 2)
            weights = WeightPosterior(
                selection.interval_probabilities(mean, sd, thresholds), ones, selection.counts
            )
            logs[part] += weights.log_density(v[part, :, None])[:, 0]
            logs[part] -= (((effects - mean) / sd) ** 2 / 2 + np.log(sd)) @ ones
        return np.where(np.isnan(logs), -np.inf, logs)

    def _laplace(self) -> _Proposal:
        """The search starts from estimates that ignore the moderators."""
        effects, errors = self.selection.effects, self.selection.errors
        tau = max(np.var(effects) - np.mean(errors**2), errors.min() ** 2) ** 0.5
        guesses = (pooled(effects, errors, tau).centre, tau)
        scores = [
            special.ndtri(np.clip(prior.cdf(guess), 1e-3, 1 - 1e-3))
            for prior, guess in zip((self.mu, self.tau), guesses, strict=True)
            if prior.has_density
        ]
        others = self.moderators.shape[1] + len(self.selection.steps.cuts)
        start = np.append(scores, np.zeros(others))[None]
        found = modes(lambda z, _: self._log_density(z.T), start, np.full(start.shape, 0.3))
        return _Proposal(found.points[0], found.frames[0])

    @cached_property
    def _sample(self) -> tuple[_Proposal, FloatArray, FloatArray]:
        """The proposal, its points, and their log importance weights."""
        centre, frame = proposal = self.proposal or self._laplace()
        sobol = ShiftedSobol(len(centre), _SHIFTS, np.random.default_rng([self.seed, self.points]))
        t = _t4_quantile(sobol.more(self.points)).reshape(_SHIFTS, len(_WIDTHS), -1, len(centre))
        t = (t * _WIDTHS[:, None, None]).reshape(-1, len(centre))
        parts = (log_t_pdf(t / _WIDTHS[:, None, None], 4) - np.log(_WIDTHS)[:, None, None]).sum(
            axis=2
        )
        z = centre + t @ frame.T
        log_proposal = (
            log_sum_exp(parts, axis=0) - math.log(len(_WIDTHS)) - np.linalg.slogdet(frame)[1]
        )
        return proposal, z, self._log_density(z) - log_proposal

    @cached_property
    def log_evidence(self) -> LogValue:
        logs = self._sample[2]
        log = log_sum_exp(logs) - math.log(len(logs))
        means = np.exp(logs - log).reshape(_SHIFTS, -1).mean(axis=1)
        return LogValue(log, means.std(ddof=1) / math.sqrt(_SHIFTS))

    def with_width(self, width: float) -> Self:
        first = replace(self, mu=self.mu.with_width(width), points=_FIRST_POINTS, proposal=None)
        return first.refined().refined()

    def refined(self) -> Self:
        """With a proposal fitted to this sample, and twice the points."""
        (_, frame), z, logs = self._sample
        weights = special.softmax(logs)
        centre, size = weights @ z, 1 / (weights @ weights)
        covariance = size * (z - centre).T * weights @ (z - centre) + _INERTIA * frame @ frame.T
        frame = floats(np.linalg.cholesky(covariance / (size + _INERTIA)))
        return replace(self, points=2 * self.points, proposal=_Proposal(centre, frame))

    @property
    def effective_draws(self) -> float:
        return float(1 / np.sum(special.softmax(self._sample[2]) ** 2))

    def draw(self, size: int, rng: np.random.Generator) -> Draws:
        _, z, logs = self._sample
        mu, tau, slopes, v = self._parts(z[systematic_resample(special.softmax(logs), size, rng)])
        return Draws(mu, tau, slopes, omega=weights_at(v, self.selection.counts))
