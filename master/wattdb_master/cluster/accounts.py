"""The energy that one machine has used since the master started."""

import time

from wattdb_common.profiles import Profile
from wattdb_master.energy.messages import State
from wattdb_master.energy.power import node_watts


class ModelledAccount:
    """Time is charged by power state, and CPU seconds on top. Not thread-safe."""

    source = "modelled"

    def __init__(self, profile: Profile, cores: float, state: State, fixed_w: float = 0.0) -> None:
        self.profile = profile
        self.cores = cores
        self.cpu = 0.0
        self.cpu_s = 0.0
        self._state = state
        self._fixed_w = fixed_w
        self._joules = 0.0
        self._settled_at = time.monotonic()

    @property
    def watts(self) -> float:
        return self._fixed_w + node_watts(self.profile, self._state, self.cpu)

    @property
    def joules(self) -> float:
        resting_w = self._fixed_w + node_watts(self.profile, self._state, cpu=0.0)
        return self._joules + resting_w * (time.monotonic() - self._settled_at)

    def work_joules(self, cpu_s: float) -> float:
        """What `cpu_s` of work draws above idle."""
        return (self.profile.peak_w - self.profile.idle_w) * cpu_s / self.cores

    def enter(self, state: State) -> None:
        self._joules, self._settled_at = self.joules, time.monotonic()
        self._state = state
        if state in (State.ASLEEP, State.DOWN):
            self.cpu = 0.0

    def add_work(self, cpu_s: float, cpu: float) -> None:
        self.cpu = cpu
        self.cpu_s += cpu_s
        # A waking node is charged its peak already. A suspending one reports work done before.
        if self._state is not State.WAKING:
            self._joules += self.work_joules(cpu_s)
