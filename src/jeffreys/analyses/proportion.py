"""Is a proportion different from a given value?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.content.observed import Counts
from jeffreys.data.tally import Tally
from jeffreys.distributions import DistributionLike
from jeffreys.distributions.base import parameter_value
from jeffreys.distributions.bounded import Beta
from jeffreys.distributions.improper import Jeffreys
from jeffreys.distributions.updating import LogLikelihood1D, posterior_distribution
from jeffreys.evidence.factor import BayesFactor
from jeffreys.kernels import binomial
from jeffreys.kernels.hypotheses import (
    Alternative,
    describe_restriction,
    h1_range,
    informed_log_bf,
    restrict,
)
from jeffreys.numerics.arrays import FloatArray, Floats, LogValue, floats
from jeffreys.numerics.checks import require_one_order
from jeffreys.pipeline import counting, informed
from jeffreys.pipeline.analysis import SIGNS, InvalidCases, Layout, Names, Provenance
from jeffreys.pipeline.counting import UNIFORM
from jeffreys.pipeline.running import run
from jeffreys.pipeline.sentence import Findings, WithFindings, point_hypothesis, share_of
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec.options import ALTERNATIVE, FRACTION, Kind, Option
from jeffreys.spec.registry import Topic, register
from jeffreys.text import Message, literature, tr
from jeffreys.workflows.planning.counts import CountPlan, added_successes
from jeffreys.workflows.planning.plan import Plan, Scale, State

_P0 = Option("p0", Kind.NUMBER, tr("The proportion under H0."), default=0.5, bounds=FRACTION)
_PRIOR = Option("prior", Kind.PRIOR, tr("The prior of the proportion under H1."), default=UNIFORM)


class Trials(NamedTuple):
    successes: FloatArray
    trials: FloatArray


def _log_ratio(p: Floats, successes: Floats, failures: Floats, p0: Floats) -> FloatArray:
    """ln L(p) − ln L(p0). Near p0, the two counts' terms nearly cancel."""

    def term(count: Floats, share: Floats, null: Floats, gap: Floats) -> FloatArray:
        near = special.xlog1py(count, gap / null)
        return floats(np.where(share < null / 2, special.xlogy(count, share / null), near))

    return term(successes, p, p0, p - p0) + term(failures, 1 - p, 1 - p0, p0 - p)


def _breakpoints(successes: Floats, failures: Floats, p0: Floats) -> FloatArray:
    return floats(special.expit(binomial.breakpoints(successes, failures)))


def _symbol(names: Names) -> Message:
    return Message("p({of})", of=names.numbers[0]) if names.numbers else Message("p")


class Proportion(WithFindings[Trials]):
    name = "proportion"
    layouts = (
        Layout(("value",), binary=("value",)),
        Layout(("successes", "trials"), counts=("trials",), out_of={"successes": "trials"}),
    )
    statistic_labels = counting.TRIAL_LABELS
    references = (literature.JEFFREYS_1961,)
    options = (_P0, _PRIOR, ALTERNATIVE)

    def __init__(
        self, p0: ArrayLike, prior: DistributionLike | Jeffreys, alternative: Alternative
    ) -> None:
        ALTERNATIVE.require_choice(alternative)
        if isinstance(prior, Jeffreys):
            prior = Beta(0.5, 0.5).truncate(prior.low, prior.high)
        self.p0, self.alternative = _P0.numbers(p0), alternative
        self.prior = informed.prior_on(prior, "prior", (0, 1))
        self.computation = "conjugate" if isinstance(self.prior, Beta) else "quadrature"

    def statistics(self, tally: Tally) -> Trials:
        return Trials(*counting.tallied_trials(tally))

    def invalid_cases(self, statistics: Trials) -> InvalidCases:
        return counting.invalid_trials(statistics)

    def log_bf(self, statistics: Trials) -> LogValue:
        if not isinstance(self.prior, Beta):
            within = h1_range(self.alternative, self.p0)
            return informed_log_bf(self.prior, self._likelihood(statistics), within)
        successes, failures = statistics.successes, statistics.trials - statistics.successes
        null, a, b = special.logit(self.p0), self.prior.a, self.prior.b
        if self.alternative == "less":
            return binomial.log_bf(failures, successes, -null, b, a, True)
        return binomial.log_bf(successes, failures, null, a, b, self.alternative == "greater")

    def _likelihood(self, statistics: Trials) -> LogLikelihood1D:
        successes, trials = statistics
        return LogLikelihood1D(_log_ratio, (successes, trials - successes, self.p0), _breakpoints)

    def posterior(self, statistics: Trials, names: Names) -> Posterior:
        within, (successes, trials) = h1_range(self.alternative, self.p0), statistics
        prior = restrict(self.prior, within)
        if isinstance(self.prior, Beta):
            successes = successes + 0 * self.p0
            distribution = Beta(
                self.prior.a + successes, self.prior.b + (trials - successes)
            ).truncate(*within)
        else:
            distribution = posterior_distribution(prior, self._likelihood(statistics))
        return Marginal(
            distribution, "p", Fit(method=self.computation, prior=prior), _symbol(names)
        )

    def findings(self, statistics: Trials, names: Names) -> Findings | None:
        if not statistics.trials:
            return None
        share, counts = share_of(*map(float, statistics))
        of = names.numbers[0] if names.numbers else tr("successes")
        data = tr(
            "The observed proportion of {of} was {share} ({counts})",
            of=of,
            share=share,
            counts=counts,
        )
        claim = tr("a proportion other than {p0}", p0=parameter_value(self.p0))
        return Findings(data, claim, tr("proportion"))

    def title(self) -> Message:
        return tr("Test of a proportion")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        h1, h0 = (
            Message("{p} {sign} {p0}", p=_symbol(names), sign=sign, p0=parameter_value(self.p0))
            for sign in (SIGNS[self.alternative], "=")
        )
        return point_hypothesis(_symbol(names), self.prior) or h1, h0

    def prior_description(self) -> Message:
        return describe_restriction(
            Message("p ~ {distribution}", distribution=self.prior.description()), self.alternative
        )

    def methods(self) -> Message:
        return tr(
            "The successes were modelled as binomial with probability p. The Bayes factor compares "
            "H1, with {prior}, against p = {p0} (Jeffreys, 1961).",
            prior=self.prior_description(),
            p0=parameter_value(self.p0),
        )

    def observed(self, statistics: Trials, names: Names) -> Counts:
        successes, trials = statistics
        label = names.numbers[0] if names.numbers else tr("count")
        return Counts([label], counting.OUTCOMES, np.array([[successes, trials - successes]]))


