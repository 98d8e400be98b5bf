"""Chooses the nodes for a query at the moment that it starts."""

import math
from collections.abc import Collection, Iterable

from wattdb_common.config import Role
from wattdb_master.energy.lifecycle import Lifecycle
from wattdb_master.energy.messages import State
from wattdb_master.energy.node import Node
from wattdb_master.energy.policies.base import Policy
from wattdb_master.energy.pool import Pool
from wattdb_master.scheduler.job import Job

SHORTER = 16.0
"""A query may join a full node if every query there is this many times its size."""
PART_S_MIN = 0.02
"""A node is added to a query only for at least this much work. It is well above what spreading
itself costs, or a short query that was spread once would be learnt as long enough to stay so."""

Choice = tuple[list[Node], list[Node]]


class Placer:
    def __init__(self, lifecycle: Lifecycle, policies: dict[Role, Policy]) -> None:
        self._nodes = lifecycle.nodes
        self._storage = lifecycle.pools["storage"]
        self._processing = lifecycle.pools["processing"]
        self._policies = policies

    def usable(self, holders: frozenset[str], pool: Pool) -> list[Node]:
        """The awake holders. One that is pinned asleep serves only if no other could."""
        serving = [node for node in pool.serving.values() if node.name in holders]
        if serving or not pool.on_call:
            return serving
        nodes = [pool.nodes[name] for name in sorted(holders) if name in pool.nodes]
        if any(node.pin != "asleep" and not node.failures for node in nodes):
            return []
        return [node for node in nodes if node.state is State.AWAKE]

    def place(self, job: Job, others: int, taken: Collection[Node], now: float) -> Choice | None:
        """Storage and processing nodes with room, none of them `taken`, beside `others` queries."""
        demand = job.demand
        forced = demand.placement == "processing"
        helper = None
        if job.offload:
            helper = self._pick(job, job.offload[1], None, self._processing, taken, 0.0)
            if helper is None and forced:
                return None
        # Feeding a processing node is light work, and worth squeezing in beside a whole query.
        work_s, squeeze = (job.offload[0], 0.5) if helper and job.offload else (job.work_s, 0.0)
        storage: list[Node] = []
        for holders in ordered(demand.needs):
            if not storage or not any(node.name in holders for node in storage):
                node = self._pick(job, work_s, holders, self._storage, taken, squeeze)
                if node is None:
                    return None
                storage.append(node)

        contended = bool(job.offload) and any(node.load for node in storage)
        # Run whole, it would slow the feeding of processing nodes, unless that takes little.
        feeding = job.offload and any(node.load > node.slots / 2 for node in storage)
        if feeding and not helper and self._processing.serving:
            return None
        if demand.splittable and storage:
            self._spread(job, job.work_s, storage, self._storage, others, taken, now)
        if helper is None or job.offload is None:
            return storage, []
        processing = [helper]
        if demand.splittable:
            self._spread(job, job.offload[1], processing, self._processing, others, taken, now)
        if forced or contended or others or _faster_with(job, job.offload, storage, processing):
            return storage, processing
        return storage, []

    def claim(self, job: Job) -> Iterable[Node]:
        """The nodes to keep for a query that has to wait, so that later ones cannot starve it."""
        if job.demand.placement == "processing":
            helpers = self.usable(frozenset(self._processing.nodes), self._processing)
            if helpers:
                yield min(helpers, key=_pressure)
            if not any(node.has_room for node in helpers):
                return
        for holders in job.demand.needs:
            if nodes := self.usable(holders, self._storage):
                yield min(nodes, key=_pressure)

    def wanted_width(self, job: Job) -> int:
        """How many storage nodes are worth waking for a query that has the cluster to itself."""
        pool = self._storage
        nodes = [*pool.serving.values(), *pool.waking.values(), *pool.resting.values()]
        nodes = [
            node for node in nodes if any(node.name in holders for holders in job.demand.needs)
        ]
        if not nodes:
            return 1
        run_s = job.work_s * pool.slowdown / nodes[0].cores
        if job.target_s is None:
            free = all(node.wakes_instantly for node in nodes)
            width = run_s / (5 * PART_S_MIN) if free else 1
        else:
            left_s = 0.7 * job.patience_s - max(node.wake_s for node in nodes)
            width = run_s / left_s if run_s > 0.8 * job.patience_s and left_s > 0 else 1
        return max(min(math.ceil(width), len(nodes)), 1)

    def _pick(
        self,
        job: Job,
        work_s: float,
        holders: frozenset[str] | None,
        pool: Pool,
        taken: Collection[Node],
        squeeze: float,
    ) -> Node | None:
        memory_bytes = job.demand.memory_bytes
        for node in pool.idle:
            if (holders is None or node.name in holders) and _fits(node, memory_bytes, taken):
                return node
        if pool.roomy:
            roomy = [
                node
                for node in pool.roomy.values()
                if (holders is None or node.name in holders) and _fits(node, memory_bytes, taken)
            ]
            if roomy:
                return min(roomy, key=_pressure)
        for node in pool.behind_long(work_s * SHORTER):
            if (holders is None or node.name in holders) and _fits(node, memory_bytes, ()):
                return node
        if not (squeeze or pool.on_call):
            return None
        rest = [
            node
            for node in self.usable(holders or frozenset(pool.nodes), pool)
            if node.has_room or node.load < node.slots + squeeze
            if _fits(node, memory_bytes, taken)
        ]
        return min(rest, key=_pressure, default=None)

    def _spread(
        self,
        job: Job,
        work_s: float,
        nodes: list[Node],
        pool: Pool,
        others: int,
        taken: Collection[Node],
        now: float,
    ) -> None:
        """Add idle nodes, up to a fair share of them. Spreading saves time but costs joules."""
        run_s = work_s * pool.slowdown / nodes[0].cores
        width = min(run_s / PART_S_MIN, len(pool.serving) / (others + 1))
        frugal = self._policies[pool.role].frugal
        if frugal and job.target_s is not None and not nodes[0].wakes_instantly:
            left_s = job.submitted_s + job.target_s - now
            width = min(width, math.ceil(run_s / max(0.7 * left_s, PART_S_MIN)))
        needs = job.demand.needs
        for node in pool.idle:
            if len(nodes) + 1 > width:
                return
            holds = pool is self._processing or any(node.name in holders for holders in needs)
            if holds and node not in nodes and _fits(node, job.demand.memory_bytes, taken):
                nodes.append(node)


