"""The Bayes estimate as a result: its sentence, its tables, its plot and its report."""

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Self

import numpy as np

from jeffreys.content.background import Background
from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.chosen import ChosenEstimates
from jeffreys.content.table import Table
from jeffreys.distributions.base import no_width
from jeffreys.errors import JeffreysError, require_choice
from jeffreys.losses import Loss
from jeffreys.numerics import checks
from jeffreys.numerics.arrays import Floats, Seed
from jeffreys.numerics.one_or_many import Numbers
from jeffreys.posteriors import summaries
from jeffreys.posteriors.best_action import BestAction, Error_co, Value_co
from jeffreys.posteriors.estimate_information import EstimateLosses
from jeffreys.posteriors.estimate_plots import EXPECTED_LOSS, estimate_plot
from jeffreys.posteriors.expected_utility import UNBOUNDED, Bounds
from jeffreys.posteriors.information import Improvable, Law, Valuation
from jeffreys.posteriors.plots import posterior_plot
from jeffreys.results import Supplement
from jeffreys.text import ErrorEstimate, Message, join, listed, literature, tr
from jeffreys.text.code import Code

if TYPE_CHECKING:
    from jeffreys.posteriors.base import Posterior

_MOST_ROWS = 30
_ESTIMATE = tr("estimate")


