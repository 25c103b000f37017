"""The one-way ANOVA of ranks: Kruskal and Wallis's question, for latent normal values."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from scipy import special

from jeffreys.content.background import Background
from jeffreys.content.observed import Samples
from jeffreys.data.formula import Formula
from jeffreys.data.frames import DataFrameLike, Frame
from jeffreys.distributions import Distribution
from jeffreys.errors import AccuracyError, InputError
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.kernels.ranks.blocks import Blocks, with_exact_ties
from jeffreys.kernels.ranks.groups import GroupDraws, GroupSampler
from jeffreys.kernels.ranks.replicates import effective_share
from jeffreys.linear.coefficients import with_spike
from jeffreys.linear.contrasts import orthonormal_contrasts
from jeffreys.linear.evidence import ModelEvidence
from jeffreys.linear.factorial.cells import CellDesign
from jeffreys.linear.factorial.design import require_discrete
from jeffreys.linear.factorial.roles import Roles
from jeffreys.linear.family import LinearFamily
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.lattice import TermLattice
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.linear.post_hoc_result import PostHoc
from jeffreys.linear.scales import FIXED_SCALE_NAME
from jeffreys.linear.search import list_models
from jeffreys.numerics.arrays import (
    BoolArray,
    FloatArray,
    LogValue,
    seeded_generator,
    within_rounding,
)
from jeffreys.pipeline.ordinal import ALL_TIED, ranks_or_numbers
from jeffreys.posteriors.averaged import averaged_posterior
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.weighted_kde import WeightedKDE
from jeffreys.text import Message, literature, option, tr
from jeffreys.text.code import Code

MOST_GROUPS = 30
_DEFAULT_ERROR = 2e-3
# A log Bayes factor is refused past this error, or this share of a large one.
_TOLERANCE = 0.05


class _RankEvidence(ModelEvidence):
    monte_carlo = True

    def __init__(
        self,
        blocks: Blocks,
        lattice: TermLattice,
        scale: float,
        rtol: float | None,
        seed: int | None,
    ) -> None:
        self.blocks, self.lattice, self.scale, self.seed = blocks, lattice, scale, seed
        self.contrasts = orthonormal_contrasts(blocks.counts.shape[1])
        self.draws = self.sample(scale, rtol or _DEFAULT_ERROR)
        value = self.draws.log_bf(scale)
        if not value.error <= (rtol or _TOLERANCE * max(1, abs(float(value.log)))):
            raise AccuracyError(
                tr(
                    "The log Bayes factor of the ranks came out as {value:.6g} ± {error:.1g}, "
                    "which is not accurate enough. Allow more with {rtol}, or merge small groups.",
                    value=value.log,
                    error=value.error,
                    rtol=option("rtol"),
                )
            )

    def sample(self, scale: float, target: float) -> GroupDraws:
        sampler = GroupSampler(self.blocks, self.contrasts, seeded_generator(self.seed))
        return sampler.draws(scale, target)

    def log_evidence(self, models: BoolArray) -> LogValue:
        value = self.draws.log_bf(self.scale)
        return LogValue(models[:, 0] * value.log, models[:, 0] * value.error)


class RankFamily(LinearFamily):
    """Its parameters are the groups' latent effects, in standard deviations. They sum to zero."""

    def __init__(
        self, frame: ModelFrame, evidence: _RankEvidence, prior: ModelPrior, code: Code
    ) -> None:
        super().__init__(frame, evidence.lattice, code)
        self.evidence, (self.factor,) = evidence, frame.factors
        self.model_prior, self.levels = prior, frame.factors[self.factor].levels
        self.names = [f"{self.factor}[{level}]" for level in self.levels]

    def title(self) -> Message:
        return tr("Bayesian ANOVA of the ranks of {y}", y=self.frame.outcome)

    def prior(self) -> Message:
        effects = tr("Cauchy, with r = {r} for the latent effects", r=self.evidence.scale)
        return self.model_prior.beside(effects)

    def fields(self) -> dict[str, object]:
        return {"within": [], "between": [self.factor], "n_subjects": None, "kept": []}

    def background(self) -> Background:
        frame, codes = self.frame, self.frame.factors[self.factor].codes
        groups = {level: frame.observed[codes == k] for k, level in enumerate(self.levels)}
        methods = tr(
            "Only the order of the values was used. It was modelled as the order of latent normal "
            "values with unit variance (van Doorn et al., 2020), whose group effects had the "
            "default prior of Rouder et al. (2012): multivariate {prior}. The effects were "
            "integrated out by importance sampling.",
            prior=self.prior(),
        )
        return Background(
            methods=methods,
            references=(literature.ROUDER_2012, literature.VAN_DOORN_2020),
            code=self.code,
            observed=Samples(frame.outcome, groups),
            n_used=frame.n_used,
            n_dropped=frame.n_dropped,
        )

    def width(self) -> float:
        return self.evidence.scale

    def width_name(self) -> Message:
        return FIXED_SCALE_NAME

    def log_bf_at(self, mask: int, widths: FloatArray) -> LogValue:
        """The same points serve each scale for which enough of them count."""
        log_bf, error = np.empty(np.shape(widths)), np.empty(np.shape(widths))
        known = [self.evidence.draws]
        least = effective_share(known[0].log_weights(self.evidence.scale)) / 2
        for index, width in np.ndenumerate(widths):
            draws = next((d for d in known if effective_share(d.log_weights(width)) > least), None)
            if draws is None:
                known.append(draws := self.evidence.sample(width, 5 * _DEFAULT_ERROR))
            log_bf[index], error[index] = draws.log_bf(width)
        return LogValue(log_bf, error)

    @cached_property
    def _effects(self) -> tuple[FloatArray, FloatArray]:
        """The points' effects, with a column for each group; and their weights."""
        draws, contrasts = self.evidence.draws, self.evidence.contrasts
        weights = special.softmax(draws.log_weights(self.evidence.scale).ravel())
        return draws.theta.reshape(len(weights), -1) @ contrasts.T, weights

    def _distribution(self, log_null: float, log_full: float, name: str) -> Distribution:
        effects, weights = self._effects
        return with_spike(
            log_null,
            log_full,
            WeightedKDE(effects[:, self.names.index(name)], weights, -np.inf, np.inf),
        )

    def _draw(self, log_full: float, size: int, rng: np.random.Generator) -> dict[str, FloatArray]:
        effects, weights = self._effects
        present = rng.random((size, 1)) < np.exp(log_full)
        chosen = np.where(present, effects[rng.choice(len(weights), size, p=weights)], 0.0)
        return dict(zip(self.names, chosen.T, strict=True))

    def posterior(self, space: ModelSpace) -> Posterior:
        masks = space.ranked(space.size)
        logs = dict(zip(masks, space.log_probability(masks).tolist(), strict=True))
        log_null, log_full = (logs.get(mask, -np.inf) for mask in (0, 1))
        weights = self._effects[1]
        fit = Fit(
            method="monte-carlo",
            background=self.background,
            diagnostics={"effective_draws": float(1 / (weights @ weights))},
        )
        marginal = partial(self._distribution, log_null, log_full)
        return averaged_posterior(self.names, fit, marginal, partial(self._draw, log_full))

    def effects_in_one_unit(self, posterior: Posterior) -> Sequence[str]:
        return posterior.names

    def post_hoc(self, term: str, *, adjust: bool = True) -> PostHoc:
        raise InputError(
            tr(
                "Post hoc tests compare means, not ranks. Compare two groups by the rank test, and "
                "pick them with {levels}.",
                levels=option("levels"),
            )
        )

    def predict(self, space: ModelSpace, data: DataFrameLike) -> FloatArray:
        raise InputError(
            tr(
                "A model of ranks does not predict the outcome's values. Leave out {ranks}.",
                ranks=option("ranks", True),
            )
        )


