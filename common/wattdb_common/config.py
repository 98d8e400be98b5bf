"""What a master or a node is told when it starts.

These are plain dataclasses, so that a node need not load a validator: `config_file` checks them.
In TOML a field loses its `_bytes` or `_s` and takes a unit instead: `memory = "512MB"`.
"""

from dataclasses import dataclass, field
from datetime import time
from pathlib import Path
from typing import Any, Literal, get_args

from wattdb_common.addresses import is_loopback, split_address
from wattdb_common.devices import AnyMeter, AnySwitch, Plug
from wattdb_common.machine import usable_cores, usable_memory_bytes

Role = Literal["storage", "processing"]
Sleep = Literal["freeze", "suspend", "halt", "never"]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

LOOPBACK = "127.0.0.1"
MEMORY_BYTES_MIN = 128_000_000
PACE_CORES_MIN = 0.02

_PORT = {"ge": 0, "le": 65535}
_SECRET: dict[str, Any] = {"min_length": 16, "pattern": r"^[A-Za-z0-9_.+/=-]+$"}


def _default_memory_bytes() -> int:
    # The rest is for the operating system and its page cache.
    return usable_memory_bytes() * 3 // 4


@dataclass(frozen=True, kw_only=True)
class AwakeWindow:
    """Hours of the week, in the master's local time, with a higher minimum of awake nodes."""

    days: tuple[Weekday, ...] = get_args(Weekday)
    start: time
    end: time
    storage: int = field(default=0, metadata={"ge": 0})
    processing: int = field(default=0, metadata={"ge": 0})


@dataclass(frozen=True, kw_only=True)
class EnergyConfig:
    policy: str = "adaptive"
    latency_target_s: float | None = field(default=None, metadata={"gt": 0})
    power_cap_w: float | None = field(default=None, metadata={"gt": 0})
    min_awake_storage: int = field(default=0, metadata={"ge": 0})
    min_awake_processing: int = field(default=0, metadata={"ge": 0})
    schedule: tuple[AwakeWindow, ...] = ()
    wakes_per_hour: float = field(default=12, metadata={"gt": 0})
    spinning_disk_wakes_per_hour: float = field(default=1, metadata={"gt": 0})


@dataclass(frozen=True, kw_only=True)
class BoardConfig:
    """The devices around one node. They are the master's to name: it runs their commands."""

    switch: AnySwitch | None = None
    meter: Plug | None = None
    halt_wait_s: float = field(default=30, metadata={"gt": 0, "le": 300})
    """How long a halting board must have been off the network before its power is cut."""
    halted_below_w: float | None = field(default=None, metadata={"gt": 0})
    """The meter must also have fallen below this."""


@dataclass(frozen=True, kw_only=True)
class MasterConfig:
    data_dir: Path
    token: str = field(repr=False, metadata=_SECRET)
    """What the master and the nodes show each other."""
    client_token: str = field(repr=False, metadata=_SECRET)
    host: str = LOOPBACK
    port: int = field(default=7439, metadata=_PORT)
    """Where clients connect. Here and below, port 0 picks a free one."""
    control_port: int = field(default=7440, metadata=_PORT)
    """Where nodes register."""
    web_port: int = field(default=7441, metadata=_PORT)
    """The dashboard and the metrics."""
    memory_bytes: int = field(
        default_factory=_default_memory_bytes, metadata={"ge": MEMORY_BYTES_MIN}
    )
    copies: int | None = field(default=None, metadata={"ge": 1})
    """The default for new tables. None keeps a copy on every storage node that has room."""
    spare_bytes: int = field(default=1_000_000_000, metadata={"ge": 0})
    """How much the master's disk holds as a second copy, before a second storage node is woken."""
    rebuild_after_s: float = field(default=600, metadata={"ge": 0})
    """How long a storage node may be down before its copies are rebuilt elsewhere."""
    profile: str = "host"
    """The power profile of the master, the switch and every node that names none."""
    energy: EnergyConfig = EnergyConfig()
    tls: bool | None = None
    """None encrypts unless `host` is loopback."""
    tls_names: tuple[str, ...] = ()
    """Further host names and addresses for the master's certificate."""
    authority_file: Path | None = None
    ca_file: Path | None = None
    """Where the master puts the certificate that nodes must trust."""
    meter: AnyMeter | None = None
    cluster_meter: AnyMeter | None = None
    boards: dict[str, BoardConfig] = field(default_factory=dict)

    @property
    def encrypted(self) -> bool:
        return not is_loopback(self.host) if self.tls is None else self.tls


@dataclass(frozen=True, kw_only=True)
class NodeConfig:
    name: str = field(metadata={"pattern": r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"})
    role: Role
    master: str
    """The master's host and control port."""
    token: str = field(repr=False, metadata=_SECRET)
    data_dir: Path
    swap_dir: Path
    swap_quota_bytes: int = field(default=64_000_000_000, metadata={"ge": 0})
    threads: int = field(default_factory=usable_cores, metadata={"ge": 1})
    memory_bytes: int = field(
        default_factory=_default_memory_bytes, metadata={"ge": MEMORY_BYTES_MIN}
    )
    """For the whole process, Arrow buffers included."""
    host: str = LOOPBACK
    port: int = field(default=0, metadata=_PORT)
    wake_port: int = field(default=0, metadata=_PORT)
    """The UDP port on which the node's network card hears Wake-on-LAN."""
    profile: str | None = None
    pace_cores: float | None = field(default=None, metadata={"ge": PACE_CORES_MIN})
    link_mbit: float | None = field(default=None, metadata={"gt": 0})
    """None asks the network interface."""
    spinning_disk: bool | None = None
    """None asks the disk that holds `data_dir`."""
    tls: bool | None = None
    """None encrypts unless both `host` and `master` are loopback."""
    ca_file: Path | None = None
    sleep: Sleep = "freeze"
    """`freeze` imitates a board. Only `sleep_command` can stop a real one."""
    sleep_command: tuple[str, ...] = ()
    mac: str | None = field(
        default=None, metadata={"pattern": r"^[0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5}$"}
    )
    """None asks the interface that faces the master."""
    meter: AnyMeter | None = None

    @property
    def encrypted(self) -> bool:
        local = is_loopback(self.host) and is_loopback(split_address(self.master)[0])
        return not local if self.tls is None else self.tls
