"""Regression: which of the predictors matter?"""

from collections.abc import Iterable
from functools import partial
from typing import Literal

from jeffreys.data.formula import parse_formula
from jeffreys.data.formula_columns import FormulaFrame
from jeffreys.data.frames import DataFrameLike, Frame, column_names, require_columns
from jeffreys.errors import InputError, require_choice
from jeffreys.evidence.comparison import Comparison
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.glm.options import refuse_beside, slope_scale, standard_error
from jeffreys.linear.glm.outcome import two_values
from jeffreys.linear.glm.regression import Settings, counts_regression
from jeffreys.linear.lattice import TermLattice
from jeffreys.linear.model_prior import ModelPrior
from jeffreys.linear.options import name_list, one_scale, whole_seed
from jeffreys.linear.scales import DEFAULT_LOGISTIC_SCALE, DEFAULT_SLOPE_SCALE
from jeffreys.linear.search import search_models
from jeffreys.linear.subsets.evidence import RegressionEvidence
from jeffreys.linear.subsets.family import RegressionFamily
from jeffreys.numerics.arrays import Seed
from jeffreys.numerics.checks import as_scalar, positive
from jeffreys.text import Message, argument, option, tr
from jeffreys.text.code import Code, call_of

MOST_LISTED, _MOST_LISTED_FOR_COUNTS = 2**25, 2**20
FAMILIES = ("auto", "normal", "binomial", "poisson")


def regression(
    formula: str,
    data: DataFrameLike,
    *,
    family: Literal["auto", "normal", "binomial", "poisson"] = "auto",
    success: str | float | None = None,
    trials: str | None = None,
    exposure: str | None = None,
    dispersion: float = 1,
    scale: float | None = None,
    prior: Literal["jasp"] | None = None,
    model_prior: str | float = "beta-binomial",
    keep: str | Iterable[str] = (),
    rtol: float | None = None,
    rng: Seed = None,
) -> Comparison:
    """Which predictors explain an outcome? Compare every subset of them.

    Parameters
    ----------
    formula
        Such as `"y ~ a + b * c"`; a dot stands for all other columns. A column of text or
        categories is one term, however many levels it has. Either side may call functions, as in
        `"log(y) ~ x + I(x^2) + factor(site)"`.
    data
        A data frame, or a dict of columns. A row with a missing value leaves every model.
    family
        `"normal"` is linear regression, `"binomial"` logistic regression, and `"poisson"` is for
        counts. By default it is normal, but an outcome of two values must say which is meant.
    success
        The value that counts as a success. By default the second in order, such as 1 or "yes",
        unless that one is a "no" or a "control".
    trials, exposure
        The column of each row's trials, where a binomial outcome counts successes; or that of the
        time or amount in which a Poisson outcome was counted.
    dispersion
        How many times the variance of the counts exceeds the family's. It divides the log
        likelihood.
    scale
        The scale r of Zellner and Siow's prior on the standardised slopes. By default √2/4, and
        √2/2 for a binomial outcome.
    prior
        `"jasp"` takes JASP's prior and approximation for a binomial or Poisson outcome.
    model_prior
        `"beta-binomial"` makes each number of terms equally likely, `"uniform"` each model.
        A number is the probability with which each term enters.
    keep
        Terms that every model holds, the null model too.
    rtol
        For a binomial or Poisson outcome, the largest standard error of a log Bayes factor. By
        default 0.001.
    rng
        The seed for such an outcome, and for sampling where there are more than 2^25 models.

    Returns
    -------
    Comparison
        Its `posterior` has each slope, each level's effect and the intercept, averaged over the
        models.
    """
    require_choice("family", family, FAMILIES)
    keep, seed = name_list("keep", keep), whole_seed(rng)
    dispersion = as_scalar("dispersion", positive("dispersion", dispersion))
    sizes = [name for name in (trials, exposure) if name is not None]
    require_columns(sizes, column_names(data))
    parsed = parse_formula(formula, [name for name in column_names(data) if name not in sizes])
    is_normal = family in ("auto", "normal")
    lattice = TermLattice(parsed.terms, keep, MOST_LISTED if is_normal else _MOST_LISTED_FOR_COUNTS)
    models = ModelPrior.of(model_prior, len(lattice.free))
    columns = FormulaFrame(
        data, [parsed.outcome, *parsed.variables, *sizes], dict.fromkeys(parsed.functions)
    )
    covariates = [
        name
        for name in parsed.variables
        if columns.is_measured(name) or columns.spells_measurements(name)
    ]
    # With the dot written out, so that the call does not depend on the table's other columns.
    code = partial(
        call_of,
        regression,
        str(parsed),
        Code("data"),
        family=family,
        success=success,
        trials=trials,
        exposure=exposure,
        scale=scale,
        prior=prior,
        model_prior=model_prior,
        keep=keep,
        rtol=rtol,
        rng=seed,
    )
    if is_normal:
        notices = _two_value_notices(columns, parsed.outcome, family)
        if family == "auto" and sizes:
            raise InputError(
                tr(
                    "{name} belongs to a model of counts. Add {family}.",
                    name=argument("trials" if trials else "exposure"),
                    family=option("family", "binomial" if trials else "poisson"),
                )
            )
        refuse_beside(
            option("family", "normal"),
            success=success,
            trials=trials,
            exposure=exposure,
            prior=prior,
            rtol=rtol,
            dispersion=None if dispersion == 1 else dispersion,
        )
        frame = ModelFrame.of(columns, parsed.outcome, covariates)
        return _linear(frame, lattice, scale, models, seed, code()).with_notices(
            *columns.notices, *notices
        )
    if binomial := family == "binomial":
        refuse_beside(option("family", family), exposure=exposure)
        refuse_beside(option("trials", trials), success=None if trials is None else success)
    else:
        refuse_beside(option("family", family), trials=trials, success=success)
    width = slope_scale(prior, scale, DEFAULT_LOGISTIC_SCALE if binomial else DEFAULT_SLOPE_SCALE)
    refuse_beside(option("prior", prior), rtol=rtol if prior else None)
    size = trials if binomial else exposure
    settings = Settings(binomial, size, width, dispersion, models, standard_error(rtol), seed, code)
    found = counts_regression(columns, parsed.outcome, success, covariates, lattice, settings)
    return found.with_notices(*columns.notices)


