"""The marginal likelihoods of an ANOVA's models, exactly wherever the design is balanced."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.linear.evidence import ModelEvidence
from jeffreys.linear.factorial import nested
from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.factorial.likelihood import Likelihood
from jeffreys.linear.factorial.marginal_likelihood import integrate_over_g
from jeffreys.linear.factorial.reduced import ReducedDesign, reduce_design, widest_factor
from jeffreys.linear.factorial.strata import Strata, find_strata
from jeffreys.linear.lattice import TermLattice
from jeffreys.numerics.arrays import BoolArray, FloatArray, LogValue, seeded_generator
from jeffreys.progress import progress
from jeffreys.text import tr

_DEFAULT_STANDARD_ERROR = 1e-3
# Each model's share of the error allowed: a Bayes factor has two, and errors are only estimated.
_SHARE_OF_ERROR = 0.4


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
        self._known: dict[bytes, LogValue] = {}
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
            return nested.log_bfs(self._summary, by_term, models)
        found = []
        with progress(tr("Comparing models"), len(models)) as advance:
            for model in models:
                found.append(self._integrate(self._summary, model, by_term))
                advance(1)
        log_bf, error = np.transpose(found)
        return LogValue(log_bf - log_bf[0], error)

    def likelihood(self, model: BoolArray, scales: Scales) -> Likelihood:
        """Of one model, given by flags on all the design's terms. It need not hold lower terms."""
        return Likelihood(self._reduced, model, scales.of(self.design.terms))

    @cached_property
    def _reduced(self) -> ReducedDesign:
        return _reduced(self.design) if isinstance(self._summary, Strata) else self._summary

    def _integrate(self, reduced: ReducedDesign, model: BoolArray, scales: FloatArray) -> LogValue:
        # Over a range of scales, the null model is as a rule the same each time.
        if (key := (scales * model).tobytes()) not in self._known:
            likelihood = Likelihood(reduced, model, scales)
            integral = integrate_over_g(likelihood, self.target_error, self.seed)
            self._known[key] = integral.log_bf
            self.monte_carlo |= integral.monte_carlo
        return self._known[key]


def _sufficient_statistics(design: CellDesign) -> Strata | ReducedDesign:
    if (strata := find_strata(design)) is not None:
        design.require_residual(round(strata.df[-1]), strata.squares[-1])
        if nested.nesting(strata) <= nested.DEEPEST:
            return strata
    reduced = _reduced(design)
    reduced.require_full_rank()
    return reduced


def _reduced(design: CellDesign) -> ReducedDesign:
    random = dict.fromkeys(name for term in design.terms for name in term.random)
    return reduce_design(design, widest_factor(design, random))
