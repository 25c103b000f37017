"""Stored format 1: from the text of a study file to checked records. It reads no other file."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from jeffreys.calls.call import Call, naming
from jeffreys.calls.commands import find_command
from jeffreys.data.column_settings import ColumnSettings
from jeffreys.data.factors import label
from jeffreys.data.frames import suggestion
from jeffreys.errors import InputError, JeffreysError
from jeffreys.spec.options import FILE, names_of
from jeffreys.spec.table_file import CASE, PREPARING, READING
from jeffreys.spec.values import Plain, as_plain
from jeffreys.study.defaults import with_defaults
from jeffreys.text import Message, Rendered, tr

FORMAT = 1
MOST_BYTES, _MOST_ANALYSES = 200_000, 200
_DEEPEST = 6
# How to read a file. What to do about case depends on the columns that an analysis takes.
FILE_READING = tuple(option for option in READING if option is not CASE)
# A key of twenty dotted parts. The parser's time grows with the square of their number.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){20}""")
_NESTED = tr("Keys or lists are nested too deeply, or a number is too long.")


@dataclass(frozen=True)
class DataFile:
    """What holds for every analysis of one file. `source` is the file that it was made from."""

    sha256: str = ""
    where: str = ""
    compute: Sequence[str] = ()
    columns: Mapping[str, ColumnSettings] = field(default_factory=dict)
    reading: Mapping[str, Plain] = field(default_factory=dict)
    source: str = ""

    @property
    def has_settings(self) -> bool:
        return bool(self.where or self.compute or self.columns or self.reading)

    def applied_to(self, own: Mapping[str, Plain]) -> dict[str, object]:
        """An analysis's options, with this filter and these computed columns before its own."""
        conditions = [str(one) for one in (self.where, own.get("where")) if one]
        where = " and ".join(f"({one})" if len(conditions) > 1 else one for one in conditions)
        compute = [*self.compute, *_as_tuple(own.get("compute", ()))]
        missing = [
            code for one in (self.reading, own) for code in _as_tuple(one.get("missing", ()))
        ]
        joined = {"where": where, "compute": compute, "missing": missing}
        return {**self.reading, **own} | {name: value for name, value in joined.items() if value}


@dataclass(frozen=True)
class Entry:
    """One analysis of a study. Its call names files by their paths from the study's folder."""

    call: Call
    title: str = ""
    notes: str = ""


@dataclass(frozen=True)
class Draft:
    """An analysis whose form is not yet complete or correct. `typed` holds its fields as text."""

    command: str
    typed: Mapping[str, object]
    title: str = ""
    notes: str = ""


@dataclass(frozen=True)
class Contents:
    title: str
    notes: str
    data: Mapping[str, DataFile]
    entries: Sequence[Entry | Draft]

    @property
    def analyses(self) -> list[Entry]:
        return [entry for entry in self.entries if isinstance(entry, Entry)]


def parse(text: str, path: str) -> Contents:
    """`path` names the file in errors."""
    with at(Message("{path}", path=path)):
        top = _toml(text)
        _require_format(top.get("format"))
        _require_keys(top, ("format", "title", "notes", "data", "analysis"))
        title, notes = _text(top, "title"), _text(top, "notes")
        files, analyses = _table(top, "data"), top.get("analysis", [])
        if not isinstance(analyses, list) or not all(isinstance(one, dict) for one in analyses):
            raise InputError(tr("Begin each analysis with the line [[analysis]]."))
        if len(analyses) > _MOST_ANALYSES:
            raise InputError(
                tr("A study holds at most {most} analyses. Divide it.", most=_MOST_ANALYSES)
            )
    data, entries = {}, []
    for name in files:
        with at(Message("{path}, [data.{name!r}]", path=path, name=name)):
            data[_relative(name)] = _data_file(_table(files, name))
    for number, analysis in enumerate(analyses, 1):
        with at(analysis_place(path, number)):
            entries.append(_entry(analysis))
    return Contents(title, notes, data, entries)


def analysis_place(path: str, number: int) -> Message:
    return tr("{path}, analysis {number}", path=path, number=number)


@contextmanager
def at(place: Message) -> Iterator[None]:
    """Say where in a study an error arose. Options are spelt as in the file."""
    try:
        yield
    except JeffreysError as error:
        cause = Rendered.of(error.message)
        raise type(error)(Message("{place}: {cause}", place=place, cause=cause)) from None


