import io
import subprocess
import sys
from decimal import Decimal
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jeffreys.data.frames import Frame
from jeffreys.errors import InputError

COLUMNS = {
    "y": [1.5, None, 3.0, 4.0],
    "arm": ["b", "a", None, "b"],
    "dose": [10.0, 2.0, 0.5, None],
    "id": [10, 9, None, 10],
    "won": [True, False, None, True],
}
KINDS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "dict of series": lambda columns: {k: pl.Series(v) for k, v in columns.items()},
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "duckdb": lambda columns: duckdb.from_arrow(pa.table(columns)),
}


def factor_of(values):
    factor = Frame({"x": values}, ["x"]).factor("x")
    codes, levels = factor.codes, factor.levels
    return codes.tolist(), levels


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_frame_gives_the_same_columns(kind):
    frame = Frame(KINDS[kind](COLUMNS), COLUMNS)
    np.testing.assert_array_equal(frame.numbers("y"), [1.5, np.nan, 3, 4])
    np.testing.assert_array_equal(frame.numbers("won"), [1, 0, np.nan, 1])
    factors = {name: frame.factor(name) for name in ("arm", "dose", "id", "won")}
    assert {name: (f.codes.tolist(), f.levels) for name, f in factors.items()} == {
        "arm": ([1, 0, -1, 1], ("a", "b")),
        "dose": ([2, 1, 0, -1], ("0.5", "2", "10")),
        "id": ([1, 0, -1, 1], ("9", "10")),
        "won": ([1, 0, -1, 1], ("False", "True")),
    }
    assert [frame.is_numeric(name) for name in COLUMNS] == [True, False, True, True, True]


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(["post", "pre", None], ["pre", "unused", "post"]),
        pd.Series(pd.Categorical(["post", "pre", None], ["pre", "unused", "post"])),
        pl.Series(["post", "pre", None], dtype=pl.Enum(["pre", "unused", "post"])),
        pa.chunked_array([pa.DictionaryArray.from_arrays([2, 0, None], ["pre", "unused", "post"])]),
    ],
)
def test_declared_order_holds_and_unused_categories_do_not_count(values):
    assert factor_of(values) == ([1, 0, -1], ("pre", "post"))


def test_odd_labels():
    assert factor_of(["10", "9", "None", "", np.nan, 9.0]) == (
        [1, 0, 2, -1, -1, 0],
        ("9", "10", "None"),
    )
    assert factor_of(np.array([0.1, -0.0, 0], np.float32)) == ([1, 0, 0], ("0", "0.1"))
    assert factor_of(np.array([2**62, 2**62 + 1]))[0] == [0, 1]
    assert factor_of(np.array([-128, 127], np.int8).repeat(50))[1] == ("-128", "127")


def test_taking_rows_drops_levels_and_keeps_their_order():
    factor = Frame({"x": pd.Categorical(list("abc"), list("cba"))}, "x").factor("x").take([0, 2])
    assert (factor.codes.tolist(), factor.levels) == ([1, 0], ("c", "a"))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.text("abä1 ", min_size=1).filter(str.strip), min_size=1, max_size=80)
    | st.lists(st.integers(-300, 300), min_size=1, max_size=80)
    | st.lists(
        st.floats(-9, 9).map(lambda x: round(x, 9)).filter(lambda x: x % 1), min_size=1, max_size=80
    )
)
def test_codes_lead_back_to_the_cells(cells):
    values = np.array(cells * 600)[:600]
    codes, levels = factor_of(values)
    assert [levels[code] for code in codes] == [str(cell) for cell in values.tolist()]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"Len": [1]}, "no column 'len'. Did you mean 'Len'"),
        ({"supp": [1]}, "Choose from 'supp'"),
        ({"len": [1, "dead", "x"]}, "row 2 holds 'dead'"),
        ({"len": ["1_0"]}, "row 1 holds '1_0'"),
        ({"len": [1, 2, -np.inf]}, "infinite in data row 3"),
        ({"len": np.ones((2, 2))}, "one-dimensional"),
        ({"len": pd.to_datetime(["2020-01-01"])}, "must hold numbers"),
        (pd.DataFrame([[1, 2]], columns=["len", "len"]), "2 columns are named 'len'"),
        ("teeth.csv", "jf.read"),
    ],
)
def test_bad_columns_are_named(data, message):
    with pytest.raises(InputError, match=message):
        Frame(data, ["len"]).numbers("len")


