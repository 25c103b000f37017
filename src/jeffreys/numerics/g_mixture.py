"""The one kernel of the t-test, regression and one-way ANOVA.

With ν = n − 1, p predictors, c = 1 − R² and g ~ InverseGamma(1/2, b),

    BF = E_g[(1 + g)^((ν − p)/2) (1 + c g)^(−ν/2)]

(Liang, Paulo, Molina, Clyde and Berger 2008; Rouder, Speckman, Sun, Morey and Iverson 2009).

In u = ln g the integrand has one peak, as a rule. It dies doubly exponentially on the left and like
exp(−(p + 1) u/2) on the right, so a trapezoid rule that is stretched to the right converges
geometrically. Where its two halves disagree, adaptive panels take over.
"""

import math

import numpy as np

from jeffreys.numerics.arrays import EPSILON, FloatArray, IntArray, LogValue, Values, chunks
from jeffreys.numerics.panels import log_integral


def log_integrand(u: Values, nu: Values, p: Values, log_c: Values, b: Values) -> Values:
    """The log of the prior density of u = ln g, times the Bayes factor given g."""
    inverse = np.exp(-u)
    log_prior = (np.log(b / np.pi) - u) / 2 - b * inverse
    gain = np.log1p(-np.expm1(log_c) / (inverse + np.exp(log_c)))
    return log_prior + (nu * gain - p * np.logaddexp(0, u)) / 2


@np.errstate(all="ignore")
def log_bf(nu: Values, p: Values, log_c: Values, b: Values) -> LogValue:
    """The log Bayes factor and its error. All arguments broadcast."""
    shape = np.broadcast(nu, p, log_c, b).shape
    nu, p, log_c, b = (np.broadcast_to(a, shape).reshape(-1) for a in (nu, p, log_c, b))
    centres = np.column_stack([np.log(b), np.log(b + nu * np.expm1(-log_c) / (p + 1))])
    points = (centres[:, :, None] + (-3, -1.5, 0, 2, 6, 20)).reshape(len(b), -1)
    log, error = log_integral(
        lambda u, i: log_integrand(u, nu[i], p[i], log_c[i], b[i]), -np.inf, np.inf, points
    )
    return LogValue(log.reshape(shape)[()], error.reshape(shape)[()])
