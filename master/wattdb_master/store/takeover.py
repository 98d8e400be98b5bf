"""A master with a new or copied directory takes the catalog from the storage nodes.

A commit may lie on one node alone, so it must claim every node that the newest catalog lists.
Each claim also shuts out the master before it, which therefore cannot commit afterwards.
"""

import logging
import platform
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wattdb_common.cancellation import Cancellation
from wattdb_common.directories import read_record, write_record
from wattdb_common.errors import ForbiddenError, UnavailableError, WattError
from wattdb_common.proto.storage_pb2 import Done, Inventory, Writer
from wattdb_common.record_store import joined
from wattdb_master.store.journal import Journal
from wattdb_master.store.nodes import StorageNodes
from wattdb_master.store.roster import listings_in

log = logging.getLogger(__name__)

_FORMAT = 1
_PATIENCE_S = 3.0
# Each takeover leaps ahead, so that its catalog outranks any left over from an earlier master.
_VERSIONS_PER_TERM = 2**40


class Takeover:
    def __init__(
        self,
        directory: Path,
        journal: Journal,
        nodes: StorageNodes,
        load: Callable[[], None],
        on_done: Callable[[], None],
    ) -> None:
        self._load = load
        self._journal = journal
        self._nodes = nodes
        self._on_done = on_done
        self._home_path = directory / "home.json"
        self._home = {
            "host": platform.node(),
            "inode": (directory / "catalog.sqlite").stat().st_ino,
        }
        self._lock = threading.RLock()
        self._done = threading.Event()
        self._heard: dict[str, Inventory] = {}
        self._sought: set[str] = set()
        self._term = 0
        self._newest: tuple[int, dict[str, bytes]] = (0, {})
        if (journal.local.term, journal.version) == (1, 0):
            write_record(self._home_path, _FORMAT, self._home)
        if journal.local.term and read_record(self._home_path, _FORMAT) == self._home:
            self._done.set()
        else:
            self._begin()

    @property
    def under_way(self) -> bool:
        return not self._done.is_set()

    def wait(self) -> None:
        if self.under_way:
            self._seek()
            self._done.wait(_PATIENCE_S)
        self.check()

    def check(self) -> None:
        """Raises unless this master's catalog is the cluster's."""
        if self._journal.deposed:
            raise ForbiddenError(str(self._journal.deposed))
        if self.under_way:
            names = ", ".join(self._missing()) or "a storage node"
            raise UnavailableError(
                f"this master is taking over the cluster, and must first hear from {names}, "
                "which may hold the last commits"
            )

    def claim(self, name: str) -> Inventory:
        """Make a running node obey this master. Raises if it will not."""
        journal = self._journal
        with self._lock:
            if not self.under_way:
                inventory = journal.claim(name, journal.writer, insist=journal.founded)
                with journal.lock:
                    if journal.founded or inventory.writer.lineage == journal.local.lineage:
                        journal.follow(name, inventory)
                        return inventory
                    # With term 0, it goes on taking over after a restart.
                    journal.local.start_afresh(inventory.writer.lineage, 0)
                    self._begin()
            return self._hear(name)

    def _seek(self) -> None:
        """Wake the nodes that have not been heard."""
        with self._lock:
            if self.under_way:
                listings = listings_in(self._newest[1].items())
                self._nodes.cluster.recall_nodes([each.record for each in listings.values()])
                for name in set(self._missing()) - self._sought:
                    self._sought.add(name)
                    threading.Thread(target=self._ask, args=[name], daemon=True).start()

    def _begin(self) -> None:
        log.info("taking over the cluster: the catalog is gathered from the storage nodes")
        self._done.clear()
        self._newest = self._journal.version, dict(self._journal.local.records())
        self._term = max(self._journal.local.term + 1, time.time_ns())

    def _hear(self, name: str) -> Inventory:
        journal = self._journal
        while True:
            writer = Writer(lineage=journal.local.lineage, term=self._term)
            inventory = journal.claim(name, writer, insist=True)
            if inventory.writer.lineage != writer.lineage:
                raise ForbiddenError(f"{name} holds the data of another cluster")
            if inventory.writer.term == writer.term:
                break
            # The nodes that were claimed with a lower term must be claimed again.
            self._term = inventory.writer.term + time.time_ns() % 2**32 + 1
            self._heard.clear()
        if inventory.version > self._newest[0]:
            with self._nodes.calling(name) as stub:
                catalog = joined(stub.ReadCatalog(Done()))
            self._newest = catalog.version, {each.key: each.value for each in catalog.records}
        self._heard[name] = inventory
        self._seek()
        if self._newest[0] and not self._missing():
            self._finish()
        return inventory

    def _missing(self) -> list[str]:
        listings = listings_in(self._newest[1].items())
        return [name for name, each in listings.items() if each.stores and name not in self._heard]

    def _ask(self, name: str) -> None:
        # If this fails, the node is heard when it next comes into service.
        with suppress(WattError), self._nodes.hold([[name]], Cancellation(), wake=True), self._lock:
            if self.under_way and name not in self._heard:
                self._hear(name)
        self._sought.discard(name)

    def _finish(self) -> None:
        version, records = self._newest
        version = (version // _VERSIONS_PER_TERM + 1) * _VERSIONS_PER_TERM
        self._journal.replace_all(self._term, version, records)
        for name, inventory in self._heard.items():
            self._journal.follow(name, inventory)
        write_record(self._home_path, _FORMAT, self._home)
        self._load()
        self._done.set()
        self._newest = 0, {}
        self._on_done()
        log.info("the cluster has been taken over")
