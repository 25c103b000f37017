"""The computation behind a standard test, written once for every feature that uses it.

A test has two steps. The rows give statistics, from a tally or from the rows themselves. The
statistics and a prior give the log Bayes factor. Batches, groups, sequences, robustness and
planning only feed those two steps with other arrays.
"""

import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from jeffreys.content.observed import Observed
from jeffreys.data.tally import Tally
from jeffreys.distributions import Distribution
from jeffreys.evidence.checks import Check
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.factor import BayesFactor
from jeffreys.numerics.arrays import DEFAULT_RTOL, FloatArray, Floats, LogValue, Mask
from jeffreys.pipeline import samples
from jeffreys.posteriors.base import Posterior
from jeffreys.spec.options import Option
from jeffreys.text import Message, tr
from jeffreys.text.code import source_of

NanPolicy: TypeAlias = samples.NanPolicy
SIGNS = {"two-sided": "≠", "greater": ">", "less": "<"}
# Where a batch has no answer, and why.
InvalidCases: TypeAlias = Iterable[tuple[Mask, Message]]
# A NamedTuple of arrays, each with the batch's axes first.
Statistics = TypeVar("Statistics", bound=tuple[FloatArray, ...])


@dataclass(frozen=True)
class Layout:
    """One way in which the columns of a table can feed a test. Each role names a column.

    Attributes
    ----------
    numbers, labels
        The numbers are tallied, in this order, within each combination of the labels. A label
        called "group" has exactly two levels, first against second.
    binary, counts, positive
        The numbers that must be outcomes (a success or not), counts, or positive.
    out_of
        For a count of successes, the role that holds its trials.
    difference
        The one number tallied is the first minus the second.
    control
        The second group is the control, and a level of that name is put second.
    row_is_category
        Each row is a level of its own, of a label that has no column.
    takes_controls
        The role "given" may name any number of control variables, which follow the numbers.
    """

    numbers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    binary: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    out_of: Mapping[str, str] = field(default_factory=dict)
    difference: bool = False
    control: bool = False
    row_is_category: bool = False
    takes_controls: bool = False

    @property
    def counts_cases(self) -> bool:
        """Whether the numbers fill a table of counts, in which a cell without rows is a zero."""
        return bool(self.counts and self.labels) and "group" not in self.labels


class Names(NamedTuple):
    """The user's words for a layout's numbers, and for the levels of each of its labels.

    Either may be empty, where the data came without names.
    """

    numbers: tuple[str, ...] = ()
    levels: tuple[tuple[str, ...], ...] = ()


NO_NAMES = Names()


@dataclass(slots=True)
class Provenance:
    """What the statistics were taken from, and the call that took them.

    The call is `function(*arguments, **keywords)` with the analysis's options. Without
    `arguments`, they are the statistics in their order.
    """

    function: Callable[..., object] | None = None
    arguments: tuple[object, ...] = ()
    keywords: Mapping[str, object] = field(default_factory=dict)
    names: Names = NO_NAMES
    observed: Callable[[], Observed] | None = None
    n_used: Floats | None = None
    n_dropped: Floats = 0


