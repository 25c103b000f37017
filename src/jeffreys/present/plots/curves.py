"""Curves against an axis, with rules, markers and bands."""

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter

from jeffreys.content.charts import Band, Curves, Line, Marker, Points, Rule
from jeffreys.present.plots.canvas import BLUE, INK, ORANGE, PALE_BLUE, STYLES, Canvas
from jeffreys.present.plots.data import draw_points
from jeffreys.present.plots.evidence_axis import evidence_axis

# Each symbol's shape, edge colour, fill and size.
_SYMBOLS = {
    "circle": ("o", BLUE, BLUE, 7),
    "triangle": ("^", ORANGE, ORANGE, 7),
    "diamond": ("D", INK, "white", 6),
}


def draw_curves(canvas: Canvas, chart: Curves) -> None:
    ax = canvas.ax
    for element in chart.elements:
        _draw_element(canvas, element)
    if chart.x_axis == "log":
        _logarithmic_x(canvas)
    elif chart.x_axis == "integer":
        ax.locator_params("x", integer=True, nbins=6)
    if chart.y_axis == "evidence":
        heights = [e.y for e in chart.elements if isinstance(e, Line | Marker)]
        heights += [e.at for e in chart.elements if isinstance(e, Rule) and not e.vertical]
        evidence_axis(canvas, np.hstack(heights))
    elif chart.y_axis == "probability":
        ax.set_ylim(-0.02, 1.02)
    elif chart.y_axis == "non-negative":
        ax.set_ylim(bottom=0)
    elif chart.y_axis == "downward":
        ax.set_ylim(ax.get_ylim()[1], 0)
    canvas.label(chart.x_label, chart.y_label)
    if ax.get_legend_handles_labels()[1]:
        canvas.legend(4)


def _draw_element(canvas: Canvas, element: Line | Rule | Marker | Band | Points) -> None:
    ax = canvas.ax
    match element:
        case Line(x, y, label, style, steps, dots):
            ax.plot(
                x,
                y,
                label=canvas.render(label),
                drawstyle="steps-post" if steps else "default",
                marker="o" if dots else "",
                markersize=3.5,
                **STYLES[style],
            )
        case Rule(at, label, style, vertical):
            (ax.axvline if vertical else ax.axhline)(
                at, label=canvas.render(label), **STYLES[style]
            )
        case Marker(at, height, label, symbol):
            shape, edge, fill, size = _SYMBOLS[symbol]
            name = canvas.render(label)
            ax.plot(at, height, shape, color=edge, mfc=fill, markersize=size, zorder=3, label=name)
        case Band(low, high, label):
            name = canvas.render(label)
            ax.axvspan(low, high, color=PALE_BLUE, alpha=0.5, linewidth=0, zorder=0, label=name)
        case Points():
            draw_points(canvas, *element)


def _logarithmic_x(canvas: Canvas) -> None:
    """Ticks at 1, 2 and 5 in each decade, or fewer where there are many decades."""
    ax = canvas.ax
    low, high = ax.dataLim.intervalx
    steps = (1, 2, 5) if high < 30 * low else (1, 3) if high < 2000 * low else (1,)
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=steps, numticks=7))
    ax.xaxis.set_major_formatter(lambda value, _: canvas.render(value))
    ax.xaxis.set_minor_formatter(NullFormatter())
