"""The nodes of one role and the work asked of them: all that a policy sees."""

from bisect import bisect_left, insort
from operator import attrgetter
from typing import TYPE_CHECKING

from wattdb_common.config import Role
from wattdb_master.energy.messages import State
from wattdb_master.energy.node import Node

if TYPE_CHECKING:
    from wattdb_master.scheduler.job import Job

_IDLE_ORDER = attrgetter("background_cpu", "rank")
_SEEN = 17


class Pool:
    """Indexes the nodes, so that placing a query does not look at every one of them.

    A node that is down, or is pinned asleep and not awake, is in `nodes` alone.
    """

    def __init__(self, role: Role, target_s: float | None) -> None:
        self.role = role
        self.target_s = target_s
        """The cluster's latency target, for queries that state none."""
        self.nodes: dict[str, Node] = {}
        self.serving: dict[str, Node] = {}
        """Awake, and taking queries."""
        self.on_call: dict[str, Node] = {}
        """Pinned asleep, but awake for a job that no other node could serve."""
        self.waking: dict[str, Node] = {}
        self.resting: dict[str, Node] = {}
        """Draining, suspending or asleep: those that could be brought back."""
        self.idle: list[Node] = []
        """Serving nodes without a query: least measured load first, then always in one order."""
        self.roomy: dict[str, Node] = {}
        """The other serving nodes that can take one more query."""
        self.waiting: dict[Job, float] = {}
        """Each waiting query, oldest first, with the CPU seconds that it needs here."""
        self.slowdown = 1.0
        """Time on a node over CPU time, as learnt: disks and a crowded host add to it."""
        self._idle_names: set[str] = set()
        self._by_shortest: list[tuple[float, int, Node]] = []
        self._shortest_s: dict[str, float] = {}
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

    def behind_long(self, work_s: float) -> list[Node]:
        """Some of the full nodes on which every query is at least this large, largest first."""
        full = self._by_shortest
        if not full or full[-1][0] < work_s:
            return []
        return [node for shortest_s, _, node in full[:-_SEEN:-1] if shortest_s >= work_s]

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
        if node.pin == "asleep":
            if node.state is State.AWAKE:
                self.on_call[node.name] = node
        elif node.state is State.AWAKE:
            self.serving[node.name] = node
            self.file_load(node, now)
        elif node.state is State.WAKING:
            self.waking[node.name] = node
        elif node.state is not State.DOWN:
            self.resting[node.name] = node

    def file_load(self, node: Node, now: float) -> None:
        """Index a node anew, after the work on it has changed."""
        if node.name not in self.serving:
            return
        self.node_seconds(now)
        self._unfile_load(node)
        if not node.load:
            insort(self.idle, node, key=_IDLE_ORDER)
            self._idle_names.add(node.name)
        elif node.has_room:
            self.roomy[node.name] = node
        else:
            insort(self._by_shortest, (node.shortest_s, node.number, node))
            self._shortest_s[node.name] = node.shortest_s

    def remove(self, node: Node, now: float) -> None:
        self.node_seconds(now)
        for index in (self.nodes, self.serving, self.on_call, self.waking, self.resting):
            index.pop(node.name, None)
        self._unfile_load(node)

    def _unfile_load(self, node: Node) -> None:
        self.roomy.pop(node.name, None)
        if node.name in self._idle_names:
            self._idle_names.remove(node.name)
            self.idle.remove(node)
        if (shortest_s := self._shortest_s.pop(node.name, None)) is not None:
            del self._by_shortest[bisect_left(self._by_shortest, (shortest_s, node.number))]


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
