"""Models whose evidence is known exactly, written with NumPy and SciPy alone.

The peers' Python imports this file too. Every parameter is a scalar with a prior of its own.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import special, stats

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


class Known(NamedTuple):
    """`log_likelihood` is vectorized. `given` is the data, for a peer's own form of the model."""

    name: str
    priors: dict[str, object]
    log_likelihood: Callable[..., object]
    log_evidence: float
    given: object = None


def log_normal(x, mean, sd):
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd) - 0.5 * np.log(2 * np.pi)


def log_area(log_f, *axes):
    """The log integral over an even grid, at whose edges the integrand has died away."""
    values = log_f(*np.meshgrid(*axes, indexing="ij"))
    return float(special.logsumexp(values) + sum(np.log(axis[1] - axis[0]) for axis in axes))


def numbered(letter, size, prior):
    return {f"{letter}{index}": prior for index in range(size)}


def columns(values, letter):
    return np.column_stack([column for name, column in values.items() if name[0] == letter])


def rotation(size, seed):
    return np.linalg.qr(np.random.default_rng(seed).standard_normal((size, size)))[0]


def regression():
    """The ratings of 30 departments on three predictors, with an unknown noise."""
    table = np.genfromtxt(EXAMPLES / "attitude.csv", delimiter=",", names=True)
    names = ("complaints", "learning", "raises")
    x, y = np.column_stack([np.full(30, 50.0), *(table[name] for name in names)]), table["rating"]
    noise = stats.lognorm(1, scale=5)

    def log_likelihood(sigma, **b):
        return log_normal(y, columns(b, "b") @ x.T, sigma[:, None]).sum(axis=1)

    def collapsed(logs):
        laws = (
            stats.multivariate_normal(0 * y, x @ x.T + np.exp(2 * u) * np.eye(30)) for u in logs
        )
        return np.array([law.logpdf(y) for law in laws]) + noise.logpdf(np.exp(logs)) + logs

    priors = numbered("b", 4, stats.norm(0, 1)) | {"sigma": noise}
    exact = log_area(collapsed, np.linspace(0.5, 4, 70))
    return Known("regression-5", priors, log_likelihood, exact, (x, y))


def curved():
    """Three pairs, each on a parabola of its own."""
    bends, centres = np.array([0.6, -1.0, 1.3]), np.array([1.0, -0.3, 0.2])

    def log_likelihood(**values):
        a, b = columns(values, "a"), columns(values, "b")
        return np.sum(log_normal(a, centres, 0.9) + log_normal(b, bends * a**2 - a, 0.4), axis=1)

    def pair(bend, centre):
        def log_f(a):
            seen = log_normal(a, centre, 0.9) + log_normal(bend * a**2 - a, 0, np.hypot(4, 0.4))
            return seen + log_normal(a, 0, 4)

        return log_area(log_f, np.linspace(-9, 9, 721))

    priors = numbered("a", 3, stats.norm(0, 4)) | numbered("b", 3, stats.norm(0, 4))
    exact = sum(map(pair, bends, centres))
    return Known("curved-6", priors, log_likelihood, exact, (bends, centres))


def two_peaks():
    """A broad peak, and a narrow one with twice its weight."""
    centres = np.array([np.linspace(1, 3, 7), np.linspace(-1, -2.5, 7)])
    sds, log_weights = np.array([0.8, 0.25]), np.log([1 / 3, 2 / 3])

    def mixed(x, sds):
        each = log_normal(x[:, None], centres, sds[:, None]).sum(axis=2) + log_weights
        return np.logaddexp(*each.T)

    exact = float(mixed(np.zeros((1, 7)), np.hypot(sds, 3))[0])
    priors, given = numbered("x", 7, stats.norm(0, 3)), (centres, sds, log_weights)
    return Known("two-peaks-7", priors, lambda **x: mixed(columns(x, "x"), sds), exact, given)


def spike(size, width):
    """A standard normal peak, and a narrow one of equal weight 1.5 away from its top."""
    centre = np.full(size, 1.5 / np.sqrt(size))

    def mixed(x, prior_sd=0):
        broad = log_normal(x, 0, np.hypot(1, prior_sd)).sum(axis=1)
        return np.logaddexp(broad, log_normal(x, centre, np.hypot(width, prior_sd)).sum(axis=1))

    priors, exact = numbered("x", size, stats.norm(0, 5)), float(mixed(np.zeros((1, size)), 5)[0])
    return Known(f"spike-{size}", priors, lambda **x: mixed(columns(x, "x")), exact)


