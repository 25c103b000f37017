"""Does a variant convert differently from its control, and which of the two should be shipped?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.content.observed import Counts
from jeffreys.content.table import Table
from jeffreys.data.tally import Tally
from jeffreys.distributions import DistributionLike
from jeffreys.distributions.real_line import Normal
from jeffreys.distributions.updating import posterior_distribution
from jeffreys.errors import InputError
from jeffreys.evidence.factor import BayesFactor
from jeffreys.kernels import odds_ratio
from jeffreys.kernels.hypotheses import Alternative, describe_restriction, h1_range, restrict
from jeffreys.kernels.two_arms import Arms
from jeffreys.numerics.arrays import FloatArray, Floats, LogValue, floats
from jeffreys.numerics.checks import as_scalar, require_one_order
from jeffreys.numerics.one_or_many import Numbers, as_numbers
from jeffreys.numerics.special import log_binomial_pmf
from jeffreys.pipeline import counting, informed
from jeffreys.pipeline.analysis import InvalidCases, Layout, Names, Provenance
from jeffreys.pipeline.running import AppliedAnalysis, run
from jeffreys.pipeline.sentence import Findings, WithFindings, point_hypothesis, two_shares_compared
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec.options import ALTERNATIVE, FRACTION, LEVELS, Kind, Option, column, statistic
from jeffreys.spec.registry import Topic, register
from jeffreys.text import Message, below_certainty, join, literature, tr
from jeffreys.workflows.planning.counts import CountPlan, added_successes
from jeffreys.workflows.planning.plan import Plan, Scale, State
from jeffreys.workflows.thresholds import PER_GROUP

DEFAULT_PRIOR = Normal(0, 1)
# Wide, so that it does not fight the data at the low rates of most conversions.
DEFAULT_BASELINE = Normal(0, 10)
_PRIOR = Option("prior", Kind.PRIOR, tr("The prior of the log odds ratio."), default=DEFAULT_PRIOR)
_BASELINE = Option(
    "baseline", Kind.PRIOR, tr("The prior of the mean log odds."), default=DEFAULT_BASELINE
)
_CONTROL_RATE = Option(
    "control_rate",
    Kind.NUMBER,
    tr("The control's true rate of success, on which the size of the study depends."),
    bounds=FRACTION,
    required=True,
)
_GROUPS = (tr("variant"), tr("control"))


class TwoArms(NamedTuple):
    successes: FloatArray
    trials: FloatArray
    control_successes: FloatArray
    control_trials: FloatArray

    def arms(self) -> Arms:
        successes, trials, control, control_trials = self
        return Arms(successes, trials - successes, control, control_trials - control)


class ABFactor(BayesFactor):
    """A Bayes factor with the decision between the arms.

    The decision takes the arms to differ, with the whole prior on both sides, whatever
    `alternative` is. A loss is the expected shortfall in the probability of a success.
    """

    @property
    def _applied(self) -> AppliedAnalysis[TwoArms]:
        return cast(AppliedAnalysis[TwoArms], self.pair)

    @cached_property
    def _decision(self) -> list[Numbers]:
        analysis, answered = cast(ABTest, self._applied.analysis), ~np.isnan(self.log_bf10)
        arms = Arms(*(np.where(answered, count, 0.0)[()] for count in self._applied.values.arms()))
        found = odds_ratio.decision(arms, analysis.prior, analysis.baseline)
        return [as_numbers(np.where(answered, values, np.nan)) for values in found]

    @property
    def probability_better(self) -> Numbers:
        """The posterior probability that the variant's success probability is the higher one."""
        return self._decision[0]

    @property
    def expected_loss_variant(self) -> Numbers:
        """Of shipping the variant: the posterior mean of max(p(control) − p(variant), 0)."""
        return self._decision[1]

    @property
    def expected_loss_control(self) -> Numbers:
        """Of keeping the control: the posterior mean of max(p(variant) − p(control), 0)."""
        return self._decision[2]

    def fields(self) -> dict[str, object]:
        names = ("probability_better", "expected_loss_variant", "expected_loss_control")
        return super().fields() | dict(zip(names, self._decision, strict=True))

    def interpretation(self) -> Message:
        if np.ndim(self.log_bf10):
            return super().interpretation()
        first, second = counting.two_groups(self._applied.provenance.names, _GROUPS)
        decision = tr(
            "If the arms differ, the probability of p({a}) > p({b}) is {p}.",
            a=first,
            b=second,
            p=below_certainty(self.probability_better),
        )
        return join([super().interpretation(), decision], " ")

    def tables(self) -> Sequence[Table]:
        first, second = counting.two_groups(self._applied.provenance.names, _GROUPS)
        labels = (
            tr("P({a} is better)", a=first),
            *(tr("expected loss of shipping {arm}", arm=arm) for arm in (first, second)),
        )
        title = tr("Decision")
        note = tr(
            "Given that the arms differ, in either direction. A loss is in successes per trial."
        )
        (factors,) = super().tables()
        columns = [np.ravel(values)[: len(factors.rows)] for values in self._decision]
        cells = [(below_certainty(p), *losses) for p, *losses in zip(*columns, strict=True)]
        if not np.ndim(self.log_bf10):
            return [factors, Table(title, (), list(zip(labels, cells[0], strict=True)), note)]
        rows = [(row[0], *found) for row, found in zip(factors.rows, cells, strict=True)]
        return [factors, Table(title, ("", *labels), rows, note)]


