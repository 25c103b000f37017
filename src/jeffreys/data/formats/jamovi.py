"""The data in a jamovi file, and in a JASP file from before version 0.18, which has its layout.

The archive's metadata.json describes the columns and xdata.json their labels. data.bin holds one
column after the other, as little-endian doubles or 32-bit integers. An integer is a value, the
key of a label, or the offset of a text in strings.bin.
"""

import json
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from jeffreys.data import spelling
from jeffreys.data.formats.archives import Archive
from jeffreys.data.formats.labelled import Variable, filter_notice, read_variables
from jeffreys.data.raw import Raw, ReadOptions, parsing
from jeffreys.data.spelling import text_of

MISSING_INTEGER = -(2**31)
MALFORMED = LookupError, ValueError, TypeError, AttributeError, OverflowError, RecursionError
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


class _Field(TypedDict, total=False):
    name: str
    measureType: str
    dataType: str
    columnType: str
    active: bool
    missingValues: list[str]


def read_columnar(archive: Archive, request: ReadOptions) -> Raw:
    is_jasp = any(
        b"JASP-Archive" in archive.read(n) for n in archive.names if n.endswith("MANIFEST.MF")
    )
    program = "JASP" if is_jasp else "jamovi"
    request.allow_only(program)
    with parsing(program, *MALFORMED):
        described = json.loads(archive.read("metadata.json"))["dataSet"]
        extra = json.loads(archive.read("xdata.json")) if "xdata.json" in archive.names else None
        strings = archive.read("strings.bin") if "strings.bin" in archive.names else None
        fields: list[_Field] = described["fields"]
        columns = _split(archive.read("data.bin"), fields, described["rowCount"])
        names = [field["name"] for field in fields]

        def variable_at(index: int) -> Variable:
            levels = ((extra or {}).get(names[index]) or {}).get("labels") or []
            return _variable(fields[index], columns[index], levels, strings)

        raw = read_variables(names, variable_at, request)
        passed = np.array(described.get("filterVector") or [True] * len(raw.rows), bool)
        for field, column in zip(fields, columns, strict=True):
            if field.get("columnType") == "Filter" and field.get("active", True):
                passed &= column == 1
        raw.notices += filter_notice(program, int(np.count_nonzero(~passed)))
    return raw


def _data_type(field: _Field) -> str:
    """Older files give only the level of measurement."""
    implied = {"Continuous": "Decimal", "NominalText": "Text"}.get(field.get("measureType", ""))
    return field.get("dataType") or implied or "Integer"


def _split(data: bytes, fields: Sequence[_Field], rows: int) -> list[NDArray[np.generic]]:
    kinds = [np.dtype("<f8" if _data_type(field) == "Decimal" else "<i4") for field in fields]
    ends = np.cumsum([0, *(rows * kind.itemsize for kind in kinds)]).tolist()
    if ends[-1] != len(data):
        raise ValueError(f"data.bin: {len(data)} ≠ {ends[-1]} bytes")
    return [
        np.frombuffer(data, kind, rows, start) for kind, start in zip(kinds, ends, strict=False)
    ]


def _variable(
    field: _Field,
    stored: NDArray[np.generic],
    levels: Sequence[Sequence[object]],
    strings: bytes | None,
) -> Variable:
    """Each level is its key, its label and, in jamovi, the text as it was imported."""
    values = [None if value == MISSING_INTEGER else value for value in stored.tolist()]
    kind = _data_type(field)
    labels = {} if kind == "Decimal" else {level[0]: str(level[1]) for level in levels}
    imported = {
        level[0]: level[2] for level in levels if len(level) > 2 and isinstance(level[2], str)
    }
    if kind == "Text" and field.get("measureType") == "ID" and strings is not None:
        values = [
            None if at is None else strings[at : strings.index(0, at)].decode(errors="replace")
            for at in values
        ]
    elif kind == "Text":
        texts = labels | imported
        values = [texts.get(key, key) for key in values]
        labels = {texts[key]: text for key, text in labels.items()}
    rules = field.get("missingValues") or []
    return Variable(
        values,
        labels,
        lambda value: any(_meets(rule, value, labels) for rule in rules),
        field.get("measureType") == "Ordinal",
    )


def _meets(rule: str, value: object, labels: Mapping[object, str]) -> bool:
    """Whether a value meets one of jamovi's rules for missing values: "== 99", "< 0", "== 'x'"."""
    sign = next((sign for sign in _COMPARISONS if rule.strip().startswith(sign)), "==")
    operand = rule.strip().removeprefix(sign).strip()
    if operand[:1] in ("'", '"'):
        equal = operand[1:-1] in (text_of(value), labels.get(value))
        return {"==": equal, "!=": not equal}.get(sign, False)
    number = spelling.number(value, ".")
    return not np.isnan(number) and _COMPARISONS[sign](number, float(operand))
