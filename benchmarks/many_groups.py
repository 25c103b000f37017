"""A t-test for each of 100,000 groups: time, agreement between engines, and peak memory."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from timing import heading, in_python, row, seconds

import jeffreys as jf

ROWS, GROUPS, PEER_GROUPS = 10**7, 10**5, 2000
COLUMNS = {"by": "experiment", "value": "revenue", "group": "arm"}

PEER = """
import numpy as np, pandas as pd, pingouin
rng, size = np.random.default_rng(0), given["rows"]
frame = pd.DataFrame({"experiment": rng.integers(given["groups"], size=size),
                      "arm": rng.choice(["new", "old"], size), "revenue": rng.normal(size=size)})
def test(rows):
    values, new = rows["revenue"].to_numpy(), (rows["arm"] == "new").to_numpy()
    return pingouin.ttest(values[new], values[~new])
answer(seconds(lambda: [test(rows) for _, rows in frame.groupby("experiment")], 5))
"""
LARGE = f"""
import sys, time, duckdb, jeffreys as jf
start = time.perf_counter()
table = jf.by_group(jf.ttest, duckdb.read_parquet(sys.argv[1]), **{COLUMNS})
print(len(table), time.perf_counter() - start)
"""


def experiments(rows: int, groups: int, offset: float = 0.0) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    arms = pd.Series(["new", "old"]).take(rng.integers(2, size=rows)).reset_index(drop=True)
    revenue = rng.normal(size=rows) + offset
    return pd.DataFrame(
        {"experiment": rng.integers(groups, size=rows), "arm": arms, "revenue": revenue}
    )


def engines(frame: pd.DataFrame, path: Path) -> dict[str, object]:
    frame.to_parquet(path)
    return {
        "pandas": frame,
        "Polars": pl.from_pandas(frame),
        "Polars, lazy on Parquet": pl.scan_parquet(path),
        "Arrow": pa.Table.from_pandas(frame),
        "DuckDB on Parquet": duckdb.read_parquet(str(path)),
    }


def speed(path: Path) -> None:
    heading("Many groups, per group")
    peer = in_python(PEER, rows=PEER_GROUPS * ROWS // GROUPS, groups=PEER_GROUPS) / PEER_GROUPS
    for name, data in engines(experiments(ROWS, GROUPS), path).items():
        ours = seconds(lambda data=data: jf.by_group(jf.ttest, data, **COLUMNS), 2) / GROUPS
        note = f"the peer on {PEER_GROUPS:,} groups of the same size"
        row(f"10^7 rows, 10^5 groups: {name}", ours, "groupby + pingouin.ttest", peer, 200, note)


def agreement(path: Path) -> None:
    import dask.dataframe as dd

    print()
    for offset in (0, 1e9):
        frame = experiments(ROWS // 10, GROUPS // 10, offset)
        sources = engines(frame, path) | {"Dask": dd.from_pandas(frame, npartitions=4)}
        found = [
            np.asarray(jf.by_group(jf.ttest, d, **COLUMNS)["log_bf10"]) for d in sources.values()
        ]
        gap = np.ptp(found, axis=0).max()
        print(f"- With {offset:g} added, {len(found)} engines agree to {gap:.0e} in ln BF.")


def memory(path: Path) -> None:
    """With the offset, so that both passes run. This must be the first child process."""
    duckdb.sql(
        f"select hash(i) % {GROUPS} as experiment, if(hash(i, 1) % 1000 < 500, 'new', 'old') "
        f"as arm, 1e9 + random() as revenue from range({10 * ROWS}) as rows(i)"
    ).write_parquet(str(path))
    printed = subprocess.check_output([sys.executable, "-c", LARGE, str(path)], text=True)
    groups, elapsed = printed.split()[-2:]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    print(
        f"- 10^8 rows in {int(groups):,} groups, DuckDB on {path.stat().st_size / 1e9:.1f} GB of "
        f"Parquet: {float(elapsed):.1f} s, at most {peak / 1e9:.2f} GB of memory (goal: under 2)."
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "experiments.parquet"
        for part in (memory, speed, agreement):
            part(path)


if __name__ == "__main__":
    main()
