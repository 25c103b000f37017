"""Is a proportion different from a given value?"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from jeffreys import literature
from jeffreys.analyses import counting, informed
from jeffreys.analyses.base import ALTERNATIVES, SIGNS, Alternative, Analysis, Layout, Names, runs
from jeffreys.analyses.kernels import binomial
from jeffreys.analyses.running import Source, run
from jeffreys.analyses.tally import Tally
from jeffreys.errors import require_choice
from jeffreys.evidence.factor import BayesFactor
from jeffreys.numerics.arrays import LogValue, Values, fraction, require_one_order
from jeffreys.phrases import Phrase
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.priors.base import shown
from jeffreys.priors.bounded import Beta
from jeffreys.priors.improper import Jeffreys
from jeffreys.priors.updating import Curve, updated
from jeffreys.results import Counts

UNIFORM = Beta(1, 1)


class Trials(NamedTuple):
    successes: Values
    trials: Values


def _log_ratio(p: Values, successes: Values, failures: Values, p0: Values) -> Values:
    """ln L(p) − ln L(p0). Near p0, the two counts' terms nearly cancel."""

    def term(count: Values, share: Values, null: Values, gap: Values) -> Values:
        near = special.xlog1py(count, gap / null)
        return np.where(share < null / 2, special.xlogy(count, share / null), near)

    return term(successes, p, p0, p - p0) + term(failures, 1 - p, 1 - p0, p0 - p)


def _landmarks(successes: Values, failures: Values, p0: Values) -> Values:
    return special.expit(binomial.peak_flanks(successes, failures))


def _symbol(names: Names) -> Phrase:
    return Phrase("p({of})", of=names.numbers[0]) if names.numbers else Phrase("p")


@dataclass(frozen=True)
class Proportion(informed.PriorWidth, Analysis[Trials]):
    p0: Values = 0.5
    prior: Any = UNIFORM
    alternative: Alternative = "two-sided"

    name = "proportion"
    layouts = (
        Layout(("value",), binary=("value",)),
        Layout(("successes", "trials"), counts=("successes", "trials")),
    )
    references = (literature.JEFFREYS_1961,)

    def __post_init__(self) -> None:
        require_choice("alternative", self.alternative, ALTERNATIVES)
        object.__setattr__(self, "p0", fraction("p0", self.p0))
        if isinstance(self.prior, Jeffreys):
            object.__setattr__(
                self, "prior", Beta(0.5, 0.5).truncate(self.prior.low, self.prior.high)
            )
        elif not isinstance(self.prior, Beta):
            object.__setattr__(self, "prior", informed.prior_on(self.prior, "prior", (0, 1)))

    @property
    def computed_by(self) -> str:
        return "conjugate" if isinstance(self.prior, Beta) else "quadrature"

    def statistics(self, tally: Tally) -> Trials:
        return Trials(*counting.tallied_trials(tally))

    def faults(self, statistics: Trials) -> Iterable[tuple[Values, str]]:
        return counting.trial_faults(statistics)

    def log_bf(self, statistics: Trials) -> LogValue:
        if not isinstance(self.prior, Beta):
            within = informed.side(self.alternative, self.p0)
            return informed.log_bf(self.prior, self._curve(statistics), within)
        up, down = statistics.successes, statistics.trials - statistics.successes
        null, a, b = special.logit(self.p0), self.prior.a, self.prior.b
        if self.alternative == "less":
            return binomial.log_bf(down, up, -null, b, a, True)
        return binomial.log_bf(up, down, null, a, b, self.alternative == "greater")

    def _curve(self, statistics: Trials) -> Curve:
        successes, trials = statistics
        return Curve(_log_ratio, (successes, trials - successes, self.p0), _landmarks)

    def posterior(self, statistics: Trials, names: Names) -> Posterior:
        within, (successes, trials) = informed.side(self.alternative, self.p0), statistics
        prior = informed.cut(self.prior, within)
        if isinstance(self.prior, Beta):
            successes = successes + 0 * self.p0
            law = Beta(self.prior.a + successes, self.prior.b + (trials - successes)).truncate(
                *within
            )
        else:
            law = updated(prior, self._curve(statistics))
        return Marginal(law, "p", Fit(method=self.computed_by, prior=prior), _symbol(names))

    def title(self) -> Phrase:
        return Phrase("Test of a proportion", "Test für einen Anteil")

    def hypotheses(self, names: Names) -> tuple[Phrase, Phrase]:
        h1, h0 = (
            Phrase("{p} {sign} {p0}", p=_symbol(names), sign=sign, p0=shown(self.p0))
            for sign in (SIGNS[self.alternative], "=")
        )
        return h1, h0

    def prior_phrase(self) -> Phrase:
        return informed.on_side(Phrase("p ~ {law}", law=self.prior.phrase()), self.alternative)

    def methods(self) -> Phrase:
        return Phrase(
            "The successes were modelled as binomial with probability p. The Bayes factor compares "
            "H1, with {prior}, against p = {p0} (Jeffreys, 1961).",
            "Die Erfolge wurden als binomialverteilt mit der Wahrscheinlichkeit p modelliert. Der "
            "Bayes-Faktor vergleicht H1 ({prior}) mit p = {p0} (Jeffreys, 1961).",
            prior=self.prior_phrase(),
            p0=shown(self.p0),
        )

    def observed(self, statistics: Trials, names: Names) -> Counts:
        successes, trials = statistics
        label = names.numbers[0] if names.numbers else Phrase("count", "Anzahl")
        return Counts([label], counting.OUTCOMES, np.array([[successes, trials - successes]]))


@runs(Proportion)
def proportion(
    successes: Any,
    trials: Any,
    *,
    p0: Any = 0.5,
    prior: Any = UNIFORM,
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
        The law of p under H1, from 0 to 1. By default Beta(1, 1).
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
    return run(analysis, statistics, Source())
