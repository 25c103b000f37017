"""The tests of a correlation and of a partial correlation, and their options."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.content.observed import Scatter
from jeffreys.data.tally import Tally
from jeffreys.distributions import DistributionLike
from jeffreys.distributions.base import parameter_value
from jeffreys.distributions.derived import DistributionArray, Transformed
from jeffreys.distributions.updating import LogLikelihood1D, posterior_distribution
from jeffreys.errors import InputError
from jeffreys.evidence.checks import Check
from jeffreys.evidence.factor import BayesFactor
from jeffreys.kernels import association, concordance, kendall, partial_correlation, pearson
from jeffreys.kernels.association import Association, CloseAssociation
from jeffreys.kernels.hypotheses import (
    Alternative,
    describe_restriction,
    h1_range,
    informed_log_bf,
    restrict,
)
from jeffreys.kernels.partial_correlation import PartialAssociation
from jeffreys.kernels.ranks import spearman
from jeffreys.kernels.ranks.spearman import RankedPairs
from jeffreys.numerics.arrays import EPSILON, FloatArray, Floats, LogValue, floats, within_rounding
from jeffreys.numerics.chebyshev import tabulated
from jeffreys.pipeline import informed
from jeffreys.pipeline.analysis import SIGNS, InvalidCases, Layout, Names, Provenance
from jeffreys.pipeline.controls import ControlledScatter
from jeffreys.pipeline.informed import flat_on
from jeffreys.pipeline.running import run
from jeffreys.pipeline.sentence import Findings, WithFindings, by_sign, point_hypothesis, rounded
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec.options import ALTERNATIVE, Bounds, Kind, Option, statistic
from jeffreys.text import Message, argument, enumerated, join, option, tr, trn
from jeffreys.text.literature import KUCHARSKY_2023

Method = Literal["pearson", "kendall", "spearman"]
Statistics = Association | CloseAssociation | PartialAssociation | RankedPairs
_KERNELS = {"pearson": pearson, "kendall": kendall}
_COEFFICIENTS = {"pearson": "r", "kendall": "tau", "spearman": "r_s"}
# Up to this many pairs, Kendall's test takes milliseconds.
_QUICK_PAIRS = 20_000
_ENDS = (np.fmin, np.fmax)

METHOD = Option(
    "method",
    Kind.CHOICE,
    tr("Pearson's correlation, or Kendall's or Spearman's rank correlation."),
    default="pearson",
    choices=(*_KERNELS, "spearman"),
    unplanned=("spearman",),
)
KAPPA = Option(
    "kappa",
    Kind.NUMBER,
    tr("The width of the stretched beta prior."),
    default=1,
    bounds=Bounds(1e-12, 1e6, strict=False),
    excludes=("prior",),
)
_PRIOR = Option("prior", Kind.PRIOR, tr("Any other prior between -1 and 1."))
GIVEN = Option("given", Kind.COLUMNS, tr("Control variables, for a partial correlation."))
NUMBER_GIVEN = Option(
    "given", Kind.COUNT, tr("The number of control variables, if r is a partial correlation.")
)
R = statistic("r", tr("Pearson's r, or Kendall's tau."), Bounds(-1, 1, strict=False))


def _unless_constant(tau: Floats, ends: Iterable[Sequence[FloatArray]]) -> FloatArray:
    """Ranks would make an order out of values that differ by rounding alone."""
    x_constant, y_constant = (within_rounding(*both) for both in ends)
    return np.where(x_constant | y_constant, np.nan, tau)[()]


def _normal_scores(values: FloatArray) -> FloatArray:
    """Van der Waerden's Φ⁻¹(rank / (n + 1)), with mean ranks for ties."""
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return floats(special.ndtri((sizes.cumsum() - (sizes - 1) / 2) / (len(values) + 1))[level])


def _effective_n(statistics: Statistics) -> FloatArray:
    """Each control variable costs one row."""
    if isinstance(statistics, PartialAssociation):
        return statistics.n - statistics.controls
    return statistics.n


