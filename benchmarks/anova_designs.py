"""Whole ANOVA calls against R's BayesFactor at its defaults, and their growth with the data."""

import tracemalloc

import numpy as np
import pandas as pd
from timing import EXAMPLES, duration, heading, in_r, row, seconds

import jeffreys as jf

R_TWO_WAY = """
d <- as.data.frame(given$data); d$a <- factor(d$a); d$b <- factor(d$b)
time <- seconds(function() anovaBF(y ~ a * b, d), 5)
runs <- replicate(20, extractBF(anovaBF(y ~ a * b, d), logbf = TRUE)$bf[4])
answer(list(time = time, error = sd(runs)))
"""
# Only the null model and the largest, since all five take over a minute.
R_SLOPES = """
d <- as.data.frame(given$data); for (name in c("s", "a", "b")) d[[name]] <- factor(d[[name]])
fits <- NULL
time <- seconds(function() fits <<- sapply(c("", "a * b +"), function(terms)
  extractBF(lmBF(as.formula(paste("y ~", terms, "s + s:a + s:b")), d, whichRandom = "s"))$error), 1)
answer(list(time = time, error = sqrt(sum(fits^2))))
"""


def two_way(file: str, **columns: str) -> pd.DataFrame:
    table = pd.read_csv(EXAMPLES / file)
    return pd.DataFrame({name: table[column] for name, column in columns.items()})


def repeated(subjects: int, trials: int, missing: float = 0) -> pd.DataFrame:
    """A 2 × 2 design in which the subjects differ in level and in both effects."""
    rng = np.random.default_rng(subjects)
    s, a, b, _ = np.indices((subjects, 2, 2, trials)).reshape(4, -1)
    level, first, second = rng.normal(size=(3, subjects))[:, s]
    y = level + (0.3 + 0.5 * first) * a + 0.3 * second * b + rng.normal(size=len(s))
    table = pd.DataFrame({"s": s, "a": a, "b": b, "y": y})
    return table.sample(len(s) - round(missing), random_state=0)


def against_r(job: str, code: str, data: pd.DataFrame, goal: float, **options: str) -> None:
    theirs = in_r(code, data=data.to_dict("list"))
    error = jf.anova("y ~ a * b", data, **options).error("a * b")
    ours = seconds(lambda: jf.anova("y ~ a * b", data, **options))
    note = f"error {error:.0e} against {theirs['error']:.0e}"
    row(job, ours, "R BayesFactor", theirs["time"], goal, note)


def growth() -> None:
    print("\n### ANOVA: growth, for 2 × 2 repeated measures with slopes\n")
    print("| subjects | rows | rows missing | time | per row | peak memory | error |")
    print("| ---: | ---: | ---: | ---: | ---: | ---: | ---: |")
    sizes = [(100, 25), (1000, 25), (10_000, 25), (10_000, 1), (100_000, 1)]
    cases = [(*size, missing) for missing in (0, 10) for size in sizes]
    for subjects, trials, missing in [*cases, (1000, 25, 10_000), (10_000, 25, 100_000)]:
        data = repeated(subjects, trials, missing)
        tracemalloc.start()
        error = jf.anova("y ~ a * b", data, subject="s").error("a * b")
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        time = seconds(lambda data=data: jf.anova("y ~ a * b", data, subject="s"))
        cells = (f"{count:,}" for count in (subjects, len(data), missing))
        figures = (duration(time), duration(time / len(data)), f"{peak:.0f} MB", f"{error:.0e}")
        print(f"| {' | '.join([*cells, *figures])} |", flush=True)


def main() -> None:
    heading("ANOVA, the whole call")
    balanced = two_way("toothgrowth.csv", y="len", a="supp", b="dose")
    against_r("balanced two-way, 60 rows", R_TWO_WAY, balanced, 20)
    unbalanced = two_way("genotype.csv", y="Wt", a="Litter", b="Mother")
    against_r("unbalanced two-way, 61 rows", R_TWO_WAY, unbalanced, 3)
    job = "2 × 2 repeated measures with slopes, 100 subjects (R: 2 of the 5 models)"
    against_r(job, R_SLOPES, repeated(100, 1), 100, subject="s")
    growth()


if __name__ == "__main__":
    main()
