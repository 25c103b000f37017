"""A mixture of many components with independent t coordinates, fitted to weighted points by EM.

A posterior mostly strays from a normal component in one parameter at a time. A multivariate t would
cover that only by widening all of them at once. Points are columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from jeffreys.inference.monte_carlo.proposal import MapMixture
from jeffreys.numerics.arrays import FloatArray, chunks, floats
from jeffreys.numerics.special import log_sum_exp

# A t variate with these degrees of freedom and this scale is about closest to a standard normal.
_DF, _SCALE = 5, 0.87
_POWER = 3  # (df + 1) / 2. `_terms` relies on this value.
_WIDTH = _SCALE * np.sqrt(_DF)
# Points are taken in pieces whose whitened copies, one for each component, fit the cache.
_NUMBERS_AT_ONCE, _FEWEST_POINTS = 100_000, 64


@dataclass(frozen=True)
class StudentTMixture:
    """Component k is centres[k] + frames[k] @ z, for lower triangular frames. `shares` sum to 1."""

    centres: FloatArray
    frames: FloatArray
    shares: FloatArray

    @cached_property
    def _whitening(self) -> FloatArray:
        """Each component's map from (x, 1) to z / width, as rows by coordinate and component."""
        scales = np.einsum("kii->ki", self.frames)
        inverses = np.linalg.inv(self.frames / scales[..., None]) / scales[:, None] / _WIDTH
        maps = np.concatenate([inverses, -inverses @ self.centres[..., None]], axis=2)
        return floats(maps.swapaxes(0, 1).reshape(-1, maps.shape[2]))

    @cached_property
    def _log_heights(self) -> FloatArray:
        widths = np.einsum("kii->ki", self.frames) * _WIDTH * special.beta(0.5, _DF / 2)
        return floats(np.log(self.shares) - np.log(widths).sum(axis=1))[:, None]

    def _whitened(self, x: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
        """Some columns, and their z / width by coordinate, component and point."""
        extended = np.vstack([x, np.ones(x.shape[1])])
        at_once = max(_FEWEST_POINTS, _NUMBERS_AT_ONCE // self.centres.size)
        for columns in chunks(x.shape[1], at_once):
            z = self._whitening @ extended[:, columns]
            yield columns, z.reshape(*self.centres.T.shape, -1)

    def _terms(self, squares: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each component's part of the density as a share of the largest, and the log of that one.

        A part is h ∏(1 + z²)⁻³ = (h^(−1/3) ∏(1 + z²))⁻³, which needs neither log nor exp. The
        `squares` of z are overwritten.
        """
        top = self._log_heights.max()
        squares += 1
        bases = squares.prod(axis=0)
        bases *= np.exp((top - self._log_heights) / _POWER)
        least = np.fmin(bases, 1e300, out=bases).min(axis=0)
        ratios = np.maximum(least / bases, 1e-30)  # Its cube must not underflow, which is slow.
        return ratios * ratios * ratios, top - _POWER * np.log(least)

    def log_pdf(self, x: FloatArray) -> FloatArray:
        logs = np.empty(x.shape[1])
        for columns, z in self._whitened(x):
            terms, log_largest = self._terms(np.square(z, out=z))
            logs[columns] = log_largest + np.log(terms.sum(axis=0))
        return logs

    def draw(self, rng: np.random.Generator, count: int) -> FloatArray:
        owners = self.shares.cumsum()[:-1].searchsorted(rng.random(count))
        z = _SCALE * rng.standard_t(_DF, (count, self.centres.shape[1]))
        for at in chunks(count, 1 + _NUMBERS_AT_ONCE // self.frames[0].size):
            z[at] = np.einsum("nij,nj->ni", self.frames[owners[at]], z[at])
        return floats(self.centres[owners] + z).T

    def frames_at(self, x: FloatArray) -> FloatArray:
        """For each point, the frame of its most probable component."""
        owners = np.concatenate(
            [self._terms(z * z)[0].argmax(axis=0) for _, z in self._whitened(x)]
        )
        return floats(self.frames[owners])

    def extended(
        self, centres: FloatArray, frames: FloatArray, shares: FloatArray
    ) -> "StudentTMixture":
        shares = np.append(self.shares, shares)
        return StudentTMixture(
            np.vstack([self.centres, centres]),
            np.vstack([self.frames, frames]),
            shares / shares.sum(),
        )

    def seeded(self, seeds: FloatArray) -> "StudentTMixture":
        """With a new component at each seed, shaped like the one that covers it now."""
        shares = np.full(seeds.shape[1], 0.5 / len(self.shares))
        return self.extended(seeds.T, self.frames_at(seeds), shares)

    def refit(self, x: FloatArray, weights: FloatArray) -> "StudentTMixture":
        """One EM step for the means, covariances and shares. Empty components are dropped.

        The old component counts as 2d effective points, so that few points change it little, and
        a point beyond a squared distance of 2d + 20 pulls no harder than one at that distance.
        """
        count, size = self.centres.shape
        masses, mass_squares, totals = np.full((3, count), 1e-100)
        sums, squares = np.zeros((count, size)), np.zeros((count, size, size))
        weights = weights / weights.sum()
        for columns, whitened in self._whitened(x):
            z, z_squared = whitened.swapaxes(0, 1), whitened * whitened
            distances = z_squared.sum(axis=0) * _WIDTH**2
            members = self._terms(z_squared)[0]
            members *= weights[columns] / members.sum(axis=0)
            pulls = members / np.maximum(distances / (2 * size + 20), 1)
            masses += members.sum(axis=1)
            mass_squares += np.einsum("kn,kn->k", members, members)
            totals += pulls.sum(axis=1)
            sums += _WIDTH * (z @ pulls[..., None])[..., 0]
            squares += _WIDTH**2 * ((z * pulls[:, None]) @ z.mT)
        old = (2 * size * mass_squares / masses)[:, None]
        means = sums / (totals[:, None] + old)
        covariances = (squares + old[..., None] * np.eye(size)) / (totals[:, None] + old)[..., None]
        roots = np.linalg.cholesky(covariances - means[:, None] * means[..., None])
        centres = self.centres + (self.frames @ means[..., None])[..., 0]
        # Small components keep some draws, with which to learn their mass and their shape.
        flattened = np.sqrt(masses) + 0.1 / np.sqrt(count)
        shares, used = 0.7 * masses + 0.3 * flattened / flattened.sum(), masses > 1e-7
        return StudentTMixture(
            centres[used], (self.frames @ roots)[used], shares[used] / shares[used].sum()
        )


@dataclass(frozen=True)
class Blend:
    """The fitted maps with the probability `share`, and otherwise a mixture of t distributions.

    Where that mixture has been widened, `fitted` is the one from which a further fit starts.
    """

    maps: MapMixture
    mixture: StudentTMixture
    share: float
    fitted: StudentTMixture | None = None

    def log_pdf(self, x: FloatArray) -> FloatArray:
        return log_sum_exp(self._log_joint(x), axis=0)

    def _log_joint(self, x: FloatArray) -> FloatArray:
        maps = np.full(x.shape[1], -np.inf)
        if self.share:
            maps = self.maps.log_pdf(x) + np.log(self.share)
        return np.array([maps, self.mixture.log_pdf(x) + np.log1p(-self.share)])

    def draw(
        self, rng: np.random.Generator, count: int, groups: int = 1
    ) -> tuple[FloatArray, FloatArray]:
        x, from_maps = self.mixture.draw(rng, count), rng.random(count) < self.share
        if from_maps.any():
            x[:, from_maps] = self.maps.draw(rng, int(from_maps.sum()))[0]
        return x, self.log_pdf(x)

    def refit(self, x: FloatArray, weights: FloatArray) -> "Blend":
        """Two EM steps for the t components, on what the maps leave of the weighted points."""
        parts = np.nan_to_num(special.softmax(self._log_joint(x), axis=0))
        share, rest = min(float(np.average(parts[0], weights=weights)), 0.9), weights * parts[1]
        return Blend(self.maps, self.mixture.refit(x, rest).refit(x, rest), share * (share > 0.02))
