"""What more data in every arm would save: E max m′ − max m, for the posterior means m and m′."""

from collections.abc import Callable
from functools import partial

import numpy as np

from jeffreys import likelihoods
from jeffreys.analyses.best_arm.arms import Arms
from jeffreys.distributions import Distribution, StudentT
from jeffreys.errors import InputError
from jeffreys.inference.predictive import log_predictive
from jeffreys.kernels.best_arm import rank_arms
from jeffreys.numerics.arrays import DEFAULT_RTOL, FloatArray
from jeffreys.posteriors.information import Valuation
from jeffreys.posteriors.size_search import SampleValue
from jeffreys.text import tr

# The next posterior means of one arm, ascending, and their probabilities.
NextMeans = tuple[FloatArray, FloatArray]

_MOST_OUTCOMES = 2**22
_TAIL = 1e-13


def valuation(arms: Arms, outcome: str | None) -> Valuation:
    """The size is that of each arm's further sample."""
    if outcome == "conversions":
        return Valuation("trials", partial(_by_sum, arms, _after_trials), largest=_MOST_OUTCOMES)
    if outcome == "counts":
        largest = _MOST_OUTCOMES / arms.law.upper_quantile(_TAIL).max()
        return Valuation("exposure", partial(_by_sum, arms, _after_exposure), largest=largest)
    if outcome == "means" and isinstance(arms.law, StudentT):
        return Valuation("n", partial(_of_means, arms, arms.law))
    raise InputError(
        tr(
            "The value of a sample is known for arms of binomial or Poisson data, and for means "
            "from rows or summaries under the default prior. It takes no law and no sd.",
        )
    )


def _of_means(arms: Arms, law: StudentT, size: float) -> SampleValue:
    """After n values and `size` more, m′ is the same t, narrower by √(size / (n + size))."""
    after = StudentT([law.df], [law.loc], [law.scale * np.sqrt(size / (law.df + 1 + size))])
    found = rank_arms(after, arms.means[None], higher=arms.higher)
    return SampleValue.of(found.expected_loss.min(), found.loss_error[0], "quadrature")


def _after_trials(arm: Distribution, n: float) -> NextMeans:
    """E(p | y) = (y + 1) / (n + 1) × P(y + 1 of n + 1) / P(y of n), under any prior."""
    y = np.arange(n + 1)
    now = log_predictive(likelihoods.Binomial(0, n).outcome(), arm)(y)
    then = log_predictive(likelihoods.Binomial(0, n + 1).outcome(), arm)(y + 1)
    return (y + 1) / (n + 1) * np.exp(then - now), np.exp(now)


def _after_exposure(arm: Distribution, exposure: float) -> NextMeans:
    """E(rate | y) = (y + 1) / exposure × P(y + 1) / P(y), under any prior."""
    most = exposure * float(arm.upper_quantile(_TAIL))
    y = np.arange(int(most + 8 * most**0.5 + 30.0), dtype=float)
    logs = log_predictive(likelihoods.Poisson(0, exposure).outcome(), arm)(y)
    return y[1:] / exposure * np.exp(np.diff(logs)), np.exp(logs[:-1])


@np.errstate(invalid="ignore")
def _by_sum(
    arms: Arms, after: Callable[[Distribution, float], NextMeans], size: float
) -> SampleValue:
    """∫ P(the leader's m′ ≤ x) P(another's m′ > x) dx, which is a sum since all are discrete."""
    sign, each = 1 if arms.higher else -1, []
    for arm in arms.law.elements():
        means, probabilities = after(arm, size)
        held = probabilities > _TAIL**2
        each.append(((sign * means[held])[::sign], probabilities[held][::sign]))
    x = np.sort(np.concatenate([means for means, _ in each]))
    leader, own, others = int(np.argmax(sign * arms.means)), np.ones(x.size), np.ones(x.size)
    for index, (means, probabilities) in enumerate(each):
        below = np.cumulative_sum(probabilities / probabilities.sum(), include_initial=True)
        product = own if index == leader else others
        product *= below[np.searchsorted(means, x, side="right")]
    value = np.diff(x) @ (own * (1 - others))[:-1]
    return SampleValue.of(value, DEFAULT_RTOL * np.ptp(x), "quadrature")
