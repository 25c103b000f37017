"""A correlation matrix: the coefficients below the diagonal, their Bayes factors above."""

from functools import partial

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from jeffreys.analyses.correlation_matrix import CorrelationMatrix
from jeffreys.phrases import Digits, Phrase
from jeffreys.present.plots.canvas import BLUE, INK, MOST_ROWS, ORANGE, Canvas, View, first_of

_COLOURS = LinearSegmentedColormap.from_list("signed", [ORANGE, "#f7f7f7", BLUE])
_MOST_WRITTEN = 12


def matrix_view(matrix: CorrelationMatrix) -> View:
    caption = Phrase(
        "Below the diagonal, the correlations; above it, the base-10 logarithm of BF10. Blue is "
        "positive, orange is negative; where no number fits, a dot marks a negative one.",
        "Unter der Diagonale die Korrelationen, darüber der Zehnerlogarithmus von BF10. Blau ist "
        "positiv, Orange negativ; wo keine Zahl Platz hat, markiert ein Punkt die negativen.",
    )
    return View(caption, partial(_draw, matrix))


def _draw(matrix: CorrelationMatrix, canvas: Canvas) -> None:
    ax, size = canvas.ax, min(len(matrix.names), MOST_ROWS)
    below = np.tri(size, k=-1, dtype=bool)
    values = np.where(below, matrix.r[:size, :size], matrix.log_bf10[:size, :size] / np.log(10))
    # Above the diagonal, the colour is full at a factor of 100.
    shades = np.where(below, values, values / 2)
    at = canvas.rows(matrix.names[:size], inches=min(0.45, 4.5 / size))
    ax.pcolormesh(at, at, shades, cmap=_COLOURS, vmin=-1, vmax=1, edgecolors="white", linewidth=0.5)
    if size <= _MOST_WRITTEN:
        for row, column in np.argwhere(np.isfinite(values)):
            value = round(values[row, column], 2 if below[row, column] else 1)
            ax.text(
                column,
                row,
                canvas.say(Digits(value, 3)),
                color="white" if shades[row, column] > 0.6 else INK,
                size="small" if size < 9 else "x-small",
                horizontalalignment="center",
                verticalalignment="center",
            )
    else:
        ax.plot(*np.nonzero(shades < 0)[::-1], ".", color=INK, markersize=2)
    canvas.name_ticks(ax.xaxis, at, matrix.names[:size], fontsize="small")
    canvas.slant_crowded_ticks()
    ax.tick_params(length=0)
    ax.spines["bottom"].set_visible(False)
    canvas.label(
        Phrase("below: correlation; above: log₁₀ BF10", "unten: Korrelation; oben: log₁₀ BF10")
    )
    canvas.title(first_of(size, len(matrix.names)))
