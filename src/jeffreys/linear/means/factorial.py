"""Contrasts and orders in any design: with more factors, covariates or random terms."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import special

from jeffreys.data.orders import Order
from jeffreys.distributions.updating import LogLikelihood1D
from jeffreys.errors import InputError
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.kernels.orders.one_way import effect_density
from jeffreys.kernels.orders.variables import steps_of
from jeffreys.linear.contrasts import orthonormal_contrasts
from jeffreys.linear.factorial.effects import ModelPosterior
from jeffreys.linear.factorial.evidence import AnovaEvidence
from jeffreys.linear.factorial.importance import SHIFTS
from jeffreys.linear.factorial.likelihood import DensityParts, Likelihood
from jeffreys.linear.factorial.marginal_likelihood import GIntegral, integrate_over_g
from jeffreys.linear.means.conditional import Conditional, Constrained
from jeffreys.linear.means.intervals import Intervals, intervals
from jeffreys.linear.means.model import Evidence, MeansModel
from jeffreys.linear.means.orders import OrderedModel, total_evidence
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.special import log_t_cdf
from jeffreys.text import tr

_NEGLIGIBLE = 1e-10
_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class FactorialMeans(MeansModel):
    anova: AnovaEvidence

    def _likelihood(self, without: int | None = None) -> Likelihood:
        model = np.arange(len(self.cells.design.terms)) != without
        return self.anova.likelihood(model, self.anova.scales._replace(fixed=self.scale))

    @cached_property
    def _full(self) -> Likelihood:
        return self._likelihood()

    def _integral(self, likelihood: Likelihood) -> GIntegral:
        return integrate_over_g(likelihood, self.anova.target_error, self.anova.seed)

    @cached_property
    def _free(self) -> GIntegral:
        return self._integral(self._full)

    def _given(self, rows: FloatArray) -> Callable[[FloatArray], Conditional]:
        """Some weighted sums of the means, as a function of the points."""
        return partial(Conditional.of, self._full, rows @ self.cells.on_coefficients(self._full))

    def _constrained(
        self, rows: FloatArray, constraint: Callable[[Conditional], DensityParts]
    ) -> GIntegral:
        given = self._given(rows)
        return self._integral(Constrained(self._full, lambda points: constraint(given(points))))

    def _side(self, contrast: FloatArray, alternative: Alternative) -> GIntegral:
        if alternative == "two-sided":
            return self._free
        sign = 1 if alternative == "greater" else -1
        return self._constrained(sign * contrast[None], Conditional.positive)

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
        return _evidence(self._constrained(contrasts, Conditional.at_zero)).times(-log_prior)

    def contrast_evidence(self, contrast: FloatArray, alternative: Alternative) -> Evidence:
        h0, h1 = self.zero_evidence(contrast[None]), _evidence(self._side(contrast, alternative))
        return h1.against(h0).times(0 if alternative == "two-sided" else math.log(2))

    def contrast_interval(self, contrast: FloatArray, level: float) -> Intervals:
        matrix = contrast[None] @ self.cells.on_coefficients(self._full)
        return intervals(
            [(1.0, self._posterior(self._free))], lambda _: matrix, level, self.anova.seed
        )

    def _posterior(self, integral: GIntegral) -> ModelPosterior:
        weights = special.softmax(integral.log_weights)
        used = np.flatnonzero(weights > _NEGLIGIBLE)
        shifts = used * SHIFTS // len(weights) if integral.monte_carlo else None
        return ModelPosterior(self._full, integral.points[used], weights[used], shifts)

    def effect_density(self, contrast: FloatArray, alternative: Alternative) -> LogLikelihood1D:
        _, points, weights, _ = self._posterior(self._side(contrast, alternative))
        given, log_weights = self._given(contrast[None])(points), np.log(weights)
        if alternative != "two-sided":  # The points' weights hold the side's probability.
            log_weights -= log_t_cdf(given.t if alternative == "greater" else -given.t, given.nu)
        return effect_density(log_weights, given.t, given.root[:, 0, 0] ** 2, given.nu)

    def free_evidence(self) -> Evidence:
        return _evidence(self._free)

    def null_evidence(self) -> Evidence:
        return _evidence(self._integral(self._likelihood(without=self._main_effect)))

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

    def _ordered(self, order: Order) -> tuple[Callable[[FloatArray], Conditional], FloatArray]:
        """The merged main effect with the grand mean; and the matrix from those to the means."""
        axis, levels = self._full.g_of_term[self._main_effect], len(self.cells.levels)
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
        highest = self._full.highest[axis]
        return (
            lambda points: given(points).within(basis, np.minimum(points[:, axis], highest)),
            to_means @ basis,
        )

    def order_evidence(self, order: Order, *, complement: bool) -> Evidence:
        """The complement is split by the first step that fails."""
        given, to_means = self._ordered(order)
        steps = _steps(order, to_means)
        if not len(steps):
            merged = Constrained(self._full, lambda points: given(points).parts)
            return _evidence(self._integral(merged))
        cones = [np.vstack([steps[:k], -steps[k]]) for k in range(len(steps))]
        models = (
            OrderedModel(self._full, given, rows, self.anova.seed)
            for rows in (cones if complement else [steps])
        )
        return Evidence(total_evidence(models, self.anova.target_error), sampled=True)

    def ordered_means(self, order: Order, size: int) -> tuple[FloatArray, FloatArray]:
        given, to_means = self._ordered(order)
        model = OrderedModel(self._full, given, _steps(order, to_means), self.anova.seed)
        draws, weights = model.draw(size)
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


def _evidence(integral: GIntegral) -> Evidence:
    return Evidence(integral.log_bf, integral.monte_carlo)
