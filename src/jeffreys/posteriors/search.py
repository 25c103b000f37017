"""The action of least expected loss, for a loss of which nothing is known.

The loss is first read on a grid of actions. If it grows steadily with the distance from theta, the
best action lies near the distribution, and a scan there brackets it. Any other loss is searched on
every scale, and without assuming that it is continuous.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.distributions import Distribution
from jeffreys.errors import InputError, NoEstimateError
from jeffreys.losses import Loss, ZeroOne
from jeffreys.numerics import roots
from jeffreys.numerics.arrays import EPSILON, BoolArray, FloatArray
from jeffreys.numerics.extrema import Peak
from jeffreys.numerics.one_or_many import as_numbers
from jeffreys.posteriors import loss_shape
from jeffreys.posteriors.action_grid import ActionGrid, peaks_by_interpolation, peaks_by_subdivision
from jeffreys.posteriors.best_action import BestAction
from jeffreys.posteriors.expected_utility import (
    PRECISE,
    ROUGH,
    UNBOUNDED,
    Bounds,
    ExpectedUtility,
    is_inexact,
)
from jeffreys.text import option, tr

_TAILS = special.ndtr([-4, -2.8])
_LEVELS = np.concatenate([_TAILS, np.linspace(0.025, 0.975, 20), 1 - _TAILS[::-1]])
_QUARTILES = np.array([0.25, 0.5, 0.75])
# Distances beyond the outer quantiles, in interquartile ranges.
_BEYOND = np.array([1, 5, 30, 1e3])
# How many atoms are tried as actions: few where an expected loss needs a density or a long list.
_FEW_ATOMS, _MANY_ATOMS, _LONG_LIST = 50, 500, 100_000
_DECADES = np.outer(10.0 ** np.arange(-9, 13), [-5, -2, -1, 1, 2, 5]).ravel()


class Minimum(NamedTuple):
    """The estimate, a typical distance between good actions, and the other local minima."""

    estimate: BestAction[float, float]
    scale: float
    rivals: list[float]


def infinite_loss(loss: Loss) -> NoEstimateError:
    return NoEstimateError(
        tr(
            "There is no estimate under {loss!r}: the expected loss is infinite for every "
            "action, as the loss grows faster than the posterior's tail falls. Choose a loss "
            "that grows more slowly, or a prior with lighter tails.",
            loss=loss,
        )
    )


@np.errstate(all="ignore")
def least_expected_loss(distribution: Distribution, loss: Loss, bounds: Bounds) -> Minimum:
    utility = ExpectedUtility(distribution, loss, bounds)
    # In one call, since each may be a search of its own.
    quantiles = distribution.quantile(np.append(_QUARTILES, _LEVELS))
    utility.average.quartiles, quantiles = np.split(quantiles, [_QUARTILES.size])
    if isinstance(loss, ZeroOne):
        return _minimum(utility, quantiles, continuous=True)
    if bounds == UNBOUNDED:
        utility.bounds = loss_shape.between_poles(utility)
        if loss_shape.is_distance(utility, quantiles):
            return _minimum(utility, quantiles, continuous=True)
    utility.bounds = loss_shape.few_periods(utility, quantiles)
    try:
        return _minimum(utility, quantiles, continuous=False)
    except NoEstimateError:
        # A formula such as (1 + action) d² measures a distance in the parameter's range only.
        utility.bounds = Bounds(float(distribution.low), float(distribution.high))
        if bounds != UNBOUNDED or not loss_shape.is_distance(utility, quantiles):
            raise
        return _minimum(utility, quantiles, continuous=True)


def _minimum(utility: ExpectedUtility, quantiles: FloatArray, *, continuous: bool) -> Minimum:
    """The best action in the utility's bounds. A `continuous` loss is known to be a distance."""
    bounds = utility.bounds
    actions = bounds.select(_near_distribution(utility, quantiles))
    scale, typical = utility.average.spread, quantiles[3:-2:3]
    if isinstance(utility.loss, ZeroOne):
        actions = np.union1d(actions, loss_shape.round_grid(*bounds, 20))
        return _search(utility, actions, scale, continuous=True)
    if continuous and loss_shape.is_valley_in_theta(utility, typical[2]):
        return _search(utility, actions, scale, continuous=True)
    if not continuous:
        promising, typical = loss_shape.promising_actions(utility)
        actions = bounds.select(np.concatenate([actions, promising, _DECADES, [0.0]]))
        scale = float(np.ptp(np.quantile(typical, [0.3, 0.7])) or np.abs(typical).max() or scale)
        scale = min(scale, bounds.high - bounds.low)
    utility.fine = utility.misses_a_window(typical)
    found = _search(utility, actions, scale, continuous=continuous)
    if utility.misses_a_window(np.array([found.estimate.value, *found.rivals[:2]])):
        utility.fine = True
        return _search(utility, actions, scale, continuous=continuous)
    return found


