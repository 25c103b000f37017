import numpy as np
import pandas as pd
import pytest

import jeffreys as jf
from jeffreys.data.preparing import columns_of
from jeffreys.data.reshaping import to_wide


def long_form():
    rows = pd.MultiIndex.from_product([range(5), [*"ab"], [*"uvw"]], names=["id", "f", "g"])
    frame = rows.to_frame(index=False).assign(y=np.arange(30.0), trial=np.arange(30.0))
    return frame.assign(age=20.0 + frame.id).sample(27, random_state=1)


def test_it_agrees_with_a_pivot_and_keeps_what_is_constant():
    frame = long_form()
    wide = to_wide(columns_of(frame, list(frame)), ["id"], "y", ["f", "g"])
    pivot = frame.pivot(index=["id", "age"], columns=["f", "g"], values="y")
    pivot.columns = list(map("_".join, pivot.columns))
    expected = pivot.reset_index().astype(float)
    pd.testing.assert_frame_equal(pd.DataFrame(wide).astype(float), expected, check_like=True)


def test_several_rows_in_a_cell_are_refused():
    frame = long_form()
    with pytest.raises(jf.InputError, match="at most one row"):
        to_wide(columns_of(frame, list(frame)), ["id"], "y", ["f"])
