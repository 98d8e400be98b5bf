"""The connection of `connect(autocommit=False)`."""

from adbc_driver_manager import dbapi


class ManualCommitConnection(dbapi.Connection):
    """Always inside a transaction, which it steers with statements.

    The driver's own commit forgets its transaction when it fails, and from then on the connection
    can neither roll back nor run anything. A conflict must leave it fit to try again.
    """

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
