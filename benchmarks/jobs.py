"""The jobs of `everything.py` and `command_line.py`, and the tables that they run on.

A job is an expression of ours, and one for each peer. They see the table `d`, the table of studies
`s`, and `path`, the CSV file of `d`. Where no tool does the job, the peer is what a user would
write, in `baselines/`. Those that sample are far less accurate than we are, and R's `step` only
maximises likelihoods, but each counts as a peer. A job without a peer is only timed.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Job(NamedTuple):
    """In `command`, FILE and STUDIES stand for the two CSV files."""

    name: str
    ours: str
    peers: dict[str, str]
    command: str = ""


# What each peer loads. BayesFactor and R run in R.
IMPORTS = {
    "pingouin": "from baselines.loops import *",
    "SciPy": "from baselines.integrals import *",
    "NumPy": "from baselines.samplers import *",
    "pandas": "",
    "matplotlib": "from baselines.figures import *",
    "bayesian-testing": "from baselines.arms import *",
    "BayesFactor": "suppressMessages(library(BayesFactor))",
    "R": "",
}
IN_R = ("BayesFactor", "R")
OUR_SETUP = """
import numpy as np
import jeffreys as jf
from jeffreys import likelihoods, losses, priors
two = lambda test, **options: jf.on_frame(test, d, value='y', group='g', **options)
test = lambda: jf.ttest_from_stats(2.2, 31, 28)
rate = lambda: jf.posterior(likelihoods.Poisson([3, 5, 4]), priors.LogNormal(0, 1))
urn = lambda: jf.posterior(likelihoods.Binomial(3, 11), priors.Beta(2, 2))
trial = lambda: jf.posterior(likelihoods.Binomial(7, 20), priors.Beta(1, 1))
launch = lambda: trial().decide({'go': '0.35 - p', 'stop': 0})
arms = lambda: jf.best_arm_from_stats(successes=[9, 14, 11], trials=100)
linear = lambda: jf.regression('y ~ x + z + w', d)
logistic = lambda: jf.regression('hit ~ x + z + w', d, family='binomial')
factorial = lambda: jf.anova('y ~ g * h', d)
meta = lambda **options: jf.meta_analysis(s['effect'], s['se'], **options)
normal = lambda mu, sd: -0.5 * ((1.3 - mu)**2 + (0.4 - mu)**2) / sd**2 - 2 * np.log(sd)
plane = {'mu': priors.Normal(0, 2), 'sd': priors.LogNormal(0, 0.5)}
def study():
    made = jf.Study(path + '.toml')
    made.add(jf.Call('ttest', file=path, value='y', group='g'))
    made.add(jf.Call('correlation', file=path, x='x', y='y'))
    made.add(jf.Call('proportion', file=path, value='hit'))
    made.save()
