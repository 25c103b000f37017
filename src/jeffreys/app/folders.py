"""Where studies and copies of data are kept. No file that exists is ever written over."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from jeffreys.atomic import writing_errors
from jeffreys.errors import InputError, JeffreysError
from jeffreys.study.editor import EditableStudy
from jeffreys.text import tr

STUDY_SUFFIX = ".toml"
# In the app's folder: the paths of the studies that were opened elsewhere, one on each line.
_OPENED = "recent.txt"
_MOST_REMEMBERED = 50
_MOST_RECENT, _MOST_LISTED, _LONGEST_NAME = 8, 2000, 60


def safe_name(name: str) -> str:
    """A file's name that is valid on every system, and names no folder."""
    last = re.split(r"[/\\]", name)[-1]
    cleaned = re.sub(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]', "_", last).strip(" .")
    return cleaned[-_LONGEST_NAME:].lstrip(" .") or "data"


def stem_of(name: str) -> str:
    return name.partition(".")[0] or name


def numbered(folder: Path, name: str) -> Iterator[Path]:
    """As in data.csv, data-2.csv, data-3.csv."""
    stem = stem_of(name)
    yield folder / name
    yield from (folder / f"{stem}-{number}{name[len(stem) :]}" for number in count(2))


def unused(folder: Path, name: str) -> Path:
    return next(path for path in numbered(folder, name) if not os.path.lexists(path))


def new_folder(home: Path, name: str) -> Path:
    """A folder for one study, which only its owner can read."""
    with writing_errors(home):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder := unused(home, name)).mkdir(mode=0o700)
    return folder


def keep_copy(source: Path, folder: Path, name: str) -> Path:
    """A copy in the folder, under this name or a numbered one. An equal file there will do."""
    for path in numbered(folder, name):
        if path.is_file() and filecmp.cmp(source, path, shallow=False):
            return path
        if not os.path.lexists(path):
            break
    with writing_errors(path), source.open("rb") as original, path.open("xb") as copy:
        try:
            shutil.copyfileobj(original, copy)
        except OSError:
            path.unlink()
            raise
    return path


def study_beside(data: Path) -> EditableStudy:
    """The study that was begun for this file of data, or else a new one."""
    for path in numbered(data.parent, stem_of(data.name) + STUDY_SUFFIX):
        if not os.path.lexists(path):
            break
        with suppress(JeffreysError):
            if data.name in (study := EditableStudy(path)).file_names():
                return study
    return EditableStudy(path)


def remember(home: Path, study: Path) -> None:
    """Note a study for the start page. The app also works where that cannot be written."""
    if study.parent.parent == home:
        return
    paths = list(dict.fromkeys([study, *_remembered(home)]))[:_MOST_REMEMBERED]
    with suppress(OSError):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / _OPENED).write_bytes(b"\n".join(map(os.fsencode, paths)))


def _remembered(home: Path) -> list[Path]:
    try:
        return [Path(os.fsdecode(line)) for line in (home / _OPENED).read_bytes().splitlines()]
    except OSError:
        return []


def recent_studies(home: Path) -> list[dict[str, object]]:
    """Those in the app's folder, in the working folder or opened elsewhere, the newest first."""
    found: list[dict[str, object]] = []
    paths = {*home.glob(f"*/*{STUDY_SUFFIX}"), *Path.cwd().glob(f"*{STUDY_SUFFIX}")}
    paths.update(_remembered(home))
    times = {path: path.stat().st_mtime for path in paths if os.path.isfile(path)}
    for path in sorted(times, key=times.__getitem__, reverse=True):
        with suppress(JeffreysError):
            title = EditableStudy(path).contents.title or path.stem
            found.append({"path": str(path), "title": title, "time": times[path]})
        if len(found) == _MOST_RECENT:
            break
    return found


def listing(folder: str) -> dict[str, object]:
    """What a folder holds, for a user who looks for a study or for data."""
    path = Path(os.path.realpath(os.path.expanduser(folder)))
    try:
        shown = [one for one in path.iterdir() if not one.name.startswith(".")]
    except OSError:
        raise InputError(tr("Cannot open the folder {path!r}.", path=folder)) from None
    entries = sorted((not os.path.isdir(one), one.name.casefold(), one) for one in shown)
    return {
        "path": str(path),
        "parent": str(path.parent),
        "entries": [
            {"name": one.name, "path": str(one), "folder": not is_file}
            for is_file, _, one in entries[:_MOST_LISTED]
        ],
    }
