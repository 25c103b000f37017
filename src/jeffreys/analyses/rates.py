"""Do events come at different rates in two groups?

Given their total, the first group's count is binomial, with log odds ψ + ln(exposure / control
exposure) for the log rate ratio ψ. The prior is on the rate's share, expit ψ.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from jeffreys import literature
from jeffreys.analyses import counting, informed
from jeffreys.analyses.base import ALTERNATIVES, Alternative, Analysis, Layout, Names, runs
from jeffreys.analyses.kernels import binomial
from jeffreys.analyses.proportion import UNIFORM
from jeffreys.analyses.running import Source, run
from jeffreys.analyses.tally import Tally
from jeffreys.errors import require_choice
from jeffreys.evidence.factor import BayesFactor
from jeffreys.numerics.arrays import LogValue, Values, floats, require, require_one_order
from jeffreys.phrases import Phrase
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.priors.base import Prior
from jeffreys.priors.bounded import Beta
from jeffreys.priors.derived import Transformed
from jeffreys.priors.improper import Flat
from jeffreys.priors.updating import Curve, updated
from jeffreys.results import Counts

_GROUPS = (Phrase("treatment", "Behandlung"), Phrase("control", "Kontrolle"))


class Events(NamedTuple):
    count: Values
    exposure: Values
    control_count: Values
    control_exposure: Values

    def binomial(self) -> tuple[Values, Values, Values]:
        """Successes, failures, and their log odds where the rates are equal."""
        return self.count, self.control_count, np.log(self.exposure / self.control_exposure)


def _log_ratio(share: Values, count: Values, control_count: Values, null: Values) -> Values:
    # A share of 0 or 1 is an infinite log ratio, which a count of zero must not make NaN.
    return binomial.log_ratio(
        np.clip(special.logit(share), -1e200, 1e200), null, count, control_count
    )


def _likelihood(events: Events) -> Curve:
    """Of the rate's share, over its value at ½."""
    return Curve(_log_ratio, events.binomial(), lambda *a: special.expit(binomial.peak_flanks(*a)))


def _ratio_of_log(law: Prior) -> Prior:
    return Transformed(law, np.exp, np.log, lambda ratio: -np.log(ratio))


def _ratio_of_share(law: Prior) -> Prior:
    return Transformed(
        law,
        lambda share: share / (1 - share),
        lambda ratio: 1 / (1 + 1 / ratio),
        lambda ratio: -2 * np.log1p(ratio),
    )


@dataclass(frozen=True)
class Rates(informed.PriorWidth, Analysis[Events]):
    prior: Any = UNIFORM
    alternative: Alternative = "two-sided"

    name = "rates"
    layouts = (
        Layout(("count", "exposure"), ("group",), counts=("count",), positive=("exposure",)),
        Layout(("count",), ("group",), counts=("count",)),
    )
    references = (literature.JEFFREYS_1961,)

    def __post_init__(self) -> None:
        require_choice("alternative", self.alternative, ALTERNATIVES)
        object.__setattr__(self, "prior", informed.prior_on(self.prior, "prior", (0, 1)))

    def statistics(self, tally: Tally) -> Events:
        first, second = (
            (counting.tallied(arm), arm.total(1) if len(arm.means) > 1 else arm.count)
            for arm in (tally.arm(0), tally.arm(1))
        )
        return Events(*first, *second)

    def faults(self, statistics: Events) -> Iterable[tuple[Values, str]]:
        nothing = 0 * sum(statistics)
        yield np.isnan(nothing), "A count or an exposure is missing (NaN). Fill it in."
        least = np.minimum(statistics.exposure, statistics.control_exposure)
        yield least == nothing, "A group has no exposure. The test needs rows of both groups."

    def log_bf(self, statistics: Events) -> LogValue:
        if not isinstance(self.prior, Beta):
            within = informed.side(self.alternative, 0.5)
            return informed.log_bf(self.prior, _likelihood(statistics), within)
        (up, down, null), a, b = statistics.binomial(), self.prior.a, self.prior.b
        if self.alternative == "less":
            return binomial.shifted_log_bf(down, up, -null, b, a, True)
        return binomial.shifted_log_bf(up, down, null, a, b, self.alternative == "greater")

    def posterior(self, statistics: Events, names: Names) -> Posterior:
        prior = informed.cut(self.prior, informed.side(self.alternative, 0.5))
        if isinstance(self.prior, Beta):
            side = Flat(*informed.side(self.alternative))
            curve = binomial.posterior(side, statistics.binomial(), (self.prior.a, self.prior.b, 0))
            law = _ratio_of_log(updated(side, curve))
        else:
            law = _ratio_of_share(updated(prior, _likelihood(statistics)))
        ratio = Phrase("rate ratio", "Ratenverhältnis")
        label = counting.contrast(ratio, counting.two_groups(names, _GROUPS))
        return Marginal(
            law, "rate_ratio", Fit(method="quadrature", prior=_ratio_of_share(prior)), label
        )

    def title(self) -> Phrase:
        return Phrase("Test of two rates", "Vergleich zweier Raten")

    def hypotheses(self, names: Names) -> tuple[Phrase, Phrase]:
        groups = counting.two_groups(names, _GROUPS)
        return counting.compared(Phrase("rate", "Rate"), groups, self.alternative)

    def prior_phrase(self) -> Phrase:
        prior = Phrase(
            "first rate / sum of the rates ~ {law}",
            "erste Rate / Summe der Raten ~ {law}",
            law=self.prior.phrase(),
        )
        return informed.on_side(prior, self.alternative)

    def methods(self) -> Phrase:
        return Phrase(
            "The counts were modelled as Poisson, with means proportional to the exposures. Given "
            "the total count, the Bayes factor compares H1, with {prior}, against equal rates "
            "(Jeffreys, 1961).",
            "Die Häufigkeiten wurden als Poisson-verteilt modelliert, mit Erwartungswerten "
            "proportional zur Exposition. Bei gegebener Gesamtzahl vergleicht der Bayes-Faktor H1 "
            "({prior}) mit gleichen Raten (Jeffreys, 1961).",
            prior=self.prior_phrase(),
        )

    def observed(self, statistics: Events, names: Names) -> Counts:
        groups = [
            Phrase("{group} (exposure {e})", "{group} (Exposition {e})", group=group, e=exposure)
            for group, exposure in zip(
                counting.two_groups(names, _GROUPS), statistics[1::2], strict=True
            )
        ]
        return Counts([Phrase("events", "Ereignisse")], groups, np.array([statistics[::2]]))


def _exposure(name: str, given: Any) -> Values:
    values = floats(name, given)[()]
    holds = (values >= 1e-100) & (values <= 1e100) | np.isnan(values)
    require(name, values, holds, "positive (from 1e-100 to 1e100)")
    return values


@runs(Rates)
def rates(
    count: Any,
    exposure: Any,
    control_count: Any,
    control_exposure: Any,
    *,
    prior: Any = UNIFORM,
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
        The law of rate / (rate + control rate) under H1, from 0 to 1. By default Beta(1, 1).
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
        _exposure("exposure", exposure),
        counting.whole("control_count", control_count),
        _exposure("control_exposure", control_exposure),
    )
    counting.require_aligned(**statistics._asdict(), prior=analysis.prior)
    return run(analysis, statistics, Source())
