"""One entry of a dict of priors: its distribution given its parents, and its coordinates."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from jeffreys.distributions import Dirichlet, Distribution, Repeated, as_prior
from jeffreys.distributions.scipy_counts import SciPyCounts
from jeffreys.errors import InputError, JeffreysError
from jeffreys.inference.calls import Batch, format_point
from jeffreys.inference.transforms import (
    Known,
    SimplexTransform,
    StickBreaking,
    Transform,
    transform_for,
)
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.binding import bind_by_name
from jeffreys.numerics.checks import finite
from jeffreys.text import Message, tr

MOST_PARAMETERS = 1000
# A conditional prior is tried on batches of these sizes. Two, since a batch as long as the data
# would broadcast against them by accident.
TRIAL_SIZES = (3, 7)

# A method of a `Transform`: it takes a distribution and arrays, and returns arrays.
Operation = Callable[..., tuple[FloatArray, ...]]
# Where a batch of parents has its axis in a call of the user's function; "rows" is a loop.
Layout = Literal["first", "last", "rows"]


def is_conditional(prior: object) -> bool:
    """Whether this is a function of earlier parameters. SciPy's families are callable too."""
    return callable(prior) and not hasattr(prior, "cdf")


def _prior_of(name: str) -> Message:
    return tr("The prior of {name!r}", name=name)


def _element_prior(prior: object, name: str) -> tuple[Distribution, tuple[int, ...]]:
    """The distribution of one element, and the shape of the parameter."""
    if isinstance(prior, Repeated):
        distribution, shape = _element_prior(prior.prior, name)
        return distribution, (prior.n, *shape)
    if isinstance(prior, Dirichlet):
        if not np.ndim(prior.concentration):
            raise InputError(
                tr(
                    "Give Dirichlet one concentration for each share, as in [1, 1, 1].",
                )
            )
        return StickBreaking(prior.concentration), np.shape(prior.concentration)
    if isinstance(prior, np.ndarray | list):
        distribution = Known(np.array(finite(_prior_of(name), prior)))
    else:
        distribution = as_prior(prior, name)
    return distribution, tuple(distribution.shape)


