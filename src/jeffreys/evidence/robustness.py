"""How a Bayes factor depends on the width of its prior."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.background import Background
from jeffreys.content.charts import Band, Curves, Line, Marker, Plot, PlotMaker
from jeffreys.content.scale import CUTS, strength
from jeffreys.content.table import Table
from jeffreys.errors import AccuracyError, InputError
from jeffreys.evidence import categories, wording
from jeffreys.evidence.hypothesis_pair import HypothesisPair
from jeffreys.evidence.plots import h1_title
from jeffreys.numerics.arrays import FloatArray, Floats, LogValue
from jeffreys.numerics.checks import positive
from jeffreys.numerics.extrema import around, local_maxima, maximize
from jeffreys.numerics.roots import bracketed
from jeffreys.progress import progress
from jeffreys.results import Result
from jeffreys.text import Message, Ratio, argument, join, tr

Curve = Callable[[FloatArray], LogValue]

# Widths are scanned in steps of 2^(1/8), from 2^-5 to 2^3 times the chosen one. While the
# maximum or the end of the category lies beyond, the scan goes on, to 2^-15 and 2^15 times.
_PER_DOUBLING = 8
_FIRST = (-5, 3)
_FARTHEST = 15
_ROWS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Robustness(Result):
    """The log Bayes factors `log_bf10` at `widths`, beside that at the chosen `width`.

    `max_log_bf10` at `max_width` is the most that any width in `searched` gives H1. `stable` is
    the unbroken range around the chosen width where the evidence keeps its category and side.
    Either may lie at an end of `searched`.
    """

    pair: HypothesisPair
    chosen_log_bf10: float
    widths: FloatArray
    log_bf10: FloatArray
    error: FloatArray
    width: float
    max_width: float
    max_log_bf10: float
    stable: tuple[float, float]
    searched: tuple[float, float]
    given_widths: bool = False

    @property
    def width_name(self) -> Message:
        return self.pair.width_name()

    def title(self) -> Message:
        return tr("Robustness: {test}", test=self.pair.title())

    def question(self) -> Message:
        return tr("Does the evidence depend on the width of the prior?")

    def interpretation(self) -> Message:
        h1, h0 = self.pair.hypotheses()
        # The category outlasts even the widest prior that the search would ever try.
        lasts = not self.given_widths and self.stable[1] >= self.width * 2.0**_FARTHEST
        found = tr(
            "The evidence on H1 ({h1}) against H0 ({h0}) stays {verdict} from {low} to {high} "
            "({name}; chosen: {width}). BF10 is largest, {top}, at {place}.",
            h1=h1,
            h0=h0,
            verdict=categories.verdict(self.chosen_log_bf10),
            low=self._in_words(self.stable[0]),
            high=tr("at least {n}", n=self.stable[1]) if lasts else self.stable[1],
            name=self.width_name,
            width=self.width,
            top=Ratio(self.max_log_bf10),
            place=self._in_words(self.max_width),
        )
        binding = {*self.searched} & {*self.stable[: 1 if lasts else 2], self.max_width}
        if all(map(self._is_nearly_zero, binding)):
            return found
        low, high = self._in_words(self.searched[0]), self.searched[1]
        return join(
            [found, tr("Only values from {low} to {high} were tried.", low=low, high=high)], " "
        )

    def _is_nearly_zero(self, width: float) -> bool:
        """Whether this is the narrowest prior that the search would ever try."""
        return not self.given_widths and width <= self.width * 2.0**-_FARTHEST

    def _in_words(self, width: float) -> Message | float:
        return tr("nearly 0") if self._is_nearly_zero(width) else width

    def tables(self) -> Sequence[Table]:
        named = [
            (tr("chosen"), self.width, self.chosen_log_bf10),
            (tr("maximum"), self.max_width, self.max_log_bf10),
        ]
        scanned = self.widths.size > _PER_DOUBLING * (_FIRST[1] - _FIRST[0])
        stride = _PER_DOUBLING if scanned else math.ceil(self.widths.size / _ROWS)
        # Where the scan went on towards zero, the Bayes factor hardly changes from row to row.
        narrowest = 0.0 if self.given_widths else self.width * 2.0 ** (_FIRST[0] - 0.5)
        others = [
            ("", width, log_bf)
            for width, log_bf in zip(self.widths[::stride], self.log_bf10[::stride], strict=True)
            if width > narrowest and width not in (self.width, self.max_width)
        ]
        rows = [
            (name, width, Ratio(log_bf), categories.verdict(log_bf))
            for name, width, log_bf in sorted([*named, *others], key=lambda row: row[1])
        ]
        title = tr("Bayes factor by prior width")
        return [Table(title, ("", self.width_name, Message("BF10"), wording.EVIDENCE), rows)]

    def fields(self) -> dict[str, object]:
        names = ("width", "chosen_log_bf10", "max_width", "max_log_bf10", "stable", "searched")
        return {name: getattr(self, name) for name in (*names, "widths", "log_bf10", "error")}

    def records(self) -> Mapping[str, object]:
        return {"width": self.widths, "log_bf10": self.log_bf10, "error": self.error}

    def background(self) -> Background:
        widths = self.widths if self.given_widths else None
        return self.pair.background().then("robustness", widths=widths)

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"robustness": self._plot}

    def _plot(self) -> Plot:
        # As the prior narrows to the null, the curve lies flat at 1 for ever; leave that out.
        start = np.argmax((self.widths >= self.width / 40) | (np.abs(self.log_bf10) > 0.02))
        widths, log_bf = self.widths[start:], self.log_bf10[start:]
        low, high = min(widths.min(), self.width), max(widths.max(), self.width)

        def label(name: Message, width: float) -> Message:
            return Message("{name}: {width}", name=name, width=width)

        markers = (
            Marker(self.width, self.chosen_log_bf10, label(tr("chosen"), self.width), "circle"),
            Marker(
                self.max_width, self.max_log_bf10, label(tr("maximum"), self.max_width), "triangle"
            ),
        )
        first, last = np.clip(self.stable, low, high)
        chart = Curves(
            [
                Line(widths, log_bf, dots=widths.size < 15),
                *(marker for marker in markers if low <= marker.x <= high),
                Band(first, last, tr("same category")),
            ],
            x_label=self.width_name,
            y_label=Message("BF10"),
            x_axis="log",
            y_axis="evidence",
            title=h1_title(self.pair.hypotheses()[0]),
        )
        caption = tr("The Bayes factor under narrower and wider priors. Both axes are logarithmic.")
        return Plot(caption, chart)


@progress(tr("Varying the prior"))
def robustness(pair: HypothesisPair, log_bf10: Floats, given: ArrayLike | None) -> Robustness:
    """Vary the width of the prior under H1. With widths `given`, the search keeps within them."""
    if np.ndim(log_bf10):
        raise InputError(
            tr("Robustness is of one Bayes factor, but this is a batch. Run one test.")
        )
    curve, width = pair.log_bf_at, pair.width()
    if width is None:
        raise InputError(
            tr(
                "The prior, {pair}, has no width to vary. Run the test again with each prior that "
                "you want to try.",
                pair=pair.prior(),
            )
        )
    band = _band(float(log_bf10))
    if given is None:
        widths, shown = grid, scanned = _scan(curve, width, band)
    else:
        widths = np.array(positive("widths", given), ndmin=1)
        if widths.ndim > 1 or not widths.size:
            raise InputError(
                tr(
                    "{name} must be a list of numbers, but has shape {shape}.",
                    name=argument("widths"),
                    shape=widths.shape,
                )
            )
        low, high = min(widths.min(), width), max(widths.max(), width)
        between = np.geomspace(low, high, 2 + int(_PER_DOUBLING * (np.log2(high) - np.log2(low))))
        grid = np.union1d(np.clip(between, low, high), [width])
        shown, scanned = _at(curve, widths), _at(curve, grid)
    max_width, top = _maximum(curve, grid, scanned)
    # The maximum joins the grid: it may reach into the next category between two of its points.
    index = np.searchsorted(grid, max_width)
    stable = _stable(
        curve, np.insert(grid, index, max_width), np.insert(scanned.log, index, top), width, band
    )
    searched = (float(grid[0]), float(grid[-1]))
    return Robustness(
        pair,
        float(log_bf10),
        widths,
        *shown,
        width,
        max_width,
        top,
        stable,
        searched,
        given is not None,
    )


def _at(curve: Curve, widths: FloatArray) -> LogValue:
    return LogValue(*np.broadcast_arrays(*curve(widths)))


def _band(log_bf: float) -> tuple[float, float]:
    """The log Bayes factors that have this one's category and side."""
    cuts = np.log([1, *CUTS, np.inf])
    low, high = cuts[strength(log_bf) :][:2]
    return (low, high) if log_bf >= 0 else (-high, -low)


