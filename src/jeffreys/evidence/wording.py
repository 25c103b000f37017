"""A Bayes factor, or a batch of them, in words and in tables."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from jeffreys.content.table import Table
from jeffreys.evidence import categories
from jeffreys.evidence.categories import verdict
from jeffreys.evidence.hypothesis_pair import HypothesisPair
from jeffreys.numerics.arrays import FloatArray, Floats, LogValue
from jeffreys.posteriors.methods import METHODS
from jeffreys.text import Digits, ErrorEstimate, Message, Ratio, join, tr

ERROR = tr("error of ln BF")
EVIDENCE = tr("evidence")
_MOST_ROWS = 20


def prior_sentence(prior: Message) -> Message:
    return Message("Prior: {prior}.", prior=prior)


def row_counts(n_used: int | None, n_dropped: int) -> list[tuple[Message, int]]:
    """The table rows that count the data's rows, where there were rows."""
    if n_used is None:
        return []
    # A zero would deny the rows that a condition removed before the analysis saw them.
    left_out = [(tr("rows left out"), int(n_dropped))] if n_dropped else []
    return [(tr("rows used"), int(n_used)), *left_out]


def _prior(pair: HypothesisPair) -> list[Message]:
    """The prior, unless H1 says just that."""
    prior = pair.prior()
    return [] if prior.render() == pair.hypotheses()[0].render() else [prior]


def brief(pair: HypothesisPair, log_bf: Floats) -> str:
    """One line of English, for `repr`."""
    h1, h0 = pair.hypotheses()
    value = f"batch of shape {np.shape(log_bf)}" if np.ndim(log_bf) else Ratio(float(log_bf))
    claim = join([value, "for", h1, "against", h0], " ")
    return join([claim, *_prior(pair)], "; ").render()


def interpretation(pair: HypothesisPair, log_bf: Floats) -> Message:
    h1, h0 = pair.hypotheses()
    h1, h0 = Message("H1 ({h})", h=h1), Message("H0 ({h})", h=h0)
    prior = map(prior_sentence, _prior(pair))
    if np.ndim(log_bf):
        return join([_batch_sentence(np.asarray(log_bf), h1, h0), *prior], " ")
    log_bf = float(log_bf)
    if np.isnan(log_bf):
        return tr("There is no answer: a value is missing.")
    ahead, behind = (h1, h0) if log_bf >= 0 else (h0, h1)
    ratio = tr(
        "The data are {ratio} times as probable under {ahead} as under {behind}: {name} = {ratio}.",
        ratio=Ratio(abs(log_bf)),
        ahead=ahead,
        behind=behind,
        name=Message("BF10" if log_bf >= 0 else "BF01"),
    )
    meaning = tr(
        "That is {evidence} for {side}.",
        evidence=categories.evidence(log_bf),
        side=Message("H1" if log_bf > 0 else "H0"),
    )
    return join([ratio, meaning if log_bf else tr("They favour neither."), *prior], " ")


def _batch_sentence(log_bf: FloatArray, h1: Message, h0: Message) -> Message:
    up, down = categories.count_moderate(log_bf)
    return tr(
        "Of {size} tests, {up} give at least moderate evidence for {h1}, and {down} for {h0}.",
        size=log_bf.size,
        up=up,
        down=down,
        h1=h1,
        h0=h0,
    )


def factor_table(
    pair: HypothesisPair, value: LogValue, method: str, n_used: int | None, n_dropped: int
) -> Table:
    """One Bayes factor, as labels and values."""
    (h1, h0), log_bf = pair.hypotheses(), float(value.log)
    # From ln BF = 10 on, the four digits of the Bayes factor are finer than the six of its log.
    estimate = ErrorEstimate(float(value.error), of=min(abs(log_bf), 10), of_digits=6)
    error = Message("{e} ({how})", e=estimate, how=METHODS[method])
    rows = [
        (Message("H1"), h1),
        (Message("H0"), h0),
        *((tr("prior"), prior) for prior in _prior(pair)),
        *((name, _int_if_whole(x.item())) for name, x in _statistics(pair, ()).items()),
        (Message("BF10"), Ratio(log_bf)),
        (Message("BF01"), Ratio(-log_bf)),
        (Message("ln BF10"), Digits(log_bf, 6)),
        (ERROR, error),
        (EVIDENCE, verdict(log_bf)),
        (tr("P(H1 | data), from even odds"), special.expit(log_bf)),
        *row_counts(n_used, n_dropped),
    ]
    return Table(tr("Bayes factor"), (), rows)


def batch_table(pair: HypothesisPair, value: LogValue) -> Table:
    """A row for each of the first Bayes factors of a batch."""
    log_bf, error = value
    statistics = _statistics(pair, log_bf.shape)
    rows = [
        (
            ", ".join(map(str, np.unravel_index(i, log_bf.shape))),
            *(_int_if_whole(column.flat[i]) for column in statistics.values()),
            Ratio(log_bf.flat[i]),
            ErrorEstimate(error.flat[i]),
            verdict(log_bf.flat[i]),
        )
        for i in range(min(log_bf.size, _MOST_ROWS))
    ]
    header = ("", *statistics, Message("BF10"), ERROR, EVIDENCE)
    return Table(tr("Bayes factor"), header, rows).head(_MOST_ROWS, total=log_bf.size)


def _statistics(pair: HypothesisPair, shape: tuple[int, ...]) -> Mapping[object, FloatArray]:
    named = pair.statistics().items()
    return {pair.statistic_label(name): np.broadcast_to(value, shape) for name, value in named}


def _int_if_whole(value: float) -> float:
    """Counts keep all their digits, as far as a double holds them."""
    return int(value) if float(value).is_integer() and abs(value) < 1e15 else value
