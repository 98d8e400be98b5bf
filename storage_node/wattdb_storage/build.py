"""Writing a segment: a DuckDB file with one table, `rows`, and its indexes."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import decode_table
from wattdb_common.engine.duck import Cursor, interruptible
from wattdb_common.engine.scans import register_stream
from wattdb_common.proto.storage_pb2 import BuildPlan, Built, Query
from wattdb_common.quoting import quote_name, quote_text
from wattdb_common.record_store import FORMAT_VERSION
from wattdb_common.segment_files import SegmentFiles, write_checked

_DUCKDB_FORMAT = "v2.0.0"
_PAGE_BYTES = 256 * 2**10
# A small segment would otherwise take over a megabyte.
_SMALL_PAGE_BYTES = 16 * 2**10


@contextmanager
def cursor_for(database: Cursor, query: Query, cancellation: Cancellation) -> Iterator[Cursor]:
    with database.cursor() as cursor, interruptible(cursor, cancellation):
        for name, message in query.stored.inline_tables.items():
            cursor.register(name, decode_table(message))
        yield cursor


def build_segment(
    database: Cursor,
    files: SegmentFiles,
    plan: BuildPlan,
    streamed: Iterator[pa.RecordBatch],
    cancellation: Cancellation,
) -> Built:
    name = quote_name(f"new {plan.segment}")
    page_bytes = _SMALL_PAGE_BYTES if plan.small else _PAGE_BYTES
    with files.creating(plan.segment) as path:
        try:
            with cursor_for(database, plan.query, cancellation) as cursor:
                attach = f"ATTACH {quote_text(str(path))} AS {name}"
                if original := plan.copy_of.id:
                    write_checked(path, original, plan.copy_of.checksum, files.chunks(original))
                    cursor.execute(attach)
                else:
                    options = f"STORAGE_VERSION '{_DUCKDB_FORMAT}', BLOCK_SIZE {page_bytes}"
                    cursor.execute(f"{attach} ({options})")
                    _create_rows(cursor, f"{name}.rows", plan, streamed)
                for key in plan.indexes:
                    index = quote_name(f"index of {key}")
                    cursor.execute(f"CREATE INDEX {index} ON {name}.rows ({quote_name(key)})")
                cursor.execute(f"CHECKPOINT {name}")
                built = _summarize(cursor, f"{name}.rows", plan, page_bytes)
            cancellation.check()
        finally:
            with database.cursor() as cursor:
                cursor.execute(f"DETACH DATABASE IF EXISTS {name}")
    built.file.id = plan.segment
    built.file.checksum = files.checksum(plan.segment)
    built.bytes = files.path(plan.segment).stat().st_size
    return built


def _create_rows(
    cursor: Cursor, table: str, plan: BuildPlan, streamed: Iterator[pa.RecordBatch]
) -> None:
    if plan.streamed:
        register_stream(cursor, "streamed", streamed, estimated_rows=1_000_000)
    cursor.execute(f"CREATE TABLE {table} AS {plan.query.sql}")
    cursor.execute(f"COMMENT ON TABLE {table} IS 'WattDB format {FORMAT_VERSION}'")


def _summarize(cursor: Cursor, table: str, plan: BuildPlan, page_bytes: int) -> Built:
    bounds = "".join(
        f", [min({column})::VARCHAR, max({column})::VARCHAR]"
        for column in map(quote_name, plan.bounded)
    )
    ((rows, *found),) = cursor.execute(f"SELECT count(*){bounds} FROM {table}").fetchall()
    built = Built(rows=rows)
    for column, (least, greatest) in zip(plan.bounded, found, strict=True):
        if least is not None:
            built.columns[column].least, built.columns[column].greatest = least, greatest
    for column in plan.indexes:
        sql = f"SELECT approx_count_distinct({quote_name(column)}) FROM {table}"
        ((built.columns[column].distinct,),) = cursor.execute(sql).fetchall()
    pages = cursor.execute(
        "SELECT column_name, count(DISTINCT block_id) FILTER (block_id >= 0) "
        "FROM pragma_storage_info(?) GROUP BY ALL",
        [table],
    )
    for column, count in pages.fetchall():
        built.columns[column].page_bytes = count * page_bytes
    return built
