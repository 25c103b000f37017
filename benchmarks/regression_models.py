"""Regression over whole model spaces, against R's BayesFactor."""

import tracemalloc

import numpy as np
import pandas as pd
from timing import EXAMPLES, duration, heading, in_r, row, seconds

import jeffreys as jf

# R would take minutes for all 2^15 models, so it is timed on the 255 of eight predictors. A model
# costs it no less among more.
R_CODE = """
crime <- read.csv(given$path)
few <- crime[c(names(crime)[1:8], "y")]
answer(list(
  per_model = seconds(function() regressionBF(y ~ ., few), 2) / 255,
  small = seconds(function() regressionBF(y ~ ., few[c(1:3, 9)]))))
"""


def simulated(rows: int, predictors: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(predictors, rows))
    x[1:] += 0.5 * x[:-1]
    y = [1, 0.5, 0.3, 0.2] @ x[:4] + rng.normal(size=rows)
    return {f"x{k}": column for k, column in enumerate(x)} | {"y": y}


def whole_call(data: object, formula: str = "y ~ .") -> float:
    return seconds(lambda: jf.regression(formula, data).effects())


def main() -> None:
    crime = pd.read_csv(EXAMPLES / "uscrime.csv")
    peer = in_r(R_CODE, path=str(EXAMPLES / "uscrime.csv"))
    whole_call(crime)
    heading("Regression, with every inclusion Bayes factor")
    name = "R BayesFactor"
    row("15 predictors, per model", whole_call(crime) / 2**15, name, peer["per_model"], 10_000)
    row("3 predictors", whole_call(crime, "y ~ M + So + Ed"), name, peer["small"])
    print("\n| rows | predictors | time | note |\n| ---: | ---: | ---: | --- |")
    for rows, predictors in [(10**5, 10), (10**6, 10), (100, 20), (100, 25), (200, 40)]:
        data, note = simulated(rows, predictors), ""
        time = whole_call(data)
        if predictors >= 25:
            tracemalloc.start()
            effects = jf.regression("y ~ .", data).effects()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            note = f"{peak / 1e6:.0f} MB; errors up to {effects.error.max():.1g}"
        print(f"| {rows:,} | {predictors} | {duration(time)} | {note} |", flush=True)


if __name__ == "__main__":
    main()
