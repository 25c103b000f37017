"""Models as they come up in practice, whose evidence is known by quadrature."""

import numpy as np
from known_models import EXAMPLES, Known, log_area, log_normal
from scipy import special, stats

from jeffreys import priors


def logistic():
    """A car's transmission from its weight and its power. The two nearly separate the classes."""
    cars = np.genfromtxt(EXAMPLES / "mtcars.csv", delimiter=",", names=True)
    x = np.column_stack([np.ones(32), stats.zscore(cars["wt"]), stats.zscore(cars["hp"])])
    signed = x * (2 * cars["am"][:, None] - 1)

    def log_likelihood(b):
        return special.log_expit(b @ signed.T).sum(axis=-1)

    def log_f(*b):
        return log_likelihood(np.stack(b, axis=-1)) + sum(log_normal(one, 0, 5) for one in b)

    exact = log_area(log_f, np.arange(-10, 5, 0.4), np.arange(-28, 0, 0.4), np.arange(-4, 13, 0.4))
    return Known("logistic-3", {"b": priors.Normal(0, 5).repeat(3)}, log_likelihood, exact)


def linear_part(y, basis, prior_sd, noise):
    """The log density of y, with normal coefficients of each stack of `basis` integrated out."""
    precision = basis @ basis.swapaxes(-1, -2) / noise**2 + np.eye(basis.shape[-2]) / prior_sd**2
    pull = basis @ y / noise**2
    gain = np.sum(pull * np.linalg.solve(precision, pull[..., None])[..., 0], axis=-1)
    volume = np.linalg.slogdet(precision * prior_sd**2)[1]
    return log_normal(y, 0, noise).sum() + (gain - volume) / 2


def decays():
    """A sum of two exponentials, whose rates trade off against their sizes and can swap."""
    times = np.linspace(0, 6, 30)
    y = np.random.default_rng(17).normal(2 * np.exp(-0.4 * times) + np.exp(-3 * times), 0.1)

    def log_likelihood(sizes, rates):
        curve = np.sum(sizes[..., None] * np.exp(-rates[..., None] * times), axis=1)
        return log_normal(y, curve, 0.1).sum(axis=1)

    def log_f(*logs):
        basis = np.exp(-np.exp(np.stack(logs, axis=-1))[..., None] * times)
        return linear_part(y, basis, 2, 0.1) + sum(log_normal(log, 0, 1) for log in logs)

    declared = {"sizes": priors.Normal(0, 2).repeat(2), "rates": priors.LogNormal(0, 1).repeat(2)}
    axis = np.arange(-5, 6, 0.025)
    return Known("decays-4", declared, log_likelihood, log_area(log_f, axis, axis))


def wave():
    """A faint wave of unknown frequency, seen at odd times: dozens of peaks of all heights."""
    rng = np.random.default_rng(19)
    times = rng.uniform(0, 30, 40)
    y = rng.normal(0.7 * np.sin(2.2 * times))

    def basis(frequency):
        return np.stack([f(frequency[:, None] * times) for f in (np.sin, np.cos)], axis=1)

    def log_likelihood(frequency, sizes):
        return log_normal(y, np.sum(sizes[..., None] * basis(frequency), axis=1), 1).sum(axis=1)

    exact = log_area(
        lambda f: linear_part(y, basis(f), 1, 1) - np.log(4), np.arange(1.001, 5, 2e-3)
    )
    declared = {"frequency": priors.Uniform(1, 5), "sizes": priors.Normal(0, 1).repeat(2)}
    return Known("wave-3", declared, log_likelihood, exact)


def hospitals():
    """Rare events in forty groups, with normal log odds. Many groups have none."""
    rng = np.random.default_rng(23)
    trials = rng.integers(5, 60, 40)
    events = rng.binomial(trials, special.expit(rng.normal(-2.5, 0.8, 40)))
    constant = np.log(special.comb(trials, events))

    def each(odds):
        return constant + events * odds + trials * special.log_expit(-odds)

    def log_f(mu, tau):
        z = np.arange(-6, 6, 0.2)[:, None, None, None]
        inner = each(mu[..., None] + tau[..., None] * z) + log_normal(z, 0, 1) + np.log(0.2)
        prior = log_normal(mu, 0, 3) + np.log(2) + log_normal(tau, 0, 1)
        return special.logsumexp(inner, axis=0).sum(axis=-1) + prior

    declared = {
        "mu": priors.Normal(0, 3),
        "tau": priors.HalfNormal(1),
        "odds": lambda mu, tau: priors.Normal(mu, tau).repeat(40),
    }
    exact = log_area(log_f, np.arange(-4.5, -1, 0.07), np.arange(0.025, 2.5, 0.05))
    return Known("hospitals-42", declared, lambda odds: each(odds).sum(axis=1), exact)


def horseshoe():
    """Twenty means, three of them far from zero, each with a scale of its own."""
    y = np.random.default_rng(29).normal(np.repeat([5.0, 0], [3, 17]))
    logs = np.arange(-20, 20, 0.1)
    log_prior = stats.halfcauchy.logpdf(np.exp(logs)) + logs + np.log(0.1)
    inner = log_normal(y, 0, np.hypot(1, np.exp(logs[:, None] + logs))[..., None])
    each = special.logsumexp(inner + log_prior[:, None], axis=1)
    declared = {
        "overall": priors.HalfCauchy(1),
        "own": priors.HalfCauchy(1).repeat(20),
        "means": lambda overall, own: priors.Normal(0, overall * own),
    }
    exact = special.logsumexp(each.sum(axis=1) + log_prior)
    return Known("horseshoe-41", declared, lambda means: log_normal(y, means, 1).sum(axis=1), exact)


def volatility():
    """Thirty returns, whose log standard deviations follow an autoregression."""
    rng = np.random.default_rng(31)
    y = rng.normal(0, np.exp(np.cumsum(rng.normal(0, 0.2, 30))))

    def log_likelihood(h):
        steps = log_normal(h[:, 1:], 0.9 * h[:, :-1], 0.3) - log_normal(h[:, 1:], 0, 1)
        return steps.sum(axis=1) + log_normal(y, 0, np.exp(h)).sum(axis=1)

    grid = np.arange(-6, 6, 0.05)
    forward = log_normal(grid, 0, 1) + log_normal(y[0], 0, np.exp(grid))
    for value in y[1:]:
        moved = special.logsumexp(forward + log_normal(grid[:, None], 0.9 * grid, 0.3), axis=1)
        forward = moved + np.log(0.05) + log_normal(value, 0, np.exp(grid))
    exact = special.logsumexp(forward) + np.log(0.05)
    return Known("volatility-30", {"h": priors.Normal(0, 1).repeat(30)}, log_likelihood, exact)


def applications():
    return [logistic(), decays(), wave(), hospitals(), horseshoe(), volatility()]
