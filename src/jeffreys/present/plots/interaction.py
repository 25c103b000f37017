"""The means of cells, joined by a line for each level of a second factor."""

import numpy as np

from jeffreys.content.charts import MOST_ROWS, Interaction
from jeffreys.present.plots.canvas import BLUE, GREY, INK, ORANGE, Canvas

# Each series differs from the others in colour, in symbol and in dashes.
_SERIES = (
    (BLUE, "o", "-"),
    (ORANGE, "s", "--"),
    ("#00795f", "^", "-."),
    ("#a23b8c", "D", ":"),
    (INK, "v", (0, (6, 2))),
    (GREY, "P", (0, (4, 1, 1, 1, 1, 1))),
)
_DODGE = 0.11  # Between neighbouring series, as a share of the distance between levels.


def draw_interaction(canvas: Canvas, chart: Interaction) -> None:
    ax, at, count = canvas.ax, np.arange(len(chart.levels)), len(chart.bounds)
    for k, (bounds, values) in enumerate(zip(chart.bounds, chart.values, strict=True)):
        (colour, symbol, dashes), x = _SERIES[k], at + _DODGE * (k - (count - 1) / 2)
        if chart.linked:
            for own in values.T:  # A subject's line passes over its missing cells.
                ax.plot(
                    x[~np.isnan(own)],
                    own[~np.isnan(own)],
                    ".-",
                    color=colour,
                    alpha=0.3,
                    lw=0.7,
                    ms=3,
                )
        else:
            jitter = (np.arange(values.shape[1]) * 0.618034 % 1 - 0.5) * 0.7 * _DODGE
            points = (x[:, None] + jitter).ravel(), values.ravel()
            ax.plot(*points, symbol, color=colour, alpha=0.25, markersize=3, markeredgewidth=0)
        ax.vlines(x, bounds[:, 0], bounds[:, 2], color=colour, linewidth=1.6, zorder=3)
        label = canvas.render(chart.series[k], 28, 2) if chart.series else None
        ax.plot(
            x,
            bounds[:, 1],
            color=colour,
            marker=symbol,
            ls=dashes,
            mec="white",
            label=label,
            zorder=4,
        )
    ax.update_datalim([(0, end) for end in chart.span])
    ax.autoscale_view()
    ax.set_xlim(-0.5, len(at) - 0.5)
    every = -(-len(at) // MOST_ROWS)
    canvas.name_ticks(ax.xaxis, at[::every], chart.levels[::every])
    canvas.slant_crowded_ticks()
    canvas.label(chart.x_label, chart.y_label)
    if chart.series:
        canvas.legend(2 if count == 4 else 3)
