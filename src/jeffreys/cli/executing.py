"""From the words of a command line to its help, or to its result."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from io import TextIOWrapper

from jeffreys.calls.commands import find_command
from jeffreys.calls.parsing import parse, spelling
from jeffreys.calls.workflows import WORKFLOWS
from jeffreys.cli import help_pages
from jeffreys.cli.output import Output
from jeffreys.errors import InputError
from jeffreys.progress import progress_in
from jeffreys.text import LANGUAGES, Language, tr
from jeffreys.text.option_names import options_spelt
from jeffreys.version import __version__


def execute(words: Sequence[str], language: Language, stack: ExitStack) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        # A file or a pipe gets UTF-8 whatever the locale; an old terminal gets escapes.
        sys.stdout.reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
        )
    if "--version" in words:
        print(f"jeffreys {__version__}")
        return
    if words and words[0] == "run":
        from jeffreys.cli.study_command import run_study

        stack.enter_context(progress_in(language))
        run_study(words[1:], language)
        return
    if words and words[0] == "app":
        from jeffreys.cli.app_command import run_app

        run_app(words[1:], language)
        return
    workflow = WORKFLOWS.get(words[0].replace("-", "_")) if words else None
    length = 2 if workflow else 1
    names, rest = words[:length], words[length:]
    if len(names) < length or names[-1].startswith("-"):
        _require_only_help([word for word in words[length - 1 :] if word not in LANGUAGES])
        print(help_pages.overview(workflow, language))
        return
    command = find_command(" ".join(names))
    stack.enter_context(options_spelt(partial(spelling, command)))
    if "--help" in rest or "-h" in rest:
        print(help_pages.command_help(command, language))
        return
    stack.enter_context(progress_in(language))
    call, arguments = parse(command, rest)
    output = Output(arguments, language)
    output.check(call)
    output.run(call)


def _require_only_help(words: Sequence[str]) -> None:
    """A script that puts an option first must not get the help, and a status of success."""
    if any(word.partition("=")[0] not in ("--help", "-h", "--lang") for word in words):
        raise InputError(
            tr("Name the analysis first, and then its options. jeffreys --help lists them.")
        )
