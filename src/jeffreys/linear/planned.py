"""Tests that were planned before the data came: a contrast of the means, or their order."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np

from jeffreys.content.background import Background
from jeffreys.data.orders import Order, parse_order
from jeffreys.distributions import Cauchy, StudentT
from jeffreys.distributions.base import parameter_value
from jeffreys.distributions.updating import posterior_distribution
from jeffreys.errors import InputError
from jeffreys.evidence import wording
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.hypothesis_pair import HypothesisPair
from jeffreys.evidence.model_family import ContrastWeights
from jeffreys.kernels.hypotheses import Alternative, describe_restriction, h1_range, restrict
from jeffreys.kernels.orders.variables import log_exchangeable
from jeffreys.linear.means.cells import MARGINAL_MEANS
from jeffreys.linear.means.intervals import Intervals
from jeffreys.linear.means.model import Evidence, MeansModel, unit_length
from jeffreys.linear.means.one_way import OneWayMeans
from jeffreys.linear.scales import FIXED_SCALE_NAME, checked_scale
from jeffreys.numerics.arrays import FloatArray, Floats, LogValue
from jeffreys.numerics.dyadic import interpolate
from jeffreys.pipeline.analysis import SIGNS
from jeffreys.pipeline.informed import flat_on
from jeffreys.posteriors.averaged import OverSampledModels
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.posteriors.vector_draws import vector_posterior
from jeffreys.posteriors.weighted import Weights
from jeffreys.progress import progress
from jeffreys.spec.options import ALTERNATIVE
from jeffreys.spec.orders import AGAINST, Against, other_order, require_difference, rival_of
from jeffreys.text import Message, join, literature, tr

_DRAWS = 2**13
_INTERPOLATION = 0.005  # The error allowed to it, in ln BF.


@dataclass(frozen=True)
class _PlannedTest(HypothesisPair):
    """`of_anova` gives the background of the ANOVA that the test follows."""

    model: MeansModel
    of_anova: Callable[[], Background]
    _known: dict[float, Evidence] = field(default_factory=dict, init=False, compare=False)

    @abstractmethod
    def evidence(self, model: MeansModel) -> Evidence: ...

    @progress(tr("Integrating"))
    def result(self) -> BayesFactor:
        frame, found = self.model.cells.design.frame, self._at(0.0)
        log_bf, error = map(float, found.value)
        return BayesFactor(log_bf, error, found.method, self, frame.n_used, frame.n_dropped)

    def width(self) -> float:
        return self.model.scale

    def width_name(self) -> Message:
        return FIXED_SCALE_NAME

    def log_bf_at(self, widths: FloatArray) -> LogValue:
        """Where the evidence is sampled, it is interpolated between doublings of the scale."""
        doublings = np.log2(checked_scale("widths", widths) / self.model.scale)
        tolerance = _INTERPOLATION if self._at(0.0).sampled else 0
        return interpolate(lambda x: self._at(x).value, doublings, tolerance)

    def _at(self, doublings: float) -> Evidence:
        if doublings not in self._known:
            self._known[doublings] = self.evidence(
                replace(self.model, scale=self.model.scale * 2**doublings)
            )
        return self._known[doublings]

    def _called(self, methods: Message, call: Background) -> Background:
        if isinstance(self.model, OneWayMeans):
            return replace(call, methods=methods)
        return replace(call, methods=join([methods, MARGINAL_MEANS], " "))


@dataclass(frozen=True)
class _ContrastTest(_PlannedTest):
    weights: FloatArray
    alternative: Alternative

    @property
    def _unit(self) -> FloatArray:
        return unit_length(self.weights)

    def evidence(self, model: MeansModel) -> Evidence:
        return model.contrast_evidence(self._unit, self.alternative)

    def title(self) -> Message:
        return tr("Contrast of {factor}", factor=self.model.cells.name)

    def hypotheses(self) -> tuple[Message, Message]:
        terms: list[object] = []
        for weight, level in zip(self.weights.tolist(), self.model.cells.labels, strict=True):
            if weight:
                sign = (" − " if terms else "−") if weight < 0 else (" + " if terms else "")
                times = Message("{w}·", w=parameter_value(abs(weight))) if abs(weight) != 1 else ""
                terms.append(
                    Message("{sign}{times}μ({level})", sign=sign, times=times, level=level)
                )
        h1, h0 = (
            Message("{effect} {sign} 0", effect=join(terms, ""), sign=sign)
            for sign in (SIGNS[self.alternative], "=")
        )
        return h1, h0

    @property
    def _prior(self) -> Cauchy:
        return Cauchy(0, self.model.prior_scale(self._unit[None]))

    def prior(self) -> Message:
        prior = tr(
            "standardised contrast δ ~ {distribution}", distribution=self._prior.description()
        )
        return describe_restriction(prior, self.alternative)

    @cached_property
    def _estimate(self) -> Intervals:
        return self.model.estimates(self.weights[None], 0.95)

    def statistics(self) -> Mapping[str, Floats]:
        mean, low, high, error = map(float, np.ravel(self._estimate))
        found = {"estimate": mean, "low": low, "high": high}
        if error:
            found["interval_error"] = float(f"{error:.1g}")
        if not isinstance(self.model, OneWayMeans):
            return found
        observed = self.model.cells.outcome.sd * (self.weights @ self.model.groups.means)
        return {"contrast": observed, **found}

    def statistic_label(self, name: str) -> Message:
        return {
            "contrast": tr("observed contrast"),
            "estimate": tr("posterior mean"),
            "low": tr("95 % interval, from"),
            "high": tr("95 % interval, to"),
            "interval_error": tr("error of the interval's ends"),
        }[name]

    def sentence(self, log_bf10: float, posterior: Callable[[], Posterior]) -> Message:
        mean, low, high = self._estimate.rounded(0)
        estimate = tr(
            "Under the two-sided prior, the contrast has a posterior mean of {estimate}, with a "
            "95 % credible interval from {low} to {high}.",
            estimate=mean,
            low=low,
            high=high,
        )
        return join([wording.interpretation(self, log_bf10), estimate], " ")

    @progress(tr("Integrating"))
    def posterior(self) -> Posterior:
        within = h1_range(self.alternative)
        curve, error = self.model.effect_density(self._unit, self.alternative)
        law = posterior_distribution(flat_on(within), curve)
        fit = Fit(method="quadrature", prior=restrict(self._prior, within))
        if not error:
            return Marginal(law, "delta", fit, Message("δ"))
        draws = round(error**-2)
        fit = replace(fit, method="monte-carlo", diagnostics={"effective_draws": draws})
        return Marginal(OverSampledModels(law, draws), "delta", fit, Message("δ"))

    def background(self) -> Background:
        methods = tr(
            "The contrast was tested within the default ANOVA of Rouder et al. (2012), in the "
            "model of all terms. Its weights were scaled to length one, and it was divided by the "
            "residual standard deviation, with the prior: {prior}. H0 is the same model, given "
            "that the contrast is zero.",
            prior=self.prior(),
        )
        side = None if self.alternative == "two-sided" else self.alternative
        cells = self.model.cells
        weights = dict(zip(cells.labels, self.weights, strict=True))
        return self._called(
            methods, self.of_anova().then("contrast", cells.name, weights, alternative=side)
        )


@dataclass(frozen=True)
class _OrderTest(_PlannedTest):
    order: Order
    against: Against

    def _log_evidence(self, model: MeansModel, *, complement: bool = False) -> Evidence:
        """Of the order or its complement, with the prior truncated to it."""
        found = model.order_evidence(self.order, complement=complement)
        return found.times(-log_exchangeable(self.order.layers, complement=complement))

    def evidence(self, model: MeansModel) -> Evidence:
        rivals: dict[Against, Callable[[], Evidence]] = {
            "null": model.null_evidence,
            "unconstrained": model.free_evidence,
            "complement": lambda: self._log_evidence(model, complement=True),
        }
        return self._log_evidence(model).against(rivals[rival_of(self.order, self.against)]())

    def title(self) -> Message:
        return tr("Order of the means of {factor}", factor=self.model.cells.name)

    def hypotheses(self) -> tuple[Message, Message]:
        rivals = {
            "null": tr("the group means are equal"),
            "unconstrained": tr("the group means are unconstrained"),
            "complement": other_order(),
        }
        stated = Message("{factor}: {order}", factor=self.model.cells.name, order=self.order.text)
        return stated, rivals[rival_of(self.order, self.against)]

    def prior(self) -> Message:
        r = parameter_value(self.model.scale)
        return tr("standardised effects ~ Cauchy, with r = {r}", r=r)

    @progress(tr("Sampling"))
    def posterior(self) -> Posterior:
        cells = self.model.cells
        draws, weights = self.model.ordered_means(self.order, _DRAWS)
        spread = cells.outcome.sd * draws.std(axis=0)
        draws = cells.outcome.mean + cells.outcome.sd * draws
        tails = StudentT(cells.design.rows - 1, weights @ draws, spread)
        weighted = replace(Weights.equal(_DRAWS), values=weights)
        means = vector_posterior("mean", draws, weighted, tails, cells.labels)
        means.label = Message("μ")
        return means

    def background(self) -> Background:
        methods = tr(
            "The hypothesis was tested within the default ANOVA of Rouder et al. (2012), in the "
            "model of all terms, with {prior}. Equal levels were merged in the main effect, and "
            "the prior was truncated to the stated order (Morey & Wagenmakers, 2014).",
            prior=self.prior(),
        )
        against = None if self.against == AGAINST.default else self.against
        cells = self.model.cells
        term = None if len(cells.design.factors) == 1 else cells.name
        called = self.of_anova().then("hypothesis", self.order.text, term=term, against=against)
        references = (*called.references, literature.MOREY_WAGENMAKERS_2014)
        return self._called(methods, replace(called, references=references))


def contrast(
    model: MeansModel,
    background: Callable[[], Background],
    weights: ContrastWeights,
    alternative: str,
) -> BayesFactor:
    ALTERNATIVE.require_choice(alternative)
    checked = model.cells.checked_weights(weights)
    return _ContrastTest(model, background, checked, cast(Alternative, alternative)).result()


def hypothesis(
    model: MeansModel, background: Callable[[], Background], text: str, against: str
) -> BayesFactor:
    AGAINST.require_choice(against)
    if len(model.cells.factors) > 1:
        raise InputError(
            tr(
                "An order concerns the levels of one factor, not the cells of {term}. Name one "
                "factor, or test a contrast of the cells.",
                term=model.cells.name,
            )
        )
    order = parse_order(text, model.cells.labels)
    require_difference(order, against)
    return _OrderTest(model, background, order, cast(Against, against)).result()
