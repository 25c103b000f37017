"""The data in a JASP file from version 0.18 on, which holds an SQLite database.

The tables Columns and Labels describe the variables. The values of column c in data set d stand
in one of three places, by the version that wrote the file:

- in DataSet_d, as Column_c_DBL for a scale and as Column_c_INT, the key of a label, otherwise;
- in DataSet_d, as Column_c, which holds keys if the column `hasLabels`, and values if not;
- in DataSet_d_Values, one row for each cell that is not empty, with the same meaning.
"""

import json
import math
import sqlite3
from collections.abc import Mapping
from contextlib import closing

from jeffreys.data import spelling
from jeffreys.data.formats.jamovi import MALFORMED, MISSING_INTEGER
from jeffreys.data.formats.labelled import Variable, filter_notice, read_variables
from jeffreys.data.raw import Raw, ReadOptions, parsing
from jeffreys.data.spelling import text_of

_NOT_FINITE = {"nan": None, "inf": math.inf, "neg_inf": -math.inf}
MAX_ROWS = 10**8  # Far beyond what JASP can hold: a larger count of rows is damage.


def read_jasp(content: bytes, request: ReadOptions) -> Raw:
    request.allow_only("JASP", "sheet")
    with (
        parsing("JASP", sqlite3.Error, *MALFORMED),
        closing(sqlite3.connect(":memory:")) as database,
    ):
        # Bytes 18 and 19 may ask for a write-ahead log, which a database in memory cannot have.
        database.deserialize(content[:18] + b"\1\1" + content[20:])
        database.row_factory = sqlite3.Row
        data = _DataSet(database, request)
        raw = read_variables([column["name"] for column in data.columns], data.variable, request)
        raw.notices += filter_notice("JASP", data.filtered_rows())
        return raw


class _DataSet:
    def __init__(self, database: sqlite3.Connection, request: ReadOptions) -> None:
        self._database = database
        found = database.execute("SELECT lower(name) FROM sqlite_master WHERE type = 'table'")
        self._tables = {name for (name,) in found}
        sets = [dict(row) for row in self._select("*", "DataSets", "ORDER BY id")]
        self._set = sets[request.choose_table([s.get("title") or str(s["id"]) for s in sets])]
        self._id = int(self._set["id"])
        self._wide = f"DataSet_{self._id}"
        found = self._select("*", "Columns", f"WHERE dataSet = {self._id} ORDER BY colIdx")
        self.columns = [dict(row) for row in found]
        self._fields = set[str]()
        if self._wide.lower() in self._tables:
            self._fields = {
                field[0] for field in self._select("*", self._wide, "LIMIT 0").description
            }

    def _select(self, fields: str, table: str, rest: str = "") -> sqlite3.Cursor:
        """Only from tables: a view could compute without end."""
        if table.lower() not in self._tables:
            raise LookupError(table)
        return self._database.execute(f"SELECT {fields} FROM {table} {rest}")

    def _cells(self, column: int, suffix: str = "") -> list[object]:
        if self._fields:
            found = self._select(f"Column_{column}{suffix}", self._wide, "ORDER BY rowNumber")
            cells = [cell for (cell,) in found]
        else:
            stored = dict(
                map(
                    tuple,
                    self._select(
                        "rowNumber, value", f"{self._wide}_Values", f"WHERE columnId = {column}"
                    ),
                )
            )
            if (rows := self._set["rowCount"]) > MAX_ROWS:
                raise ValueError(f"rowCount = {rows}")
            cells = [stored.get(row + 1) for row in range(rows)]
        return [_NOT_FINITE.get(cell, cell) for cell in cells]

    def variable(self, index: int) -> Variable:
        column = self.columns[index]
        key, is_scale = int(column["id"]), column["columnType"] == "scale"
        by_key, labels = dict[object, object](), dict[object, str]()
        for row in self._select("*", "Labels", f"WHERE columnId = {key} ORDER BY ordering"):
            original = json.loads(row["originalValueJson"] or "null")
            by_key[row["value"]] = value = row["label"] if original is None else original
            labels[value] = row["label"] or text_of(value)
        if f"Column_{key}" in self._fields or not self._fields:
            values = self._cells(key)
            values = [by_key.get(cell) for cell in values] if column["hasLabels"] else values
        elif is_scale:
            values = self._cells(key, "_DBL")
        else:
            pairs = zip(self._cells(key, "_INT"), self._cells(key, "_DBL"), strict=True)
            values = [
                None if k == MISSING_INTEGER else by_key.get(k, number) for k, number in pairs
            ]
        texts = self._missing_texts(column)
        numbers = {spelling.number(text, ".") for text in texts}

        def is_missing(value: object) -> bool:
            return value in texts or value in numbers or labels.get(value) in texts

        return Variable(values, labels, is_missing, column["columnType"] == "ordinal")

    def _missing_texts(self, column: Mapping[str, object]) -> set[str]:
        """The column's own list of missing values if it has one, and else the data set's."""
        own, common = (
            json.loads(str(row.get("emptyValuesJson") or "null")) for row in (column, self._set)
        )
        chosen = own if (own.get("custom") if isinstance(own, dict) else own) else common
        return set((chosen.get("strings") if isinstance(chosen, dict) else chosen) or ())

    def filtered_rows(self) -> int:
        """The number of rows that the first filter, which applies to every analysis, hides."""
        (first,) = self._select("min(id)", "Filters", f"WHERE dataSet = {self._id}").fetchone()
        if first is None:
            return 0
        if self._fields:
            table, hidden = self._wide, f"Filter_{int(first)} = 0"
        else:
            table, hidden = f"{self._wide}_FilterValues", f"filterId = {int(first)} AND value = 0"
        return int(self._select("count(*)", table, f"WHERE {hidden}").fetchone()[0])
