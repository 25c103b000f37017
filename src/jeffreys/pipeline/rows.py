"""The complete rows of a frame in memory, as the numbers and cells that a test takes."""

import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jeffreys.content.observed import Observed, Samples
from jeffreys.data.factors import Factor
from jeffreys.data.frames import DataFrameLike, Frame, suggestion
from jeffreys.data.labels import missing_word_notices, two_apart_from_missing
from jeffreys.data.tally import Tally
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import BoolArray, FloatArray, IntArray
from jeffreys.pipeline import slips
from jeffreys.pipeline.analysis import Names
from jeffreys.pipeline.controls import ControlledScatter, control_values
from jeffreys.pipeline.ordinal import ranks_or_numbers, require_one_scale
from jeffreys.pipeline.roles import GIVEN, Roles, refusal, repeated
from jeffreys.text import Message, join, option, tr

MOST_CELLS = 10**8
_LISTED_LEVELS = 10


@dataclass(frozen=True)
class Rows:
    """`cells` numbers each row's combination of levels. Paired rows have become one row.

    `positions` are the rows' places in the frame. `n_used` and `n_dropped` count the frame's rows.
    """

    roles: Roles
    numbers: Sequence[FloatArray]
    cells: IntArray
    levels: Sequence[Sequence[str]]
    positions: IntArray
    n_used: int
    n_dropped: int
    notices: Sequence[Message]

    @property
    def paired(self) -> bool:
        return self.roles.layout.difference or self.roles.subject is not None

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.paired else tuple(map(len, self.levels))

    @property
    def names(self) -> Names:
        return self.roles.names(self.levels)

    def tallied(self) -> Sequence[FloatArray]:
        return [self.roles.analysis.differences(*self.numbers)] if self.paired else self.numbers

    def columns(self, rotated: int | None = None) -> list[FloatArray]:
        """What `statistics_of_rows` takes, with the levels of one label rotated by one."""
        if self.paired:
            return [values if rotated is None else -values for values in self.tallied()]
        codes = np.unravel_index(self.cells, self.shape) if self.shape else ()
        levels = (
            (own + (position == rotated)) % self.shape[position]
            for position, own in enumerate(codes)
        )
        return [*self.numbers, *(own.astype(float) for own in levels)]

    def statistics(self, rotated: int | None = None) -> tuple[FloatArray, ...]:
        analysis, shape = self.roles.analysis, self.shape
        if analysis.needs_rows or not shape:
            statistics: tuple[FloatArray, ...] = analysis.statistics_of_rows(*self.columns(rotated))
            return statistics
        tally = Tally.of_cells(self.numbers, self.cells, math.prod(shape))
        tally = tally.map(lambda values: values.reshape(shape), len(shape))
        return self.roles.tally_statistics(tally, rotated)

    def observed(self) -> Observed:
        """Measurements, for the report. A test of counts shows its own statistics instead."""
        names, first = self.names, self.numbers[0]
        outcome = " / ".join(self.roles.numbers)
        if self.paired:
            return Samples(outcome, dict(zip(names.numbers, self.numbers, strict=True)), True)
        if self.shape:
            groups = {name: first[self.cells == i] for i, name in enumerate(names.levels[0])}
            return Samples(outcome, groups)
        if len(self.numbers) > 1:
            (x, y, *controls), (x_name, y_name, *_) = self.numbers, names.numbers
            return ControlledScatter(x_name, y_name, x, y, controls=controls)
        return Samples(outcome, {outcome: first})


def read_rows(roles: Roles, data: DataFrameLike, within: IntArray | None = None) -> Rows:
    """`within` numbers groups of rows that are tested apart, so that subjects pair within them."""
    frame = Frame(data, roles.columns)
    numbers = read_numbers(roles, frame)
    factors = [frame.factor(name) for name in roles.labels]
    cells, levels, notices = read_cells(roles, factors)
    cells, positions = np.broadcast_to(cells, frame.rows), np.arange(frame.rows)
    if roles.layout.difference:
        notices += slips.group_column_notices(roles.numbers, numbers)
    if within is None:
        slips.refuse_counts_as_labels(roles, factors)
    if roles.subject is not None:
        pairs = _pairs(roles.subject, frame.factor(roles.subject), cells, levels[0], within)
        numbers, cells, positions = (
            list(numbers[0][pairs.T]),
            np.zeros(len(pairs), np.intp),
            pairs[:, 0],
        )
    complete = cells >= 0
    for column in numbers:
        complete &= ~np.isnan(column)
    if not complete.all():
        if roles.layout.counts_cases:
            _require_counts(levels, cells, complete)
        numbers, cells, positions = (
            [x[complete] for x in numbers],
            cells[complete],
            positions[complete],
        )
    if roles.layout.row_is_category:
        cells, levels = np.arange(len(positions)), [tuple(str(row + 1) for row in positions)]
    n_used = len(positions) * (1 if roles.subject is None else 2)
    notices = [*frame.notices, *notices]
    roles = roles.with_levels(levels)
    return Rows(roles, numbers, cells, levels, positions, n_used, frame.rows - n_used, notices)


def read_numbers(roles: Roles, frame: Frame) -> list[FloatArray]:
    if roles.analysis.takes_ranks and roles.layout.difference:
        require_one_scale([(frame, name) for name in roles.numbers])
    numbers = [read_number(roles, frame, index) for index in range(len(roles.numbers))]
    for index, values in enumerate(numbers):
        if demand := roles.demand(index):
            offends = demand[1](values, numbers)
            if offends.any() and (offends := offends & ~np.isnan(values)).any():
                raise refusal(roles.numbers[index], demand[0], values[offends.argmax()])
    return numbers


