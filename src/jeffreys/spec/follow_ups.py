"""Follow-up questions to a result: its posterior, an estimate, post hoc tests, predictions."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from jeffreys.content.table import Table
from jeffreys.data.raw import ReadOptions
from jeffreys.data.reading import load
from jeffreys.errors import InputError
from jeffreys.evidence.checks import Checkable
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.sections import POSTERIOR_SECTION, UNRESTRICTED
from jeffreys.expressions.parser import parse_definition
from jeffreys.expressions.tree import names_in
from jeffreys.posteriors.base import Posterior
from jeffreys.posteriors.estimate import Estimate
from jeffreys.posteriors.information import Improvable
from jeffreys.posteriors.summaries import element_label
from jeffreys.results import Result, Supplement
from jeffreys.spec import decisions
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import FRACTION, WITH_FILE, Bounds, Kind, Option
from jeffreys.text import Message, argument, join, option, tr

_SHOWN_PREDICTIONS = 20
_DEFAULT_LEVEL = 0.95
_PARAMETER = tr("parameter")
_ENDS = (_PARAMETER, tr("from"), tr("to"))


@dataclass(frozen=True)
class FollowUp:
    """`answer` returns the result with a supplement. It runs if any of the options is given."""

    options: tuple[Option, ...]
    answer: Callable[[Result, Arguments], Result]


def answer_follow_ups(follow_ups: Iterable[FollowUp], result: Result, given: Arguments) -> Result:
    for follow_up in follow_ups:
        if given.among(*follow_up.options):
            result = follow_up.answer(result, given)
    return result


def _probability_of_h1(result: Result, arguments: Arguments) -> Result:
    if not isinstance(result, BayesFactor):
        raise InputError(
            tr(
                "{option} needs a Bayes factor of two hypotheses.",
                option=argument("prior_probability"),
            )
        )
    before = arguments.number("prior_probability") or 0.0
    after = result.posterior_probability(before)
    table = Table(tr("Probability of H1"), [tr("before the data"), tr("after")], [[before, after]])
    fields = {"prior_probability": before, "posterior_probability": after}
    return result.with_supplement(Supplement([table], fields))


def _posterior(result: Result, arguments: Arguments) -> Result:
    posterior = _posterior_of(result)
    assert isinstance(result, BayesFactor | Comparison)
    fields = {"posterior": result.posterior.fields()}
    if _is_restricted(result):
        fields["unrestricted_posterior"] = posterior.fields()
    first, *rest = posterior.tables()
    tables = [_with_prior_note(first, result), *rest]
    return result.with_supplement(Supplement(tables, fields, section=POSTERIOR_SECTION))


def _estimate_of(result: Result, arguments: Arguments) -> Estimate[object, object]:
    actions = np.atleast_1d(np.asarray(arguments["actions"])) if "actions" in arguments else None
    return arguments.apply(_posterior_of(result).estimate, ["loss", "bounds"], actions=actions)


def _estimate(result: Result, arguments: Arguments) -> Result:
    return _with_choice(result, _estimate_of(result, arguments).as_supplement())


def _decision(result: Result, arguments: Arguments) -> Result:
    decision = decisions.decision_of(_posterior_of(result), arguments)
    return _with_choice(result, decisions.supplement_of(decision, "decision"))


def _with_choice(result: Result, answer: Supplement) -> Result:
    first, *rest = answer.tables
    return result.with_supplement(replace(answer, tables=[_with_prior_note(first, result), *rest]))


def _sample_values(result: Result, arguments: Arguments) -> Result:
    """They are for the result itself, or else for the decision or estimate that was asked of it."""
    choice: Improvable
    if isinstance(result, Improvable):
        choice = result
    elif decisions.ACTION_LOSS.name in arguments:
        choice = decisions.decision_of(_posterior_of(result), arguments)
    else:
        choice = _estimate_of(result, arguments)
    return decisions.with_sample_values(result, choice, arguments)


def _interval(result: Result, arguments: Arguments) -> Result:
    level = arguments.number("level") or _DEFAULT_LEVEL
    posterior = _posterior_of(result)
    if arguments.get("hdi"):
        return _highest_density(result, posterior, level)
    intervals = {name: posterior[name].interval(level) for name in posterior.names}
    table = Table(
        tr("Central {share} % credible interval", share=100.0 * level),
        _ENDS,
        [
            [element_label(posterior, name, index), *row]
            for name, ends in intervals.items()
            for index, row in _elements(*ends)
        ],
    )
    fields = {"interval": _bare(intervals), "level": level, "kind": "central"}
    return result.with_supplement(Supplement([_with_prior_note(table, result)], fields))


def _highest_density(result: Result, posterior: Posterior, level: float) -> Result:
    """A set of separate parts, as beside a spike, has a row for each part and no `interval`."""
    rows: list[list[object]] = []
    regions, intervals = {}, {}
    for name in posterior.names:
        shape = posterior[name].law.shape
        regions[name] = found = posterior[name].regions(level)
        sets = cast(list[list[tuple[float, float]]], found if shape else [found])
        for index, parts in zip(np.ndindex(shape), sets, strict=True):
            rows += [[element_label(posterior, name, index), *part] for part in parts]
        whole = all(len(parts) == 1 for parts in sets)
        intervals[name] = np.array(sets).T.reshape(2, *shape) if whole else None
    note = tr("Where a parameter has several rows, its set consists of these separate parts.")
    split = any(interval is None for interval in intervals.values())
    title = tr("{share} % interval of highest density", share=100.0 * level)
    fields = {"interval": _bare(intervals), "level": level, "kind": "hdi"}
    fields |= {"regions": _bare(regions)} if split else {}
    table = Table(title, _ENDS, rows, note if split else None)
    return result.with_supplement(Supplement([_with_prior_note(table, result)], fields))


def _post_hoc(result: Result, arguments: Arguments) -> Result:
    assert isinstance(result, Comparison)
    adjust = bool(arguments.get("adjust", True))
    pairs = {term: result.post_hoc(term, adjust=adjust) for term in arguments.names("post_hoc")}
    tables = [table for one in pairs.values() for table in one.tables()]
    fields = {term: one.fields() for term, one in pairs.items()}
    return result.with_supplement(Supplement(tables, {"post_hoc": fields}))


def _checks(result: Result, arguments: Arguments) -> Result:
    assert isinstance(result, Checkable)
    found = result.checks()
    return result.with_supplement(Supplement(found.tables(), {"checks": found.rows()}))


def _predictions(result: Result, arguments: Arguments) -> Result:
    """They also take the place of the models in `to_frame`, beside the rows that they are for."""
    assert isinstance(result, Comparison)
    path = str(arguments["predict"])
    new = load(path, ReadOptions(missing=arguments.names("missing")))
    _refuse_replaced(arguments.names("compute"), new.columns)
    predicted, level = result.predict(new.columns), arguments.number("level") or _DEFAULT_LEVEL
    header, columns = [tr("data row"), tr("posterior mean")], {"predicted": predicted}
    fields = {"predictions": predicted}
    if (ends := result.family.predict_interval(result.space, new.columns, level)) is not None:
        header += [Message("{share} %", share=50 + side * 50 * level) for side in (-1, 1)]
        columns |= {"predicted_low": ends[0], "predicted_high": ends[1]}
        fields["prediction_intervals"] = ends
    shown = np.column_stack(list(columns.values()))[:_SHOWN_PREDICTIONS]
    table = Table(
        tr("Predictions"),
        header,
        [(number, *row) for number, row in enumerate(shown, 1)],
        tr("The result's table ({out}) holds them all.", out=option("out"))
        if len(predicted) > _SHOWN_PREDICTIONS
        else None,
    )
    rows = new.to_pandas().rename(columns={name: f"{name} (in the file)" for name in columns})
    records = {str(name): values for name, values in rows.items()} | columns
    # Without its folder, which a study gives in full, and which is no business of a report.
    notices = (Message("{file}: {told}", file=Path(path).name, told=told) for told in new.notices)
    supplement = Supplement([table], fields, records)
    return result.with_supplement(supplement).with_notices(*notices)


def _refuse_replaced(definitions: Iterable[str], columns: Container[str]) -> None:
    """After "x = log(x)", nothing tells on which scale the new rows give x."""
    made, read = set[str](), set[str]()
    for definition in map(parse_definition, definitions):
        read |= set(names_in(definition.value)) - made
        made.add(name := definition.name)
        if name in read and name in columns:
            raise InputError(
                tr(
                    "{compute} replaces the column {name!r}, but not in the rows to predict. "
                    "Write the function in the formula, or give the column a new name.",
                    compute=argument("compute"),
                    name=name,
                )
            )


def _posterior_of(result: Result) -> Posterior:
    if isinstance(result, Posterior):
        return result
    assert isinstance(result, BayesFactor | Comparison)
    return result.unrestricted_posterior


def _is_restricted(result: Result) -> bool:
    if isinstance(result, Comparison):
        return result.family.unrestricted() is not None
    return isinstance(result, BayesFactor) and result.pair.unrestricted() is not None


def _with_prior_note(table: Table, result: Result) -> Table:
    if not _is_restricted(result):
        return table
    return replace(table, note=join(filter(None, [table.note, UNRESTRICTED]), " "))


def _bare(by_name: Mapping[str, object]) -> object:
    """As in a posterior's own fields, one parameter goes without its name."""
    return by_name if len(by_name) > 1 else next(iter(by_name.values()))


