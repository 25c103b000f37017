"""The t-test of two groups with unequal variances or heavy tails, and averaged over such models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.analyses.ttest.checks import HEAVY_TAILS, UNEQUAL_VARIANCES, t_test_checks
from jeffreys.analyses.ttest.error_models import ErrorModel, Fits, fit_models
from jeffreys.analyses.ttest.sentence import Design, TTestSentence
from jeffreys.content.background import Background
from jeffreys.content.scale import Headline
from jeffreys.content.table import Table
from jeffreys.data.tally import Tally
from jeffreys.distributions import Beta, Distribution, DistributionLike, Mixture, Point
from jeffreys.distributions.derived import DistributionArray
from jeffreys.distributions.updating import posterior_distribution
from jeffreys.errors import InputError
from jeffreys.evidence import comparison_wording
from jeffreys.evidence.checks import Check
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.model_family import ModelFamily
from jeffreys.evidence.model_space import Enumerated, ModelSpace
from jeffreys.kernels import heavy_tails
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.kernels.two_variances import MEANS_PAPER, TwoGroups
from jeffreys.numerics.arrays import FloatArray, LogValue, floats
from jeffreys.numerics.checks import common_shape
from jeffreys.pipeline.analysis import InvalidCases, Names, Provenance, with_values
from jeffreys.pipeline.effect_hypotheses import EffectHypotheses
from jeffreys.pipeline.location_test import LocationTest
from jeffreys.pipeline.running import AppliedAnalysis
from jeffreys.pipeline.spreads import beta_prior, invalid_spreads, sd_of
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec.options import WITH_FILE, Kind, Option
from jeffreys.text import Message, argument, join, literature, option, tr
from jeffreys.text.code import Code

Variances = Literal["equal", "unequal", "averaged"]
Errors = Literal["normal", "t", "averaged"]

DEFAULT_SHARE = Beta(1, 1)
VARIANCES = Option(
    "variances",
    Kind.CHOICE,
    tr("Whether two groups have one variance; averaged weighs both models by the data."),
    default="equal",
    choices=("equal", "unequal", "averaged"),
    unplanned=("unequal", "averaged"),
)
ERRORS = Option(
    "errors",
    Kind.CHOICE,
    tr("t allows for outliers in two groups; averaged weighs both models by the data."),
    default="normal",
    choices=("normal", "t", "averaged"),
    needs=WITH_FILE,
)
SHARE = Option(
    "precision_share",
    Kind.PRIOR,
    tr("The beta prior of the first group's share of the precision."),
    default=DEFAULT_SHARE,
    needs=("variances",),
    only_for=("variances", ("unequal", "averaged")),
)
# Whether each choice's models have unequal variances, or heavy tails.
_CHOICES = {
    **dict.fromkeys(["equal", "normal"], (False,)),
    **dict.fromkeys(["unequal", "t"], (True,)),
    "averaged": (False, True),
}


class GroupValues(NamedTuple):
    """The summaries of `TwoGroups`, and each group's values on a last axis, padded with NaN."""

    difference: FloatArray
    sd1: FloatArray
    sd2: FloatArray
    n1: FloatArray
    n2: FloatArray
    x: FloatArray
    y: FloatArray


Statistics = TwoGroups | GroupValues


def needs_two_groups() -> InputError:
    return InputError(
        tr(
            "{variances} and {errors} need two independent groups, and not only their t. For one "
            "sample or for pairs, the rank test allows for outliers.",
            variances=option("variances"),
            errors=option("errors"),
        )
    )


