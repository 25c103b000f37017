"""Bridge sampling on 20,000 draws against R's bridgesampling, and how often its error covers."""

from functools import partial

import numpy as np
from scipy import signal, special
from timing import EXAMPLES, heading, in_r, row, seconds

import jeffreys as jf
from jeffreys.posteriors.export import arviz_object

CHAINS, LENGTH, RUNS = 4, 5000, 600

R_CODE = """
suppressMessages(library(bridgesampling))
draws <- given$draws; x <- given$x; y <- given$y; p <- ncol(x); n <- length(y)
colnames(draws) <- c(paste0("b", 1:p), "variance")
low <- setNames(c(rep(-Inf, p), 0), colnames(draws))
high <- setNames(rep(Inf, p + 1), colnames(draws))
log_density <- function(point, data) {
  b <- point[1:p]; variance <- point[[p + 1]]
  -(sum((y - x %*% b)^2) + sum(b^2) + 2) / (2 * variance) -
    (n + p) / 2 * log(2 * pi * variance) - 3 * log(variance)
}
job <- function() bridge_sampler(draws, log_posterior = log_density, data = NULL,
                                 lb = low, ub = high, silent = TRUE)
fit <- job()
answer(list(seconds = seconds(job), log = fit$logml, error = error_measures(fit)$cv))
"""


class Regression:
    """b | variance ~ Normal(0, variance), variance ~ InverseGamma(2, 1): all is known exactly."""

    def __init__(self, file, outcome, predictors):
        table = np.genfromtxt(EXAMPLES / file, delimiter=",", names=True)
        names = predictors or [name for name in table.dtype.names if name != outcome]
        columns = np.column_stack([table[name] for name in (outcome, *names)])
        columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        self.y, self.x = columns[:, 0], columns[:, 1:]
        n, p = self.x.shape
        covariance = np.linalg.inv(self.x.T @ self.x + np.eye(p))
        self.centre, self.root = covariance @ self.x.T @ self.y, np.linalg.cholesky(covariance)
        self.shape, self.scale = 2 + n / 2, 1 + self.y @ (self.y - self.x @ self.centre) / 2
        self.log_evidence = np.log(np.diag(self.root)).sum() - n / 2 * np.log(2 * np.pi)
        self.log_evidence += special.gammaln(self.shape) - self.shape * np.log(self.scale)

    def log_density(self, b, variance):
        squares = ((self.y - b @ self.x.T) ** 2).sum(axis=1) + (b**2).sum(axis=1) + 2
        normalising = sum(self.x.shape) / 2 * np.log(2 * np.pi * variance)
        return -squares / (2 * variance) - normalising - 3 * np.log(variance)

    def draws(self, seed, correlation):
        """Stationary chains with the exact posterior, from autoregressive normal scores."""
        noise = np.random.default_rng(seed).standard_normal((CHAINS, LENGTH, len(self.root) + 1))
        noise[:, 1:] *= np.sqrt(1 - correlation**2)
        scores = signal.lfilter([1], [1, -correlation], noise, axis=1)
        variance = self.scale / special.gammaincinv(self.shape, special.ndtr(scores[..., 0]))
        b = self.centre + np.sqrt(variance)[..., None] * (scores[..., 1:] @ self.root.T)
        return {"b": b, "variance": variance}

    def evidence(self, draws, seed=None):
        bounds = {"variance": (0, None)}
        return jf.evidence_from_draws(
            draws, self.log_density, bounds=bounds, vectorized=True, rng=seed
        )

    def in_pymc(self):
        import pymc as pm

        with pm.Model() as model:
            sd = pm.InverseGamma("variance", 2, 1) ** 0.5
            b = pm.Normal("b", 0, sd, shape=self.x.shape[1])
            pm.Normal("y", self.x @ b, sd, observed=self.y)
        return model


def race(model):
    draws = model.draws(0, 0.5)
    table = np.dstack([draws["b"], draws["variance"]]).reshape(CHAINS * LENGTH, -1)
    theirs = in_r(R_CODE, draws=table.tolist(), x=model.x.tolist(), y=model.y.tolist())
    ours = model.evidence(draws)
    note = (
        f"off by {ours.log_evidence - model.log_evidence:.4f} ± {ours.log_evidence_error:.4f}; "
        f"R by {theirs['log'] - model.log_evidence:.4f} ± {theirs['error']:.4f}"
    )
    took = seconds(lambda: model.evidence(draws), budget=2)
    job = f"20,000 draws of {table.shape[1]} parameters"
    row(job, took, "R bridgesampling", theirs["seconds"], 10, note)
    from_pymc = partial(jf.evidence_from_pymc, model.in_pymc(), arviz_object(posterior=draws))
    found = from_pymc()  # PyMC compiles the model once, and keeps that on disk.
    note = f"off by {found.log_evidence - model.log_evidence:.4f} ± {found.log_evidence_error:.4f}"
    row(f"{job}, from PyMC", seconds(from_pymc), "R bridgesampling", theirs["seconds"], note=note)


def coverage(model, correlation):
    runs = [model.evidence(model.draws(seed, correlation), RUNS + seed) for seed in range(RUNS)]
    misses = np.array([run.log_evidence - model.log_evidence for run in runs])
    errors = np.array([run.log_evidence_error for run in runs])
    print(
        f"| {correlation} | {np.sqrt(np.mean(misses**2)):.4f} | {errors.mean():.4f} "
        f"| {np.mean(abs(misses) < 1.96 * errors):.1%} |"
    )


def main():
    cars = Regression("mtcars.csv", "mpg", ["wt", "hp", "qsec", "drat"])
    heading("Bridge sampling")
    race(cars)
    race(Regression("uscrime.csv", "y", None))
    print(f"\n| autocorrelation | actual error, {RUNS} runs | stated error | within 1.96 errors |")
    print("| ---: | ---: | ---: | ---: |")
    for correlation in (0, 0.5, 0.95):
        coverage(cars, correlation)


if __name__ == "__main__":
    main()
