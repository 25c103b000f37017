"""An ANOVA's design and priors, in words."""

from typing import TYPE_CHECKING

from jeffreys import literature
from jeffreys.phrases import Phrase, join

if TYPE_CHECKING:
    from jeffreys.analyses.linear.factorial.inquiry import Anova

REFERENCES = (literature.ROUDER_2012,)
FIXED_SCALE = Phrase("scale of the fixed effects", "Skala der festen Effekte")
_NONE = Phrase("none", "keine")


def title(anova: "Anova") -> Phrase:
    covariates = bool(anova.options.covariates)
    if not anova.within:
        german = "Bayessche {name} von {y}"
        english = "Bayesian {name} of {y}"
    elif anova.between:
        english, german = "Bayesian mixed {name} of {y}", "Bayessche gemischte {name} von {y}"
    else:
        english = "Bayesian repeated-measures {name} of {y}"
        german = "Bayessche {name} mit Messwiederholung von {y}"
    return Phrase(english, german, name="ANCOVA" if covariates else "ANOVA", y=anova.design.outcome)


def prior(anova: "Anova") -> Phrase:
    effects, scales = anova.design.effects, anova.scales
    kinds = [
        ("fixed effects", "feste Effekte", scales.fixed, any(e.term == e.fixed for e in effects)),
        ("random effects", "zufällige Effekte", scales.random, any(e.random for e in effects)),
        ("covariates", "Kovariaten", scales.covariate, any(e.covariates for e in effects)),
    ]
    parts = [
        Phrase("r = {r} for {kind}", "r = {r} für {kind}", r=scale, kind=Phrase(english, german))
        for english, german, scale, used in kinds
        if used
    ]
    return Phrase(
        "Cauchy, with {scales}; all models equally likely",
        "Cauchy, mit {scales}; alle Modelle gleich wahrscheinlich",
        scales=join(parts, " and ", " und "),
    )


def facts(anova: "Anova") -> list[tuple[object, object]]:
    options = anova.options
    rows: list[tuple[object, object]] = []
    if options.subject is not None:
        (count,) = anova.design.levels([options.subject])
        rows.append((Phrase("subjects", "Versuchspersonen"), f"{count} ({options.subject})"))
        within = Phrase("within subjects", "Innersubjektfaktoren")
        rows.append((within, ", ".join(anova.within) or _NONE))
    between = Phrase("between subjects", "Zwischensubjektfaktoren")
    rows.append((between, ", ".join(anova.between) or _NONE))
    others = (
        (Phrase("random factors", "zufällige Faktoren"), options.random),
        (Phrase("covariates", "Kovariaten"), options.covariates),
    )
    return rows + [(name, ", ".join(names)) for name, names in others if names]


def methods(anova: "Anova") -> Phrase:
    sentences = [
        Phrase(
            "The models were compared by the default Bayes factors for ANOVA designs of Rouder "
            "et al. (2012). An interaction entered a model only with its "
            "lower terms. The prior of the standardised effects was multivariate {prior}.",
            "Die Modelle wurden mit den Standard-Bayes-Faktoren für Varianzanalysen von Rouder "
            "et al. (2012) verglichen. Eine Interaktion ging nur zusammen "
            "mit ihren untergeordneten Termen in ein Modell ein. Der Prior der standardisierten "
            "Effekte war multivariat {prior}.",
            prior=prior(anova),
        )
    ]
    if anova.options.subject is not None:
        sentences.append(
            Phrase(
                "Factors within subjects: {within}; between subjects: {between}.",
                "Innersubjektfaktoren: {within}; Zwischensubjektfaktoren: {between}.",
                within=", ".join(anova.within) or _NONE,
                between=", ".join(anova.between) or _NONE,
            )
        )
    if anova.kept:
        sentences.append(
            Phrase(
                "Every model, the null model too, held {terms}.",
                "Jedes Modell, auch das Nullmodell, enthielt {terms}.",
                terms=", ".join(anova.kept),
            )
        )
    return join(sentences, " ")
