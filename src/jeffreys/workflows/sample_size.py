"""The least n that gives a study a wanted probability of evidence for H1, or for H0."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys.distributions import Distribution, DistributionLike
from jeffreys.errors import InputError, require_choice
from jeffreys.numerics.arrays import FloatArray, floats
from jeffreys.numerics.checks import as_scalar, fraction
from jeffreys.pipeline.standard_test import Test
from jeffreys.text import Message, argument, tr
from jeffreys.text.code import call_of
from jeffreys.workflows.planning.critical import critical
from jeffreys.workflows.planning.plan import ExactPlan
from jeffreys.workflows.planning.probabilities import (
    H0,
    H1,
    exact_probabilities,
    probability_of_evidence,
)
from jeffreys.workflows.planning.result import Design
from jeffreys.workflows.planning.setup import effect_distribution, plan_for
from jeffreys.workflows.thresholds import log_threshold


def sample_size(
    test: Test,
    *,
    effect: DistributionLike,
    power: float = 0.8,
    threshold: float = 10,
    groups: int = 2,
    favours: Literal["H1", "H0"] = "H1",
    **options: object,
) -> int:
    """The least fixed n per group at which BF10 reaches `threshold` with probability `power`.

    With `favours="H0"` it is BF01 that must reach it, as a rule under `effect=0`. The other
    arguments are those of `jf.design`. A power that no n can reach is an `InputError`.
    """
    plan, distribution = _exact_plan(test, effect, groups, options)
    return _least_n(plan, distribution, log_threshold(threshold), power, favours)


def smallest_design(
    test: Test,
    *,
    effect: DistributionLike,
    power: float = 0.8,
    threshold: float = 10,
    groups: int = 2,
    favours: Literal["H1", "H0"] = "H1",
    **options: object,
) -> Design:
    """The design at the n that `sample_size` finds."""
    plan, distribution = _exact_plan(test, effect, groups, options)
    level = log_threshold(threshold)
    looks = np.array([_least_n(plan, distribution, level, power, favours)])
    stops = exact_probabilities(plan, distribution, looks, level)
    call = call_of(
        sample_size,
        test,
        effect=effect,
        power=power,
        threshold=threshold,
        groups=groups,
        favours=favours,
        **options,
    )
    return Design(
        plan, distribution, float(threshold), looks, stops, None, call, float(power), favours
    )


def _exact_plan(
    test: Test, effect: DistributionLike, groups: int, options: dict[str, object]
) -> tuple[ExactPlan, Distribution]:
    plan = plan_for(test, groups, options)
    if not isinstance(plan, ExactPlan):
        raise InputError(
            tr(
                "This test's power can only be simulated, so it has no exact least n. Try some n "
                "with design, starting from the sample size of Pearson's correlation."
            )
        )
    return plan, effect_distribution(plan, effect)


def _least_n(
    plan: ExactPlan, distribution: Distribution, level: float, power: float, favours: str
) -> int:
    require_choice("favours", favours, ("H1", "H0"))
    levels, side = ([level], H1) if favours == "H1" else ([level, -level], H0)
    power = as_scalar("power", fraction("power", power))
    known: dict[int, float] = {}

    def powers(sizes: ArrayLike) -> FloatArray:
        table = critical(plan, sizes, *levels)
        return floats(probability_of_evidence(plan, distribution, table, side).sum(axis=0))

    def power_at(n: int, *likely: int) -> float:
        """Where a size costs little beside the call, those `likely` to come next go with it."""
        if n not in known:
            cheap = not (distribution.has_density or plan.ripple(n))
            sizes = [n, *(m for m in likely if cheap and plan.least_n <= m <= plan.most_n)]
            known.update(zip(sizes, powers(sizes).tolist(), strict=True))
        return known[n]

    # As n grows, the power tends to P(the hypothesis is true). Any more is misleading evidence.
    low, high = plan.null()
    direction = getattr(plan.analysis, "alternative", "two-sided")
    of_h1 = float(distribution.sf(high)) * (direction != "less")
    of_h1 += float(distribution.cdf(np.nextafter(low, -np.inf))) * (direction != "greater")
    limit = of_h1 if side == H1 else max(1 - of_h1, 0.0)
    if limit < power:
        raise InputError(
            tr(
                "No n reaches a power of {power:g}: {hypothesis} is true with probability "
                "{limit:.3g} under this effect, and any more would be misleading evidence. Check "
                "{effect}, the hypotheses and {favours}, or ask for less power.",
                power=power,
                hypothesis=Message(favours),
                limit=limit,
                effect=argument("effect"),
                favours=argument("favours"),
            )
        )
    short, n = plan.least_n - 1, plan.least_n
    while power_at(n, 8 * n, 64 * n, 512 * n) < power:
        if n == plan.most_n:
            raise InputError(
                tr(
                    "No n reaches a power of {power:g}: even n = {n:,} gives only {most:.3g}. "
                    "Check {effect} and the hypotheses, or ask for less power or a lower "
                    "{threshold}.",
                    power=power,
                    n=n,
                    most=power_at(n),
                    effect=argument("effect"),
                    threshold=argument("threshold"),
                )
            )
        short, n = n, min(8 * n, plan.most_n)
    n = _crossing(power_at, power, short, n)
    # Counts are whole, so their power does not rise steadily, and a smaller n may have it too.
    while (earlier := np.arange(max(n - plan.ripple(n), plan.least_n), n)).size:
        enough = powers(earlier) >= power
        if not enough.any():
            break
        n = int(earlier[enough.argmax()])
    return n


def _crossing(power_at: Callable[..., float], power: float, short: int, enough: int) -> int:
    """An n with the power, where n − 1 lacks it. The probit of power is near linear in √n."""

    def gap(n: int) -> float:
        return float(special.ndtri(np.clip(power_at(n), 1e-9, 1 - 1e-9)) - special.ndtri(power))

    tried = [short, enough]
    while enough - short > 1:
        (a, b), n = tried[-2:], (short + enough) // 2
        # Secant steps; every fourth one halves, in case they stall.
        if len(tried) % 4 != 1 and gap(a) != gap(b):
            root = math.sqrt(b) - gap(b) * (math.sqrt(b) - math.sqrt(a)) / (gap(b) - gap(a))
            if short - 1 <= root**2 <= enough + 1:
                n = min(max(math.ceil(root**2), short + 1), enough - 1)
        reached = power_at(n, *range(n - 4, n), *range(n + 1, n + 5)) >= power
        short, enough = (short, n) if reached else (n, enough)
        tried.append(n)
    return enough
