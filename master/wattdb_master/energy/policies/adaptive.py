"""The default policy: as few joules as the latency target allows.

A node that idles wastes nearly as much as one that works. So the queue, and not spare nodes,
takes up the swings of the load: work waits while it can still end in time, a node is woken when
that is about to stop being true, and one is suspended when the queue has run dry and the others
can carry on for long enough to repay its next wake.

Capacity is in CPU seconds a second. The constants are shares of the target or of a wake's price.
"""

import math
from operator import attrgetter

from wattdb_master.energy.node import Node
from wattdb_master.energy.policies.base import Decision, Policy
from wattdb_master.energy.policies.caution import Caution
from wattdb_master.energy.policies.forecast import Forecast
from wattdb_master.energy.pool import Pool
from wattdb_master.scheduler.job import Job

WAIT_SHARE = 0.82
"""Of the target, how much a query may be planned to spend in the queue."""
PAYBACK = 2.2
"""A sleep must be expected to save this many times the price of its wake."""
LAST_NODE_PAYBACK = 5.0
FORESIGHT = 0.7
"""For how much of a wake the present rate of arrivals is expected to last."""
RESERVE = 0.15
"""Once a rising load leaves less than this share of the pool, queries are planned to wait less."""
SHORTEST_WAIT_SHARE = 0.6
SCARCITY = 10.0
"""With every wear budget empty, a wake is priced at this many times the gap between new ones."""
LINGER_S = 30.0
"""How long nodes stay after work that had no target, such as a person's queries or a write."""
LINGER_S_MIN = 2.0
UNTARGETED_USE = 0.75
_TARGET_MEMORY_S = 60.0
_SLOWEST_WAKER = attrgetter("wake_s", "number")


