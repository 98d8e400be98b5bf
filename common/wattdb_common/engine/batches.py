"""Arrow batches as messages, and the column types that need help to survive the trip."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

import pyarrow as pa
from duckdb import _seam

from wattdb_common.engine.duck import Cursor
from wattdb_common.quoting import quote_name

MESSAGE_BYTES = 2 * 2**20
SPLIT_ABOVE_BYTES = 3 * 2**20

Columns = dict[str, str]
"""The name of each one's type."""

_GATHERED_BYTES = 8_000_000
_NARROW_DIGITS_MAX = 18
_TYPES_KEY = b"wattdb.types"
# Arrow turns these into text and structs.
_CHANGED_BY_ARROW = re.compile(r"\b(ENUM|TUPLE)\(")
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_PLAIN = pa.ipc.IpcWriteOptions(use_threads=False)
_READ = pa.ipc.IpcReadOptions(use_threads=False)


class _Pieces(list[bytes | pa.Buffer]):
    """A file that keeps what is written to it. Arrow hands it the columns' own buffers."""

    closed = False
    write = list.append


def pieces(rows: pa.RecordBatch | pa.Table, *, compress: bool = False) -> list[bytes | pa.Buffer]:
    """An IPC stream of `rows`, still to be joined, so that they are copied only once."""
    written = _Pieces()
    sink = pa.PythonFile(written, mode="w")
    with pa.ipc.new_stream(sink, rows.schema, options=_COMPRESSED if compress else _PLAIN) as out:
        out.write(rows)
    return written


def encode(rows: pa.RecordBatch | pa.Table, *, compress: bool = False) -> bytes:
    return b"".join(pieces(rows, compress=compress))


def decode_batch(message: bytes | memoryview) -> pa.RecordBatch:
    return _whole(pa.ipc.open_stream(message, options=_READ).read_next_batch())


def decode_table(message: bytes) -> pa.Table:
    reader = pa.ipc.open_stream(message, options=_READ)
    return pa.Table.from_batches(map(_whole, reader), reader.schema)


def _whole(batch: pa.RecordBatch) -> pa.RecordBatch:
    # An empty union is read without its buffer, on which `nbytes` crashes. A copy has one.
    has_union = any(each.num_fields and "union<" in str(each) for each in batch.schema.types)
    return pa.concat_batches([batch]) if has_union else batch


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def is_number(data_type: pa.DataType) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(check(data_type) for check in checks)


def message_sized(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The same rows, in batches of `SPLIT_ABOVE_BYTES` at most, unless one row is larger."""
    for batch in batches:
        # The first measure is never less than the second, and far quicker.
        may_be_large = batch.num_rows > 1 and batch.get_total_buffer_size() > SPLIT_ABOVE_BYTES
        if may_be_large and batch.nbytes > SPLIT_ABOVE_BYTES:
            half = batch.num_rows // 2
            if batch.slice(0, half).nbytes + batch.slice(half).nbytes < batch.nbytes * 1.9:
                yield from message_sized([batch.slice(0, half), batch.slice(half)])
                continue
        yield batch


def gathered(
    batches: Iterable[pa.RecordBatch], rows_max: float = math.inf
) -> Iterator[list[pa.RecordBatch]]:
    """Enough rows at a time that the cost of a query over them does not count."""
    group: list[pa.RecordBatch] = []
    rows = size_bytes = 0
    for batch in batches:
        if batch.num_rows:
            group.append(batch)
            rows, size_bytes = rows + batch.num_rows, size_bytes + batch.nbytes
        if size_bytes >= _GATHERED_BYTES or rows >= rows_max:
            yield group
            group, rows, size_bytes = [], 0, 0
    if group:
        yield group


def shippable(expression: str, type_name: str) -> str:
    """SQL for a form of the value that Arrow holds exactly. A cast to its type restores it."""
    # Arrow counts an interval's time in nanoseconds, which overflow after 292 years.
    return f"CAST({expression} AS VARCHAR)" if "INTERVAL" in type_name else expression


def use_plain_types(cursor: Cursor) -> None:
    cursor.execute("SET SESSION arrow_lossless_conversion = false")


def use_narrow_decimals(cursor: Cursor) -> None:
    cursor.execute("SET SESSION arrow_output_version = '1.5'")


def can_narrow(schema: pa.Schema) -> bool:
    """Whether `use_narrow_decimals` saves bytes, and changes nothing that `widened` leaves."""
    is_unchanged = (is_number, pa.types.is_temporal, pa.types.is_boolean, pa.types.is_string)
    return all(any(check(each) for check in is_unchanged) for each in schema.types) and any(
        pa.types.is_decimal(each) and each.precision <= _NARROW_DIGITS_MAX for each in schema.types
    )


def widened(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Under the names of `schema`, with decimals of the one width that every client knows."""
    names, types = schema.names, schema.types
    for sent, run in groupby(batches, attrgetter("schema")):
        differing = [at for at, each in enumerate(sent.types) if each != types[at]]
        for batch in run:
            for at in differing:
                # The digits are the same, and checking them would cost thirty times as much.
                column = batch.column(at).cast(types[at], safe=not pa.types.is_decimal(types[at]))
                batch = batch.set_column(at, names[at], column)
            yield batch.rename_columns(names)


def read_rows(cursor: Cursor, sql: str, batch_rows: int) -> pa.RecordBatchReader:
    """What `cursor.sql(sql).to_arrow_reader()` gives, without binding the query twice."""
    return _seam.submit(cursor, sql, None, "stream", batch_rows).arrow_reader()


def read_plain(cursor: Cursor, sql: str, batch_rows: int) -> pa.RecordBatchReader:
    use_plain_types(cursor)
    return read_rows(cursor, sql, batch_rows)


def columns_of(cursor: Cursor, sql: str) -> Columns:
    relation = cursor.sql(sql)
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def read_lossless(
    cursor: Cursor, sql: str, batch_rows: int, columns: Columns | None = None
) -> pa.RecordBatchReader:
    """The rows of `sql`, in a form from which `restoring_sql` gets back their types."""
    columns = columns or columns_of(cursor, sql)
    changed = {
        name: type_name
        for name, type_name in columns.items()
        if _CHANGED_BY_ARROW.search(type_name) or shippable("", type_name)
    }
    if not changed:
        return read_rows(cursor, sql, batch_rows)
    select = ", ".join(
        f"{shippable(quote_name(name), type_name)} AS {quote_name(name)}"
        for name, type_name in columns.items()
    )
    reader = read_rows(cursor, f"SELECT {select} FROM ({sql})", batch_rows)
    metadata = {_TYPES_KEY: json.dumps(changed)}
    return pa.RecordBatchReader.from_batches(
        reader.schema.with_metadata(metadata),
        (batch.replace_schema_metadata(metadata) for batch in reader),
    )


def restoring_sql(schema: pa.Schema, source: str) -> str | None:
    """A query over `source` that undoes `read_lossless`, or None if nothing changed."""
    changed = json.loads((schema.metadata or {}).get(_TYPES_KEY, "{}"))
    casts: Sequence[str] = [
        f"CAST({quote_name(name)} AS {changed[name]}) AS {quote_name(name)}"
        for name in schema.names
        if name in changed
    ]
    return f"SELECT * REPLACE ({', '.join(casts)}) FROM {source}" if casts else None
