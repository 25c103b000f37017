import json

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jeffreys as jf
from jeffreys.workflows.by_group import each_group

TWO = {"value": "y", "group": "arm"}


@pytest.fixture(scope="module")
def rows():
    rng, size = np.random.default_rng(5), 360
    row = np.arange(size)
    frame = pd.DataFrame(
        {
            "gene": np.array(["g10", "=1+1", "g2"])[row % 3],
            "arm": np.array(["new", "old"])[row // 3 % 2],
            "who": row // 6,
            "y": rng.normal(size=size) + 0.4 * (row // 3 % 2),
            "z": rng.normal(size=size),
            "hit": rng.random(size) < 0.4,
            "said": rng.choice(["yes", "no"], size),
            "events": rng.poisson(3, size),
            "time": rng.uniform(1, 2, size),
        }
    )
    frame.loc[[4, 50], "y"] = frame.loc[[9], "z"] = frame.loc[[13], "arm"] = None
    # One group lies far from the others, so that no common shift could save its digits.
    frame["far"] = frame.y + np.where(frame.gene == "g2", 0, 1e9)
    return frame.sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def cluster():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as workers, Client(workers) as client:
        yield client


@pytest.fixture(params=["pandas", "dict", "polars", "lazy", "arrow", "duckdb", "dask"])
def load(request, tmp_path):
    def convert(frame):
        path = str(tmp_path / "rows.parquet")
        frame.to_parquet(path, index=False, row_group_size=100)
        if request.param == "dask":
            import dask.dataframe as dd

            request.getfixturevalue("cluster")
            return dd.read_parquet(path, split_row_groups=True)
        return {
            "pandas": lambda: frame,
            "dict": lambda: frame.to_dict("list"),
            "polars": lambda: pl.from_pandas(frame, nan_to_null=False),
            "lazy": lambda: pl.scan_parquet(path),
            "arrow": lambda: pa.Table.from_pandas(frame),
            "duckdb": lambda: duckdb.connect().read_parquet(path),
        }[request.param]()

    return convert


def matches_each_group_alone(data, rows, test, /, **options):
    table = nw.from_native(jf.by_group(test, data, by="gene", **options), eager_only=True)
    assert table["gene"].to_list() == ["=1+1", "g10", "g2"]
    for found in table.iter_rows(named=True):
        alone = jf.on_frame(test, rows[rows.gene == found["gene"]], **options)
        assert found["log_bf10"] == pytest.approx(alone.log_bf10, abs=1e-10)
        assert (found["n_used"], found["n_dropped"]) == (alone.n_used, alone.n_dropped)


def test_every_engine_gives_the_same_numbers(rows, load):
    data = load(rows)
    matches_each_group_alone(data, rows, jf.ttest, value="far", group="arm")
    matches_each_group_alone(data, rows, jf.ttest, value="far", group="arm", subject="who")
    matches_each_group_alone(data, rows, jf.correlation, x="far", y="z")
    matches_each_group_alone(data, rows, jf.multinomial, category="said")
    arms = {"group": "arm", "levels": ["new", "old"]}
    matches_each_group_alone(data, rows, jf.ab_test, value="said", success="yes", **arms)
    matches_each_group_alone(data, rows, jf.rates, count="events", exposure="time", **arms)


@pytest.mark.parametrize("kind", [pd.DataFrame, lambda frame: pl.from_pandas(frame).lazy()])
@pytest.mark.parametrize(
    ("test", "options"),
    [
        ("ttest", {"value": "y", "mu": 0.1}),
        ("ttest", {"x": "y", "y": "z"}),
        ("ttest", {**TWO, "levels": ["old", "new"], "alternative": "greater"}),
        ("correlation", {"x": "y", "y": "events", "method": "kendall"}),
        ("proportion", {"value": "hit"}),
        ("contingency", {"rows": "arm", "columns": "said"}),
        ("contingency", {"rows": "arm", "columns": "hit", "count": "events"}),
        ("multinomial", {"category": "said"}),
        ("meta_analysis", {"effects": "y", "standard_errors": "time"}),
    ],
)
def test_every_test_runs_by_group(rows, kind, test, options):
    matches_each_group_alone(kind(rows), rows, getattr(jf, test), **options)


def test_a_group_with_no_answer_says_why(load):
    frame = pd.DataFrame(
        {
            "category": [1.0] * 4 + [2] * 4 + [3] * 2 + [4] * 2 + [None] * 4,
            "arm": list("aabb" + "aabb" + "aa" + "ab" + "aabb"),
            "y": [1, 2, 4, 7] + [0.1] * 4 + [1, 2] + [None] * 2 + [1, 2, 4, 7],
        }
    )
    table = nw.from_native(jf.by_group(jf.ttest, load(frame), by="category", **TWO)).to_pandas()
    assert table.log_bf10[0] == pytest.approx(jf.ttest([1, 2], [4, 7]).log_bf10)
    assert list(table.log_bf10.isna()) == list(table.reason != "") == [False] + [True] * 4
    assert "'category' is missing" in table.reason[4]
    assert list(table.n_used + table.n_dropped) == [4, 4, 2, 2, 4]
    assert table.category_[0] == "anecdotal"


@pytest.mark.parametrize("name", ["*", "^a$", 'a"b'])
def test_a_column_may_have_any_name(rows, load, name):
    data = load(rows.rename(columns={"said": name}))
    for test, roles in (
        (jf.ttest, {"value": "y", "group": "said", "by": "gene"}),
        (jf.proportion, {"value": "said", "success": "yes", "by": "gene"}),
        (jf.correlation, {"x": "y", "y": "z", "method": "kendall", "by": "said"}),
    ):
        renamed = {role: name if column == "said" else column for role, column in roles.items()}
        found = nw.from_native(jf.by_group(test, data, **renamed))["log_bf10"].to_list()
        assert found == pytest.approx(jf.by_group(test, rows, **roles).log_bf10.tolist())
    alone = jf.on_frame(jf.proportion, data, value=name, success="yes")
    assert alone.log_bf10 == jf.proportion((rows.said == "yes").sum(), len(rows)).log_bf10


@pytest.mark.parametrize(
    ("kind", "first"),
    [(dict, 2**60), (dict, 2**63), (dict, 2**70), (pa.table, 2**60), (pl.LazyFrame, 2**60)],
)
def test_huge_whole_numbers_stay_apart_beside_a_missing_one(kind, first):
    data = {
        "id": [first] * 3 + [first + 1] * 3 + [None],
        "y": [y << 55 for y in (1, 2, 4, 1, 3, 9, 5)],
    }
    table = nw.from_native(jf.by_group(jf.ttest, kind(data), by="id", value="y"))
    assert list(map(int, table["id"].to_list()[:2])) == [first, first + 1]
    wanted = jf.ttest([[1, 1], [2, 3], [4, 9]]).log_bf10
    assert table["log_bf10"].to_list()[:2] == pytest.approx(wanted)


def test_a_declared_category_without_rows_counts_as_zero():
    faces = pd.Categorical(list("aabab" + "bbbba"), list("abc"))
    frame = pd.DataFrame({"die": [1] * 5 + [2] * 5, "face": faces})
    declared = pl.from_pandas(frame).cast({"face": pl.Enum(list("abc"))})
    wanted = jf.multinomial([[3, 2, 0], [1, 4, 0]]).log_bf10
    for data in (
        frame,
        pa.table(frame),
        declared,
        declared.lazy(),
        duckdb.connect().from_df(frame),
    ):
        found = nw.from_native(jf.by_group(jf.multinomial, data, by="die", category="face"))
        assert found["log_bf10"].to_list() == pytest.approx(wanted)


def test_a_missing_count_is_no_zero_but_an_absent_row_is(load):
    frame = pd.DataFrame({"die": [1, 1, 2, 2, 2], "face": list("ababc"), "k": [3, 9, 3, 9, None]})
    found = jf.by_group(jf.multinomial, load(frame), by="die", category="face", count="k")
    table = nw.from_native(found).to_pandas()
    assert table.log_bf10[0] == pytest.approx(jf.multinomial([3, 9, 0]).log_bf10)
    assert np.isnan(table.log_bf10[1]) and "missing" in table.reason[1]


def test_levels_that_a_group_lacks_do_not_count(rows):
    rows = rows[(rows.gene != "g10") | (rows.events != 2)]
    rows = rows[rows.events.between(1, 4)]
    matches_each_group_alone(rows, rows, jf.contingency, rows="events", columns="said")


def test_several_by_columns_and_the_result_in_words(rows):
    result = each_group(jf.ttest, rows, by=["gene", "hit"], **TWO)
    table = result.frame()
    assert list(zip(table.gene, table.hit, strict=True))[:2] == [("=1+1", False), ("=1+1", True)]
    alone = jf.on_frame(jf.ttest, rows[(rows.gene == "g2") & rows.hit], **TWO)
    assert table.log_bf10[5] == pytest.approx(alone.log_bf10)
    assert "Von 6 Gruppen" in result.summary("de")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["groups"]["gene"][5] == "g2"


@pytest.mark.parametrize("kind", [pd.DataFrame, duckdb.from_df])
@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        ("ttest", {**TWO, "alternative": "less"}, "levels="),
        ("ttest", {"value": "y", "group": "who"}, "two groups"),
        ("ttest", {"value": "said"}, "must hold numbers"),
        ("ttest", {"value": "endless"}, "infinite"),
        ("ttest", {"x": "endless", "y": "also"}, "infinite"),
        ("ttest", {**TWO, "subject": "events"}, "more than one row"),
        ("ttest", {"value": "gene"}, "cannot both"),
        ("ttest", {"value": "y", "null_share": 1}, "null_share"),
        ("ttest", {"value": "y", "mu": [0, 1, 2]}, "one value"),
        ("proportion", {"value": "events"}, "0 or 1"),
        ("proportion", {"value": "said"}, "success="),
        ("proportion", {"successes": "events", "trials": "who"}, "the row's trials"),
        ("ab_test", {"value": "hit", "group": "arm", "alternative": "less"}, "order of the"),
        ("rates", {"count": "time", "group": "arm"}, "whole numbers"),
    ],
)
def test_bad_input_says_why(rows, kind, test, options, message):
    endless = np.where(rows.who == 7, np.inf, rows.z)
    with pytest.raises(jf.InputError, match=message):
        data = kind(rows.assign(endless=endless, also=endless))
        jf.by_group(getattr(jf, test), data, by="gene", **options)


def test_a_test_of_ranks_refuses_a_table_without_rows():
    empty = dict.fromkeys("gxy", np.empty(0))
    with pytest.raises(jf.InputError, match="no rows"):
        jf.by_group(jf.correlation, empty, by="g", x="x", y="y", method="kendall")
