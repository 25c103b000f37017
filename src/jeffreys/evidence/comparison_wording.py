"""A comparison in words and in tables."""

import math
from typing import TYPE_CHECKING

from jeffreys.evidence import categories
from jeffreys.evidence.model_space import Enumerated
from jeffreys.evidence.wording import ERROR, EVIDENCE
from jeffreys.phrases import Digits, Phrase, Ratio, join
from jeffreys.posteriors.base import METHODS
from jeffreys.results import Table

if TYPE_CHECKING:
    from jeffreys.evidence.comparison import Comparison

_FOUND = Phrase(" one visited", " unter den besuchten")
_MOST_MODELS = 10
_MOST_TERMS_IN_A_SENTENCE = 7


def reading(comparison: "Comparison") -> Phrase:
    inquiry = comparison.inquiry
    best, second = comparison.space.ranked(2)
    rival = 0 if best else second
    winner, loser = comparison.model_rows([best, rival])
    models = Phrase(
        "Of {size} models, “{best}” is the most probable{found} (P = {probability}); "
        "its Bayes factor against “{rival}” is {ratio}.",
        "Von {size} Modellen ist „{best}“ am wahrscheinlichsten{found} (P = {probability}); "
        "sein Bayes-Faktor gegen „{rival}“ beträgt {ratio}.",
        size=_count(comparison.n_models),
        best=inquiry.label(best),
        found="" if isinstance(comparison.space, Enumerated) else _FOUND,
        probability=winner.probability,
        rival=inquiry.label(rival),
        ratio=Ratio(winner.log_bf - loser.log_bf),
    )
    prior = Phrase("Prior: {prior}.", prior=inquiry.prior())
    return join([models, *_effects_reading(comparison), prior], " ")


def _count(size: int) -> object:
    return size if size < 10**9 else Ratio(math.log(size))


def _effects_reading(comparison: "Comparison") -> list[Phrase]:
    log_bfs = [row.log_inclusion_bf for row in comparison.effect_rows()]
    if not log_bfs:
        return []
    places = sorted(range(len(log_bfs)), key=lambda place: -log_bfs[place])
    clauses = [
        Phrase(
            "{evidence} {side} {term} (inclusion BF = {ratio})",
            "{evidence} {side} {term} (Inklusions-BF = {ratio})",
            evidence=categories.evidence(log_bfs[place]),
            side=_side(log_bfs[place]),
            term=comparison.inquiry.term_label(place),
            ratio=Ratio(log_bfs[place]),
        )
        for place in sorted(places[:_MOST_TERMS_IN_A_SENTENCE])
    ]
    sentences = [
        Phrase(
            "Across all models, the data give {clauses}.",
            "Über alle Modelle hinweg liefern die Daten {clauses}.",
            clauses=join(clauses, ", ", "; "),
        )
    ]
    if rest := places[_MOST_TERMS_IN_A_SENTENCE:]:
        sentences.append(
            Phrase(
                "No other term has an inclusion BF above {ratio}.",
                "Kein anderer Term hat einen Inklusions-BF über {ratio}.",
                ratio=Ratio(log_bfs[rest[0]]),
            )
        )
    return sentences


def _side(log_bf: float) -> Phrase:
    return Phrase("for", "für") if log_bf >= 0 else Phrase("against", "gegen")


def tables(comparison: "Comparison") -> list[Table]:
    effects = [_effects(comparison)] if comparison.terms else []
    more = comparison.inquiry.tables(comparison.space)
    return [_models(comparison), *effects, *more, _facts(comparison)]


def _models(comparison: "Comparison") -> Table:
    masks = comparison.space.ranked(_MOST_MODELS)
    note = Phrase(
        "BF10 is against “{null}”.",
        "BF10 jeweils gegenüber „{null}“.",
        null=comparison.inquiry.label(0),
    )
    if comparison.n_models > len(masks):
        cut = Phrase(
            "The best {shown} of {size} models; models() has more.",
            "Die besten {shown} von {size} Modellen; models() enthält weitere.",
            shown=len(masks),
            size=_count(comparison.n_models),
        )
        note = join([note, cut], " ")
    rows = [
        (
            comparison.inquiry.label(mask),
            row.prior_probability,
            row.probability,
            Ratio(row.log_bf),
            Digits(row.error, 1),
        )
        for mask, row in zip(masks, comparison.model_rows(masks), strict=True)
    ]
    after = Phrase("P(M | data)", "P(M | Daten)")
    header = (Phrase("model", "Modell"), "P(M)", after, "BF10", ERROR)
    return Table(Phrase("Models", "Modelle"), header, rows, note)


def _effects(comparison: "Comparison") -> Table:
    inquiry = comparison.inquiry
    # Without interactions, matched models give the same factor.
    nested = any(map(inquiry.higher, range(len(comparison.terms))))
    rows = [
        (
            inquiry.term_label(place),
            row.prior_probability,
            row.inclusion_probability,
            Ratio(row.log_inclusion_bf),
            *([Ratio(row.log_inclusion_bf_matched)] if nested else []),
            Digits(max(row.error, row.error_matched), 1),
            join(
                [
                    categories.LABELS[categories.strength(row.log_inclusion_bf)],
                    Phrase("for inclusion", "für Inklusion")
                    if row.log_inclusion_bf >= 0
                    else Phrase("for exclusion", "für Exklusion"),
                ],
                " ",
            ),
        )
        for place, row in enumerate(comparison.effect_rows())
    ]
    header = (
        Phrase("term", "Term"),
        Phrase("P(incl)", "P(inkl)"),
        Phrase("P(incl | data)", "P(inkl | Daten)"),
        Phrase("BF incl", "BF inkl"),
        *([Phrase("BF matched", "BF gematcht")] if nested else []),
        ERROR,
        EVIDENCE,
    )
    return Table(Phrase("Effects", "Effekte"), header, rows)


def _facts(comparison: "Comparison") -> Table:
    inquiry = comparison.inquiry
    rows = [*inquiry.facts(), (Phrase("prior", "Prior"), inquiry.prior())]
    if inquiry.kept:
        rows.append((Phrase("in every model", "in jedem Modell"), join(inquiry.kept)))
    rows.append((Phrase("method", "Methode"), METHODS.get(comparison.method, comparison.method)))
    if comparison.n_used is not None:
        rows.append((Phrase("rows used", "verwendete Zeilen"), comparison.n_used))
        rows.append((Phrase("rows left out", "ausgelassene Zeilen"), comparison.n_dropped))
    return Table(Phrase("Analysis", "Analyse"), (), rows)
