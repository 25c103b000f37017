r"""Which of several independent quantities is the largest, and by how much.

.. math:: P_k = \int f_k \prod_{j \ne k} F_j, \qquad L_k = E[\max_j θ_j] - E[θ_k]

The usual families take one Chebyshev rule for all arms of an experiment, which needs only their
densities. Where that is not accurate, and for any other distribution, adaptive panels integrate the
distribution functions against each other.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from jeffreys.distributions import Beta, Distribution, Gamma, Normal, StudentT
from jeffreys.distributions.family import Family
from jeffreys.numerics.arrays import EPSILON, FloatArray, chunks, floats
from jeffreys.numerics.chebyshev import ChebyshevBasis
from jeffreys.numerics.panels import RULE, log_integral

SMOOTH_FAMILIES = Beta | Gamma | Normal | StudentT
TOLERANCE = 2e-9
_SIZES = (65, 129, 257)
# The rule's range leaves out at most e^-26 = 5e-12 of each arm.
_DEPTH = 26.0
VALUES_AT_ONCE = 2**16
_PANEL_TOLERANCE, _TAIL = 1e-10, 1e-13
_FIRST_PANELS, _MOST_PANELS, _MOST_ROUNDS = 32, 20_000, 200


class Ranking(NamedTuple):
    """The first two have the arms on their last axis. The errors hold for each arm."""

    probability_best: FloatArray
    expected_loss: FloatArray
    probability_error: FloatArray
    loss_error: FloatArray


@np.errstate(all="ignore")
def rank_arms(arms: Distribution, means: FloatArray, *, higher: bool) -> Ranking:
    """`arms` and their `means` have a row for each experiment and a column for each arm."""
    count, width = arms.shape
    # The best arm has the largest sign × θ.
    sign = np.full(count, 1.0 if higher else -1.0)
    positions, means = arms.positions(arms.shape), sign[:, None] * means
    if isinstance(arms, Beta) and np.any(high := np.abs(means).mean(axis=1) > 0.5):
        # Doubles are finer near 0 than near 1, so high rates are compared by their complements.
        arms = Beta(
            *np.where(high[:, None], np.array([arms.b, arms.a]), np.array([arms.a, arms.b]))
        )
        sign = np.where(high, -sign, sign)
    probability = np.empty(arms.shape)
    # The expected loss of the arm with the best mean, and the two errors.
    least, probability_error, loss_error = np.full((3, count), np.inf)
    waiting = np.arange(count)
    for size in _SIZES if isinstance(arms, SMOOTH_FAMILIES) else ():
        for part in chunks(waiting.size, max(1, VALUES_AT_ONCE // (size * width))):
            rows = waiting[part]
            found = _by_rule(arms.take(positions[rows, :, None]), sign[rows, None, None], size)
            probability[rows], least[rows], probability_error[rows], loss_error[rows] = found
        waiting = waiting[~(probability_error[waiting] <= TOLERANCE)]
    for row in waiting:
        one = _Oriented(arms.take(positions[row]), sign[row] > 0)
        probability[row], probability_error[row] = one.probability_best()
        least[row], loss_error[row] = one.expected_loss(int(means[row].argmax()))
    behind = means.max(axis=1, keepdims=True) - means
    least[least < loss_error] = 0
    loss_error += 4 * EPSILON * np.abs(means).max(axis=1)
    return Ranking(probability.clip(0, 1), behind + least[:, None], probability_error, loss_error)


def densities(arms: Distribution, centre: FloatArray, step: FloatArray) -> FloatArray:
    """The density at `centre` + `step`. A beta density is taken relative to that at the centre.

    That is ten times as fast as its own formula, and loses no digits near the centre.
    """
    if not isinstance(arms, Beta):
        return arms.pdf(centre + step)
    up, down = (np.log1p(np.maximum(x, EPSILON - 1)) for x in (step / centre, step / (centre - 1)))
    return floats(np.exp(arms.log_pdf(centre) + (arms.a - 1) * up + (arms.b - 1) * down))


def _reach(arms: Distribution, mean: FloatArray, sd: FloatArray, towards: FloatArray) -> FloatArray:
    """How far each arm reaches from its mean, upwards where `towards` is positive.

    Beta and gamma tails are bounded as in Bernstein's inequality. For Student's t, the part of the
    mean that lies further out is negligible too.
    """
    if isinstance(arms, StudentT):
        return floats(arms.scale * np.sqrt(arms.df * np.expm1(2 * _DEPTH / (arms.df - 1))))
    ahead = np.where(towards > 0, arms.high - mean, mean - arms.low)
    behind = np.where(towards > 0, mean - arms.low, arms.high - mean)
    return floats(np.minimum(np.sqrt(2 * _DEPTH) * sd + _DEPTH * sd**2 / behind, ahead))


@cache
def _rule(size: int) -> tuple[ChebyshevBasis, FloatArray]:
    """The basis on [0, 1], and the matrix from a function's values to its integrals up to 1."""
    basis = ChebyshevBasis(size)
    series = chebyshev.chebint(basis.to_coefficients, lbnd=1, scl=-0.5, axis=1)
    return basis, series @ chebyshev.chebvander(basis.nodes, size).T


