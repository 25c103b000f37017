"""Users' posterior draws, checked and laid out as unbounded coordinates."""

import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.errors import InputError
from jeffreys.inference.bijectors import from_free, inside, to_free
from jeffreys.inference.calls import LogFunction
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.binding import bind_by_name
from jeffreys.numerics.checks import extended, finite, require
from jeffreys.text import Message, argument, option, tr

# Rounding may put a few draws on a bound. If more than this share are, digits have been lost.
_MOST_ON_BOUND = 1e-3
_FEWEST_DRAWS, _SHORTEST_CHAIN = 200, 20


class HasPosterior(Protocol):
    """An ArviZ object."""

    @property
    def posterior(self) -> object: ...


DrawsLike: TypeAlias = Mapping[str, ArrayLike] | HasPosterior
Bounds: TypeAlias = Mapping[str, tuple[ArrayLike | None, ArrayLike | None]]


def _variables(draws: DrawsLike) -> Mapping[str, object]:
    group = getattr(draws, "posterior", draws)
    variables = getattr(group, "data_vars", group)
    if hasattr(variables, "groups") or not isinstance(variables, Mapping) or not variables:
        raise InputError(
            tr(
                "The draws must be a dict from name to an array of (chain, draw, ...), or an ArviZ "
                "object with a posterior, but are {draws}.",
                draws=reprlib.repr(draws),
            )
        )
    return variables


def by_name(draws: DrawsLike, names: Sequence[str]) -> dict[str, FloatArray]:
    """The named variables, as arrays of (chain, draw, ...)."""
    variables, arrays = _variables(draws), {}
    for name in names:
        if name not in variables:
            raise InputError(
                tr(
                    "There are no draws of {name!r}, only of {variables}.",
                    name=name,
                    variables=list(variables),
                )
            )
        values = variables[name]
        if hasattr(values, "transpose") and {"chain", "draw"} <= set(getattr(values, "dims", ())):
            values = values.transpose("chain", "draw", ...)
        arrays[name] = np.atleast_2d(finite(_each_draw(name), values))
    shapes = {name: array.shape[:2] for name, array in arrays.items()}
    if len(set(shapes.values())) > 1:
        raise InputError(
            tr("All draws must start with the same (chain, draw) axes: {shapes}.", shapes=shapes)
        )
    chains, length = next(iter(shapes.values()))
    if length < _SHORTEST_CHAIN or chains * length < _FEWEST_DRAWS:
        raise InputError(
            tr(
                "Bridge sampling needs {fewest} draws or more, and {shortest} in each chain, but "
                "the (chain, draw) axes have the lengths {chains} and {length}.",
                fewest=_FEWEST_DRAWS,
                shortest=_SHORTEST_CHAIN,
                chains=chains,
                length=length,
            )
        )
    return arrays


def _each_draw(name: str) -> Message:
    return tr("Each draw of {name}", name=name)


class Packing:
    """The order in which the elements of all parameters are packed into one vector."""

    def __init__(self, draws: Mapping[str, FloatArray]) -> None:
        self.shapes = {name: array.shape[2:] for name, array in draws.items()}
        self.labels = [
            f"{name}{list(index) or ''}"
            for name, shape in self.shapes.items()
            for index in np.ndindex(shape)
        ]

    def pack(self, draws: Mapping[str, FloatArray]) -> FloatArray:
        """As (coordinate, chain, draw)."""
        parts = [array.reshape(*array.shape[:2], -1).transpose(2, 0, 1) for array in draws.values()]
        return np.ascontiguousarray(np.concatenate(parts), dtype=float)

    def unpack(self, points: FloatArray) -> dict[str, FloatArray]:
        """From (coordinate, point) to parameters with a leading batch axis."""
        parts = np.split(points, np.cumsum([math.prod(shape) for shape in self.shapes.values()]))
        return {
            name: part.T.reshape(points.shape[1], *shape)
            for (name, shape), part in zip(self.shapes.items(), parts, strict=False)
        }


