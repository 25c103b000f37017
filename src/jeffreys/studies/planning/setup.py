"""From the arguments of a design to its plan and the law of its effect."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from jeffreys.analyses.base import analysis_of
from jeffreys.analyses.roles import Test, configure
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import counts, fraction, require, single
from jeffreys.priors import Prior, as_prior
from jeffreys.studies.planning.counts import ABPlan, ProportionPlan
from jeffreys.studies.planning.measurements import KendallPlan, PearsonPlan, TPlan
from jeffreys.studies.planning.plan import Plan

_OWN = ("effect", "threshold", "groups", "power", "min_n", "max_n", "simulations", "control_rate")


def plan_for(
    test: Test, groups: int, control_rate: float | None, options: Mapping[str, Any]
) -> Plan:
    name = analysis_of(test).name
    if name not in ("ttest", "correlation", "proportion", "ab_test"):
        raise InputError(f"Designs are for ttest, correlation, proportion and ab_test, not {name}.")
    analysis: Any = configure(test, options, _OWN)
    groups = whole("groups", groups, 1, 2)
    if name == "ab_test":
        if groups == 1:
            raise InputError("An A/B test has two groups. For one, plan a proportion.")
        if control_rate is None:
            control_rate = special.expit(as_prior(analysis.baseline).quantile(0.5))
        plan: Plan = ABPlan(
            analysis, single("control_rate", fraction("control_rate", control_rate))
        )
    elif control_rate is not None:
        raise InputError(f"control_rate is for ab_test, not for {name}.")
    elif name == "ttest":
        plan = TPlan(analysis, 1 if analysis.paired else groups)
    elif name == "proportion":
        plan = ProportionPlan(analysis)
    else:
        plan = KendallPlan(analysis) if analysis.method == "kendall" else PearsonPlan(analysis)
    return plan


def effect_law(plan: Plan, effect: Any) -> Prior:
    law = as_prior(effect, "effect")
    if law.shape or not law.proper:
        raise InputError(f"effect must be one number or one proper prior, but is {effect!r}.")
    require("effect", law.atoms.values, abs(law.atoms.values) < 1e50, "finite (under 1e50)")
    low, high = plan.effects
    # A correlation of exactly ±1 gives data that no test takes.
    on_edge = low < 0 and np.isin(law.atoms.values, plan.effects).any()
    if law.low < low or law.high > high or on_edge:
        mend = f" Cut it with .truncate({low:g}, {high:g})." if law.has_density else ""
        raise InputError(
            f"effect is the true {plan.symbol}, which lies between {low:g} and {high:g}, but it is "
            f"{effect!r}.{mend}"
        )
    return law


def whole(name: str, value: Any, least: int, most: int) -> int:
    number = single(name, counts(name, value))
    require(name, number, least <= number <= most, f"from {least} to {most:,}")
    return int(number)
