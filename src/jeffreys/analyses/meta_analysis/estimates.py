"""The posterior of a meta-analysis, averaged over some of its models."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.analyses.meta_analysis.ensemble import VARIANTS, Ensemble
from jeffreys.distributions import Discrete, Distribution, Mixture, Point
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.kernels.meta.grid import GridModel
from jeffreys.kernels.meta.sampled import SampledModel
from jeffreys.kernels.meta.selection import WeightFunction
from jeffreys.numerics.arrays import FloatArray, IntArray, floats, seeded_generator
from jeffreys.numerics.resampling import systematic_resample
from jeffreys.posteriors.weighted_kde import WeightedKDE

DRAWS = 2**15
# The intervals of the one-sided p-value on which all the weight functions are constant.
P_INTERVALS = tuple(pairwise((0, 0.025, 0.05, 0.5, 0.95, 0.975, 1)))
# A model with a lower log probability adds nothing: among four models, and among more.
_NEGLIGIBLE = (-700, -25)
_FEWEST_FOR_A_DENSITY = 50
_MOST_VALUES = 2**22


class Pooled(NamedTuple):
    """Draws of all the models together. A parameter is zero in a model that lacks it.

    `small_studies` has b in the column of its variant's power, and `omega` a column for each of
    `P_INTERVALS`.
    """

    parameters: dict[str, FloatArray]
    slopes: FloatArray
    small_studies: FloatArray
    omega: FloatArray


def _intervals_of(steps: WeightFunction) -> IntArray:
    """Which of a function's weights holds in each of `P_INTERVALS`."""
    p = np.mean(P_INTERVALS, axis=1)
    return np.digitize(p if steps.sides == 1 else 2 * np.minimum(p, 1 - p), steps.cuts)


