"""Making a change last: on the master's disk and a storage node's, or on neither."""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import ConflictError, LimitError, UnavailableError, WattError
from wattdb_common.record_store import FOUNDED_KEY
from wattdb_master.catalog.contents import Change, Entry
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.store.conflicts import Proposal
from wattdb_master.store.records import records_between

if TYPE_CHECKING:
    from wattdb_master.store.store import Store

_WAIT_S = 0.1


class Commits:
    def __init__(self, store: Store) -> None:
        self.lock = threading.Lock()
        """Held from reading the latest snapshot until its successor is published."""
        self._store = store
        self._tables: weakref.WeakValueDictionary[str, threading.Lock]
        self._tables = weakref.WeakValueDictionary()
        self._tables_lock = threading.Lock()

    def commit(
        self,
        proposal: Proposal,
        checks: Sequence[Callable[[Snapshot], None]],
        cancellation: Cancellation,
    ) -> None:
        store = self._store
        if not proposal.changes and proposal.own.definitions is proposal.base.definitions:
            return
        self._secure(proposal.own, proposal.changes, cancellation, wake=True)
        with (
            self._holding_witness(cancellation, wake=True) as witnesses,
            self._locking_tables(proposal.changes.keys() | proposal.redefined, cancellation),
        ):
            if checks and proposal.raced():
                outcome = store.versions.track(proposal.onto(store.snapshot, store.vectors)[0])
                for check in checks:
                    check(outcome)
            with locked(self.lock, cancellation):
                outcome, changes = proposal.onto(store.snapshot, store.vectors)
                self._record(outcome, changes, witnesses, cancellation, wake=True)

    def replace_parts(
        self,
        base: Snapshot,
        table_id: str,
        change: Change,
        dropped: pa.Table | None,
        cancellation: Cancellation,
        *,
        wake: bool,
    ) -> None:
        """Commit a rewrite that began with `base`, and left out the deleted rows `dropped`."""
        after = base.changed(base.definitions, {table_id: change})
        self._secure(after, {table_id: change}, cancellation, wake=wake)
        with (
            self._holding_witness(cancellation, wake=wake) as witnesses,
            locked(self.lock, cancellation),
        ):
            latest = self._store.snapshot
            contents = latest.contents.get(table_id)
            if contents is None or not change.removed <= contents.ids:
                raise ConflictError("the table was dropped or emptied while it was compacted")
            if contents.delete_vector and (dropped or len(contents.deletes) > 1):
                vector = contents.delete_vector.table
                vector = self._store.vectors.without(vector, dropped or vector.slice(0, 0))
                change = replace(
                    change,
                    deletes=(Entry.of(vector),) if vector else (),
                    removed=change.removed.union(entry.id for entry in contents.deletes),
                )
            outcome = latest.changed(latest.definitions, {table_id: change})
            self._record(outcome, {table_id: change}, witnesses, cancellation, wake=wake)

    def _secure(
        self,
        snapshot: Snapshot,
        changes: Mapping[str, Change],
        cancellation: Cancellation,
        *,
        wake: bool,
    ) -> None:
        for table_id, change in changes.items():
            table = snapshot.definitions.tables[table_id]
            for segment in change.segments:
                placement = self._store.placement(table, snapshot.contents_of(table))
                self._store.replication.secure(segment, placement, cancellation, wake=wake)

    @contextmanager
    def _holding_witness(
        self, cancellation: Cancellation, *, wake: bool, but: Iterable[str] = ()
    ) -> Iterator[Sequence[str]]:
        store = self._store
        if not store.roster.witnesses():
            store.note_members()
        witnesses = set(store.roster.witnesses()).difference(but)
        with store.nodes.hold([witnesses], cancellation, wake=wake) as awake:
            yield awake

    @contextmanager
    def _locking_tables(self, ids: Iterable[str], cancellation: Cancellation) -> Iterator[None]:
        with self._tables_lock:
            locks = [self._tables.setdefault(each, threading.Lock()) for each in sorted(ids)]
        with ExitStack() as stack:
            for lock in locks:
                stack.enter_context(locked(lock, cancellation))
            yield

    def _record(
        self,
        outcome: Snapshot,
        changes: Mapping[str, Change],
        witnesses: Sequence[str],
        cancellation: Cancellation,
        *,
        wake: bool,
    ) -> None:
        store, journal = self._store, self._store.journal
        for change in changes.values():
            if not all(map(store.replication.machines_with, change.segments)):
                raise UnavailableError("the node that held the new rows has left the cluster")
        records = records_between(store.versions.latest, outcome)
        with journal.lock:
            store.takeover.check()
            if not journal.founded:
                records[FOUNDED_KEY] = b""
            try:
                undo = journal.write(records)
            except LimitError:
                raise LimitError("the master's disk is full") from None
        try:
            self._replicate(witnesses, cancellation, wake)
        except Exception as failure:
            undo.pop(FOUNDED_KEY, None)
            try:
                journal.write(undo)
            except WattError:
                store.versions.publish(outcome, changes)
                raise WattError(f"committed, but on the master's disk alone: {failure}") from None
            raise
        store.versions.publish(outcome, changes)

    def _replicate(self, witnesses: Sequence[str], cancellation: Cancellation, wake: bool) -> None:
        """To one node. The others follow when upkeep next runs, or when they wake."""
        journal = self._store.journal
        failures: dict[str, WattError] = {}
        with ExitStack() as stack:
            while True:
                staying = set(witnesses).intersection(self._store.roster.witnesses())
                for name in sorted(staying, key=journal.version_on, reverse=True):
                    try:
                        journal.sync(name)
                        return
                    except WattError as error:
                        if journal.deposed:
                            raise
                        failures[name] = error
                try:
                    holding = self._holding_witness(cancellation, wake=wake, but=failures)
                    witnesses = stack.enter_context(holding)
                except UnavailableError:
                    if not failures:
                        raise
                    name, cause = failures.popitem()
                    raise type(cause)(
                        f"no storage node took the commit ({name}: {cause})"
                    ) from None


@contextmanager
def locked(lock: threading.Lock, cancellation: Cancellation) -> Iterator[None]:
    while not lock.acquire(timeout=_WAIT_S):
        cancellation.check()
    try:
        yield
    finally:
        lock.release()
