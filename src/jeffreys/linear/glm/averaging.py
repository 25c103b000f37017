"""The coefficients and the predictions of a generalised linear model, averaged over its submodels.

One weighted sample serves all questions. It also covers the improbable models that hold a doubtful
term, so that each coefficient is known well given its term.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from jeffreys.data.formula import Term
from jeffreys.distributions import Distribution, Point
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.linear.coefficients import INTERCEPT_NAME, named_combinations, with_spike
from jeffreys.linear.glm.evidence import Draws, GlmEvidence, inclusion_shares
from jeffreys.linear.lattice import flags_of
from jeffreys.numerics.arrays import BoolArray, FloatArray, chunks
from jeffreys.numerics.resampling import systematic_resample
from jeffreys.numerics.special import log_sum_exp
from jeffreys.posteriors.weighted import FIXED_DRAWS
from jeffreys.posteriors.weighted_kde import WeightedKDE

_FEWEST_DRAWS, _MOST_WORK = 2**14, 2**30  # Between them, draws times rows stay at the second.
_DRAWS_OF_A_MODEL = 16
_LARGEST_SHAPE = 0.7  # An estimate above this may be of a Pareto shape of 1.
_PREDICTION_DRAWS, _ROWS_AT_ONCE = 2**14, 16


def _pareto_shape(values: FloatArray, weights: FloatArray | None = None) -> FloatArray:
    """Of the upper tail along the last axis, from two quantiles. A mean needs a shape below 1."""
    near, far = np.quantile(values, [0.98, 0.998], -1, weights=weights, method="inverted_cdf")
    return np.asarray(np.log10(np.maximum(far, 1e-300)) - np.log10(np.maximum(near, 1e-300)))


class _HeavyTailed(WeightedKDE):
    """Under separation, a slope's tail may be too heavy for a mean or a variance."""

    def moments(self) -> tuple[FloatArray, FloatArray]:
        mean, variance = super().moments()
        shape = _pareto_shape(np.abs(self._values - self.quantile(0.5)), self._weights)
        return (
            mean * np.nan if shape > _LARGEST_SHAPE else mean,
            variance * np.inf if 2 * shape > _LARGEST_SHAPE else variance,
        )


class ModelAverage:
    def __init__(self, evidence: GlmEvidence, space: ModelSpace) -> None:
        self._design = design = evidence.design
        self._rng = evidence.generator(5)
        lattice = design.lattice
        self._masks = np.array(space.ranked(space.size))
        self._log_probability = space.log_probability(self._masks)
        shares = inclusion_shares(lattice, self._masks, self._log_probability)
        total = np.clip(_MOST_WORK / design.likelihood.rows, _FEWEST_DRAWS, FIXED_DRAWS)
        counts = total * (np.exp(self._log_probability) + shares / shares.sum()) / 2
        # A light model is used only by chance, and then weighs that much more.
        chance = np.minimum(counts / _DRAWS_OF_A_MODEL, 1)
        used = np.flatnonzero(self._rng.random(len(chance)) < chance)
        models = flags_of(self._masks[used], len(lattice.free))
        parts = evidence.draws(models, counts[used] / chance[used])
        draws = Draws._make(map(np.concatenate, zip(*parts, strict=True)))
        order = self._rng.permutation(np.flatnonzero(draws.weights))
        self._model, self._theta = used[draws.model[order]], draws.theta[order]
        self._log_weights = np.log(draws.weights[order] / chance[self._model])
        self._log_weights += self._log_probability[self._model]
        self._weights = _normalised(self._log_weights)
        self.combinations = {name: (term, w) for name, term, w in self._combinations(False)}
        self.combinations[INTERCEPT_NAME] = (), np.append(1, -design.centre[1:])

    def _combinations(self, against_first: bool) -> Iterator[tuple[str, Term, FloatArray]]:
        design = self._design
        for name, term, weights in named_combinations(design.frame, design.terms, against_first):
            yield name, term, np.append(0, weights)

    def _holds(self, term: Term) -> BoolArray:
        free = self._design.lattice.free
        bit = 1 << free.index(term) if term in free else 0
        return np.asarray(self._masks & bit == bit)

    def _slab(self, term: Term, weights: FloatArray) -> Distribution:
        """A combination of a term's coefficients, in the models that hold the term."""
        inside = self._holds(term)[self._model]
        kind = _HeavyTailed if self._design.is_separated else WeightedKDE
        values = (self._theta @ weights)[inside]
        return kind(values, _normalised(self._log_weights[inside]), -np.inf, np.inf)

    def distribution(self, name: str) -> Distribution:
        term, weights = self.combinations[name]
        if not (holds := self._holds(term)).any():
            return Point(0)
        if holds.all():
            return self._slab(term, weights)
        absent, present = (float(log_sum_exp(self._log_probability[h])) for h in (~holds, holds))
        return with_spike(absent, present, self._slab(term, weights))

    def effective_draws(self) -> float:
        return float(1 / (self._weights @ self._weights))

    def draw(self, size: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        theta = self._theta[rng.choice(len(self._theta), size, p=self._weights)]
        return {name: theta @ weights for name, (_, weights) in self.combinations.items()}

    def log_ratios(self, level: float) -> Iterator[tuple[str, Term, FloatArray]]:
        """The low end, the median and the high end of each log ratio, given its term."""
        levels = 0.5 + np.array([-level, 0, level]) / 2
        for name, term, weights in self._combinations(True):
            yield name, term, self._slab(term, weights).quantile(levels)

    @cached_property
    def _even_draws(self) -> FloatArray:
        """Equally weighted draws, by systematic resampling. Their mean is that of all draws."""
        theta = self._theta[systematic_resample(self._weights, _PREDICTION_DRAWS)]
        if not self._design.is_separated:
            theta += self._weights @ self._theta - theta.mean(axis=0)
        return np.ascontiguousarray(theta.T)

    @np.errstate(over="ignore", invalid="ignore")
    def _of_rows(self, x: FloatArray, summary: Callable[[FloatArray], FloatArray]) -> FloatArray:
        """A summary of the draws of η, for each row. Equal rows are computed once."""
        distinct, place = np.unique(x, axis=0, return_inverse=True)
        parts = chunks(max(len(distinct), 1), _ROWS_AT_ONCE)
        return np.hstack([summary(distinct[some] @ self._even_draws) for some in parts])[..., place]

    def mean_response(self, x: FloatArray) -> FloatArray:
        """The posterior mean of the probability or the rate, in rows of the design matrix."""

        def mean(eta: FloatArray) -> FloatArray:
            response = self._design.likelihood.moments(eta)[0]
            if self._design.is_separated and self._design.likelihood.is_unbounded:
                response[~(_pareto_shape(response) < _LARGEST_SHAPE)] = np.inf
            return np.asarray(response.mean(axis=1))

        return self._of_rows(x, mean)

    @np.errstate(over="ignore")
    def response_quantiles(self, x: FloatArray, levels: FloatArray) -> FloatArray:
        ranks = (levels * _PREDICTION_DRAWS).astype(int).clip(0, _PREDICTION_DRAWS - 1)
        return self._design.likelihood.moments(self._of_rows(x, lambda e: np.sort(e).T[ranks]))[0]


def _normalised(log_weights: FloatArray) -> FloatArray:
    return np.asarray(np.exp(log_weights - log_sum_exp(log_weights)))