def _has_fractional_power(arms: Distribution) -> bool:
    """Whether a density starts from zero as a low fractional power, as under Jeffreys's prior."""
    if not isinstance(arms, Beta | Gamma):
        return False
    power = arms.a if isinstance(arms, Beta) else arms.alpha
    return bool(np.any((power % 1 > 0) & (power < 8)))


def _nodes(
    basis: ChebyshevBasis, low: FloatArray, high: FloatArray, scale: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Points that are even in asinh(x / scale), and the slope of that map from [0, 1]."""
    first, last = np.arcsinh(low / scale), np.arcsinh(high / scale)
    u = first + (last - first) * basis.shares
    return scale * np.sinh(u), scale * (last - first) * np.cosh(u)


def _by_rule(arms: Distribution, sign: FloatArray, size: int) -> tuple[FloatArray, ...]:
    """The axes are experiments, arms and nodes. The nodes span the range of the best value.

    They are even in asinh of the distance from the arm that sets its lower end, since only there
    can a narrow arm matter.
    """
    basis, to_upper_integral = _rule(size)
    mean, variance = arms.moments()
    sd = arms.scale if isinstance(arms, StudentT) else np.sqrt(variance)
    lows = sign * mean - _reach(arms, mean, sd, -sign)
    high = np.max(sign * mean + _reach(arms, mean, sd, sign), axis=1, keepdims=True)
    anchor = lows.argmax(axis=1, keepdims=True)
    low, centre, scale = (np.take_along_axis(x, anchor, 1) for x in (lows, sign * mean, 4 * sd))
    if _has_fractional_power(arms):
        # At zero, θ^(k − 1/2) dθ has no polynomial fit. In t = √θ it is 2 t^(2k) dt.
        root = np.sqrt(sign * centre)
        low, high = (sign * (np.sqrt(np.maximum(sign * x, 0)) - root) for x in (low, high))
        step, slope = _nodes(basis, low, high, scale / (2 * root))
        t = np.maximum(root + sign * step, 1e-100)
        step, density = step * (t + root), arms.pdf(t**2) * (2 * t * slope)
    else:
        step, slope = _nodes(basis, low - centre, high - centre, scale)
        density = densities(arms, sign * centre, sign * step) * slope
    flat = density.reshape(-1, size)
    below = np.maximum(1 - flat @ to_upper_integral, 1e-100).reshape(density.shape)
    winning = density * (below.prod(axis=1, keepdims=True) / below)
    probability, of_best = winning @ basis.weights, winning.sum(axis=1)
    gain = of_best * (step + (centre - np.max(sign * mean, axis=1, keepdims=True)))[:, 0]
    misfit = basis.misfit(flat).reshape(probability.shape).sum(axis=1) + basis.misfit(of_best)
    scale = scale.ravel()
    error = misfit + np.abs(1 - probability.sum(axis=1)) + basis.misfit(gain) / scale + 1e-11
    return probability, gain @ basis.weights, error, error * np.max(sd, axis=(1, 2)).clip(scale)


class _Oriented:
    """The arms of one experiment. Where lower is better, the two tails change places."""

    def __init__(self, arms: Distribution, higher: bool) -> None:
        self.arms, self.higher = arms, higher
        self.worse, self.better = (arms.cdf, arms.sf) if higher else (arms.sf, arms.cdf)
        each = [] if isinstance(arms, Family) else arms.elements()
        self.atoms = np.unique(np.concatenate([[], *(arm.atoms.values for arm in each)]))
        lows, highs = arms.quantile(_TAIL), arms.upper_quantile(_TAIL)
        best = np.max if higher else np.min
        low, high = np.nextafter(best(lows), -np.inf), best(highs)
        points = np.sort(arms.quantile(np.array([[1e-4], [0.1], [0.9], [1 - 1e-4]])).ravel())
        points = points[:: 1 + points.size // _FIRST_PANELS]
        self.points = np.concatenate([[low, high], points, self.atoms])
        edges = np.append(self.points, np.nextafter(self.atoms, -np.inf))
        self.edges = np.unique(edges.clip(low, high))

    def probability_best(self) -> tuple[FloatArray, float]:
        """Stieltjes integrals of Π F_j over F_k, with polynomials through the F on each panel.

        Across a point mass all F rise linearly together, which shares a tie equally.
        """
        left, right = self.edges[:-1], self.edges[1:]
        total, error = np.zeros(self.arms.shape), 0.0
        for round_ in range(_MOST_ROUNDS + 1):
            x = left[:, None] + (right - left)[:, None] * RULE.shares
            x[:, -1] = right
            own = np.moveaxis(self.worse(x[..., None]), -1, 0).clip(1e-100)
            jumps = np.isin(right, self.atoms) & (np.nextafter(left, np.inf) == right)
            own[:, jumps] = own[:, jumps, :1] + np.diff(own[:, jumps][..., [0, -1]]) * RULE.shares
            others = own.prod(axis=0) / own
            slopes = 2 * (own - own[..., :1]) @ RULE.to_slopes
            areas = np.abs((others * slopes) @ RULE.weights)
            errors = RULE.misfit(own) * np.ptp(others, axis=-1)
            errors = np.sum(errors + RULE.misfit(others) * np.ptp(own, axis=-1), axis=0)
            rough = (errors > _PANEL_TOLERANCE) & (right - left > 64 * EPSILON * np.abs(right))
            rough &= round_ < _MOST_ROUNDS and 4 * rough.sum() * total.size < 10 * _MOST_PANELS
            total, error = (
                total + areas[:, ~rough].sum(axis=1),
                error + errors[~(rough | jumps)].sum(),
            )
            if not rough.any():
                break
            left, right = _quartered(left[rough], right[rough])
        return total, error + abs(1 - total.sum())

    def expected_loss(self, arm: int) -> tuple[FloatArray, FloatArray]:
        """∫ P(this arm is worse than x) P(another is better than x) dx, and its error."""

        def log_integrand(x: FloatArray, _: object) -> FloatArray:
            others = np.delete(self.better(x[..., None]), arm, axis=-1).clip(max=1)
            own = self.arms.take(arm)
            worse = own.log_cdf(x) if self.higher else own.log_sf(x)
            return floats(worse + np.log(-np.expm1(np.log1p(-others).sum(axis=-1))))

        low, high = np.min(self.arms.low), np.max(self.arms.high)
        (log,), (error,) = log_integral(log_integrand, low, high, self.points[None])
        return np.exp(log), np.exp(log) * error


def _quartered(left: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Four parts of each panel: equal ones, or equal in decades where it spans many."""
    edges = np.linspace(left, right, 5)
    vast = (left > 0) & (right > 1e3 * left)
    edges[:, vast] = np.geomspace(left[vast], right[vast], 5)
    return edges[:-1].ravel(), edges[1:].ravel()
