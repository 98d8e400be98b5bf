"""The latest snapshot, the older ones that are still read, and the commits between them."""

import threading
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from wattdb_master.catalog.contents import Change
from wattdb_master.catalog.snapshot import Snapshot


@dataclass(eq=False)
class Commit:
    """A link in a chain. Only open transactions refer to old links, so the rest are freed."""

    changes: Mapping[str, Change] = field(default_factory=dict)
    next: Commit | None = None


@dataclass(eq=False)
class Lease:
    """While it is referred to, these segments are kept, though no snapshot may name them yet."""

    segments: set[str] = field(default_factory=set)


class Versions:
    def __init__(self, snapshot: Snapshot) -> None:
        self.on_release: Callable[[], None] = lambda: None
        """Called when a snapshot or lease is freed: on any thread, and under any lock."""
        self._lock = threading.Lock()
        self._in_use: weakref.WeakSet[Snapshot | Lease] = weakref.WeakSet()
        self.head = Snapshot(), Commit()
        self.load(snapshot)

    def load(self, snapshot: Snapshot) -> None:
        """Go on from a snapshot that was read from disk."""
        self._next_row_ids = {key: each.unused_row_id for key, each in snapshot.contents.items()}
        self.publish(snapshot, {})

    @property
    def latest(self) -> Snapshot:
        return self.head[0]

    def track(self, snapshot: Snapshot) -> Snapshot:
        self._watch(snapshot)
        return snapshot

    def lease(self) -> Lease:
        lease = Lease()
        self._watch(lease)
        return lease

    def publish(self, snapshot: Snapshot, changes: Mapping[str, Change]) -> None:
        """One caller at a time."""
        latest, last = self.head
        last.next = Commit({key: each for key, each in changes.items() if not each.keeps_rows})
        self.head = self.track(replace(snapshot, version=latest.version + 1)), last.next

    def in_use(self) -> tuple[list[Snapshot], set[str]]:
        """The snapshots that something refers to, and the ids of all segments to keep."""
        with self._lock:
            users = list(self._in_use)
        snapshots = [each for each in users if isinstance(each, Snapshot)]
        kept = {name for each in users if isinstance(each, Lease) for name in each.segments.copy()}
        distinct = {id(c): c for snapshot in snapshots for c in snapshot.contents.values()}
        kept.update(segment.id for contents in distinct.values() for segment in contents.segments)
        return snapshots, kept

    def take_row_ids(self, table_id: str, count: int) -> range:
        with self._lock:
            first = self._next_row_ids.get(table_id, 0)
            self._next_row_ids[table_id] = first + count
        return range(first, first + count)

    def _watch(self, user: Snapshot | Lease) -> None:
        with self._lock:
            self._in_use.add(user)
        weakref.finalize(user, lambda: self.on_release()).atexit = False