class AveragedFactor(BayesFactor):
    """The inclusion Bayes factor of the effect, over the models of the variances and the errors."""

    @cached_property
    def comparison(self) -> Comparison:
        """All the models. Its terms are `"effect"`, `"variances"` and `"outliers"`, if averaged."""
        if np.ndim(self.log_bf10) or np.isnan(self.log_bf10):
            raise InputError(
                tr("Only a single test with an answer has a comparison of its models.")
            )
        pair = self.pair
        assert isinstance(pair, AppliedAnalysis) and isinstance(pair.analysis, RobustTTest)
        family = _Models(pair.analysis, pair, pair.analysis.fits(pair.values)[0])
        logs, errors = family.fits.by_model()
        found = Comparison(
            Enumerated(logs, errors), family, self.method, self.n_used, self.n_dropped
        )
        return found.with_notices(*self.origin.notices)

    def tables(self) -> Sequence[Table]:
        pair = self.pair
        assert isinstance(pair, AppliedAnalysis) and isinstance(pair.analysis, RobustTTest)
        if len(pair.analysis.models) == 1 or np.ndim(self.log_bf10) or np.isnan(self.log_bf10):
            return super().tables()
        found = self.comparison
        return [
            *super().tables(),
            comparison_wording.effects_table(found.family, found.effect_rows()),
        ]


