"""The Bayes estimate under one distribution, or under each distribution of a batch."""

import math
import reprlib
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.distributions.density import TabulatedDensity
from jeffreys.distributions.expectation import Expectations
from jeffreys.distributions.family import Family
from jeffreys.errors import InputError, NoAnswerWarning, NoEstimateError, optional_list
from jeffreys.losses import Function, Loss, Optimum, QuantileLoss, ZeroOne
from jeffreys.numerics import checks
from jeffreys.numerics.arrays import EPSILON, FloatArray, Floats, unwrap
from jeffreys.numerics.one_or_many import as_numbers
from jeffreys.numerics.vectorize import Vectorized
from jeffreys.posteriors.best_action import BestAction, BestNumber
from jeffreys.posteriors.expected_utility import UNBOUNDED, Bounds
from jeffreys.posteriors.search import infinite_loss, least_expected_loss
from jeffreys.text import argument, option, tr

Problem = TypeVar("Problem")
Value = TypeVar("Value")

# The least error of a quantile or a moment from quadrature, as a share of the central 98 % range.
_QUADRATURE_ERROR = 1e-9


def checked_actions(actions: Iterable[object] | None, bounds: object) -> list[object] | None:
    choices = optional_list("actions", actions)
    if choices == []:
        raise InputError(
            tr(
                "{actions} is empty. Give at least one, or leave it out.",
                actions=argument("actions"),
            )
        )
    if choices and bounds is not None:
        raise InputError(
            tr(
                "Give either {actions} or {bounds}, not both.",
                actions=option("actions"),
                bounds=option("bounds"),
            )
        )
    return choices


def checked_bounds(bounds: object) -> Bounds:
    if bounds is None:
        return UNBOUNDED
    ends = checks.as_floats("bounds", bounds)
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise InputError(
            tr(
                "{name} must be (low, high), with low below high, but is {bounds}. Use "
                "-math.inf or math.inf for an open end.",
                name=argument("bounds"),
                bounds=reprlib.repr(bounds),
            )
        )
    return Bounds(*ends.tolist())


def estimate(distribution: Distribution, loss: Loss, bounds: Bounds | None = None) -> BestNumber:
    """The number within the bounds that has the least expected loss."""
    bounds = bounds or UNBOUNDED
    best = loss.best(distribution)
    if best is not None and not np.any(bounds.excludes(best.value)):
        closed = _from_closed_form(distribution, loss, best)
        if not np.any(bounds.excludes(np.array(closed.ties, float))):
            return closed
    if distribution.shape:
        solve = partial(estimate, loss=loss, bounds=bounds)
        return estimate_each(distribution.elements(), distribution.shape, solve)
    if loss == ZeroOne():
        return _mode(distribution, bounds)
    return least_expected_loss(distribution, loss, bounds).estimate


def _mode(distribution: Distribution, bounds: Bounds) -> BestNumber:
    modes = distribution.truncate(*bounds).modes()
    mode = float(modes[0])
    if mode in distribution.atoms.values:
        missed = 1 - math.exp(distribution.log_mass(mode, mode))
        return BestAction(mode, as_numbers(missed), 0.0, _ties(modes.tolist()))
    return BestAction(mode, as_numbers(1.0), _error(distribution, mode), _ties(modes.tolist()))


def _ties(actions: Sequence[object]) -> tuple[object, ...]:
    return tuple(actions) if len(actions) > 1 else ()


def _error(distribution: Distribution, value: Floats) -> Floats:
    """Rounding for a closed form; else the error of quadrature, on the distribution's scale."""
    rounding = 8 * EPSILON * np.abs(value)
    if isinstance(distribution, Family) or not distribution.has_density:
        return unwrap(rounding)
    relative = _QUADRATURE_ERROR
    if isinstance(distribution, TabulatedDensity):
        relative = max(relative, float(distribution.log_total.error))
    return unwrap(rounding + relative * (distribution.quantile(0.99) - distribution.quantile(0.01)))


