"""Subjects crossed with items: all the models of a formula, beside lme4 fitting the largest one.

Times are processor times on one thread. lmer gets the same random terms, with uncorrelated slopes.
"""

import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from timing import duration, heading, in_r, row

import jeffreys as jf

TWO, FOUR = "task * stimulus", "task * stimulus * density * frequency"
R_LMER = """
suppressMessages(library(lme4)); d <- as.data.frame(given$data)
for (name in c("task", "stimulus", "density", "frequency")) d[[name]] <- d[[name]] - 0.5
random <- paste("(", given$within, "|| id) + (task || item)")
model <- as.formula(paste("y ~ task *", given$within, "+", random))
answer(min(replicate(given$repeats, sum(system.time(lmer(model, d))[1:2]))))
"""


def lexical_decisions(subjects: int = 45, items: int = 600, seen: int = 300) -> pd.DataFrame:
    """A lexical decision study: the task is between subjects, and three factors between items."""
    rng = np.random.default_rng(2010)
    s = np.repeat(np.arange(subjects), seen)
    i = np.concatenate([rng.permutation(max(items, seen))[:seen] % items for _ in range(subjects)])
    task, stimulus, density, frequency = s % 2, i % 2, i // 2 % 2, i // 4 % 2
    a, b, c, d = np.array([task, stimulus, density, frequency]) - 0.5
    fixed = -0.3 * a + 0.25 * b + 0.3 * a * b + 0.03 * c + 0.1 * b * d + 0.08 * a * b * c
    of_subject = rng.normal(size=(4, subjects))[:, s] * np.c_[[0.19, 0.1, 0.02, 0.03]]
    of_item = rng.normal(size=(2, items))[:, i] * np.c_[[0.07, 0.11]]
    random = np.sum(of_subject * [np.ones(len(s)), b, c, d], 0) + of_item[0] + of_item[1] * a
    y = fixed + random + 0.27 * rng.normal(size=len(s))
    factors = {"task": task, "stimulus": stimulus, "density": density, "frequency": frequency}
    table = pd.DataFrame({"id": s, "item": i, **factors, "y": y})
    return table[rng.random(len(s)) < 0.96]


def fit(terms: str, data: pd.DataFrame) -> jf.Comparison:
    return jf.anova(f"y ~ {terms}", data, subject="id", random="item")


def report(data: pd.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fit(TWO, data).report(Path(folder) / "report.html")


def lmer(terms: str, data: pd.DataFrame, repeats: int) -> float:
    within = terms.removeprefix("task * ")
    return in_r(R_LMER, data=data.to_dict("list"), within=within, repeats=repeats)


def processor_time(job: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def peak_memory() -> str:
    """Of this whole process so far, with its libraries and data. Linux counts in kB."""
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"


def against_lmer() -> None:
    data = lexical_decisions()
    heading(f"Subjects and items, {len(data):,} trials")
    two, four = lmer(TWO, data, 3), lmer(FOUR, data, 1)
    jobs = [
        ("two factors, all 5 models", lambda: fit(TWO, data), 3, two, 1),
        ("the same, with the whole report", lambda: report(data), 2, two, 1 / 10),
        ("four factors, all 167 models", lambda: fit(FOUR, data), 1, four, 1 / 3),
    ]
    for name, job, repeats, theirs, goal in jobs:
        ours = processor_time(job, repeats)
        note = f"{ours / theirs:.2g} times its time; {peak_memory()}"
        row(name, ours, "lmer, the largest model", theirs, round(goal, 2), note)


def growth() -> None:
    print("\n### Subjects and items: ten times the trials, for two factors\n")
    print("| subjects | items | trials | time | growth | peak memory so far | lmer |")
    print("| ---: " * 7 + "|")
    sizes = [(45, 600, 300), (45, 600, 3000), (45, 6000, 3000), (142, 1900, 950), (450, 600, 300)]
    first = None
    for subjects, items, seen in sizes:
        data = lexical_decisions(subjects, items, seen)
        ours = processor_time(lambda data=data: fit(TWO, data), 3 if subjects < 100 else 1)
        memory, first = peak_memory(), first or ours
        counts = (f"{count:,}" for count in (subjects, items, len(data)))
        theirs = duration(lmer(TWO, data, 1))
        cells = [*counts, duration(ours), f"{ours / first:.1f}×", memory, theirs]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    against_lmer()
    growth()
