"""What follows an ANOVA: its speed against R's BayesFactor, and the accuracy of a plan.

Give `speed`, `errors` or `plans` to run one part.
"""

import math
import sys
import time

import numpy as np
import pandas as pd
from timing import EXAMPLES, heading, in_r, row

import jeffreys as jf

# R has only draws. 10,000 give the probability of an order to about 1 %, and none below 1e-4.
R_CODE = """
data <- read.csv(given$path); data[given$factors] <- lapply(data[given$factors], factor)
model <- lmBF(as.formula(given$formula), data, whichRandom = unlist(given$random))
answer(min(replicate(3, sum(system.time(posterior(model, iterations = 10000))[1:2]))))
"""
R_PLAN = """
data <- expand.grid(k = 1:60, g = factor(1:3))
answer(sum(system.time(for (study in 1:1000) {
  data$y <- rnorm(180, 0.25 * sqrt(1.5) * (as.numeric(data$g) - 2)); anovaBF(y ~ g, data)
})[1:2]))
"""


def teeth(**options):
    return jf.anova("len ~ supp * dose", pd.read_csv(EXAMPLES / "toothgrowth.csv"), **options)


def oats(**options):
    return jf.anova("Y ~ V * N", pd.read_csv(EXAMPLES / "oats.csv"), subject="B", **options)


VARIETIES = "Victory < Golden.rain < Marvellous"
TESTS = {
    "an order": (teeth, lambda r: r.hypothesis("0.5 < 1 < 2", term="dose")),
    "a contradicted order": (teeth, lambda r: r.hypothesis("0.5 > 1 > 2", term="dose")),
    "a contrast of cells": (teeth, lambda r: r.contrast("supp:dose", [1, 0, 0, -1, 0, 0])),
    "an order within subjects": (oats, lambda r: r.hypothesis(VARIETIES, term="V")),
    "its complement": (oats, lambda r: r.hypothesis(VARIETIES, term="V", against="complement")),
}
ESTIMATES = {
    "six marginal means": (teeth, lambda r: r.marginal_means("supp:dose")),
    "twelve within subjects": (oats, lambda r: r.marginal_means("V:N")),
    "R²": (teeth, lambda r: r.explained_variance().interval()),
}


def cpu_seconds(fit, ask) -> float:
    """The best of three, each on a fresh fit, so that nothing is remembered."""
    times = []
    for result in (fit() for _ in range(3)):
        start = time.process_time()
        ask(result)
        times.append(time.process_time() - start)
    return min(times)


def speed() -> None:
    designs = {
        teeth: ("toothgrowth", "len ~ supp * dose", ["supp", "dose"], []),
        oats: ("oats", "Y ~ V * N + B + B:V + B:N", ["V", "N", "B"], ["B"]),
    }
    peer = {
        fit: in_r(R_CODE, path=f"{EXAMPLES / name}.csv", formula=f, factors=factors, random=random)
        for fit, (name, f, factors, random) in designs.items()
    }
    heading("After an ANOVA, against 10,000 posterior draws of its full model")
    for name, (fit, ask) in (TESTS | ESTIMATES).items():
        row(name, cpu_seconds(fit, ask), "R BayesFactor", peer[fit], goal=1)
    ours = cpu_seconds(dict, lambda _: jf.design(jf.anova, effect=0.25, groups=3, n=60))
    row("a design of three groups", ours, "R BayesFactor", in_r(R_PLAN), note="1,000 studies")


def errors(seeds: int = 12) -> None:
    print("\n| test | reported error | sd over seeds |\n| --- | ---: | ---: |")
    for name, (fit, ask) in TESTS.items():
        found = [ask(fit(rng=seed)) for seed in range(seeds)]
        spread = np.std([one.log_bf10 for one in found], ddof=1)
        print(f"| {name} | {np.mean([one.error for one in found]):.1e} | {spread:.1e} |")


def plans(studies: int = 1000) -> None:
    """A plan gives the other terms flat priors. Here `anova` itself analyses simulated studies."""
    rng = np.random.default_rng(0)
    print("\n| design | n | f | planned | by `anova` |\n| --- | ---: | ---: | ---: | ---: |")
    for within, n, f in [(False, 8, 0.5), (False, 40, 0.25), (True, 8, 0.5), (True, 40, 0.25)]:
        a, k, b = np.indices((2, n, 3)).reshape(3, -1)
        data, effect = {"a": a, "b": b, "s": a * n + k}, (2 * a - 1) * (b - 1.0)
        options, reached = {"subject": "s" if within else None, "keep": ["a", "b"]}, 0
        for _ in range(studies):
            y = f * effect / effect.std() + 0.5 * a + rng.normal(size=6 * n)
            y += within * rng.normal(size=2 * n)[data["s"]]
            reached += jf.anova("y ~ a * b", data | {"y": y}, **options).log_bf("a:b") > math.log(
                10
            )
        factors = {"between": "a=2", "within": "b=3"} if within else {"between": ["a=2", "b=3"]}
        planned = jf.design(jf.anova, effect=f, n=n, term="a:b", **factors).p_h1
        share = reached / studies
        found = f"{share:.3f} ± {math.sqrt(share * (1 - share) / studies):.3f}"
        print(
            f"| 2 × 3, {'mixed' if within else 'between'} | {n} | {f} | {planned:.3f} | {found} |"
        )


if __name__ == "__main__":
    for part in (speed, errors, plans):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
