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
from jeffreys.app.requests import Request, malformed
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


def open_file(workspace: Workspace, request: Request) -> str:
    """A study or data on this computer. With `add`, data join the open study."""
    path = request.text("path")
    if request.flag("add") and not path.lower().endswith(folders.STUDY_SUFFIX):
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


def add_analysis(workspace: Workspace, request: Request) -> str:
    command = find_command(request.text("command"))
    if request.flag("fresh"):
        workspace.begin(command.spec.name)
    return _append(workspace, _from_form(command.name, request.table("values")))


def add_example(workspace: Workspace, request: Request) -> str:
    """A lesson, or a command's first example. Its data are copied to the study's folder."""
    lesson = LESSONS.get(name := request.text("name"))
    call = call_of_line(lesson.command if lesson else _example(name))
    title = lesson.title if lesson else title_of(find_command(name))
    if request.flag("fresh"):
        workspace.begin(name.replace(" ", "-"), title.render(request.language))
    folder = workspace.study.path.parent
    copies = {
        option: folders.keep_copy(EXAMPLES / Path(file).name, folder, Path(file).name).name
        for option, file in call.file_options().items()
    }
    notes = {"notes": lesson.notes.render(request.language)} if lesson else {}
    return _append(workspace, call_of(call.command, fields_of(call) | copies), notes)


def _example(command: str) -> str:
    if not (examples := examples_of(find_command(command))):
        raise malformed("name")
    return examples[0]


def copy_analysis(workspace: Workspace, request: Request) -> str:
    """With `workflow`, the copy is the analysis under that."""
    entry = entry_at(workspace.study, request)
    return _append(
        workspace, entry if isinstance(entry, Draft) else call_at(workspace.study, request)
    )


def _append(
    workspace: Workspace, analysis: Call | Draft, heading: Mapping[str, str] | None = None
) -> str:
    index = len(workspace.study.contents.entries)
    with workspace.changing(place := f"analysis/{index}") as study:
        study.put(index, analysis)
        study.update(["analysis", index], heading or {})
    return place


def set_options(workspace: Workspace, request: Request) -> str:
    index = request.count("index", len(workspace.study.contents.entries))
    analysis = _from_form(find_command(request.text("command")).name, request.table("values"))
    with workspace.changing(f"analysis/{index}", request.text("field")) as study:
        study.put(index, analysis)
    return ""


def _from_form(command: str, values: Mapping[str, object]) -> Call | Draft:
    """What is not yet a call is saved as it was typed."""
    try:
        return call_of(command, values)
    except InputError:
        return Draft(command, values)


def set_text(workspace: Workspace, request: Request) -> str:
    """The title or the notes of an analysis, or of the study."""
    if (field := request.text("field")) not in ("title", "notes"):
        raise malformed("field")
    keys: list[str | int] = []
    if "index" in request.body:
        keys = ["analysis", request.count("index", len(workspace.study.contents.entries))]
    with workspace.changing("/".join(map(str, keys)), field) as study:
        study.update(keys, {field: request.text("text") or None})
    return ""


def rearrange(workspace: Workspace, request: Request) -> str:
    """Move or remove analyses."""
    order, size = request.items("order", int), len(workspace.study.contents.entries)
    if not size or len(set(order)) < len(order) or not set(order) <= set(range(size)):
        raise malformed("order")
    with workspace.changing(request.text("place")) as study:
        study.rearrange(order)
    return ""


def set_data(workspace: Workspace, request: Request) -> str:
    """A filter, the computed columns, or an option for reading the file."""
    name, field = file_name(workspace, request), request.text("field")
    if field not in FILE_OPTIONS:
        raise malformed("field")
    value = values_of([FILE_OPTIONS[field]], {field: request.body.get("value")}).get(field)
    with workspace.changing(f"data/{name}") as study:
        study.update(["data", name], {field: None if value is None else as_lists(value)})
        # How to read a file may take several answers, so only the last of them makes it readable.
        if value is not None and field in names_of(PREPARING):
            workspace.grids.of(study, name, {})
    return ""


def set_column(workspace: Workspace, request: Request) -> str:
    name, column = file_name(workspace, request), request.text("column")
    settings = {
        "type": request.text("type") or None,
        "levels": request.items("levels", str) or None,
        "missing": request.items("missing", str) or None,
    }
    with workspace.changing(f"data/{name}") as study:
        study.update(["data", name, "columns", column], settings)
        workspace.grids.of(study, name, {})
    return ""


def reshape(workspace: Workspace, request: Request) -> str:
    """Write the table, as the grid shows it, in the other form to a new file."""
    source, columns = file_name(workspace, request), grid_of(workspace, request).columns
    value, factors = request.text("value"), request.items("factors", str)
    if not value or not factors:
        raise malformed("value")
    if wide := request.items("wide", str):
        reshaped, form = to_long(columns, wide, value, factors), "long"
    else:
        reshaped, form = to_wide(columns, request.items("subject", str), value, factors), "wide"
    # Parquet keeps every digit, and the order of the levels.
    name = f"{folders.stem_of(Path(source).name)}-{form}.parquet"
    with tempfile.TemporaryDirectory() as scratch, workspace.changing("") as study:
        write(LoadedTable(reshaped, []).to_pandas(), path := Path(scratch, name))
        made = study.add_file(folders.keep_copy(path, study.path.parent, name))
        study.update(["data", made], {"source": source})
    return f"data/{made}"


def remove_file(workspace: Workspace, request: Request) -> str:
    name = file_name(workspace, request)
    with workspace.changing(f"data/{name}") as study:
        study.remove_file(name)
    return "study"


def reset_file(workspace: Workspace, request: Request) -> str:
    name = file_name(workspace, request)
    with workspace.changing(place := f"data/{name}") as study:
        study.reset_file(name)
    return place


def accept_data(workspace: Workspace, request: Request) -> str:
    with workspace.changing("") as study:
        study.accept_data()
    return ""


def undo(workspace: Workspace, request: Request) -> str:
    return workspace.step(back=True)


def redo(workspace: Workspace, request: Request) -> str:
    return workspace.step(back=False)


EDITS: dict[str, Callable[[Workspace, Request], str]] = {
    edit.__name__: edit
    for edit in (
        open_file, add_analysis, add_example, copy_analysis, set_options, set_text, rearrange,
        set_data, set_column, reshape, remove_file, reset_file,
        accept_data, undo, redo,
    )
}  # fmt: skip
