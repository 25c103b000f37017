"""A design's probabilities of each outcome, in numbers and in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.background import Background
from jeffreys.content.charts import PROBABILITY, Curves, Line, Plot, PlotMaker, Rule
from jeffreys.content.table import Table
from jeffreys.distributions import Distribution
from jeffreys.evidence.wording import prior_sentence
from jeffreys.numerics.arrays import FloatArray, IntArray, seeded_generator
from jeffreys.numerics.checks import probability
from jeffreys.numerics.one_or_many import Numbers, as_numbers
from jeffreys.pipeline.analysis import Names
from jeffreys.results import Result
from jeffreys.text import Digits, ErrorEstimate, Message, join, literature, tr
from jeffreys.text.code import Code
from jeffreys.workflows.planning.plan import ExactPlan, Plan
from jeffreys.workflows.planning.probabilities import (
    EXACT_ERROR,
    EvidenceProbabilities,
    exact_probabilities,
    simulated_probabilities,
)
from jeffreys.workflows.planning.setup import whole
from jeffreys.workflows.thresholds import log_threshold

_SIMULATIONS_IN_A_CURVE = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Design(Result):
    """What a study that looks at its data at each n of `looks` can expect.

    `simulations` is None where the probabilities were computed. `power` is the one that was asked
    for, of evidence for the hypothesis `favours`, where this design answers a search for n.
    """

    plan: Plan
    effect: Distribution
    threshold: float
    looks: IntArray
    stops: EvidenceProbabilities
    simulations: int | None
    code: Code
    power: float | None = None
    favours: str = "H1"

    @property
    def is_sequential(self) -> bool:
        return self.looks.size > 1

    @property
    def n(self) -> int:
        """The fixed n, or the largest."""
        return int(self.looks[-1])

    @property
    def n_name(self) -> Message:
        return self.plan.n_name()

    @property
    def stops_h1(self) -> FloatArray:
        """The probability of stopping for H1 at each look."""
        return self.stops.h1

    @property
    def stops_h0(self) -> FloatArray:
        """The probability of stopping for H0 at each look."""
        return self.stops.h0

    @property
    def p_h1(self) -> float:
        """The probability of ending with BF10 at the threshold or above."""
        return _total(self.stops.h1)

    @property
    def p_h0(self) -> float:
        """The probability of ending with BF01 at the threshold or above."""
        return _total(self.stops.h0)

    @property
    def p_inconclusive(self) -> float:
        """The probability of ending with neither."""
        return max(round(1 - self.p_h1 - self.p_h0, 14), 0.0)

    @property
    def p_misleading(self) -> float:
        """The probability of evidence for H0 where H1 is true, or for H1 where it is not."""
        return _total(self.stops.misleading)

    @property
    def n_probabilities(self) -> FloatArray:
        """The probability that the study ends at each look, with evidence or without."""
        ends = self.stops.h1 + self.stops.h0
        ends[-1] = max(1 - ends[:-1].sum(), 0)
        return ends

    @property
    def expected_n(self) -> float:
        """The mean of the n at which the study ends."""
        return float(self.n_probabilities @ self.looks)

    @property
    def expected_n_error(self) -> float:
        variance = self.n_probabilities @ (self.looks - self.expected_n) ** 2
        return math.sqrt(variance / (self.simulations or 1))

    @property
    def error(self) -> float:
        """The largest error of the probabilities; a standard error, where they were simulated."""
        return max(self._error(p) for p in (self.p_h1, self.p_h0, self.p_inconclusive))

    def _error(self, p: float) -> float:
        if self.simulations is None:
            return EXACT_ERROR
        # With two successes and two failures added, so that a share of 0 still has an error.
        share = (p * self.simulations + 2) / (self.simulations + 4)
        return math.sqrt(share * (1 - share) / self.simulations)

    def n_quantile(self, q: ArrayLike) -> Numbers:
        """The least n by which a share `q` of the studies has ended."""
        ended = np.cumsum(self.n_probabilities)[:-1]
        return as_numbers(self.looks[np.searchsorted(ended, probability("q", q) - 1e-12)])

    def curve(self, sizes: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """`p_h1` and `p_h0` of the design with each of these fixed n."""
        plan, level = self.plan, log_threshold(self.threshold)
        sizes = np.array([whole("n", n, plan.least_n, plan.most_n) for n in np.ravel(sizes)])
        if isinstance(plan, ExactPlan):
            return exact_probabilities(plan, self.effect, sizes, level)[:2]
        runs = [
            simulated_probabilities(
                plan,
                self.effect,
                n,
                level,
                min(self.simulations or 0, _SIMULATIONS_IN_A_CURVE),
                seeded_generator(None),
            )
            for n in sizes[:, None]
        ]
        return np.concatenate([run.h1 for run in runs]), np.concatenate([run.h0 for run in runs])

    def title(self) -> Message:
        kind = tr("Design")
        if self.power is not None:
            kind = tr("Sample size")
        return Message("{kind}: {test}", kind=kind, test=self.plan.analysis.title())

    def question(self) -> Message:
        return tr("What evidence can the planned study expect?")

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"design": self._plot}

    def _plot(self) -> Plot:
        if steps := self.is_sequential:
            n, h1, h0 = self.looks, self.stops_h1.cumsum(), self.stops_h0.cumsum()
            size = tr("mean n: {n}", n=self.expected_n)
            caption = tr(
                "The probability that the study has stopped by each n, for either hypothesis."
            )
        else:
            others = np.linspace(0.1, 2, 20 if self.simulations is None else 7) * self.n
            n = np.union1d(others.clip(self.plan.least_n, self.plan.most_n).astype(int), self.n)
            h1, h0 = self.curve(n)
            h1[n == self.n], h0[n == self.n] = self.p_h1, self.p_h0
            size = Message("n = {n}", n=self.n)
            caption = tr(
                "The probability of each outcome, for this and for other fixed sample sizes."
            )
        elements: list[Line | Rule] = [
            Line(n, h1, Message("BF10 ≥ {t}", t=self.threshold), "solid", steps),
            Line(n, h0, Message("BF01 ≥ {t}", t=self.threshold), "dashed", steps),
            Line(n, 1 - h1 - h0, tr("neither"), "dotted", steps),
            Rule(self.expected_n, size, "thin", vertical=True),
            *([] if self.power is None else [Rule(self.power, style="faint")]),
        ]
        chart = Curves(elements, PROBABILITY, "integer", "probability", x_label=self.n_name)
        return Plot(caption, chart)

    def _assumed(self) -> object:
        effect, symbol = self.effect, self.plan.symbol
        if effect.low == effect.high:
            return self.plan.assumed(Message("{a} = {b}", a=symbol, b=float(effect.low)))
        return self.plan.assumed(Message("{a} ~ {b}", a=symbol, b=effect.description()))

    def _hypotheses(self) -> tuple[Message, Message]:
        return self.plan.analysis.hypotheses(Names())

    def interpretation(self) -> Message:
        size = Message("{name} = {n}", name=self.n_name, n=self.n)
        parts = []
        if self.favours == "H0":
            parts.append(
                tr(
                    "The least size with a power of {power} for evidence in favour of H0 is "
                    "{size}.",
                    power=self.power,
                    size=size,
                )
            )
        elif self.power is not None:
            parts.append(
                tr("The least size with a power of {power} is {size}.", power=self.power, size=size)
            )
        if self.is_sequential:
            size = tr(
                "{looks} looks from {name} = {first} to {n}",
                looks=self.looks.size,
                name=self.n_name,
                first=int(self.looks[0]),
                n=self.n,
            )
        h1, h0 = self._hypotheses()
        parts.append(
            tr(
                "Given {effect}, a study with {size} reaches a Bayes factor of {bound} for H1 "
                "({h1}) with probability {up}, and for H0 ({h0}) with probability {down}.",
                effect=self._assumed(),
                size=size,
                bound=self.threshold,
                h1=h1,
                h0=h0,
                up=_rounded(self.p_h1),
                down=_rounded(self.p_h0),
            )
        )
        if self.is_sequential:
            mean = Digits(self.expected_n, 3)
            parts.append(tr("On average it ends at {n}.", n=mean))
        return join([*parts, prior_sentence(self.plan.analysis.prior_description())], " ")

    def tables(self) -> Sequence[Table]:
        outcomes = (
            (Message("BF10 ≥ {a}", a=self.threshold), self.p_h1),
            (Message("BF01 ≥ {a}", a=self.threshold), self.p_h0),
            (tr("inconclusive"), self.p_inconclusive),
            (tr("misleading"), self.p_misleading),
        )
        header = ("", tr("probability"), tr("error"))
        rows = [
            (name, _rounded(p), ErrorEstimate(self._error(p), of=p or 1.0)) for name, p in outcomes
        ]
        tables = [Table(tr("Outcomes"), header, rows)]
        if self.is_sequential:
            shares = (5, 25, 50, 75, 95)
            mean = Message("{a} ± {b}", a=self.expected_n, b=Digits(self.expected_n_error, 1))
            tables.append(
                Table(
                    tr("{name} at the end", name=self.n_name),
                    (tr("mean"), *(f"{share} %" for share in shares)),
                    [(mean, *(self.n_quantile(share / 100) for share in shares))],
                )
            )
        return tables

    def fields(self) -> dict[str, object]:
        names = ["n", "p_h1", "p_h0", "p_inconclusive", "p_misleading", "error", "expected_n"]
        names += ["expected_n_error", "threshold", "simulations"]
        names += ["power", "favours"] * (self.power is not None)
        h1, h0 = self._hypotheses()
        words = {"h1": h1, "h0": h0, "effect": self._assumed()}
        words["prior"] = self.plan.analysis.prior_description()
        stops = {"stops": dict(self._stops())} if self.is_sequential else {}
        english = {key: join([message]).render() for key, message in words.items()}
        return {name: getattr(self, name) for name in names} | english | stops

    def _stops(self) -> Mapping[str, object]:
        return {"n": self.looks, "stops_h1": self.stops.h1, "stops_h0": self.stops.h0}

    def records(self) -> Mapping[str, object]:
        return self._stops() if self.is_sequential else super().records()

    def background(self) -> Background:
        design = tr(
            "The design was analysed after Schönbrodt and Wagenmakers (2018); its probabilities "
            "were computed from the distribution of the test statistic."
        )
        if self.simulations:
            design = tr(
                "The design was analysed after Schönbrodt and Wagenmakers (2018); its "
                "probabilities were estimated from {count} simulated studies.",
                count=self.simulations,
            )
        analysis = self.plan.analysis
        return Background(
            methods=join([analysis.methods(), design], " "),
            references=(*analysis.references, literature.SCHOENBRODT_2018),
            code=self.code,
        )


def _total(probabilities: FloatArray) -> float:
    return min(round(math.fsum(probabilities), 14), 1.0)


def _rounded(value: float) -> Digits:
    return Digits(round(value, 8), 3)
