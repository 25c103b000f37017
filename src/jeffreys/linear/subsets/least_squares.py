"""A regression's rows, reduced to the triangle of a QR factorisation. No later step sees a row."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from jeffreys.data.formula import Term, term_name
from jeffreys.errors import InputError
from jeffreys.linear.coefficients import named_combinations
from jeffreys.linear.collinearity import qr_triangle
from jeffreys.linear.frame import ModelFrame
from jeffreys.numerics.arrays import EPSILON, FloatArray, chunks
from jeffreys.progress import progress
from jeffreys.text import join, tr

MOST_COLUMNS = 1000
_NUMBERS_AT_ONCE = 2**16


class LeastSquares:
    """`triangle` is the R of the columns of `terms` and then the outcome: centred, of length one.

    Term k has the `widths[k]` columns from `starts[k]`, of `size` in all; ν is the rows less one.
    """

    def __init__(self, frame: ModelFrame, terms: Sequence[Term]) -> None:
        self.frame, self.terms, self.nu = frame, terms, frame.n_used - 1
        self.widths = np.array([frame.width(term) for term in terms], object)
        self._require_size()
        self.widths = self.widths.astype(np.intp)
        self.starts = np.cumsum(self.widths) - self.widths
        self.size = int(self.widths.sum())
        for term in terms:
            frame.require_cells(term)
        with_intercept = self._factorise()
        centred = with_intercept[1:, 1:]
        frame.require_independent(terms, centred)
        lengths = np.linalg.norm(centred, axis=0)
        self.triangle: FloatArray = centred / lengths
        self._column_means = with_intercept[0, 1:-1] / with_intercept[0, 0]
        # From the slope of a column of length one to that of the frame's, in the outcome's units.
        self._slope_units = frame.numbers[frame.outcome].sd * lengths[-1] / lengths[:-1]

    def _require_size(self) -> None:
        size, rows = self.widths.sum(), self.frame.n_used
        if size > rows - 2:
            problem = tr(
                "The terms take {size:,} coefficients, but {rows:,} complete rows can bear at "
                "most {limit:,}.",
                size=size,
                rows=rows,
                limit=rows - 2,
            )
        elif size > MOST_COLUMNS:
            problem = tr(
                "The terms take {size:,} coefficients, but the limit is {limit:,}.",
                size=size,
                limit=MOST_COLUMNS,
            )
        else:
            return
        cause = tr(
            "{term} alone takes {width:,}, for its levels.",
            term=term_name(self.terms[int(self.widths.argmax())]),
            width=self.widths.max(),
        )
        advice = tr("Leave some terms out.")
        sentences = [problem, cause, advice] if self.widths.max() > 1 else [problem, advice]
        raise InputError(join(sentences, " "))

    def _blocks(self, frame: ModelFrame, terms: Sequence[Term]) -> Iterator[FloatArray]:
        """The design matrix in blocks of rows that stay in cache, but are much taller than wide."""
        for rows in chunks(frame.n_used, max(_NUMBERS_AT_ONCE // self.size, 8 * self.size)):
            yield frame.columns(terms, rows)

    def _factorise(self) -> FloatArray:
        triangle = np.zeros((0, self.size + 2))
        with progress(tr("Reading rows"), self.frame.n_used) as advance:
            for block in self._blocks(self.frame, [(), *self.terms, (self.frame.outcome,)]):
                triangle = qr_triangle(np.concatenate([triangle, qr_triangle(block)]))
                advance(len(block))
        return triangle

    @property
    def unexplained(self) -> float:
        """1 − R² of the model with all terms."""
        return float(self.triangle[-1, -1] ** 2)

    @cached_property
    def condition(self) -> float:
        """The inverse of the least singular value: the condition number, to a small factor."""
        return float(1 / np.linalg.svd(self.triangle, compute_uv=False)[-1])

    def rounding(self) -> float:
        """What rounding may add to a log Bayes factor. Nearly dependent columns raise it."""
        return EPSILON * (self.nu + math.sqrt(self.nu) * self.condition)

    def coefficients(self) -> dict[str, FloatArray]:
        """Each slope and each level's effect in the user's units, as weights on the slopes."""
        combinations = named_combinations(self.frame, self.terms)
        return {name: weights * self._slope_units for name, _, weights in combinations}

    def intercept(self) -> tuple[float, float, FloatArray]:
        """The fit where every column is zero, which is ȳ plus a combination of the slopes.

        Returns ȳ, its squared standard error on the scale of the slopes', and the weights.
        """
        outcome = self.frame.numbers[self.frame.outcome]
        variance = outcome.sd**2 * self.nu / self.frame.n_used
        return outcome.mean, variance, -self._column_means * self._slope_units

    def full_model_slopes(self) -> FloatArray:
        return np.asarray(np.linalg.solve(self.triangle[:-1, :-1], self.triangle[:-1, -1]), float)

    def predict(self, rows: ModelFrame, slopes: FloatArray) -> FloatArray:
        """The fitted outcome in any rows. `slopes` are those of the triangle's columns."""
        weights = slopes * self._slope_units
        parts = [(block - self._column_means) @ weights for block in self._blocks(rows, self.terms)]
        return np.asarray(
            self.frame.numbers[self.frame.outcome].mean + np.concatenate([[], *parts])
        )
