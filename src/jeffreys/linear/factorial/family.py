"""What an ANOVA tells its comparison: its design and priors in words, and its posterior."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from jeffreys.content.background import Background
from jeffreys.content.observed import Samples
from jeffreys.data.formula import term_name
from jeffreys.data.frames import DataFrameLike
from jeffreys.evidence.checks import Check
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.model_family import ContrastWeights, only_one_way
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.linear import planned
from jeffreys.linear.coefficients import LABELS
from jeffreys.linear.factorial.effects import Effects
from jeffreys.linear.factorial.evidence import AnovaEvidence
from jeffreys.linear.factorial.roles import Roles
from jeffreys.linear.family import LinearFamily
from jeffreys.linear.groups import Groups
from jeffreys.linear.lattice import flags_of
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.linear.ranks import compare_ranks
from jeffreys.linear.scales import FIXED_SCALE_NAME
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.posteriors.averaged import averaged_posterior
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.text import Message, join, literature, tr
from jeffreys.text.code import Code

_MOST_CELLS_SHOWN = 32


class AnovaFamily(LinearFamily):
    def __init__(
        self, evidence: AnovaEvidence, roles: Roles, model_prior: ModelPrior, code: Code
    ) -> None:
        super().__init__(evidence.design.frame, evidence.lattice, code)
        self.evidence, self.design, self.roles = evidence, evidence.design, roles
        self.random, self.model_prior = roles.all_random, model_prior
        unit_terms = self.design.terms[len(self.lattice.terms) :]
        self.kept = (*self.kept, *(term_name(term.names) for term in unit_terms))
        self._fixed_factors = [name for name in self.frame.factors if name not in self.random]
        self._known_effects: dict[ModelSpace, Effects] = {}

    @cached_property
    def within(self) -> list[str]:
        if (subject := self.roles.subject) is None:
            return []
        return [name for name in self._fixed_factors if self.design.varies_within(name, [subject])]

    @property
    def between(self) -> list[str]:
        return [name for name in self._fixed_factors if name not in self.within]

    @property
    def n_subjects(self) -> int | None:
        return None if self.roles.subject is None else self.frame.levels([self.roles.subject])[0]

    def fields(self) -> dict[str, object]:
        return {
            "within": list(self.within),
            "between": self.between,
            "n_subjects": self.n_subjects,
            "random": list(self.roles.random),
            "covariates": list(self.roles.covariates),
            "kept": list(self.kept),
        }

    def title(self) -> Message:
        name, y = "ANCOVA" if self.roles.covariates else "ANOVA", self.frame.outcome
        if not self.within:
            return tr("Bayesian {name} of {y}", name=name, y=y)
        if self.between:
            return tr("Bayesian mixed {name} of {y}", name=name, y=y)
        return tr("Bayesian repeated-measures {name} of {y}", name=name, y=y)

    def prior(self) -> Message:
        terms, scales = self.design.terms, self.evidence.scales
        kinds = [
            (tr("fixed effects"), scales.fixed, bool(self._fixed_factors)),
            (tr("random effects"), scales.random, any(term.random for term in terms)),
            (tr("covariates"), scales.covariate, bool(self.roles.covariates)),
        ]
        parts = [tr("r = {r} for {kind}", r=r, kind=kind) for kind, r, used in kinds if used]
        return self.model_prior.beside(tr("Cauchy, with {scales}", scales=join(parts, tr(" and "))))

    def facts(self) -> Sequence[tuple[object, object]]:
        rows: list[tuple[object, object]] = []
        if self.roles.subject is not None:
            rows.append((tr("subjects"), f"{self.n_subjects} ({self.roles.subject})"))
            rows.append((tr("within subjects"), _names_or_none(self.within)))
        rows.append((tr("between subjects"), _names_or_none(self.between)))
        if self.roles.random:
            rows.append((tr("random factors"), join(self.roles.random)))
        if self.roles.covariates:
            rows.append((tr("covariates"), join(self.roles.covariates)))
        return rows

    def background(self) -> Background:
        return Background(
            methods=self._methods(),
            references=(literature.ROUDER_2012,),
            code=self.code,
            observed=self._samples(),
            n_used=self.frame.n_used,
            n_dropped=self.frame.n_dropped,
        )

    def _methods(self) -> Message:
        sentences = [
            tr(
                "The models were compared by the default Bayes factors for ANOVA designs of Rouder "
                "et al. (2012). An interaction entered a model only with its "
                "lower terms. The prior of the standardised effects was multivariate {prior}.",
                prior=self.prior(),
            )
        ]
        if self.roles.subject is not None:
            sentences.append(
                tr(
                    "Factors within subjects: {within}; between subjects: {between}.",
                    within=_names_or_none(self.within),
                    between=_names_or_none(self.between),
                )
            )
        return join([*sentences, *self.kept_sentences()], " ")

    def _samples(self) -> Samples:
        """The outcome by cell, for as many of the fixed factors as a reader can take in.

        Where a subject has several rows in a cell, their mean is one value.
        """
        frame, names = self.frame, list(self._fixed_factors)
        while self.design.groups(names).size > _MOST_CELLS_SHOWN:
            names.pop()
        cells, values = frame.groups(names), frame.observed
        if self.roles.subject is not None:
            by_subject = frame.groups([*names, self.roles.subject])
            values = by_subject.sums(values) / by_subject.sums()
            cells = Groups(cells.codes[by_subject.examples()], cells.size)
        labels = frame.labels(names) if names else [frame.outcome]
        groups = {label: values[cells.codes == k] for k, label in enumerate(labels)}
        return Samples(frame.outcome, groups, subject_means=len(values) < frame.n_used)

    def width(self) -> float | None:
        return self.evidence.scales.fixed if self._fixed_factors else None

    def width_name(self) -> Message:
        return FIXED_SCALE_NAME

    def log_bf_at(self, mask: int, widths: FloatArray) -> LogValue:
        return self.evidence.log_bf_at(flags_of([mask], len(self.terms))[0], widths)

    def posterior(self, space: ModelSpace) -> Posterior:
        effects = self._effects(space)
        draws = effects.effective_draws()
        known = {} if draws is None else {"effective_draws": draws}
        fit = Fit(method="monte-carlo", background=self.background, diagnostics=known)
        return averaged_posterior(effects.by_name, fit, effects.distribution, effects.draw, LABELS)

    def contrast(self, term: str, weights: ContrastWeights, alternative: str) -> BayesFactor:
        return planned.contrast(self._one_way(term), weights, alternative)

    def hypothesis(self, text: str, term: str | None, against: str) -> BayesFactor:
        return planned.hypothesis(self._one_way(term), text, against)

    def checks(self, space: ModelSpace) -> Sequence[Check]:
        one_way = len(self._fixed_factors) == 1 and not (self.random or self.roles.covariates)
        return [Check("ranks", tr("ranks"), self._by_ranks)] if one_way and self.terms else []

    def _by_ranks(self) -> BayesFactor:
        code = replace(self.code, source=f"{self.code.source.removesuffix(')')}, ranks=True)")
        scale = self.evidence.scales.fixed
        found = compare_ranks(
            self.frame, self.lattice, self.model_prior, scale=scale, rtol=None, seed=None, code=code
        )
        return found.factor(self.terms[0])

    def _one_way(self, term: str | None) -> planned.OneWayDesign:
        if self.random or self.roles.covariates or len(self._fixed_factors) != 1:
            raise only_one_way()
        (factor,) = self._fixed_factors if term is None else self.lattice.one_term(term)
        return planned.OneWayDesign(
            self.design, factor, self.evidence.scales.fixed, self.background
        )

    def predict(self, space: ModelSpace, data: DataFrameLike) -> FloatArray:
        return self._effects(space).predict(data)

    def _effects(self, space: ModelSpace) -> Effects:
        if space not in self._known_effects:
            self._known_effects[space] = Effects(self.evidence, space, self.random)
        return self._known_effects[space]


def _names_or_none(names: Sequence[str]) -> Message:
    return join(names) if names else tr("none")
