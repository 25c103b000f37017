"""Closed forms and quadrature, with SciPy."""

from math import exp, log

import numpy as np
from scipy import integrate, optimize, special, stats
from scipy.stats.sampling import NumericalInversePolynomial


def kendall(x, y):
    n, tau = len(x), stats.kendalltau(x, y).statistic
    z = tau * n * (n - 1) / 2 / np.sqrt(n * (n - 1) * (2 * n + 5) / 18)

    def f(t):
        return stats.norm.pdf(z, 1.5 * t * n**0.5) * np.pi / 4 * np.cos(np.pi * t / 2)

    return integrate.quad(f, -1, 1, points=[tau])[0] / stats.norm.pdf(z)


def ab_test(arms):
    (k1, n1), (k0, n0) = arms.tolist()
    centre, reach = special.logit((k1 + k0) / (n1 + n0)), 40 / (n1 + n0) ** 0.5

    def log_f(psi, beta):
        up, down = beta + psi / 2, beta - psi / 2
        fit = k1 * up - n1 * np.logaddexp(0, up) + k0 * down - n0 * np.logaddexp(0, down)
        return fit - (beta**2 + psi**2) / 2

    top, ends = log_f(0, centre), (centre - reach, centre + reach)
    h1 = integrate.dblquad(lambda psi, beta: np.exp(log_f(psi, beta) - top), *ends, -reach, reach)
    return (
        h1[0] / integrate.quad(lambda b: np.exp(log_f(0, b) - top), *ends)[0] / (2 * np.pi) ** 0.5
    )


def multinomial(counts):
    ones, n = np.ones(len(counts)), counts.sum()
    h1 = stats.dirichlet_multinomial.logpmf(counts, ones, n)
    return h1 - stats.multinomial.logpmf(counts, n, ones / ones.size)


def rates(arms):
    (k1, t1), (k0, t0) = arms

    def f(share):
        return stats.binom.pmf(k1, k1 + k0, share * t1 / (share * t1 + (1 - share) * t0))

    return integrate.quad(f, 0, 1, points=[0.5])[0] / f(0.5)


def meta(effects, errors):
    """Only the hardest of the four models."""
    effects, errors = np.array(effects), np.array(errors)

    def f(tau, mu):
        variance = errors**2 + tau**2
        fit = np.exp(-0.5 * np.sum((effects - mu) ** 2 / variance + np.log(variance)))
        return fit * np.exp(-0.15 / tau) / tau**2 / (0.5 + mu**2)

    return integrate.dblquad(f, -np.inf, np.inf, 0, np.inf)[0]


def plane():
    def f(sd, mu):
        fit = -0.5 * ((1.3 - mu) ** 2 + (0.4 - mu) ** 2) / sd**2 - 2 * np.log(sd)
        return np.exp(fit - mu**2 / 8 - 2 * np.log(sd) ** 2) / sd

    return integrate.dblquad(f, -np.inf, np.inf, 0, np.inf)[0]


def mean_factor(x):
    mean, se = x.mean(), x.size**-0.5

    def f(mu):
        return stats.norm.pdf(mean, mu, se) * stats.cauchy.pdf(mu)

    return integrate.quad(f, mean - 9 * se, mean + 9 * se)[0] / stats.norm.pdf(mean, 0, se)


class Rate:
    """The posterior of a Poisson rate under a lognormal prior."""

    def __init__(self, counts=(3, 5, 4)):
        self.count, self.rows, self.total = np.sum(counts), len(counts), 1.0
        self.ends = stats.gamma.ppf([1e-12, 1 - 1e-12], self.count) / self.rows
        self.total = self.cdf(self.ends[1])

    def pdf(self, rate):
        fit = stats.poisson.pmf(self.count, self.rows * rate)
        return fit * stats.lognorm.pdf(rate, 1) / self.total

    def cdf(self, x):
        return integrate.quad(self.pdf, self.ends[0], x)[0]

    def expect(self, f):
        return integrate.quad(lambda rate: f(rate) * self.pdf(rate), *self.ends)[0]

    def mean(self):
        return self.expect(float)

    def quantile(self, q):
        return optimize.brentq(lambda x: self.cdf(x) - q, *self.ends, xtol=1e-8)

    def least(self, f):
        return optimize.minimize_scalar(f, bounds=self.ends, method="bounded").x

    def mode(self):
        return self.least(lambda x: -self.pdf(x))

    def huber(self, delta):
        return self.least(lambda a: self.expect(lambda rate: special.huber(delta, a - rate)))

    def shortest(self):
        def misses(ends):
            return np.diff([self.pdf(end) for end in ends])[0], integrate.quad(self.pdf, *ends)[
                0
            ] - 0.95

        return optimize.fsolve(misses, [2, 6])

    def sample(self, size):
        return NumericalInversePolynomial(self, center=self.ends.mean(), domain=self.ends).rvs(size)


