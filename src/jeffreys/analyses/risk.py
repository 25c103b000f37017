"""How does a Bayes estimator compare with maximum likelihood, over all possible data?"""

from dataclasses import replace

import numpy as np

from jeffreys.errors import InputError
from jeffreys.pipeline import likelihood_input as inputs
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import Bounds, Kind, Option, names_of
from jeffreys.spec.registry import Spec, Topic, register
from jeffreys.text import tr
from jeffreys.workflows.risk import risk

_KINDS = dict.fromkeys(("trials", "successes", "draws", "population"), Kind.COUNT) | dict.fromkeys(
    ("exposure", "sd", "mean"), Kind.NUMBER
)
_DESIGN = (
    *(replace(one, kind=_KINDS[one.name]) for one in inputs.OBSERVATIONS if one.name in _KINDS),
    Option(
        "n",
        Kind.COUNT,
        tr("exponential, normal, uniform: the sample size."),
        bounds=Bounds(1, 10**7, strict=False),
    ),
)
_MODEL = (
    Option("prior", Kind.PRIOR, tr('The prior, such as "beta(2, 2)".'), required=True),
    Option(
        "loss",
        Kind.LOSS,
        tr(
            'The loss, such as absolute, "linex(2)" or "abs(action - theta)^1.5". By default, '
            "squared."
        ),
    ),
)


def _on_summary(**options: object) -> Result:
    arguments = Arguments(options)
    family = inputs.family_of(arguments)
    if family.name == "multinomial":
        raise InputError(tr("The risk is that of one parameter, and a multinomial has several."))
    # The first argument is the outcome. Its value does not count, since the risk averages over it.
    outcome, *design = family.needed + (("exposure",) if family.name == "poisson" else ())
    known = ("sd", "mean") if family.name == "normal" else ()
    sizes = design or ["n"]
    arguments.refuse(
        (name for name in names_of(_DESIGN) if name not in (*sizes, *known)), family.for_it()
    )
    arguments.require(sizes, family.for_it())
    any_outcome = 0 if design else np.arange(1.0, (arguments.number("n") or 0) + 1)
    likelihood = family.build(**{outcome: any_outcome}, **arguments.among(*design, *known))
    return arguments.apply(risk, _MODEL, likelihood)


register(
    Spec(
        name="risk",
        title=tr("Risk of an estimator"),
        topic=Topic.GENERAL,
        question=tr(
            "How does a Bayes estimator compare with maximum likelihood, over all possible data?"
        ),
        function=risk,
        model=_MODEL,
        summary=(inputs.FAMILY, *_DESIGN),
        on_summary=_on_summary,
        examples=(
            'risk binomial --trials 10 --prior "beta(2, 2)" --loss absolute --plot risk.png',
        ),
    )
)
