"""Plans and runs a SELECT, for a client or for a statement that writes."""

import shutil
from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import chain

import pyarrow as pa

from wattdb_common.config import MasterConfig
from wattdb_common.engine import batches
from wattdb_common.engine.duck import duck_errors, interruptible
from wattdb_common.engine.resources import duckdb_memory_bytes
from wattdb_common.engine.swap import Swap
from wattdb_master.cache import Cache
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.execution.outline import plan_text
from wattdb_master.execution.plain_types import plain_select, plain_sql
from wattdb_master.execution.run import QueryRun, Services
from wattdb_master.execution.statement import Statement
from wattdb_master.planner.binder import Binder, SystemTables
from wattdb_master.planner.mirror import Mirror
from wattdb_master.planner.parameters import Values
from wattdb_master.planner.pivots import with_pivot_values
from wattdb_master.planner.plan import ClusterPlan, MasterPlan, Plan
from wattdb_master.planner.template import OPERATOR_BYTES
from wattdb_master.script import Splitter
from wattdb_master.settings import Settings
from wattdb_master.store.store import Store

RESULT_BYTES_MAX = 4_000_000
"""A larger result is not cached."""

_RESULTS_BYTES_MAX = 64_000_000
_PLANS_BYTES_MAX = 32_000_000
_MASTER_BATCH_ROWS = 32_768
_MIRROR_SHARE = 0.5

Batches = Generator[pa.RecordBatch]


class Queries:
    def __init__(
        self, config: MasterConfig, cluster: Cluster, store: Store, system_tables: SystemTables
    ) -> None:
        swap = Swap(config.data_dir / "queries", shutil.disk_usage(config.data_dir).total)
        memory_bytes = int(duckdb_memory_bytes(config.memory_bytes) * _MIRROR_SHARE)
        self.mirror = Mirror(store.samples, swap.directory, memory_bytes)
        self.splitter = Splitter(self.mirror)
        self.binder = Binder(self.mirror, store.samples, system_tables)
        self.services = Services(cluster, store, self.mirror, swap)
        self._plans: Cache[Plan] = Cache(_PLANS_BYTES_MAX)
        self._results: Cache[list[pa.RecordBatch]] = Cache(_RESULTS_BYTES_MAX)

    def close(self) -> None:
        self.mirror.close()

    def check(self, sql: str, snapshot: Snapshot, settings: Settings) -> None:
        with duck_errors():
            self.binder.check(sql, snapshot.definitions, settings)

    def columns(self, sql: str, snapshot: Snapshot, settings: Settings) -> list[tuple[str, str]]:
        with duck_errors():
            signature = self.binder.signature(sql, snapshot.definitions, settings)
        return list(zip(signature.names, map(str, signature.types), strict=True))

    def rows(self, sql: str, snapshot: Snapshot, statement: Statement) -> Batches:
        """In the form that `read_lossless` gives."""
        plan = self.plan(sql, {}, snapshot, statement.settings)
        return self._run(plan, snapshot, statement, plain=False)

    def plan(self, sql: str, values: Values, snapshot: Snapshot, settings: Settings) -> Plan:
        key = sql, repr(values), settings.meaning, snapshot.definitions
        cached = self._plans.get(key)
        if cached and (not isinstance(cached, ClusterPlan) or cached.template.fits(snapshot)):
            return cached
        with duck_errors():
            plan = self.binder.plan(sql, values, snapshot, settings)
        if plan.repeatable:
            plan.key = key
            operators = len(plan.template.operators) if isinstance(plan, ClusterPlan) else 1
            size_bytes = operators * OPERATOR_BYTES + (len(sql) + len(key[1])) * 100
            self._plans.put(key, plan, size_bytes)
        return plan

    def client_rows(self, plan: Plan, snapshot: Snapshot, statement: Statement) -> Batches:
        """Of the plan's own schema."""
        key = None
        if statement.settings.result_cache and plan.key and isinstance(plan, ClusterPlan):
            key = (
                plan.key,
                tuple(snapshot.contents_of(table).changes for table in plan.template.tables),
            )
            if (cached := self._results.get(key)) is not None:
                statement.cached = True
                yield from cached
                return
        kept, size_bytes = [], OPERATOR_BYTES + len(statement.sql)
        with closing(self._run(plan, snapshot, statement, plain=True)) as computed:
            for batch in batches.message_sized(batches.widened(computed, plan.schema)):
                if key:
                    size_bytes += batch.get_total_buffer_size() + 8 * batch.num_rows
                    kept.append(batch)
                    if size_bytes > RESULT_BYTES_MAX:
                        key, kept = None, []
                yield batch
        if key:
            self._results.put(key, kept, size_bytes)

    def with_pivot_values(self, sql: str, snapshot: Snapshot, statement: Statement) -> str:
        def values_of(query: str) -> list[str]:
            found = pa.Table.from_batches(self.rows(query, snapshot, statement))
            return list(found.column(0).to_pylist())

        with self.mirror.cursor() as cursor, duck_errors():
            return with_pivot_values(cursor, sql, values_of)

    def _run(self, plan: Plan, snapshot: Snapshot, statement: Statement, *, plain: bool) -> Batches:
        if isinstance(plan, MasterPlan):
            yield from self._run_here(plan, snapshot, statement, plain)
            return
        assert isinstance(plan, ClusterPlan)
        run = QueryRun(self.services, plan, snapshot, statement)
        statement.explain = lambda: plan_text(run.assignment.outline) if run.assignment else ""
        try:
            yield from run.rows(plain=plain)
        finally:
            # The history must not keep the snapshot, and with it old segments.
            statement.explain = (
                partial(plan_text, run.assignment.outline) if run.assignment else str
            )

    def _run_here(
        self, plan: MasterPlan, snapshot: Snapshot, statement: Statement, plain: bool
    ) -> Batches:
        sql, cancellation = plan.sql, statement.cancellation
        if plain and any(plain_sql("", type_name) for _, type_name in plan.columns):
            sql = plain_select(sql, plan.columns)
        bound = self.mirror.bound(
            sql, snapshot.definitions, statement.settings, everything=plan.reads_catalog
        )
        with bound as cursor, interruptible(cursor, cancellation):
            self.binder.register(cursor, plan.system_tables)
            read = batches.read_plain if plain else batches.read_lossless
            with read(cursor, sql, _MASTER_BATCH_ROWS) as reader:
                first = next(iter(reader), None) or batches.empty_batch(reader.schema)
                yield from batches.message_sized(chain([first], reader))
