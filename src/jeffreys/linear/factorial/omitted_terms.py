"""Interactions whose formula leaves out a lower term, as `a / b`, which is `a + a:b`, does.

A factor of a term has contrasts if the term without it is in the formula. Otherwise it has an
indicator for each level, so that the rest of the term is nested within it. Chambers and Hastie
(1992), Statistical Models in S, chapter 2.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from jeffreys.data.factors import Factor
from jeffreys.data.formula import Formula, Term, term_name
from jeffreys.errors import InputError
from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.factorial.roles import Roles
from jeffreys.linear.frame import ModelFrame
from jeffreys.text import Message, option, tr


def _without(names: Term, *left_out: str) -> Term:
    return tuple(name for name in names if name not in left_out)


def read_term(names: Term, formula: Formula, roles: Roles) -> AnovaTerm:
    """One of the formula's terms. Random levels are new ones in each level that nests them."""
    covariates = tuple(name for name in names if name in roles.covariates)
    fixed = _without(names, *covariates, *roles.all_random)
    present = {(), *formula.terms}
    nesting = tuple(name for name in fixed if _without(names, name) not in present)
    nested = _without(names, *nesting)
    if nesting and (not nested or any({*nested} <= {*t} < {*names} for t in formula.terms)):
        raise InputError(
            tr(
                "The formula lacks {lower}, but the interaction {term} is not nested either. Write "
                "* in the place of the colon, or nest one factor within another, as in a / b.",
                term=term_name(names),
                lower=term_name(_without(names, nesting[-1])),
            )
        )
    if set(names) & set(roles.all_random):
        fixed, nesting = _without(fixed, *nesting), ()
    return AnovaTerm(names, _without(names, *fixed, *covariates), fixed, covariates, nesting)


def omission_notices(terms: Sequence[AnovaTerm]) -> Iterator[Message]:
    """Centring changes a model only where a covariate's interaction lacks the rest of it."""
    present = {(), *(term.names for term in terms)}
    for term in terms:
        for name in term.covariates:
            if (rest := _without(term.names, name)) not in present:
                yield tr(
                    "The formula has {term} but not {rest}. Covariates are centred, so {rest} has "
                    "no effect where {name!r} is at its mean.",
                    term=term_name(term.names),
                    rest=term_name(rest),
                    name=name,
                )


def require_shared_labels(design: CellDesign, term: AnovaTerm) -> None:
    """Refuse a nested fixed factor whose labels are different ones in each level."""
    for name in _without(term.fixed, *term.nesting) if term.nesting else ():
        if design.groups([name, *term.nesting]).size == design.groups([name]).size:
            raise InputError(
                tr(
                    "Each level of {name!r} occurs in only one level of {outer}. If these levels "
                    "are a sample, list {name!r} in {random}. Otherwise give them the same labels "
                    "in each level of {outer}, such as 1, 2, 3.",
                    name=name,
                    outer=term_name(term.nesting),
                    random=option("random"),
                )
            )


def with_distinct_labels(design: CellDesign, random: Sequence[str]) -> ModelFrame:
    """The frame in which a nested random factor has other labels in each level that nests it."""
    frame, factors = design.frame, dict(design.frame.factors)
    for name in random:
        lowest = min((term.random for term in design.terms if name in term.random), key=len)
        if len(lowest) > 1:
            factors[name] = Factor(frame.groups(lowest).codes, tuple(frame.labels(lowest)))
    return replace(frame, factors=factors)
