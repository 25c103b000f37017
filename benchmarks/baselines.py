"""What a user would write with SciPy and pingouin, for the jobs that no other tool does."""

import numpy as np
import pandas as pd  # noqa: F401  (the jobs use it)
import pingouin as pg
from matplotlib.figure import Figure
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


def sequence(y):
    n = np.arange(1, y.size + 1)
    mean = y.cumsum() / n
    t = mean[1:] * np.sqrt(n[1:] * n[:-1] / ((y**2).cumsum() - n * mean**2)[1:])
    return [
        pg.bayesfactor_ttest(value, size) for value, size in zip(t, n[1:].tolist(), strict=True)
    ]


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


def power(n, effect):
    t = optimize.brentq(lambda t: np.log(pg.bayesfactor_ttest(t, n, n) / 10), 0.0, 9.0)
    law = stats.nct(2 * n - 2, effect * (n / 2) ** 0.5)
    return law.sf(t) + law.cdf(-t)


def least_n(effect):
    low, high = 5, 2000
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if power(middle, effect) >= 0.8 else (middle, high)
    return high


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


def figure(path):
    """Two ready-made curves with labels and a legend: matplotlib's own share of a plot."""
    x, ax = np.linspace(-2, 2, 400), Figure(layout="constrained").subplots()
    ax.plot(x, stats.cauchy.pdf(x), "--", label="prior")
    ax.plot(x, stats.norm.pdf(x, 0.5, 0.25), label="posterior")
    ax.set(xlabel="effect size", ylabel="density", title="A t-test")
    ax.legend()
    ax.figure.savefig(path)
