"""Does a mean differ from a value, or from another mean? The Bayesian t-test."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.analyses.ttest import robust
from jeffreys.analyses.ttest.checks import t_test_checks
from jeffreys.analyses.ttest.sentence import Design, TTestSentence
from jeffreys.data.tally import Tally
from jeffreys.distributions import DistributionLike
from jeffreys.distributions.updating import posterior_distribution
from jeffreys.errors import InputError
from jeffreys.evidence.checks import Check
from jeffreys.evidence.factor import BayesFactor
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.kernels.noncentral import likelihood_ratio
from jeffreys.kernels.sampling_distributions import chi_square_draws, noncentral_t_cdf
from jeffreys.kernels.t_test import jzs_log_bf, tabulated_in_t
from jeffreys.kernels.two_variances import TwoGroups
from jeffreys.numerics import arrays
from jeffreys.numerics.arrays import ROUNDING, FloatArray, Floats, LogValue, floats
from jeffreys.numerics.checks import common_shape, require_one_order
from jeffreys.pipeline.analysis import AnyAnalysis, InvalidCases, Names, NanPolicy, Provenance
from jeffreys.pipeline.counting import require_aligned, whole
from jeffreys.pipeline.location_test import COLUMNS, DEFAULT_PRIOR, LocationTest, read_samples_table
from jeffreys.pipeline.running import run
from jeffreys.pipeline.spreads import SD1, SD2
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import CHECKS, EFFECTS
from jeffreys.spec.options import FINITE, Bounds, Kind, Option
from jeffreys.spec.registry import Topic, register
from jeffreys.text import Message, argument, enumerated, literature, tr
from jeffreys.workflows.planning.plan import ExactPlan, Plan, Scale, State
from jeffreys.workflows.thresholds import PER_GROUP

_LARGEST_T = 1e100
# Squares of numbers between 2^±400 and their sums neither overflow nor vanish.
_SAFE_EXPONENT = 400
# A difference of two values carries their rounding, which may far exceed its own.
_ROUNDING_OF_DIFFERENCES = 1e-11

_T = Option(
    "t", Kind.NUMBER, tr("The t statistic."), bounds=Bounds(-_LARGEST_T, _LARGEST_T, strict=False)
)
_MEAN1 = Option(
    "mean1", Kind.NUMBER, tr("In place of t: the mean of the first group."), bounds=FINITE
)
_MEAN2 = Option("mean2", Kind.NUMBER, tr("The mean of the second group."), bounds=FINITE)


class OneSample(NamedTuple):
    t: FloatArray
    n1: FloatArray

    def design(self) -> tuple[FloatArray, FloatArray]:
        """The degrees of freedom and the effective sample size."""
        return self.n1 - 1, self.n1


class TwoSamples(NamedTuple):
    t: FloatArray
    n1: FloatArray
    n2: FloatArray

    def design(self) -> tuple[FloatArray, FloatArray]:
        total = self.n1 + self.n2
        return total - 2, self.n1 * self.n2 / total


Statistics = OneSample | TwoSamples


class TTest(LocationTest[Statistics]):
    name = "ttest"
    references = (literature.ROUDER_2009, literature.MOREY_ROUDER_2011, literature.GRONAU_LY_2020)
    options = robust.RobustTTest.options

    def __init__(
        self,
        paired: bool,
        mu: ArrayLike,
        prior: DistributionLike,
        null: ArrayLike,
        alternative: Alternative,
        variances: robust.Variances = "equal",
        errors: robust.Errors = "normal",
        precision_share: DistributionLike = robust.DEFAULT_SHARE,
    ) -> None:
        super().__init__(paired, mu, prior, null, alternative)
        robust.VARIANCES.require_choice(variances)
        robust.ERRORS.require_choice(errors)
        self.variances, self.errors, self.precision_share = variances, errors, precision_share

    def variant(self) -> "TTest | robust.RobustTTest":
        plain = self.variances == "equal" and self.errors == "normal"
        if plain and self.precision_share is robust.DEFAULT_SHARE:
            return self
        chosen = self.variances, self.errors, self.precision_share
        other = robust.RobustTTest(
            self.paired, self.mu, self.prior, self.null, self.alternative, *chosen
        )
        return self if plain else other

    def checks(self, statistics: Statistics, provenance: Provenance) -> Sequence[Check]:
        return t_test_checks(self, provenance)

    def statistics(self, tally: Tally) -> Statistics:
        groups = (tally.arm(0), tally.arm(1)) if tally.labels else (tally,)
        return self._t(self.mu, *groups)

    @np.errstate(all="ignore")
    def statistics_of_samples(self, samples: Sequence[FloatArray]) -> Statistics:
        """One or two samples of any lengths, rescaled if their squares overflow or vanish."""
        found = self._t(self.mu, *map(Tally.of, samples))
        if arrays.everywhere(found.t == found.t):
            return found
        sizes = (np.fmax.reduce(abs(sample), axis=-1, initial=0) for sample in samples)
        power = -np.frexp(reduce(np.maximum, sizes))[1]
        if arrays.everywhere(abs(power) < _SAFE_EXPONENT):
            return found
        # A power of two rescales exactly.
        scaled = (np.ldexp(sample, np.expand_dims(power, -1)) for sample in samples)
        return self._t(np.ldexp(self.mu, power), *map(Tally.of, scaled))

    def n_used(self, statistics: Statistics) -> FloatArray:
        return floats(sum(statistics[1:]))

    @np.errstate(all="ignore")
    def _t(self, mu: FloatArray, first: Tally, second: Tally | None = None) -> Statistics:
        """t = (mean difference − mu)·√n / sd, with the pooled sd; NaN where nothing varies."""
        squares, magnitude = first.products[0][0], abs(first.means[0])
        if mu.ndim:
            common_shape(mu=mu, t=squares)
        sizes: Statistics
        if second is None:
            difference, sizes = first.excess(mu), OneSample(floats(np.nan), first.count)
        else:
            difference = first.excess(second) - mu
            sizes = TwoSamples(floats(np.nan), first.count, second.count)
            squares = squares + second.products[0][0]
            magnitude = (magnitude + abs(second.means[0])) / 2
        df, n = sizes.design()
        sd = np.sqrt(squares / df)
        rounding = (_ROUNDING_OF_DIFFERENCES if self.paired else ROUNDING) * magnitude
        varies = (sd > rounding) & (sd > 1e-150) & (sd < np.inf)
        return sizes._replace(t=np.where(varies, difference / sd * np.sqrt(n), np.nan)[()])

    def invalid_cases(self, statistics: Statistics) -> InvalidCases:
        t, n1, n2 = statistics.t, statistics.n1, statistics[-1]
        if isinstance(statistics, OneSample):
            enough = n1 >= 2
            too_few = tr("A t-test needs at least two values, or two complete pairs.")
        else:
            enough = (n1 >= 1) & (n2 >= 1) & (n1 + n2 >= 3)
            too_few = tr("A t-test needs at least three values, some in each group.")
        yield np.broadcast_arrays(~enough, t)[0] if t.ndim else ~enough, too_few
        yield (
            ~(abs(t) <= _LARGEST_T) & enough,
            tr(
                "There is no t statistic: it is missing, or the values do not vary beyond "
                "rounding. Check that they are the right ones (and rescale any beyond 1e±150)."
            ),
        )

    def log_bf(self, statistics: Statistics) -> LogValue:
        t, (df, n) = statistics.t, statistics.design()
        if (scale := self.effect.cauchy_scale) is not None:
            return jzs_log_bf(t, n=n, df=df, scale=scale, alternative=self.alternative)
        if self.prior.shape:
            return self._informed_log_bf(t, df, n)
        return tabulated_in_t(self._informed_log_bf, t, n=n, df=df)

    def _informed_log_bf(self, t: FloatArray, df: Floats, n: Floats) -> LogValue:
        return self.effect.log_bf(likelihood_ratio(t, floats(df), floats(n)))

    def posterior(self, statistics: Statistics, names: Names) -> Posterior:
        prior = self.effect.under_h1()
        distribution = posterior_distribution(
            prior, likelihood_ratio(statistics.t, *statistics.design())
        )
        return Marginal(
            distribution, "delta", Fit(method="quadrature", prior=prior), self._symbol(names)
        )

    def sentence(
        self,
        statistics: Statistics,
        provenance: Provenance,
        log_bf: float,
        posterior: Callable[[], Posterior],
    ) -> Message | None:
        design, df = Design.of(provenance, statistics[1:]), float(statistics.design()[0])
        found = TTestSentence(design, float(statistics.t), df, float(self.mu), self.effect)
        return found.message(log_bf, posterior)

    def title(self) -> Message:
        if self.paired:
            return tr("Bayesian paired t-test")
        return tr("Bayesian t-test")

    def methods(self) -> Message:
        h1, h0 = self.hypotheses(Names())
        return tr(
            "The {values} were modelled as independent and normal, with one unknown variance under "
            "Jeffreys's prior. The effect size δ is the mean difference, first minus second, in "
            "standard deviations. The Bayes factor compares {h1} with {h0}, under the prior "
            "{prior} (Rouder et al., 2009; Morey & Rouder, 2011; Gronau et al., 2020).",
            values=tr("differences") if self.paired else tr("values"),
            h1=h1,
            h0=h0,
            prior=self.prior_description(),
        )


@dataclass(frozen=True)
class TPlan(ExactPlan):
    """t is noncentral, with δ·√(n / groups) as its noncentrality."""

    analysis: TTest
    groups: int

    symbol = "δ"
    least_n = 2

    def statistics(self, n: FloatArray, statistic: FloatArray, given: FloatArray) -> Statistics:
        return TwoSamples(statistic, n, n) if self.groups == 2 else OneSample(statistic, n)

    def scale(self, n: FloatArray, given: FloatArray) -> Scale:
        return Scale(0.0, 1.0, -1e6, 1e6)

    def cdf(self, n: FloatArray, statistic: FloatArray, effect: FloatArray) -> FloatArray:
        return noncentral_t_cdf(statistic, self.groups * (n - 1), effect * np.sqrt(n / self.groups))

    def effect_at(self, n: FloatArray, statistic: FloatArray) -> FloatArray:
        return statistic / np.sqrt(n / self.groups)

    def observe(
        self, state: State, before: int, n: int, effect: FloatArray, rng: np.random.Generator
    ) -> tuple[State, FloatArray, Floats]:
        """Two groups are their pairs' differences, and their sums, which only add to the spread."""
        added, size = n - before, len(effect)
        block = rng.standard_normal(size) * math.sqrt(added)
        squares = chi_square_draws(self.groups * added - (1 if before else self.groups), size, rng)
        if before:
            gap = block - state[0] * (added / before)
            squares = squares + state[1] + gap**2 * (before / (n * added))
            block += state[0]
        shifted = block + effect * (n / math.sqrt(self.groups))
        return [block, squares], shifted / np.sqrt(squares * (n / (self.groups * (n - 1)))), 0

    def null(self) -> tuple[float, float]:
        return self.analysis.effect.low, self.analysis.effect.high

    def n_name(self) -> Message:
        return PER_GROUP if self.groups == 2 else Message("n")


