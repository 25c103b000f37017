"""A posterior's history: what it reports, what it predicts, and how it takes more data.

A posterior in closed form is the prior of the next update. Any other is computed again from the
last closed form (or the first prior) and all the data since, so no error builds up and nothing
nests. Those data are held as sufficient statistics or as a running sum, where that is possible.
In a long chain of a user's own likelihoods, only the posteriors that are read are computed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from scipy import special

from jeffreys.distributions import Dirichlet, Distribution
from jeffreys.errors import InputError
from jeffreys.inference.bayes_risk import bayes_risk
from jeffreys.inference.cell_shares import DirichletShares
from jeffreys.inference.conjugate_joint import MeanAndVariance
from jeffreys.inference.deferred import deferred
from jeffreys.inference.engines import EXACT_METHODS, Settings, run
from jeffreys.inference.one_parameter import adapt_prior
from jeffreys.inference.predictive import predict
from jeffreys.inference.product import Factor, Product, Snapshot, pooled
from jeffreys.inference.reporting import background
from jeffreys.inference.running_sum import RunningSum
from jeffreys.likelihoods import Custom, Likelihood, LikelihoodLike, as_likelihood
from jeffreys.likelihoods.base import OneParameter
from jeffreys.numerics.arrays import EPSILON, LogValue, seeded_generator
from jeffreys.posteriors.base import Posterior
from jeffreys.posteriors.joint import Joint
from jeffreys.posteriors.marginal import Marginal
from jeffreys.text import Message, tr

# From this many factors on, a running sum is cheaper than evaluating them all.
_FEWEST_FOR_RUNNING_SUM = 4
# Up to this many, an update is computed at once, and so reports its faults at once.
_MOST_UNDEFERRED = 8
_BULK = special.ndtr(np.linspace(-6, 6, 17))


@dataclass(frozen=True)
class _History:
    """The posterior is that of `base`, a prior, and the `pending` factors.

    `offset` is what their evidence lacks of that of all the `data`, or why there is none. The
    user's own functions among the data have `snapshots`.
    """

    given_prior: object
    settings: Settings
    data: tuple[Factor, ...]
    base: object
    pending: tuple[Factor, ...]
    offset: LogValue | Message
    running_sum: RunningSum | None = None
    snapshots: tuple[Snapshot, ...] = ()


def with_history(
    post: Posterior, likelihood: Likelihood, prior: object, settings: Settings
) -> Posterior:
    """Tell a new posterior where it came from."""
    data = (Factor.of(likelihood, post.names),)
    post.fit = replace(
        post.fit, likelihood=likelihood, n_used=likelihood.n_used, n_dropped=likelihood.n_dropped
    )
    history = _History(prior, settings, data, post.prior, data, LogValue(0.0, 0.0))
    return _told(post, _with_snapshot(post, history))


def _with_snapshot(post: Posterior, history: _History) -> _History:
    """With a snapshot of the latest factor, if that is a user's function."""
    factor, earlier = history.data[-1], history.snapshots
    if not isinstance(factor.likelihood, Custom) or not factor.names:
        return history
    points = earlier[-1].points if earlier else post.fit.peak
    points = points or post.named_draws(1, seeded_generator(None))
    return replace(history, snapshots=(*earlier, Snapshot.of(factor, points)))


def _told(post: Posterior, history: _History) -> Posterior:
    post.fit = replace(
        post.fit,
        refit=partial(_updated, post, history),
        latest_likelihood=history.data[-1].likelihood,
        bayes_risk=bayes_risk,
        predict=partial(predict, post, history.data[-1].likelihood),
        with_prior_width=partial(_with_prior_width, post, history)
        if _has_width(post.prior)
        else None,
        background=partial(background, post, history.data, history.given_prior, history.settings),
    )
    return post


def _has_width(prior: object) -> bool:
    if isinstance(prior, Mapping):
        return any(map(_has_width, prior.values()))
    return isinstance(prior, Distribution) and prior.width is not None


def _widened(prior: object, factor: float) -> object:
    if isinstance(prior, Mapping):
        return {name: _widened(part, factor) for name, part in prior.items()}
    if isinstance(prior, Distribution) and prior.width is not None:
        return prior.with_width(factor * prior.width)
    return prior


def _with_prior_width(post: Posterior, history: _History, factor: float) -> Posterior:
    for snapshot in history.snapshots:
        snapshot.require_unchanged()
    first, *later = (each.likelihood for each in history.data)
    prior, settings = _widened(post.prior, factor), replace(history.settings, executor=None)
    other = with_history(run(first, prior, settings), first, prior, settings)
    return reduce(lambda before, more: before.update(more), later, other)


