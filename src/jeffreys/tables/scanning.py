"""A Parquet file as a DuckDB relation, tidied like any other file but never loaded whole."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jeffreys.errors import InputError, import_extra
from jeffreys.phrases import Phrase
from jeffreys.tables.factors import Factor
from jeffreys.tables.parquet import declared_order, open_parquet
from jeffreys.tables.raw import Cells, Raw, Request
from jeffreys.tables.tidying import missing_numbers, taken_as_missing, tidy

MEMORY_LIMIT = "1GB"
# Takes a column's name, its distinct labels and the number of rows that hold each.
Settle = Callable[[str, Factor, Any], Factor]


def scan(
    path: str, request: Request, scratch: str, notices: list[Phrase], settle: Settle
) -> tuple[Any, dict[str, tuple[str, ...]]]:
    """The requested columns, and each declared order. DuckDB spills into the folder `scratch`."""
    duckdb = import_extra("duckdb", extra="parquet", purpose="Scanning a large Parquet file")
    file = open_parquet(path, request)
    stored = file.schema_arrow.names
    connection = duckdb.connect(config={"memory_limit": MEMORY_LIMIT, "temp_directory": scratch})
    # DuckDB takes a path for a pattern, and a folder named like "arm=a" for a column.
    literal = "".join(f"[{letter}]" if letter in "*?[" else letter for letter in path)
    relation = connection.read_parquet(literal, hive_partitioning=False)
    selected, orders = [], {}
    for index, name in request.choose(stored, notices).items():
        column, kind = _quoted(relation.columns[index]), str(relation.types[index])
        if kind == "VARCHAR" and name in request.numbers:
            raise InputError(f"Column {name!r} must hold numbers, but is stored as text.")
        if kind == "VARCHAR":
            found = relation.aggregate(f"{column}, count(*)", column).order(column).fetchall()
            values, counts = [value for value, _ in found], np.array([n for _, n in found])
            first = next(file.iter_batches(1, columns=[stored[index]])).column(0)
            declared = declared_order(file, stored[index], first)
            cells = Cells(np.arange(len(values)), values, declared, counts)
            raw = Raw({name: cells}, range(len(values)), notices)
            factor = tidy(raw, Request(missing=request.missing))[name]
            assert isinstance(factor, Factor)
            factor = settle(name, factor, counts)
            names = [*factor.levels, None]
            column = _renamed(column, values, [names[code] for code in factor.codes])
            if factor.declared:
                orders[name] = factor.levels
        elif len(codes := missing_numbers(request)):
            listed = ", ".join(f"'{code}'::DOUBLE" for code in codes)
            absent = f"TRY_CAST({column} AS DOUBLE) IN ({listed})"
            found = relation.filter(absent).aggregate(f"{column}, count(*)", column).fetchall()
            values, counts = [value for value, _ in found], np.array([n for _, n in found])
            cells = Cells(np.arange(len(values)), values, weights=counts)
            notices += taken_as_missing(name, cells, np.ones(len(values), bool))
            column = f"CASE WHEN {absent} THEN NULL ELSE {column} END"
        selected.append(f"{column} AS {_quoted(name)}")
    return relation.project(", ".join(selected)), orders


def _quoted(name: str, quote: str = '"') -> str:
    return quote + name.replace(quote, 2 * quote) + quote


def _text(value: str | None) -> str:
    if value is None:
        return "NULL"
    return " || chr(0) || ".join(_quoted(part, "'") for part in value.split("\0"))


def _renamed(column: str, old: list[str | None], new: list[str | None]) -> str:
    """SQL that respells the labels. Padding, which every label may have, is trimmed in one step."""
    changed = {a: b for a, b in zip(old, new, strict=True) if a is not None and a != b}
    others = {a: b for a, b in changed.items() if a.strip(" ") != b}
    rest = f"trim({column}, ' ')" if len(others) < len(changed) else column
    cases = " ".join(f"WHEN {_text(a)} THEN {_text(b)}" for a, b in others.items())
    return f"CASE {column} {cases} ELSE {rest} END" if others else rest
