"""Follow-up questions to an ANOVA: a contrast of the means, and a hypothesis on their order."""

from dataclasses import replace

from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.factor import BayesFactor
from jeffreys.results import Result, Supplement
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import FollowUp
from jeffreys.spec.options import ALTERNATIVE, WITH_FILE, Kind, Option
from jeffreys.spec.orders import AGAINST
from jeffreys.text import argument, tr


def _supplement(name: str, test: BayesFactor) -> Supplement:
    table = replace(test.tables()[0], title=test.title(), note=test.interpretation())
    return Supplement([table], {name: test.fields()})


def _contrast(result: Result, arguments: Arguments) -> Result:
    assert isinstance(result, Comparison)
    arguments.require(["weights"], tr("with {other}", other=argument("contrast")))
    test = arguments.apply(result.contrast, ["weights", ALTERNATIVE], arguments["contrast"])
    return result.with_supplement(_supplement("contrast", test))


def _hypothesis(result: Result, arguments: Arguments) -> Result:
    assert isinstance(result, Comparison)
    test = arguments.apply(result.hypothesis, [AGAINST], arguments["hypothesis"])
    return result.with_supplement(_supplement("hypothesis", test))


CONTRAST = FollowUp(
    (
        Option(
            "contrast",
            Kind.TEXT,
            tr("Add the test of a contrast of this factor's means."),
            needs=WITH_FILE,
            among="variables",
        ),
        Option(
            "weights",
            Kind.NUMBERS,
            tr("The contrast's weights, in the order of the levels. They sum to zero."),
            needs=("contrast",),
            fewest=2,
        ),
        replace(
            ALTERNATIVE, help=tr("greater says that the contrast is positive."), needs=("contrast",)
        ),
    ),
    _contrast,
)
HYPOTHESIS = FollowUp(
    (
        Option(
            "hypothesis",
            Kind.TEXT,
            tr('Add the test of an order of the means, as in "a = b < c, d".'),
            needs=WITH_FILE,
        ),
        replace(AGAINST, needs=("hypothesis",)),
    ),
    _hypothesis,
)
