"""Every pair of a table's columns at once."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jeffreys as jf

CARS = pd.read_csv("examples/mtcars.csv")


@pytest.mark.parametrize("method", ["pearson", "kendall"])
def test_a_matrix_equals_its_pairs_with_pairwise_gaps(method):
    frame = CARS[["mpg", "wt", "qsec", "hp"]].astype(float).assign(car="a")
    frame.loc[::3, "wt"] = frame.loc[1::4, "hp"] = np.nan
    frame.loc[::3, "qsec"] += 1e9  # Rows that wt lacks, far from those that it has.
    matrix = jf.correlation_matrix(frame, method=method, alternative="less")
    assert matrix.names == ("mpg", "wt", "qsec", "hp") and "car" in matrix.summary()
    for row in matrix.to_frame().itertuples():
        pair = jf.correlation(frame[row.x], frame[row.y], method=method, alternative="less")
        i, j = map(matrix.names.index, (row.y, row.x))
        found = (row.log_bf10, matrix.log_bf10[i, j], matrix[row.x, row.y].log_bf10)
        assert found == pytest.approx([pair.log_bf10] * 3, 1e-8, 1e-8)
        assert matrix.n[i, j] == pair.n_used == 32 - pair.n_dropped
    polars = jf.correlation_matrix(pl.DataFrame(frame.to_dict("list")), method=method)
    assert polars.r == pytest.approx(matrix.r)


def test_a_constant_column_leaves_the_other_pairs_their_answers():
    with pytest.warns(jf.NoAnswerWarning, match="2 of 3"):
        matrix = jf.correlation_matrix({"a": [1, 2, 4, 3], "b": [0.1] * 4, "c": [2, 1, 5, 7]})
    assert np.isfinite(matrix.log_bf10).sum() == 2
    assert matrix.to_dict()["log_bf10"][0][1] is None
