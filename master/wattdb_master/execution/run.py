"""One query on the cluster: wait for nodes, run on them, and try again if one fails."""

import logging
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from wattdb_common.engine.batches import can_narrow
from wattdb_common.engine.swap import Swap
from wattdb_common.errors import LimitError, UnavailableError, WattError
from wattdb_common.proto.worker_pb2 import Task, Usage
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.cluster.grants import Grant, RefusedError
from wattdb_master.energy.messages import Demand, Needs, State
from wattdb_master.execution.dispatch import dispatch
from wattdb_master.execution.division import Division
from wattdb_master.execution.plain_types import plain_sql
from wattdb_master.execution.resume import SentRows, with_row_hash
from wattdb_master.execution.statement import Statement
from wattdb_master.execution.tasks import Assignment
from wattdb_master.planner.distribute.options import Team
from wattdb_master.planner.mirror import Mirror
from wattdb_master.planner.plan import ClusterPlan
from wattdb_master.planner.tree import Site
from wattdb_master.store.store import Store

log = logging.getLogger(__name__)

_ATTEMPTS_MAX = 5
_WHOLE_NODE_BYTES = 2**60


@dataclass(frozen=True)
class Services:
    cluster: Cluster
    store: Store
    mirror: Mirror
    swap: Swap


class QueryRun:
    def __init__(
        self, services: Services, plan: ClusterPlan, snapshot: Snapshot, statement: Statement
    ) -> None:
        self.assignment: Assignment | None = None
        self.usage: dict[str, Usage] = {}
        """Of the latest attempt, by node."""
        self.tasks: dict[str, Task] = {}
        self.waking_s = 0.0
        self._services = services
        self._cluster, self._store = services.cluster, services.store
        self._plan = plan
        self._snapshot = snapshot
        self._statement = statement
        self._memory_bytes = plan.template.memory_bytes
        self._segments = {
            scan: wanted.segments(snapshot.contents_of(wanted.table))
            for scan, wanted in plan.wanted.items()
        }

    def rows(self, *, plain: bool) -> Generator[pa.RecordBatch]:
        """At least one batch."""
        with closing(SentRows(self._services.swap)) as sent:
            for attempt in range(1, _ATTEMPTS_MAX + 1):
                try:
                    with closing(self._attempt(plain)) as batches:
                        if not sent.count:
                            yield from map(sent.sending, batches)
                            return
                        with self._services.mirror.cursor() as cursor:
                            yield from map(sent.sending, sent.unsent(batches, cursor))
                            return
                except WattError as error:
                    self._statement.cancellation.check()
                    if attempt == _ATTEMPTS_MAX or not self._worth_retrying(error):
                        raise
                    log.warning("trying again: %s", error, extra={"query_id": self._statement.id})

    def likely_assignment(self) -> Assignment:
        """On the nodes that could serve it, awake ones if they suffice. It wakes none."""
        demand = self._demand()
        awake = {node.name for node in self._cluster.storage_nodes() if node.awake}
        holders = [self._store.holders(s) for each in self._segments.values() for s in each]
        storage = {n for each in holders or demand.needs for n in each & awake or sorted(each)[:1]}
        offloading = demand.offload_work_s or demand.placement == "processing"
        helpers = self._cluster.processing_nodes() if offloading else []
        processing = [node.name for node in helpers if node.awake] or [n.name for n in helpers[:1]]
        return self._assign(sorted(storage), processing)

    def _attempt(self, plain: bool) -> Generator[pa.RecordBatch]:
        statement = self._statement
        self.usage, self.tasks = {}, {}
        with self._granted() as grant:
            everything = [segment for each in self._segments.values() for segment in each]
            self._store.supply(grant.storage, everything, statement.cancellation)
            self.assignment = assignment = self._assign(sorted(grant.storage), grant.processing)
            self.tasks = assignment.tasks(statement.settings.engine, self._cluster.address)
            values = [
                f"{plain_sql(f'#{at}', type_name)} AS c{at}"
                if plain
                else f"#{at} AS {quote_name(name)}"
                for at, (name, type_name) in enumerate(self._plan.columns, start=1)
            ]
            for node in assignment.root_nodes:
                root = self.tasks[node].fragments[-1]
                root.sql = with_row_hash(root.sql, values, has_row_ids=self._plan.has_row_ids)
                root.plain = plain
                root.narrow = plain and not self._plan.is_brief and can_narrow(self._plan.schema)
            for node in self.tasks:
                statement.charge(node)
            yield from dispatch(
                self._cluster, self.tasks, assignment.root_nodes, statement.cancellation, self._used
            )
            grant.release(sum(each.cpu_s for each in self.usage.values()))

    def _used(self, node: str, usage: Usage) -> None:
        self.usage[node] = usage
        self._statement.charge(
            node,
            usage.cpu_s,
            sum(stage.network_bytes for stage in usage.stages),
            sum(stage.spilled_bytes for stage in usage.stages),
        )

    def _demand(self) -> Demand:
        plan, settings = self._plan, self._statement.settings
        needs: Needs = frozenset().union(
            *(self._store.needs(plan.wanted[n].table, each) for n, each in self._segments.items())
        )
        if not needs:
            needs = frozenset([frozenset(node.name for node in self._cluster.storage_nodes())])
        offload = plan.template.offload(settings.placement)
        return Demand(
            needs=needs,
            work_s=plan.template.work_s,
            shape=(plan.template.shape, settings.placement),
            offload_work_s=min(offload.work_s, plan.template.work_s),
            offload_bytes=int(offload.size_bytes),
            placement=settings.placement,
            memory_bytes=self._memory_bytes,
            splittable=True,
            latency_target_s=settings.latency_target_s,
        )

    def _granted(self) -> Grant:
        statement, demand = self._statement, self._demand()
        statement.waiting = partial(_waking, self._cluster, demand)
        awake = {node.name for node in self._cluster.storage_nodes() if node.awake}
        awake |= {node.name for node in self._cluster.processing_nodes() if node.awake}
        asked_s = time.monotonic()
        try:
            grant = self._cluster.acquire(demand, statement.cancellation)
        except RefusedError as refusal:
            raise self._naming_the_shard(refusal) from None
        finally:
            waited_s = time.monotonic() - asked_s
            statement.queued_s += waited_s
            statement.waiting = None
        if not awake.issuperset((*grant.storage, *grant.processing)):
            self.waking_s += waited_s
        return grant

    def _assign(self, storage: list[str], processing: Sequence[str]) -> Assignment:
        settings = self._statement.settings
        division = Division(storage, self._segments, self._store.holders)
        link = min(self._cluster.node(name).link_bytes_per_s for name in (*storage, *processing))
        alone = len(storage) == 1 and not processing
        team = Team(len(storage), len(processing), link, () if alone else division.reach)
        fragments = self._plan.template.fragments(team, settings.placement, settings.plan_seed)
        nodes: dict[Site, Sequence[str]] = {"storage": storage, "processing": processing}
        return Assignment(self._plan, self._snapshot, team, nodes, division, fragments)

    def _worth_retrying(self, error: WattError) -> bool:
        if isinstance(error, RefusedError):
            return False
        if isinstance(error, UnavailableError):
            for node in self.tasks:
                if str(error) == f"{node} cannot be reached":
                    self._cluster.report_failure(node)
            return True
        if isinstance(error, LimitError) and "Out of Memory" in str(error):
            # Its neighbours may have taken what it needed, so it gets its nodes to itself.
            crowded, self._memory_bytes = self._memory_bytes < _WHOLE_NODE_BYTES, _WHOLE_NODE_BYTES
            return crowded
        # What has no kind of its own may come from a damaged segment.
        return type(error) is WattError and self._repair()

    def _repair(self) -> bool:
        by_id = {segment.id: segment for each in self._segments.values() for segment in each}
        damaged = [
            self._store.repair(node, [by_id[each] for each in task.stored.segments])
            for node, task in self.tasks.items()
            if task.stored.segments
        ]
        return any(damaged)

    def _naming_the_shard(self, refusal: RefusedError) -> RefusedError:
        for scan, segments in self._segments.items():
            table = self._plan.wanted[scan].table
            for segment in segments:
                if refusal.holders in self._store.needs(table, [segment]):
                    label = self._store.shard_label(table, segment)
                    return RefusedError(f"no copy of {label} can be reached: {refusal}")
        return refusal


def _waking(cluster: Cluster, demand: Demand) -> str:
    nodes = [n for n in cluster.storage_nodes() if any(n.name in each for each in demand.needs)]
    nodes += cluster.processing_nodes() if demand.offload_work_s else []
    return ", ".join(node.name for node in nodes if node.state is State.WAKING)
