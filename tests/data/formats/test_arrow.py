import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from jeffreys.data.formats import archives
from jeffreys.data.frames import Frame
from jeffreys.errors import InputError


def test_parquet_keeps_declared_orders_and_types(parse, as_lists, tmp_path):
    time = pd.Categorical(["post", "pre", None], ["pre", "unused", "post"])
    data = pd.DataFrame({"time": time, "zip": ["01", "1 ", None], "x": [1, 99, 3]}, index=[5, 3, 9])
    data.to_parquet(path := tmp_path / "a.parquet")
    frame = parse(path, missing=99)
    assert list(frame["time"].cat.categories) == ["pre", "unused", "post"]
    np.testing.assert_equal(
        as_lists(frame),
        {"time": ["post", "pre", None], "zip": ["01", "1", None], "x": [1, None, 3]},
    )
    pl.DataFrame({"g": pl.Series(["b", "a"], dtype=pl.Categorical)}).write_parquet(path)
    assert Frame(parse(path), "g").factor("g").levels == ("a", "b")


@pytest.mark.parametrize("write", ["write_ipc", "write_ipc_stream"])
def test_feather(parse, assert_teeth, teeth, write):
    getattr(pl.DataFrame(teeth.to_dict("list")), write)(content := io.BytesIO(), compression="zstd")
    assert_teeth(parse(content.getvalue()))


@pytest.mark.parametrize("write", ["write_ipc", "write_ipc_stream"])
@pytest.mark.parametrize("cells", [[0.0] * 10**5, ["a" * 1000] * 1000], ids=["numbers", "text"])
def test_feather_is_unpacked_up_to_the_limit(parse, write, cells, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 10**5)
    frame, oldest = pl.DataFrame({"x": cells}), pl.CompatLevel.oldest()
    getattr(frame, write)(content := io.BytesIO(), compression="zstd", compat_level=oldest)
    assert len(content.getvalue()) < archives.MAX_BYTES
    with pytest.raises(InputError, match="more than 100,000 bytes"):
        parse(content.getvalue())


def test_an_ordered_category_stays_ordered(parse):
    rating = pd.Categorical(["a", "b"], ordered=True)
    pd.DataFrame({"rating": rating}).to_feather(content := io.BytesIO())
    assert parse(content.getvalue())["rating"].cat.ordered


@pytest.mark.parametrize("odd", [[], [None, "", " id7", "none", "99.0", "cafe\u0301", 'a "b"']])
def test_a_long_column_of_different_labels_is_tidied_like_any_other(parse, said, odd):
    labels = [f"id{k}" for k in range(20_000)] + odd
    content = pd.DataFrame({"g": labels}).to_parquet(row_group_size=7000)
    found, coded = (parse(content, missing=["none", 99], case=case) for case in ("keep", "merge"))
    pd.testing.assert_frame_equal(found, coded)
    assert said(found) == said(coded)
    assert found["g"].dropna().tolist()[19_999:] == [
        "id19999",
        *["id7", "café", 'a "b"'] * bool(odd),
    ]
