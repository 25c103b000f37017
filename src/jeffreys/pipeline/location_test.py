"""What the tests of an effect size δ in one sample, in pairs or between two groups share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.observed import Samples
from jeffreys.data.reshaping import to_long
from jeffreys.distributions import Cauchy, DistributionLike
from jeffreys.distributions.base import parameter_value
from jeffreys.errors import InputError
from jeffreys.evidence.factor import BayesFactor
from jeffreys.kernels.hypotheses import Alternative
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import require_one_order
from jeffreys.pipeline import informed, samples, slips
from jeffreys.pipeline.analysis import Analysis, Layout, Names, NanPolicy, Provenance, Statistics
from jeffreys.pipeline.counting import require_aligned
from jeffreys.pipeline.effect_hypotheses import EffectHypotheses
from jeffreys.pipeline.ordinal import ranked_on_one_scale
from jeffreys.pipeline.running import run
from jeffreys.pipeline.standard_test import StandardTest, TableInput, read_columns
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import ALTERNATIVE, FINITE, LEVELS, WITH_FILE, Kind, Option, column
from jeffreys.spec.table_file import TableFile, as_frame, numbers_of
from jeffreys.text import Message, argument, join, option, tr

DEFAULT_PRIOR = Cauchy(0, math.sqrt(2) / 2)

_PAIRED = Option("paired", Kind.FLAG, tr("The two samples are pairs."), default=False)
_MU = Option(
    "mu",
    Kind.NUMBER,
    tr("The mean, or the difference, of no effect."),
    default=0,
    bounds=FINITE,
    needs=WITH_FILE,
)
_PRIOR = Option("prior", Kind.PRIOR, tr("The prior of the effect size."), default=DEFAULT_PRIOR)
_NULL = Option(
    "null", Kind.NUMBERS, tr("The effect size under H0, or the two ends of an interval."), default=0
)
COLUMNS = (
    column("value", tr("The measurements.")),
    column("group", tr("The two groups; leave it out for one sample.")),
    column("subject", tr("Pairs the rows of the two groups.")),
    column("x", tr("In wide form: the first sample.")),
    column("y", tr("In wide form: the second sample.")),
    LEVELS,
)


class LocationTest(Analysis[Statistics]):
    """The first of its statistics has the shape of the batch."""

    layouts = (
        Layout(("value",)),
        Layout(("value",), ("group",)),
        Layout(("x", "y"), difference=True),
    )
    options: ClassVar[tuple[Option, ...]] = (_PAIRED, _MU, _PRIOR, _NULL, ALTERNATIVE)

    def __init__(
        self,
        paired: bool,
        mu: ArrayLike,
        prior: DistributionLike,
        null: ArrayLike,
        alternative: Alternative,
    ) -> None:
        if not isinstance(paired, bool | int | np.bool_):
            raise InputError(
                tr(
                    "{name} must be True or False, but is {value!r}.",
                    name=argument("paired"),
                    value=paired,
                )
            )
        self.paired, self.mu = bool(paired), _MU.numbers(mu)
        self.prior, self.alternative = informed.prior_on(prior, "prior"), alternative
        self.effect = EffectHypotheses(self.prior, null, alternative)
        self.null = self.effect.null

    @abstractmethod
    def statistics_of_samples(self, samples: Sequence[FloatArray]) -> Statistics:
        """From one or two samples of any lengths, with NaN for a missing value."""

    @abstractmethod
    def n_used(self, statistics: Statistics) -> FloatArray:
        """The number of values, or of pairs."""

    def on_samples(
        self,
        function: Callable[..., object],
        x: ArrayLike,
        y: ArrayLike | None,
        axis: int | None,
        nan_policy: NanPolicy,
    ) -> BayesFactor:
        """The result of the public `function` for its arrays."""
        names = samples.names_of(x) if y is None else samples.names_of(x, y)
        if self.takes_ranks:
            if self.paired:
                require_one_order({"x": x, "y": y})
            x, y = ranked_on_one_scale(x, y)
        if y is None:
            if self.paired:
                raise InputError(
                    tr(
                        "A paired test needs both x and y. For differences, leave out {paired}.",
                        paired=option("paired"),
                    )
                )
            columns = tallied = [samples.sample("x", x, axis, nan_policy)]
        else:
            columns = (samples.paired if self.paired else samples.independent)(
                x, y, axis, nan_policy
            )
            tallied = [self.differences(*columns)] if self.paired else columns
        statistics = self.statistics_of_samples(tallied)
        require_aligned(tests=statistics[0], prior=self.prior)
        used = self.n_used(statistics)
        dropped = sum([column.shape[-1] for column in tallied]) - used
        observed = None
        if not statistics[0].ndim:
            observed = partial(
                Samples.of_columns, names, [column.copy() for column in columns], self.paired
            )
        keywords = {"axis": axis, "nan_policy": nan_policy}
        provenance = Provenance(
            function,
            samples.VARIABLES[: len(columns)],
            keywords,
            Names(names),
            observed,
            used,
            dropped,
        )
        return run(self, statistics, provenance, propagate=nan_policy == "propagate", stacklevel=4)

    def unrestricted(self) -> Self | None:
        if not self.effect.is_interval:
            return super().unrestricted()
        return self.with_options(alternative="two-sided", null=0)

    def _symbol(self, names: Names) -> Message:
        """As in "δ(a − b − 5)"."""
        samples = names.levels[0] if names.levels else names.numbers
        if not samples:
            return Message("δ")
        contrast = join(samples, " − ")
        if np.any(self.mu):
            sign, mu = (" − ", self.mu) if np.any(self.mu > 0) else (" + ", -self.mu)
            shift = Message("({mu})" if np.ndim(mu) else "{mu}", mu=parameter_value(mu))
            contrast = join([contrast, shift], sign)
        return Message("δ({contrast})", contrast=contrast)

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        return self.effect.hypotheses(self._symbol(names))

    def prior_description(self) -> Message:
        return self.effect.prior_description("δ")


def read_samples_table(
    test: StandardTest, file: TableFile, arguments: Arguments, by: Sequence[str]
) -> TableInput:
    """Unless they are paired, the columns x and y are two groups in wide form."""
    roles = arguments.among("value", "group", "subject", "x", "y").keys()
    if "paired" in arguments or roles != {"x", "y"}:
        return read_columns(test, file, arguments, by)
    arguments.refuse(["levels"], tr("with {x}, which is the first group", x=argument("x")))
    wide = arguments.names("x", "y")
    columns = file.load(numbers=wide, labels=by)
    file.notices += slips.group_column_notices(wide, numbers_of(columns, wide))
    outcome, group = " / ".join(wide), " | ".join(wide)
    long = to_long(columns, wide, outcome, [group])
    keywords = {"value": outcome, "group": group, "levels": wide} | arguments.among(*test.model)
    return as_frame(long) if by else long, keywords
