"""What can be done with an analysis: run it, vary its prior, follow it row by row, or plan it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import jeffreys
from jeffreys.errors import InputError
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.factor import BayesFactor
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import FRACTION, RNG, WITH_FILE, Kind, Option
from jeffreys.spec.registry import Spec
from jeffreys.spec.table_file import TableFile
from jeffreys.text import Message, tr
from jeffreys.workflows.replication import original_options, replication


@dataclass(frozen=True, kw_only=True)
class Workflow:
    """`options` gives those that it adds to an analysis, or None where it does not apply to it.

    With `needs_an_option`, some of those must be given, although no single one is required.
    """

    name: str
    title: Message | None = None
    question: Message
    options: Callable[[Spec], tuple[Option, ...] | None]
    run: Callable[[Spec, TableFile | None, Arguments], Result]
    takes_data: bool = True
    needs_file: bool = False
    needs_an_option: bool = False


def run_once(spec: Spec, file: TableFile | None, arguments: Arguments) -> Result:
    """The analysis itself, on all the data or within each group of rows."""
    if file is None:
        return spec.run_on_summary(arguments)
    if isinstance(spec, StandardTest) and (by := arguments.names("by")):
        from jeffreys.workflows.by_group import each_group

        data, keywords = spec.read(file, arguments, by)
        return arguments.apply(each_group, BY_GROUP, spec.function, data, **keywords)
    return spec.run_on_table(file, arguments)


def _robustness(spec: Spec, file: TableFile | None, arguments: Arguments) -> Result:
    result = run_once(spec, file, arguments)
    assert isinstance(result, BayesFactor | Comparison)
    if isinstance(result, BayesFactor):
        arguments.refuse(["model"], tr("where there are only two hypotheses"))
    widths = np.atleast_1d(np.asarray(arguments["widths"])) if "widths" in arguments else None
    return arguments.apply(result.robustness, ["model"], widths=widths)


def _sequential(spec: Spec, file: TableFile | None, arguments: Arguments) -> Result:
    assert isinstance(spec, StandardTest)
    if file is None:
        raise InputError(tr("A sequential analysis follows the rows of a file. Name one."))
    data, keywords = spec.read(file, arguments)
    return arguments.apply(jeffreys.sequential, [_THRESHOLD], spec.function, data, **keywords)


def _design(spec: Spec, file: TableFile | None, arguments: Arguments) -> Result:
    return arguments.apply(jeffreys.design, arguments, spec.function)


def _sample_size(spec: Spec, file: TableFile | None, arguments: Arguments) -> Result:
    from jeffreys.workflows.sample_size import smallest_design

    return arguments.apply(smallest_design, arguments, spec.function)


def _planning(*options: Option) -> Callable[[Spec], tuple[Option, ...] | None]:
    def options_for(spec: Spec) -> tuple[Option, ...] | None:
        if spec.plan is None:
            return None
        return (_EFFECT, _THRESHOLD, _GROUPS, *spec.plan_options, *options)

    return options_for


BY_GROUP = (
    Option(
        "by", Kind.COLUMNS, tr("Run the test for each value of these columns."), needs=WITH_FILE
    ),
    Option(
        "null_share",
        Kind.NUMBER,
        tr("The share of groups in which H0 is true, if known."),
        bounds=FRACTION,
        needs=("by",),
    ),
)
_ROBUSTNESS = (
    Option("widths", Kind.NUMBERS, tr("The widths of the prior to try.")),
    Option("model", Kind.TEXT, tr("Of several models, this one. By default, the main result.")),
)
_THRESHOLD = Option("threshold", Kind.NUMBER, tr("The Bayes factor that decides."), default=10)
_EFFECT = Option("effect", Kind.PRIOR, tr("The true effect: a number, or a prior."), required=True)
_GROUPS = Option(
    "groups",
    Kind.COUNT,
    tr("The number of groups. In a t-test, 1 is for one sample or for pairs."),
    default=2,
)
_LOOKS = (
    Option("n", Kind.COUNT, tr("A fixed size of each group.")),
    Option("min_n", Kind.COUNT, tr("The size at the first look at the data."), excludes=("n",)),
    Option("max_n", Kind.COUNT, tr("The size at the last look."), excludes=("n",)),
    Option("step", Kind.COUNT, tr("The growth between looks."), default=1, excludes=("n",)),
    Option("simulations", Kind.COUNT, tr("The number of simulated studies."), default=10_000),
    RNG,
)
_POWER = Option(
    "power",
    Kind.NUMBER,
    tr("The probability of reaching the threshold."),
    default=0.8,
    bounds=FRACTION,
)
_FAVOURS = Option(
    "favours",
    Kind.CHOICE,
    tr("The hypothesis that the evidence is to favour."),
    default="H1",
    choices=("H1", "H0"),
    label=tr("Evidence for"),
)

WORKFLOWS = {
    workflow.name: workflow
    for workflow in (
        Workflow(
            name="robustness",
            title=tr("Robustness"),
            question=tr("Does the evidence depend on the width of the prior?"),
            options=lambda spec: _ROBUSTNESS if spec.has_robustness else None,
            run=_robustness,
        ),
        Workflow(
            name="sequential",
            title=tr("Sequential evidence"),
            question=tr("How did the evidence develop as the data came in?"),
            options=lambda spec: (_THRESHOLD,) if isinstance(spec, StandardTest) else None,
            run=_sequential,
            needs_file=True,
        ),
        Workflow(
            name="replication",
            title=tr("Replication"),
            question=tr("Did the effect of an original study replicate?"),
            options=original_options,
            run=replication,
            needs_an_option=True,
        ),
        Workflow(
            name="design",
            title=tr("Design analysis"),
            question=tr("How likely is a planned study to give strong evidence?"),
            options=_planning(*_LOOKS),
            run=_design,
            takes_data=False,
        ),
        Workflow(
            name="sample_size",
            title=tr("Sample size"),
            question=tr("How many observations does a study need?"),
            options=_planning(_POWER, _FAVOURS),
            run=_sample_size,
            takes_data=False,
        ),
    )
}