def _scan(curve: Curve, width: float, band: tuple[float, float]) -> tuple[FloatArray, LogValue]:
    """The widths of the default search, and ln BF10 at them."""

    def at(first: int, last: int) -> FloatArray:
        """Rows of widths from 2^first to 2^last times the chosen one, ln BF10 and its error."""
        steps = np.arange(first * _PER_DOUBLING, last * _PER_DOUBLING + 1) / _PER_DOUBLING
        widths = width * 2.0**steps
        return np.array([widths, *_at(curve, widths)])

    # Where the prior has no such width, or the test cannot reach it, the search ends before.
    out_of_reach = (InputError, AccuracyError)
    try:
        reach, table = _FIRST, at(*_FIRST)
    except out_of_reach:
        reach, table = (0, 0), at(0, 0)
    for end, side in ((0, -1), (-1, 1)):
        for doubling in range(abs(reach[end]), _FARTHEST):
            beyond = table[1, side * table[0] >= side * width]
            in_band = ((beyond >= band[0]) & (beyond <= band[1])).all()
            if doubling >= abs(_FIRST[end]) and not in_band and table[1, end] < table[1].max():
                break
            try:
                more = at(*sorted((side * doubling, side * (doubling + 1))))
            except out_of_reach:
                break
            table = np.hstack([table, more[:, 1:]] if side > 0 else [more[:, :-1], table])
    return table[0], LogValue(*table[1:])


