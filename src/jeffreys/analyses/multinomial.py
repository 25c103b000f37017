"""Do counts in categories follow the expected proportions, or an expected order?"""

import copy
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.content.observed import Counts
from jeffreys.data.frames import column_names, is_default_index
from jeffreys.data.orders import Order, parse_order
from jeffreys.data.spelling import is_number
from jeffreys.data.tally import Tally
from jeffreys.distributions import Beta
from jeffreys.errors import InputError
from jeffreys.evidence.factor import BayesFactor
from jeffreys.inference.cell_shares import cell_shares
from jeffreys.kernels import tables
from jeffreys.kernels.orders.shares import draw_shares, log_share_order
from jeffreys.numerics.arrays import FloatArray, LogValue, seeded_generator
from jeffreys.numerics.fallbacks import log_sum
from jeffreys.pipeline import counting
from jeffreys.pipeline.analysis import InvalidCases, Layout, Names, Provenance
from jeffreys.pipeline.running import run
from jeffreys.pipeline.sentence import Findings, WithFindings, chi_squared
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.base import Posterior
from jeffreys.posteriors.vector_draws import vector_posterior
from jeffreys.posteriors.weighted import Weights
from jeffreys.spec.options import LEVELS, POSITIVE, Kind, Option, column
from jeffreys.spec.orders import AGAINST, Against, other_order, require_difference, rival_of
from jeffreys.spec.registry import Topic, register
from jeffreys.text import Message, argument, enumerated, join, literature, option, tr, trn

_EXPECTED = Option(
    "expected",
    Kind.NUMBERS,
    tr(
        "Shares or counts under H0, in the order of the categories. With a file, also a column. "
        "By default, all equal."
    ),
    bounds=POSITIVE,
    or_column=True,
    fewest=2,
    lists_levels=True,
)
_CONCENTRATION = Option(
    "concentration",
    Kind.NUMBERS,
    tr("The concentration of the Dirichlet prior."),
    default=1,
    bounds=POSITIVE,
)
_ORDER = Option(
    "order",
    Kind.TEXT,
    tr(
        'An order of the proportions as H1, as in "1 > 2 = 3 > 4". Categories go by their labels, '
        "or count from 1."
    ),
    lists_levels=True,
)
_DRAWS = 2**15
_MOST_COUNTS = 8  # In a sentence.


class Categories(NamedTuple):
    counts: FloatArray


class WithExpected(NamedTuple):
    """For expected counts that stand in a column, and so may differ within a batch."""

    counts: FloatArray
    expected: FloatArray


Statistics = Categories | WithExpected


def _idle(name: object, when: Message) -> InputError:
    return InputError(
        trn(
            "{options} cannot be used {when}.",
            "{options} cannot be used {when}.",
            1,
            options=name,
            when=when,
        )
    )


