"""Are two measurements correlated? Pearson's ρ, Kendall's τ, or Spearman's latent ρ."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.analyses.correlation.analysis import (
    GIVEN,
    NUMBER_GIVEN,
    Correlation,
    Method,
    R,
    needs_ranks_error,
)
from jeffreys.analyses.correlation.plans import plan_for
from jeffreys.content.observed import Scatter
from jeffreys.data.frames import DataFrameLike
from jeffreys.distributions import DistributionLike
from jeffreys.evidence.factor import BayesFactor
from jeffreys.kernels.association import Association
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.kernels.partial_correlation import PartialAssociation
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import require_one_order
from jeffreys.pipeline import counting, samples
from jeffreys.pipeline.analysis import Names, NanPolicy, Provenance
from jeffreys.pipeline.controls import ControlledScatter, read_controls
from jeffreys.pipeline.ordinal import ranked
from jeffreys.pipeline.running import run
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.spec.follow_ups import CHECKS, EFFECTS
from jeffreys.spec.options import column, statistic
from jeffreys.spec.registry import Topic, register
from jeffreys.text import tr
from jeffreys.text.code import Code


def _scatter(names: tuple[str, ...], columns: FloatArray) -> Scatter:
    x, y, *controls = columns[:, ~np.isnan(columns).any(axis=0)]
    return ControlledScatter(names[0], names[1], x, y, controls=controls)


def provenance_of(
    names: tuple[str, ...],
    variables: tuple[Code, Code],
    columns: Sequence[FloatArray],
    n: FloatArray,
    **keywords: object,
) -> Provenance:
    x = columns[0]
    scatter = partial(_scatter, names, np.array(columns)) if x.ndim == 1 else None
    return Provenance(correlation, variables, keywords, Names(names), scatter, n, x.shape[-1] - n)


def correlation(
    x: ArrayLike,
    y: ArrayLike,
    *,
    given: ArrayLike | DataFrameLike | None = None,
    method: Method = "pearson",
    kappa: ArrayLike = 1,
    prior: DistributionLike | None = None,
    alternative: Alternative = "two-sided",
    axis: int | None = 0,
    nan_policy: NanPolicy = "omit",
) -> BayesFactor:
    """Test whether paired measurements are correlated.

    Parameters
    ----------
    x, y
        Measurements, paired by position along `axis`. Other axes are a batch of separate tests.
    given
        Control variables, for a partial correlation: one column, or a frame, dict or array of
        several, with a row for each pair. Every test of a batch has the same ones.
    method
        `"pearson"`; `"kendall"`, for tau-b; or `"spearman"`, for the correlation ρ of the normal
        values behind the ranks. The last two also take ordered categories.
    kappa
        The default prior's width: ρ, or sin(πτ/2), is Beta(1/kappa, 1/kappa) stretched to (−1, 1).
    prior
        In place of `kappa`, any distribution of ρ or τ from −1 to 1.
    alternative
        `"greater"` is a positive correlation, `"less"` a negative one.
    axis, nan_policy
        As in `scipy.stats`. By default, a pair with a missing value is left out.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of ρ or τ.
    """
    analysis = Correlation(method, kappa, prior, alternative)
    names = samples.names_of(x, y)
    if analysis.takes_ranks:
        require_one_order({"x": x, "y": y})
        x, y = ranked("x", x), ranked("y", y)
    columns = samples.paired(x, y, axis, nan_policy)
    keywords: dict[str, object] = {"axis": axis, "nan_policy": nan_policy}
    if given is not None:
        analysis, keywords[GIVEN.name] = analysis.with_controls(), Code(GIVEN.name)
        control_names, controls = read_controls(given, (x, y), columns[0].shape[-1], nan_policy)
        names, columns = names + control_names, columns + controls
    statistics = analysis.statistics_of_rows(*columns)
    counting.require_aligned(r=statistics.r, kappa=analysis.kappa, prior=analysis.prior)
    provenance = provenance_of(names, samples.VARIABLES, columns, statistics.n, **keywords)
    return run(analysis, statistics, provenance, propagate=nan_policy == "propagate")


def correlation_from_stats(
    r: ArrayLike,
    n: ArrayLike,
    *,
    given: ArrayLike = 0,
    method: Method = "pearson",
    kappa: ArrayLike = 1,
    prior: DistributionLike | None = None,
    alternative: Alternative = "two-sided",
) -> BayesFactor:
    """`correlation`, from a reported coefficient.

    Parameters
    ----------
    r
        Pearson's r, or Kendall's tau-b. Arrays are a batch of separate tests.
    n
        The number of pairs, three or more.
    given
        The number of control variables, if r is a partial correlation.
    method, kappa, prior, alternative
        As in `correlation`.
    """
    analysis = Correlation(method, kappa, prior, alternative)
    if method == "spearman":
        raise needs_ranks_error()
    require_one_order({"r": r, "n": n, "given": given})
    r, n = R.numbers(r, missing=True), counting.whole("n", n)
    k = counting.whole(GIVEN.name, given)
    counting.require_aligned(r=r, n=n, given=k, kappa=analysis.kappa, prior=analysis.prior)
    if not k.ndim and k == 0:
        return run(analysis, Association(r, n), Provenance(correlation_from_stats))
    with np.errstate(divide="ignore"):
        statistics = PartialAssociation(r, n, np.arctanh(r), k)
    provenance = Provenance(correlation_from_stats, (r.copy(), n.copy()), {GIVEN.name: k.copy()})
    return run(analysis.with_controls(), statistics, provenance)


register(
    StandardTest(
        name=Correlation.name,
        title=tr("Correlation"),
        topic=Topic.RELATIONS,
        question=tr("Are two measures correlated?"),
        function=correlation,
        analysis=Correlation,
        model=Correlation.options,
        columns=(
            column("x", tr("The first measure.")),
            column("y", tr("The second measure.")),
            GIVEN,
        ),
        summary=(R, statistic("n", tr("The number of pairs.")), NUMBER_GIVEN),
        on_summary=correlation_from_stats,
        follow_ups=(*EFFECTS, CHECKS),
        plan=plan_for,
        replicable=True,
        examples=(
            "correlation examples/mtcars.csv --x mpg --y wt",
            "correlation examples/mtcars.csv --x mpg --y wt --method kendall",
            "correlation examples/mtcars.csv --x mpg --y hp --given wt",
            "correlation --r 0.4 --n 50",
            "correlation --r 0.4 --n 50 --given 2",
            "robustness correlation --r 0.4 --n 50",
            "sequential correlation examples/mtcars.csv --x mpg --y wt --out steps.csv",
            "replication correlation --original-r 0.4 --original-n 30 --r 0.2 --n 100",
            "design correlation --effect 0.3 --min-n 20 --max-n 200",
            "sample-size correlation --effect 0.3",
        ),
    )
)