def _toml(text: str) -> dict[str, object]:
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        raise InputError(
            tr(
                "A study cannot hold {line!r}, which is not valid UTF-8. Use another name or text.",
                line=text.split("\n")[text.count("\n", 0, error.start)][:200],
            )
        ) from None
    if size > MOST_BYTES:
        raise InputError(
            tr(
                "A study file has at most {most:,} bytes. Check that this is one, or divide it.",
                most=MOST_BYTES,
            )
        )
    if _LONG_KEY.search(text):
        raise InputError(_NESTED)
    try:
        top = tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            tr("This is not valid TOML: {detail}.", detail=str(error)[-200:])
        ) from None
    except (RecursionError, ValueError):
        raise InputError(_NESTED) from None
    _require_small(top, _DEEPEST)
    return top


def _require_small(value: object, depth: int) -> None:
    """TOML's integers have 64 bits."""
    if depth < 0 or (isinstance(value, int) and value.bit_length() > 64):
        raise InputError(_NESTED)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _require_small(item, depth - 1)


def _require_format(found: object) -> None:
    if type(found) is not int or found < 1:
        raise InputError(
            tr("This is not a study file. Such a file begins with the line format = 1.")
        )
    if found > FORMAT:
        raise InputError(
            tr(
                "This study has format {found}, from a newer version of jeffreys. This version "
                "reads up to format {known}. Upgrade jeffreys to open it.",
                found=found,
                known=FORMAT,
            )
        )


def _data_file(table: Mapping[str, object]) -> DataFile:
    _require_keys(
        table, ("sha256", "where", "compute", "columns", "source", *names_of(FILE_READING))
    )
    plain = {}
    for option in (*PREPARING, *FILE_READING):
        if option.name in table:
            with naming(option):
                plain[option.name] = as_plain(option, table[option.name])
    reading = {name: plain[name] for name in names_of(FILE_READING) if name in plain}
    columns, settings = _table(table, "columns"), {}
    for name in columns:
        with at(tr("column {name!r}", name=name)):
            _require_keys(column := _table(columns, name), ("type", "levels", "missing"))
            settings[name] = ColumnSettings(
                _text(column, "type") or None, _names(column, "levels"), _names(column, "missing")
            )
    checksum = _text(table, "sha256").lower()
    return DataFile(
        checksum,
        _text(table, "where"),
        _names(table, "compute"),
        settings,
        reading,
        _text(table, "source"),
    )


def _entry(table: Mapping[str, object]) -> Entry | Draft:
    own = {key: _text(table, key) for key in ("title", "notes", "version")}
    if "draft" in table:
        _require_keys(table, (*own, "command", "draft"))
        command = find_command(_text(table, "command")).name
        return Draft(command, _table(table, "draft"), own["title"], own["notes"])
    options = {key: value for key, value in table.items() if key not in (*own, "defaults")}
    call = with_defaults(Call.from_dict(options), _table(table, "defaults"))
    for name in call.files():
        _relative(name)
    return Entry(call, own["title"], own["notes"])


def _relative(name: str) -> str:
    """A path that means the same on every machine. Windows' rules also catch a leading slash."""
    if not name or "\0" in name or PureWindowsPath(name).anchor:
        raise InputError(
            tr(
                "{option} must be a path from the study's folder, but is {name!r}.",
                option=FILE.name,
                name=name,
            )
        )
    # A file has one spelling, or its analyses could miss the filter of its table.
    if name != (plain := PureWindowsPath(name).as_posix()):
        raise InputError(tr("Write the path {name!r} as {plain!r}.", name=name, plain=plain))
    return name


def _require_keys(table: Mapping[str, object], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise InputError(
                tr(
                    "The key {key!r} is unknown here. {suggestion}",
                    key=key[:60],
                    suggestion=suggestion(key[:60], list(known)),
                )
            )


def _as_tuple(value: Plain) -> tuple[Plain, ...]:
    return value if isinstance(value, tuple) else (value,)


def _text(table: Mapping[str, object], key: str) -> str:
    if not isinstance(value := table.get(key, ""), str):
        raise InputError(tr("{key} must be text in quotes.", key=key))
    return value


def _table(table: Mapping[str, object], key: str) -> Mapping[str, object]:
    if not isinstance(value := table.get(key, {}), dict):
        raise InputError(tr("{key} must be a table of keys and values.", key=key))
    return value


def _names(table: Mapping[str, object], key: str) -> list[str]:
    value = table.get(key, [])
    items = value if isinstance(value, list) else [value]
    if not all(type(item) in (str, int, float) for item in items):
        raise InputError(tr("{key} must be a list of texts or numbers.", key=key))
    return [label(item) or str(item) for item in items]
