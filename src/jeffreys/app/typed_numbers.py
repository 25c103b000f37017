"""Refusing a typed number that can be read in two ways.

What is ambiguous only in German, the page has marked (`static/controls/notation.js`).
"""

import re

from jeffreys.errors import InputError
from jeffreys.spec.options import Kind
from jeffreys.text import tr

_MARK = "⁇"
_OF_NUMBERS = (Kind.NUMBER, Kind.COUNT, Kind.NUMBERS, Kind.TABLE)
_COMMA = re.compile(r"-?\d+,\d+")
_COMMA_THOUSANDS = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(,\d{3})+(?!\d)")
_POINT_THOUSANDS = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(\.\d{3})+(?!\d)")
# No number of a list begins with a zero, and word processors group digits with special spaces.
_SPACE_THOUSANDS = re.compile(r"(?<![\w.,])[1-9]\d{0,2}( 0\d\d|[\xa0\u2009\u202f]\d{3})(?!\d)")


def refuse_ambiguous(kind: Kind, text: str) -> None:
    marked, numbers = _MARK in text, kind in _OF_NUMBERS
    if (marked and _POINT_THOUSANDS.search(text)) or (
        (marked or numbers) and _COMMA_THOUSANDS.search(text)
    ):
        raise InputError(
            tr(
                "This mark may separate thousands or decimals. Write thousands without one, as in "
                "1000. For decimals, use a point and add a zero, as in 1.2340.",
            )
        )
    if numbers and (found := _SPACE_THOUSANDS.search(text)):
        raise InputError(
            tr(
                "{text!r} may be one number or several. Write {one}, or {several}.",
                text=" ".join(parts := found[0].split()),
                one="".join(parts),
                several=" ".join(str(int(part)) for part in parts),
            )
        )
    if (found := _COMMA.search(text)) and (marked or (kind is Kind.NUMBERS and found[0] == text)):
        raise InputError(
            tr(
                "The comma in {text!r} is ambiguous. Write {one} for one number, or put a space "
                "after the comma for two.",
                text=found[0],
                one=found[0].replace(",", "."),
            )
        )
    if marked:
        raise InputError(tr("Give one number in each box."))
