"""The stock ADBC driver's connection and cursor, with a detour and a dead end taken out."""

from typing import Any, Self, cast

from adbc_driver_manager import dbapi


class Cursor(dbapi.Cursor):
    # Polars knows a driver by the module of its classes.
    __module__ = dbapi.__name__
    _has_ingested = False

    def adbc_ingest(self, *arguments: Any, **options: Any) -> int:
        # From now on the driver would take any statement that is not prepared for an ingest.
        self._has_ingested = True
        return super().adbc_ingest(*arguments, **options)

    def execute(self, operation: bytes | str, parameters: Any = None) -> Self:
        """A statement with no parameters is not prepared, which saves two of four round trips."""
        if isinstance(operation, bytes) or parameters is not None or self._has_ingested:
            return super().execute(operation, parameters)
        self.adbc_statement.set_sql_query(operation)
        # The driver prepares whatever differs from this.
        self._last_query = operation
        try:
            return super().execute(operation)
        finally:
            self._last_query = None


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