def rank_anova(
    columns: Frame,
    formula: Formula,
    roles: Roles,
    lattice: TermLattice,
    prior: ModelPrior,
    *,
    scale: float,
    rtol: float | None,
    seed: int | None,
    code: Code,
) -> Comparison:
    if len(formula.variables) != 1 or roles.all_random or roles.covariates or roles.within:
        raise InputError(
            tr(
                "{ranks} takes one fixed factor between subjects, as in 'y ~ group'. For two "
                "measurements of each subject, use the paired rank test.",
                ranks=option("ranks", True),
            )
        )
    outcome = ranks_or_numbers(columns, formula.outcome)
    present = outcome[outcome == outcome]
    if present.size > 1 and within_rounding(present.min(), present.max()):
        raise InputError(ALL_TIED)
    frame = ModelFrame.of(columns, formula.outcome, (), ordinal=True)
    (name,) = frame.factors
    if columns.is_measured(name):
        require_discrete(CellDesign.of(frame, []), name, None)
    comparison = compare_ranks(frame, lattice, prior, scale=scale, rtol=rtol, seed=seed, code=code)
    return comparison.with_notices(*columns.notices, *frame.notices())


def compare_ranks(
    frame: ModelFrame,
    lattice: TermLattice,
    prior: ModelPrior,
    *,
    scale: float,
    rtol: float | None,
    seed: int | None,
    code: Code,
) -> Comparison:
    """The two models of a frame with one factor."""
    ((name, factor),) = frame.factors.items()
    if len(factor.levels) > MOST_GROUPS:
        raise InputError(
            tr(
                "Factor {name!r} has {count:,} levels, and an ANOVA of ranks takes {limit}. Merge "
                "levels; or, for a measurement, use a rank correlation.",
                name=name,
                count=len(factor.levels),
                limit=MOST_GROUPS,
            )
        )
    values = with_exact_ties(frame.observed, np.abs(frame.observed))
    blocks = Blocks.of_groups(values, factor.codes, len(factor.levels))
    if len(blocks) < 2:
        raise InputError(ALL_TIED)
    evidence = _RankEvidence(blocks, lattice, scale, rtol, seed)
    space = list_models(evidence, prior)
    family = RankFamily(frame, evidence, prior, code)
    return Comparison(space, family, "monte-carlo", frame.n_used, frame.n_dropped)
