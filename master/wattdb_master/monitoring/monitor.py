"""Watches the cluster and its statements, from the master's own records. It wakes no node."""

import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
from prometheus_client import CollectorRegistry, Metric, ProcessCollector, disable_created_metrics

from wattdb_common.errors import WattError
from wattdb_master.monitoring.ledger import Ledger
from wattdb_master.monitoring.metrics import node_metrics, queue_metric
from wattdb_master.monitoring.statements import StatementTotals, log_statement
from wattdb_master.monitoring.timeline import SAMPLE_S, Sample, Timeline

if TYPE_CHECKING:
    from wattdb_master.cluster.cluster import Cluster
    from wattdb_master.database import Database
    from wattdb_master.execution.statement import Statement

_log = logging.getLogger(__name__)

_SAVE_S = 60


class Monitor:
    def __init__(self, data_dir: Path, cluster: Cluster, database: Database) -> None:
        self.ledger = Ledger(data_dir)
        self.timeline = Timeline()
        self.metrics = CollectorRegistry()
        self._cluster = cluster
        self._history = database.history
        self._statements = StatementTotals(self.metrics)
        disable_created_metrics()
        ProcessCollector(registry=self.metrics)
        self.metrics.register(self)

        cluster.carry_over = self.ledger.carry_over
        database.history.on_end.append(self._note_end)
        database.system_tables["energy"] = self._energy_table
        self._closed = threading.Event()
        self._sampler = threading.Thread(target=self._keep_sampling, name="monitor", daemon=True)
        self._sampler.start()

    def close(self) -> None:
        self._closed.set()
        self._sampler.join()
        self._cluster.node_rows()
        self._save()

    def collect(self) -> Iterator[Metric]:
        nodes = self._cluster.node_rows()
        # Prometheus would take a total that fell back after a crash for all of it spent again.
        self._save()
        yield from node_metrics(nodes)
        yield queue_metric([statement.state for statement in self._history.recent()])

    def _note_end(self, statement: Statement) -> None:
        self.ledger.add_query(statement.joules)
        self._statements.add(statement)
        log_statement(statement)

    def _energy_table(self) -> pa.Table:
        self._cluster.node_rows()
        return self.ledger.table()

    def _keep_sampling(self) -> None:
        saved_at = time.monotonic()
        while not self._closed.is_set():
            nodes = [row for row in self._cluster.node_rows() if row["role"] != "master"]
            sample = Sample(
                clock_s=time.monotonic(),
                joules=self.ledger.total("joules"),
                saved_joules=self.ledger.saved_joules(),
                busy_node_s=sum(node["cpu_s"] / node["cores"] for node in nodes),
                statements=self._statements.count,
            )
            self.timeline.add(sample)
            if sample.clock_s - saved_at >= _SAVE_S:
                saved_at = sample.clock_s
                self._save()
            self._closed.wait(SAMPLE_S)

    def _save(self) -> None:
        try:
            self.ledger.save()
        except WattError as error:
            _log.warning("the energy totals were not stored: %s", error)