def _updated(post: Posterior, history: _History, more: LikelihoodLike) -> Posterior:
    """`post` is the last posterior that was computed; the history may hold more data than it."""
    likelihood = as_likelihood(more)
    factor = Factor.of(likelihood, post.names)
    if not set(factor.names) <= set(post.names):
        raise InputError(
            tr(
                "The new likelihood is of {new}, but the posterior is of {old}. Choose a "
                "likelihood of the same parameters.",
                new=list(factor.names),
                old=list(post.names),
            )
        )
    if isinstance(post, Marginal) and isinstance(likelihood, OneParameter):
        adapt_prior(post.law, likelihood, post.name)  # Refuses mass outside the new range.
    unchecked = history.snapshots[-1:]
    history = _with_snapshot(post, _extended(post, history, factor))
    if len(history.pending) > 1:  # Otherwise no earlier function is called again.
        for snapshot in unchecked:
            snapshot.require_unchanged()
    if isinstance(likelihood, Custom) and len(history.pending) > _MOST_UNDEFERRED:
        return deferred(partial(_caught_up, post, history), partial(_deferring, post, history))
    return _computed(post, history)


def _deferring(post: Posterior, history: _History, more: LikelihoodLike) -> Posterior:
    if isinstance(as_likelihood(more), Custom):
        return _updated(post, history, more)
    return _caught_up(post, history).update(more)


def _caught_up(post: Posterior, history: _History) -> Posterior:
    for snapshot in history.snapshots[-1:]:
        snapshot.require_unchanged()
    return _computed(post, history)


def _computed(post: Posterior, history: _History) -> Posterior:
    likelihood = history.data[-1].likelihood
    after, running_sum = _solved(post, history)
    if isinstance(post, Marginal) and isinstance(after, Marginal) and post.invalid.any():
        after = after.masked(post.invalid | after.invalid)
    after.fit = replace(
        after.fit,
        evidence=_total(history.offset, after.fit.evidence),
        prior=post.prior,
        likelihood=Product(history.data, post.names),
        n_used=None
        if post.n_used is None or likelihood.n_used is None
        else post.n_used + likelihood.n_used,
        n_dropped=post.n_dropped + likelihood.n_dropped,
    )
    return _told(after, replace(history, running_sum=running_sum))


def _extended(post: Posterior, history: _History, factor: Factor) -> _History:
    history = replace(history, data=(*history.data, factor))
    base = _closed_form(post)
    if base is None:
        both = pooled(history.pending[-1].likelihood, factor.likelihood)
        if both and history.running_sum is None:
            likelihood, constant = both
            offset = _total(history.offset, LogValue(constant, 4 * EPSILON * np.abs(constant)))
            pending = (*history.pending[:-1], factor._replace(likelihood=likelihood))
            return replace(history, pending=pending, offset=offset)
        is_batch = factor.likelihood.shape or (isinstance(post, Marginal) and post.law.shape)
        if not (is_batch and isinstance(post, Marginal) and post.method == "quadrature"):
            return replace(history, pending=(*history.pending, factor))
        base = post.law  # A product cannot hold a batch.
    return replace(
        history, base=base, pending=(factor,), offset=post.fit.evidence, running_sum=None
    )


def _closed_form(post: Posterior) -> object:
    """The posterior as a prior, or None where it is known only numerically."""
    if isinstance(post, Joint) and isinstance(post.backend, MeanAndVariance):
        return post.backend.joint
    if not isinstance(post, Marginal) or post.method not in EXACT_METHODS:
        return None
    if isinstance(post.backend, DirichletShares):
        return Dirichlet(post.backend.concentration)
    return post.law if post.method == "conjugate" or not post.law.take(0).has_density else None


def _solved(post: Posterior, history: _History) -> tuple[Posterior, RunningSum | None]:
    pending, base, settings = history.pending, history.base, history.settings
    if settings.method == "conjugate":
        settings = replace(settings, method="auto")
    if len(pending) == 1 and pending[0].likelihood.names == post.names:
        likelihood = pending[0].likelihood
    else:
        likelihood = Product(pending, post.names)
    running_sum = None
    if (
        isinstance(post, Marginal)
        and isinstance(base, Distribution)
        and post.method == "quadrature"
        and len(pending) > 1
    ):
        # Quantiles, not breakpoints: those hold the last update's hints, and would pile up.
        bulk = post.law.quantile(_BULK)
        newest = pending[-1].likelihood
        known = np.append(bulk, newest.breakpoints() if isinstance(newest, OneParameter) else [])
        settings = replace(settings, start=known[np.isfinite(known)].tolist())
        if len(pending) >= _FEWEST_FOR_RUNNING_SUM and settings.executor is None:
            likelihood = running_sum = RunningSum(pending, base, bulk, history.running_sum)
    return run(likelihood, base, settings), running_sum


def _total(first: LogValue | Message, second: LogValue | Message) -> LogValue | Message:
    if isinstance(first, LogValue) and isinstance(second, LogValue):
        return LogValue(first.log + second.log, first.error + second.error)
    return second if isinstance(first, LogValue) else first
