"""Meta-analysis, averaged over fixed and random effects, moderators and publication bias."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from numpy.typing import ArrayLike

from jeffreys.analyses.meta_analysis.analysis import MetaAnalysis
from jeffreys.analyses.meta_analysis.ensemble import Ensemble
from jeffreys.analyses.meta_analysis.family import Pooling
from jeffreys.analyses.meta_analysis.reported import ROLES, columns_of, form_of
from jeffreys.analyses.meta_analysis.sample import complete_sample, read_design
from jeffreys.analyses.meta_analysis.settings import OPTIONS, Settings
from jeffreys.data.frames import DataFrameLike
from jeffreys.distributions import DistributionLike
from jeffreys.evidence.comparison import Comparison
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.numerics.checks import require_one_order
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import CHECKS, EFFECTS
from jeffreys.spec.options import Kind, Option
from jeffreys.spec.registry import register
from jeffreys.spec.table_file import TableFile, numbers_of, row_names
from jeffreys.text import tr
from jeffreys.text.code import call_of


def meta_analysis(
    effects: ArrayLike | None = None,
    standard_errors: ArrayLike | None = None,
    *,
    bias: Literal["psma"] | None = None,
    direction: Literal["positive", "negative"] | None = None,
    measure: Literal["d", "z", "log-odds"] | None = None,
    moderators: DataFrameLike | None = None,
    cluster: ArrayLike | None = None,
    prior: DistributionLike | None = None,
    heterogeneity: DistributionLike | None = None,
    slope_scale: float | None = None,
    alternative: Alternative = "two-sided",
    labels: Iterable[object] | None = None,
    variances: ArrayLike | None = None,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    confidence: float = 0.95,
    t: ArrayLike | None = None,
    mean1: ArrayLike | None = None,
    sd1: ArrayLike | None = None,
    n1: ArrayLike | None = None,
    mean2: ArrayLike | None = None,
    sd2: ArrayLike | None = None,
    n2: ArrayLike | None = None,
    r: ArrayLike | None = None,
    n: ArrayLike | None = None,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    control_successes: ArrayLike | None = None,
    control_trials: ArrayLike | None = None,
) -> Comparison:
    """Taken together, do these studies show an effect, and do they differ?

    Parameters
    ----------
    effects, standard_errors
        Each study's estimate and its standard error. A study that lacks any value is left out.
    bias
        `"psma"` also averages over six selection models, PET and PEESE (Bartoš et al., 2023).
    direction
        The sign of the effects that publication favours. By default it is positive, but it must be
        given where the median effect is clearly negative.
    measure
        The effects are standardised mean differences, Fisher's z or log odds ratios. This scales
        the default priors, which are given below for the first, and says how p-values arise.
    moderators
        A dict or a frame with a column of numbers or of labels for each moderator.
    cluster
        A label for each effect. Effects with one label, as from one study, are correlated.
    prior
        Of the mean effect μ. By default Cauchy(0, √2/2), or Normal(0, 1) with `bias`.
    heterogeneity
        The prior of τ, the standard deviation of the true effects between studies.
        By default InverseGamma(1, 0.15).
    slope_scale
        The standard deviation of the normal prior of each moderator's slope. By default 0.25.
    alternative
        `"greater"` or `"less"` truncates the prior of μ at zero.
    labels
        The studies' names, for the forest plot.
    variances, lower, upper, confidence
        In place of `standard_errors`: their squares, or confidence intervals with their level.
    t, n1, n2
        In place of `effects`: t values of one or two groups, which enter by their exact
        likelihood. With `bias`, `moderators` or `cluster`, they become Hedges' g.
    mean1, sd1, mean2, sd2, r, n, successes, trials, control_successes, control_trials
        In place of `effects`: the summaries that `effect_sizes` takes.

    Returns
    -------
    Comparison
        Of the models `"fixed H0"`, `"fixed H1"`, `"random H0"` and `"random H1"`, and of others
        such as `"random H1 + age, PET"`. Its terms are `"effect"`, `"heterogeneity"`, `"bias"` and
        the moderators. Its `posterior` has `"mu"`, `"tau"`, the moderators' slopes and, with
        clusters, `"rho"`. It also has `prediction_interval`, `i_squared`, `study_effects` and,
        with `bias`, `selection_weights`.
    """
    given = dict(locals())
    form, options = form_of(given), {one.name: given[one.name] for one in OPTIONS}
    settings, columns = Settings(form, **options), columns_of(form, given)
    require_one_order(
        {name: given[name] for name in (*form.roles, "labels", "moderators", "cluster")}, [0]
    )
    design = read_design(columns.shape[1], labels, moderators, cluster)
    settings.require_no_idle_option(moderators=bool(design.moderators))
    numbers = dict(zip(form.roles, columns, strict=True))
    first = [numbers.pop(role) for role in ("effects", "standard_errors") if role in numbers]
    code = call_of(meta_analysis, *first, **numbers, **options, **design.keywords())
    return Pooling(
        Ensemble(settings, complete_sample(settings, columns, design)), code
    ).comparison()


def _on_table(file: TableFile, arguments: Arguments) -> Result:
    roles = form_of(arguments).roles
    wanted, moderators = arguments.names(*roles), arguments.names("moderators")
    label, cluster = arguments.text("label"), arguments.text("cluster")
    others = [*arguments.names("label"), *moderators]
    columns = file.load(numbers=wanted, labels=arguments.names("cluster"), others=others)
    file.resolve(columns, moderators)
    return arguments.apply(
        meta_analysis,
        OPTIONS,
        **dict(zip(roles, numbers_of(columns, wanted), strict=True)),
        labels=row_names(columns, label) if label else None,
        moderators={name: columns[name] for name in moderators},
        cluster=columns[cluster] if cluster else None,
    )


_HELP = {
    "effects": tr("The studies' estimates."),
    "standard_errors": tr("Their standard errors."),
    "variances": tr("Or their sampling variances."),
    "lower": tr("Or the lower bounds of their confidence intervals."),
    "upper": tr("The upper bounds."),
    "t": tr("In place of estimates: the studies' t values."),
    "n1": tr("The sizes of the first groups, or the numbers of pairs."),
    "n2": tr("The sizes of the second groups."),
    "mean1": tr("In place of estimates: the means of the first groups."),
    "sd1": tr("The standard deviations of the first groups."),
    "mean2": tr("The means of the second groups."),
    "sd2": tr("The standard deviations of the second groups."),
    "r": tr("In place of estimates: the studies' correlations."),
    "n": tr("The sample sizes of the correlations."),
    "successes": tr("In place of estimates: the events in the treated groups."),
    "trials": tr("The sizes of the treated groups."),
    "control_successes": tr("The events in the control groups."),
    "control_trials": tr("The sizes of the control groups."),
}
_LABELS = {"lower": tr("Lower bounds"), "upper": tr("Upper bounds")}
_NUMBERS = tuple(
    Option(role, Kind.NUMBERS, _HELP[role], label=_LABELS.get(role), rare=index > 1)
    for index, role in enumerate(ROLES)
)
_STUDIES = "meta-analysis examples/studies.csv --effects effect --standard-errors se"

register(
    StandardTest(
        name=MetaAnalysis.name,
        title=tr("Meta-analysis"),
        question=tr("Is there an effect across studies, and do they differ?"),
        function=meta_analysis,
        analysis=MetaAnalysis,
        model=OPTIONS,
        columns=(
            *(replace(one, kind=Kind.COLUMN) for one in _NUMBERS),
            Option("label", Kind.COLUMN, tr("The studies' names, for the forest plot.")),
            Option(
                "moderators",
                Kind.COLUMNS,
                tr("Numbers or labels that may explain differences between the studies."),
                label=tr("Moderators"),
            ),
            Option(
                "cluster",
                Kind.COLUMN,
                tr("Labels of the effects that belong together, as those of one study do."),
                excludes=("bias",),
                label=tr("Clusters"),
            ),
        ),
        on_table=_on_table,
        summary=_NUMBERS,
        on_summary=meta_analysis,
        follow_ups=(*EFFECTS, CHECKS),
        examples=(
            "meta-analysis --effects 0.4 0.1 0.35 --standard-errors 0.15 0.2 0.1",
            f"{_STUDIES} --label study",
            f"{_STUDIES} --checks",
            "meta-analysis examples/bem.csv --effects d --standard-errors se --measure d "
            "--bias psma",
            "meta-analysis --t 2.1 0.4 2.8 --n1 40 55 32",
            f"robustness {_STUDIES}",
            f"sequential {_STUDIES}",
        ),
    )
)