def _near_distribution(utility: ExpectedUtility, quantiles: FloatArray) -> FloatArray:
    """Actions across the distribution and beyond it, and those at which an atom makes a kink."""
    distribution, average = utility.distribution, utility.average
    kinks = np.unique(_notable_atoms(utility)[:, None] + np.append(utility.loss.kinks, 0))
    exact = np.concatenate(
        [kinks, (kinks[1:] + kinks[:-1]) / 2, [distribution.low, distribution.high]]
    )
    exact = exact[np.isfinite(exact)]
    first, last, beyond = quantiles.min(), quantiles.max(), average.spread * _BEYOND
    breakpoints = average.breakpoints[:: 1 + average.breakpoints.size // 40]
    others = [quantiles, np.linspace(first, last, 12), breakpoints, first - beyond, last + beyond]
    # Two actions that differ by rounding alone would make a bracket that holds nothing.
    both = np.unique(np.concatenate([exact, *others]))
    gaps = np.diff(both, prepend=-np.inf, append=np.inf)
    close = gaps < 1e-9 * np.maximum(np.roll(gaps, 1), np.roll(gaps, -1)).clip(max=average.spread)
    is_exact = np.isin(both, exact)
    return np.extract(is_exact | ~(close[:-1] | (close[1:] & np.roll(is_exact, -1))), both)


def _notable_atoms(utility: ExpectedUtility) -> FloatArray:
    """The heaviest atoms, and those that it pays most to hit exactly."""
    values, log_weights = utility.distribution.atoms
    if values.size <= _FEW_ATOMS:
        return values
    costly = utility.distribution.has_density or values.size > _LONG_LIST
    heaviest = np.argsort(-log_weights, kind="stable")[: _FEW_ATOMS if costly else _MANY_ATOMS]
    gains = utility.loss(np.nextafter(values, np.inf), values) - utility.loss(values, values)
    rewarding = np.argsort(-log_weights - np.log(gains), kind="stable")[:_FEW_ATOMS]
    return values[np.union1d(heaviest, rewarding)]


def _search(
    utility: ExpectedUtility, actions: FloatArray, scale: float, *, continuous: bool
) -> Minimum:
    grid = _scan(utility, actions)
    if continuous:
        peaks = peaks_by_interpolation(utility, grid)
    else:
        peaks = peaks_by_subdivision(utility, grid, scale)
    highest = max(peaks, key=lambda peak: peak.height)
    equals = [peak for peak in peaks if peak.height >= highest.height - highest.noise - peak.noise]
    median = utility.average.quartiles[1]
    best = min(equals, key=lambda peak: (np.isinf(peak.error), abs(peak.place - median)))
    plateau = _plateau(utility, best, grid.actions, scale)
    _require_minimum(utility, best, plateau, grid.actions)
    low, high = (plateau or [best.place] * 2) + 1e-4 * scale * np.array([-1, 1])
    rivals = [peak for peak in peaks if not low <= peak.place <= high]
    tied = [float(peak.place) for peak in rivals if peak in equals]
    value, error = (sum(plateau) / 2, 0.0) if plateau else (best.place, best.error)
    if plateau and _is_noise(utility, best, plateau):
        best, error, plateau = best._replace(place=value), (plateau[1] - plateau[0]) / 2, []
    ties = tuple(sorted((plateau or [float(best.place)]) + tied)) if plateau or tied else ()
    error += PRECISE * scale * utility.distribution.has_density
    estimate = BestAction(
        float(value), as_numbers(utility.expected_loss(best.height)), float(error), ties
    )
    return Minimum(estimate, scale, [float(peak.place) for peak in rivals])


def _scan(utility: ExpectedUtility, actions: FloatArray) -> ActionGrid:
    """The utilities of these actions, and of farther ones where the outermost is the best."""
    grid = ActionGrid.of(utility, actions, ROUGH)
    usable = grid.utilities[np.isfinite(grid.utilities)]
    if not usable.size:
        raise infinite_loss(utility.loss) if utility.saw_numbers else _always_nan(utility)
    if usable.max() - np.median(usable) < 30 * grid.errors[np.argmax(grid.utilities)]:
        grid = ActionGrid.of(utility, actions, PRECISE)
    for end, other in ((0, -1), (-1, 0)):
        if grid.utilities[end] >= grid.utilities.max() and np.isinf(utility.bounds[end]):
            span = (actions[end] - actions[other]) * np.geomspace(4, 4.0**30, 30)
            grid = grid.merged(ActionGrid.of(utility, actions[end] + span, ROUGH))
    return grid


def _plateau(
    utility: ExpectedUtility, best: Peak, actions: FloatArray, scale: float
) -> list[float]:
    """The two ends of the stretch of actions that are as good as the best, if there is one."""

    def level(x: FloatArray) -> BoolArray:
        height, noise = utility(x)
        return height >= best.height - best.noise - noise

    # A smooth minimum is level within 1e-5 of its scale. A large error hints at a short stretch.
    step = min(2e-3 * scale, best.error / 4) if best.error > 1e-6 * scale else 2e-3 * scale
    step = max(step, 64 * EPSILON * abs(best.place))
    steps = step * np.array([-1, 1])
    steps = steps[level(best.place + steps)]
    # A second distance, so that the next of two equally good batch sizes is no stretch.
    if not (steps.size and level(best.place + 0.618 * steps).any()):
        return []
    worse = actions[~level(actions)]

    def end(sign: int, bound: float) -> float:
        beyond = sign * worse[sign * worse < sign * best.place]
        if not beyond.size:
            return bound
        first = roots.threshold(
            lambda x: level(sign * x.ravel()).reshape(x.shape), beyond.max(), sign * best.place
        )
        return sign * float(first)

    return [end(1, utility.bounds.low), end(-1, utility.bounds.high)]


def _is_noise(utility: ExpectedUtility, best: Peak, plateau: list[float]) -> bool:
    """Whether a level stretch is only the bottom of a shallow dip, as seen through the errors.

    At twice the distance, a parabola has risen by four such errors, a true edge by far more.
    """
    low, high = plateau
    heights, noise = utility(np.array([low, high]) + (high - low) * np.array([-0.5, 0.5]))
    return bool(np.all(best.height - heights < 16 * (best.noise + noise)))


def _require_minimum(
    utility: ExpectedUtility, best: Peak, plateau: list[float], actions: FloatArray
) -> None:
    loss = utility.loss
    if utility.average.outgrows_tails(lambda x: np.log(np.abs(loss(best.place, x)))):
        raise infinite_loss(loss)
    outermost = best.place in (actions[0], actions[-1]) and best.place not in utility.bounds
    if outermost or np.isinf(plateau).any():
        raise NoEstimateError(
            tr(
                "There is no estimate: the expected loss does not rise as the action runs off to "
                "infinity. Limit the action with {bounds}, or let the loss grow with the distance "
                "between action and theta. For the mode, use losses.ZeroOne().",
                bounds=option("bounds"),
            )
        )
    if is_inexact(best.height, best.noise):
        raise utility.too_rough(best.height, best.noise)


def _always_nan(utility: ExpectedUtility) -> InputError:
    return InputError(
        tr(
            "The loss is NaN for some values of the parameter, whatever the action. Make it "
            "return a number for every theta from {low:g} to {high:g}.",
            low=utility.distribution.low,
            high=utility.distribution.high,
        )
    )
