"""The Bayes factor of a mixture of g priors, for the t-test and for regression.

With ν = n − 1, p predictors, c = 1 − R² and g ~ InverseGamma(1/2, b),

    BF = E_g[(1 + g)^((ν − p)/2) (1 + c g)^(−ν/2)]

(Liang, Paulo, Molina, Clyde and Berger 2008; Rouder, Speckman, Sun, Morey and Iverson 2009).

In w = 1/g and with k = (p + 1)/2, that is

    √(b/π) ∫ w^(k − 1) e^(−b w) (1 + w)^(−p/2) (1 + (1 − c)/(w + c))^(ν/2) dw.

The integrand is close to a gamma density, the closer the larger n is, so a few Gauss-Laguerre
nodes nearly always do. Each rule carries a coarser one that estimates its error; elements that
fail go on to a longer rule, and at last to adaptive panels. Throughout, `fit` is R² = 1 − c.
"""

import math
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from jeffreys.kernels.gauss_rules import laguerre
from jeffreys.numerics.arrays import FloatArray, Floats, LogValue
from jeffreys.numerics.fallbacks import Method, first_accurate
from jeffreys.numerics.panels import log_integral
from jeffreys.numerics.special import log_t_cdf

# Below this b, the prior can hold a second peak that a Gauss rule never sees.
_LEAST_B = 0.1
_FEW = 64
# The nodes of `_over_both_peaks`, and the range in ln g past which they could miss a peak.
_WIDE, _WIDEST = np.linspace(0, 1, 301), 70
# Relative rounding errors of a term: of a t tail, and of the rest.
_TAIL_ROUNDING, _ROUNDING = 1e-11, 1e-14


class _Rule(NamedTuple):
    """∫ x^(k − 1) f(x) dx ≈ Σ weights × e^offsets × f(nodes), with a coarse and a fine row."""

    nodes: FloatArray
    offsets: FloatArray
    weights: FloatArray
    least_b: float


def _laguerre(k: float, *sizes: int) -> _Rule:
    nodes, offsets = np.hstack([laguerre(size, k) for size in sizes])
    return _Rule(nodes, offsets, np.repeat(np.eye(2), sizes, axis=1), _LEAST_B)


def _trapezoid(k: float) -> _Rule:
    """Steps of a fifth of a standard deviation in ln x, from 28 below the mode to 12 above."""
    step = 0.2 / math.sqrt(k)
    log_x = math.log(k) + step * np.arange(-140, 61)
    offsets = k * log_x + math.log(step)
    return _Rule(np.exp(log_x), offsets, _trapezoid_weights(log_x.size), _LEAST_B / 10)


@cache
def _trapezoid_weights(size: int) -> FloatArray:
    """A row for every second node, and one for all."""
    weights = np.array([2.0 * (np.arange(size) % 2 == 0), np.ones(size)])
    weights[0, [0, -1]] = 50  # Mass at an end shows as a disagreement.
    return weights


