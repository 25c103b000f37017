"""The Bayes factor against the width of the prior."""

from functools import partial

from matplotlib.ticker import LogLocator, NullFormatter

from jeffreys.evidence.robustness import Robustness
from jeffreys.phrases import Phrase
from jeffreys.present.plots.canvas import BLUE, ORANGE, PALE_BLUE, SOLID, Canvas, View
from jeffreys.present.plots.evidence_axis import evidence_axis


def robustness_view(robustness: Robustness) -> View:
    caption = Phrase(
        "The Bayes factor under narrower and wider priors. Both axes are logarithmic.",
        "Der Bayes-Faktor bei schmaleren und breiteren Priors. Beide Achsen sind logarithmisch.",
    )
    return View(caption, partial(_draw, robustness))


def _draw(robustness: Robustness, canvas: Canvas) -> None:
    ax, widths = canvas.ax, robustness.widths
    ax.plot(widths, robustness.log_bf10, **SOLID)
    chosen = Phrase("chosen: {w}", "gewählt: {w}", w=robustness.width)
    best = Phrase("maximum: {w}", "Maximum: {w}", w=robustness.max_width)
    ax.plot(robustness.width, robustness.chosen_log_bf10, "o", color=BLUE, label=canvas.say(chosen))
    ax.plot(
        robustness.max_width, robustness.max_log_bf10, "^", color=ORANGE, label=canvas.say(best)
    )
    stable = Phrase("same category", "gleiche Kategorie")
    ax.axvspan(
        *robustness.stable,
        color=PALE_BLUE,
        alpha=0.5,
        linewidth=0,
        zorder=0,
        label=canvas.say(stable),
    )
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter(lambda width, _: canvas.say(width))
    ax.xaxis.set_minor_formatter(NullFormatter())
    evidence_axis(canvas, [*robustness.log_bf10, robustness.max_log_bf10])
    canvas.label(robustness.width_name, "BF10")
    canvas.legend()
