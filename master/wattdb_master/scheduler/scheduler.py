"""Takes queries and holds from their request to their release."""

import math

from wattdb_common.config import Role
from wattdb_master.energy.lifecycle import Lifecycle
from wattdb_master.energy.messages import Command, Demand, Grant, Needs, Refuse, State
from wattdb_master.energy.node import Node
from wattdb_master.energy.policies.base import Policy
from wattdb_master.energy.pool import Pool
from wattdb_master.scheduler.costs import Costs, split_work, worth_shipping
from wattdb_master.scheduler.job import Job
from wattdb_master.scheduler.placement import SHORTER, Placer, ordered
from wattdb_master.scheduler.queue import Queue, turn_s
from wattdb_master.scheduler.running import Running

_LOOK_AHEAD = 16
"""How many queries that cannot start are passed over in search of one that can."""
_NEEDS_REMEMBERED = 256


class Scheduler:
    """A job is parked while it lacks an awake node, queued while it lacks room, then running."""

    def __init__(
        self,
        policies: dict[Role, Policy],
        lifecycle: Lifecycle,
        commands: list[Command],
    ) -> None:
        self.parked: dict[int, Job] = {}
        self.urgent = False
        """Set when the controller should not wait for its next review."""
        self.widening: Job | None = None
        """A lone query that waits for more nodes to wake, because it will be faster on them."""
        self.widening_until_s = math.inf
        self._policies = policies
        self._lifecycle = lifecycle
        self._storage = lifecycle.pools["storage"]
        self._processing = lifecycle.pools["processing"]
        self._commands = commands
        self._costs = Costs()
        self._placer = Placer(lifecycle, policies)
        self._running = Running(lifecycle)
        self._queue = Queue()
        self._jobs: dict[int, Job] = {}
        self._background: set[int] = set()
        self._needed_s: dict[Needs, float] = {}
        self._processing_needed_s = -math.inf
        self._covered: set[Needs] = set()
        self._cores = 1.0

    @property
    def next_lapse_s(self) -> float:
        return self._running.next_lapse_s

    def submit(self, id: int, demand: Demand, now: float) -> None:
        if id in self._jobs:
            return
        target_s = demand.latency_target_s
        if target_s is None:
            target_s = self._storage.target_s
        job = self._jobs[id] = Job(id, demand, self._costs.expect_s(demand), target_s, now)
        job.turn_s = turn_s(job, job.work_s / self._cores)
        storage_s = job.work_s
        if demand.offload_work_s or demand.placement == "processing":
            storage_s = self._plan_offload(job, now)
        self._storage.waiting[job] = storage_s
        self._policies["storage"].observe(job, storage_s, now)
        if demand.splittable and len(self._storage.waiting) == 1 and not self._running.queries:
            self._plan_width(job, now)

        if not self._is_covered(job):
            self._park(job)
        elif job is not self.widening and (
            self.widening or self._queue.by_turn or not self._start(job, (), now)
        ):
            self._stop_widening()
            self._queue.add(job)
            self._dispatch(now)

    def hold(self, id: int, needs: Needs, wake: bool, now: float) -> None:
        if id in self._jobs:
            return
        job = self._jobs[id] = Job(id, Demand(needs, 0.0), 0.0, None, now)
        job.is_query = False
        if wake:
            self._policies["storage"].observe(job, 0.0, now)
        else:
            self._background.add(id)
        if self._is_covered(job):
            self._start_hold(job, now)
        elif wake:
            self._park(job)
        else:
            self.refuse(job, "no node that it needs is awake", self.lacking(job)[0], now)

    def release(self, id: int, cpu_s: float | None, now: float) -> None:
        job = self._jobs.pop(id, None)
        if job is None:
            return
        if job.shares or job.takes_slots:
            self._running.finish(job, cpu_s, now)
        else:
            self._withdraw(job)
        if cpu_s is not None and job.is_query:
            self._costs.learn(job.demand, cpu_s)
            self._policies["storage"].ended(job, self._storage, now)
            if job.offload:
                self._policies["processing"].ended(job, self._processing, now)
        background = id in self._background
        if background:
            self._background.remove(id)
        elif job.shares:
            self._note_use(job, now)
        for node in job.shares:
            if node.state is State.DRAINING:
                self._lifecycle.suspend_if_drained(node, now)
        if self._queue.by_turn:
            self._dispatch(now)

    def refuse(self, job: Job, reason: str, holders: frozenset[str] | None, now: float) -> None:
        self._commands.append(Refuse(job.id, reason, holders))
        self.release(job.id, None, now)

    def refuse_unreachable(self, job: Job, holders: frozenset[str], now: float) -> None:
        nodes = self._lifecycle.nodes
        causes = "; ".join(
            f"{name} is down ({nodes[name].reason})" if name in nodes else f"{name} has left"
            for name in sorted(holders)
        )
        if holders in job.demand.needs:
            self.refuse(job, causes or "no storage node holds the data", holders, now)
        else:
            reason = f"placement is 'processing', but {causes or 'there is no processing node'}"
            self.refuse(job, reason, None, now)

    def lapse(self, now: float) -> None:
        self._running.lapse(now)
        self._dispatch(now)

    def measure(self, node: Node, cpu: float, now: float) -> bool:
        """Take in a heartbeat. True if it changed what the node can take."""
        running = node.state in (State.AWAKE, State.DRAINING)
        if changed := running and self._running.measure(node, cpu, now):
            self._dispatch(now)
        return changed

    def reconsider(self, now: float) -> None:
        """Sort the waiting jobs anew, after a node has changed."""
        self._cores = next((node.cores for node in self._storage.nodes.values()), 1.0)
        was_covered, self._covered = self._covered, set()
        if self._processing.waiting or any(map(self._uncovered, was_covered)):
            for _, _, job in self._queue.by_turn[:]:
                if not self._is_covered(job):
                    self._queue.discard(job)
                    self._park(job)
        else:
            self._covered = was_covered if self._queue.by_turn else set()
        for job in [job for job in self.parked.values() if self._is_covered(job)]:
            del self.parked[job.id]
            if not job.is_query:
                self._start_hold(job, now)
            elif job is not self.widening:
                self._queue.add(job)
        if self.widening and (
            now >= self.widening_until_s or len(self._storage.serving) >= self.widening.width
        ):
            self._stop_widening()
        self._dispatch(now)

    def lacking(self, job: Job) -> list[frozenset[str]]:
        """The sets of nodes of which the job needs one, and has none awake."""
        lacking = self._uncovered(job.demand.needs)
        if job.demand.placement == "processing" and not self._processing.serving:
            helpers = frozenset(self._processing.nodes)
            if not self._placer.usable(helpers, self._processing):
                lacking.append(helpers)
        return lacking

    def awake_cover(self, job: Job) -> set[Node]:
        """Awake nodes that give a parked job the rest of what it needs."""
        cover: set[Node] = set()
        for holders in ordered(job.demand.needs):
            if not any(node.name in holders for node in cover):
                cover.update(self._placer.usable(holders, self._storage)[:1])
        if job.demand.placement == "processing":
            helpers = frozenset(self._processing.nodes)
            cover.update(self._placer.usable(helpers, self._processing)[:1])
        return cover

    def relies_on(self, node: Node) -> bool:
        """Whether a waiting job would lack a node without this one."""
        if node.spec.role == "processing":
            forced = any(job.demand.placement == "processing" for job in self._processing.waiting)
            return forced and self._is_last(node, frozenset(self._processing.nodes))
        needs = {job.demand.needs for job in (*self._storage.waiting, *self.parked.values())}
        return any(self._is_last(node, holders) for sets in needs for holders in sets)

    def last_needed_s(self, node: Node, pool: Pool, now: float) -> float:
        """When a job last ran that could not do without this node, as things stand."""
        if pool is self._processing:
            if len(pool.serving) > 1:
                return -math.inf
            return now if node.jobs else self._processing_needed_s
        for job in node.jobs.values():
            if job.id not in self._background:
                self._needed_s[job.demand.needs] = now
        return max(
            (
                needed_s
                for needs, needed_s in self._needed_s.items()
                if any(self._is_last(node, holders) for holders in needs)
            ),
            default=-math.inf,
        )

    def _is_last(self, node: Node, holders: frozenset[str]) -> bool:
        pool = self._lifecycle.pools[node.spec.role]
        if node.name not in holders or any(n in holders for n in pool.serving if n != node.name):
            return False
        return node in self._placer.usable(holders, pool)

    def _note_use(self, job: Job, now: float) -> None:
        self._needed_s[job.demand.needs] = now
        if len(self._needed_s) > _NEEDS_REMEMBERED:
            del self._needed_s[min(self._needed_s, key=self._needed_s.__getitem__)]
        for node in job.shares:
            node.used_s = now
            if node.spec.role == "processing":
                self._processing_needed_s = now

    def _plan_offload(self, job: Job, now: float) -> float:
        """Decide whether processing nodes could help. Returns the work left to storage nodes."""
        demand, helpers = job.demand, self._processing
        forced = demand.placement == "processing"
        if not forced and (demand.placement == "storage" or not helpers.nodes or not demand.needs):
            return job.work_s
        storage_s, processing_s = split_work(demand, job.work_s)
        if not forced:
            link_bytes_per_s = max(node.spec.link_bytes_per_s for node in helpers.nodes.values())
            wire_s = demand.offload_bytes / link_bytes_per_s
            if not worth_shipping(job.work_s, storage_s, wire_s, self._cores):
                return job.work_s
        job.offload = max(storage_s, job.work_s / 20), max(processing_s, job.work_s / 20)
        # A query costs the fewest joules whole, so work is asked of processing nodes only once
        # every storage node is running and busy.
        storage = self._storage
        if not forced and (storage.resting or (storage.idle and not helpers.serving)):
            return job.work_s
        helpers.waiting[job] = processing_s
        self._policies["processing"].observe(job, processing_s, now)
        return storage_s

    def _plan_width(self, job: Job, now: float) -> None:
        pool = self._storage
        if not self._policies["storage"].frugal or not (pool.resting or pool.waking):
            return
        job.width = self._placer.wanted_width(job)
        if job.width > max(len(pool.serving), 1):
            wake_s = max(node.wake_s for node in (*pool.resting.values(), *pool.waking.values()))
            self.widening, self.widening_until_s = job, now + 1.5 * wake_s + 0.25
            self.urgent = True

    def _stop_widening(self) -> None:
        job, self.widening, self.widening_until_s = self.widening, None, math.inf
        if job and job.id in self._jobs and job.id not in self.parked:
            if self._is_covered(job):
                self._queue.add(job)
            else:
                self._park(job)

    def _uncovered(self, needs: Needs) -> list[frozenset[str]]:
        serving = self._storage.serving
        return ordered(
            [
                holders
                for holders in needs
                if holders.isdisjoint(serving) and not self._placer.usable(holders, self._storage)
            ]
        )

    def _is_covered(self, job: Job) -> bool:
        demand = job.demand
        if demand.needs in self._covered and demand.placement != "processing":
            return True
        if self.lacking(job):
            return False
        if len(self._covered) > _NEEDS_REMEMBERED:
            self._covered = {job.demand.needs for _, _, job in self._queue.by_turn}
        self._covered.add(demand.needs)
        return True

    def _park(self, job: Job) -> None:
        # Whatever was done for the job before serves one like it, so a crowd costs one review.
        before = next(reversed(self.parked.values()), None)
        self.urgent |= before is None or not job.can_follow(before)
        self.parked[job.id] = job

    def _withdraw(self, job: Job) -> None:
        self._storage.waiting.pop(job, None)
        self._processing.waiting.pop(job, None)
        self.parked.pop(job.id, None)
        self._queue.discard(job)
        if job is self.widening:
            self._stop_widening()

    def _dispatch(self, now: float) -> None:
        """Start queued queries in turn while there is room, and short ones beside long ones."""
        storage, by_turn, by_size = self._storage, self._queue.by_turn, self._queue.by_size
        taken: set[Node] = set()
        passed = 0
        while passed < min(len(by_turn), _LOOK_AHEAD):
            job = by_turn[passed][2]
            if not (storage.idle or storage.roomy or storage.on_call or job.offload):
                break
            if self._queue.put_back_if_late(job, job.work_s / self._cores, now):
                continue
            if not self._start(job, taken, now):
                taken.update(self._placer.claim(job))
                passed += 1
        while by_size and storage.behind_long(by_size[0][0] * SHORTER):
            if not self._start(by_size[0][2], taken, now):
                break

    def _start(self, job: Job, taken: set[Node] | tuple[()], now: float) -> bool:
        waiting = len(self._storage.waiting) - len(self.parked) - 1
        others = self._running.queries + max(waiting, 0) * len(self._storage.serving)
        choice = self._placer.place(job, others, taken, now)
        if choice is None:
            return False
        storage, processing = choice
        self._withdraw(job)
        self._running.start_query(job, storage, processing, now)
        names = tuple([node.name for node in storage])
        self._commands.append(Grant(job.id, names, tuple([node.name for node in processing])))
        return True

    def _start_hold(self, job: Job, now: float) -> None:
        needs = ordered(job.demand.needs)
        nodes = {n: None for holders in needs for n in self._placer.usable(holders, self._storage)}
        self._running.start_hold(job, list(nodes), now)
        self._commands.append(Grant(job.id, tuple(node.name for node in nodes)))