class RobustTTest(LocationTest[Statistics]):
    name = "ttest"
    options = (*LocationTest.options, VARIANCES, ERRORS, SHARE)
    references = (literature.ROUDER_2009, MEANS_PAPER)
    result_type = AveragedFactor
    symmetric_options = (VARIANCES.name, ERRORS.name)
    statistic_labels = {  # noqa: RUF012
        "difference": tr("difference"),
        "sd1": Message("SD1"),
        "sd2": Message("SD2"),
    }

    def __init__(
        self,
        paired: bool,
        mu: ArrayLike,
        prior: DistributionLike,
        null: ArrayLike,
        alternative: Alternative,
        variances: Variances,
        errors: Errors,
        precision_share: DistributionLike,
    ) -> None:
        super().__init__(paired, mu, prior, null, alternative)
        VARIANCES.require_choice(variances)
        ERRORS.require_choice(errors)
        self.variances, self.errors = variances, errors
        self.precision_share = share = beta_prior(precision_share, SHARE.name)
        if share.shape:
            raise InputError(
                tr(
                    "{name} must be one value here, but is a batch. Loop over it.",
                    name=argument(SHARE.name),
                )
            )
        if variances == "equal" and not share.a == share.b == 1:
            raise InputError(
                tr(
                    "{share} has no effect with equal variances. Add {unequal}.",
                    share=argument(SHARE.name),
                    unequal=option("variances", "unequal"),
                )
            )
        if paired:
            raise needs_two_groups()
        self.models = [
            ErrorModel((float(share.a), float(share.b)) if unequal else None, heavy)
            for heavy in _CHOICES[errors]
            for unequal in _CHOICES[variances]
        ]
        self.needs_rows = errors != "normal"
        if self.needs_rows:
            self.tolerance = 0.01

    def statistics(self, tally: Tally) -> Statistics:
        if not tally.labels:
            raise needs_two_groups()
        return self._summaries(tally.arm(0), tally.arm(1))

    def statistics_of_rows(self, *columns: FloatArray) -> Statistics:
        groups = (np.where(group == i, columns[0], np.nan) for group in columns[1:] for i in (0, 1))
        return self.statistics_of_samples(list(groups))

    @np.errstate(all="ignore")
    def statistics_of_samples(self, samples: Sequence[FloatArray]) -> Statistics:
        if len(samples) != 2:
            raise needs_two_groups()
        summaries = self._summaries(*map(Tally.of, samples))
        if not self.needs_rows:
            return summaries
        both = samples[0] - self.mu[..., None], samples[1]
        x, y = (np.broadcast_to(v, (*summaries.n1.shape, v.shape[-1])) for v in both)
        return GroupValues(*summaries, x, y)

    def _summaries(self, first: Tally, second: Tally) -> TwoGroups:
        difference = first.excess(second)
        common_shape(mu=self.mu, difference=difference)
        parts = difference - self.mu, sd_of(first), sd_of(second), first.count, second.count
        return TwoGroups(*(part[()] for part in np.broadcast_arrays(*parts)))

    def n_used(self, statistics: Statistics) -> FloatArray:
        return statistics.n1 + statistics.n2

    def shown(self, statistics: Statistics) -> dict[str, FloatArray]:
        return dict(zip(TwoGroups._fields, statistics, strict=False))

    def invalid_cases(self, statistics: Statistics) -> InvalidCases:
        difference, sd1, sd2, n1, n2 = statistics[:5]
        yield from invalid_spreads(sd1, n1, sd2, n2)
        yield (
            ~(abs(difference) / 1e50 <= np.minimum(sd1, sd2)) & (sd1 > 0) & (sd2 > 0),
            tr("The difference of the means is missing, or beyond 1e50 standard deviations."),
        )
        if isinstance(statistics, GroupValues):
            tied = np.vectorize(heavy_tails.too_tied, [bool], signature="(n)->()")
            yield (
                tied(statistics.x) | tied(statistics.y),
                tr(
                    "Over two thirds of a group have one value, which t errors cannot model. Use "
                    "the rank test."
                ),
            )

    def fits(self, statistics: Statistics, priors: Sequence[Distribution] = ()) -> list[Fits]:
        """The models of one problem, under each of these priors or else the test's own."""
        effects = [EffectHypotheses(prior, self.null, self.alternative) for prior in priors]
        groups = TwoGroups(*statistics[:5])
        return fit_models(self.models, groups, statistics[5:], effects or [self.effect])

    def log_bf(self, statistics: Statistics) -> LogValue:
        problems, priors = self.prior.paired_with(statistics.n1)
        found = np.empty((problems.size, 2))
        order = np.argsort(problems, axis=None).reshape(max(statistics.n1.size, 1), -1)
        for problem, own in enumerate(order if problems.size else []):
            some = [self.prior.take(i) for i in priors.flat[own]] if self.prior.shape else []
            found[own] = [fits.log_bf() for fits in self.fits(_element(statistics, problem), some)]
        return LogValue(*(part.reshape(problems.shape)[()] for part in found.T))

    def posterior(self, statistics: Statistics, names: Names) -> Posterior:
        shape = self.prior.paired_with(statistics.n1)[0].shape
        found = DistributionArray.of(partial(self._posterior_at, statistics), shape)
        fit = Fit(method="quadrature", prior=self.effect.under_h1())
        return Marginal(found, "delta", fit, self._symbol(names))

    def _posterior_at(self, statistics: Statistics, index: int) -> Distribution:
        problem, prior = (
            positions.flat[index] for positions in self.prior.paired_with(statistics.n1)
        )
        (fits,) = self.fits(_element(statistics, int(problem)), [self.prior.take(prior)])
        return posterior_distribution(fits.effect.under_h1(), fits.likelihood())

    def checks(self, statistics: Statistics, provenance: Provenance) -> Sequence[Check]:
        return t_test_checks(self, provenance)

    def sentence(
        self,
        statistics: Statistics,
        provenance: Provenance,
        log_bf: float,
        posterior: Callable[[], Posterior],
    ) -> Message | None:
        design = Design.of(provenance, (statistics.n1, statistics.n2))
        difference, priors = float(statistics.difference), self._other_priors()
        found = TTestSentence(design, difference, None, float(self.mu), self.effect, priors)
        return found.message(log_bf, posterior)

    def title(self) -> Message:
        return tr("Robust Bayesian t-test")

    def prior_description(self) -> Message:
        return join([super().prior_description(), *self._other_priors()], "; ")

    def _other_priors(self) -> list[Message]:
        parts = []
        if self.variances != "equal":
            share = Message("ρ ~ {prior}", prior=self.precision_share.description())
            parts.append(_assumed(UNEQUAL_VARIANCES, share, self.variances))
        if self.errors != "normal":
            parts.append(_assumed(HEAVY_TAILS, Message("ν − 2 ~ Exp(1)"), self.errors))
        return parts

    def methods(self) -> Message:
        h1, h0 = self.hypotheses(Names())
        return tr(
            "Two independent groups were compared as in Maier et al. (2025). The effect size δ is "
            "the mean difference, first minus second, in pooled standard deviations. With unequal "
            "variances, ρ is the first group's share of the precision; with heavy tails, the "
            "errors follow Student's t with ν degrees of freedom. Where models are averaged, they "
            "are equally probable before the data. The Bayes factor compares {h1} with {h0}, "
            "under these priors: {prior}.",
            h1=h1,
            h0=h0,
            prior=self.prior_description(),
        )


