"""What a further sample is expected to save, and the size at which that most exceeds its cost.

This is the preposterior analysis of Raiffa and Schlaifer (1961).
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from jeffreys.content.background import Background
from jeffreys.content.charts import Curves, Line, Marker, Plot, PlotMaker, Rule
from jeffreys.content.table import Table
from jeffreys.errors import InputError
from jeffreys.numerics import checks
from jeffreys.numerics.arrays import Seed
from jeffreys.posteriors.methods import METHODS
from jeffreys.posteriors.size_search import NO_SAMPLE, SampleValue, search_sizes
from jeffreys.results import Result
from jeffreys.text import ErrorEstimate, Message, argument, join, literature, option, tr

# From the parameters to the distribution of one new observation.
Law: TypeAlias = Callable[..., object]

PERFECT_INFORMATION = tr("value of perfect information")
SAMPLE_VALUE = tr("value of the sample")
SIZE = tr("size of the further sample")
PREPOSTERIOR = Background(
    methods=tr(
        "The value of a further sample is the expected fall in the least expected loss, over "
        "the outcomes that the posterior predicts (Raiffa & Schlaifer, 1961).",
    ),
    references=[literature.RAIFFA_SCHLAIFER_1961],
)
_COST = tr("cost")
_NET = tr("net gain")
_LARGEST_SIZE = 10**9


class Valuation(NamedTuple):
    """`value(size)` is that of a further sample, whose size goes by `keyword` or by n.

    With `stepwise`, it grows in uneven steps, as where a decision turns at a whole count.
    """

    keyword: str
    value: Callable[[float], SampleValue]
    stepwise: bool = False
    largest: float = _LARGEST_SIZE


class Improvable(Result):
    """A choice whose expected loss more data would lower."""

    @abstractmethod
    def _valuation(self, law: Law | None, sd: float | None, rng: Seed) -> Valuation: ...

    @abstractmethod
    def _perfect_information(self) -> float:
        """What no sample can exceed."""

    def value_of_sample(
        self, law: Law | None = None, *, sd: float | None = None, rng: Seed = None, **size: float
    ) -> SampleValue:
        """The expected value of sample information (EVSI): by how much the expected loss falls.

        Parameters
        ----------
        law
            For a likelihood of your own, a function from the parameters to the distribution of
            one new observation, as in `predictive`.
        sd
            The known standard deviation of new normal observations, if it is another.
        rng
            Another seed, where the value is simulated.
        **size
            The size of the further sample: `trials=`, `exposure=` or `n=`.

        Returns
        -------
        A float that also has `error` and `method`.
        """
        valuation = self._valuation(law, sd, rng)
        keyword = valuation.keyword
        if set(size) not in ({keyword}, {"n"}):
            raise InputError(
                tr(
                    "Give the size of the further sample as {keyword}.",
                    keyword=option(keyword),
                )
            )
        ((name, given),) = size.items()
        check = checks.non_negative if keyword == "exposure" else checks.counts
        number = checks.as_scalar(name, check(name, given))
        most = tr("at most {most:,.0f}", most=valuation.largest)
        checks.require(name, number, number <= valuation.largest, most)
        return valuation.value(number) if number else NO_SAMPLE

    def sample_plan(
        self, law: Law | None = None, *, cost: float, sd: float | None = None, rng: Seed = None
    ) -> "SamplePlan":
        """`best_sample_size` as a whole result, with the plot of the value against the size."""
        cost = checks.as_scalar("cost", checks.positive("cost", cost))
        valuation, bound = self._valuation(law, sd, rng), self._perfect_information()
        largest = int(valuation.largest)
        values = search_sizes(valuation.value, cost, bound, largest, smooth=not valuation.stepwise)
        background = self.background().then(
            "sample_plan", *filter(None, [law]), cost=cost, sd=sd, rng=rng
        )
        plan = SamplePlan(cost, values, bound, background)
        if plan.size >= largest and valuation.keyword != "draws":  # An urn has no more.
            raise InputError(
                tr(
                    "At this {cost}, more than {most:,} further observations would pay. Check that "
                    "it is in the units of the loss.",
                    cost=argument("cost"),
                    most=largest,
                )
            )
        return plan

    def best_sample_size(
        self, law: Law | None = None, *, cost: float, sd: float | None = None, rng: Seed = None
    ) -> int:
        """The size whose value most exceeds its cost, at `cost` for each unit; 0 if none pays.

        The cost is in the units of the loss. The other arguments are as in `value_of_sample`.
        """
        return self.sample_plan(law, cost=cost, sd=sd, rng=rng).size


@dataclass(frozen=True, eq=False, repr=False)
class SamplePlan(Result):
    """The `size` of further sample that pays best. `values` holds every size that was tried."""

    cost: float
    values: Mapping[int, SampleValue]
    value_of_information: float
    _background: Background

    @cached_property
    def size(self) -> int:
        return max(self.values, key=lambda size: self.values[size] - self.cost * size)

    @property
    def value(self) -> SampleValue:
        """What a sample of that size is expected to save."""
        return self.values[self.size]

    @property
    def net_gain(self) -> float:
        """That value less the sample's cost."""
        return self.value - self.cost * self.size

    def title(self) -> Message:
        return tr("Best size of a further sample")

    def question(self) -> Message:
        return tr(
            "Should more data be collected first, and how many?",
        )

    def interpretation(self) -> Message:
        if not self.size:
            return tr(
                "At a cost of {cost} for each unit, no further sample is expected to save more "
                "than it costs.",
                cost=self.cost,
            )
        return tr(
            "At a cost of {cost} for each unit, a further sample of size {size} pays best: it is "
            "expected to save {value} and costs {total}, a net gain of {net}.",
            cost=self.cost,
            size=self.size,
            value=with_error(self.value),
            total=self.cost * self.size,
            net=self.net_gain,
        )

    def tables(self) -> Sequence[Table]:
        rows = [
            *sample_rows(self.size, self.value),
            (_COST, self.cost * self.size),
            (_NET, self.net_gain),
            (PERFECT_INFORMATION, self.value_of_information),
        ]
        return [Table(self.title(), (), rows)]

    def fields(self) -> dict[str, object]:
        names = ("size", "value", "net_gain", "cost", "value_of_information")
        own = {"error": self.value.error, "method": self.value.method}
        return {name: getattr(self, name) for name in names} | own

    def records(self) -> Mapping[str, object]:
        sizes, values = np.array(list(self.values)), np.array(list(self.values.values()))
        errors = [value.error for value in self.values.values()]
        return {
            "size": sizes,
            "value": values,
            "error": errors,
            "net_gain": values - self.cost * sizes,
        }

    def plots(self) -> Mapping[str, PlotMaker]:
        return {"sample_size": self._plot}

    def _plot(self) -> Plot:
        from scipy.interpolate import PchipInterpolator  # Slow to load.

        sizes, values = np.array(list(self.values)), np.array(list(self.values.values()))
        if sizes.size > 1:
            curve = PchipInterpolator(np.log1p(sizes), values)
            sizes = np.union1d(sizes, np.linspace(0, sizes[-1], 300).round())
            values = curve(np.log1p(sizes))
        costs, label = self.cost * sizes, tr("best: {n}", n=self.size)
        chart = Curves(
            [
                Line(sizes, values - costs, _NET),
                Line(sizes, values, SAMPLE_VALUE, "dashed"),
                Line(sizes, costs, _COST, "thin"),
                Marker(self.size, self.net_gain, label, "circle"),
                Rule(self.value_of_information, tr("EVPI"), "dotted"),
            ],
            x_label=SIZE,
            y_label=tr("units of the loss"),
            x_axis="integer",
        )
        caption = tr(
            "What a further sample is expected to save, what it costs, and the difference. No "
            "sample saves more than perfect information (EVPI).",
        )
        return Plot(caption, chart)

    def background(self) -> Background:
        return self._background.extended(PREPOSTERIOR)


def with_error(value: SampleValue) -> Message:
    """The value, with its standard error if it was simulated."""
    if value.method != "monte-carlo":
        return join([float(value)])
    return Message("{a} ± {b}", a=float(value), b=ErrorEstimate(value.error, of=value))


def sample_rows(size: float, value: SampleValue) -> list[tuple[Message, object]]:
    rows = [(SIZE, size), (SAMPLE_VALUE, with_error(value))]
    return [*rows, (tr("method"), METHODS[value.method])] if size else rows
