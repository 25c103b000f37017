"""Spearman's test: the correlation ρ of the normal values behind two rankings.

The prior is that of Pearson's test (van Doorn, Ly, Marsman and Wagenmakers 2020).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from jeffreys.distributions.base import Distribution
from jeffreys.distributions.derived import Transformed
from jeffreys.distributions.improper import Flat
from jeffreys.distributions.updating import (
    LogLikelihood1D,
    bell_breakpoints,
    log_marginal,
    posterior_distribution,
)
from jeffreys.kernels import pearson
from jeffreys.kernels.hypotheses import Alternative, h1_range, informed_log_bf, restrict
from jeffreys.kernels.ranks.blocks import with_exact_ties
from jeffreys.kernels.ranks.latent_correlation import LatentDraws, LatentSampler, interpolated
from jeffreys.kernels.ranks.piecewise import Axis, PiecewiseCurve
from jeffreys.kernels.ranks.polychoric import Polychoric
from jeffreys.kernels.ranks.replicates import effective_share
from jeffreys.kernels.ranks.sampled_curve import sampled_curve
from jeffreys.numerics.arrays import FloatArray, IntArray, LogValue, floats
from jeffreys.numerics.special import log_sum_exp
from jeffreys.text import literature

PAPER = literature.VAN_DOORN_2020
# The largest error of a log Bayes factor, or its largest share of a large one.
TOLERANCE = 0.25
# Laplace's method takes so many levels of both variables together, with this many rows for each.
_MOST_LEVELS, _ROWS_PER_LEVEL = 240, 8
# The posterior is a mixture over this many values of the latent correlation.
_COMPONENTS = 48


class RankedPairs(NamedTuple):
    """Spearman's coefficient, and the complete pairs' levels on a last axis, padded with NaN."""

    r: FloatArray
    n: FloatArray
    x: FloatArray
    y: FloatArray

    def levels(self, index: tuple[int, ...]) -> tuple[IntArray, IntArray]:
        x, y = (values[index][: int(self.n[index])].astype(np.intp) for values in (self.x, self.y))
        return x, y


@np.errstate(all="ignore")
def ranked_pairs(x: FloatArray, y: FloatArray) -> RankedPairs:
    """Along the last axis. The coefficient is NaN where a variable is constant."""
    r, n, levels = np.empty(x.shape[:-1]), np.empty(x.shape[:-1]), np.full((2, *x.shape), np.nan)
    for index in np.ndindex(r.shape):
        complete, centred = ~(np.isnan(x[index]) | np.isnan(y[index])), []
        n[index] = count = np.count_nonzero(complete)
        for values, own in zip((x[index][complete], y[index][complete]), levels, strict=True):
            tied = with_exact_ties(values, np.abs(values))
            _, level, sizes = np.unique(tied, return_inverse=True, return_counts=True)
            own[index][:count] = level
            centred.append((sizes.cumsum() - (sizes + count) / 2)[level])
        a, b = centred
        r[index] = a @ b / np.sqrt((a @ a) * (b @ b))
    return RankedPairs(r[()], n[()], *levels)


@dataclass(frozen=True)
class Prior:
    """One prior of ρ: a stretched Beta(α, α), unless there is an `informed` one."""

    alpha: FloatArray
    informed: Distribution | None
    alternative: Alternative

    def pearson_log_bf(self, n: int, z: FloatArray) -> FloatArray:
        if self.informed is not None:
            curve = pearson.likelihood(z, floats(n))
            return informed_log_bf(self.informed, curve, h1_range(self.alternative)).log
        z = -z if self.alternative == "less" else z
        return pearson.log_bf(z, floats(n), self.alpha, self.alternative != "two-sided").log

    @cached_property
    def distribution(self) -> Distribution:
        """Of ρ if it is informed. Else of Fisher's z, in which it has no singular end."""
        low, high = within = h1_range(self.alternative)
        if self.informed is not None:
            return restrict(self.informed, within)
        return posterior_distribution(Flat(float(low), float(high)), pearson.prior(self.alpha))

    @property
    def axis(self) -> Axis:
        return Axis() if self.informed is None else Axis(np.tanh, np.arctanh)

    def of_rho(self, distribution: Distribution) -> Distribution:
        return Transformed(distribution, *pearson.FROM_Z) if self.informed is None else distribution


class _Evidence(NamedTuple):
    log_bf: LogValue
    likelihood: Callable[[Axis], LogLikelihood1D]


