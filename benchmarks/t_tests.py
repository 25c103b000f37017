"""The t-test against pingouin and R's BayesFactor."""

import mpmath as mp
import numpy as np
from timing import heading, in_python, in_r, row, seconds

import jeffreys as jf

SIZE, LOOPED = 100_000, 2000

PINGOUIN = """
import numpy as np, pingouin as pg
tests = list(zip(given["t"], given["n1"], given["n2"]))
loop = lambda tests: [pg.bayesfactor_ttest(*test) for test in tests]
shared = [(t, 40, 40) for t in given["t"]]
x, y = np.array(given["x"]), np.array(given["y"])
answer({
    "mixed": seconds(lambda: loop(tests)) / len(tests),
    "shared": seconds(lambda: loop(shared)) / len(tests),
    "one": seconds(lambda: pg.bayesfactor_ttest(2.5, 20, 22)),
    "raw": seconds(lambda: pg.ttest(x, y)),
    "log_bf": np.log(loop(tests)).tolist(),
})
"""
R = """
side <- function() mapply(function(t, a, b) ttest.tstat(t, a, b, nullInterval = c(0, Inf))$bf,
                          given$t, given$n1, given$n2)
band <- function() ttestBF(given$x, given$y, nullInterval = c(-0.1, 0.1))
draw <- function() quantile(
  ttestBF(given$x, given$y, posterior = TRUE, iterations = 1e4)[, "delta"])
answer(suppressMessages(list(side = seconds(side) / length(given$t), band = seconds(band),
                             draw = seconds(draw))))
"""


@mp.workdps(30)
def exact(t, n1, n2):
    df, b, square = n1 + n2 - 2, mp.mpf(n1 * n2) / (n1 + n2) / 4, mp.mpf(t) ** 2

    def f(u):
        g = mp.exp(u)
        fit = ((df + square) / (df + square / (1 + g))) ** (mp.mpf(df + 1) / 2)
        return fit * mp.sqrt(b / mp.pi / g / (1 + g)) * mp.exp(-b / g)

    return float(mp.log(mp.quad(f, mp.linspace(-8, 60, 18))))


def main():
    rng = np.random.default_rng(11)
    t, (n1, n2) = rng.normal(0, 2.5, SIZE), rng.integers(10, 501, (2, SIZE))
    x, y = rng.normal([[0.4], [0]], 1, (2, 50))

    def first(count):
        columns = {"t": t[:count], "n1": n1[:count], "n2": n2[:count], "x": x, "y": y}
        return {name: column.tolist() for name, column in columns.items()}

    def each(*arguments, **options):
        return seconds(lambda: jf.ttest_from_stats(*arguments, **options)) / len(arguments[0])

    peer, r = in_python(PINGOUIN, **first(LOOPED)), in_r(R, **first(100))
    ours = jf.ttest_from_stats(t, n1, n2).log_bf10[:LOOPED]
    worst = np.argmax(np.abs(ours - peer["log_bf"]))
    truth = exact(t[worst], int(n1[worst]), int(n2[worst]))
    heading("t-tests (time per test)")
    errors = abs(ours[worst] - truth), abs(peer["log_bf"][worst] - truth)
    note = "error where we differ most: {:.0e} against {:.0e}".format(*errors)
    row("100,000 tests, n from 10 to 500", each(t, n1, n2), "pingouin", peer["mixed"], 200, note)
    tenfold = (np.tile(column, 10) for column in (t, n1, n2))
    row("1,000,000 of them", each(*tenfold), "pingouin", peer["mixed"], 200)
    row("100,000 tests that share n", each(t, 40, 40), "pingouin", peer["shared"], 1000)
    row("one test", seconds(lambda: jf.ttest_from_stats(2.5, 20, 22)), "pingouin", peer["one"], 1)
    row("`ttest(x, y)`, 50 + 50", seconds(lambda: jf.ttest(x, y)), "pingouin", peer["raw"], 20)
    row("100,000 one-sided", each(t, n1, n2, alternative="greater"), "R", r["side"], 200)
    row("an interval null", seconds(lambda: jf.ttest(x, y, null=(-0.1, 0.1))), "R", r["band"])
    posterior = seconds(lambda: jf.ttest(x, y).posterior.interval())
    row("the effect's interval", posterior, "R, 10,000 draws", r["draw"])


if __name__ == "__main__":
    main()
