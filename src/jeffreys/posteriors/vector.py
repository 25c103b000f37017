"""The backend of a vector whose elements depend on each other."""

from collections.abc import Sequence

import numpy as np

from jeffreys.losses import Function, Loss
from jeffreys.numerics.arrays import FloatArray, Floats, seeded_generator
from jeffreys.posteriors.backend import MarginalBackend
from jeffreys.posteriors.best_action import BestAction, BestNumber
from jeffreys.posteriors.expected_utility import Bounds
from jeffreys.posteriors.vector_loss import choose_vector, estimate_vector
from jeffreys.posteriors.weighted import FIXED_DRAWS, Weights, returns_one_number


class VectorBackend(MarginalBackend):
    """A loss that gives one number for two vectors is minimised over whole vectors, by draws.

    The distribution is that of each element alone, so a subclass gives the joint `sample`.
    """

    def weighted_draws(self) -> tuple[FloatArray, Weights]:
        return self.sample(FIXED_DRAWS, seeded_generator(None)), Weights.equal(FIXED_DRAWS)

    def typical_vector(self) -> FloatArray | None:
        """A value to try a user's function on, or None if there is only one element."""
        if np.prod(self.distribution.shape) < 2:
            return None
        return self.sample(1, seeded_generator(None)).reshape(self.distribution.shape)

    def _of_whole_vectors(self, loss: Function, action: object = None) -> bool:
        theta = self.typical_vector()
        if theta is None:
            return False
        return returns_one_number(loss.function, theta.copy() if action is None else action, theta)

    def estimate(self, loss: Loss, bounds: Bounds) -> BestNumber:
        if isinstance(loss, Function) and self._of_whole_vectors(loss):
            return estimate_vector(loss, *self.weighted_draws(), bounds)
        return self.estimate_elements(loss, bounds)

    def choose(self, loss: Loss, actions: Sequence[object]) -> BestAction[object, Floats]:
        if isinstance(loss, Function) and self._of_whole_vectors(loss, actions[0]):
            return choose_vector(loss, *self.weighted_draws(), actions)
        return self.choose_for_elements(loss, actions)

    def estimate_elements(self, loss: Loss, bounds: Bounds) -> BestNumber:
        return super().estimate(loss, bounds)

    def choose_for_elements(
        self, loss: Loss, actions: Sequence[object]
    ) -> BestAction[object, Floats]:
        return super().choose(loss, actions)
