"""The commands by name, and the way from the arguments to one of them."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import make_dataclass
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from jeffreys.cli import extras, linear, models, standard, studies, testing
from jeffreys.cli.command import Command
from jeffreys.cli.options import flags
from jeffreys.errors import InputError
from jeffreys.version import __version__

# A command is made of the classes that bring its options. The first describes it.
_PARTS: dict[str, tuple[type, ...]] = {
    "estimate": (models.Estimate,),
    "factor": (models.Factor, extras.Effect),
    **{name: (test, testing.Once) for name, test in standard.TESTS.items()},
    "correlation-matrix": (standard.CorrelationMatrix,),
    "anova": (linear.Anova, linear.Compared),
    "regression": (linear.Regression, linear.Compared),
    "risk": (models.Risk,),
    "empirical-bayes": (models.EmpiricalBayes,),
}
# A study, and the commands that it applies to.
_STUDIES: dict[str, tuple[type, dict[str, type]]] = {
    "robustness": (
        studies.Robustness,
        standard.TESTS
        | {"factor": models.Factor, "anova": linear.Anova, "regression": linear.Regression},
    ),
    "sequential": (studies.Sequential, standard.TESTS),
    "design": (studies.Design, standard.PLANNED),
    "sample-size": (studies.SampleSize, standard.PLANNED),
}
_EXAMPLES = (
    'estimate binomial --successes 1 --trials 6 --prior "beta(1, 1)"',
    "ttest --t 2.5 --n1 20 --n2 22",
    "ttest examples/toothgrowth.csv --value len --group supp --report teeth.html",
    "ttest --help",
)


def _app(name: str, about: str | None, examples: Sequence[str], **settings: Any) -> App:
    epilogue = "\n".join(["Examples:", *(f"  jeffreys {example}" for example in examples)])
    return App(name=name, help=about, help_epilogue=epilogue, **settings)


def _command(name: str, parts: tuple[type, ...], described_by: Any, examples: Sequence[str]) -> App:
    app = _app(name, described_by.__doc__, examples)
    app.default(parts[0] if len(parts) == 1 else make_dataclass(name, [], bases=parts))
    return app


def _among(commands: dict[str, Any], words: Sequence[str]) -> dict[str, Any]:
    """Building a command takes time, so only a list of commands gets them all."""
    return {word: commands[word] for word in words if word in commands} or commands


def _build(words: Sequence[str]) -> App:
    app = _app(
        "jeffreys",
        "Bayes estimates and Bayes factors, from a file or from summary statistics.",
        _EXAMPLES,
        version=f"jeffreys {__version__}",
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False),
    )
    for name, parts in _among(_PARTS | _STUDIES, words[:1]).items():
        if name in _PARTS:
            app.command(_command(name, parts[::-1], parts[0], parts[0].examples))
            continue
        study, targets = parts
        app.command(inner := _app(name, study.__doc__, study.examples))
        for test, target in _among(targets, words[1:2]).items():
            examples = [e for e in study.examples if e.split()[1] == test] or study.examples
            inner.command(_command(test, (study, target), target, examples))
    return app


def _respelt(arguments: Sequence[str]) -> list[str]:
    """Hyphens for underscores in names; and a space before "-1,1", which is no option."""
    names = 2 if arguments and arguments[0].replace("_", "-") in _STUDIES else 1
    words = []
    for position, word in enumerate(arguments):
        if position < names or word.startswith("--"):
            name, equals, value = word.partition("=")
            word = name.replace("_", "-") + equals + value
        words.append(f" {word}" if re.match(r"-([\d.]|inf|sqrt).*[,;/(]", word) else word)
    return words


def run(arguments: Sequence[str]) -> None:
    if hasattr(sys.stdout, "reconfigure"):
        # A file or a pipe gets UTF-8 whatever the locale; an old terminal gets escapes.
        sys.stdout.reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
        )
    words = _respelt(arguments)
    try:
        build, bound, _ = _build(words).parse_args(words, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise InputError(str(error)) from None
    command = build(*bound.args, **bound.kwargs)
    # Else it was the help or the version, and is printed.
    if isinstance(command, Command):
        if empty := [name for name, value in bound.arguments.items() if value in ([], "")]:
            raise InputError(f"{flags(empty)} needs a value.")
        command.run(shlex.join(["jeffreys", *arguments]))
