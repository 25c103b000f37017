"""An option of an analysis, as data: its kind, default, bounds and help."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.errors import require_choice
from jeffreys.numerics.arrays import FloatArray, everywhere
from jeffreys.numerics.checks import as_floats, require
from jeffreys.text import Digits, Message, tr


class Kind(Enum):
    """What an option holds. A front end chooses its way of asking by this."""

    FLAG = auto()
    CHOICE = auto()
    NUMBER = auto()
    COUNT = auto()
    NUMBERS = auto()
    TABLE = auto()
    TEXT = auto()
    NAMES = auto()
    COLUMN = auto()
    COLUMNS = auto()
    FORMULA = auto()
    FILE = auto()
    PRIOR = auto()
    LOSS = auto()
    CONDITION = auto()
    DEFINITIONS = auto()


class Bounds(NamedTuple):
    """The range of a number. With `strict`, its ends are not part of it."""

    low: float = -math.inf
    high: float = math.inf
    strict: bool = True

    def description(self) -> Message:
        ends = {"low": Digits(self.low, 1), "high": Digits(self.high, 1)}
        if self == FINITE:
            return tr("finite")
        if self == POSITIVE:
            return tr("positive and finite")
        if self.strict:
            return tr("strictly between {low} and {high}", **ends)
        return tr("from {low} to {high}", **ends)


FINITE, POSITIVE, FRACTION = Bounds(), Bounds(0), Bounds(0, 1)


@dataclass(frozen=True)
class Option:
    """One input of an analysis, under the name of its keyword in Python.

    Attributes
    ----------
    help
        For a flag, what it means to depart from the default.
    required
        It must be given wherever it applies.
    positional
        On the command line, it is given without its name.
    needs, excludes
        It has an effect only with one of `needs`, and with none of `excludes`. An option without
        an effect is refused, never ignored.
    or_column
        With a table, this number or list may instead be the name of a column.
    per_cell
        In Python, this number may also be an array with a value for each cell of a table.
    fewest
        The least length of a list of numbers.
    formerly
        Its value in a study that records no default for it, and so is older than the option.
    label
        Its short name in a form, unless `labels.py` has one that fits.
    among
        What a form offers as its values: the levels of a column, or a formula's terms or variables.
    unset
        What a form calls the choice of no value, where that is not an automatic choice.
    lists_levels
        Its value follows or names the levels of a factor, which a form lists beside it.
    only_for
        A form shows it only while that option of this name has one of these choices.
    unplanned
        The choices for which no study can be planned. The form of a design leaves them out.
    rare
        A form folds it away.
    """

    name: str
    kind: Kind
    help: Message
    _: KW_ONLY
    default: object = None
    bounds: Bounds | None = None
    choices: tuple[str, ...] = ()
    required: bool = False
    positional: bool = False
    needs: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    or_column: bool = False
    per_cell: bool = False
    fewest: int = 1
    formerly: object = None
    label: Message | None = None
    among: Literal["levels", "terms", "variables"] | None = None
    unset: Message | None = None
    lists_levels: bool = False
    only_for: tuple[str, tuple[str, ...]] | None = None
    unplanned: tuple[str, ...] = ()
    rare: bool = False

    def numbers(self, given: ArrayLike, *, missing: bool = False) -> FloatArray:
        """A copy of the user's number or batch, within the bounds. `missing` lets NaN pass."""
        values: FloatArray = as_floats(self.name, given).copy()[()]
        low, high, strict = bounds = self.bounds or FINITE
        within = (values > low) & (values < high) if strict else (values >= low) & (values <= high)
        if not everywhere(within):
            require(self.name, values, within | (missing & np.isnan(values)), bounds.description())
        return values

    def require_choice(self, given: object) -> None:
        require_choice(self.name, given, self.choices)


def column(name: str, help: Message, *, needs: tuple[str, ...] = ()) -> Option:
    """An option that names the column for one role."""
    return Option(name, Kind.COLUMN, help, needs=needs)


def statistic(name: str, help: Message, bounds: Bounds | None = None) -> Option:
    """A summary statistic, which must be given where there is no table."""
    return Option(name, Kind.NUMBER, help, bounds=bounds, required=True)


def names_of(options: Iterable[Option]) -> list[str]:
    return [option.name for option in options]


FILE = Option(
    "file",
    Kind.FILE,
    tr(
        "The data: CSV, Excel, OpenDocument, SPSS, Stata, SAS, R, JASP, jamovi, Parquet or "
        "Feather, also zipped; - is standard input."
    ),
    positional=True,
)
# For `needs`: the option has an effect only where the data come as a table.
WITH_FILE = (FILE.name,)
ALTERNATIVE = Option(
    "alternative",
    Kind.CHOICE,
    tr("greater says that the first group, or the effect, is the higher."),
    default="two-sided",
    choices=("two-sided", "greater", "less"),
)
LEVELS = Option(
    "levels",
    Kind.NAMES,
    tr("The groups in order, first against second. One-sided tests need it."),
    among="levels",
)
SUCCESS = Option(
    "success",
    Kind.TEXT,
    tr("The label that counts as a success."),
    needs=("value",),
    among="levels",
)
RNG = Option("rng", Kind.COUNT, tr("Another seed, where random numbers are drawn."), rare=True)
