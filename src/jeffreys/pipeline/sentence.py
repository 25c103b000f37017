"""A test's result, as the results section of a paper states it."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from jeffreys.content.scale import LABELS, strength
from jeffreys.distributions import Point
from jeffreys.distributions.base import parameter_value
from jeffreys.errors import JeffreysError
from jeffreys.numerics.arrays import FloatArray
from jeffreys.pipeline.analysis import Analysis, Names, Provenance, Statistics
from jeffreys.posteriors.base import Posterior
from jeffreys.text import Digits, Message, Ratio, join, listed, tr

# Beyond so many digits on either side of the decimal mark, a number takes an exponent.
_MOST_PLACES = 8


@dataclass(frozen=True)
class Findings:
    """A test's own words in its sentence.

    Attributes
    ----------
    data
        What was observed, with any classical statistic: a main clause without a full stop.
    claim
        H1 in words, as the object of "evidence for". Without it, both hypotheses are stated.
    effect
        The name of the estimate. Without it, the sentence has none.
    other_priors
        Those of any parameters but the effect, which are all that is left to state where H1 is
        a point.
    """

    data: Message
    claim: Message | None
    effect: Message | None
    other_priors: Message | None = None


@dataclass(frozen=True)
class Sentence:
    """The data, the evidence, the estimate and the prior.

    `cut` names the kind of H1, "one-sided" or "interval", if the estimate takes a wider prior.
    """

    findings: Findings
    hypotheses: Sequence[Message]
    prior: Message | None
    cut: str | None = None

    def message(self, log_bf: float, posterior: Callable[[], Posterior]) -> Message:
        if log_bf <= 0:
            link = Message("; ")
        elif strength(log_bf):
            link = tr(", and ")
        else:
            link = tr(", but ")
        size, details = abs(log_bf), list(filter(None, [self._estimate(posterior), self.prior]))
        return Message(
            "{data}{link}{evidence}, {name} = {bf}{details}.",
            data=self.findings.data,
            link=link,
            evidence=self._evidence(log_bf),
            name=Message("BF10" if log_bf >= 0 else "BF01"),
            bf=rounded(math.exp(size)) if size < math.log(100) else Ratio(size),
            details=Message(" ({details})", details=join(details, "; ")) if details else "",
        )

    def _evidence(self, log_bf: float) -> Message:
        label, claim = LABELS[strength(log_bf)], self.findings.claim
        if claim is None:
            h1, h0 = self.hypotheses
            return tr(
                "the evidence for {ahead} over {behind} is {label}",
                ahead=h1 if log_bf >= 0 else h0,
                behind=h0 if log_bf >= 0 else h1,
                label=label,
            )
        if log_bf >= 0:
            return tr("the evidence for {claim} is {label}", claim=claim, label=label)
        return tr("the evidence against {claim} is {label}", claim=claim, label=label)

    def _estimate(self, posterior: Callable[[], Posterior]) -> Message | None:
        """None where the prior fixes the effect, or where only the Bayes factor can be computed."""
        if self.findings.effect is None:
            return None
        try:
            found = posterior()
            low, value, high = found[found.names[0]].quantile([0.025, 0.5, 0.975]).tolist()
        except JeffreysError:
            return None
        if not 0 < high - low < math.inf:
            return None
        chosen = found.chosen_estimates()
        if chosen:
            value = float(chosen.values[found.names[0]])
        spread = high - low
        estimate = Message("{e} = {value}", e=self.findings.effect, value=rounded(value, spread))
        if chosen:
            estimate = Message("{estimate} [{loss}]", estimate=estimate, loss=chosen.loss)
        if self.cut == "interval":
            estimate = tr("unrestricted estimate: {estimate}", estimate=estimate)
        elif self.cut:
            estimate = tr("two-sided estimate: {estimate}", estimate=estimate)
        interval = tr(
            "95 % credible interval {low} to {high}",
            low=rounded(low, spread),
            high=rounded(high, spread),
        )
        return listed([estimate, interval])


class WithFindings(Analysis[Statistics]):
    """A test whose sentence needs only its `findings`, its hypotheses and its prior."""

    @abstractmethod
    def findings(self, statistics: Statistics, names: Names) -> Findings | None:
        """For one problem. None where there are no data to describe."""

    def sentence(
        self,
        statistics: Statistics,
        provenance: Provenance,
        log_bf: float,
        posterior: Callable[[], Posterior],
    ) -> Message | None:
        if (findings := self.findings(statistics, provenance.names)) is None:
            return None
        changed, (h1, h0) = self.changed_options(), self.hypotheses(provenance.names)
        # Evidence against one side, or against a user's prior, is not against every effect.
        if changed.keys() & {"alternative", "null", "prior"}:
            findings = replace(findings, claim=None)
        hypotheses = Message("H1 ({h})", h=h1), Message("H0 ({h})", h=h0)
        is_point = isinstance(changed.get("prior"), Point)
        priors = findings.other_priors if is_point else self.prior_description()
        prior = priors and tr("prior: {prior}", prior=priors)
        cut = ("interval" if "null" in changed else "one-sided") if self.unrestricted() else None
        return Sentence(findings, hypotheses, prior, cut).message(log_bf, posterior)


def point_hypothesis(parameter: Message, prior: object) -> Message | None:
    """H1 as "p = 0.1", where its prior is a point."""
    if not isinstance(prior, Point):
        return None
    return Message("{name} = {value}", name=parameter, value=parameter_value(prior.value))


def rounded(value: float, spread: float = 1.0) -> Message | Digits:
    """Two decimals, or as many more as give `spread` two significant digits."""
    power = math.floor(math.log10(spread)) if spread > 0 else 0
    decimals = max(2, 1 - power)
    if decimals > _MOST_PLACES or abs(value) >= 10**_MOST_PLACES:
        ahead = math.floor(math.log10(abs(value))) - power if value else 0
        return Digits(value, min(max(2 + ahead, 3), 15))
    return Message(f"{{value:z.{decimals}f}}", value=value)


def by_sign(value: float, positive: Message, negative: Message, zero: Message) -> Message:
    return positive if value > 0 else negative if value < 0 else zero


def group_label(name: str | Message) -> str | Message:
    """A code such as 1 or 0.5 does not read as a name."""
    is_code = isinstance(name, str) and name.lstrip("-").replace(".", "", 1).isdigit()
    return tr("group {name}", name=name) if is_code else name


def two_groups_compared(
    what: str | Message,
    direction: float,
    names: Sequence[str | Message],
    numbers: Sequence[Message],
) -> Message:
    """As in "len was higher for OJ (M = 20.66) than for VC (M = 16.96)"."""
    a, b = (
        Message("{g} ({n})", g=group_label(g), n=n) for g, n in zip(names, numbers, strict=True)
    )
    return by_sign(
        direction,
        tr("{what} was higher for {a} than for {b}", what=what, a=a, b=b),
        tr("{what} was lower for {a} than for {b}", what=what, a=a, b=b),
        tr("{what} was the same for {a} as for {b}", what=what, a=a, b=b),
    )


def sample_size(n: float) -> Message:
    return Message("n = {n}", n=parameter_value(n))


def share_of(successes: float, trials: float) -> tuple[Message, Message]:
    """As in "15.0 %" and "12 of 80". A share near 0 or 100 % gets more decimals."""
    percent = 100 * successes / trials
    decimals = max(1, 1 - math.floor(math.log10(min(percent, 100 - percent) or 1)))
    counts = tr("{k} of {n}", k=parameter_value(successes), n=parameter_value(trials))
    return Message(f"{{p:.{decimals}f}} %", p=percent), counts


def two_shares_compared(
    what: Message, names: Sequence[str | Message], table: FloatArray
) -> Message:
    """Each row of the table holds one group's successes and failures."""
    (k1, k2), (n1, n2) = table[:, 0], table.sum(axis=1)
    return two_groups_compared(
        what, k1 * n2 - k2 * n1, names, [join(share_of(k1, n1)), join(share_of(k2, n2))]
    )


def chi_squared(counts: FloatArray, expected: FloatArray, df: int) -> Message:
    """Pearson's statistic, without a continuity correction."""
    value = float(((counts - expected) * (counts / expected - 1)).sum())
    size = Message("N = {n}", n=parameter_value(counts.sum()))
    return Message("χ²({df}) = {value}", df=listed([df, size]), value=rounded(value))
