"""What the page asks to see. Nothing here changes the study."""

import hashlib
from collections.abc import Mapping

from jeffreys.app import folders
from jeffreys.app.families import pictures_of
from jeffreys.app.forms import (
    call_of,
    field_of,
    fields_of,
    form_of,
    title_of,
    typed,
    under_workflows,
    values_of,
)
from jeffreys.app.grid import Grid, table_key
from jeffreys.app.lessons import LESSONS
from jeffreys.app.problems import problem_of, spelling
from jeffreys.app.requests import Request, malformed
from jeffreys.app.workspace import Workspace
from jeffreys.calls.call import Call
from jeffreys.calls.commands import Command, commands_under, find_command
from jeffreys.calls.parsing import examples_of
from jeffreys.calls.workflows import WORKFLOWS
from jeffreys.data.formula import parse_formula
from jeffreys.present.documents.html import as_inline
from jeffreys.spec import registry
from jeffreys.spec.labels import choice_label, label_of
from jeffreys.spec.options import FILE, Kind, Option
from jeffreys.spec.registry import Topic
from jeffreys.spec.table_file import PREPARING, READING
from jeffreys.study.editor import EditableStudy, command_of
from jeffreys.study.format import FILE_READING, DataFile, Draft, Entry
from jeffreys.text import Language
from jeffreys.text.option_names import options_spelt

FILE_OPTIONS = {option.name: option for option in (*PREPARING, *FILE_READING)}
_MOST_ROWS, _MOST_COLUMNS = 500, 100


def state(workspace: Workspace, request: Request) -> dict[str, object]:
    workspace.refresh()
    with workspace.lock:
        if not workspace.is_open:
            return {"revision": workspace.revision, "study": None}
        study, contents = workspace.study, workspace.study.contents
        return {
            "revision": workspace.revision,
            "study": {
                "path": str(study.path),
                "name": study.path.stem,
                "saved": study.path.exists(),
                "title": contents.title,
                "notes": contents.notes,
                "canUndo": bool(workspace.done),
                "canRedo": bool(workspace.undone),
                "files": [_file(study, name) for name in study.file_names()],
                "analyses": [_analysis(study, one, request.language) for one in contents.entries],
            },
        }


def _file(study: EditableStudy, name: str) -> dict[str, object]:
    data = study.contents.data.get(name, DataFile())
    given = {"where": data.where, "compute": tuple(data.compute), **data.reading}
    return {
        "name": name,
        "key": _digest(table_key(study, name)),
        "values": {key: typed(FILE_OPTIONS[key], one) for key, one in given.items() if one != ""},
        "columns": {column: vars(settings) for column, settings in data.columns.items()},
    }


def _analysis(study: EditableStudy, entry: Entry | Draft, language: Language) -> dict[str, object]:
    """Its `key` changes whenever its result may."""
    command = find_command(command_of(entry))
    values = entry.typed if isinstance(entry, Draft) else fields_of(entry.call)
    files = [] if isinstance(entry, Draft) else entry.call.files()
    stamps = [(table_key(study, name), study.contents.data.get(name)) for name in files]
    known = command.options(FILE.name in values)
    kinds = (Kind.COLUMN, Kind.COLUMNS, Kind.FORMULA)
    return {
        "command": command.name,
        "name": title_of(command).render(language),
        "title": entry.title,
        "notes": entry.notes,
        "values": values,
        "columns": [
            one for key, one in values.items() if key in known and known[key].kind in kinds
        ],
        "key": _digest(repr((study.path, command.name, sorted(values.items()), stamps))),
    }


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:16]


def catalogue(workspace: Workspace, request: Request) -> dict[str, object]:
    """The analyses, and the workflows that are not reached from an analysis's result."""
    language = request.language

    def offer(command: Command) -> dict[str, object]:
        spec, takes_data = command.spec, not command.workflow or command.workflow.takes_data
        return {
            "command": command.name,
            "title": title_of(spec).render(language),
            "topic": spec.topic.name,
            "question": as_inline(spec.question, language),
            "alsoCalled": spec.also_called.render(language) if spec.also_called else "",
            "keywords": _keywords(command, language),
            "takesFile": takes_data and bool(spec.columns),
            "takesSummary": not (command.workflow and command.workflow.needs_file)
            and (not takes_data or bool(spec.summary) or not spec.columns),
            "example": next(iter(examples_of(command)), None),
        }

    def by_title(commands: list[Command]) -> list[dict[str, object]]:
        return sorted(map(offer, commands), key=lambda one: str(one["title"]).casefold())

    return {
        "topics": [(topic.name, topic.value.render(language)) for topic in Topic],
        "analyses": by_title(list(map(Command, registry.all_specs()))),
        "workflows": [
            {
                "name": name,
                "title": title_of(workflow).render(language),
                "question": as_inline(workflow.question, language),
                "commands": by_title(commands_under(workflow)),
            }
            for name, workflow in WORKFLOWS.items()
        ],
        "lessons": [
            {"name": name, "title": one.title.render(language), "story": one.story.render(language)}
            for name, one in LESSONS.items()
        ],
        "fileFields": [field_of(option, language) for option in FILE_OPTIONS.values()],
    }


