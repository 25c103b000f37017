"""What a search for the action of least expected loss returns."""

from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from jeffreys.numerics.arrays import Floats
from jeffreys.numerics.one_or_many import Numbers

Value_co = TypeVar("Value_co", covariant=True)
Error_co = TypeVar("Error_co", covariant=True)


@dataclass(frozen=True)
class BestAction(Generic[Value_co, Error_co]):
    """The numbers of one parameter's `Estimate`."""

    value: Value_co
    expected_loss: Numbers
    error: Error_co
    ties: tuple[object, ...] = ()


BestNumber: TypeAlias = BestAction[Floats, Floats]
