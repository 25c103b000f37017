"""Meta-analysis, averaged over fixed and random effects."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.background import Background
from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.intervals import forest
from jeffreys.content.observed import Studies
from jeffreys.content.scale import Headline
from jeffreys.distributions import (
    Cauchy,
    Distribution,
    DistributionLike,
    InverseGamma,
    Mixture,
    Point,
    as_prior,
)
from jeffreys.errors import AccuracyError, InputError
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.model_family import ModelFamily, NamedModels
from jeffreys.evidence.model_space import Enumerated, ModelSpace
from jeffreys.evidence.sections import UNRESTRICTED
from jeffreys.kernels.hypotheses import Alternative, h1_range
from jeffreys.kernels.meta_models import Model
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.checks import as_floats, require, require_one_order
from jeffreys.pipeline.analysis import (
    SIGNS,
    InvalidCases,
    Layout,
    ModelComparison,
    Names,
    Provenance,
)
from jeffreys.pipeline.running import code_of
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.averaged import averaged_posterior
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import ALTERNATIVE, Kind, Option
from jeffreys.spec.registry import register
from jeffreys.spec.table_file import TableFile, numbers_of, row_names
from jeffreys.text import Message, argument, join, literature, tr
from jeffreys.text.code import Code

DEFAULT_PRIOR = Cauchy(0, math.sqrt(2) / 2)
DEFAULT_HETEROGENEITY = InverseGamma(1, 0.15)
_PRIOR = Option("prior", Kind.PRIOR, tr("The prior of the mean effect."), default=DEFAULT_PRIOR)
_HETEROGENEITY = Option(
    "heterogeneity",
    Kind.PRIOR,
    tr("The prior of tau, the standard deviation between studies."),
    default=DEFAULT_HETEROGENEITY,
)
# A model with a lower log probability adds nothing, and its tiny likelihood has few digits.
_NEGLIGIBLE = -700
_STATISTIC_LABELS = {"studies": tr("studies")}
_SYMBOLS = {"mu": Message("μ"), "tau": Message("τ")}
_LABELS = (tr("fixed H0"), tr("fixed H1"), tr("random H0"), tr("random H1"))


class Estimates(NamedTuple):
    """Studies on the last axis, NaN where there is none."""

    effects: FloatArray
    standard_errors: FloatArray


class MetaAnalysis(ModelComparison[Estimates]):
    """By group and study by study, its Bayes factor is that for including the mean effect."""

    name = "meta_analysis"
    options = (_PRIOR, _HETEROGENEITY, ALTERNATIVE)
    layouts = (Layout(("effects", "standard_errors"), positive=("standard_errors",)),)
    references = (literature.GRONAU_HECK_2021,)
    statistic_labels = _STATISTIC_LABELS
    needs_rows = True
    term = "effect"

    def __init__(
        self, prior: DistributionLike, heterogeneity: DistributionLike, alternative: Alternative
    ) -> None:
        ALTERNATIVE.require_choice(alternative)
        self.prior, self.alternative = _proper("prior", prior), alternative
        self.heterogeneity = _proper("heterogeneity", heterogeneity)
        self.mean_prior = self.prior.truncate(*h1_range(alternative))
        if self.heterogeneity.low < 0:
            raise InputError(
                tr(
                    "{name} is the prior of a standard deviation, but {tau!r} has mass below "
                    "zero. Add .truncate(low=0) to it.",
                    name=argument("heterogeneity"),
                    tau=self.heterogeneity,
                )
            )

    def statistics_of_rows(self, *columns: FloatArray) -> Estimates:
        missing = np.isnan(columns[0] + columns[1])
        return Estimates(*(np.where(missing, np.nan, column) for column in columns))

    def batch_shape(self, statistics: Estimates) -> tuple[int, ...]:
        return statistics.effects.shape[:-1]

    def shown(self, statistics: Estimates) -> dict[str, FloatArray]:
        return {"studies": np.sum(~np.isnan(statistics.effects), axis=-1)}

    def invalid_cases(self, statistics: Estimates) -> InvalidCases:
        yield (
            self.shown(statistics)["studies"] < 2,
            tr("A meta-analysis needs two studies or more."),
        )

    def observed(self, statistics: Estimates, names: Names) -> Studies:
        effects, errors = statistics
        used = np.flatnonzero(~np.isnan(effects + errors))
        labels = [names.levels[0][row] if names.levels else str(row + 1) for row in used]
        return Studies(labels, effects[used], errors[used])

    def compare(self, statistics: Estimates, provenance: Provenance) -> Comparison:
        effects, errors = statistics
        require("effects", effects, ~(np.abs(effects) > 1e50), tr("finite (under 1e50)"))
        usable = ~((errors < 1e-50) | (errors > 1e50))
        require("standard_errors", errors, usable, tr("positive and finite (from 1e-50 to 1e50)"))
        studies = self.observed(statistics, provenance.names)
        if not studies.labels:
            raise InputError(
                tr("No study has both an effect and a standard error. Give at least one.")
            )
        models = [
            Model(studies.effects, studies.standard_errors, mean, spread)
            for spread in (Point(0), self.heterogeneity)
            for mean in (Point(0), self.mean_prior)
        ]
        logs, errors = np.transpose([model.log_evidence() for model in models])
        if (
            not np.all(errors <= self.tolerance * np.maximum(1, np.abs(logs)))
            or np.isinf(logs).any()
        ):
            raise AccuracyError(
                tr(
                    "The evidence could not be computed to {tolerance:g}. Check that the effects, "
                    "their standard errors and the priors are in the same units.",
                    tolerance=self.tolerance,
                )
            )
        used = len(studies.labels)
        code = code_of(self, provenance, statistics) if provenance.function else None
        family = _Pooling(self, studies, len(effects) - used, models, code)
        return Comparison(
            Enumerated(logs, errors), family, self.computation, used, family.n_dropped
        )

    def title(self) -> Message:
        return tr("Bayesian meta-analysis")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        return Message("μ {sign} 0", sign=SIGNS[self.alternative]), Message("μ = 0")

    def prior_description(self) -> Message:
        mu, tau = self.mean_prior.description(), self.heterogeneity.description()
        return Message("μ ~ {mu}; τ ~ {tau}", mu=mu, tau=tau)

    def methods(self) -> Message:
        return tr(
            "Four models, equally probable before the data, were compared by quadrature: with and "
            "without a mean effect μ, and with and without a standard deviation τ between the "
            "studies (Gronau et al., 2021). The priors were {prior}.",
            prior=self.prior_description(),
        )


@dataclass(frozen=True, eq=False)
class _Pooling(NamedModels):
    """The four models: bit 0 of a mask is the mean effect, and bit 1 the heterogeneity."""

    analysis: MetaAnalysis
    studies: Studies
    n_dropped: int
    models: Sequence[Model]
    code: Code | None

    names = ("fixed H0", "fixed H1", "random H0", "random H1")
    terms = ("effect", "heterogeneity")

    def title(self) -> Message:
        return self.analysis.title()

    def label(self, mask: int) -> Message:
        return _LABELS[mask]

    def term_label(self, term: int) -> Message:
        return (self.analysis.hypotheses(Names())[0], tr("heterogeneity"))[term]

    def prior(self) -> Message:
        return self.analysis.prior_description()

    def background(self) -> Background:
        return Background(
            methods=self.analysis.methods(),
            references=self.analysis.references,
            code=self.code,
            observed=self.studies,
            n_used=len(self.studies.labels),
            n_dropped=self.n_dropped,
        )

    def posterior(self, space: ModelSpace) -> Posterior:
        masks = space.ranked(len(self.models))
        log_weights = space.log_probability(masks)
        log_weights = log_weights[log_weights > _NEGLIGIBLE]
        models = [self.models[mask] for mask in masks[: len(log_weights)]]
        fit = Fit(
            method="quadrature", evidence=space.log_mean_evidence(), background=self.background
        )
        marginal, draw = (
            partial(_marginal, models, log_weights),
            partial(_draw, models, log_weights),
        )
        return averaged_posterior(("mu", "tau"), fit, marginal, draw, _SYMBOLS)

    def unrestricted(self) -> tuple[ModelFamily, ModelSpace] | None:
        whole = self._two_sided
        return None if whole is None else (whole.family, whole.space)

    @cached_property
    def _two_sided(self) -> Comparison | None:
        whole = self.analysis.unrestricted()
        studies = Estimates(self.studies.effects, self.studies.standard_errors)
        return None if whole is None else whole.compare(studies, Provenance())

    def headline(self, space: ModelSpace) -> Headline:
        effect = tr("{effect}, averaged over the models", effect=self.term_label(0))
        return Headline(space.odds(0).log_bf, effect, Message("μ = 0"))

    def main_pair(self, space: ModelSpace) -> tuple[int, int]:
        """With and without an effect, under the best model's assumption about heterogeneity."""
        null = space.ranked(1)[0] & ~1
        return null | 1, null

    def plots(self, space: ModelSpace) -> Mapping[str, PlotMaker]:
        return {"forest": partial(self._forest, space)}

    def _forest(self, space: ModelSpace, *, level: float = 0.95) -> Plot:
        models = {tr("fixed effect"): "fixed H1", tr("random effects"): "random H1"}
        whole = self.unrestricted()
        family, space = whole or (self, space)
        pooled = {
            label: family.posterior(space.only(self.mask(model)))["mu"].law
            for label, model in models.items()
        }
        caption = tr(
            "Each study with its confidence interval. The diamonds are the posterior median and "
            "credible interval of the mean effect, given that there is one."
        )
        caption = caption if whole is None else join([caption, UNRESTRICTED], " ")
        return Plot(caption, forest(self.studies, pooled, level))

    def width(self) -> float | None:
        return self.models[-1].mu.width

    def log_bf_at(self, mask: int, widths: FloatArray) -> LogValue:
        model, null = self.models[mask], self.models[0].log_evidence()
        log, error = model.log_evidence_at(widths) if mask & 1 else model.log_evidence()
        everywhere = np.zeros(np.shape(widths))
        return LogValue(everywhere + log - null.log, everywhere + error + null.error)


