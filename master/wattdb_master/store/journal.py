"""The catalog's records, on the master's disk and on the storage nodes'."""

import os
import threading
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

from wattdb_common.errors import ForbiddenError
from wattdb_common.proto.storage_pb2 import CatalogChange, ClaimRequest, Inventory, Writer
from wattdb_common.record_store import FOUNDED_KEY, RecordStore, catalog_messages
from wattdb_master.store.nodes import CALL_TIMEOUT_S, StorageNodes
from wattdb_master.store.records import Records


class Journal:
    """A record is written here first, so a node's catalog is always an earlier version of this."""

    def __init__(self, path: Path, nodes: StorageNodes) -> None:
        self.lock = threading.RLock()
        self.local = RecordStore(path)
        if not self.local.lineage:
            self.local.start_afresh(os.urandom(8).hex(), 1)
        self.founded = bool(self.local.get([FOUNDED_KEY]))
        self.deposed: ForbiddenError | None = None
        self._nodes = nodes
        self._synced: dict[str, int] = {}
        self._latest: tuple[int, Records] = (0, {})

    @property
    def writer(self) -> Writer:
        return Writer(lineage=self.local.lineage, term=self.local.term)

    @property
    def version(self) -> int:
        return self.local.version

    @property
    def followers(self) -> frozenset[str]:
        """The nodes that have been claimed since this master started."""
        return frozenset(self._synced.copy())

    def version_on(self, name: str) -> int:
        return self._synced.get(name, 0)

    @property
    def replicated_version(self) -> int:
        return max(self._synced.copy().values(), default=0)

    def write(self, records: Records) -> Records:
        """On the master's disk only. Returns the records that would undo it."""
        with self.lock:
            undo: Records = dict.fromkeys(records)
            undo |= self.local.get(records)
            self.local.write(self.version + 1, *_written_and_removed(records))
            self._latest = self.version, records
            self.founded |= FOUNDED_KEY in records
            return undo

    def replace_all(self, term: int, version: int, records: Mapping[str, bytes]) -> None:
        with self.lock:
            self.local.write(version, records.items(), kept=records.keys())
            self.local.set_term(term)
            self.founded = FOUNDED_KEY in records
            self._synced.clear()

    def claim(self, name: str, writer: Writer, *, insist: bool) -> Inventory:
        with self._nodes.calling(name) as stub:
            request = ClaimRequest(writer=writer, insist=insist)
            inventory: Inventory = stub.Claim(request, timeout=CALL_TIMEOUT_S)
        return inventory

    def follow(self, name: str, inventory: Inventory) -> None:
        """Go on from what a node answered to a claim, or raise if it obeys another master."""
        if inventory.writer.lineage != self.local.lineage:
            raise ForbiddenError(f"{name} holds the data of another cluster")
        if inventory.writer.term != self.local.term or inventory.version > self.version:
            raise self._depose(name)
        self._synced[name] = inventory.version

    def sync(self, name: str) -> None:
        """Bring a running node's catalog up to this one."""
        with self.lock:
            version, known = self.version, self.version_on(name)
            if known == version:
                return
            last = CatalogChange(writer=self.writer, version=version, after_version=known)
            if self._latest[0] == version == known + 1:
                records, removed = _written_and_removed(self._latest[1])
                last.removed.extend(removed)
            else:
                records = self.local.records(known)
                last.kept.extend(self.local.keys())
        messages = catalog_messages(records, last)
        first = next(messages)
        try:
            with self._nodes.calling(name) as stub:
                if first.version:
                    stub.WriteCatalogOnce(first, timeout=CALL_TIMEOUT_S)
                else:
                    stub.WriteCatalog(chain([first], messages), timeout=CALL_TIMEOUT_S)
        except ForbiddenError:
            raise self._depose(name) from None
        with self.lock:
            self._synced[name] = max(version, self.version_on(name))

    def _depose(self, name: str) -> ForbiddenError:
        self.deposed = ForbiddenError(
            f"another master has taken over {name}, so this one's catalog is out of date: "
            "stop this master, or empty its directory to have it take over in turn"
        )
        return self.deposed


def _written_and_removed(records: Records) -> tuple[list[tuple[str, bytes]], list[str]]:
    written = [(key, value) for key, value in records.items() if value is not None]
    return written, [key for key, value in records.items() if value is None]
