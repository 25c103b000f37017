"""Nested sampling from the prior, as a search: Skilling (2006), Bayesian Analysis 1, 833-859.

At each level, the live points with the highest likelihood survive, and copies of them walk through
the prior above that level. Its own evidence is too noisy to use. Points are columns.
"""

from typing import NamedTuple

import numpy as np

from jeffreys.inference.model import Model
from jeffreys.inference.monte_carlo.moves import DifferentialEvolution, neighbour_order
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.special import log_sum_exp

_FIRST_DRAWS = 4096
_SURVIVING = 1 / 4
# The likelihood is flat where the live points' logs differ by less than this.
_FLAT = 0.1
# Otherwise, the run ends when the log volume has fallen by this much after the posterior's bulk.
_BEYOND_BULK, _JUST_BEYOND_BULK = 5, 2


class NestedSample(NamedTuple):
    """The points by rising likelihood, their log densities and their log posterior shares.

    `calls` were made to pass the posterior's bulk; `converged` is False if they ran out before.
    """

    x: FloatArray
    log_target: FloatArray
    log_shares: FloatArray
    calls: int
    converged: bool


def nested_sampling(
    model: Model,
    effort: float,
    most_calls: float,
    given: FloatArray,
    rng: np.random.Generator,
    *,
    to_the_top: bool = True,
) -> NestedSample:
    """A run with `effort` times the least number of live points.

    Without `to_the_top`, it ends soon after the posterior's bulk, and seeks no spike beyond it.
    """
    beyond = _BEYOND_BULK if to_the_top else _JUST_BEYOND_BULK
    size, first_call = model.size, model.calls
    count, steps = int(effort * np.clip(32 * size, 256, 768)), 6 + min(size, 24) // 3
    points, log_target = model.scan(model.log_density, max(_FIRST_DRAWS, 2 * count), rng, given)
    if model.smooth and log_target[len(given) :].max() > -np.inf:
        # The user's starts are no prior draws, and the ascents use them.
        points, log_target = points[len(given) :], log_target[len(given) :]
    log_prior = model.unpack(points)[1]
    moves = DifferentialEvolution(points[np.isfinite(log_prior)], rng)
    # Rows: the coordinates, the log prior and the log likelihood.
    live = np.vstack([points.T, log_prior, np.fmax(log_target - log_prior, -np.inf)])
    dead, log_masses = [], []
    log_volume, log_evidence, calls, bulk_volume = 0.0, -np.inf, 0, 0.0
    while True:
        level = np.sort(live[-1])[-int(_SURVIVING * count) - 1]
        alive, masses = live[-1] > level, live[-1] + log_volume - np.log(live.shape[1])
        flat = live[-1].max() - level < _FLAT
        if not (passed := log_sum_exp(masses) < log_evidence):
            calls, bulk_volume = model.calls - first_call, log_volume
        if flat or log_volume < bulk_volume - beyond or model.calls - first_call > most_calls:
            break
        dead.append(live[:, ~alive])
        log_masses.append(masses[~alive])
        log_evidence = float(np.logaddexp(log_evidence, log_sum_exp(masses[~alive])))
        log_volume += float(np.log(alive.mean()))
        survivors = live[:, alive][:, neighbour_order(live[:size, alive], moves.scales)]
        walkers = survivors[:, np.linspace(0, alive.sum(), count - alive.sum(), False, dtype=int)]
        _walk(model, walkers, level, steps, moves, rng)
        live = np.hstack([survivors, walkers])
    every, logs = np.hstack([*dead, live]), np.concatenate([*log_masses, masses])
    log_target, shares = every[-2] + every[-1], logs - log_sum_exp(logs)
    return NestedSample(every[:size], log_target, shares, calls, bool(flat or passed))


def _walk(
    model: Model,
    walkers: FloatArray,
    level: float,
    steps: int,
    moves: DifferentialEvolution,
    rng: np.random.Generator,
) -> None:
    """Move the walkers in place, under the prior above `level`."""
    for _ in range(steps):
        x = moves.propose(walkers[:-2])
        values, log_prior = model.unpack(x.T)
        # The prior decides first, which saves calls of the likelihood.
        log_prior[log_prior < walkers[-2] - rng.standard_exponential(len(log_prior))] = -np.inf
        proposed = np.vstack([x, log_prior, model.log_likelihood(values, log_prior)])
        accepted = proposed[-1] > level
        np.copyto(walkers, proposed, where=accepted)
        moves.learn(accepted)
