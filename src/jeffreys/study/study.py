"""Building, saving and repeating a study."""

import hashlib
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path

from jeffreys.atomic import cause_of, replacing
from jeffreys.calls.call import Call
from jeffreys.calls.running import run_with_settings
from jeffreys.errors import InputError
from jeffreys.results import Result
from jeffreys.spec.options import FILE
from jeffreys.spec.table_file import STANDARD_INPUT
from jeffreys.study import editing
from jeffreys.study.defaults import defaults_of
from jeffreys.study.format import MOST_BYTES, Contents, DataFile, Entry, analysis_place, at, parse
from jeffreys.study.results import StudyResults
from jeffreys.text import Message, join, tr
from jeffreys.version import __version__


class Study:
    """Analyses and their data, kept in a TOML file that repeats them with the same digits.

    Nothing is written until `save`. A change that the file could not hold is refused at once.

    Parameters
    ----------
    path
        The study's file, which ends in `.toml`. It is opened if it exists.
    title, notes
        For the head of the report. By default they stay as they are.
    """

    def __init__(
        self, path: str | PathLike[str], *, title: str | None = None, notes: str | None = None
    ) -> None:
        self._name = os.fspath(path)
        self.path = Path(os.path.realpath(os.path.expanduser(path)))
        if Path(path).suffix.lower() != ".toml":
            raise InputError(
                tr("A study's file name must end in .toml, but is {name!r}.", name=self._name)
            )
        self._stored = self._read()
        self._become(editing.NEW if self._stored is None else self._stored)
        if heading := _given(title=title, notes=notes):
            self._become(editing.updated(self._text, [], heading))

    @property
    def analyses(self) -> list[Entry]:
        """Each analysis, with its `call`, `title` and `notes`."""
        return list(self._contents.analyses)

    @property
    def contents(self) -> Contents:
        """All that the file says, with the analyses that are unfinished."""
        return self._contents

    def files(self) -> list[str]:
        """The absolute paths of the files that the analyses read."""
        return list(map(self._absolute, self._used()))

    def add(self, call: Call, *, title: str | None = None, notes: str | None = None) -> int:
        """Add an analysis, and return its index.

        The call names its files as anywhere else, from the working folder. A call that the study
        already holds is not added again, but takes the new title and notes.
        """
        if not isinstance(call, Call):
            raise InputError(
                tr("A study holds each analysis as a jf.Call, but was given {call!r}.", call=call)
            )
        call, heading = _renamed(call, self._relative), _given(title=title, notes=notes)
        calls = [
            entry.call if isinstance(entry, Entry) else None for entry in self._contents.entries
        ]
        text = self._with_files(call.files())
        if call in calls:
            self._become(editing.updated(text, ["analysis", calls.index(call)], heading))
            return calls.index(call)
        self._become(editing.appended(text, {"analysis": [heading | stored(call)]}))
        return len(calls)

    def set_data(
        self,
        file: str | PathLike[str],
        *,
        where: str | None = None,
        compute: str | Sequence[str] | None = None,
    ) -> None:
        """Set a filter and computed columns for every analysis of a file."""
        self._update_data(file, [], _given(where=where, compute=compute))

    def set_column(
        self,
        file: str | PathLike[str],
        name: str,
        *,
        type: str | None = None,
        levels: Sequence[str | float] | None = None,
        missing: Sequence[str | float] | None = None,
    ) -> None:
        """Say how every analysis reads one column of a file.

        Parameters
        ----------
        type
            `"numbers"`, `"labels"`, or `"ordinal"` for labels that are ranked.
        levels
            Its labels, in order.
        missing
            Codes for a missing value in this column alone.
        """
        self._update_data(
            file, ["columns", name], _given(type=type, levels=levels, missing=missing)
        )

    def check_data(self) -> None:
        """Raise an `InputError` that names every file that is missing or has changed."""
        if changed := self._changed():
            advice = tr(
                "Restore the data, or accept them as they are: {command}",
                command=shlex.join(["jeffreys", "run", self._name, "--accept-data"]),
            )
            raise InputError(join([*map(self._change, changed), advice], " "))

    def accept_data(self) -> list[str]:
        """Record the checksums of the files as they now are, and return those that had changed."""
        self._require_settings_used()
        changed = self._changed()
        for name, checksum in changed.items():
            self._become(editing.updated(self._text, ["data", name], {"sha256": checksum}))
        return list(changed)

    def save(self) -> None:
        """Write the file whole or not at all. It must not have changed since it was opened."""
        with replacing(self.path) as scratch:
            scratch.write_bytes(self._text.encode())
            if self._read() != self._stored:
                raise InputError(
                    tr(
                        "{path!r} was changed by another program, and so was not saved. Try again.",
                        path=self._name,
                    )
                )
        self._stored = self._text

    def run(self) -> StudyResults:
        """Check the data, and then compute every analysis."""
        for index in range(len(self._contents.entries)):
            self._call(index)
        if not self.analyses:
            raise InputError(
                tr(
                    "There is no study with analyses in {path!r}. Check the name, or add one "
                    "with --save.",
                    path=self._name,
                )
            )
        self._require_settings_used()
        self.check_data()
        results = []
        for number, entry in enumerate(self.analyses, 1):
            with at(analysis_place(self._name, number)):
                results.append(self._result(entry.call))
        return StudyResults(results, self._contents, [str(self.path), *self.files()])

    def run_one(self, index: int) -> Result:
        """Check the data, and then compute one analysis."""
        self.check_data()
        return self._result(self._call(index))

    def __repr__(self) -> str:
        return f"jf.Study({self._name!r})"

    def _call(self, index: int) -> Call:
        if isinstance(entry := self._contents.entries[index], Entry):
            return entry.call
        raise InputError(
            tr(
                "{place} is unfinished. Complete it in the app, or remove it.",
                place=analysis_place(self._name, index + 1),
            )
        )

    def _result(self, call: Call) -> Result:
        data = self._contents.data.get(str(call.options.get(FILE.name)), DataFile())
        call = Call(call.command, **data.applied_to(call.options))
        result = run_with_settings(_renamed(call, self._absolute), data.columns)
        # No single command holds column settings.
        repeat = (
            shlex.join(["jeffreys", "run", self.path.name]) if data.columns else call.to_shell()
        )
        return result.with_notices(call=repeat)

    def _require_settings_used(self) -> None:
        """After a file was renamed in only one place, its filter would be dropped in silence.

        Then an analysis reads a file that has no record. Otherwise, a file may await its analysis.
        """
        analysed = {entry.call.options.get(FILE.name) for entry in self.analyses}
        if analysed <= {None, *self._contents.data}:
            return
        analysed |= {data.source for data in self._contents.data.values()}
        for name, data in self._contents.data.items():
            if data.has_settings and name not in analysed:
                raise InputError(
                    tr(
                        "{path}: the settings for {name!r} have no effect, since no analysis has "
                        "it as its file. Correct the name, or remove them.",
                        path=self._name,
                        name=name,
                    )
                )

    def _become(self, text: str) -> None:
        self._contents, self._text = parse(text, self._name), text

    def _read(self) -> str | None:
        if not self.path.exists():
            return None
        require_file(self.path, self._name)
        try:
            with self.path.open(encoding="utf-8", newline="") as file:
                return file.read(MOST_BYTES + 1)
        except (OSError, UnicodeError) as error:
            raise _unreadable(self._name, error) from None

    def _used(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.analyses for name in one.call.files()))

    def _absolute(self, name: str) -> str:
        return str(self.path.parent / name)

    def _relative(self, file: str | PathLike[str]) -> str:
        if file == STANDARD_INPUT:
            raise InputError(
                tr("A study cannot repeat standard input. Save the data in a file, and name that.")
            )
        path = Path(file).expanduser()
        require_file(path, os.fspath(file))
        # A file that is a link stays one, so that it moves with the folder.
        path = path.parent.resolve() / path.name
        if path.anchor == self.path.anchor:
            path = Path(os.path.relpath(path, self.path.parent))
        return path.as_posix()

    def _checksum(self, name: str) -> str:
        require_file(path := Path(self._absolute(name)), name)
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise _unreadable(name, error) from None

    def _recorded(self, name: str) -> str:
        return self._contents.data.get(name, DataFile()).sha256

    def _changed(self, names: Sequence[str] | None = None) -> dict[str, str]:
        """The present checksum of each file whose recorded one differs; by default, of all."""
        with at(Message("{path}", path=self._name)):
            present = {
                name: self._checksum(name) for name in (self._used() if names is None else names)
            }
        return {name: found for name, found in present.items() if found != self._recorded(name)}

    def _change(self, name: str) -> Message:
        if self._recorded(name):
            return tr("The file {name!r} has changed since it was added to the study.", name=name)
        return tr("The study has no checksum for the file {name!r}.", name=name)

    def _with_files(self, names: Sequence[str]) -> str:
        """The text, with the present checksum of each of these files that no analysis reads yet."""
        text = self._text
        for name in dict.fromkeys(names):
            if name not in self._contents.data:
                text = editing.appended(text, {"data": {name: {"sha256": self._checksum(name)}}})
            elif name not in self._used():
                text = editing.updated(text, ["data", name], {"sha256": self._checksum(name)})
        return text

    def _update_data(
        self, file: str | PathLike[str], keys: Sequence[str], values: Mapping[str, object]
    ) -> None:
        name = self._relative(file)
        self._become(editing.updated(self._with_files([name]), ["data", name, *keys], values))


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def _renamed(call: Call, path_of: Callable[[str], str]) -> Call:
    paths = {name: path_of(path) for name, path in call.file_options().items()}
    return Call(call.command, **{**call.options, **paths})


def stored(call: Call) -> dict[str, object]:
    return call.to_dict() | {"version": __version__} | _given(defaults=defaults_of(call) or None)


def require_file(path: Path, name: str) -> None:
    """Reading a device or a pipe might never end."""
    if not os.path.isfile(path):
        advice = tr("Check its name and its folder.")
        raise InputError(tr("There is no file {path!r}. {advice}", path=name, advice=advice))


def _unreadable(name: str, error: Exception) -> InputError:
    return InputError(tr("Cannot read {source!r}: {cause}.", source=name, cause=cause_of(error)))
