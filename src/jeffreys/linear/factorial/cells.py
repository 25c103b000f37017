"""An ANOVA's terms, and its rows reduced to the cells that they occupy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.data.factors import Factor
from jeffreys.data.formula import Term, quote, term_name
from jeffreys.errors import InputError
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.groups import FactorTable, Groups
from jeffreys.numerics.arrays import FloatArray, IntArray
from jeffreys.text import join, option, tr

# A residual below this share of the outcome's standard deviation counts as a perfect fit.
_SMALLEST_RESIDUAL = 1e-12


class AnovaTerm(NamedTuple):
    """A term's `names`, and the same names sorted by kind.

    Each combination of the `random` factors has effects of its own. The `fixed` factors have
    contrasts, but those that are also `nesting` have an indicator for each level.
    """

    names: Term
    random: Term
    fixed: Term
    covariates: Term
    nesting: Term = ()

    @property
    def is_fixed_slope(self) -> bool:
        """Whether it is among the terms that share one g, under Zellner and Siow's prior."""
        return bool(self.covariates) and not self.random


@dataclass(frozen=True, eq=False)
class CellDesign(FactorTable):
    """A table with a row for each occupied cell. `cells` gives the cell of each row of `frame`.

    `counts` and `means` are each cell's, and `within_squares` is the sum of squares within the
    cells, all of the standardised outcome.
    """

    frame: ModelFrame
    terms: tuple[AnovaTerm, ...]
    cells: Groups
    counts: FloatArray
    means: FloatArray
    within_squares: float

    @staticmethod
    def of(frame: ModelFrame, terms: Sequence[AnovaTerm], *, by_row: bool = False) -> "CellDesign":
        """With `by_row`, each row is a cell, so that no covariate varies within one."""
        rows = frame.n_used
        cells = Groups(np.arange(rows), rows) if by_row else frame.groups(list(frame.factors))
        examples, counts = cells.examples(), cells.sums()
        factors = {
            name: Factor(factor.codes[examples], factor.levels)
            for name, factor in frame.factors.items()
        }
        values = frame.numbers[frame.outcome].values
        means = cells.sums(values) / counts
        deviations = values - means[cells.codes]
        squares = float(deviations @ deviations)
        return CellDesign(factors, cells.size, frame, tuple(terms), cells, counts, means, squares)

    @property
    def rows(self) -> int:
        return self.frame.n_used

    @cached_property
    def widths(self) -> IntArray:
        """The `width` of each term."""
        return np.array([self.width(term) for term in self.terms])

    def width(self, term: AnovaTerm) -> int:
        """The number of a term's columns: contrasts, for each combination of random levels."""
        contrasts = self.frame.width(tuple(n for n in term.fixed if n not in term.nesting))
        return contrasts * math.prod(self.levels(term.nesting)) * self.groups(term.random).size

    def covariate_product(self, names: Sequence[str], rows: ModelFrame | None = None) -> FloatArray:
        """For each row, the product of the named covariates, each coded as a contrast."""
        rows = rows or self.frame
        product = np.ones(rows.n_used)
        for name in names:
            product *= rows.numbers[name].values * self.contrast_scale
        return product

    @property
    def contrast_scale(self) -> float:
        """From a standardised covariate to (x − mean) / (√2 sd), with the divisor N in the sd.

        A covariate of two equally frequent values is then ±1/√2, as a factor's contrast is.
        """
        return math.sqrt(self.rows / (self.rows - 1) / 2)

    def require_residual(self, df: int, squares: float) -> None:
        """Refuse a design whose largest model leaves no error to judge the effects by."""
        if df < 1:
            raise InputError(
                tr(
                    "The terms have as many parameters as there are rows ({rows}) or more, so "
                    "nothing is left to estimate the error from. Leave out a term such as "
                    "{largest}, or list a continuous column in {covariates}.",
                    rows=self.rows,
                    largest=term_name(max(self.terms, key=lambda term: len(term.names)).names),
                    covariates=option("covariates"),
                )
            )
        rounding = self.frame.numbers[self.frame.outcome].rounding
        if squares <= self.rows * max(rounding, _SMALLEST_RESIDUAL) ** 2:
            raise InputError(
                tr(
                    "The fit is perfect: {outcome} follows exactly from {terms}, so the Bayes "
                    "factor is infinite. Check for repeated rows, and for a column that was "
                    "computed from the outcome.",
                    outcome=quote(self.frame.outcome),
                    terms=join(term_name(term.names) for term in self.terms),
                )
            )
