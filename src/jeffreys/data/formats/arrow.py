"""Parquet and Feather files, through Apache Arrow."""

import io
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow.parquet import ParquetFile

from jeffreys.data.formats.archives import require_size
from jeffreys.data.formats.plain_labels import plain_labels
from jeffreys.data.raw import LONG, Cells, Raw, RawColumn, ReadOptions, parsing, sampled_rows

_ERRORS = pa.ArrowException, OSError, ValueError, LookupError
_TEXT = pa.string(), pa.large_string(), pa.string_view()


def open_parquet(source: str | io.BytesIO, request: ReadOptions) -> ParquetFile:
    request.allow_only("Parquet")
    with parsing("Parquet", *_ERRORS):
        return ParquetFile(source)


def read_parquet(source: str | bytes, request: ReadOptions) -> Raw:
    """From a path, only the wanted columns are read."""
    file = open_parquet(source if isinstance(source, str) else io.BytesIO(source), request)
    with parsing("Parquet", *_ERRORS):
        schema, rows = file.schema_arrow, file.metadata.num_rows
        return _read(schema, rows, lambda i: file.read([schema.names[i]]).column(0), request)


def read_feather(content: bytes, request: ReadOptions) -> Raw:
    from pyarrow import feather, ipc

    request.allow_only("Feather")
    with parsing("Feather", *_ERRORS):
        source = pa.BufferReader(content)
        if content.startswith(b"FEA1"):  # The first version has no compression.
            table = feather.read_table(source)
        elif content.startswith(b"\xff"):
            table = _unpacked((stream := ipc.open_stream(source)).schema, stream)
        else:
            file = ipc.open_file(source)
            require_size(file.count_rows() * sum(map(_least_bits, file.schema.types)) // 8)
            table = _unpacked(file.schema, map(file.get_batch, range(file.num_record_batches)))
        return _read(table.schema, table.num_rows, table.column, request)


def _least_bits(kind: pa.DataType) -> int:
    """For one cell, once it is read."""
    return int(kind.bit_width) if pa.types.is_primitive(kind) and kind != pa.null() else 8


def _unpacked(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """Feather compresses each batch of rows. Unpacking stops at the limit for any file."""
    kept, size = [], 0
    for batch in batches:
        require_size(size := size + batch.get_total_buffer_size())
        kept.append(batch)
    return pa.Table.from_batches(kept, schema)


def _read(
    schema: pa.Schema, rows: int, column_at: Callable[[int], pa.ChunkedArray], request: ReadOptions
) -> Raw:
    raw = Raw({}, range(1, rows + 1), [])
    for index, name in request.choose_columns(schema.names, raw.notices).items():
        stored = schema.names[index]
        if not stored.startswith("__index_level_") or request.columns is not None:
            column = column_at(index)
            column.validate(full=True)
            if request.keep_texts and _has_many_labels(name, column, request):
                raw.columns[name] = _as_texts(column, request.for_column(name))
            else:
                raw.columns[name] = _from_arrow(column, declared_order(schema, stored, column))
    return raw


def declared_order(
    schema: pa.Schema, name: str, column: pa.ChunkedArray | pa.Array
) -> list[object]:
    """The categories that pandas, R or an ordered dictionary declares."""
    if not pa.types.is_dictionary(column.type):
        return []
    described = (schema.pandas_metadata or {}).get("columns", ())
    categorical = any(c["name"] == name and c["pandas_type"] == "categorical" for c in described)
    if not (categorical or column.type.ordered or b"r" in (schema.metadata or {})):
        return []
    chunks = getattr(column, "chunks", [column])
    return [value for chunk in chunks[:1] for value in chunk.dictionary.to_pylist()]


def _has_many_labels(name: str, column: pa.ChunkedArray, request: ReadOptions) -> bool:
    if column.type not in _TEXT or len(column) < LONG:
        return False
    return request.many_labels(name, (column[row].as_py() for row in sampled_rows(len(column))))


def _as_texts(column: pa.ChunkedArray, request: ReadOptions) -> Cells:
    whole = column.cast(pa.large_string()).combine_chunks()
    texts, plain = plain_labels(whole, request)
    others = _as_cells(pa.chunked_array([whole.filter(~plain)]), [])
    cells = others.placed(np.flatnonzero(~plain), len(plain))
    return cells._replace(texts=pa.chunked_array([texts]))


def _from_arrow(column: pa.ChunkedArray, declared: list[object]) -> RawColumn:
    kind = column.type
    if pa.types.is_decimal(kind) or (pa.types.is_boolean(kind) and column.null_count):
        column = column.cast(pa.float64())
    # Whole numbers with gaps would become doubles, in which long identifiers run together.
    long_ids = False
    if pa.types.is_integer(kind) and column.null_count:
        long_ids = np.nanmax(np.abs(column.to_numpy()), initial=0) >= 2**53
    if kind in _TEXT or long_ids or pa.types.is_dictionary(kind):
        return _as_cells(column, declared)
    return _as_numpy(column)


def _as_cells(column: pa.ChunkedArray, declared: list[object]) -> Cells:
    is_coded = pa.types.is_dictionary(column.type)
    coded = (column if is_coded else column.dictionary_encode()).combine_chunks()
    codes = coded.indices
    codes = codes.cast(pa.int64()).fill_null(-1) if codes.null_count else codes
    values = coded.dictionary.to_pylist()
    return Cells(_as_numpy(codes).astype(np.intp), values, declared, coded.type.ordered)


def _as_numpy(column: pa.ChunkedArray | pa.Array) -> NDArray[np.generic]:
    """Arrow's own conversion loads pandas, which takes longer than a test on a million rows."""
    if (
        column.null_count
        or column.type not in (pa.float64(), pa.int64(), pa.int32())
        or not len(column)
    ):
        return np.asarray(column.to_numpy())
    return np.from_dlpack(column.combine_chunks() if hasattr(column, "chunks") else column)
