"""`jf.read` against `pandas.read_csv` on a million rows, by the clock. Both may use every core."""

import csv
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import heading, row, seconds

import jeffreys as jf

ROWS = 10**6


def main() -> None:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "len": rng.normal(20, 5, ROWS),
            "supp": rng.choice(["OJ", "VC"], ROWS),
            "dose": rng.choice([0.5, 1, 2], ROWS),
        }
    )
    rounded = frame.round(6)
    times = pd.date_range("2024-01-01", periods=ROWS, freq="7s")
    raters = rng.choice(["A, first", "B, second", "C"], ROWS)
    ratings = {f"item{k}": rng.integers(1, 8, ROWS) for k in range(12)}
    german = {"sep": ";", "decimal": ","}
    files = {
        "six decimals": (rounded, {}, {}),
        "17 digits": (frame, {}, {}),
        "text in quotes": (rounded, {"quoting": csv.QUOTE_NONNUMERIC}, {}),
        "German Excel": (rounded, german | {"lineterminator": "\r\n"}, german),
        "and a column of times, all different": (rounded.assign(time=times), {}, {}),
        "and a column with quoted commas": (rounded.assign(rater=raters), {}, {}),
        "and twelve columns of ratings": (rounded.assign(**ratings), {}, {}),
    }
    heading(f"Reading a CSV file of 10⁶ rows and 3 columns, on {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.csv"
        for name, (table, written_as, told) in files.items():
            table.to_csv(path, index=False, **written_as)
            ours, theirs = partial(jf.read, path), partial(pd.read_csv, path, **told)
            pd.testing.assert_frame_equal(ours(), theirs())
            note = "pandas is told the dialect" if told else ""
            row(name, seconds(ours, 2), "pandas.read_csv", seconds(theirs, 2), goal=1, note=note)


if __name__ == "__main__":
    main()
