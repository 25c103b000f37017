"""Before the study: the probabilities of strong, misleading and inconclusive evidence."""

import numpy as np

from jeffreys.distributions import DistributionLike
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import Seed, seeded_generator
from jeffreys.pipeline.standard_test import Test
from jeffreys.text import argument, tr
from jeffreys.text.code import call_of
from jeffreys.workflows.planning.plan import ExactPlan
from jeffreys.workflows.planning.probabilities import exact_probabilities, simulated_probabilities
from jeffreys.workflows.planning.result import Design
from jeffreys.workflows.planning.setup import effect_distribution, plan_for, whole
from jeffreys.workflows.thresholds import log_threshold

_MOST_LOOKS = 100_000
_MOST_SIMULATIONS = 10**7


def design(
    test: Test,
    *,
    effect: DistributionLike,
    n: int | None = None,
    min_n: int | None = None,
    max_n: int | None = None,
    step: int = 1,
    threshold: float = 10,
    groups: int = 2,
    simulations: int = 10_000,
    rng: Seed = None,
    **options: object,
) -> Design:
    """The probabilities that a study ends with evidence for H1, for H0, or for neither.

    Parameters
    ----------
    test
        `jf.ttest`, `jf.correlation`, `jf.proportion`, `jf.ab_test` or `jf.anova`.
    effect
        The truth to plan for, as a number or a prior: the effect size δ, the correlation, the
        proportion, the log odds ratio, or Cohen's f.
    n
        A fixed size, per group. Its probabilities are computed.
    min_n, max_n, step
        Or a look at every `step`-th n from `min_n` to `max_n`, until the threshold is reached.
        These probabilities are simulated.
    threshold
        The Bayes factor that counts as evidence, for either hypothesis.
    groups
        For a t-test: 2 independent groups, or 1 for one sample or pairs. For a one-way ANOVA:
        its number of groups.
    simulations, rng
        The number of simulated studies, and their seed.
    **options
        The test's own, such as `prior` and `alternative`. An A/B test also needs `control_rate`,
        the control's true rate of success. Any other ANOVA needs its factors with their numbers of
        levels, as in `between={"dose": 3}, within={"time": 2}`, and the `term` to plan for.
    """
    plan = plan_for(test, groups, options)
    distribution, level = effect_distribution(plan, effect), log_threshold(threshold)
    if (n is None) == (max_n is None) or (n is not None and (min_n is not None or step != 1)):
        raise InputError(
            tr(
                "Give either a fixed {n}, or {min_n} and {max_n} (and a {step}) for many looks.",
                **{name: argument(name) for name in ("n", "min_n", "max_n", "step")},
            )
        )
    if n is not None:
        looks = np.array([whole("n", n, plan.least_n, plan.most_n)])
    else:
        first = whole("min_n", plan.least_n if min_n is None else min_n, plan.least_n, plan.most_n)
        last, step = whole("max_n", max_n, first, plan.most_n), whole("step", step, 1, plan.most_n)
        if (last - first) // step >= _MOST_LOOKS:
            raise InputError(
                tr(
                    "A design has at most {most_looks:,} looks. Raise {step}.",
                    step=argument("step"),
                    most_looks=_MOST_LOOKS,
                )
            )
        looks = np.append(np.arange(first, last, step), last)
    studies: int | None = whole("simulations", simulations, 1, _MOST_SIMULATIONS)
    if looks.size == 1 and isinstance(plan, ExactPlan):
        stops, studies = exact_probabilities(plan, distribution, looks, level), None
    else:
        stops = simulated_probabilities(
            plan, distribution, looks, level, int(simulations), seeded_generator(rng)
        )
    sizes = {"n": n, "min_n": min_n, "max_n": max_n, "step": step, "groups": groups}
    code = call_of(
        design,
        test,
        effect=effect,
        **sizes,
        threshold=threshold,
        simulations=simulations,
        rng=rng,
        **options,
    )
    return Design(plan, distribution, float(threshold), looks, stops, studies, code)
