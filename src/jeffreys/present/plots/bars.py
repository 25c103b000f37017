"""Horizontal bars: of any amounts, of probabilities, or of Bayes factors."""

import numpy as np

from jeffreys.content.charts import POSTERIOR, PRIOR, Bars, Factors, Probabilities
from jeffreys.present.plots.canvas import BLUE, INK, ORANGE, Canvas
from jeffreys.present.plots.evidence_axis import evidence_axis, odds
from jeffreys.text import below_certainty


def draw_bars(canvas: Canvas, chart: Bars) -> None:
    at = canvas.rows(chart.names)
    sides = np.ones(len(at)) if chart.sides is None else chart.sides
    colours = np.select([sides > 0, sides < 0], [BLUE, ORANGE], INK).tolist()
    canvas.ax.barh(at, chart.lengths, height=0.7, color=colours)
    canvas.ax.locator_params("x", integer=chart.lengths.dtype.kind == "i", nbins=5)
    canvas.margin(at, chart.values)


def draw_probabilities(canvas: Canvas, chart: Probabilities) -> None:
    ax, at = canvas.ax, canvas.rows(chart.names, inches=0.32)
    ax.barh(at, chart.posterior, height=0.6, color=BLUE, label=canvas.render(POSTERIOR))
    label = canvas.render(PRIOR)
    ax.plot(chart.prior, at, "D", color=ORANGE, markeredgecolor="white", label=label, clip_on=False)
    canvas.margin(at, (below_certainty(p, 3) for p in chart.posterior))
    if chart.full_axis:
        ax.set_xlim(0, 1)
    canvas.legend()


def draw_factors(canvas: Canvas, chart: Factors) -> None:
    at, log_bf = canvas.rows(chart.names), chart.log_bf10
    evidence_axis(canvas, log_bf, vertical=False)
    lengths = np.nan_to_num(log_bf.clip(*canvas.ax.get_xlim()))
    canvas.ax.barh(at, lengths, height=0.6, color=np.where(log_bf > 0, BLUE, ORANGE).tolist())
    canvas.margin(at, map(odds, log_bf))
