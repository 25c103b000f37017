"""What a prior, a null and an alternative say of an effect size together."""

import math
import reprlib
from typing import Any

import numpy as np

from jeffreys.analyses import informed
from jeffreys.analyses.base import ALTERNATIVES, SIGNS, Alternative
from jeffreys.errors import InputError, require_choice
from jeffreys.numerics import arrays
from jeffreys.numerics.arrays import EPSILON, LogValue
from jeffreys.numerics.special import log_sum_exp
from jeffreys.phrases import Phrase
from jeffreys.priors import Cauchy, Mixture, Point, Prior
from jeffreys.priors.base import shown
from jeffreys.priors.derived import Stack
from jeffreys.priors.updating import Curve, log_marginal


class EffectHypotheses:
    """H0 is the point or the interval from `low` to `high`; H1 is the prior on its `sides`."""

    def __init__(self, prior: Prior, null: Any, alternative: Alternative) -> None:
        require_choice("alternative", alternative, ALTERNATIVES)
        ends = arrays.extended("null", null)
        self.is_interval = np.shape(ends) == (2,)
        if not (ends[0] < ends[1] if self.is_interval else not ends.ndim and np.isfinite(ends)):
            raise InputError(
                "null must be one effect size, or an interval (low, high) with low below high, but "
                f"is {reprlib.repr(null)}."
            )
        self.prior, self.alternative = prior, alternative
        self.low, self.high = np.broadcast_to(ends, 2).tolist()
        # An interval's ends belong to H0, which matters for a prior with atoms.
        low = math.nextafter(self.low, -math.inf) if self.is_interval else self.low
        high = math.nextafter(self.high, math.inf) if self.is_interval else self.high
        self.sides = [(-math.inf, low)] * (alternative != "greater" and low > -math.inf)
        self.sides += [(high, math.inf)] * (alternative != "less" and high < math.inf)
        if alternative == "two-sided" and not self.is_interval:
            self.sides = [informed.WHOLE_LINE]
        if not self.sides:
            raise InputError(f"null={null!r} leaves no effect size for H1. Narrow the interval.")
        centred = isinstance(prior, Cauchy) and not np.any(prior.loc) and not np.ndim(prior.loc)
        self.is_default = centred and self.low == self.high == 0

    def _held(self, prior: Prior) -> tuple[list[Prior], Any]:
        """The prior on each side that it reaches, and the log of that side's share."""
        if len(self.sides) == 1:
            return [prior.truncate(*self.sides[0])], np.zeros((1, *prior.shape))
        masses = [(side, prior.log_mass(*side)) for side in self.sides]
        held = [(side, mass) for side, mass in masses if np.any(mass > -np.inf)]
        if not held:
            raise InputError(
                f"The prior {prior.phrase().say()} has no mass outside the null interval. Widen it."
            )
        logs = np.array([mass for _, mass in held])
        return [prior.truncate(*side) for side, _ in held], logs - log_sum_exp(logs, axis=0)

    def under_h1(self) -> Prior:
        if len(self.sides) == 1:
            return self._held(self.prior)[0][0]
        return Stack.of(
            lambda i: Mixture.from_logs(*self._held(self.prior.take(i))), self.prior.shape
        )

    @np.errstate(all="ignore")
    def log_bf(self, ratio: Curve) -> LogValue:
        """From the likelihood of the effect, relative to that of no effect."""
        laws, log_shares = self._held(self.prior)
        parts = [log_marginal(law, ratio) for law in laws]
        logs = np.array([part.log + share for part, share in zip(parts, log_shares, strict=True)])
        h1 = log_sum_exp(logs, axis=0)
        error = np.sum(np.exp(logs - h1) * [part.error for part in parts], axis=0)
        if self.is_interval:
            h0 = log_marginal(self.prior.truncate(self.low, self.high), ratio)
        else:
            at_null = ratio(np.float64(self.low)) if self.low else 0.0
            h0 = LogValue(at_null, 4 * EPSILON * np.abs(at_null))
        return LogValue(h1 - h0.log, error + h0.error)

    def phrases(self, effect: Phrase) -> tuple[Phrase, Phrase]:
        ends = {"effect": effect, "low": shown(self.low), "high": shown(self.high)}
        if not self.is_interval:
            h1 = Phrase("{effect} {sign} {low}", sign=SIGNS[self.alternative], **ends)
            if isinstance(self.prior, Point):  # Other tools take a bare number for a scale.
                h1 = Phrase("{effect} = {value}", effect=effect, value=shown(self.prior.value))
            return h1, Phrase("{effect} = {low}", **ends)
        if len(self.sides) == 2:
            h1 = Phrase("{effect} < {low} or > {high}", "{effect} < {low} oder > {high}", **ends)
        else:
            below = self.sides[0][0] == -math.inf
            h1 = Phrase("{effect} < {low}" if below else "{effect} > {high}", **ends)
        return h1, Phrase("{low} ≤ {effect} ≤ {high}", **ends)

    def prior_phrase(self, symbol: str) -> Phrase:
        prior = Phrase("{effect} ~ {law}", effect=symbol, law=self.prior.phrase())
        if self.is_interval:
            return Phrase(
                "{p}, cut to each hypothesis's range",
                "{p}, auf den Bereich jeder Hypothese beschränkt",
                p=prior,
            )
        return informed.on_side(prior, self.alternative)
