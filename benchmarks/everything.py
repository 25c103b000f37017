"""Every public function and result member, through arrays, pandas, Polars and the command line.

Each job is an expression of ours and one of a peer's, both on the table `d`. Where no tool does
the job, the peer is the few lines of SciPy that a user would write, in `baselines.py`.
`evidence_from_draws` and `evidence_from_pymc` are in `bridge_sampling.py`, and posteriors of three
or more parameters in `monte_carlo.py`.

    python benchmarks/everything.py [small] [large] [members]
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
from timing import duration, in_python, in_r, peer, process, seconds

import jeffreys as jf

SIZES = {"small": 83, "large": 200_003}
BUDGET = 0.25


class Job(NamedTuple):
    name: str
    ours: str
    peer: str
    theirs: str
    command: str = ""
    r_command: str = ""


R_TTEST = "ttestBF(formula = y ~ g, data = d)"
R_CORRELATION = "correlationBF(d$x, d$y)"
R_TABLE = 'contingencyTableBF(table(d$g, d$h), sampleType = "jointMulti")'
R_REGRESSION = "regressionBF(y ~ x + z + w, data = d)"
R_ANOVA = "anovaBF(y ~ g * h, data = d)"
ON_TABLES = [
    Job("ttest", "jf.on_frame(jf.ttest, d, value='y', group='g')", "pingouin",
        "pg.ttest(*(v for _, v in d.groupby('g').y), correction=False)",
        "ttest --value y --group g", R_TTEST),
    Job("ttest, paired", "jf.ttest(d['x'], d['y'], paired=True)", "pingouin",
        "pg.ttest(d.x, d.y, paired=True)",
        "ttest --x x --y y --paired", "ttestBF(d$x, d$y, paired = TRUE)"),
    Job("correlation", "jf.correlation(d['x'], d['y'])", "pingouin", "pg.corr(d.x, d.y)",
        "correlation --x x --y y", R_CORRELATION),
    Job("correlation, Kendall", "jf.correlation(d['x'], d['y'], method='kendall')", "SciPy",
        "kendall(d.x, d.y)"),
    Job("correlation_matrix", "jf.correlation_matrix(d, columns=list('xyzw'))", "pingouin",
        "pg.pairwise_corr(d, list('xyzw'))"),
    Job("proportion", "jf.on_frame(jf.proportion, d, value='hit')", "pingouin",
        "pg.bayesfactor_binom(int(d.hit.sum()), int(d.hit.count()))",
        "proportion --value hit", "proportionBF(sum(d$hit), nrow(d), 0.5)"),
    Job("ab_test", "jf.on_frame(jf.ab_test, d, value='hit', group='g', levels=['a', 'b'])", "SciPy",
        "ab_test(d.groupby('g').hit.agg(['sum', 'count']).to_numpy())"),
    Job("contingency", "jf.on_frame(jf.contingency, d, rows='g', columns='h')", "R", R_TABLE,
        "contingency --rows g --columns h", R_TABLE),
    Job("multinomial", "jf.on_frame(jf.multinomial, d, category='h')", "SciPy",
        "multinomial(d.h.value_counts().to_numpy())"),
    Job("rates", "jf.on_frame(jf.rates, d, count='k', group='g', levels=['a', 'b'])", "SciPy",
        "rates(d.groupby('g').k.agg(['sum', 'count']).to_numpy())"),
    Job("regression", "jf.regression('y ~ x + z + w', d)", "R", R_REGRESSION,
        "regression y~x+z+w", R_REGRESSION),
    Job("regression, logistic", "jf.regression('hit ~ x + z + w', d, family='binomial')", "R",
        "step(glm(hit ~ x + z + w, binomial, d), trace = 0)"),
    Job("regression, Poisson", "jf.regression('k ~ x + z + w', d, family='poisson')", "R",
        "step(glm(k ~ x + z + w, poisson, d), trace = 0)"),
    Job("log_linear", "jf.log_linear(d, names=['g', 'h'])", "R",
        "step(glm(Freq ~ g * h, poisson, as.data.frame(table(g = d$g, h = d$h))), trace = 0)"),
    Job("anova", "jf.anova('y ~ g * h', d)", "R", R_ANOVA, "anova y~g*h", R_ANOVA),
    Job("anova, marginal_means", "jf.anova('y ~ g * h', d).marginal_means('g:h')", "R",
        "posterior(lmBF(y ~ g * h, data = d), iterations = 10000)"),
    Job("anova, post_hoc", "jf.anova('y ~ h', d).post_hoc('h')", "pingouin",
        "pg.pairwise_tests(d, dv='y', between='h', correction=False)"),
    Job("by_group", "jf.by_group(jf.ttest, d, by='unit', value='y')", "pingouin",
        "[pg.ttest(v, 0) for _, v in d.groupby('unit').y]"),
    Job("sequential", "jf.sequential(jf.ttest, d['y'])", "pingouin", "sequence(d.y.to_numpy())"),
    Job("posterior",
        "jf.posterior(jf.likelihoods.Poisson(d['k']), jf.priors.LogNormal(0, 1)).mean()",
        "SciPy", "rate_mean(d.k.to_numpy())"),
    Job("bayes_factor",
        "jf.bayes_factor(jf.likelihoods.Normal(d['x'], sd=1), h1=jf.priors.Cauchy(0, 1), h0=0)",
        "SciPy", "mean_factor(d.x.to_numpy())"),
]  # fmt: skip

OUR_RESULTS = """
from jeffreys import likelihoods, losses, priors
from matplotlib.figure import Figure
test = lambda: jf.ttest_from_stats(2.2, 31, 28)
rate = lambda: jf.posterior(likelihoods.Poisson([3, 5, 4]), priors.LogNormal(0, 1))
urn = lambda: jf.posterior(likelihoods.Binomial(3, 11), priors.Beta(2, 2))
linear = lambda: jf.regression('y ~ x + z + w', d)
hits = lambda: likelihoods.Binomial(d['k'] * 2, 30)
normal = lambda mu, sd: -0.5 * ((1.3 - mu)**2 + (0.4 - mu)**2) / sd**2 - 2 * np.log(sd)
plane = {'mu': priors.Normal(0, 2), 'sd': priors.LogNormal(0, 0.5)}
"""
R_DRAWS = "posterior(lmBF(y ~ x + z + w, d), iterations = 1e4)"
MEMBERS = [
    Job("ttest_from_stats", "test()", "pingouin", "pg.bayesfactor_ttest(2.2, 31, 28)"),
    Job("correlation_from_stats", "jf.correlation_from_stats(0.31, 47)", "pingouin",
        "pg.bayesfactor_pearson(0.31, 47)"),
    Job("regression_from_stats", "jf.regression_from_stats(0.2, 61, 3)", "R",
        "linearReg.R2stat(61, 3, 0.2)"),
    Job("anova_from_stats", "jf.anova_from_stats(3.1, 17, 4)", "R", "oneWayAOV.Fstat(3.1, 17, 4)"),
    Job("meta_analysis", "jf.meta_analysis([0.4, 0.1, 0.3], [0.2, 0.1, 0.15])", "SciPy",
        "meta([0.4, 0.1, 0.3], [0.2, 0.1, 0.15])"),
    Job("posterior, conjugate", "urn().interval()", "SciPy", "stats.beta(5, 10).interval(0.95)"),
    Job("posterior, two parameters", "jf.posterior(normal, plane).log_evidence", "SciPy",
        "plane()"),
    Job("posterior, Laplace", "jf.posterior(normal, plane, method='laplace').log_evidence", "SciPy",
        "plane()"),
    Job("compare", "jf.compare({'a': urn(), 'b': urn()}).probability('a')", "SciPy",
        "special.softmax([stats.betabinom(11, 2, 2).logpmf(3) for _ in 'ab'])"),
    Job("mean, sd", "(p := rate()).mean(), p.sd()", "SciPy",
        "(p := Rate()).mean(), p.expect(np.square)"),
    Job("median, quantile", "rate().quantile([0.1, 0.5])", "SciPy",
        "[*map(Rate().quantile, [0.1, 0.5])]"),
    Job("mode", "rate().mode()", "SciPy", "Rate().mode()"),
    Job("cdf, pdf, probability", "(p := rate()).cdf(3), p.pdf(3), p.probability(2, 4)", "SciPy",
        "(p := Rate()).cdf(3), p.pdf(3), p.cdf(4) - p.cdf(2)"),
    Job("interval", "rate().interval()", "SciPy", "[*map(Rate().quantile, [0.025, 0.975])]"),
    Job("interval (hdi), regions", "rate().regions()", "SciPy", "Rate().shortest()"),
    Job("expect", "rate().expect(np.log)", "SciPy", "Rate().expect(np.log)"),
    Job("estimate", "rate().estimate(losses.Huber(0.5))", "SciPy", "Rate().huber(0.5)"),
    Job("decide", "rate().decide({'go': lambda r: 2 * r, 'stop': 6.5})", "SciPy",
        "(p := Rate()).mean(), p.cdf(3.25), p.expect(lambda r: np.minimum(2 * r, 6.5))"),
    Job("best_arm", "jf.best_arm_from_stats(successes=[9, 14], trials=100)", "SciPy",
        "stats.beta(15, 87).expect(stats.beta(10, 92).cdf)"),
    Job("sample", "rate().sample(10_000)", "SciPy", "Rate().sample(10_000)"),
    Job("update", "rate().update(likelihoods.Poisson([2])).mean()", "SciPy",
        "Rate(), Rate([3, 5, 4, 2]).mean()"),
    Job("predictive", "rate().predictive().cdf(5)", "SciPy",
        "Rate().expect(lambda r: stats.poisson.cdf(5, r))"),
    Job("a test's posterior", "test().posterior.interval()", "R",
        "quantile(posterior(ttestBF(d$y), iterations = 1e4)[, 'delta'], c(0.025, 0.975))"),
    Job("robustness", "test().robustness()", "pingouin",
        "[pg.bayesfactor_ttest(2.2, 31, 28, r=r) for r in np.geomspace(0.01, 5, 200)]"),
    Job("describe, summary, to_dict, to_frame",
        "(r := test()).describe(), r.summary(), r.to_dict(), r.to_frame()", "pingouin",
        "str(pg.ttest(d.x, d.y))"),
    Job("models, effects", "(c := linear()).models(), c.effects()", "R",
        f"as.data.frame(as.BFprobability(newPriorOdds({R_REGRESSION}) * {R_REGRESSION}))"),
    Job("a coefficient's posterior", "linear().posterior['x'].interval()", "R", R_DRAWS),
    Job("predict", "linear().predict(d)", "R", f"colMeans({R_DRAWS})"),
    Job("design", "jf.design(jf.ttest, effect=0.4, n=70)", "SciPy", "power(70, 0.4)"),
    Job("sample_size", "jf.sample_size(jf.ttest, effect=0.4)", "SciPy", "least_n(0.4)"),
    Job("risk", "jf.risk(likelihoods.Binomial(3, 11), priors.Beta(2, 2)).bayes_risk", "SciPy",
        "bayes_risk(11, 2, 2)"),
    Job("empirical_bayes", "jf.empirical_bayes(hits()).mean()", "SciPy", "shrink(d.k * 2, 30)"),
    Job("read", "jf.read(path)", "pandas", "pd.read_csv(path)"),
    Job("plot", "test().plot(Figure().subplots()).figure.savefig(path + '.png')", "matplotlib",
        "figure(path + '.png')"),
    Job("report", "test().report(path + '.html')", "matplotlib",
        "[figure(path + '.svg') for _ in range(2)]"),
]  # fmt: skip

PYTHON_PEERS = """
from baselines import *
path = given["path"]
d = pd.read_csv(path)
jobs = [compile(job, "job", "eval") for job in given["jobs"]]
answer([seconds(lambda: eval(job, globals()), given["budget"]) for job in jobs])
"""
R_READ = "d <- read.csv(given$path, stringsAsFactors = TRUE)\n"
R_PEERS = """
time <- function(job) seconds(function() eval(parse(text = job)), if (nrow(d) > 1000) 1 else 3)
answer(I(suppressMessages(unname(sapply(given$jobs, time)))))
"""


def table(rows):
    rng = np.random.default_rng(rows)
    x, z, w, noise = rng.normal(size=(4, rows))
    return {
        "x": x,
        "y": 0.1 + (x + z) * 3 / rows**0.5 + noise,
        "z": z,
        "w": w,
        "g": rng.choice(["a", "b"], rows),
        "h": rng.choice(["low", "middle", "high"], rows),
        "hit": rng.binomial(1, 0.5, rows),
        "k": rng.poisson(3, rows),
        "unit": np.arange(rows) % round(rows**0.5),
    }


def peer_times(jobs, path):
    in_r_, others = ([j for j in jobs if (j.peer == "R") == is_r] for is_r in (True, False))
    times = in_python(PYTHON_PEERS, jobs=[j.theirs for j in others], path=path, budget=BUDGET)
    times += in_r(R_READ + R_PEERS, jobs=[j.theirs for j in in_r_], path=path)
    return dict(zip(others + in_r_, times, strict=True))


def our_time(job, scope):
    code = compile(job.ours, job.name, "eval")
    eval(code, scope)  # Modules load on first use.
    return seconds(lambda: eval(code, scope), BUDGET)


def process_times(job, path):
    name, *options = job.command.split()
    script = f"suppressMessages(library(BayesFactor)); given <- list(path = {path!r}); {R_READ}"
    commands = (
        [sys.executable, "-m", "jeffreys", name, path, *options],
        [peer("Rscript"), "-e", script + job.r_command],
    )
    return [process(*command, budget=1.2) for command in commands]


def cell(ours, theirs):
    ratio = theirs / ours
    shown = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"
    return f"{duration(ours)}, " + (shown if ratio >= 2 else f"**{shown}**")


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def on_tables(size, columns, path):
    print(f"\n### On a {size} table ({len(columns['x']):,} rows)\n")
    print_row("job", "peer", "arrays", "pandas", "Polars", "command, against Rscript")
    print_row(*["---"] * 6)
    theirs, frames = (
        peer_times(ON_TABLES, path),
        (columns, pd.DataFrame(columns), pl.DataFrame(columns)),
    )
    for job in ON_TABLES:
        cells = [cell(our_time(job, {"jf": jf, "d": d}), theirs[job]) for d in frames]
        command = cell(*process_times(job, path)) if job.command else ""
        print_row(job.name, f"{job.peer}, {duration(theirs[job])}", *cells, command)


def members(columns, path):
    print("\n### Other functions, and the members of results\n")
    print_row("job", "peer", "jeffreys")
    print_row(*["---"] * 3)
    theirs, scope = peer_times(MEMBERS, path), {"jf": jf, "np": np, "d": columns, "path": path}
    exec(OUR_RESULTS, scope)
    for job in MEMBERS:
        ours = cell(our_time(job, scope), theirs[job])
        print_row(job.name, f"{job.peer}, {duration(theirs[job])}", ours)


def main():
    matplotlib.use("agg")
    wanted = sys.argv[1:] or [*SIZES, "members"]
    with tempfile.TemporaryDirectory() as folder:
        for part in wanted:
            columns, path = table(SIZES.get(part, SIZES["small"])), str(Path(folder) / "table.csv")
            pd.DataFrame(columns).to_csv(path, index=False)
            if part == "members":
                members(columns, path)
            else:
                on_tables(part, columns, path)


if __name__ == "__main__":
    main()
