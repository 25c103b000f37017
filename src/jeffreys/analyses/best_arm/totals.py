"""Each arm's totals, and the posterior of its rate or its mean."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeAlias, TypeVar

import narwhals as nw
import numpy as np

from jeffreys import likelihoods
from jeffreys.analyses.proportion import Proportion
from jeffreys.data.factors import label
from jeffreys.data.frames import DataFrameLike, Frame, is_lazy, select_columns
from jeffreys.data.tally import Tally
from jeffreys.distributions import Beta, Distribution, Flat, Gamma, Jeffreys, StudentT
from jeffreys.distributions.updating import LogLikelihood1D, impossible, posterior_distribution
from jeffreys.errors import InputError
from jeffreys.inference.one_parameter import adapt_prior, solve
from jeffreys.likelihoods import Likelihood
from jeffreys.likelihoods.base import OneParameter
from jeffreys.numerics.arrays import BoolArray, FloatArray, Floats, IntArray
from jeffreys.pipeline import counting
from jeffreys.pipeline.analysis import Layout
from jeffreys.pipeline.roles import Roles, configure
from jeffreys.pipeline.rows import read_rows
from jeffreys.spec.arguments import Arguments
from jeffreys.text import Message, argument, enumerated, join, option, tr
from jeffreys.workflows.aggregation import aggregate, collect, select
from jeffreys.workflows.groups import KeyTable

Outcome: TypeAlias = Literal["conversions", "counts", "means"]
Keys = TypeVar("Keys")

_BINARY = Layout(("value",), binary=("value",))
_ROLES: list[tuple[Layout, Outcome]] = [
    (Layout(("value",)), "means"),
    (
        Layout(("successes", "trials"), counts=("trials",), out_of={"successes": "trials"}),
        "conversions",
    ),
    (Layout(("count",), counts=("count",)), "counts"),
    (Layout(("count", "exposure"), counts=("count",), positive=("exposure",)), "counts"),
]
STATISTICS: dict[Outcome, tuple[str, ...]] = {
    "conversions": ("successes", "trials"),
    "counts": ("count", "exposure"),
    "means": ("mean", "sd", "n"),
}
# A likelihood of each kind, which tells the parameter's range and Jeffreys's prior.
_EXAMPLES: dict[Outcome, Likelihood] = {
    "conversions": likelihoods.Binomial(0, 1),
    "counts": likelihoods.Poisson(0),
    "means": likelihoods.Normal(0, sd=1),
}
_LABELS = {
    "successes": tr("successes"),
    "trials": tr("trials"),
    "count": tr("count"),
    "exposure": tr("exposure"),
    "mean": tr("mean"),
    "sd": tr("sd"),
    "n": Message("n"),
}


@dataclass(frozen=True, eq=False)
class Totals:
    """The arrays of `STATISTICS[outcome]`, with one element for each arm."""

    outcome: Outcome
    statistics: Sequence[FloatArray]

    def take(self, index: IntArray) -> "Totals":
        return Totals(self.outcome, [values[index] for values in self.statistics])

    def named(self) -> dict[str, FloatArray]:
        return dict(zip(STATISTICS[self.outcome], self.statistics, strict=True))

    def headings(self) -> list[Message]:
        return [_LABELS[name] for name in STATISTICS[self.outcome]]

    def invalid_arms(self) -> Iterator[tuple[BoolArray, Message]]:
        """Masks of the arms that have too few data, each with its reason."""
        yield (
            self.statistics[-1] == 0,
            tr(
                "An arm has no complete observation. Leave it out.",
            ),
        )
        if self.outcome == "conversions":
            yield (
                self.statistics[-1] == 1,
                tr(
                    "An arm has only one observation, so the prior alone would rank it. Check its "
                    "label for a slip; else add data, or leave it out.",
                ),
            )
        if self.outcome == "means":
            _, sd, n = self.statistics
            few = tr(
                "An arm has fewer than three values, so its expected loss does not exist. Add "
                "data, or leave it out.",
            )
            level = tr(
                "All values of an arm are equal, so its variance cannot be estimated. Add data, "
                "or leave it out.",
            )
            yield from ((n < 3, few), (sd == 0, level))

    def _likelihood(self) -> OneParameter:
        """That of all arms' counts, as a batch."""
        if self.outcome == "counts":
            return likelihoods.Poisson(*self.statistics, axis=())
        return likelihoods.Binomial(*self.statistics)

    def posterior(self, prior: Distribution | None) -> Distribution:
        """A batch. The defaults are Beta(1, 1), Jeffreys's prior for a rate, and a flat prior."""
        if self.outcome == "means":
            mean, sd, n = self.statistics
            arguments = n - 1, mean, sd / np.sqrt(n)
            if prior is None:
                return StudentT(*arguments)
            return posterior_distribution(prior, LogLikelihood1D(_log_t, arguments, _t_breakpoints))
        events, size = self.statistics
        if prior is not None:
            distribution, invalid = solve(self._likelihood(), prior).distribution()
            if np.any(invalid):
                raise impossible(prior)
            return distribution
        if self.outcome == "counts":
            return Gamma(events + 0.5, size)
        return Beta(events + 1, size - events + 1)

    def checked_prior(self, given: object) -> Distribution | None:
        if given is None:
            return None
        likelihood = _EXAMPLES[self.outcome]
        prior = adapt_prior(given, likelihood, likelihood.names[0])
        if prior.shape:
            raise InputError(
                tr(
                    "{name} must be one value here, but is a batch. Loop over it.",
                    name=argument("prior"),
                )
            )
        return prior

    def methods(self, prior: Distribution | None) -> Message:
        if self.outcome == "conversions":
            return tr(
                "Each arm's successes were binomial, with the prior {prior} on its rate.",
                prior=(prior or Beta(1, 1)).description(),
            )
        if self.outcome == "counts":
            return tr(
                "Each arm's count was Poisson, with the prior {prior} on its rate.",
                prior=(prior or Jeffreys()).description(),
            )
        return tr(
            "Each arm's values were normal with their own variance, whose logarithm had a flat "
            "prior. The prior of the arm's mean was {prior}.",
            prior=(prior or Flat()).description(),
        )


