"""The Bayes factor of a latent correlation, as an average of Pearson's over the latent values.

Without a correlation, each variable's latent values are sorted normal draws, with ties broken at
random. If r is their correlation, then BF = E[BF_Pearson(r, n) | ranks] (Hoeffding 1951). Where
BF_Pearson varies much over those draws, they are tempered towards it by sequential Monte Carlo
(Del Moral, Doucet and Jasra 2006).
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special

from jeffreys.errors import AccuracyError
from jeffreys.kernels.ranks.cut_points import log_normal_pdf
from jeffreys.kernels.ranks.replicates import REPLICATES, effective_share, log_mean, resampled
from jeffreys.numerics.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    LogValue,
    floats,
    seeded_generator,
)
from jeffreys.numerics.special import log_sum_exp
from jeffreys.text import option, tr

# Pearson's log Bayes factor, as a function of Fisher's z.
LogBF: TypeAlias = Callable[[FloatArray], FloatArray]
# Maps the gradient in a step's result to the gradient in its input.
Backward: TypeAlias = Callable[[FloatArray], FloatArray]

# The standard errors aimed at: of a plain average; and after tempering, or as a share of ln BF.
_TARGET_ERROR, _TEMPERED_ERROR, _TEMPERED_SHARE = 0.003, 0.03, 0.003
_LARGEST_Z = 14.0
_IN_CACHE = 2**16
# Limits on the latent pairs: of a plain average, and of all particles; and of those evaluated in
# one run of tempering, and in its repetitions.
_PLAIN_PAIRS, _PARTICLE_PAIRS, _MOST_PAIRS, _REPEATED_PAIRS = 1.6e6, 1e5, 8e7, 1.2e7
# Only these further populations steer the tempering, which leaves the others unbiased.
_PILOTS = 4
# A plain average serves while its weights keep this share of the draws effective.
_LEAST_EFFECTIVE = 0.15
# The sd of the log weights in one step of tempering.
_TEMPERING_STEP = 0.35
_MOST_LEAPS = 12
# Fisher's z of r = 0.995. Beyond it the moves are too short, and the average comes out too low.
_NEARLY_PERFECT = 3.0


class LatentDraws(NamedTuple):
    """Fisher's z of latent values, by replicate and draw.

    In each replicate, the mean of weight × f(z) estimates E[f(z) | ranks] under no correlation.
    """

    z: FloatArray
    log_weights: FloatArray

    def log_mean(self, log_f: FloatArray) -> LogValue:
        """With three standard errors after tempering, and else two: skewed weights hide a part."""
        value = log_mean(self.log_weights + log_f)
        return LogValue(value.log, (3 if self.log_weights.any() else 2) * value.error)


class Margin:
    """One variable's latent values, given its levels."""

    def __init__(self, levels: IntArray) -> None:
        self.n, self.order = len(levels), np.argsort(levels, kind="stable")
        self.place, self.block = np.argsort(self.order), levels[self.order]
        self.sizes = np.bincount(levels)
        self.ends = np.cumsum(self.sizes)
        self.starts, self.tied = self.ends - self.sizes, len(self.sizes) < self.n
        self.dimensions = self.n + 1 + self.tied * self.n

    def draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        values = np.sort(rng.standard_normal((count, self.n)))
        for size in np.unique(self.sizes[self.sizes > 1]).tolist():
            members = self.starts[self.sizes == size, None] + np.arange(size)
            values[:, members] = rng.permuted(values[:, members], axis=2)
        return values.take(self.place, axis=1)

    def from_normals(self, normals: FloatArray) -> tuple[FloatArray, Backward]:
        """The same draws, as a smooth function of independent normal variables.

        Sorted uniform values are cumulative shares of n + 1 exponential gaps. In a tie, the highest
        member is such a value, and the others are uniform between it and the block below.
        """
        n = self.n
        uniforms = special.ndtr(normals).clip(1e-300, 1 - 1e-16)
        sums = -np.log(uniforms[:, : n + 1]).cumsum(axis=1)
        total = sums[:, n:]
        tops = quantiles = sums.take(self.ends - 1, axis=1) / total
        if self.tied:
            widths = np.diff(tops, axis=1, prepend=0).take(self.block, axis=1)
            keys = uniforms[:, n + 1 :]
            highest = np.maximum.reduceat(keys, self.starts, axis=1).take(self.block, axis=1)
            shares = keys / highest
            quantiles = tops.take(self.block, axis=1) - widths * (1 - shares)
        values = special.ndtri(quantiles.clip(1e-300, 1 - 1e-16))

        def by_block(terms: FloatArray) -> FloatArray:
            return floats(np.add.reduceat(terms, self.starts, axis=1))

        def backward(gradient: FloatArray) -> FloatArray:
            in_tops = gradient = gradient.take(self.order, axis=1) * np.exp(-log_normal_pdf(values))
            in_uniforms = np.zeros(normals.shape)
            if self.tied:
                own = by_block(gradient * shares)
                in_tops = own.copy()
                in_tops[:, :-1] += (by_block(gradient) - own)[:, 1:]
                of_highest = (shares == 1) * own.take(self.block, axis=1)
                in_uniforms[:, n + 1 :] = (gradient - of_highest) * widths / highest
            in_gaps = in_uniforms[:, : n + 1]
            in_gaps[:, :n] = in_tops[:, ::-1].cumsum(axis=1)[:, ::-1].take(self.block, axis=1)
            in_gaps -= (in_tops * tops).sum(axis=1, keepdims=True)
            in_gaps /= -total * uniforms[:, : n + 1]
            return in_uniforms * np.exp(log_normal_pdf(normals))

        return values.take(self.place, axis=1), backward


