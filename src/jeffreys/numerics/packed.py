"""Symmetric matrices in LAPACK's packed storage: the lower triangle, column by column.

That is the order of `np.triu_indices`.
"""

import numpy as np

from jeffreys.numerics.arrays import FloatArray, IntArray, floats

# From this size on, a call for each matrix costs less than the copies that NumPy makes of it.
_LARGE = 200


class Packing:
    """For matrices of this `size`. `positions` has the place of each entry in the packed vector."""

    def __init__(self, size: int) -> None:
        self._size, upper = size, np.tri(size, dtype=bool).T
        self._entries = np.flatnonzero(upper)
        self.positions: IntArray = np.zeros((size, size), np.intp)
        self.positions[upper] = self.positions.T[upper] = np.arange(len(self._entries))

    def pack(self, matrices: FloatArray) -> FloatArray:
        return matrices.reshape(*matrices.shape[:-2], -1).take(self._entries, axis=-1)

    def unpack(self, packed: FloatArray) -> FloatArray:
        return packed.take(self.positions, axis=-1)

    def cholesky(self, packed: FloatArray) -> FloatArray:
        """The lower Cholesky factor for each row, or a `LinAlgError`."""
        if self._size < _LARGE:
            return floats(np.linalg.cholesky(self.unpack(packed)))
        from scipy.linalg import lapack  # Slow to load.

        roots = np.empty((len(packed), self._size, self._size)).mT
        for point, triangle in enumerate(packed):
            lower, _ = lapack.dtpttr(self._size, triangle, uplo="L")
            roots[point], failed = lapack.dpotrf(lower, lower=True, overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError("Matrix is not positive definite")
        return roots
