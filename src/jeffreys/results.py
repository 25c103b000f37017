"""What every result can do: speak, tabulate, plot and report."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from jeffreys.numerics.arrays import FloatArray
from jeffreys.phrases import Language, Phrase

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Table:
    """Cells are anything that `phrases.say` takes: phrases, numbers, ratios or users' text."""

    title: Phrase
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    note: Phrase | None = None


@dataclass(frozen=True)
class Samples:
    """Measurements by group. Paired samples have equal lengths and pair by position."""

    outcome: str
    groups: Mapping[str, FloatArray]
    paired: bool = False


@dataclass(frozen=True)
class Scatter:
    x_name: str | Phrase
    y_name: str | Phrase
    x: FloatArray
    y: FloatArray


@dataclass(frozen=True)
class Counts:
    rows: Sequence[str | Phrase]
    columns: Sequence[str | Phrase]
    counts: FloatArray


@dataclass(frozen=True)
class Studies:
    labels: Sequence[str]
    effects: FloatArray
    standard_errors: FloatArray


Observed = Samples | Scatter | Counts | Studies


@dataclass(frozen=True, kw_only=True)
class Background:
    """What a reader needs beside the answer, to judge it and to repeat it."""

    methods: Phrase | None = None
    references: Sequence[str] = ()
    call: str = ""
    observed: Observed | None = None
    n_used: int | None = None
    n_dropped: int = 0


@dataclass(frozen=True)
class Origin:
    """Where the data came from: the command that ran, and what was skipped or merged on the way."""

    call: str = ""
    notices: Sequence[Phrase] = field(default=())


class Result(ABC):
    """An answer, which can describe, tabulate, plot and report itself.

    A subclass says what it found; `jeffreys.present` decides how that looks.
    """

    origin = Origin()

    @abstractmethod
    def title(self) -> Phrase: ...

    @abstractmethod
    def reading(self) -> Phrase:
        """The answer, in a sentence or two that could stand in a paper."""

    @abstractmethod
    def tables(self) -> Sequence[Table]:
        """The answer in tables, cut to a length that a person reads."""

    @abstractmethod
    def members(self) -> dict[str, Any]:
        """The answer by member name. Arrays and infinities are welcome."""

    def background(self) -> Background:
        return Background()

    def records(self) -> Mapping[str, Any]:
        """The columns of `to_frame`. By default, the members that fit one flat table."""
        flat = {key: v for key, v in self.members().items() if not isinstance(v, dict | list)}
        columns = np.broadcast_arrays(*flat.values())
        return {key: column.ravel() for key, column in zip(flat, columns, strict=True)}

    def noting(self, *notices: Phrase, call: str = "") -> Self:
        """A copy that also tells where its data came from."""
        noted = copy.copy(self)
        origin = Origin(call or self.origin.call, (*notices, *self.origin.notices))
        object.__setattr__(noted, "origin", origin)
        return noted

    def describe(self, language: Language = "en") -> str:
        """The answer in words, in English or (`"de"`) in German."""
        return self.reading().say(language)

    def to_dict(self) -> dict[str, Any]:
        """The members as plain values that strict JSON takes: None stands for NaN and infinity."""
        members = self.members()
        if self.origin.notices:
            members["notices"] = list(self.origin.notices)
        return {key: _plain(value) for key, value in members.items()}

    def to_frame(self) -> "pd.DataFrame":
        """The answer as a pandas frame."""
        import pandas as pd

        return pd.DataFrame(dict(self.records()))

    def summary(self, language: Language = "en") -> str:
        """The tables and the sentence, as text for a terminal."""
        from jeffreys.present.terminal import as_text

        return as_text(self, language)

    def plot(
        self, ax: "Axes | None" = None, *, language: Language = "en", **options: Any
    ) -> "Axes":
        """Draw the result on `ax`, or on a new figure, and return the axes."""
        from jeffreys.present.plots import plot

        return plot(self, ax, language, **options)

    def report(self, path: str | PathLike[str], language: Language = "en") -> None:
        """Write one self-contained HTML page."""
        from jeffreys.present.report import write_report

        write_report(self, path, language)

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"<{self.title().say()}: {self.describe()}>"

    def _repr_html_(self) -> str:
        from jeffreys.present.report import as_fragment

        return as_fragment(self)


def _plain(value: Any) -> Any:
    match value:
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Phrase():
            return value.say()
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case float() if not math.isfinite(value):
            return None
    return value
