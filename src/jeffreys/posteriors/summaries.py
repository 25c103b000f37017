"""A posterior in words, in tables and by member name."""

import math
from collections.abc import Callable, Mapping
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from jeffreys.content.table import Table, see_the_rest
from jeffreys.distributions import Point
from jeffreys.distributions.base import parameter_value
from jeffreys.distributions.density import TabulatedDensity
from jeffreys.distributions.derived import Transformed
from jeffreys.distributions.family import Family
from jeffreys.errors import InputError, NoAnswerWarning
from jeffreys.numerics.arrays import FloatArray, Floats, LogValue, unwrap
from jeffreys.posteriors.methods import METHODS
from jeffreys.quiet import ignoring
from jeffreys.results import Result, Supplement
from jeffreys.text import Digits, ErrorEstimate, Message, join, listed, tr, trc

if TYPE_CHECKING:
    from jeffreys.posteriors.base import Posterior
    from jeffreys.posteriors.marginal import Marginal

_MOST_ROWS = 30
_MOST_PRIORS = 8
_MOST_IN_WORDS = 6
_MOST_POINT_VALUES = 12
_HEADINGS = {
    "mean": tr("mean"),
    "sd": tr("sd"),
    "median": tr("median"),
    "mode": tr("mode"),
    "low": tr("2.5 %"),
    "high": tr("97.5 %"),
}


def is_spiked(one: "Marginal") -> bool:
    """Whether there are atoms beside a density. The least atom is then the mode, which misleads."""
    return one.law.has_density and one.law.atoms.values.size > 0


def label(post: "Posterior", name: str) -> Message:
    """What tables and plots call a parameter."""
    return _labels(post).get(name, post[name].label)


def element_label(post: "Posterior", name: str, index: tuple[int, ...]) -> Message:
    """What tables call one element of a parameter."""
    one, suffix = post[name], Message("{a}", a=subscript(index))
    if one.elements:
        flat = int(np.ravel_multi_index(index, one.law.shape))
        suffix = Message("[{a}]", a=one.elements[flat])
    return join([label(post, name), suffix], "")


def _labels(post: "Posterior") -> Mapping[str, Message]:
    return post.fit.likelihood.labels() if post.fit.likelihood is not None else {}


def stated(name: str | Message, prior: object) -> Message:
    """As in "p = 0.5" or "p ~ Beta(1, 1)"."""
    if isinstance(prior, Point | Real | list | np.ndarray):
        values = np.array(prior.value if isinstance(prior, Point) else prior, float, ndmin=1)
        text = "{name} = {values}" if values.size == 1 else "{name} = ({values})"
        shown = listed(map(parameter_value, values[:_MOST_POINT_VALUES]))
        return Message(text, name=name, values=shown)
    return Message("{name} ~ {distribution}", name=name, distribution=describe_prior(prior))


def describe_prior(prior: object, labels: Mapping[str, Message] | None = None) -> Message:
    """A prior in any of the forms that users may give, with `labels` for its parameters."""
    if isinstance(prior, dict):
        return join(
            (stated((labels or {}).get(name, name), each) for name, each in prior.items()), "; "
        )
    if hasattr(prior, "description"):
        return Message("{distribution}", distribution=prior.description())
    if callable(prior):
        return tr("a distribution given earlier parameters")
    return Message("{distribution}", distribution=prior)


def chosen_sentences(post: "Posterior") -> list[Message]:
    """The estimates that were asked for, if any, with their intervals."""
    chosen = post.chosen_estimates()
    if chosen is None:
        return []
    if len(chosen.values) > _MOST_IN_WORDS:
        return [
            tr(
                "The table gives the Bayes estimates ({loss}) of {n} parameters.",
                loss=chosen.loss,
                n=len(chosen.values),
            )
        ]
    return [_chosen_sentence(post, name, each, chosen.loss) for name, each in chosen.values.items()]


