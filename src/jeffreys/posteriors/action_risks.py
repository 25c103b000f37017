"""Each action's expected loss and its probability of being the best, by quadrature or by draws."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jeffreys.distributions import Distribution
from jeffreys.distributions.expectation import Expectations, ExpectedValue
from jeffreys.errors import AccuracyError, InputError, NoEstimateError
from jeffreys.numerics import roots
from jeffreys.numerics.arrays import (
    ROUNDING,
    BoolArray,
    FloatArray,
    Floats,
    IntArray,
    floats,
)
from jeffreys.numerics.vectorize import Vectorized
from jeffreys.posteriors.action_losses import BoundLoss, losses_at_draws
from jeffreys.posteriors.base import Posterior
from jeffreys.posteriors.compound import HasRule
from jeffreys.posteriors.vector import VectorBackend
from jeffreys.posteriors.weighted import returns_one_number
from jeffreys.text import tr

if TYPE_CHECKING:
    from jeffreys.posteriors.marginal import Marginal

# The error allowed on an expected loss, relative to its size where that exceeds one.
_TOLERANCE = 1e-7
# Turning points are also sought at these distances from the median, in interquartile ranges.
_DISTANCES = np.geomspace(1, 1e6, 200)
# So many turning points are told apart between two neighbours on the grid.
_MOST_IN_A_GAP = 8


class Risks(NamedTuple):
    """The first two have the actions on their first axis. The errors are the largest of any."""

    expected_loss: FloatArray
    probability_best: FloatArray
    value_of_information: Floats
    loss_error: Floats
    probability_error: Floats


def _tied(losses: FloatArray) -> BoolArray:
    """Which actions, along the first axis, have the least loss but for rounding."""
    least = losses.min(axis=0)
    return np.asarray((losses == least) | (losses <= least + ROUNDING * np.abs(least)))


def shares_of_best(losses: FloatArray) -> FloatArray:
    """1 for the action of least loss. Equally good ones share it."""
    tied = _tied(losses)
    return floats(tied / np.maximum(tied.sum(axis=0), 1))


def _require_exists(action: str, size: Floats) -> None:
    if np.isnan(size):
        raise InputError(
            tr(
                "The loss of {action!r} is NaN at some values of the parameter. Make it a number "
                "wherever the posterior has mass.",
                action=action,
            )
        )
    if np.isinf(size):
        raise _no_expectation(action)


def _no_expectation(action: str) -> NoEstimateError:
    return NoEstimateError(
        tr(
            "The expected loss of {action!r} does not exist: the loss has a pole, or grows "
            "faster than the posterior's tail falls. Bound the loss, or choose a prior with "
            "lighter tails.",
            action=action,
        )
    )


def _checked_mean(action: str, mean: ExpectedValue) -> ExpectedValue:
    _require_exists(action, mean.size)
    if mean.error > _TOLERANCE * max(1.0, float(mean.size)):
        raise AccuracyError(
            tr(
                "The loss of {action!r} is too rough to integrate. Smooth it.",
                action=action,
            )
        )
    return mean


class ScalarLosses:
    """The actions' losses as functions of one number, which has this distribution."""

    def __init__(self, losses: Mapping[str, BoundLoss], distribution: Distribution) -> None:
        self.actions, self.distribution = list(losses), distribution
        self.average = Expectations(distribution)
        self._losses = [
            loss if isinstance(loss, float) else Vectorized(loss.in_order, "loss")
            for loss in losses.values()
        ]

    def of(self, action: int, theta: FloatArray) -> FloatArray:
        loss = self._losses[action]
        return np.full(np.shape(theta), loss) if isinstance(loss, float) else loss(theta)

    def __call__(self, theta: FloatArray) -> FloatArray:
        """All the losses, along a new first axis."""
        return np.array([self.of(action, theta) for action in range(len(self.actions))])

    def by_row(self, actions: IntArray, theta: FloatArray) -> FloatArray:
        """For each row of `theta`, the loss of its own action."""
        losses = np.empty(theta.shape)
        for action in np.unique(actions):
            losses[actions == action] = self.of(action, theta[actions == action])
        return losses

    def best_at(self, theta: FloatArray) -> IntArray:
        return np.asarray(_tied(self(theta)).argmax(axis=0))

    @cached_property
    @np.errstate(all="ignore")
    def turns(self) -> tuple[FloatArray, IntArray]:
        """The values from which on another action is best, and the best action of each stretch."""
        law, average = self.distribution, self.average
        grid = law.atoms.values
        if law.has_density:
            far = average.quartiles[1] + average.spread * np.append(-_DISTANCES, _DISTANCES)
            edges = average.fine_breakpoints
            between = np.linspace(edges[:-1], edges[1:], 16, endpoint=False).ravel()
            inside = np.nextafter(np.array([law.low, law.high]), average.quartiles[1])
            grid = np.union1d(grid, np.concatenate([between, far]).clip(*inside))
            grid = grid[np.isfinite(self(grid)).all(axis=0)]
        for _ in range(_MOST_IN_A_GAP):
            best = self.best_at(grid)
            gaps = np.flatnonzero(np.diff(best))
            low, high, before = grid[gaps], grid[gaps + 1], best[gaps]
            if not (law.has_density and gaps.size):
                break
            first = roots.threshold(lambda x, old=before: self.best_at(x) != old, low, high)  # type: ignore[misc]
            if np.array_equal(first, high):
                break
            grid = np.union1d(grid, first)
        return high, np.append(before, best[-1])

    @np.errstate(all="ignore")
    def risks(self) -> Risks:
        average, count = self.average, len(self.actions)
        means = [
            _checked_mean(action, average.of(lambda x, i=index: self.of(i, x), fine=True))  # type: ignore[misc]
            for index, action in enumerate(self.actions)
        ]
        expected, errors, _ = np.array(means).T
        best, kinks = int(expected.argmin()), self.turns[0]

        def regret(theta: FloatArray) -> FloatArray:
            losses = self(theta)
            return floats(losses[best] - losses.min(axis=0))

        def share(theta: FloatArray, action: IntArray) -> FloatArray:
            return floats(np.take_along_axis(shares_of_best(self(theta)), action[None], 0)[0])

        saving, shares = average.of(regret, kinks), average(share, np.tile(kinks, (count, 1)))
        loss_error = max(errors.max(), float(saving.error))
        return Risks(
            expected, shares.value.clip(0, 1), saving.value, loss_error, shares.error.max()
        )


