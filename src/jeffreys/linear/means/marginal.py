"""The posterior of marginal means: a mixture of t distributions over the g's and the models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jeffreys.content.background import Background
from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.interaction import InteractionPlot
from jeffreys.content.table import Table
from jeffreys.linear.factorial.effects import Effects
from jeffreys.linear.means.cells import MARGINAL_MEANS, Cells
from jeffreys.linear.means.intervals import Intervals, intervals
from jeffreys.numerics.arrays import FloatArray, chunks
from jeffreys.results import Result
from jeffreys.text import ErrorEstimate, Message, join, tr

_CELLS_AT_ONCE = 128
_MOST_ROWS = 64


def summaries(cells: Cells, effects: Effects, level: float, seed: int) -> Intervals:
    def of_some(part: slice) -> Intervals:
        return intervals(
            effects.weighted_models(), lambda model: cells.on_coefficients(model)[part], level, seed
        )

    found = Intervals.joined(map(of_some, chunks(len(cells.levels), _CELLS_AT_ONCE)))
    return found.rescaled(cells.outcome.sd, cells.outcome.mean)


@dataclass(frozen=True, eq=False, repr=False)
class MarginalMeans(Result):
    """Each cell's posterior `mean`, and its central credible interval from `low` to `high`.

    `error` is the standard error that sampling leaves an end. `model` names the model that the
    means hold for; it is None where they are averaged over all.
    """

    cells: Cells
    mean: FloatArray
    low: FloatArray
    high: FloatArray
    error: FloatArray
    level: float
    model: str | None
    prior: Message
    of_anova: Callable[[], Background]

    def title(self) -> Message:
        return tr("Marginal means of {term}", term=self.cells.name)

    def question(self) -> Message:
        return tr("How large is each mean?")

    @property
    def _intervals(self) -> Intervals:
        return Intervals(self.mean, self.low, self.high, self.error)

    def _stated(self, cell: int) -> Message:
        mean, low, high = self._intervals.rounded(cell)
        return tr(
            "{mean} for “{cell}” ({share} % credible interval {low} to {high})",
            mean=mean,
            cell=self.cells.labels[cell],
            share=100 * self.level,
            low=low,
            high=high,
        )

    def _given(self) -> Message:
        if self.model is None:
            return tr("These estimates are averaged over the models.")
        return tr("These estimates take the model {model} to be true.", model=self.model)

    def interpretation(self) -> Message:
        extremes = tr(
            "The marginal means of {outcome} range from {least} to {most}.",
            outcome=self.cells.design.frame.outcome,
            least=self._stated(int(self.mean.argmin())),
            most=self._stated(int(self.mean.argmax())),
        )
        return join([extremes, self._given()], " ")

    def tables(self) -> Sequence[Table]:
        header = (*self.cells.factors, tr("mean"), tr("from"), tr("to"), tr("error"))
        rows = []
        for k, cell in enumerate(self.cells.levels[:_MOST_ROWS]):
            mean, low, high = self._intervals.rounded(k)
            error = ErrorEstimate(self.error[k], of=high.value, of_digits=high.digits)
            rows.append((*cell, mean, low, high, error))
        title = tr(
            "Marginal means, with {share} % credible intervals",
            share=100 * self.level,
        )
        return [Table(title, header, rows).head(_MOST_ROWS, total=len(self.mean))]

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"means": self._plot}

    def _plot(self) -> Plot:
        design = self.cells.design
        plot = InteractionPlot({name: design.factors[name].levels for name in self.cells.factors})
        chart = plot.chart(design.frame.outcome, np.array([self.low, self.mean, self.high]).T)
        caption = tr(
            "The posterior means, with {share} % credible intervals.",
            share=100 * self.level,
        )
        return Plot(join([caption, self._given()], " "), chart)

    def records(self) -> Mapping[str, object]:
        return self.cells.records(mean=self.mean, low=self.low, high=self.high, error=self.error)

    def fields(self) -> dict[str, object]:
        own = {"term": self.cells.name, "level": self.level, "model": self.model}
        return own | {
            "cells": self.cells.labels,
            "mean": self.mean,
            "low": self.low,
            "high": self.high,
            "error": self.error,
        }

    def background(self) -> Background:
        level = None if self.level == 0.95 else self.level
        called = self.of_anova().then(
            "marginal_means", self.cells.name, level=level, model=self.model
        )
        methods = tr(
            "The means were estimated in the default ANOVA of Rouder et al. (2012). "
            "Prior: {prior}.",
            prior=self.prior,
        )
        return replace(called, methods=join([methods, MARGINAL_MEANS], " "))
