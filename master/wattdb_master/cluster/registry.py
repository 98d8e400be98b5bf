"""What the master remembers of its nodes, so that after a restart it can still wake them."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from wattdb_common.config import Role, Sleep
from wattdb_common.directories import read_record, write_record
from wattdb_common.profiles import Profile
from wattdb_master.energy.messages import Pin

_FORMAT = 1


@dataclass(frozen=True)
class NodeRecord:
    name: str
    role: Role
    disk_id: str
    wake_address: str
    mac: str
    profile: Profile | None
    """None for the master's."""
    threads: int
    cores: float
    memory_bytes: int
    disk_bytes: int
    disk_free_bytes: int
    spinning_disk: bool
    link_bytes_per_s: float
    pin: Pin
    sleep: Sleep = "freeze"
    halting_at: str = ""
    """Its address, from when it agrees to halt until its power is cut or it runs again."""
    wake_failed: bool = False
    """It once slept through the wake signal, and so is not put to sleep again."""


def record_from(node: dict[str, Any]) -> NodeRecord:
    values: dict[str, Any] = node | {"profile": node["profile"] and Profile(**node["profile"])}
    return NodeRecord(**values)


class Registry:
    """Not thread-safe. Each change is on disk before it takes effect."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "cluster.json"
        stored = read_record(self._path, _FORMAT) or {
            "cluster_id": os.urandom(8).hex(),
            "generation": 0,
            "nodes": [],
            "removed": {},
        }
        self.cluster_id: str = stored["cluster_id"]
        self.former_ids: list[str] = stored.get("former_ids", [])
        """What this master called its cluster before it took over another."""
        self.removed: dict[str, str] = stored["removed"]
        """The names of removed nodes, by the id of the disk that may not come back."""
        self.nodes = {node["name"]: record_from(node) for node in stored["nodes"]}
        self._generation: int = stored["generation"]

    def next_first_epoch(self) -> int:
        """Higher than any epoch that an earlier governor of this cluster has used."""
        self._generation += 1
        self._save(self.nodes, self.removed)
        return self._generation << 32

    def adopt(self, cluster_id: str) -> None:
        if cluster_id not in ("", self.cluster_id, *self.former_ids):
            self.former_ids.append(self.cluster_id)
            self.cluster_id = cluster_id
            self._save(self.nodes, self.removed)

    def put(self, *records: NodeRecord) -> None:
        nodes = self.nodes | {record.name: record for record in records}
        if nodes != self.nodes:
            self._save(nodes, self.removed)

    def remove(self, name: str) -> None:
        nodes = dict(self.nodes)
        self._save(nodes, self.removed | {nodes.pop(name).disk_id: name})

    def forget(self, name: str) -> None:
        """Unlike a removed node, this one may join again."""
        if name in self.nodes:
            self._save({key: node for key, node in self.nodes.items() if key != name}, self.removed)

    def _save(self, nodes: dict[str, NodeRecord], removed: dict[str, str]) -> None:
        record = {
            "cluster_id": self.cluster_id,
            "former_ids": self.former_ids,
            "generation": self._generation,
            "nodes": [asdict(node) for node in nodes.values()],
            "removed": removed,
        }
        write_record(self._path, _FORMAT, record)
        self.nodes, self.removed = nodes, removed
