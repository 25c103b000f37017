"""The analysis of variance: every model of a factorial formula, compared at once."""

import reprlib
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial

from jeffreys.data.formula import Formula, parse_formula
from jeffreys.data.formula_columns import FormulaFrame
from jeffreys.data.frames import DataFrameLike, column_names
from jeffreys.errors import InputError
from jeffreys.evidence.comparison import Comparison
from jeffreys.expressions.columns import is_condition
from jeffreys.expressions.parser import parse
from jeffreys.linear.factorial.design import build_design
from jeffreys.linear.factorial.evidence import AnovaEvidence, Scales
from jeffreys.linear.factorial.family import AnovaFamily
from jeffreys.linear.factorial.roles import Roles
from jeffreys.linear.lattice import TermLattice
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.linear.options import checked_flag, name_list, one_scale, whole_seed
from jeffreys.linear.ranks import rank_anova
from jeffreys.linear.scales import DEFAULT_FIXED_SCALE, DEFAULT_RANDOM_SCALE, DEFAULT_SLOPE_SCALE
from jeffreys.linear.search import list_models
from jeffreys.numerics.arrays import Seed
from jeffreys.numerics.checks import as_scalar, fraction
from jeffreys.text import argument, option, tr
from jeffreys.text.code import Code, call_of

MOST_MODELS = 2**14


def anova(
    formula: str,
    data: DataFrameLike,
    *,
    subject: str | None = None,
    within: str | Iterable[str] = (),
    between: str | Iterable[str] = (),
    random: str | Iterable[str] = (),
    random_slopes: bool = True,
    fixed_scale: float = DEFAULT_FIXED_SCALE,
    random_scale: float = DEFAULT_RANDOM_SCALE,
    covariate_scale: float = DEFAULT_SLOPE_SCALE,
    covariates: str | Iterable[str] = (),
    model_prior: str | float = "uniform",
    keep: str | Iterable[str] = (),
    ranks: bool = False,
    rtol: float | None = None,
    rng: Seed = None,
) -> Comparison:
    """Which factors and interactions move the outcome?

    Compares every model that the formula's terms make, by the default Bayes factors of Rouder,
    Morey, Speckman and Province (2012). An interaction comes only with its lower terms.
    Balanced designs are exact to 1e-8.

    Parameters
    ----------
    formula
        As in ``"len ~ supp * dose"``. Every name on the right is a factor, unless it is listed in
        `covariates`. Backticks quote a name, and ``"y ~ a / b"`` nests b within a.
        Either side may call functions, as in ``"log(rt) ~ task + log(age)"``; one that gives
        numbers is a covariate.
    data
        Any data frame, or a dict of columns, with a row for each measurement. Rows with a missing
        value are left out of every model, and counted.
    subject
        The column that says who was measured. Every model then holds the subject. The result's
        `within` and `between` say how each factor was taken.
    within, between
        Factors whose role the data leave in doubt. One that varies in only a few subjects is
        refused as a likely slip, unless `within` lists it. With `between`, one subject label under
        two levels of the factor means two subjects.
    random
        Factors whose levels are a sample. One in the formula is tested like any other term. One
        that is not in the formula is in every model, as the subject is.
    random_slopes
        Whether subjects may differ in the effect of each factor and covariate that varies within
        them, as far as the data can tell that from the residual.
    fixed_scale, random_scale, covariate_scale
        The scale r of the Cauchy prior on each kind of standardised effect.
    covariates
        The formula's continuous columns.
    model_prior
        `"uniform"` makes the models equally likely, `"beta-binomial"` weighs them by their size.
        A number is the probability with which each term enters.
    keep
        Terms to hold in every model, the null model too.
    ranks
        Whether to use only the order of the outcome, as Kruskal and Wallis's test does. It takes
        one factor between subjects, and the outcome may be ordered categories.
    rtol
        The largest standard error of a log Bayes factor, for ranks or where the design is not
        balanced. By default 0.001, and 0.002 for ranks.
    rng
        The seed of the points that such a design is integrated on. By default a fixed one.

    Returns
    -------
    Comparison
        With `within`, `between`, `n_subjects` and `kept` beside its usual members.
    """
    parsed = parse_formula(formula, column_names(data))
    roles = Roles(
        subject=_subject_name(subject),
        within=name_list("within", within),
        between=name_list("between", between),
        random=tuple(name for name in name_list("random", random) if name != subject),
        covariates=name_list("covariates", covariates),
    )
    roles.require_consistent(parsed)
    scales = Scales(
        one_scale("fixed_scale", fixed_scale),
        one_scale("random_scale", random_scale),
        one_scale("covariate_scale", covariate_scale),
    )
    random_slopes = checked_flag("random_slopes", random_slopes)
    rtol = None if rtol is None else as_scalar("rtol", fraction("rtol", rtol))
    keep, seed = name_list("keep", keep), whole_seed(rng)
    lattice = _listable(
        TermLattice(parsed.terms, keep, MOST_MODELS, nested=not ranks, random=roles.all_random)
    )
    prior = ModelPrior.of(model_prior, len(lattice.free))

    wanted = [parsed.outcome, *roles.all_random, *parsed.variables]
    columns = FormulaFrame(data, wanted, dict.fromkeys(parsed.functions))
    roles = _with_measured_functions(roles, parsed, columns)
    call = partial(
        call_of,
        anova,
        formula,
        Code("data"),
        **asdict(roles),
        random_slopes=random_slopes,
        **{f"{kind}_scale": scale for kind, scale in scales._asdict().items()},
        model_prior=model_prior,
        keep=keep,
        ranks=checked_flag("ranks", ranks),
        rtol=rtol,
        rng=seed,
    )
    if ranks:
        return rank_anova(
            columns,
            parsed,
            roles,
            lattice,
            prior,
            scale=scales.fixed,
            rtol=rtol,
            seed=seed,
            code=call(),
        )
    design, notices = build_design(columns, parsed, roles, random_slopes=random_slopes)
    evidence = AnovaEvidence(design, lattice, scales, rtol, seed)
    space = list_models(evidence, prior)
    family = AnovaFamily(evidence, roles, prior, call)
    method = "monte-carlo" if evidence.monte_carlo else "quadrature"
    comparison = Comparison(space, family, method, design.frame.n_used, design.frame.n_dropped)
    return comparison.with_notices(*columns.notices, *notices)


def _with_measured_functions(roles: Roles, formula: Formula, columns: FormulaFrame) -> Roles:
    """A function that gives numbers is a covariate: as a factor, log(dose) would just be dose."""
    listed = {formula.outcome, *roles.all_random, *roles.within, *roles.between, *roles.covariates}
    measured = [
        name
        for name in formula.functions
        if name not in listed and columns.is_numeric(name) and not is_condition(parse(name))
    ]
    return replace(roles, covariates=(*roles.covariates, *measured))


def _subject_name(subject: object) -> str | None:
    if subject is None or isinstance(subject, str):
        return subject
    raise InputError(
        tr(
            "{name} must be a column's name, not {given}.",
            name=argument("subject"),
            given=reprlib.repr(subject),
        )
    )


def _listable(lattice: TermLattice) -> TermLattice:
    if lattice.n_listed:
        return lattice
    raise InputError(
        tr(
            "The formula's {count} terms make more than {limit:,} models, which is the limit. "
            "Leave out the highest interactions, or list terms in {keep}.",
            count=len(lattice.free),
            limit=MOST_MODELS,
            keep=option("keep"),
        )
    )
