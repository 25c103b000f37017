"""What a logistic, Poisson or log-linear analysis tells its comparison."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from jeffreys.content.background import Background
from jeffreys.content.charts import MOST_ROWS, Plot, PlotMaker, row_count
from jeffreys.content.observed import Observed
from jeffreys.content.table import Table
from jeffreys.data.formula import Term, term_name
from jeffreys.data.frames import DataFrameLike
from jeffreys.errors import InputError
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.model_family import RatioRow
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.linear.coefficients import LABELS
from jeffreys.linear.family import LinearFamily
from jeffreys.linear.glm.averaging import ModelAverage
from jeffreys.linear.glm.evidence import GlmEvidence, SampledEvidence
from jeffreys.linear.glm.options import checked_scales
from jeffreys.linear.glm.plots import ratios_plot
from jeffreys.linear.glm.table import CellTable
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.linear.post_hoc_result import PostHoc
from jeffreys.linear.scales import SLOPE_SCALE_NAME
from jeffreys.linear.subsets import wording
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.checks import as_scalar, fraction
from jeffreys.posteriors.averaged import averaged_posterior
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.text import Message, enumerated, join, literature, tr
from jeffreys.text.code import Code
from jeffreys.text.option_names import follow_up

_MOST_RATIOS_SHOWN, _MOST_RATIOS_IN_WORDS = 60, 6
_LEVEL = 0.95
ODDS_RATIO = tr("odds ratio")
_SEPARATED = tr(
    "The likelihood has no finite maximum: in some part of the data, the event never or always "
    "happens. The Bayes factors hold, but the size of some ratios depends much on the prior.",
)


class GlmFamily(LinearFamily):
    """`scale` is that of the default prior, and None under another."""

    ratio_name = ODDS_RATIO

    def __init__(
        self,
        evidence: GlmEvidence,
        scale: float | None,
        model_prior: ModelPrior,
        code: Code,
        table: CellTable | None = None,
    ) -> None:
        super().__init__(evidence.design.frame, evidence.lattice, code)
        self.evidence, self.design = evidence, evidence.design
        self.scale, self.model_prior = scale, model_prior
        # The frame of a `table` holds its cells, not the user's rows.
        rows = self.frame if table is None else table
        self.n_used, self.n_dropped = rows.n_used, rows.n_dropped
        self._averages: dict[ModelSpace, ModelAverage] = {}
        self._log_ratios: dict[tuple[ModelSpace, float], list[tuple[str, Term, FloatArray]]] = {}

    @abstractmethod
    def model_sentence(self) -> Message:
        """For the methods paragraph: the likelihood, and the intercept's prior."""

    @abstractmethod
    def jasp_prior(self) -> Message: ...

    @abstractmethod
    def observed(self) -> Observed: ...

    def has_ratio(self, term: Term) -> bool:
        return True

    def compare(self) -> Comparison:
        method = "monte-carlo" if self.evidence.monte_carlo else "laplace"
        space = self.evidence.compare(self.model_prior)
        found = Comparison(space, self, method, self.n_used, self.n_dropped)
        separated = [_SEPARATED] if self.design.is_separated else []
        return found.with_notices(*self.frame.notices(), *separated)

    def average(self, space: ModelSpace) -> ModelAverage:
        if space not in self._averages:
            self._averages[space] = ModelAverage(self.evidence, space)
        return self._averages[space]

    def posterior(self, space: ModelSpace) -> Posterior:
        average = self.average(space)
        known = {"effective_draws": average.effective_draws()}
        fit = Fit(method="monte-carlo", background=self.background, diagnostics=known)
        names = average.combinations
        return averaged_posterior(names, fit, average.distribution, average.draw, LABELS)

    def _logs(self, space: ModelSpace, level: float) -> list[tuple[str, Term, FloatArray]]:
        if (space, level) not in self._log_ratios:
            found = self.average(space).log_ratios(level)
            self._log_ratios[space, level] = [one for one in found if self.has_ratio(one[1])]
        return self._log_ratios[space, level]

    @np.errstate(over="ignore")
    def ratios(self, space: ModelSpace, level: float) -> list[RatioRow]:
        return [
            RatioRow(name, term_name(term), *np.exp(logs[[1, 0, 2]]).tolist())
            for name, term, logs in self._logs(space, level)
        ]

    def sentences(self, space: ModelSpace) -> Sequence[Message]:
        """The ratios of the terms that the data support."""
        supported = {t for k, t in enumerate(self.terms) if space.odds(k).log_bf > 0}
        rows = [row for row in self.ratios(space, _LEVEL) if row.term in supported]
        if not 0 < len(rows) <= _MOST_RATIOS_IN_WORDS:
            return []
        each = (
            tr("{ratio} [{low}, {high}] for {name}", name=name, ratio=ratio, low=low, high=high)
            for name, _, ratio, low, high in rows
        )
        return [
            tr(
                "In the models that hold the term, the {kind} (posterior median and 95 % credible "
                "interval) is {ratios}.",
                kind=self.ratio_name,
                ratios=enumerated(each),
            )
        ]

    def tables(self, space: ModelSpace) -> Sequence[Table]:
        rows = [(name, *numbers) for name, _, *numbers in self.ratios(space, _LEVEL)]
        note = tr(
            "Posterior medians, in the models that hold the term. A number's ratio is for one "
            "unit, and a level's is against the first level.",
        )
        header = (tr("coefficient"), self.ratio_name, tr("2.5 %"), tr("97.5 %"))
        table = Table(tr("Sizes of the effects"), header, rows, note)
        return [table.head(_MOST_RATIOS_SHOWN, rest=follow_up("ratios"))]

    def plots(self, space: ModelSpace) -> Mapping[str, PlotMaker]:
        return {"ratios": partial(self._ratios_plot, space)}

    def _ratios_plot(
        self, space: ModelSpace, *, level: float = _LEVEL, top: int = MOST_ROWS
    ) -> Plot:
        level = as_scalar("level", fraction("level", level))
        names, _, logs = zip(*self._logs(space, level), strict=True)
        return ratios_plot(names, np.array(logs), self.ratio_name, level, row_count(top))

    def new_sizes(self, data: DataFrameLike) -> FloatArray | float:
        """What the probability or rate of each new row is multiplied by."""
        return 1.0

    def _new_rows(self, data: DataFrameLike) -> tuple[FloatArray, FloatArray]:
        """Their design matrix, and their sizes, which are NaN where a row is incomplete."""
        rows = self.frame.new_rows(data, (name for term in self.lattice.terms for name in term))
        sizes = np.where(rows.complete, self.new_sizes(data), np.nan)
        return np.nan_to_num(self.design.rows(rows)), sizes

    def predict(self, space: ModelSpace, data: DataFrameLike) -> FloatArray:
        x, sizes = self._new_rows(data)
        return sizes * self.average(space).mean_response(x)

    def predict_interval(self, space: ModelSpace, data: DataFrameLike, level: float) -> FloatArray:
        (x, sizes), ends = self._new_rows(data), 0.5 + np.array([-level, level]) / 2
        return sizes * self.average(space).response_quantiles(x, ends)

    def post_hoc(self, term: str, *, adjust: bool = True) -> PostHoc:
        raise InputError(
            tr(
                "Post hoc tests need a normal outcome. The table of ratios compares each level "
                "with the first.",
            )
        )

    def width(self) -> float | None:
        return self.scale

    def width_name(self) -> Message:
        return SLOPE_SCALE_NAME

    def log_bf_at(self, mask: int, widths: FloatArray) -> LogValue:
        assert isinstance(self.evidence, SampledEvidence)
        return self.evidence.log_bf_at(mask, checked_scales("widths", widths))

    def prior(self) -> Message:
        slopes = self.jasp_prior() if self.scale is None else wording.prior(self.scale)
        return self.model_prior.beside(slopes)

    def fields(self) -> dict[str, object]:
        return {"kept": list(self.kept), "separated": self.design.is_separated}

    def background(self) -> Background:
        if self.evidence.monte_carlo:
            works: tuple[str, ...] = (literature.ZELLNER_SIOW_1980, literature.SABANES_BOVE_2011)
            method = tr(
                "Marginal likelihoods were computed by importance sampling, under a mixture of g "
                "priors (Zellner & Siow, 1980; Sabanés Bové & Held, 2011): {priors}.",
                priors=self.prior(),
            )
        else:
            works = (literature.LI_CLYDE_2018,)
            method = tr(
                "Marginal likelihoods were approximated by the integrated Laplace method of Li "
                "and Clyde (2018): {priors}.",
                priors=self.prior(),
            )
        sentences = [self.model_sentence(), method, wording.LISTED, *self.kept_sentences()]
        return Background(
            methods=join(sentences, " "),
            references=works,
            code=self.code,
            observed=self.observed(),
            n_used=self.n_used,
            n_dropped=self.n_dropped,
        )
