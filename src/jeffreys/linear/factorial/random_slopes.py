"""The random terms that every model holds: a unit's intercepts, and its slopes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from jeffreys.errors import InputError
from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import BoolArray
from jeffreys.text import Message, tr


def varies_within(design: CellDesign, name: str, units: Sequence[str]) -> bool:
    """Whether a factor or a covariate has several values in some combination of the `units`."""
    if name in design.factors:
        return design.varies_within(name, units)
    return bool(_differing_rows(design, name, design.frame.groups(units)).any())


def _differing_rows(design: CellDesign, covariate: str, groups: Groups) -> BoolArray:
    """Where a covariate differs, beyond rounding, from its value in one row of the same group."""
    column = design.frame.numbers[covariate]
    one_of_each = column.values[groups.examples()]
    return np.abs(column.values - one_of_each[groups.codes]) > column.rounding


def doubtful_slopes(design: CellDesign, terms: Iterable[AnovaTerm]) -> Iterator[Message]:
    """A notice for each covariate among the units' `terms` that varies in under half the units.

    A mistyped cell looks like that, but so does an age that passes a birthday: it is no error.
    """
    for term in terms:
        if len(term.covariates) != 1 or term.fixed:
            continue
        (unit,), (name,), units = term.random, term.covariates, design.frame.groups(term.random)
        differing = _differing_rows(design, name, units)
        count = np.count_nonzero(np.bincount(units.codes[differing]))
        if count < np.sum(units.sums() > 1) / 2:
            yield tr(
                "{name!r} varies within only {count} of the {units} levels of {unit!r}, such as "
                "{label!r}, and so got a random slope. If that is a slip, correct the cell.",
                name=name,
                count=count,
                units=units.size,
                unit=unit,
                label=design.frame.level_at(unit, int(differing.argmax())),
            )


def unit_terms(design: CellDesign, unit: str, *, slopes: bool) -> list[AnovaTerm]:
    """The intercepts of a random factor outside the formula, and then its slopes."""
    most_rows = design.groups([unit]).sums(design.counts).max()
    if most_rows < 2:
        raise InputError(
            tr(
                "Each level of {unit!r} has a single row, so it cannot be told from the residual. "
                "Leave it out; or, for repeated measures, give one row for each measurement.",
                unit=unit,
            )
        )
    terms = _estimable_slopes(design, unit, most_rows) if slopes else []
    return [
        AnovaTerm((unit,), (unit,), (), ()),
        *(term._replace(names=(unit, *term.names), random=(unit,)) for term in terms),
    ]


def _without(term: AnovaTerm, left_out: set[str]) -> AnovaTerm:
    return AnovaTerm(*(tuple(name for name in names if name not in left_out) for names in term))


def _estimable_slopes(design: CellDesign, unit: str, most_rows: float) -> list[AnovaTerm]:
    """The formula's terms that vary within a unit, as far as they leave a residual.

    A slope needs some unit with more than one row in a cell of its factors. Where the slopes would
    still use up every row, those of the highest order go, and among them first the covariates'.
    """

    def is_replicated(factors: Sequence[str]) -> bool:
        return design.groups([unit, *factors]).size < design.rows

    fixed = [term for term in design.terms if not term.random]
    names = {name for term in fixed for name in term.names}
    within = {name for name in names if varies_within(design, name, [unit])}
    # In `group / trial`, each subject has one group and so a slope for the trial alone.
    terms = [_without(term, set(term.nesting) - within) for term in fixed]
    terms = [term for term in terms if within >= set(term.names) and is_replicated(term.fixed)]
    terms.sort(key=lambda term: len(term.names))
    # Repeated rows in the finest cells leave a residual beside any slopes of factors.
    replicated = is_replicated(sorted(within & design.factors.keys()))
    while terms and 1 + sum(design.width(term) for term in terms) >= most_rows:
        candidates = [term for term in terms if term.covariates or not replicated]
        if not candidates:
            break
        highest = [term for term in candidates if len(term.names) == len(candidates[-1].names)]
        dropped = [term for term in highest if term.covariates] or highest
        terms = [term for term in terms if term not in dropped]
    return terms