def _marginal(models: Sequence[Model], log_weights: FloatArray, name: str) -> Distribution:
    parts = [model.mu_distribution if name == "mu" else model.tau_distribution for model in models]
    return Mixture.from_logs(parts, log_weights)


def _draw(
    models: Sequence[Model], log_weights: FloatArray, size: int, rng: np.random.Generator
) -> dict[str, FloatArray]:
    weights, draws = np.exp(log_weights), np.empty((2, size))
    chosen = rng.choice(len(models), size, p=weights / weights.sum())
    for index in np.unique(chosen):
        draws[:, chosen == index] = models[index].draw(int(np.sum(chosen == index)), rng)
    return {"mu": draws[0], "tau": draws[1]}


def _proper(name: str, given: DistributionLike) -> Distribution:
    distribution = as_prior(given, name)
    if distribution.shape or not distribution.proper:
        raise InputError(
            tr(
                "{name} must be one proper prior, but is {distribution!r}.",
                name=argument(name),
                distribution=distribution,
            )
        )
    return distribution


def meta_analysis(
    effects: ArrayLike,
    standard_errors: ArrayLike,
    *,
    prior: DistributionLike = DEFAULT_PRIOR,
    heterogeneity: DistributionLike = DEFAULT_HETEROGENEITY,
    alternative: Alternative = "two-sided",
    labels: Iterable[object] | None = None,
) -> Comparison:
    """Taken together, do these studies show an effect, and do they differ?

    Parameters
    ----------
    effects, standard_errors
        Each study's estimate and its standard error. A study that lacks one is left out.
    prior
        Of the mean effect μ. The default, Cauchy(0, √2/2), suits standardised mean differences.
    heterogeneity
        The prior of τ, the standard deviation of the true effects between studies.
        By default InverseGamma(1, 0.15).
    alternative
        `"greater"` or `"less"` cuts the prior of μ at zero.
    labels
        The studies' names, for the forest plot.

    Returns
    -------
    Comparison
        Of the models `"fixed H0"`, `"fixed H1"`, `"random H0"` and `"random H1"`, with the terms
        `"effect"` and `"heterogeneity"`. Its `posterior` has `"mu"` and `"tau"`.
    """
    analysis = MetaAnalysis(prior, heterogeneity, alternative)
    values = np.array(as_floats("effects", effects), ndmin=1)
    errors = as_floats("standard_errors", standard_errors)
    errors = errors.copy() if errors.ndim else np.full(values.shape, errors)
    if values.ndim != 1 or values.shape != errors.shape:
        raise InputError(
            tr(
                "{effects} and {errors} must be lists of equal length, one number for each study, "
                "but have shapes {shape} and {other}.",
                effects=argument("effects"),
                errors=argument("standard_errors"),
                shape=values.shape,
                other=errors.shape,
            )
        )
    require_one_order({"effects": effects, "standard_errors": standard_errors, "labels": labels})
    provenance = Provenance(meta_analysis)
    if labels is not None:
        names = [str(name) for name in labels] if isinstance(labels, Iterable) else []
        if isinstance(labels, str) or len(names) != len(values):
            raise InputError(
                tr(
                    "labels must be a list with a name for each of the {count} studies.",
                    count=len(values),
                )
            )
        provenance = Provenance(meta_analysis, (), {"labels": names}, Names(levels=(tuple(names),)))
    return analysis.compare(Estimates(values, errors), provenance)