@dataclass(frozen=True)
class ProportionPlan(CountPlan):
    analysis: Proportion

    symbol = "p"
    effects = (0.0, 1.0)

    def statistics(self, n: FloatArray, statistic: FloatArray, given: FloatArray) -> Trials:
        return Trials(statistic, n)

    def scale(self, n: FloatArray, given: FloatArray) -> Scale:
        p0, _ = self.null()
        return Scale(n * p0, np.sqrt(n * p0 * (1 - p0)), 0.0, n)

    def effect_at(self, n: FloatArray, statistic: FloatArray) -> FloatArray:
        return statistic / n

    def observe(
        self, state: State, before: int, n: int, effect: FloatArray, rng: np.random.Generator
    ) -> tuple[State, FloatArray, Floats]:
        count = added_successes(state[0] if before else 0, n - before, effect, len(effect), rng)
        return [count], count, 0

    def null(self) -> tuple[float, float]:
        p0 = float(self.analysis.p0)
        return p0, p0

    def ripple(self, n: int) -> int:
        return min(n, 4096)


def _plan(analysis: Proportion, groups: int) -> Plan:
    return ProportionPlan(analysis)


def proportion(
    successes: ArrayLike,
    trials: ArrayLike,
    *,
    p0: ArrayLike = 0.5,
    prior: DistributionLike | Jeffreys = UNIFORM,
    alternative: Alternative = "two-sided",
) -> BayesFactor:
    """Test whether the probability of a success differs from `p0`.

    Parameters
    ----------
    successes, trials
        Whole numbers. Arrays are a batch of separate tests.
    p0
        The probability under H0, strictly between 0 and 1.
    prior
        The distribution of p under H1, from 0 to 1. By default Beta(1, 1).
    alternative
        `"greater"` or `"less"` cuts the prior to that side of `p0`.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of p.
    """
    analysis = Proportion(p0, prior, alternative)
    require_one_order({"successes": successes, "trials": trials, "p0": p0})
    statistics = Trials(counting.whole("successes", successes), counting.whole("trials", trials))
    counting.require_aligned(**statistics._asdict(), p0=analysis.p0, prior=analysis.prior)
    counting.require_at_most("", *statistics)
    return run(analysis, statistics, Provenance(proportion))


register(
    StandardTest(
        name=Proportion.name,
        title=tr("One proportion"),
        topic=Topic.COUNTS,
        also_called=tr("binomial test"),
        question=tr("Does a proportion differ from a given one?"),
        function=proportion,
        analysis=Proportion,
        model=Proportion.options,
        columns=counting.OUTCOME_COLUMNS,
        summary=counting.OUTCOME_TOTALS,
        on_summary=proportion,
        plan=_plan,
        replicable=True,
        examples=(
            "proportion --successes 57 --trials 100 --p0 0.5",
            "proportion examples/mtcars.csv --value am",
            "robustness proportion --successes 57 --trials 100",
            "sequential proportion examples/mtcars.csv --value am",
            "replication proportion --original-successes 15 --original-trials 20 --successes 55 "
            "--trials 100",
            "design proportion --effect 0.7 --n 50",
            "sample-size proportion --effect 0.6 --threshold 6",
        ),
    )
)