class Correlation(WithFindings[Statistics]):
    name = "correlation"
    layouts = (Layout(("x", "y"), takes_controls=True),)
    options = (METHOD, KAPPA, _PRIOR, ALTERNATIVE)

    def __init__(
        self,
        method: Method,
        kappa: ArrayLike,
        prior: DistributionLike | None,
        alternative: Alternative,
    ) -> None:
        METHOD.require_choice(method)
        ALTERNATIVE.require_choice(alternative)
        self.method, self.kappa, self.alternative = method, KAPPA.numbers(kappa), alternative
        if prior is not None and np.any(self.kappa != 1):
            raise InputError(
                tr(
                    "{kappa} is the width of the default prior. Give either it or {prior}.",
                    kappa=argument("kappa"),
                    prior=argument("prior"),
                )
            )
        self.prior = None if prior is None else informed.prior_on(prior, "prior", (-1, 1))
        self.width_option = "kappa" if prior is None else "prior"
        self.needs_rows = self.takes_ranks = method != "pearson"
        self.references = (_KERNELS.get(method, spearman).PAPER,)
        if method == "spearman":
            self.computation, self.tolerance = "monte-carlo", spearman.TOLERANCE

    def statistics(self, tally: Tally) -> Statistics:
        return association.pearson_from_tally(tally)

    def statistics_of_rows(self, *columns: FloatArray) -> Statistics:
        if self.method == "spearman":
            return spearman.ranked_pairs(*columns)
        if self.method == "kendall":
            tau, n = concordance.tau_b(*columns)
            ends = ([end.reduce(c, axis=-1, initial=np.nan) for end in _ENDS] for c in columns)
            return Association(_unless_constant(tau, ends), n)
        return association.pearson_from_rows(*columns)

    def tally_error(self, statistics: Statistics) -> Floats:
        """Sums of products give r to a few units in the last place, which shows near ±1."""
        if self.needs_rows:
            return 0.0
        return floats(4 * EPSILON * statistics.n / np.maximum(1 - np.abs(statistics.r), EPSILON))

    def running_statistics(self, *columns: FloatArray) -> Statistics | None:
        """Kendall's statistics after each of the complete pairs."""
        if self.method == "spearman":
            return None
        tau, n = concordance.running_tau_b(*columns)
        ends = ([end.accumulate(column) for end in _ENDS] for column in columns)
        return Association(_unless_constant(tau, ends), n)

    def with_controls(self) -> "PartialCorrelation":
        return PartialCorrelation(self.method, self.kappa, self.prior, self.alternative)

    def invalid_cases(self, statistics: Statistics) -> InvalidCases:
        r, n = statistics.r, statistics.n
        few = np.logical_not(n + np.zeros(r.shape) >= 3) if r.ndim else ~(n >= 3)
        yield few, tr("A correlation needs at least three complete pairs.")
        yield (
            (r != r) & ~few,
            tr("A variable is constant, or r is missing, so there is no correlation."),
        )
        if self.method == "pearson":
            yield (
                (abs(r) == 1) & ~few,
                tr(
                    "The correlation is perfect (r = ±1), which the model does not allow. Check "
                    "that one variable is not computed from the other, or use {kendall}.",
                    kendall=option("method", "kendall"),
                ),
            )

    def observed_effect(self, statistics: Statistics) -> FloatArray:
        """What the kernel takes: Fisher's z of r, or tau itself."""
        if isinstance(statistics, CloseAssociation | PartialAssociation):
            return statistics.z
        return np.arctanh(statistics.r) if self.method == "pearson" else statistics.r

    def _latent(self, pairs: RankedPairs) -> spearman.Batch:
        return spearman.Batch(pairs, self.kappa, self.prior, self.alternative)

    def log_bf(self, statistics: Statistics) -> LogValue:
        if isinstance(statistics, RankedPairs):
            return self._latent(statistics).log_bf()
        if self.prior is not None:
            within = h1_range(self.alternative)
            return informed_log_bf(self.prior, self._likelihood(statistics), within)
        effect, n = self.observed_effect(statistics), _effective_n(statistics)
        effect = -effect if self.alternative == "less" else effect
        positive = self.alternative != "two-sided"
        kernel = partial(_KERNELS[self.method].log_bf, alpha=1 / self.kappa, positive=positive)
        if (
            effect.size > 1
            and not self.kappa.ndim
            and n.shape in ((), effect.shape)
            and not np.ptp(n)
        ):
            # In this variable the log Bayes factor bends about as much near zero as far from it.
            root = np.sqrt(n.flat[0])
            return tabulated(
                lambda u: kernel(np.sinh(u) / root, n.flat[0]), np.arcsinh(effect * root)
            )
        value: LogValue = kernel(effect, n)
        return value

    def _likelihood(self, statistics: Statistics) -> LogLikelihood1D:
        curve: LogLikelihood1D = _KERNELS[self.method].likelihood(
            self.observed_effect(statistics), _effective_n(statistics)
        )
        return curve

    def posterior(self, statistics: Statistics, names: Names) -> Posterior:
        if isinstance(statistics, RankedPairs):
            batch = self._latent(statistics)
            fit = Fit(
                method=self.computation, prior=DistributionArray.of(batch.prior_at, batch.shape)
            )
            latent = DistributionArray.of(batch.posterior_at, batch.shape)
            return Marginal(latent, "rho", fit, self._symbol(names))
        within, kernel = h1_range(self.alternative), _KERNELS[self.method]
        if self.prior is not None:
            prior = restrict(self.prior, within)
            distribution = posterior_distribution(prior, self._likelihood(statistics))
        else:
            before = pearson.prior(1 / self.kappa)
            after = kernel.posterior(
                self.observed_effect(statistics), _effective_n(statistics), 1 / self.kappa
            )
            prior, distribution = (
                Transformed(posterior_distribution(flat_on(within), curve), *kernel.FROM_Z)
                for curve in (before, after)
            )
        name = "rho" if self.method == "pearson" else "tau"
        return Marginal(
            distribution, name, Fit(method="quadrature", prior=prior), self._symbol(names)
        )

    def _symbol(self, names: Names) -> Message:
        of = f"({', '.join(names.numbers)})" if names.numbers else ""
        return Message("ρ{of}" if self.method != "kendall" else "τ{of}", of=of)

    def findings(self, statistics: Statistics, names: Names) -> Findings:
        r, pair = (
            float(statistics.r),
            enumerated(names.numbers[:2]) if names.numbers else tr("The two variables"),
        )
        data = by_sign(
            r,
            tr("{pair} correlated positively in the sample", pair=pair),
            tr("{pair} correlated negatively in the sample", pair=pair),
            tr("{pair} were uncorrelated in the sample", pair=pair),
        )
        n, value = int(statistics.n), rounded(r, 10 * (1 - abs(r)))
        if controls := n - int(_effective_n(statistics)):
            given = trn("{count} control variable", "{count} control variables", controls)
            given = enumerated(names.numbers[2:]) if names.numbers[2:] else given
            data = tr("{data} after adjusting for {given}", data=data, given=given)
        statistic = {
            "pearson": Message("r({df}) = {r}", df=n - controls - 2, r=value),
            "kendall": tr("Kendall's τ = {r} (n = {n})", r=value, n=n),
            "spearman": tr("Spearman's r = {r} (n = {n})", r=value, n=n),
        }[self.method]
        claim = tr("a correlation")
        return Findings(join([data, statistic]), claim, self._symbol(Names()))

    def title(self) -> Message:
        return tr("{who} correlation", who=self.method.title())

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        h1, h0 = (
            Message("{effect} {sign} 0", effect=self._symbol(names), sign=sign)
            for sign in (SIGNS[self.alternative], "=")
        )
        return point_hypothesis(self._symbol(names), self.prior) or h1, h0

    def prior_description(self) -> Message:
        if self.prior is not None:
            prior = Message(
                "{effect} ~ {distribution}",
                effect=self._symbol(Names()),
                distribution=self.prior.description(),
            )
        else:
            prior = tr(
                "{effect} ~ stretched beta of width κ = {kappa}",
                effect="ρ" if self.method != "kendall" else "sin(πτ/2)",
                kappa=parameter_value(self.kappa),
            )
        return describe_restriction(prior, self.alternative)

    def methods(self) -> Message:
        if self.method == "pearson":
            return tr(
                "The pairs were modelled as bivariate normal. The Bayes factor compares H1, with "
                "{prior}, against ρ = 0, by the exact likelihood of r (Ly et al., 2018).",
                prior=self.prior_description(),
            )
        if self.method == "spearman":
            return tr(
                "The two rankings were modelled as those of latent bivariate normal values (van "
                "Doorn et al., 2020). The Bayes factor compares H1, with {prior}, against ρ = 0. "
                "The latent values were integrated out by Monte Carlo or, with few levels and many "
                "rows, by Laplace's method.",
                prior=self.prior_description(),
            )
        return tr(
            "The Bayes factor compares H1, with {prior}, against τ = 0, by the large-sample normal "
            "distribution of Kendall's tau-b (van Doorn et al., 2018).",
            prior=self.prior_description(),
        )

    def width_name(self) -> Message:
        return Message("κ") if self.prior is None else super().width_name()

    def checks(self, statistics: Statistics, provenance: Provenance) -> Sequence[Check]:
        if self.method != "pearson" or provenance.observed is None:
            return ()
        by = partial(self._by_ranks, provenance)
        quick = bool(statistics.n <= _QUICK_PAIRS)
        by_tau = Check("kendall", tr("Kendall's ranks"), partial(by, "kendall"), quick)
        by_rho = Check("spearman", tr("Spearman's ranks"), partial(by, "spearman"))
        # A user's prior on ρ is not one on τ.
        return [by_tau, by_rho] if self.prior is None else [by_rho]

    def _by_ranks(self, provenance: Provenance, method: Method) -> BayesFactor:
        pairs = provenance.observed() if provenance.observed else None
        assert isinstance(pairs, Scatter)
        other = Correlation(method, self.kappa, self.prior, self.alternative)
        return run(other, other.statistics_of_rows(pairs.x, pairs.y), provenance)

    def shown(self, statistics: Statistics) -> dict[str, FloatArray]:
        return {_COEFFICIENTS[self.method]: statistics.r, "n": statistics.n}