def _log_t(theta: Floats, df: Floats, mean: Floats, scale: Floats) -> FloatArray:
    """The likelihood of a normal mean, with the variance integrated out."""
    return StudentT(df, mean, scale).log_pdf(theta)


def _t_breakpoints(df: Floats, mean: Floats, scale: Floats) -> FloatArray:
    return StudentT(df, mean, scale).breakpoints()


class Summed(NamedTuple, Generic[Keys]):
    """One element for each of `keys`. The rows are those of the frame."""

    keys: Keys
    totals: Totals
    n_used: IntArray
    n_dropped: int


def sum_rows(
    data: DataFrameLike, columns: Mapping[str, str], by: Sequence[str], success: str | None
) -> Summed[KeyTable]:
    """The totals within each combination of `by`, from the frame's own engine.

    `columns` names the column of each role.
    """
    roles, outcome = _roles(data, columns, success)
    keys, tally, rows, _, _ = aggregate(roles, data, by)
    kept = np.flatnonzero(~keys.incomplete)
    tally, table = tally.map(lambda values: values[kept], 0), nw.maybe_reset_index(keys.table[kept])
    return _summed(table, tally, outcome, int(rows.sum()))


def sum_arms(
    data: DataFrameLike, columns: Mapping[str, str], group: str, success: str | None
) -> Summed[list[str]]:
    """The totals of one experiment, by the arms' names. Only a lazy frame needs its engine."""
    if is_lazy(data):
        summed = sum_rows(data, columns, [group], success)
        names = [label(name) or "" for name in summed.keys[group].to_list()]
        return Summed(names, summed.totals, summed.n_used, summed.n_dropped)
    roles, outcome = _roles(data, columns, success)
    arms = Frame(data, [group, *roles.columns]).factor(group)
    rows = read_rows(roles, data)
    # Rows without an arm are tallied in a first cell, which is then left out.
    tally = Tally.of_cells(rows.numbers, arms.codes[rows.positions] + 1, len(arms.levels) + 1)
    tally = tally.map(lambda values: values[1:], 0)
    return _summed(list(arms.levels), tally, outcome, len(arms.codes))


def _roles(
    data: DataFrameLike, columns: Mapping[str, str], success: str | None
) -> tuple[Roles, Outcome]:
    layout, outcome = next(
        (one for one in _ROLES if set(one[0].numbers) == set(columns)), (None, None)
    )
    if layout is None or outcome is None:
        raise ask_for_columns()
    if outcome == "means" and (success is not None or _is_binary(data, columns["value"])):
        layout, outcome = _BINARY, "conversions"
    elif success is not None:
        Arguments({"success": success}).refuse(
            ["success"], tr("without {other}", other=argument("value"))
        )
    names = tuple(columns[role] for role in layout.numbers)
    # The rows are read as for a test of one proportion; only the layout differs.
    return Roles(configure(Proportion, {}), layout, names, (), None, {}, success), outcome


def _summed(keys: Keys, tally: Tally, outcome: Outcome, rows: int) -> Summed[Keys]:
    if not tally.count.size:
        raise InputError(tr("The data have no rows."))
    n = tally.count
    statistics: Sequence[FloatArray]
    if outcome == "means":
        squares = tally.less_rounding(np.abs(tally.means[0])).products[0][0]
        statistics = tally.means[0], np.sqrt(squares / np.maximum(n - 1, 1)), n
    elif outcome == "counts":
        statistics = counting.tallied(tally), tally.total(1) if len(tally.means) > 1 else n
    else:
        statistics = counting.tallied_trials(tally)
    return Summed(keys, Totals(outcome, statistics), n.astype(int), rows - int(n.sum()))


def ask_for_columns() -> InputError:
    choices = (enumerated(map(option, (*layout.numbers, "group"))) for layout, _ in _ROLES)
    return InputError(
        tr("With a table, name its columns: {choices}.", choices=join(choices, tr("; or ")))
    )


def _is_binary(data: DataFrameLike, name: str) -> bool:
    """Whether the column holds outcomes: truth values, labels, or no numbers but 0 and 1."""
    if not is_lazy(data):
        values = Frame(data, [name]).stored_numbers(name)
        return values is None or bool(((values == 0) | (values == 1) | np.isnan(values)).all())
    frame = select_columns(select(data, [name]), [name], ["x"])
    if not frame.collect_schema()["x"].is_numeric():
        return True
    x = nw.col("x").cast(nw.Float64).fill_nan(None)
    other = (~x.is_null() & (x != 0) & (x != 1)).cast(nw.Int64)
    return not collect(frame.select(other.max())).item()
