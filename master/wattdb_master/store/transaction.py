"""A transaction: a snapshot, and the changes to it that nobody else sees until they commit."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import LimitError
from wattdb_common.units import format_size
from wattdb_master.catalog.contents import Change, Entry, joined
from wattdb_master.catalog.definitions import Table
from wattdb_master.catalog.snapshot import Definitions, Snapshot
from wattdb_master.execution.statement import Statement
from wattdb_master.store.appends import Append
from wattdb_master.store.conflicts import Proposal
from wattdb_master.store.versions import Commit

if TYPE_CHECKING:
    from wattdb_master.store.store import Store

_OWN_ENTRIES_MAX = 32
# It travels with each query until compaction has dropped the rows.
_DELETE_VECTOR_BYTES_MAX = 128_000_000


class Transaction:
    """For one thread at a time. One that is dropped without a commit is rolled back."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._base, self._since = store.versions.head
        self.snapshot = self._base
        self._checks: list[Callable[[Snapshot], None]] = []

    def define(self, definitions: Definitions) -> None:
        self.snapshot = self._store.versions.track(self.snapshot.changed(definitions, {}))

    def append(
        self, table: Table, batches: Iterator[pa.RecordBatch], statement: Statement
    ) -> range:
        """Batches have the table's columns, by their stored names. Returns the rows' ids."""
        lease = self._store.versions.lease()
        append = Append(self._store, table, self.snapshot.contents_of(table), statement, lease)
        change, row_ids = append.run(iter(batches))
        if row_ids:
            self._apply(table, change)
        return row_ids

    def delete(self, table: Table, row_ids: Iterable[pa.RecordBatch]) -> int:
        """The ids are of live rows, and may repeat. Returns the number of rows."""
        vectors = self._store.vectors
        vector = vectors.of_rows(iter(row_ids))
        if not vector.num_rows:
            return 0
        earlier = self.snapshot.contents_of(table).deletes
        if vector.nbytes + sum(each.table.nbytes for each in earlier) > _DELETE_VECTOR_BYTES_MAX:
            raise LimitError(
                f"the list of deleted rows of {table.label} would pass "
                f"{format_size(_DELETE_VECTOR_BYTES_MAX)}: change fewer rows at a time"
            )
        self._apply(table, Change(deletes=(Entry.of(vector),)))
        return vectors.count(vector)

    def truncate(self, table: Table) -> None:
        self._apply(table, Change(removed=self.snapshot.contents_of(table).ids))

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Undoes the block's changes if it raises."""
        snapshot, checks = self.snapshot, len(self._checks)
        try:
            yield
        except BaseException:
            self.snapshot = snapshot
            del self._checks[checks:]
            raise

    def before_commit(self, check: Callable[[Snapshot], None]) -> None:
        """`check` gets the snapshot that the commit would make, and raises to stop it.

        It is called only if others have meanwhile added rows to a table that this transaction
        added to or redefined. Their commits to those tables wait while it runs.
        """
        self._checks.append(check)

    def commit(self, cancellation: Cancellation) -> None:
        """Whether it succeeds or raises, the transaction is over."""
        try:
            if self.snapshot is not self._base:
                proposal = Proposal(self._base, self._since, self.snapshot)
                self._store.commit(proposal, self._checks, cancellation)
        finally:
            self.rollback()

    def rollback(self) -> None:
        self.snapshot = self._base = Snapshot()
        self._since, self._checks = Commit(), []

    def _apply(self, table: Table, change: Change) -> None:
        snapshot = self.snapshot.changed(self.snapshot.definitions, {table.id: change})
        own = Change.between(self._base.contents_of(table), snapshot.contents_of(table))
        if len(own.deltas) + len(own.deletes) > _OWN_ENTRIES_MAX:
            merged = Change(
                deltas=tuple(Entry.of(each.table) for each in joined(own.deltas)),
                deletes=tuple(Entry.of(each.table) for each in joined(own.deletes)),
                removed=frozenset(entry.id for entry in own.deltas + own.deletes),
            )
            snapshot = snapshot.changed(snapshot.definitions, {table.id: merged})
        self.snapshot = self._store.versions.track(snapshot)
