"""The energy that one machine has used since the master started."""

import time

from wattdb_common.profiles import Profile
from wattdb_master.energy.messages import State
from wattdb_master.energy.power import node_watts

USES = ("work", "idle", "asleep", "transition")
"""What energy goes on. Work is what a machine draws above idle."""

_RESTING_USE = {State.ASLEEP: "asleep", State.WAKING: "transition", State.SUSPENDING: "transition"}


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
        self._joules = dict.fromkeys(USES, 0.0)
        self._opened_at = self._settled_at = time.monotonic()

    @property
    def watts(self) -> float:
        return self._fixed_w + node_watts(self.profile, self._state, self.cpu)

    @property
    def joules(self) -> float:
        return sum(self.joules_by_use().values())

    @property
    def always_on_joules(self) -> float:
        """What the same time and work would have taken, had the machine never slept."""
        idle_w = self._fixed_w + self.profile.idle_w
        return idle_w * (time.monotonic() - self._opened_at) + self._joules["work"]

    def joules_by_use(self) -> dict[str, float]:
        self._settle()
        return dict(self._joules)

    def work_joules(self, cpu_s: float) -> float:
        """What `cpu_s` of work draws above idle."""
        return (self.profile.peak_w - self.profile.idle_w) * cpu_s / self.cores

    def enter(self, state: State) -> None:
        self._settle()
        self._state = state
        if state in (State.ASLEEP, State.DOWN):
            self.cpu = 0.0

    def add_work(self, cpu_s: float, cpu: float) -> None:
        self.cpu = cpu
        self.cpu_s += cpu_s
        # A waking node is charged its peak already. A suspending one reports work done before.
        if self._state is not State.WAKING:
            self._joules["work"] += self.work_joules(cpu_s)

    def _settle(self) -> None:
        now = time.monotonic()
        resting_w = self._fixed_w + node_watts(self.profile, self._state, cpu=0.0)
        self._joules[_RESTING_USE.get(self._state, "idle")] += resting_w * (now - self._settled_at)
        self._settled_at = now
