"""One modelled node: its power state, its share of CPU for each task, its buffer and its link."""

import math

from wattdb_bench.simulator.agenda import Then
from wattdb_bench.simulator.model import ClusterModel, Kind
from wattdb_master.energy.messages import NodeSpec, State
from wattdb_master.energy.power import node_watts


class Board:
    def __init__(self, spec: NodeSpec, model: ClusterModel) -> None:
        self.spec = spec
        self.state = State.AWAKE
        self.version = 0
        """Grows whenever the time of the next finish changes, which voids the earlier one."""
        self.cpu_s = 0.0
        self._disk_bytes_per_s = model.disk_bytes_per_s
        self._tasks: list[tuple[float, Then]] = []
        self._served_s = 0.0
        """The work that each task has been given so far. A task ends at a mark on this scale."""
        self._counted_s = 0.0
        self._state_joules = 0.0
        self._state_since_s = 0.0
        self._link_free_s = 0.0
        self._disk_free_s = 0.0
        self._cold = False
        self._warm_bytes = 0.0

    def enter(self, state: State, now: float) -> None:
        watts = node_watts(self.spec.profile, self.state, 0.0)
        self._state_joules += watts * (now - self._state_since_s)
        self.state, self._state_since_s = state, now
        if state is State.ASLEEP and self.spec.profile.powers_off:
            self._cold, self._warm_bytes = True, 0.0

    def joules(self, now: float) -> float:
        self.enter(self.state, now)
        profile = self.spec.profile
        return self._state_joules + (profile.peak_w - profile.idle_w) * self.cpu_s / self.spec.cores

    def add(self, work_s: float, then: Then, now: float) -> None:
        self._advance(now)
        self._tasks.append((self._served_s + work_s, then))
        if len(self._tasks) > 1:
            self._tasks.sort(key=lambda task: task[0])

    def finish_first(self, now: float) -> Then:
        self._advance(now)
        return self._tasks.pop(0)[1]

    def next_finish_s(self) -> float:
        if not self._tasks:
            return math.inf
        left_s = max(self._tasks[0][0] - self._served_s, 0.0)
        return self._counted_s + left_s * len(self._tasks) / self.spec.cores

    def read(self, kind: Kind, share: float, now: float) -> float:
        """When the rows are in the buffer. Queries are taken to scan the same, hottest, bytes."""
        wanted_bytes = kind.read_bytes * share
        buffered_bytes = min(self.spec.memory_bytes, self._warm_bytes if self._cold else math.inf)
        if wanted_bytes <= buffered_bytes:
            return now
        self._warm_bytes = wanted_bytes
        disk_s = (wanted_bytes - buffered_bytes) / self._disk_bytes_per_s
        self._disk_free_s = max(self._disk_free_s, now) + disk_s
        return self._disk_free_s

    def carry(self, size_bytes: float, since_s: float) -> float:
        """When its link has carried these bytes, which began to flow at `since_s`."""
        wire_s = size_bytes / self.spec.link_bytes_per_s
        self._link_free_s = max(self._link_free_s, since_s) + wire_s
        return self._link_free_s

    def _advance(self, now: float) -> None:
        if self._tasks:
            done_s = (now - self._counted_s) * self.spec.cores
            self._served_s += done_s / len(self._tasks)
            self.cpu_s += done_s
        self._counted_s = now
        self.version += 1
