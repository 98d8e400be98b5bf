"""The stock ADBC driver's connection and cursor, with their detours and a dead end taken out."""

from typing import Any, Self, cast

import pyarrow as pa
from adbc_driver_flightsql import StatementOptions
from adbc_driver_manager import ArrowArrayStreamHandle, dbapi

from wattdb_common import inline_results

_INLINE_OPTION = StatementOptions.RPC_CALL_HEADER_PREFIX.value + inline_results.HEADER


class Cursor(dbapi.Cursor):
    # Polars knows a driver by the module of its classes.
    __module__ = dbapi.__name__
    _has_ingested = False

    def adbc_ingest(self, *arguments: Any, **options: Any) -> int:
        # From now on the driver would take any statement that is not prepared for an ingest.
        self._has_ingested = True
        return super().adbc_ingest(*arguments, **options)

    def execute(self, operation: bytes | str, parameters: Any = None) -> Self:
        """A small statement takes one round trip, where the driver alone takes four."""
        unprepared = isinstance(operation, str) and parameters is None and not self._has_ingested
        if unprepared:
            self.adbc_statement.set_sql_query(cast(str, operation))
            # The driver prepares whatever differs from this.
            self._last_query = operation
        # Only for this call: the driver's other ways to run a statement would miss the rows.
        self.adbc_statement.set_options(**{_INLINE_OPTION: "true"})
        try:
            super().execute(operation, parameters)
        finally:
            self.adbc_statement.set_options(**{_INLINE_OPTION: ""})
            if unprepared:
                self._last_query = None
        self._take_inline_rows()
        return self

    def _take_inline_rows(self) -> None:
        results: Any = self._results
        if rows := (pa.schema(results._handle).metadata or {}).get(inline_results.ROWS_KEY):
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
