"""What a planned study can expect, against its size."""

from functools import partial

import numpy as np

from jeffreys.phrases import Phrase
from jeffreys.present.plots.canvas import DASHED, DOTTED, GREY, INK, SOLID, Canvas, View
from jeffreys.present.plots.laws import PROBABILITY
from jeffreys.studies.planning.result import Design


def design_view(design: Design) -> View:
    by_now = Phrase(
        "The chance that the study has stopped by each n, for either hypothesis.",
        "Die Wahrscheinlichkeit, dass die Studie bis zum jeweiligen n zugunsten einer der "
        "Hypothesen beendet ist.",
    )
    fixed = Phrase(
        "The chance of each outcome, for this and for other fixed sample sizes.",
        "Die Wahrscheinlichkeit jedes Ausgangs bei diesem und bei anderen festen "
        "Stichprobenumfängen.",
    )
    return View(by_now if design.is_sequential else fixed, partial(_draw, design))


def _draw(design: Design, canvas: Canvas) -> None:
    ax = canvas.ax
    if design.is_sequential:
        n, h1, h0 = design.looks, design.stops_h1.cumsum(), design.stops_h0.cumsum()
        mark = Phrase("mean n: {n}", "mittleres n: {n}", n=design.expected_n)
    else:
        others = np.linspace(0.1, 2, 20 if design.simulations is None else 7) * design.n
        n = np.union1d(others.clip(design.plan.least_n, design.plan.most_n).astype(int), design.n)
        h1, h0 = design.curve(n)
        h1[n == design.n], h0[n == design.n] = design.p_h1, design.p_h0
        mark = Phrase("n = {n}", n=design.n)
    outcomes = (
        (h1, Phrase("BF10 ≥ {t}", t=design.threshold), SOLID),
        (h0, Phrase("BF01 ≥ {t}", t=design.threshold), DASHED),
        (1 - h1 - h0, Phrase("neither", "weder noch"), DOTTED),
    )
    steps = "steps-post" if design.is_sequential else "default"
    for chance, label, style in outcomes:
        ax.plot(n, chance, label=canvas.say(label), drawstyle=steps, **style)
    ax.axvline(design.expected_n, color=INK, linewidth=0.8, label=canvas.say(mark))
    if design.power is not None:
        ax.axhline(design.power, color=GREY, linewidth=0.6)
    ax.set_ylim(-0.02, 1.02)
    ax.locator_params("x", integer=True, nbins=6)
    canvas.label(design.n_name, PROBABILITY)
    canvas.legend(4)
