"""A file as the analyses will see it: its columns' descriptions, and windows of its cells."""

import os
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jeffreys.data.factors import Factor, label
from jeffreys.data.frames import Frame
from jeffreys.data.tidying import Column
from jeffreys.expressions.parser import parse_definition
from jeffreys.numerics.arrays import IntArray
from jeffreys.present.cells import harmless
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import FILE
from jeffreys.spec.table_file import Columns, TableFile
from jeffreys.spec.values import Plain
from jeffreys.study.editor import EditableStudy
from jeffreys.study.format import DataFile
from jeffreys.text import Language, Message
from jeffreys.text.numbers import localise

# Levels that are listed; distinct numbers that may serve as levels; rows that show if they may.
_MOST_LEVELS, _FEW_NUMBERS, _SAMPLE = 200, 30, 1000
_LONGEST_CELL, _BINS, _KEPT_TABLES = 200, 16, 2


@dataclass
class Grid:
    """`positions` are those of the rows in the file, if a filter left some out."""

    columns: Columns
    notices: Sequence[Message]
    positions: IntArray | None
    computed: Sequence[str]

    @property
    def rows(self) -> int:
        first = next(iter(self.columns.values()))
        return len(first.codes if isinstance(first, Factor) else first)

    @cached_property
    def descriptions(self) -> list[dict[str, object]]:
        return [
            {"name": name, "computed": name in self.computed, **_described(name, column)}
            for name, column in self.columns.items()
        ]

    def window(self, rows: slice, columns: slice, language: Language) -> dict[str, object]:
        numbers = range(self.rows)[rows] if self.positions is None else self.positions[rows]
        return {
            "numbers": [int(number) + 1 for number in numbers],
            "cells": [_cells(one, rows, language) for one in list(self.columns.values())[columns]],
        }


class Grids:
    """The tables that were last asked for."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, Grid] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, study: EditableStudy, name: str, own: Mapping[str, Plain]) -> Grid:
        """The file under its settings in the study, and under an analysis's `own` options."""
        key = table_key(study, name) + repr(own)
        with self._lock:
            if key not in self._kept:
                while len(self._kept) >= _KEPT_TABLES:
                    self._kept.popitem(last=False)
                self._kept[key] = _loaded(study, name, own)
            self._kept.move_to_end(key)
            return self._kept[key]


def table_key(study: EditableStudy, name: str) -> str:
    """It changes with the file and with its settings."""
    path = study.path_of(name)
    found = os.stat(path) if os.path.isfile(path) else None
    stamp = found and (found.st_mtime_ns, found.st_size)
    return repr((path, stamp, replace(study.contents.data.get(name, DataFile()), sha256="")))


def _loaded(study: EditableStudy, name: str, own: Mapping[str, Plain]) -> Grid:
    data = study.contents.data.get(name, DataFile())
    options = data.applied_to(own) | {FILE.name: study.path_of(name)}
    arguments = Arguments(options)
    with TableFile(arguments, data.columns) as file:
        columns = file.load()
    computed = [parse_definition(one).name for one in arguments.names("compute")]
    return Grid(columns, file.notices, file.positions, computed)


def _described(name: str, column: Column) -> dict[str, object]:
    frame = Frame({name: column}, [name])
    if isinstance(column, Factor) or column.dtype.kind not in "fiu":
        factor = frame.factor(name)
        return {"type": "ordinal" if factor.ordinal else "labels", **_levels(factor)}
    present = column[np.isfinite(column)].astype(float)
    described: dict[str, object] = {"type": "numbers", "missing": len(column) - len(present)}
    if not len(present):
        return described
    low, high = float(present.min()), float(present.max())
    described["range"] = [low, high]
    if len(np.unique(present[:_SAMPLE])) <= _FEW_NUMBERS >= len(np.unique(present)):
        return described | _levels(frame.factor(name))
    # Halved, since the range of two finite numbers may overflow.
    bins = ((present / 2 - low / 2) / (high / 2 - low / 2) * _BINS).astype(int).clip(0, _BINS - 1)
    return described | {"counts": np.bincount(bins).tolist()}


def _levels(factor: Factor) -> dict[str, object]:
    missing, *counts = np.bincount(factor.codes + 1)[: _MOST_LEVELS + 1].tolist() or [0]
    return {
        "missing": missing,
        "levelCount": len(factor.levels),
        "levels": factor.levels[:_MOST_LEVELS],
        "counts": counts,
    }


def _cells(column: Column, rows: slice, language: Language) -> list[str | None]:
    if isinstance(column, Factor):
        texts = [column.levels[code] if code >= 0 else None for code in column.codes[rows]]
        return [text and harmless(text[:_LONGEST_CELL]) for text in texts]
    if column.dtype.kind != "f":
        return list(map(label, column[rows]))
    return [None if x != x else localise(_number(x), language) for x in column[rows].tolist()]


def _number(value: float) -> str:
    return f"{value:.15g}" if value.is_integer() else f"{value:.8g}"