def _element(statistics: Statistics, position: int) -> Statistics:
    index = np.unravel_index(position, statistics.n1.shape)
    return with_values(statistics, (floats(values)[index] for values in statistics))


def _assumed(what: Message, prior: Message, choice: str) -> Message:
    if choice == "averaged":
        return tr("{what} with probability ½ ({prior})", what=what, prior=prior)
    return Message("{what} ({prior})", what=what, prior=prior)


@dataclass(frozen=True, eq=False)
class _Models(ModelFamily):
    """Bit 0 of a mask is the effect, and the others number the models of the errors."""

    analysis: RobustTTest
    pair: AppliedAnalysis[Statistics]
    fits: Fits

    def __post_init__(self) -> None:
        choices = {"variances": self.analysis.variances, "outliers": self.analysis.errors}
        averaged = [term for term, choice in choices.items() if choice == "averaged"]
        kept = [term for term, choice in choices.items() if choice in ("unequal", "t")]
        vars(self).update(terms=("effect", *averaged), kept=tuple(kept))

    def title(self) -> Message:
        return self.pair.title()

    def prior(self) -> Message:
        return self.pair.prior()

    def background(self) -> Background:
        found = self.pair.background()
        return replace(found, code=found.code and Code(f"{found.code.source}.comparison"))

    def unrestricted(self) -> tuple[ModelFamily, ModelSpace] | None:
        return self._unrestricted

    @cached_property
    def _unrestricted(self) -> tuple[ModelFamily, ModelSpace] | None:
        if (whole := self.analysis.unrestricted()) is None:
            return None
        fits = whole.fits(self.pair.values)[0]
        return _Models(whole, replace(self.pair, analysis=whole), fits), Enumerated(
            *fits.by_model()
        )

    def name(self, mask: int) -> str:
        return " + ".join(term for i, term in enumerate(self.terms) if mask >> i & 1) or "null"

    def label(self, mask: int) -> Message:
        held = [self.term_label(i) for i in range(1, len(self.terms)) if mask >> i & 1]
        return join([Message("H1" if mask & 1 else "H0"), *held], " + ")

    def term_label(self, term: int) -> Message:
        labels = {"variances": UNEQUAL_VARIANCES, "outliers": HEAVY_TAILS}
        return labels.get(self.terms[term], self.pair.hypotheses()[0])

    def term(self, term: str) -> int | None:
        return None if term in self.kept else super().term(term)

    def mask(self, model: str) -> int:
        held = () if model == "null" else (self.term(term.strip()) for term in model.split("+"))
        return sum({1 << term for term in held if term is not None})

    def headline(self, space: ModelSpace) -> Headline:
        odds = space.odds(0)
        return Headline(odds.log_bf, *self.pair.hypotheses(), odds.error)

    def posterior(self, space: ModelSpace) -> Posterior:
        masks, effect = space.ranked(space.size), self.fits.effect
        log_weights = space.log_probability(masks)
        priors: tuple[Distribution, Distribution] = Point(effect.low), effect.under_h1()
        if effect.is_interval:
            priors = effect.prior.truncate(effect.low, effect.high), priors[1]
        parts = [posterior_distribution(priors[m & 1], self.fits.each[m >> 1].curve) for m in masks]
        fit = Fit(method="quadrature", background=self.background)
        return Marginal(Mixture.from_logs(parts, log_weights), "delta", fit, Message("δ"))
