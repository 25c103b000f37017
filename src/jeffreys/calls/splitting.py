"""One call, run separately for each of several outcomes and for each group of rows.

The file is read once. Each analysis then sees its own rows of it, as if they were all the file.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product

import numpy as np

from jeffreys.data.factors import Factor
from jeffreys.data.formula import quote
from jeffreys.data.frames import Frame
from jeffreys.data.preparing import rows_of
from jeffreys.data.row_numbers import rows_at
from jeffreys.errors import AccuracyError, InputError
from jeffreys.evidence.comparison import Comparison
from jeffreys.evidence.factor import BayesFactor
from jeffreys.expressions.columns import columns_in
from jeffreys.expressions.parser import parse
from jeffreys.numerics.arrays import IntArray
from jeffreys.pipeline.formula_input import FORMULA
from jeffreys.pipeline.roles import roles_of
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.progress import progress
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import answer_follow_ups
from jeffreys.spec.options import WITH_FILE, Kind, Option, names_of
from jeffreys.spec.registry import Spec
from jeffreys.spec.table_file import Columns, Further, TableFile
from jeffreys.text import Message, argument, join, tr

BY = Option(
    "by",
    Kind.COLUMNS,
    tr("Run the analysis for each value of these columns."),
    needs=WITH_FILE,
    excludes=("predict",),
)
# The options that name an analysis's outcome. The first that it has is the one to vary.
_OUTCOME_ROLES = (FORMULA.name, "value", "y")


def _outcome_role(spec: Spec) -> str | None:
    own = names_of(spec.columns)
    roles = _OUTCOME_ROLES if isinstance(spec, StandardTest) else _OUTCOME_ROLES[:1]
    return next((role for role in roles if role in own), None)


def splitting_options(spec: Spec) -> tuple[Option, ...]:
    """A standard test has a `by` of its own, which sums all groups at once."""
    if (role := _outcome_role(spec)) is None:
        return ()
    if role == FORMULA.name:
        meaning = tr(
            'Run the analysis for each of these outcomes. The formula is then like "~ a * b".'
        )
        excludes = ("wide", "predict")
        return BY, Option("outcomes", Kind.COLUMNS, meaning, needs=WITH_FILE, excludes=excludes)
    meaning = tr("Run the test for each of these columns, in place of {role}.", role=argument(role))
    excludes = (role, "null_share")
    return (Option("outcomes", Kind.COLUMNS, meaning, needs=WITH_FILE, excludes=excludes),)


def is_split(spec: Spec, arguments: Arguments) -> bool:
    """A standard test splits its groups too, where a column is none that its layouts take."""
    if isinstance(spec, StandardTest) and spec.on_table and BY.name in arguments:
        beyond = set(names_of(spec.columns)) - set(roles_of(spec.analysis))
        if arguments.among(*beyond):
            arguments.refuse(["null_share"], tr("in this analysis"))
            return True
    return bool(arguments.among(*splitting_options(spec)))


def run_separately(spec: Spec, file: TableFile, arguments: Arguments) -> Result:
    """An analysis that has no answer gives its reason, unless none has one."""
    from jeffreys.workflows.separate import Part, SeparateAnalyses

    role, outcomes = str(_outcome_role(spec)), list(dict.fromkeys(arguments.names("outcomes")))
    table = _SharedTable(file, arguments.names(BY.name), outcomes, role == FORMULA.name)
    own = {name: value for name, value in arguments.items() if name not in (BY.name, "outcomes")}
    each = {one: own | {role: _with_outcome(role, arguments, one)} for one in outcomes}
    errors: list[InputError | AccuracyError] = []

    def part(outcome: str | None, group: int) -> Part:
        view = _Rows(table, outcome, group)
        options = Arguments(own if outcome is None else each[outcome])
        try:
            with view:
                result = spec.run_on_table(view, options).with_notices(*view.notices)
            result = answer_follow_ups(spec.follow_ups, result, options)
        except (InputError, AccuracyError) as error:
            if not table.groups:  # The file could not be read.
                raise
            errors.append(error)
            return Part(outcome, table.groups[group][0], None, error.message)
        assert isinstance(result, BayesFactor | Comparison)
        return Part(outcome, table.groups[group][0], result)

    varied: list[str | None] = [*outcomes] or [None]
    parts = [part(varied[0], 0)]  # It reads the file, and so finds the groups.
    rest = list(product(varied, range(len(table.groups))))[1:]
    with progress(tr("Separate analyses"), len(rest)) as advance:
        for outcome, group in rest:
            parts.append(part(outcome, group))
            advance(1)
    if len(errors) == len(parts):
        raise errors[0]
    notices = (p.says(notice) for p in parts if p.result for notice in p.result.origin.notices)
    return SeparateAnalyses(parts).with_notices(*notices)


def _with_outcome(role: str, arguments: Arguments, outcome: str) -> str:
    if role != FORMULA.name:
        return outcome
    if not (formula := str(arguments.get(role, "")).strip()).startswith("~"):
        raise InputError(
            tr(
                'With {outcomes}, the formula starts with its tilde, as in "~ a * b".',
                outcomes=argument("outcomes"),
            )
        )
    return f"{quote(outcome)} {formula}"


class _SharedTable:
    """The columns of all the analyses, and each group's levels and rows."""

    def __init__(
        self, file: TableFile, by: Sequence[str], outcomes: Sequence[str], in_formula: bool
    ) -> None:
        self.file, self.by = file, list(dict.fromkeys(by))
        calls = [one for one in outcomes if in_formula and quote(one) == one and "(" in one]
        self._trees = list(map(parse, calls))
        self._plain = [one for one in outcomes if one not in calls]
        self.columns: Columns = {}
        self.groups: list[tuple[dict[str, str], IntArray]] = []

    def outcome_columns(self, header: Sequence[str]) -> list[str]:
        return [*self._plain, *(name for tree in self._trees for name in columns_in(tree, header))]

    def read(
        self,
        outcome: str | None,
        numbers: Sequence[str],
        labels: Sequence[str],
        others: Sequence[str],
        further: Further | None,
        all_columns: bool,
    ) -> None:
        """What the first analysis asks for, with the other outcomes in the role of its own."""
        numbers, labels, others = [*numbers], [*labels, *self.by], [*others]
        roles = [role for role in (labels, others) if outcome in role] or [numbers]
        for role in roles:
            role += self._plain

        def sources(header: Sequence[str]) -> list[str]:
            return [*(further(header) if further else ()), *self.outcome_columns(header)]

        self.columns = self.file.load(
            numbers=numbers, labels=labels, others=others, further=sources, all_columns=all_columns
        )
        self.groups = self._groups()

    def _groups(self) -> list[tuple[dict[str, str], IntArray]]:
        frame = Frame(self.columns, self.by or list(self.columns)[:1])
        if not self.by:
            return [({}, np.arange(frame.rows))]
        factors = {name: frame.factor(name) for name in self.by}
        codes, size = Factor.cross(list(factors.values()))
        ends = np.cumsum(np.bincount(codes + 1))
        lost, *groups = np.split(np.argsort(codes, kind="stable"), ends[:-1])
        no_group = tr(
            "Rows in no group, since {columns} is missing: {count:,}.",
            columns=join(map(repr, self.by), tr(" or ")),
            count=len(lost),
        )
        if not size:
            raise InputError(no_group)
        if len(lost):
            self.file.notices.append(no_group)
        return [
            ({name: one.levels[one.codes[rows[0]]] for name, one in factors.items()}, rows)
            for rows in groups
        ]