class ABTest(WithFindings[TwoArms]):
    name = "ab_test"
    options = (_PRIOR, _BASELINE, ALTERNATIVE)
    layouts = (
        Layout(("value",), ("group",), binary=("value",), control=True),
        Layout(
            ("successes", "trials"),
            ("group",),
            counts=("trials",),
            out_of={"successes": "trials"},
            control=True,
        ),
        Layout(
            TwoArms._fields,
            counts=("trials", "control_trials"),
            out_of={"successes": "trials", "control_successes": "control_trials"},
        ),
    )
    statistic_labels = counting.TRIAL_LABELS | {
        "control_successes": tr("control successes"),
        "control_trials": tr("control trials"),
    }
    references = (literature.GRONAU_RAJ_2021,)
    result_type = ABFactor

    def __init__(
        self, prior: DistributionLike, baseline: DistributionLike, alternative: Alternative
    ) -> None:
        ALTERNATIVE.require_choice(alternative)
        self.prior, self.alternative = informed.prior_on(prior, "prior"), alternative
        self.baseline = informed.prior_on(baseline, "baseline")

    def statistics(self, tally: Tally) -> TwoArms:
        if not tally.labels:
            return TwoArms(*(counting.tallied(tally, number) for number in range(4)))
        return TwoArms(
            *counting.tallied_trials(tally.arm(0)), *counting.tallied_trials(tally.arm(1))
        )

    def invalid_cases(self, statistics: TwoArms) -> InvalidCases:
        return counting.invalid_trials(statistics[:2], statistics[2:])

    def log_bf(self, statistics: TwoArms) -> LogValue:
        within = h1_range(self.alternative)
        return odds_ratio.log_bf(statistics.arms(), self.prior, self.baseline, within)

    def posterior(self, statistics: TwoArms, names: Names) -> Posterior:
        within = h1_range(self.alternative)
        curve = odds_ratio.likelihood(statistics.arms(), self.baseline, within)
        prior = restrict(self.prior, within)
        label = counting.contrast(counting.LOG_ODDS_RATIO, counting.two_groups(names, _GROUPS))
        return Marginal(
            posterior_distribution(prior, curve),
            "log_odds_ratio",
            Fit(method="quadrature", prior=prior),
            label,
        )

    def findings(self, statistics: TwoArms, names: Names) -> Findings | None:
        if not (statistics.trials and statistics.control_trials):
            return None
        arms = self.observed(statistics, names)
        data = two_shares_compared(tr("The success rate"), arms.rows, arms.counts)
        return Findings(data, tr("a difference"), counting.LOG_ODDS_RATIO, self._baseline_prior())

    def title(self) -> Message:
        return tr("A/B test")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        groups = counting.two_groups(names, _GROUPS)
        h1, h0 = counting.compared(Message("p"), groups, self.alternative)
        return point_hypothesis(counting.LOG_ODDS_RATIO, self.prior) or h1, h0

    def prior_description(self) -> Message:
        effect = tr("log odds ratio ~ {distribution}", distribution=self.prior.description())
        return join([describe_restriction(effect, self.alternative), self._baseline_prior()], "; ")

    def _baseline_prior(self) -> Message:
        return tr("mean log odds ~ {distribution}", distribution=self.baseline.description())

    def methods(self) -> Message:
        return tr(
            "The successes in the two arms were modelled as binomial, with log odds β + ψ/2 and "
            "β − ψ/2 (Gronau et al., 2021). The Bayes factor compares H1 against a log "
            "odds ratio of ψ = 0, and was computed by quadrature. Priors: {prior}.",
            prior=self.prior_description(),
        )

    def observed(self, statistics: TwoArms, names: Names) -> Counts:
        groups = counting.two_groups(names, _GROUPS)
        return Counts(groups, counting.OUTCOMES, np.reshape(statistics.arms(), (2, 2)))


