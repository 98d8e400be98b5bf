"""The default policy: as few joules as the latency target allows."""

import math

from wattdb_master.energy.policies.base import Decision, Policy
from wattdb_master.energy.pool import Pool

UNTARGETED_IDLE_S = 30.0


class Adaptive(Policy):
    react_s = 0.25
    frugal = True

    def __init__(self) -> None:
        self._queued_since_s = math.inf

    def decide(self, pool: Pool, now: float) -> Decision:
        running = len(pool.serving) + len(pool.coming(now))
        if not pool.waiting:
            self._queued_since_s = math.inf
            return Decision(0, 0, "idle", idle_s=UNTARGETED_IDLE_S, linger_s=UNTARGETED_IDLE_S)
        self._queued_since_s = min(self._queued_since_s, now)
        nodes = max(running, max(job.width for job in pool.waiting))
        if now - self._queued_since_s >= 0.25:
            nodes = max(nodes, len(pool.serving) + len(pool.waiting))
        return Decision(nodes, nodes, "queries are waiting", now + 0.25)