@dataclass(frozen=True)
class Estimate(Improvable, Generic[Value_co, Error_co]):
    """The action of least expected loss.

    `error` is the numerical (or Monte Carlo standard) error of `value`. Where other actions are
    as good, `ties` lists them all; for a whole interval of them, it gives the two ends. With
    several parameters, `value` and `error` are dicts by name. If the loss or the model holds a
    lambda, pickling keeps only `value`, `expected_loss`, `error` and `ties`.
    """

    value: Value_co
    expected_loss: Numbers
    error: Error_co
    ties: tuple[object, ...]
    posterior: "Posterior" = field(repr=False, compare=False)
    loss: Loss = field(repr=False, compare=False)
    actions: Sequence[object] | None = field(repr=False, compare=False)
    bounds: Bounds = field(repr=False, compare=False)
    parts: Mapping[str, BestAction[object, Floats]] = field(repr=False, compare=False)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle cannot store a lambda. With one in the loss or the model, the numbers remain."""
        numbers = (self.value, self.expected_loss, self.error, self.ties)
        model = (self.posterior, self.loss, self.actions, self.bounds, self.parts)
        try:
            pickle.dumps(model)
        except (pickle.PicklingError, AttributeError, TypeError):
            return BestAction, numbers
        return Estimate, (*numbers, *model)

    def __copy__(self) -> Self:
        return replace(self)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return replace(self, value=deepcopy(self.value, memo))

    def with_prior_width(self, factor: float) -> "Estimate[object, object]":
        """The estimate under a prior that is `factor` times as wide, as in `robustness`."""
        factor = checks.as_scalar("factor", checks.positive("factor", factor))
        if self.posterior.fit.with_prior_width is None:
            raise no_width(summaries.describe_prior(self.posterior.prior))
        other = self.posterior.fit.with_prior_width(factor)
        return other.estimate(self.loss, actions=self.actions, bounds=self._given_bounds)

    @cached_property
    def value_of_information(self) -> float:
        """What knowing the parameters would save: the expected value of perfect information."""
        return EstimateLosses(self).value_of_information()

    def _perfect_information(self) -> float:
        return self.value_of_information

    def _valuation(self, law: Law | None, sd: float | None, rng: Seed) -> Valuation:
        return EstimateLosses(self).valuation(law, sd, rng)

    @property
    def _given_bounds(self) -> tuple[float, float] | None:
        return None if self.bounds == UNBOUNDED else (self.bounds.low, self.bounds.high)

    @cached_property
    def _scalars(self) -> list[str]:
        return [name for name in self.parts if not self.posterior[name].law.shape]

    @cached_property
    def _other_widths(self) -> list["Estimate[object, object]"]:
        """At half and twice the width, for one number whose posterior needs no new sampling."""
        if len(self.parts) == len(self._scalars) == 1 and self.posterior.method != "monte-carlo":
            with suppress(JeffreysError):
                return [self.with_prior_width(0.5), self.with_prior_width(2)]
        return []

    def chosen_estimates(self) -> ChosenEstimates | None:
        values = {name: np.asarray(part.value) for name, part in self.parts.items()}
        if any(value.dtype.kind not in "fiub" for value in values.values()):
            return None
        return ChosenEstimates(
            self.loss.description(), {name: value.astype(float) for name, value in values.items()}
        )

    def title(self) -> Message:
        return tr("Bayes estimate ({loss})", loss=self.loss.description())

    def question(self) -> Message:
        return tr(
            "Which value has the least expected loss?",
        )

    def interpretation(self) -> Message:
        found = summaries.chosen_sentences(summaries.with_estimates_of(self.posterior, self))
        if not found:
            best = join(row[2] for row in self._rows()[:_MOST_ROWS])
            found = [
                tr(
                    "The best action ({loss}) is {action}.",
                    loss=self.loss.description(),
                    action=best,
                )
            ]
        if not np.ndim(self.expected_loss):
            found.append(
                tr(
                    "The expected loss is {loss}.",
                    loss=self.expected_loss,
                )
            )
        return join(filter(None, [*found, self._sensitivity()]), " ")

    def _sensitivity(self) -> Message | None:
        if not self._other_widths:
            return None
        narrow, wide = (other.parts[self._scalars[0]].value for other in self._other_widths)
        return tr(
            "With a prior half as wide the estimate is {narrow}, and with one twice as wide "
            "{wide}.",
            narrow=narrow,
            wide=wide,
        )

    def _rows(self) -> list[tuple[str, tuple[int, ...], object, float, float]]:
        """Each element's parameter and index, and its estimate, expected loss and error."""
        rows: list[tuple[str, tuple[int, ...], object, float, float]] = []
        for name, part in self.parts.items():
            cells = np.broadcast(np.asarray(part.value), part.expected_loss, part.error)
            for index, (value, loss, error) in zip(np.ndindex(cells.shape), cells, strict=True):
                rows.append((name, index, value, loss, error))
        return rows

    def _table(self) -> Table:
        rows = [
            [
                summaries.element_label(self.posterior, name, index),
                value,
                loss,
                ErrorEstimate(error, of=value if isinstance(value, float) else 0),
            ]
            for name, index, value, loss, error in self._rows()
        ]
        ties = [tie for part in self.parts.values() for tie in part.ties]
        note = tr("As good: {ties}.", ties=listed(ties)) if ties else None
        header = [tr("parameter"), _ESTIMATE, EXPECTED_LOSS, tr("error")]
        return Table(self.title(), header, rows, note)

    def tables(self) -> Sequence[Table]:
        tables = [self._table().head(_MOST_ROWS)]
        if self._other_widths:
            narrow, wide = self._other_widths
            rows = [
                [
                    summaries.describe_prior(one.posterior.prior),
                    one.parts[self._scalars[0]].value,
                    one.expected_loss,
                ]
                for one in (narrow, self, wide)
            ]
            title = tr("Estimate by prior width")
            tables.append(Table(title, [tr("prior"), _ESTIMATE, EXPECTED_LOSS], rows))
        return [*tables, summaries.model_table(self.posterior)]

    def fields(self) -> dict[str, object]:
        names = ("value", "expected_loss", "error", "ties")
        return {name: getattr(self, name) for name in names} | {"loss": self.loss.description()}

    def records(self) -> Mapping[str, object]:
        names, indices, *columns = zip(*self._rows(), strict=True)
        labels = [name + summaries.subscript(i) for name, i in zip(names, indices, strict=True)]
        keys = ("parameter", "value", "expected_loss", "error")
        return dict(zip(keys, (labels, *columns), strict=True))

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"estimate": self._plot}

    def _plot(self, *, parameter: str | None = None, level: float = 0.95) -> Plot:
        """Several numbers are marked on their posteriors, unless one `parameter` is named."""
        if parameter is not None:
            require_choice("parameter", parameter, self._scalars)
        elif len(self.parts) > 1 or not self._scalars:
            return posterior_plot(summaries.with_estimates_of(self.posterior, self), level=level)
        return estimate_plot(self, parameter or self._scalars[0], level)

    def background(self) -> Background:
        options = {"actions": self.actions, "bounds": self._given_bounds}
        known = self.posterior.background().then("estimate", Code(self.loss.source()), **options)
        return known.extended(self._methods())

    def _methods(self) -> Background:
        methods = tr(
            "The Bayes estimate is the action that minimises the posterior mean of the loss "
            "({loss}; Berger, 1985).",
            loss=self.loss.description(),
        )
        return Background(methods=methods, references=[literature.BERGER_1985])

    def as_supplement(self) -> Supplement:
        """The estimate as the answer to a follow-up question."""
        table, by_name = self._table(), {name: asdict(part) for name, part in self.parts.items()}
        notes = [note for note in (table.note, self._sensitivity()) if note]
        return Supplement(
            [replace(table, note=join(notes, " ") if notes else None)],
            {"estimate": by_name if len(by_name) > 1 else next(iter(by_name.values()))},
            methods=self._methods(),
            estimates=self.chosen_estimates(),
            plots=self.plots() if len(self.parts) == len(self._scalars) == 1 else {},
        )
