"""Descriptions of pictures: arrays and labels, with one record for each kind of picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from jeffreys.content.observed import Counts, Samples, Scatter
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FloatArray, IntArray
from jeffreys.numerics.checks import as_scalar, counts
from jeffreys.text import Message, argument, tr

Label: TypeAlias = str | Message
Span: TypeAlias = tuple[float, float]
LineStyle: TypeAlias = Literal["solid", "dashed", "dotted", "thin", "faint"]

# The rows that a chart has by default, and the most that the option `top` may ask for.
MOST_ROWS = 30
_LARGEST_TOP = 200

PROBABILITY = tr("probability")
POSTERIOR = tr("posterior")
PRIOR = tr("prior")


class Line(NamedTuple):
    """A curve. With `steps` each value holds until the next, and `dots` marks the points."""

    x: FloatArray | IntArray
    y: FloatArray
    label: Label | None = None
    style: LineStyle = "solid"
    steps: bool = False
    dots: bool = False


class Rule(NamedTuple):
    """A straight line across the chart, at one value of y or, if `vertical`, of x."""

    at: float
    label: Label | None = None
    style: LineStyle = "dashed"
    vertical: bool = False


class Marker(NamedTuple):
    """One labelled point."""

    x: float
    y: float
    label: Label
    symbol: Literal["circle", "triangle", "diamond"]


class Band(NamedTuple):
    """A shaded range of x."""

    low: float
    high: float
    label: Label


class Points(NamedTuple):
    """Unlabelled points, however many."""

    x: FloatArray
    y: FloatArray


class Shape(NamedTuple):
    """A distribution as it is drawn: a density along `x`, and atoms with their probabilities."""

    x: FloatArray
    density: FloatArray
    atoms: FloatArray
    probabilities: FloatArray


@dataclass(frozen=True, eq=False, kw_only=True)
class Labelled:
    """The words that every chart may have."""

    x_label: Label | None = None
    title: Label | None = None


@dataclass(frozen=True, eq=False)
class Curves(Labelled):
    """Curves and marks, in the order of the legend. On an `"evidence"` axis, y is ln BF10."""

    elements: Sequence[Line | Rule | Marker | Band | Points]
    y_label: Label
    x_axis: Literal["linear", "log", "integer"] = "linear"
    y_axis: Literal["linear", "non-negative", "probability", "evidence", "downward"] = "linear"


@dataclass(frozen=True, eq=False)
class Densities(Labelled):
    """One or two distributions of one quantity, the first in front.

    `interval` and the named `estimates` belong to the first. `observed` is marked on them all.
    """

    shapes: Sequence[Shape]
    labels: Sequence[Label]
    span: Span
    interval: Band | None = None
    estimates: Sequence[tuple[Label, float]] = ()
    observed: Rule | None = None


@dataclass(frozen=True, eq=False)
class Intervals(Labelled):
    """`bounds` has a row for each name: the low end, the estimate and the high end."""

    names: Sequence[Label]
    bounds: FloatArray


@dataclass(frozen=True, eq=False)
class Forest(Intervals):
    """The first rows are studies, with `weights` up to 1. The others are pooled estimates.

    `shrunk` has bounds for each study's true effect. With those, the last row is a prediction.
    """

    weights: FloatArray
    shrunk: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Bars(Labelled):
    """A bar for each name, with its value written beside it.

    `sides` gives the hypothesis that each bar speaks for: 1 for H1, -1 for H0, and 0 for neither.
    """

    names: Sequence[Label]
    lengths: FloatArray | IntArray
    values: Sequence[object]
    sides: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Probabilities(Labelled):
    """For each name, a probability before the data and after them."""

    names: Sequence[Label]
    prior: FloatArray
    posterior: FloatArray
    full_axis: bool = False


@dataclass(frozen=True, eq=False)
class Factors(Labelled):
    """A bar for each Bayes factor, on a logarithmic axis."""

    names: Sequence[Label]
    log_bf10: FloatArray


@dataclass(frozen=True, eq=False)
class Matrix(Labelled):
    """Coefficients from -1 to 1 below the diagonal, and their Bayes factors above it."""

    names: Sequence[Label]
    coefficients: FloatArray
    log_bf10: FloatArray


@dataclass(frozen=True, eq=False)
class Interaction(Labelled):
    """Means over the `levels` of a factor, with a line for each of the `series`, or else just one.

    `bounds` has the low end, the mean and the high end, and `values` has observations, both by
    series and level. NaN is not drawn. `linked` values in one place of the last axis belong to one
    subject. The y-axis covers the `span`, which panels share.
    """

    levels: Sequence[Label]
    series: Sequence[Label]
    bounds: FloatArray
    values: FloatArray
    y_label: Label
    span: Span
    linked: bool = False


@dataclass(frozen=True, eq=False)
class Panels(Labelled):
    """Several charts in one picture. `compact` densities have no legend and no y-axis."""

    charts: Sequence["Chart"]
    compact: bool = False


Chart: TypeAlias = (
    Curves | Densities | Intervals | Bars | Probabilities | Factors | Matrix | Interaction | Panels
    | Samples | Scatter | Counts
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Plot:
    """A chart, and the caption that tells a reader what it shows."""

    caption: Message
    chart: Chart


# Computes a plot when it is asked for. Its keyword-only parameters are the user's options.
PlotMaker: TypeAlias = Callable[..., Plot]


def first_of(shown: int, size: int) -> Message | None:
    """The title of a chart that shows only some of its rows; None if it shows them all."""
    return tr("the first {k} of {n}", k=shown, n=size) if shown < size else None


def row_count(top: int) -> int:
    """The option `top`, checked."""
    count = int(as_scalar("top", counts("top", top)))
    if not 1 <= count <= _LARGEST_TOP:
        raise InputError(
            tr(
                "{top} must be from 1 to {most}, but is {count}.",
                top=argument("top"),
                most=_LARGEST_TOP,
                count=count,
            )
        )
    return count
