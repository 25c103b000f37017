"""A t-test's result, as the results section of a paper states it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import NamedTuple

import numpy as np

from jeffreys.content.observed import Samples
from jeffreys.distributions import Point
from jeffreys.distributions.base import parameter_value
from jeffreys.numerics.arrays import FloatArray
from jeffreys.pipeline.analysis import Provenance
from jeffreys.pipeline.effect_hypotheses import EffectHypotheses
from jeffreys.pipeline.sentence import (
    Findings,
    Sentence,
    by_sign,
    group_label,
    rounded,
    sample_size,
    two_groups_compared,
)
from jeffreys.posteriors.base import Posterior
from jeffreys.text import Digits, Message, join, listed, tr

# A difference below this share of its spread is the rounding of the sums, and has no direction.
_NO_DIFFERENCE = 1e-10


class Group(NamedTuple):
    """What is known of one sample: its mean and standard deviation, or else its size."""

    name: str
    n: float
    mean: float | None = None
    sd: float | None = None

    @classmethod
    def of(cls, name: str, values: FloatArray) -> "Group":
        values = values[~np.isnan(values)]
        # Scaled, so that the sums neither overflow nor vanish.
        size = float(np.abs(values).max()) or 1.0
        sd = size * float((values / size).std(ddof=1)) if values.size > 1 else None
        return cls(name, values.size, size * float((values / size).mean()), sd)

    def numbers(self) -> Message:
        size = sample_size(self.n)
        if self.mean is None:
            return size
        spread = self.sd or abs(self.mean)
        mean = Message("M = {m}", m=rounded(self.mean, spread))
        if self.sd is None:
            return listed([mean, size])
        return listed([mean, Message("SD = {sd}", sd=rounded(self.sd, spread))])


class Design(NamedTuple):
    """One sample, or first and second; and what was measured in two, where that has a name.

    One sample without a mean may be the differences of pairs.
    """

    groups: Sequence[Group]
    outcome: str | None = None
    paired: bool = False

    @classmethod
    def of(cls, provenance: Provenance, sizes: Sequence[FloatArray]) -> "Design":
        """From the rows, or else from reported means, or else from the sizes alone."""
        if provenance.observed and isinstance(samples := provenance.observed(), Samples):
            groups = [Group.of(name, values) for name, values in samples.groups.items()]
            unnamed = set(samples.outcome.split(" / ")) == set(samples.groups)
            return cls(groups, None if unnamed else samples.outcome, samples.paired)
        names = provenance.names.levels[0] if provenance.names.levels else ("1", "2")
        parameters = signature(provenance.function).parameters if provenance.function else ()
        given = dict(zip(parameters, provenance.arguments, strict=False))
        groups = []
        for i, (name, n) in enumerate(zip(names, sizes, strict=False), 1):
            reported = (given[key] for key in (f"mean{i}", f"sd{i}") if key in given)
            groups.append(Group(name, float(n), *(np.asarray(x).item() for x in reported)))
        return cls(groups)


@dataclass(frozen=True)
class TTestSentence:
    """The data, the evidence, the estimate and the prior, in one sentence.

    Attributes
    ----------
    t, df
        Without `df`, the model has no t statistic, and `t` gives only the effect's sign.
    other_priors
        Those of any parameters but the effect.
    """

    design: Design
    t: float
    df: float | None
    mu: float
    effect: EffectHypotheses
    other_priors: Sequence[Message] = ()

    def message(self, log_bf: float, posterior: Callable[[], Posterior]) -> Message | None:
        if self.mu and self.design.groups[0].mean is None:
            return None  # Without the means, nothing can be said of their distance from mu.
        data = join([self._data(), *([] if self.df is None else [self._statistic(self.df)])])
        if self.mu and len(self.design.groups) == 2:
            data = tr("{data}, tested against a difference of {mu}", data=data, mu=self._mu())
        effect = self.effect
        findings = Findings(data, self._claim(log_bf), Message("δ"))
        cut = "interval" if effect.is_interval else None
        cut = cut or (None if effect.alternative == "two-sided" else "one-sided")
        sentence = Sentence(findings, effect.hypotheses(Message("δ")), self._prior(), cut)
        return sentence.message(log_bf, posterior)

    def _data(self) -> Message:
        first, second = self.design.groups[0], self.design.groups[-1]
        if len(self.design.groups) == 1 and first.mean is None:
            sign = by_sign(self._direction(), tr("positive"), tr("negative"), tr("zero"))
            return tr(
                "The observed effect was {sign} ({numbers})", sign=sign, numbers=first.numbers()
            )
        if len(self.design.groups) == 1:
            relation = by_sign(
                self._direction(),
                tr("above {mu}", mu=self._mu()),
                tr("below {mu}", mu=self._mu()),
                tr("equal to {mu}", mu=self._mu()),
            )
            return tr(
                "The mean of {name} ({numbers}) was {relation}",
                name=first.name,
                numbers=first.numbers(),
                relation=relation,
            )
        what, names = self.design.outcome or tr("The mean"), (first.name, second.name)
        return two_groups_compared(
            what, self._direction(), names, [first.numbers(), second.numbers()]
        )

    def _direction(self) -> float:
        """A number with the sign of the first mean minus the second, or minus mu."""
        first, second = self.design.groups[0], self.design.groups[-1]
        value, spread = self.t, 1.0 if self.df else first.sd or 0
        if self.mu and len(self.design.groups) == 2:
            # Against a difference other than zero, t does not tell which mean is the higher.
            value, spread = (first.mean or 0) - (second.mean or 0), first.sd or 0
        return value if abs(value) > _NO_DIFFERENCE * spread else 0

    def _mu(self) -> Digits:
        return Digits(self.mu, 15)

    def _statistic(self, df: float) -> Message:
        t = Message("t({df}) = {t}", df=parameter_value(df), t=rounded(self.t))
        if self.design.paired:
            t = tr("paired {t}", t=t)
        return t

    def _predicts_an_effect(self) -> bool:
        """Whether H1 is a range of effects, whose prior is not centred on the point null."""
        effect = self.effect
        if effect.cauchy_scale is not None or effect.is_interval or isinstance(effect.prior, Point):
            return False
        below = effect.prior.log_mass(-math.inf, effect.low)
        return not np.allclose(below, effect.prior.log_mass(effect.low, math.inf))

    def _claim(self, log_bf: float) -> Message | None:
        """H1 in words, where H0 is that there is no difference."""
        effect, first, two = self.effect, self.design.groups[0], len(self.design.groups) == 2
        if log_bf < 0 and self._predicts_an_effect():
            # The data may well show a difference, of another sign or size.
            return tr("the effect that the prior predicts")
        if effect.null != 0 or isinstance(effect.prior, Point) or (self.mu and two):
            return None
        if not two and first.mean is None:
            claims = (tr("an effect"), tr("a positive effect"), tr("a negative effect"))
        elif two:
            claims = (
                tr("a difference"),
                tr("a higher mean for {group}", group=group_label(first.name)),
                tr("a lower mean for {group}", group=group_label(first.name)),
            )
        else:
            claims = (
                tr("a difference"),
                tr("a mean above {mu}", mu=self._mu()),
                tr("a mean below {mu}", mu=self._mu()),
            )
        return claims[("two-sided", "greater", "less").index(effect.alternative)]

    def _prior(self) -> Message | None:
        effect = self.effect
        # A point prior is H1 itself, which the sentence has stated.
        is_h1 = isinstance(effect.prior, Point) and not effect.is_interval
        if self.other_priors:
            own = [] if is_h1 else [effect.prior_description("δ")]
            return tr("priors: {priors}", priors=join([*own, *self.other_priors], "; "))
        if is_h1:
            return None
        if effect.cauchy_scale is None:
            return tr("prior: {prior}", prior=effect.prior_description("δ"))
        scale = Digits(float(effect.cauchy_scale), 3)
        if effect.alternative == "two-sided":
            return tr("Cauchy prior, r = {r}", r=scale)
        return tr("one-sided Cauchy prior, r = {r}", r=scale)