@dataclass(frozen=True)
class ABPlan(CountPlan):
    """The statistic is the variant's successes, given the control's. ψ is the log odds ratio."""

    control_rate: float

    symbol = "ψ"
    most_n = 10**8

    def statistics(self, n: FloatArray, statistic: FloatArray, given: FloatArray) -> TwoArms:
        return TwoArms(statistic, n, given, n)

    def scale(self, n: FloatArray, given: FloatArray) -> Scale:
        return Scale(given, np.sqrt(2 * (given + 0.5) * (n - given + 0.5) / (n + 1)), 0.0, n)

    def rate(self, effect: FloatArray) -> FloatArray:
        return floats(special.expit(special.logit(self.control_rate) + effect))

    def effect_at(self, n: FloatArray, statistic: FloatArray) -> FloatArray:
        rate = (np.clip(statistic, 0, n) + 0.5) / (n + 1)
        return floats(special.logit(rate) - special.logit(self.control_rate))

    def observe(
        self, state: State, before: int, n: int, effect: FloatArray, rng: np.random.Generator
    ) -> tuple[State, FloatArray, Floats]:
        rates = (self.rate(effect), self.control_rate)
        variant, control = (
            added_successes(state[arm] if before else 0, n - before, rates[arm], len(effect), rng)
            for arm in (0, 1)
        )
        return [variant, control], variant, control

    def given_range(self, n: FloatArray) -> tuple[FloatArray, FloatArray]:
        mean = n * self.control_rate
        reach = 7 * np.sqrt(mean * (1 - self.control_rate)) + 8
        return np.maximum(np.floor(mean - reach), 0), np.minimum(np.ceil(mean + reach), n)

    def given_probability(self, n: FloatArray, given: FloatArray) -> FloatArray:
        return np.exp(log_binomial_pmf(given, n, self.control_rate))

    def ripple(self, n: int) -> int:
        return 32

    def n_name(self) -> Message:
        return PER_GROUP

    def assumed(self, effect: object) -> object:
        return tr("{a} and a control rate of {b}", a=effect, b=self.control_rate)


def _plan(analysis: ABTest, groups: int, control_rate: float) -> Plan:
    if groups == 1:
        raise InputError(tr("An A/B test has two groups. For one, plan a proportion."))
    return ABPlan(analysis, as_scalar("control_rate", _CONTROL_RATE.numbers(control_rate)))


def ab_test(
    successes: ArrayLike,
    trials: ArrayLike,
    control_successes: ArrayLike,
    control_trials: ArrayLike,
    *,
    prior: DistributionLike = DEFAULT_PRIOR,
    baseline: DistributionLike = DEFAULT_BASELINE,
    alternative: Alternative = "two-sided",
) -> ABFactor:
    """Test whether a variant's probability of success differs from its control's.

    Parameters
    ----------
    successes, trials, control_successes, control_trials
        Whole numbers. Arrays are a batch of separate tests.
    prior
        The prior of the log odds ratio, variant over control, under H1. By default Normal(0, 1).
    baseline
        The distribution of the mean of the two log odds, under both hypotheses.
        By default Normal(0, 10). JASP uses Normal(0, 1).
    alternative
        `"greater"` says that the variant is the better arm.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of the log odds ratio. It also has `probability_better`,
        `expected_loss_variant` and `expected_loss_control`.
    """
    analysis = ABTest(prior, baseline, alternative)
    given = (successes, trials, control_successes, control_trials)
    require_one_order(dict(zip(TwoArms._fields, given, strict=True)))
    statistics = TwoArms(*map(counting.whole, TwoArms._fields, given))
    counting.require_aligned(
        **statistics._asdict(), prior=analysis.prior, baseline=analysis.baseline
    )
    counting.require_at_most("", *statistics[:2])
    counting.require_at_most("control_", *statistics[2:])
    return cast(ABFactor, run(analysis, statistics, Provenance(ab_test)))


register(
    StandardTest(
        name=ABTest.name,
        title=tr("A/B test"),
        topic=Topic.COUNTS,
        question=tr("Does the variant beat the control, and which should ship?"),
        function=ab_test,
        analysis=ABTest,
        model=ABTest.options,
        columns=(
            *counting.OUTCOME_COLUMNS,
            column("group", tr("The two arms: first the variant, then the control.")),
            LEVELS,
            column("control_successes", tr("With both arms in one row: the control's successes,")),
            column("control_trials", tr("and its number of trials.")),
        ),
        summary=(
            *counting.OUTCOME_TOTALS,
            statistic("control_successes", tr("The control's successes.")),
            statistic("control_trials", tr("The control's trials.")),
        ),
        on_summary=ab_test,
        plan=_plan,
        plan_options=(_CONTROL_RATE,),
        examples=(
            "ab-test --successes 120 --trials 1000 --control-successes 90 --control-trials 1000",
            "ab-test examples/mtcars.csv --value am --group vs --levels 1 0",
            "robustness ab-test examples/mtcars.csv --value am --group vs --levels 1 0",
            "sequential ab-test examples/mtcars.csv --value am --group vs --levels 1 0",
            "design ab-test --effect 0.3 --control-rate 0.1 --n 2000",
            "sample-size ab-test --effect 0.5 --control-rate 0.1",
        ),
    )
)
