"""The jobs that have been granted, and what each takes of its nodes."""

import heapq
import math

from wattdb_master.energy.lifecycle import Lifecycle
from wattdb_master.energy.node import Node
from wattdb_master.scheduler.job import Job

PIPELINE_S = 0.05
"""A node with less work than this takes more, or round trips would leave it idle."""
MEMORY_LAPSE_S = 10.0
_STALLED_CPU = 0.3
_BACKGROUND_CPU = 0.3


class Running:
    """A query stops counting against its nodes once it is long overdue or seen to use no CPU.

    Its slots lapse first and its memory later. So a client that reads slowly blocks nobody for
    long, while its grant still keeps the nodes awake.
    """

    def __init__(self, lifecycle: Lifecycle) -> None:
        self.queries = 0
        """How many still take slots."""
        self.next_lapse_s = math.inf
        self._lifecycle = lifecycle
        self._pools = lifecycle.pools
        self._lapses: list[tuple[float, int, bool, Job]] = []
        self._lapses_added = 0

    def start_hold(self, job: Job, nodes: list[Node], now: float) -> None:
        job.started_s = now
        for node in nodes:
            job.shares[node] = (0.0, 0.0, 0)
            node.jobs[job.id] = job

    def start_query(
        self, job: Job, storage: list[Node], processing: list[Node], now: float
    ) -> None:
        job.started_s = now
        job.takes_slots = job.holds_memory = True
        self.queries += 1
        memory_bytes = job.demand.memory_bytes
        if processing and job.offload:
            total_s = sum(job.offload)
            for nodes, work_s in zip((storage, processing), job.offload, strict=True):
                _share(job, nodes, work_s / total_s, work_s, round(memory_bytes * work_s / total_s))
        else:
            _share(job, storage, 1.0, job.work_s, memory_bytes)
        run_s = 0.0
        for node, (_, work_s, _) in job.shares.items():
            job.alone = not node.jobs and len(job.shares) == 1
            for other in node.jobs.values():
                other.alone = False
            node.jobs[job.id] = job
            self._recount(node, now)
            run_s = max(run_s, work_s / node.cores * max(node.load, 1.0))
        self._lapse_at(now + 4 * run_s + 1.0, job, memory=False)

    def finish(self, job: Job, cpu_s: float | None, now: float) -> None:
        self.queries -= job.takes_slots
        job.takes_slots = job.holds_memory = False
        for node in job.shares:
            del node.jobs[job.id]
            if job.is_query:
                if job.alone and cpu_s is not None:
                    self._learn_speed(node, job, cpu_s, now)
                self._recount(node, now)
        lapses = self._lapses
        while lapses and not lapses[0][3].holds_memory:
            heapq.heappop(lapses)
        self.next_lapse_s = lapses[0][0] if lapses else math.inf

    def lapse(self, now: float) -> None:
        while self._lapses and self._lapses[0][0] <= now:
            _, _, memory, job = heapq.heappop(self._lapses)
            if memory and job.holds_memory:
                job.holds_memory = False
                for node in job.shares:
                    self._recount(node, now)
            elif job.takes_slots:
                self._free_slots(job, now)
        self.next_lapse_s = self._lapses[0][0] if self._lapses else math.inf

    def measure(self, node: Node, cpu: float, now: float) -> bool:
        """Take in a heartbeat. True if it changed what the node can take."""
        before_s, node.heard_s, node.cpu = node.heard_s, now, cpu
        stalled = [
            job
            for job in node.jobs.values()
            if job.takes_slots
            and job.started_s <= min(before_s, now - 1.0)
            and all(other.cpu * other.slots < _STALLED_CPU for other in job.shares)
        ]
        for job in stalled:
            self._free_slots(job, now)
        unexplained = cpu >= _BACKGROUND_CPU and not node.load and node.used_s <= before_s
        if unexplained or node.background_cpu:
            node.background_cpu = cpu if unexplained else 0.0
            self._recount(node, now)
        return bool(stalled)

    def _free_slots(self, job: Job, now: float) -> None:
        job.takes_slots = job.alone = False
        self.queries -= 1
        for node in job.shares:
            self._recount(node, now)
        self._lapse_at(now + MEMORY_LAPSE_S, job, memory=True)

    def _lapse_at(self, time_s: float, job: Job, memory: bool) -> None:
        self._lapses_added += 1
        heapq.heappush(self._lapses, (time_s, self._lapses_added, memory, job))
        self.next_lapse_s = self._lapses[0][0]

    def _recount(self, node: Node, now: float) -> None:
        load = total_s = 0.0
        shortest_s = math.inf
        reserved_bytes = 0
        for job in node.jobs.values():
            slots, work_s, memory_bytes = job.shares[node]
            if job.holds_memory:
                reserved_bytes += memory_bytes
            if job.takes_slots:
                load += slots
                total_s += work_s
                if work_s < shortest_s:
                    shortest_s = work_s
        node.load, node.reserved_bytes = load, reserved_bytes
        node.shortest_s = shortest_s if load else 0.0
        node.has_room = load < node.slots or (
            total_s < PIPELINE_S * node.cores and load < 8 * node.slots
        )
        if self._lifecycle.nodes.get(node.name) is node:
            self._pools[node.spec.role].file_load(node, now)

    def _learn_speed(self, node: Node, job: Job, cpu_s: float, now: float) -> None:
        pool = self._pools[node.spec.role]
        took_s, least_s = now - job.started_s, cpu_s / node.cores
        if job.started_s < node.cold_until_s:
            node.cold_lost_s += took_s - least_s * pool.slowdown
        elif least_s >= PIPELINE_S and node.slots == 1:
            # With more slots, a lone query leaves cores unused that others would fill.
            pool.slowdown += 0.05 * (min(max(took_s / least_s, 1.0), 3.0) - pool.slowdown)


def _share(job: Job, nodes: list[Node], slots: float, work_s: float, memory_bytes: int) -> None:
    # The fragments of a spread query wait on each other, which leaves room for a second one.
    count = len(nodes)
    for node in nodes:
        job.shares[node] = (
            slots if count == 1 else slots / 2,
            work_s / count,
            memory_bytes // count,
        )
