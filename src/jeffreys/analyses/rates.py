"""Do events come at different rates in two groups?

Given their total, the first group's count is binomial, with log odds ψ + ln(exposure / control
exposure) for the log rate ratio ψ. The prior is on the rate's share, expit ψ.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.content.observed import Counts
from jeffreys.data.tally import Tally
from jeffreys.distributions import DistributionLike
from jeffreys.distributions.base import Distribution
from jeffreys.distributions.bounded import Beta
from jeffreys.distributions.derived import Transformed, exponentiated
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
from jeffreys.pipeline.analysis import InvalidCases, Layout, Names, Provenance
from jeffreys.pipeline.counting import UNIFORM
from jeffreys.pipeline.informed import flat_on
from jeffreys.pipeline.running import run
from jeffreys.pipeline.sentence import Findings, WithFindings, point_hypothesis, two_groups_compared
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec.options import ALTERNATIVE, LEVELS, Bounds, Kind, Option, column, statistic
from jeffreys.spec.registry import Topic, register
from jeffreys.text import Message, literature, tr

_PRIOR = Option(
    "prior", Kind.PRIOR, tr("The prior of rate / (rate + control rate)."), default=UNIFORM
)
_EXPOSURES = Bounds(1e-100, 1e100, strict=False)
_EXPOSURE = statistic("exposure", tr("The time at risk."), _EXPOSURES)
_CONTROL_EXPOSURE = statistic("control_exposure", tr("The control's time at risk."), _EXPOSURES)
_LABELS = {
    "count": tr("count"),
    "exposure": tr("exposure"),
    "control_count": tr("control count"),
    "control_exposure": tr("control exposure"),
}
_SHARE = tr("first rate / sum of the rates")
_GROUPS = (tr("treatment"), tr("control"))


class Events(NamedTuple):
    count: FloatArray  # type: ignore[assignment]  # Hides the method tuple.count.
    exposure: FloatArray
    control_count: FloatArray
    control_exposure: FloatArray

    def binomial(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Successes, failures, and their log odds where the rates are equal."""
        return self.count, self.control_count, np.log(self.exposure / self.control_exposure)


def _log_ratio(share: Floats, count: Floats, control_count: Floats, null: Floats) -> FloatArray:
    # A share of 0 or 1 is an infinite log ratio, which a count of zero must not make NaN.
    return binomial.log_ratio(
        np.clip(special.logit(share), -1e200, 1e200), null, count, control_count
    )


def _breakpoints(count: FloatArray, control_count: FloatArray, null: FloatArray) -> FloatArray:
    return floats(special.expit(binomial.breakpoints(count, control_count, null)))


def _likelihood(events: Events) -> LogLikelihood1D:
    """The likelihood of the rate's share, over its value at ½."""
    return LogLikelihood1D(_log_ratio, events.binomial(), _breakpoints)


def _odds(share: FloatArray) -> FloatArray:
    return share / (1 - share)


def _share(ratio: FloatArray) -> FloatArray:
    return 1 / (1 + 1 / ratio)


def _log_slope_of_share(ratio: FloatArray) -> FloatArray:
    return -2 * np.log1p(ratio)


def _ratio_of_share(distribution: Distribution) -> Distribution:
    return Transformed(distribution, _odds, _share, _log_slope_of_share)


