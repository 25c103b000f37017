"""How factors and their interactions become columns."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from jeffreys.numerics.arrays import FloatArray


@lru_cache(maxsize=16)
def orthonormal_contrasts(levels: int) -> FloatArray:
    """Helmert's contrasts, a row for each level: the columns sum to zero and are orthonormal."""
    from scipy.linalg import helmert  # Slow to load, and a balanced design needs no contrasts.

    contrasts = np.ascontiguousarray(helmert(levels).T, float)
    contrasts.flags.writeable = False
    return contrasts


def row_products(blocks: Iterable[FloatArray], rows: int) -> FloatArray:
    """The row-wise Kronecker product: the last block's column changes fastest."""
    product = np.ones((rows, 1))
    for block in blocks:
        width = product.shape[1] * block.shape[1]
        product = (product[:, :, None] * block[:, None, :]).reshape(rows, width)
    return product
