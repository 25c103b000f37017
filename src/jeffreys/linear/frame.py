"""The model frame: the rows that all the models of a comparison share, and their columns."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from jeffreys.data.factors import Factor
from jeffreys.data.formula import Term, term_name
from jeffreys.data.formula_columns import Fitted, FormulaFrame
from jeffreys.data.frames import DataFrameLike, Frame, suggestion
from jeffreys.data.labels import missing_word_notices
from jeffreys.data.row_numbers import data_row
from jeffreys.errors import InputError
from jeffreys.linear.collinearity import TOLERANCE, dependent_columns
from jeffreys.linear.contrasts import orthonormal_contrasts, row_products
from jeffreys.linear.groups import FactorTable
from jeffreys.numerics.arrays import EPSILON, BoolArray, FloatArray, IntArray, within_rounding
from jeffreys.pipeline.ordinal import ranks_or_numbers
from jeffreys.text import Message, join, tr

_FEWEST_ROWS = 3


class Standardised(NamedTuple):
    """A column x as `values` = (x − mean) / sd. `rounding` bounds the error of each value."""

    values: FloatArray
    mean: float
    sd: float
    rounding: float

    @staticmethod
    def of(column: FloatArray, low: float, high: float) -> "Standardised":
        """`low` and `high` are the column's least and greatest value."""
        # A power of two, so that scaling rounds nothing and no square overflows.
        unit = math.ldexp(0.5, math.frexp(max(-low, high))[1])
        values = column / unit
        mean = 0.0
        # Far from zero, a second pass removes the rounding of the first mean.
        for _ in range(1 if low <= 0 <= high else 2):
            values -= (shift := float(values.mean()))
            mean += shift
        sd = math.sqrt(values @ values / (len(values) - 1))
        values *= 1 / sd
        return Standardised(values, mean * unit, sd * unit, 8 * EPSILON / sd)

    def original(self) -> FloatArray:
        """The column in its own units, to rounding. Zeros are exact."""
        column = self.mean + self.sd * self.values
        return np.where(np.abs(column) <= self.rounding * self.sd, 0.0, column)