def risks_under(
    post: Posterior, losses: Mapping[str, BoundLoss], scalar: ScalarLosses | None
) -> tuple[Risks, str]:
    """The risks and their method. `scalar` holds the losses if `post` is of one number."""
    one = post[post.names[0]]
    method = "quadrature" if post.method == "conjugate" else post.method
    if len(post.names) > 1:
        if isinstance(getattr(post, "backend", None), HasRule) and not one.law.shape:
            with suppress(AccuracyError):
                return _of_two_parameters(post, losses), method
    elif scalar is not None:
        if one.draws is None:
            return scalar.risks(), method
    elif not _of_whole_vectors(one, losses):
        return _of_each_element(one, losses), method
    return _by_draws(post, losses), "monte-carlo"


def _of_whole_vectors(one: "Marginal", losses: Mapping[str, BoundLoss]) -> bool:
    theta = one.backend.typical_vector() if isinstance(one.backend, VectorBackend) else None
    functions = (loss for loss in losses.values() if not isinstance(loss, float))
    return theta is not None and any(returns_one_number(f.in_order, theta) for f in functions)


def _of_each_element(one: "Marginal", losses: Mapping[str, BoundLoss]) -> Risks:
    shape, each = one.law.shape, []
    for index in np.ndindex(shape):
        element = one.masked(False)[index]
        each.append(risks_under(element, losses, ScalarLosses(losses, element.law))[0])
    stacked = (np.stack(part, axis=-1) for part in zip(*each, strict=True))
    invalid = np.isnan(one.median())
    return Risks(*(np.where(invalid, np.nan, x.reshape(*x.shape[:-1], *shape)) for x in stacked))


def _of_two_parameters(post: Posterior, losses: Mapping[str, BoundLoss]) -> Risks:
    def mean_of(summary: Callable[[FloatArray], FloatArray]) -> float:
        def at(**values: Floats) -> FloatArray:
            each = (loss if isinstance(loss, float) else loss(**values) for loss in losses.values())
            return summary(floats(np.broadcast_arrays(*each)))

        return post.expect(at)

    expected = np.array([_expected_loss(post, action, loss) for action, loss in losses.items()])
    best = expected.argmin()
    shares = [mean_of(lambda x, i=i: shares_of_best(x)[i]) for i in range(len(losses))]  # type: ignore[misc]
    saving = mean_of(lambda x: x[best] - x.min(axis=0))
    error = _TOLERANCE * max(1, np.abs(expected).max())
    return Risks(expected, np.array(shares), saving, error, _TOLERANCE)


def _expected_loss(post: Posterior, action: str, loss: BoundLoss) -> float:
    if isinstance(loss, float):
        return loss
    try:
        return (post[loss.names[0]] if len(loss.names) == 1 else post).expect(loss)
    except InputError:
        raise _no_expectation(action) from None


def _by_draws(post: Posterior, losses: Mapping[str, BoundLoss]) -> Risks:
    draws, weights = post.weighted_draws()
    values = losses_at_draws(losses, draws)
    expected = weights.mean(values)
    for (action, loss), mean, column in zip(losses.items(), expected, values.T, strict=True):
        _require_exists(action, mean)
        if getattr(post, "draws", None) is not None:  # Its model shows more than its draws do.
            _expected_loss(post, action, loss)
        elif weights.too_heavy(column):
            raise _no_expectation(action)
    shares = shares_of_best(values.T).T
    regret = values[:, expected.argmin()] - values.min(axis=1)
    errors = max(weights.error(values).max(), weights.error(regret)), weights.error(shares).max()
    return Risks(expected, weights.mean(shares), weights.mean(regret), *errors)
