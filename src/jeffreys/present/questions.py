"""The question that a result answers, for the head of its report."""

from jeffreys.analyses.correlation_matrix import CorrelationMatrix
from jeffreys.analyses.linear.post_hoc import PostHoc
from jeffreys.engines.bridge_result import Evidence
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.robustness import Robustness
from jeffreys.phrases import Phrase
from jeffreys.posteriors.base import Posterior
from jeffreys.results import Result
from jeffreys.studies.groups import Groups
from jeffreys.studies.planning.result import Design
from jeffreys.studies.risk import Risk
from jeffreys.studies.sequential import Sequential

_QUESTIONS: dict[type, Phrase] = {
    Posterior: Phrase(
        "Which values are credible, given the prior and the data?",
        "Welche Werte sind angesichts des Priors und der Daten glaubwürdig?",
    ),
    Comparison: Phrase("Which model do the data favour?", "Für welches Modell sprechen die Daten?"),
    CorrelationMatrix: Phrase("Which variables are correlated?", "Welche Variablen korrelieren?"),
    PostHoc: Phrase("Which pairs differ?", "Welche Paare unterscheiden sich?"),
    Groups: Phrase("Which groups show an effect?", "In welchen Gruppen zeigt sich ein Effekt?"),
    Robustness: Phrase(
        "Does the evidence depend on the width of the prior?",
        "Hängt die Evidenz von der Breite des Priors ab?",
    ),
    Sequential: Phrase(
        "How did the evidence develop as the data came in?",
        "Wie hat sich die Evidenz im Lauf der Erhebung entwickelt?",
    ),
    Design: Phrase(
        "What evidence can the planned study expect?",
        "Mit welcher Evidenz kann die geplante Studie rechnen?",
    ),
    Risk: Phrase(
        "Where does the Bayes estimator do better than maximum likelihood?",
        "Wo ist der Bayes-Schätzer besser als der Maximum-Likelihood-Schätzer?",
    ),
    Evidence: Phrase(
        "How well did the model predict the data?", "Wie gut hat das Modell die Daten vorhergesagt?"
    ),
}


def question(result: Result) -> Phrase | None:
    if isinstance(result, BayesFactor):
        h1, h0 = result.question.hypotheses()
        return Phrase(
            "Do the data favour H1 ({h1}) or H0 ({h0})?",
            "Sprechen die Daten für H1 ({h1}) oder für H0 ({h0})?",
            h1=h1,
            h0=h0,
        )
    return next((words for kind, words in _QUESTIONS.items() if isinstance(result, kind)), None)
