"""A regression's priors and methods in words."""

from jeffreys import literature
from jeffreys.phrases import Phrase

TITLE = Phrase("Bayesian linear regression", "Bayessche lineare Regression")
SCALE = Phrase("prior scale r", "Prior-Skala r")
REFERENCES = (literature.ZELLNER_SIOW_1980, literature.LIANG_2008, literature.ROUDER_MOREY_2012)
LISTED = Phrase(
    "Every subset of the terms was compared, with interactions only beside their lower terms.",
    "Alle Teilmengen der Terme wurden verglichen, Interaktionen nur mit ihren "
    "untergeordneten Termen.",
)
SAMPLED = Phrase(
    "The subsets of the terms were explored by independent Gibbs samplers. Probabilities and "
    "inclusion Bayes factors have a Monte Carlo error, and the best model is the best one visited.",
    "Die Teilmengen der Terme wurden mit unabhängigen Gibbs-Samplern erkundet. "
    "Wahrscheinlichkeiten und Inklusions-Bayes-Faktoren haben einen Monte-Carlo-Fehler, und als "
    "bestes Modell gilt das beste der besuchten.",
)


def prior(scale: object) -> Phrase:
    return Phrase(
        "slopes ~ Zellner-Siow, with r = {r}", "Steigungen ~ Zellner-Siow, mit r = {r}", r=scale
    )


def methods(priors: Phrase) -> Phrase:
    return Phrase(
        "Bayes factors for linear regression were computed by quadrature under the mixture of g "
        "priors of Zellner and Siow (1980; Liang et al., 2008; Rouder & Morey, 2012): {priors}.",
        "Die Bayes-Faktoren der linearen Regression wurden per Quadratur unter der Mischung von "
        "g-Priors nach Zellner und Siow (1980; Liang et al., 2008; Rouder & Morey, 2012) "
        "berechnet: {priors}.",
        priors=priors,
    )