def _linear(
    frame: ModelFrame,
    lattice: TermLattice,
    scale: float | None,
    prior: ModelPrior,
    seed: int | None,
    code: Code,
) -> Comparison:
    scale = DEFAULT_SLOPE_SCALE if scale is None else one_scale("scale", scale)
    evidence = RegressionEvidence(frame, lattice, scale)
    space = search_models(evidence, prior, seed)
    family = RegressionFamily(evidence, scale, prior, code)
    method = "quadrature" if lattice.n_listed else "monte-carlo"
    comparison = Comparison(space, family, method, frame.n_used, frame.n_dropped)
    return comparison.with_notices(*frame.notices())


def _two_value_notices(columns: Frame, outcome: str, family: str) -> list[Message]:
    """A straight line through an outcome of two values is fitted only on request."""
    if not (values := two_values(columns, outcome)):
        return []
    binomial = option("family", "binomial")
    if family == "auto":
        raise InputError(
            tr(
                "The outcome {name!r} has two values, {first!r} and {second!r}. Choose {binomial} "
                "for a logistic regression, in which {second!r} counts as a success, or {normal} "
                "for a straight line through numbers.",
                name=outcome,
                first=values[0],
                second=values[1],
                binomial=binomial,
                normal=option("family", "normal"),
            )
        )
    return [
        tr(
            "A straight line was fitted to the two values of {name!r}. {binomial} gives a "
            "logistic regression.",
            name=outcome,
            binomial=binomial,
        )
    ]
