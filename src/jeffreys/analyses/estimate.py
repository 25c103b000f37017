"""What is the parameter? The posterior of a likelihood, and its Bayes estimate."""

from jeffreys.inference.dispatch import posterior
from jeffreys.pipeline import likelihood_input as inputs
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import ESTIMATES
from jeffreys.spec.options import RNG, Kind, Option
from jeffreys.spec.registry import Spec, register
from jeffreys.spec.table_file import TableFile
from jeffreys.text import join, tr

_MODEL = (
    Option(
        "prior", Kind.PRIOR, join([tr("The prior."), inputs.PRIOR_NOTATION], " "), required=True
    ),
    inputs.METHOD,
    RNG,
)


def _run(file: TableFile | None, arguments: Arguments) -> Result:
    likelihood, arguments = inputs.one_problem(file, arguments, "prior")
    return arguments.apply(posterior, _MODEL, likelihood)


register(
    Spec(
        name="estimate",
        title=tr("Bayes estimate"),
        question=tr("What is the parameter? Its posterior, and the Bayes estimate under a loss."),
        function=posterior,
        model=_MODEL,
        columns=inputs.ONE_PROBLEM_COLUMNS,
        on_table=_run,
        summary=inputs.ONE_PROBLEM_SUMMARY,
        on_summary=lambda **options: _run(None, Arguments(options)),
        follow_ups=ESTIMATES,
        examples=(
            'estimate binomial --successes 1 --trials 6 --prior "beta(1, 1)" --loss "linex(2)"',
            'estimate poisson --counts 3 5 4 --prior "gamma(2, 1)"',
            "estimate normal examples/sleep.csv --value extra --prior jeffreys",
            'estimate custom examples/sleep.csv --log-likelihood "student_t_lpdf(extra, 4, mu, 2)" '
            '--prior "normal(0, 5)" --loss "abs(action - mu)^1.5"',
        ),
    )
)
