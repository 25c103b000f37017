"""Packed symmetric matrices, on both sides of the size at which LAPACK is called directly."""

import numpy as np
import pytest

from jeffreys.numerics.packed import Packing


@pytest.mark.parametrize("size", [1, 5, 210])
def test_the_factor_is_a_lower_root_of_the_matrix(size):
    rows = np.random.default_rng(size).normal(size=(3, size + 2, size))
    matrices, packing = rows.mT @ rows, Packing(size)
    packed = packing.pack(matrices)
    roots = packing.cholesky(packed)
    assert np.array_equal(packing.unpack(packed), matrices)
    assert np.array_equal(roots, np.tril(roots))
    assert np.abs(roots @ roots.mT - matrices).max() < 1e-11


@pytest.mark.parametrize("size", [5, 210])
def test_an_indefinite_matrix_has_no_factor(size):
    packing = Packing(size)
    with pytest.raises(np.linalg.LinAlgError):
        packing.cholesky(packing.pack(np.array([np.eye(size), np.eye(size) - 1])))
