"""The evidence of a user's own model: its accuracy, and its cost beside nautilus and PyMC's SMC.

    python benchmarks/monte_carlo.py              # accuracy on every model, from a few seeds
    python benchmarks/monte_carlo.py --seeds 40   # the whole study
    python benchmarks/monte_carlo.py --spikes     # how narrow a spike or a far peak is still found
    python benchmarks/monte_carlo.py --peers      # the comparison; the peers take many minutes
    python benchmarks/monte_carlo.py --calls      # calls of the likelihood, beside nautilus

Times are CPU seconds on one core.
"""

import argparse
import time

import known_applications
import known_hierarchies
import known_models
import numpy as np
from timing import duration, heading, in_python, row

import jeffreys as jf

NAUTILUS_SECONDS = 240

NAUTILUS = """
import time, known_models, nautilus
model = [*known_models.compared(), known_models.oxygen()][given["index"]]
prior = nautilus.Prior()
for name, law in model.priors.items():
    prior.add_parameter(name, dist=law)
start = time.process_time()
sampler = nautilus.Sampler(
    prior, lambda values: model.log_likelihood(**values), vectorized=True, seed=1,
    **given.get("settings", {"n_live": 500, "n_networks": 1}),
)
finished = sampler.run(timeout=given["limit"], discard_exploration=given.get("unbiased", False))
miss = float(sampler.log_z) - model.log_evidence
answer([time.process_time() - start, int(sampler.n_like), miss, bool(finished)])
"""

PYMC = """
import logging, time, known_models, numpy as np, pymc as pm
from scipy.special import logsumexp
logging.disable(logging.WARNING)
model = known_models.compared()[given["index"]]
def log_normal(x, mean, sd):
    return pm.logp(pm.Normal.dist(mean, sd), x)
with pm.Model():
    if model.name.startswith("regression"):
        x, y = model.given
        b, sigma = pm.Normal("b", 0, 1, shape=4), pm.LogNormal("sigma", np.log(5), 1)
        pm.Normal("y", x @ b, sigma, observed=y)
    elif model.name.startswith("curved"):
        bends, centres = model.given
        a, b = pm.Normal("a", 0, 4, shape=3), pm.Normal("b", 0, 4, shape=3)
        pm.Potential("fit", log_normal(a, centres, 0.9) + log_normal(b, bends * a**2 - a, 0.4))
    elif model.name.startswith("two-peaks"):
        x = pm.Normal("x", 0, 3, shape=7)
        peaks = [log_normal(x, centre, sd).sum() + w for centre, sd, w in zip(*model.given)]
        pm.Potential("fit", pm.math.logaddexp(*peaks))
    elif model.name.startswith("funnel"):
        ((y, errors),) = model.given
        theta = pm.Normal("theta", pm.Normal("mu", 0, 3), pm.HalfNormal("tau", 2), shape=len(y))
        pm.Normal("y", theta, errors, observed=y)
    else:
        turn, centres, scales = model.given
        x = pm.Normal("x", 0, 2, shape=len(turn))
        pm.Potential("fit", -0.5 * ((x @ turn - centres) / scales) ** 2)
    # The first run pays for compiling, and is not timed.
    pm.sample_smc(draws=100, chains=1, cores=1, random_seed=0, progressbar=False)
    start = time.process_time()
    trace = pm.sample_smc(chains=2, cores=1, random_seed=1, progressbar=False)
    seconds = time.process_time() - start
chains = trace.sample_stats.log_marginal_likelihood.values.reshape(2, -1)
stages = [np.hstack(chain).astype(float) for chain in chains]
logs = [chain[np.isfinite(chain)][-1] for chain in stages]
answer([seconds, None, float(logsumexp(logs) - np.log(2)) - model.log_evidence, True])
"""

PEERS = {"pymc": ("PyMC's SMC", PYMC, 10), "nautilus": ("nautilus", NAUTILUS, 50)}


def measured(model, seeds):
    """For each seed: CPU seconds, likelihood calls, the true error and the claimed one."""
    likelihood, runs = jf.likelihoods.Custom(model.log_likelihood, vectorized=True), []
    for seed in range(seeds):
        start = time.process_time()
        post = jf.posterior(likelihood, model.priors, method="monte-carlo", rng=seed)
        cost = time.process_time() - start, post.diagnostics["likelihood_calls"]
        runs.append((*cost, post.log_evidence - model.log_evidence, post.log_evidence_error))
    return np.array(runs).T


