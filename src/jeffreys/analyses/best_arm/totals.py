"""Each arm's totals, and the posterior of its rate or its mean."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import narwhals as nw
import numpy as np

from jeffreys import likelihoods
from jeffreys.analyses.proportion import Proportion
from jeffreys.data.frames import DataFrameLike, select_columns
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
from jeffreys.spec.arguments import Arguments
from jeffreys.text import Message, argument, enumerated, join, option, tr
from jeffreys.workflows.aggregation import aggregate, collect, select
from jeffreys.workflows.groups import KeyTable

Outcome: TypeAlias = Literal["conversions", "counts", "means"]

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


class Summed(NamedTuple):
    """One element for each row of `keys`. The rows are those of the frame."""

    keys: KeyTable
    totals: Totals
    n_used: IntArray
    n_dropped: int


def sum_rows(
    data: DataFrameLike, columns: Mapping[str, str], by: Sequence[str], success: str | None
) -> Summed:
    """The totals within each combination of `by`, from the frame's own engine.

    `columns` names the column of each role.
    """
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
    roles = Roles(configure(Proportion, {}), layout, names, (), None, {}, success)
    keys, tally, rows, _, _ = aggregate(roles, data, by)
    kept = np.flatnonzero(~keys.incomplete)
    tally, table = tally.map(lambda values: values[kept], 0), nw.maybe_reset_index(keys.table[kept])
    if not kept.size:
        raise InputError(tr("The data have no rows."))
    n = tally.count
    statistics: Sequence[FloatArray]
    if outcome == "means":
        squares = tally.less_rounding(np.abs(tally.means[0])).products[0][0]
        statistics = tally.means[0], np.sqrt(squares / np.maximum(n - 1, 1)), n
    elif outcome == "counts":
        statistics = counting.tallied(tally), tally.total(1) if len(names) > 1 else n
    else:
        statistics = counting.tallied_trials(tally)
    return Summed(table, Totals(outcome, statistics), n.astype(int), int(rows.sum() - n.sum()))


def ask_for_columns() -> InputError:
    choices = (enumerated(map(option, (*layout.numbers, "group"))) for layout, _ in _ROLES)
    return InputError(
        tr("With a table, name its columns: {choices}.", choices=join(choices, tr("; or ")))
    )


def _is_binary(data: DataFrameLike, name: str) -> bool:
    """Whether the column holds outcomes: truth values, labels, or no numbers but 0 and 1."""
    frame = select_columns(select(data, [name]), [name], ["x"])
    if not frame.collect_schema()["x"].is_numeric():
        return True
    x = nw.col("x").cast(nw.Float64).fill_nan(None)
    other = (~x.is_null() & (x != 0) & (x != 1)).cast(nw.Int64)
    return not collect(frame.select(other.max())).item()
