"""The Bayes estimate of a vector, under a loss that gives one number for the whole vector."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.errors import InputError, NoEstimateError
from jeffreys.losses import Function
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.one_or_many import as_numbers
from jeffreys.numerics.resampling import systematic_resample
from jeffreys.posteriors.best_action import BestAction, BestNumber
from jeffreys.posteriors.expected_utility import Bounds
from jeffreys.posteriors.search import infinite_loss
from jeffreys.posteriors.weighted import Weights
from jeffreys.text import argument, option, tr

# The descent uses a systematic resample of this size.
_DRAWS = 4096
# The step of its finite differences, in posterior sds: wide enough to smooth over a kink.
_STEP = 0.03


@np.errstate(all="ignore")
def estimate_vector(
    loss: Function, draws: FloatArray, weights: Weights, bounds: Bounds
) -> BestNumber:
    """The least mean loss over the draws, by a descent from the best of several starts."""
    value, error = _descend(loss, draws, weights)
    if np.any(bounds.excludes(value)):
        raise InputError(
            tr(
                "The best vector lies outside {bounds}, and a loss of the whole vector is not "
                "minimised on a bound. Give the vectors to choose from with {actions}.",
                bounds=argument("bounds"),
                actions=option("actions"),
            )
        )
    return BestAction(value, as_numbers(_expected_loss(loss, value, draws, weights)), error)


@np.errstate(all="ignore")
def choose_vector(
    loss: Function, draws: FloatArray, weights: Weights, actions: Sequence[object]
) -> BestAction[object, float]:
    """The action with the least mean loss over the draws."""
    risks = [weights.mean(_costs(loss.function, action, draws)) for action in actions]
    value = actions[int(np.argmin(risks))]
    return BestAction(value, as_numbers(_expected_loss(loss, value, draws, weights)), 0.0)


def _expected_loss(loss: Function, value: object, draws: FloatArray, weights: Weights) -> float:
    costs = _costs(loss.function, value, draws)
    if np.isnan(weights.mean(costs)):
        raise InputError(
            tr("The loss is NaN at some draws of the posterior. Make it a number there.")
        )
    if weights.too_heavy(costs):
        raise infinite_loss(loss)
    return float(weights.mean(costs))


def _costs(function: Callable[..., ArrayLike], action: object, draws: FloatArray) -> FloatArray:
    """All draws go in one call, if the function sums over the last axis alone."""
    with contextlib.suppress(Exception):
        costs = np.asarray(function(action, draws.copy()), float)
        singly = np.array([function(action, theta) for theta in draws[:3].copy()], float)
        if costs.shape == draws.shape[:1] and np.allclose(costs[:3], singly, 1e-10, 0):
            return costs
    return np.fromiter((function(action, theta) for theta in draws.copy()), float)


def _descend(loss: Function, draws: FloatArray, weights: Weights) -> tuple[FloatArray, FloatArray]:
    """The best vector by BFGS, and its sandwich error along each principal axis (Huber 1967)."""
    from scipy.optimize import minimize

    chosen = draws[systematic_resample(weights.values, _DRAWS)]
    flat = chosen.reshape(_DRAWS, -1)
    mean, sds = flat.mean(axis=0), flat.std(axis=0) + 1e-300
    # Actions move along the draws' principal axes, so shares keep their sum of one.
    left, spreads, axes = np.linalg.svd((flat - mean) / sds / _DRAWS**0.5, full_matrices=False)
    kept = spreads > 1e-9
    frame, scores = spreads[kept, None] * axes[kept] * sds, left[:, kept] * _DRAWS**0.5

    def costs(v: FloatArray) -> FloatArray:
        found = _costs(loss.function, (mean + v @ frame).reshape(draws.shape[1:]), chosen)
        return np.where(np.isnan(found), np.inf, found)

    def slopes(v: FloatArray) -> FloatArray:
        shifts = _STEP * np.eye(len(v))
        return np.array([costs(v + shift) - costs(v - shift) for shift in shifts]) / (2 * _STEP)

    starts = np.vstack([0 * scores[0], np.median(scores, axis=0), scores[:: _DRAWS // 16]])
    risks = np.array([costs(start).mean() for start in starts])
    if not np.isfinite(risks.min()):
        raise infinite_loss(loss)
    unit = np.median(risks[np.isfinite(risks)]) - risks.min() or 1.0
    unit /= len(frame)
    best = minimize(
        lambda v: costs(v).mean() / unit,
        starts[risks.argmin()],
        jac=lambda v: slopes(v).mean(axis=1) / unit,
        options={"gtol": 3e-3, "maxiter": 60},
    ).x
    shifts = 10 * _STEP * np.eye(len(best))
    around = np.array([[costs(best + shift), costs(best - shift)] for shift in shifts])
    curvatures = (around.mean(axis=2).sum(axis=1) - 2 * costs(best).mean()) / (10 * _STEP) ** 2
    if abs(best).max() > 1e3 or not (curvatures > 0).all():
        raise NoEstimateError(
            tr(
                "There is no single estimate: the expected loss does not rise in every direction. "
                "The loss should grow with the distance between action and theta, in every "
                "element."
            )
        )
    ess = weights.ess(draws.reshape(len(draws), -1))
    noise = (around[:, 0] - around[:, 1]).std(axis=1) / (20 * _STEP)
    errors = np.nan_to_num(noise / curvatures, nan=1.0) * np.sqrt(1 / _DRAWS + 1 / ess)
    value, error = mean + best @ frame, np.sqrt(errors**2 @ frame**2)
    return value.reshape(draws.shape[1:]), error.reshape(draws.shape[1:])
