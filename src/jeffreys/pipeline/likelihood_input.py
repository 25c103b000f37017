"""A built-in likelihood from a call's options: from numbers, or from the columns of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys import likelihoods
from jeffreys.data.frames import Frame
from jeffreys.errors import InputError
from jeffreys.likelihoods import Likelihood
from jeffreys.numerics.arrays import BoolArray
from jeffreys.pipeline.rows import read_outcomes
from jeffreys.pipeline.typed_likelihood import typed_likelihood
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import SUCCESS, Kind, Option, column, names_of
from jeffreys.spec.table_file import Columns, TableFile, level_orders, numbers_of, reordered
from jeffreys.text import Message, argument, join, listed, tr


class Family(NamedTuple):
    """A likelihood's arguments. With `totals`, they are counts that sum over a file's rows."""

    name: str
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()
    totals: bool = False

    def build(self, **arguments: object) -> Likelihood:
        built: Likelihood = getattr(likelihoods, self.name.title().replace("-", ""))(**arguments)
        return built

    def for_it(self) -> Message:
        return tr("for the {family} likelihood", family=self.name)


FAMILIES = {
    family.name: family
    for family in (
        Family("binomial", ("successes", "trials"), totals=True),
        Family("negative-binomial", ("failures", "successes"), totals=True),
        Family("hypergeometric", ("successes", "draws", "population"), totals=True),
        Family("multinomial", ("counts",)),
        Family("poisson", ("counts",), ("exposure",)),
        Family("exponential", ("times",), ("observed",)),
        Family("normal", ("x",), ("sd", "mean")),
        Family("uniform", ("x",)),
    )
}
FAMILY = Option(
    "family",
    Kind.CHOICE,
    tr("The likelihood: {names}.", names=join(FAMILIES)),
    choices=tuple(FAMILIES),
    required=True,
    positional=True,
)


def observation(name: str, meaning: Message) -> Option:
    """An argument of some likelihoods, whose help names them."""
    users = tuple(f.name for f in FAMILIES.values() if name in f.needed + f.optional)
    help = Message("{users}: {meaning}", users=join(users), meaning=meaning)
    return Option(name, Kind.NUMBERS, help, only_for=(FAMILY.name, users))


OBSERVATIONS = (
    observation("successes", tr("the successes.")),
    observation("trials", tr("the trials.")),
    observation("failures", tr("the failures.")),
    observation("draws", tr("the draws.")),
    observation("population", tr("the size of the population.")),
    observation("counts", tr("the counts.")),
    observation("exposure", tr("the time at risk.")),
    observation("times", tr("the waiting times.")),
    observation("observed", tr("0 where a time is censored.")),
    replace(observation("x", tr("the measurements.")), label=tr("Measurements")),
    observation("sd", tr("the standard deviation, if it is known.")),
    observation("mean", tr("the mean, if it is known.")),
)
# These are known numbers, also with a file. A known sd may differ from row to row.
_KNOWN = ("population", "mean", "sd")
COLUMNS = (
    FAMILY,
    column("value", tr("One outcome, count or measurement a row.")),
    SUCCESS,
    *(
        replace(one, kind=Kind.NUMBER, or_column=one.name == "sd")
        if one.name in _KNOWN
        else replace(one, kind=Kind.COLUMN)
        for one in OBSERVATIONS
    ),
)
_NORMAL = (FAMILY.name, ("normal",))
_SAMPLE = (
    Option("n", Kind.NUMBER, tr("normal: the number of measurements."), only_for=_NORMAL),
    Option("sample_mean", Kind.NUMBER, tr("normal: their mean."), only_for=_NORMAL),
    Option("sample_sd", Kind.NUMBER, tr("normal: their standard deviation."), only_for=_NORMAL),
)
_CUSTOM = "custom"
_ANY_FAMILY = replace(
    FAMILY,
    help=tr("The likelihood: {names}.", names=join([*FAMILIES, _CUSTOM])),
    choices=(*FAMILIES, _CUSTOM),
)
_LOG_LIKELIHOOD = Option(
    "log_likelihood",
    Kind.TEXT,
    tr('custom: the log likelihood of one row, such as "normal_lpdf(y, a + b * x, sigma)".'),
    only_for=(FAMILY.name, (_CUSTOM,)),
)
# For the analyses of one problem, as against a batch of them.
ONE_PROBLEM_COLUMNS = (
    _ANY_FAMILY,
    *COLUMNS[1:],
    _LOG_LIKELIHOOD,
    Option(
        "levels",
        Kind.NAMES,
        tr("multinomial: the order of the categories."),
        needs=("value",),
        among="levels",
        only_for=(FAMILY.name, ("multinomial",)),
    ),
)
ONE_PROBLEM_SUMMARY = (_ANY_FAMILY, *OBSERVATIONS, *_SAMPLE, _LOG_LIKELIHOOD)
METHOD = Option(
    "method",
    Kind.CHOICE,
    tr("How to compute it; auto takes the most exact method that applies."),
    default="auto",
    choices=("auto", "conjugate", "quadrature", "laplace", "monte-carlo"),
    rare=True,
)
PRIOR_NOTATION = tr(
    'Such as "beta(1, 1)", a number, jeffreys, or "mean=flat, variance=inverse-gamma(1, 1)".'
)


def family_of(arguments: Arguments) -> Family:
    return FAMILIES[str(arguments[FAMILY.name])]


def one_problem(
    file: TableFile | None, arguments: Arguments, *priors: str
) -> tuple[Likelihood, Arguments]:
    """The likelihood of all the data together, and the arguments with `priors` named to suit it."""
    given = arguments.among(*priors)
    if arguments[FAMILY.name] != _CUSTOM:
        in_lower_case = {
            option: {name.lower(): part for name, part in prior.items()}
            for option, prior in given.items()
            if isinstance(prior, Mapping)
        }
        return _built_in(file, arguments), Arguments(arguments | in_lower_case)
    for_it = Family(_CUSTOM, ()).for_it()
    foreign = set(names_of(ONE_PROBLEM_COLUMNS + _SAMPLE)) - {FAMILY.name, _LOG_LIKELIHOOD.name}
    arguments.refuse(sorted(foreign), for_it)
    arguments.require([_LOG_LIKELIHOOD.name], for_it)
    text = str(arguments[_LOG_LIKELIHOOD.name])
    return typed_likelihood(text, file, list(given.values())), arguments


def _built_in(file: TableFile | None, arguments: Arguments) -> Likelihood:
    family = family_of(arguments)
    arguments.refuse([_LOG_LIKELIHOOD.name], family.for_it())
    if file and family.name == "multinomial" and "value" in arguments:
        return _of_categories(file, arguments)
    if family.name == "normal" and arguments.among(*_SAMPLE):
        return _of_sample(arguments)
    arguments.refuse(["levels", *names_of(_SAMPLE)], family.for_it())
    values, _ = observations(file, arguments)
    if family.totals and file:
        keep_complete(file, values)
        family.build(**values)  # Each row must be possible, not only their sum.
        values = {name: np.sum(value) for name, value in values.items()}
    elif family.totals:
        _require_single(arguments, family.needed)
    return family.build(**values)


def observations(
    file: TableFile | None, arguments: Arguments, others: Sequence[str] = ()
) -> tuple[dict[str, ArrayLike], Columns]:
    """The likelihood's arguments, with an entry for each row; and the columns that were read."""
    family, value = family_of(arguments), arguments.text("value")
    own = family.needed + family.optional
    foreign = [name for name in names_of(OBSERVATIONS) if name not in own]
    arguments.refuse(foreign if family.totals else [*foreign, SUCCESS.name], family.for_it())
    from_value = () if value is None else family.needed[: 2 if family.totals else 1]
    arguments.refuse(from_value, tr("with {other}", other=argument("value")))
    arguments.require((name for name in family.needed if name not in from_value), family.for_it())
    given = arguments.among(*own)
    named = {name: word for name, word in given.items() if isinstance(word, str)}
    values: dict[str, ArrayLike] = {
        name: np.asarray(numbers, float)[()] for name, numbers in given.items() if name not in named
    }
    if file is None:
        return values, {}
    outcomes = [value] if value and family.totals else []
    if value and not family.totals:
        named[family.needed[0]] = value
    columns = file.load(numbers=list(named.values()), labels=outcomes, others=others)
    values |= dict(zip(named, numbers_of(columns, list(named.values())), strict=True))
    for name in outcomes:
        success = read_outcomes(Frame(columns, [name]), name, arguments.text(SUCCESS.name))
        one = np.where(np.isnan(success), np.nan, 1.0)
        counts = {"successes": success, "failures": 1 - success, "trials": one, "draws": one}
        values |= {name: counts[name] for name in from_value}
    return values, columns