def _keywords(command: Command, language: Language) -> str:
    """The words of its options, by which a search finds "logistic" or "repeated measures"."""
    spec, workflow = command.spec, command.workflow
    asked = (option for follow_up in spec.follow_ups for option in follow_up.options)
    options = workflow.options(spec) or () if workflow else (*spec.columns, *spec.model, *asked)
    texts = (
        text
        for option in options
        for text in (label_of(option), option.help, *map(choice_label, option.choices))
    )
    return " ".join(sorted({word for text in texts for word in text.render(language).split()}))


def form(workspace: Workspace, request: Request) -> dict[str, object]:
    command, with_file = find_command(request.text("command")), request.flag("withFile")
    with options_spelt(spelling(command.options(with_file), request.language)):
        return form_of(command, with_file, request.language)


def recent(workspace: Workspace, request: Request) -> dict[str, object]:
    return {"studies": folders.recent_studies(workspace.home)}


def browse(workspace: Workspace, request: Request) -> dict[str, object]:
    return folders.listing(request.text("path") or ".")


def table(workspace: Workspace, request: Request) -> dict[str, object]:
    """A file's columns. Its notices may offer answers, as an error does."""
    grid = grid_of(workspace, request)
    return {
        "rows": grid.rows,
        "columns": grid.descriptions,
        "notices": [problem_of(one, FILE_OPTIONS, request.language) for one in grid.notices],
    }


def cells(workspace: Workspace, request: Request) -> dict[str, object]:
    row, column = request.count("row"), request.count("column")
    rows = slice(row, row + request.count("rows", _MOST_ROWS))
    columns = slice(column, column + request.count("columns", _MOST_COLUMNS))
    return grid_of(workspace, request).window(rows, columns, request.language)


def grid_of(workspace: Workspace, request: Request) -> Grid:
    own = values_of((*PREPARING, *READING), request.table("values"))
    return workspace.grids.of(workspace.study, file_name(workspace, request), own)


def file_name(workspace: Workspace, request: Request) -> str:
    if (name := request.text("file")) not in workspace.study.file_names():
        raise malformed("file")
    return name


def terms(workspace: Workspace, request: Request) -> dict[str, object]:
    """A formula, taken apart for the model builder."""
    formula = parse_formula(request.text("formula"), request.items("columns", str))
    return {"outcome": formula.outcome, "terms": formula.terms, "functions": formula.functions}


def prior(workspace: Workspace, request: Request) -> dict[str, object]:
    ends = [float(end) for end in request.items("span", object) if isinstance(end, int | float)]
    span = (ends[0], ends[1]) if len(ends) == 2 else None
    return {"pictures": pictures_of(request.text("text"), span, request.language)}


def entry_at(study: EditableStudy, request: Request) -> Entry | Draft:
    return study.contents.entries[request.count("index", len(study.contents.entries))]


def call_at(study: EditableStudy, request: Request) -> Call:
    """An analysis of the study, perhaps under a workflow. A draft raises what is wrong with it."""
    entry = entry_at(study, request)
    call = call_of(entry.command, entry.typed) if isinstance(entry, Draft) else entry.call
    if not (workflow := request.text("workflow")):
        return call
    if workflow not in (calls := under_workflows(call)):
        raise malformed("workflow")
    return calls[workflow]


def options_at(study: EditableStudy, request: Request) -> Mapping[str, Option]:
    """The options that a message about this request may name."""
    if "index" not in request.body:
        return FILE_OPTIONS
    entry = entry_at(study, request)
    given = entry.typed if isinstance(entry, Draft) else entry.call.options
    return find_command(command_of(entry)).options(FILE.name in given)


VIEWS = {
    view.__name__: view
    for view in (state, catalogue, form, recent, browse, table, cells, terms, prior)
}