@dataclass(frozen=True, eq=False)
class ModelFrame(FactorTable):
    """The complete rows of a model's columns. It shares no memory with the user's data.

    `numbers` holds the outcome and the covariates, standardised, and `observed` the outcome as it
    was given. `complete` marks the user's rows that are here, and `functions` holds
    the variables that were computed.
    """

    outcome: str
    observed: FloatArray
    numbers: Mapping[str, Standardised]
    complete: BoolArray
    functions: Mapping[str, Fitted] = field(default_factory=dict)

    @staticmethod
    def of(
        data: Frame, outcome: str, covariates: Collection[str], *, ordinal: bool = False
    ) -> "ModelFrame":
        """All the other columns of `data` are factors. Each column must vary.

        With `ordinal`, ordered categories may stand for numbers.
        """
        numeric = {outcome, *covariates}
        read = ranks_or_numbers if ordinal else Frame.numbers
        numbers = {name: read(data, name) for name in data.names if name in numeric}
        factors = {name: data.factor(name) for name in data.names if name not in numeric}
        return ModelFrame._of_complete_rows(data, outcome, numbers, factors, _FEWEST_ROWS)

    @staticmethod
    def of_counts(
        data: Frame,
        outcome: str,
        counts: FloatArray,
        covariates: Iterable[str],
        factors: Iterable[str],
    ) -> "ModelFrame":
        """For an outcome of `counts`, which is not among the `numbers`, and may be constant."""
        numbers = {outcome: counts} | {name: data.numbers(name) for name in covariates}
        labels = {name: data.factor(name) for name in factors}
        return ModelFrame._of_complete_rows(data, outcome, numbers, labels, 2, as_given=[outcome])

    @staticmethod
    def _of_complete_rows(
        data: Frame,
        outcome: str,
        numbers: Mapping[str, FloatArray],
        factors: Mapping[str, Factor],
        fewest: int,
        as_given: Collection[str] = (),
    ) -> "ModelFrame":
        complete = _complete_rows(_missing(numbers, factors), fewest)
        if not complete.all():
            numbers = {name: values[complete] for name, values in numbers.items()}
            factors = {name: factor.take(complete) for name, factor in factors.items()}
        standardised = {
            name: _standardised(name, x) for name, x in numbers.items() if name not in as_given
        }
        own_factors = {name: _copied_factor(name, factor) for name, factor in factors.items()}
        observed = numbers[outcome].copy()
        functions = data.functions if isinstance(data, FormulaFrame) else {}
        return ModelFrame(
            own_factors, len(observed), outcome, observed, standardised, complete, functions
        )

    @property
    def n_used(self) -> int:
        return self.length

    @property
    def n_dropped(self) -> int:
        return len(self.complete) - self.length

    def notices(self) -> list[Message]:
        """On levels that may have been meant as missing values."""
        by_factor = (missing_word_notices(name, f.levels) for name, f in self.factors.items())
        return [notice for notices in by_factor for notice in notices]

    def data_row(self, row: int) -> int:
        """The number of a row in the user's data, counted from one."""
        return data_row(np.flatnonzero(self.complete)[row], len(self.complete))

    def width(self, term: Term) -> int:
        """The number of a term's columns, with contrasts for its factors."""
        factors = [name for name in term if name in self.factors]
        return math.prod(count - 1 for count in self.levels(factors))

    def columns(
        self, terms: Sequence[Term], rows: slice | IntArray, *, indicators: bool = False
    ) -> FloatArray:
        """Some rows of the design matrix. The empty term is the intercept.

        Factors get orthonormal contrasts that sum to zero, or else an indicator for each level.
        Numbers are centred before they are multiplied. So with contrasts, a main effect means the
        same with and without its interactions, and may be averaged over both.
        """
        blocks = {name: number.values[rows, None] for name, number in self.numbers.items()}
        for name in self.factors.keys() & {name for term in terms for name in term}:
            codes, count = self.factors[name].codes[rows], len(self.factors[name].levels)
            coding = np.eye(count) if indicators else orthonormal_contrasts(count)
            blocks[name] = coding[codes]
        size = len(self.observed[rows])
        products = (row_products((blocks[name] for name in term), size) for term in terms)
        # Column-major, as LAPACK takes it.
        return np.concatenate([product.T for product in products]).T

    def require_independent(
        self, terms: Sequence[Term], triangle: FloatArray, widths: Sequence[int] = ()
    ) -> None:
        """Refuse collinear terms and a perfect fit.

        `triangle` is the R of the terms' centred columns, and then of an outcome among `numbers`.
        `widths` counts each term's columns, where these are not all contrasts.
        """
        with_outcome = self.outcome in self.numbers
        terms = [*terms, (self.outcome,)] if with_outcome else terms
        widths = [*widths, *map(self.width, terms[len(widths) :])]
        stored = [
            sum(self.numbers[name].rounding if name in self.numbers else EPSILON for name in term)
            for term in terms
        ]
        typical = np.maximum(np.linalg.norm(triangle, axis=0) / math.sqrt(self.length), EPSILON)
        rounding = np.maximum(np.repeat(stored, widths) / typical, TOLERANCE)
        if columns := dependent_columns(triangle, rounding):
            term_of_column = np.repeat(np.arange(len(terms)), widths)
            *others, last = (term_name(terms[k]) for k in np.unique(term_of_column[columns]))
            raise _dependence_error(
                last, others, is_outcome=with_outcome and columns[-1] == sum(widths) - 1
            )

    def new_rows(self, data: DataFrameLike, names: Iterable[str]) -> "ModelFrame":
        """Rows to predict, coded as the fitted ones were. All stay, `complete` or not."""
        new = FormulaFrame(data, names, self.functions)
        numbers = {name: new.numbers(name) for name in new.names if name in self.numbers}
        factors = {
            name: self._with_fitted_levels(name, new.factor(name))
            for name in new.names
            if name in self.factors
        }
        incomplete = np.zeros(new.rows, bool)
        for missing in _missing(numbers, factors).values():
            incomplete |= missing
        standardised = {
            name: fitted._replace(values=(numbers[name] - fitted.mean) / fitted.sd)
            for name, fitted in self.numbers.items()
            if name in numbers
        }
        unknown = np.full(new.rows, np.nan)
        return ModelFrame(factors, new.rows, self.outcome, unknown, standardised, ~incomplete)

    def _with_fitted_levels(self, name: str, given: Factor) -> Factor:
        levels = self.factors[name].levels
        code_of = {level: code for code, level in enumerate(levels)}
        for level in given.levels:
            if level not in code_of:
                raise InputError(
                    tr(
                        "Column {name!r} holds {level!r}, a level that the fitted rows did not "
                        "have. {suggestion}",
                        name=name,
                        level=level,
                        suggestion=suggestion(level, levels),
                    )
                )
        codes = np.array([*(code_of[level] for level in given.levels), -1])
        return Factor(codes[given.codes], levels)


