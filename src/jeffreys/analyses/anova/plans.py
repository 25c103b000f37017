"""How the F statistic of one term of a balanced ANOVA arises under a true effect, for planning.

A term has p degrees of freedom, and its error has e. With flat priors on all other terms, its Bayes
factor is the g-mixture kernel at ν = e + p and 1 − R² = 1 / (1 + F p / e). F is noncentral, with
the noncentrality N f², for N rows and Cohen's f.
"""

import math
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jeffreys.data.formula import term_name
from jeffreys.distributions.base import parameter_value
from jeffreys.errors import InputError
from jeffreys.kernels.sampling_distributions import chi_square_draws, noncentral_f_cdf
from jeffreys.linear.means.cells import fixed_factors
from jeffreys.linear.options import one_scale
from jeffreys.numerics.arrays import FloatArray, Floats, floats
from jeffreys.pipeline.analysis import InvalidCases, Names
from jeffreys.pipeline.from_fit import FromFit
from jeffreys.spec.options import Kind, Option
from jeffreys.text import Message, argument, join, literature, tr
from jeffreys.workflows.planning.plan import ExactPlan, Plan, Scale, State
from jeffreys.workflows.planning.setup import whole

_MOST_CELLS = 1000
Factors = Mapping[str, int] | str | Iterable[str] | None

PLAN_OPTIONS = (
    Option(
        "between",
        Kind.NAMES,
        tr(
            "The factors between subjects, each with its number of levels, as in dose=3.",
        ),
        excludes=("groups",),
    ),
    Option(
        "within",
        Kind.NAMES,
        tr(
            "The factors within subjects, each with its number of levels, as in time=2.",
        ),
        excludes=("groups",),
    ),
    Option(
        "term",
        Kind.TEXT,
        tr("The term to plan for, as in dose or dose:time."),
        needs=("between", "within"),
        label=tr("Term"),
    ),
)


class TermStatistics(NamedTuple):
    f: FloatArray
    n: FloatArray


