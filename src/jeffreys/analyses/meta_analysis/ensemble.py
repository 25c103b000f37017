"""The models of a meta-analysis, and their evidence.

A model is a mask. Its low bits are the terms: the effect, the heterogeneity, the bias if there are
models of it, and each moderator. Above those stands the number of its variant of bias.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.analyses.meta_analysis.measures import Measure, stabilised, unstabilised
from jeffreys.analyses.meta_analysis.reported import df_and_size
from jeffreys.analyses.meta_analysis.sample import Moderator, Sample
from jeffreys.analyses.meta_analysis.settings import Settings
from jeffreys.distributions import Point
from jeffreys.errors import AccuracyError, InputError
from jeffreys.evidence.model_space import Enumerated, Masks, Odds
from jeffreys.kernels.meta.grid import GridModel
from jeffreys.kernels.meta.model import Model
from jeffreys.kernels.meta.normal import NormalEstimates, NormalModel
from jeffreys.kernels.meta.regression import Regression, SmallStudies
from jeffreys.kernels.meta.sampled import SampledModel
from jeffreys.kernels.meta.selection import Selection, WeightFunction
from jeffreys.kernels.meta.t_values import TValues
from jeffreys.numerics.arrays import DEFAULT_RTOL, FloatArray, LogValue, floats
from jeffreys.numerics.special import log_sum_exp
from jeffreys.text import argument, option, tr

EFFECT, HETEROGENEITY, BIAS = 1, 2, 4
BIAS_TOLERANCE = 1e-4
# The standard error that is promised for each inclusion Bayes factor, where models are sampled.
STANDARD_ERROR = 3e-3
# Each moderator doubles the models. These are the limits without and with models of bias.
_MOST_MODERATORS = (8, 5)
_MOST_POINTS, _POINTS_PER_SHARE = 2**13, 2**11
_ZERO = Point(0)


class Variant(NamedTuple):
    """A model of publication bias, and its prior probability (Bartoš et al. 2023).

    It has a weight function; or a regression on this `power` of the standard errors, whose
    coefficient has a half-Cauchy prior of this `scale` for standardised mean differences.
    """

    name: str
    probability: float
    steps: WeightFunction | None = None
    power: int = 0
    scale: float = 0.0

    def scale_in(self, units: Measure) -> float:
        return float(self.scale * units.scale ** (1 - self.power))


def _selection(sides: int, *cuts: float) -> Variant:
    name = " ".join(["one-sided" if sides == 1 else "two-sided", *map(str, cuts)])
    return Variant(name, 1 / 24, WeightFunction(sides, cuts))


VARIANTS = (
    _selection(2, 0.05),
    _selection(2, 0.05, 0.1),
    _selection(1, 0.05),
    _selection(1, 0.025, 0.05),
    _selection(1, 0.05, 0.5),
    _selection(1, 0.025, 0.05, 0.5),
    Variant("PET", 1 / 8, power=1, scale=1.0),
    Variant("PEESE", 1 / 8, power=2, scale=5.0),
)


class Space(Enumerated):
    """No term contains another, so the matched models are all the models."""

    def odds(self, term: int, higher: int | None = None) -> Odds:
        return super().odds(term)

    def among(self, masks: list[int]) -> "Space":
        log, error = self.log_evidence(masks)
        return replace(self, values=log, errors=error, masks=np.array(masks))


@dataclass(frozen=True, eq=False)
class Ensemble:
    settings: Settings
    sample: Sample
    _odds_by_width: dict[float, Odds] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        settings, sample = self.settings, self.sample
        if len(sample.moderators) > (limit := _MOST_MODERATORS[bool(settings.bias)]):
            raise InputError(
                tr(
                    "Each moderator doubles the number of models, so the limit here is {limit} "
                    "moderators. Leave some out.",
                    limit=limit,
                )
            )
        if settings.bias:
            self._require_correctable()

    def _require_correctable(self) -> None:
        settings, sample = self.settings, self.sample
        if sample.clusters is not None:
            raise InputError(
                tr(
                    "The models of publication bias need independent studies. Leave out {bias}, or "
                    "give one effect for each cluster and leave out {cluster}.",
                    bias=argument("bias"),
                    cluster=argument("cluster"),
                )
            )
        median = float(np.median(sample.studies.effects))
        noise = np.median(sample.studies.standard_errors) / math.sqrt(sample.size)
        if settings.direction is None and median < -noise:
            raise InputError(
                tr(
                    "The median effect is negative ({median:.3g}). Which effects were more likely "
                    "to be published? Say {negative} or {positive}.",
                    median=median,
                    negative=option("direction", "negative"),
                    positive=option("direction", "positive"),
                )
            )
        priors = (settings.mu, settings.tau)
        if self.sampled and any(p.atoms.values.size > (not p.has_density) for p in priors):
            raise InputError(
                tr(
                    "With moderators and models of publication bias, each prior must be continuous "
                    "or a single value.",
                )
            )

    @cached_property
    def terms(self) -> tuple[str, ...]:
        bias = ["bias"] if self.settings.bias else []
        return ("effect", "heterogeneity", *bias, *(one.name for one in self.sample.moderators))

    @cached_property
    def masks(self) -> list[int]:
        bits = len(self.terms)
        every = range((len(VARIANTS) if self.settings.bias else 1) << bits)
        return [mask for mask in every if mask & BIAS or not mask >> bits]

    @property
    def sampled(self) -> bool:
        return bool(self.settings.bias and self.sample.moderators)

    @property
    def plain(self) -> bool:
        """Whether μ and τ are the only parameters."""
        return len(self.terms) == 2 and self.sample.clusters is None

    @property
    def exact_t(self) -> bool:
        return self.plain and "t" in self.settings.form.roles

    @property
    def stabilised(self) -> bool:
        """Whether the models are fitted to 2 asinh(d / 2)."""
        return self.settings.measure == "d" and not self.exact_t

    def as_given(self, effects: FloatArray) -> FloatArray:
        """Effects on the scale of the models, on that of the studies."""
        return unstabilised(effects) if self.stabilised else effects

    @cached_property
    def estimates(self) -> tuple[FloatArray, FloatArray]:
        """The effects and the standard errors that the models are fitted to."""
        given = self.sample.studies.effects, self.sample.studies.standard_errors
        return stabilised(*given) if self.stabilised else given

    def variant(self, mask: int) -> Variant | None:
        return VARIANTS[mask >> len(self.terms)] if self.settings.bias and mask & BIAS else None

    def moderators(self, mask: int) -> list[Moderator]:
        first = len(self.terms) - len(self.sample.moderators)
        return [one for bit, one in enumerate(self.sample.moderators, first) if mask >> bit & 1]

    def small_studies(self, variant: Variant) -> SmallStudies:
        scale = variant.scale_in(self.settings.units)
        return SmallStudies(self.settings.sign * self.estimates[1] ** variant.power, scale)

    @cached_property
    def _selections(self) -> dict[WeightFunction, Selection]:
        critical, sign = self.settings.units.critical, self.settings.sign
        steps = (variant.steps for variant in VARIANTS if variant.steps)
        return {one: Selection(*self.estimates, one, critical, sign) for one in steps}

    def _model(self, mask: int) -> Model:
        settings, sample, variant = self.settings, self.sample, self.variant(mask)
        mu = settings.mu if mask & EFFECT else _ZERO
        tau = settings.tau if mask & HETEROGENEITY else _ZERO
        blocks = [settings.slope * one.columns for one in self.moderators(mask)]
        columns = np.hstack([np.empty((sample.size, 0)), *blocks])
        # An inclusion Bayes factor has the errors of two sets of models.
        tolerance = (BIAS_TOLERANCE if variant or self.sampled else DEFAULT_RTOL) / 2
        if variant and variant.steps:
            selection = self._selections[variant.steps]
            if blocks:
                return SampledModel(mu, tau, selection, columns, seed=mask)
            return GridModel(mu, tau, selection, tolerance)
        if self.exact_t:
            t, *sizes = sample.reported
            return GridModel(mu, tau, TValues(*self.estimates, t, *df_and_size(*sizes)), tolerance)
        clusters = sample.clusters if mask & HETEROGENEITY else None
        if variant or blocks or clusters is not None:
            small = self.small_studies(variant) if variant else None
            regression = Regression(*self.estimates, columns, clusters, small)
            return GridModel(mu, tau, regression, tolerance)
        return NormalModel(mu, tau, NormalEstimates(*self.estimates), BIAS_TOLERANCE)

    def log_weight(self, masks: Masks) -> FloatArray:
        variants = map(self.variant, masks.tolist())
        return floats(np.log([one.probability if one else 1 / 2 for one in variants]))

    @cached_property
    def models(self) -> dict[int, Model]:
        models = [self._model(mask) for mask in self.masks]
        while self.sampled and (chosen := self._too_noisy(models)):
            for index, model in chosen.items():
                models[index] = model.refined()
        return dict(zip(self.masks, models, strict=True))

    def _too_noisy(self, models: Sequence[Model]) -> dict[int, SampledModel]:
        """The sampled models that need more points for the sake of an inclusion Bayes factor."""
        logs, errors = np.transpose([model.log_evidence for model in models])
        masks = np.array(self.masks)
        weights, chosen = logs + self.log_weight(masks), np.zeros(len(masks), bool)
        points = np.array([m.points if isinstance(m, SampledModel) else np.inf for m in models])
        for bit in range(len(self.terms)):
            holds = masks >> bit & 1 == 1
            totals = np.where(holds, log_sum_exp(weights[holds]), log_sum_exp(weights[~holds]))
            shares = np.exp(weights - totals)
            variances = (shares * errors) ** 2
            # A small sample may miss a tail, and then understates its own error.
            chosen |= points < _POINTS_PER_SHARE * np.sqrt(shares)
            # The margin is for the noise in the standard errors themselves.
            if variances.sum() > (0.7 * STANDARD_ERROR) ** 2:
                chosen |= variances > variances.max() / 4
        chosen |= errors > 0.05
        return {
            index: model
            for index, model in enumerate(models)
            if chosen[index] and isinstance(model, SampledModel) and model.points < _MOST_POINTS
        }

    @cached_property
    def space(self) -> Space:
        logs, errors = np.transpose([model.log_evidence for model in self.models.values()])
        space = Space(logs, errors, np.array(self.masks), self.log_weight, self.sampled)
        if self.sampled:
            tolerance = STANDARD_ERROR
            accurate = all(space.odds(bit).error <= tolerance for bit in range(len(self.terms)))
        else:
            tolerance = BIAS_TOLERANCE if self.settings.bias else DEFAULT_RTOL
            accurate = bool(np.all(errors <= tolerance * np.maximum(1, np.abs(logs))))
        if not accurate or not np.isfinite(logs).all():
            raise AccuracyError(
                tr(
                    "The evidence could not be computed to {tolerance:g}. Check that the effects, "
                    "their standard errors and the priors are in the same units.",
                    tolerance=tolerance,
                )
            )
        return space

    def log_evidence_at(self, mask: int, width: float) -> LogValue:
        """That of one model, with the prior of μ at another width."""
        model = self.models[mask]
        return (model.with_width(width) if mask & EFFECT else model).log_evidence

    def effect_odds_at(self, width: float) -> Odds:
        """The odds of an effect, over all models, with the prior of μ at another width."""
        if width not in self._odds_by_width:
            logs, errors = np.transpose([self.log_evidence_at(mask, width) for mask in self.masks])
            self._odds_by_width[width] = replace(self.space, values=logs, errors=errors).odds(0)
        return self._odds_by_width[width]