@dataclass(frozen=True)
class Block:
    """A parameter, or a run of scalar parameters with the same prior, which are computed as one.

    `distribution` is the prior of one element; in a hierarchy, that at one value of the parents.
    `function` gives it at other values of the `parents`. `centring` holds the precision and the
    centre that `PartiallyCentred` takes.
    """

    names: tuple[str, ...]
    shape: tuple[int, ...]
    distribution: Distribution
    transform: Transform
    function: Callable[..., object] | None = None
    parents: tuple[str, ...] = ()
    layout: Layout = "first"
    centring: tuple[FloatArray, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.transform.free_shape(self.shape))

    def forward(self, u: FloatArray, earlier: Batch) -> tuple[dict[str, FloatArray], FloatArray]:
        """The values at the coordinates u, of shape (m, size), and the prior's log density in u."""
        if self.size:
            u = u.reshape(len(u), *self.transform.free_shape(self.shape))
        else:
            u = np.zeros((len(u), *self.shape))
        x, terms = self.apply(self.transform.forward, earlier, u, *self.centring)
        values = zip(self.names, x.T, strict=True) if len(self.names) > 1 else [(self.names[0], x)]
        return dict(values), _sum_rows(terms)

    def inverse(self, values: Batch) -> FloatArray:
        x = self._own(values)
        if not self.size:
            return np.empty((len(x), 0))
        return self.apply(self.transform.inverse, values, x, *self.centring)[0].reshape(len(x), -1)

    def log_prior(self, values: Batch) -> FloatArray:
        return _sum_rows(self.apply(self.transform.log_prior, values, self._own(values))[0])

    def draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        if not self.size:
            return np.empty((count, 0))
        shape = (count, *self.transform.free_shape(self.shape))
        return self.transform.draw(self.distribution, shape, rng).reshape(count, -1)

    def distribution_given(
        self, parents: Mapping[str, object], *, listed: bool = True
    ) -> Distribution:
        """Unless `listed`, a SciPy count has no `atoms`, which makes it quick at any size."""
        if self.function is None:
            return self.distribution
        prior = self.function(**{name: parents[name] for name in self.parents})
        counts = None if listed else SciPyCounts.of(prior)
        return counts or _element_prior(prior, self.names[0])[0]

    def apply(
        self, operation: Operation, earlier: Batch, first: FloatArray, *others: FloatArray
    ) -> tuple[FloatArray, ...]:
        """`operation(distribution, first, *others)`, where only `first` has a batch axis.

        A row whose parents give no valid distribution is NaN.
        """
        if self.function is None:
            return operation(self.distribution, first, *others)
        parents = {name: earlier[name] for name in self.parents}
        if self.layout == "rows" or len(first) == 1:
            rows = [
                self._row(operation, parents, row, first[row], *others) for row in range(len(first))
            ]
            return tuple(np.array(part) for part in zip(*rows, strict=True))
        try:
            if self.layout == "first":
                distribution = self.distribution_given(
                    {k: v.reshape(len(v), -1) for k, v in parents.items()}, listed=False
                )
                return operation(distribution, first, *others)
            distribution = self.distribution_given(
                {k: np.moveaxis(v, 0, -1) for k, v in parents.items()}, listed=False
            )
        except InputError:  # Halve the batch until the offending rows stand alone.
            halves = [
                self.apply(
                    operation, {k: v[rows] for k, v in parents.items()}, first[rows], *others
                )
                for rows in (slice(len(first) // 2), slice(len(first) // 2, None))
            ]
            return tuple(np.concatenate(part) for part in zip(*halves, strict=True))
        results = operation(
            distribution, np.moveaxis(first, 0, -1), *(other[..., None] for other in others)
        )
        return tuple(np.moveaxis(result, -1, 0) for result in results)

    def _row(
        self, operation: Operation, parents: Batch, row: int, *arrays: FloatArray
    ) -> tuple[FloatArray, ...]:
        try:
            return operation(
                self.distribution_given({k: v[row] for k, v in parents.items()}, listed=False),
                *arrays,
            )
        except (ValueError, ArithmeticError):
            parts = operation(self.distribution, *arrays)
            return tuple(np.full(np.shape(part), np.nan) for part in parts)

    def _own(self, values: Batch) -> FloatArray:
        if len(self.names) > 1:
            return np.stack([values[name] for name in self.names], axis=1)
        return values[self.names[0]]


def _sum_rows(terms: FloatArray) -> FloatArray:
    return terms.sum(axis=tuple(range(1, terms.ndim))) if terms.ndim > 1 else terms


def require_few(size: int) -> None:
    if size > MOST_PARAMETERS:
        raise InputError(
            tr(
                "This model has {size:,} parameters or more; the limit is {limit:,}. Integrate "
                "some out, or draw with another sampler and use evidence_from_draws.",
                size=size,
                limit=MOST_PARAMETERS,
            )
        )


def independent_block(names: tuple[str, ...], prior: object) -> Block:
    distribution, shape = _element_prior(prior, names[0])
    shape = (len(names),) if len(names) > 1 else shape
    return Block(names, shape, distribution, transform_for(distribution, has_parents=False))


def conditional_block(
    name: str, function: Callable[..., object], earlier: Batch, rng: np.random.Generator
) -> Block:
    """A prior that is a function of earlier parameters, of which `earlier` holds some draws.

    The function is written for one point. It gets whole batches if that changes nothing.
    """
    advice = tr(
        "Put each parameter after those that its prior depends on.",
    )
    bound = bind_by_name(function, earlier, _prior_of(name), advice=advice, may_take_none=True)
    if not bound.names:
        return independent_block((name,), function())
    distribution, shape = _distribution_at(name, function, {k: earlier[k] for k in bound.names}, 0)
    transform = transform_for(distribution, has_parents=True)
    block = Block((name,), shape, distribution, transform, function, bound.names, "rows")
    require_few(block.size)
    if isinstance(transform, SimplexTransform):
        return block
    u = block.draw(max(TRIAL_SIZES), rng)
    for batched in (replace(block, layout="last"), replace(block, layout="first")):
        if all(_agree(block, batched, u[:count], earlier) for count in TRIAL_SIZES):
            return batched
    return block


def _agree(block: Block, batched: Block, u: FloatArray, earlier: Batch) -> bool:
    parents, (name,) = {parent: earlier[parent][: len(u)] for parent in block.parents}, block.names
    try:
        again, again_prior = batched.forward(u, parents)
    except Exception:  # Whatever a batch does to a function that was written for one point.
        return False
    values, log_prior = block.forward(u, parents)
    pairs = ((values[name], again[name]), (log_prior, again_prior))
    return all(a.shape == b.shape and np.allclose(a, b, 1e-9, 0, True) for a, b in pairs)


def require_valid_parents(block: Block, values: Batch, row: int) -> None:
    """Raise the error of a conditional prior at one point, if it has one there."""
    if block.function is not None:
        _distribution_at(block.names[0], block.function, {k: values[k] for k in block.parents}, row)


def _distribution_at(
    name: str, function: Callable[..., object], parents: Batch, row: int
) -> tuple[Distribution, tuple[int, ...]]:
    try:
        return _element_prior(function(**{k: batch[row] for k, batch in parents.items()}), name)
    except (ValueError, ArithmeticError) as error:
        raise InputError(
            tr(
                "The prior of {name!r} fails at {point}: {error} Give its parents priors that "
                "rule such values out.",
                name=name,
                point=format_point(parents, row),
                error=error.message if isinstance(error, JeffreysError) else repr(error),
            )
        ) from error
