"""Which of two priors on a likelihood predicted the data better?"""

from jeffreys.evidence.two_priors import bayes_factor
from jeffreys.pipeline import likelihood_input as inputs
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import EFFECTS
from jeffreys.spec.options import RNG, Kind, Option
from jeffreys.spec.registry import Spec, Topic, register
from jeffreys.spec.table_file import TableFile
from jeffreys.text import join, tr

_MODEL = (
    Option(
        "h1",
        Kind.PRIOR,
        join([tr("The prior under H1."), inputs.PRIOR_NOTATION], " "),
        required=True,
    ),
    Option("h0", Kind.PRIOR, tr("The prior under H0."), required=True),
    inputs.METHOD,
    RNG,
)


def _run(file: TableFile | None, arguments: Arguments) -> Result:
    likelihood, arguments = inputs.one_problem(file, arguments, "h1", "h0")
    return arguments.apply(bayes_factor, _MODEL, likelihood)


register(
    Spec(
        name="factor",
        title=tr("Two hypotheses"),
        topic=Topic.GENERAL,
        question=tr("Which of two hypotheses predicted the data better?"),
        function=bayes_factor,
        model=_MODEL,
        columns=inputs.ONE_PROBLEM_COLUMNS,
        on_table=_run,
        summary=inputs.ONE_PROBLEM_SUMMARY,
        on_summary=lambda **options: _run(None, Arguments(options)),
        follow_ups=EFFECTS,
        has_robustness=True,
        examples=(
            "factor binomial --successes 57 --trials 100 --h1 0.6 --h0 0.5",
            'factor binomial examples/mtcars.csv --value am --h1 "uniform(0, 0.5)" --h0 0.5',
            'robustness factor normal --x 1.2 0.4 2.1 --sd 1 --h1 "normal(0, 1)" --h0 0',
        ),
    )
)