def read_number(roles: Roles, frame: Frame, index: int) -> FloatArray:
    name = roles.numbers[index]
    if roles.analysis.takes_ranks:
        return ranks_or_numbers(frame, name)
    if roles.role(index) in roles.layout.binary:
        return read_outcomes(frame, name, roles.success)
    return control_values(frame, name) if roles.role(index) == GIVEN else frame.numbers(name)


def read_outcomes(frame: Frame, name: str, success: str | None) -> FloatArray:
    """1 for a success and 0 for a failure, from numbers, truth values or labels."""
    if success is not None:
        factor = frame.factor(name)
        outcomes = _two_outcomes(name, factor.levels, success)
        values = (level == success if level in outcomes else np.nan for level in factor.levels)
        return np.array([*values, np.nan])[factor.codes]
    if not frame.is_numeric(name):
        outcomes = frame.factor(name).levels
        if not {"0", "1", "false", "true"}.issuperset(map(str.lower, outcomes)):
            raise InputError(
                tr(
                    "Column {name!r} holds labels. Say which is the success, such as {success}.",
                    name=name,
                    success=option("success", outcomes[-1]),
                )
            )
    return frame.numbers(name)


def _two_outcomes(column: str, found: Sequence[str], success: str) -> tuple[str, ...]:
    """The two outcomes of a column, of which `success` must be one."""
    found = two_apart_from_missing(found)
    if len(found) > 2:
        raise InputError(
            tr(
                "Column {column!r} must hold two outcomes, but holds {count}: {found}. Recode the "
                "others, or make them missing.",
                column=column,
                count=len(found),
                found=reprlib.repr(list(found)),
            )
        )
    misspelt = success.casefold() in (outcome.casefold().strip() for outcome in found)
    if success not in found and (len(found) == 2 or misspelt):
        raise InputError(
            tr(
                "Column {column!r} never holds {success}. {suggestion}",
                column=column,
                success=option("success", success),
                suggestion=suggestion(success, found),
            )
        )
    return found


def read_cells(
    roles: Roles, factors: Sequence[Factor]
) -> tuple[IntArray, list[tuple[str, ...]], list[Message]]:
    """Each row's cell, or -1 where it is in none; the levels in use; and which were left out."""
    picked, notices = list[Factor](), list[Message]()
    for position, factor in enumerate(factors):
        column, codes = roles.labels[position], factor.codes
        chosen = roles.pick(position, factor.levels, factor.categories)
        place = {level: index for index, level in enumerate(chosen)}
        if chosen != factor.levels:
            codes = np.array([*(place.get(level, -1) for level in factor.levels), -1])[codes]
        picked.append(Factor(codes, chosen))
        notices += missing_word_notices(column, chosen)
        if roles.control_by_order(position, chosen):
            notices.append(
                tr(
                    "“{second}” comes second, so it is the control. {levels} sets the order.",
                    second=chosen[1],
                    levels=option("levels"),
                )
            )
        if others := [level for level in factor.levels if level not in place]:
            notices.append(
                tr(
                    "Rows with another level of {column} were left out: {others}.",
                    column=column,
                    others=_some(others),
                )
            )
        if empty := sorted(place.keys() - set(factor.levels), key=place.__getitem__):
            notices.append(
                tr(
                    "These categories of {column} have no rows, and count as zero: {empty}.",
                    column=column,
                    empty=_some(empty),
                )
            )
    levels = [factor.levels for factor in picked]
    require_room(math.prod(map(len, levels)))
    if len(picked) < 2:
        return picked[0].codes if picked else np.zeros((), np.intp), levels, notices
    return Factor.cross(picked, keep_empty=True).codes, levels, notices


def require_room(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(
            tr(
                "This needs a table of {cells:,} cells, and the limit is {limit:,}. Check that "
                "the columns of labels hold categories, not measurements or identifiers.",
                cells=cells,
                limit=MOST_CELLS,
            )
        )


def _require_counts(levels: Sequence[Sequence[str]], cells: IntArray, complete: BoolArray) -> None:
    """Leaving out the only rows of a cell would turn its missing count into a zero."""
    lost = np.setdiff1d(cells[~complete & (cells >= 0)], cells[complete])
    if lost.size:
        position = np.unravel_index(lost[0], tuple(map(len, levels)))
        raise _missing_count([found[i] for found, i in zip(levels, position, strict=True)])


def _missing_count(cell: Sequence[str]) -> InputError:
    return InputError(
        tr(
            "{cell} has no count, since its rows are incomplete. Fill it in, with 0 if it did not "
            "occur.",
            cell=join(map(repr, cell), " × "),
        )
    )


def _some(levels: Sequence[str]) -> Message:
    return join([*levels[:_LISTED_LEVELS], *["…"] * (len(levels) > _LISTED_LEVELS)])


def _pairs(
    column: str, subjects: Factor, groups: IntArray, levels: Sequence[str], within: IntArray | None
) -> IntArray:
    """The two rows of each subject, in the order in which the pairs become complete."""
    rows = np.flatnonzero((subjects.codes >= 0) & (groups >= 0))
    units = subjects.codes[rows]
    if within is not None:
        units = np.unique(within[rows] * len(subjects.levels) + units, return_inverse=True)[1]
    slots = 2 * units + groups[rows]
    if (twice := np.bincount(slots, minlength=1)[slots] > 1).any():
        row = rows[twice.argmax()]
        raise repeated(subjects.levels[subjects.codes[row]], column, levels[groups[row]])
    pairs = np.full((units.max(initial=0) + 1, 2), -1)
    pairs.flat[slots] = rows
    pairs = pairs[pairs.min(axis=1) >= 0]
    return np.take(pairs, np.argsort(pairs.max(axis=1)), axis=0)