class PartialCorrelation(Correlation):
    """Flat priors on the regressions on k controls leave Pearson's likelihood, with n − k rows."""

    statistic_labels: ClassVar = {"controls": tr("control variables")}

    def __init__(
        self,
        method: Method,
        kappa: ArrayLike,
        prior: DistributionLike | None,
        alternative: Alternative,
    ) -> None:
        super().__init__(method, kappa, prior, alternative)
        if method != "pearson":
            raise InputError(
                tr(
                    "A partial correlation is Pearson's. Leave out either {given} or {method}.",
                    given=argument("given"),
                    method=option("method", method),
                )
            )
        self.needs_rows = True
        self.references = (*self.references, KUCHARSKY_2023)

    def checks(self, statistics: Statistics, provenance: Provenance) -> Sequence[Check]:
        """Normal scores assume only that some rising function makes each variable normal."""
        if provenance.observed is None:
            return ()
        by_scores, quick = partial(self._by_scores, provenance), bool(statistics.n <= _QUICK_PAIRS)
        return [Check("normal scores", tr("normal scores"), by_scores, quick)]

    def _by_scores(self, provenance: Provenance) -> BayesFactor:
        rows = provenance.observed() if provenance.observed else None
        assert isinstance(rows, ControlledScatter)
        x, y, *controls = map(_normal_scores, (rows.x, rows.y, *rows.controls))
        scores = partial(replace, rows, x=x, y=y, controls=controls)
        other = replace(provenance, function=None, observed=scores)
        return run(self, self.statistics_of_rows(x, y, *controls), other)

    def statistics_of_rows(self, *columns: FloatArray) -> Statistics:
        return partial_correlation.from_rows(*columns)

    def running_statistics(self, *columns: FloatArray) -> Statistics:
        return partial_correlation.running(*columns)

    def invalid_cases(self, statistics: Statistics) -> InvalidCases:
        r = statistics.r
        few = ~(_effective_n(statistics) + np.zeros(r.shape) >= 3)
        yield (
            few,
            tr(
                "A partial correlation needs three complete rows, and one more for each control "
                "variable."
            ),
        )
        yield (
            np.isnan(r) & ~few,
            tr(
                "The control variables explain a variable completely, or it is constant, or r is "
                "missing. So there is no partial correlation."
            ),
        )
        yield (
            (abs(r) == 1) & ~few,
            tr(
                "The partial correlation is perfect (r = ±1), which the model does not allow. "
                "Check that one variable is not computed from the others."
            ),
        )

    def _symbol(self, names: Names) -> Message:
        if not names.numbers:
            return Message("ρ")
        pair, controls = ", ".join(names.numbers[:2]), ", ".join(names.numbers[2:])
        return Message("ρ({pair} | {controls})", pair=pair, controls=controls)

    def title(self) -> Message:
        return tr("Partial correlation")

    def methods(self) -> Message:
        return tr(
            "Both variables were modelled as linear in the control variables, with flat priors on "
            "the slopes and bivariate normal residuals. The Bayes factor for the correlation ρ of "
            "the residuals compares H1, with {prior}, against ρ = 0, by the exact likelihood of "
            "the partial r (Ly et al., 2018; Kucharský et al., 2023).",
            prior=self.prior_description(),
        )

    def shown(self, statistics: Statistics) -> dict[str, FloatArray]:
        return super().shown(statistics) | {"controls": statistics.n - _effective_n(statistics)}


def needs_ranks_error() -> InputError:
    return InputError(
        tr(
            "Spearman's Bayes factor depends on all the ranks, not on a coefficient alone. Give "
            "the data themselves, or use {kendall}.",
            kendall=option("method", "kendall"),
        )
    )
