"""What an ANOVA tells its comparison: its design and priors in words, and its posterior."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from jeffreys.content.background import Background
from jeffreys.content.charts import PlotMaker
from jeffreys.data.formula import term_name
from jeffreys.data.frames import DataFrameLike
from jeffreys.errors import InputError
from jeffreys.evidence.checks import Check
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.model_family import ContrastWeights
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.linear import planned
from jeffreys.linear.coefficients import LABELS
from jeffreys.linear.factorial import observed
from jeffreys.linear.factorial.effects import Effects
from jeffreys.linear.factorial.evidence import AnovaEvidence
from jeffreys.linear.factorial.omitted_terms import with_distinct_labels
from jeffreys.linear.factorial.random_slopes import varies_within
from jeffreys.linear.factorial.roles import Roles
from jeffreys.linear.family import LinearFamily
from jeffreys.linear.lattice import flags_of
from jeffreys.linear.means import explained
from jeffreys.linear.means.cells import Cells, fixed_factors
from jeffreys.linear.means.factorial import FactorialMeans
from jeffreys.linear.means.marginal import MarginalMeans, summaries
from jeffreys.linear.means.model import MeansModel
from jeffreys.linear.means.one_way import OneWayMeans
from jeffreys.linear.means.simple_effects import simple_effects
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.linear.ranks import compare_ranks
from jeffreys.linear.residuals import least_squares_fit, residual_plots
from jeffreys.linear.scales import FIXED_SCALE_NAME
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.posteriors.averaged import averaged_posterior
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.results import Result
from jeffreys.text import Message, join, literature, option, tr
from jeffreys.text.code import Code


class AnovaFamily(LinearFamily):
    """`call` gives the code that compared the models, with any options that it is passed."""

    def __init__(
        self, evidence: AnovaEvidence, roles: Roles, model_prior: ModelPrior, call: partial[Code]
    ) -> None:
        frame = with_distinct_labels(evidence.design, roles.all_random)
        super().__init__(frame, evidence.lattice, call())
        self._call = call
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
            observed=observed.samples(self.frame, self._fixed_factors, self.roles.subject),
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

    def diagnostic_plots(self) -> Mapping[str, PlotMaker]:
        frame, subject, plots = self.frame, self.roles.subject, dict[str, PlotMaker]()
        if subject is not None and self.within:
            plots["subjects"] = partial(
                observed.subjects_by_factor, frame, subject, self.within, self.between
            )
        elif subject is not None:
            slopes = [x for x in self.roles.covariates if varies_within(self.design, x, [subject])]
            if slopes:
                plots["subjects"] = partial(
                    observed.subjects_by_covariate, frame, subject, slopes[0]
                )
        return {**plots, **residual_plots(frame.observed, lambda: self._fitted)}

    @cached_property
    def _fitted(self) -> FloatArray:
        return least_squares_fit(self.frame, [term.names for term in self.design.terms])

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

    def marginal_means(
        self, space: ModelSpace, term: str, level: float, model: str | None
    ) -> Result:
        cells = self._cells(term)
        found = summaries(cells, self._effects(space), level, self.evidence.seed)
        return MarginalMeans(cells, *found, level, model, self.prior(), self.background)

    def simple_effects(self, term: str, at: str, level: float) -> Result:
        return simple_effects(
            self.evidence, self._cells(term), self._cells(at), level, self.background
        )

    def explained_variance(self, space: ModelSpace, model: str | None) -> Posterior:
        background = partial(explained.background, self.background, self.prior(), model)
        return explained.posterior(self.design, self._effects(space), background)

    def contrast(self, term: str, weights: ContrastWeights, alternative: str) -> BayesFactor:
        return planned.contrast(
            self._means(self._cells(term)), self.background, weights, alternative
        )

    def hypothesis(self, text: str, term: str | None, against: str) -> BayesFactor:
        if term is None and len(self._fixed_factors) > 1:
            raise InputError(
                tr(
                    "The formula has several factors. Say with {term} which one the order is of: "
                    "{factors}.",
                    term=option("term"),
                    factors=join(self._fixed_factors),
                )
            )
        cells = self._cells(term_name(self._fixed_factors) if term is None else term)
        return planned.hypothesis(self._means(cells), self.background, text, against)

    def _cells(self, term: str) -> Cells:
        return Cells(self.design, fixed_factors(term, self._fixed_factors))

    def _means(self, cells: Cells) -> MeansModel:
        scale = self.evidence.scales.fixed
        if self._is_one_way:
            return OneWayMeans(cells, scale)
        return FactorialMeans(cells, scale, self.evidence)

    @property
    def _is_one_way(self) -> bool:
        return len(self._fixed_factors) == 1 and not (self.random or self.roles.covariates)

    def checks(self, space: ModelSpace) -> Sequence[Check]:
        if not (self._is_one_way and self.terms):
            return []
        return [Check("ranks", tr("ranks"), self._by_ranks)]

    def _by_ranks(self) -> BayesFactor:
        code, scale = self._call(ranks=True, rtol=None, rng=None), self.evidence.scales.fixed
        found = compare_ranks(
            self.frame, self.lattice, self.model_prior, scale=scale, rtol=None, seed=None, code=code
        )
        return found.factor(self.terms[0])

    def predict(self, space: ModelSpace, data: DataFrameLike) -> FloatArray:
        return self._effects(space).predict(data)

    def _effects(self, space: ModelSpace) -> Effects:
        if space not in self._known_effects:
            self._known_effects[space] = Effects(self.evidence, space, self.random)
        return self._known_effects[space]


def _names_or_none(names: Sequence[str]) -> Message:
    return join(names) if names else tr("none")