def _plan(analysis: AnyAnalysis, groups: int) -> Plan:
    if not isinstance(analysis, TTest):
        raise InputError(
            tr(
                "A design assumes equal variances and normal errors. Leave out {options}.",
                options=enumerated(
                    argument(one.name)
                    for one in (robust.VARIANCES, robust.ERRORS)
                    if one.name in analysis.changed_options()
                ),
            )
        )
    return TPlan(analysis, 1 if analysis.paired else groups)


def ttest(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    paired: bool = False,
    mu: ArrayLike = 0,
    prior: DistributionLike = DEFAULT_PRIOR,
    null: ArrayLike = 0,
    alternative: Alternative = "two-sided",
    variances: robust.Variances = "equal",
    errors: robust.Errors = "normal",
    precision_share: DistributionLike = robust.DEFAULT_SHARE,
    axis: int | None = 0,
    nan_policy: NanPolicy = "omit",
) -> BayesFactor:
    """Test whether the mean of x, or of x − y, differs from `mu`.

    Parameters
    ----------
    x, y
        Observations along `axis`. Other axes are a batch of separate tests.
    paired
        Whether x and y pair by position. Otherwise they are two independent groups.
    mu
        The mean, or the difference of means, that an effect size of zero stands for.
    prior
        Any proper distribution of the effect size δ: the mean difference in standard deviations.
        By default Cauchy(0, √2/2).
    null
        The effect size under H0; or `(low, high)`, to test outside against inside that interval.
    alternative
        `"greater"` says that x is the higher, `"less"` the lower.
    variances
        For two groups: `"equal"`, `"unequal"`, or `"averaged"` over both models.
    errors
        For two groups: `"normal"`, `"t"` to allow for outliers, or `"averaged"` over both.
    precision_share
        With unequal variances, the beta prior of σ₂² / (σ₁² + σ₂²).
    axis, nan_policy
        As in `scipy.stats`. By default, a missing value is left out, and with it its partner.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of δ under H1. With other `variances` or `errors`, its `comparison`
        holds all the models. `checks()` repeats the test under weaker assumptions.
    """
    analysis = TTest(paired, mu, prior, null, alternative, variances, errors, precision_share)
    return analysis.variant().on_samples(ttest, x, y, axis, nan_policy)


