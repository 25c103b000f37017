"""Loops and searches around pingouin's Bayes factors."""

import numpy as np
import pingouin as pg
from scipy import optimize, stats


def sequence(y):
    n = np.arange(1, y.size + 1)
    mean = y.cumsum() / n
    t = mean[1:] * np.sqrt(n[1:] * n[:-1] / ((y**2).cumsum() - n * mean**2)[1:])
    return [
        pg.bayesfactor_ttest(value, size) for value, size in zip(t, n[1:].tolist(), strict=True)
    ]


def crossing(n, effect, bound):
    """The probability that BF10 exceeds `bound`, with n in each of two groups."""

    def excess(t):
        return np.log(pg.bayesfactor_ttest(t, n, n) / bound)

    if bound < 1 and excess(0.0) > 0:
        return 1.0
    t, law = optimize.brentq(excess, 0.0, 9.0), (2 * n - 2, effect * (n / 2) ** 0.5)
    return stats.nct.sf(t, *law) + stats.nct.cdf(-t, *law)


def design(n, effect, threshold):
    """The probabilities of evidence for H1 and for H0."""
    return crossing(n, effect, threshold), 1 - crossing(n, effect, 1 / threshold)


def least_n(effect):
    low, high = 5, 2000
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if crossing(middle, effect, 10) >= 0.8 else (middle, high)
    return high


def sequential_design(effect, first, last, studies=10_000):
    """The critical t at each n, and then all studies at once."""
    n, rng = np.arange(first, last + 1), np.random.default_rng(0)

    def critical(size):
        return optimize.brentq(lambda t: np.log(pg.bayesfactor_ttest(t, size) / 10), 0.0, 9.0)

    x = rng.normal(effect, 1, (studies, last))
    mean, squares = (x.cumsum(1)[:, n - 1] / n, (x**2).cumsum(1)[:, n - 1])
    t = mean * np.sqrt(n * (n - 1) / (squares - n * mean**2))
    return (abs(t) > [critical(size) for size in n.tolist()]).any(axis=1).mean()


def partial_correlation(d):
    r = pg.partial_corr(d, "x", "y", ["z", "w"])["r"].iloc[0]
    return pg.bayesfactor_pearson(r, len(d) - 2)


def study(d):
    """A t-test, a correlation and a proportion."""
    test = pg.ttest(*(v for _, v in d.groupby("g").y), correction=False)
    return test, pg.corr(d.x, d.y), pg.bayesfactor_binom(int(d.hit.sum()), len(d))