class Rates(WithFindings[Events]):
    name = "rates"
    layouts = (
        Layout(
            ("count", "exposure"),
            ("group",),
            counts=("count",),
            positive=("exposure",),
            control=True,
        ),
        Layout(("count",), ("group",), counts=("count",), control=True),
    )
    statistic_labels = _LABELS
    references = (literature.JEFFREYS_1961,)
    options = (_PRIOR, ALTERNATIVE)

    def __init__(self, prior: DistributionLike, alternative: Alternative) -> None:
        ALTERNATIVE.require_choice(alternative)
        self.prior, self.alternative = informed.prior_on(prior, "prior", (0, 1)), alternative

    def statistics(self, tally: Tally) -> Events:
        first, second = (
            (counting.tallied(arm), arm.total(1) if len(arm.means) > 1 else arm.count)
            for arm in (tally.arm(0), tally.arm(1))
        )
        return Events(*first, *second)

    def invalid_cases(self, statistics: Events) -> InvalidCases:
        missing = np.isnan(sum(statistics))
        yield missing, tr("A count or an exposure is missing (NaN). Fill it in.")
        least = np.minimum(statistics.exposure, statistics.control_exposure)
        yield (
            (least == 0) & ~missing,
            tr("A group has no exposure. The test needs rows of both groups."),
        )

    def log_bf(self, statistics: Events) -> LogValue:
        if not isinstance(self.prior, Beta):
            within = h1_range(self.alternative, 0.5)
            return informed_log_bf(self.prior, _likelihood(statistics), within)
        (count, control, null), a, b = statistics.binomial(), self.prior.a, self.prior.b
        if self.alternative == "less":
            return binomial.shifted_log_bf(control, count, -null, b, a, True)
        return binomial.shifted_log_bf(count, control, null, a, b, self.alternative == "greater")

    def posterior(self, statistics: Events, names: Names) -> Posterior:
        prior = restrict(self.prior, h1_range(self.alternative, 0.5))
        if isinstance(self.prior, Beta):
            side = flat_on(h1_range(self.alternative))
            curve = binomial.posterior(side, statistics.binomial(), (self.prior.a, self.prior.b, 0))
            distribution = exponentiated(posterior_distribution(side, curve))
        else:
            distribution = _ratio_of_share(posterior_distribution(prior, _likelihood(statistics)))
        ratio = tr("rate ratio")
        label = counting.contrast(ratio, counting.two_groups(names, _GROUPS))
        return Marginal(
            distribution,
            "rate_ratio",
            Fit(method="quadrature", prior=_ratio_of_share(prior)),
            label,
        )

    def findings(self, statistics: Events, names: Names) -> Findings:
        arms = floats(list(statistics)).reshape(2, 2)
        numbers = [
            tr("count {count} in an exposure of {exposure}", count=int(count), exposure=exposure)
            for count, exposure in arms
        ]
        (first, second), groups = arms[:, 0] / arms[:, 1], counting.two_groups(names, _GROUPS)
        data = two_groups_compared(tr("The rate"), first - second, groups, numbers)
        return Findings(data, tr("a difference"), tr("rate ratio"))

    def title(self) -> Message:
        return tr("Test of two rates")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        groups = counting.two_groups(names, _GROUPS)
        h1, h0 = counting.compared(tr("rate"), groups, self.alternative)
        return point_hypothesis(_SHARE, self.prior) or h1, h0

    def prior_description(self) -> Message:
        prior = Message("{name} ~ {prior}", name=_SHARE, prior=self.prior.description())
        return describe_restriction(prior, self.alternative)

    def methods(self) -> Message:
        return tr(
            "The counts were modelled as Poisson, with means proportional to the exposures. Given "
            "the total count, the Bayes factor compares H1, with {prior}, against equal rates "
            "(Jeffreys, 1961).",
            prior=self.prior_description(),
        )

    def observed(self, statistics: Events, names: Names) -> Counts:
        groups = [
            tr("{group} (exposure {e})", group=group, e=exposure)
            for group, exposure in zip(
                counting.two_groups(names, _GROUPS), statistics[1::2], strict=True
            )
        ]
        return Counts([tr("events")], groups, np.array([statistics[::2]]))


def rates(
    count: ArrayLike,
    exposure: ArrayLike,
    control_count: ArrayLike,
    control_exposure: ArrayLike,
    *,
    prior: DistributionLike = UNIFORM,
    alternative: Alternative = "two-sided",
) -> BayesFactor:
    """Test whether two Poisson rates differ.

    Parameters
    ----------
    count, control_count
        The events in each group. Arrays are a batch of separate tests.
    exposure, control_exposure
        How much each group was observed, in one unit: person-years, hours, kilometres.
    prior
        The prior of rate / (rate + control rate) under H1, from 0 to 1. By default Beta(1, 1).
    alternative
        `"greater"` says that the first rate is the higher one.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of the rate ratio, first over control.
    """
    analysis = Rates(prior, alternative)
    given = (count, exposure, control_count, control_exposure)
    require_one_order(dict(zip(Events._fields, given, strict=True)))
    statistics = Events(
        counting.whole("count", count),
        _EXPOSURE.numbers(exposure, missing=True),
        counting.whole("control_count", control_count),
        _CONTROL_EXPOSURE.numbers(control_exposure, missing=True),
    )
    counting.require_aligned(**statistics._asdict(), prior=analysis.prior)
    return run(analysis, statistics, Provenance(rates))


register(
    StandardTest(
        name=Rates.name,
        title=tr("Two rates"),
        topic=Topic.COUNTS,
        question=tr("Do events come at different rates in two groups?"),
        function=rates,
        analysis=Rates,
        model=Rates.options,
        columns=(
            column("count", tr("The events in each row.")),
            column("exposure", tr("Each row's time at risk, unless it is one unit.")),
            column("group", tr("The two groups. The second is the control.")),
            LEVELS,
        ),
        summary=(
            statistic("count", tr("The number of events.")),
            _EXPOSURE,
            statistic("control_count", tr("The control's events.")),
            _CONTROL_EXPOSURE,
        ),
        on_summary=rates,
        examples=(
            "rates --count 31 --exposure 1200 --control-count 15 --control-exposure 1100",
            "rates examples/mtcars.csv --count carb --group am --levels 1 0",
            "robustness rates examples/mtcars.csv --count carb --group am --levels 1 0",
            "sequential rates examples/mtcars.csv --count carb --group am --levels 1 0",
        ),
    )
)
