"""The complete studies of a meta-analysis, with their moderators and clusters."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.analyses.meta_analysis.settings import Settings
from jeffreys.content.observed import Studies
from jeffreys.data.factors import Factor
from jeffreys.data.frames import DataFrameLike, Frame, column_names
from jeffreys.errors import InputError
from jeffreys.linear.contrasts import orthonormal_contrasts
from jeffreys.numerics.arrays import FloatArray, IntArray, within_rounding
from jeffreys.text import argument, tr

_RESERVED = ("effect", "heterogeneity", "bias", "mu", "tau", "rho")
_MOST_LEVELS = 30


class Moderator(NamedTuple):
    """A term's columns, and the matrix from their slopes to the named `parameters`.

    A number is standardised, and its parameter is the slope for one standard deviation. A factor
    has a parameter for each level, the distance from the mean of the levels. Its contrasts are
    scaled so that each of those has the prior of a slope.
    """

    name: str
    columns: FloatArray
    parameters: tuple[str, ...]
    contrasts: FloatArray


def _moderator(name: str, values: FloatArray | Factor) -> Moderator:
    if name in _RESERVED:
        raise InputError(
            tr(
                "A moderator cannot be called {name!r}, since the result uses that name. Rename "
                "it.",
                name=name,
            )
        )
    if not isinstance(values, Factor):
        if not within_rounding(values.min(), values.max()):
            centred = (values - values.mean()) / np.ptp(values)
            return Moderator(name, (centred / centred.std(ddof=1))[:, None], (name,), np.eye(1))
    elif (count := len(values.levels)) > _MOST_LEVELS:
        raise InputError(
            tr(
                "The moderator {name!r} has {count} levels, and the limit is {limit}. Merge some.",
                name=name,
                count=count,
                limit=_MOST_LEVELS,
            )
        )
    elif count > 1:
        contrasts = orthonormal_contrasts(count) / math.sqrt(1 - 1 / count)
        parameters = tuple(f"{name}[{level}]" for level in values.levels)
        return Moderator(name, contrasts[values.codes], parameters, contrasts)
    raise InputError(
        tr(
            "The moderator {name!r} is the same in all the studies, so it cannot explain a "
            "difference between them. Leave it out.",
            name=name,
        )
    )


@dataclass(frozen=True, eq=False)
class Sample:
    """`reported` has a row for each of the numbers that the studies gave."""

    studies: Studies
    reported: FloatArray
    moderators: Sequence[Moderator]
    clusters: IntArray | None
    n_dropped: int

    @property
    def size(self) -> int:
        return len(self.studies.labels)


class Design(NamedTuple):
    """What is known of each study besides its result."""

    labels: Sequence[str] | None = None
    moderators: Mapping[str, FloatArray | Factor] = {}
    cluster: Factor | None = None

    def keywords(self) -> dict[str, object]:
        """As a call gives them."""

        def listed(values: FloatArray | Factor) -> object:
            if not isinstance(values, Factor):
                return values
            return [(*values.levels, None)[code] for code in values.codes]

        return {
            "labels": self.labels,
            "moderators": {name: listed(one) for name, one in self.moderators.items()} or None,
            "cluster": None if self.cluster is None else listed(self.cluster),
        }


def read_design(
    count: int,
    labels: Iterable[object] | None,
    moderators: DataFrameLike | None,
    cluster: ArrayLike | None,
) -> Design:
    """The user's arguments, checked to have a value for each of `count` studies."""

    def require_count(name: str, found: int) -> None:
        if found != count:
            raise InputError(
                tr(
                    "{name} must have a value for each of the {count} studies.",
                    name=argument(name),
                    count=count,
                )
            )

    design = Design()
    if labels is not None:
        listed = isinstance(labels, Iterable) and not isinstance(labels, str)
        design = design._replace(labels=(names := [str(name) for name in labels] if listed else []))
        require_count("labels", len(names))
    if moderators is not None and (wanted := column_names(moderators)):
        frame = Frame(moderators, wanted)
        require_count("moderators", frame.rows)
        read = {n: frame.numbers(n) if frame.is_measured(n) else frame.factor(n) for n in wanted}
        design = design._replace(moderators=read)
    if cluster is not None:
        frame = Frame({"cluster": cluster}, ["cluster"])
        require_count("cluster", frame.rows)
        design = design._replace(cluster=frame.factor("cluster"))
    return design


def complete_sample(settings: Settings, reported: FloatArray, design: Design) -> Sample:
    """Leave out the studies that lack any value."""
    labels, moderators, cluster = design
    level = {"confidence": settings.confidence} if "lower" in settings.form.roles else {}
    estimates = settings.form.effect_sizes(reported, **level)
    complete = ~np.isnan(estimates.effects)
    for values in [*moderators.values(), *([] if cluster is None else [cluster])]:
        complete &= values.codes >= 0 if isinstance(values, Factor) else ~np.isnan(values)
    rows = np.flatnonzero(complete)
    if not rows.size:
        raise InputError(
            tr(
                "No study has all the values that this analysis needs. Give at least one.",
            )
        )
    names = [labels[row] if labels else str(row + 1) for row in rows.tolist()]
    return Sample(
        Studies(names, *(part[rows] for part in estimates)),
        reported[:, rows],
        [
            _moderator(name, values.take(rows) if isinstance(values, Factor) else values[rows])
            for name, values in moderators.items()
        ],
        None if cluster is None else cluster.take(rows).codes,
        len(complete) - rows.size,
    )