class _Rows(TableFile):
    """One analysis's view of the shared table."""

    def __init__(self, table: _SharedTable, outcome: str | None, group: int) -> None:
        ExitStack.__init__(self)
        self.path, self._table, self._outcome, self._group = table.file.path, table, outcome, group
        self.notices: list[Message] = []

    def load(
        self,
        *,
        numbers: Sequence[str] = (),
        labels: Sequence[str] = (),
        others: Sequence[str] = (),
        further: Further | None = None,
        all_columns: bool = False,
    ) -> Columns:
        table = self._table
        if not table.groups:
            table.read(self._outcome, numbers, labels, others, further, all_columns)
        (_, rows), kept = table.groups[self._group], table.file.positions
        self.enter_context(rows_at(rows if kept is None else kept[rows]))
        header = list(table.columns)
        wanted = {*numbers, *labels, *others, *(further(header) if further else ())}
        if all_columns:  # A formula's dot stands for no other outcome, and no column that splits.
            wanted |= set(header).difference(table.by, table.outcome_columns(header))
        return self._own([name for name in header if name in wanted])

    def resolve(self, columns: Columns, labels: Sequence[str]) -> None:
        """In all rows, so that a label is spelt alike in every group."""
        self._table.file.resolve(self._table.columns, labels)
        columns |= self._own(labels)

    def _own(self, names: Sequence[str]) -> Columns:
        _, rows = self._table.groups[self._group]
        return {name: rows_of(self._table.columns[name], rows) for name in names}
