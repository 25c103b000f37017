"""Meta-analysis with models of publication bias, against JAGS with bridge sampling.

jeffreys computes all 36 models. JAGS fits only the largest: random effects with three one-sided
cuts. It runs three chains of 500 + 2,000 + 5,000 iterations, and a tenth of that from 200 studies
on. All times are CPU times. Our error is the largest change in a log inclusion Bayes factor when
the tolerance is made 20 times smaller.
"""

import time

import numpy as np
from scipy import special
from timing import EXAMPLES, duration, heading, in_r, row

import jeffreys as jf
from jeffreys.analyses.meta_analysis import ensemble

LARGEST = "random H1, one-sided 0.025 0.05 0.5"
JAGS = """
suppressMessages({library(rjags); library(bridgesampling)}); set.seed(1)
y <- given$y; s <- given$s; k <- length(y); cuts <- outer(s, qnorm(1 - c(0.025, 0.05, 0.5)))
bin <- 1 + rowSums(y < cuts)
text <- "model {
  mu ~ dnorm(0, 1); inverse ~ dgamma(1, 0.15); tau <- 1 / inverse
  r[1] ~ dbeta(3, 1); r[2] ~ dbeta(2, 1); r[3] ~ dbeta(1, 1)
  w[1] <- 1; for (j in 1:3) { w[j + 1] <- w[j] * r[j] }
  for (i in 1:k) {
    precision[i] <- 1 / (s[i]^2 + tau^2); y[i] ~ dnorm(mu, precision[i])
    for (j in 1:3) { part[i, j] <- (w[j] - w[j + 1]) * (1 - pnorm(cuts[i, j], mu, precision[i])) }
    zeros[i] ~ dpois(30 + log(sum(part[i, ]) + w[4]) - log(w[bin[i]]))
  }
}"
log_posterior <- function(p, data) {
  r <- p[3:5]; w <- c(1, cumprod(r)); sd <- sqrt(s^2 + p[[1]]^-2)
  A <- pnorm((p[[2]] - cuts) / sd) %*% -diff(w) + w[4]
  sum(dnorm(y, p[[2]], sd, log = TRUE) + log(w[bin] / A)) + dnorm(p[[2]], log = TRUE) +
    dgamma(p[[1]], 1, 0.15, log = TRUE) + sum(dbeta(r, 3:1, 1, log = TRUE))
}
n <- c(500, 2000, 5000) / ifelse(k < 200, 1, 10)
cpu <- system.time({
  inits <- lapply(1:3, function(i) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = i))
  data <- list(y = y, s = s, k = k, cuts = cuts, bin = bin, zeros = rep(0, k))
  model <- jags.model(textConnection(text), data, inits, 3, n[1], quiet = TRUE)
  update(model, n[2], progress.bar = "none")
  draws <- coda.samples(model, c("inverse", "mu", "r"), n[3], progress.bar = "none")
  named <- function(x) setNames(x, colnames(draws[[1]]))
  bridge <- bridge_sampler(draws, log_posterior = log_posterior, data = NULL, silent = TRUE,
    lb = named(c(0, -Inf, 0, 0, 0)), ub = named(c(Inf, Inf, 1, 1, 1)))
})
answer(c(cpu[[1]] + cpu[[2]], bridge$logml - sum(dnorm(y, 0, s, log = TRUE))))
"""


def cpu(job):
    """The least CPU time of three runs, and the result."""
    times = []
    for _ in range(3):
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return min(times), result


def published(count, rng):
    """Studies of a small effect. Of those that are not significant, three in ten are published."""
    errors = rng.uniform(0.05, 0.35, 20 * count)
    effects = rng.normal(0.2, np.hypot(errors, 0.15))
    kept = (effects > special.ndtri(0.975) * errors) | (rng.random(len(errors)) < 0.3)
    return effects[kept][:count], errors[kept][:count]


def against_jags(name, effects, errors):
    ours, result = cpu(lambda: jf.meta_analysis(effects, errors, bias="psma"))
    usual, ensemble.BIAS_TOLERANCE = ensemble.BIAS_TOLERANCE, ensemble.BIAS_TOLERANCE / 20
    finer = jf.meta_analysis(effects, errors, bias="psma")
    ensemble.BIAS_TOLERANCE = usual
    error = max(abs(result.log_inclusion_bf(t) - finer.log_inclusion_bf(t)) for t in result.terms)
    theirs, log_bf = in_r(JAGS, y=effects.tolist(), s=errors.tolist())
    note = f"our error {error:.0e}; JAGS is off by {abs(log_bf - result.log_bf(LARGEST)):.3f}"
    row(name, ours, "JAGS, one model", theirs, note=note)


def against_targets(rng):
    effects, errors = published(36, rng)
    moderators = {"age": rng.normal(size=36), "design": rng.choice(["a", "b"], 36)}
    many = published(56, rng)
    jobs = {
        "36 studies, two moderators": (0.2, (effects, errors), {"moderators": moderators}),
        "the same, with bias": (3, (effects, errors), {"moderators": moderators, "bias": "psma"}),
        "56 effects in 11 clusters": (0.2, many, {"cluster": np.arange(56) % 11}),
    }
    print("\n| job | models | time | target | largest error of an inclusion Bayes factor |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, (target, studies, options) in jobs.items():
        took, result = cpu(lambda s=studies, o=options: jf.meta_analysis(*s, **o))
        error = max(map(result.inclusion_error, result.terms))
        goal = duration(target) + ("" if took <= target else " **missed**")
        print(f"| {name} | {result.n_models} | {duration(took)} | {goal} | {error:.0e} |")


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    heading("All 36 models of publication bias")
    against_jags("Bem's 9 studies", *np.loadtxt(EXAMPLES / "bem.csv", delimiter=",", skiprows=1).T)
    for count in (5, 30, 200, 2000):
        against_jags(f"{count:,} studies", *published(count, rng))
    against_targets(rng)
