"""Simple effects: the test of a term within each level, or each cell, of other factors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jeffreys.content.background import Background
from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.table import Table
from jeffreys.errors import InputError
from jeffreys.evidence.plots import factors_plot
from jeffreys.evidence.wording import ERROR
from jeffreys.linear.contrasts import orthonormal_contrasts
from jeffreys.linear.factorial.evidence import AnovaEvidence
from jeffreys.linear.means.cells import MARGINAL_MEANS, Cells
from jeffreys.linear.means.factorial import FactorialMeans
from jeffreys.linear.means.intervals import Intervals
from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.progress import progress
from jeffreys.results import Result
from jeffreys.text import ErrorEstimate, Message, Ratio, join, option, tr

_MOST_ROWS = 64


@dataclass(frozen=True, eq=False, repr=False)
class SimpleEffects(Result):
    """For each of the cells `at`, the Bayes factor of an effect of the cells `term` against none.

    Where the term is a factor of two levels, `differences` has the first minus the second.
    """

    term: Cells
    at: Cells
    log_bf10: FloatArray
    error: FloatArray
    differences: Intervals | None
    level: float
    of_anova: Callable[[], Background]

    def title(self) -> Message:
        return tr(
            "Simple effects of {term} at each level of {at}",
            term=self.term.name,
            at=self.at.name,
        )

    def question(self) -> Message:
        return tr("Where does {term} have an effect?", term=self.term.name)

    def interpretation(self) -> Message:
        most, least = int(self.log_bf10.argmax()), int(self.log_bf10.argmin())
        return tr(
            "The evidence for an effect of {term} is greatest where {at} is “{first}” (BF10 = "
            "{most}), and least where it is “{second}” (BF10 = {least}).",
            term=self.term.name,
            at=self.at.name,
            first=self.at.labels[most],
            most=Ratio(self.log_bf10[most]),
            second=self.at.labels[least],
            least=Ratio(self.log_bf10[least]),
        )

    def tables(self) -> Sequence[Table]:
        header: list[object] = [*self.at.factors, Message("BF10"), ERROR]
        rows = [
            [*cell, Ratio(self.log_bf10[k]), ErrorEstimate(self.error[k])]
            for k, cell in enumerate(self.at.levels)
        ]
        note = None
        if self.differences:
            header += [tr("difference"), tr("from"), tr("to")]
            for k, row in enumerate(rows):
                row += self.differences.rounded(k)
            note = tr(
                "Each difference is “{first}” minus “{second}”, with its {share} % credible "
                "interval.",
                first=self.term.labels[0],
                second=self.term.labels[1],
                share=100 * self.level,
            )
        return [Table(tr("Simple effects"), header, rows, note).head(_MOST_ROWS)]

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"factors": self._plot}

    def _plot(self) -> Plot:
        return factors_plot(self.log_bf10, self.at.labels, self.title())

    def _differences(self) -> dict[str, FloatArray]:
        names = ("difference", "low", "high", "interval_error")
        return dict(zip(names, self.differences or (), strict=False))

    def records(self) -> Mapping[str, object]:
        return self.at.records(log_bf10=self.log_bf10, error=self.error, **self._differences())

    def fields(self) -> dict[str, object]:
        names = {"term": self.term.name, "at": self.at.name, "cells": self.at.labels}
        tests = {"log_bf10": self.log_bf10, "error": self.error}
        return {**names, **tests, **self._differences(), "level": self.level}

    def background(self) -> Background:
        methods = tr(
            "Each simple effect was tested within the default ANOVA of Rouder et al. (2012), in "
            "the model of all terms. H0 is the same model, given that this effect is zero. The "
            "Bayes factors were not corrected for their number.",
        )
        level = None if self.level == 0.95 else self.level
        called = self.of_anova().then(
            "simple_effects", self.term.name, at=self.at.name, level=level
        )
        return replace(called, methods=join([methods, MARGINAL_MEANS], " "))


def simple_effects(
    anova: AnovaEvidence, term: Cells, at: Cells, level: float, of_anova: Callable[[], Background]
) -> SimpleEffects:
    if shared := set(term.factors) & set(at.factors):
        raise InputError(
            tr(
                "{name!r} is both in the term and in {at}. A simple effect holds other "
                "factors fixed.",
                name=min(shared),
                at=option("at"),
            )
        )
    model = FactorialMeans(
        Cells(anova.design, at.factors + term.factors), anova.scales.fixed, anova
    )
    effect = np.ones((1, 1))
    for count in term.shape:
        effect = floats(np.kron(effect, orthonormal_contrasts(count).T))
    tests, each = [], np.eye(len(at.levels))
    with progress(tr("Simple effects"), len(at.levels)) as advance:
        for only in each:
            h0 = model.zero_evidence(floats(np.kron(only, effect)))
            tests.append(model.free_evidence().against(h0))
            advance(1)
    log_bf, error = np.transpose([test.value for test in tests])
    found = model.estimates(floats(np.kron(each, [1, -1])), level) if term.shape == (2,) else None
    return SimpleEffects(term, at, log_bf, error, found, level, of_anova)