def _missing(
    numbers: Mapping[str, FloatArray], factors: Mapping[str, Factor]
) -> dict[str, BoolArray]:
    missing = {name: np.isnan(values) for name, values in numbers.items()}
    return missing | {name: factor.codes < 0 for name, factor in factors.items()}


def _complete_rows(missing: Mapping[str, BoolArray], fewest: int) -> BoolArray:
    complete: BoolArray = ~np.logical_or.reduce(list(missing.values()))
    if (count := np.count_nonzero(complete)) >= fewest:
        return complete
    sentences = [
        tr(
            "At least {fewest} complete rows are needed, but {count} of {rows} are.",
            fewest=fewest,
            count=count,
            rows=len(complete),
        )
    ]
    if not complete.all():
        emptiest = max(missing, key=lambda name: int(missing[name].sum()))
        sentences.append(
            tr(
                "Column {name!r} is missing in {count} of them.",
                name=emptiest,
                count=missing[emptiest].sum(),
            )
        )
    raise InputError(join(sentences, " "))


def _standardised(name: str, values: FloatArray) -> Standardised:
    low, high = values.min(), values.max()
    if within_rounding(low, high):
        raise InputError(
            tr(
                "Column {name!r} is {value:.6g} in all {rows} rows used, so nothing can be learnt "
                "from it. Check the column, or leave it out.",
                name=name,
                value=low,
                rows=len(values),
            )
        )
    return Standardised.of(values, low, high)


def _copied_factor(name: str, factor: Factor) -> Factor:
    if len(factor.levels) < 2:
        raise InputError(
            tr(
                "Factor {name!r} has one level, {level!r}, in the {rows} rows used. It needs two "
                "or more; else leave it out.",
                name=name,
                level=factor.levels[0],
                rows=len(factor.codes),
            )
        )
    return replace(factor, codes=factor.codes.copy())


def _dependence_error(term: str, others: Sequence[str], *, is_outcome: bool) -> InputError:
    if is_outcome:
        message = tr(
            "The fit is perfect: {term} follows exactly from {others}, so the Bayes factor is "
            "infinite. Leave out the column that was computed from the outcome.",
            term=term,
            others=join(others),
        )
    elif others:
        message = tr(
            "The predictors are collinear: {term} follows exactly from {others}, so its own "
            "effect cannot be estimated. Leave one of these terms out.",
            term=term,
            others=join(others),
        )
    else:
        message = tr(
            "The columns of {term} are collinear, so its effect cannot be estimated. Leave it out.",
            term=term,
        )
    return InputError(message)