class Draws:
    """The draws as `free` coordinates, and the user's density moved onto those."""

    def __init__(
        self,
        draws: DrawsLike,
        log_density: Callable[..., ArrayLike],
        bounds: Bounds,
        vectorized: bool,
    ) -> None:
        arrays = _for_function(draws, log_density)
        self._function = LogFunction(log_density, vectorized, tr("The log density"))
        self._packing = Packing(arrays)
        self.labels = self._packing.labels
        self.free = self._packing.pack(arrays)
        _require_continuous(self.free, self.labels)
        lows, highs = _ends(bounds, self._packing.shapes)
        self._bounded = [
            (index, lows[index], highs[index])
            for index in np.flatnonzero(np.isfinite(lows) | np.isfinite(highs))
        ]
        for index, low, high in self._bounded:
            x, name = self.free[index], self.labels[index]
            demand = tr("within its bounds, {low:g} to {high:g}", low=low, high=high)
            require(_each_draw(name), x, (x >= low) & (x <= high), demand)
            if (share := np.mean(x != inside(x, low, high))) > _MOST_ON_BOUND:
                raise InputError(
                    tr(
                        "The draws of {name} lie on a bound in {share:.1%} of cases. Give them "
                        "unrounded, or on a log scale, with the Jacobian in the log density.",
                        name=name,
                        share=share,
                    )
                )
            self.free[index] = to_free(x, low, high)

    def log_density(self, points: FloatArray) -> FloatArray:
        x, log_jacobian = points.copy(), np.zeros(points.shape[1])
        for index, low, high in self._bounded:
            x[index], log_slope = from_free(points[index], low, high)
            log_jacobian += log_slope
        values = self._packing.unpack(x)
        logs = self._function.unchecked(values)
        if not (logs < np.inf).all():
            try:
                self._function.refuse(values, logs, int(np.argmin(logs < np.inf)))
            except InputError as error:
                raise InputError(
                    tr(
                        "{error} A parameter's range belongs in {bounds}.",
                        error=error.message,
                        bounds=option("bounds"),
                    )
                ) from error
        return logs + log_jacobian


def _for_function(draws: DrawsLike, function: Callable[..., ArrayLike]) -> dict[str, FloatArray]:
    offered = list(_variables(draws))
    advice = tr("Give both the same names.")
    names = bind_by_name(function, offered, argument("log_density"), advice=advice).names
    # An ArviZ object also holds derived quantities, which are no parameters. A dict should not.
    if isinstance(draws, dict) and (unused := [name for name in offered if name not in names]):
        raise InputError(
            tr(
                "There are draws of {names}, which the log density does not take. {advice}",
                names=unused,
                advice=advice,
            )
        )
    return by_name(draws, names)


def _ends(bounds: Bounds, shapes: Mapping[str, tuple[int, ...]]) -> FloatArray:
    """The lower and the upper end of each coordinate."""
    if not isinstance(bounds, Mapping) or not set(bounds) <= set(shapes):
        raise InputError(
            tr(
                "{name} must be a dict from some of {names} to (low, high), but is {bounds}.",
                name=argument("bounds"),
                names=list(shapes),
                bounds=reprlib.repr(bounds),
            )
        )
    parts = []
    for name, shape in shapes.items():
        given = bounds.get(name, (None, None))
        try:
            low, high = (
                np.broadcast_to(extended(name, none if end is None else end), shape).ravel()
                for end, none in zip(given, (-np.inf, np.inf), strict=True)
            )
            valid = bool((low < high).all())
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise InputError(
                tr(
                    "The bounds of {name!r} must be (low, high), with low below high and each a "
                    "number or of shape {shape}, but are {given}.",
                    name=name,
                    shape=shape,
                    given=reprlib.repr(given),
                )
            )
        parts.append([low, high])
    return np.concatenate(parts, axis=1)


def _require_continuous(draws: FloatArray, labels: Sequence[str]) -> None:
    """Bridge sampling needs a density in every direction."""
    rows = draws.reshape(len(draws), -1)
    for row, label in zip(rows, labels, strict=True):
        if row.min() == row.max():
            raise InputError(tr("{label} never varies. Leave it out of the draws.", label=label))
        if abs(row).max() < 1e6 and (row == np.rint(row)).all():
            raise InputError(
                tr(
                    "{label} takes whole numbers only, and bridge sampling needs continuous "
                    "parameters. Sum it out of the log density.",
                    label=label,
                )
            )
    if 1 < len(rows) < rows.shape[1] / 2:
        eigenvalues, axes = np.linalg.eigh(np.corrcoef(rows))
        if eigenvalues[0] < 1e-13:
            tied = [labels[index] for index in np.flatnonzero(abs(axes[:, 0]) > 1e-4).tolist()]
            raise InputError(
                tr(
                    "One of {tied} follows from the others. Leave out derived quantities, and the "
                    "last element of shares that sum to one.",
                    tied=reprlib.repr(tied),
                )
            )
