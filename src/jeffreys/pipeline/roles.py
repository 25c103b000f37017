"""Which column plays which role in a test, and which group comes first."""

import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jeffreys.data.factors import label
from jeffreys.data.frames import suggestion
from jeffreys.data.labels import two_apart_from_missing
from jeffreys.data.tally import Tally
from jeffreys.errors import InputError, require_choice
from jeffreys.numerics.arrays import BoolArray, FloatArray, LogValue
from jeffreys.pipeline.analysis import AnyAnalysis, Layout, Names
from jeffreys.pipeline.controls import control_names, require_apart
from jeffreys.pipeline.running import evaluate
from jeffreys.spec.options import Kind, names_of
from jeffreys.text import Message, argument, enumerated, join, option, tr

Levels = Iterable[object] | Mapping[str, Iterable[object]] | None
GIVEN = "given"
_CONTROL_NAMES = ("control", "kontrolle")


@dataclass(frozen=True)
class Roles:
    """A test, and the columns that feed it. With a `subject`, its two groups are paired by that."""

    analysis: AnyAnalysis
    layout: Layout
    numbers: tuple[str, ...]
    labels: tuple[str, ...]
    subject: str | None
    levels: Mapping[str, tuple[str, ...]]
    success: str | None

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.numbers, *self.labels, *([] if self.subject is None else [self.subject]))

    def keywords(self) -> dict[str, object]:
        """The columns, the orders and the success, as a call gives them."""
        roles = (*self.layout.numbers, *self.layout.labels, "subject")
        controls = self.numbers[len(self.layout.numbers) :]
        columns = dict(zip(roles, (c for c in self.columns if c not in controls), strict=False))
        given: dict[str, object] = dict(columns)
        if controls:
            given[GIVEN] = list(controls)
        if orders := {columns[role]: list(order) for role, order in self.levels.items()}:
            given["levels"] = orders if len(self.labels) > 1 else orders[self.labels[0]]
        if self.success is not None:
            given["success"] = self.success
        return given

    def with_levels(self, levels: Sequence[Sequence[str]]) -> "Roles":
        return replace(self, analysis=self.analysis.with_levels(levels))

    def role(self, number: int) -> str:
        """The role of one of the numbers."""
        return self.layout.numbers[number] if number < len(self.layout.numbers) else GIVEN

    def demand(self, number: int) -> tuple[Message, Callable[..., BoolArray]] | None:
        """What one of the numbers must be, and a test for the rows that are not.

        The test takes that number and all of them, as arrays or as a frame engine's expressions.
        """
        layout, role = self.layout, self.role(number)
        if role in layout.out_of:
            trials = layout.numbers.index(layout.out_of[role])
            text = tr("whole numbers from zero to the row's trials")
            return text, lambda x, row: (x < 0) | (x != x.round()) | (x > row[trials])
        if role in layout.binary:
            text = tr("0 or 1 (or name the outcome with {success})", success=option("success"))
            return text, lambda x, row: (x != 0) & (x != 1)
        if role in layout.counts:
            return tr("whole numbers, zero or more"), lambda x, row: (x < 0) | (x != x.round())
        if role in layout.positive:
            return tr("positive numbers"), lambda x, row: x <= 0
        return None

    def pick(
        self, position: int, found: Sequence[str], declared: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """The levels of one label that take part, in their order."""
        role, column = self.layout.labels[position], self.labels[position]
        chosen = self.levels.get(role)
        # Among the categories of one label, a category without rows is a count of zero.
        counts_zeros = role != "group" and len(self.labels) == 1
        if chosen is None:
            chosen = tuple(dict.fromkeys([*declared, *found] if counts_zeros else found))
            if role == "group":
                chosen = two_apart_from_missing(chosen)
            if self.layout.control:
                chosen = tuple(sorted(chosen, key=is_control))
        known = {*found, *(declared if counts_zeros else ())}
        unseen = [level for level in chosen if level not in known]
        if unseen and not (counts_zeros and set(found) <= set(chosen)):
            raise InputError(
                tr(
                    "Column {column!r} has no level {level!r}. {suggestion}",
                    column=column,
                    level=unseen[0],
                    suggestion=suggestion(unseen[0], found),
                )
            )
        if len(chosen) < 2 or (role == "group" and len(chosen) > 2):
            raise _wrong_number_of_levels(role, column, chosen, listed=role in self.levels)
        return chosen

    def names(self, levels: Sequence[Sequence[str]]) -> Names:
        """A level that is a bare number says little, so it gets its column's name: "dose 2"."""
        if self.layout.row_is_category:
            return Names(self.numbers, tuple(map(tuple, levels)))
        worded = tuple(
            tuple(f"{column} {level}" if is_number(level) else level for level in found)
            for column, found in zip(self.labels, levels, strict=True)
        )
        return Names(self.numbers, worded) if self.subject is None else Names(worded[0])

    def require_named_categories(self) -> None:
        """For a test of parts of the rows, where a row's position names no category."""
        if self.layout.row_is_category:
            raise InputError(
                tr(
                    "Here the categories need a column. Name it with {category}.",
                    category=option("category"),
                )
            )

    def control_by_order(self, position: int, chosen: Sequence[str]) -> bool:
        """Whether nothing but their order made the second of these levels the control."""
        by_order = self.layout.labels[position] not in self.levels and not is_control(chosen[1])
        return by_order and self.layout.control

    def require_order(
        self,
        levels: Sequence[Sequence[str]],
        statistics: Callable[[int | None], tuple[FloatArray, ...]],
        computed: LogValue | None = None,
    ) -> None:
        """Refuse to guess the order of levels where the Bayes factor depends on it.

        `statistics(position)` rotates the levels of that label by one, and None rotates nothing.
        The Bayes factor in the present order is `computed`, if it is known already.
        """
        # By default, every test treats its levels alike.
        changed = self.analysis.changed_options().keys() - {*self.analysis.symmetric_options}
        for position, role in enumerate(self.layout.labels):
            if role in self.levels or not changed:
                continue
            if "alternative" in changed or self._differ(levels, position, statistics, computed):
                column, order = self.labels[position], list(levels[position])
                raise InputError(
                    tr(
                        "With these options the answer depends on the order of the levels of "
                        "{column!r}. Say which comes first, as in {levels}.",
                        column=column,
                        levels=option(
                            "levels", {column: order[:10]} if len(self.labels) > 1 else order[:10]
                        ),
                    )
                )

    def tally_statistics(self, tally: Tally, rotated: int | None = None) -> tuple[FloatArray, ...]:
        """The statistics of a tally, with the levels of one label rotated by one."""
        if rotated is not None and self.subject is None:
            axis = rotated - tally.labels
            tally = tally.map(lambda values: np.roll(values, 1, axis), tally.labels)
        elif rotated is not None:
            tally = tally._replace(means=[-tally.means[0]], remainders=[-tally.remainders[0]])
        statistics: tuple[FloatArray, ...] = self.analysis.statistics(tally)
        return statistics

    def _differ(
        self,
        levels: Sequence[Sequence[str]],
        position: int,
        statistics: Callable[[int | None], tuple[FloatArray, ...]],
        computed: LogValue | None,
    ) -> bool:
        rotated = [[own[-1], *own[:-1]] if i == position else own for i, own in enumerate(levels)]
        one = computed or evaluate(self.analysis, statistics(None))[0]
        other = evaluate(self.analysis.with_levels(rotated), statistics(position))[0]
        noise = 1e-7 + 4 * np.nan_to_num(np.hypot(one.error, other.error))
        return not np.isclose(one.log, other.log, rtol=1e-7, atol=noise, equal_nan=True).all()


def role_sets(kind: type[AnyAnalysis]) -> dict[tuple[str, ...], Layout]:
    """Each set of roles that a test takes. If it takes differences, a subject can pair groups."""
    sets = {layout.numbers + layout.labels: layout for layout in kind.layouts}
    if any(layout.difference for layout in kind.layouts):
        sets |= {(*roles, "subject"): layout for roles, layout in sets.items() if "group" in roles}
    return sets | {(*roles, GIVEN): one for roles, one in sets.items() if one.takes_controls}


def roles_of(kind: type[AnyAnalysis]) -> tuple[str, ...]:
    """The keywords of a test that name columns."""
    return tuple(dict.fromkeys(role for roles in role_sets(kind) for role in roles))


def takes_paired(kind: type[AnyAnalysis]) -> bool:
    """Whether the test has the option `paired`. On a table, its columns settle that."""
    return "paired" in names_of(kind.options)


def named_columns(kind: type[AnyAnalysis], keywords: Mapping[str, object]) -> dict[str, object]:
    """The keywords that name columns. One that is also an option names a column if it is text."""
    options = {one.name for one in kind.options}
    given = {role: keywords.get(role) for role in roles_of(kind)}
    return {
        role: value
        for role, value in given.items()
        if (isinstance(value, str) if role in options else value is not None)
    }


def configure(
    kind: type[AnyAnalysis], given: Mapping[str, object], others: Sequence[str] = ()
) -> AnyAnalysis:
    """The test with its options. `others` are the caller's own, to suggest for a misspelt one."""
    options, given = {one.name: one for one in kind.options}, dict(given)
    require_choice("nan_policy", given.pop("nan_policy", "omit"), ["omit"])
    for name in given:
        if name not in options:
            raise InputError(
                tr(
                    "{command} has no option {name!r}. {suggestion}",
                    command=kind.name,
                    name=name,
                    suggestion=suggestion(name, [*others, *options]),
                )
            )
    analysis = kind(**{name: one.default for name, one in options.items()} | given)
    for name in given:
        is_list = options[name].kind is Kind.NUMBERS or options[name].per_cell
        if not is_list and getattr(getattr(analysis, name), "shape", None):
            raise InputError(
                tr(
                    "{name} must be one value here, but is a batch. Loop over it.",
                    name=argument(name),
                )
            )
    return analysis.variant()


def assign(
    kind: type[AnyAnalysis],
    keywords: Mapping[str, object],
    levels: Levels = None,
    success: object = None,
) -> Roles:
    """Split a call's keywords into columns and the test's options."""
    given, known, sets = named_columns(kind, keywords), roles_of(kind), role_sets(kind)
    rest = {
        k: v for k, v in keywords.items() if k not in given and (v is not None or k not in known)
    }
    layout = next((sets[roles] for roles in sets if set(roles) == set(given)), None)
    if layout is None:
        configure(kind, rest, known)
        choices = join((enumerated(map(option, roles)) for roles in sets), tr("; or "))
        raise InputError(tr("With a table, name its columns: {choices}.", choices=choices))
    controls = control_names(given.pop(GIVEN, None))
    columns = column_roles(given)
    require_apart(controls, columns.values())
    if takes_paired(kind):
        paired = layout.difference or "subject" in columns
        if rest.setdefault("paired", paired) != paired:
            raise InputError(
                tr(
                    "Rows are paired by {wide}, or by {long}, and in no other way. That does not "
                    "fit {paired}.",
                    wide=enumerated(map(option, ("x", "y"))),
                    long=enumerated(map(option, ("value", "group", "subject"))),
                    paired=option("paired", rest["paired"]),
                )
            )
    if success is not None and not layout.binary:
        raise InputError(
            tr(
                "{success} names an outcome, but this test reads no column of outcomes.",
                success=option("success"),
            )
        )
    analysis = configure(kind, rest, known).with_layout(layout)
    return Roles(
        analysis.with_controls() if controls else analysis,
        layout,
        (*(columns[role] for role in layout.numbers), *controls),
        tuple(columns[role] for role in layout.labels),
        columns.get("subject"),
        _orders(levels, {role: columns[role] for role in layout.labels}),
        label(success),
    )


def column_roles(given: Mapping[str, object]) -> dict[str, str]:
    """The name of each role's column, checked."""
    for role, column in given.items():
        if not isinstance(column, str | int):
            raise InputError(
                tr(
                    "{role} must name a column, but is {column}.",
                    role=argument(role),
                    column=reprlib.repr(column),
                )
            )
    columns = {role: str(column) for role, column in given.items()}
    if len(set(columns.values())) < len(columns):
        raise InputError(
            tr("Each role needs a column of its own, but they are {columns}.", columns=columns)
        )
    return columns


def refusal(column: str, demand: Message, value: float) -> InputError:
    return InputError(
        tr(
            "Column {column!r} must hold {demand}, but holds {value:.15g}.",
            column=column,
            demand=demand,
            value=float(value),
        )
    )


def repeated(subject: str, column: str, level: str) -> InputError:
    return InputError(
        tr(
            "Subject {subject!r} of column {column!r} has more than one row in group {level!r}. A "
            "paired test takes one row for each subject and group: average them first, or use "
            "anova.",
            subject=subject,
            column=column,
            level=level,
        )
    )


def is_number(level: str) -> bool:
    return level.lstrip("-").replace(".", "", 1).isdigit() or level in ("True", "False")


def _wrong_number_of_levels(
    role: str, column: str, chosen: Sequence[str], *, listed: bool
) -> InputError:
    values = {"count": len(chosen), "found": reprlib.repr(list(chosen))}
    needed = (
        tr("This test compares two groups.")
        if role == "group"
        else tr("This test compares two or more levels.")
    )
    if listed:
        found = tr("{levels} lists {count}: {found}.", levels=option("levels"), **values)
    else:
        found = tr("Column {column!r} has {count}: {found}.", column=column, **values)
    advice = (
        tr("Pick two with {levels}.", levels=option("levels"))
        if len(chosen) > 2
        else tr("Check the column.")
    )
    return InputError(join([needed, found, advice], " "))


def _orders(levels: Levels, labels: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """A list orders the first label; a dict orders any, by column or by role."""
    if levels is None:
        return {}
    if not labels:
        raise InputError(
            tr(
                "{levels} orders groups, but no column of groups was named.",
                levels=option("levels"),
            )
        )
    role_of = {role: role for role in labels} | {column: role for role, column in labels.items()}
    orders = {}
    first = next(iter(labels.values()))
    for key, order in (levels if isinstance(levels, Mapping) else {first: levels}).items():
        if str(key) not in role_of:
            raise InputError(
                tr(
                    "{levels} cannot order {key!r}. {suggestion}",
                    levels=option("levels"),
                    key=key,
                    suggestion=suggestion(str(key), list(role_of)),
                )
            )
        listed = isinstance(order, Iterable) and not isinstance(order, str | set | frozenset)
        names = tuple(label(level) or "" for level in order) if listed else ("",)
        if "" in names or len(set(names)) < len(names):
            raise InputError(
                tr(
                    "{levels} must list distinct labels, but is {order}.",
                    levels=argument("levels"),
                    order=reprlib.repr(order),
                )
            )
        orders[role_of[str(key)]] = names
    return orders


def is_control(level: str) -> bool:
    return level.casefold() in _CONTROL_NAMES
