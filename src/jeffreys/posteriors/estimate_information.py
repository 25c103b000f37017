"""What perfect information, or a further sample, would save an estimate."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from jeffreys.distributions import Distribution, Point
from jeffreys.distributions.expectation import Expectations
from jeffreys.likelihoods.base import OneParameter
from jeffreys.losses import Function, Loss
from jeffreys.numerics.arrays import DEFAULT_RTOL, FloatArray, Floats, Seed, floats
from jeffreys.posteriors import estimates
from jeffreys.posteriors.expected_utility import Bounds
from jeffreys.posteriors.information import Law, Valuation
from jeffreys.posteriors.sample_information import Draws, require_single, valuation

if TYPE_CHECKING:
    from jeffreys.posteriors.estimate import Estimate

_SCORES = np.linspace(-6, 6, 9)
_CANDIDATES = np.linspace(-6, 6, 257)
# Each round narrows the search for the least loss at a value of the parameter eightfold.
_ROUNDS, _STEPS = 8, np.linspace(-1, 1, 17)


class EstimateLosses:
    """The losses of an estimate's rivals, for each element of each parameter that it is of."""

    def __init__(self, estimate: "Estimate[object, object]") -> None:
        self.estimate, self.post, self.loss = estimate, estimate.posterior, estimate.loss
        marginals = [self.post[name] for name in estimate.parts]
        elementwise = all(
            np.shape(part.expected_loss) == one.law.shape
            for one, part in zip(marginals, estimate.parts.values(), strict=True)
        )
        require_single(elementwise and not getattr(self.post.fit.likelihood, "shape", ()))
        self.elements = [
            (one.name, i, one[i]) for one in marginals for i in np.ndindex(one.law.shape)
        ]

    @cached_property
    def _actions(self) -> list[FloatArray]:
        bounds = self.estimate.bounds
        return [_candidate_actions(one.law, self.loss, bounds) for *_, one in self.elements]

    def _listed(self, theta: FloatArray) -> FloatArray:
        """The loss of each of the estimate's listed actions, along a new last axis."""
        actions = self.estimate.actions or []
        return np.stack([estimates.cost_of(self.loss, action)(theta) for action in actions], -1)

    def value_of_information(self) -> float:
        def least(element: int, theta: FloatArray) -> FloatArray:
            if self.estimate.actions:
                return floats(self._listed(theta).min(axis=-1))
            at_truth = self.loss(np.clip(theta, *self.estimate.bounds), theta)
            if not isinstance(self.loss, Function):
                return at_truth
            return np.fmin(at_truth, _least_loss(self.loss, self._actions[element], theta))

        remaining: Floats = 0.0
        for element, (*_, one) in enumerate(self.elements):
            if one.draws is None or one.weights is None:
                kinks = np.array([self.estimate.bounds])
                average = Expectations(one.law)
                remaining += average(lambda x, _, i=element: least(i, x), kinks, 1e-8).value[0]  # type: ignore[misc]
            else:
                remaining += one.weights @ least(element, one.draws)
        return max(float(np.sum(self.estimate.expected_loss) - remaining), 0.0)

    def valuation(self, law: Law | None, sd: float | None, rng: Seed) -> Valuation:
        estimate, (*_, one) = self.estimate, self.elements[0]
        if estimate.actions and len(self.elements) == 1 and len(estimate.actions) > 1:
            costs = (estimates.cost_of(self.loss, action) for action in estimate.actions)
            losses = {str(index): _of_parameter(cost, one.name) for index, cost in enumerate(costs)}
            return self.post.decide(losses)._valuation(law, sd, rng)
        exact = self._exact if len(self.elements) == 1 else None
        return valuation(self.post, exact, self._at_draws, law, sd, rng)._replace(stepwise=False)

    def _exact(self, sample: OneParameter) -> tuple[float, float]:
        estimate, bayes_risk = self.estimate, self.post.fit.bayes_risk
        assert bayes_risk is not None, "A posterior with a likelihood has it."
        if estimate.actions:  # There is only one.
            return 0.0, 0.0
        after = bayes_risk(sample, self.elements[0][2].law, self.loss, estimate.bounds)
        return estimate.expected_loss - after, DEFAULT_RTOL * abs(estimate.expected_loss)

    def _at_draws(self, draws: Draws) -> FloatArray:
        thetas = [draws[name][:, *index] for name, index, _ in self.elements]
        if self.estimate.actions:
            return np.stack([self._listed(theta) for theta in thetas], -1)
        pairs = zip(self._actions, thetas, strict=True)
        return np.stack([self.loss(actions, theta[:, None]) for actions, theta in pairs], -1)


def _of_parameter(cost: Callable[[FloatArray], FloatArray], name: str) -> Callable[..., FloatArray]:
    return lambda **values: cost(values[name])


def _candidate_actions(law: Distribution, loss: Loss, bounds: Bounds) -> FloatArray:
    """A fine grid over the actions that are best at some credible value of the parameter."""
    if not isinstance(loss, Function):
        return law.quantile(special.ndtr(_CANDIDATES)).clip(*bounds)
    thetas = law.quantile(special.ndtr(_SCORES))
    best = [estimates.estimate(Point(theta), loss, bounds).value for theta in thetas]
    return np.sort(np.interp(_CANDIDATES, _SCORES, np.array(best)))


@np.errstate(all="ignore")
def _least_loss(loss: Loss, actions: FloatArray, theta: FloatArray) -> FloatArray:
    """The least loss at each value of the parameter, by a search that starts from `actions`."""
    theta = np.asarray(theta)[..., None]
    trials = np.broadcast_to(actions, (*theta.shape[:-1], actions.size))
    for _ in range(_ROUNDS):
        losses = np.nan_to_num(loss(trials, theta), nan=np.inf)
        index = losses.argmin(axis=-1)[..., None]
        low, best, high = (
            np.take_along_axis(trials, (index + i).clip(0, trials.shape[-1] - 1), -1)
            for i in (-1, 0, 1)
        )
        trials = best + np.where(_STEPS < 0, best - low, high - best) * _STEPS
    return floats(losses.min(axis=-1))