def test_columns_must_line_up():
    with pytest.raises(InputError, match="'a' has 2, 'b' has 1"):
        Frame({"a": [1, 2], "b": [1]}, "ab")
    with pytest.raises(InputError, match="another order"):
        Frame({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], [1, 0])}, "ab")


def test_a_dict_of_arrays_loads_no_frame_library():
    code = (
        "import sys; from jeffreys.data.frames import Frame; f = Frame({'a': [1]}, 'a');"
        "f.numbers('a'), f.factor('a'); sys.exit(bool({'pandas', 'narwhals'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow"])
@pytest.mark.parametrize("last", ["a", "late", None])
@pytest.mark.parametrize("labels", [[None], ["b", None, "a", " "], [*"abcdefghij"], [3, None, 1]])
def test_long_columns_keep_every_label(kind, labels, last):
    """A long column's labels are first guessed from its head."""
    cells = labels * 5000 + [7 if labels[0] == 3 and last else last]
    factor = Frame(KINDS[kind]({"x": cells}), ["x"]).factor("x")
    codes, levels = factor.codes, factor.levels
    expected = [None if cell in (None, " ") else str(cell) for cell in cells]
    assert [[*levels, None][code] for code in codes] == expected


def test_labels_that_share_a_short_hash_stay_apart():
    words = np.array([f"gene {number % 3000}" for number in range(20_000)])
    codes, levels = factor_of(words)
    assert len(levels) == 3000
    assert np.array(levels)[codes].tolist() == words.tolist()


@pytest.mark.parametrize("kind", ["dict", "pandas", "pandas with Arrow", "polars", "arrow"])
def test_decimals_are_numbers_in_every_engine(kind):
    table = pa.table({"x": [Decimal("0.50"), None, Decimal("2.00")]})
    data = {
        "dict": table.to_pydict(),
        "pandas": table.to_pandas(),
        "pandas with Arrow": table.to_pandas(types_mapper=pd.ArrowDtype),
        "polars": pl.from_arrow(table),
        "arrow": table,
    }[kind]
    frame = Frame(data, ["x"])
    assert frame.is_numeric("x")
    np.testing.assert_equal(frame.numbers("x"), [0.5, np.nan, 2])
    assert frame.factor("x").levels == ("0.5", "2")


@pytest.mark.parametrize("kind", ["pandas", "pandas with Arrow", "polars", "arrow"])
def test_ordered_categories_keep_their_order_and_their_unused_levels(kind):
    order = ["low", "mid", "high"]
    data = pd.DataFrame({"x": pd.Categorical(["high", "low"], order, ordered=True)})
    data = {
        "pandas": data,
        "pandas with Arrow": pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
        "polars": pl.DataFrame({"x": ["high", "low"]}, {"x": pl.Enum(order)}),
        "arrow": pa.table(data),
    }[kind]
    factor = Frame(data, ["x"]).factor("x")
    assert (factor.levels, factor.unused, factor.ordinal) == (("low", "high"), ("mid",), True)
    assert factor.take([0]).unused == ("low", "mid")


@pytest.mark.parametrize("make", [dict, partial(pd.DataFrame, copy=False), pl.DataFrame, pa.table])
def test_numbers_do_not_share_the_users_memory(make):
    values = np.array([1.0, 2.0])
    numbers = Frame(make({"x": values}), ["x"]).numbers("x")
    values[0] = 100
    assert numbers.tolist() == [1, 2]


def test_a_frame_that_the_first_release_read_keeps_its_notices_and_look_alikes():
    frame = pd.DataFrame({"g": ["a", "A", "b", "c"]})
    frame.attrs = {
        "jeffreys.notices": [["Rows", "Zeilen"]],
        "jeffreys.look_alikes": {"g": [["A", "a"]]},
    }
    stored = Frame(pd.read_parquet(io.BytesIO(frame.to_parquet())), ["g"])
    assert [notice.render("de") for notice in stored.notices] == ["Zeilen"]
    with pytest.raises(InputError, match="only in case"):
        stored.factor("g")
