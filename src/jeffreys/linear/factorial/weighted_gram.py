"""Σ_i B_iᵀ H_i B_i, for fixed matrices B_i and many sets of small positive definite weights H_i.

Units of one pattern share their weights. The sum is linear in the weights, so it is tabulated for
a basis of them, and any other weights then cost one matrix product.
"""

from collections.abc import Callable

import numpy as np

from jeffreys.linear.groups import Groups
from jeffreys.numerics.arrays import EPSILON, FloatArray, floats
from jeffreys.numerics.packed import Packing

_LARGEST_TABLE = 2**24
# The error allowed to weights in a reduced basis, as a share of their smallest eigenvalue.
_TOLERANCE = 1e-10


def weighted_gram(projections: FloatArray, patterns: Groups) -> Callable[[FloatArray], FloatArray]:
    """From weights by row, column, pattern and point, to the packed sum at each point.

    `projections` holds the B_i, by unit, row and column.
    """
    _, rank, width = projections.shape
    fits = patterns.size * rank * (rank + 1) // 2 * width**2 <= _LARGEST_TABLE
    return (_FullTable if fits else _ReducedBasis)(projections, patterns)


class _FullTable:
    """The table has a row for each entry of the weights' lower triangle, in each pattern."""

    def __init__(self, projections: FloatArray, patterns: Groups) -> None:
        _, rank, width = projections.shape
        self._pairs = np.tril_indices(rank)
        (a, b), (i, j) = np.array(self._pairs)[..., None], np.triu_indices(width)
        entries = np.ravel_multi_index((a, i, b, j), (rank, width) * 2)
        mirrored = np.ravel_multi_index((b, i, a, j), (rank, width) * 2)
        flat = projections.reshape(-1, rank * width)
        table = np.empty((len(a), patterns.size, len(i)))
        for pattern, units in enumerate(patterns.sorted_rows()):
            products = (members := flat[units]).T @ members
            table[:, pattern] = products.take(entries) + (a != b) * products.take(mirrored)
        self._table = table.reshape(-1, len(i))

    def __call__(self, weights: FloatArray) -> FloatArray:
        # At a huge g, the rounding errors of the weights cancel only between their two halves.
        halves = weights[self._pairs] + weights[self._pairs[::-1]]
        return floats(halves.reshape(-1, weights.shape[-1]).T / 2 @ self._table)


class _ReducedBasis:
    """The table has a row for each vector of an orthonormal basis of the weights met so far.

    The weights are smooth in a few g's and in the units' counts, so some tens of vectors hold them
    all, nearly to rounding. This is a greedy reduced basis (Quarteroni, Manzoni and Negri 2016,
    Reduced Basis Methods for Partial Differential Equations).
    """

    def __init__(self, projections: FloatArray, patterns: Groups) -> None:
        _, self._rank, width = projections.shape
        self._projections, self._patterns = projections, patterns
        self._packing = Packing(width)
        self._basis = np.empty((0, patterns.size * self._rank**2))
        rows = projections.reshape(-1, width)
        self._unweighted = self._packing.pack(rows.T @ rows)
        # A table with nearly a row for each unit would save nothing.
        most = min(_LARGEST_TABLE // len(self._unweighted), len(projections) // 4)
        self._table = np.empty((most, len(self._unweighted)))

    def __reduce__(self) -> tuple[type["_ReducedBasis"], tuple[FloatArray, Groups]]:
        """The table is large, and is built again on demand."""
        return _ReducedBasis, (self._projections, self._patterns)

    def __call__(self, weights: FloatArray) -> FloatArray:
        weights = np.ascontiguousarray(weights.T + weights.T.mT) / 2
        flat = weights.reshape(len(weights), -1)
        allowed = np.maximum(
            _TOLERANCE * np.linalg.eigvalsh(weights).min(axis=(1, 2)),
            4 * EPSILON * np.linalg.norm(flat, axis=1),
        )
        held = np.array(list(map(self._extend_to, flat, allowed)))
        sums = flat @ self._basis.T @ self._table[: len(self._basis)]
        for point in np.flatnonzero(~held):
            sums[point] = self._sum(flat[point])
        return floats(sums)

    def _extend_to(self, weights: FloatArray, allowed: float) -> bool:
        """Whether the basis holds these weights, if need be after a Gram-Schmidt step."""
        for _ in range(2):  # The second pass removes the rounding of the first.
            weights = weights - self._basis @ weights @ self._basis
        if (length := np.linalg.norm(weights)) <= allowed:
            return True
        if len(self._basis) == len(self._table):
            return False
        self._table[len(self._basis)] = self._sum(weights / length)
        self._basis = np.vstack([self._basis, weights / length])
        return True

    def _sum(self, flat: FloatArray) -> FloatArray:
        """The packed Σ_i B_iᵀ H_i B_i, for any symmetric weights."""
        weights = flat.reshape(-1, self._rank, self._rank)
        # Shifted weights have a root, and a product of equal factors costs half as much.
        shift = 2 * np.linalg.norm(weights, axis=(1, 2)).max()
        roots = np.linalg.cholesky(weights + shift * np.eye(self._rank))
        weighted = roots.mT[self._patterns.codes] @ self._projections
        rows = weighted.reshape(-1, weighted.shape[-1])
        return floats(self._packing.pack(rows.T @ rows) - shift * self._unweighted)
