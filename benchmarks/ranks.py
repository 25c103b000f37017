"""The tests of ranks, against the Gibbs sampler of van Doorn et al. (2020) and against targets."""

from functools import partial

import numpy as np
from timing import duration, heading, in_r, row, seconds

import jeffreys as jf

# The paper's sampler for rank sums, at JASP's default of 5 chains of 1,000 sweeps. Each latent
# value is normal, truncated by those of lower and of higher rank. δ is normal given the latent
# values and g, and g is inverse gamma given δ. The Bayes factor is Savage and Dickey's ratio.
GIBBS = """
values <- c(given$x, given$y); n <- length(values); scale <- sqrt(0.5)
side <- rep(c(0.5, -0.5), c(length(given$x), length(given$y)))
lower <- lapply(values, function(v) which(values < v))
higher <- lapply(values, function(v) which(values > v))
chain <- function(sweeps) {
  z <- qnorm(rank(values) / (n + 1)); delta <- 0; g <- 1
  kept <- matrix(0, sweeps, 2)
  for (sweep in 1:sweeps) {
    for (i in 1:n) {
      centre <- side[i] * delta
      ends <- pnorm(c(max(-Inf, z[lower[[i]]]), min(Inf, z[higher[[i]]])), centre)
      z[i] <- qnorm(runif(1, ends[1], ends[2]), centre)
    }
    variance <- 1 / (n / 4 + 1 / g); centre <- variance * sum(side * z)
    delta <- rnorm(1, centre, sqrt(variance))
    g <- 1 / rgamma(1, 1, (delta^2 + scale^2) / 2)
    kept[sweep, ] <- c(delta, dnorm(0, centre, sqrt(variance)))
  }
  kept
}
set.seed(1)
time <- seconds(function() kept <<- do.call(rbind, lapply(rep(1000, 5), chain)))
answer(list(time = time, mean = mean(kept[, 1]),
            log_bf = log(dcauchy(0, 0, scale) / mean(kept[, 2]))))
"""


def likert(values):
    return np.round(values).clip(-2, 2)


def target(job, run, most):
    result, time = run(), seconds(run)  # The first run may load a library.
    verdict = duration(most) + ("" if time <= most else " **missed**")
    print(f"| {job} | {duration(time)} | {verdict} | {result.error:.1g} |", flush=True)


def main():
    rng = np.random.default_rng(17)

    def two_samples(n):
        return rng.normal([[4 / n**0.5], [0]], 1, (2, n // 2))

    x, y = two_samples(60)
    peer, ours = in_r(GIBBS, x=x.tolist(), y=y.tolist()), jf.rank_test(x, y)
    note = (
        f"ln BF {ours.log_bf10:.4f} ± {ours.error:.0e} against {peer['log_bf']:.4f}; "
        f"posterior mean {ours.posterior.mean():.3f} against {peer['mean']:.3f}"
    )
    heading("Rank tests")
    time = seconds(lambda: jf.rank_test(x, y))
    row("rank sums, 30 + 30", time, "Gibbs in R, 5 × 1,000", peer["time"], 100, note)

    print("\n| job | jeffreys | target | error of ln BF |\n| --- | ---: | ---: | ---: |")
    sizes = [(60, 0, 0.015), (200, 1, 0.05), (3000, 0, 0.25), (10**5, 1, 0.015), (10**5, 0, 0.8)]
    for n, tied, most in sizes:
        samples = likert(two_samples(n)) if tied else two_samples(n)
        job = f"rank sums, {n:,} {'Likert' if tied else 'untied'} values"
        target(job, partial(jf.rank_test, *samples), most)
    group = np.arange(60) % 4
    data = {"y": rng.normal(0.3 * group), "g": group}
    target("4 groups of 15", lambda: jf.anova("y ~ g", data, ranks=True).factor("g"), 0.3)
    spearman = partial(jf.correlation, method="spearman")
    x, noise = rng.normal(size=(2, 300))
    y = 0.5 * x + 0.87 * noise
    target("Spearman, 30 pairs", partial(spearman, x[:30], y[:30]), 0.1)
    target("Spearman, 300 Likert pairs", partial(spearman, likert(x), likert(y)), 0.03)
    target("Spearman, 300 pairs, one Likert", partial(spearman, x, likert(y)), 0.5)
    target("Spearman, 30 pairs in perfect order", partial(spearman, x[:30], x[:30]), 1)


if __name__ == "__main__":
    main()
