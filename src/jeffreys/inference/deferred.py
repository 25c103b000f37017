"""A posterior that is computed when it is first read, so that a chain of updates is solved once."""

from abc import ABC
from collections.abc import Callable
from typing import cast

from jeffreys.likelihoods import LikelihoodLike
from jeffreys.posteriors.base import Posterior


def deferred(
    compute: Callable[[], Posterior], update: Callable[[LikelihoodLike], Posterior]
) -> Posterior:
    """It turns into the result of `compute` at the first use of any member but `update`."""
    return cast(Posterior, _Deferred(compute, update))


class _Deferred(ABC):  # noqa: B024  Only a class with the same base can become a posterior.
    """The engine decides the posterior's class, so this object takes on that class too."""

    def __init__(
        self, compute: Callable[[], Posterior], update: Callable[[LikelihoodLike], Posterior]
    ) -> None:
        self.compute, self.update = compute, update

    def __getattribute__(self, name: str) -> object:
        if name != "update":
            post = object.__getattribute__(self, "compute")()
            self.__dict__, self.__class__ = vars(post), type(post)
        return object.__getattribute__(self, name)

    # Python looks for these on the class, without asking `__getattribute__`.
    def __getitem__(self, key: object) -> object:
        return self.__getitem__(key)

    def __repr__(self) -> str:
        return self.__repr__()

    def __str__(self) -> str:
        return self.__str__()
