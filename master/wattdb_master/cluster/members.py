"""The master's live view of one node."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import grpc

from wattdb_common.config import Role
from wattdb_common.errors import UnavailableError
from wattdb_common.profiles import Profile
from wattdb_common.proto import control_pb2
from wattdb_master.cluster.accounts import ModelledAccount
from wattdb_master.cluster.registry import NodeRecord
from wattdb_master.energy.messages import NodeSpec, State

SERVING = (State.AWAKE, State.DRAINING)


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

    def __init__(self, record: NodeRecord, default_profile: Profile) -> None:
        self.name = record.name
        self.record = record
        self.state = State.DOWN
        self.reason = "not heard from yet"
        self.visit: Visit | None = None
        self.load = control_pb2.Load(disk_free_bytes=record.disk_free_bytes)
        self.leaving = False
        self.wakes = 0
        self.times_down = 0
        self.account = ModelledAccount(record.profile or default_profile, record.cores, self.state)
        self.catching_up = threading.Lock()
        self._default_profile = default_profile

    @property
    def profile(self) -> Profile:
        return self.record.profile or self._default_profile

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
        self.state, self.reason = state, reason
        self.times_down += state is State.DOWN
        self.account.enter(state)

    def note_load(self, load: control_pb2.Load) -> None:
        if load.boot_id == self.load.boot_id:
            if load.cpu_s < self.load.cpu_s:  # Overtaken on its way.
                return
            self.account.add_work(load.cpu_s - self.load.cpu_s, load.cpu)
        self.load = load

    def spec(self) -> NodeSpec:
        record = self.record
        return NodeSpec(
            name=record.name,
            role=record.role,
            profile=self.profile,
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
