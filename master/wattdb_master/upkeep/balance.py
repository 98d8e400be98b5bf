"""Bringing each segment's copies to where its placement wants them.

Every step is a commit or one whole copy, so it can be interrupted anywhere and taken up again.
"""

import math
from typing import TYPE_CHECKING

from wattdb_common.cancellation import Cancellation
from wattdb_master.catalog.contents import Segment
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.store.placement import Placement

if TYPE_CHECKING:
    from wattdb_master.store.store import Store

# A node's share shrinks when it would fill more of the disk than the first, and grows again
# only when the larger share would stay under the second.
DISK_FULL_SHARE = 0.8
_ROOMY = 0.5


class Balance:
    def __init__(self, store: Store, cancellation: Cancellation) -> None:
        self._store = store
        self._cancellation = cancellation

    def wanted(self, segment: Segment, placement: Placement) -> frozenset[str]:
        """As its placement says, with a stand-in for each node that is lost."""
        store = self._store
        wanted, trusted = placement.wanted(segment), store.nodes.trusted()
        holders, down = store.holders(segment), store.nodes.down()
        others = sorted(trusted - wanted, key=lambda n: (n not in holders, n in down, n))
        return (wanted & trusted).union(others[: len(wanted - trusted)])

    def fill(self, segment: Segment, placement: Placement, target: str, *, insist: bool) -> None:
        """Give a node its copy. Nodes are woken only for a move that would otherwise not end."""
        store = self._store
        listing = store.roster.listings.get(target)
        wake = (
            insist
            or not (listing and listing.filled)
            or target not in placement.wanted(segment)
            or bool(store.holders(segment) - self.wanted(segment, placement))
        )
        if store.replication.has_spare(segment) and len(store.holders(segment)) < 2:
            # A node that is awake stays so until it has relieved the master's disk.
            wake |= target in store.nodes.awake() or store.replication.spare_room_bytes() < 0
        if wake or target in store.nodes.awake():
            with store.nodes.hold([[target]], self._cancellation, wake=wake):
                store.replication.copy(segment, target, self._cancellation, wake=wake)

    def lacking(self, segment: Segment, placement: Placement) -> list[str]:
        """The nodes that want it and could get it."""
        if not self.is_readable(segment):
            return []
        store = self._store
        return sorted(self.wanted(segment, placement) - store.holders(segment) - store.nodes.down())

    def is_readable(self, segment: Segment) -> bool:
        store = self._store
        return bool(store.holders(segment) - store.nodes.down()) or store.replication.has_spare(
            segment
        )

    def settle(self, segment: Segment, placement: Placement) -> None:
        """Make it safe if it is not, and give up the copies that it no longer needs."""
        store, replication = self._store, self._store.replication
        if replication.machines_with(segment) < placement.safe_copies and self.is_readable(segment):
            replication.secure(segment, placement, self._cancellation, wake=True)
        wanted, holders = self.wanted(segment, placement), store.holders(segment)
        serving = holders & store.nodes.trusted() - store.nodes.down()
        if len(wanted) >= placement.safe_copies and wanted <= serving:
            for name in serving - wanted:
                self._retire(name, segment)
        if replication.has_spare(segment) and len(serving) >= placement.safe_copies:
            store.copies.remove_spare(segment.id)

    def fit_to_disks(self, snapshot: Snapshot) -> bool:
        """Narrow the share of a node whose disk is filling up, or widen it. True if any changed."""
        store = self._store
        segments = [
            segment
            for table in snapshot.definitions.tables.values()
            if table.layout.copies != 1
            for segment in snapshot.contents_of(table).segments
        ]
        data_bytes = sum(segment.bytes for segment in segments)
        nodes, widths = store.nodes.all(), store.roster.widths()
        for name, width in widths.items():
            held_bytes = sum(each.bytes for each in segments if name in store.holders(each))
            share = data_bytes / max(held_bytes + nodes[name].disk_free_bytes, 1)
            fitting = max(math.ceil(share / DISK_FULL_SHARE), min(width, math.ceil(share / _ROOMY)))
            if (fitting := max(1, min(fitting, len(nodes)))) != width:
                store.roster.update(name, width=fitting)
        return store.roster.widths() != widths

    def _retire(self, name: str, segment: Segment) -> None:
        """The file stays until the queries that may have been told of it have ended."""
        store = self._store
        with store.commits.lock:
            store.copies.forget(name, [segment.id])
            store.copies.retired[name, segment.id] = store.versions.latest.version
            store.versions.publish(store.versions.latest, {})
