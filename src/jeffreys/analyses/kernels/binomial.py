"""A binomial likelihood in log odds, and the Bayes factors of a beta prior on one.

Every likelihood is taken relative to its value at a point nearby, so that counts of 10^9 cancel
by hand and not in floating point.
"""

import numpy as np
from scipy import special

from jeffreys.numerics.arrays import FloatArray, LogValue, Values, everywhere
from jeffreys.numerics.roads import Road, first_accurate, log_sum, side_by_side
from jeffreys.numerics.special import log_beta_cdf, log_beta_pdf, log_beta_sf
from jeffreys.priors.improper import Flat
from jeffreys.priors.updating import Curve, flanks, log_marginal

_FAR = 600.0  # Beyond such a step the log likelihood is a straight line, and exp overflows.
_TAIL_ERROR = 1e-10  # Of SciPy's incomplete beta function, for counts to 10^10.

Triple = tuple[Values, Values, Values]


def log_ratio(step: Values, anchor: Values, successes: Values, failures: Values) -> Values:
    """ln L(anchor + step) − ln L(anchor), where L = p^successes · (1 − p)^failures in logit p."""
    flipped = anchor > 0
    rare, common = np.where(flipped, failures, successes), np.where(flipped, successes, failures)
    step = np.where(flipped, -1.0, 1.0) * step
    near = np.minimum(step, _FAR) if step.max(initial=0) > _FAR else step
    value = rare * near - (rare + common) * np.log1p(special.expit(-abs(anchor)) * np.expm1(near))
    return value if near is step else value - common * (step - near)


def peak(successes: Values, failures: Values) -> tuple[Values, Values]:
    """The log odds and their precision, each finite also for a count of zero."""
    successes, failures = successes + 0.5, failures + 0.5
    return np.log(successes / failures), successes * failures / (successes + failures)


def peak_flanks(successes: Values, failures: Values, null: Values = 0.0) -> FloatArray:
    """Landmarks of the likelihood, in log odds less `null`."""
    centre, precision = peak(successes, failures)
    return flanks(centre - null, precision**-0.5)


def _small_share(log_odds: Values, a: Values, b: Values) -> tuple[Values, Values, Values]:
    """The smaller of p and 1 − p, which has all its digits, and the beta law that it follows."""
    flipped = log_odds > 0
    return special.expit(-abs(log_odds)), np.where(flipped, b, a), np.where(flipped, a, b)


def _log_posterior(
    shift: Values,
    successes: Values,
    failures: Values,
    null: Values,
    a: Values,
    b: Values,
    offset: Values,
    anchor: Values,
) -> Values:
    prior = log_ratio(shift - anchor, offset + anchor, a, b)
    return prior + log_ratio(shift, null, successes, failures)


def _landmarks(
    successes: Values,
    failures: Values,
    null: Values,
    a: Values,
    b: Values,
    offset: Values,
    _: Values,
) -> FloatArray:
    (seen, weight), (expected, firmness) = peak(successes, failures), peak(a, b)
    centre = ((seen - null) * weight + (expected - offset) * firmness) / (weight + firmness)
    own = peak_flanks(successes, failures, null)[..., 2::4]
    return side_by_side(flanks(centre, (weight + firmness) ** -0.5), own)


def posterior(side: Flat, data: Triple, prior: Triple) -> Curve:
    """Prior times likelihood ratio, up to a factor, of a shift of the log odds from the null.

    `data` is (successes, failures, null), and `prior` is (a, b, offset), which says that
    expit(offset + shift) is Beta(a, b).
    """
    a, b, offset = prior
    anchor = np.clip(np.log(a / b) - offset, side.low, side.high)
    return Curve(_log_posterior, (*data, *prior, anchor), _landmarks)


def _by_panels(positive: bool, data: Triple, prior: Triple) -> LogValue:
    side = Flat(0.0 if positive else -np.inf)
    after, before = (log_marginal(side, posterior(side, d, prior)) for d in (data, (0.0, 0.0, 0.0)))
    return log_sum(after.log, -before.log, error=after.error + before.error + 1e-11)


def _by_beta_functions(
    successes: Values, failures: Values, null: Values, a: Values, b: Values
) -> LogValue:
    """BF = B(a + successes, b + failures) / (B(a, b) · p0^successes · (1 − p0)^failures)."""
    return log_sum(
        special.gammaln(a + successes),
        special.gammaln(b + failures),
        -special.gammaln(a + b + successes + failures),
        -special.betaln(a, b),
        -successes * special.log_expit(null),
        -failures * special.log_expit(-null),
        error=1e-14 * (a + b),  # What `betaln` loses within itself.
    )


def _by_densities(
    successes: Values, failures: Values, null: Values, a: Values, b: Values
) -> LogValue:
    """The same as the prior's density at p0 over the posterior's, in Loader's form."""
    before = log_beta_pdf(*_small_share(null, a, b))
    after = log_beta_pdf(*_small_share(null, a + successes, b + failures))
    # Rounding p0 moves the value by its slope.
    slope = successes * special.expit(-null) - failures * special.expit(null)
    error = 1e-15 * (1 + abs(null)) * abs(slope) + 1e-13
    return log_sum(before, -after, error=error)


def _log_above(null: Values, a: Values, b: Values) -> Values:
    """ln P(logit p > null) under Beta(a, b)."""
    if everywhere(null >= 0):
        return log_beta_cdf(special.expit(-null), b, a)
    if everywhere(null <= 0):
        return log_beta_sf(special.expit(null), a, b)
    return np.where(null > 0, _log_above(abs(null), a, b), _log_above(-abs(null), a, b))


def _by_tails(successes: Values, failures: Values, null: Values, a: Values, b: Values) -> LogValue:
    """One side is the whole, times the side's mass after the data over its mass before."""
    whole = first_accurate(_BOTH_SIDES, successes, failures, null, a, b)
    after, before = _log_above(null, a + successes, b + failures), _log_above(null, a, b)
    return log_sum(
        whole.log, after, -before, error=whole.error + _TAIL_ERROR * (1 - 1e-3 * (after + before))
    )


def _by_side(successes: Values, failures: Values, null: Values, a: Values, b: Values) -> LogValue:
    """Far into the wrong tail the whole and the side's mass cancel: integrate the side itself."""
    return _by_panels(True, (successes, failures, null), (a, b, null))


_BOTH_SIDES = (Road(_by_beta_functions), Road(_by_densities))
_ABOVE = (Road(_by_tails), Road(_by_side, 16))


def log_bf(
    successes: Values, failures: Values, null: Values, a: Values, b: Values, positive: bool
) -> LogValue:
    """A Beta(a, b) prior, or its `positive` part above the null, against log odds of `null`."""
    return first_accurate(_ABOVE if positive else _BOTH_SIDES, successes, failures, null, a, b)


@np.errstate(all="ignore")
def shifted_log_bf(
    successes: Values, failures: Values, null: Values, a: Values, b: Values, positive: bool
) -> LogValue:
    """The same where Beta(a, b) is the law of expit(log odds − null), and so is not conjugate."""
    if everywhere(null == 0):
        return log_bf(successes, failures, null, a, b, positive)
    return _by_panels(positive, (successes, failures, null), (a, b, 0.0))