def ordered(needs: Collection[frozenset[str]]) -> list[frozenset[str]]:
    """The sets with the least choice first, which keeps a cover small, and always in one order."""
    if len(needs) < 2:
        return list(needs)
    return sorted(needs, key=lambda holders: (len(holders), sorted(holders)))


def _fits(node: Node, memory_bytes: int, taken: Collection[Node]) -> bool:
    """A query larger than the node runs there alone, and spills. A tiny one always fits."""
    if node in taken:
        return False
    if not node.reserved_bytes or memory_bytes * 100 <= node.spec.memory_bytes:
        return True
    return node.reserved_bytes + memory_bytes <= node.spec.memory_bytes


def _pressure(node: Node) -> tuple[float, float, tuple[float, int]]:
    return node.load / node.slots + node.background_cpu, node.cpu, node.rank


def _faster_with(
    job: Job, offload: tuple[float, float], storage: list[Node], processing: list[Node]
) -> bool:
    if not storage:
        return False
    storage_cores = sum(node.cores for node in storage)
    link_bytes_per_s = min(
        sum(node.spec.link_bytes_per_s for node in nodes) for nodes in (storage, processing)
    )
    feed_s = max(offload[0] / storage_cores, job.demand.offload_bytes / link_bytes_per_s)
    return feed_s + offload[1] / sum(node.cores for node in processing) < job.work_s / storage_cores
