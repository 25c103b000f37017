"""Which predictors matter? The options of a regression, and one model from its R²."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.data.factors import Factor
from jeffreys.data.formula import OTHER_COLUMNS, parse_formula
from jeffreys.data.frames import Frame
from jeffreys.distributions.base import parameter_value
from jeffreys.errors import InputError
from jeffreys.evidence.factor import BayesFactor
from jeffreys.linear import scales
from jeffreys.linear.glm.outcome import two_values
from jeffreys.linear.regression import FAMILIES, regression
from jeffreys.linear.subsets import wording
from jeffreys.numerics.arrays import FloatArray
from jeffreys.numerics.checks import common_shape, counts, require, require_one_order
from jeffreys.pipeline import formula_input
from jeffreys.pipeline.analysis import InvalidCases, Names, Provenance
from jeffreys.pipeline.from_fit import FromFit
from jeffreys.pipeline.running import run
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.follow_ups import CHECKS, EFFECTS, POST_HOC, PREDICT
from jeffreys.spec.options import POSITIVE, RNG, SUCCESS, WITH_FILE, Bounds, Kind, Option, statistic
from jeffreys.spec.registry import Spec, Topic, register
from jeffreys.spec.table_file import Columns, TableFile
from jeffreys.text import Message, argument, tr

_SCALE = Option(
    "scale",
    Kind.NUMBER,
    tr("The prior scale of the slopes."),
    default=scales.DEFAULT_SLOPE_SCALE,
    bounds=Bounds(scales.SMALLEST_SCALE, scales.LARGEST_SCALE, strict=False),
)
_R_SQUARED = statistic(
    "r_squared", tr("The share of variance explained."), Bounds(0, 1, strict=False)
)
_LABELS = {"r_squared": Message("R²"), "predictors": tr("predictors")}
_COUNTS = ("family", ("binomial", "poisson"))
_MODEL = (
    Option(
        "family",
        Kind.CHOICE,
        tr("binomial is logistic regression, and poisson is for counts."),
        default="auto",
        choices=FAMILIES,
        needs=WITH_FILE,
        formerly="normal",
    ),
    replace(
        SUCCESS,
        needs=("family",),
        excludes=("trials",),
        only_for=("family", ("binomial",)),
    ),
    Option(
        "trials",
        Kind.COLUMN,
        tr("Each row's trials, where the outcome counts successes."),
        needs=("family",),
        only_for=("family", ("binomial",)),
    ),
    Option(
        "exposure",
        Kind.COLUMN,
        tr("The time or amount in which each row's events were counted."),
        needs=("family",),
        only_for=("family", ("poisson",)),
    ),
    Option(
        "dispersion",
        Kind.NUMBER,
        tr("Allow for counts with this many times the family's variance."),
        default=1,
        bounds=POSITIVE,
        needs=("family",),
        label=tr("Dispersion"),
        only_for=_COUNTS,
        rare=True,
    ),
    replace(
        _SCALE,
        help=tr("The prior scale of the slopes; by default 0.354, and 0.707 for binomial."),
        default=None,
    ),
    replace(formula_input.JASP_PRIOR, only_for=_COUNTS),
    formula_input.MODEL_PRIOR,
    formula_input.KEEP,
    replace(formula_input.RTOL, only_for=_COUNTS),
    replace(RNG, needs=WITH_FILE),
)


class Explained(NamedTuple):
    r_squared: FloatArray
    n: FloatArray
    predictors: FloatArray


class OneModel(FromFit[Explained]):
    name = "regression_from_stats"
    options = (_SCALE,)
    statistic_labels = _LABELS
    references = wording.REFERENCES
    width_option = "scale"

    def __init__(self, scale: ArrayLike) -> None:
        self.scale = _SCALE.numbers(scale)

    def invalid_cases(self, statistics: Explained) -> InvalidCases:
        r_squared, n, predictors, _ = np.broadcast_arrays(*statistics, self.scale)
        yield np.isnan(r_squared), tr("R² is missing (NaN). Fill it in.")
        yield (
            n < predictors + 2,
            tr("The rows must outnumber the predictors by 2 or more. Use fewer predictors."),
        )
        yield r_squared == 1, tr("R² is 1: the fit is perfect. Give it with more digits.")

    def fit(self, statistics: Explained) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        r_squared, n, predictors = statistics
        return n - 1, predictors, np.log1p(-r_squared), n

    def title(self) -> Message:
        return wording.TITLE

    def hypotheses(self, names: Names) -> tuple[Message, Message]:
        return (tr("the slopes are not zero"), tr("all slopes are zero"))

    def prior_description(self) -> Message:
        return wording.prior(parameter_value(self.scale))

    def methods(self) -> Message:
        return wording.methods(self.prior_description())

    def width_name(self) -> Message:
        return scales.SLOPE_SCALE_NAME


def regression_from_stats(
    r_squared: ArrayLike,
    n: ArrayLike,
    predictors: ArrayLike,
    *,
    scale: ArrayLike = scales.DEFAULT_SLOPE_SCALE,
) -> BayesFactor:
    """Does a regression model explain anything, given its R²?

    Parameters
    ----------
    r_squared
        The plain R², not the adjusted one. Arrays are a batch of separate tests.
    n, predictors
        The numbers of rows and of slopes. The intercept does not count.
    scale
        The scale r of Zellner and Siow's prior on the standardised slopes.

    Returns
    -------
    BayesFactor
        Against the intercept alone. Its `posterior` is that of the standardised slopes' spread.
    """
    require_one_order({"r_squared": r_squared, "n": n, "predictors": predictors})
    share = _R_SQUARED.numbers(r_squared, missing=True)
    statistics = Explained(share, counts("n", n), counts("predictors", predictors))
    require(
        "predictors", statistics.predictors, statistics.predictors >= 1, tr("at least {n}", n=1)
    )
    analysis = OneModel(scale)
    common_shape(**statistics._asdict(), scale=analysis.scale)
    return run(analysis, statistics, Provenance(regression_from_stats))


def _load(
    file: TableFile, formula: str, outcome: str, others: Sequence[str], arguments: Arguments
) -> Columns:
    """The outcome is read as numbers, unless it is one of two labels."""
    sizes, family = arguments.names("trials", "exposure"), arguments.get("family", "auto")
    load = partial(formula_input.load, file, formula, labels=arguments.names("factors"))
    if family == "binomial" and not sizes:
        columns = load(numbers=[], others=[*others, outcome])
        file.resolve(columns, [outcome] if outcome in columns else [])
        return columns
    try:
        return load(numbers=[outcome, *sizes], others=others)
    except InputError:
        # Two labels get as far as the question for the family.
        with suppress(InputError):
            columns = load(numbers=sizes, others=[*others, outcome])
            if family == "auto" and two_values(Frame(columns, [outcome]), outcome):
                return columns
        raise


def _on_table(file: TableFile, arguments: Arguments) -> Result:
    text, factors = str(arguments["formula"]), arguments.names("factors")
    formula = parse_formula(text, [OTHER_COLUMNS])
    others = formula_input.variables(formula, arguments)
    columns = _load(file, text, formula.outcome, others, arguments)
    used = formula_input.variables(parse_formula(text, list(columns)), arguments)
    if idle := [name for name in factors if name not in used]:
        raise InputError(
            tr(
                "{option} names {name!r}, which the formula does not.",
                option=argument("factors"),
                name=idle[0],
            )
        )
    columns |= {name: Frame(columns, [name]).factor(name) for name in factors}
    formula_input.order_levels(
        columns, [name for name in used if isinstance(columns.get(name), Factor)], arguments
    )
    return formula_input.with_model_prior(arguments).apply(regression, _MODEL, text, columns)


register(
    Spec(
        name="regression",
        title=tr("Regression analysis"),
        topic=Topic.RELATIONS,
        question=tr("Which predictors matter? Linear, logistic or Poisson."),
        function=regression,
        model=_MODEL,
        columns=(
            replace(formula_input.FORMULA, required=True),
            Option(
                "factors",
                Kind.COLUMNS,
                tr("Columns that are categories, though they hold numbers."),
                among="variables",
            ),
            formula_input.LEVELS,
        ),
        on_table=_on_table,
        summary=(
            _R_SQUARED,
            statistic("n", tr("The number of rows.")),
            statistic("predictors", tr("The number of predictors.")),
        ),
        on_summary=regression_from_stats,
        follow_ups=(*EFFECTS, CHECKS, POST_HOC, PREDICT),
        has_robustness=True,
        examples=(
            'regression examples/attitude.csv "rating ~ complaints + learning + raises"',
            'regression examples/mtcars.csv "mpg ~ wt + cyl" --factors cyl --posterior',
            'regression examples/mtcars.csv "am ~ wt" --family binomial',
            'regression examples/ships.csv "incidents ~ type + year + period" --family poisson '
            "--exposure service --checks",
            "regression --r-squared 0.3 --n 50 --predictors 2",
            "robustness regression --r-squared 0.3 --n 50 --predictors 2",
        ),
    )
)