class Spearman:
    """One sample's evidence under any priors, which share their computation where they can.

    The first method that suits is taken: Laplace's, a plain average over latent values, a sampled
    likelihood curve, or tempering.
    """

    def __init__(self, x: IntArray, y: IntArray) -> None:
        self.x, self.y, self.n, self.sampler = x, y, len(x), LatentSampler(x, y)
        few = x.max() + y.max() + 2 <= min(_MOST_LEVELS, self.n / _ROWS_PER_LEVEL)
        self.table = Polychoric(x, y) if few else None
        self.draws: LatentDraws | None = None
        self.effective = 0.0

    @cached_property
    def _curve(self) -> PiecewiseCurve:
        assert self.table is not None
        return self.table.curve()

    @np.errstate(all="ignore")
    def _by_laplace(self, prior: Prior) -> _Evidence | None:
        """None where sampling is more accurate."""
        if self.table is None:
            return None

        def worthwhile(z: float) -> bool:
            assert self.table is not None
            # About what sampling reaches, as measured: it needs more steps, and has fewer draws.
            spread = math.hypot(abs(math.sinh(z)) * math.sqrt(self.n), 1)
            return self.table.error(z) < spread * math.sqrt(self.n) / 700

        if not worthwhile(self.table.rough_z):
            return None
        misfit, curve = self._curve.cover(prior.distribution, prior.axis), self._curve
        value = log_marginal(prior.distribution, curve.likelihood(prior.axis))
        if not (np.isfinite(value.log) and misfit < 0.01 * max(1, abs(float(value.log)) / 100)):
            return None
        posterior = posterior_distribution(prior.distribution, curve.likelihood(prior.axis))
        z = float(np.abs(prior.axis.from_parameter(posterior.quantile(floats([0.1, 0.9])))).max())
        error = value.error + misfit + self.table.error(z)
        return _Evidence(LogValue(value.log, error), curve.likelihood) if worthwhile(z) else None

    @cached_property
    def _sampled_curve(self) -> PiecewiseCurve | None:
        return sampled_curve(self.x, self.y)

    @np.errstate(all="ignore")
    def _by_sampling(self, prior: Prior) -> _Evidence:
        log_bf = partial(prior.pearson_log_bf, self.n)

        def effective(draws: LatentDraws) -> float:
            return effective_share(draws.log_weights + interpolated(log_bf, self.n, draws.z))

        if self.draws is None or not effective(self.draws) > self.effective / 2:
            draws = self.sampler.plain_draws(log_bf)
            if draws is None and (curve := self._sampled_curve) is not None:
                misfit = curve.cover(prior.distribution, prior.axis)
                value = log_marginal(prior.distribution, curve.likelihood(prior.axis))
                return _Evidence(LogValue(value.log, value.error + misfit), curve.likelihood)
            self.draws = draws or self.sampler.tempered_draws(log_bf)
            self.effective = effective(self.draws)
        logs = interpolated(log_bf, self.n, self.draws.z)
        return _Evidence(self.draws.log_mean(logs), partial(self._mixture, prior, self.draws, logs))

    def _mixture(
        self, prior: Prior, draws: LatentDraws, logs: FloatArray, axis: Axis
    ) -> LogLikelihood1D:
        """Pearson's likelihood, averaged over the latent correlations."""
        z, log_shares = _components(draws.z.ravel(), (draws.log_weights + logs).ravel())
        log_weights = log_shares - prior.pearson_log_bf(self.n, z)
        points = bell_breakpoints(z[[0, len(z) // 2, -1]], self.n**-0.5).ravel()
        return LogLikelihood1D(
            partial(_mixed_likelihood, z, log_weights, self.n, axis),
            breakpoints=partial(axis.to_parameter, points),
        )

    def _evidence(self, prior: Prior) -> _Evidence:
        return self._by_laplace(prior) or self._by_sampling(prior)

    def log_bf(self, prior: Prior) -> LogValue:
        return self._evidence(prior).log_bf

    def posterior(self, prior: Prior) -> Distribution:
        likelihood = self._evidence(prior).likelihood(prior.axis)
        return prior.of_rho(posterior_distribution(prior.distribution, likelihood))


def _components(z: FloatArray, log_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The weighted means of equally wide bins, and their log weights."""
    weights = np.exp(log_weights - log_weights.max())
    bins = np.digitize(z, np.linspace(z.min(), z.max(), _COMPONENTS))
    totals = np.bincount(bins, weights)
    return np.bincount(bins, weights * z)[totals > 0] / totals[totals > 0], np.log(
        totals[totals > 0]
    )


def _mixed_likelihood(
    z: FloatArray, log_weights: FloatArray, n: int, axis: Axis, parameter: FloatArray
) -> FloatArray:
    at = np.clip(axis.from_parameter(parameter), -1e200, 1e200)
    return log_sum_exp(pearson.log_ratio(np.expand_dims(at, -1), z, n) + log_weights, axis=-1)


@dataclass(frozen=True)
class Batch:
    """Samples and priors, which broadcast against each other."""

    pairs: RankedPairs
    kappa: FloatArray
    informed: Distribution | None
    alternative: Alternative

    @cached_property
    def shape(self) -> tuple[int, ...]:
        of_prior = self.kappa.shape if self.informed is None else self.informed.shape
        return np.broadcast_shapes(self.pairs.r.shape, of_prior)

    def _prior(self, index: int) -> Prior:
        informed = self.informed
        if informed is not None:
            informed = informed.take(informed.positions(self.shape).flat[index])
        return Prior(
            floats(1 / np.broadcast_to(self.kappa, self.shape).flat[index]),
            informed,
            self.alternative,
        )

    def _samples(self, indices: Sequence[int]) -> Iterator[Spearman]:
        """For each flat index its sample, which is the same object while it repeats."""
        shape, last = self.pairs.r.shape, -1
        positions = np.broadcast_to(np.arange(self.pairs.r.size).reshape(shape), self.shape)
        for position in positions.ravel()[list(indices)].tolist():
            if position != last:
                sample = Spearman(
                    *self.pairs.levels(tuple(map(int, np.unravel_index(position, shape))))
                )
            last = position
            yield sample

    def log_bf(self) -> LogValue:
        indices = range(math.prod(self.shape))
        values = [sample.log_bf(self._prior(i)) for i, sample in enumerate(self._samples(indices))]
        return LogValue(*np.reshape(np.transpose(values), (2, *self.shape)))

    def prior_at(self, index: int) -> Distribution:
        prior = self._prior(index)
        return prior.of_rho(prior.distribution)

    def posterior_at(self, index: int) -> Distribution:
        return next(self._samples([index])).posterior(self._prior(index))
