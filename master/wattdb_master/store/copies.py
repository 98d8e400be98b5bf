"""Where each segment lies: on which nodes, and whether the master has a spare copy."""

import logging
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from wattdb_common.errors import WattError
from wattdb_common.record_store import RecordStore
from wattdb_common.segment_files import SegmentFiles

log = logging.getLogger(__name__)

_NOBODY: frozenset[str] = frozenset()


class Copies:
    """What is stored here only speaks for sleeping nodes. One that wakes says what it has."""

    def __init__(self, directory: Path) -> None:
        self.spares = SegmentFiles(directory / "spares")
        self.spare_bytes = {
            each: self.spares.path(each).stat().st_size for each in self.spares.ids()
        }
        self.node_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        """Held while a node lists or removes its files."""
        self.retired: dict[tuple[str, str], int] = {}
        """Copies that new queries are not told of, with the last version that may read them."""
        self._lock = threading.RLock()
        self._holders: dict[str, frozenset[str]] = {}
        self._disks: dict[str, str] = {}
        self._stored = RecordStore(directory / "copies.sqlite")
        for key, disk_id in self._stored.records():
            name, segment = key.split("/")
            self._holders[segment] = self.holders(segment) | {name}
            self._disks[name] = disk_id.decode()

    def holders(self, segment: str) -> frozenset[str]:
        return self._holders.get(segment, _NOBODY)

    def on(self, name: str) -> set[str]:
        return {segment for segment, names in self._holders.copy().items() if name in names}

    def add(self, name: str, segments: Iterable[str]) -> None:
        with self._lock:
            if name not in self._disks:
                return
            new = [segment for segment in segments if name not in self.holders(segment)]
            for segment in new:
                self._holders[segment] = self.holders(segment) | {name}
                self.retired.pop((name, segment), None)
            self._note(name, new, ())

    def forget(self, name: str, segments: Iterable[str]) -> None:
        with self._lock:
            gone = [segment for segment in segments if name in self.holders(segment)]
            for segment in gone:
                if others := self._holders[segment] - {name}:
                    self._holders[segment] = others
                else:
                    del self._holders[segment]
            self._note(name, (), gone)

    def keep_disks(self, disks: Mapping[str, str]) -> None:
        """Forget what lay on any other disk than these, which are given by their nodes' names."""
        with self._lock:
            for name, disk_id in self._disks.items():
                if disks.get(name) != disk_id:
                    self.forget(name, self.on(name))
            self._disks = dict(disks)
            self.retired = {key: each for key, each in self.retired.items() if key[0] in disks}

    def add_spare(self, segment: str, checksum: int, chunks: Iterable[bytes]) -> None:
        self.spares.receive(segment, checksum, chunks)
        with self._lock:
            self.spare_bytes[segment] = self.spares.path(segment).stat().st_size

    def remove_spare(self, segment: str) -> None:
        with self._lock:
            self.spare_bytes.pop(segment, None)
            self.spares.remove(segment)

    def close(self) -> None:
        self._stored.close()

    def _note(self, name: str, added: Collection[str], gone: Collection[str]) -> None:
        if not added and not gone:
            return
        records = [(f"{name}/{segment}", self._disks[name].encode()) for segment in added]
        try:
            self._stored.write(1, records, (f"{name}/{segment}" for segment in gone))
        except WattError as error:
            # A full disk must not stop reads, nor the removal of what fills it.
            log.warning("cannot note what %s holds: %s", name, error)
