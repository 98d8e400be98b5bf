"""The systems that the benchmark times, behind one interface."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import duckdb
import pyarrow as pa
from adbc_driver_manager.dbapi import Cursor

from wattdb_bench.progress import step
from wattdb_bench.testbed import Testbed
from wattdb_bench.tpch.layouts import Layout, table_options

NATIVE = "native tables"
PARQUET = "Parquet"


class Reader(Protocol):
    """One connection, for one thread."""

    def fetch(self, sql: str) -> pa.Table:
        """Run a query and fetch its whole result."""


class Writer(Reader, Protocol):
    def execute(self, sql: str) -> None: ...

    def append(self, table: str, rows: pa.Table) -> None: ...


@dataclass(frozen=True)
class System[Client: Reader]:
    name: str
    reads: str
    """The format of its tables."""
    connect: Callable[[], AbstractContextManager[Client]]
    same_types: bool = True
    """Whether its results have DuckDB's column names and types."""


class WattClient:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor

    def fetch(self, sql: str) -> pa.Table:
        self._cursor.execute(sql)
        return self._cursor.fetch_arrow_table()

    def execute(self, sql: str) -> None:
        self._cursor.execute(sql)

    def append(self, table: str, rows: pa.Table) -> None:
        # After an ingest, a cursor has to prepare each statement.
        with self._cursor.connection.cursor() as cursor:
            cursor.adbc_ingest(table, rows, mode="append")


class DuckClient:
    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def fetch(self, sql: str) -> pa.Table:
        return self._cursor.sql(sql).to_arrow_table()

    def execute(self, sql: str) -> None:
        self._cursor.execute(sql).fetchall()

    def append(self, table: str, rows: pa.Table) -> None:
        self._cursor.from_arrow(rows).insert_into(table)


def wattdb_system(testbed: Testbed, placement: str) -> System[Writer]:
    @contextmanager
    def connect() -> Iterator[Writer]:
        with testbed.connect(placement) as connection, connection.cursor() as cursor:
            yield WattClient(cursor)

    return System("WattDB", NATIVE, connect)


def duckdb_system(database: duckdb.DuckDBPyConnection, reads: str) -> System[Writer]:
    @contextmanager
    def connect() -> Iterator[Writer]:
        with database.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = false")
            yield DuckClient(cursor)

    return System("DuckDB", reads, connect)


def build_native_tables(
    database: duckdb.DuckDBPyConnection, files: dict[str, Path], layout: Layout
) -> None:
    """Store the tables on disk, each sorted as the layout sorts it in the cluster."""
    with step("Loading DuckDB") as update:
        for done, (table, file) in enumerate(files.items()):
            update(done / len(files), table)
            sort_by = table_options(layout, table).sort_by
            order = f"ORDER BY {sort_by}" if sort_by else ""
            database.execute(f"CREATE TABLE {table} AS FROM read_parquet(?) {order}", [str(file)])
        database.execute("CHECKPOINT")


def open_parquet(files: dict[str, Path], threads: int) -> duckdb.DuckDBPyConnection:
    """A DuckDB whose tables are views of the files."""
    database = duckdb.connect(config={"threads": threads})
    database.execute("SET GLOBAL parquet_metadata_cache = true")
    for table, file in files.items():
        database.read_parquet(str(file)).create_view(table)
    return database
