"""Sequential evidence, designs and robustness, against a loop over pingouin's Bayes factor."""

import numpy as np
from timing import heading, in_python, row, seconds

import jeffreys as jf

STUDIES, OBSERVATIONS = 10_000, 100_000

# The peer gets its t statistics from cumulative sums, and stops each study at its bound.
PEER = """
import numpy as np
from pingouin import bayesfactor_ttest as bf
def running(x):
    n = np.arange(1, x.size + 1)
    mean = np.cumsum(x) / n
    return n, mean, np.cumsum(x * x) - n * mean**2
def design(effect, studies):
    rng = np.random.default_rng(0)
    for _ in range(studies):
        (n, a, aa), (_, b, bb) = running(rng.normal(effect, 1, 200)), running(rng.normal(0, 1, 200))
        t = (a - b) / np.sqrt((aa + bb) / (n - 1) / n)
        for size in range(10, 201):
            if not 0.1 < bf(float(t[size - 1]), size, size) < 10:
                break
def curve(effect, stride):
    n, mean, squares = running(np.random.default_rng(0).normal(effect, 1, given["observations"]))
    t = mean / np.sqrt(squares / (n - 1) / n)
    return [bf(float(t[i]), int(n[i])) for i in range(1, n.size, stride)]
answer({
    "design": [seconds(lambda: design(effect, 200), 2) / 200 for effect in given["designs"]],
    "curve": [seconds(lambda: curve(effect, 20), 2) * 20 for effect in given["curves"]],
    "widths": seconds(lambda: [bf(2.8, 30, r=r) for r in np.geomspace(0.02, 6, 65).tolist()]),
})
"""


def main() -> None:
    designs, curves, name = (0.0, 0.3, 0.5), (0.0, 0.02, 0.1), "pingouin loop"
    peer = in_python(PEER, designs=designs, curves=curves, observations=OBSERVATIONS)
    heading("Planning and checking")
    for effect, theirs in zip(designs, peer["design"], strict=True):
        ours = seconds(lambda d=effect: jf.design(jf.ttest, effect=d, min_n=10, max_n=200), 1)
        job = f"sequential design, 10,000 studies, n from 10 to 200, δ = {effect}"
        row(job, ours, name, theirs * STUDIES, 1000, "the peer on 200 studies, scaled up")
    for effect, theirs in zip(curves, peer["curve"], strict=True):
        x = np.random.default_rng(0).normal(effect, 1, OBSERVATIONS)
        ours = seconds(lambda x=x: jf.sequential(jf.ttest, x), 1)
        job = f"sequential curve, 100,000 observations, δ = {effect}"
        row(job, ours, name, theirs, 100, "the peer on every 20th, scaled up")
    ours = seconds(jf.ttest_from_stats(2.8, 30).robustness)
    row("robustness, 65 widths", ours, name, peer["widths"], 2, "ours with maximum and range")


if __name__ == "__main__":
    main()
