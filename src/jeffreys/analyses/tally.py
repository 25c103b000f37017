"""Counts, means and centred sums of products: all that a standard test needs of its rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jeffreys.numerics.arrays import FloatArray, Values


class Tally(NamedTuple):
    """The complete rows of k numbers, summed up.

    `count`, each `means[i]` and each `products[i][j]` have the batch's axes, then one axis for
    each label of the layout. Products are sums over rows, about the means. A cell without rows
    holds zeros.
    """

    count: Values
    means: Sequence[Values]
    products: Sequence[Sequence[Values]]
    labels: int = 0

    def total(self, number: int) -> Values:
        """The sum of one number over the rows; round it where the numbers are counts."""
        return self.count * self.means[number]

    def arm(self, level: int) -> "Tally":
        """The rows with one level of the last label."""
        return Tally(
            self.count[..., level],
            [mean[..., level] for mean in self.means],
            [[product[..., level] for product in row] for row in self.products],
            self.labels - 1,
        )

    @staticmethod
    def of(*columns: FloatArray) -> "Tally":
        """Tally arrays of one shape along their last axis, leaving out rows that hold a NaN."""
        missing = np.logical_or.reduce([np.isnan(column) for column in columns])
        count = np.sum(~missing, axis=-1).astype(float)
        means = [np.where(missing, 0, c).sum(axis=-1) / np.maximum(count, 1) for c in columns]
        centred = [
            np.where(missing, 0, column - mean[..., None])
            for column, mean in zip(columns, means, strict=True)
        ]
        return Tally(count, means, [[np.vecdot(a, b) for b in centred] for a in centred])
