"""From the arguments of a design to its plan and the distribution of its effect."""

from collections.abc import Mapping

import numpy as np

from jeffreys.distributions import Distribution, DistributionLike, as_prior
from jeffreys.errors import InputError
from jeffreys.numerics.checks import as_scalar, counts, require
from jeffreys.pipeline.roles import configure
from jeffreys.pipeline.standard_test import StandardTest, Test, spec_of
from jeffreys.spec import registry
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import WITH_FILE
from jeffreys.text import Message, argument, join, tr
from jeffreys.workflows.planning.plan import Plan

_OWN = ("effect", "threshold", "groups", "power", "favours", "min_n", "max_n", "simulations")


def plan_for(test: Test, groups: int, options: Mapping[str, object]) -> Plan:
    """`options` are the test's own, and those of its plan."""
    spec = _spec_of(test)
    if spec.plan is None:
        raise InputError(tr("A study cannot be planned for {name}.", name=spec.name))
    # Any test takes None for the option of another's plan.
    given = {name: value for name, value in options.items() if value is not None}
    assumed = {one.name: given.pop(one.name, one.default) for one in spec.plan_options}
    for one in spec.plan_options:
        if one.required and assumed[one.name] is None:
            raise InputError(
                tr("{option} must be given. {help}", option=argument(one.name), help=one.help)
            )
    if not isinstance(spec, StandardTest):
        Arguments(given).refuse(given, tr("in a design of this analysis"))
        return spec.plan(groups, **assumed)
    analysis = configure(spec.analysis, given, [*_OWN, *assumed])
    of_data = [one.name for one in spec.model if one.needs == WITH_FILE]
    Arguments(analysis.changed_options()).refuse(of_data, tr("in a design, which has no data"))
    return spec.plan(analysis, whole("groups", groups, 1, 2), **assumed)


def _spec_of(test: Test) -> registry.Spec:
    """A function from outside `analyses`, as the ANOVA's is, has not yet loaded its entry."""
    name = getattr(test, "__name__", None)
    if name in registry.names() and (spec := registry.find(name)).function is test:
        return spec
    return spec_of(test)


def effect_distribution(plan: Plan, effect: DistributionLike) -> Distribution:
    distribution = as_prior(effect, "effect")
    if distribution.shape or not distribution.proper:
        raise InputError(
            tr(
                "{name} must be one number or one proper prior, but is {effect!r}.",
                name=argument("effect"),
                effect=effect,
            )
        )
    require(
        "effect",
        distribution.atoms.values,
        abs(distribution.atoms.values) < 1e50,
        tr("finite (under 1e50)"),
    )
    low, high = plan.effects
    # A correlation of exactly ±1 gives data that no test takes.
    on_edge = low < 0 and np.isin(distribution.atoms.values, plan.effects).any()
    if distribution.low < low or distribution.high > high or on_edge:
        ends = {"low": low, "high": high}
        wrong = tr(
            "{name} is the true {symbol}, which lies between {low:g} and {high:g}, but it is "
            "{effect!r}.",
            name=argument("effect"),
            symbol=plan.symbol,
            effect=effect,
            **ends,
        )
        in_python = f"{low:g}, {high:g}"
        advice = tr("Add .truncate({range}) to it.", range=in_python)
        raise InputError(join([wrong, advice] if distribution.has_density else [wrong], " "))
    return distribution


def whole(name: str, value: object, least: int, most: int) -> int:
    number = as_scalar(name, counts(name, value))
    require(
        name,
        number,
        least <= number <= most,
        tr("from {low} to {high}", low=least, high=Message("{n:,}", n=most)),
    )
    return int(number)
