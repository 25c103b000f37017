"""Estimates with their intervals, one to a row."""

import numpy as np

from jeffreys.content.charts import Forest, Intervals
from jeffreys.numerics.arrays import FloatArray, IntArray
from jeffreys.present.cells import decimals_for, rounded
from jeffreys.present.plots.canvas import BLUE, GREY, ORANGE, Canvas
from jeffreys.text import Message, listed


def draw_intervals(canvas: Canvas, chart: Intervals) -> None:
    at, bounds = canvas.rows(chart.names), chart.bounds
    canvas.ax.hlines(at, bounds[:, 0], bounds[:, 2], color=BLUE, linewidth=1.6)
    canvas.ax.plot(bounds[:, 1], at, "o", color=BLUE, markersize=5)
    if len(at) == 1:
        # One interval is short beside its value, so its ticks have many digits.
        canvas.ax.locator_params("x", nbins=4)
    _annotate(canvas, at, bounds)


def draw_forest(canvas: Canvas, chart: Forest) -> None:
    """Squares for the studies, and below them diamonds for the pooled estimates."""
    ax, bounds, studies = canvas.ax, chart.bounds, len(chart.weights)
    at = canvas.rows(chart.names, inches=0.24 if chart.shrunk is None else 0.28)
    low, estimate, high = bounds[:studies].T
    ax.hlines(at[:studies], low, high, color=BLUE, linewidth=1)
    ax.scatter(estimate, at[:studies], 8 + 55 * chart.weights, color=BLUE, marker="s")
    pooled = at[studies:]
    if chart.shrunk is not None:
        low, estimate, high = chart.shrunk.T
        ax.hlines(at[:studies] + 0.33, low, high, color=GREY, linewidth=1)
        ax.plot(estimate, at[:studies] + 0.33, "o", color=GREY, markersize=2.5)
        pooled = pooled[:-1]
        ax.hlines(at[-1], bounds[-1, 0], bounds[-1, 2], color=ORANGE, linewidth=2.5)
    for row in pooled:
        ax.fill(bounds[row, [0, 1, 2, 1]], row + np.array([0, 0.3, 0, -0.3]), color=ORANGE)
    ax.axhline(studies - 0.5, color=GREY, linewidth=0.6)
    _annotate(canvas, at, bounds)


def _annotate(canvas: Canvas, at: IntArray, bounds: FloatArray) -> None:
    """Mark zero, and write each row as in "0.31 [0.12, 0.50]"."""
    low, high = canvas.ax.get_xlim()
    if low < 0 < high:
        canvas.ax.axvline(0, color=GREY, linewidth=0.8, linestyle=":", zorder=0.5)
    needed = [decimals_for(length / 3) for length in bounds[:, 2] - bounds[:, 0]]
    known = sorted(decimals for decimals in needed if decimals is not None)
    written = []
    for row, decimals in zip(bounds, needed, strict=True):
        # Rows share the median's decimals, unless that would leave a short interval no digit.
        shared = None if decimals is None else max(known[len(known) // 2], decimals - 1)
        first, centre, last = (rounded(value, shared) for value in row)
        written.append(Message("{centre} [{ends}]", centre=centre, ends=listed([first, last])))
    canvas.margin(at, written)
