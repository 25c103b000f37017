"""What the page asks to change. Each edit returns the place that the page should then show.

A place is `analysis/2`, `data/NAME`, or empty to stay where it is.
"""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from jeffreys.app import folders
from jeffreys.app.forms import call_of, fields_of, title_of, values_of
from jeffreys.app.lessons import EXAMPLES, LESSONS
from jeffreys.app.requests import Asked, malformed
from jeffreys.app.views import FILE_OPTIONS, call_at, entry_at, file_name, grid_of
from jeffreys.app.workspace import Workspace
from jeffreys.calls.call import Call
from jeffreys.calls.commands import find_command
from jeffreys.calls.parsing import call_of_line, examples_of
from jeffreys.data.reading import LoadedTable
from jeffreys.data.reshaping import to_long, to_wide
from jeffreys.data.writing import write
from jeffreys.errors import InputError
from jeffreys.spec.options import names_of
from jeffreys.spec.table_file import PREPARING
from jeffreys.spec.values import as_lists
from jeffreys.study.format import Draft


def open_file(workspace: Workspace, asked: Asked) -> str:
    """A study or data on this computer. With `add`, data join the open study."""
    path = asked.text("path")
    if asked.flag("add") and not path.lower().endswith(folders.STUDY_SUFFIX):
        with workspace.changing("") as study:
            return f"data/{study.add_file(path)}"
    workspace.open(path)
    return "study"


def take_upload(workspace: Workspace, upload: Path, name: str, *, add: bool) -> str:
    """Keep a copy beside the open study, or beside a new one."""
    name = folders.safe_name(name)
    is_study = name.lower().endswith(folders.STUDY_SUFFIX)
    if add and not is_study:
        with workspace.changing("") as study:
            return f"data/{study.add_file(folders.keep_copy(upload, study.path.parent, name))}"
    folder = folders.new_folder(workspace.home, folders.stem_of(name))
    try:
        workspace.open(folders.keep_copy(upload, folder, name))
        workspace.save()
    except InputError:
        shutil.rmtree(folder)
        raise
    return "study"


def add_analysis(workspace: Workspace, asked: Asked) -> str:
    command = find_command(asked.text("command"))
    if asked.flag("fresh"):
        workspace.begin(command.spec.name)
    return _append(workspace, _from_form(command.name, asked.table("values")))


def add_example(workspace: Workspace, asked: Asked) -> str:
    """A lesson, or a command's first example. Its data are copied to the study's folder."""
    lesson = LESSONS.get(name := asked.text("name"))
    call = call_of_line(lesson.command if lesson else _example(name))
    title = lesson.title if lesson else title_of(find_command(name))
    if asked.flag("fresh"):
        workspace.begin(name.replace(" ", "-"), title.render(asked.language))
    folder = workspace.study.path.parent
    copies = {
        option: folders.keep_copy(EXAMPLES / Path(file).name, folder, Path(file).name).name
        for option, file in call.file_options().items()
    }
    notes = {"notes": lesson.notes.render(asked.language)} if lesson else {}
    return _append(workspace, call_of(call.command, fields_of(call) | copies), notes)


def _example(command: str) -> str:
    if not (examples := examples_of(find_command(command))):
        raise malformed("name")
    return examples[0]


def copy_analysis(workspace: Workspace, asked: Asked) -> str:
    """With `workflow`, the copy is the analysis under that."""
    entry = entry_at(workspace.study, asked)
    return _append(
        workspace, entry if isinstance(entry, Draft) else call_at(workspace.study, asked)
    )


def _append(
    workspace: Workspace, analysis: Call | Draft, heading: Mapping[str, str] | None = None
) -> str:
    index = len(workspace.study.contents.entries)
    with workspace.changing(place := f"analysis/{index}") as study:
        study.put(index, analysis)
        study.update(["analysis", index], heading or {})
    return place


def set_options(workspace: Workspace, asked: Asked) -> str:
    index = asked.count("index", len(workspace.study.contents.entries))
    analysis = _from_form(find_command(asked.text("command")).name, asked.table("values"))
    with workspace.changing(f"analysis/{index}", asked.text("field")) as study:
        study.put(index, analysis)
    return ""