class Analysis(ABC, Generic[Statistics]):
    """A test with its options chosen.

    The constructor takes each of `options` as a keyword, checks it, and keeps it under its name.

    Attributes
    ----------
    statistic_labels
        The words for those statistics whose names are no symbols.
    width_option
        The prior, or the number, whose width a check of robustness varies.
    symmetric_options
        The options that never make the Bayes factor depend on the order of the levels.
    needs_rows
        Whether a tally is not enough, as for ranks. The test then gives `statistics_of_rows`.
    takes_ranks
        Whether ordered categories may stand for numbers.
    computation, tolerance
        How the Bayes factor is computed, and the error of its logarithm beyond which it is refused.
    """

    name: ClassVar[str]
    options: ClassVar[tuple[Option, ...]]
    layouts: ClassVar[tuple[Layout, ...]]
    result_type: ClassVar[type[BayesFactor]] = BayesFactor
    statistic_labels: ClassVar[Mapping[str, Message]] = {}
    references: tuple[str, ...]
    width_option = "prior"
    symmetric_options: tuple[str, ...] = ("paired",)
    needs_rows = False
    takes_ranks = False
    computation = "quadrature"
    tolerance = DEFAULT_RTOL

    def statistics(self, tally: Tally) -> Statistics:
        """Sufficient statistics. Where there is no answer, any that `invalid_cases` flags."""
        raise NotImplementedError(f"{type(self).__name__} takes no tally.")

    def statistics_of_rows(self, *columns: FloatArray) -> Statistics:
        """Statistics from the layout's numbers, followed by each label's level as 0, 1, and so on.

        Rows are on the last axis, and NaN where missing. Any axes before it are a batch.
        """
        return self.statistics(Tally.of(*columns))

    def differences(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """x − y, for a test of pairs."""
        return samples.differences(x, y)

    def running_statistics(self, *columns: FloatArray) -> Statistics | None:
        """The statistics after each row, if there is a faster way than one call for each."""
        return None

    def tally_error(self, statistics: Statistics) -> Floats:
        """What the log Bayes factor loses where its statistics come from merged sums."""
        return 0.0

    @abstractmethod
    def invalid_cases(self, statistics: Statistics) -> InvalidCases:
        """Masks, of the batch's shape, of the elements with no answer, each with its reason."""

    @abstractmethod
    def log_bf(self, statistics: Statistics) -> LogValue:
        """ln BF10 and its error, broadcast over statistics and prior. It sees no invalid case."""

    @abstractmethod
    def posterior(self, statistics: Statistics, names: Names) -> Posterior:
        """The effect's posterior under H1."""

    @abstractmethod
    def title(self) -> Message: ...

    @abstractmethod
    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        """H1 and H0, with the direction and the groups."""

    @abstractmethod
    def prior_description(self) -> Message: ...

    @abstractmethod
    def methods(self) -> Message:
        """A paragraph for a paper's methods section."""

    def width(self) -> float | None:
        """The width of the prior, or None where it has none to vary."""
        value = getattr(self, self.width_option)
        if isinstance(value, Distribution):
            return value.width
        return None if np.ndim(value) else float(value)

    def with_width(self, width: FloatArray) -> Self:
        """A batch of this test, with one element for each width."""
        value = getattr(self, self.width_option)
        wider = value.with_width(width) if isinstance(value, Distribution) else width
        return self.with_options(**{self.width_option: wider})

    def with_options(self, **changes: object) -> Self:
        return type(self)(**self.option_values() | changes)

    def unrestricted(self) -> Self | None:
        """This test with its whole prior under H1, for estimates; None if it has that already."""
        if self.option_values().get("alternative", "two-sided") == "two-sided":
            return None
        return self.with_options(alternative="two-sided")

    def sentence(
        self,
        statistics: Statistics,
        provenance: Provenance,
        log_bf: float,
        posterior: Callable[[], Posterior],
    ) -> Message | None:
        """One problem's result for a paper, where the test has more to say than its hypotheses."""
        return None

    def width_name(self) -> Message:
        return tr("prior width")

    def shown(self, statistics: Statistics) -> dict[str, FloatArray]:
        """The statistics to print, each with one value for each element of the batch."""
        return dict(zip(getattr(statistics, "_fields", ()), statistics, strict=True))

    def observed(self, statistics: Statistics, names: Names) -> Observed | None:
        """The data of one problem, where the statistics hold all of it, as counts do."""
        return None

    def checks(self, statistics: Statistics, provenance: Provenance) -> Sequence[Check]:
        """The weaker assumptions under which one problem can be answered again."""
        return ()

    def variant(self) -> "AnyAnalysis":
        """The analysis that runs: this one, unless its options ask for a model of another class."""
        return self

    def with_levels(self, levels: Sequence[Sequence[str]]) -> Self:
        """This test for labels with these levels, which matters where an option names some."""
        return self

    def with_layout(self, layout: Layout) -> Self:
        """This test for one of its layouts, where two of them have as many columns."""
        return self

    def with_controls(self) -> "AnyAnalysis":
        """This test with control variables after its numbers, if a layout takes them."""
        raise NotImplementedError(f"{type(self).__name__} takes no control variables.")

    def option_values(self) -> dict[str, object]:
        return {option.name: getattr(self, option.name) for option in self.options}

    def changed_options(self) -> dict[str, object]:
        """The options that differ from their defaults."""
        values = self.option_values()
        changed = (
            o.name for o in self.options if source_of(values[o.name]) != source_of(o.default)
        )
        return {name: values[name] for name in changed}


class ModelComparison(Analysis[Statistics]):
    """A test that compares several models. Its Bayes factor is that for including one `term`."""

    term: ClassVar[str]

    @abstractmethod
    def compare(self, statistics: Statistics, provenance: Provenance) -> Comparison:
        """All the models, for one problem."""

    @abstractmethod
    def batch_shape(self, statistics: Statistics) -> tuple[int, ...]: ...

    def log_bf(self, statistics: Statistics) -> LogValue:
        shape = self.batch_shape(statistics)
        log_bf, error = np.empty(shape), np.empty(shape)
        for index in np.ndindex(shape):
            one = with_values(statistics, (values[index] for values in statistics))
            comparison = self.compare(one, Provenance())
            log_bf[index] = comparison.log_inclusion_bf(self.term)
            error[index] = comparison.inclusion_error(self.term)
        return LogValue(log_bf[()], error[()])

    def posterior(self, statistics: Statistics, names: Names) -> Posterior:
        """Averaged over the models that hold the term."""
        return self.compare(statistics, Provenance(names=names)).posterior_given(self.term)

    def width(self) -> float | None:
        return None


# Shared code takes any test, and only hands its statistics back to it.
AnyAnalysis: TypeAlias = Analysis[typing.Any]  # noqa: TID251


def with_values(statistics: Statistics, values: Iterable[FloatArray]) -> Statistics:
    """Statistics of the same kind, with other arrays."""
    kind: Callable[..., Statistics] = type(statistics)
    return kind(*values)