def _directions(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each row centred and of length one; and its length before."""
    centred = values - values.mean(axis=1, keepdims=True)
    length = np.sqrt(np.einsum("ij,ij->i", centred, centred))[:, None]
    return centred / length, length


def _fisher_z(x: FloatArray, y: FloatArray) -> FloatArray:
    most = math.tanh(_LARGEST_Z)
    return floats(np.arctanh(np.einsum("ij,ij->i", x, y).clip(-most, most)))


class _Curve:
    """A cubic spline of Pearson's log Bayes factor, in asinh(z√n), where it bends evenly."""

    def __init__(self, log_bf: LogBF, n: int, low: float, high: float) -> None:
        from scipy.interpolate import CubicSpline

        self.root = math.sqrt(n)
        start, stop = np.arcsinh(np.array([low, high]) * self.root) + np.array([-0.1, 0.1])
        knots = np.linspace(start, stop, 8 + int((stop - start) / 0.1))
        self.spline = CubicSpline(knots, log_bf(np.sinh(knots) / self.root))

    def __call__(self, z: FloatArray) -> FloatArray:
        return floats(self.spline(np.arcsinh(z * self.root)))

    def slope(self, z: FloatArray) -> FloatArray:
        return floats(self.spline(np.arcsinh(z * self.root), 1) / np.hypot(z, 1 / self.root))


def interpolated(log_bf: LogBF, n: int, z: FloatArray) -> FloatArray:
    """`log_bf(z)`, from a few calls."""
    return _Curve(log_bf, n, z.min(), z.max())(z)


class _Particles(NamedTuple):
    normals: FloatArray
    z: FloatArray
    log_bf: FloatArray
    gradient: FloatArray


def _of_pilots(values: FloatArray | BoolArray) -> FloatArray:
    return floats(values.reshape(REPLICATES + _PILOTS, -1)[REPLICATES:]).ravel()


class LatentSampler:
    """`x` and `y` number each pair's levels from zero, without gaps."""

    def __init__(self, x: IntArray, y: IntArray) -> None:
        # The draws are made for a positive correlation, in which both variables' gaps correspond.
        self.sign = -1 if np.corrcoef(x, y)[0, 1] < 0 else 1
        self.margins = Margin(x), Margin(y if self.sign > 0 else y.max() - y)
        self.n, self.rng, self.pairs_spent = len(x), seeded_generator(None), 0

    def plain_draws(self, log_bf: LogBF) -> LatentDraws | None:
        """Draws without a correlation, or None if too few of them would count."""
        z = self.sign * self._first_draws
        logs = interpolated(log_bf, self.n, z)
        if (share := effective_share(logs)) > _LEAST_EFFECTIVE and logs.std() < 1.5:
            wanted = min((1 / share - 1) / _TARGET_ERROR**2, _PLAIN_PAIRS / self.n)
            z = self.sign * self._plain(int(wanted)) if wanted > z.size else z
            if effective_share(interpolated(log_bf, self.n, z)) > _LEAST_EFFECTIVE:
                return LatentDraws(z, np.zeros(z.shape))
        return None

    @cached_property
    def _first_draws(self) -> FloatArray:
        return self._plain(int(np.clip(_PLAIN_PAIRS / 16 / self.n, 4 * REPLICATES, 2048)))

    def tempered_draws(self, log_bf: LogBF) -> LatentDraws:
        curve = _Curve(lambda z: log_bf(self.sign * z), self.n, -_LARGEST_Z, _LARGEST_Z)
        self.pairs_spent = 0
        draws = self._tempered(curve, float(curve(self._first_draws).std()))
        value = draws.log_mean(curve(draws.z))
        target = max(_TEMPERED_ERROR, _TEMPERED_SHARE * abs(float(value.log)))
        more = min((float(value.error) / 3 / target) ** 2 - 1, _REPEATED_PAIRS / self.pairs_spent)
        runs = [draws, *(self._tempered(curve, 0) for _ in range(round(more)))]
        z, log_weights = map(np.hstack, zip(*runs, strict=True))
        return LatentDraws(self.sign * z, log_weights)

    def _plain(self, count: int) -> FloatArray:
        count -= count % REPLICATES
        batch = max(1, _IN_CACHE // self.n)
        parts = [
            _fisher_z(*(_directions(m.draw(min(batch, left), self.rng))[0] for m in self.margins))
            for left in range(count, 0, -batch)
        ]
        return np.concatenate(parts).reshape(REPLICATES, -1)

    def _at(self, normals: FloatArray, curve: _Curve) -> _Particles:
        self.pairs_spent += len(normals) * self.n
        parts = np.split(normals, [self.margins[0].dimensions], axis=1)
        (x, x_back), (y, y_back) = map(Margin.from_normals, self.margins, parts)
        (x, x_length), (y, y_length) = _directions(x), _directions(y)
        z = _fisher_z(x, y)
        r, in_r = np.tanh(z)[:, None], (curve.slope(z) * np.cosh(z) ** 2)[:, None]
        in_x, in_y = (y - r * x) * (in_r / x_length), (x - r * y) * (in_r / y_length)
        return _Particles(normals, z, curve(z), np.hstack([x_back(in_x), y_back(in_y)]))

    def _moved(
        self, old: _Particles, curve: _Curve, power: float, step: float, leaps: int
    ) -> tuple[_Particles, float]:
        """One Hamiltonian move, and the share accepted. The normal law's own flow is a rotation."""
        angle = step * self.rng.uniform(0.5, 1.3, (len(old.z), 1))
        cos, sin, kick = np.cos(angle), np.sin(angle), angle * power / 2

        def energy(state: _Particles, momentum: FloatArray) -> FloatArray:
            return floats((state.normals**2 + momentum**2).sum(axis=1) / 2 - power * state.log_bf)

        new, momentum = old, self.rng.standard_normal(old.normals.shape)
        before = energy(old, momentum)
        for _ in range(leaps):
            position, momentum = new.normals, momentum + kick * new.gradient
            new = self._at(cos * position + sin * momentum, curve)
            momentum = cos * momentum - sin * position + kick * new.gradient
        refused = ~(self.rng.exponential(size=len(before)) > energy(new, momentum) - before)
        for proposed, kept in zip(new, old, strict=True):
            proposed[refused] = kept[refused]
        return new, 1 - float(_of_pilots(refused).mean())

    @np.errstate(all="ignore")
    def _tempered(self, curve: _Curve, spread: float) -> LatentDraws:
        """Independent populations, each weighted by a rising power of the Bayes factor."""
        size = int(np.clip(_PARTICLE_PAIRS / self.n / REPLICATES, 8, 256))
        populations = REPLICATES + _PILOTS
        count, dimensions = size * populations, sum(m.dimensions for m in self.margins)
        leaps_left = _MOST_PAIRS / (count * self.n)
        if 3 * spread / _TEMPERING_STEP > leaps_left:
            raise _out_of_reach()
        state = self._at(self.rng.standard_normal((count, dimensions)), curve)
        power, step, log_scale = 0.0, 0.7, np.zeros((populations, 1))
        while True:
            logs, pilots = state.log_bf.reshape(populations, size), _of_pilots(state.log_bf)
            rise = _TEMPERING_STEP / max(pilots.std(), (pilots.max() - pilots.mean()) / 4)
            if power + rise >= 1:
                z, log_weights = state.z.reshape(logs.shape), log_scale - power * logs
                return LatentDraws(z[:REPLICATES], log_weights[:REPLICATES])
            power += rise
            log_scale += log_sum_exp(rise * logs, axis=1)[:, None] - math.log(size)
            chosen = resampled(rise * logs, self.rng)
            state = _Particles(*(part[chosen] for part in state))
            # Move until the particles have half forgotten their Bayes factors.
            start, memory = _of_pilots(state.log_bf), 1.0
            while memory > 0.5:
                leaps = min(math.ceil(1.2 / step), _MOST_LEAPS)
                if (leaps_left := leaps_left - leaps) < 0 or state.z.mean() > _NEARLY_PERFECT:
                    raise _out_of_reach()
                state, accepted = self._moved(state, curve, power, step, leaps)
                step = min(0.8, step * math.exp(1.5 * (accepted - 0.75)))
                memory = np.corrcoef(start, _of_pilots(state.log_bf))[0, 1]


def _out_of_reach() -> AccuracyError:
    return AccuracyError(
        tr(
            "Spearman's Bayes factor cannot be computed accurately for so many pairs: their order "
            "is nearly perfect, or they correlate strongly and have many ties. Use {kendall}.",
            kendall=option("method", "kendall"),
        )
    )
