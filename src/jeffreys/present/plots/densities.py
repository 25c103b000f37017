"""Distributions of one quantity on the same axes: the first solid, the second dashed."""

from functools import partial

import numpy as np
from matplotlib.ticker import MaxNLocator

from jeffreys.content.charts import PROBABILITY, Band, Densities, Rule, Shape
from jeffreys.content.shapes import peak
from jeffreys.numerics.arrays import FloatArray
from jeffreys.present.cells import decimals_for, rounded
from jeffreys.present.plots.canvas import BLUE, INK, ORANGE, PALE_BLUE, STYLES, Canvas, Style
from jeffreys.text import Message, tr

_MOST_STEMS = 40
_MOST_POINTS = 1000
_HEADROOM = 1.1
_FRONT, _BEHIND = STYLES["solid"], STYLES["dashed"]


def draw_densities(canvas: Canvas, chart: Densities) -> None:
    _draw_shapes(canvas, chart)
    if chart.interval:
        _shade(canvas, chart.shapes[0], chart.interval)
    _mark_estimates(canvas, chart)
    if chart.observed:
        _mark_observed(canvas, chart, chart.observed)
    canvas.ax.set_xlabel(canvas.render(chart.x_label))


def draw_compact(canvas: Canvas, chart: Densities, columns: int) -> None:
    """As one of many panels, in so many columns."""
    ax = canvas.ax
    draw_densities(canvas, chart)
    ax.set(ylabel="", yticks=[], xlabel=canvas.render(chart.x_label, 60 // columns))
    ax.spines["left"].set_visible(False)
    ax.locator_params("x", nbins=4 if columns > 1 else 7)
    for side in ax.child_axes:
        side.set_ylabel("")


def _draw_shapes(canvas: Canvas, chart: Densities) -> None:
    """Beside a density, atoms are read off a second axis."""
    ax, shapes, span = canvas.ax, chart.shapes, chart.span
    peaks = [peak(drawn) for drawn in shapes]
    largest_atom = max(drawn.probabilities.max(initial=0) for drawn in shapes)
    top = min(max(peaks), 4 * peaks[0] or np.inf)
    # Beside its spike, a density stands as high as the probability that is left for it.
    top = max(top, peaks[0] / max(1 - shapes[0].probabilities.sum(), 0.1))
    pairs = list(zip(shapes, chart.labels, (_FRONT, _BEHIND), strict=False))
    for drawn, label, style in reversed(pairs):
        if drawn.x.size:
            ax.plot(drawn.x, drawn.density, label=canvas.render(label, 34), **style)
        if drawn.atoms.size:
            name = "" if drawn.x.size else canvas.render(label, 34)
            _stems(canvas, drawn.atoms, drawn.probabilities * (top or 1), name, style)
    ax.set_ylim(0, _HEADROOM * (top or largest_atom or 1))
    margin = 0.03 * (span[1] - span[0]) or 0.5 * abs(span[0]) or 1
    ax.set_xlim(span[0] - margin, span[1] + margin)
    ax.set_ylabel(canvas.render(tr("density") if top else PROBABILITY))
    if top and largest_atom:
        side = ax.secondary_yaxis(
            "right", (partial(np.multiply, 1 / top), partial(np.multiply, top))
        )
        side.set_ticks([0, 0.5, 1], [canvas.render(value) for value in (0, 0.5, 1)])
        side.set_ylabel(canvas.render(tr("spike's probability")))
    whole = not top and all(np.all(drawn.atoms % 1 == 0) for drawn in shapes)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole))


def _stems(canvas: Canvas, x: FloatArray, y: FloatArray, label: str, style: Style) -> None:
    if x.size > _MOST_STEMS:
        # Keep the highest of each run, so that thinning loses no peak.
        runs = np.array_split(np.arange(x.size), min(x.size, _MOST_POINTS))
        kept = [run[y[run].argmax()] for run in runs]
        canvas.ax.plot(x[kept], y[kept], label=label, **style)
        return
    stems = np.column_stack([0 * y, y, np.nan * y]).ravel()
    canvas.ax.plot(
        x.repeat(3),
        stems,
        label=label,
        marker="o",
        markevery=(1, 3),
        markersize=5,
        markerfacecolor=style["color"] if style is _FRONT else "white",
        **style,
    )


def _shade(canvas: Canvas, drawn: Shape, interval: Band) -> None:
    ax, (low, high, label) = canvas.ax, interval
    name = canvas.render(label)
    if drawn.x.size:
        x = np.union1d(drawn.x.clip(low, high), [low, high])
        y = np.interp(x, drawn.x, drawn.density)
        ax.fill_between(x, y, color=PALE_BLUE, linewidth=0, zorder=0.5, label=name)
    else:
        ax.axvspan(low, high, alpha=0.5, color=PALE_BLUE, linewidth=0, zorder=0.5, label=name)


def _height(drawn: Shape, at: float) -> float:
    x, y = (drawn.x, drawn.density) if drawn.x.size else (drawn.atoms, drawn.probabilities)
    return float(np.interp(at, x, y, left=0, right=0))


def _mark_estimates(canvas: Canvas, chart: Densities) -> None:
    ax = canvas.ax
    top, decimals = ax.get_ylim()[1], decimals_for(float(np.ptp(ax.get_xlim())) / 100)
    for step, ((name, value), marker) in enumerate(zip(chart.estimates, "Ds^o", strict=False), 1):
        height = min(_height(chart.shapes[0], value), top)
        written = rounded(value, 0 if value.is_integer() else decimals)
        label = canvas.render(Message("{name} {x}", name=name, x=written))
        ax.plot([value, value], [0, height], color=INK, linewidth=0.7)
        # Each at its own height, so that all show where they coincide.
        at = max(height, 0.4 * top) * step / max(4, len(chart.estimates) + 1)
        ax.plot(value, at, marker, color=INK, markerfacecolor="white", zorder=3, label=label)


def _mark_observed(canvas: Canvas, chart: Densities, observed: Rule) -> None:
    ax, at = canvas.ax, observed.at
    ax.axvline(at, color=INK, linewidth=1, linestyle=":", label=canvas.render(observed.label))
    for drawn, colour in zip(chart.shapes, (BLUE, ORANGE), strict=False):
        ax.plot(at, _height(drawn, at), "o", color=colour, markeredgecolor=INK, zorder=3)
