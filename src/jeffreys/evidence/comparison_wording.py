"""A comparison in words and in tables."""

import math
from collections.abc import Sequence

from jeffreys.content.scale import LABELS, strength
from jeffreys.content.table import Table
from jeffreys.evidence import categories
from jeffreys.evidence.comparison_rows import EffectRow, model_rows
from jeffreys.evidence.model_family import ModelFamily
from jeffreys.evidence.model_space import Enumerated, ModelSpace
from jeffreys.evidence.wording import ERROR, EVIDENCE, prior_sentence, row_counts
from jeffreys.posteriors.methods import METHODS
from jeffreys.text import ErrorEstimate, Message, Ratio, enumerated, join, tr

_MOST_MODELS = 10
_NEARLY_SURE = 0.9999
_MOST_TERMS_IN_A_SENTENCE = 7


def model_count(space: ModelSpace) -> int | Ratio:
    """The number of models, rounded where it has ten digits or more."""
    return space.size if space.size < 10**9 else Ratio(math.log(space.size))


def interpretation(family: ModelFamily, space: ModelSpace, effects: Sequence[EffectRow]) -> Message:
    parts = [_best_model(family, space), *_terms(family, effects), prior_sentence(family.prior())]
    return join(parts, " ")


def _best_model(family: ModelFamily, space: ModelSpace) -> Message:
    best, second = space.ranked(2)
    rival = 0 if best else second
    winner, loser = model_rows(family, space, [best, rival])
    values = {
        "size": model_count(space),
        "best": family.label(best),
        "probability": model_probability(winner.probability),
        "rival": family.label(rival),
        "ratio": Ratio(winner.log_bf - loser.log_bf),
    }
    if isinstance(space, Enumerated):
        return tr(
            "Of {size} models, “{best}” is the most probable ({probability}); "
            "its Bayes factor against “{rival}” is {ratio}.",
            **values,
        )
    return tr(
        "Of {size} models, “{best}” is the most probable one visited ({probability}); "
        "its Bayes factor against “{rival}” is {ratio}.",
        **values,
    )


def model_probability(value: float) -> Message:
    """Never rounded up to a certainty."""
    return Message("P > {p}" if value > _NEARLY_SURE else "P = {p}", p=min(value, _NEARLY_SURE))


def _terms(family: ModelFamily, effects: Sequence[EffectRow]) -> list[Message]:
    if not effects:
        return []
    ranked = sorted(range(len(effects)), key=lambda term: -effects[term].log_inclusion_bf)
    named, rest = sorted(ranked[:_MOST_TERMS_IN_A_SENTENCE]), ranked[_MOST_TERMS_IN_A_SENTENCE:]
    overall = [_clause(family, term, effects[term].log_inclusion_bf) for term in named]
    sentences = [tr("Across all models, the data give {clauses}.", clauses=enumerated(overall))]
    if rest:
        ratio = Ratio(effects[rest[0]].log_inclusion_bf)
        sentences.append(tr("No other term has an inclusion BF above {ratio}.", ratio=ratio))
    matched = [
        _clause(family, term, effects[term].log_inclusion_bf_matched)
        for term in named
        if _has_interactions(family) and _categories_differ(effects[term])
    ]
    if matched:
        sentences.append(
            tr(
                "Across matched models, which differ in that term alone, they give {clauses}.",
                clauses=enumerated(matched),
            )
        )
    return sentences


def _clause(family: ModelFamily, term: int, log_bf: float) -> Message:
    values = {
        "evidence": categories.evidence(log_bf),
        "term": family.term_label(term),
        "ratio": Ratio(log_bf),
    }
    if log_bf >= 0:
        return tr("{evidence} for {term} (inclusion BF = {ratio})", **values)
    return tr("{evidence} against {term} (inclusion BF = {ratio})", **values)


def _categories_differ(row: EffectRow) -> bool:
    overall, matched = row.log_inclusion_bf, row.log_inclusion_bf_matched
    return str(categories.verdict(overall)) != str(categories.verdict(matched))


def _has_interactions(family: ModelFamily) -> bool:
    """Without them, matched models give the same Bayes factor as all models."""
    return any(map(family.higher, range(len(family.terms))))


def models_table(family: ModelFamily, space: ModelSpace) -> Table:
    masks = space.ranked(_MOST_MODELS)
    notes = [tr("BF10 is against “{null}”.", null=family.label(0))]
    if space.size > len(masks):
        notes.append(
            tr(
                "These are the best {shown} of {size} models.",
                shown=len(masks),
                size=model_count(space),
            )
        )
    rows = [
        (
            family.label(mask),
            row.prior_probability,
            row.probability,
            Ratio(row.log_bf),
            ErrorEstimate(row.error),
        )
        for mask, row in zip(masks, model_rows(family, space, masks), strict=True)
    ]
    header = (tr("model"), Message("P(M)"), tr("P(M | data)"), Message("BF10"), ERROR)
    return Table(tr("Models"), header, rows, join(notes, " "))


def effects_table(family: ModelFamily, effects: Sequence[EffectRow]) -> Table:
    with_matched = _has_interactions(family)
    rows = [
        (
            family.term_label(term),
            row.prior_probability,
            row.inclusion_probability,
            Ratio(row.log_inclusion_bf),
            *([Ratio(row.log_inclusion_bf_matched)] if with_matched else []),
            ErrorEstimate(max(row.error, row.error_matched)),
            _inclusion_verdict(row.log_inclusion_bf),
        )
        for term, row in enumerate(effects)
    ]
    header = (
        tr("term"),
        tr("P(incl)"),
        tr("P(incl | data)"),
        tr("BF incl"),
        *([tr("BF matched")] if with_matched else []),
        ERROR,
        EVIDENCE,
    )
    return Table(tr("Effects"), header, rows)


def _inclusion_verdict(log_bf: float) -> Message:
    side = tr("for inclusion") if log_bf >= 0 else tr("for exclusion")
    return join([LABELS[strength(log_bf)], side], " ")


def analysis_table(family: ModelFamily, method: str, n_used: int | None, n_dropped: int) -> Table:
    rows = [
        *family.facts(),
        (tr("prior"), family.prior()),
        *([(tr("in every model"), join(family.kept))] if family.kept else []),
        (tr("method"), METHODS.get(method, method)),
        *row_counts(n_used, n_dropped),
    ]
    return Table(tr("Analysis"), (), rows)