class Multinomial(WithFindings[Statistics]):
    name = "multinomial"
    options = (_EXPECTED, _CONCENTRATION, _ORDER, replace(AGAINST, needs=(_ORDER.name,)))
    layouts = (
        Layout(labels=("category",)),
        Layout(("count",), ("category",), counts=("count",)),
        Layout(("count", "expected"), ("category",), counts=("count",), positive=("expected",)),
        Layout(("count",), counts=("count",), row_is_category=True),
        Layout(
            ("count", "expected"), counts=("count",), positive=("expected",), row_is_category=True
        ),
    )
    references: tuple[str, ...] = (literature.GOOD_1967,)
    computation = "conjugate"
    width_option = "concentration"

    def __init__(
        self,
        expected: ArrayLike | None,
        concentration: ArrayLike,
        order: str | None = None,
        against: Against = "null",
    ) -> None:
        self.expected = None if expected is None else _EXPECTED.numbers(expected)
        self.concentration = _CONCENTRATION.numbers(concentration)
        AGAINST.require_choice(against)
        self.order, self.against = order, against
        if order is None and against != "null":
            raise _idle(option("against"), tr("without {other}", other=option("order")))

    def variant(self) -> "Multinomial":
        if self.order is None:
            return self
        return OrderedMultinomial(self.expected, self.concentration, self.order, self.against)

    def statistics(self, tally: Tally) -> Statistics:
        counts = counting.tallied(tally)
        return WithExpected(counts, tally.total(1)) if len(tally.means) > 1 else Categories(counts)

    def invalid_cases(self, statistics: Statistics) -> InvalidCases:
        total = np.einsum("...i->...", statistics.counts)
        yield np.isnan(total), counting.MISSING
        yield total == 0, tr("All counts are zero. A test needs at least one observation.")
        if statistics.counts.shape[-1] < 2:
            yield total > 0, tr("This test compares two or more levels.")
        if isinstance(statistics, WithExpected):
            yield (
                (statistics.expected == 0).any(axis=-1),
                tr("A category has no expected count. Give each one a complete row."),
            )

    def _null(self, statistics: Statistics) -> FloatArray:
        """The probabilities under H0."""
        size = statistics.counts.shape[-1]
        weights = statistics.expected if isinstance(statistics, WithExpected) else self.expected
        weights = np.ones(size) if weights is None else weights
        if weights.shape[-1:] != (size,):
            raise InputError(
                tr(
                    "{name} must have a value for each of the {size} categories, but has shape "
                    "{shape}.",
                    name=argument("expected"),
                    size=size,
                    shape=weights.shape,
                )
            )
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def _concentrations(self, counts: FloatArray) -> FloatArray:
        counting.require_fits("concentration", self.concentration, "counts", counts, axes=1)
        return np.asarray(self.concentration + np.zeros(counts.shape[-1]))

    def log_bf(self, statistics: Statistics) -> LogValue:
        counts = statistics.counts
        null, a = self._null(statistics), self._concentrations(counts)
        counting.require_aligned(counts=counts, expected=null, concentration=a)
        return tables.multinomial_log_bf(counts, null, a)

    def posterior(self, statistics: Statistics, names: Names) -> Posterior:
        counts = statistics.counts + 0 * self._null(statistics)
        a = self._concentrations(counts)
        shares = cell_shares(counts + a, a, "rows", axes=1)
        if shares.law.shape == statistics.counts.shape[-1:]:
            shares.elements = self.observed(statistics, names).columns
        return shares

    def findings(self, statistics: Statistics, names: Names) -> Findings:
        counts, labels = statistics.counts, self.observed(statistics, names).columns
        parts = [
            tr("{count} for {category}", count=int(count), category=label)
            if names.levels
            else int(count)
            for count, label in zip(counts[:_MOST_COUNTS], labels, strict=False)
        ]
        data = tr("The counts were {counts}", counts=enumerated(parts))
        if len(counts) > _MOST_COUNTS:
            data = tr("The counts fell into {k} categories", k=len(counts))
        if self.order is not None:
            return Findings(data, None, None)
        null = self._null(statistics)
        data = join([data, chi_squared(counts, null * counts.sum(), len(counts) - 1)])
        even = not np.ptp(null) and not np.ptp(self.concentration)
        return Findings(data, tr("unequal proportions") if even else None, None)

    def title(self) -> Message:
        return tr("Multinomial test")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        if len(names.numbers) > 1:
            return (
                tr("the proportions differ from those of {column}", column=names.numbers[1]),
                tr("the proportions are those of {column}", column=names.numbers[1]),
            )
        if self.expected is None:
            return tr("the proportions differ"), tr("the proportions are equal")
        null = counting.few(self.expected / self.expected.sum(axis=-1, keepdims=True))
        p = Message("p({of})", of=counting.few(names.levels[0])) if names.levels else "p"
        return Message("{p} ≠ ({null})", p=p, null=null), Message("{p} = ({null})", p=p, null=null)

    def prior_description(self) -> Message:
        return Message("p ~ Dirichlet({a})", a=counting.few(self.concentration))

    def methods(self) -> Message:
        return tr(
            "The counts were modelled as multinomial with probabilities p. The Bayes factor "
            "compares H1, with {prior}, against the expected proportions (Good, 1967).",
            prior=self.prior_description(),
        )

    def with_width(self, width: FloatArray) -> Self:
        return super().with_width(np.expand_dims(width, -1))

    def width_name(self) -> Message:
        return counting.CONCENTRATION

    def shown(self, statistics: Statistics) -> dict[str, FloatArray]:
        return {"n": statistics.counts.sum(axis=-1)}

    def observed(self, statistics: Statistics, names: Names) -> Counts:
        counts = statistics.counts
        labels = names.levels[0] if names.levels else [str(i + 1) for i in range(len(counts))]
        return Counts([tr("count")], labels, counts[None])


