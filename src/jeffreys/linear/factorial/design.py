"""An ANOVA's design, read off its formula and its data; and the designs that are refused."""

from collections.abc import Collection
from dataclasses import replace
from itertools import combinations

from jeffreys.data.formula import Formula, term_name
from jeffreys.data.frames import Frame
from jeffreys.errors import InputError
from jeffreys.linear.factorial import within
from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.factorial.omitted_terms import (
    omission_notices,
    read_term,
    require_shared_labels,
)
from jeffreys.linear.factorial.random_slopes import doubtful_slopes, unit_terms, varies_within
from jeffreys.linear.factorial.roles import Roles
from jeffreys.linear.frame import ModelFrame
from jeffreys.text import Message, option, tr

MOST_LEVELS = 1000
# Numbers may always be a factor up to the first count, and past the second only if they look
# planned: numbered in sequence, or with a smallest group of at least this share of the largest.
_FEW_VALUES, _MANY_VALUES, _NEARLY_EQUAL = 4, 20, 0.8


def build_design(
    columns: Frame, formula: Formula, roles: Roles, *, random_slopes: bool
) -> tuple[CellDesign, list[Message]]:
    """The design, with the formula's terms and then the units'; and notices on how it was read."""
    stated = [read_term(names, formula, roles) for names in formula.terms]
    design = CellDesign.of(ModelFrame.of(columns, formula.outcome, roles.covariates), stated)
    fixed = [name for name in design.factors if name not in roles.all_random]
    units, notices = roles.units(formula), design.frame.notices()
    for name in roles.between:
        if roles.subject is not None and design.varies_within(name, [roles.subject]):
            frame, notice = within.nest_subjects(design, roles.subject, name)
            design = CellDesign.of(frame, stated)
            notices.append(notice)
    for name in fixed:
        if columns.is_measured(name):
            require_discrete(design, name, roles.subject)
        _require_few_levels(design, name)
        if name in roles.within:
            within.require_within(design, name, units)
        else:
            for unit in units:
                notices += within.check_for_slip(
                    design, name, unit, is_subject=unit == roles.subject
                )
    _require_distinct(design, roles.all_random)
    for term in stated:
        _require_estimable(design, term)
    notices += omission_notices(stated)

    of_units = [term for unit in units for term in unit_terms(design, unit, slopes=random_slopes)]
    notices += doubtful_slopes(design, of_units)
    terms = stated + of_units
    if any(term.random and term.covariates for term in terms):
        return CellDesign.of(design.frame, terms, by_row=True), notices
    return replace(design, terms=tuple(terms)), notices


def require_discrete(design: CellDesign, name: str, subject: str | None) -> None:
    """Refuse, as a fixed factor, a column of numbers that looks like a measurement."""
    levels, sizes = design.factors[name].levels, design.groups([name]).sums(design.counts)
    observations = design.rows
    if subject is not None and not design.varies_within(name, [subject]):
        (observations,) = design.levels([subject])
    numbered = any(levels == tuple(map(str, range(k, k + len(levels)))) for k in (0, 1))
    planned = numbered or sizes.min() >= _NEARLY_EQUAL * sizes.max()
    mostly_distinct = len(levels) > max(_FEW_VALUES, observations / 2)
    if mostly_distinct or (len(levels) > _MANY_VALUES and not planned):
        raise InputError(
            tr(
                "Column {name!r} looks continuous: it has {count} distinct numbers in {rows} rows, "
                "and each would be a level. List it in {covariates}; or, if it is a factor, store "
                "it as text or as a category.",
                name=name,
                count=len(levels),
                rows=design.rows,
                covariates=option("covariates"),
            )
        )


def _require_few_levels(design: CellDesign, name: str) -> None:
    if (count := len(design.factors[name].levels)) > MOST_LEVELS:
        raise InputError(
            tr(
                "Factor {name!r} has {count:,} levels, and a fixed one may have {limit:,}. Merge "
                "levels, or list it in {random}.",
                name=name,
                count=count,
                limit=MOST_LEVELS,
                random=option("random"),
            )
        )


def _require_distinct(design: CellDesign, random: Collection[str]) -> None:
    """Refuse a random factor that is another factor under a second name."""
    for pair in combinations(design.factors, 2):
        first, second = design.levels(pair)
        if set(pair) & set(random) and first == second == design.groups(pair).size:
            raise InputError(
                tr(
                    "The factors are collinear: {first!r} and {second!r} split the rows in the "
                    "same way, so their effects cannot be told apart. Leave one of them out.",
                    first=pair[0],
                    second=pair[1],
                )
            )


def _require_estimable(design: CellDesign, term: AnovaTerm) -> None:
    if not term.random:
        require_shared_labels(design, term)
        design.require_cells(term.names)
        return
    for name in (*term.fixed, *term.covariates):
        if not varies_within(design, name, term.random):
            raise InputError(
                tr(
                    "The term {term} cannot be estimated: {name!r} does not vary within {random}. "
                    "Join the two with + in the formula.",
                    term=term_name(term.names),
                    name=name,
                    random=term_name(term.random),
                )
            )
