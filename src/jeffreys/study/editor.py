"""A study whose analyses can be replaced, moved and removed, as the app needs."""

import tomllib
from collections.abc import Mapping, Sequence
from os import PathLike

from jeffreys.calls.call import Call
from jeffreys.errors import InputError
from jeffreys.results import Result
from jeffreys.spec.options import FILE
from jeffreys.study import editing
from jeffreys.study.format import DataFile, Draft, Entry
from jeffreys.study.study import Study, stored
from jeffreys.text import join, tr
from jeffreys.text.code import Code


class ChangedDataError(InputError):
    """A file is no longer the one whose checksum the study holds."""


class EditableStudy(Study):
    """Its methods name a file as the study does, by its path from the study's folder."""

    @property
    def text(self) -> str:
        return self._text

    def restore(self, text: str) -> None:
        self._become(text)

    def is_outdated(self) -> bool:
        """Whether another program has changed the file."""
        return self._read() != self._stored

    def path_of(self, name: str) -> str:
        return self._absolute(name)

    def file_names(self) -> list[str]:
        return list(dict.fromkeys([*self._contents.data, *self._used()]))

    def update(self, keys: Sequence[str | int], values: Mapping[str, object]) -> None:
        """Set these values in the table that `keys` lead to. None removes one."""
        self._become(editing.updated(self._text, keys, values))

    def add_file(self, file: str | PathLike[str]) -> str:
        """Record a file of data, and return its name in the study."""
        name = self._relative(file)
        self._become(self._with_files([name]))
        return name

    def remove_file(self, name: str) -> None:
        drafts = (one for one in self._contents.entries if isinstance(one, Draft))
        if name in self._used() or any(one.typed.get(FILE.name) == name for one in drafts):
            raise InputError(
                tr(
                    "Analyses still use the file {name!r}. Remove them first.",
                    name=name,
                )
            )
        self._become(editing.without_file(self._text, name))

    def reset_file(self, name: str) -> None:
        """Remove a file's settings."""
        if data := self._contents.data.get(name):
            kept = {"sha256": data.sha256} | ({"source": data.source} if data.source else {})
            self._become(
                editing.appended(editing.without_file(self._text, name), {"data": {name: kept}})
            )

    def put(self, index: int, analysis: Call | Draft) -> None:
        """Replace an analysis but for its title and notes. The index after the last appends one."""
        if isinstance(analysis, Call):
            text, table = self._with_files(analysis.files()), stored(analysis)
        else:
            text, table = self._text, {"command": analysis.command, "draft": analysis.typed}
        if index == len(self._contents.entries):
            self._become(editing.appended(text, {"analysis": [table]}))
            return
        old = tomllib.loads(text.removeprefix("\ufeff"))["analysis"][index]
        gone = dict.fromkeys(old.keys() - table.keys() - {"title", "notes"})
        changed = {key: value for key, value in table.items() if old.get(key) != value}
        self._become(editing.updated(text, ["analysis", index], gone | changed))

    def rearrange(self, order: Sequence[int]) -> None:
        """Keep only the analyses at these positions, in this order."""
        self._become(editing.rearranged(self._text, order))

    def run_call(self, call: Call) -> Result:
        """Compute a call with the study's settings. Only its own files are checked."""
        if changed := self._changed(call.files()):
            raise ChangedDataError(join(map(self._change, changed), " "))
        return self._result(call)

    def as_python(self, call: Call) -> str:
        """A program that repeats the call, from the study's folder."""
        data = self._contents.data.get(str(call.options.get(FILE.name)), DataFile())
        calls = [
            entry.call if isinstance(entry, Entry) else None for entry in self._contents.entries
        ]
        # No call holds column settings.
        if data.columns:
            run = f"run_one({calls.index(call)})" if call in calls else "run()"
            return "\n".join(Code(f"result = jf.Study({self.path.name!r}).{run}").script())
        return Call(call.command, **data.applied_to(call.options)).to_python()


def command_of(entry: Entry | Draft) -> str:
    return entry.command if isinstance(entry, Draft) else entry.call.command
