"""The EnergyController: turns each policy's wishes into wakes and drains, within the controls.

In order of precedence: the power cap, what waiting jobs cannot do without, pins, the minimum of
awake nodes, and then the policy.
"""

import math
from collections.abc import Iterable

from wattdb_common.config import Role
from wattdb_common.profiles import Profile
from wattdb_master.energy.lifecycle import Lifecycle
from wattdb_master.energy.messages import Needs, Placement, State
from wattdb_master.energy.node import Node
from wattdb_master.energy.policies import Decision, Policy
from wattdb_master.energy.pool import Pool, suspend_order, wake_order
from wattdb_master.energy.power_cap import PowerCap
from wattdb_master.scheduler.job import Job
from wattdb_master.scheduler.scheduler import Scheduler

RECENT_FAILURE_S = 5.0
"""For this long after a failed wake, a job that needs the node fails without another try."""
PINNED_LINGER_S = 1.0
"""A node that is pinned asleep waits this long for the next job of the statement that woke it."""
CAPPED_WAIT_S = 300.0
_FOR_QUERY = "a query needs it"
_FOR_WRITE = "a write needs it"


class EnergyController:
    def __init__(
        self,
        policies: dict[Role, Policy],
        master: Profile,
        lifecycle: Lifecycle,
        scheduler: Scheduler,
    ) -> None:
        self.week_offset_s = 0.0
        self._policies = policies
        self._lifecycle = lifecycle
        self._scheduler = scheduler
        self._nodes = lifecycle.nodes
        self._cap = PowerCap(master, lifecycle.nodes)
        self._review_s = math.inf
        self._needed: set[Node] = set()
        self._making_room = False
        """A job waits for room under the power cap, which nothing else may take meanwhile."""
        self._exceptions: list[Node] = []
        self._chosen: dict[tuple[Needs, Placement], list[Node]] = {}
        """Within one review: the sound nodes chosen for a job, which suit others like it."""

    def review(self, now: float, nodes_changed: bool) -> float:
        """Wake and drain as needed. Returns the time of the next review, if nothing happens."""
        self._review_s = math.inf
        self._needed.clear()
        self._chosen.clear()
        self._making_room = False
        if nodes_changed:
            self._cap.limit_w = self._lifecycle.controls.power_cap_w or math.inf
            nodes = self._nodes.values()
            self._exceptions = [n for n in nodes if n.pin != "auto" or n.state is State.DOWN]
        for job in list(self._scheduler.parked.values()):
            self._serve(job, now)
        for node in self._exceptions:
            self._tend(node, now)
        if self._cap.excess_w() > 0:
            self._shed(0.0, self._needed, now)
        for role, pool in self._lifecycle.pools.items():
            if pool.nodes:
                self._resize(pool, self._policies[role].decide(pool, now), now)
        return self._review_s

    def _serve(self, job: Job, now: float) -> None:
        """Bring up the nodes that a parked job lacks, or refuse it."""
        wake_at_s = job.submitted_s
        chosen = self._chosen.get((job.demand.needs, job.demand.placement)) or self._choose(
            job, now
        )
        if not chosen:
            return
        if job.target_s is not None and all(node.state is State.ASLEEP for node in chosen):
            role = chosen[0].spec.role
            wake_s = max(node.wake_s for node in chosen)
            wake_at_s = self._policies[role].wake_at_s(job, wake_s, job.work_s / chosen[0].cores)
        if now < wake_at_s:
            self._review_by(wake_at_s)
            return
        if not self._make_room(job, chosen, now):
            return
        self._needed.update(chosen)
        for node in chosen:
            self._wake(node, _FOR_QUERY if job.is_query else _FOR_WRITE, now)
            if node.state is State.WAKING and now < node.late_s:
                self._review_by(node.late_s)

    def _choose(self, job: Job, now: float) -> list[Node]:
        chosen: list[Node] = []
        for holders in self._scheduler.lacking(job):
            if any(node.name in holders for node in chosen):
                continue
            node = self._best_holder(holders, job, now)
            if node is None:
                self._scheduler.refuse_unreachable(job, holders, now)
                return []
            chosen.append(node)
        if not any(node.failures for node in chosen):
            self._chosen[job.demand.needs, job.demand.placement] = chosen
        return chosen

    def _best_holder(self, holders: Iterable[str], job: Job, now: float) -> Node | None:
        def hopeless(node: Node) -> bool:
            tried = node.failed_s >= job.submitted_s - RECENT_FAILURE_S
            return node.failures > 0 and (tried or not node.spec.can_wake)

        def order(node: Node) -> tuple[object, ...]:
            waking = node.state is State.WAKING
            doubtful = node.failures > 0 or (waking and now >= node.late_s)
            spare = node not in self._needed
            return node.failures > 0, node.pin == "asleep", doubtful, not waking, spare

        nodes = [self._nodes[name] for name in holders if name in self._nodes]
        hopeful = (node for node in nodes if not hopeless(node))
        return min(hopeful, key=lambda node: (order(node), wake_order(node, now)), default=None)

    def _make_room(self, job: Job, chosen: list[Node], now: float) -> bool:
        """Keep the power cap while a job's nodes come up. False if it must wait, or is refused."""
        if self._cap.limit_w == math.inf:
            return True
        extra_w = sum(self._cap.extra_w(node) for node in chosen)
        keep = set(chosen) | self._scheduler.awake_cover(job)
        if not self._making_room and self._cap.excess_w() + extra_w <= 0:
            self._needed |= keep
            return True
        if not self._cap.could_run(keep) or now >= job.submitted_s + job.patience_s + CAPPED_WAIT_S:
            names = ", ".join(sorted(node.name for node in keep))
            reason = f"running {names} would break the power cap of {self._cap.limit_w:g} W"
            self._scheduler.refuse(job, reason, None, now)
            return False
        self._review_by(now + 1.0)
        # Only the oldest job makes room, or two could take each other's nodes away for ever.
        if not self._making_room and self._needed <= keep:
            self._needed |= keep
            self._shed(extra_w, keep, now)
        self._making_room = True
        return False

    def _shed(self, extra_w: float, keep: set[Node], now: float) -> None:
        excess_w = self._cap.excess_w() + extra_w - self._cap.leaving_w()
        awake = [node for node in self._nodes.values() if node.state is State.AWAKE]
        for node in sorted(awake, key=lambda n: (n.pin == "awake", suspend_order(n, now))):
            if excess_w > 0 and node not in keep and self._may_drain(node, now):
                self._lifecycle.drain(node, "the power cap", now)
                excess_w -= self._cap.running_w(node)

    def _tend(self, node: Node, now: float) -> None:
        """Hold a pinned node where it was put, and try again a node that is down."""
        if node.state is State.DOWN:
            if node.deadline_s == math.inf and node.spec.can_wake:
                self._wake(node, "trying again", now)
        elif node.pin == "awake":
            self._wake(node, "pinned awake", now)
        elif node.pin == "asleep" and node.state is State.AWAKE and node.spec.can_wake:
            free_s = node.keep_until_s
            if node.reason in (_FOR_QUERY, _FOR_WRITE):
                free_s = max(free_s, (now if node.jobs else node.used_s) + PINNED_LINGER_S)
            if self._scheduler.relies_on(node):
                free_s = now + PINNED_LINGER_S
            if now < free_s:
                self._review_by(free_s)
            else:
                self._lifecycle.drain(node, "pinned asleep", now)

    def _resize(self, pool: Pool, decision: Decision, now: float) -> None:
        self._review_by(decision.review_s)
        minimum = self._minimum(pool.role, now)
        running = len(pool.serving)
        for node in pool.coming(now) if pool.waking else ():
            running += 1
            self._review_by(node.late_s)
        if running < max(minimum, decision.wake_to):
            for node in pool.wakeable(now):
                reason = decision.reason if running >= minimum else "the minimum of awake nodes"
                if running < max(minimum, decision.wake_to) and self._wake(node, reason, now):
                    running += 1
        elif (spare := len(pool.serving) - max(minimum, decision.wake_to, decision.keep)) > 0:
            self._shrink(pool, spare, decision, now)

    def _shrink(self, pool: Pool, spare: int, decision: Decision, now: float) -> None:
        spare_cores = sum(node.cores for node in pool.serving.values()) - decision.keep_cores
        nodes = [node for node in pool.serving.values() if node.cores <= spare_cores + 1e-12]
        for node in sorted(nodes, key=lambda node: suspend_order(node, now)):
            fits = spare and node.cores <= spare_cores + 1e-12
            if fits and self._is_spare(node, pool, decision, now):
                self._lifecycle.drain(node, decision.reason, now)
                spare -= 1
                spare_cores -= node.cores

    def _is_spare(self, node: Node, pool: Pool, decision: Decision, now: float) -> bool:
        if node.pin != "auto" or not self._may_drain(node, now):
            return False
        used_s = now if node.jobs else node.used_s
        free_s = used_s + decision.idle_s
        if now >= free_s:
            free_s = self._scheduler.last_needed_s(node, pool, now) + decision.linger_s
        if now < free_s:
            self._review_by(max(free_s, now + 0.5) if node.jobs else free_s)
            return False
        return not self._scheduler.relies_on(node)

    def _may_drain(self, node: Node, now: float) -> bool:
        if not node.spec.can_wake:
            return False
        free_s = max(node.keep_until_s, node.wear.next_wake_s())
        if now < free_s:
            self._review_by(free_s)
        return now >= free_s

    def _minimum(self, role: Role, now: float) -> int:
        minimum = 0
        for rule in self._lifecycle.controls.minimum_awake:
            if rule.role == role:
                applies, change_s = rule.at(now + self.week_offset_s)
                self._review_by(now + max(change_s, 0.001))
                minimum = max(minimum, rule.nodes if applies else 0)
        return minimum

    def _wake(self, node: Node, reason: str, now: float) -> bool:
        if self._making_room or not self._cap.allows(node):
            return False
        self._lifecycle.wake(node, reason, now)
        return True

    def _review_by(self, time_s: float) -> None:
        if time_s < self._review_s:
            self._review_s = time_s
