"""Numbers and labels as people write them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from jeffreys.data.factors import NEVER_IN_NUMBERS, label
from jeffreys.numerics.arrays import FloatArray

# Missing among numbers, in any letter case. Among labels they are labels.
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "nan", "<na>", "null", ".", "#n/a", "#nv", "#null!"}
)
OTHER_MARK = {".": ",", ",": "."}

# White space, and the invisible characters that exports and copying leave around a cell.
_PADDING = " \t\r\n\v\f\0\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} '’]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
        r"|[+-]?inf(inity)?",
        re.ASCII | re.IGNORECASE,
    )
    for mark, other in OTHER_MARK.items()
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", f"{other} '’") for mark, other in OTHER_MARK.items()}


def clean(text: str) -> str:
    """Text without padding, with each accented letter in its composed form."""
    return unicodedata.normalize("NFC", text.strip(_PADDING))


def text_of(cell: object) -> str:
    """Any cell as clean text, which is empty if the cell is."""
    return clean(cell if type(cell) is str and not cell.isspace() else label(cell) or "")


def number(cell: object, mark: str) -> float:
    """The number in a cell, or NaN."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, int | float) else np.nan
    if NEVER_IN_NUMBERS.search(cell):
        return np.nan
    text = clean(cell)
    if not text.isascii():
        # Full-width digits and narrow spaces, but not a superscript: 10² is not 102.
        if any(unicodedata.category(letter) == "No" for letter in text):
            return np.nan
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return float(text.translate(_TO_PLAIN[mark])) if _NUMBER[mark].fullmatch(text) else np.nan


def numbers(cells: Sequence[object], mark: str) -> FloatArray:
    """`number` of each cell, many times faster where all are plain numbers."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    if len(texts) == len(cells) and re.fullmatch(rf"[0-9eE+\- {mark}]*", "".join(texts)):
        with suppress(ValueError):
            return np.array([text.replace(",", ".") or "nan" for text in texts], dtype=float)
    return np.array([number(cell, mark) for cell in cells], dtype=float)


def is_number(cell: object) -> bool:
    return any(not np.isnan(number(cell, mark)) for mark in OTHER_MARK)


def is_blank_or_missing(cell: object) -> bool:
    text = text_of(cell)
    return not text or text.casefold() in MISSING_WORDS


def look_alikes(levels: Sequence[str]) -> list[list[str]]:
    """The sets of levels that differ only in case, spacing, a final stop or a number's spelling."""
    forms, by_form = list(map(normal_form, levels)), defaultdict(list)
    if len(set(forms)) == len(forms):
        return []
    for form, level in zip(forms, levels, strict=True):
        by_form[form].append(level)
    return [alike for alike in by_form.values() if len(alike) > 1]


def normal_form(level: str) -> str | float:
    """What a label has in common with its look-alikes."""
    if level[0] in "0123456789+-." and len(level) < 16:
        for mark in ".,":
            if not np.isnan(value := number(level, mark)):
                return value
    return " ".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")
