"""What the governor knows of one node."""

import math
from typing import TYPE_CHECKING

from wattdb_master.energy.messages import NodeSpec, Pin, State
from wattdb_master.energy.wear import WearBudget

if TYPE_CHECKING:
    from wattdb_master.scheduler.job import Job

INSTANT_WAKE_S = 0.1


class Node:
    """The lifecycle writes a node's state, and the scheduler the work on it."""

    def __init__(self, spec: NodeSpec, number: int, wear: WearBudget, now: float) -> None:
        self.name = spec.name
        self.number = number
        self.describe(spec)
        self.wear = wear
        self.pin: Pin = "auto"

        self.state = State.DOWN
        self.reason = "not heard from yet"
        self.since_s = now
        self.epoch = 0
        self.deadline_s = math.inf
        self.repeat_s = math.inf
        self.signalled = False
        """Whether it is waking because of a wake signal, and not merely being probed."""
        self.failures = 0
        self.failed_s = -math.inf
        self.keep_until_s = now
        """It is not drained again before this time, after a drain or a suspend came to nothing."""
        self.wakes = 0
        self.wake_s = spec.profile.wake_s
        """From signal to ready, as learnt."""
        self.refill_s = 0.0
        """The time that queries lose to a cold buffer after a wake, as learnt."""
        self.cold_until_s = now
        self.cold_lost_s = 0.0

        self.jobs: dict[int, Job] = {}
        self.load = 0.0
        """The slots that its queries take."""
        self.shortest_s = 0.0
        """The work here of the smallest query that takes a slot."""
        self.has_room = True
        self.reserved_bytes = 0
        self.used_s = now
        self.cpu = 0.0
        self.background_cpu = 0.0
        """Measured load that no query explains."""
        self.heard_s = now

    def describe(self, spec: NodeSpec) -> None:
        self.spec = spec
        self.cores = spec.cores
        self.slots = math.ceil(spec.cores)
        self.joules_per_cpu_s = (spec.profile.peak_w - spec.profile.asleep_w) / spec.cores
        self.rank = (self.joules_per_cpu_s, self.number)
        self.wakes_instantly = spec.profile.wake_s < INSTANT_WAKE_S

    @property
    def late_s(self) -> float:
        """The time from which a waking node is no longer counted on."""
        return self.since_s + 1.5 * self.wake_s + 2.0

    @property
    def break_even_s(self) -> float:
        """How long it could idle for the joules of one suspend and wake."""
        profile = self.spec.profile
        lost_s = profile.suspend_s + self.wake_s + self.refill_s
        idle_w = profile.idle_w - profile.asleep_w
        return lost_s * (profile.peak_w - profile.asleep_w) / idle_w if idle_w else math.inf
