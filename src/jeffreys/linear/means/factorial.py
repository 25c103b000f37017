"""Contrasts and orders in any design: with more factors, covariates or random terms."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import special

from jeffreys.data.orders import Order
from jeffreys.errors import InputError
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.kernels.orders.one_way import effect_density
from jeffreys.kernels.orders.variables import steps_of
from jeffreys.linear.contrasts import orthonormal_contrasts
from jeffreys.linear.factorial.effects import ModelPosterior
from jeffreys.linear.factorial.evidence import AnovaEvidence, Integral, Scales
from jeffreys.linear.factorial.importance import SHIFTS
from jeffreys.linear.factorial.likelihood import DensityParts, Likelihood
from jeffreys.linear.factorial.marginal_likelihood import integrate_over_g
from jeffreys.linear.factorial.shared_fit import Constraint, unconstrained
from jeffreys.linear.means.conditional import Conditional, Constrained, Given
from jeffreys.linear.means.intervals import Intervals, intervals
from jeffreys.linear.means.model import EffectDensity, Evidence, MeansModel
from jeffreys.linear.means.orders import Approximation, OrderedModel, total_evidence
from jeffreys.numerics.arrays import BoolArray, FloatArray, LogValue
from jeffreys.numerics.special import log_t_cdf
from jeffreys.progress import progress
from jeffreys.text import tr

_NEGLIGIBLE = 1e-10
_ROUGH = 5e-3  # The error of an integral of which only the points are used.
_SIGNS = {"greater": 1, "less": -1}
_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class FactorialMeans(MeansModel):
    anova: AnovaEvidence

    @property
    def _scales(self) -> Scales:
        return self.anova.scales._replace(fixed=self.scale)

    @property
    def _all_terms(self) -> BoolArray:
        return np.ones(len(self.cells.design.terms), bool)

    def _given(self, rows: FloatArray) -> Given:
        """Some weighted sums of the means."""
        return lambda free, points: Conditional.of(
            free, rows @ self.cells.on_coefficients(free), points
        )

    def _integral(self, given: Given, parts: Callable[[Conditional], DensityParts]) -> Integral:
        return self.anova.integral(
            self._all_terms, self._scales, partial(Constrained, given, parts)
        )

    def _likelihood(self, *, exact: bool = False) -> Likelihood:
        return self.anova.likelihood(self._all_terms, self._scales, exact=exact)

    def _posterior(self, constraint: Constraint = unconstrained) -> ModelPosterior:
        free = self._likelihood()
        integral = integrate_over_g(constraint(free), _ROUGH, self.anova.seed)
        weights = special.softmax(integral.log_weights)
        used = np.flatnonzero(weights > _NEGLIGIBLE)
        shifts = used * SHIFTS // len(weights) if integral.monte_carlo else None
        return ModelPosterior(free, integral.points[used], weights[used], shifts)

    def zero_evidence(self, contrasts: FloatArray) -> Evidence:
        """Of the model given that d orthonormal contrasts are zero, by Savage and Dickey's ratio.

        Their prior is Cauchy in d dimensions, with the density Γ(h) / (π^h s^d) at zero for
        h = (d + 1)/2, if each term holds all of them at one length. One contrast is such a set,
        and so is a simple effect.
        """
        if not self.cells.lengths(contrasts):
            raise InputError(
                tr(
                    "This contrast of {term} is zero in every model, since the formula lacks the "
                    "interaction that it measures. Add that to the formula.",
                    term=self.cells.name,
                )
            )
        d, h = len(contrasts), (len(contrasts) + 1) / 2
        log_prior = math.lgamma(h) - h * math.log(math.pi)
        log_prior -= d * math.log(self.prior_scale(contrasts))
        return _evidence(self._integral(self._given(contrasts), Conditional.at_zero)).times(
            -log_prior
        )

    def contrast_evidence(self, contrast: FloatArray, alternative: Alternative) -> Evidence:
        h0 = self.zero_evidence(contrast[None])
        if alternative == "two-sided":
            return self.free_evidence().against(h0)
        h1 = self._integral(self._given(_SIGNS[alternative] * contrast[None]), Conditional.positive)
        return _evidence(h1).against(h0).times(math.log(2))

    @progress(tr("Computing intervals"))
    def contrast_intervals(self, contrasts: FloatArray, level: float) -> Intervals:
        model = self._posterior()
        matrix = contrasts @ self.cells.on_coefficients(model.likelihood)
        return intervals([(1.0, model)], lambda _: matrix, level, self.anova.seed)

    def effect_density(self, contrast: FloatArray, alternative: Alternative) -> EffectDensity:
        sign = _SIGNS.get(alternative, 0)
        side = partial(Constrained, self._given(sign * contrast[None]), Conditional.positive)
        model = self._posterior(side if sign else unconstrained)
        given = self._given(contrast[None])(model.likelihood, model.points)
        # The weights of one side's points hold its probability.
        log_weights = np.log(model.weights) - log_t_cdf(sign * given.t, given.nu)
        curve = effect_density(log_weights, given.t, given.root[:, 0, 0] ** 2, given.nu)
        return EffectDensity(curve, model.relative_error())

    def free_evidence(self) -> Evidence:
        return _evidence(self.anova.integral(self._all_terms, self._scales))

    def null_evidence(self) -> Evidence:
        others = np.arange(len(self.cells.design.terms)) != self._main_effect
        return _evidence(self.anova.integral(others, self._scales))

    @cached_property
    def _main_effect(self) -> int:
        terms = self.cells.lengths(orthonormal_contrasts(len(self.cells.levels)).T)
        if [self.cells.design.terms[k].names for k in terms] != [self.cells.factors]:
            raise InputError(
                tr(
                    "An order of {factor} needs its main effect, and the lower terms of its "
                    "interactions. Add them to the formula.",
                    factor=self.cells.name,
                )
            )
        return next(iter(terms))

    def _ordered(self, order: Order) -> tuple[Given, FloatArray]:
        """The merged main effect with the grand mean; and the matrix from those to the means."""
        term, levels = self._main_effect, len(self.cells.levels)
        contrasts = orthonormal_contrasts(levels)
        given = self._given(np.vstack([contrasts.T, np.full(levels, 1 / levels)]))
        to_means = np.column_stack([contrasts, np.ones(levels)])
        if not order.has_equality:
            return given, to_means
        basis = np.zeros((levels, len(order.sets)))
        if len(order.sets) > 1:
            merged = orthonormal_contrasts(len(order.sets))[order.set_of_each_level()]
            basis[:-1, :-1] = contrasts.T @ merged
        basis[-1, -1] = 1

        def in_basis(free: Likelihood, points: FloatArray) -> Conditional:
            log_g = np.minimum(points, free.highest)[:, free.g_of_term[term]]
            return given(free, points).within(basis, log_g)

        return in_basis, to_means @ basis

    def _cone(self, given: Given, rows: FloatArray) -> tuple[LogValue, OrderedModel]:
        """The evidence with an approximate probability, and the model that corrects this."""
        approximation = Approximation(self._likelihood(), given, rows)
        integral = self._integral(given, approximation.parts)
        free = self._likelihood(exact=not integral.interpolated)
        return integral.log_bf, OrderedModel(free, given, approximation, self.anova.seed)

    def order_evidence(self, order: Order, *, complement: bool) -> Evidence:
        """The complement is split by the first step that fails."""
        given, to_means = self._ordered(order)
        steps = _steps(order, to_means)
        if not len(steps):
            return _evidence(self._integral(given, Conditional.parts))
        cones = (
            [np.vstack([steps[:k], -steps[k]]) for k in range(len(steps))]
            if complement
            else [steps]
        )
        target = self.anova.target_at(self._all_terms, self._scales.of(self.cells.design.terms))
        return Evidence(
            total_evidence((self._cone(given, rows) for rows in cones), target), sampled=True
        )

    def ordered_means(self, order: Order, size: int) -> tuple[FloatArray, FloatArray]:
        given, to_means = self._ordered(order)
        draws, weights = self._cone(given, _steps(order, to_means))[1].draw(size)
        firsts = [order.sets[k][0] for k in order.set_of_each_level()]
        return (draws @ to_means.T)[:, firsts], weights


def _steps(order: Order, to_means: FloatArray) -> FloatArray:
    """The order holds where all these rows give positive sums."""
    pairs = np.array(steps_of(order.layers), int).reshape(-1, 2)
    if len(pairs) > _MOST_STEPS:
        raise InputError(
            tr(
                "This order compares {count} pairs of levels, and the limit is {limit} in such a "
                "design. Name fewer levels, or merge some with =.",
                count=len(pairs),
                limit=_MOST_STEPS,
            )
        )
    of_sets = to_means[[equal[0] for equal in order.sets]]
    steps: FloatArray = of_sets[pairs[:, 1]] - of_sets[pairs[:, 0]]
    return steps


def _evidence(integral: Integral) -> Evidence:
    return Evidence(integral.log_bf, integral.monte_carlo)