@dataclass(frozen=True, eq=False)
class Estimates:
    """μ and τ have their distributions by quadrature, unless models were sampled. All else is
    read from a fixed, stratified set of draws."""

    ensemble: Ensemble
    space: ModelSpace

    @cached_property
    def names(self) -> tuple[str, ...]:
        sample = self.ensemble.sample
        slopes = (name for one in sample.moderators for name in one.parameters)
        return ("mu", "tau", *([] if sample.clusters is None else ["rho"]), *slopes)

    @cached_property
    def _probable(self) -> tuple[list[int], FloatArray]:
        masks = self.space.ranked(self.space.size)
        log_weights = self.space.log_probability(masks)
        log_weights = log_weights[log_weights > _NEGLIGIBLE[len(masks) > 4]]
        return masks[: len(log_weights)], log_weights

    def _pooled(self, size: int, rng: np.random.Generator) -> Pooled:
        ensemble, (masks, log_weights) = self.ensemble, self._probable
        moderators = ensemble.sample.moderators
        owners = [one.name for one in moderators for _ in one.columns.T]
        # Without heterogeneity, ρ keeps its prior.
        mu, tau, rho = np.empty(size), np.empty(size), rng.random(size)
        slopes, small = np.zeros((size, len(owners))), np.zeros((size, 2))
        omega = np.ones((size, len(P_INTERVALS)))
        chosen = rng.permutation(systematic_resample(np.exp(log_weights), size, rng))
        for index in np.unique(chosen):
            mask, rows = masks[index], rng.permutation(np.flatnonzero(chosen == index))
            draws, variant = ensemble.models[mask].draw(len(rows), rng), ensemble.variant(mask)
            mu[rows], tau[rows] = draws.mu, draws.tau
            if draws.rho is not None:
                rho[rows] = draws.rho
            if draws.slopes is not None:
                held = np.isin(owners, [one.name for one in ensemble.moderators(mask)])
                slopes[np.ix_(rows, held)] = ensemble.settings.slope * draws.slopes
            if variant and variant.steps and draws.omega is not None:
                omega[rows] = draws.omega[:, _intervals_of(variant.steps)]
            elif variant:
                small[rows, variant.power - 1] = draws.b
        found = {"mu": mu, "tau": tau, "rho": rho}
        for one in moderators:
            own = slopes[:, np.equal(owners, one.name)]
            found |= zip(one.parameters, one.contrasts @ own.T, strict=True)
        return Pooled({name: found[name] for name in self.names}, slopes, small, omega)

    def draw(self, size: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        return self._pooled(size, rng).parameters

    @cached_property
    def draws(self) -> Pooled:
        return self._pooled(DRAWS, seeded_generator(None))

    @property
    def effective_draws(self) -> float:
        """The size of an independent sample whose estimates would be as noisy."""
        masks, log_weights = self._probable
        models = (self.ensemble.models[mask] for mask in masks)
        sizes = [m.effective_draws if isinstance(m, SampledModel) else np.inf for m in models]
        return float(1 / (1 / DRAWS + np.sum(np.exp(2 * log_weights) / sizes)))

    @cached_property
    def _marginals(self) -> dict[str, Distribution]:
        return {}

    def marginal(self, name: str) -> Distribution:
        if name not in self._marginals:
            self._marginals[name] = self._marginal(name)
        return self._marginals[name]

    def summary(self, name: str, probabilities: FloatArray) -> FloatArray:
        """A parameter's mean, NaN where it does not exist, and then its quantiles."""
        marginal = self.marginal(name)
        mean = marginal.moments()[0]
        return np.append(mean if np.isfinite(mean) else np.nan, marginal.quantile(probabilities))

    def _marginal(self, name: str) -> Distribution:
        masks, log_weights = self._probable
        models = [self.ensemble.models[mask] for mask in masks]
        exact = [model for model in models if isinstance(model, GridModel)]
        if name in ("mu", "tau") and len(exact) == len(models):
            parts = [m.mu_distribution if name == "mu" else m.tau_distribution for m in exact]
            return Mixture.from_logs(parts, log_weights)
        values = self.draws.parameters[name]
        slab = values[values != 0]
        if len(np.unique(slab)) < _FEWEST_FOR_A_DENSITY:
            return Discrete.from_logs(values, np.zeros(DRAWS))
        mu, tau = self.ensemble.settings.mu, self.ensemble.settings.tau
        ranges = {"mu": (mu.low, mu.high), "tau": (tau.low, tau.high), "rho": (0, 1)}
        low, high = map(float, ranges.get(name, (-np.inf, np.inf)))
        density = WeightedKDE(slab, np.ones(len(slab)), low, high)
        with np.errstate(divide="ignore"):
            return Mixture.from_logs([Point(0), density], np.log([DRAWS - len(slab), len(slab)]))

    def new_study(self, probabilities: FloatArray) -> FloatArray:
        """Quantiles of the true effect of a new study, Normal(μ, τ²), at average moderators.

        Like `true_effects`, they are on the scale of the studies.
        """
        mu, tau = (self.draws.parameters[name] for name in ("mu", "tau"))
        # Eight stratified normal scores for each draw leave little noise in the tails.
        levels = (np.arange(8 * DRAWS) + 0.5) / (8 * DRAWS)
        scores = special.ndtri(levels).reshape(8, DRAWS)
        return self.ensemble.as_given(floats(np.quantile(mu + tau * scores, probabilities)))

    @property
    def mean_effect(self) -> float:
        """The posterior mean of μ, on the scale of the studies."""
        return float(self.ensemble.as_given(floats(self.marginal("mu").mean())))

    def i_squared(self, tau: FloatArray) -> FloatArray:
        """τ² / (τ² + s²), with the typical sampling variance s² of Higgins and Thompson (2002)."""
        weights = self.ensemble.estimates[1] ** -2
        pairs = 2 * weights[1:] @ np.cumsum(weights[:-1])
        typical = (len(weights) - 1) * weights.sum() / pairs if pairs else 1 / weights[0]
        return floats(tau**2 / (tau**2 + typical))

    @cached_property
    def true_effects(self) -> FloatArray:
        """Draws of each study's true effect, given its estimate: a column for each study."""
        ensemble, rng = self.ensemble, seeded_generator(None)
        sample, (effects, errors) = ensemble.sample, ensemble.estimates
        some = slice(max(1000, _MOST_VALUES // sample.size))
        draws = {name: values[some, None] for name, values in self.draws.parameters.items()}
        columns = np.hstack([np.empty((sample.size, 0)), *(m.columns for m in sample.moderators)])
        regressors = [ensemble.small_studies(one).regressor for one in VARIANTS if one.power]
        mean = draws["mu"] + self.draws.slopes[some] @ columns.T
        corrected = effects - self.draws.small_studies[some] @ regressors
        own = draws["tau"] ** 2 * (1 - draws.get("rho", 0))
        if sample.clusters is not None:
            shared, weights = draws["tau"] ** 2 * draws["rho"], 1 / (own + errors**2)
            total, pull = (
                np.array([np.bincount(sample.clusters, row) for row in part])
                for part in (weights, weights * (corrected - mean))
            )
            variance = shared / (1 + shared * total)
            mean += rng.normal(variance * pull, np.sqrt(variance))[:, sample.clusters]
        share = own / (own + errors**2)
        shrunk = mean + share * (corrected - mean)
        return ensemble.as_given(floats(rng.normal(shrunk, errors * np.sqrt(share))))
