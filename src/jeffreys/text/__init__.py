"""Everything that a user reads, in English and German."""

from jeffreys.text.catalogue import LANGUAGES, Language
from jeffreys.text.messages import (
    Message,
    Rendered,
    below_certainty,
    enumerated,
    join,
    listed,
    render,
    tr,
    trc,
    trn,
)
from jeffreys.text.numbers import Digits, ErrorEstimate, Ratio
from jeffreys.text.option_names import argument, option

__all__ = [
    "LANGUAGES", "Digits", "ErrorEstimate", "Language", "Message", "Ratio", "Rendered", "argument",
    "below_certainty", "enumerated", "join", "listed", "option", "render", "tr", "trc", "trn",
]  # fmt: skip
