"""Which of several arms is the best? A/B/n tests on conversions, counts or means."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from jeffreys import likelihoods
from jeffreys.analyses.best_arm.arms import TOO_FEW, Arms
from jeffreys.analyses.best_arm.groups import ArmsByGroup
from jeffreys.analyses.best_arm.result import QUESTION, TITLE, ArmDecision
from jeffreys.analyses.best_arm.totals import (
    STATISTICS,
    Keys,
    Summed,
    Totals,
    ask_for_columns,
    sum_arms,
    sum_rows,
)
from jeffreys.content.background import Background
from jeffreys.data.factors import label
from jeffreys.data.frames import DataFrameLike, notices_of
from jeffreys.distributions import Distribution, DistributionLike, PriorLike, as_prior
from jeffreys.distributions.derived import DistributionArray
from jeffreys.distributions.family import Family
from jeffreys.errors import InputError
from jeffreys.numerics import checks
from jeffreys.pipeline import counting
from jeffreys.pipeline.roles import column_roles
from jeffreys.pipeline.standard_test import DATA
from jeffreys.posteriors.base import Posterior
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import SAMPLE_VALUES
from jeffreys.spec.options import FRACTION, SUCCESS, Kind, Option, column
from jeffreys.spec.registry import Spec, Topic, register
from jeffreys.spec.table_file import TableFile, as_frame
from jeffreys.text import Message, argument, enumerated, join, option, tr
from jeffreys.text.code import call_of
from jeffreys.workflows.by_group import by_columns

ArmsLike: TypeAlias = DataFrameLike | Mapping[str, DistributionLike]
Lift: TypeAlias = Literal["relative", "absolute"] | None

_LIFT = Option(
    "lift",
    Kind.CHOICE,
    tr(
        "The lift as a ratio less one, or as a difference. By default it is relative for rates.",
    ),
    choices=("relative", "absolute"),
    label=tr("Lift"),
)
_LEVEL = Option(
    "level",
    Kind.NUMBER,
    tr("The level of the credible intervals."),
    default=0.95,
    bounds=FRACTION,
    rare=True,
)
_MODEL = (
    Option(
        "higher",
        Kind.FLAG,
        tr("The lowest value is the best."),
        default=True,
        label=tr("Higher is better"),
    ),
    Option(
        "control",
        Kind.TEXT,
        tr(
            "The arm that lifts refer to. By default, the one named control, or else the first.",
        ),
        label=tr("Control arm"),
        among="levels",
    ),
    Option(
        "prior",
        Kind.PRIOR,
        tr("The prior of each arm's rate or mean."),
    ),
    _LIFT,
    _LEVEL,
)
_CHECKS = {"sd": checks.non_negative, "mean": checks.finite, "exposure": checks.non_negative}
_OUTCOMES: dict[type, str] = {likelihoods.Binomial: "conversions", likelihoods.Poisson: "counts"}


@overload
def best_arm(data: ArmsLike, *, by: None = None, **options: object) -> ArmDecision: ...


@overload
def best_arm(data: ArmsLike, *, by: str | Sequence[str], **options: object) -> ArmsByGroup: ...


def best_arm(  # type: ignore[misc]  # The overloads abbreviate the options.
    data: ArmsLike,
    *,
    value: str | None = None,
    group: str | None = None,
    successes: str | None = None,
    trials: str | None = None,
    count: str | None = None,
    exposure: str | None = None,
    success: object = None,
    by: str | Sequence[str] | None = None,
    higher: bool = True,
    control: object = None,
    prior: PriorLike | None = None,
    lift: Lift = None,
    level: float = 0.95,
) -> ArmDecision | ArmsByGroup:
    """Which arm is the best: each one's probability of that, its expected loss and its lift.

    Parameters
    ----------
    data
        A dict from each arm's name to its posterior; or a frame of any library, also a lazy one.
    group
        The column that names the arm.
    value, success
        The column of outcomes. Zeros and ones, or labels of which `success` is one, are
        conversions. For other numbers, the arms' means are compared.
    successes, trials
        In place of `value`, the columns of binomial counts.
    count, exposure
        In place of `value`, the columns of Poisson counts, and of their exposures if not one.
    by
        The columns that tell separate experiments apart.
    higher
        Whether the highest value is the best, or the lowest.
    control
        The arm that lifts refer to: by default the one named "control", or else the first.
    prior
        The prior of each arm. The default is Beta(1, 1) for conversions, Jeffreys's prior for
        counts, and a flat prior for means, whose posterior is then Student's t.
    lift, level
        "relative" is the ratio to the control less one, and "absolute" the difference. The default
        is relative where no arm can be negative. `level` is that of the lift's credible interval.

    Examples
    --------
    >>> best_arm({"old": priors.Beta(96, 1806), "new": priors.Beta(131, 1871)}).best
    'new'
    """
    roles = {"value": value, "successes": successes, "trials": trials}
    roles |= {"count": count, "exposure": exposure, "group": group}
    columns = {role: name for role, name in roles.items() if name is not None}
    given = {"higher": higher, "control": control, "prior": prior, "lift": lift, "level": level}
    arms_of = _with_options(higher, lift, level)
    if not columns and isinstance(data, Mapping):
        unused = {"prior": prior, "success": success, "by": by}
        Arguments({name: x for name, x in unused.items() if x is not None}).refuse(
            unused, tr("with the arms' posteriors")
        )
        return _of_posteriors(data, arms_of, label(control), given)

    columns = column_roles(columns)
    if "group" not in columns:
        raise ask_for_columns()
    experiments = [] if by is None else by_columns(by, list(columns.values()))
    numbers = {role: name for role, name in columns.items() if role != "group"}

    def prior_and_background(summed: Summed[Keys]) -> tuple[Distribution | None, Background]:
        own = summed.totals.checked_prior(prior)
        return own, Background(
            methods=summed.totals.methods(own),
            code=call_of(best_arm, DATA, **columns, success=success, by=by, **given),
            n_used=int(summed.n_used.sum()),
            n_dropped=summed.n_dropped,
        )

    result: ArmDecision | ArmsByGroup
    if experiments:
        summed = sum_rows(data, numbers, [*experiments, columns["group"]], label(success))
        own, background = prior_and_background(summed)
        result = ArmsByGroup(
            summed, lambda totals: arms_of(totals.posterior(own)), label(control), background
        )
    else:
        one = sum_arms(data, numbers, columns["group"], label(success))
        own, background = prior_and_background(one)
        result = _of_totals(one.keys, one.totals, own, arms_of, label(control), background)
    return result.with_notices(*notices_of(data))


def best_arm_from_stats(
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    count: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    mean: ArrayLike | None = None,
    sd: ArrayLike | None = None,
    n: ArrayLike | None = None,
    labels: Sequence[object] | None = None,
    higher: bool = True,
    control: object = None,
    prior: PriorLike | None = None,
    lift: Lift = None,
    level: float = 0.95,
) -> ArmDecision:
    """`best_arm` from lists with one number for each arm, which `labels` names.

    Give `successes` and `trials`; or `count` and `exposure`; or `mean`, `sd` and `n`.

    Examples
    --------
    >>> found = best_arm_from_stats(successes=[95, 130, 118], trials=[1900, 2000, 2050])
    >>> found.best, round(found.probability_best["2"], 4)
    ('2', 0.8283)
    """
    offered = {"successes": successes, "trials": trials, "count": count, "exposure": exposure}
    offered |= {"mean": mean, "sd": sd, "n": n}
    numbers = {name: values for name, values in offered.items() if values is not None}
    outcome = next((one for one, names in STATISTICS.items() if names == tuple(numbers)), None)
    if outcome is None:
        choices = join(
            (enumerated(map(argument, names)) for names in STATISTICS.values()), tr("; or ")
        )
        raise InputError(
            tr(
                "Give one number for each arm in {choices}.",
                choices=choices,
            )
        )
    checks.require_one_order(numbers)
    checked = {name: _CHECKS.get(name, checks.counts)(name, x) for name, x in numbers.items()}
    shape = checks.common_shape(**checked)
    totals = Totals(outcome, [np.broadcast_to(x, shape).flatten() for x in checked.values()])
    if outcome == "conversions":
        counting.require_at_most("", *totals.statistics)
    size = totals.statistics[0].size
    names = [label(x) or "" for x in (range(1, size + 1) if labels is None else labels)]
    if len(shape) > 1 or not len(names) == len(set(names)) == size:
        raise InputError(
            tr(
                "Give flat lists, and in {labels} a distinct name for each of the {size} arms.",
                labels=argument("labels"),
                size=size,
            )
        )
    own, arms_of = totals.checked_prior(prior), _with_options(higher, lift, level)
    given = {"higher": higher, "control": control, "prior": prior, "lift": lift, "level": level}
    named = None if labels is None else names
    code = call_of(best_arm_from_stats, **totals.named(), labels=named, **given)
    background = Background(methods=totals.methods(own), code=code)
    return _of_totals(names, totals, own, arms_of, label(control), background)


def _with_options(higher: bool, lift: Lift, level: float) -> Callable[[Distribution], Arms]:
    if not isinstance(higher, bool | np.bool_):
        problem = tr("{value} is not True or False.", value=reprlib.repr(higher))
        raise InputError(Message("{a}: {b}", a=argument("higher"), b=problem))
    if lift is not None:
        _LIFT.require_choice(lift)
    level = checks.as_scalar("level", _LEVEL.numbers(level))
    return partial(Arms, higher=bool(higher), lift=lift, level=level)


def _of_totals(
    names: list[str],
    totals: Totals,
    prior: Distribution | None,
    arms_of: Callable[[Distribution], Arms],
    control: str | None,
    background: Background,
) -> ArmDecision:
    if len(names) < 2:
        raise InputError(TOO_FEW)
    for invalid, reason in totals.invalid_arms():
        if invalid.any():
            raise InputError(Message("{arm!r}: {why}", arm=names[invalid.argmax()], why=reason))
    arms = arms_of(totals.posterior(prior))
    return ArmDecision(names, arms, control, background, totals=totals, further=totals.outcome)


def _of_posteriors(
    posteriors: Mapping[str, object],
    arms_of: Callable[[Distribution], Arms],
    control: str | None,
    options: Mapping[str, object],
) -> ArmDecision:
    if len(posteriors) < 2:
        raise InputError(TOO_FEW)
    laws, outcomes, sampling_variance = [], set(), 0.0
    for name, given in posteriors.items():
        outcome = None
        if isinstance(given, Posterior) and len(given.names) == 1:
            outcome = _OUTCOMES.get(type(given.fit.latest_likelihood))
            given = one = given[given.names[0]]
            sampling_variance += 0.0 if one.weights is None else float(one.weights @ one.weights)
        outcomes.add(outcome)
        laws.append(_one_distribution(name, given))
    first = laws[0]
    if isinstance(first, Family) and all(type(law) is type(first) for law in laws):
        law: Distribution = first.stacked(cast(list[Family], laws))
    else:
        law = DistributionArray(laws.__getitem__, (len(laws),))
    return ArmDecision(
        list(posteriors),
        arms_of(law),
        control,
        Background(code=call_of(best_arm, dict(zip(posteriors, laws, strict=True)), **options)),
        further=outcomes.pop() if len(outcomes) == 1 else None,
        sampling_error=sampling_variance**0.5,
    )


def _one_distribution(name: object, given: object) -> Distribution:
    with suppress(InputError):
        if (law := as_prior(given)).proper and not law.shape:
            return law
    raise InputError(
        tr(
            "The arm {name!r} must be the posterior of one number, such as post or post['mean']. "
            "For a table, name its columns, as in {columns}.",
            name=name,
            columns=enumerated(map(option, ("value", "group"))),
        )
    )


_ROLES = (
    column("value", tr("One outcome a row: 0 or 1, or any number.")),
    replace(column("group", tr("The arm of each row.")), required=True),
    column("successes", tr("The successes in each row.")),
    column("trials", tr("The trials in each row.")),
    column("count", tr("The events in each row.")),
    column("exposure", tr("Each row's time at risk, unless it is one unit.")),
    SUCCESS,
    Option(
        "by",
        Kind.COLUMNS,
        tr("Run the analysis for each value of these columns."),
        excludes=("further_sample", "sample_cost"),
    ),
)


def _on_table(file: TableFile, arguments: Arguments) -> Result:
    value = arguments.names("value")
    numbers = arguments.names("successes", "trials", "count", "exposure")
    labels = [*arguments.names("group", "by"), *(value if SUCCESS.name in arguments else ())]
    data = file.scan(numbers=numbers, labels=labels, others=value)
    if data is None:
        loaded = file.load(numbers=numbers, labels=labels, others=value)
        data = as_frame(loaded) if "by" in arguments else loaded
    return arguments.apply(best_arm, (*_ROLES, *_MODEL), data)


def _list(name: str, meaning: Message, label: Message | None = None) -> Option:
    return Option(name, Kind.NUMBERS, meaning, label=label)


register(
    Spec(
        name="best_arm",
        title=TITLE,
        topic=Topic.COUNTS,
        question=QUESTION,
        function=best_arm,
        model=_MODEL,
        columns=_ROLES,
        on_table=_on_table,
        summary=(
            _list("successes", tr("Each arm's successes.")),
            _list("trials", tr("Each arm's trials.")),
            _list("count", tr("Each arm's events.")),
            _list("exposure", tr("Each arm's time at risk.")),
            _list("mean", tr("Each arm's mean."), tr("Means")),
            _list("sd", tr("Each arm's standard deviation."), tr("Standard deviations")),
            _list("n", tr("Each arm's number of values.")),
            Option("labels", Kind.NAMES, tr("The arms' names."), label=tr("Names")),
        ),
        on_summary=best_arm_from_stats,
        follow_ups=(SAMPLE_VALUES,),
        examples=(
            "best-arm examples/oats.csv --value Y --group V --control Victory",
            "best-arm --successes 95 130 118 --trials 1900 2000 2050 --labels old blue green",
            "best-arm examples/toothgrowth.csv --value len --group supp --by dose",
        ),
    )
)
