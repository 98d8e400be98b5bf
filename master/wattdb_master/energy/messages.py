"""What the governor hears (events) and what it asks for (commands).

Messages about a node's power may be lost, late or repeated. So each command carries an epoch,
which its answer echoes. A node remembers the highest epoch that it has been probed with and
refuses a `Suspend` with a lower one; once it has accepted a `Suspend`, it answers no probe until
it has slept or given up. Together these keep a late `Suspend` from stopping a node that has work.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

from wattdb_common.config import Role
from wattdb_common.profiles import Profile

Placement = Literal["auto", "storage", "processing"]
Pin = Literal["auto", "awake", "asleep"]
Needs = frozenset[frozenset[str]]
"""Sets of storage nodes, each the holders of some data. A grant has a node of every set."""

GIGABIT_BYTES_PER_S = 117e6


class State(StrEnum):
    AWAKE = "awake"
    DRAINING = "draining"
    SUSPENDING = "suspending"
    ASLEEP = "asleep"
    WAKING = "waking"
    DOWN = "down"


@dataclass(frozen=True, slots=True)
class NodeSpec:
    name: str
    role: Role
    profile: Profile
    cores: float = 1.0
    """CPU seconds of work that it does in a second: its threads, or its pace if that is less."""
    memory_bytes: int = 2 * 2**30
    link_bytes_per_s: float = GIGABIT_BYTES_PER_S
    can_wake: bool = True
    """False if nothing could bring it back, in which case it is never suspended."""
    spinning_disk: bool = False


@dataclass(frozen=True, slots=True)
class Demand:
    """What a query asks for before it runs."""

    needs: Needs
    work_s: float
    """The planner's estimate of CPU seconds, `offload_work_s` included."""
    shape: Hashable | None = None
    """Equal for queries that differ only in literals. With None, the estimate is taken as it is."""
    offload_work_s: float = 0.0
    """The part of the work that processing nodes could do."""
    offload_bytes: int = 0
    placement: Placement = "auto"
    memory_bytes: int = 0
    splittable: bool = False
    latency_target_s: float | None = None


@dataclass(frozen=True, slots=True)
class Tick:
    """Time has reached `Governor.next_tick_s`. An early or extra tick does no harm."""


@dataclass(frozen=True, slots=True)
class ClockRead:
    """The local time, for the weekly schedule. Send it at the start, and when the clock jumps."""

    local_time: datetime


@dataclass(frozen=True, slots=True)
class NodeJoined:
    """A node has registered, or is remembered from before a restart. It will be probed."""

    spec: NodeSpec


@dataclass(frozen=True, slots=True)
class NodeLeft:
    node: str


@dataclass(frozen=True, slots=True)
class NodePinned:
    node: str
    pin: Pin


@dataclass(frozen=True, slots=True)
class NodeReady:
    """Answers `Wake` and `Probe`: the node replied to a probe and has caught up."""

    node: str
    epoch: int


@dataclass(frozen=True, slots=True)
class NodeAsleep:
    """Answers `Suspend`: the node has stopped, and a wake signal would now bring it back."""

    node: str
    epoch: int


@dataclass(frozen=True, slots=True)
class CommandFailed:
    """Answers `Wake`, `Probe` or `Suspend`: no reply, a refusal or a driver's error."""

    node: str
    epoch: int
    reason: str


@dataclass(frozen=True, slots=True)
class NodeLost:
    """A node that should be running has stopped answering."""

    node: str
    reason: str


@dataclass(frozen=True, slots=True)
class NodeLoad:
    """A heartbeat. It never keeps a node awake, but gives away one that was thought stopped."""

    node: str
    cpu: float
    """The share of its `cores` used since the last heartbeat, from 0 to 1."""


@dataclass(frozen=True, slots=True)
class QuerySubmitted:
    job: int
    demand: Demand


@dataclass(frozen=True, slots=True)
class HoldRequested:
    """Keeps nodes awake for a write, catch-up or compaction. It never queues behind queries.

    The grant names every awake node of `needs`. If those do not cover `needs`, the rest is woken,
    or without `wake` the hold is refused at once.
    """

    job: int
    needs: Needs
    wake: bool = True


@dataclass(frozen=True, slots=True)
class JobReleased:
    """Ends a query or hold, granted or not."""

    job: int
    cpu_s: float | None = None
    """The CPU seconds of all nodes together, if the query ran to its end."""


Event = (
    Tick
    | ClockRead
    | NodeJoined
    | NodeLeft
    | NodePinned
    | NodeReady
    | NodeAsleep
    | CommandFailed
    | NodeLost
    | NodeLoad
    | QuerySubmitted
    | HoldRequested
    | JobReleased
)


@dataclass(frozen=True, slots=True)
class Wake:
    """Send the wake signal, and probe until the node answers or `within_s` have passed.

    It is repeated with the same epoch while the node is late: send the signal again.
    """

    node: str
    epoch: int
    within_s: float


@dataclass(frozen=True, slots=True)
class Probe:
    """Probe once, without a wake signal."""

    node: str
    epoch: int


@dataclass(frozen=True, slots=True)
class Suspend:
    node: str
    epoch: int


@dataclass(frozen=True, slots=True)
class Grant:
    """The job may use these nodes, and they stay awake, until it is released."""

    job: int
    storage: tuple[str, ...]
    processing: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Refuse:
    """The job cannot be served, and is forgotten."""

    job: int
    reason: str
    holders: frozenset[str] | None = None
    """The set of its `needs` that no node could serve, if that is the cause."""


@dataclass(frozen=True, slots=True)
class Transition:
    """A node changed state. For the record: there is nothing to do."""

    node: str
    from_state: State
    to_state: State
    reason: str


@dataclass(frozen=True, slots=True)
class Warn:
    """Something for the log, such as the failure of a user's policy."""

    message: str


Command = Wake | Probe | Suspend | Grant | Refuse | Transition | Warn
