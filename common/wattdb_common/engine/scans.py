"""Letting SQL read a stream of batches as a table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain

import pyarrow as pa
from duckdb import _seam

# Not public, but the only way to tell DuckDB a stream's size: it assumes one row, and then
# builds hash tables on the wrong side. This is one reason why its version is pinned exactly.
from duckdb._sources import ArrowScanSource

from wattdb_common.engine.batches import read_rows, restoring_sql
from wattdb_common.engine.duck import Cursor
from wattdb_common.errors import WattError
from wattdb_common.quoting import quote_name

_BATCH_ROWS = 122_880


class Scan(ArrowScanSource):
    schema_is_stable = True

    def __init__(
        self, schema: pa.Schema, batches: Callable[[], Iterable[pa.RecordBatch]], rows: int
    ) -> None:
        super().__init__(batches)
        self.layout, self._rows = schema, rows

    def __arrow_c_schema__(self) -> object:
        return self.layout.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self.layout, self.obj()).__arrow_c_stream__()

    def rows(self) -> int:
        return self._rows

    def stream(self, columns: Sequence[int] | None, filters: object) -> tuple[object, bool]:
        return self.__arrow_c_stream__(), False


def register_rows(cursor: Cursor, name: str, schema: pa.Schema, rows: object) -> None:
    """Register anything that DuckDB scans, with the types that it had before it was Arrow."""
    shipped = f"{name} as shipped"
    if restoring := restoring_sql(schema, quote_name(shipped)):
        cursor.register(shipped, rows)
        cursor.execute(f"CREATE OR REPLACE TEMP VIEW {quote_name(name)} AS {restoring}")
    else:
        cursor.register(name, rows)


def rereadable(schema: pa.Schema, batches: Iterable[pa.RecordBatch], rows: int) -> Scan:
    return Scan(schema, lambda: iter(batches), rows)


def stream(batches: Iterator[pa.RecordBatch], estimated_rows: int) -> Scan:
    """`batches` has at least one batch, which may be empty."""
    first = next(batches)
    unread = [chain([first], batches)]

    def once() -> Iterable[pa.RecordBatch]:
        if not unread:
            raise WattError("a stream was scanned twice")
        return unread.pop()

    return Scan(first.schema, once, estimated_rows)


def register_rereadable(
    cursor: Cursor, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], rows: int
) -> None:
    register_rows(cursor, name, schema, rereadable(schema, batches, rows))


def register_stream(
    cursor: Cursor, name: str, batches: Iterator[pa.RecordBatch], estimated_rows: int
) -> None:
    scan = stream(batches, estimated_rows)
    register_rows(cursor, name, scan.layout, scan)


@contextmanager
def reading(cursor: Cursor, sql: str, scans: Mapping[str, Scan]) -> Iterator[str]:
    """`sql`, made to read `scans` by their names. Unlike registering, it leaves no view behind."""
    handles = {name: _seam.register_source(cursor, scan) for name, scan in scans.items()}
    ctes = []
    for name, scan in scans.items():
        source = handles[name].name
        select = restoring_sql(scan.layout, source) or f"FROM {source}"
        ctes.append(f"{quote_name(name)} AS NOT MATERIALIZED ({select})")
    yield f"WITH {', '.join(ctes)} FROM ({sql})" if ctes else sql


def table_of(cursor: Cursor, sql: str, **scans: Scan) -> pa.Table:
    """All the rows of a query over `scans`, at half the fixed cost of registering them."""
    with reading(cursor, sql, scans) as whole:
        return read_rows(cursor, whole, _BATCH_ROWS).read_all()


def read_ahead(
    batches: Iterator[pa.RecordBatch], size_bytes_max: int
) -> tuple[list[pa.RecordBatch], bool]:
    """The first batches, up to about a size, and whether they are all."""
    head, size_bytes = [], 0
    for batch in batches:
        head.append(batch)
        size_bytes += batch.nbytes
        if size_bytes > size_bytes_max:
            return head, False
    return head, True


def draining(head: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches of `head`, each freed once it has been read."""
    head.reverse()
    while head:
        yield head.pop()
