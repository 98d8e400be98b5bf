"""Removing the files that no snapshot needs, from nodes that are awake anyway."""

from contextlib import suppress
from typing import TYPE_CHECKING

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import LimitError
from wattdb_common.proto.storage_pb2 import Removal

if TYPE_CHECKING:
    from wattdb_master.store.store import Store


def collect_on_master(store: "Store") -> None:
    spares = set(store.copies.spare_bytes.copy())
    kept = store.versions.in_use()[1]
    for segment in spares - kept:
        store.copies.remove_spare(segment)
    with store.samples_lock:
        snapshots = store.versions.in_use()[0]
        store.samples.keep_only({key for each in snapshots for key in each.definitions.tables})


def collect_on_node(store: "Store", name: str, cancellation: Cancellation) -> None:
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


def _garbage(store: "Store", name: str) -> set[str]:
    # In this order, for a segment is leased before any node holds it.
    held, retired = store.copies.on(name), store.copies.retired.copy()
    snapshots, kept = store.versions.in_use()
    oldest = min(snapshot.version for snapshot in snapshots)
    unread = {
        each for (node, each), version in retired.items() if node == name and version < oldest
    }
    return (held - kept) | unread
