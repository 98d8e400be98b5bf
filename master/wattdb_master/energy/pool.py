"""The nodes of one role and the work asked of them: all that a policy sees."""

from bisect import insort
from operator import attrgetter
from typing import TYPE_CHECKING

from wattdb_master.energy.messages import Role, State
from wattdb_master.energy.node import Node

if TYPE_CHECKING:
    from wattdb_master.scheduler.job import Job

_RANK = attrgetter("rank")


class Pool:
    """Indexes the nodes, so that placing a query does not look at every one of them.

    A node that is pinned asleep, or down, is in `nodes` alone.
    """

    def __init__(self, role: Role, target_s: float | None) -> None:
        self.role = role
        self.target_s = target_s
        """The cluster's latency target, for queries that state none."""
        self.nodes: dict[str, Node] = {}
        self.serving: dict[str, Node] = {}
        """Awake, and taking queries."""
        self.waking: dict[str, Node] = {}
        self.resting: dict[str, Node] = {}
        """Draining, suspending or asleep: those that could be brought back."""
        self.idle: list[Node] = []
        """Serving nodes with nothing to do, efficient ones first and always in the same order."""
        self.roomy: dict[str, Node] = {}
        """The other serving nodes that can take one more query."""
        self.waiting: dict[Job, float] = {}
        """Each waiting query, oldest first, with the CPU seconds that it needs here."""
        self.slowdown = 1.0
        """Time on a node over CPU time, as learnt: disks and a crowded host add to it."""
        self._busy_node_s = 0.0
        self._serving_node_s = 0.0
        self._counted_s = 0.0

    def node_seconds(self, now: float) -> tuple[float, float]:
        """The time that nodes have spent busy, and serving, since the start."""
        elapsed_s, self._counted_s = now - self._counted_s, now
        serving = len(self.serving)
        self._busy_node_s += elapsed_s * (serving - len(self.idle))
        self._serving_node_s += elapsed_s * serving
        return self._busy_node_s, self._serving_node_s

    def coming(self, now: float) -> list[Node]:
        """The waking nodes that can be counted on."""
        return [node for node in self.waking.values() if not node.failures and now < node.late_s]

    def wakeable(self, now: float) -> list[Node]:
        """The resting nodes, in the order in which they would be brought back."""
        wanted = self.wanted()
        return sorted(self.resting.values(), key=lambda n: (n not in wanted, wake_order(n, now)))

    def wanted(self) -> set[Node]:
        """The resting nodes that could serve a waiting query."""
        if self.role == "processing":
            return set(self.resting.values())
        holders = set().union(*set().union(*{job.demand.needs for job in self.waiting}))
        return {node for name, node in self.resting.items() if name in holders}

    def running_work_s(self, horizon_s: float, now: float) -> float:
        """The CPU seconds that running queries are expected to take within the horizon."""
        total_s = 0.0
        for node in self.serving.values():
            speed, left_s = node.cores / self.slowdown, 0.0
            for job in node.jobs.values():
                if job.takes_slots:
                    done_s = (now - job.started_s) * speed / max(node.load, 1.0)
                    left_s += max(job.shares[node][1] - done_s, 0.2 * done_s)
            total_s += min(left_s, speed * horizon_s)
        return total_s

    def file(self, node: Node, now: float) -> None:
        """Index a node anew, after its state or pin has changed."""
        self.remove(node, now)
        self.nodes[node.name] = node
        if node.pin == "asleep" or node.state is State.DOWN:
            return
        if node.state is State.AWAKE:
            self.serving[node.name] = node
            self.file_load(node, now)
        elif node.state is State.WAKING:
            self.waking[node.name] = node
        else:
            self.resting[node.name] = node

    def file_load(self, node: Node, now: float) -> None:
        """Index a node anew, after the work on it has changed."""
        if node.name not in self.serving:
            return
        self.node_seconds(now)
        if not self.roomy.pop(node.name, None) and node in self.idle:
            self.idle.remove(node)
        if not node.load and not node.background_cpu:
            insort(self.idle, node, key=_RANK)
        elif node.has_room:
            self.roomy[node.name] = node

    def remove(self, node: Node, now: float) -> None:
        self.node_seconds(now)
        for index in (self.nodes, self.serving, self.waking, self.resting, self.roomy):
            index.pop(node.name, None)
        if node in self.idle:
            self.idle.remove(node)


def wake_order(node: Node, now: float) -> tuple[bool, bool, float, float, int]:
    """Undo a drain if there is one; else prefer efficient nodes, which take turns."""
    return (
        node.state is not State.DRAINING,
        node.state is State.SUSPENDING,
        node.joules_per_cpu_s,
        -node.wear.left(now),
        node.number,
    )


def suspend_order(node: Node, now: float) -> tuple[float, float, int]:
    """Wasteful nodes first, then by wakes left. A busy node must have a few more to go first."""
    return -node.joules_per_cpu_s, 2 * bool(node.jobs) - node.wear.left(now), -node.number
