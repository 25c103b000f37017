"""What an analysis tells a comparison about its models."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from jeffreys.content.background import Background
from jeffreys.content.charts import PlotMaker
from jeffreys.content.scale import Headline
from jeffreys.content.table import Table
from jeffreys.errors import InputError
from jeffreys.evidence.checks import Check
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.model_space import ModelSpace
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.posteriors.base import Posterior
from jeffreys.results import Result
from jeffreys.text import Message, tr

if TYPE_CHECKING:
    from jeffreys.data.frames import DataFrameLike


ContrastWeights: TypeAlias = ArrayLike | Mapping[str, float] | Mapping[float, float]


class RatioRow(NamedTuple):
    """An odds or rate ratio: its posterior median and central interval, given its term."""

    coefficient: str
    term: str
    ratio: float
    low: float
    high: float


def _needs_anova() -> InputError:
    return InputError(
        tr(
            "Marginal means, their contrasts and orders, and the posterior of R² need an ANOVA, "
            "without ranks.",
        )
    )


class ModelFamily(ABC):
    """The models of a comparison, with the data. Nothing here is computed before it is asked for.

    `terms` names the bits of a model's mask; it is empty where models have only names. `kept`
    names the terms that every model holds.
    """

    terms: Sequence[str] = ()
    kept: Sequence[str] = ()

    @abstractmethod
    def title(self) -> Message:
        """The name of the analysis."""

    @abstractmethod
    def prior(self) -> Message:
        """The priors within and over the models."""

    @abstractmethod
    def background(self) -> Background:
        """The methods, the references, the data and the call."""

    @abstractmethod
    def name(self, mask: int) -> str:
        """A model's name, such that `mask` reads it back."""

    @abstractmethod
    def mask(self, model: str) -> int:
        """The model that a user's text means."""

    @abstractmethod
    def posterior(self, space: ModelSpace) -> Posterior:
        """The posterior, averaged over the models."""

    def label(self, mask: int) -> Message | str:
        """A model's name, as a reader sees it."""
        return self.name(mask)

    def term_label(self, term: int) -> Message | str:
        return self.terms[term]

    def term(self, term: str) -> int | None:
        """The index in `terms` of the one that a user's text means; None for a kept term."""
        if term not in self.terms:
            raise InputError(
                tr(
                    "There is no term {term!r}. The terms are {terms}.",
                    term=term,
                    terms=list(self.terms),
                )
            )
        return self.terms.index(term)

    def unrestricted(self) -> "tuple[ModelFamily, ModelSpace] | None":
        """The same models with two-sided priors, where these models are one-sided."""
        return None

    def higher(self, term: int) -> int:
        """The mask of the terms that contain this one."""
        return 0

    def post_hoc(self, term: str, *, adjust: bool = True) -> Result:
        raise InputError(tr("Post hoc tests need a factor, in an ANOVA or a regression."))

    def contrast(self, term: str, weights: ContrastWeights, alternative: str) -> BayesFactor:
        raise _needs_anova()

    def hypothesis(self, text: str, term: str | None, against: str) -> BayesFactor:
        raise _needs_anova()

    def marginal_means(
        self, space: ModelSpace, term: str, level: float, model: str | None
    ) -> Result:
        """`space` holds only the `model`, where one is named."""
        raise _needs_anova()

    def simple_effects(self, term: str, at: str, level: float) -> Result:
        raise _needs_anova()

    def explained_variance(self, space: ModelSpace, model: str | None) -> Posterior:
        raise _needs_anova()

    def predict(self, space: ModelSpace, data: "DataFrameLike") -> FloatArray:
        raise InputError(tr("Only an ANOVA or a regression predicts from a table of data."))

    def predict_interval(
        self, space: ModelSpace, data: "DataFrameLike", level: float
    ) -> FloatArray | None:
        """The low ends and the high ends around `predict`, or None where the analysis has none."""
        return None

    def ratios(self, space: ModelSpace, level: float) -> Sequence[RatioRow]:
        """The odds or rate ratios, where the models have any."""
        return ()

    def width(self) -> float | None:
        """The scale of the effects' prior, or None where it has none to vary."""
        return None

    def width_name(self) -> Message:
        return tr("prior scale")

    def log_bf_at(self, mask: int, widths: FloatArray) -> LogValue:
        """One model against the null model, at each scale."""
        raise InputError(tr("These models have no prior scale to vary."))

    def main_pair(self, space: ModelSpace) -> tuple[int, int]:
        """The most probable model other than the null model, and the null model."""
        return next(filter(None, space.ranked(2))), 0

    def averaged_factor(self) -> BayesFactor | None:
        """The factor of the `headline`, where it compares two sets of models."""
        return None

    def headline(self, space: ModelSpace) -> Headline:
        """The Bayes factor that sums up the comparison. By default, that of `main_pair`."""
        first, second = self.main_pair(space)
        log_bf, error = space.log_ratio(first, second)
        return Headline(log_bf.item(), *self.hypotheses(first, second), error.item())

    def checks(self, space: ModelSpace) -> Sequence[Check]:
        """The weaker assumptions under which the `headline` can be computed again."""
        return ()

    def hypotheses(self, first: int, second: int) -> tuple[Message, Message]:
        """Two models, as H1 and H0."""
        return Message("{m}", m=self.label(first)), Message("{m}", m=self.label(second))

    def plots(self, space: ModelSpace) -> Mapping[str, PlotMaker]:
        """The analysis's own plots, to come before those of the terms and the models."""
        return {}

    def diagnostic_plots(self) -> Mapping[str, PlotMaker]:
        """The plots that show how well the model's assumptions fit the data."""
        return {}

    def effects_in_one_unit(self, posterior: Posterior) -> Sequence[str]:
        """The parameters to plot as intervals on one axis. With none, each gets its own panel."""
        return ()

    def sentences(self, space: ModelSpace) -> Sequence[Message]:
        """More of the answer in words, to follow the evidence for the models and the terms."""
        return ()

    def facts(self) -> Sequence[tuple[object, object]]:
        """More rows for the table that describes the analysis."""
        return ()

    def tables(self, space: ModelSpace) -> Sequence[Table]:
        """More tables, to follow those of the models and the effects."""
        return ()

    def fields(self) -> Mapping[str, object]:
        """More members, which the comparison also offers as attributes."""
        return {}


class NamedModels(ModelFamily):
    """Models that go by name: `names[mask]`."""

    names: Sequence[str]

    def name(self, mask: int) -> str:
        return self.names[mask]

    def mask(self, model: str) -> int:
        if model not in self.names:
            raise InputError(
                tr(
                    "There is no model {model!r}. Choose from {names}.",
                    model=model,
                    names=list(self.names),
                )
            )
        return self.names.index(model)