def _maximum(curve: Curve, grid: FloatArray, scanned: LogValue) -> tuple[float, float]:
    """The width with the largest ln BF10, refined between the grid's points, and that value."""
    best = int(local_maxima(scanned.log)[0])
    found = float(grid[best]), float(scanned.log[best])
    if grid.size > 1:
        peak = maximize(curve, *around(grid, best))
        if peak.height > found[1] + peak.noise:
            return peak.place, peak.height
    return found


def _stable(
    curve: Curve, grid: FloatArray, heights: FloatArray, width: float, band: tuple[float, float]
) -> tuple[float, float]:
    """The nearest widths on each side at which ln BF10 leaves `band`, or the grid's ends."""
    chosen = int(np.searchsorted(grid, width))
    ends, brackets = [], {}
    for end, path in enumerate((np.arange(chosen, -1, -1), np.arange(chosen, grid.size))):
        outside = ((heights[path] < band[0]) | (heights[path] > band[1]))[1:]
        ends.append(float(grid[path[outside.argmax() if outside.any() else -1]]))
        if outside.any():
            beyond = path[outside.argmax() + 1]
            brackets[end] = ends[end], grid[beyond], np.clip(heights[beyond], *band)
    if brackets:
        inner, outer, cuts = np.transpose(list(brackets.values()))
        roots = bracketed(lambda widths: curve(widths).log - cuts, inner, outer, 1e-9 * inner)
        # No root shows where the chosen factor lies on the cut itself.
        for end, root in zip(brackets, np.where(np.isnan(roots), inner, roots), strict=True):
            ends[end] = float(root)
    return ends[0], ends[1]