study()
"""

GROUPS = "*(v.to_numpy() for _, v in d.groupby('g').y)"
RANK_SUMS = "rank_sums(d.y.to_numpy(), pd.factorize(d.g)[0])"
SPEARMAN = "spearman(d.x.to_numpy(), d.y.to_numpy())"
ARMS = "d.groupby('h').hit.agg(['sum', 'count']).to_numpy()"
REGRESSION = "regressionBF(y ~ x + z + w, data = d)"
DRAWS = "posterior(lmBF(y ~ x + z + w, d), iterations = 1e4)"
CELL_DRAWS = "posterior(lmBF(y ~ g * h, data = d), iterations = 1e4)"
GROUP_DRAWS = "posterior(lmBF(y ~ h, data = d), iterations = 1e4)"

# These run on a small and a large table, as arrays and as pandas and Polars frames.
ON_TABLES = [
    Job("ttest", "two(jf.ttest)",
        {"pingouin": f"pg.ttest({GROUPS}, correction=False)",
         "BayesFactor": "ttestBF(formula = y ~ g, data = d)"},
        "ttest FILE --value y --group g"),
    Job("ttest, paired", "jf.ttest(d['x'], d['y'], paired=True)",
        {"pingouin": "pg.ttest(d.x, d.y, paired=True)",
         "BayesFactor": "ttestBF(d$x, d$y, paired = TRUE)"}),
    Job("ttest, unequal variances", "two(jf.ttest, variances='unequal')",
        {"SciPy": f"unequal_variances({GROUPS})"}),
    Job("ttest, t errors", "two(jf.ttest, errors='t')", {"NumPy": f"heavy_tails({GROUPS})"}),
    Job("ttest, checks", "two(jf.ttest).checks().log_bf10",
        {"NumPy": f"unequal_variances({GROUPS}), heavy_tails({GROUPS}), {RANK_SUMS}"}),
    Job("variance_test", "two(jf.variance_test)", {"SciPy": f"variances({GROUPS})"},
        "variance-test FILE --value y --group g"),
    Job("rank_test", "two(jf.rank_test)", {"NumPy": RANK_SUMS},
        "rank-test FILE --value y --group g"),
    Job("rank_test, paired", "jf.rank_test(d['x'], d['y'], paired=True)",
        {"NumPy": "signed_ranks((d.x - d.y).to_numpy())"}),
    Job("correlation", "jf.correlation(d['x'], d['y'])",
        {"pingouin": "pg.corr(d.x, d.y)", "BayesFactor": "correlationBF(d$x, d$y)"},
        "correlation FILE --x x --y y"),
    Job("correlation, Kendall", "jf.correlation(d['x'], d['y'], method='kendall')",
        {"SciPy": "kendall(d.x, d.y)"}),
    Job("correlation, Spearman", "jf.correlation(d['x'], d['y'], method='spearman')",
        {"NumPy": SPEARMAN}),
    Job("correlation, partial", "jf.on_frame(jf.correlation, d, x='x', y='y', given=['z', 'w'])",
        {"pingouin": "partial_correlation(d)"}),
    Job("correlation_matrix", "jf.correlation_matrix(d, columns=list('xyzw'))",
        {"pingouin": "pg.pairwise_corr(d, list('xyzw'))"},
        "correlation-matrix FILE --columns x y z w"),
    Job("proportion", "jf.on_frame(jf.proportion, d, value='hit')",
        {"pingouin": "pg.bayesfactor_binom(int(d.hit.sum()), int(d.hit.count()))",
         "BayesFactor": "proportionBF(sum(d$hit), nrow(d), 0.5)"},
        "proportion FILE --value hit"),
    Job("ab_test", "jf.on_frame(jf.ab_test, d, value='hit', group='g', levels=['a', 'b'])",
        {"SciPy": "ab_test(d.groupby('g').hit.agg(['sum', 'count']).to_numpy())"},
        "ab-test FILE --value hit --group g --levels a b"),
    Job("best_arm", "jf.best_arm(d, value='hit', group='h').probability_best",
        {"bayesian-testing": f"best_arm({ARMS})"}, "best-arm FILE --value hit --group h"),
    Job("contingency", "jf.on_frame(jf.contingency, d, rows='g', columns='h')",
        {"BayesFactor": 'contingencyTableBF(table(d$g, d$h), sampleType = "jointMulti")'},
        "contingency FILE --rows g --columns h"),
    Job("multinomial", "jf.on_frame(jf.multinomial, d, category='h')",
        {"SciPy": "multinomial(d.h.value_counts().to_numpy())"}, "multinomial FILE --category h"),
    Job("multinomial, an order",
        "jf.on_frame(jf.multinomial, d, category='h', order='low < middle < high')",
        {"NumPy": "ordered_shares(d.h.value_counts()[['low', 'middle', 'high']].to_numpy())"}),
    Job("rates", "jf.on_frame(jf.rates, d, count='k', group='g', levels=['a', 'b'])",
        {"SciPy": "rates(d.groupby('g').k.agg(['sum', 'count']).to_numpy())"},
        "rates FILE --count k --group g --levels a b"),
    Job("regression", "linear().best", {"BayesFactor": REGRESSION}, "regression FILE y~x+z+w"),
    Job("regression, a coefficient", "linear().posterior['x'].interval()", {"BayesFactor": DRAWS}),
    Job("regression, predict", "linear().predict(d)", {"BayesFactor": f"colMeans({DRAWS})"}),
    Job("regression, logistic", "logistic().effects()",
        {"NumPy": "generalised(d.hit, d[['x', 'z', 'w']], 'binomial')",
         "R": "step(glm(hit ~ x + z + w, binomial, d), trace = 0)"}),
    Job("regression, Poisson", "jf.regression('k ~ x + z + w', d, family='poisson').effects()",
        {"NumPy": "generalised(d.k, d[['x', 'z', 'w']], 'poisson')",
         "R": "step(glm(k ~ x + z + w, poisson, d), trace = 0)"}),
    Job("log_linear", "jf.log_linear(d, names=['g', 'h']).best",
        {"R": "step(glm(Freq ~ g * h, poisson, data.frame(table(g = d$g, h = d$h))), trace = 0)"},
        "log-linear FILE --names g h"),
    Job("anova", "factorial().best", {"BayesFactor": "anovaBF(y ~ g * h, data = d)"},
        "anova FILE y~g*h"),
    Job("anova, ranks", "jf.anova('y ~ h', d, ranks=True).best",
        {"NumPy": "rank_sums(d.y.to_numpy(), pd.factorize(d.h)[0])"}),
    Job("anova, marginal_means", "factorial().marginal_means('g:h')", {"BayesFactor": CELL_DRAWS}),
    Job("anova, post_hoc", "jf.anova('y ~ h', d).post_hoc('h')",
        {"pingouin": "pg.pairwise_tests(d, dv='y', between='h', correction=False)"}),
    Job("anova, an order", "jf.anova('y ~ h', d).hypothesis('low < middle < high')",
        {"BayesFactor": GROUP_DRAWS}),
    Job("meta_analysis", "meta().effects()",
        {"SciPy": "meta(s.effect, s.se)", "NumPy": "meta_regression(s.effect, s.se)"},
        "meta-analysis STUDIES --effects effect --standard-errors se"),
    Job("meta_analysis, moderators", "meta(moderators={'age': s['age']}).effects()",
        {"NumPy": "meta_regression(s.effect, s.se, s.age)"}),
    Job("meta_analysis, publication bias", "meta(bias='psma').effects()",
        {"NumPy": "publication_bias(s.effect, s.se)"}),
    Job("by_group", "jf.by_group(jf.ttest, d, by='unit', value='y')",
        {"pingouin": "[pg.ttest(v, 0) for _, v in d.groupby('unit').y]"}),
    Job("sequential", "jf.sequential(jf.ttest, d['y'])", {"pingouin": "sequence(d.y.to_numpy())"},
        "sequential ttest FILE --value y"),
    Job("posterior", "jf.posterior(likelihoods.Poisson(d['k']), priors.LogNormal(0, 1)).mean()",
        {"SciPy": "rate_mean(d.k.to_numpy())"},
        "estimate poisson FILE --counts k --prior lognormal(0,1)"),
    Job("bayes_factor",
        "jf.bayes_factor(likelihoods.Normal(d['x'], sd=1), h1=priors.Cauchy(0, 1), h0=0)",
        {"SciPy": "mean_factor(d.x.to_numpy())"},
        "factor normal FILE --value x --sd 1 --h1 cauchy(0,1) --h0 0"),
    Job("empirical_bayes", "jf.empirical_bayes(likelihoods.Binomial(d['score'], 30)).mean()",
        {"SciPy": "shrink(d.score, 30)"},
        "empirical-bayes binomial FILE --successes score --trials items"),
    Job("prepare", "jf.prepare(d, where='x < 1 and k > 0', compute='u = log(k) * y')",
        {"pandas": "d[(d.x < 1) & (d.k > 0)].assign(u=lambda d: np.log(d.k) * d.y)"}),
]  # fmt: skip

# These read the file of a small and of a large table.
ON_FILES = [
    Job("read", "jf.read(path)", {"pandas": "pd.read_csv(path)"}),
    Job("run", "jf.run(jf.Call('ttest', file=path, value='y', group='g'))",
        {"pingouin": "pg.ttest(*(v for _, v in pd.read_csv(path).groupby('g').y))"}),
    Job("Study, add and save", "study()", {}),
    Job("Study, run", "jf.Study(path + '.toml').run()", {"pingouin": "study(pd.read_csv(path))"},
        "run FILE.toml"),
]  # fmt: skip

# These run once, with the small tables.
MEMBERS = [
    Job("ttest_from_stats", "test()",
        {"pingouin": "pg.bayesfactor_ttest(2.2, 31, 28)",
         "BayesFactor": "ttest.tstat(2.2, 31, 28)"},
        "ttest --t 2.2 --n1 31 --n2 28"),
    Job("ttest_from_summary", "jf.ttest_from_summary(5.1, 1.2, 31, 4.4, 1.3, 28)",
        {"pingouin": "pg.bayesfactor_ttest("
                     "stats.ttest_ind_from_stats(5.1, 1.2, 31, 4.4, 1.3, 28)[0], 31, 28)"}),
    Job("correlation_from_stats", "jf.correlation_from_stats(0.31, 47)",
        {"pingouin": "pg.bayesfactor_pearson(0.31, 47)"}),
    Job("variance_test_from_stats", "jf.variance_test_from_stats(2.1, 40, 1.4, 43)",
        {"SciPy": "variances(d.x[:40], d.y[40:])"}),
    Job("regression_from_stats", "jf.regression_from_stats(0.2, 61, 3)",
        {"BayesFactor": "linearReg.R2stat(61, 3, 0.2)"}),
    Job("anova_from_stats", "jf.anova_from_stats(3.1, 17, 4)",
        {"BayesFactor": "oneWayAOV.Fstat(3.1, 17, 4)"}),
    Job("effect_sizes", "jf.effect_sizes(r=[0.21, 0.29], n=[115, 283])",
        {"pandas": "np.arctanh([0.21, 0.29]), (np.array([115, 283]) - 3) ** -0.5"}),
    Job("best_arm_from_stats", "arms().probability_best",
        {"bayesian-testing": "best_arm([[9, 100], [14, 100], [11, 100]])"}),
    Job("best_arm, two arms", "jf.best_arm_from_stats(successes=[9, 14], trials=100)",
        {"SciPy": "stats.beta(15, 87).expect(stats.beta(10, 92).cdf)"}),
    Job("best_arm, lift_interval", "arms().lift_interval",
        {"NumPy": "np.quantile((p := rng.beta([10, 15, 12], [92, 87, 90], (100_000, 3)))[:, 1:]"
                  " / p[:, :1], [0.025, 0.975], axis=0)"}),
    Job("best_arm, value_of_sample", "arms().value_of_sample(trials=200)",
        {"NumPy": "(rng.binomial(200, rng.beta([10, 15, 12], [92, 87, 90], (100_000, 3)))"
                  " + [10, 15, 12]).max(axis=1).mean() / 302 - 15 / 102"}),
    Job("posterior, conjugate", "urn().interval()", {"SciPy": "stats.beta(5, 10).interval(0.95)"}),
    Job("posterior, two parameters", "jf.posterior(normal, plane).log_evidence",
        {"SciPy": "plane()"}),
    Job("posterior, Laplace", "jf.posterior(normal, plane, method='laplace').log_evidence",
        {"SciPy": "plane()"}),
    Job("compare", "jf.compare({'a': urn(), 'b': urn()}).probability('a')",
        {"SciPy": "special.softmax([stats.betabinom(11, 2, 2).logpmf(3) for _ in 'ab'])"}),
    Job("mean, sd", "(p := rate()).mean(), p.sd()",
        {"SciPy": "(p := Rate()).mean(), p.expect(np.square)"}),
    Job("median, quantile", "rate().quantile([0.1, 0.5])",
        {"SciPy": "[*map(Rate().quantile, [0.1, 0.5])]"}),
    Job("mode", "rate().mode()", {"SciPy": "Rate().mode()"}),
    Job("cdf, pdf, probability", "(p := rate()).cdf(3), p.pdf(3), p.probability(2, 4)",
        {"SciPy": "(p := Rate()).cdf(3), p.pdf(3), p.cdf(4) - p.cdf(2)"}),
    Job("interval", "rate().interval()", {"SciPy": "[*map(Rate().quantile, [0.025, 0.975])]"}),
    Job("interval (hdi), regions", "rate().regions()", {"SciPy": "Rate().shortest()"}),
    Job("expect", "rate().expect(np.log)", {"SciPy": "Rate().expect(np.log)"}),
    Job("estimate", "rate().estimate(losses.Huber(0.5))", {"SciPy": "Rate().huber(0.5)"}),
    Job("decide", "rate().decide({'go': lambda r: 2 * r, 'stop': 6.5})",
        {"SciPy": "(p := Rate()).mean(), p.cdf(3.25), p.expect(lambda r: np.minimum(2 * r, 6.5))"},
        "decide poisson --counts 3 5 4 --prior lognormal(0,1) --action-loss go=2*rate"
        " --action-loss stop=6.5"),
    Job("value_of_sample", "launch().value_of_sample(trials=50)",
        {"SciPy": "value_of_trials(50)"}),
    Job("value_of_sample, no conjugacy",
        "rate().decide({'go': lambda r: 2 * r, 'stop': 6.5}).value_of_sample(exposure=3)",
        {"SciPy": "(p := Rate()), [p.expect(lambda r: (2 * r - 6.5)"
                  " * stats.poisson.pmf(k, 3 * r)) for k in range(11)]"}),
    Job("best_sample_size, sample_plan", "launch().best_sample_size(cost=0.0002)",
        {"SciPy": "best_trials(0.0002)"}),
    Job("sample", "rate().sample(10_000)", {"SciPy": "Rate().sample(10_000)"}),
    Job("update", "rate().update(likelihoods.Poisson([2])).mean()",
        {"SciPy": "Rate(), Rate([3, 5, 4, 2]).mean()"}),
    Job("predictive", "rate().predictive().cdf(5)",
        {"SciPy": "Rate().expect(lambda r: stats.poisson.cdf(5, r))"}),
    Job("a test's posterior", "test().posterior.interval()",
        {"BayesFactor":
         "quantile(posterior(ttestBF(d$y), iterations = 1e4)[, 'delta'], c(0.025, 0.975))"}),
    Job("a replication", "jf.ttest_from_stats(1.2, 80, 80, prior=test().posterior)",
        {"SciPy": "replication(2.2, 31, 28, 1.2, 80, 80)"},
        "replication ttest --original-t 2.2 --original-n1 31 --original-n2 28"
        " --t 1.2 --n1 80 --n2 80"),
    Job("robustness", "test().robustness()",
        {"pingouin": "[pg.bayesfactor_ttest(2.2, 31, 28, r=r) for r in np.geomspace(0.01, 5, 65)]"},
        "robustness ttest --t 2.2 --n1 31 --n2 28"),
    Job("describe, summary, to_dict, to_frame",
        "(r := test()).describe(), r.summary(), r.to_dict(), r.to_frame()",
        {"pingouin": "str(pg.ttest(d.x, d.y))"}),
    Job("correlation, checks", "jf.correlation(d['x'], d['y']).checks().log_bf10",
        {"NumPy": f"kendall(d.x, d.y), {SPEARMAN}"}),
    Job("models, effects", "(c := linear()).models(), c.effects()",
        {"BayesFactor": f"as.data.frame(as.BFprobability(newPriorOdds(b <- {REGRESSION}) * b))"}),
    Job("predict_interval", "logistic().predict_interval(d)", {}),
    Job("regression, robustness", "linear().robustness()",
        {"BayesFactor": "sapply(1:65 / 30, function(r) linearReg.R2stat(83, 3, 0.2, r)$bf)"}),
    Job("ratios", "logistic().ratios()", {}),
    Job("anova, repeated measures",
        "jf.anova('y ~ h', d, subject='unit', random_slopes=False).best",
        {"BayesFactor":
         "anovaBF(y ~ h + unit, transform(d, unit = factor(unit)), whichRandom = 'unit')"}),
    Job("anova, an effect", "factorial().posterior['g[a]'].interval()",
        {"BayesFactor": CELL_DRAWS}),
    Job("contrast", "jf.anova('y ~ h', d).contrast('h', [1, -2, 1])", {"BayesFactor": GROUP_DRAWS}),
    Job("simple_effects", "factorial().simple_effects('g', at='h')", {"BayesFactor": CELL_DRAWS}),
    Job("explained_variance", "factorial().explained_variance().interval()",
        {"BayesFactor": CELL_DRAWS}),
    Job("meta_analysis, estimates",
        "(m := meta()).posterior['mu'].interval(), m.prediction_interval, m.study_effects", {}),
    Job("design", "jf.design(jf.ttest, effect=0.4, n=70)", {"pingouin": "design(70, 0.4, 10)"},
        "design ttest --effect 0.4 --n 70"),
    Job("design, with evidence for H0", "jf.design(jf.ttest, effect=0.2, n=310, threshold=6)",
        {"pingouin": "design(310, 0.2, 6)"}),
    Job("design, sequential", "jf.design(jf.ttest, effect=0.4, min_n=10, max_n=90, groups=1)",
        {"pingouin": "sequential_design(0.4, 10, 90)"}),
    Job("sample_size", "jf.sample_size(jf.ttest, effect=0.4)", {"pingouin": "least_n(0.4)"},
        "sample-size ttest --effect 0.4"),
    Job("risk", "jf.risk(likelihoods.Binomial(3, 11), priors.Beta(2, 2)).bayes_risk",
        {"SciPy": "bayes_risk(11, 2, 2)"}, "risk binomial --trials 11 --prior beta(2,2)"),
    Job("risk, curve",
        "jf.risk(likelihoods.Binomial(3, 11), priors.Beta(2, 2)).curve(np.linspace(0, 1, 21))",
        {"SciPy": "risk_curve(11, 2, 2, np.linspace(0, 1, 21))"}),
    Job("plot, save_plot", "test().save_plot(path + '.png')",
        {"matplotlib": "figure(path + '.png')"}, "ttest --t 2.2 --n1 31 --n2 28 --plot FILE.png"),
    *(
        Job(f"report, {name}", f"test().report(path + '.{ending}')",
            {"matplotlib": f"[figure(path + '.{picture}') for _ in range(2)]"},
            f"ttest --t 2.2 --n1 31 --n2 28 --report FILE.{ending}")
        for name, ending, picture in [("HTML", "html", "svg"), ("Word", "docx", "png"),
                                      ("LaTeX", "tex", "pdf"), ("Markdown", "md", "png")]
    ),
]  # fmt: skip
SIZES = {"small": 83, "large": 200_003}


def tables(rows: int) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """`d` with so many rows, and `s` with the square root of that."""
    rng, root = np.random.default_rng(rows), round(rows**0.5)
    x, z, w, noise = rng.normal(size=(4, rows))
    d = {
        "x": x,
        "y": 0.1 + (x + z) * 3 / rows**0.5 + noise,
        "z": z,
        "w": w,
        "g": rng.choice(["a", "b"], rows),
        "h": rng.choice(["low", "middle", "high"], rows),
        "hit": rng.binomial(1, 0.5, rows),
        "k": rng.poisson(3, rows),
        "unit": np.arange(rows) % root,
        "score": rng.binomial(30, rng.beta(4, 9, rows)),
        "items": np.full(rows, 30),
    }
    se = rng.uniform(0.08, 0.35, root)
    return d, {"effect": rng.normal(0.2, np.hypot(se, 0.15)), "se": se, "age": x[:root]}


def write(rows: int, folder: str) -> dict[str, str]:
    """The paths of both tables as CSV files."""
    paths = {name: str(Path(folder) / f"{name}-{rows}.csv") for name in ("path", "studies")}
    for columns, path in zip(tables(rows), paths.values(), strict=True):
        pd.DataFrame(columns).to_csv(path, index=False)
    return paths
