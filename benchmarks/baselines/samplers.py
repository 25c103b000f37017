"""Gibbs samplers and importance sampling, with NumPy. Their errors are 0.01 to 0.1 in the log."""

from itertools import compress, product

import numpy as np
from scipy import optimize, special

CHAINS, SWEEPS = 5, 1000  # JASP's defaults for the tests of ranks.
DRAWS = 4000
MANY_ROWS = 5000  # From here on, Laplace's approximation is as accurate as the draws.
rng = np.random.default_rng(0)


class Latent:
    """Normal values in the order of untied data, for all chains (van Doorn et al., 2020)."""

    def __init__(self, values):
        self.order, n = np.argsort(values), len(values)
        self.sorted = np.tile(special.ndtri(np.linspace(0, 1, n + 2)), (CHAINS, 1))

    def draw(self, means, sd=1):
        """Every second value at once, between its neighbours."""
        z, means = self.sorted, means[:, self.order]
        for k in (0, 1):
            mean = means[:, k::2]
            low, high = (
                special.ndtr((end - mean) / sd) for end in (z[:, k:-2:2], z[:, k + 2 :: 2])
            )
            z[:, k + 1 : -1 : 2] = mean + sd * special.ndtri(rng.uniform(low, high))
        values = np.empty_like(means)
        values[:, self.order] = z[:, 1:-1]
        return values


def rank_sums(values, groups):
    """The Savage-Dickey ratio of the contrasts between groups, which have a Cauchy prior."""
    members = np.eye(groups.max() + 1)[groups]
    x = np.linalg.qr(members - members.mean(axis=0))[0][:, :-1]
    latent, (n, k) = Latent(values), x.shape
    effects, at_zero, scale = np.zeros((CHAINS, k)), 0, n / 4 / (k + 1)
    for _ in range(SWEEPS):
        g = ((effects**2).sum(axis=1, keepdims=True) + scale) / rng.chisquare(k + 1, (CHAINS, 1))
        variance = g / (1 + g)
        mean = variance * (latent.draw(effects @ x.T) @ x)
        effects = rng.normal(mean, variance**0.5)
        at_zero += np.exp(-0.5 * (mean**2 / variance + np.log(variance)).sum(axis=1)).mean()
    prior = special.gamma((k + 1) / 2) / np.pi**0.5 * (2 / scale) ** (k / 2)
    return prior * SWEEPS / at_zero


def signed_ranks(values):
    latent, n, signs = Latent(abs(values)), len(values), np.sign(values)
    latent.sorted[:] = special.ndtri(np.linspace(0.5, 1, n + 2))
    delta, at_zero = np.zeros((CHAINS, 1)), 0
    for _ in range(SWEEPS):
        variance = 1 / (n + rng.chisquare(2, (CHAINS, 1)) / (delta**2 + 0.5))
        mean = variance * (latent.draw(delta * signs) @ signs[:, None])
        delta = rng.normal(mean, variance**0.5)
        at_zero += np.mean(np.exp(-0.5 * mean**2 / variance) / variance**0.5)
    return 2 / np.pi**0.5 * SWEEPS / at_zero


