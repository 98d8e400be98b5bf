"""The master's live view of one node."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import grpc

from wattdb_common.config import BoardConfig, MasterConfig, Role
from wattdb_common.devices.sampler import Sample
from wattdb_common.errors import UnavailableError
from wattdb_common.profiles import Profile
from wattdb_common.proto import control_pb2
from wattdb_master.cluster.accounts import Account
from wattdb_master.cluster.drivers import PowerDriver, driver_for
from wattdb_master.cluster.metering import Metering
from wattdb_master.cluster.registry import NodeRecord
from wattdb_master.energy.messages import NodeSpec, State

SERVING = (State.AWAKE, State.DRAINING)

_OVERSLEPT_S_MIN = 120.0


@dataclass(frozen=True)
class NodeInfo:
    """A node as it was at one moment."""

    name: str
    role: Role
    state: State
    leaving: bool
    """It is being removed, so nothing new should be placed on it."""
    threads: int
    cores: float
    memory_bytes: int
    disk_bytes: int
    disk_free_bytes: int
    link_bytes_per_s: float
    disk_id: str
    """Changes when its data directory is wiped or replaced."""
    boot_id: str
    """Changes when its process restarts."""

    @property
    def awake(self) -> bool:
        return self.state is State.AWAKE


@dataclass(frozen=True, eq=False)
class Visit:
    """Lasts from a node's registration until it sleeps, dies or loses its connection."""

    address: str
    channel: grpc.Channel
    hang_up: Callable[[], object]


class Member:
    """Changed only under the control loop's lock."""

    POWER_OFF_S = 2.0
    """A shorter cut might not reset a board."""

    def __init__(self, record: NodeRecord, default_profile: Profile, config: MasterConfig) -> None:
        self.name = record.name
        self.record = record
        self.board = config.boards.get(record.name, BoardConfig())
        self.state = State.DOWN
        self.reason = "not heard from yet"
        self.visit: Visit | None = None
        self.load = control_pb2.Load(disk_free_bytes=record.disk_free_bytes)
        self.leaving = False
        self.wakes = 0
        self.setbacks = 0
        """How often it has gone down, or failed to suspend."""
        self.catching_up = threading.Lock()
        self.switching = threading.Lock()
        self._default_profile = default_profile
        self.account = Account(self.profile, record.cores, self.state)
        # A plug sees more than the node's own meter.
        self._metering = None if self.board.meter or config.cluster_meter else Metering()
        if not self._metering:
            self.account.meter = "a plug that is yet to be read"
        self._put_to_sleep = False
        self._called_at: float | None = None

    @property
    def profile(self) -> Profile:
        profile = self.record.profile or self._default_profile
        if self.record.sleep == "freeze":
            return profile
        return replace(profile, powers_off=self.record.sleep == "halt")

    @property
    def suspend_s(self) -> float:
        """Until a wake signal would work."""
        cut_s = self.board.halt_wait_s + self.POWER_OFF_S if self.record.sleep == "halt" else 0
        return self.profile.suspend_s + cut_s

    @property
    def driver(self) -> PowerDriver:
        return driver_for(self.record, self.board)

    @property
    def why_never_asleep(self) -> str | None:
        try:
            driver_for(self.record, self.board)
        except UnavailableError as error:
            return str(error)
        if self.record.wake_failed:
            return f"it once failed to wake; when that is mended, `wattdb node auto {self.name}`"
        return None

    @property
    def overslept(self) -> bool:
        """A board was put to sleep, and called so long ago that the call cannot be what woke it."""
        if self._called_at is None or self.record.sleep == "freeze":
            return False
        patience_s = max(_OVERSLEPT_S_MIN, 5 * self.profile.wake_s)
        return time.monotonic() - self._called_at > patience_s

    @property
    def has_reported(self) -> bool:
        return bool(self.load.boot_id)

    def current_visit(self) -> Visit:
        visit = self.visit
        if visit is None:
            raise UnavailableError(f"{self.name} cannot be reached")
        return visit

    def update(self, record: NodeRecord) -> None:
        self.record = record
        self.account.profile, self.account.cores = self.profile, record.cores

    def enter(self, state: State, reason: str) -> None:
        if self.state is State.SUSPENDING:
            self._put_to_sleep = state is State.ASLEEP
            self.setbacks += state is State.AWAKE
        elif self._put_to_sleep and state is State.WAKING:
            self._put_to_sleep, self._called_at = False, time.monotonic()
        self.state, self.reason = state, reason
        self.setbacks += state is State.DOWN
        self.account.enter(state)

    def begin_visit(self, visit: Visit) -> None:
        self.visit = visit
        self._put_to_sleep, self._called_at = False, None

    def end_visit(self) -> None:
        self.visit = None
        if self._metering:
            self._metering.lose(self.account)

    def note_load(self, load: control_pb2.Load) -> None:
        if load.boot_id == self.load.boot_id:
            if load.cpu_s < self.load.cpu_s:  # Overtaken on its way.
                return
            self.account.add_work(load.cpu_s - self.load.cpu_s, load.cpu)
        self.load = load
        if self._metering and self.visit and load.HasField("sample"):
            sample = load.sample
            self._metering.hear(
                Sample(sample.meter, sample.run, sample.watts, sample.joules, sample.error),
                [self.account],
            )

    def spec(self) -> NodeSpec:
        record = self.record
        return NodeSpec(
            name=record.name,
            role=record.role,
            profile=replace(self.profile, suspend_s=self.suspend_s),
            can_wake=self.why_never_asleep is None,
            cores=record.cores,
            memory_bytes=record.memory_bytes,
            link_bytes_per_s=record.link_bytes_per_s,
            spinning_disk=record.spinning_disk,
        )

    def info(self) -> NodeInfo:
        record = self.record
        return NodeInfo(
            name=record.name,
            role=record.role,
            state=self.state,
            leaving=self.leaving,
            threads=record.threads,
            cores=record.cores,
            memory_bytes=record.memory_bytes,
            disk_bytes=record.disk_bytes,
            disk_free_bytes=self.load.disk_free_bytes,
            link_bytes_per_s=record.link_bytes_per_s,
            disk_id=record.disk_id,
            boot_id=self.load.boot_id,
        )
