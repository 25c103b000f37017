"""What is the parameter? The posterior of a likelihood, and its Bayes estimate."""

from jeffreys.inference.dispatch import posterior
from jeffreys.pipeline import likelihood_input as inputs
from jeffreys.posteriors.base import Posterior
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import ESTIMATES, SAMPLE_VALUES_OF_CHOICE
from jeffreys.spec.options import RNG, Kind, Option
from jeffreys.spec.registry import Spec, Topic, register
from jeffreys.spec.table_file import TableFile
from jeffreys.text import join, tr

MODEL = (
    Option(
        "prior", Kind.PRIOR, join([tr("The prior."), inputs.PRIOR_NOTATION], " "), required=True
    ),
    inputs.METHOD,
    RNG,
)


def posterior_of(file: TableFile | None, arguments: Arguments) -> Posterior:
    likelihood, arguments = inputs.one_problem(file, arguments, "prior")
    return arguments.apply(posterior, MODEL, likelihood)


register(
    Spec(
        name="estimate",
        title=tr("Bayes estimate"),
        topic=Topic.GENERAL,
        question=tr("What is the parameter? Its posterior, and the Bayes estimate under a loss."),
        function=posterior,
        model=MODEL,
        columns=inputs.ONE_PROBLEM_COLUMNS,
        on_table=posterior_of,
        summary=inputs.ONE_PROBLEM_SUMMARY,
        on_summary=lambda **options: posterior_of(None, Arguments(options)),
        follow_ups=(*ESTIMATES, SAMPLE_VALUES_OF_CHOICE),
        examples=(
            'estimate binomial --successes 1 --trials 6 --prior "beta(1, 1)" --loss "linex(2)"',
            'estimate poisson --counts 3 5 4 --prior "gamma(2, 1)"',
            "estimate normal examples/sleep.csv --value extra --prior jeffreys",
            'estimate custom examples/sleep.csv --log-likelihood "student_t_lpdf(extra, 4, mu, 2)" '
            '--prior "normal(0, 5)" --loss "abs(action - mu)^1.5"',
        ),
    )
)