def rate_mean(counts):
    return Rate(counts).mean()


def bayes_risk(n, a, b):
    k = np.arange(n + 1)

    def f(p):
        return stats.binom.pmf(k, n, p) @ ((a + k) / (a + b + n) - p) ** 2 * stats.beta.pdf(p, a, b)

    return integrate.quad(f, 0, 1)[0]


def shrink(hits, trials):
    found = optimize.minimize(
        lambda u: -stats.betabinom.logpmf(hits, trials, *np.exp(u)).sum(), [0, 0]
    )
    a, b = np.exp(found.x)
    return (a + hits) / (a + b + trials)


def variances(x, y):
    ratio, df = x.var(ddof=1) / y.var(ddof=1), (x.size - 1, y.size - 1)

    def f(rho):
        return stats.f.pdf(ratio, *df, scale=(1 - rho) / rho) * stats.beta.pdf(rho, 0.5, 0.5)

    return integrate.quad(f, 0, 1, points=[1 / (1 + ratio)])[0] / stats.f.pdf(ratio, *df)


def unequal_variances(x, y):
    """Given ρ, the share of the precision, this is a t-test. The other variable is Rouder's g."""
    n1, n2, difference = x.size, y.size, float(x.mean() - y.mean())
    squares1, squares2, n = float(n1 * x.var()), float(n2 * y.var()), n1 + n2

    def log_f(g, rho):
        v1, v2 = 1 / rho, 1 / (1 - rho)
        spread = v1 / n1 + v2 / n2 + g * (n1 * v1 + n2 * v2) / n
        squares = squares1 / v1 + squares2 / v2 + difference**2 / spread
        logs = (n1 - 1) * log(v1) + (n2 - 1) * log(v2) + log(spread) + (n - 1) * log(squares)
        return -logs / 2

    centre, reach = y.var() / (x.var() + y.var()), 4 / n**0.5
    top, ends = log_f(0, centre), (max(centre - reach, 0), min(centre + reach, 1))
    h1 = integrate.dblquad(
        lambda g, rho: exp(log_f(g, rho) - top - 0.25 / g) / g**1.5, *ends, 0, np.inf
    )[0]
    return h1 / (4 * np.pi) ** 0.5 / integrate.quad(lambda r: exp(log_f(0, r) - top), *ends)[0]


def value_of_trials(size, a=8, b=14):
    """What `size` more trials are worth, before a choice between the losses 0.35 − p and 0."""
    k = np.arange(size + 1)
    after = np.minimum(0.35 - (a + k) / (a + b + size), 0)
    return min(0.35 - a / (a + b), 0) - stats.betabinom.pmf(k, size, a, b) @ after


def best_trials(cost):
    """No sample is worth more than perfect information, which bounds the search."""
    most = int(value_of_trials(10_000) / cost)
    return max(range(1, most), key=lambda size: value_of_trials(size) - cost * size)


def risk_curve(n, a, b, p):
    k, p = np.arange(n + 1), np.array(p)[:, None]
    return (stats.binom.pmf(k, n, p) * ((a + k) / (a + b + n) - p) ** 2).sum(axis=1)


def replication(*studies):
    """Each study is a t value and two sizes. The first one's posterior is the prior."""

    def likelihood(delta, t, n1, n2):
        return stats.nct.pdf(t, n1 + n2 - 2, delta * (n1 * n2 / (n1 + n2)) ** 0.5)

    def original(delta):
        return likelihood(delta, *studies[:3]) / (0.5 + delta**2)

    both = integrate.quad(lambda delta: original(delta) * likelihood(delta, *studies[3:]), -2, 3)
    return both[0] / integrate.quad(original, -2, 3)[0] / likelihood(0, *studies[3:])
