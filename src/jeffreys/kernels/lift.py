"""Quantiles of an arm's lift over an independent control: θ − θ₀, or θ / θ₀ − 1.

For the usual families, the difference (of the logarithms, for a ratio) has a Fourier series, from
the product of the two characteristic functions. Where that is not accurate, and for any other
distribution, P(lift ≤ d) = E F(θ₀ + d) is an adaptive integral.
"""

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.distributions.expectation import Expectations
from jeffreys.kernels.best_arm import SMOOTH_FAMILIES, VALUES_AT_ONCE, densities
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks, floats
from jeffreys.numerics.roots import bracketed

# The points of a series, and its period in standard deviations of the difference.
_GRIDS = ((64, 20), (256, 40), (2048, 80))
_TOLERANCE = 1e-7


@np.errstate(all="ignore")
def lift_quantiles(
    arms: Distribution, own: IntArray, controls: IntArray, levels: FloatArray, *, relative: bool
) -> FloatArray:
    """A row of quantiles for each pair of flat positions in `arms`.

    A relative lift is NaN where the control may be zero or negative.
    """
    found = np.full((own.size, levels.size), np.nan)
    waiting = np.arange(own.size)
    for size, period in _GRIDS if isinstance(arms, SMOOTH_FAMILIES) else ():
        for part in chunks(waiting.size, VALUES_AT_ONCE // size):
            rows = waiting[part]
            pairs = arms.take(np.array([own[rows], controls[rows]])[..., None])
            found[rows] = _by_series(pairs, levels, size, period, relative)
        waiting = waiting[np.isnan(found[waiting]).any(axis=1)]
    for row in waiting:
        found[row] = _by_quadrature(arms.take(own[row]), arms.take(controls[row]), levels, relative)
    return found


def _by_series(
    pairs: Distribution, levels: FloatArray, size: int, period: float, relative: bool
) -> FloatArray:
    """The axes of `pairs` are arm or control, pairs, and points. NaN where the series fails."""
    mean, variance = pairs.moments()
    length = period * np.sqrt(np.sum(variance / mean**2 if relative else variance, axis=0))
    u = length * (np.arange(size) / size - 0.5)
    step, slope = (mean * np.expm1(u), mean * np.exp(u)) if relative else (u, 1.0)
    masses = densities(pairs, mean, step) * slope * (length / size)
    spectra = np.fft.rfft(masses)
    series = spectra[0] * spectra[1].conj()
    error = np.sum(np.abs(spectra[..., 0] - 1) + masses[..., 0] + masses[..., -1], axis=0)
    good = (error + np.abs(series[:, -2:]).sum(axis=1) < _TOLERANCE) & (
        mean.min(axis=0)[:, 0] > 0 if relative else True
    )
    orders = np.arange(1, size // 2)
    terms = np.ascontiguousarray((series[good, 1:-1] / (np.pi * orders)).T)
    start = (-1.0) ** orders @ terms.imag

    def excess(share: FloatArray) -> FloatArray:
        """The distribution function at this share of the period, less the levels."""
        turn = np.exp(2j * np.pi * share)
        total = np.zeros_like(turn)
        for term in terms[::-1]:
            total += term
            total *= turn
        return floats(share + 0.5 + total.imag - start - levels[:, None])

    shares = np.full((good.size, levels.size), np.nan)
    ends = np.full((levels.size, good.sum()), 0.5)
    shares[good] = bracketed(excess, -ends, ends, 1e-10).T
    if relative:
        return floats(mean[0] / mean[1] * np.exp(shares * length) - 1)
    return floats(mean[0] - mean[1] + shares * length)


def _by_quadrature(
    arm: Distribution, control: Distribution, levels: FloatArray, relative: bool
) -> FloatArray:
    # Both lie between these quantiles often enough that the extreme lifts bracket every level.
    tail = min(levels.min(), 1 - levels.max()) / 5
    own, base = (one.quantile(np.array([tail, 1 - tail])) for one in (arm, control))
    if relative and base[0] <= 0:
        return np.full(levels.size, np.nan)
    corners = own[:, None] / base - 1 if relative else own[:, None] - base
    average = Expectations(control)
    edges = np.concatenate([Expectations(arm).breakpoints, arm.atoms.values, [arm.low, arm.high]])

    def excess(lift: FloatArray) -> FloatArray:
        def below(theta: FloatArray, row: IntArray) -> FloatArray:
            return arm.cdf(theta + lift[row] * (np.abs(theta) if relative else 1))

        kinks = edges / (1 + lift[:, None]) if relative else edges - lift[:, None]
        return average(below, kinks, 1e-9).value - levels

    low, high = np.full(levels.size, corners.min()), np.full(levels.size, corners.max())
    middle = np.ptp(own) / base[1] if relative else np.ptp(corners)
    margin = 1e-9 * (middle or 1)  # A point mass may lie at an end.
    return bracketed(excess, low - margin, high + margin, margin / 1e4)
