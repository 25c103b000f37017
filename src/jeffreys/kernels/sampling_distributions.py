"""The distributions of test statistics under a true effect, for planning a study."""

import math

import numpy as np
from scipy import special

from jeffreys.numerics.arrays import FloatArray, IntArray, floats
from jeffreys.numerics.panels import log_integral
from jeffreys.numerics.special import log_beta_pdf, log_gamma_pdf, log_t_cdf

# Breakpoints of the integrals, in standard deviations from the mode.
_SPREADS = np.array([-8, -4, -2, 0, 2, 4, 8])


def noncentral_t_cdf(t: FloatArray, df: FloatArray, noncentrality: FloatArray) -> FloatArray:
    """P(T ≤ t) = E[Φ(t·s − noncentrality)], where df·s² is χ² with df degrees of freedom."""
    spreads = np.maximum(1 + _SPREADS / np.sqrt(df[:, None]), 0)
    gaps = t[:, None] * spreads[:, [0, -1]] - noncentrality[:, None]
    between = (gaps.min(axis=1) < 8) & (gaps.max(axis=1) > -8)
    probability = np.where(between, np.nan, gaps[:, 0] > 0)
    near = between & (np.abs(noncentrality) < 100)
    probability[near] = special.nctdtr(df[near], noncentrality[near], t[near])
    # SciPy's series is slow for a large noncentrality, and gives NaN in some tails.
    if not (rest := np.isnan(probability)).any():
        return probability
    df, noncentrality, bound = df[rest], noncentrality[rest], t[rest]

    def log_f(s: FloatArray, i: IntArray) -> FloatArray:
        density = np.log(2 * s) + log_gamma_pdf(s * s, df[i] / 2, df[i] / 2)
        return floats(density + special.log_ndtr(bound[i] * s - noncentrality[i]))

    with np.errstate(divide="ignore", invalid="ignore"):
        points = np.hstack([spreads[rest], (noncentrality[:, None] + _SPREADS) / bound[:, None]])
    probability[rest] = np.exp(log_integral(log_f, 0, spreads[rest, -1], points).log)
    return probability


def noncentral_f_cdf(f: FloatArray, p: int, df: FloatArray, shift: FloatArray) -> FloatArray:
    """P(F ≤ f) on p and df degrees of freedom, with the noncentrality `shift`²."""
    # The root of the numerator's χ² is near this, and that of the denominator's near √df, each
    # with a standard deviation below 1. SciPy's series is slow far out, and gives NaN there.
    ratio = np.sqrt(f * p / df)
    gap = ratio * np.sqrt(df) - np.sqrt(shift**2 + p)
    probability = np.array(gap > 0, float)
    near = np.abs(gap) < 8 * np.hypot(1, ratio) + 1 + ratio
    probability[near] = special.ncfdtr(p, df[near], shift[near] ** 2, f[near])
    return probability


def correlation_cdf(statistic: FloatArray, n: FloatArray, rho: FloatArray) -> FloatArray:
    """P(r / √(1 − r²) ≤ statistic), for n pairs from a bivariate normal with correlation rho.

    With θ = ρ / √(1 − ρ²), the statistic is (θ·χ(n − 1) + Z) / χ(n − 2), for independent χ and a
    normal Z. So this is E[T(√m·(statistic·√(1 − B) − θ·√B))], where T is Student's cdf with
    m = 2n − 3 degrees of freedom, and B ~ Beta((n − 1)/2, (n − 2)/2).
    """
    slope = rho / np.sqrt((1 - rho) * (1 + rho))
    probability = np.array(statistic > slope, float)
    # Far apart on Fisher's scale, the probability is 0 or 1 to twelve digits.
    between = (n - 2) * np.log(np.cosh(np.arcsinh(statistic) - np.arcsinh(slope))) < 30
    n, bound, slope = n[between], statistic[between], slope[between]

    def log_f(angle: FloatArray, i: IntArray) -> FloatArray:
        sin, cos, df = np.sin(angle), np.cos(angle), 2 * n[i] - 3
        a, b = (n[i] - 1) / 2, (n[i] - 2) / 2
        # B = sin²(angle). The density is that at B = 1/2, times powers that stay near one.
        log_density = (n[i] - 2) / 2 * np.log1p(-(np.cos(2 * angle) ** 2)) - np.log(cos)
        below = log_t_cdf(np.sqrt(df) * (bound[i] * cos - slope[i] * sin), df)
        return floats(log_beta_pdf(0.5, a, b) + log_density - math.log(2) / 2 + below)

    points = np.pi / 4 + _SPREADS / (2 * np.sqrt(n[:, None]))
    probability[between] = np.exp(log_integral(log_f, 0, np.pi / 2, points).log)
    return probability


def chi_square_draws(df: int, size: int, rng: np.random.Generator) -> FloatArray:
    """NumPy refuses zero degrees of freedom, and is slow at one."""
    if df == 1:
        return rng.standard_normal(size) ** 2
    return rng.chisquare(df, size) if df else np.zeros(size)
