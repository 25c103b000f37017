"""A plot on the user's axes, in a file, or in a page. The last two repeat byte for byte."""

import io
import re
from html import escape
from os import PathLike

from matplotlib.axes import Axes
from matplotlib.backend_bases import get_registered_canvas_class
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from jeffreys.atomic import replacing
from jeffreys.content.charts import Plot
from jeffreys.errors import InputError
from jeffreys.present.cells import text
from jeffreys.present.formats import PLOT_FORMATS, require_format
from jeffreys.present.plots.canvas import HEIGHT, WIDTH, Canvas
from jeffreys.present.plots.draw import draw
from jeffreys.present.plots.settings import default_settings
from jeffreys.quiet import ignoring
from jeffreys.text import Language, tr

# Ids without randomness, and text that stays text, even with a dollar sign.
_SETTINGS = {
    "svg.hashsalt": "jeffreys",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "text.parse_math": False,
}
_POINTS_PER_INCH = 72


def show(plot: Plot, ax: Axes | None, language: Language) -> Axes:
    """Draw on `ax` or on a new pyplot figure, in the user's style."""
    if isinstance(ax, Axes):
        return _draw_on(Canvas(ax, language), plot)
    if ax is not None:
        raise InputError(
            tr("ax must be a matplotlib Axes, but is {ax!r}. To save, use ax.figure.", ax=ax)
        )

    # Pyplot starts a backend, which files and pages do not need.
    from matplotlib import pyplot

    figure, new = pyplot.subplots(figsize=(WIDTH, HEIGHT), layout="constrained")
    try:
        return _draw_on(Canvas(new, language, resizable=True), plot)
    except BaseException:
        pyplot.close(figure)
        raise


def save(plot: Plot, path: str | PathLike[str], language: Language) -> None:
    """Write the file whole or not at all, in the format that its ending names."""
    suffix = require_format(path)
    with replacing(path) as scratch:
        scratch.write_bytes(as_bytes(plot, suffix, language))


def as_bytes(plot: Plot, suffix: str, language: Language) -> bytes:
    """The content of a file with this ending."""
    return _rendered(plot, suffix, language, dpi=300)[0]


def inline_svg(plot: Plot, language: Language) -> str:
    """An svg element whose text is text, to be found, copied and read aloud."""
    # The browser draws the letters, and has fonts for the scripts that matplotlib lacks.
    missing_letters = "Glyph .* missing|Matplotlib currently does not support"
    with ignoring(UserWarning, missing_letters):
        content, figure = _rendered(plot, ".svg", language, dpi=150)
    width, height = _POINTS_PER_INCH * figure.get_size_inches()
    drawing = content.decode().partition("</defs>")[2]
    # Ids would repeat from plot to plot. The fonts named would be missing on most machines.
    drawing = re.sub(r'<g id="\w+"', "<g", drawing)
    drawing = re.sub(r'(<text style="[^"]*?)font-family: [^;"]*;? ?', r"\1", drawing)
    label = escape(text(plot.caption, language))
    return f'<svg viewBox="0 0 {width:g} {height:g}" role="img" aria-label="{label}">{drawing}'


def _rendered(plot: Plot, suffix: str, language: Language, dpi: int) -> tuple[bytes, Figure]:
    buffer, kind = io.BytesIO(), suffix[1:]
    with default_settings(_SETTINGS):
        layout = ConstrainedLayoutEngine()
        figure = Figure((WIDTH, HEIGHT), dpi, layout=layout)
        get_registered_canvas_class(kind)(figure)  # The layout measures text as this format does.
        draw(Canvas(figure.add_subplot(), language, resizable=True), plot.chart)
        # A figure that still has its layout engine is drawn twice when it is saved.
        layout.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=PLOT_FORMATS[suffix])
    return buffer.getvalue(), figure


def _draw_on(canvas: Canvas, plot: Plot) -> Axes:
    draw(canvas, plot.chart)
    canvas.keep_text_literal()
    return canvas.ax
