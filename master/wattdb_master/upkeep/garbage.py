"""Removing the files that no snapshot needs, from nodes that are awake anyway."""

import gc
import math
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import LimitError
from wattdb_common.proto.storage_pb2 import Removal

if TYPE_CHECKING:
    from wattdb_master.store.store import Store

_STRAGGLING_S = 1.0


class Stragglers:
    """Frees snapshots that only a cycle of references holds, as a failed statement can leave.

    Python looks for cycles only as it allocates, which an idle master does not.
    """

    def __init__(self) -> None:
        self._oldest = -1
        self._since_s = self._due_s = 0.0

    def look(self, store: Store) -> float:
        """Returns when to look again, which is ever more seldom while the same one remains."""
        now, oldest = time.monotonic(), _oldest_keeping_files(store)
        if oldest is None:
            return math.inf
        if oldest != self._oldest:
            self._oldest, self._since_s, self._due_s = oldest, now, now + _STRAGGLING_S
        elif now >= self._due_s:
            gc.collect()
            self._due_s = now + 3 * (now - self._since_s)
        return self._due_s


def _oldest_keeping_files(store: Store) -> int | None:
    snapshots, kept = store.versions.in_use()
    current = {s.id for each in store.versions.latest.contents.values() for s in each.segments}
    if kept <= current and not store.copies.retired:
        return None
    return min(snapshot.version for snapshot in snapshots)


def collect_on_master(store: Store) -> None:
    spares = set(store.copies.spare_bytes.copy())
    kept = store.versions.in_use()[1]
    for segment in spares - kept:
        store.copies.remove_spare(segment)
    with store.samples_lock:
        snapshots = store.versions.in_use()[0]
        store.samples.keep_only({key for each in snapshots for key in each.definitions.tables})


def collect_on_node(store: Store, name: str, cancellation: Cancellation) -> None:
    """Its catalog is brought up to date on the way."""
    copies, journal = store.copies, store.journal
    if journal.version_on(name) == journal.version and not _garbage(store, name):
        return
    with store.nodes.hold([[name]], cancellation, wake=False), copies.node_locks[name]:
        garbage, version = _garbage(store, name), journal.version
        with suppress(LimitError):
            journal.sync(name)
        # Or a master that took over could find only catalogs that name these segments.
        if garbage and journal.replicated_version >= version:
            removal = Removal(writer=journal.writer, segments=garbage)
            store.nodes.call(name, "Remove", removal, cancellation)
            copies.forget(name, garbage)
            for segment in garbage:
                copies.retired.pop((name, segment), None)


def _garbage(store: Store, name: str) -> set[str]:
    # In this order, for a segment is leased before any node holds it.
    held, retired = store.copies.on(name), store.copies.retired.copy()
    snapshots, kept = store.versions.in_use()
    oldest = min(snapshot.version for snapshot in snapshots)
    unread = {
        each for (node, each), version in retired.items() if node == name and version < oldest
    }
    return (held - kept) | unread