def spearman(x, y):
    """The Savage-Dickey ratio of ρ, which is drawn from a grid."""
    n, first, second = len(x), Latent(x), Latent(y)
    v, rho, at_zero = np.zeros((CHAINS, n)), np.zeros((CHAINS, 1)), 0
    grid = np.linspace(-1, 1, 201)[1:-1] * min(1, 10 / n**0.5)
    for _ in range(SWEEPS):
        u = first.draw(rho * v, (1 - rho**2) ** 0.5)
        v = second.draw(rho * u, (1 - rho**2) ** 0.5)
        squares = (u**2 + v**2).sum(axis=1)[:, None] - 2 * grid * (u * v).sum(axis=1)[:, None]
        logs = -n / 2 * np.log1p(-(grid**2)) - squares / (2 - 2 * grid**2)
        weights = special.softmax(logs, axis=1)
        rho = grid[(weights.cumsum(axis=1) > rng.random((CHAINS, 1))).argmax(axis=1), None]
        at_zero += weights[:, grid.size // 2].mean() / (grid[1] - grid[0])
    return 0.5 * SWEEPS / at_zero


def ordered_shares(counts, draws=100_000):
    """The posterior probability of rising shares, over its prior probability."""
    rising = (np.diff(rng.standard_gamma(counts + 1, (draws, len(counts)))) > 0).all(axis=1)
    return rising.mean() * special.factorial(len(counts))


def importance(log_f, mode, covariance, rows):
    """ln ∫ f, from a t distribution around the mode. `log_f` takes one column for each point."""
    k, root, df = len(mode), np.linalg.cholesky(covariance), 6
    log_volume = np.log(root.diagonal()).sum()
    if rows >= MANY_ROWS:
        return log_f(mode[:, None])[0] + log_volume + k / 2 * np.log(2 * np.pi)
    z = rng.normal(size=(k, DRAWS)) / np.sqrt(rng.chisquare(df, DRAWS) / df)
    log_t = special.gammaln((df + k) / 2) - special.gammaln(df / 2) - k / 2 * np.log(df * np.pi)
    log_t = log_t - (df + k) / 2 * np.log1p((z**2).sum(axis=0) / df) - log_volume
    return special.logsumexp(
        np.nan_to_num(log_f(mode[:, None] + root @ z) - log_t, nan=-np.inf), b=1 / DRAWS
    )


def evidence(log_f, k, rows):
    """The same, with the mode and the covariance from BFGS."""
    if k == 0:
        return log_f(np.zeros((0, 1)))[0]
    found = optimize.minimize(lambda p: -log_f(p[:, None])[0] / rows, np.zeros(k))
    return importance(log_f, found.x, found.hess_inv / rows, rows)


def heavy_tails(x, y):
    values, n = np.concatenate([x, y])[:, None], len(x) + len(y)
    side = np.repeat([0.5, -0.5], [len(x), len(y)])[:, None]

    def log_f(p):
        mean, log_sd, log_excess, *delta = p
        excess, effect = np.exp(log_excess), sum(delta)
        z = (values - mean) / np.exp(log_sd) - side * effect
        fit = -(excess + 3) / 2 * np.log1p(z**2 / excess).sum(axis=0)
        fit -= n * (special.betaln(excess / 2 + 1, 0.5) + log_excess / 2 + log_sd)
        return fit + log_excess - excess - len(delta) * np.log(np.pi * 2**0.5 * (0.5 + effect**2))

    return evidence(log_f, 4, n) - evidence(log_f, 3, n)


def generalised(y, x, family):
    """Each subset of the columns of x, under a multivariate Cauchy prior, by Newton's method."""
    y, x, n = np.asarray(y, float), np.asarray(x - x.mean(axis=0)), len(y)
    mean_of, cumulant = {
        "binomial": (special.expit, lambda eta: np.log1p(np.exp(eta))),
        "poisson": (np.exp, np.exp),
    }[family]

    def model(kept):
        design, k = np.column_stack([np.ones(n), x[:, kept]]), sum(kept)
        mode = np.r_[np.log(y.mean()) * (family == "poisson"), np.zeros(k)]
        step, precision = 1, 8 * design[:, 1:].T @ design[:, 1:] / n
        while np.abs(step).max() > 1e-6:
            mean = mean_of(design @ mode)
            curvature = design.T * (mean if family == "poisson" else mean * (1 - mean)) @ design
            mode = mode + (step := np.linalg.solve(curvature, (y - mean) @ design))

        def log_f(p):
            prior = -(k + 1) / 2 * np.log(np.pi * (1 + (p[1:] * (precision @ p[1:])).sum(axis=0)))
            return y @ design @ p - cumulant(design @ p).sum(axis=0) + prior

        constant = special.gammaln((k + 1) / 2) + np.linalg.slogdet(precision)[1] / 2
        return importance(log_f, mode, np.linalg.inv(curvature), n) + constant

    return [model(list(kept)) for kept in product([False, True], repeat=x.shape[1])]


# Each as the upper ends of the intervals of p-values, and whether they are two-sided.
SELECTIONS = [
    ([0.05], True),
    ([0.05, 0.1], True),
    ([0.05], False),
    ([0.025, 0.05], False),
    ([0.05, 0.5], False),
    ([0.025, 0.05, 0.5], False),
]


def meta_model(y, s, slopes, random, cuts=(), two_sided=False, power=0):
    """One model: `slopes` are columns with normal priors, and `power` gives PET or PEESE."""
    y, s, slopes = y[:, None], s[:, None], np.reshape(slopes, (-1, len(y))).T
    bounds = -special.ndtri(np.array(cuts) / (1 + two_sided))
    passed = ((abs(y) if two_sided else y) < bounds * s).sum(axis=0)

    def log_f(p):
        beta, rest = p[: slopes.shape[1]], iter(p[slopes.shape[1] :])
        mean, sd, total = slopes @ beta, s, -0.5 * (beta**2 + np.log(2 * np.pi)).sum(axis=0)
        if random:
            tau = 0.15 * np.exp(next(rest))
            sd, total = np.hypot(s, tau), total + np.log(0.15 / tau) - 0.15 / tau
        if power:
            b = np.exp(next(rest))
            mean = mean + 5 ** (power - 1) * b * s**power
            total = total + np.log(2 / np.pi * b / (1 + b**2))
        weight, published = 1, 0
        for left, bound, count in zip(range(len(cuts), 0, -1), bounds, passed, strict=True):
            ratio = special.expit(next(rest))
            beyond = special.ndtr((mean - bound * s) / sd)
            if two_sided:
                beyond += special.ndtr((-mean - bound * s) / sd)
            published, weight = published + weight * (1 - ratio) * beyond, weight * ratio
            total = total + (left + count) * np.log(ratio) + np.log(left * (1 - ratio))
        fit = -0.5 * ((y - mean) / sd) ** 2 - np.log(sd * (published + weight))
        return total + fit.sum(axis=0)

    return evidence(log_f, slopes.shape[1] + random + bool(power) + len(cuts), len(y))


def meta_regression(y, s, *moderators, variants=({},)):
    """All models with and without the mean, each moderator and heterogeneity."""
    y, s, columns = np.asarray(y), np.asarray(s), [np.ones(len(y)), *moderators]
    return [
        meta_model(y, s, list(compress(columns, kept)), random, **variant)
        for random, *kept in product([False, True], repeat=len(columns) + 1)
        for variant in variants
    ]


def publication_bias(y, s):
    selections = [{"cuts": cuts, "two_sided": two_sided} for cuts, two_sided in SELECTIONS]
    return meta_regression(y, s, variants=[{}, *selections, {"power": 1}, {"power": 2}])