@cache
def _methods(p: float) -> tuple[Method, ...]:
    k = (p + 1) / 2
    rules = (_laguerre(k, 5, 7), _laguerre(k, 20, 26), _trapezoid(k))
    fixed = (Method(partial(_by_rule, rule, p), rule.nodes.size // 2) for rule in rules)
    wide = Method(partial(_over_both_peaks, p), _WIDE.size // 2)
    return (*fixed, wide, Method(partial(_by_panels, p), 64))


def _log_factor(
    w: Floats, p: Floats, nu: Floats, c: Floats, fit: Floats, *side: Floats
) -> FloatArray:
    """ln of (1 + w)^(−p/2) (1 + fit/(w + c))^(ν/2), and of twice a side's posterior mass."""
    gain = fit / (w + c)
    value: FloatArray = np.log1p(gain)
    value *= nu / 2
    value -= p / 2 * np.log1p(w)
    if side:
        value += math.log(2) + log_t_cdf(side[0] * np.sqrt(nu * gain), nu)
    return value


def _rate(
    p: float, nu: FloatArray, c: FloatArray, fit: FloatArray, b: FloatArray, *side: FloatArray
) -> FloatArray:
    """The rate of the gamma density that peaks where the integrand does, in ln w."""
    k = (p + 1) / 2
    damping = (b + k) / (b + 2 * k) / 2  # 1 / (2 (1 + w)) at a first guess of w.
    base, data = b + p * damping, nu * fit * damping
    if side:  # On the side that the data speak against, the tail's mass cancels the fit.
        data = data * (side[0] > 0)
    half = (data + base * c - k) / 2
    root = (half * half + c * base * k) ** 0.5
    return (half + root) / c


def _by_rule(
    rule: _Rule,
    p: float,
    nu: FloatArray,
    c: FloatArray,
    fit: FloatArray,
    b: FloatArray,
    *side: FloatArray,
) -> LogValue:
    rate = _rate(p, nu, c, fit, b, *side)
    nodes, offsets = rule.nodes, rule.offsets
    if rate.ndim:
        nodes, offsets = nodes[:, None], offsets[:, None]
    w = nodes * (1 / rate)
    terms = _log_factor(w, p, nu, c, fit, *side)
    w *= b
    terms -= w
    terms += offsets
    top = np.maximum.reduce(terms)
    terms -= top
    coarse, fine = rule.weights.dot(np.exp(terms, out=terms))
    log = top + np.log(fine * (b / np.pi) ** 0.5) - (p + 1) / 2 * np.log(rate)
    rounding = (_TAIL_ROUNDING if side else _ROUNDING) * (1 + abs(top))
    return LogValue(log, abs(coarse / fine - 1) + rounding + (b < rule.least_b))


def log_integrand(
    u: Floats, p: Floats, nu: Floats, c: Floats, fit: Floats, b: Floats, *side: Floats
) -> FloatArray:
    """The log of the prior density of u = ln g, times the Bayes factor given g."""
    w = np.exp(-u)
    value = _log_factor(w, p, nu, c, fit, *side) - b * w - (p + 1) / 2 * u + np.log(b / np.pi) / 2
    return np.where(w == np.inf, -np.inf, value)


def _peaks(p: float, nu: Floats, c: Floats, fit: Floats, b: Floats) -> tuple[Floats, Floats]:
    """In ln g, the integrand peaks near the prior's mode and near the likelihood's."""
    return np.log(b), np.log(b + nu * fit / c / (p + 1))


def _over_both_peaks(p: float, *arguments: FloatArray) -> LogValue:
    """A trapezoid in ln g for a narrow prior. Past g = 1, the tail falls as g^(−(p + 1)/2)."""
    first, second = _peaks(p, *arguments[:4])
    low, high = first - 4, np.maximum(second, 0) + 4 + 52 / (p + 1)
    u = low + (high - low) * (_WIDE[:, None] if np.broadcast(*arguments).ndim else _WIDE)
    terms = log_integrand(u, p, *arguments)
    top = terms.max(axis=0)
    coarse, fine = _trapezoid_weights(_WIDE.size) @ np.exp(terms - top)
    log = top + np.log(fine * (high - low) * _WIDE[1])
    rounding = (_TAIL_ROUNDING if arguments[4:] else _ROUNDING) * (1 + abs(top))
    return LogValue(log, abs(coarse / fine - 1) + rounding + (high - low > _WIDEST))


def _by_panels(p: float, *arguments: Floats) -> LogValue:
    shape = np.broadcast(*arguments).shape
    columns = [np.broadcast_to(argument, shape).ravel() for argument in arguments]
    peaks = np.column_stack(_peaks(p, *columns[:4]))
    points = (peaks[..., None] + (-3, -1.5, 0, 2, 6, 20)).reshape(len(peaks), -1)
    found = log_integral(
        lambda u, i: log_integrand(u, p, *(column[i] for column in columns)),
        -np.inf,
        np.inf,
        points,
    )
    return LogValue(*(part.reshape(shape)[()] for part in found))


def log_bf_of_fit(
    nu: Floats, p: float, c: Floats, fit: Floats, b: Floats, *side: Floats
) -> LogValue:
    """The log Bayes factor for one p, from both c and fit = 1 − c, each with all its digits.

    With one predictor, `side` cuts the prior to the side of the observed effect (1) or to the
    other (−1). Given g, the effect's posterior is a Student t, so a side's mass is a t tail.
    """
    methods = _methods(p)
    # For a few problems the calls cost more than the nodes, so they start with a longer rule.
    return first_accurate(
        methods if getattr(c, "size", 1) > _FEW else methods[1:], nu, c, fit, b, *side
    )


def log_bf(nu: Floats, p: Floats, log_c: Floats, b: Floats) -> LogValue:
    """The log Bayes factor and its error, from ln c. All arguments broadcast."""
    if not np.ndim(p):
        return log_bf_of_fit(nu, float(p), np.exp(log_c), -np.expm1(log_c), b)
    nu, p, log_c, b = np.broadcast_arrays(nu, p, log_c, b)
    log, error = np.empty(p.shape), np.empty(p.shape)
    for size in np.unique(p):
        same = p == size
        log[same], error[same] = log_bf(nu[same], size, log_c[same], b[same])
    return LogValue(log, error)
