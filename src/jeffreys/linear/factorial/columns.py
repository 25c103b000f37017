"""The columns of an ANOVA's terms: dense for the fixed terms, and sparse for the random ones."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jeffreys.linear.collinearity import qr_triangle
from jeffreys.linear.contrasts import orthonormal_contrasts, row_products
from jeffreys.linear.factorial.cells import AnovaTerm, CellDesign
from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import FloatArray, IntArray, chunks, floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NUMBERS_AT_ONCE = 2**20


class Coding(NamedTuple):
    """The columns of a term's factors: for each part, a table by level and each cell's level."""

    parts: list[tuple[FloatArray, IntArray]]

    @staticmethod
    def of(design: CellDesign, term: AnovaTerm, random: Groups | None = None) -> "Coding":
        """The first part is for the `random` groups, by default those of the term."""
        random = random or design.groups(term.random)
        parts = [(np.eye(random.size), random.codes)]
        for name, levels in zip(term.fixed, design.levels(term.fixed), strict=True):
            table = np.eye(levels) if name in term.nesting else orthonormal_contrasts(levels)
            parts.append((table, design.factors[name].codes))
        return Coding(parts)

    def at(self, cells: IntArray) -> FloatArray:
        return row_products((table[codes[cells]] for table, codes in self.parts), len(cells))


class FixedColumns:
    """The intercept, the fixed terms and the outcome, as cells' means and deviations from them."""

    def __init__(self, design: CellDesign) -> None:
        self._design, terms = design, [term for term in design.terms if not term.random]
        self._codings = {term: Coding.of(design, term) for term in terms}
        self._covariates = {
            term: design.covariate_product(term.covariates) for term in terms if term.covariates
        }
        self._means = {t: design.cells.sums(x) / design.counts for t, x in self._covariates.items()}
        of_terms = [bool(term.covariates) for term in terms for _ in range(design.width(term))]
        self._varies_in_cells = np.array([False, *of_terms, True])

    def cell_means(self, cells: IntArray) -> FloatArray:
        blocks = [
            coding.at(cells) * self._means[t][cells, None] if t.covariates else coding.at(cells)
            for t, coding in self._codings.items()
        ]
        return np.hstack([np.ones((len(cells), 1)), *blocks, self._design.means[cells, None]])

    def within_cells(self) -> FloatArray:
        """Rows that stand for the deviations. Only the covariates and the outcome have any."""
        design, varying = self._design, np.eye(len(self._varies_in_cells))[self._varies_in_cells]
        if not self._covariates or design.length == design.rows:
            return floats(math.sqrt(design.within_squares) * varying[-1:])
        outcome, triangles = design.frame.numbers[design.frame.outcome].values, []
        for rows in chunks(design.rows, NUMBERS_AT_ONCE // len(varying)):
            cells = design.cells.codes[rows]
            blocks = [
                self._codings[term].at(cells) * (x[rows] - self._means[term][cells])[:, None]
                for term, x in self._covariates.items()
            ]
            deviations = np.column_stack([*blocks, outcome[rows] - design.means[cells]])
            triangles.append(qr_triangle(deviations))
        return floats(np.vstack(triangles) @ varying)


def random_columns(design: CellDesign, terms: Sequence[AnovaTerm]) -> "csr_array":
    """A row for each cell, which is zero outside the columns of its own groups."""
    from scipy import sparse  # Slow to load.

    cells, blocks = np.arange(design.length), []
    for term in terms:
        values = Coding.of(design, term._replace(random=())).at(cells)
        if term.covariates:  # Then each cell is one row.
            values *= design.covariate_product(term.covariates)[:, None]
        width = values.shape[1]
        columns = design.groups(term.random).codes[:, None] * width + np.arange(width)
        entries = values.ravel(), columns.ravel(), np.arange(0, values.size + 1, width)
        blocks.append(sparse.csr_array(entries, (design.length, design.width(term))))
    return sparse.hstack(blocks, "csr")
