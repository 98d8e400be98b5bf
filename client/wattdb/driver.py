"""The stock ADBC driver's connection and cursor, with their detours and a dead end taken out."""

from typing import Any, Self, cast

import pyarrow as pa
from adbc_driver_manager import AdbcStatement, ArrowArrayStreamHandle, dbapi

from wattdb_common.inline_results import MARKER, ROWS_KEY


class Cursor(dbapi.Cursor):
    # Polars knows a driver by the module of its classes.
    __module__ = dbapi.__name__
    _has_ingested = False
    _last_query: str | bytes | None

    def adbc_ingest(self, *arguments: Any, **options: Any) -> int:
        # From now on the driver would take any statement that is not prepared for an ingest.
        self._has_ingested = True
        return super().adbc_ingest(*arguments, **options)

    @property
    def adbc_statement(self) -> AdbcStatement:
        # Whoever runs it directly would miss rows that come inline.
        if isinstance(self._last_query, str) and self._last_query.startswith(MARKER):
            self._stmt.set_sql_query(self._last_query.removeprefix(MARKER))
            self._last_query = None
        return self._stmt

    def execute(self, operation: bytes | str, parameters: Any = None) -> Self:
        """A small statement with no parameters takes one round trip, in place of four."""
        if isinstance(operation, bytes):
            return super().execute(operation, parameters)
        if parameters is not None or self._has_ingested:
            super().execute(MARKER + operation, parameters)
        else:
            # The driver prepares whatever differs from its last query.
            self._last_query = MARKER + operation
            self._stmt.set_sql_query(self._last_query)
            try:
                super().execute(self._last_query)
            finally:
                self._stmt.set_sql_query(operation)
                self._last_query = None
        self._take_inline_rows()
        return self

    def fetchall(self) -> list[tuple[Any, ...]]:
        """A column at a time, which is several times as fast as the driver's cell by cell."""
        results: Any = self._results
        if results is None or results.rownumber:
            return super().fetchall()
        rows: list[tuple[Any, ...]] = []
        for batch in self.fetch_arrow_table().to_batches():
            rows += zip(*(column.to_pylist() for column in batch.columns), strict=True)
        results.rownumber, results._finished = len(rows), True
        return rows

    def _take_inline_rows(self) -> None:
        results: Any = self._results
        if rows := (pa.schema(results._handle).metadata or {}).get(ROWS_KEY):
            results._handle.release()
            results._handle = ArrowArrayStreamHandle()
            pa.ipc.open_stream(rows)._export_to_c(results._handle.address)


class Connection(dbapi.Connection):
    __module__ = dbapi.__name__

    def cursor(self, **options: Any) -> Cursor:
        cursor = super().cursor(**options)
        cursor.__class__ = Cursor
        return cast(Cursor, cursor)


class ManualCommitConnection(Connection):
    """Always inside a transaction, which it steers with statements.

    The driver's own commit forgets its transaction when it fails, and from then on the connection
    can neither roll back nor run anything. A conflict must leave it fit to try again.
    """

    __module__ = dbapi.__name__

    def begin(self) -> None:
        self._run("BEGIN")

    def commit(self) -> None:
        self._end("COMMIT")

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def _end(self, statement: str) -> None:
        try:
            self._run(statement)
        finally:
            self.begin()

    def _run(self, statement: str) -> None:
        with self.cursor() as cursor:
            cursor.executescript(statement)
