"""The posterior of each level's effect, averaged over the models.

Given a model and its g's the effects are Student t, so each is a mixture of t's over points in g,
with a spike at zero for the models that lack its term. Effects are in the outcome's units, and
those of a fixed factor sum to zero.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from jeffreys.data.factors import Factor
from jeffreys.data.formula import term_name
from jeffreys.data.frames import DataFrameLike
from jeffreys.distributions import Distribution, Point
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.linear.coefficients import INTERCEPT_NAME, StudentTMixture, with_spike
from jeffreys.linear.factorial.absorbed import best_to_absorb
from jeffreys.linear.factorial.cells import AnovaTerm
from jeffreys.linear.factorial.columns import Coding
from jeffreys.linear.factorial.evidence import AnovaEvidence
from jeffreys.linear.factorial.importance import SHIFTS
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.marginal_likelihood import integrate_over_g
from jeffreys.linear.factorial.reduced import INTERCEPT, reduce_design
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.lattice import flags_of
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray, chunks, floats
from jeffreys.numerics.compression import WeightedPoints
from jeffreys.numerics.resampling import systematic_resample
from jeffreys.numerics.special import log_sum_exp
from jeffreys.progress import progress, still_working
from jeffreys.text import tr

_AVERAGING = tr("Averaging over models")
_MOST_MODELS = 64
_MOST_EFFECTS = 500
# A point's cost grows as the cube of the coefficients. With many, each shift keeps few points.
_MANY_COEFFICIENTS, _FEW_POINTS = 150, 16
_NUMBERS_AT_ONCE = 2**18
_TARGET_ERROR = 5e-3  # Of a model's evidence. Only the points are used, so this can be rough.
_NEGLIGIBLE_POINT, _NEGLIGIBLE_MODEL = 1e-10, 1e-7


class ModelPosterior(NamedTuple):
    """One model's weighted points in ln g. Sampled points each have their independent shift."""

    likelihood: Likelihood
    points: FloatArray
    weights: FloatArray
    shifts: IntArray | None

    def conditionals(self, points: FloatArray) -> Iterator[tuple[FloatArray, FloatArray]]:
        """In batches of points: the coefficients' locations, and roots of their scale matrices."""
        for part in chunks(len(points), 1 + _NUMBERS_AT_ONCE // self.likelihood.cost):
            still_working()
            yield self.likelihood.coefficients(points[part])

    def mean(self) -> FloatArray:
        locations = np.vstack([location for location, _ in self.conditionals(self.points)])
        return self.likelihood.to_columns @ (self.weights @ locations)

    def relative_error(self) -> float:
        """The largest standard error of an end of a coefficient's interval, in posterior sds.

        The ends are about two scales from the location. The error is the spread between shifts.
        """
        if self.shifts is None:
            return 0.0
        batches = [
            np.stack([location, np.linalg.norm(root, axis=2)], axis=1)
            for location, root in self.conditionals(self.points)
        ]
        values = np.concatenate(batches)  # By point, location or scale, and coefficient.
        deviations = values - np.tensordot(self.weights, values, 1)
        by_shift = np.zeros((SHIFTS, *values.shape[1:]))
        np.add.at(by_shift, self.shifts, self.weights[:, None, None] * deviations)
        of_location, of_scale = SHIFTS * by_shift.var(axis=0, ddof=1)
        variance = self.weights @ (values[:, 1] ** 2 + deviations[:, 0] ** 2)
        return math.sqrt(np.max((of_location + 4 * of_scale) / variance))


class _Levels(NamedTuple):
    """A term's effects, which are `shift` + `weights` @ the coefficients of its columns."""

    names: list[str]
    weights: FloatArray
    shift: float = 0.0


class Effects:
    """A term goes by its position in the formula, or INTERCEPT, and a model by its rank."""

    def __init__(self, evidence: AnovaEvidence, space: ModelSpace, random: Sequence[str]) -> None:
        self._evidence, self._design = evidence, evidence.design
        self._outcome = self._design.frame.numbers[self._design.frame.outcome]
        stated = self._design.terms[: len(evidence.lattice.terms)]
        # An absorbed term gets no effects, so one in the formula is absorbed only if it must be.
        spared = len(stated) if self._design.widths[: len(stated)].sum() <= _MOST_EFFECTS else 0
        absorbed = best_to_absorb(self._design, spared)
        is_same = absorbed.within_units.keys() == best_to_absorb(self._design).within_units.keys()
        self._reduced = evidence.reduced if is_same else reduce_design(self._design, absorbed)
        self._terms = {k: term for k, term in enumerate(stated) if k not in absorbed.within_units}
        masks = space.ranked(space.size)
        self._models = evidence.design_terms(flags_of(masks, len(evidence.lattice.free)))
        self._log_probabilities = space.log_probability(masks)
        self._posteriors: dict[int, ModelPosterior] = {}
        self._components: dict[int, tuple[FloatArray, FloatArray]] = {}

    @cached_property
    def _levels(self) -> dict[int, _Levels]:
        design, outcome = self._design, self._outcome
        found = {INTERCEPT: _Levels([INTERCEPT_NAME], np.full((1, 1), outcome.sd), outcome.mean)}
        for k, term in self._terms.items():
            factors, stem = [n for n in term.names if n in design.factors], term_name(term.names)
            names = [f"{stem}[{label}]" for label in design.labels(factors)] if factors else [stem]
            unit = outcome.sd * math.prod(
                design.contrast_scale / design.frame.numbers[name].sd for name in term.covariates
            )
            coding = Coding.of(design, term).at(design.groups(factors).examples())
            found[k] = _Levels(names, unit * coding)
        return found

    @cached_property
    def by_name(self) -> dict[str, tuple[int, int]]:
        """Each effect's term, and its position among that term's effects."""
        return {
            name: (term, level)
            for term, levels in self._levels.items()
            for level, name in enumerate(levels.names)
        }

    def distribution(self, name: str) -> Distribution:
        term, level = self.by_name[name]
        holding = self._holding(term)
        if not holding.any():
            return Point(0)
        slab = StudentTMixture(partial(self._slab_components, term, level), self._design.rows - 1)
        return with_spike(self._log_probability(~holding), self._log_probability(holding), slab)

    @progress(_AVERAGING)
    def weighted_models(self) -> list[tuple[float, ModelPosterior]]:
        """The models that stand for the average, with weights that sum to 1."""
        return [(weight, self._posterior(rank)) for rank, weight in self._slab_models(INTERCEPT)]

    @progress(_AVERAGING)
    def effective_draws(self) -> int | None:
        """How many independent draws would be as accurate, or None where nothing was sampled."""
        errors = [w * self._posterior(k).relative_error() for k, w in self._slab_models(INTERCEPT)]
        # A sample of models errs no more than as many draws of the effects would.
        sampled = self._log_weights != self._log_probabilities
        errors.append(np.exp(self._log_weights[sampled]).sum() / math.sqrt(_MOST_MODELS // 2))
        error = math.hypot(*errors)
        return round(error**-2) if error > _NEGLIGIBLE_MODEL else None

    @progress(_AVERAGING)
    def draw(self, size: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        """A model, then its g's, then the coefficients."""
        nu, column_terms = self._design.rows - 1, self._reduced.column_terms
        probabilities = np.exp(self._log_weights - log_sum_exp(self._log_weights))
        ranks = rng.choice(len(probabilities), size, p=probabilities)
        draws = np.zeros((size, len(column_terms)))
        for rank in np.unique(ranks).tolist():
            model = self._posterior(rank)
            points = rng.choice(model.points, np.sum(ranks == rank), p=model.weights)
            batches = []
            for location, root in model.conditionals(points):
                noise = rng.standard_normal(location.shape)
                noise /= np.sqrt(rng.chisquare(nu, (len(location), 1)) / nu)
                batches.append(location + (root @ noise[..., None])[..., 0])
            draws[ranks == rank] = np.vstack(batches) @ model.likelihood.to_columns.T
        named: dict[str, FloatArray] = {}
        for term, (names, weights, shift) in self._levels.items():
            named |= zip(names, shift + weights @ draws[:, column_terms == term].T, strict=True)
        return named

    @progress(_AVERAGING)
    def predict(self, data: DataFrameLike) -> FloatArray:
        """For an average subject: the formula's terms count, and no others."""
        names = (name for term in self._terms.values() for name in term.names)
        rows = self._design.frame.new_rows(data, names)
        total = np.full(rows.n_used, self._mean[0])
        for k, term in self._terms.items():
            effect = self._effect_in(rows, term, self._mean[self._reduced.column_terms == k])
            total += effect * self._design.covariate_product(term.covariates, rows)
        return np.where(rows.complete, self._outcome.mean + self._outcome.sd * total, np.nan)

    def _effect_in(self, rows: ModelFrame, term: AnovaTerm, coefficients: FloatArray) -> FloatArray:
        """The effect of a term's factors in new rows. Random levels that never met have none."""
        _, *parts = Coding.of(self._design, term).parts
        table = coefficients.reshape(-1, *(coding.shape[1] for coding, _ in parts))
        for coding, _ in parts:
            table = np.tensordot(table, coding, (1, 1))
        table = np.concatenate([table, np.zeros_like(table[:1])])
        random = self._fitted_groups(rows, term.random)
        return floats(table[random, *(rows.factors[name].codes for name in term.fixed)])

    def _fitted_groups(self, rows: ModelFrame, names: Sequence[str]) -> IntArray:
        """Each new row's group among the design's `groups(names)`, or −1 if it is in none."""
        if not names:
            return np.zeros(rows.n_used, np.intp)
        design = self._design
        both = Factor.cross(
            [
                Factor(np.r_[design.factors[name].codes, new.codes], new.levels)
                for name, new in zip(names, map(rows.factors.__getitem__, names), strict=True)
            ]
        )
        fitted = np.full(both.size + 1, -1)
        fitted[both.codes[: design.length]] = design.groups(names).codes
        return fitted[both.codes[design.length :]]

    def _posterior(self, rank: int) -> ModelPosterior:
        if rank not in self._posteriors:
            self._posteriors[rank] = self._find_posterior(self._models[rank])
        return self._posteriors[rank]

    def _find_posterior(self, model: BoolArray) -> ModelPosterior:
        evidence = self._evidence
        likelihood = evidence.likelihood(model, evidence.scales)
        _, points, log_weights, sampled = integrate_over_g(likelihood, _TARGET_ERROR, evidence.seed)
        if any(term.random for term in self._terms.values()):  # Their coefficients are wanted too.
            likelihood = Likelihood(self._reduced, model, evidence.scales.of(self._design.terms))
        weights = np.exp(log_weights - log_sum_exp(log_weights))
        used = weights > _NEGLIGIBLE_POINT
        shifts, position = np.divmod(np.arange(len(points)), max(len(points) // SHIFTS, 1))
        if sampled and likelihood.to_columns.shape[1] > _MANY_COEFFICIENTS:
            used &= position < _FEW_POINTS
        weights = weights[used] / weights[used].sum()
        return ModelPosterior(likelihood, points[used], weights, shifts[used] if sampled else None)

    def _holding(self, term: int) -> BoolArray:
        return np.ones(len(self._models), bool) if term == INTERCEPT else self._models[:, term]

    def _log_probability(self, models: BoolArray) -> float:
        return min(float(log_sum_exp(self._log_probabilities[models])), 0.0)

    @cached_property
    def _log_weights(self) -> FloatArray:
        """The models' log weights, where a systematic sample stands for the many improbable ones.

        Each term keeps the best model that holds it.
        """
        probabilities, half = np.exp(self._log_probabilities), _MOST_MODELS // 2
        matters = probabilities > _NEGLIGIBLE_MODEL
        exact = matters & (np.arange(len(matters)) < half)
        exact[self._models.argmax(axis=0)] = True
        rest = np.flatnonzero(matters & ~exact)
        if len(rest) <= half:
            return np.where(exact | matters, self._log_probabilities, -np.inf)
        drawn = rest[systematic_resample(probabilities[rest], half)]
        log_weights = np.where(exact, self._log_probabilities, -np.inf)
        np.logaddexp.at(log_weights, drawn, math.log(probabilities[rest].sum() / half))
        return log_weights

    def _slab_models(self, term: int) -> list[tuple[int, float]]:
        """The weighted models that hold a term, with weights that sum to 1."""
        ranks = np.flatnonzero(self._holding(term) & (self._log_weights > -np.inf))
        weights = np.exp(self._log_weights[ranks] - log_sum_exp(self._log_weights[ranks]))
        return list(zip(ranks.tolist(), weights.tolist(), strict=True))

    def _slab_components(self, term: int, level: int) -> WeightedPoints:
        if term not in self._components:
            self._components[term] = self._term_components(term)
        weights, points = self._components[term]
        return WeightedPoints(weights, points[..., level])

    @progress(_AVERAGING)
    def _term_components(self, term: int) -> tuple[FloatArray, FloatArray]:
        """The points' weights, and the t distributions there: (location or scale, point, level)."""
        columns, levels = self._reduced.column_terms == term, self._levels[term]
        # Norms are taken in the standardised outcome's units, where no square overflows.
        unit = np.abs(levels.weights).max()
        weights, components = [], []
        for rank, weight in self._slab_models(term):
            model = self._posterior(rank)
            to_effects = levels.weights / unit @ model.likelihood.to_columns[columns]
            weights.append(weight * model.weights)
            for location, root in model.conditionals(model.points):
                scale = np.linalg.norm(to_effects @ root, axis=2)
                components.append([levels.shift + unit * location @ to_effects.T, unit * scale])
        return np.hstack(weights), np.concatenate(components, axis=1)

    @cached_property
    def _mean(self) -> FloatArray:
        """The posterior mean of the coefficient of each of the reduced design's columns."""
        means = {rank: self._posterior(rank).mean() for rank, _ in self._slab_models(INTERCEPT)}
        total = np.zeros(len(self._reduced.column_terms))
        for term in (INTERCEPT, *self._terms):
            columns = self._reduced.column_terms == term
            inclusion = math.exp(self._log_probability(self._holding(term)))
            for rank, weight in self._slab_models(term):
                total[columns] += inclusion * weight * means[rank][columns]
        return total
