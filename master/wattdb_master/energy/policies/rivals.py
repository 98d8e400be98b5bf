"""The usual ways to size a cluster, at their usual settings: the rivals of `adaptive`."""

import math
from collections import deque

from wattdb_master.energy.policies.base import Decision, Policy
from wattdb_master.energy.pool import Pool


class Static(Policy):
    """Every node stays awake."""

    react_s = math.inf

    def decide(self, pool: Pool, now: float) -> Decision:
        return Decision(len(pool.nodes), len(pool.nodes), "always on")


class _Periodic(Policy):
    """Chooses a number of nodes, at least one, from their use over each period."""

    react_s = math.inf

    def __init__(self, period_s: float, linger_s: float) -> None:
        self._period_s = period_s
        self._linger_s = linger_s
        self._node_seconds = (0.0, 0.0)
        self._decision: Decision | None = None

    def decide(self, pool: Pool, now: float) -> Decision:
        if self._decision and now < self._decision.review_s:
            return self._decision
        (busy_before_s, serving_before_s), self._node_seconds = (
            self._node_seconds,
            pool.node_seconds(now),
        )
        if self._decision:
            busy_s, serving_s = self._node_seconds
            use = (busy_s - busy_before_s) / max(serving_s - serving_before_s, 1e-9)
            nodes = min(max(self.choose(pool, use, now), 1), len(pool.nodes))
            wake_to, keep, reason = nodes, nodes, f"use is {use:.0%}"
        else:
            wake_to, keep, reason = 1, 2**31, "at least one node"
        self._decision = Decision(
            wake_to, keep, reason, now + self._period_s, linger_s=self._linger_s
        )
        return self._decision

    def choose(self, pool: Pool, use: float, now: float) -> int:
        raise NotImplementedError


class Threshold(_Periodic):
    """One more node above `high` use; one fewer after `calm_s` under `low`."""

    def __init__(self, high: float = 0.8, low: float = 0.3, calm_s: float = 60.0) -> None:
        super().__init__(period_s=10.0, linger_s=calm_s)
        self._high, self._low, self._calm_s = high, low, calm_s
        self._low_for_s = 0.0

    def choose(self, pool: Pool, use: float, now: float) -> int:
        nodes = len(pool.serving) + len(pool.coming(now))
        self._low_for_s = self._low_for_s + self._period_s if use < self._low else 0.0
        if self._low_for_s >= self._calm_s:
            self._low_for_s = 0.0
            return nodes - 1
        return nodes + (use > self._high)


class Hpa(_Periodic):
    """The Kubernetes autoscaler: enough nodes for `use`, and the highest of `window_s` stands.

    As there, use within a tenth of the aim changes nothing, and nodes that are still starting
    count as unused, so that a slow wake is not ordered twice.
    """

    def __init__(self, use: float = 0.7, window_s: float = 300.0) -> None:
        super().__init__(period_s=15.0, linger_s=window_s)
        self._use, self._window_s = use, window_s
        self._answers: deque[tuple[float, int]] = deque()

    def choose(self, pool: Pool, use: float, now: float) -> int:
        nodes = len(pool.serving) + len(pool.coming(now))
        if not self._answers:
            self._answers.append((now - self._period_s, nodes))
        needed = len(pool.serving) * use / self._use
        if use > self._use:
            needed = max(needed, nodes)
        answer = nodes if abs(needed - nodes) <= 0.1 * nodes else math.ceil(needed)
        self._answers.append((now, answer))
        while len(self._answers) > 1 and self._answers[0][0] <= now - self._window_s:
            self._answers.popleft()
        return max(answer, min(nodes, max(past for _, past in self._answers)))


class IdleTimeout(Policy):
    """Wakes a node for every `queries` that wait, and suspends one that has idled for `idle_s`."""

    react_s = 0.25

    def __init__(self, idle_s: float = 120.0, queries: int = 1) -> None:
        self._idle_s, self._queries = idle_s, queries

    def decide(self, pool: Pool, now: float) -> Decision:
        if more := len(pool.waiting) // self._queries:
            nodes = len(pool.serving) + more
            return Decision(nodes, nodes, "queries are waiting")
        reason = f"idle for {self._idle_s:g} s"
        return Decision(0, 0, reason, idle_s=self._idle_s, linger_s=self._idle_s)