def root_mean_square(values):
    return np.sqrt(np.mean(np.square(values)))


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))


def accuracy(seeds):
    print(f"\n### Log evidence against exact values, over {seeds} seeds\n")
    print("| model | time | calls | rms error | claimed | worst | within two claimed |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    models = known_models.compared() + known_models.others() + known_hierarchies.hierarchies()
    for model in models + known_applications.applications():
        times, calls, misses, claims = measured(model, seeds)
        errors = root_mean_square(misses), np.median(claims), abs(misses).max()
        cells = [model.name, duration(np.median(times)), f"{np.median(calls):,.0f}"]
        cells += [*(f"{error:.4f}" for error in errors), f"{np.mean(abs(misses) < 2 * claims):.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)


def spikes(seeds):
    print(f"\n### Spikes with half of the mass that are found, of {seeds} runs\n")
    widths = (0.2, 0.1, 0.05, 0.02, 0.01)
    print(f"| parameters | {' | '.join(f'width {width}' for width in widths)} |")
    print("| ---: " * (len(widths) + 1) + "|")
    for size in (3, 5, 10, 20):
        runs = [measured(known_models.spike(size, width), seeds) for width in widths]
        found = [str(np.sum(abs(misses) < 0.1)) for _, _, misses, _ in runs]
        print(f"| {size} | {' | '.join(found)} |", flush=True)
    for title, make, sizes, allowed in (
        ("all of six unequal peaks", known_models.unequal_peaks, (4, 6, 8, 10), 0.1),
        ("a faint peak beside a curved ridge", known_models.faint_peak, (3, 4, 5, 6, 8), 0.025),
    ):
        print(f"\n### Runs that find {title}, of {seeds}\n")
        print("| parameters | runs |\n| ---: | ---: |")
        for size in sizes:
            misses = (measured(make(size, seed), 1)[2, 0] for seed in range(seeds))
            print(f"| {size} | {sum(abs(miss) < allowed for miss in misses)} |", flush=True)


def against_peers(names):
    heading("Evidence of a user's own model")
    models = known_models.compared()
    ours = [measured(model, 20) for model in models]
    our_times, our_calls = np.median([runs[:2] for runs in ours], axis=2).T
    for peer, code, goal in (PEERS[name] for name in names):
        theirs = []
        for index, model in enumerate(models):
            theirs.append(in_python(code, index=index, limit=NAUTILUS_SECONDS))
            seconds, calls, miss, finished = theirs[-1]
            note = f"error {root_mean_square(ours[index][2]):.3f} against {abs(miss):.3f}"
            note += f"; {our_calls[index]:,.0f} calls" + (f" against {calls:,}" if calls else "")
            note += "" if finished else "; the peer was stopped unfinished"
            row(model.name, our_times[index], peer, seconds, 2, note)
        times, calls, *_ = zip(*theirs, strict=True)
        note = f"{geometric_mean(our_calls):,.0f} calls"
        note += f" against {geometric_mean(calls):,.0f}" if all(calls) else ""
        row("geometric mean", geometric_mean(our_times), peer, geometric_mean(times), goal, note)


def calls_against_nautilus(seeds=100):
    print("\n### Calls of the likelihood for the oxygen demand\n")
    print("| sampler | calls | error | ours, as a multiple |\n| --- | ---: | ---: | ---: |")
    _, calls, misses, _ = measured(known_models.oxygen(), seeds)
    ours = np.median(calls)
    print(f"| jeffreys, over {seeds} seeds | {ours:,.0f} | {root_mean_square(misses):.4f} | |")
    for name, unbiased in (("by default", False), ("with discard_exploration", True)):
        given = {"index": -1, "limit": NAUTILUS_SECONDS, "settings": {}, "unbiased": unbiased}
        _, theirs, miss, _ = in_python(NAUTILUS, **given)
        print(f"| nautilus, {name} | {theirs:,} | {abs(miss):.4f} | {ours / theirs:.2f} |")


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), help="both, unless named")
    parser.add_argument("--spikes", action="store_true")
    parser.add_argument("--calls", action="store_true")
    options = parser.parse_args(arguments)
    if options.peers is not None:
        against_peers(options.peers or PEERS)
    elif options.calls:
        calls_against_nautilus()
    elif options.spikes:
        spikes(options.seeds)
    else:
        accuracy(options.seeds)


if __name__ == "__main__":
    main(None)
