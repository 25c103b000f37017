"""Logistic and Poisson regression: from the checked options to the comparison."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from scipy import special

from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.observed import Scatter
from jeffreys.data.frames import DataFrameLike, Frame
from jeffreys.errors import InputError, require_choice
from jeffreys.evidence.checks import Check
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.glm.design import Design, Dispersion
from jeffreys.linear.glm.evidence import GlmEvidence, SampledEvidence
from jeffreys.linear.glm.family import ODDS_RATIO, GlmFamily
from jeffreys.linear.glm.jasp import JaspEvidence
from jeffreys.linear.glm.likelihoods import Binomial, Poisson
from jeffreys.linear.glm.outcome import (
    binomial_outcome,
    poisson_outcome,
    read_exposure,
    require_variation,
)
from jeffreys.linear.glm.plots import fitted_plot
from jeffreys.linear.glm.proposals import SlopePrior
from jeffreys.linear.lattice import TermLattice
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import as_scalar, fraction
from jeffreys.text import Message, join, option, tr
from jeffreys.text.code import Code

# A result warns of a dispersion that is both this large and this unlikely to be chance.
_NOTABLE_DISPERSION, _CHANCE = 1.2, 0.01


@dataclass(frozen=True)
class Settings:
    """A regression's options. `size` names its trials or its exposure.

    `scale` is None under JASP's prior. `code` gives the call, at any `dispersion`.
    """

    binomial: bool
    size: str | None
    scale: float | None
    dispersion: float
    model_prior: ModelPrior
    rtol: float | None
    seed: int | None
    code: Callable[..., Code]


def counts_regression(
    data: Frame,
    outcome: str,
    success: object,
    covariates: Sequence[str],
    lattice: TermLattice,
    settings: Settings,
) -> Comparison:
    if not lattice.n_listed:
        raise InputError(
            tr(
                "The formula's {count} terms make more than {limit:,} models, which is the limit. "
                "Leave out the highest interactions, or list terms in {keep}.",
                count=len(lattice.free),
                limit=lattice.most_listed,
                keep=option("keep"),
            )
        )
    if settings.binomial:
        read = binomial_outcome(data, outcome, settings.size, success)
    else:
        read = poisson_outcome(data, outcome, settings.size)
    factors = {name: None for term in lattice.terms for name in term if name not in covariates}
    frame = ModelFrame.of_counts(data, outcome, read.counts, covariates, factors)
    sizes = read.sizes[frame.complete]
    require_variation(outcome, frame.observed, sizes if settings.binomial else None)
    family = CountsFamily(frame, lattice, sizes, read.success, settings)
    return family.compare().with_notices(*family.dispersion_notices())


class CountsFamily(GlmFamily):
    def __init__(
        self,
        frame: ModelFrame,
        lattice: TermLattice,
        sizes: FloatArray,
        success: str | None,
        settings: Settings,
    ) -> None:
        likelihood = Binomial if settings.binomial else Poisson
        design = Design(frame, lattice, likelihood, sizes, settings.dispersion)
        evidence: GlmEvidence
        if (scale := settings.scale) is None:
            evidence = JaspEvidence(design, settings.seed)
        else:
            evidence = SampledEvidence(
                design, SlopePrior(1, scale**2), settings.rtol, settings.seed
            )
        code = settings.code(dispersion=settings.dispersion)
        super().__init__(evidence, scale, settings.model_prior, code)
        self.success, self.settings = success, settings
        self.ratio_name = ODDS_RATIO if settings.binomial else tr("rate ratio")
        # Single trials cannot vary more than the binomial distribution says.
        possible = frame.n_used > design.likelihood.width and (
            not settings.binomial or sizes.max() > 1
        )
        self.pearson: Dispersion | None = design.dispersion() if possible else None

    def _event(self) -> str:
        return self.frame.outcome + ("" if self.success is None else f" = {self.success}")

    def title(self) -> Message:
        if self.settings.binomial:
            return tr("Bayesian logistic regression of {y}", y=self._event())
        return tr("Bayesian Poisson regression of {y}", y=self._event())

    def jasp_prior(self) -> Message:
        return tr("slopes ~ CCH(0.5, 2, 0), as in JASP")

    def model_sentence(self) -> Message:
        if self.settings.binomial:
            sentences = [tr("The log odds of {y} were linear in the predictors.", y=self._event())]
            if self.scale is not None:
                sentences.append(tr("At their means, the probability had the prior Beta(½, ½)."))
        else:
            sentences = [
                tr(
                    "The counts of {y} were Poisson, with a log rate that was linear in the "
                    "predictors, and a flat prior on the intercept.",
                    y=self._event(),
                )
            ]
            if size := self.settings.size:
                sentences.append(tr("The logarithm of {size} was an offset.", size=size))
        if (dispersion := self.settings.dispersion) != 1:
            sentences.append(
                tr(
                    "To allow for overdispersion, the log likelihood was divided by {dispersion} "
                    "(quasi-likelihood).",
                    dispersion=dispersion,
                )
            )
        return join(sentences, " ")

    def sentences(self, space: ModelSpace) -> Sequence[Message]:
        if self.success is None:
            return super().sentences(space)
        event = tr("{event} counts as a success.", event=self._event())
        return [event, *super().sentences(space)]

    def facts(self) -> Sequence[tuple[object, object]]:
        settings, pearson = self.settings, self.pearson
        rows: list[tuple[object, object]] = [
            (tr("success"), self.success and self._event()),
            (tr("trials") if settings.binomial else tr("exposure"), settings.size),
            (tr("Pearson's dispersion"), pearson and pearson.ratio),
            (
                tr("dispersion allowed for"),
                settings.dispersion if settings.dispersion != 1 else None,
            ),
            (tr("categorical"), join(self.frame.factors) if self.frame.factors else None),
        ]
        return [row for row in rows if row[1] is not None]

    def fields(self) -> dict[str, object]:
        dispersion = self.pearson and self.pearson.ratio
        return super().fields() | {"success": self.success, "pearson_dispersion": dispersion}

    def observed(self) -> Scatter:
        design, frame = self.design, self.frame
        fitted = design.sizes * design.likelihood.moments(design.fitted)[0]
        name = tr("maximum-likelihood fit of all terms")
        predictors = {name: x.original() for name, x in frame.numbers.items()}
        return Scatter(name, self._event(), fitted, frame.observed, predictors)

    def new_sizes(self, data: DataFrameLike) -> FloatArray | float:
        if self.settings.binomial or (name := self.settings.size) is None:
            return 1.0
        return read_exposure(Frame(data, [name]), name)

    def plots(self, space: ModelSpace) -> Mapping[str, PlotMaker]:
        return {"curve": partial(self._curve, space), **super().plots(space)}

    def _curve(
        self, space: ModelSpace, *, predictor: str | None = None, level: float = 0.95
    ) -> Plot:
        """By default along the predictor with the most evidence."""
        variables = [term[0] for term in self.lattice.terms if len(term) == 1]
        if predictor is None:
            free = enumerate(self.lattice.free)
            support = {term[0]: space.odds(k).log_bf for k, term in free if len(term) == 1}
            predictor = max(variables, key=lambda name: support.get(name, -math.inf))
        require_choice("predictor", predictor, variables)
        if self.settings.binomial:
            response = tr("probability of {y}", y=self._event())
        elif self.settings.size is None:
            response = tr("mean of {y}", y=self._event())
        else:
            response = tr("{y} per unit of {size}", y=self._event(), size=self.settings.size)
        level = as_scalar("level", fraction("level", level))
        return fitted_plot(self.design, self.average(space), predictor, response, level)

    def _rounded_dispersion(self) -> float:
        """Pearson's, as a user would type it. One below 1 is not allowed to add evidence."""
        assert self.pearson is not None
        return max(float(f"{self.pearson.ratio:.3g}"), 1.0)

    def dispersion_notices(self) -> list[Message]:
        if self.pearson is None:
            return []
        (chi_squared, df), allowed = self.pearson, self.settings.dispersion
        excess = chi_squared / allowed
        if excess < _NOTABLE_DISPERSION * df or special.chdtrc(df, excess) > _CHANCE:
            return []
        return [
            tr(
                "The counts are overdispersed: their variance is {ratio} times what the "
                "distribution allows. That overstates the evidence for effects. Allow for it with "
                "{dispersion}.",
                ratio=self._rounded_dispersion(),
                dispersion=option("dispersion", self._rounded_dispersion()),
            )
        ]

    def checks(self, space: ModelSpace) -> Sequence[Check]:
        if self.pearson is None:
            return ()
        label = tr("overdispersion, variance × {ratio}", ratio=self._rounded_dispersion())
        return [Check("overdispersion", label, partial(self._overdispersed, space))]

    def _overdispersed(self, space: ModelSpace) -> BayesFactor:
        settings = replace(self.settings, dispersion=self._rounded_dispersion())
        family = CountsFamily(self.frame, self.lattice, self.design.sizes, self.success, settings)
        return family.compare().factor(*map(self.name, self.main_pair(space)))
