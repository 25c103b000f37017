"""QR triangles, and the search in them for a column that is a combination of the others."""

import numpy as np

from jeffreys.numerics.arrays import FloatArray, floats

# A column counts as dependent where less than this share of its length is its own.
TOLERANCE = 1e-11
_BLOCK = 32


def qr_triangle(matrices: FloatArray) -> FloatArray:
    """R of X = QR, on the last two axes: at most a row for each column, with RᵀR = XᵀX."""
    return np.asarray(np.linalg.qr(matrices, "r"))


def with_rows(triangle: FloatArray, rows: FloatArray) -> FloatArray:
    """The square QR triangle of a square triangle and further rows."""
    from scipy.linalg import lapack  # Slow to load.

    return floats(lapack.dtpqrt(0, min(_BLOCK, len(triangle)), triangle, rows)[0])


def dependent_columns(triangle: FloatArray, rounding: FloatArray) -> list[int]:
    """The first column that earlier ones explain, after those that it depends on; else nothing.

    `triangle` is the R of the centred columns, and `rounding` the relative error of each column.
    A column is explained if its residual is no longer than what its own rounding, and that of the
    columns which predict it, could leave.
    """
    size = triangle.shape[1]
    unit = np.zeros((size, size))
    unit[: len(triangle)] = triangle[:size]
    unit /= np.maximum(np.linalg.norm(unit, axis=0), np.finfo(float).tiny)
    residuals = np.abs(np.diag(unit))
    for column in np.flatnonzero(residuals <= np.sqrt(rounding.max())).tolist():
        weights = np.abs(np.linalg.solve(unit[:column, :column], unit[:column, column]))
        noise = rounding[column] + weights @ rounding[:column]
        if residuals[column] <= noise:
            involved = weights > np.sqrt(noise) * weights.max(initial=0)
            return [*np.flatnonzero(involved).tolist(), column]
    return []
