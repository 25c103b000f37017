"""Decisions without Python: the actions' typed losses, and the value of a further sample."""

import re

from jeffreys.content.background import Background
from jeffreys.content.table import Table
from jeffreys.errors import InputError
from jeffreys.expressions.parser import parse_definition
from jeffreys.posteriors.base import Posterior
from jeffreys.posteriors.deciding import DECIDING, PosteriorDecision
from jeffreys.posteriors.information import PREPOSTERIOR, Improvable, sample_rows, with_error
from jeffreys.results import Result, Supplement
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import POSITIVE, Kind, Option
from jeffreys.text import tr

ACTION_LOSS = Option(
    "action_loss",
    Kind.DEFINITIONS,
    tr(
        'An action and its loss, as in "keep = 2 * theta". Give one for each action to choose '
        "from.",
    ),
    label=tr("Actions and their losses"),
)
FURTHER_SAMPLE = Option(
    "further_sample",
    Kind.NUMBER,
    tr(
        "Add what a further sample of this size is expected to save.",
    ),
    bounds=POSITIVE,
    label=tr("Size of a further sample"),
)
SAMPLE_COST = Option(
    "sample_cost",
    Kind.NUMBER,
    tr(
        "Add the size of further sample that pays best, at this cost for each unit.",
    ),
    bounds=POSITIVE,
    label=tr("Cost of one more observation"),
)
_NAME = re.compile(r"\s*(`[^`]*`)?[^=]*=")


def decision_of(post: Posterior, arguments: Arguments) -> PosteriorDecision:
    losses: dict[str, str] = {}
    for text in arguments.names(ACTION_LOSS.name):
        if (action := parse_definition(text).name) in losses:
            raise InputError(
                tr(
                    "The action {action!r} is given twice. Give each action its own name.",
                    action=action,
                )
            )
        losses[action] = _NAME.sub("", text, count=1).strip()
    return post.decide(losses)


def supplement_of(answer: Result, name: str, methods: Background = DECIDING) -> Supplement:
    """A whole result as the answer to a follow-up question, with its fields under `name`."""
    sentence, plots = answer.interpretation(), answer.plots()
    return Supplement(
        answer.tables(), {name: answer.fields()}, sentence=sentence, plots=plots, methods=methods
    )


def with_sample_values(result: Result, choice: Improvable, arguments: Arguments) -> Result:
    if size := arguments.number(FURTHER_SAMPLE.name):
        value = choice.value_of_sample(n=size)
        title = tr("Further sample")
        fields = {"size": size, "value": value, "error": value.error, "method": value.method}
        sentence = tr(
            "A further sample of size {size} would lower the expected loss by {value}.",
            size=size,
            value=with_error(value),
        )
        tables = [Table(title, (), sample_rows(size, value))]
        answer = Supplement(
            tables, {"further_sample": fields}, sentence=sentence, methods=PREPOSTERIOR
        )
        result = result.with_supplement(answer)
    if cost := arguments.number(SAMPLE_COST.name):
        plan = choice.sample_plan(cost=cost)
        result = result.with_supplement(supplement_of(plan, "sample_plan", PREPOSTERIOR))
    return result