class TermTest(FromFit[TermStatistics]):
    """One term, with n subjects in each cell of the factors `between` them.

    Each subject gives its means over those factors `within` that are not in the term.
    """

    name = "anova"
    options = ()
    references = (literature.ROUDER_2012,)
    width_option = "fixed_scale"

    def __init__(
        self,
        between: Mapping[str, int],
        within: Mapping[str, int],
        term: tuple[str, ...],
        fixed_scale: float,
    ) -> None:
        self.between, self.within, self.term = between, within, term
        self.fixed_scale = one_scale("fixed_scale", fixed_scale)
        levels = [{**between, **within}[name] for name in term]
        repeated = [count for name, count in within.items() if name in term]
        self.groups, self.cells = math.prod(between.values()), math.prod(levels)
        self.df = math.prod(count - 1 for count in levels)
        # What one more subject in each group adds to the rows, and to the error's df.
        self.rows = self.groups * math.prod(repeated)
        self.error_df = self.groups * math.prod(count - 1 for count in repeated)

    @property
    def has_other_terms(self) -> bool:
        return bool(self.within) or len(self.between) > 1

    def invalid_cases(self, statistics: TermStatistics) -> InvalidCases:
        return ()

    def fit(
        self, statistics: TermStatistics
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        f, n = statistics
        error_df, p = self.error_df * (n - 1), np.array(float(self.df))
        return error_df + p, p, -np.log1p(f * p / error_df), n * (self.rows / self.cells)

    def title(self) -> Message:
        return tr("Bayesian ANOVA")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        name = term_name(self.term)
        return (
            tr("an effect of {term}", term=name),
            tr("no effect of {term}", term=name),
        )

    def prior_description(self) -> Message:
        return tr(
            "standardised effects ~ Cauchy, with r = {r}", r=parameter_value(self.fixed_scale)
        )

    def methods(self) -> Message:
        tested = tr(
            "The term was tested by the default Bayes factor of a balanced ANOVA (Rouder et al., "
            "2012), with {prior}.",
            prior=self.prior_description(),
        )
        flat = tr(
            "The other terms had flat priors, so that the Bayes factor depends on F alone.",
        )
        return join([tested, flat], " ") if self.has_other_terms else tested


@dataclass(frozen=True)
class TermPlan(ExactPlan):
    """The statistic is √F, whose spread is nearly the same under any effect."""

    analysis: TermTest

    symbol = "f"
    effects = (0.0, np.inf)
    least_n = 2
    most_n = 10**6

    def statistics(self, n: FloatArray, statistic: FloatArray, given: FloatArray) -> TermStatistics:
        return TermStatistics(statistic**2, n)

    def scale(self, n: FloatArray, given: FloatArray) -> Scale:
        return Scale(1.0, (2 * self.analysis.df) ** -0.5, 0.0, 1e6)

    def cdf(self, n: FloatArray, statistic: FloatArray, effect: FloatArray) -> FloatArray:
        test = self.analysis
        shift = effect * np.sqrt(test.rows * n)
        return noncentral_f_cdf(statistic**2, test.df, test.error_df * (n - 1), shift)

    def effect_at(self, n: FloatArray, statistic: FloatArray) -> FloatArray:
        test = self.analysis
        return floats(np.sqrt(np.maximum(statistic**2 - 1, 0) * test.df / (test.rows * n)))

    def observe(
        self, state: State, before: int, n: int, effect: FloatArray, rng: np.random.Generator
    ) -> tuple[State, FloatArray, Floats]:
        """The term's p sums, the first along the effect; and the error's sum of squares."""
        test, added, size = self.analysis, n - before, len(effect)
        sums = rng.standard_normal((size, test.df)) * math.sqrt(added)
        df = test.error_df * added - (test.df if before else test.error_df)
        squares = chi_square_draws(df, size, rng)
        if before:
            gap = sums - state[0] * (added / before)
            squares = squares + state[1] + np.vecdot(gap, gap) * (before / (n * added))
            sums += state[0]
        first = sums[:, 0] + effect * (n * math.sqrt(test.rows))
        explained = (first**2 + np.vecdot(sums[:, 1:], sums[:, 1:])) / (n * test.df)
        return [sums, squares], np.sqrt(explained * test.error_df * (n - 1) / squares), 0

    def n_name(self) -> Message:
        return tr("n per group") if self.analysis.between else Message("n")

    def assumed(self, effect: object) -> object:
        test = self.analysis
        kinds = ((tr("between subjects"), test.between), (tr("within subjects"), test.within))
        parts = [
            Message("{kind}: {levels}", kind=kind, levels=_with_levels(factors))
            for kind, factors in kinds
            if factors
        ]
        if averaged := [name for name in test.within if name not in test.term]:
            parts.append(
                tr(
                    "tested on each subject's means over {factors}",
                    factors=join(averaged),
                )
            )
        if test.has_other_terms:
            parts.append(tr("approximated with flat priors on the other terms"))
        return Message("{effect} ({design})", effect=effect, design=join(parts, "; "))


def _with_levels(factors: Mapping[str, int]) -> Message:
    return join(
        (tr("{name} with {k} levels", name=name, k=k) for name, k in factors.items()),
        " × ",
    )


def plan_for(
    groups: int, *, between: Factors, within: Factors, term: str | None, fixed_scale: float
) -> Plan:
    """Without factors, the design is one-way, with so many `groups`."""
    of_groups, repeated = _factors("between", between), _factors("within", within)
    if not (of_groups or repeated):
        of_groups = {"group": whole("groups", groups, 2, _MOST_CELLS)}
    elif groups != 2 or of_groups.keys() & repeated.keys():
        raise InputError(
            tr(
                "Give each factor once, in {between} or in {within}, and leave out {groups}.",
                **{name: argument(name) for name in ("between", "within", "groups")},
            )
        )
    factors = of_groups | repeated
    if (cells := math.prod(factors.values())) > _MOST_CELLS:
        raise InputError(
            tr(
                "{term} has {count:,} cells, and the limit is {limit:,}. Name fewer factors.",
                term=term_name(factors),
                count=cells,
                limit=_MOST_CELLS,
            )
        )
    if term is None and len(factors) > 1:
        raise InputError(
            tr(
                "The design has several factors. Say with {term} which term to plan for, such as "
                "{example!r}.",
                term=argument("term"),
                example=term_name(factors),
            )
        )
    names = tuple(factors) if term is None else fixed_factors(term, factors)
    return TermPlan(TermTest(of_groups, repeated, names, fixed_scale))


def _factors(option: str, given: Factors) -> dict[str, int]:
    """From {"dose": 3}, or from texts such as "dose=3"."""
    if isinstance(given, Mapping):
        return {str(name): whole(option, k, 2, _MOST_CELLS) for name, k in given.items()}
    texts = given if isinstance(given, list | tuple) else [] if given is None else [given]
    parts = [str(text).rpartition("=") for text in texts]
    counts = {name.strip(): int(k) for name, _, k in parts if name and k.strip().isdecimal()}
    if len(counts) < len(parts):
        raise InputError(
            tr(
                '{name} must give each factor once, with its number of levels, as in "dose=3", '
                "but is {given}.",
                name=argument(option),
                given=reprlib.repr(given),
            )
        )
    return _factors(option, counts)
