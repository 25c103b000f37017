"""What a regression tells its comparison: its priors, its tables and its posterior."""

from collections.abc import Mapping, Sequence

import numpy as np

from jeffreys.content.background import Background
from jeffreys.content.charts import PlotMaker
from jeffreys.content.observed import Scatter
from jeffreys.content.table import Table
from jeffreys.data.frames import DataFrameLike
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.evidence.sections import POSTERIOR_SECTION
from jeffreys.linear.coefficients import LABELS
from jeffreys.linear.family import LinearFamily
from jeffreys.linear.lattice import flags_of
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.linear.residuals import residual_plots
from jeffreys.linear.sampled_models import SampledModels
from jeffreys.linear.scales import SLOPE_SCALE_NAME
from jeffreys.linear.subsets import wording
from jeffreys.linear.subsets.averaging import ModelAverage
from jeffreys.linear.subsets.evidence import RegressionEvidence
from jeffreys.linear.subsets.fits import some_subsets
from jeffreys.linear.subsets.zellner_siow import ZellnerSiow
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.posteriors.averaged import averaged_posterior
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.text import Message, argument, join, tr
from jeffreys.text.code import Code

_MOST_COEFFICIENTS_SHOWN = 60
_MOST_AVERAGED_UNASKED = 2**20  # Past this, printing a result would take many seconds.


class RegressionFamily(LinearFamily):
    def __init__(
        self, evidence: RegressionEvidence, scale: float, model_prior: ModelPrior, code: Code
    ) -> None:
        super().__init__(evidence.design.frame, evidence.lattice, code)
        self.evidence, self.design = evidence, evidence.design
        self.scale, self.model_prior = scale, model_prior
        self._averages: dict[ModelSpace, ModelAverage] = {}

    def _average(self, space: ModelSpace) -> ModelAverage:
        if space not in self._averages:
            self._averages[space] = ModelAverage(self.evidence, space)
        return self._averages[space]

    def posterior(self, space: ModelSpace) -> Posterior:
        average = self._average(space)
        fit = Fit(method="quadrature", background=self.background)
        if isinstance(space, SampledModels):
            known = {"effective_draws": space.effective_draws()}
            fit = Fit(method="monte-carlo", background=self.background, diagnostics=known)
        return averaged_posterior(
            average.combinations, fit, average.distribution, average.draw, LABELS
        )

    def predict(self, space: ModelSpace, data: DataFrameLike) -> FloatArray:
        rows = self.frame.new_rows(data, (name for term in self.lattice.terms for name in term))
        fitted = self.design.predict(rows, self._average(space).mean_slopes)
        return np.where(rows.complete, fitted, np.nan)

    def width(self) -> float:
        return self.scale

    def width_name(self) -> Message:
        return SLOPE_SCALE_NAME

    def log_bf_at(self, mask: int, widths: FloatArray) -> LogValue:
        fits = some_subsets(self.design, flags_of([mask, 0], len(self.terms)))
        prior = ZellnerSiow.of(self.frame.n_used, np.asarray(widths)[..., None])
        log, error = prior.integrated(fits.sizes, fits.log_c)
        return LogValue(log[..., 0] - log[..., 1], error.sum(axis=-1) + self.design.rounding())

    def title(self) -> Message:
        return tr("Bayesian linear regression of {y}", y=self.frame.outcome)

    def prior(self) -> Message:
        return tr(
            "{slopes}; models ~ {models}",
            slopes=wording.prior(self.scale),
            models=self.model_prior.description,
        )

    def facts(self) -> Sequence[tuple[object, object]]:
        rows: list[tuple[object, object]] = [(tr("R² of all terms"), 1 - self.design.unexplained)]
        if self.frame.factors:
            rows.append((tr("categorical"), join(self.frame.factors)))
        return rows

    def fields(self) -> dict[str, object]:
        return {"r_squared": 1 - self.design.unexplained, "kept": list(self.kept)}

    def tables(self, space: ModelSpace) -> Sequence[Table]:
        if not isinstance(space, SampledModels) and space.size > _MOST_AVERAGED_UNASKED:
            return []
        average = self._average(space)
        names = list(average.combinations)
        rows = []
        for name in names[:_MOST_COEFFICIENTS_SHOWN]:
            mean, variance = average.distribution(name).moments()
            rows.append((LABELS.get(name, name), mean, variance**0.5))
        title = tr("Coefficients, averaged over models")
        table = Table(
            title, (tr("coefficient"), tr("mean"), Message("SD")), rows, abridges=POSTERIOR_SECTION
        )
        return [table.head(_MOST_COEFFICIENTS_SHOWN, total=len(names), rest=argument("posterior"))]

    def _fitted(self) -> FloatArray:
        return self.design.predict(self.frame, self.design.full_model_slopes())

    def diagnostic_plots(self) -> Mapping[str, PlotMaker]:
        return residual_plots(self.frame.observed, self._fitted)

    def background(self) -> Background:
        search = wording.LISTED if self.lattice.n_listed else wording.SAMPLED
        x_name = tr("least-squares fit of all terms")
        numbers, outcome = self.frame.numbers, self.frame.outcome
        predictors = {name: x.original() for name, x in numbers.items() if name != outcome}
        return Background(
            methods=join([wording.methods(self.prior()), search, *self.kept_sentences()], " "),
            references=wording.REFERENCES,
            code=self.code,
            observed=Scatter(x_name, outcome, self._fitted(), self.frame.observed, predictors),
            n_used=self.frame.n_used,
            n_dropped=self.frame.n_dropped,
        )
