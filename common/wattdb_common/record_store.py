"""The catalog on disk: versioned records in SQLite, on the master and on every storage node."""

import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wattdb_common.errors import LimitError, UnsupportedError, WattError

FORMAT_VERSION = 1
"""Of the records, and of the segments that they name."""

_SCHEMA = f"""
    BEGIN;
    CREATE TABLE records (key TEXT PRIMARY KEY, version INTEGER NOT NULL, value BLOB NOT NULL);
    CREATE INDEX records_by_version ON records (version);
    CREATE TABLE head (lineage TEXT NOT NULL, term INTEGER NOT NULL, version INTEGER NOT NULL);
    INSERT INTO head VALUES ('', 0, 0);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class RecordStore:
    """Every change is synced before it returns.

    `lineage` names the database that the records belong to, and `term` its latest master.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._sqlite = sqlite3.connect(path, check_same_thread=False)
        with self._transaction() as sqlite:
            (found,) = sqlite.execute("PRAGMA user_version").fetchone()
            if found > FORMAT_VERSION:
                raise UnsupportedError(
                    f"{path} has format version {found}, and this WattDB reads up to "
                    f"{FORMAT_VERSION}: upgrade it"
                )
            sqlite.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA journal_size_limit = 4000000;" + ("" if found else _SCHEMA)
            )
            head = sqlite.execute("SELECT lineage, term, version FROM head").fetchone()
        self.lineage: str = head[0]
        self.term: int = head[1]
        self.version: int = head[2]

    def set_writer(self, lineage: str, term: int) -> None:
        with self._transaction() as sqlite:
            sqlite.execute("UPDATE head SET lineage = ?, term = ?", (lineage, term))
        self.lineage, self.term = lineage, term

    def write(
        self,
        version: int,
        records: Iterable[tuple[str, bytes]],
        removed: Iterable[str] = (),
        kept: Collection[str] | None = None,
    ) -> None:
        """Apply all of it or none. With `kept`, every other key is removed."""
        with self._lock:
            with self._transaction() as sqlite:
                if kept is not None:
                    removed = set(self.keys()).difference(kept)
                sqlite.executemany("DELETE FROM records WHERE key = ?", ((key,) for key in removed))
                sqlite.executemany(
                    "REPLACE INTO records VALUES (?, ?, ?)",
                    ((key, version, value) for key, value in records),
                )
                sqlite.execute("UPDATE head SET version = ?", (version,))
            self.version = version

    def records(self, after_version: int = 0) -> list[tuple[str, bytes]]:
        with self._lock:
            return self._sqlite.execute(
                "SELECT key, value FROM records WHERE version > ?", (after_version,)
            ).fetchall()

    def keys(self) -> list[str]:
        with self._lock:
            return [key for (key,) in self._sqlite.execute("SELECT key FROM records")]

    def close(self) -> None:
        with self._lock:
            self._sqlite.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._sqlite:
                yield self._sqlite
        except sqlite3.DatabaseError as error:
            if "full" in str(error):
                raise LimitError("the disk is full") from None
            raise WattError(f"the catalog in {self._path} failed: {error}") from None
