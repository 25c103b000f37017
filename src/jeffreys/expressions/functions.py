"""The operators and functions of the language, and what they compute on arrays.

Every value is a double. NaN is missing, and a condition is 1, 0 or missing. `and` and `or` follow
Kleene's logic, as in SQL and R: false and missing is false, and true or missing is true.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys.expressions import densities
from jeffreys.numerics.arrays import EPSILON, FloatArray, Floats, floats

Compute = Callable[..., FloatArray]
# A decimal may miss a half or a multiple by this share of itself, up to a tiny part of a step.
ROUNDING, NEGLIGIBLE = 2 * EPSILON, 1e-6


class Function(NamedTuple):
    """`most` is None where it takes any number of arguments from `fewest` on."""

    compute: Compute
    fewest: int = 1
    most: int | None = 1


def _compare(relation: np.ufunc, left: Floats, right: Floats) -> FloatArray:
    return np.where(np.isnan(left) | np.isnan(right), np.nan, relation(left, right))


def _and(left: Floats, right: Floats) -> FloatArray:
    """False if either side is, even where the other is missing."""
    neither_false = (left != 0) & (right != 0)
    return np.where(neither_false & (np.isnan(left) | np.isnan(right)), np.nan, neither_false)


def _not(x: Floats) -> FloatArray:
    return _compare(np.equal, x, 0.0)


def _if(condition: Floats, then: Floats, otherwise: Floats) -> FloatArray:
    return np.where(np.isnan(condition), np.nan, np.where(condition, then, otherwise))


def _coalesce(first: Floats, second: Floats) -> FloatArray:
    return np.where(np.isnan(first), second, first)


def _count(*values: Floats) -> FloatArray:
    return floats(sum(1.0 - np.isnan(x) for x in values))


def _mean(*values: Floats) -> FloatArray:
    return floats(sum(_coalesce(x, 0.0) for x in values) / _count(*values))


def _mod(x: Floats, y: Floats) -> FloatArray:
    """Of the decimals as written: 0.3 is a multiple of 0.1, although their doubles are not."""
    rest = np.mod(x, y)
    nearest = np.minimum(np.abs(rest), np.abs(y - rest))
    is_multiple = (nearest <= ROUNDING * np.abs(x)) & (nearest < NEGLIGIBLE * np.abs(y))
    return np.where(is_multiple & (np.floor(y) != y), 0.0, rest)


def _round(x: Floats, digits: Floats = 0.0) -> FloatArray:
    """Halves go away from zero, as in a spreadsheet: 1.005 too, whose double is less."""
    unit = np.power(10.0, digits)
    size = np.abs(x) * unit
    return floats(
        np.sign(x) * np.floor(size + np.minimum(ROUNDING * size, NEGLIGIBLE) + 0.5) / unit
    )


def _folded(pair: Compute) -> Function:
    return Function(lambda *values: reduce(pair, values), 1, None)


RELATIONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
COMPARISONS = tuple(RELATIONS)
OPERATORS: dict[str, Compute] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negative": np.negative,
    "and": _and,
    "or": lambda left, right: _not(_and(_not(left), _not(right))),
    "not": _not,
    **{sign: partial(_compare, relation) for sign, relation in RELATIONS.items()},
}
FUNCTIONS = {
    "log": Function(np.log),
    "log10": Function(np.log10),
    "log2": Function(np.log2),
    "exp": Function(np.exp),
    "sqrt": Function(np.sqrt),
    "abs": Function(np.abs),
    "sign": Function(np.sign),
    "floor": Function(np.floor),
    "ceil": Function(np.ceil),
    "round": Function(_round, 1, 2),
    "mod": Function(_mod, 2, 2),
    "logit": Function(special.logit),
    "logistic": Function(special.expit),
    "sin": Function(np.sin),
    "cos": Function(np.cos),
    "asin": Function(np.arcsin),
    "atanh": Function(np.arctanh),
    "log1p": Function(np.log1p),
    "lgamma": Function(special.gammaln),
    "normal_cdf": Function(special.ndtr),
    "normal_quantile": Function(special.ndtri),
    "normal_lpdf": Function(densities.normal_lpdf, 3, 3),
    "lognormal_lpdf": Function(densities.lognormal_lpdf, 3, 3),
    "student_t_lpdf": Function(densities.student_t_lpdf, 4, 4),
    "gamma_lpdf": Function(densities.gamma_lpdf, 3, 3),
    "binomial_lpmf": Function(densities.binomial_lpmf, 3, 3),
    "poisson_lpmf": Function(densities.poisson_lpmf, 2, 2),
    "factor": Function(floats),  # A new column of it holds labels, whatever it is made from.
    "if": Function(_if, 3, 3),
    "missing": Function(lambda x: floats(np.isnan(x))),
    "coalesce": _folded(_coalesce)._replace(fewest=2),
    "min": _folded(np.minimum),
    "max": _folded(np.maximum),
    "sum": _folded(np.add),
    "mean": Function(_mean, 1, None),
    "count": Function(_count, 1, None),
}
# With one argument, these look down its column and not along the row.
SUMMARIES = ("mean", "sum", "min", "max", "count", "median", "sd", "z", "center")
# The names that other programs use.
SYNONYMS = {
    "c": "factor",
    "as.factor": "factor",
    "ln": "log",
    "ifelse": "if",
    "scale": "z",
    "zscore": "z",
    "centre": "center",
    "rowmean": "mean",
    "row_mean": "mean",
}


def computation(function: str) -> Compute:
    return OPERATORS.get(function) or FUNCTIONS[function].compute