class OrderedMultinomial(Multinomial):
    """H1 is an order of the proportions (Sarafoglou et al. 2023).

    Equal categories merge, with the sums of their counts and concentrations. The merged model's
    Bayes factor is multiplied by the order's posterior probability over its prior one.
    """

    references = (literature.GOOD_1967, literature.SARAFOGLOU_2023)
    computation = "quadrature"
    levels: Sequence[str] = ()

    def with_levels(self, levels: Sequence[Sequence[str]]) -> Self:
        named = copy.copy(self)
        (named.levels,) = levels
        return named

    def with_width(self, width: FloatArray) -> Self:
        return super().with_width(width).with_levels([self.levels])

    def _parsed(self) -> Order:
        """Positions name the categories too, unless some labels are numbers."""
        positions = {str(index + 1): index for index in range(len(self.levels))}
        numbered = any(map(is_number, self.levels))
        return parse_order(self.order, self.levels, {} if numbered else positions)

    def log_bf(self, statistics: Statistics) -> LogValue:
        counts, order = statistics.counts, self._parsed()
        null, a = self._null(statistics), self._concentrations(counts)
        counting.require_aligned(counts=counts, expected=null, concentration=a)
        rival = rival_of(order, self.against)
        has_expected = self.expected is not None or isinstance(statistics, WithExpected)
        if not has_expected:
            require_difference(order, rival)
        elif rival != "null":
            raise _idle(
                option("expected"), tr("with {other}", other=option("against", self.against))
            )
        sizes = _merged(np.ones(counts.shape[-1]), order)
        before, after = _merged(a, order), _merged(a + counts, order)
        above = [log_share_order(after, sizes, order.layers)]
        below = [log_share_order(before, sizes, order.layers)]
        if rival == "complement":
            above.append(log_share_order(before, sizes, order.layers, complement=True))
            below.append(log_share_order(after, sizes, order.layers, complement=True))
        # From the merged model to equal proportions, from there to the free model, and on to H0.
        equal = np.full(counts.shape[-1], 1 / counts.shape[-1])
        by_equal = rival == "null" and not has_expected
        if by_equal or order.has_equality:
            above.append(
                tables.multinomial_log_bf(_merged(counts, order), sizes * equal[0], before)
            )
        if order.has_equality and not by_equal:
            below.append(tables.multinomial_log_bf(counts, equal, a))
        if has_expected:
            above.append(tables.multinomial_log_bf(counts, null, a))
        error = sum(part.error for part in (*above, *below))
        return log_sum(*(part.log for part in above), *(-part.log for part in below), error=error)

    def posterior(self, statistics: Statistics, names: Names) -> Posterior:
        after, order = statistics.counts + self._concentrations(statistics.counts), self._parsed()
        if after.ndim > 1:
            raise InputError(
                tr(
                    "The posterior within an order is of one test, but this is a batch. Run one "
                    "test."
                )
            )
        sizes, merged = _merged(np.ones(len(after)), order), _merged(after, order)
        draws = draw_shares(merged, sizes, order.layers, _DRAWS, seeded_generator(None))
        draws, tails = draws[:, order.set_of_each_level()], Beta(after, after.sum() - after)
        elements = self.observed(statistics, names).columns
        return vector_posterior("p", draws, Weights.equal(_DRAWS), tails, elements)

    def title(self) -> Message:
        return tr("Order of proportions")

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        order = self._parsed()
        rivals = {
            "null": super().hypotheses(names)[1],
            "unconstrained": tr("the proportions are unconstrained"),
            "complement": other_order(),
        }
        stated = tr("proportions: {order}", order=order.text)
        return stated, rivals[rival_of(order, self.against)]

    def methods(self) -> Message:
        return tr(
            "The counts were modelled as multinomial with probabilities p, and {prior}. Under H1, "
            "equal categories were merged, and the prior was cut to the stated order (Good, 1967; "
            "Sarafoglou et al., 2023).",
            prior=self.prior_description(),
        )


def _merged(values: FloatArray, order: Order) -> FloatArray:
    return np.stack([values[..., list(equal)].sum(axis=-1) for equal in order.sets], axis=-1)