def _from_form(command: str, values: Mapping[str, object]) -> Call | Draft:
    """What is not yet a call is saved as it was typed."""
    try:
        return call_of(command, values)
    except InputError:
        return Draft(command, values)


def set_text(workspace: Workspace, asked: Asked) -> str:
    """The title or the notes of an analysis, or of the study."""
    if (field := asked.text("field")) not in ("title", "notes"):
        raise malformed("field")
    keys: list[str | int] = []
    if "index" in asked.body:
        keys = ["analysis", asked.count("index", len(workspace.study.contents.entries))]
    with workspace.changing("/".join(map(str, keys)), field) as study:
        study.update(keys, {field: asked.text("text") or None})
    return ""


def rearrange(workspace: Workspace, asked: Asked) -> str:
    """Move or remove analyses."""
    order, size = asked.items("order", int), len(workspace.study.contents.entries)
    if not size or len(set(order)) < len(order) or not set(order) <= set(range(size)):
        raise malformed("order")
    with workspace.changing(asked.text("place")) as study:
        study.rearrange(order)
    return ""


def set_data(workspace: Workspace, asked: Asked) -> str:
    """A filter, the computed columns, or an option for reading the file."""
    name, field = file_name(workspace, asked), asked.text("field")
    if field not in FILE_OPTIONS:
        raise malformed("field")
    value = values_of([FILE_OPTIONS[field]], {field: asked.body.get("value")}).get(field)
    with workspace.changing(f"data/{name}") as study:
        study.update(["data", name], {field: None if value is None else as_lists(value)})
        # How to read a file may take several answers, so only the last of them makes it readable.
        if value is not None and field in names_of(PREPARING):
            workspace.grids.of(study, name, {})
    return ""


def set_column(workspace: Workspace, asked: Asked) -> str:
    name, column = file_name(workspace, asked), asked.text("column")
    settings = {
        "type": asked.text("type") or None,
        "levels": asked.items("levels", str) or None,
        "missing": asked.items("missing", str) or None,
    }
    with workspace.changing(f"data/{name}") as study:
        study.update(["data", name, "columns", column], settings)
        workspace.grids.of(study, name, {})
    return ""


def reshape(workspace: Workspace, asked: Asked) -> str:
    """Write the table, as the grid shows it, in the other form to a new file."""
    source, columns = file_name(workspace, asked), grid_of(workspace, asked).columns
    value, factors = asked.text("value"), asked.items("factors", str)
    if not value or not factors:
        raise malformed("value")
    if wide := asked.items("wide", str):
        reshaped, form = to_long(columns, wide, value, factors), "long"
    else:
        reshaped, form = to_wide(columns, asked.items("subject", str), value, factors), "wide"
    # Parquet keeps every digit, and the order of the levels.
    name = f"{folders.stem_of(Path(source).name)}-{form}.parquet"
    with tempfile.TemporaryDirectory() as scratch, workspace.changing("") as study:
        write(LoadedTable(reshaped, []).to_pandas(), path := Path(scratch, name))
        made = study.add_file(folders.keep_copy(path, study.path.parent, name))
        study.update(["data", made], {"source": source})
    return f"data/{made}"


def remove_file(workspace: Workspace, asked: Asked) -> str:
    name = file_name(workspace, asked)
    with workspace.changing(f"data/{name}") as study:
        study.remove_file(name)
    return "study"


def reset_file(workspace: Workspace, asked: Asked) -> str:
    name = file_name(workspace, asked)
    with workspace.changing(place := f"data/{name}") as study:
        study.reset_file(name)
    return place


def accept_data(workspace: Workspace, asked: Asked) -> str:
    with workspace.changing("") as study:
        study.accept_data()
    return ""


def undo(workspace: Workspace, asked: Asked) -> str:
    return workspace.step(back=True)


def redo(workspace: Workspace, asked: Asked) -> str:
    return workspace.step(back=False)


EDITS: dict[str, Callable[[Workspace, Asked], str]] = {
    edit.__name__: edit
    for edit in (
        open_file, add_analysis, add_example, copy_analysis, set_options, set_text, rearrange,
        set_data, set_column, reshape, remove_file, reset_file,
        accept_data, undo, redo,
    )
}  # fmt: skip
