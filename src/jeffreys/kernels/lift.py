"""Quantiles of an arm's lift over an independent control: θ − θ₀, or θ / θ₀ − 1.

A ratio of gamma variables has a closed form. For the other usual cases, the difference (of the
logarithms, for a ratio) has a Fourier series, from the product of the two characteristic functions.
Where that is not accurate, and for any other distribution, P(lift ≤ d) = E F(θ₀ + d) is an adaptive
integral.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from jeffreys.distributions import Distribution, Gamma
from jeffreys.distributions.expectation import Expectations
from jeffreys.kernels.best_arm import SMOOTH_FAMILIES, VALUES_AT_ONCE, densities
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks, floats
from jeffreys.numerics.roots import bracketed

# The points of a series, and its period in standard deviations of the difference.
_GRIDS = ((64, 20), (256, 40), (2048, 80))
_TOLERANCE, _NEWTON_STEPS = 1e-7, 8


@np.errstate(all="ignore")
def lift_quantiles(
    arms: Distribution, own: IntArray, controls: IntArray, levels: FloatArray, *, relative: bool
) -> FloatArray:
    """A row of quantiles for each pair of flat positions in `arms`.

    A relative lift is NaN where the control may be zero or negative.
    """
    if relative and isinstance(arms, Gamma):
        arm, control = (arms.take(index[:, None]) for index in (own, controls))
        return _gamma_ratio(arm, control, levels) - 1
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
    shares = np.full((good.size, levels.size), np.nan)
    shares[good] = _series_quantiles(series[good, 1:-1], levels)
    if relative:
        return floats(mean[0] / mean[1] * np.exp(shares * length) - 1)
    return floats(mean[0] - mean[1] + shares * length)


def _series_quantiles(series: NDArray[np.complex128], levels: FloatArray) -> FloatArray:
    """Quantiles on (−1/2, 1/2) of each density 1 + 2 Re Σ cₖ exp(2πikx), for rows of c₁, c₂, ….

    Newton's method starts from the distribution function on a grid. NaN where it does not converge.
    """
    orders = np.arange(1, series.shape[1] + 1)
    size, terms = 2 * orders.size + 2, series / (1j * np.pi * orders)
    wave = np.fft.irfft(np.hstack([0 * terms[:, :1], terms * (-1) ** orders]), size) * (size / 2)
    cdf = np.arange(size) / size + wave - wave[:, :1]
    above = np.sum(cdf[:, None] < levels[:, None], axis=-1).clip(1, size - 1)
    low, high = (np.take_along_axis(cdf, above + k, 1) for k in (-1, 0))
    x = (above + (levels - high) / (high - low)) / size - 0.5
    both = np.stack([terms, 2 * series], axis=-1)
    for _ in range(_NEWTON_STEPS):
        powers = np.exp(2j * np.pi * x)[..., None].repeat(orders.size, -1).cumprod(-1)
        sums = (powers @ both).real
        excess = x + 0.5 + sums[..., 0] - wave[:, :1] - levels
        x -= excess / (1 + sums[..., 1])
        if (converged := np.abs(excess) < _TOLERANCE).all():
            break
    return np.where(converged, x, np.nan)


def _gamma_ratio(arm: Gamma, control: Gamma, levels: FloatArray) -> FloatArray:
    """θ / θ₀ over the ratio of the means has the F distribution on twice the two shapes."""
    share = special.betaincinv(arm.alpha, control.alpha, levels)
    rest = special.betaincinv(control.alpha, arm.alpha, 1 - levels)
    return floats(control.rate / arm.rate * share / rest)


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
