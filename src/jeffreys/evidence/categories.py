"""Jeffreys's scale of evidence, with the labels of Lee and Wagenmakers (2013)."""

import numpy as np

from jeffreys.numerics.arrays import Values, unwrap
from jeffreys.phrases import Phrase

CUTS = (3.0, 10.0, 30.0, 100.0)
LABELS = (
    Phrase("anecdotal", "anekdotisch"),
    Phrase("moderate", "moderat"),
    Phrase("strong", "stark"),
    Phrase("very strong", "sehr stark"),
    Phrase("extreme", "extrem"),
)


def strength(log_bf: Values) -> Values:
    """The index into `LABELS`, whichever side is favoured. A factor on a cut takes the higher."""
    return np.searchsorted(np.log(CUTS) - 1e-12, np.abs(log_bf), side="right")


def category(log_bf: Values) -> Values:
    """The English label; empty where there is no answer."""
    names = np.array([label.say() for label in LABELS])
    return unwrap(np.where(np.isnan(log_bf), "", names[strength(log_bf)]))


def evidence(log_bf: float) -> Phrase:
    """As in "the data give moderate evidence"."""
    return Phrase("{label} evidence", "{label}e Evidenz", label=LABELS[strength(log_bf)])
