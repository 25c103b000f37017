"""Do two groups differ in their spread? The test of two variances."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.observed import Samples
from jeffreys.data.tally import Tally
from jeffreys.distributions import Beta, DistributionLike
from jeffreys.distributions.derived import exponentiated
from jeffreys.distributions.updating import LogLikelihood1D, log_marginal, posterior_distribution
from jeffreys.evidence.factor import BayesFactor
from jeffreys.kernels import two_variances
from jeffreys.kernels.hypotheses import Alternative, describe_restriction, h1_range
from jeffreys.numerics.arrays import FloatArray, LogValue
from jeffreys.numerics.checks import require_one_order
from jeffreys.pipeline import samples
from jeffreys.pipeline.analysis import (
    SIGNS,
    InvalidCases,
    Layout,
    Names,
    NanPolicy,
    Provenance,
)
from jeffreys.pipeline.counting import require_aligned, whole
from jeffreys.pipeline.informed import flat_on
from jeffreys.pipeline.running import run
from jeffreys.pipeline.sentence import (
    Findings,
    WithFindings,
    rounded,
    sample_size,
    two_groups_compared,
)
from jeffreys.pipeline.spreads import SD1, SD2, beta_prior, invalid_spreads, sd_of
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec.options import ALTERNATIVE, LEVELS, Kind, Option, column, statistic
from jeffreys.spec.registry import Topic, register
from jeffreys.text import Message, join, listed, tr

DEFAULT_PRIOR = Beta(0.5, 0.5)
_PRIOR = Option(
    "prior",
    Kind.PRIOR,
    tr("The beta prior of the first group's share of the precision."),
    default=DEFAULT_PRIOR,
)


class Spreads(NamedTuple):
    sd1: FloatArray
    n1: FloatArray
    sd2: FloatArray
    n2: FloatArray

    @staticmethod
    def of(*parts: FloatArray) -> "Spreads":
        return Spreads(*(part[()] for part in np.broadcast_arrays(*parts)))


class VarianceTest(WithFindings[Spreads]):
    name = "variance_test"
    options = (_PRIOR, ALTERNATIVE)
    layouts = (Layout(("value",), ("group",)),)
    references = (two_variances.VARIANCES_PAPER,)
    statistic_labels = {"sd1": Message("SD1"), "sd2": Message("SD2")}  # noqa: RUF012

    def __init__(self, prior: DistributionLike, alternative: Alternative) -> None:
        ALTERNATIVE.require_choice(alternative)
        self.prior, self.alternative = beta_prior(prior, "prior"), alternative
        self._side = flat_on(h1_range(alternative))

    def statistics(self, tally: Tally) -> Spreads:
        return _spreads(tally.arm(0), tally.arm(1))

    def invalid_cases(self, statistics: Spreads) -> InvalidCases:
        return invalid_spreads(*statistics)

    def _joint(self, statistics: Spreads) -> LogLikelihood1D:
        sd1, n1, sd2, n2 = statistics
        a, b = self.prior.a, self.prior.b
        return two_variances.joint_curve(np.log(sd1 / sd2), n1 - 1, n2 - 1, a, b)

    def log_bf(self, statistics: Spreads) -> LogValue:
        log, error = log_marginal(self._side, self._joint(statistics))
        # The first group is the more variable where its share of the precision is below a half.
        low, high = {"greater": (0, 0.5), "less": (0.5, 1)}.get(self.alternative, (0, 1))
        return LogValue((log - self.prior.log_mass(low, high))[()], error[()])

    def posterior(self, statistics: Spreads, names: Names) -> Posterior:
        curves = two_variances.prior_curve(self.prior.a, self.prior.b), self._joint(statistics)
        before, after = (
            exponentiated(posterior_distribution(self._side, curve)) for curve in curves
        )
        symbol = Message("{a} / {b}", **_symbols(names))
        return Marginal(after, "sd_ratio", Fit(method="quadrature", prior=before), symbol)

    def findings(self, statistics: Spreads, names: Names) -> Findings:
        sd1, n1, sd2, n2 = map(float, statistics)
        numbers = [
            listed([Message("SD = {sd}", sd=rounded(sd, sd)), sample_size(n)])
            for sd, n in ((sd1, n1), (sd2, n2))
        ]
        what = tr("The variance")
        if names.levels and names.numbers:
            what = tr("The variance of {name}", name=names.numbers[0])
        ratio = sd1 / sd2 * sd1 / sd2
        f = Message("F({df}) = {f}", df=listed([int(n1) - 1, int(n2) - 1]), f=rounded(ratio, ratio))
        data = join([two_groups_compared(what, sd1 - sd2, _groups(names), numbers), f])
        return Findings(data, tr("a difference"), tr("ratio of the SDs"))

    def title(self) -> Message:
        return tr("Bayesian test of two variances")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        h1, h0 = (
            Message("{a} {sign} {b}", sign=sign, **_symbols(names))
            for sign in (SIGNS[self.alternative], "=")
        )
        return h1, h0

    def prior_description(self) -> Message:
        prior = Message("ρ ~ {prior}", prior=self.prior.description())
        return describe_restriction(prior, self.alternative)

    def methods(self) -> Message:
        return tr(
            "Both groups were modelled as normal, each with its own mean. The first group's share "
            "ρ of the precision is ½ under H0. Under H1 its prior is {prior} (Dablander et al., "
            "2024).",
            prior=self.prior_description(),
        )


def _spreads(first: Tally, second: Tally) -> Spreads:
    return Spreads.of(sd_of(first), first.count, sd_of(second), second.count)


def _groups(names: Names) -> tuple[str, ...]:
    return names.levels[0] if names.levels else names.numbers or ("1", "2")


def _symbols(names: Names) -> dict[str, str]:
    first, second = _groups(names)
    return {"a": f"σ({first})", "b": f"σ({second})"}


def variance_test(
    x: ArrayLike,
    y: ArrayLike,
    *,
    prior: DistributionLike = DEFAULT_PRIOR,
    alternative: Alternative = "two-sided",
    axis: int | None = 0,
    nan_policy: NanPolicy = "omit",
) -> BayesFactor:
    """Test whether two independent normal samples differ in their variance.

    Parameters
    ----------
    x, y
        Observations along `axis`. Other axes are a batch of separate tests.
    prior
        A beta distribution of the first group's share of the precision, σ₂² / (σ₁² + σ₂²).
    alternative
        `"greater"` says that x is the more variable, `"less"` the less.
    axis, nan_policy
        As in `scipy.stats`. By default, a missing value is left out.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of the ratio of the standard deviations, σ₁ / σ₂, under H1.
    """
    analysis, names = VarianceTest(prior, alternative), samples.names_of(x, y)
    columns = samples.independent(x, y, axis, nan_policy)
    with np.errstate(all="ignore"):
        statistics = _spreads(*map(Tally.of, columns))
    require_aligned(tests=statistics.n1, prior=analysis.prior)
    used = statistics.n1 + statistics.n2
    provenance = Provenance(
        variance_test,
        samples.VARIABLES,
        {"axis": axis, "nan_policy": nan_policy},
        Names(names),
        None
        if used.ndim
        else partial(Samples.of_columns, names, [column.copy() for column in columns]),
        used,
        sum(column.shape[-1] for column in columns) - used,
    )
    return run(analysis, statistics, provenance, propagate=nan_policy == "propagate")


def variance_test_from_stats(
    sd1: ArrayLike,
    n1: ArrayLike,
    sd2: ArrayLike,
    n2: ArrayLike,
    *,
    prior: DistributionLike = DEFAULT_PRIOR,
    alternative: Alternative = "two-sided",
) -> BayesFactor:
    """`variance_test`, from reported standard deviations.

    Parameters
    ----------
    sd1, n1, sd2, n2
        Each group's standard deviation (with the divisor n − 1) and size. Arrays are a batch.
    prior, alternative
        As in `variance_test`.
    """
    analysis = VarianceTest(prior, alternative)
    require_one_order({"sd1": sd1, "n1": n1, "sd2": sd2, "n2": n2})
    given = Spreads(
        SD1.numbers(sd1, missing=True),
        whole("n1", n1),
        SD2.numbers(sd2, missing=True),
        whole("n2", n2),
    )
    require_aligned(**given._asdict(), prior=analysis.prior)
    return run(analysis, Spreads.of(*given), Provenance(variance_test_from_stats))


_ON_CARS = "variance-test examples/mtcars.csv --value mpg --group am"
register(
    StandardTest(
        name=VarianceTest.name,
        title=tr("Two variances"),
        topic=Topic.MEANS,
        question=tr("Do two groups differ in their spread?"),
        function=variance_test,
        analysis=VarianceTest,
        model=VarianceTest.options,
        columns=(
            column("value", tr("The measurements.")),
            column("group", tr("The two groups.")),
            LEVELS,
        ),
        summary=(
            replace(SD1, required=True),
            statistic("n1", tr("The size of the first group.")),
            replace(SD2, required=True),
            statistic("n2", tr("The size of the second group.")),
        ),
        on_summary=variance_test_from_stats,
        examples=(
            _ON_CARS,
            "variance-test --sd1 2.1 --n1 40 --sd2 1.4 --n2 25 --alternative greater",
            f"robustness {_ON_CARS}",
            f"sequential {_ON_CARS}",
        ),
    )
)
