"""A meta-analysis as a standard test, which runs on frames, by group and study by study."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from jeffreys.analyses.meta_analysis import wording
from jeffreys.analyses.meta_analysis.ensemble import BIAS_TOLERANCE, Ensemble
from jeffreys.analyses.meta_analysis.family import Pooling
from jeffreys.analyses.meta_analysis.reported import FORMS, Form
from jeffreys.analyses.meta_analysis.sample import Design, complete_sample
from jeffreys.analyses.meta_analysis.settings import OPTIONS, Settings
from jeffreys.content.observed import Studies
from jeffreys.distributions import DistributionLike
from jeffreys.evidence.checks import Check
from jeffreys.evidence.comparison import Comparison
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.numerics.arrays import FloatArray
from jeffreys.pipeline.analysis import InvalidCases, Layout, ModelComparison, Names, Provenance
from jeffreys.text import Message, join, tr


class Reported(NamedTuple):
    """The last two axes are the form's roles and the studies. NaN stands where there is none."""

    columns: FloatArray


class MetaAnalysis(ModelComparison[Reported]):
    """Its Bayes factor is that for including the mean effect."""

    name = "meta_analysis"
    options = OPTIONS
    layouts = tuple(form.layout for form in FORMS)
    statistic_labels = {"studies": tr("studies")}  # noqa: RUF012
    needs_rows = True
    term = "effect"

    def __init__(
        self,
        prior: DistributionLike | None,
        heterogeneity: DistributionLike | None,
        alternative: Alternative,
        bias: str | None,
        direction: str | None,
        measure: str | None,
        confidence: float,
        slope_scale: float | None,
        form: Form = FORMS[0],
    ) -> None:
        self.settings = Settings(
            form,
            prior,
            heterogeneity,
            alternative,
            bias,
            direction,
            measure,
            confidence,
            slope_scale,
        )
        vars(self).update({one.name: getattr(self.settings, one.name) for one in OPTIONS})
        self.references = wording.references(self.settings)
        if bias:
            self.tolerance = BIAS_TOLERANCE

    def with_options(self, **changes: object) -> Self:
        return super().with_options(**{"form": self.settings.form} | changes)

    def with_layout(self, layout: Layout) -> Self:
        analysis = self.with_options(form=FORMS[self.layouts.index(layout)])
        analysis.settings.require_no_idle_option(moderators=False)
        return analysis

    def statistics_of_rows(self, *columns: FloatArray) -> Reported:
        return Reported(np.stack(columns, axis=-2))

    def batch_shape(self, statistics: Reported) -> tuple[int, ...]:
        return statistics.columns.shape[:-2]

    def shown(self, statistics: Reported) -> dict[str, FloatArray]:
        return {"studies": np.sum(~np.isnan(statistics.columns).any(axis=-2), axis=-1)}

    def invalid_cases(self, statistics: Reported) -> InvalidCases:
        few = self.shown(statistics)["studies"] < 2
        yield few, tr("A meta-analysis needs two studies or more.")

    def _family(self, statistics: Reported) -> Pooling:
        sample = complete_sample(self.settings, statistics.columns, Design())
        return Pooling(Ensemble(self.settings, sample))

    def observed(self, statistics: Reported, names: Names) -> Studies:
        return self._family(statistics).ensemble.sample.studies

    def compare(self, statistics: Reported, provenance: Provenance) -> Comparison:
        return self._family(statistics).comparison()

    def checks(self, statistics: Reported, provenance: Provenance) -> Sequence[Check]:
        return () if self.batch_shape(statistics) else self._family(statistics).checks()

    def title(self) -> Message:
        return wording.TITLE

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        return self.settings.hypotheses()

    def prior_description(self) -> Message:
        priors = wording.priors(self.settings)
        return (
            join([priors, wording.selection_label(self.settings)], "; ")
            if self.settings.bias
            else priors
        )

    def methods(self) -> Message:
        return join(wording.general_methods(self.settings, wording.priors(self.settings)), " ")