ByCategory = ArrayLike | Mapping[str, float]


def _labelled(given: ByCategory) -> tuple[ArrayLike, tuple[str, ...]]:
    """The values and the labels of a dict or a pandas Series."""
    if isinstance(given, Mapping):
        return list(given.values()), tuple(map(str, given))
    is_series = hasattr(given, "iloc") and np.ndim(given) == 1
    return given, tuple(map(str, getattr(given, "index", ()))) if is_series else ()


def _headings(counts: object) -> tuple[str, ...]:
    """The columns of a frame that has a test in each row."""
    if not hasattr(counts, "columns") or is_default_index(counts.columns):
        return ()
    return column_names(counts)


def multinomial(
    counts: ByCategory,
    *,
    expected: ByCategory | None = None,
    concentration: ByCategory = 1,
    order: str | None = None,
    against: Against = "null",
) -> BayesFactor:
    """Test whether counts in categories depart from expected proportions, or follow an order.

    Parameters
    ----------
    counts
        One for each category, on the last axis; or a dict or a pandas Series of them.
    expected
        Proportions or counts under H0, all positive, in the same order. By default, all equal.
    concentration
        Of the Dirichlet prior under H1: one number, or one for each category.
    order
        H1 as one chain of `<` or of `>`, as in `"1 > 2 = 3 > 4, 5"`. `=` binds tightest, a comma
        leaves categories unordered, and those that are not named are free. Categories go by their
        labels, or count from 1.
    against
        The H0 of an order: `"null"` for the expected proportions, `"unconstrained"` for any, or
        `"complement"` for any other order.

    Returns
    -------
    BayesFactor
        Its `posterior` is that of the categories' probabilities.
    """
    values, labels = _labelled(counts)
    options = {}
    for name, given in (("expected", expected), ("concentration", concentration)):
        if given is None:
            continue
        options[name], others = _labelled(given)
        if labels and others and labels != others:
            raise InputError(
                tr(
                    "counts has the labels {labels}, but {name} has {others}. Give both the same "
                    "labels in the same order.",
                    labels=reprlib.repr(labels),
                    name=name,
                    others=reprlib.repr(others),
                )
            )
    if order is not None and is_default_index(getattr(counts, "index", None)):
        labels = ()  # Else "1" would name the second category.
    observed = counting.whole("counts", values)
    if not observed.ndim or observed.shape[-1] < 2:
        raise InputError(
            tr(
                "{name} needs two or more categories, but is {counts}.",
                name=argument("counts"),
                counts=reprlib.repr(counts),
            )
        )
    analysis = Multinomial(
        options.get("expected"), options.get("concentration", np.nan), order, against
    )
    headings = () if order is None else _headings(counts)
    levels = labels or headings or [str(index + 1) for index in range(observed.shape[-1])]
    # An order may name the labels, so the call that a report prints needs them.
    arguments = (dict(zip(labels, observed.T.copy(), strict=True)),) if labels and order else ()
    provenance = Provenance(multinomial, arguments, names=Names(levels=(labels,) if labels else ()))
    return run(analysis.variant().with_levels([levels]), Categories(observed), provenance)


register(
    StandardTest(
        name=Multinomial.name,
        title=tr("Multinomial test"),
        topic=Topic.COUNTS,
        also_called=tr("chi-square test of goodness of fit"),
        question=tr("Do the counts of some categories follow the expected shares?"),
        function=multinomial,
        analysis=Multinomial,
        model=Multinomial.options,
        columns=(
            column("category", tr("The categories. Without it, each row is one.")),
            counting.COUNT_COLUMN,
            LEVELS,
        ),
        summary=(
            Option(
                "counts", Kind.NUMBERS, tr("The count of each category."), required=True, fewest=2
            ),
        ),
        on_summary=multinomial,
        examples=(
            "multinomial --counts 315 108 101 32 --expected 9 3 3 1",
            "multinomial examples/mtcars.csv --category cyl",
            'multinomial --counts 315 108 101 32 --order "1 > 2 = 3 > 4"',
            'multinomial examples/mtcars.csv --category cyl --order "6<4,8" --against complement',
            "robustness multinomial --counts 315 108 101 32 --expected 9 3 3 1",
            "sequential multinomial examples/mtcars.csv --category cyl",
        ),
    )
)
