"""The help pages, made from the registry."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence

from jeffreys.calls.call import flag, positional_options
from jeffreys.calls.commands import Command, Section, commands_under
from jeffreys.calls.output_options import OUTPUT
from jeffreys.calls.parsing import examples_of
from jeffreys.calls.workflows import WORKFLOWS, Workflow
from jeffreys.distributions import Distribution
from jeffreys.spec import registry
from jeffreys.spec.options import Kind, Option
from jeffreys.text import Language, Message, join, render, tr

_INDENT = 30
_RUN = tr("Repeat all analyses of a saved study.")
_APP = tr("Open the app, in which you click instead of typing.")
_PLACEHOLDERS = {
    Kind.NUMBER: tr("NUMBER"),
    Kind.COUNT: tr("COUNT"),
    Kind.NUMBERS: tr("NUMBER..."),
    Kind.TABLE: tr("ROWS"),
    Kind.TEXT: tr("TEXT"),
    Kind.NAMES: tr("NAME..."),
    Kind.COLUMN: tr("COLUMN"),
    Kind.COLUMNS: tr("COLUMN..."),
    Kind.FORMULA: tr("FORMULA"),
    Kind.FILE: tr("FILE"),
    Kind.PRIOR: tr("PRIOR"),
    Kind.LOSS: tr("LOSS"),
    Kind.CONDITION: tr("CONDITION"),
    Kind.DEFINITIONS: tr("NAME=VALUE"),
    Kind.CHOICE: tr("CHOICE"),
}
Block = tuple[Message, Sequence[tuple[object, object]]]


def overview(workflow: Workflow | None, language: Language) -> str:
    """All the commands, or the analyses that one workflow takes."""
    if workflow:
        commands = commands_under(workflow)
        about, examples = workflow.question, [e for one in commands for e in examples_of(one)]
    else:
        commands = list(map(Command, registry.all_specs()))
        about = tr("Bayes estimates and Bayes factors, from a file or from summary statistics.")
        examples = [examples_of(command)[0] for command in commands]
    blocks: list[Block] = [
        (tr("Analyses"), [(_typed(c.spec.name), c.spec.question) for c in commands])
    ]
    if not workflow:
        rows = [(_typed(name), one.question) for name, one in WORKFLOWS.items()]
        blocks.append((tr("Before the name of an analysis"), rows))
        blocks.append((tr("Saved studies"), [("run", _RUN)]))
        blocks.append((tr("Without typing"), [("app", _APP)]))
    general = [
        ("--help", tr("After a command: its options and examples.")),
        ("--version", tr("Print the version.")),
    ]
    usage = [*([_typed(workflow.name)] if workflow else []), tr("ANALYSIS")]
    return _page(usage, about, [*blocks, (tr("Options"), general)], examples, language)


def command_help(command: Command, language: Language) -> str:
    positional = positional_options(command.options(with_file=True))
    usage = [_typed(command.name), *(Message("[{x}]", x=_PLACEHOLDERS[o.kind]) for o in positional)]
    sections = [*command.sections, Section(tr("Output"), OUTPUT)]
    blocks = [(section.title, list(map(_row, section.options))) for section in sections]
    question = (command.workflow or command.spec).question
    return _page(usage, question, blocks, examples_of(command), language)


def run_help(options: Sequence[Option], language: Language) -> str:
    blocks = [(tr("Options"), list(map(_row, options)))]
    examples = ["run study.toml --report paper.docx"]
    return _page(["run", _PLACEHOLDERS[Kind.FILE]], _RUN, blocks, examples, language)


def app_help(options: Sequence[Option], language: Language) -> str:
    blocks = [(tr("Options"), list(map(_row, options)))]
    usage = ["app", Message("[{x}]", x=_PLACEHOLDERS[Kind.FILE])]
    return _page(usage, _APP, blocks, ["app", "app study.toml"], language)


def _typed(name: str) -> str:
    return name.replace("_", "-")


def _row(option: Option) -> tuple[object, object]:
    notes: list[object] = [option.help]
    if option.choices and not option.positional:
        notes.append(tr("One of: {choices}.", choices=join(option.choices)))
    if option.kind is Kind.FLAG:
        return flag(option), option.help
    if option.default not in (None, ()):
        # In English, since options are typed with a decimal point in either language.
        default = option.default
        typed = render(default.description() if isinstance(default, Distribution) else default)
        notes.append(tr("Default: {value}.", value=typed))
    names = [*([] if option.positional else [flag(option)]), _PLACEHOLDERS[option.kind]]
    return join(names, " "), join(notes, " ")


def _page(
    usage: Iterable[object],
    about: Message,
    blocks: Iterable[Block],
    examples: Sequence[str],
    language: Language,
) -> str:
    width = max(min(shutil.get_terminal_size().columns, 110) - _INDENT, 30)
    heading = tr("Usage: jeffreys {words} [OPTIONS]", words=join(usage, " "))
    lines = [heading.render(language), "", about.render(language)]
    for title, rows in blocks:
        lines += ["", f"{title.render(language)}:"]
        for name, meaning in rows:
            left = f"  {render(name, language)}  "
            if len(left) > _INDENT:
                lines.append(left.rstrip())
                left = ""
            for line in textwrap.wrap(render(meaning, language), width, break_on_hyphens=False):
                lines.append(left.ljust(_INDENT) + line)
                left = ""
    if examples:
        lines += ["", tr("Examples:").render(language)]
        lines += [f"  jeffreys {example}" for example in examples]
    return "\n".join(lines)
