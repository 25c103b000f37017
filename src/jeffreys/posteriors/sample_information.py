"""The value of a further sample under one posterior: exact, or else simulated.

It is exact for one parameter and a built-in likelihood, under any prior.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import special

from jeffreys import likelihoods, priors
from jeffreys.errors import InputError
from jeffreys.likelihoods.base import OneParameter
from jeffreys.likelihoods.sampling import further_sample, one_observation, sampling_of
from jeffreys.numerics.arrays import FloatArray, IntArray, Seed, floats, seeded_generator
from jeffreys.numerics.binding import bind_by_name
from jeffreys.posteriors.action_risks import ScalarLosses
from jeffreys.posteriors.base import Posterior
from jeffreys.posteriors.information import Law, Valuation
from jeffreys.posteriors.mixing import conditional
from jeffreys.posteriors.size_search import SampleValue
from jeffreys.text import option, tr

Draws: TypeAlias = Mapping[str, FloatArray]
# From draws of the parameters to a row for each draw.
OfDraws: TypeAlias = Callable[[Draws], FloatArray]
Exact: TypeAlias = Callable[[OneParameter], tuple[float, float]]

# The search for the best rule starts from the outcomes that are typical of these quantiles.
_LEVELS = special.ndtr(np.linspace(-7, 7, 9))
_SCORES = np.array([-8, -3, -1, 0, 1, 3, 8])
# A boundary of a continuous rule is found to this share of the outcome's standard deviation. The
# value is largest at the true boundary, so its error goes with the square.
_BOUNDARY = 1e-5
_SECTIONS = 6
# A simulation has so many independent replicates, each with so many draws and data sets.
_REPLICATES, _DRAWS = 8, 2048
# A simulated observation is recorded as its cell between these quantiles of the predictive.
_CELL_LEVELS = special.ndtr(np.linspace(-3.5, 3.5, 127))


def require_single(single: bool) -> None:
    if not single:
        raise InputError(
            tr(
                "The value of information is that of one problem with a loss for each number, but "
                "this is a batch or a loss of whole vectors. Compute each posterior by itself, or "
                "use decide.",
            )
        )


def valuation(
    post: Posterior,
    exact: Exact | None,
    losses: OfDraws,
    law: Law | None,
    sd: float | None,
    rng: Seed,
) -> Valuation:
    """`exact` gives the value of a sample and its error. `losses` has a column for each action.

    Any further axis of `losses` holds separate choices, whose losses add up.
    """
    known = post.fit.latest_likelihood
    if sd is not None and (
        law or not isinstance(known, likelihoods.Normal) or known.names != ("mean",)
    ):
        raise InputError(
            tr(
                "{sd} applies only to normal data with a known standard deviation.",
                sd=option("sd"),
            )
        )
    keyword = "n"
    cells: OfDraws | None = None
    if law is not None:
        cells = partial(_cell_probabilities, post, law)
    elif isinstance(known, OneParameter) and exact is not None and len(post.names) == 1:
        if post.method not in ("conjugate", "quadrature"):
            raise InputError(
                tr(
                    "The value of a sample needs the exact posterior. Leave out {method}.",
                    method=option("method"),
                )
            )
        observation = one_observation(known, sd)

        def value(size: float) -> SampleValue:
            return SampleValue.of(*exact(further_sample(observation, size)), "quadrature")

        keyword = sampling_of(known).keyword
        found = Valuation(keyword, value, stepwise=keyword != "n")  # The others are counts.
        return found._replace(largest=known.high) if keyword == "draws" else found
    elif isinstance(known, likelihoods.Multinomial) and not known.shape:
        keyword, cells = "trials", _category_probabilities
    elif isinstance(known, likelihoods.Normal) and len(known.names) == 2 and not known.shape:
        cells = partial(_cell_probabilities, post, _normal)
    if cells is None:
        raise InputError(
            tr(
                "The value of a sample needs to know how new data arise, and this posterior does "
                "not tell. Use a built-in likelihood, or in Python give the distribution of one "
                "observation, as in value_of_sample(lambda mu: priors.Normal(mu, 1), n=20).",
            )
        )
    seed = int(seeded_generator(rng).integers(2**63))  # All sizes share their draws.
    return Valuation(keyword, partial(_simulated, post, losses, cells, seed))


@np.errstate(all="ignore")
def value_for_actions(losses: ScalarLosses, best: int, sample: OneParameter) -> tuple[float, float]:
    """What the best rule from outcomes to actions saves against the action `best`, and its error.

    The rule takes one action on each of a few ranges of the outcome. So the saving is one integral
    of the sampling distribution's cdf, however large the sample is.
    """
    cuts, actions = _best_rule(losses, best, sample)
    if not cuts.size:
        return 0.0, 0.0
    cdf = sampling_of(sample).cdf

    def saving(theta: FloatArray) -> FloatArray:
        below = np.array([cdf(cut, theta, *sample.statistics) for cut in cuts])
        each = losses(theta)
        return floats(
            np.sum(np.diff(below, axis=0, prepend=0, append=1) * (each[best] - each[actions]), 0)
        )

    kinks = np.append(losses.turns[0], sample.outcome().likelihood(cuts).breakpoints())
    value, error, _ = losses.average.of(saving, kinks)
    return float(value), float(error)


def _best_rule(
    losses: ScalarLosses, best: int, sample: OneParameter
) -> tuple[FloatArray, IntArray]:
    """The outcomes after which the action changes, and the action for each range between them."""
    outcome, turns, count = sample.outcome(), losses.turns[0], len(losses.actions)

    def best_after(y: FloatArray) -> IntArray:
        """Each action's saving is integrated against the likelihood, scaled to a peak of one."""
        seen = outcome.likelihood(y)
        curve = seen.curve()
        peak = curve(np.clip(seen.maximum(), seen.low, seen.high))
        others = np.delete(np.arange(count), best)

        def saving(theta: FloatArray, row: IntArray) -> FloatArray:
            own, action = np.divmod(row, count - 1)
            gain = losses.of(best, theta) - losses.by_row(others[action[:, 0]], theta)
            return floats(gain * np.exp(curve.take(own, y.shape)(theta) - peak[own]))

        kinks = np.column_stack([seen.breakpoints(), np.tile(turns, (y.size, 1))])
        savings = losses.average(saving, kinks.repeat(count - 1, axis=0), 1e-8).value
        savings = savings.reshape(y.size, -1)
        return np.where(savings.max(axis=1) > 0, others[savings.argmax(axis=1)], best)

    def possible(y: FloatArray) -> FloatArray:
        y = np.clip(np.rint(y) if outcome.discrete else y, outcome.low, outcome.high)
        return np.unique(y[np.isfinite(y) & ((y > outcome.low) | outcome.discrete)])

    typical = losses.distribution.quantile(_LEVELS)
    inside = turns[(turns >= typical[0]) & (turns <= typical[-1])]
    decisive = np.append(inside, (inside[1:] + inside[:-1]) / 2)
    tails = _outcomes_around(sample, typical)[:, [0, _SCORES.size // 2, -1]]
    y = possible(np.append(tails, _outcomes_around(sample, decisive)))
    actions = best_after(y)
    while True:
        gaps = np.flatnonzero(np.diff(actions))
        low, high = y[gaps], y[gaps + 1]
        spread = sample.spread(outcome.likelihood(high).maximum())[1]
        wide = high - low > (1 if outcome.discrete else _BOUNDARY * spread)
        new = np.setdiff1d(possible(np.linspace(low[wide], high[wide], _SECTIONS + 1)), y)
        if not new.size:
            return low, np.append(actions[gaps], actions[-1])
        order = np.argsort(y := np.append(y, new))
        y, actions = y[order], np.append(actions, best_after(new))[order]


def _outcomes_around(sample: OneParameter, theta: FloatArray) -> FloatArray:
    """For each value of the parameter, a row of outcomes across its sampling distribution."""
    outcome = sample.outcome()
    centre, sd = (np.broadcast_to(part, theta.shape)[:, None] for part in sample.spread(theta))
    if outcome.discrete or outcome.low < 0:
        return floats(centre + sd * _SCORES)
    return floats(centre * np.exp(sd / centre * _SCORES))


def _normal(mean: FloatArray, variance: FloatArray) -> priors.Normal:
    return priors.Normal(mean, np.sqrt(variance))


def _category_probabilities(draws: Draws) -> FloatArray:
    return next(iter(draws.values()))


def _cell_probabilities(post: Posterior, law: Law, draws: Draws) -> FloatArray:
    """For each draw, the probability that one observation falls into each cell."""
    given = conditional(bind_by_name(law, post.names, "law"), draws)
    predicted = given.sample(8, seeded_generator(None))
    edges = np.unique(np.quantile(predicted, _CELL_LEVELS, method="nearest"))
    return floats(np.diff(given.cdf(edges[:, None]), axis=0, prepend=0, append=1).T.clip(0))


def _simulated(
    post: Posterior, losses: OfDraws, cells: OfDraws, seed: int, size: float
) -> SampleValue:
    """Each draw gives a data set, and the draws weighted by its likelihood give its posterior.

    Choosing an action on the draws that also judge it overstates the value, and choosing it on
    other draws understates it. The result is the middle, and half the gap joins the standard error.
    """
    posterior_rng, data_rng = np.random.default_rng(seed).spawn(2)
    half, bounds, means = _DRAWS // 2, [], []
    for _ in range(_REPLICATES):
        draws = post.named_draws(_DRAWS, posterior_rng)
        loss, shares = losses(draws), cells(draws)
        shares = shares / shares.sum(axis=1, keepdims=True)
        counts, logs = data_rng.multinomial(int(size), shares), np.log(shares.clip(1e-300))
        after = []
        for part in (slice(half), slice(half, None)):
            weights = special.softmax(counts @ logs[part].T, axis=1)
            after.append(np.tensordot(weights, loss[part], 1))
        # Expected losses by data set, under the half that it came from and under the other.
        own = np.concatenate([after[0][:half], after[1][half:]])
        other = np.concatenate([after[1][:half], after[0][half:]])
        crossed = np.take_along_axis(own, other.argmin(axis=1)[:, None], 1)[:, 0]
        bounds.append([own.min(axis=1).mean(axis=0).sum(), crossed.mean(axis=0).sum()])
        means.append(own.mean(axis=0))
    before = np.take_along_axis(
        np.array(means), np.mean(means, axis=0).argmin(axis=0)[None, None], 1
    )
    upper, lower = before.reshape(_REPLICATES, -1).sum(axis=1) - np.transpose(bounds)
    middle = (upper + lower) / 2
    error = middle.std(ddof=1) / np.sqrt(_REPLICATES) + (upper - lower).mean() / 2
    return SampleValue.of(middle.mean(), error, "monte-carlo")
