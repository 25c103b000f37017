"""Changes to the text of a study file, which keep its comments and its order."""

import re
import reprlib
import tomllib
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from itertools import pairwise, zip_longest
from typing import TypeAlias, cast

import tomlkit
from tomlkit.items import InlineTable

from jeffreys.errors import InputError
from jeffreys.study.format import FORMAT
from jeffreys.text import tr

NEW = f'# A study for jeffreys. "jeffreys run" repeats its analyses.\nformat = {FORMAT}\n'
_BY_HAND = tr(
    "This part of the study is written in a way that jeffreys cannot change. Edit the file by hand."
)
Node: TypeAlias = MutableMapping[str | int, object]
# Strings and comments are taken whole, since they may hold what looks like a header.
_TOKEN = re.compile(
    r"(?P<header>^[ \t]*\[(?=\[[ \t\"']*analysis[ \t\"']*\]\]|[ \t]*data\b))"
    r"|(?P<comment>#[^\n]*)"
    r'|"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"'
    r"|'{3}.*?'{3,5}|'[^']*'"
    r"|\S",
    re.MULTILINE | re.DOTALL,
)


def appended(text: str, tables: Mapping[str, object]) -> str:
    """The text as it was, and then more tables, with the line ends that it uses."""
    more = ("\n" if text.endswith("\n") else "\n\n") + tomlkit.dumps(tables)
    return text + _with_line_ends_of(text, more)


def updated(text: str, keys: Sequence[str | int], values: Mapping[str, object]) -> str:
    """The text with these values in the table that `keys` lead to, which is made if need be.

    None removes a key. Only that table's own lines go through tomlkit, which would move all
    analyses together.
    """
    if not values:
        return text
    parts = list(_parts(text))
    tables = [tomllib.loads(text[part]) for part in parts]
    if keys and keys[0] == "analysis" and "analysis" not in tables[0]:
        own = [i for i, table in enumerate(tables) if isinstance(table.get("analysis"), list)]
        index, keys = own[int(keys[1])], ["analysis", 0]
    elif keys:
        index = max(range(len(parts)), key=lambda i: _fit(tables[i], keys))
    else:
        index = 0
    part = parts[index]
    lines = _with_values(text[part].replace("\r\n", "\n"), keys, values).rstrip("\n") + "\n"
    return text[: part.start] + _with_line_ends_of(text, lines) + text[part.stop :]


def rearranged(text: str, order: Sequence[int]) -> str:
    """The text with only these analyses, in this order. Each takes the comments above it along."""
    pieces, tables = _pieces(text)
    places = [i for i, table in enumerate(tables) if i and isinstance(table.get("analysis"), list)]
    expected = tomllib.loads("".join(pieces).removeprefix("\ufeff"))
    analyses = expected.pop("analysis")
    if len(places) != len(analyses):
        raise InputError(_BY_HAND)
    for place, piece in zip_longest(places, [pieces[places[i]] for i in order], fillvalue=""):
        pieces[int(place)] = piece
    return _checked(
        pieces, expected | ({"analysis": [analyses[i] for i in order]} if order else {})
    )


def without_file(text: str, name: str) -> str:
    """The text without the tables of one file of data."""
    pieces, tables = _pieces(text)
    expected = tomllib.loads("".join(pieces).removeprefix("\ufeff"))
    del expected["data"][name]
    for index, table in enumerate(tables):
        if index and isinstance(files := table.get("data"), dict) and name in files:
            pieces[index] = ""
    return _checked(pieces, {key: value for key, value in expected.items() if value != {}})


def _pieces(text: str) -> tuple[list[str], list[dict[str, object]]]:
    """The whole text, cut after each of its parts; and what each part says."""
    text += "" if text.endswith("\n") else _with_line_ends_of(text, "\n")
    parts = list(_parts(text))
    cuts = [0, *(part.stop for part in parts), len(text)]
    return [text[a:b] for a, b in pairwise(cuts)], [tomllib.loads(text[part]) for part in parts]


def _checked(pieces: Sequence[str], expected: Mapping[str, object]) -> str:
    """A table that is written inline, or far from its analysis, would end up in the wrong place."""
    text = "".join(pieces)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(text.removeprefix("\ufeff")) == expected:
            return text
    raise InputError(_BY_HAND)


def _parts(text: str) -> Iterator[slice]:
    """The head, each analysis and each table of data, without the comments between them."""
    start = end = int(text.startswith("\ufeff"))
    for token in _TOKEN.finditer(text, start):
        if token["header"]:
            yield slice(start, end)
            start = token.start()
        if not token["comment"]:
            end = text.find("\n", token.end()) + 1 or len(text)
    yield slice(start, end)


def _fit(table: object, keys: Sequence[str | int]) -> float:
    """How many of the keys a part has, and a half if the last table has values of its own."""
    if not isinstance(table, dict):
        return 0
    if keys and keys[0] in table:
        return 1 + _fit(table[keys[0]], keys[1:])
    return 0.5 * any(not isinstance(value, dict) for value in table.values())


def _with_values(lines: str, keys: Sequence[str | int], values: Mapping[str, object]) -> str:
    document = tomlkit.parse(lines)
    # tomlkit's types do not tell that its tables and arrays can be indexed alike.
    table = cast(Node, document)
    for depth, key in enumerate(keys, 1):
        if isinstance(key, str) and key not in table:
            inline = isinstance(table, InlineTable)
            table[key] = {} if inline else tomlkit.table(is_super_table=depth < len(keys))
        table = cast(Node, table[key])
    try:
        for name, value in values.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
    except (TypeError, ValueError):
        raise InputError(
            tr(
                "A study holds only texts, numbers and lists of them, but was given {values}.",
                values=reprlib.repr(values),
            )
        ) from None
    changed = tomlkit.dumps(document)
    # Among dotted keys, tomlkit can put a new table in the wrong place.
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(changed) == document.unwrap():
            return changed
    raise InputError(_BY_HAND)


def _with_line_ends_of(text: str, lines: str) -> str:
    return lines.replace("\n", "\r\n") if "\r\n" in text else lines
