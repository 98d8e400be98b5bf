"""The database on a cluster: what is stored, what reads it, and what writes it."""

import gc
from collections.abc import Callable

import pyarrow as pa

from wattdb_common.allocator import tune_allocator
from wattdb_common.config import MasterConfig
from wattdb_common.engine.duck import machine_settings
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.execution.history import History
from wattdb_master.execution.queries import Queries
from wattdb_master.session import Session
from wattdb_master.settings import Settings
from wattdb_master.store.store import Store
from wattdb_master.writes.writes import Writes


class Database:
    def __init__(self, config: MasterConfig, cluster: Cluster) -> None:
        tune_allocator(config.memory_bytes)
        self.store = Store(config, cluster)
        self.history = History(cluster.query_joules)
        self.system_tables: dict[str, Callable[[], pa.Table]] = {
            "nodes": cluster.nodes_table,
            "power_events": cluster.power_events_table,
            "queries": self.history.table,
            "definitions": self.store.definitions_table,
            "shards": self.store.shards_table,
        }
        """The tables of `sys`."""
        self.queries = Queries(config, cluster, self.store, self.system_tables)
        self.writes = Writes(self.queries, config)
        self.default_settings = Settings(engine=machine_settings())
        # What exists by now lives as long as the process, so no collection need look at it.
        gc.freeze()

    def connect(self, read_only: bool = False) -> Session:
        return Session(self, read_only=read_only)

    def close(self) -> None:
        for statement in self.history.recent():
            statement.cancellation.cancel()
        self.store.close()
        self.writes.close()
        self.queries.close()
