"""The description of an analysis, and the registry of them all.

Each module of `jeffreys.analyses` registers the analysis of its own name. A module is imported
only when its analysis is asked for, so one command loads one analysis.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from jeffreys.data.frames import suggestion
from jeffreys.errors import InputError
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import FollowUp
from jeffreys.spec.options import Option
from jeffreys.spec.table_file import TableFile
from jeffreys.text import Message, tr

if TYPE_CHECKING:
    from jeffreys.workflows.planning.plan import Plan

_PACKAGE = "jeffreys.analyses"


class Topic(Enum):
    """The headings under which a list groups the analyses."""

    MEANS = tr("Means and spread")
    RELATIONS = tr("Correlation and regression")
    COUNTS = tr("Proportions and counts")
    GENERAL = tr("Any prior, any loss")
    FURTHER = tr("Further analyses")


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec:
    """All that a front end needs to know to offer an analysis and to run it.

    Attributes
    ----------
    title, topic, question
        Its short name and its heading in a list, and the user's question, which it answers.
    also_called
        Other names, by which a search finds it.
    function
        The public Python function. Each option of `model` is one of its keywords.
    model
        The options of the priors and the hypotheses.
    columns, on_table
        The options that say what to take from a table, and the function that runs on it. A name
        may stand both here and in `summary`, as a column here and a number there.
    summary, on_summary
        The inputs that take the place of a table, and the function that runs on them. It gets
        them, and those of `model`, as keywords.
    follow_ups
        What else may be asked of the result.
    has_robustness
        Whether the result has a prior width to vary.
    plan, plan_options
        How the data arise under a true effect, for designs. `plan` takes the number of groups, and
        each of `plan_options` as a keyword. That of a standard test takes its analysis first.
    examples
        Commands, without the program's name. The help shows them, and the tests run them.
    """

    name: str
    title: Message | None = None
    topic: Topic = Topic.FURTHER
    question: Message
    also_called: Message | None = None
    function: Callable[..., Result]
    model: tuple[Option, ...] = ()
    columns: tuple[Option, ...] = ()
    on_table: Callable[[TableFile, Arguments], Result] | None = None
    summary: tuple[Option, ...] = ()
    on_summary: Callable[..., Result] | None = None
    follow_ups: tuple[FollowUp, ...] = ()
    has_robustness: bool = False
    plan: "Callable[..., Plan] | None" = None
    plan_options: tuple[Option, ...] = ()
    examples: tuple[str, ...]

    def run_on_table(self, file: TableFile, arguments: Arguments) -> Result:
        assert self.on_table is not None, "An analysis with columns needs on_table."
        return self.on_table(file, arguments)

    def run_on_summary(self, arguments: Arguments) -> Result:
        if self.on_summary is None:
            raise InputError(tr("This analysis needs a file of data. Name one."))
        return self.on_summary(**arguments.among(*self.summary, *self.model))


AnySpec = TypeVar("AnySpec", bound=Spec)
REGISTERED: dict[str, Spec] = {}


def register(spec: AnySpec) -> AnySpec:
    REGISTERED[spec.name] = spec
    return spec


def names() -> list[str]:
    """The names of all analyses. This imports none of them."""
    return sorted({*REGISTERED, *_modules(*import_module(_PACKAGE).__path__)})


@cache
def _modules(*folders: str) -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(folders))


def find(name: str) -> Spec:
    if name not in REGISTERED:
        if name not in (known := names()):
            raise InputError(
                tr(
                    "There is no analysis {name!r}. {suggestion}",
                    name=name,
                    suggestion=suggestion(name, known),
                )
            )
        import_module(f"{_PACKAGE}.{name}")
    return REGISTERED[name]


def all_specs() -> list[Spec]:
    return [find(name) for name in names()]
