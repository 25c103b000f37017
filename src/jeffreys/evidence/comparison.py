"""The comparison of any number of models."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.content.background import Background
from jeffreys.content.charts import Plot, PlotMaker
from jeffreys.content.outline import Section, optional_section
from jeffreys.content.scale import Headline
from jeffreys.content.table import Table
from jeffreys.errors import InputError, JeffreysError
from jeffreys.evidence import comparison_wording as wording
from jeffreys.evidence.checks import Check, Checkable
from jeffreys.evidence.comparison_plots import inclusion_plot, models_plot
from jeffreys.evidence.comparison_rows import EffectRow, model_rows
from jeffreys.evidence.factor import BayesFactor
from jeffreys.evidence.hypothesis_pair import HypothesisPair
from jeffreys.evidence.model_family import ContrastWeights, ModelFamily, RatioRow
from jeffreys.evidence.model_space import ModelSpace, Odds
from jeffreys.evidence.robustness import Robustness
from jeffreys.evidence.sections import UNRESTRICTED, estimates_section, robustness_section
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.checks import as_scalar, counts, fraction, require
from jeffreys.posteriors.base import Posterior
from jeffreys.posteriors.plots import effects_plot, posterior_plot
from jeffreys.posteriors.summaries import chosen_sentences, with_estimates_of
from jeffreys.results import Result
from jeffreys.text import Message, join, tr

if TYPE_CHECKING:
    import pandas as pd

    from jeffreys.data.frames import DataFrameLike

_LISTED_MODELS = 2**16
_MODELS_IN_JSON = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Checkable):
    """The evidence for each of several models, and for each of their terms.

    A model is given by its name, or by its terms in any order, as in `"a + b + a:b"`. All
    logarithms are natural ones. `n_used` and `n_dropped` count rows, where there were rows.
    """

    space: ModelSpace
    family: ModelFamily
    method: str = "quadrature"
    n_used: int | None = None
    n_dropped: int = 0
    _known_odds: dict[tuple[int, bool], Odds] = field(default_factory=dict, init=False)

    def __getattr__(self, name: str) -> object:
        own = {} if name.startswith("_") or name == "family" else self.family.fields()
        if name not in own:
            raise AttributeError(f"This comparison has no attribute {name!r}.")
        return own[name]

    @property
    def terms(self) -> tuple[str, ...]:
        """The terms that a model may hold or lack."""
        return tuple(self.family.terms)

    @property
    def n_models(self) -> int:
        """How many models are compared."""
        return self.space.size

    @cached_property
    def best(self) -> str:
        """The name of the most probable model."""
        return self.family.name(self.space.ranked(1)[0])

    @cached_property
    def posterior(self) -> Posterior:
        """The posterior, averaged over the models."""
        return self.family.posterior(self.space)

    @cached_property
    def unrestricted_posterior(self) -> Posterior:
        """`posterior`, but with two-sided priors where the models are one-sided.

        This is the one that plots and reports show.
        """
        whole = self.family.unrestricted()
        return self.posterior if whole is None else whole[0].posterior(whole[1])

    def _shown_posterior(self) -> Posterior:
        return with_estimates_of(self.unrestricted_posterior, self)

    def posterior_given(self, term: str) -> Posterior:
        """The posterior, averaged over the models that hold a term."""
        index = self.family.term(term)
        return self.posterior if index is None else self.family.posterior(self.space.holding(index))

    def log_bf(self, model: str, against: str | None = None) -> float:
        """The log Bayes factor of a model against another, by default the null model."""
        return self.factor(model, against).log_bf10

    def error(self, model: str, against: str | None = None) -> float:
        """The error of `log_bf`."""
        return self.factor(model, against).error

    def factor(self, model: str, against: str | None = None) -> BayesFactor:
        """Two of the models as a `BayesFactor`, with its category and its sentence."""
        return self._factor(self._mask(model), 0 if against is None else self._mask(against))

    def probability(self, model: str) -> float:
        """A model's probability after the data."""
        return float(np.exp(self.space.log_probability([self._mask(model)])[0]))

    def log_inclusion_bf(self, term: str, matched: bool = False) -> float:
        """The log Bayes factor of the models with a term against those without it.

        With `matched`, models with a higher term that contains this one are left out, and the
        others that hold it are compared with the same models without it.
        """
        return self._odds(self._optional_term(term), matched).log_bf

    def inclusion_error(self, term: str, matched: bool = False) -> float:
        """The error of `log_inclusion_bf`."""
        return self._odds(self._optional_term(term), matched).error

    def inclusion_probability(self, term: str) -> float:
        """The probability, after the data, of the models that hold a term."""
        index = self.family.term(term)
        return 1.0 if index is None else float(special.expit(self._odds(index).posterior))

    def models(self, top: int = _LISTED_MODELS) -> "pd.DataFrame":
        """The `top` most probable models (by default up to 65,536), the best first."""
        import pandas as pd

        count = as_scalar("top", counts("top", top))
        require("top", count, count >= 1, tr("at least {n}", n=1))
        return pd.DataFrame(model_rows(self.family, self.space, self.space.ranked(int(count))))

    def effects(self) -> "pd.DataFrame":
        """Each term's inclusion probability and Bayes factors."""
        import pandas as pd

        return pd.DataFrame(self.effect_rows(), columns=list(EffectRow._fields))

    def effect_rows(self) -> list[EffectRow]:
        rows = []
        for index, term in enumerate(self.terms):
            odds, pairs = self._odds(index), self._odds(index, matched=True)
            before, after = special.expit([odds.prior, odds.posterior]).tolist()
            rows.append(
                EffectRow(term, before, after, odds.log_bf, odds.error, pairs.log_bf, pairs.error)
            )
        return rows

    def post_hoc(self, term: str, *, adjust: bool = True) -> Result:
        """Test every pair of a factor's levels, or of an interaction's cells.

        By default the tests are adjusted for the formula's other terms; `adjust=False` gives plain
        t-tests, as in JASP.
        """
        return self.family.post_hoc(term, adjust=adjust)

    def marginal_means(self, term: str, *, level: float = 0.95, model: str | None = None) -> Result:
        """The means of a factor's levels, or of the cells of several, with credible intervals.

        Other factors weigh equally, covariates are at their means, and random effects at zero. The
        means are averaged over the models, unless `model` names one.
        """
        share = as_scalar("level", fraction("level", level))
        found = self.family.marginal_means(self._space_of(model), term, share, model)
        return found.with_notices(*self.origin.notices)

    def simple_effects(self, term: str, *, at: str, level: float = 0.95) -> Result:
        """Test a term within each level of the factor `at`, or within each cell of several.

        A factor of two levels also gets their difference, with its credible interval.
        """
        share = as_scalar("level", fraction("level", level))
        return self.family.simple_effects(term, at, share).with_notices(*self.origin.notices)

    def explained_variance(self, *, model: str | None = None) -> Posterior:
        """The posterior of R², the share of the variance that the fixed terms explain.

        It is averaged over the models, unless `model` names one.
        """
        found = self.family.explained_variance(self._space_of(model), model)
        return found.with_notices(*self.origin.notices)

    def contrast(
        self,
        term: str,
        weights: ContrastWeights,
        *,
        alternative: Literal["two-sided", "greater", "less"] = "two-sided",
    ) -> BayesFactor:
        """Test whether a weighted sum of marginal means is zero, in the model of all terms.

        Parameters
        ----------
        term
            A factor, or several, as in `"a:b"`. Their cells run with the last factor fastest.
        weights
            A list in the order of the levels, or a dict by level that may leave out zeros. They
            sum to zero, and their scale does not matter.
        alternative
            `"greater"` says that the contrast is positive.

        Returns
        -------
        BayesFactor
            Its `posterior` is that of the contrast over σ, with weights scaled to length one.
        """
        return self.family.contrast(term, weights, alternative).with_notices(*self.origin.notices)

    def hypothesis(
        self,
        text: str,
        *,
        term: str | None = None,
        against: Literal["null", "unconstrained", "complement"] = "null",
    ) -> BayesFactor:
        """Test a stated order of one factor's marginal means, in the model of all terms.

        Parameters
        ----------
        text
            One chain of `<` or of `>`, as in `"a = b < c, d < e"`. `=` binds tightest, a comma
            leaves levels unordered, and levels that are not named are free.
        term
            The factor, which must be named where the formula has several.
        against
            H0: all means are equal, all are free, or they are in any other order. For a hypothesis
            with an equality, the last two are the same.

        Returns
        -------
        BayesFactor
            Its `posterior` is that of the means, given the hypothesis.
        """
        return self.family.hypothesis(text, term, against).with_notices(*self.origin.notices)

    def predict(self, data: "DataFrameLike") -> FloatArray:
        """The outcome's posterior mean for each row of `data`, averaged over the models."""
        return self.family.predict(self.space, data)

    def predict_interval(self, data: "DataFrameLike", level: float = 0.95) -> FloatArray:
        """Central credible intervals of each row's probability or expected count.

        The result's two rows are the low ends and the high ends.
        """
        share = as_scalar("level", fraction("level", level))
        if (ends := self.family.predict_interval(self.space, data, share)) is None:
            raise InputError(
                tr(
                    "Only the predictions of a logistic or Poisson regression have intervals.",
                )
            )
        return ends

    def ratios(self, level: float = 0.95) -> "pd.DataFrame":
        """The odds or rate ratios, each averaged over the models that hold its term.

        A number's ratio is for a step of one unit, and a level's is against the first level.
        """
        import pandas as pd

        rows = self.family.ratios(self.space, as_scalar("level", fraction("level", level)))
        if not rows:
            raise InputError(
                tr("Only logistic, Poisson and log-linear models have odds or rate ratios.")
            )
        return pd.DataFrame(list(rows), columns=list(RatioRow._fields))

    def robustness(self, model: str | None = None, widths: ArrayLike | None = None) -> Robustness:
        """A model's Bayes factor against the null model, over the scale of the effects' prior.

        By default, that of the most probable model other than the null model; or, where the main
        result is a Bayes factor averaged over models, that one.
        """
        if model is not None and not self._mask(model):
            raise InputError(tr("The null model has no prior scale to vary. Name another model."))
        factor = self._main_factor() if model is None else self.factor(model)
        return factor.robustness(widths).with_notices(*self.origin.notices)

    def title(self) -> Message:
        return self.family.title()

    def question(self) -> Message:
        return tr("Which model do the data favour?")

    def interpretation(self) -> Message:
        models = wording.interpretation(self.family, self.space, self.effect_rows())
        chosen = chosen_sentences(self._shown_posterior()) if self.chosen_estimates() else []
        chosen += [UNRESTRICTED] if chosen and self.family.unrestricted() else []
        return join([models, *self.family.sentences(self.space), *chosen], " ")

    def headline(self) -> Headline:
        return self.family.headline(self.space)

    def declared_checks(self) -> Sequence[Check]:
        return self.family.checks(self.space)

    def tables(self) -> Sequence[Table]:
        family, space = self.family, self.space
        return [
            wording.models_table(family, space),
            *([wording.effects_table(family, self.effect_rows())] if self.terms else []),
            *family.tables(space),
            wording.analysis_table(family, self.method, self.n_used, self.n_dropped),
        ]

    def plots(self) -> Mapping[str, PlotMaker]:
        plots = dict(self.family.plots(self.space))
        if self.terms:
            plots["inclusion"] = partial(inclusion_plot, self.family, self.effect_rows())
        return plots | {"models": partial(models_plot, self.family, self.space)}

    def further_plots(self) -> Mapping[str, PlotMaker]:
        return {
            **self.family.diagnostic_plots(),
            "effects": self._effects_plot,
            "robustness": lambda: self._main_factor().robustness().plot_description(),
        }

    def further_sections(self) -> Sequence[Section]:
        sections = self.checks_sections()
        if plots := self.family.diagnostic_plots().values():
            heading = tr("Does the model fit the data?")
            sections.append(optional_section("fit", heading, lambda: [make() for make in plots]))
        # Models that have only names need not share a parameter.
        if self.terms:
            given = tr("These estimates are averaged over the models.")
            given = join([given, UNRESTRICTED], " ") if self.family.unrestricted() else given
            sections.append(estimates_section(given, self._shown_posterior, self._effects_plot))
        if self.family.width() is not None:
            sections.append(robustness_section(self._main_factor().robustness))
        return sections

    def background(self) -> Background:
        return self.family.background()

    def fields(self) -> dict[str, object]:
        rows = {} if self.n_used is None else {"n_used": self.n_used, "n_dropped": self.n_dropped}
        models = model_rows(self.family, self.space, self.space.ranked(_MODELS_IN_JSON))
        ratios = [row._asdict() for row in self.family.ratios(self.space, 0.95)]
        return {
            "best": models[0].model,
            "null": self.family.name(0),
            "n_models": self.n_models,
            "models": [row._asdict() for row in models],
            "effects": [row._asdict() for row in self.effect_rows()],
            **({"ratios": ratios} if ratios else {}),
            **self.family.fields(),
            **rows,
            "prior": self.family.prior().render(),
            "method": self.method,
        }

    def records(self) -> Mapping[str, object]:
        return {str(name): column.to_numpy() for name, column in self.models().items()}

    def further_records(self) -> Mapping[str, Mapping[str, object]]:
        if not self.terms:
            return {}
        columns = zip(EffectRow._fields, zip(*self.effect_rows(), strict=True), strict=True)
        sheets: dict[str, Mapping[str, object]] = {"effects": dict(columns)}
        # Estimates that cannot be computed must not cost the user the models.
        with suppress(JeffreysError):
            sheets["estimates"] = self.unrestricted_posterior.records()
            sheets["ratios"] = {str(name): column for name, column in self.ratios().items()}
        return sheets

    def _effects_plot(self, *, level: float = 0.95, top: int | None = None) -> Plot:
        posterior = self._shown_posterior()
        if effects := self.family.effects_in_one_unit(posterior):
            return effects_plot(posterior, effects, level=level, top=top)
        return posterior_plot(posterior, level=level, top=top)

    def _main_factor(self) -> BayesFactor:
        averaged = self.family.averaged_factor()
        return self._factor(*self.family.main_pair(self.space)) if averaged is None else averaged

    def _factor(self, first: int, second: int) -> BayesFactor:
        log_bf, error = (part.item() for part in self.space.log_ratio(first, second))
        pair = _TwoModels(self.family, self.space, first, second)
        return BayesFactor(log_bf, error, self.method, pair, self.n_used, self.n_dropped)

    def _mask(self, model: str) -> int:
        mask = self.family.mask(model)
        if mask not in self.space:
            raise InputError(
                tr("{model!r} is not among the models compared; models() lists them.", model=model)
            )
        return mask

    def _space_of(self, model: str | None) -> ModelSpace:
        return self.space if model is None else self.space.only(self._mask(model))

    def _optional_term(self, term: str) -> int:
        index = self.family.term(term)
        if index is None:
            raise InputError(
                tr("Every model holds {term!r}, so it has no inclusion Bayes factor.", term=term)
            )
        return index

    def _odds(self, term: int, matched: bool = False) -> Odds:
        if (term, matched) not in self._known_odds:
            higher = self.family.higher(term) if matched else None
            self._known_odds[term, matched] = self.space.odds(term, higher)
        return self._known_odds[term, matched]


@dataclass(frozen=True)
class _TwoModels(HypothesisPair):
    """Two models of a comparison, as H1 and H0."""

    family: ModelFamily
    space: ModelSpace
    first: int
    second: int

    def title(self) -> Message:
        return self.family.title()

    def hypotheses(self) -> tuple[Message, Message]:
        return self.family.hypotheses(self.first, self.second)

    def prior(self) -> Message:
        return self.family.prior()

    def posterior(self) -> Posterior:
        return self.family.posterior(self.space.only(self.first))

    def unrestricted(self) -> HypothesisPair | None:
        whole = self.family.unrestricted()
        return None if whole is None else _TwoModels(*whole, self.first, self.second)

    def background(self) -> Background:
        model, against = self.family.name(self.first), self.family.name(self.second)
        return self.family.background().then("factor", model, against=against)

    def width(self) -> float | None:
        return self.family.width()

    def width_name(self) -> Message:
        return self.family.width_name()

    def log_bf_at(self, widths: FloatArray) -> LogValue:
        first, second = (
            self.family.log_bf_at(mask, widths) if mask else LogValue(0.0, 0.0)
            for mask in (self.first, self.second)
        )
        return LogValue(first.log - second.log, np.hypot(first.error, second.error))