def unequal_peaks(size, seed):
    """Six peaks of equal mass and of widths from 1 to 0.2, at random places far apart."""
    centres = np.random.default_rng(seed).uniform(-8, 8, (6, size))
    widths = np.array([[1], [0.7], [0.5], [0.3], [0.3], [0.2]])

    def log_likelihood(**x):
        each = log_normal(columns(x, "x")[:, None], centres, widths).sum(axis=2)
        return np.logaddexp.reduce(each, axis=1)

    priors = numbered("x", size, stats.uniform(-15, 30))
    return Known(f"unequal-peaks-{size}", priors, log_likelihood, np.log(6) - size * np.log(30))


def faint_peak(size, seed):
    """A curved ridge, and 2 to 6 away from it a round peak with a twentieth of the mass."""
    rng = np.random.default_rng([seed, size, 2])
    centre = rng.uniform(2, 6) * stats.uniform_direction(size).rvs(random_state=rng)
    bend, width = rng.uniform(0.4, 1.1), rng.uniform(0.1, 0.3)

    def log_likelihood(**named):
        x = columns(named, "x")
        ridge = log_normal(x[:, 1], bend * x[:, 0] ** 2, 0.5)
        ridge += log_normal(np.delete(x, 1, axis=1), 0, 1).sum(axis=1)
        peak = log_normal(x, centre, width).sum(axis=1)
        posterior = np.logaddexp(np.log(0.95) + ridge, np.log(0.05) + peak)
        return posterior - log_normal(x, 0, 10).sum(axis=1)

    return Known(f"faint-peak-{size}", numbered("x", size, stats.norm(0, 10)), log_likelihood, 0.0)


def oxygen():
    """Biochemical oxygen demand (Marske, 1967): a curved ridge, with a second, negative branch.

    The priors and the evidence, 12.79e-10, are those of Ardia, Baştürk, Hoogerheide and van Dijk
    (2012), Computational Statistics & Data Analysis 56, 3398-3414.
    """
    days, demand = np.array([1, 2, 3, 4, 5, 7]), np.array([8.3, 10.3, 19, 16, 15.6, 19.8])

    def log_likelihood(limit, rate, sd):
        curve = limit[:, None] * (1 - np.exp(-np.outer(rate, days)))
        return log_normal(demand, curve, sd[:, None]).sum(axis=1)

    bounds = {"limit": (-20, 50), "rate": (-2, 6), "sd": (0, 20)}
    priors = {name: stats.uniform(low, high - low) for name, (low, high) in bounds.items()}
    return Known("oxygen-3", priors, log_likelihood, np.log(12.79e-10))


def groups(count, between, within, seed):
    """Estimates of some groups' effects, and their standard errors."""
    rng = np.random.default_rng(seed)
    errors = within * rng.uniform(0.7, 1.4, count)
    return rng.normal(1, np.hypot(between, errors)), errors


def pooled_evidence(y, errors):
    """Of y ~ N(theta, errors), theta ~ N(mu, tau), mu ~ N(0, 3) and tau ~ HalfNormal(2)."""

    def log_f(log_tau):
        variances = errors**2 + np.exp(2 * log_tau)[:, None]
        precision, pull = (1 / variances).sum(axis=1) + 1 / 9, (y / variances).sum(axis=1)
        at_zero = log_normal(y, 0, np.sqrt(variances)).sum(axis=1)
        prior = stats.halfnorm(0, 2).logpdf(np.exp(log_tau)) + log_tau
        return at_zero + pull**2 / precision / 2 - np.log(9 * precision) / 2 + prior

    return log_area(log_f, np.linspace(-25, 4, 2901))


def funnels(*counts):
    """Centred hierarchies, hidden in the likelihood, which divides the effects' priors out."""
    data = [groups(count, 0.5, 1.0, seed=count) for count in counts]
    letters, priors = "abc"[: len(counts)], {}
    for letter, count in zip(letters, counts, strict=True):
        priors |= {f"mu_{letter}": stats.norm(0, 3), f"tau_{letter}": stats.halfnorm(0, 2)}
        priors |= numbered(letter, count, stats.norm(0, 4))

    def log_likelihood(**values):
        total = 0
        for letter, (y, errors) in zip(letters, data, strict=True):
            theta, mu, tau = (
                columns(values, letter),
                values[f"mu_{letter}"],
                values[f"tau_{letter}"],
            )
            level = log_normal(theta, mu[:, None], tau[:, None]) - log_normal(theta, 0, 4)
            total += np.sum(log_normal(y, theta, errors) + level, axis=1)
        return total

    name = f"{('funnel', 'two-funnels', 'three-funnels')[len(counts) - 1]}-{len(priors)}"
    return Known(name, priors, log_likelihood, sum(pooled_evidence(*one) for one in data), data)


