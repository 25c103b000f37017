"""How an estimator fares over all the data that a design could give.

The risk at θ is the loss averaged over the outcomes at θ, and the Bayes risk is the risk averaged
over the prior: Berger (1985), Statistical Decision Theory and Bayesian Analysis.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.content.background import Background
from jeffreys.content.charts import Curves, Line, LineStyle, Plot, PlotMaker
from jeffreys.content.table import Table
from jeffreys.distributions import Distribution, PriorLike
from jeffreys.errors import InputError, JeffreysError
from jeffreys.inference.bayes_estimator import Estimator
from jeffreys.inference.bayes_risk import DEPTH, bayes_risk, most_terms, outcome_breakpoints
from jeffreys.inference.dispatch import sole_prior
from jeffreys.inference.outcome_average import Average, OfOutcome
from jeffreys.likelihoods import Hypergeometric, Likelihood, Uniform
from jeffreys.likelihoods.base import OneParameter
from jeffreys.losses import Loss, LossLike, as_loss
from jeffreys.numerics import checks
from jeffreys.numerics.arrays import BoolArray, FloatArray
from jeffreys.numerics.one_or_many import Numbers, as_numbers
from jeffreys.results import Result
from jeffreys.text import Message, literature, tr, trc
from jeffreys.text.code import Code, call_of


class Risk(Result):
    """The risk of the Bayes estimator and of the maximum-likelihood estimator, for one design."""

    def __init__(
        self, likelihood: OneParameter, prior: Distribution, loss: Loss, code: Code
    ) -> None:
        self.likelihood, self.prior, self.loss, self._code = likelihood, prior, loss, code
        self.name, self.discrete = likelihood.names[0], isinstance(likelihood, Hypergeometric)
        self._outcome, self._estimator = likelihood.outcome(), Estimator(likelihood, prior, loss)
        self._label = likelihood.labels().get(self.name, self.name)

    def curve(self, theta: ArrayLike) -> Numbers:
        """The Bayes estimator's expected loss, where the truth is `theta`. It may be infinite."""
        return self._curve(theta, lambda y: self._estimator.required(y)[:, 0], DEPTH)

    def mle_curve(self, theta: ArrayLike) -> Numbers:
        """The same for the maximum-likelihood estimator."""
        return self._curve(theta, lambda y: self._outcome.likelihood(y).maximum(), math.inf)

    @cached_property
    def bayes_risk(self) -> float:
        """The Bayes estimator's risk, averaged over the prior. No estimator has a lower one."""
        if not self.prior.proper:
            raise InputError(
                tr("An improper prior has no Bayes risk. Use curve(), or a proper prior.")
            )
        return bayes_risk(self.likelihood, self.prior, self.loss)

    def grid(self, size: int = 201) -> FloatArray:
        """Values of the parameter to plot over: where the prior is, and some way out."""
        low, high, likelihood = self.likelihood.low, self.likelihood.high, self.likelihood
        if high == math.inf:
            if self.prior.proper:
                first, last = self.prior.quantile(np.array([0.05, 0.95]))
            else:
                first, last = (0.0, 0.0) if low < 0 else (0.0, 1.0)
            margin = (last - first) / 2 + (3 * likelihood.spread(first)[1] if low < 0 else 0)
            low, high = max(low, first - (margin or first)), last + (margin or last or 1)
        if isinstance(likelihood, Uniform):  # Further up, the data could contradict the prior.
            high = min(high, float(self.prior.high))
        grid = np.linspace(low, high, size)
        return np.unique(np.rint(grid)) if self.discrete else grid[self._possible(grid)]

    @np.errstate(all="ignore")
    def _possible(self, theta: FloatArray) -> BoolArray:
        """Whether the outcome has a distribution at `theta`."""
        centre, sd = self.likelihood.spread(theta)
        return np.asarray(np.isfinite(centre) & ((sd > 0) | self._outcome.discrete))

    def _curve(self, theta: ArrayLike, action: OfOutcome, depth: float) -> Numbers:
        theta, low, high = checks.finite("theta", theta), self.likelihood.low, self.likelihood.high
        inside = (theta >= low) & (theta <= high)
        checks.require("theta", theta, inside, tr("between {low} and {high}", low=low, high=high))
        checks.require("theta", theta, self._possible(theta), tr("above 0 for this likelihood"))
        if self.discrete:
            checks.counts("theta", theta)
        risks = [self._risk_at(value, action, depth) for value in np.ravel(theta)]
        return as_numbers(np.reshape(risks, np.shape(theta)))

    @np.errstate(all="ignore")
    def _risk_at(self, theta: float, action: OfOutcome, depth: float) -> float:
        def log_probability(y: FloatArray) -> FloatArray:
            log_likelihood = self._outcome.likelihood(y).curve()(np.asarray(theta))
            return np.asarray(log_likelihood + special.xlogy(self._outcome.power, y))

        def loss(y: FloatArray) -> FloatArray:
            return self.loss(action(y), theta) if y.size else y

        risk = Average(
            self._outcome,
            log_probability,
            loss,
            outcome_breakpoints(self.likelihood, theta),
            most_terms(self.likelihood),
            depth=depth,
        ).value()
        if math.isnan(risk):
            raise InputError(
                tr(
                    "The loss is NaN for some estimates at {name} = {theta:g}. Make it return a "
                    "number there, or inf.",
                    name=self._label,
                    theta=theta,
                )
            )
        return risk

    def curves(self, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """`curve` and `mle_curve` for tables and plots: NaN where a risk cannot be given."""

        def each(curve: Callable[[float], float]) -> Iterator[float]:
            for value in theta:
                try:
                    yield curve(value)
                except JeffreysError:
                    yield math.nan

        return np.fromiter(each(self.curve), float), np.fromiter(each(self.mle_curve), float)

    @cached_property
    def _columns(self) -> dict[str, FloatArray]:
        theta = self.grid(11)
        return dict(zip(("theta", "risk", "mle_risk"), (theta, *self.curves(theta)), strict=True))

    def title(self) -> Message:
        return tr("Risk")

    def question(self) -> Message:
        return tr("Where does the Bayes estimator do better than maximum likelihood?")

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"risk": self._plot}

    def _plot(self) -> Plot:
        theta = self.grid(61)

        def line(risks: FloatArray, name: Message, style: LineStyle) -> Line:
            label = tr("{a} (infinite in places)", a=name) if np.isinf(risks).any() else name
            return Line(theta, risks, label, style, dots=self.discrete)

        bayes, mle = self.curves(theta)
        chart = Curves(
            [line(bayes, tr("Bayes"), "solid"), line(mle, tr("maximum likelihood"), "dashed")],
            x_label=tr("true {p}", p=self._label),
            y_label=tr("risk"),
            y_axis="non-negative",
        )
        caption = tr(
            "The expected loss of each estimator, against the true value. Lower is better; a curve "
            "is missing where the risk is infinite."
        )
        return Plot(caption, chart)

    def interpretation(self) -> Message:
        if not self.prior.proper:
            return tr(
                "The prior {prior} is improper, so the estimator of {name} has a risk at each "
                "value, but no Bayes risk.",
                prior=self.prior.description(),
                name=self._label,
            )
        return tr(
            "Under the prior {prior}, the Bayes estimator of {name} has a Bayes risk of {risk} "
            "({loss}). No estimator has a lower one.",
            prior=self.prior.description(),
            loss=self.loss.description(),
            name=self._label,
            risk=self.bayes_risk,
        )

    def tables(self) -> Sequence[Table]:
        title = tr("Expected loss, by the true value")
        header: list[Message | str] = [
            self._label,
            tr("Bayes estimator"),
            trc("an estimator", "maximum likelihood"),
        ]
        rows = np.column_stack(list(self._columns.values())).tolist()
        return [Table(title, header, [[None if math.isnan(x) else x for x in row] for row in rows])]

    def fields(self) -> dict[str, object]:
        bayes_risk = self.bayes_risk if self.prior.proper else math.nan
        return {"parameter": self.name, "bayes_risk": bayes_risk, **self._columns}

    def background(self) -> Background:
        methods = tr(
            "The risk is the loss ({loss}), averaged over all outcomes that the design could give; "
            "the Bayes risk is its average over the prior {prior} (Berger, 1985). Both were "
            "computed by summation or quadrature, without simulation.",
            loss=self.loss.description(),
            prior=self.prior.description(),
        )
        return Background(methods=methods, references=[literature.BERGER_1985], code=self._code)


