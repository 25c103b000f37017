"""Which action should be taken, and should more data be collected first?"""

from dataclasses import replace

from jeffreys.analyses.estimate import MODEL, posterior_of
from jeffreys.inference.dispatch import posterior
from jeffreys.pipeline import likelihood_input as inputs
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.decisions import ACTION_LOSS, decision_of
from jeffreys.spec.follow_ups import SAMPLE_VALUES
from jeffreys.spec.registry import Spec, Topic, register
from jeffreys.spec.table_file import TableFile
from jeffreys.text import tr

_ACTIONS = replace(ACTION_LOSS, required=True)


def _run(file: TableFile | None, arguments: Arguments) -> Result:
    return decision_of(posterior_of(file, arguments), arguments)


register(
    Spec(
        name="decide",
        title=tr("Decision"),
        topic=Topic.GENERAL,
        question=tr(
            "Which action should be taken, and should more data be collected first?",
        ),
        function=posterior,
        model=MODEL,
        columns=(*inputs.ONE_PROBLEM_COLUMNS, _ACTIONS),
        on_table=_run,
        summary=(*inputs.ONE_PROBLEM_SUMMARY, _ACTIONS),
        on_summary=lambda **options: _run(None, Arguments(options)),
        follow_ups=(SAMPLE_VALUES,),
        examples=(
            'decide poisson --counts 3 5 4 --prior "gamma(2, 1)" --action-loss "keep = 2 * rate" '
            '--action-loss "replace = 6.5" --further-sample 3',
            'decide binomial examples/mtcars.csv --value am --prior "beta(1, 1)" '
            '--action-loss "launch = 1000 * (0.35 - p)" --action-loss "stop = 0" --sample-cost 0.2',
        ),
    )
)
