"""The open study. Every change is saved at once, and can be undone."""

import copy
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from jeffreys.app import folders
from jeffreys.app.grid import Grids
from jeffreys.errors import InputError
from jeffreys.study.editor import EditableStudy
from jeffreys.study.study import require_file
from jeffreys.text import tr

_MOST_UNDONE = 200
# Changes to one field with shorter pauses than this are undone together.
_PAUSE_SECONDS = 1.0


class OutdatedError(InputError):
    """The page shows an older state of the study."""


class _Step(NamedTuple):
    """A text of the study, and the place in the page where it was changed."""

    text: str
    place: str


class Workspace:
    """`revision` counts the changes, so that a page which missed one cannot undo it unseen."""

    def __init__(self, home: Path) -> None:
        self.home, self.grids, self.lock = home, Grids(), threading.RLock()
        self.revision = 0
        self._study: EditableStudy | None = None
        self.undone: list[_Step] = []
        self.done: deque[_Step] = deque(maxlen=_MOST_UNDONE)
        self._last_change = ("", 0.0)

    @property
    def is_open(self) -> bool:
        return self._study is not None

    @property
    def study(self) -> EditableStudy:
        """It is replaced, never changed, so a job or a thread may keep it."""
        if self._study is None:
            raise OutdatedError(tr("No study is open."))
        return self._study

    def open(self, file: str | os.PathLike[str]) -> None:
        """A study, or a file of data. The study for that is written with its first change."""
        path = Path(file).expanduser().absolute()
        require_file(path, os.fspath(file))
        if path.suffix.lower() == folders.STUDY_SUFFIX:
            self._switch_to(EditableStudy(path))
            return
        writable = os.access(path.parent, os.W_OK)
        study = folders.study_beside(path) if writable else self._new(folders.stem_of(path.name))
        study.add_file(path)
        self._switch_to(study)

    def begin(self, name: str, title: str | None = None) -> None:
        """Open a new study, in a folder of its own."""
        self._switch_to(self._new(name, title))

    def save(self) -> None:
        self._save(self.study)

    def refresh(self) -> None:
        """Take up what another program has written to the study's file."""
        with self.lock:
            if self._study and self._study.path.exists() and self._study.is_outdated():
                newer = EditableStudy(self._study.path)
                self.done.append(_Step(self._study.text, ""))
                self._study, self.revision = newer, self.revision + 1

    def require_revision(self, revision: int) -> None:
        self.refresh()
        if revision != self.revision:
            raise OutdatedError(
                tr(
                    "The study was changed in another window or program. The page now shows that "
                    "state. Please repeat your last step.",
                )
            )

    @contextmanager
    def changing(self, place: str, field: str = "") -> Iterator[EditableStudy]:
        """A copy of the study, which is saved and takes its place if the block succeeds."""
        before = self.study
        yield (study := copy.copy(before))
        if study.text == before.text:
            return
        self._save(study)
        (last, then), now = self._last_change, time.monotonic()
        if not field or last != place + field or now - then > _PAUSE_SECONDS:
            self.done.append(_Step(before.text, place))
        self._last_change = (place + field, now)
        self.undone.clear()

    def step(self, *, back: bool) -> str:
        """Undo or redo a change, and return its place."""
        source, target = (self.done, self.undone) if back else (self.undone, self.done)
        if not source:
            return ""
        before, (text, place) = self.study, source[-1]
        (study := copy.copy(before)).restore(text)
        self._save(study)
        source.pop()
        target.append(_Step(before.text, place))
        self._last_change = ("", 0.0)
        return place

    def _save(self, study: EditableStudy) -> None:
        study.save()
        self._study, self.revision = study, self.revision + 1

    def _new(self, name: str, title: str | None = None) -> EditableStudy:
        folder = folders.new_folder(self.home, name)
        return EditableStudy(folder / (name + folders.STUDY_SUFFIX), title=title)

    def _switch_to(self, study: EditableStudy) -> None:
        self._study, self.revision = study, self.revision + 1
        folders.remember(self.home, study.path)
        self.done.clear()
        self.undone.clear()
        self._last_change = ("", 0.0)
