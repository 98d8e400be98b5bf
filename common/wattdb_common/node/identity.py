"""Which cluster a node's data directory belongs to."""

import os
from pathlib import Path

from wattdb_common.config import NodeConfig
from wattdb_common.directories import read_record, write_record
from wattdb_common.errors import InvalidError

_FORMAT = 1


class Identity:
    def __init__(self, config: NodeConfig) -> None:
        self._path: Path = config.data_dir / "node.json"
        self._owner = f"{config.role} node {config.name}"
        stored = read_record(self._path, _FORMAT)
        if stored and stored["owner"] != self._owner:
            raise InvalidError(f"{config.data_dir} belongs to {stored['owner']}")
        self.disk_id: str = stored["disk_id"] if stored else os.urandom(8).hex()
        self.cluster_id: str = stored["cluster_id"] if stored else ""
        if not stored:
            self._save()

    def join(self, cluster_id: str) -> None:
        if cluster_id != self.cluster_id:
            self.cluster_id = cluster_id
            self._save()

    def _save(self) -> None:
        record = {"owner": self._owner, "disk_id": self.disk_id, "cluster_id": self.cluster_id}
        write_record(self._path, _FORMAT, record)
