"""The catalog on disk: versioned records in SQLite, on the master and on every storage node."""

import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wattdb_common.errors import CancelledError, LimitError, UnsupportedError, WattError
from wattdb_common.proto.storage_pb2 import CatalogChange

FORMAT_VERSION = 1
"""Of the records, and of the segments that they name."""
FOUNDED_KEY = "founded"
"""Present from the first commit on. Until then a catalog holds nothing worth keeping."""

_MESSAGE_BYTES = 2**20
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

    def start_afresh(self, lineage: str, term: int) -> None:
        with self._transaction() as sqlite:
            sqlite.execute("DELETE FROM records")
            sqlite.execute("UPDATE head SET lineage = ?, term = ?, version = 0", (lineage, term))
        self.lineage, self.term, self.version = lineage, term, 0

    def set_term(self, term: int) -> None:
        with self._transaction() as sqlite:
            sqlite.execute("UPDATE head SET term = ?", (term,))
        self.term = term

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
        with self._transaction() as sqlite:
            return sqlite.execute(
                "SELECT key, value FROM records WHERE version > ?", (after_version,)
            ).fetchall()

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Those of them that exist."""
        query = "SELECT key, value FROM records WHERE key = ?"
        with self._transaction() as sqlite:
            return dict(row for key in keys for row in sqlite.execute(query, (key,)))

    def keys(self) -> list[str]:
        with self._transaction() as sqlite:
            return [key for (key,) in sqlite.execute("SELECT key FROM records")]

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


def catalog_messages(
    records: Iterable[tuple[str, bytes]], last: CatalogChange
) -> Iterator[CatalogChange]:
    """The records in messages of a modest size. `last` has the version, which marks the end."""
    message, size_bytes = CatalogChange(), 0
    for key, value in records:
        if size_bytes > _MESSAGE_BYTES:
            yield message
            message, size_bytes = CatalogChange(), 0
        message.records.add(key=key, value=value)
        size_bytes += len(value)
    message.MergeFrom(last)
    yield message


def joined(messages: Iterable[CatalogChange]) -> CatalogChange:
    whole = CatalogChange()
    for message in messages:
        whole.MergeFrom(message)
    if not whole.version:
        raise CancelledError("the catalog was cut short on its way")
    return whole