def oblique(name, size, log_factor):
    """A product of factors along turned axes. The prior is round, so the integral splits."""
    turn, scales = rotation(size, size), np.geomspace(0.15, 1.2, size)
    centres = np.cos(np.arange(size))

    def log_likelihood(**x):
        return log_factor((columns(x, "x") @ turn - centres) / scales).sum(axis=1)

    def one(centre, scale):
        grid = np.linspace(-14, 14, 14_001)
        return log_area(lambda t: log_factor((t - centre) / scale) + log_normal(t, 0, 2), grid)

    priors, exact = numbered("x", size, stats.norm(0, 2)), sum(map(one, centres, scales))
    return Known(f"{name}-{size}", priors, log_likelihood, exact, (turn, centres, scales))


def gaussian(size):
    return oblique("gaussian", size, lambda t: -0.5 * t**2)


def skewed(size, count):
    """Each factor is the likelihood of a log rate, after `count` events."""
    return oblique("skewed", size, lambda t: count * (t + 1 - np.exp(t)))


def ring():
    """Two parameters lie near a circle, and two more follow them."""

    def on_circle(a, b):
        return log_normal(np.hypot(a, b), 3, 0.15)

    def log_likelihood(a, b, c, d):
        return on_circle(a, b) + log_normal(c, a, 0.5) + log_normal(d, -b, 0.5)

    def log_f(a, b):
        followers = log_normal(a, 0, np.hypot(0.5, 3)) + log_normal(b, 0, np.hypot(0.5, 3))
        return on_circle(a, b) + followers + log_normal(a, 0, 3) + log_normal(b, 0, 3)

    axis = np.linspace(-5, 5, 251)
    priors = dict.fromkeys("abcd", stats.norm(0, 3))
    return Known("ring-4", priors, log_likelihood, log_area(log_f, axis, axis))


def switching_labels():
    """The means of a mixture of three normals: six equal peaks."""
    y = np.random.default_rng(3).normal(np.repeat([-4, 0.5, 5], 8))

    def log_likelihood(a, b, c):
        densities = sum(np.exp(log_normal(y, mean[..., None], 1)) for mean in (a, b, c))
        return np.log(densities / 3).sum(axis=-1)

    def log_f(a, b, c):
        return log_likelihood(a, b, c) + sum(log_normal(mean, 0, 5) for mean in (a, b, c))

    axes = (centre + np.linspace(-2, 2, 21) for centre in y.reshape(3, 8).mean(axis=1))
    priors = dict.fromkeys("abc", stats.norm(0, 5))
    return Known("switching-labels-3", priors, log_likelihood, np.log(6) + log_area(log_f, *axes))


def ordered():
    """Five means, which the likelihood allows only in ascending order: 1 of 120 orders."""

    def log_likelihood(**values):
        x = columns(values, "x")
        return np.where((np.diff(x) > 0).all(axis=1), log_normal(x, 1, 1).sum(axis=1), -np.inf)

    exact = 5 * log_normal(1, 0, np.hypot(1, 2)) - np.log(120)
    return Known("ordered-5", numbered("x", 5, stats.norm(0, 2)), log_likelihood, exact)


def wide_tails():
    """Cauchy priors, which the data bound on one side only, or not at all."""
    pulls = np.array([0.0, 0.5, -1, 2, 3])

    def log_likelihood(**x):
        return special.log_expit(pulls * columns(x, "x")).sum(axis=1)

    # expit(t) + expit(−t) = 1, and the priors are symmetric.
    return Known("cauchy-5", numbered("x", 5, stats.cauchy(0, 1)), log_likelihood, -5 * np.log(2))


def compared():
    """The five on which the peers are timed."""
    return [regression(), curved(), two_peaks(), funnels(9), gaussian(30)]


def others():
    return [
        funnels(6, 7),
        ring(),
        switching_labels(),
        ordered(),
        wide_tails(),
        oblique("kinked", 8, lambda t: -abs(t)),
        oblique("outliers", 12, lambda t: -2 * np.log1p(t**2 / 3)),
        skewed(20, 3),
        skewed(100, 20),
        gaussian(300),
    ]
