"""Follow-up questions to an ANOVA: its means, their contrasts and orders, and its R²."""

from dataclasses import replace

from jeffreys.evidence.comparison import Comparison
from jeffreys.results import Result, Supplement
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import FollowUp
from jeffreys.spec.options import ALTERNATIVE, WITH_FILE, Kind, Option
from jeffreys.spec.orders import AGAINST
from jeffreys.text import Message, argument, join, tr


def _with_answer(
    result: Result,
    section: str,
    answer: Result,
    fields: dict[str, object],
    title: Message | None = None,
) -> Result:
    first = answer.tables()[0]
    note = join(filter(None, [first.note, answer.interpretation()]), " ")
    table = replace(first, title=title or answer.title(), note=note)
    return result.with_supplement(Supplement([table], fields, section=section, answer=answer))


def _with_one(result: Result, name: str, answer: Result) -> Result:
    return _with_answer(result, name, answer, {name: answer.fields()})


def _marginal_means(result: Result, arguments: Arguments) -> Result:
    assert isinstance(result, Comparison)
    terms = arguments.names("marginal_means")
    means = {
        term: arguments.apply(result.marginal_means, ["level", "model"], term) for term in terms
    }
    fields: dict[str, object] = {"marginal_means": {t: one.fields() for t, one in means.items()}}
    for number, one in enumerate(means.values(), 1):
        result = _with_answer(result, f"marginal_means_{number}", one, fields)
    return result


def _simple_effects(result: Result, arguments: Arguments) -> Result:
    assert isinstance(result, Comparison)
    arguments.require(["at"], tr("with {other}", other=argument("simple_effects")))
    found = arguments.apply(result.simple_effects, ["at", "level"], arguments["simple_effects"])
    return _with_one(result, "simple_effects", found)


def _explained_variance(result: Result, arguments: Arguments) -> Result:
    assert isinstance(result, Comparison)
    found = arguments.apply(result.explained_variance, ["model"])
    fields: dict[str, object] = {"explained_variance": found.fields()}
    return _with_answer(result, "explained_variance", found, fields, tr("Explained variance"))


def _contrast(result: Result, arguments: Arguments) -> Result:
    assert isinstance(result, Comparison)
    arguments.require(["weights"], tr("with {other}", other=argument("contrast")))
    test = arguments.apply(result.contrast, ["weights", ALTERNATIVE], arguments["contrast"])
    return _with_one(result, "contrast", test)


def _hypothesis(result: Result, arguments: Arguments) -> Result:
    assert isinstance(result, Comparison)
    test = arguments.apply(result.hypothesis, ["term", AGAINST], arguments["hypothesis"])
    return _with_one(result, "hypothesis", test)


_MARGINAL_MEANS = FollowUp(
    (
        Option(
            "marginal_means",
            Kind.NAMES,
            tr(
                "Add the means of a factor's levels or of several factors' cells, as in supp:dose.",
            ),
            needs=WITH_FILE,
            label=tr("Marginal means"),
            among="terms",
        ),
        Option(
            "model",
            Kind.TEXT,
            tr(
                "Estimate the means and R² in this model, not averaged over all.",
            ),
            needs=("marginal_means", "explained_variance"),
            rare=True,
        ),
    ),
    _marginal_means,
)
_SIMPLE_EFFECTS = FollowUp(
    (
        Option(
            "simple_effects",
            Kind.TEXT,
            tr(
                "Add the test of this term at each level of another factor.",
            ),
            needs=WITH_FILE,
            label=tr("Simple effects of"),
            among="terms",
        ),
        Option(
            "at",
            Kind.TEXT,
            tr("That other factor; or several, as in a:b."),
            needs=("simple_effects",),
            label=tr("At each level of"),
            among="terms",
        ),
    ),
    _simple_effects,
)
_EXPLAINED_VARIANCE = FollowUp(
    (
        Option(
            "explained_variance",
            Kind.FLAG,
            tr("Add the posterior of R²."),
            default=False,
            needs=WITH_FILE,
            label=tr("Explained variance"),
        ),
    ),
    _explained_variance,
)
_CONTRAST = FollowUp(
    (
        Option(
            "contrast",
            Kind.TEXT,
            tr("Add the test of a contrast of this term's means, as in dose or supp:dose."),
            needs=WITH_FILE,
            among="terms",
        ),
        Option(
            "weights",
            Kind.NUMBERS,
            tr("The contrast's weights, in the order of the levels. They sum to zero."),
            needs=("contrast",),
            fewest=2,
            lists_levels=True,
        ),
        replace(
            ALTERNATIVE, help=tr("greater says that the contrast is positive."), needs=("contrast",)
        ),
    ),
    _contrast,
)
_HYPOTHESIS = FollowUp(
    (
        Option(
            "hypothesis",
            Kind.TEXT,
            tr('Add the test of an order of the means, as in "a = b < c, d".'),
            needs=WITH_FILE,
            lists_levels=True,
        ),
        Option(
            "term",
            Kind.TEXT,
            tr("The factor of that order, if there are several."),
            needs=("hypothesis",),
            label=tr("Factor of the order"),
            among="variables",
        ),
        replace(AGAINST, needs=("hypothesis",)),
    ),
    _hypothesis,
)
OF_MEANS = (_MARGINAL_MEANS, _SIMPLE_EFFECTS, _CONTRAST, _HYPOTHESIS, _EXPLAINED_VARIANCE)