def keep_complete(file: TableFile, values: dict[str, ArrayLike]) -> BoolArray:
    """Leave out the rows with a missing value, and return the mask of those that stay."""
    rows = {name: np.asarray(column) for name, column in values.items() if np.ndim(column)}
    kept = np.asarray(~np.isnan(list(rows.values())).any(axis=0))
    if not kept.any():
        raise InputError(tr("No row of the file is complete."))
    if not kept.all():
        file.notices.append(tr("Rows left out for a missing value: {n}.", n=int((~kept).sum())))
    values |= {name: column[kept] for name, column in rows.items()}
    return kept


def _of_sample(arguments: Arguments) -> Likelihood:
    known = arguments.among("sd", "mean")
    when = tr("with a sample's summary")
    arguments.refuse((name for name in names_of(OBSERVATIONS) if name not in known), when)
    arguments.require(names_of(_SAMPLE), when)
    _require_single(arguments, list(known))
    return arguments.apply(likelihoods.Normal.from_stats, [*_SAMPLE, *known])


def _of_categories(file: TableFile, arguments: Arguments) -> Likelihood:
    name = str(arguments["value"])
    arguments.refuse(
        [*names_of(OBSERVATIONS), SUCCESS.name], tr("with {other}", other=argument("value"))
    )
    order = level_orders(arguments.names("levels"), [name]).get(name, [])
    factor = reordered(file.load(labels=[name]), name, order)
    keep_complete(file, {name: np.where(factor.codes < 0, np.nan, 0)})
    counts = dict(zip(factor.levels, np.bincount(factor.codes[factor.codes >= 0]), strict=True))
    # A declared category without rows is a count of zero.
    categories = list(dict.fromkeys([*factor.categories, *factor.levels]))
    file.notices.append(tr("The categories, in order: {c}.", c=listed(categories)))
    return likelihoods.Multinomial([counts.get(category, 0) for category in categories])


def _require_single(arguments: Arguments, names: Sequence[str]) -> None:
    for name in names:
        if arguments.number(name) is None:
            raise InputError(
                tr("{option} takes one number, with a decimal point.", option=argument(name))
            )
