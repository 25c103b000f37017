"""From a chart to the function that draws it."""

from jeffreys.content import charts
from jeffreys.content.observed import Counts, Samples, Scatter
from jeffreys.present.plots import bars, curves, data, densities, interaction, intervals, matrix
from jeffreys.present.plots.canvas import Canvas

# The height of a panel in inches: a full one, a compact one, and a compact one among many.
_FULL, _COMPACT, _CROWDED = 2.3, 1.7, 1.15
_MANY_PANELS = 9


def draw(canvas: Canvas, chart: charts.Chart) -> None:
    # The title comes first, since a legend makes room for itself beneath it.
    if isinstance(chart, charts.Labelled) and not isinstance(chart, charts.Panels):
        canvas.title(
            chart.title, 60 if isinstance(chart, charts.Densities | charts.Intervals) else 45
        )
        canvas.label(chart.x_label)
    match chart:
        case charts.Curves():
            curves.draw_curves(canvas, chart)
        case charts.Densities():
            densities.draw_densities(canvas, chart)
            canvas.legend()
        case charts.Forest():
            intervals.draw_forest(canvas, chart)
        case charts.Intervals():
            intervals.draw_intervals(canvas, chart)
        case charts.Bars():
            bars.draw_bars(canvas, chart)
        case charts.Probabilities():
            bars.draw_probabilities(canvas, chart)
        case charts.Factors():
            bars.draw_factors(canvas, chart)
        case charts.Matrix():
            matrix.draw_matrix(canvas, chart)
        case charts.Interaction():
            interaction.draw_interaction(canvas, chart)
        case charts.Panels():
            _draw_panels(canvas, chart)
        case Samples():
            data.draw_samples(canvas, chart)
        case Scatter():
            data.draw_scatter(canvas, chart)
        case Counts():
            data.draw_counts(canvas, chart)


def _draw_panels(canvas: Canvas, panels: charts.Panels) -> None:
    count = len(panels.charts)
    small = panels.compact and all(isinstance(chart, charts.Densities) for chart in panels.charts)
    columns = 2 if small and count > 2 else 1
    inches = _FULL if not small else _COMPACT if count < _MANY_PANELS else _CROWDED
    for chart, panel in zip(panels.charts, canvas.split(count, columns, inches), strict=True):
        if panels.compact and isinstance(chart, charts.Densities):
            densities.draw_compact(panel, chart, columns)
        else:
            draw(panel, chart)
    if panels.title:
        canvas.title(panels.title, 30)
