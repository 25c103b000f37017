"""A/B/n tests against bayesian-testing, which simulates; and the value of information."""

import numpy as np
import pandas as pd
from timing import heading, in_python, row, seconds

import jeffreys as jf
from jeffreys import likelihoods, priors

PEER = """
from bayesian_testing.experiments import BinaryDataTest
def test(successes, trials):
    arms = BinaryDataTest()
    for name, (k, n) in enumerate(zip(successes, trials)):
        arms.add_variant_data_agg(str(name), totals=n, positives=k, a_prior=1, b_prior=1)
    return [float(arm["prob_being_best"]) for arm in arms.evaluate()]
experiments = list(zip(given["successes"], given["trials"]))
time = seconds(lambda: [test(*one) for one in experiments], 2)
answer([time / len(experiments), [test(*experiments[0]) for _ in range(20)]])
"""


def peer(successes, trials):
    """Its time for one experiment, and 20 of its answers to the first."""
    return in_python(PEER, successes=successes.tolist(), trials=trials.tolist())


def one_experiment(name, successes, trials, goal):
    def job():
        return jf.best_arm_from_stats(successes=successes, trials=trials)

    time, answers = peer(successes[None], trials[None])
    scatter = np.abs(np.subtract(answers, list(job().probability_best.values()))).max(axis=1).mean()
    note = f"error {job().probability_error:.0e} against {scatter:.0e}"
    row(name, seconds(job), "bayesian-testing", time, goal, note)
    row(f"{name}, with lifts", seconds(lambda: job().lift), "the same, no lifts", time, goal)


def main():
    rng = np.random.default_rng(1)
    heading("Decisions")
    one_experiment("three arms", np.array([95, 130, 118]), np.array([1900, 2000, 2050]), 2)
    trials = np.round(10 ** rng.uniform(2, 5, 100)).astype(int)
    one_experiment("100 arms", rng.binomial(trials, 0.05), trials, 2)

    size = 10_000
    trials = rng.integers(1000, 5000, (size, 3))
    successes = rng.binomial(trials, 0.05)
    data = pd.DataFrame(
        {
            "experiment": np.arange(size).repeat(3),
            "arm": ["a", "b", "c"] * size,
            "k": successes.ravel(),
            "n": trials.ravel(),
        }
    )
    columns = {"by": "experiment", "group": "arm", "successes": "k", "trials": "n"}
    ours = seconds(lambda: jf.by_group(jf.best_arm, data, **columns), 2)
    loop = size * peer(successes[:100], trials[:100])[0]
    row("10,000 experiments, with lifts", ours, "its loop", loop, 50, "its time is from 100")

    rare = data.assign(k=rng.poisson(2, len(data)))
    post = jf.posterior(likelihoods.Binomial(7, 20), priors.Beta(1, 1))
    losses = {"go": "1000 * (0.35 - p)", "stop": 0}
    decision = post.decide(losses)
    jobs = {
        "decide": (lambda: post.decide(losses), 0.1),
        "value of 50 trials": (lambda: decision.value_of_sample(trials=50), 0.1),
        "value of 10⁶ trials": (lambda: decision.value_of_sample(trials=10**6), 0.1),
        "best sample size": (lambda: decision.best_sample_size(cost=0.2), 1),
        "10,000 experiments of small counts": (
            lambda: jf.by_group(jf.best_arm, rare, by="experiment", group="arm", count="k"),
            1,
        ),
        "best sample size, own loss": (
            lambda: post.estimate("abs(action - p)^1.5").best_sample_size(cost=5e-5),
            3,
        ),
    }
    for name, (job, limit) in jobs.items():
        row(name, seconds(job), "time limit", limit, 1)


if __name__ == "__main__":
    main()