def _chosen_sentence(post: "Posterior", name: str, value: FloatArray, loss: Message) -> Message:
    if value.ndim:
        return tr(
            "The {n} Bayes estimates of {name} ({loss}) range from {low} to {high}.",
            n=value.size,
            name=label(post, name),
            loss=loss,
            low=np.nanmin(value),
            high=np.nanmax(value),
        )
    low, high = post[name].interval()
    values = {"value": float(value), "low": float(low), "high": float(high)}
    return tr(
        "The Bayes estimate of {name} ({loss}) is {value}, with a 95 % credible interval from "
        "{low} to {high}.",
        name=label(post, name),
        loss=loss,
        **{key: _cell(key, values) for key in values},
    )


def with_estimates_of(post: "Posterior", result: Result) -> "Posterior":
    """The posterior, showing the estimates that were asked of the result that it belongs to."""
    chosen = result.chosen_estimates()
    return post.with_supplement(Supplement((), {}, estimates=chosen)) if chosen else post


def interpretation(post: "Posterior") -> Message:
    if chosen := chosen_sentences(post):
        return join(chosen, " ")
    if len(post.names) != 1:
        return tr(
            "The posterior has {n} parameters; the table gives the estimates of each.",
            n=len(post.names),
        )
    one = post[post.names[0]]
    (low, high), median = one.interval(), one.median()
    if np.ndim(median):
        return tr(
            "The {n} posterior medians of {name} range from {low} to {high}.",
            n=np.size(median),
            name=label(post, one.name),
            low=np.nanmin(median),
            high=np.nanmax(median),
        )
    values = {"median": float(median), "low": float(low), "high": float(high)}
    return tr(
        "The median of {name} is {median}, with a 95 % credible interval from {low} to {high}.",
        name=label(post, one.name),
        **{key: _cell(key, values) for key in values},
    )


def tables(post: "Posterior") -> list[Table]:
    return [_estimates_table(post), model_table(post)]


def fields(post: "Posterior") -> dict[str, object]:
    by_name: dict[str, dict[str, object]] = {}
    for name, columns in _columns_by_name(post).items():
        values = {key: unwrap(value) for key, value in columns.items()}
        interval = [values.pop("low"), values.pop("high")]
        by_name[name] = {**values, "interval": interval}
    found: dict[str, object] = {"parameter": post.names[0] if len(by_name) == 1 else list(by_name)}
    for key in ("mean", "sd", "median", "mode", "interval"):
        if each := {name: row[key] for name, row in by_name.items() if key in row}:
            found[key] = each if len(by_name) > 1 else each[post.names[0]]
    if post.n_used is not None:
        found |= {"n_used": post.n_used, "n_dropped": post.n_dropped}
    evidence = post.fit.evidence
    log, error = map(unwrap, evidence) if isinstance(evidence, LogValue) else (None, None)
    return found | {"log_evidence": log, "log_evidence_error": error, "method": post.method}


def records(post: "Posterior") -> dict[str, object]:
    by_name = _columns_by_name(post)
    names = [
        name + subscript(index)
        for name, columns in by_name.items()
        for index in np.ndindex(columns["low"].shape)
    ]
    keys = next(iter(by_name.values()), ())
    columns = {key: np.concatenate([c[key].ravel() for c in by_name.values()]) for key in keys}
    return {"parameter": names, **columns}


def _columns_by_name(post: "Posterior") -> dict[str, dict[str, FloatArray]]:
    return {name: _columns(post[name], with_mode=len(post.names) == 1) for name in post.names}


def _columns(one: "Marginal", *, with_mode: bool) -> dict[str, FloatArray]:
    """The summaries of each element, under the keys of `_HEADINGS`."""
    low, high = one.interval()
    estimators = {"mean": one.mean, "sd": one.sd, "median": one.median}
    estimators |= {"mode": one.mode} if with_mode else {}
    columns = {key: _or_nan(each) for key, each in estimators.items()} | {"low": low, "high": high}
    return {key: np.broadcast_to(value, np.shape(low)) for key, value in columns.items()}