def _on_table(file: TableFile, arguments: Arguments) -> Result:
    wanted, label = arguments.names("effects", "standard_errors"), arguments.text("label")
    columns = file.load(numbers=wanted, others=arguments.names("label"))
    labels = row_names(columns, label) if label else None
    return arguments.apply(
        meta_analysis, MetaAnalysis.options, *numbers_of(columns, wanted), labels=labels
    )


register(
    StandardTest(
        name=MetaAnalysis.name,
        title=tr("Meta-analysis"),
        question=tr("Is there an effect across studies, and do they differ?"),
        function=meta_analysis,
        analysis=MetaAnalysis,
        model=MetaAnalysis.options,
        columns=(
            Option("effects", Kind.COLUMN, tr("The studies' estimates."), required=True),
            Option("standard_errors", Kind.COLUMN, tr("Their standard errors."), required=True),
            Option("label", Kind.COLUMN, tr("The studies' names, for the forest plot.")),
        ),
        on_table=_on_table,
        summary=(
            Option("effects", Kind.NUMBERS, tr("The studies' estimates."), required=True),
            Option("standard_errors", Kind.NUMBERS, tr("Their standard errors."), required=True),
        ),
        on_summary=meta_analysis,
        examples=(
            "meta-analysis --effects 0.4 0.1 0.35 --standard-errors 0.15 0.2 0.1",
            "meta-analysis examples/studies.csv --effects effect --standard-errors se --label "
            "study",
            "robustness meta-analysis examples/studies.csv --effects effect --standard-errors se",
            "sequential meta-analysis examples/studies.csv --effects effect --standard-errors se",
        ),
    )
)
