"""Which factors matter? The options of an ANOVA, and a one-way ANOVA from its F statistic.

With n rows in each of k groups, the effects' prior is Zellner's with g′ = n g, so the
test of F is the g-mixture kernel, at 1 − R² = 1 / (1 + F (k − 1) / (k (n − 1))) and b = n r²/2.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.analyses.anova.plans import PLAN_OPTIONS, plan_for
from jeffreys.data.formula import OTHER_COLUMNS, parse_formula, quote
from jeffreys.data.frames import Frame
from jeffreys.data.reshaping import to_long
from jeffreys.distributions.base import parameter_value
from jeffreys.evidence.factor import BayesFactor
from jeffreys.linear import scales
from jeffreys.linear.anova import anova
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import as_floats, common_shape, counts, require, require_one_order
from jeffreys.pipeline import formula_input
from jeffreys.pipeline.analysis import InvalidCases, Names, Provenance
from jeffreys.pipeline.from_fit import FromFit
from jeffreys.pipeline.running import run
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import CHECKS, EFFECTS, POST_HOC, PREDICT
from jeffreys.spec.options import RNG, WITH_FILE, Bounds, Kind, Option, statistic
from jeffreys.spec.planned_tests import OF_MEANS
from jeffreys.spec.registry import Spec, Topic, register
from jeffreys.spec.table_file import TableFile
from jeffreys.text import Message, literature, tr

_SCALES = Bounds(scales.SMALLEST_SCALE, scales.LARGEST_SCALE, strict=False)
_FIXED_SCALE = Option(
    "fixed_scale",
    Kind.NUMBER,
    tr("The prior scale of the fixed effects."),
    default=scales.DEFAULT_FIXED_SCALE,
    bounds=_SCALES,
)
_MODEL = (
    Option("subject", Kind.COLUMN, tr("The subjects, for repeated measures."), needs=WITH_FILE),
    Option(
        "within",
        Kind.COLUMNS,
        tr("Factors that vary within subjects. In wide form, their new names."),
        needs=("subject", "wide"),
        among="variables",
    ),
    Option(
        "between",
        Kind.COLUMNS,
        tr("Factors that are constant within each subject."),
        needs=("subject", "wide"),
        among="variables",
    ),
    Option(
        "covariates",
        Kind.COLUMNS,
        tr("Columns that are numbers, not factors."),
        needs=WITH_FILE,
        among="variables",
    ),
    Option("random", Kind.COLUMNS, tr("Random factors."), needs=WITH_FILE),
    replace(formula_input.MODEL_PRIOR, default="uniform", rare=True),
    formula_input.KEEP,
    Option(
        "random_slopes",
        Kind.FLAG,
        tr("Give all subjects the same effects."),
        default=True,
        needs=("subject", "wide", "random"),
    ),
    _FIXED_SCALE,
    Option(
        "random_scale",
        Kind.NUMBER,
        tr("The prior scale of the random effects."),
        default=scales.DEFAULT_RANDOM_SCALE,
        bounds=_SCALES,
        needs=("subject", "wide", "random"),
    ),
    Option(
        "covariate_scale",
        Kind.NUMBER,
        tr("The prior scale of the covariates' slopes."),
        default=scales.DEFAULT_SLOPE_SCALE,
        bounds=_SCALES,
        needs=("covariates",),
    ),
    Option(
        "ranks",
        Kind.FLAG,
        tr("Use only the order of the outcome; for one factor between subjects."),
        default=False,
        needs=WITH_FILE,
    ),
    formula_input.RTOL,
    replace(RNG, needs=WITH_FILE),
)


_LABELS = {"n_per_group": tr("n per group"), "groups": tr("groups")}


class FRatio(NamedTuple):
    f: FloatArray
    n_per_group: FloatArray
    groups: FloatArray


class OneWay(FromFit[FRatio]):
    name = "anova_from_stats"
    options = (_FIXED_SCALE,)
    statistic_labels = _LABELS
    references = (literature.ROUDER_2012,)
    width_option = "fixed_scale"

    def __init__(self, fixed_scale: ArrayLike) -> None:
        self.fixed_scale = _FIXED_SCALE.numbers(fixed_scale)

    def invalid_cases(self, statistics: FRatio) -> InvalidCases:
        yield np.isnan(sum(statistics) + self.fixed_scale), tr("F is missing (NaN). Fill it in.")

    def fit(self, statistics: FRatio) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        f, n, groups = statistics
        log_c = -np.log1p(f * ((groups - 1) / (groups * (n - 1))))
        return groups * n - 1, groups - 1, log_c, n

    def title(self) -> Message:
        return tr("Bayesian one-way ANOVA")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        return (tr("the group means differ"), tr("the group means are equal"))

    def prior_description(self) -> Message:
        return tr(
            "standardised effects ~ Cauchy, with r = {r}", r=parameter_value(self.fixed_scale)
        )

    def methods(self) -> Message:
        return tr(
            "The default Bayes factor of a balanced one-way ANOVA (Rouder et al., 2012) "
            "was computed from the F statistic, with {prior}.",
            prior=self.prior_description(),
        )

    def width_name(self) -> Message:
        return scales.FIXED_SCALE_NAME


def anova_from_stats(
    f: ArrayLike,
    n_per_group: ArrayLike,
    groups: ArrayLike,
    *,
    fixed_scale: ArrayLike = scales.DEFAULT_FIXED_SCALE,
) -> BayesFactor:
    """Do the means of equally large groups differ, given their F statistic?

    Parameters
    ----------
    f
        The F statistic of a one-way ANOVA between subjects. Arrays are a batch of separate tests.
    n_per_group, groups
        The rows in each group, and the number of groups.
    fixed_scale
        The scale r of the Cauchy prior on the standardised effects.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of the spread of the standardised effects, √g.
    """
    require_one_order({"f": f, "n_per_group": n_per_group, "groups": groups})
    ratio = as_floats("f", f)[()]
    require("f", ratio, ~(ratio < 0) & (ratio != np.inf), tr("zero or more, and finite"))
    statistics = FRatio(ratio, counts("n_per_group", n_per_group), counts("groups", groups))
    for name, count in zip(statistics._fields[1:], statistics[1:], strict=True):
        require(name, count, count >= 2, tr("at least {n}", n=2))
    analysis = OneWay(fixed_scale)
    common_shape(**statistics._asdict(), fixed_scale=analysis.fixed_scale)
    return run(analysis, statistics, Provenance(anova_from_stats))


def _on_table(file: TableFile, arguments: Arguments) -> Result:
    wide, covariates = arguments.names("wide"), arguments.names("covariates")
    # In wide form, the within factors are no columns of the file. They are made from its header.
    made = (arguments.names("within") or ["condition"]) if wide else []
    if not wide:
        arguments.require(["formula"], tr('after the file, as in "y ~ a * b"'))
    text = arguments.text("formula") or "value ~ " + " * ".join(map(quote, made))
    formula = parse_formula(text, [OTHER_COLUMNS])
    used = formula_input.variables(formula, arguments, "random", "subject")
    labels = [name for name in used if name not in covariates + made]
    numbers = [*(wide or [formula.outcome]), *covariates]
    # Ranks may be ordered categories.
    others = numbers if arguments.get("ranks") else []
    columns = formula_input.load(
        file, text, numbers=[] if others else numbers, labels=labels, others=others
    )
    options = formula_input.with_model_prior(arguments)
    if wide:
        options.pop("within", None)
        if "subject" not in options:
            subject = "subject" + "_" * sum(name.startswith("subject") for name in columns)
            columns[subject] = np.arange(1.0, Frame(columns, wide).rows + 1)
            options["subject"] = subject
        columns = to_long(columns, wide, formula.columns_of(formula.outcome)[0], made)
    factors = [
        name for name in parse_formula(text, list(columns)).variables if name not in covariates
    ]
    formula_input.order_levels(columns, factors, arguments)
    return options.apply(anova, _MODEL, text, columns)


register(
    Spec(
        name="anova",
        title=tr("Analysis of variance"),
        topic=Topic.MEANS,
        also_called=tr("ANOVA, ANCOVA, repeated measures, mixed design, Kruskal-Wallis"),
        question=tr("Which factors matter? Between subjects, within them, or both."),
        function=anova,
        model=_MODEL,
        columns=(
            formula_input.FORMULA,
            Option(
                "wide",
                Kind.COLUMNS,
                tr(
                    "Repeated measures that have a column each. For two factors, name them like "
                    "drug_pre."
                ),
            ),
            formula_input.LEVELS,
        ),
        on_table=_on_table,
        summary=(
            statistic("f", tr("The F of a balanced one-way design.")),
            statistic("n_per_group", tr("The size of each group.")),
            statistic("groups", tr("The number of groups.")),
        ),
        on_summary=anova_from_stats,
        follow_ups=(*EFFECTS, CHECKS, POST_HOC, *OF_MEANS, PREDICT),
        has_robustness=True,
        plan=plan_for,
        plan_options=(*PLAN_OPTIONS, _FIXED_SCALE),
        examples=(
            'anova examples/toothgrowth.csv "len ~ supp * dose" --post-hoc dose',
            'anova examples/co2.csv "uptake ~ Type * conc" --subject Plant',
            'anova examples/genotype.csv "Wt ~ Mother" --ranks',
            'anova examples/toothgrowth.csv "len ~ dose" --hypothesis "0.5 < 1 < 2"',
            'anova examples/toothgrowth.csv "len ~ dose" --contrast dose --weights 1 -2 1',
            'anova examples/toothgrowth.csv "len ~ supp * dose" --marginal-means supp:dose '
            "--simple-effects supp --at dose",
            "anova --f 4.2 --n-per-group 20 --groups 3",
            'robustness anova examples/toothgrowth.csv "len ~ supp * dose" --model "supp + dose"',
            "design anova --effect 0.25 --groups 3 --n 60",
            "sample-size anova --effect 0.25 --between dose=3 --within time=2 --term dose:time",
        ),
    )
)
