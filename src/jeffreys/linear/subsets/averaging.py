"""The slopes of a regression, averaged over its models.

In one model and given g, a slope has the t distribution that `zellner_siow` states. The average is
a mixture of these over g and the models, with a spike at zero for the models that lack the slope.
The intercept is a combination of the slopes, plus a mean that is Normal(ȳ, σ²/n) in every model.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from jeffreys.distributions import Distribution, Point
from jeffreys.evidence.model_space import Enumerated, ModelSpace
from jeffreys.linear.coefficients import (
    INTERCEPT_NAME,
    StudentTMixture,
    t_coordinates,
    t_variance,
    with_spike,
)
from jeffreys.linear.lattice import flags_of
from jeffreys.linear.sampled_models import SampledModels
from jeffreys.linear.subsets.evidence import RegressionEvidence
from jeffreys.linear.subsets.fits import Fits, log_unexplained, model_triangles, some_subsets
from jeffreys.numerics.arrays import BoolArray, FloatArray, chunks
from jeffreys.numerics.compression import WeightedPoints, compress
from jeffreys.text import tr

# Models, and components of a mixture, with less probability than these are left out.
_NEGLIGIBLE_MODEL, _NEGLIGIBLE_COMPONENT = 1e-18, 1e-16
_MOST_UNMERGED_MODELS = 2**19
_MODELS_AT_ONCE = 2**14


class _Sums(NamedTuple):
    """Sums over the models, weighted by their probabilities, for each combination of the slopes.

    `absent` and `present` are the probabilities of the models without and with it. Over the latter,
    `total` sums the location of the t distribution, `between` its squared distance from the mean
    location, and `squared_scale` the squared scale.
    """

    absent: FloatArray
    present: FloatArray
    total: FloatArray
    between: FloatArray
    squared_scale: FloatArray


class ModelAverage:
    """The posterior over a space of listed models, of sampled ones, or of a single one."""

    def __init__(self, evidence: RegressionEvidence, space: ModelSpace) -> None:
        self._evidence, self._design, self._prior = evidence, evidence.design, evidence.prior
        self._n_terms = len(evidence.lattice.free)
        self._mean, self._mean_variance, at_zero = self._design.intercept()
        self.combinations = self._design.coefficients() | {INTERCEPT_NAME: at_zero}
        # Every model with its probability, or else equally weighted draws.
        self._models: Enumerated | BoolArray
        if isinstance(space, SampledModels):
            self._models = space.draws
        elif isinstance(space, Enumerated) and space.size > 1:
            self._models = space
        else:
            self._models = flags_of(space.ranked(1), self._n_terms)

    def _weighted_fits(self, combinations: FloatArray) -> Iterator[tuple[FloatArray, Fits]]:
        """All the models in batches, each with its probability."""
        if isinstance(self._models, Enumerated):
            task = tr("Averaging over models")
            for masks, fits in self._evidence.every_fit(combinations, task):
                if (listed := self._models.masks) is not None:
                    # The space may hold only some of the lattice's models.
                    inside = listed.take(self._models.index(masks), mode="clip") == masks
                    masks, fits = masks[inside], fits.take(inside)
                yield np.exp(self._models.log_probability(masks)), fits
        else:
            models, counts = np.unique(self._models, axis=0, return_counts=True)
            yield counts / counts.sum(), some_subsets(self._design, models, combinations)

    def _added(self, name: str) -> tuple[float, float]:
        """The location and the squared standard error that are not the slopes'."""
        return (self._mean, self._mean_variance) if name == INTERCEPT_NAME else (0.0, 0.0)

    def _sums(self, combinations: FloatArray, added_variances: FloatArray) -> _Sums:
        absent, present, total, between, squared_scale = np.zeros((5, len(combinations)))
        for weights, fits in self._weighted_fits(combinations):
            holds = (fits.standard_errors + added_variances[:, None] > 0).astype(float)
            present_before, total_before = present, total
            absent, present = absent + (1 - holds) @ weights, present + holds @ weights
            if not (matters := weights > _NEGLIGIBLE_MODEL).any():
                continue
            if not matters.all():
                fits, weights, holds = fits.take(matters), weights[matters], holds[:, matters]
            # The mean and variance of the shrinkage s, and the mean of s (1 − s R²)/ν.
            first, second = self._prior.shrinkage_moments(fits.sizes, fits.log_c)
            s_mean, s_variance = 1 - first, np.maximum(second - first**2, 0)
            scale = (
                first - second + (s_mean**2 + s_variance) * np.exp(fits.log_c)
            ) / self._prior.nu
            squared_scale += fits.standard_errors**2 @ (weights * scale)
            unexplained = first + s_mean * np.exp(fits.log_c)  # The mean of 1 − s R².
            squared_scale += added_variances * (weights @ unexplained) / self._prior.nu
            total = total + fits.estimates @ (weights * s_mean)
            # About the running mean, since a slope may be many times its standard deviation.
            mean_before = total_before / np.maximum(present_before, _NEGLIGIBLE_MODEL)
            mean = total / np.maximum(present, _NEGLIGIBLE_MODEL)
            between += present_before * (mean_before - mean) ** 2
            between += (holds * (fits.estimates * s_mean - mean[:, None]) ** 2) @ weights
            between += fits.estimates**2 @ (weights * s_variance)
        return _Sums(absent, present, total, between, squared_scale)

    @cached_property
    def _sums_by_name(self) -> dict[str, FloatArray]:
        variances = np.array([self._added(name)[1] for name in self.combinations])
        sums = self._sums(np.array(list(self.combinations.values())), variances)
        return dict(zip(self.combinations, np.transpose(sums), strict=True))

    @cached_property
    def mean_slopes(self) -> FloatArray:
        """The posterior mean for each of the design's columns."""
        return self._sums(np.eye(self._design.size), np.zeros(self._design.size)).total

    def distribution(self, name: str) -> Distribution:
        absent, present, total, between, squared_scale = self._sums_by_name[name].tolist()
        if not squared_scale:
            return Point(0)
        nu = self._prior.nu
        moments = (
            self._added(name)[0] + total / present,
            (between + t_variance(nu) * squared_scale) / present,
        )
        slab = StudentTMixture(partial(self._components, name, present), nu, moments)
        return with_spike(math.log(absent) if absent else -math.inf, math.log(present), slab)

    def _fit_coordinates(self, points: FloatArray) -> FloatArray:
        """Of (estimate, standard error, ln c). In these, a slab changes on a scale of one."""
        prior, (estimate, standard_error, log_c) = self._prior, points
        typical_g = prior.nu * np.exp(-log_c)
        scale = standard_error * np.sqrt(prior.squared_scale(typical_g, log_c))
        fit = np.log(np.maximum(prior.offset - log_c, prior.offset / 2)) - log_c / 2
        return np.array([estimate / scale, np.log(standard_error), fit])

    def _merged_fits(self, name: str, present: float) -> dict[int, WeightedPoints]:
        """By size, the (estimate, standard error, ln c) of the models with a slope, compressed."""
        by_size: defaultdict[int, list[WeightedPoints]] = defaultdict(list)

        def merged(parts: list[WeightedPoints]) -> WeightedPoints:
            return compress(WeightedPoints.of(parts), self._fit_coordinates)

        for weights, fits in self._weighted_fits(self.combinations[name][None]):
            errors = np.hypot(fits.standard_errors[0], math.sqrt(self._added(name)[1]))
            points = np.array([fits.estimates[0], errors, fits.log_c])
            models = WeightedPoints(weights / present, points)
            counted = (errors > 0) & (models.weights > _NEGLIGIBLE_MODEL)
            for size in np.flatnonzero(np.bincount(fits.sizes[counted])).tolist():
                by_size[size].append(models.take(counted & (fits.sizes == size)))
                if sum(len(part.weights) for part in by_size[size][1:]) > _MOST_UNMERGED_MODELS:
                    by_size[size] = [merged(by_size[size])]
        return {size: merged(parts) for size, parts in by_size.items()}

    def _components(self, name: str, present: float) -> WeightedPoints:
        """The slab's t distributions: one for each merged fit and each node in g."""
        parts, (location, variance) = [], self._added(name)
        for size, models in self._merged_fits(name, present).items():
            for some in chunks(len(models.weights), _MODELS_AT_ONCE):
                estimate, standard_error, log_c = models.points[:, some]
                g, weights = self._prior.posterior_of_g(size, log_c)
                weights *= models.weights[some, None]
                model, node = np.nonzero(weights > _NEGLIGIBLE_COMPONENT)
                locations = location + estimate[model] * (g / (1 + g))[node]
                scales = np.sqrt(self._prior.squared_scale(g[node], log_c[model]))
                # The mean's variance is not shrunk: it counts 1/s = 1 + 1/g times.
                scales *= np.hypot(standard_error[model], np.sqrt(variance / g[node]))
                points = np.array([locations, scales])
                parts.append(compress(WeightedPoints(weights[model, node], points), t_coordinates))
        return WeightedPoints.of(parts)

    def draw(self, size: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        """A model, then g, σ and the slopes, each given those before."""
        if isinstance(self._models, Enumerated):
            models = flags_of(self._models.sample(size, rng), self._n_terms)
        else:
            models = rng.choice(self._models, size)
        slopes, nu = np.zeros((size, self._design.size)), self._prior.nu
        variances = np.empty(size)  # σ², for data of length one.
        for rows, columns, triangle in model_triangles(self._design, models):
            log_c = log_unexplained(triangle[:, -1, -1])
            nodes, probabilities = self._prior.posterior_of_g(columns.shape[1], log_c)
            g = nodes[np.argmax(probabilities.cumsum(axis=1) > rng.random((len(rows), 1)), 1)]
            variance = self._prior.squared_scale(g, log_c) * nu / rng.chisquare(nu, len(rows))
            variances[rows] = variance * (1 + 1 / g)
            rotated = (g / (1 + g))[:, None] * triangle[:, :-1, -1]  # R times the slopes.
            rotated += np.sqrt(variance)[:, None] * rng.standard_normal(columns.shape)
            solved = np.linalg.solve(triangle[:, :-1, :-1], rotated[..., None])
            slopes[rows[:, None], columns] = solved[..., 0]
        draws = {name: slopes @ weights for name, weights in self.combinations.items()}
        draws[INTERCEPT_NAME] += rng.normal(self._mean, np.sqrt(self._mean_variance * variances))
        return draws
