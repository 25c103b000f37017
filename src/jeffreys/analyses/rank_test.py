"""Is one sample shifted against another, or against a value? The tests of ranks."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.distributions import Distribution, DistributionLike, Point
from jeffreys.distributions.derived import DistributionArray
from jeffreys.distributions.updating import posterior_distribution
from jeffreys.evidence.factor import BayesFactor
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.kernels.ranks.blocks import Blocks, signed_with_exact_ties, with_exact_ties
from jeffreys.kernels.ranks.effect_curve import effect_curve, rank_biserial
from jeffreys.numerics.arrays import FloatArray, LogValue, floats
from jeffreys.numerics.checks import common_shape
from jeffreys.pipeline.analysis import InvalidCases, Names, NanPolicy
from jeffreys.pipeline.effect_hypotheses import EffectHypotheses
from jeffreys.pipeline.location_test import COLUMNS, DEFAULT_PRIOR, LocationTest, read_samples_table
from jeffreys.pipeline.ordinal import ALL_TIED
from jeffreys.pipeline.sentence import (
    Findings,
    WithFindings,
    rounded,
    sample_size,
    two_groups_compared,
)
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.base import Fit, Posterior
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec.registry import Topic, register
from jeffreys.text import Digits, Message, join, listed, literature, option, tr

_RANK_BISERIAL = tr("rank-biserial r")


class SignedRanks(NamedTuple):
    """`counts` are those of `Blocks`, on the last two axes, and padded with empty blocks."""

    n: FloatArray
    zeros: FloatArray
    counts: FloatArray


class RankSums(NamedTuple):
    n1: FloatArray
    n2: FloatArray
    counts: FloatArray


Statistics = SignedRanks | RankSums


def _blocks(statistics: Statistics, index: tuple[int, ...]) -> Blocks:
    counts = statistics.counts[index].astype(np.intp)
    signed = isinstance(statistics, SignedRanks)
    return Blocks(counts[counts.any(axis=1)], signed, signed and bool(statistics[1][index]))


class RankTest(LocationTest[Statistics], WithFindings[Statistics]):
    name = "rank_test"
    references = (literature.VAN_DOORN_2020,)
    statistic_labels: ClassVar = {"rank_biserial": _RANK_BISERIAL}
    needs_rows = takes_ranks = True
    # The recursion is good to 1e-8. This is the limit for Laplace's method, in large samples.
    tolerance = 0.01

    def differences(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """A difference carries the rounding of x and y, which is known only here."""
        gaps, sizes = np.broadcast_arrays(x - y - self.mu[..., None], np.maximum(abs(x), abs(y)))
        tied = np.empty(gaps.shape)
        for index in np.ndindex(gaps.shape[:-1]):
            tied[index] = signed_with_exact_ties(gaps[index], sizes[index])
        return floats(tied + self.mu[..., None])

    def statistics_of_rows(self, *columns: FloatArray) -> Statistics:
        if len(columns) == 1:
            return self.statistics_of_samples(columns)
        value, group = columns
        return self.statistics_of_samples([np.where(group == g, value, np.nan) for g in (0, 1)])

    def statistics_of_samples(self, samples: Sequence[FloatArray]) -> Statistics:
        shape = np.broadcast_shapes(*(sample.shape[:-1] for sample in samples))
        shape = common_shape(mu=self.mu, tests=np.empty(shape, bool))
        mu = np.broadcast_to(self.mu, shape)
        samples = [np.broadcast_to(sample, (*shape, sample.shape[-1])) for sample in samples]
        tables = {
            i: _tabulate(mu[i], *(sample[i] for sample in samples)) for i in np.ndindex(shape)
        }
        counts = np.zeros((*shape, max([1, *map(len, tables.values())]), 2))
        zeros = np.zeros(shape)
        for index, blocks in tables.items():
            counts[index][: len(blocks)] = blocks.counts
            zeros[index] = blocks.sizes[0] if blocks.zeros else 0
        first, second = np.moveaxis(counts.sum(axis=-2), -1, 0)
        if len(samples) == 1:
            return SignedRanks(first + second, zeros[()], counts)
        return RankSums(first, second, counts)

    def n_used(self, statistics: Statistics) -> FloatArray:
        return floats(statistics.counts.sum(axis=(-2, -1)))

    def invalid_cases(self, statistics: Statistics) -> InvalidCases:
        if isinstance(statistics, SignedRanks):
            yield (
                statistics.n < 1,
                tr("A test of signed ranks needs at least one value, or one complete pair."),
            )
            yield (
                (statistics.n == statistics.zeros) & (statistics.n > 0),
                tr(
                    "All values are tied: every value, or every difference, equals {mu}. So there "
                    "are no signs to test. Check that they are the right ones.",
                    mu=option("mu") if self.mu.ndim else float(self.mu),
                ),
            )
            return
        empty = (statistics.n1 < 1) | (statistics.n2 < 1)
        yield (empty, tr("A test of rank sums needs at least one value in each group."))
        yield (statistics.counts.any(axis=-1).sum(axis=-1) < 2) & ~empty, ALL_TIED

    def _each_sample(self, statistics: Statistics) -> Iterator[Blocks]:
        return (_blocks(statistics, index) for index in np.ndindex(statistics[0].shape))

    def log_bf(self, statistics: Statistics) -> LogValue:
        data, priors = self.prior.paired_with(statistics[0])
        log_bf, error = np.empty(data.shape), np.empty(data.shape)
        for position, blocks in enumerate(self._each_sample(statistics)):
            own, effect, curve = data == position, self.effect, effect_curve(blocks)
            if self.prior.shape:
                effect = EffectHypotheses(self.prior.take(priors[own]), self.null, self.alternative)
            errors = [curve.cover(prior) for prior in _priors_of(effect)]
            value = effect.log_bf(curve.likelihood())
            log_bf[own], error[own] = value.log, sum(errors, value.error)
        return LogValue(log_bf, error)

    def _posterior_at(self, statistics: Statistics, index: int) -> Distribution:
        data, priors = self.prior.paired_with(statistics[0])
        own = tuple(map(int, np.unravel_index(data.flat[index], statistics[0].shape)))
        curve = effect_curve(_blocks(statistics, own))
        prior = self.effect.under_h1().take(priors.flat[index])
        curve.cover(prior)
        return posterior_distribution(prior, curve.likelihood())

    def posterior(self, statistics: Statistics, names: Names) -> Posterior:
        shape = self.prior.paired_with(statistics[0])[0].shape
        distribution = DistributionArray.of(partial(self._posterior_at, statistics), shape)
        fit = Fit(method="quadrature", prior=self.effect.under_h1())
        return Marginal(distribution, "delta", fit, self._symbol(names))

    def shown(self, statistics: Statistics) -> dict[str, FloatArray]:
        r = np.reshape(
            [rank_biserial(b) for b in self._each_sample(statistics)], statistics[0].shape
        )
        if isinstance(statistics, SignedRanks):
            return {"rank_biserial": floats(r), "n": statistics.n}
        return {"rank_biserial": floats(r), "n1": statistics.n1, "n2": statistics.n2}

    def findings(self, statistics: Statistics, names: Names) -> Findings:
        blocks, mu = _blocks(statistics, ()), Digits(float(self.mu), 15)
        r, (first, second) = rank_biserial(blocks), blocks.counts.sum(axis=0).tolist()
        samples = names.levels[0] if names.levels else names.numbers
        if isinstance(statistics, SignedRanks):
            data = tr(
                "Of {n} values of {name}, {above} lay above {mu} and {below} below it",
                n=blocks.n,
                name=join(samples, " − "),
                above=first - int(statistics.zeros),
                mu=mu,
                below=second,
            )
        else:
            u = round((r + 1) * first * second) / 2
            numbers = [
                listed(
                    [tr("mean rank {rank}", rank=rounded(wins / n + (n + 1) / 2)), sample_size(n)]
                )
                for wins, n in ((u, first), (first * second - u, second))
            ]
            what = names.numbers[0] if names.levels and names.numbers else tr("The outcome")
            shift = Message(
                "{a} − {mu}" if self.mu > 0 else "{a} + {mu}",
                a=samples[0],
                mu=Digits(abs(mu.value), 15),
            )
            data = two_groups_compared(
                what, r, [shift if self.mu else samples[0], samples[1]], numbers
            )
            data = Message("{data}, U = {u}", data=data, u=Digits(u, 15))
        data = Message("{data}, {name} = {r}", data=data, name=_RANK_BISERIAL, r=rounded(r))
        return Findings(data, tr("a difference"), Message("δ"))

    def title(self) -> Message:
        if self.paired:
            return tr("Bayesian signed-rank test of pairs")
        return tr("Bayesian rank test")

    def methods(self) -> Message:
        h1, h0 = self.hypotheses(Names())
        return tr(
            "Only the order of the values was used: their ranks for two groups (Mann-Whitney), and "
            "their signed ranks for one sample or pairs (Wilcoxon). It was modelled as the order "
            "of latent normal values with unit variance, whose mean, or difference of means, is δ "
            "(van Doorn et al., 2020). Tied values had no order among themselves. The Bayes factor "
            "compares {h1} with {h0}, under the prior {prior}. The latent values were integrated "
            "out by quadrature or, with thousands of ranks, by a corrected Laplace approximation.",
            h1=h1,
            h0=h0,
            prior=self.prior_description(),
        )


def _tabulate(mu: FloatArray, first: FloatArray, second: FloatArray | None = None) -> Blocks:
    first = first[first == first]
    sizes = np.maximum(np.abs(first), abs(mu))
    if second is None:
        return Blocks.of_signs(signed_with_exact_ties(first - mu, sizes))
    second = second[second == second]
    values = with_exact_ties(np.append(first - mu, second), np.append(sizes, np.abs(second)))
    return Blocks.of_groups(values, np.repeat([0, 1], [len(first), len(second)]), 2)


def _priors_of(effect: EffectHypotheses) -> list[Distribution]:
    """The distributions of δ under H1 and, unless it is zero there, under H0."""
    if effect.is_interval:
        return [effect.under_h1(), effect.prior.truncate(effect.low, effect.high)]
    return [effect.under_h1(), *([Point(effect.low)] if effect.low else [])]


def rank_test(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    paired: bool = False,
    mu: ArrayLike = 0,
    prior: DistributionLike = DEFAULT_PRIOR,
    null: ArrayLike = 0,
    alternative: Alternative = "two-sided",
    axis: int | None = 0,
    nan_policy: NanPolicy = "omit",
) -> BayesFactor:
    """Test for a shift by ranks alone: Mann-Whitney's test, or Wilcoxon's test of signed ranks.

    Parameters
    ----------
    x, y
        Observations along `axis`: numbers, or ordered categories, which count from 1. Other axes
        are a batch of separate tests.
    paired
        Whether x and y pair by position. Otherwise they are two independent groups.
    mu
        The centre of x or of x − y, or the shift between two groups, that stands for no effect.
    prior
        Any proper distribution of the effect size δ: the shift of the latent normal values behind
        the ranks, in their standard deviations. By default Cauchy(0, √2/2).
    null, alternative, axis, nan_policy
        As in `ttest`.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of δ under H1.
    """
    analysis = RankTest(paired, mu, prior, null, alternative)
    return analysis.on_samples(rank_test, x, y, axis, nan_policy)


register(
    StandardTest(
        name=RankTest.name,
        title=tr("Rank test"),
        topic=Topic.MEANS,
        question=tr("Do the ranks differ? Mann-Whitney, or Wilcoxon's signed ranks."),
        function=rank_test,
        analysis=RankTest,
        model=RankTest.options,
        columns=COLUMNS,
        read_table=read_samples_table,
        examples=(
            "rank-test examples/toothgrowth.csv --value len --group supp",
            "rank-test examples/sleep.csv --value extra --group group --subject ID",
            "rank-test examples/mtcars.csv --value mpg --mu 18 --alternative greater",
            "robustness rank-test examples/toothgrowth.csv --value len --group supp",
            "sequential rank-test examples/sleep.csv --value extra --group group --subject ID",
        ),
    )
)
