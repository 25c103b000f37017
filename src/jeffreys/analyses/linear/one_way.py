"""A balanced one-way ANOVA, from its F statistic.

With n rows in each of k groups, the effects' prior is Zellner's with g′ = n g, so this is the
g-mixture kernel, at 1 − R² = 1 / (1 + F (k − 1) / (k (n − 1))) and b = n r²/2.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jeffreys import literature
from jeffreys.analyses.base import Names
from jeffreys.analyses.linear.factorial.wording import FIXED_SCALE
from jeffreys.analyses.linear.from_fit import FromFit, checked_scale
from jeffreys.analyses.running import Source, run
from jeffreys.evidence.factor import BayesFactor
from jeffreys.numerics.arrays import (
    Values,
    common_shape,
    counts,
    floats,
    require,
    require_one_order,
)
from jeffreys.phrases import Phrase
from jeffreys.priors.base import shown


class FRatio(NamedTuple):
    f: Values
    n_per_group: Values
    groups: Values


@dataclass(frozen=True)
class OneWay(FromFit[FRatio]):
    fixed_scale: Values = 0.5

    name = "anova_from_stats"
    references = (literature.ROUDER_2012,)

    def faults(self, statistics: FRatio) -> Iterable[tuple[Values, str]]:
        yield np.isnan(sum(statistics) + self.fixed_scale), "F is missing (NaN). Fill it in."

    def fit(self, statistics: FRatio) -> tuple[Values, Values, Values, Values]:
        f, n, groups = statistics
        log_c = -np.log1p(f * ((groups - 1) / (groups * (n - 1))))
        return groups * n - 1, groups - 1, log_c, n

    def title(self) -> Phrase:
        return Phrase("Bayesian one-way ANOVA", "Bayessche einfaktorielle ANOVA")

    def hypotheses(self, names: Names) -> tuple[Phrase, Phrase]:
        return (
            Phrase("the group means differ", "die Gruppenmittelwerte unterscheiden sich"),
            Phrase("the group means are equal", "die Gruppenmittelwerte sind gleich"),
        )

    def prior_phrase(self) -> Phrase:
        return Phrase(
            "standardised effects ~ Cauchy, with r = {r}",
            "standardisierte Effekte ~ Cauchy, mit r = {r}",
            r=shown(self.fixed_scale),
        )

    def methods(self) -> Phrase:
        return Phrase(
            "The default Bayes factor of a balanced one-way ANOVA (Rouder et al., 2012) "
            "was computed from the F statistic, with {prior}.",
            "Der Standard-Bayes-Faktor einer balancierten einfaktoriellen ANOVA (Rouder et al., "
            "2012) wurde aus dem F-Wert berechnet ({prior}).",
            prior=self.prior_phrase(),
        )

    def width_name(self) -> Phrase:
        return FIXED_SCALE


def anova_from_stats(
    f: Any, n_per_group: Any, groups: Any, *, fixed_scale: Any = 0.5
) -> BayesFactor:
    """Do the means of equally large groups differ, given their F statistic?

    Parameters
    ----------
    f
        The F statistic of a one-way ANOVA between subjects. Arrays are a batch of separate tests.
    n_per_group, groups
        The rows in each group, and the number of groups.
    fixed_scale
        The scale r of the Cauchy prior on the standardised effects.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of the spread of the standardised effects, √g.
    """
    require_one_order({"f": f, "n_per_group": n_per_group, "groups": groups})
    ratio = floats("f", f)[()]
    require("f", ratio, ~(ratio < 0) & (ratio != np.inf), "zero or more, and finite")
    statistics = FRatio(ratio, counts("n_per_group", n_per_group), counts("groups", groups))
    for name, count in zip(statistics._fields[1:], statistics[1:], strict=True):
        require(name, count, count >= 2, "at least 2")
    analysis = OneWay(checked_scale("fixed_scale", fixed_scale))
    common_shape(**statistics._asdict(), fixed_scale=analysis.fixed_scale)
    return run(analysis, statistics, Source())
