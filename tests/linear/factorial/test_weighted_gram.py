"""The tabulated sums of weighted products, against the plain sum."""

import pickle

import numpy as np
import pytest

from jeffreys.linear.factorial import weighted_gram
from jeffreys.linear.groups import Groups
from jeffreys.numerics.packed import Packing

UNITS, PATTERNS, WIDTH = 400, 90, 7


@pytest.mark.parametrize("table_size", [0, 5 * 28, 100 * 28, 2**24])
def test_every_size_of_table_gives_the_sum(monkeypatch, table_size):
    monkeypatch.setattr(weighted_gram, "_LARGEST_TABLE", table_size)
    rng = np.random.default_rng(0)
    projections, patterns = rng.normal(size=(UNITS, 2, WIDTH)), np.arange(UNITS) % PATTERNS
    roots = np.sqrt(rng.integers(20, 60, (PATTERNS, 2, 1))) * [[1, 0.7], [1, -0.7]]
    g = np.exp(rng.uniform(-8, 8, (60, 1, 1, 2)))
    weights = np.linalg.inv(np.eye(2) + roots * g @ roots.mT)
    expected = np.einsum("uai,puab,ubj->pij", projections, weights[:, patterns], projections)

    gram = weighted_gram.weighted_gram(projections, Groups(patterns, PATTERNS))
    found = np.concatenate([gram(some.T) for some in np.split(weights, 6)])
    restored = pickle.loads(pickle.dumps(gram))(weights.T)
    for ours in map(Packing(WIDTH).unpack, (found, restored)):
        assert np.abs(np.linalg.solve(expected, ours - expected)).max() < 1e-10
