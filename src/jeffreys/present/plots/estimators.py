"""Bayes estimates against those of maximum likelihood: their risk, and their shrinkage."""

from functools import partial

import numpy as np

from jeffreys.phrases import Phrase
from jeffreys.present.plots.canvas import DASHED, DOTTED, SOLID, Canvas, View
from jeffreys.present.plots.data import draw_cloud
from jeffreys.studies.empirical_bayes import Shrunk
from jeffreys.studies.risk import Risk


def risk_view(risk: Risk) -> View:
    caption = Phrase(
        "The expected loss of each estimator, against the true value. Lower is better; a curve is "
        "missing where the risk is infinite.",
        "Der erwartete Verlust jedes Schätzers in Abhängigkeit vom wahren Wert. Niedriger ist "
        "besser; wo das Risiko unendlich ist, fehlt die Kurve.",
    )
    return View(caption, partial(_risk, risk))


def _risk(risk: Risk, canvas: Canvas) -> None:
    theta = risk.grid(61)
    names = Phrase("Bayes", "Bayes"), Phrase("maximum likelihood", "Maximum Likelihood")
    marker = "o" if risk.discrete else ""
    for curve, name, style in zip(risk.curves(theta), names, (SOLID, DASHED), strict=True):
        if np.isinf(curve).any():
            name = Phrase("{a} (infinite in places)", "{a} (stellenweise unendlich)", a=name)
        canvas.ax.plot(theta, curve, label=canvas.say(name), marker=marker, markersize=3, **style)
    canvas.ax.set_ylim(bottom=0)
    canvas.label(Phrase("true {p}", "wahrer Wert von {p}", p=risk.name), Phrase("risk", "Risiko"))
    canvas.legend(2)


def shrinkage_view(shrunk: Shrunk) -> View:
    caption = Phrase(
        "Each posterior mean against the problem's own estimate. The less data a problem has, the "
        "farther it moves from the diagonal towards the common value.",
        "Jeder Posterior-Mittelwert gegen die Einzelschätzung. Je weniger Daten ein Fall hat, "
        "desto weiter rückt er von der Diagonale zum gemeinsamen Wert.",
    )
    return View(caption, partial(_shrinkage, shrunk))


def _shrinkage(shrunk: Shrunk, canvas: Canvas) -> None:
    ax, raw, mean = canvas.ax, np.ravel(shrunk.raw), np.ravel(shrunk.mean())
    known = np.isfinite(raw) & np.isfinite(mean)
    draw_cloud(canvas, raw[known], mean[known])
    ends = [raw[known].min(), raw[known].max()]
    ax.plot(ends, ends, label=canvas.say(Phrase("no shrinkage", "keine Schrumpfung")), **DOTTED)
    common = Phrase("median of the prior", "Median des Priors")
    ax.axhline(shrunk.prior.quantile(0.5), label=canvas.say(common), **DASHED)
    canvas.label(
        Phrase("own estimate of {p}", "Einzelschätzung von {p}", p=shrunk.label),
        Phrase("posterior mean", "Posterior-Mittelwert"),
    )
    canvas.legend()
