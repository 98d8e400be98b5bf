"""The energy that one machine has used since the master started."""

import time

from wattdb_common.profiles import Profile
from wattdb_master.energy.messages import State
from wattdb_master.energy.power import node_watts

USES = ("work", "idle", "asleep", "transition")
"""What energy goes on. Work is what a machine draws above idle."""

_RESTING_USE = {State.ASLEEP: "asleep", State.WAKING: "transition", State.SUSPENDING: "transition"}


class Account:
    """The model charges time by power state, and CPU seconds on top. Not thread-safe.

    While a meter works, the model's charges wait for its next sample, and are scaled to it.
    """

    def __init__(self, profile: Profile, cores: float, state: State, fixed_w: float = 0.0) -> None:
        self.profile = profile
        self.cores = cores
        self.cpu = 0.0
        self.cpu_s = 0.0
        self.meter: str | None = None
        self.measured_w: float | None = None
        self.measured_joules = 0.0
        self._state = state
        self._fixed_w = fixed_w
        self._joules = dict.fromkeys(USES, 0.0)
        self._waiting = dict.fromkeys(USES, 0.0)
        self._is_starting = False
        self._unslept_joules = 0.0
        """What it would have drawn while it was not awake, had it never slept."""
        self._settled_at = time.monotonic()

    @property
    def source(self) -> str:
        return "modelled" if self.measured_w is None else "measured"

    @property
    def modelled_w(self) -> float:
        return self._fixed_w + node_watts(self.profile, self._state, self.cpu)

    @property
    def watts(self) -> float:
        return self.modelled_w if self.measured_w is None else self.measured_w

    @property
    def joules(self) -> float:
        return sum(self.joules_by_use().values())

    @property
    def unmeasured_joules(self) -> float:
        """What the model has charged since the last sample."""
        self._settle()
        return sum(self._waiting.values())

    @property
    def always_on_joules(self) -> float:
        """What the same time and work would have taken, had the machine never slept."""
        by_use = self.joules_by_use()
        return by_use["work"] + by_use["idle"] + self._unslept_joules

    def joules_by_use(self) -> dict[str, float]:
        self._settle()
        return dict(self._joules)

    def work_joules(self, cpu_s: float) -> float:
        """What `cpu_s` of work draws above idle."""
        return (self.profile.peak_w - self.profile.idle_w) * cpu_s / self.cores

    def enter(self, state: State) -> None:
        self._settle()
        self._is_starting = (self._state, state) == (State.DOWN, State.WAKING)
        self._state = state
        if state in (State.ASLEEP, State.DOWN):
            self.cpu = 0.0

    def add_work(self, cpu_s: float, cpu: float) -> None:
        self.cpu = cpu
        self.cpu_s += cpu_s
        # A waking node is charged its peak already. A suspending one reports work done before.
        if self._state is not State.WAKING:
            self._waiting["work"] += self.work_joules(cpu_s)

    def measure(self, joules: float) -> None:
        """The machine has really used this much since the last sample."""
        if not self.unmeasured_joules:
            self._waiting[_RESTING_USE.get(self._state, "idle")] = 1.0
        self._book(joules / sum(self._waiting.values()))
        self.measured_joules += joules

    def stop_measuring(self) -> None:
        self.measured_w = None
        self._settle()

    def _settle(self) -> None:
        now = time.monotonic()
        elapsed_s, self._settled_at = now - self._settled_at, now
        resting_w = self._fixed_w + node_watts(self.profile, self._state, cpu=0.0)
        self._waiting[_RESTING_USE.get(self._state, "idle")] += resting_w * elapsed_s
        if self._state in _RESTING_USE:
            # A machine that never sleeps must start too.
            unslept_w = resting_w if self._is_starting else self.profile.idle_w
            self._unslept_joules += unslept_w * elapsed_s
        if self.measured_w is None:
            self._book(1.0)

    def _book(self, scale: float) -> None:
        for use in USES:
            self._joules[use] += scale * self._waiting[use]
            self._waiting[use] = 0.0