def risk(likelihood: Likelihood, prior: PriorLike, loss: LossLike | None = None) -> Risk:
    """The frequentist risk of a Bayes estimator, beside that of maximum likelihood.

    Parameters
    ----------
    likelihood
        A built-in likelihood of one parameter. Only its design counts (trials, size, exposure, the
        number of events seen), not its observed values.
    prior
        Any prior. An improper one gives the curves, but no Bayes risk.
    loss
        One of `jeffreys.losses`, or a function `loss(action, theta)`. Squared by default.

    Returns
    -------
    Risk
        With `curve(theta)`, `mle_curve(theta)`, `bayes_risk` and `plot()`.
    """
    if not isinstance(likelihood, OneParameter):
        raise InputError(
            tr(
                "risk needs a built-in likelihood of one parameter, such as Binomial, or Normal "
                "with its sd given: it must know all the data that could arise."
            )
        )
    _, distribution = sole_prior(likelihood, prior) or ("", None)
    if distribution is None or distribution.shape or likelihood.shape:
        raise InputError(tr("risk takes one design and one prior, not a batch. Loop over them."))
    checked = as_loss(loss)
    checked.applies_to(likelihood.names)
    options = (
        {}
        if loss is None
        else {"loss": Code(f"losses.{loss!r}") if isinstance(loss, Loss) else loss}
    )
    return Risk(
        likelihood, distribution, checked, call_of(risk, likelihood, distribution, **options)
    )
