"""Two binomial arms with log odds β ± ψ/2 (Gronau, Raj and Wagenmakers 2021).

Under normal priors the integrand is log-concave. Newton's method finds its peak, and pairs of
Gauss rules, sheared along its ridge, integrate it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.analyses.kernels import binomial
from jeffreys.numerics.arrays import FloatArray, LogValue, Values, everywhere
from jeffreys.numerics.roads import Road, hermite, legendre, log_sum, rule_pair, side_by_side
from jeffreys.numerics.special import LOG_TAU
from jeffreys.priors.updating import flanks

_DROP = 23.0  # A side is cut where its integrand has fallen by this, in logs.
_MOST_STEPS = 40

Point = tuple[Values, Values]  # (β, ψ)
Normal = tuple[Values, Values]  # (mean, precision); a precision of zero is flat


class Arms(NamedTuple):
    successes: Values
    failures: Values
    control_successes: Values
    control_failures: Values

    def swapped(self) -> "Arms":
        return Arms(*self[2:], *self[:2])

    def log_ratio(self, step: Point, anchor: Point) -> Values:
        """ln L(anchor + step) − ln L(anchor)."""
        half, at_half = step[1] / 2, anchor[1] / 2
        first = binomial.log_ratio(step[0] + half, anchor[0] + at_half, *self[:2])
        return first + binomial.log_ratio(step[0] - half, anchor[0] - at_half, *self[2:])

    def slopes(self, beta: Values, psi: Values) -> tuple[Values, Values, Values, Values]:
        """Each arm's slope, then each arm's curvature, in its own log odds."""
        first, second = beta + psi / 2, beta - psi / 2
        p1, q1, p2, q2 = map(special.expit, (first, -first, second, -second))
        k1, f1, k2, f2 = self
        return k1 * q1 - f1 * p1, k2 * q2 - f2 * p2, (k1 + f1) * p1 * q1, (k2 + f2) * p2 * q2

    def effect(self) -> tuple[Values, Values]:
        """Roughly the likelihood's peak in ψ, and its precision."""
        (first, weight), (second, other) = binomial.peak(*self[:2]), binomial.peak(*self[2:])
        return first - second, weight * other / (weight + other)

    def baseline_landmarks(self, psi: Values) -> FloatArray:
        """Where each arm on its own, and both together, would put β."""
        beta, curvature = best_baseline(self, psi, (0.0, 1e-2))
        own = binomial.peak_flanks(*self[:2], psi / 2), binomial.peak_flanks(*self[2:], -psi / 2)
        return side_by_side(flanks(beta, curvature**-0.5), *(points[..., 2::4] for points in own))


def _damped(step: Values) -> Values:
    """A factor that keeps Newton's step within the range where a logistic curve is known."""
    return (1 + (step / 1.5) ** 4) ** -0.25


def best_baseline(arms: Arms, psi: Values, baseline: Normal) -> tuple[Values, Values]:
    """The most probable β at this ψ, and the curvature there."""
    mean, precision = baseline
    (first, weight), (second, other) = binomial.peak(*arms[:2]), binomial.peak(*arms[2:])
    beta = weight * (first - psi / 2) + other * (second + psi / 2) + precision * mean
    beta = beta / (weight + other + precision)
    for _ in range(_MOST_STEPS):
        slope1, slope2, bend1, bend2 = arms.slopes(beta, psi)
        curvature = bend1 + bend2 + precision
        step = (slope1 + slope2 - precision * (beta - mean)) / curvature
        beta = beta + step * _damped(step)
        if everywhere(step * step * curvature < 1e-3):
            break
    return beta, curvature


def _ridge(arms: Arms, at: Point, prior: Normal, baseline: Normal) -> tuple[Values, ...]:
    """At a point: β's Newton step and curvature, dβ/dψ, and ψ's slope and curvature."""
    slope1, slope2, bend1, bend2 = arms.slopes(*at)
    across, mixed = bend1 + bend2 + baseline[1], (bend1 - bend2) / 2
    pull = slope1 + slope2 - baseline[1] * (at[0] - baseline[0])
    tilt = -mixed / across
    slope = (slope1 - slope2) / 2 - prior[1] * (at[1] - prior[0]) + tilt * pull
    along = (bend1 * bend2 + (bend1 + bend2) * baseline[1] / 4) / across + prior[1]
    return pull / across, across, tilt, slope, along


def mode(arms: Arms, prior: Normal, baseline: Normal) -> Point:
    seen, weight = arms.effect()
    psi = (seen * weight + prior[0] * prior[1]) / (weight + prior[1])
    beta, _ = best_baseline(arms, psi, baseline)
    for _ in range(_MOST_STEPS):
        lift, across, tilt, slope, along = _ridge(arms, (beta, psi), prior, baseline)
        step = slope / along
        share = _damped(abs(step) + abs(lift))
        beta, psi = beta + share * (lift + tilt * step), psi + share * step
        if everywhere(step * slope + lift * lift * across < 1e-3):
            break
    return beta, psi


