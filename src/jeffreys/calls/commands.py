"""A command is an analysis, alone or under a workflow. Its options are those of both."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from jeffreys.calls.splitting import splitting_options
from jeffreys.calls.workflows import BY_GROUP, WORKFLOWS, Workflow
from jeffreys.data.frames import suggestion
from jeffreys.errors import InputError
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.spec import registry
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import FILE, WITH_FILE, Option, names_of
from jeffreys.spec.registry import Spec
from jeffreys.spec.table_file import PREPARING, READING
from jeffreys.text import Message, argument, join, tr

_WITHOUT_FILE = tr("without a file")


class Section(NamedTuple):
    """Options that belong together. Some apply only with a file, and some only without one."""

    title: Message
    options: tuple[Option, ...]
    with_file: bool | None = None


@dataclass(frozen=True)
class Command:
    spec: Spec
    workflow: Workflow | None = None

    @property
    def name(self) -> str:
        return f"{self.workflow.name} {self.spec.name}" if self.workflow else self.spec.name

    @cached_property
    def sections(self) -> list[Section]:
        spec, workflow = self.spec, self.workflow
        model = Section(tr("Model"), spec.model)
        own = Section(tr("Study"), (workflow.options(spec) or ()) if workflow else ())
        if workflow and not workflow.takes_data:
            # Any other analysis names its model among the options of its plan.
            of_test = spec.model if isinstance(spec, StandardTest) else ()
            without_data = tuple(one for one in of_test if one.needs != WITH_FILE)
            return [own, model._replace(options=without_data)] if without_data else [own]
        by_group = BY_GROUP if isinstance(spec, StandardTest) and not workflow else ()
        follow_ups = tuple(
            replace(option, excludes=(*option.excludes, *names_of(by_group[:1])))
            for follow_up in (() if workflow else spec.follow_ups)
            for option in follow_up.options
        )
        reads = bool(spec.columns)
        sections = [
            Section(tr("Data"), (FILE, *spec.columns) if reads else (), with_file=True),
            Section(
                tr("Summary statistics, in place of a file") if reads else tr("Data"),
                spec.summary,
                with_file=False,
            ),
            model,
            own,
            Section(tr("Rows and new columns"), PREPARING if reads else (), with_file=True),
            Section(
                tr("Many groups or outcomes"),
                (*by_group, *(() if workflow else splitting_options(spec))),
            ),
            Section(tr("Further results"), follow_ups),
            Section(tr("Reading the file"), READING if reads else (), with_file=True),
        ]
        return [section for section in sections if section.options]

    def options(self, with_file: bool) -> dict[str, Option]:
        """Every option by name. Where a name has two meanings, the one that applies."""
        applies_last = sorted(self.sections, key=lambda s: s.with_file in (None, with_file))
        return {option.name: option for section in applies_last for option in section.options}

    def check(self, arguments: Arguments) -> None:
        """Refuse options that would have no effect, and ask for those that are missing."""
        with_file = FILE.name in arguments
        applying = [
            option
            for section in self.sections
            if section.with_file in (None, with_file)
            for option in section.options
            if with_file or option.needs != WITH_FILE
        ]
        idle = [name for name in arguments if name not in names_of(applying)]
        arguments.refuse(idle, tr("with a file") if with_file else _WITHOUT_FILE)
        for option in applying:
            if option.needs and not arguments.among(*option.needs):
                needed = join(map(argument, option.needs), tr(" or "))
                arguments.refuse([option.name], tr("without {other}", other=needed))
            for other in arguments.among(*option.excludes):
                arguments.refuse([option.name], tr("with {other}", other=argument(other)))
        if self.workflow and self.workflow.needs_file:
            return
        required = [option for option in applying if option.required]
        if not with_file and self.spec.columns:
            statistics = (o.name for o in required if o in self.spec.summary and not o.positional)
            arguments.require(statistics, tr("where there is no file"))
        for option in required:
            if option.name not in arguments:
                raise InputError(
                    tr(
                        "{option} must be given. {help}",
                        option=argument(option.name),
                        help=option.help,
                    )
                )


@cache
def _command(spec: Spec, workflow: str = "") -> Command:
    """One for each pair, so that its sections are made once."""
    return Command(spec, WORKFLOWS.get(workflow))


def find_command(name: str) -> Command:
    """The command "ttest", or "sequential ttest". Hyphens and underscores are alike."""
    first, *rest = name.replace("-", "_").split() or [""]
    if workflow := WORKFLOWS.get(first):
        if len(rest) == 1 and workflow.options(spec := registry.find(rest[0])) is not None:
            return _command(spec, first)
        names = join(command.spec.name for command in commands_under(workflow))
        raise InputError(
            tr(
                "After {workflow}, name one of these analyses: {names}.",
                workflow=first,
                names=names,
            )
        )
    if rest or (first not in registry.REGISTERED and first not in registry.names()):
        raise InputError(
            tr(
                "There is no command {name!r}. {suggestion}",
                name=name,
                suggestion=suggestion(first, [*registry.names(), *WORKFLOWS]),
            )
        )
    return _command(registry.find(first))


def commands_under(workflow: Workflow) -> list[Command]:
    specs = registry.all_specs()
    return [Command(spec, workflow) for spec in specs if workflow.options(spec) is not None]
