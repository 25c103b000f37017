"""Logistic regression and log-linear models, against a loop of R's bare `glm.fit`.

R only maximises each likelihood. We also integrate it, and give every inclusion Bayes factor.
Times are CPU seconds.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd
from timing import EXAMPLES, duration, heading, in_r, row

import jeffreys as jf

R_CODE = """
x <- cbind(1, t(given$x)); bits <- 2^(seq_len(ncol(x) - 1) - 1); family <- binomial()
answer(sum(system.time(for (mask in seq_len(2 * max(bits)) - 1)
  glm.fit(x[, c(TRUE, bitwAnd(mask, bits) > 0), drop = FALSE], given$y, family = family))[1:2]))
"""


def simulated(rows: int, predictors: int, strength: float = 1) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(predictors, rows))
    x[1:] += 0.5 * x[:-1]
    y = rng.logistic(size=rows) < strength * np.array([0.5, 0.3, 0.2, 0.1]) @ x[:4]
    return {f"x{k}": column for k, column in enumerate(x)} | {"y": y.astype(int)}


def timed(job) -> tuple[float, str]:
    start = time.process_time()
    error = job().effects().error.max()
    return time.process_time() - start, f"errors up to {error:.1e}"


def logistic(data: object, formula: str = "y ~ .", **options: object) -> tuple[float, str]:
    return timed(lambda: jf.regression(formula, data, family="binomial", **options))


def main() -> None:
    logistic(simulated(100, 4))
    data = simulated(1000, 12)
    *x, y = (column.tolist() for column in data.values())
    peer = in_r(R_CODE, x=x, y=y)
    heading("Logistic regression: 4,096 models of 12 predictors, on 1,000 rows")
    for name, options in [("default", {}), ("JASP's prior", {"prior": "jasp"})]:
        ours, note = min(logistic(data, **options) for _ in range(3))
        row(name, ours, "R glm.fit", peer, 5, note)
    women, alcohol = (pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("diabetes", "alcohol"))
    jobs = {
        "diabetes, 7 predictors": lambda: logistic(women, "diabetes ~ ."),
        "1,000 rows, 15 predictors": lambda: logistic(simulated(1000, 15)),
        "30 separated rows, 4 predictors": lambda: logistic(simulated(30, 4, 100)),
        "the alcohol table": lambda: timed(lambda: jf.log_linear(alcohol, count="count")),
        "1,000,000 rows, 8 predictors": lambda: logistic(simulated(10**6, 8)),
    }
    print("\n| job | time | note |\n| --- | ---: | --- |")
    for name, job in jobs.items():
        ours, note = job()
        print(f"| {name} | {duration(ours)} | {note} |", flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"\nPeak memory: {peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB")


if __name__ == "__main__":
    main()
