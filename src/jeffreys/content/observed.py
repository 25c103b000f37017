"""The observed data, in the four forms that a report can describe and plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from jeffreys.numerics.arrays import FloatArray
from jeffreys.text import Message


@dataclass(frozen=True, eq=False)
class Samples:
    """Measurements by group. Paired samples have equal lengths and pair by position.

    `subject_means` says that each value is the mean of one subject's rows in that group.
    """

    outcome: str
    groups: Mapping[str, FloatArray]
    paired: bool = False
    subject_means: bool = False

    @classmethod
    def of_columns(
        cls, names: Sequence[str], columns: Sequence[FloatArray], paired: bool = False
    ) -> Self:
        """A group for each column, without its missing values or the incomplete pairs."""
        complete = [~np.isnan(sum(columns) if paired else column) for column in columns]
        groups = {name: c[keep] for name, c, keep in zip(names, columns, complete, strict=True)}
        return cls(" / ".join(names), groups, paired)


@dataclass(frozen=True, eq=False, kw_only=True)
class CellSamples(Samples):
    """Samples from the cells of several `factors`, which are given with their levels.

    `places` has each group's place among all the cells, where the last factor changes fastest.
    `independent` says that no subject has values in several groups.
    """

    factors: Mapping[str, Sequence[str]]
    places: Sequence[int]
    independent: bool


@dataclass(frozen=True, eq=False)
class Scatter:
    """Two measurements of each case. Where `x` is a fit, `predictors` are its numeric columns."""

    x_name: str | Message
    y_name: str | Message
    x: FloatArray
    y: FloatArray
    predictors: Mapping[str, FloatArray] | None = None


@dataclass(frozen=True, eq=False)
class Counts:
    """A table of counts, with the names of its rows and columns."""

    rows: Sequence[str | Message]
    columns: Sequence[str | Message]
    counts: FloatArray


@dataclass(frozen=True, eq=False)
class Studies:
    """The estimates of several studies, with their standard errors."""

    labels: Sequence[str]
    effects: FloatArray
    standard_errors: FloatArray


Observed = Samples | Scatter | Counts | Studies
