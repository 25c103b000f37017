"""The marginal likelihoods of an ANOVA's models, exactly wherever the design is balanced."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.linear.evidence import ModelEvidence
from jeffreys.linear.factorial import nested
from jeffreys.linear.factorial.absorbed import best_to_absorb
from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.marginal_likelihood import integrate_over_g
from jeffreys.linear.factorial.reduced import ReducedDesign, reduce_design
from jeffreys.linear.factorial.refinement import FAILED_APPROXIMATION
from jeffreys.linear.factorial.shared_fit import (
    Constraint,
    SharedFit,
    is_worth_sharing,
    unconstrained,
)
from jeffreys.linear.factorial.strata import Strata, find_strata
from jeffreys.linear.lattice import TermLattice
from jeffreys.numerics.arrays import BoolArray, FloatArray, LogValue, seeded_generator
from jeffreys.numerics.dyadic import interpolate
from jeffreys.progress import progress
from jeffreys.text import tr

_DEFAULT_STANDARD_ERROR = 1e-3
# Each model's share of the error allowed: a Bayes factor has two, and errors are only estimated.
_SHARE_OF_ERROR = 0.4
# At other scales, a model's error and that of interpolating, in such shares. With the null model's
# they add up to the error allowed.
_OTHER_SCALES, _INTERPOLATION = 1.75, 1.5


class Scales(NamedTuple):
    """The scale r of each kind of term."""

    fixed: float
    random: float
    covariate: float

    def of(self, terms: Iterable[AnovaTerm]) -> FloatArray:
        return np.array([self._of_one(term) for term in terms])

    def _of_one(self, term: AnovaTerm) -> float:
        if term.random:
            return self.random
        return self.covariate if term.covariates else self.fixed


class Integral(NamedTuple):
    log_bf: LogValue
    monte_carlo: bool
    interpolated: bool


class AnovaEvidence(ModelEvidence):
    """Making one checks that the design can be fitted."""

    def __init__(
        self,
        design: CellDesign,
        lattice: TermLattice,
        scales: Scales,
        rtol: float | None,
        seed: int | None,
    ) -> None:
        self.design, self.lattice, self.scales = design, lattice, scales
        self.target_error = _SHARE_OF_ERROR * (rtol or _DEFAULT_STANDARD_ERROR)
        self.seed = int(seeded_generator(seed).integers(2**32))
        self._known: dict[bytes, Integral] = {}
        self._fits: dict[bytes, SharedFit | None] = {}
        self._summary = _sufficient_statistics(design)

    def design_terms(self, models: BoolArray) -> BoolArray:
        """From flags on the free terms to flags on all the design's terms."""
        flags = np.ones((len(models), len(self.design.terms)), bool)
        flags[:, [self.lattice.terms.index(term) for term in self.lattice.free]] = models
        return flags

    def log_evidence(self, models: BoolArray) -> LogValue:
        return self.log_bfs(models, self.scales)

    def log_bfs(self, models: BoolArray, scales: Scales) -> LogValue:
        """Against the first model, with each model's own error."""
        by_term, models = scales.of(self.design.terms), self.design_terms(models)
        if isinstance(self._summary, Strata):
            with progress(tr("Comparing models")):
                return nested.log_bfs(self._summary, by_term, models)
        found = []
        with progress(tr("Comparing models"), len(models)) as advance:
            for model in models:
                found.append(self._integral(model, by_term))
                advance(1)
        self.monte_carlo |= any(integral.monte_carlo for integral in found)
        log_bf, error = np.transpose([integral.log_bf for integral in found])
        return LogValue(log_bf - log_bf[0], error)

    def log_bf_at(self, model: BoolArray, fixed_scales: FloatArray) -> LogValue:
        """One model against the null. Sampled values are interpolated, in steps of a doubling."""
        pair, own = np.array([np.zeros_like(model), model]), self.scales.fixed

        @cache
        def at(doublings: float) -> LogValue:
            log_bf, error = self.log_bfs(pair, self.scales._replace(fixed=own * 2**doublings))
            return LogValue(log_bf[1], np.hypot(*error))

        tolerance = _INTERPOLATION * self.target_error if self.monte_carlo else 0
        return interpolate(at, np.log2(fixed_scales / own), tolerance)

    def integral(
        self, model: BoolArray, scales: Scales, constraint: Constraint | None = None
    ) -> Integral:
        """Against the mean alone, for flags on all the design's terms."""
        by_term = scales.of(self.design.terms)
        return (
            self._integrate(model, by_term, constraint)
            if constraint
            else self._integral(model, by_term)
        )

    def target_at(self, model: BoolArray, scales: FloatArray) -> float:
        """The standard error allowed to a model with these scales, by term."""
        is_own = np.array_equal(scales[model], self.scales.of(self.design.terms)[model])
        return self.target_error * (1 if is_own else _OTHER_SCALES)

    def likelihood(self, model: BoolArray, scales: Scales, *, exact: bool = False) -> Likelihood:
        """Of one model, given by flags on all the design's terms. It need not hold lower terms."""
        by_term = scales.of(self.design.terms)
        fit = None if exact else self._shared_fit(model)
        if fit and self._integral(model, by_term).interpolated:
            return fit.likelihood(model, by_term)
        return Likelihood(self.reduced, model, by_term)

    @cached_property
    def reduced(self) -> ReducedDesign:
        return _reduced(self.design) if isinstance(self._summary, Strata) else self._summary

    def _integral(self, model: BoolArray, scales: FloatArray) -> Integral:
        # Over a range of scales, the null model is as a rule the same each time.
        if (key := (scales * model).tobytes()) not in self._known:
            self._known[key] = self._integrate(model, scales)
        return self._known[key]

    def _integrate(
        self, model: BoolArray, scales: FloatArray, constraint: Constraint = unconstrained
    ) -> Integral:
        target = self.target_at(model, scales)
        with suppress(*FAILED_APPROXIMATION):
            if (fit := self._shared_fit(model)) and (
                log_bf := fit.log_bf(model, scales, target, constraint)
            ):
                return Integral(log_bf, monte_carlo=True, interpolated=True)
        likelihood = constraint(Likelihood(self.reduced, model, scales))
        integral = integrate_over_g(likelihood, target, self.seed)
        return Integral(integral.log_bf, integral.monte_carlo, interpolated=False)

    def _shared_fit(self, model: BoolArray) -> SharedFit | None:
        """The fit of a model's random terms, where it saves time. A single g has an exact rule."""
        random = model & [bool(term.random) for term in self.design.terms]
        if model.sum() < 2 or not random.any():
            return None
        if (key := random.tobytes()) not in self._fits:
            self._fits[key] = None
            if is_worth_sharing(self.reduced, random):
                scales = self.scales.of(self.design.terms)
                with suppress(*FAILED_APPROXIMATION):
                    fit = SharedFit(self.reduced, random, scales, self.target_error, self.seed)
                    self._fits[key] = fit
        return self._fits[key]


def _sufficient_statistics(design: CellDesign) -> Strata | ReducedDesign:
    if (strata := find_strata(design)) is not None:
        design.require_residual(round(strata.df[-1]), strata.squares[-1])
        if nested.nesting(strata) <= nested.DEEPEST:
            return strata
    reduced = _reduced(design)
    reduced.require_full_rank()
    return reduced


@progress(tr("Reading rows"))
def _reduced(design: CellDesign) -> ReducedDesign:
    return reduce_design(design, best_to_absorb(design))