def _or_nan(estimator: Callable[[], Floats]) -> Floats:
    """NaN, without an error or a warning, for a moment that does not exist."""
    try:
        with ignoring(NoAnswerWarning):
            return estimator()
    except InputError:
        return math.nan


def _error_of_mean(one: "Marginal") -> Floats:
    """Its Monte Carlo standard error; zero where nothing was sampled."""
    return _or_nan(lambda: one.estimate().error) if one.method == "monte-carlo" else 0.0


def _estimates_table(post: "Posterior") -> Table:
    rows: list[list[object]] = []
    keys: list[str] = []
    errors: list[ErrorEstimate] = []
    for name in post.names[:_MOST_ROWS]:
        one = post[name]
        columns = _columns(one, with_mode=len(post.names) == 1 and not is_spiked(one))
        keys, error = list(columns), np.broadcast_to(_error_of_mean(one), columns["low"].shape)
        for index in islice(np.ndindex(columns["low"].shape), _MOST_ROWS + 1):
            values = {key: float(column[index]) for key, column in columns.items()}
            rows.append([element_label(post, name, index), *(_cell(key, values) for key in keys)])
            digits = mean.digits if isinstance(mean := rows[-1][1], Digits) else 4
            errors.append(ErrorEstimate(float(error[index]), of=values["mean"], of_digits=digits))
    header = ["", *(_HEADINGS[key] for key in keys)]
    if any(each.value > 0 and not each.negligible for each in errors):
        header.append(tr("error of mean"))
        rows = [[*row, e if e.value >= 0 else ""] for row, e in zip(rows, errors, strict=True)]
    table = Table(tr("Estimates"), header, rows)
    if len(post.names) <= _MOST_ROWS:
        return table.head(_MOST_ROWS, total=sum(math.prod(post[n].law.shape) for n in post.names))
    # Counting the rows would compute every other parameter's marginal.
    note = see_the_rest(tr("The first {n}", n=_MOST_ROWS))
    return Table(table.title, table.header, rows[:_MOST_ROWS], note)


def subscript(index: tuple[int, ...]) -> str:
    return f"[{', '.join(map(str, index))}]" if index else ""


def _cell(key: str, values: Mapping[str, float]) -> object:
    """One summary, with enough digits to tell the interval's ends apart."""
    value, length = values[key], values["high"] - values["low"]
    if math.isnan(value):
        return trc("no standard deviation", "none") if key == "sd" else trc("no mean", "none")
    if abs(value) < 1e-9 * length:  # Rounding about a true zero.
        return 0
    if key == "sd":
        return value
    shared = np.log10(abs(value) / length) if length > 0 and 0 < abs(value) < math.inf else 0
    return Digits(value, int(np.clip(shared + 3, 4, 15)))


def model_table(post: "Posterior") -> Table:
    rows: list[tuple[Message, object]] = []
    if post.fit.likelihood is not None:
        rows.append((tr("data"), post.fit.likelihood.description()))
    prior = post.prior
    # A test states its prior itself. Here that may be a mere table of densities.
    unnamed = post.fit.likelihood is None and isinstance(prior, Transformed | TabulatedDensity)
    if (
        prior is not None
        and not unnamed
        and not (isinstance(prior, dict) and len(prior) > _MOST_PRIORS)
    ):
        rows.append((tr("prior"), describe_prior(prior, _labels(post))))
    distribution = getattr(post, "law", None)
    if isinstance(distribution, Family) and not distribution.shape:
        rows.append((tr("posterior"), distribution.description()))
    rows.append((tr("method"), METHODS[post.method]))
    evidence = post.fit.evidence
    if isinstance(evidence, LogValue) and not np.ndim(evidence.log):
        log, error = (
            Digits(float(evidence.log), 6),
            ErrorEstimate(float(evidence.error), of=float(evidence.log), of_digits=6),
        )
        rows.append((tr("ln evidence"), Message("{a} ± {b}", a=log, b=error)))
    return Table(tr("Model"), (), rows)
