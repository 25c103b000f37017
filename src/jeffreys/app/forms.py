"""A command's form, made from the registry, and the way between its fields and a `Call`.

A field holds what was typed or picked: text, a truth value, a list of texts, or rows of them.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from jeffreys.app.typed_numbers import refuse_ambiguous
from jeffreys.calls.call import Call, naming
from jeffreys.calls.commands import Command, Section, find_command
from jeffreys.calls.workflows import WORKFLOWS, Workflow
from jeffreys.errors import InputError
from jeffreys.pipeline.roles import role_sets
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.present.documents.html import as_inline
from jeffreys.spec.follow_ups import EFFECTS
from jeffreys.spec.labels import choice_label, label_of, spelt_out
from jeffreys.spec.notation import parse_number
from jeffreys.spec.options import FILE, WITH_FILE, Kind, Option, names_of
from jeffreys.spec.registry import Spec
from jeffreys.spec.table_file import PREPARING, READING
from jeffreys.spec.values import Plain, as_plain, from_words, to_words
from jeffreys.text import Language, Message, tr

_LISTS_OF_TEXT = (Kind.NAMES, Kind.COLUMNS, Kind.DEFINITIONS)
_OF_COLUMNS = (Kind.COLUMN, Kind.COLUMNS)


def title_of(subject: Command | Spec | Workflow) -> Message:
    if not isinstance(subject, Command):
        return subject.title or spelt_out(subject.name)
    if subject.workflow is None:
        return title_of(subject.spec)
    return Message("{a}: {b}", a=title_of(subject.workflow), b=title_of(subject.spec))


def form_of(command: Command, with_file: bool, language: Language) -> dict[str, object]:
    spec = command.spec
    follow_ups = _follow_ups(spec)
    standard = spec.analysis if isinstance(spec, StandardTest) and with_file else None
    return {
        "question": as_inline((command.workflow or spec).question, language),
        "sections": [
            {
                "title": section.title.render(language),
                "folded": folded,
                "fields": [
                    field_of(option, language)
                    | {"followUp": option.name in follow_ups, "ofModel": option in spec.model}
                    for option in section.options
                ],
            }
            for section, folded in _sections(command, with_file)
        ],
        # The sets of columns that the analysis takes, and the roles that name groups.
        "roleSets": list(role_sets(standard)) if standard else [],
        "labelRoles": [role for one in standard.layouts for role in one.labels]
        if standard
        else [one.name for one in spec.columns if with_file and one.name == "group"],
        # Whether a new predictor brings its interactions, as in the analysis's own example.
        "crossed": "*" in spec.examples[0],
        "shapesTable": names_of((*PREPARING, *READING)),
    }


def _sections(command: Command, with_file: bool) -> list[tuple[Section, bool]]:
    """Those that apply, and whether each is folded. All columns are picked in the first one."""
    spec = command.spec
    columns = [one for one in spec.model if one.kind in _OF_COLUMNS and with_file]
    main = {*names_of((*spec.columns, *spec.summary, *spec.model)), *_follow_ups(spec)}
    own = names_of(command.workflow.options(spec) or ()) if command.workflow else []
    main.update(own)
    general = [option.name for follow_up in EFFECTS for option in follow_up.options]

    def rank(option: Option) -> int:
        """A model's choices come before its numbers; an analysis's own follow-ups before all's."""
        if option in spec.model and option.kind in (Kind.CHOICE, Kind.FLAG):
            return -1
        return 1 if option.name in general else 2 * any(one in general for one in option.needs)

    found, rare = list[tuple[Section, bool]](), list[Option]()
    # The data come first, and then what a workflow asks for, which is part of the question.
    first = (FILE.name, *names_of(spec.summary), *own)
    for section in sorted(command.sections, key=lambda one: one.options[0].name not in first):
        if section.with_file not in (None, with_file):
            continue
        options = [one for one in section.options if one not in columns and one is not FILE]
        options += [] if found else columns
        options = [one for one in options if with_file or one.needs != WITH_FILE]
        if command.workflow and not command.workflow.takes_data:
            options = [one for one in map(_for_planning, options) if len(one.choices) != 1]
        rare += [one for one in options if one.rare]
        kept = tuple(sorted((one for one in options if not one.rare), key=rank))
        found.append((section._replace(options=kept), not main.issuperset(names_of(kept))))
    found.append((Section(tr("Rarely needed"), tuple(rare)), True))
    return sorted((pair for pair in found if pair[0].options), key=lambda pair: pair[1])


def _for_planning(option: Option) -> Option:
    choices = tuple(one for one in option.choices if one not in option.unplanned)
    return replace(option, choices=choices) if option.unplanned else option


def _follow_ups(spec: Spec) -> list[str]:
    return [option.name for follow_up in spec.follow_ups for option in follow_up.options]


def field_of(option: Option, language: Language) -> dict[str, object]:
    has_default = option.default not in (None, ())
    return {
        "name": option.name,
        "kind": option.kind.name.lower(),
        "label": as_inline(label_of(option), language),
        "help": as_inline(option.help, language),
        "default": typed(option, as_plain(option, option.default)) if has_default else None,
        "choices": [[one, choice_label(one).render(language)] for one in option.choices],
        "required": option.required,
        "unset": option.unset and option.unset.render(language),
        "needs": option.needs,
        "excludes": option.excludes,
        "onlyFor": option.only_for,
        "among": option.among,
        "listsLevels": option.lists_levels,
        "orColumn": option.or_column,
    }


def typed(option: Option, value: Plain) -> object:
    """A value as its field holds it."""
    if isinstance(value, bool):
        return value
    if isinstance(value, tuple) and option.kind in (*_LISTS_OF_TEXT, Kind.TABLE):
        return [list(map(str, one)) if isinstance(one, tuple) else str(one) for one in value]
    return " ".join(to_words(option, value))


def fields_of(call: Call) -> dict[str, object]:
    known = find_command(call.command).options(FILE.name in call.options)
    return {name: typed(known[name], value) for name, value in call.options.items()}


def values_of(options: Iterable[Option], fields: Mapping[str, object]) -> dict[str, Plain]:
    """The checked value of each of these options whose field is filled."""
    values = {}
    for option in options:
        if (value := fields.get(option.name)) in (None, "", []):
            continue
        with naming(option):
            refuse_ambiguous(option.kind, str(value))
            if isinstance(value, str):
                value = from_words(option, [value])
            elif option.kind is Kind.TABLE and isinstance(value, list):
                value = [[parse_number(str(cell)) for cell in row] for row in value]
            values[option.name] = as_plain(option, value)
    return values


def call_of(command: str, fields: Mapping[str, object]) -> Call:
    known = find_command(command).options(FILE.name in fields)
    unknown = {name: value for name, value in fields.items() if name not in known}
    return Call(command, **values_of(known.values(), fields), **unknown)


def under_workflows(call: Call) -> dict[str, Call]:
    """The same analysis under each workflow that needs nothing more, by the workflow's name."""
    command, with_file = find_command(call.command), FILE.name in call.options
    asked = _follow_ups(command.spec)
    options = {name: value for name, value in call.options.items() if name not in asked}
    found = {}
    for name, workflow in WORKFLOWS.items():
        own = workflow.options(command.spec)
        if command.workflow or own is None or any(option.required for option in own):
            continue
        has_its_input = not workflow.needs_an_option and (with_file or not workflow.needs_file)
        if workflow.takes_data and has_its_input:
            with suppress(InputError):
                found[name] = Call(f"{name} {call.command}", **options)
    return found
