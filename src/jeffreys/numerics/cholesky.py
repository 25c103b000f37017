"""Cholesky factors, for a batch of matrices on the last two axes."""

import numpy as np

from jeffreys.numerics.arrays import FloatArray, floats


def log_determinant(root: FloatArray) -> FloatArray:
    """ln |R Rᵀ|, for the Cholesky factor R."""
    return floats(2 * np.log(np.diagonal(root, axis1=-2, axis2=-1)).sum(axis=-1))


def lower_root(rows: FloatArray) -> FloatArray:
    """The Cholesky factor of `rows` times its transpose, without squaring."""
    triangle = np.asarray(np.linalg.qr(rows.mT, mode="r")).mT
    return floats(triangle * np.sign(np.diagonal(triangle, axis1=-2, axis2=-1))[..., None, :])