def ttest_from_stats(
    t: ArrayLike,
    n1: ArrayLike,
    n2: ArrayLike | None = None,
    *,
    prior: DistributionLike = DEFAULT_PRIOR,
    null: ArrayLike = 0,
    alternative: Alternative = "two-sided",
) -> BayesFactor:
    """`ttest`, from a reported t statistic.

    Parameters
    ----------
    t
        Student's t, of first minus second. Arrays are a batch of separate tests.
    n1, n2
        The sizes of two groups; or n1 alone, the number of values or of pairs.
    prior, null, alternative
        As in `ttest`.
    """
    analysis = TTest(False, 0, prior, null, alternative)
    require_one_order({"t": t, "n1": n1, "n2": n2})
    t = _T.numbers(t, missing=True)
    statistics: Statistics = OneSample(t, whole("n1", n1))
    if n2 is not None:
        statistics = TwoSamples(t, statistics.n1, whole("n2", n2))
    if t.ndim or statistics.n1.ndim or statistics[-1].ndim:
        common_shape(**statistics._asdict(), prior=np.empty(analysis.prior.shape, bool))
    names = Names() if n2 is None else Names(("1", "2"))
    return run(analysis, statistics, Provenance(ttest_from_stats, names=names))


def ttest_from_summary(
    mean1: ArrayLike,
    sd1: ArrayLike,
    n1: ArrayLike,
    mean2: ArrayLike,
    sd2: ArrayLike,
    n2: ArrayLike,
    *,
    variances: robust.Variances = "equal",
    precision_share: DistributionLike = robust.DEFAULT_SHARE,
    prior: DistributionLike = DEFAULT_PRIOR,
    null: ArrayLike = 0,
    alternative: Alternative = "two-sided",
) -> BayesFactor:
    """`ttest` of two independent groups, from their reported means and standard deviations.

    Parameters
    ----------
    mean1, sd1, n1, mean2, sd2, n2
        Each group's mean, standard deviation (with the divisor n − 1) and size. Arrays are a batch
        of separate tests.
    variances, precision_share, prior, null, alternative
        As in `ttest`.
    """
    plain = TTest(False, 0, prior, null, alternative, variances, "normal", precision_share)
    require_one_order({"mean1": mean1, "sd1": sd1, "n1": n1, "mean2": mean2, "sd2": sd2, "n2": n2})
    given = {
        "mean1": _MEAN1.numbers(mean1, missing=True),
        "sd1": SD1.numbers(sd1, missing=True),
        "n1": whole("n1", n1),
        "mean2": _MEAN2.numbers(mean2, missing=True),
        "sd2": SD2.numbers(sd2, missing=True),
        "n2": whole("n2", n2),
    }
    require_aligned(**given, prior=plain.prior)
    m1, s1, size1, m2, s2, size2 = (v.copy()[()] for v in np.broadcast_arrays(*given.values()))
    groups = TwoGroups(m1 - m2, s1, s2, size1, size2)
    provenance = Provenance(ttest_from_summary, tuple(given.values()), names=Names(("1", "2")))
    if isinstance(analysis := plain.variant(), TTest):
        return run(analysis, TwoSamples(groups.pooled_t(), size1, size2), provenance)
    return run(analysis, groups, provenance)