def _log_normal_ratio(step: Values, at: Values, law: Normal) -> Values:
    return step * (law[1] * (law[0] - at) - law[1] / 2 * step)


def _log_normal(at: Values, law: Normal) -> Values:
    return (np.log(law[1]) - LOG_TAU - law[1] * (at - law[0]) ** 2) / 2


def _rise(arms: Arms, step: Point, at: Point, prior: Normal, baseline: Normal) -> Values:
    priors = _log_normal_ratio(step[0], at[0], baseline) + _log_normal_ratio(step[1], at[1], prior)
    return arms.log_ratio(step, at) + priors


def _over_baseline(sizes: tuple[int, int], psi: Values, *given: Values) -> LogValue:
    """ln ∫ L(β, ψ) / L(origin) · π(β) dβ, for given = (*arms, *origin, *baseline)."""
    arms, origin, baseline = Arms(*given[:4]), (given[4], given[5]), (given[6], given[7])
    beta, curvature = best_baseline(arms, psi, baseline)
    rule, scale = rule_pair((hermite, *sizes)), curvature**-0.5
    step = np.multiply.outer(rule.nodes[0], scale)
    rise = arms.log_ratio((step, 0.0), (beta, psi)) + _log_normal_ratio(step, beta, baseline)
    area = rule.log_area(np.exp(rise))
    height = arms.log_ratio((beta - origin[0], psi - origin[1]), origin)
    weight = np.where(baseline[1] > 0, _log_normal(beta, baseline), 0.0)
    return log_sum(area.log + np.log(scale), height, weight, error=area.error)


OVER_BASELINE = tuple(
    Road(partial(_over_baseline, sizes), sum(sizes)) for sizes in ((10, 13), (26, 33), (70, 90))
)


def _reach(
    arms: Arms, at: Point, side: float, slope: Values, along: Values, *laws: Normal
) -> Values:
    """How far ψ must go to one side until the integrand has fallen by `_DROP`."""
    fall = np.maximum(-side * slope, 0)
    reach = side * 2 * _DROP / (fall + np.sqrt(fall * fall + 2 * _DROP * along))
    beta, _ = best_baseline(arms, at[1] + reach, laws[1])
    drop = -_rise(arms, (beta - at[0], reach), at, *laws)
    return reach * np.maximum(_DROP / abs(drop), 1)  # A concave function falls ever faster.


def _over_both(
    sizes: tuple[int, int, int, int], positive: bool, gap: bool, *given: Values
) -> LogValue:
    """ln ∫∫ L(β, ψ) / L(origin) · π(β) π(ψ), for given = (*arms, *origin, *baseline, *prior).

    `positive` keeps to ψ > 0, and `gap` then multiplies by 1 − e^(−ψ).
    """
    arms, origin = Arms(*given[:4]), (given[4], given[5])
    baseline, prior = (given[6], given[7]), (given[8], given[9])
    at = mode(arms, prior, baseline)
    if positive:
        psi = np.maximum(at[1], 0)
        at = best_baseline(arms, psi, baseline)[0], psi
    _, across, tilt, slope, along = _ridge(arms, at, prior, baseline)
    rule = rule_pair((hermite, *sizes[:2]), (legendre if positive else hermite, *sizes[2:]))
    start, width, scale = 0.0, along**-0.5, across**-0.5
    if positive:
        start = np.maximum(_reach(arms, at, -1, slope, along, prior, baseline), -at[1])
        width = _reach(arms, at, 1, slope, along, prior, baseline) - start
    shift = start + np.multiply.outer(rule.nodes[1], width)
    step = np.multiply.outer(rule.nodes[0], scale) + tilt * shift, shift
    values = np.exp(_rise(arms, step, at, prior, baseline))
    area = rule.log_area(values * -np.expm1(-at[1] - shift) if gap else values)
    return log_sum(
        area.log + np.log(scale * width),
        arms.log_ratio((at[0] - origin[0], at[1] - origin[1]), origin),
        _log_normal(at[0], baseline),
        _log_normal(at[1], prior),
        error=area.error + positive * 1e-9,  # The cut, with room for the width of β and the gap.
    )


def over_both(positive: bool, gap: bool) -> list[Road]:
    if positive:
        ladder = [(6, 8, 28, 32), (12, 14, 30, 34), (24, 29, 42, 50), (56, 70, 96, 112)]
    else:
        ladder = [(6, 8, 6, 8), (12, 15, 12, 15), (26, 32, 26, 32), (56, 70, 56, 70)]
    return [Road(partial(_over_both, s, positive, gap), s[0] * s[2] // 2) for s in ladder]