def _from_closed_form(distribution: Distribution, loss: Loss, best: Optimum) -> BestNumber:
    exists = np.broadcast_to(np.isfinite(best.expected_loss), distribution.shape)
    if not exists.any():
        raise infinite_loss(loss)
    _warn_of_missing(int(np.sum(~exists)), exists.size)
    ties: tuple[float, ...] = ()
    if isinstance(loss, QuantileLoss) and not distribution.shape:
        low, near, high = distribution.quantile(
            np.minimum(loss.quantile + np.array([-1e-11, 1e-11, 1e-6]), 1)
        )
        if near - low > (high - low) / 2 > 1e4 * EPSILON * abs(high):  # A gap without mass.
            ties = (float(low), float(near))
    parts = (best.value, best.expected_loss, best.error + _error(distribution, best.value))
    value, expected_loss, error = (unwrap(np.where(exists, part, np.nan)) for part in parts)
    return BestAction(value, as_numbers(expected_loss), error, ties)


def _warn_of_missing(missing: int, size: int) -> None:
    if missing:
        message = tr(
            "{missing} of {size} estimates do not exist under this loss, and are NaN.",
            missing=missing,
            size=size,
        )
        warnings.warn(NoAnswerWarning(message), stacklevel=6)


def estimate_each(
    problems: Sequence[Problem],
    shape: tuple[int, ...],
    solve: Callable[[Problem], BestAction[Value, Floats]],
) -> BestAction[Value | FloatArray, Floats]:
    """The estimates of a batch as arrays, with NaN for those that do not exist."""
    if not shape:
        return solve(problems[0])
    found: list[BestAction[object, Floats]] = []
    failures = []
    for problem in problems:
        try:
            found.append(solve(problem))
        except NoEstimateError as failure:
            found.append(BestAction(np.nan, as_numbers(np.nan), np.nan))
            failures.append(failure)
    if failures and len(failures) == len(found):
        raise failures[0]
    _warn_of_missing(len(failures), len(found))
    value, expected_loss, error = (
        np.reshape([getattr(one, part) for one in found], shape)
        for part in ("value", "expected_loss", "error")
    )
    ties = tuple({index: one.ties} for index, one in enumerate(found) if one.ties)
    return BestAction(value, as_numbers(expected_loss), error, ties)


def cost_of(loss: Loss, action: object) -> Callable[[FloatArray], FloatArray]:
    """One action's loss as a function of theta. A user's function gets the action as it is."""
    if isinstance(loss, Function):
        return Vectorized(partial(loss.function, action), "loss")
    return partial(loss, checks.finite("actions", action))


def choose(
    distribution: Distribution, loss: Loss, actions: Sequence[object]
) -> BestAction[object, Floats]:
    """The best of a finite list of actions, which may be words."""
    if distribution.shape:
        solve = partial(choose, loss=loss, actions=actions)
        return estimate_each(distribution.elements(), distribution.shape, solve)
    if not isinstance(loss, Function) and np.ndim(checks.finite("actions", actions)) != 1:
        raise InputError(
            tr(
                "{actions} must be a flat list of numbers for {loss!r}.",
                actions=argument("actions"),
                loss=loss,
            )
        )
    average, risks = Expectations(distribution), []
    for action in actions:
        numeric = isinstance(action, int | float | np.number)
        kinks = checks.as_floats("actions", action) - loss.kinks if numeric else np.empty(0)
        risks.append(average.of(cost_of(loss, action), kinks, fine=True))
        if np.isnan(risks[-1].value):
            raise InputError(
                tr(
                    "The loss is NaN for the action {action} at some values of the parameter. "
                    "Correct the loss, or leave that action out.",
                    action=reprlib.repr(action),
                )
            )
    values, errors, _ = np.array(risks).T
    best = int(np.argmin(values))
    if not np.isfinite(values[best]):
        raise infinite_loss(loss)
    tied = np.isfinite(values) & (values <= values[best] + errors + errors[best])
    equals = [action for action, ties in zip(actions, tied, strict=True) if ties]
    return BestAction(equals[0], as_numbers(values[best]), 0.0, _ties(equals))