def _elements(*columns: object) -> Iterator[tuple[tuple[int, ...], tuple[float, ...]]]:
    """The index and the values of each element of a parameter."""
    cells = np.broadcast(*map(np.asarray, columns))
    return zip(np.ndindex(cells.shape), cells, strict=True)


ESTIMATES = (
    FollowUp(
        (
            Option(
                "loss",
                Kind.LOSS,
                tr(
                    "Add the Bayes estimate under this loss: squared, absolute, "
                    "zero-one(tolerance), pinball(quantile), linex(a), huber(delta), entropy(q), "
                    'or your own, such as "abs(action - theta)^1.5".'
                ),
            ),
            Option(
                "actions",
                Kind.NUMBERS,
                tr("Choose the estimate among these values."),
                needs=("loss",),
            ),
            Option(
                "bounds",
                Kind.NUMBERS,
                tr("Choose the estimate between these two values."),
                needs=("loss",),
                excludes=("actions",),
                fewest=2,
            ),
        ),
        _estimate,
    ),
    FollowUp((replace(decisions.ACTION_LOSS, excludes=("loss",)),), _decision),
    FollowUp(
        (
            Option(
                "level",
                Kind.NUMBER,
                tr("Add the credible interval of this level, such as 0.9."),
                bounds=FRACTION,
            ),
            Option("hdi", Kind.FLAG, tr("Add the interval of highest density."), default=False),
        ),
        _interval,
    ),
)
# For a decision, and for a posterior of which an estimate or a decision may be asked.
SAMPLE_VALUES = FollowUp((decisions.FURTHER_SAMPLE, decisions.SAMPLE_COST), _sample_values)
SAMPLE_VALUES_OF_CHOICE = FollowUp(
    tuple(replace(one, needs=("loss", "action_loss")) for one in SAMPLE_VALUES.options),
    _sample_values,
)
# For a Bayes factor or a comparison, which have a posterior of their effects.
EFFECTS = (
    FollowUp(
        (
            Option(
                "prior_probability",
                Kind.NUMBER,
                tr("Add the probability of H1 after the data, given this one before."),
                bounds=Bounds(0, 1, strict=False),
            ),
        ),
        _probability_of_h1,
    ),
    FollowUp(
        (
            Option(
                "posterior",
                Kind.FLAG,
                tr("Add the posterior of the effect."),
                default=False,
                rare=True,
            ),
        ),
        _posterior,
    ),
    *ESTIMATES,
)
CHECKS = FollowUp(
    (
        Option(
            "checks",
            Kind.FLAG,
            tr("Add the answer under weaker assumptions."),
            default=False,
            rare=True,
        ),
    ),
    _checks,
)
POST_HOC = FollowUp(
    (
        Option(
            "post_hoc",
            Kind.NAMES,
            tr("Add each pair of a term's levels or cells, as in dose or supp:dose."),
            needs=WITH_FILE,
            among="terms",
        ),
        Option(
            "adjust",
            Kind.FLAG,
            tr("Do not adjust the pairs for the formula's other terms."),
            default=True,
            needs=("post_hoc",),
        ),
    ),
    _post_hoc,
)
PREDICT = FollowUp(
    (
        Option(
            "predict",
            Kind.FILE,
            tr("Add the predicted outcome for each row of this file."),
            needs=WITH_FILE,
        ),
    ),
    _predictions,
)
