"""The array types, and small operations that treat one number and a batch alike."""

from collections.abc import Iterator
from typing import NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jeffreys.errors import InputError
from jeffreys.text import argument, tr

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.intp]
BoolArray: TypeAlias = NDArray[np.bool_]
# NumPy's scalars behave as arrays without axes, and count as such in the three types above.
# These also take Python's own numbers: one for one problem, an array for a batch.
Floats: TypeAlias = float | FloatArray
Index: TypeAlias = int | np.intp | IntArray
Mask: TypeAlias = bool | np.bool_ | BoolArray
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None
_Columns = TypeVar("_Columns", bound=tuple[object, ...])

DEFAULT_RTOL = 1e-8
EPSILON = float(np.finfo(float).eps)
# Values whose spread is at most this share of their size differ by rounding alone.
ROUNDING = 16 * EPSILON
FIXED_SEED = 1939


def floats(values: ArrayLike) -> FloatArray:
    """Values as doubles: an array, or a NumPy scalar where they have no axes."""
    array: FloatArray = np.asarray(values, float)[()]
    return array


def take_rows(columns: _Columns, index: IntArray | BoolArray) -> _Columns:
    """Some rows of a named tuple of arrays."""
    return type(columns)(*(np.asarray(column)[index] for column in columns))


def unwrap(values: ArrayLike) -> Floats:
    """A plain Python number for one problem, the array itself for a batch."""
    array = np.asarray(values)
    return array if array.ndim else array.item()


class _LogAndError(NamedTuple):
    log: FloatArray
    error: FloatArray


class LogValue(_LogAndError):
    """The logarithm of a positive quantity, and the error of that logarithm."""

    __slots__ = ()

    def __new__(cls, log: Floats, error: Floats) -> Self:
        return super().__new__(cls, floats(log), floats(error))


def everywhere(mask: Mask) -> bool:
    """`np.all`, at a thirtieth of its cost on a scalar."""
    return bool(mask.all() if isinstance(mask, np.ndarray) else mask)


def within_rounding(low: Floats, high: Floats, size: Floats | None = None) -> BoolArray:
    """Whether values from `low` to `high` differ by no more than their rounding, or `size`'s."""
    size = np.maximum(np.abs(low), np.abs(high)) if size is None else size
    within: BoolArray = np.less_equal(high / 2 - low / 2, ROUNDING * size)
    return within


def seeded_generator(rng: Seed) -> np.random.Generator:
    """The user's generator, or one with a fixed seed, so that a call repeats its digits."""
    return fresh_generator(FIXED_SEED if rng is None else rng)


def fresh_generator(rng: Seed) -> np.random.Generator:
    """The user's generator, or an unseeded one."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            tr(
                "{name} must be a whole number, zero or more, or a NumPy generator, "
                "but is {rng!r}.",
                name=argument("rng"),
                rng=rng,
            )
        ) from None


def chunks(size: int, length: int) -> Iterator[slice]:
    """Consecutive slices of `length` that cover `size` items."""
    return (slice(start, start + length) for start in range(0, size, length))