class Adaptive(Policy):
    react_s = 0.25
    frugal = True

    def __init__(self) -> None:
        self._forecast = Forecast()
        self._caution = Caution()
        self._target_s: float | None = None
        """The tightest target of recent queries. None, no target, is the tightest of all."""
        self._target_seen_s = -math.inf
        self._planned_s = 1.0
        self._written_s = -math.inf
        self._queued_since_s = math.inf
        self._queued_least = 0
        self._started_s = math.inf

    def observe(self, job: Job, work_s: float, now: float) -> None:
        if not job.is_query:
            self._written_s = now
            return
        tightness, tightest = job.target_s or 0.0, self._target_s or 0.0
        if tightness <= tightest or now > self._target_seen_s + _TARGET_MEMORY_S:
            self._target_s, self._target_seen_s, tightest = job.target_s, now, tightness
        # Patient work among urgent work is seen to when its own deadline nears.
        if tightness <= 2 * tightest:
            self._forecast.observe(work_s)

    def ended(self, job: Job, pool: Pool, now: float) -> None:
        # With every node running, no earlier wake is likely to have helped.
        if job.target_s is not None and pool.resting:
            self._caution.observe(
                job.started_s - job.submitted_s, now - job.submitted_s, job.target_s, now
            )

    def wake_at_s(self, job: Job, wake_s: float, run_s: float) -> float:
        patience_s = job.patience_s * self._caution.usable_share(job.submitted_s)
        return job.submitted_s + WAIT_SHARE * patience_s - 1.3 * wake_s - 2 * run_s

    def decide(self, pool: Pool, now: float) -> Decision:
        usual = max(pool.nodes.values(), key=_SLOWEST_WAKER)
        self._started_s = min(self._started_s, now)
        if self._target_seen_s == -math.inf:
            self._target_s = pool.target_s
        self._planned_s = self._target_s or 2 * usual.wake_s + 2.0
        self.react_s = min(max(self._planned_s / 25, 0.1), 1.0)
        self._forecast.update(min(self._planned_s / 10, 10.0), now)

        coming = pool.coming(now) if pool.waking else []
        running = len(pool.serving) + len(coming)
        wake_to, reason = self._wake_to(pool, coming, usual, now)
        if wake_to > running or pool.waiting or coming:
            return Decision(wake_to, running, reason, now + self.react_s)
        if self._target_s is None:
            return self._shrink_untargeted(pool, usual, now)
        if now < (informed_s := self._started_s + min(self._planned_s / 2, LINGER_S)):
            return Decision(0, running, "the load is not known yet", informed_s)
        return self._shrink(pool, usual, now)

    def _wake_to(self, pool: Pool, coming: list[Node], usual: Node, now: float) -> tuple[int, str]:
        running = len(pool.serving) + len(coming)
        standing = self._standing_queue(pool, usual, now)
        if not pool.resting:
            return running, "every node is running"
        needed = self._standby(pool, usual)
        if not pool.waiting and not needed:
            return running, "nothing is waiting"
        wishes = [(running, "the queue is in hand")]
        nodes = (*pool.serving.values(), *coming)
        capacity = sum(node.cores for node in nodes) / pool.slowdown
        if needed > capacity:
            more = _count(pool, needed - capacity, now)
            wishes.append((running + more, "a wake takes longer than the target allows"))
        if pool.waiting:
            if (lacking := self._lacking(pool, coming, capacity, usual, now)) > 0:
                waiting_s = sum(pool.waiting.values())
                reason = f"{waiting_s:.3g} s of queued work would miss the latency target"
                wishes.append((running + _count(pool, lacking, now), reason))
            if (width := next(iter(pool.waiting)).width) > 1:
                wishes.append((width, "a large query can use more nodes"))
            wishes.append((len(pool.serving) + standing, "queries keep having to wait"))
        wake_to, reason = max(wishes, key=lambda wish: wish[0])
        if wake_to > running and pool.waiting and not needed:
            wake_to = min(wake_to, running + len(pool.wanted()))
        return wake_to, reason

    def _lacking(
        self, pool: Pool, coming: list[Node], capacity: float, usual: Node, now: float
    ) -> float:
        """The capacity to wake now, for the queue and for what will join it during the wake."""
        speed = usual.cores / pool.slowdown
        usable = self._caution.usable_share(now) * self._recoverable_share(pool)
        planned_s, wake_s, wait_s = self._planned_s, usual.wake_s, usable * self._wait_s(speed)
        # However long a query is, all that it can do to the others is to take one node.
        horizon_s = FORESIGHT * wake_s + wait_s
        ahead_s = pool.running_work_s(horizon_s, now) + sum(
            max(node.since_s + node.wake_s - now, 0.0) * speed for node in coming
        )
        due_soon_s = ahead_s
        lacking = 0.0
        queue = sorted(
            (job.submitted_s + usable * (job.target_s or planned_s), job.id, work_s)
            for job, work_s in pool.waiting.items()
        )
        for deadline_s, _, work_s in queue:
            left_s = deadline_s - now - 0.5 * work_s / speed - 0.05 * planned_s
            if not capacity:
                excess_s = ahead_s if ahead_s > speed * (left_s - wake_s) else 0.0
            else:
                # No wake can help a query that must start before the node is up.
                excess_s = ahead_s - capacity * left_s if left_s > wake_s else 0.0
            if excess_s > 0:
                lacking = max(lacking, excess_s / max(left_s - wake_s, 0.3 * planned_s))
            ahead_s += min(work_s, speed * max(left_s, horizon_s))
            if deadline_s <= now + wake_s + planned_s:
                due_soon_s += min(work_s, speed * horizon_s)
        lacking = min(lacking, len(queue) * speed)

        arriving_s = self._forecast.queries_per_s * FORESIGHT * wake_s
        arriving_s *= min(self._forecast.mean_work_s, speed * horizon_s)
        projected = (due_soon_s + arriving_s - capacity * horizon_s) / max(
            horizon_s - wake_s, wait_s / 2
        )
        if capacity or lacking or projected > speed:
            return max(lacking, min(projected, (len(queue) + arriving_s) * speed + capacity))
        return 0.0

    def _recoverable_share(self, pool: Pool) -> float:
        """Only capacity beyond the load can work off a queue, so with little it must stay short."""
        if not self._forecast.rising:
            return 1.0
        nodes = (*pool.serving.values(), *pool.waking.values(), *pool.resting.values())
        use = self._forecast.smooth_cpu_per_s * pool.slowdown / sum(node.cores for node in nodes)
        return min(max((1 - use) / RESERVE, SHORTEST_WAIT_SHARE), 1.0)

    def _standing_queue(self, pool: Pool, usual: Node, now: float) -> int:
        """How many queries without a target have been waiting all along: speed comes first."""
        queued = 0
        if self._target_s is None:
            queued = sum(job.target_s is None for job in pool.waiting)
        if not queued or (pool.waking and not usual.wakes_instantly):
            self._queued_since_s = math.inf
        elif self._queued_since_s == math.inf:
            self._queued_since_s, self._queued_least = now, queued
        else:
            self._queued_least = min(self._queued_least, queued)
            if now - self._queued_since_s >= max(usual.wake_s / 2, 0.2):
                self._queued_since_s = math.inf
                return math.ceil(self._queued_least / usual.slots)
        return 0

    def _standby(self, pool: Pool, usual: Node) -> float:
        """The capacity to have awake beforehand, where a wake would come too late to help."""
        speed = usual.cores / pool.slowdown
        wait_s, forecast = self._wait_s(speed), self._forecast
        if self._target_s is None or wait_s >= usual.wake_s:
            return 0.0
        load = forecast.lasting_cpu_per_s
        # Enough that under one query in a hundred waits too long, by the heavy-traffic formula.
        spread = 2.3 * load * min(forecast.heavy_work_s, speed * self._planned_s) / wait_s
        needed = (load + math.sqrt(load * load + 4 * spread)) / 2
        if pool.role == "processing":
            # The odd query can do without: it runs whole on a storage node.
            return needed * (load > speed / 2)
        # A target that no wake could meet keeps a node for good. Heavy queries do so for a while.
        always = pool.target_s == self._target_s and WAIT_SHARE * self._planned_s < usual.wake_s
        return max(needed, 1e-9) if always else needed * (needed > speed / 5)

    def _shrink(self, pool: Pool, usual: Node, now: float) -> Decision:
        busy = len(pool.serving) - len(pool.idle)
        if not pool.idle:
            return Decision(0, busy, "every node is busy")
        wait_s = self._wait_s(usual.cores / pool.slowdown)
        price_s = _wake_price_s(pool, pool.idle[-1], now)
        load = self._forecast.lasting_cpu_per_s
        # With a little less capacity than load, the queue takes long to use up the wait.
        needed = load / (1 + wait_s / (PAYBACK * price_s)) if len(pool.serving) > 1 else 0.0
        needed = max(needed, self._standby(pool, usual))
        # The last node would sleep until the next query, and for as long as that can wait.
        linger_s = max(LAST_NODE_PAYBACK * price_s - wait_s, LINGER_S_MIN)
        if now < self._written_s + LINGER_S:
            linger_s = max(linger_s, LINGER_S)
        settled = len(pool.serving) == 1 or load < usual.cores / 100
        return Decision(
            0,
            busy,
            _spare_reason(load, usual),
            now + (max(price_s, 10.0) if settled else max(self._planned_s / 10, self.react_s)),
            linger_s=linger_s,
            keep_cores=needed * pool.slowdown,
        )

    def _shrink_untargeted(self, pool: Pool, usual: Node, now: float) -> Decision:
        linger_s = min(max(LINGER_S, usual.break_even_s), 10 * LINGER_S)
        if usual.wakes_instantly:
            return Decision(0, 0, f"idle for {linger_s:.0f} s", idle_s=linger_s, linger_s=linger_s)
        calm_s = max((node.since_s for node in pool.serving.values()), default=0.0) + linger_s
        if now < calm_s and pool.serving:
            return Decision(0, len(pool.serving), "only just woken", calm_s)
        load = self._forecast.lasting_cpu_per_s
        matters = len(pool.serving) > 1 and load > usual.cores / 100
        return Decision(
            0,
            0,
            _spare_reason(load, usual),
            now + 2.0 if matters else math.inf,
            linger_s=linger_s,
            keep_cores=load * pool.slowdown / UNTARGETED_USE if matters else 0.0,
        )

    def _wait_s(self, speed: float) -> float:
        """How long a query may wait, leaving time for a heavy one to run."""
        run_s = self._forecast.heavy_work_s / speed
        return max(
            min(WAIT_SHARE * self._planned_s, self._planned_s - 1.1 * run_s), 0.1 * self._planned_s
        )


def _wake_price_s(pool: Pool, node: Node, now: float) -> float:
    """In seconds of idling: its joules, and more as the pool's wear budgets run low."""
    budgets = [other.wear for other in pool.nodes.values()]
    wakes_per_s = sum(budget.wakes_per_s for budget in budgets)
    if not wakes_per_s:
        return math.inf
    spent = 1 - sum(budget.left(now) for budget in budgets) / sum(b.size for b in budgets)
    return max(node.break_even_s, LINGER_S_MIN) + SCARCITY * spent**8 / wakes_per_s


def _count(pool: Pool, capacity: float, now: float) -> int:
    """How many more nodes give this capacity, taken in the order in which they are woken."""
    count = 0
    for node in pool.wakeable(now):
        if capacity <= 0:
            break
        capacity -= node.cores / pool.slowdown
        count += 1
    return count


def _spare_reason(load: float, usual: Node) -> str:
    return f"not needed at a load of {load / usual.cores:.2f} nodes"
