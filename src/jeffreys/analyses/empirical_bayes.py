"""Many parallel rates or means, shrunk towards each other."""

import numpy as np

from jeffreys.pipeline import likelihood_input as inputs
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import column
from jeffreys.spec.registry import Spec, register
from jeffreys.spec.table_file import TableFile, row_names
from jeffreys.text import tr
from jeffreys.workflows.empirical_bayes import empirical_bayes


def _run(file: TableFile | None, arguments: Arguments) -> Result:
    family, labels = inputs.family_of(arguments), None
    values, columns = inputs.observations(file, arguments, arguments.names("label"))
    if file:
        kept, label = inputs.keep_complete(file, values), arguments.text("label")
        names = row_names(columns, label) if label else [str(row + 1) for row in range(len(kept))]
        labels = [names[row] for row in np.flatnonzero(kept)]
    # Totals are a batch as they are. The other likelihoods would pool their values.
    each_alone = {} if family.totals or family.name == "multinomial" else {"axis": ()}
    return empirical_bayes(family.build(**values, **each_alone), labels=labels)


register(
    Spec(
        name="empirical_bayes",
        title=tr("Empirical Bayes"),
        question=tr(
            "What are many parallel rates or means, if they are shrunk towards each other?"
        ),
        function=empirical_bayes,
        columns=(*inputs.COLUMNS, column("label", tr("The rows' names."))),
        on_table=_run,
        summary=(inputs.FAMILY, *inputs.OBSERVATIONS),
        on_summary=lambda **options: _run(None, Arguments(options)),
        examples=(
            "empirical-bayes binomial --successes 18 12 30 7 22 --trials 45 45 60 50 45",
            "empirical-bayes normal --x 28 8 -3 7 -1 --sd 5 4 6 5 3 --out shrunk.csv",
            "empirical-bayes poisson examples/mtcars.csv --counts hp",
        ),
    )
)