def _on_summary(paired: bool = False, **options: object) -> BayesFactor:
    """Pairs are one sample of differences, so `paired` changes nothing here."""
    given = Arguments(options)
    if given.among(_MEAN1, SD1, _MEAN2, SD2):
        when = tr("with means and standard deviations")
        given.refuse(["t"], when)
        given.require(["mean1", "sd1", "n1", "mean2", "sd2", "n2"], when)
        return given.apply(ttest_from_summary, options)
    given.require(["t", "n1"], tr("where there is no file"))
    if given.pop("variances", "equal") != "equal" or "precision_share" in given:
        raise robust.needs_two_groups()
    return given.apply(ttest_from_stats, given)


register(
    StandardTest(
        name=TTest.name,
        title=tr("t-test"),
        topic=Topic.MEANS,
        also_called=tr("Student, Welch, paired samples, independent samples, equivalence"),
        question=tr("Do the means differ? One sample, pairs or two groups."),
        function=ttest,
        analysis=TTest,
        model=TTest.options,
        columns=COLUMNS,
        read_table=read_samples_table,
        summary=(
            _T,
            Option("n1", Kind.NUMBER, tr("The size of the first group, or the number of pairs.")),
            Option(
                "n2", Kind.NUMBER, tr("The size of the second group, if any."), excludes=("paired",)
            ),
            _MEAN1,
            SD1,
            _MEAN2,
            SD2,
        ),
        on_summary=_on_summary,
        follow_ups=(*EFFECTS, CHECKS),
        plan=_plan,
        replicable=True,
        examples=(
            "ttest examples/toothgrowth.csv --value len --group supp",
            "ttest examples/sleep.csv --value extra --group group --subject ID",
            "ttest --t 2.5 --n1 20 --n2 22 --alternative greater",
            "ttest examples/mtcars.csv --value mpg --group am --variances averaged",
            "ttest --mean1 10.2 --sd1 1.1 --n1 80 --mean2 11.9 --sd2 4.3 --n2 12 --checks",
            "robustness ttest examples/toothgrowth.csv --value len --group supp --plot widths.png",
            "sequential ttest examples/sleep.csv --value extra --group group --subject ID",
            "replication ttest --original-t 2.5 --original-n1 20 --t 1.2 --n1 80",
            "design ttest --effect 0.5 --n 80",
            "sample-size ttest --effect 0.5 --power 0.9",
        ),
    )
)
