"""The models of a meta-analysis as a comparison, with its check for publication bias."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from jeffreys.analyses.meta_analysis import displays, wording
from jeffreys.analyses.meta_analysis.ensemble import EFFECT, HETEROGENEITY, STANDARD_ERROR, Ensemble
from jeffreys.analyses.meta_analysis.estimates import Estimates
from jeffreys.analyses.meta_analysis.settings import Settings
from jeffreys.content.background import Background
from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.intervals import central_probabilities
from jeffreys.content.scale import Headline
from jeffreys.content.table import Table
from jeffreys.evidence.checks import Check
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.hypothesis_pair import HypothesisPair
from jeffreys.evidence.model_family import ModelFamily, NamedModels
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.evidence.sections import UNRESTRICTED
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.dyadic import interpolate
from jeffreys.posteriors.averaged import averaged_posterior
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.text import Message, join, tr
from jeffreys.text.code import Code
from jeffreys.text.option_names import follow_up

# With moderators, printing runs the check up to this many studies × subsets of the moderators.
_QUICK_WITH_MODERATORS = 1000
# The error allowed in ln BF over the prior's widths, where μ and τ are the only parameters.
_FINE_CURVE = 1e-4


@dataclass(frozen=True, eq=False)
class Pooling(NamedModels):
    ensemble: Ensemble
    code: Code | None = None

    def __post_init__(self) -> None:
        masks = self.ensemble.masks
        vars(self).update(
            terms=self.ensemble.terms,
            names=[wording.model_name(self.ensemble, mask) for mask in masks],
        )

    @property
    def method(self) -> str:
        return "monte-carlo" if self.ensemble.sampled else "quadrature"

    def comparison(self) -> Comparison:
        sample = self.ensemble.sample
        return Comparison(self.ensemble.space, self, self.method, sample.size, sample.n_dropped)

    def title(self) -> Message:
        return wording.TITLE

    def name(self, mask: int) -> str:
        return wording.model_name(self.ensemble, mask)

    def mask(self, model: str) -> int:
        return self.ensemble.masks[super().mask(model)]

    def label(self, mask: int) -> Message:
        return wording.model_label(self.ensemble, mask)

    def term_label(self, term: int) -> Message | str:
        effect, name = self.ensemble.settings.hypotheses()[0], self.terms[term]
        words = {"effect": effect, "heterogeneity": tr("heterogeneity"), "bias": wording.BIAS}
        return words.get(name, name)

    @property
    def _structure(self) -> dict[str, bool]:
        sample = self.ensemble.sample
        return {"moderators": bool(sample.moderators), "clusters": sample.clusters is not None}

    def prior(self) -> Message:
        return wording.priors(self.ensemble.settings, **self._structure)

    def facts(self) -> Sequence[tuple[object, object]]:
        unchecked = tr("not checked yet; see {checks}", checks=follow_up("checks"))
        slow = [(wording.BIAS, unchecked) for check in self.checks() if not check.quick]
        return [*wording.facts(self.ensemble), *slow]

    def background(self) -> Background:
        sample = self.ensemble.sample
        return Background(
            methods=wording.methods(self.ensemble, self.prior()),
            references=wording.references(self.ensemble.settings, **self._structure),
            code=self.code,
            observed=sample.studies,
            n_used=sample.size,
            n_dropped=sample.n_dropped,
        )

    @cached_property
    def _averaged(self) -> Estimates:
        return Estimates(self.ensemble, self.ensemble.space)

    def posterior(self, space: ModelSpace) -> Posterior:
        whole = space is self.ensemble.space
        estimates = self._averaged if whole else Estimates(self.ensemble, space)
        drawn = len(estimates.names) > 2
        fit = Fit(
            method=self.method,
            evidence=space.log_mean_evidence(),
            background=self.background,
            diagnostics={"effective_draws": estimates.effective_draws} if drawn else {},
        )
        return averaged_posterior(
            estimates.names, fit, estimates.marginal, estimates.draw, displays.SYMBOLS
        )

    @cached_property
    def two_sided(self) -> "Pooling | None":
        settings = self.ensemble.settings
        if settings.alternative == "two-sided":
            return None
        return Pooling(Ensemble(replace(settings, alternative="two-sided"), self.ensemble.sample))

    def unrestricted(self) -> tuple[ModelFamily, ModelSpace] | None:
        return (self.two_sided, self.two_sided.ensemble.space) if self.two_sided else None

    @property
    def _shown(self) -> Estimates:
        """The estimates of the tables and the plots, under two-sided priors."""
        return (self.two_sided or self)._averaged

    def headline(self, space: ModelSpace) -> Headline:
        effect = tr("{effect}, averaged over the models", effect=self.term_label(0))
        odds = space.odds(0)
        return Headline(odds.log_bf, effect, Message("μ = 0"), odds.error)

    def averaged_factor(self) -> BayesFactor:
        odds, sample = self.ensemble.space.odds(0), self.ensemble.sample
        return BayesFactor(
            odds.log_bf, odds.error, self.method, _Effect(self), sample.size, sample.n_dropped
        )

    def sentences(self, space: ModelSpace) -> Sequence[Message]:
        settings = self.ensemble.settings
        summary = self._shown.summary("mu", central_probabilities(0.95)[::2])
        return [
            *([wording.direction_sentence(settings)] if settings.bias else []),
            *wording.estimate_sentences(self.ensemble, summary),
            *([UNRESTRICTED] if self.two_sided else []),
        ]

    def tables(self, space: ModelSpace) -> Sequence[Table]:
        estimates = displays.estimates_table(self._shown, [UNRESTRICTED] if self.two_sided else [])
        bias = [displays.bias_table(self._shown)] if self.ensemble.settings.bias else []
        return [estimates, *bias]

    def fields(self) -> Mapping[str, object]:
        return {"measure": wording.measure_label(self.ensemble).render(), **self._fields}

    @cached_property
    def _fields(self) -> dict[str, object]:
        return displays.fields(self._shown)

    def plots(self, space: ModelSpace) -> Mapping[str, PlotMaker]:
        plots: dict[str, PlotMaker] = {"forest": self._forest, "funnel": self._funnel}
        return plots | ({"weights": self._weights} if self.ensemble.settings.bias else {})

    def _funnel(self, *, level: float = 0.95) -> Plot:
        return displays.funnel_plot(self._shown, level=level)

    def _weights(self, *, level: float = 0.95) -> Plot:
        return displays.weights_plot(self._shown, level=level)

    def _forest(self, *, level: float = 0.95) -> Plot:
        ensemble = self._shown.ensemble
        present = [mask for mask in ensemble.masks if mask & EFFECT]
        unadjusted = [mask for mask in present if not ensemble.variant(mask)]
        rows = {
            tr("fixed effect"): [mask for mask in unadjusted if not mask & HETEROGENEITY],
            tr("random effects"): [mask for mask in unadjusted if mask & HETEROGENEITY],
        }
        if ensemble.settings.bias:
            rows[tr("adjusted for bias")] = present
        pooled = {
            label: Estimates(ensemble, ensemble.space.among(masks)).marginal("mu")
            for label, masks in rows.items()
        }
        plot = displays.forest_plot(self._shown, pooled, level)
        return (
            replace(plot, caption=join([plot.caption, UNRESTRICTED], " "))
            if self.two_sided
            else plot
        )

    def width(self) -> float | None:
        return self.ensemble.settings.mu.width

    def log_bf_at(self, mask: int, widths: FloatArray) -> LogValue:
        null = self.ensemble.models[0].log_evidence
        found = [self.ensemble.log_evidence_at(mask, width) for width in np.ravel(widths)]
        log, error = np.transpose(found).reshape(2, *np.shape(widths))
        return LogValue(log - null.log, error + null.error)

    def checks(self, space: ModelSpace | None = None) -> Sequence[Check]:
        settings, sample = self.ensemble.settings, self.ensemble.sample
        if settings.bias or sample.clusters is not None:
            return ()
        by_median = "negative" if np.median(sample.studies.effects) < 0 else "positive"
        adjusted = replace(settings, bias="psma", direction=settings.direction or by_median)
        work = sample.size << len(sample.moderators)
        quick = sample.size > 1 and (not sample.moderators or work <= _QUICK_WITH_MODERATORS)
        label = wording.selection_label(adjusted)
        return [Check("publication bias", label, partial(self._effect_under, adjusted), quick)]

    def _effect_under(self, settings: Settings) -> BayesFactor:
        code = self.code and Code(f"{self.code.source}.checks()['publication bias']")
        return Pooling(Ensemble(settings, self.ensemble.sample), code).averaged_factor()


@dataclass(frozen=True)
class _Effect(HypothesisPair):
    """The models with an effect, against those without one."""

    family: Pooling

    def title(self) -> Message:
        return self.family.title()

    def hypotheses(self) -> tuple[Message, Message]:
        return self.family.ensemble.settings.hypotheses()

    def prior(self) -> Message:
        return self.family.prior()

    def posterior(self) -> Posterior:
        return self.family.posterior(self.family.ensemble.space.holding(0))

    def unrestricted(self) -> HypothesisPair | None:
        return _Effect(self.family.two_sided) if self.family.two_sided else None

    def background(self) -> Background:
        return self.family.background()

    def width(self) -> float | None:
        return self.family.width()

    def width_name(self) -> Message:
        return self.family.width_name()

    def log_bf_at(self, widths: FloatArray) -> LogValue:
        """The log inclusion Bayes factor of the effect, interpolated between few widths."""
        tolerance = _FINE_CURVE if self.family.ensemble.plain else STANDARD_ERROR
        return interpolate(self._after_doublings, np.log2(widths / (self.width() or 1)), tolerance)

    def _after_doublings(self, doublings: float) -> LogValue:
        odds = self.family.ensemble.effect_odds_at((self.width() or 1) * 2**doublings)
        return LogValue(odds.log_bf, odds.error)
