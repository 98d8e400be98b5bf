"""What the catalog says of each node, so that a new master knows whom to ask for it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from wattdb_master.store.journal import Journal
from wattdb_master.store.nodes import StorageNodes
from wattdb_master.store.records import differences

_PREFIX = "nodes/"


@dataclass(frozen=True)
class Listing:
    record: dict[str, Any]
    """As the cluster remembers it, which says how to wake it."""
    joined_version: int
    witness: bool = False
    """Its catalog alone may hold a commit, because an earlier witness knows to ask for it."""
    filled: bool = False
    """Its disk has had its share of the data once. Until then, nodes are woken to give it."""
    width: int = 1
    """The size of the smallest tier whose share of the data fits on its disk."""

    @property
    def stores(self) -> bool:
        return bool(self.record["role"] == "storage")


def listings_in(records: Iterable[tuple[str, bytes]]) -> dict[str, Listing]:
    return {
        key.removeprefix(_PREFIX): Listing(**json.loads(value))
        for key, value in records
        if key.startswith(_PREFIX)
    }


class Roster:
    def __init__(self, journal: Journal, nodes: StorageNodes) -> None:
        self._journal = journal
        self._nodes = nodes
        self.listings = listings_in(journal.local.records())

    def reload(self) -> None:
        self.listings = listings_in(self._journal.local.records())

    def widths(self) -> dict[str, int]:
        listings = self.listings
        return {n: listings[n].width if n in listings else 1 for n in self._nodes.staying()}

    def witnesses(self) -> list[str]:
        """A node that is leaving takes commits only while no other can."""
        names = [name for name, listing in self.listings.items() if listing.witness]
        return [name for name in self._nodes.staying() if name in names] or names

    def newcomers(self) -> list[str]:
        return [name for name, each in self.listings.items() if each.stores and not each.witness]

    def note_members(self) -> None:
        """List the nodes that the cluster has now."""
        with self._journal.lock:
            listings = {}
            for name, record in self._nodes.cluster.remembered_nodes().items():
                listing = self.listings.get(name) or Listing(record, self._journal.version + 1)
                filled = listing.filled and listing.record["disk_id"] == record["disk_id"]
                listings[name] = replace(listing, record=record, filled=filled)
            if not any(listing.witness for listing in listings.values()):
                first = next((name for name, each in listings.items() if each.stores), None)
                if first:
                    listings[first] = replace(listings[first], witness=True)
            self._write(listings)

    def admit_newcomers(self) -> None:
        """Those that a witness has heard of become witnesses."""
        witnesses = (name for name, listing in self.listings.items() if listing.witness)
        heard = max(map(self._journal.version_on, witnesses), default=0)
        for name in self.newcomers():
            if (listing := self.listings.get(name)) and listing.joined_version <= heard:
                self.update(name, witness=True)

    def update(self, name: str, **changes: Any) -> None:
        with self._journal.lock:
            if name in self.listings:
                self._write(self.listings | {name: replace(self.listings[name], **changes)})

    def _write(self, listings: Mapping[str, Listing]) -> None:
        if changed := differences(self.listings, listings):
            self._journal.write(
                {
                    _PREFIX + name: json.dumps(asdict(listing)).encode() if listing else None
                    for name, listing in changed.items()
                }
            )
            self.listings = dict(listings)
