"""A Bayes factor in words and in tables."""

from typing import TYPE_CHECKING

import numpy as np

from jeffreys.evidence import categories
from jeffreys.phrases import Digits, Phrase, Ratio, join
from jeffreys.posteriors.base import METHODS
from jeffreys.results import Table

if TYPE_CHECKING:
    from jeffreys.evidence.factor import BayesFactor

ERROR = Phrase("error of ln BF", "Fehler von ln BF")
EVIDENCE = Phrase("evidence", "Evidenz")
_MOST_ROWS = 20


def verdict(log_bf: float) -> Phrase:
    """As in "moderate for H1"."""
    if np.isnan(log_bf):
        return Phrase("no answer", "kein Ergebnis")
    if log_bf == 0:
        return Phrase("none", "keine")
    label = categories.LABELS[categories.strength(log_bf)]
    return Phrase("{a} for {b}", "{a} für {b}", a=label, b="H1" if log_bf > 0 else "H0")


def _prior(factor: "BayesFactor") -> list[Phrase]:
    """The prior, unless H1 says just that."""
    prior = factor.question.prior()
    return [] if prior.say() == factor.question.hypotheses()[0].say() else [prior]


def brief(factor: "BayesFactor") -> Phrase:
    h1, h0 = factor.question.hypotheses()
    shape = np.shape(factor.log_bf10)
    value = f"batch of shape {shape}" if shape else Ratio(factor.log_bf10)
    claim = Phrase("{value} for {h1} against {h0}", value=value, h1=h1, h0=h0)
    return join([claim, *_prior(factor)], "; ")


def reading(factor: "BayesFactor") -> Phrase:
    h1, h0 = factor.question.hypotheses()
    sides = [Phrase("H1 ({h})", h=h1), Phrase("H0 ({h})", h=h0)]
    log_bf = factor.log_bf10
    prior = [Phrase("Prior: {law}.", law=law) for law in _prior(factor)]
    if np.ndim(log_bf):
        return join([_batch_reading(log_bf, *sides), *prior], " ")
    if np.isnan(log_bf):
        return Phrase("There is no answer: a value is missing.", "Kein Ergebnis: Ein Wert fehlt.")
    ahead, behind = sides if log_bf >= 0 else sides[::-1]
    ratio = Phrase(
        "The data are {ratio} times as probable under {ahead} as under {behind}: {name} = {ratio}.",
        "Die Daten sind unter {ahead} {ratio}-mal so wahrscheinlich wie unter {behind}: "
        "{name} = {ratio}.",
        ratio=Ratio(abs(log_bf)),
        ahead=ahead,
        behind=behind,
        name="BF10" if log_bf >= 0 else "BF01",
    )
    meaning = Phrase(
        "That is {evidence} for {side}.",
        "Das ist {evidence} für {side}.",
        evidence=categories.evidence(log_bf),
        side="H1" if log_bf > 0 else "H0",
    )
    if log_bf == 0:
        meaning = Phrase("They favour neither.", "Sie sprechen für keine von beiden.")
    return join([ratio, meaning, *prior], " ")


def _batch_reading(log_bf: np.ndarray, h1: Phrase, h0: Phrase) -> Phrase:
    cut = np.log(categories.CUTS[0])
    return Phrase(
        "Of {size} tests, {up} give at least moderate evidence for {h1}, and {down} for {h0}.",
        "Von {size} Tests liefern {up} mindestens moderate Evidenz für {h1} und {down} für {h0}.",
        size=log_bf.size,
        up=int(np.sum(log_bf >= cut)),
        down=int(np.sum(log_bf <= -cut)),
        h1=h1,
        h0=h0,
    )


def tables(factor: "BayesFactor") -> list[Table]:
    title = Phrase("Bayes factor", "Bayes-Faktor")
    shape = np.shape(factor.log_bf10)
    statistics = {key: np.broadcast_to(value, shape) for key, value in factor.statistics.items()}
    if shape:
        return [_batch_table(title, factor, statistics)]
    h1, h0 = factor.question.hypotheses()
    rows: list[tuple[object, object]] = [
        ("H1", h1),
        ("H0", h0),
        *((Phrase("prior", "Prior"), prior) for prior in _prior(factor)),
        *((name, _tidy(value.item())) for name, value in statistics.items()),
        ("BF10", Ratio(factor.log_bf10)),
        ("BF01", Ratio(-factor.log_bf10)),
        ("ln BF10", Digits(factor.log_bf10, 6)),
        (ERROR, Phrase("{e} ({how})", e=Digits(factor.error, 1), how=METHODS[factor.method])),
        (EVIDENCE, verdict(factor.log_bf10)),
        (
            Phrase("P(H1 | data), from even odds", "P(H1 | Daten), bei Prior-Odds von 1"),
            factor.posterior_probability(),
        ),
    ]
    if factor.n_used is not None:
        rows.append((Phrase("rows used", "verwendete Zeilen"), int(factor.n_used)))
        rows.append((Phrase("rows left out", "ausgelassene Zeilen"), int(factor.n_dropped)))
    return [Table(title, (), rows)]


def _batch_table(title: Phrase, factor: "BayesFactor", statistics: dict[str, np.ndarray]) -> Table:
    size = factor.log_bf10.size
    rows = [
        (
            ", ".join(map(str, np.unravel_index(i, factor.log_bf10.shape))),
            *(_tidy(column.flat[i]) for column in statistics.values()),
            Ratio(factor.log_bf10.flat[i]),
            Digits(factor.error.flat[i], 1),
            verdict(factor.log_bf10.flat[i]),
        )
        for i in range(min(size, _MOST_ROWS))
    ]
    note = Phrase(
        "The first {shown} of {size}; to_frame() has them all.",
        "Die ersten {shown} von {size}; to_frame() enthält alle.",
        shown=len(rows),
        size=size,
    )
    header = ("", *statistics, "BF10", ERROR, EVIDENCE)
    return Table(title, header, rows, note if size > len(rows) else None)


def _tidy(value: float) -> float:
    return int(value) if float(value).is_integer() and abs(value) < 1e15 else value
