"""The options that a local cluster keeps between starts, and the processes that they call for."""

import random
import re
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, get_args

from wattdb_common.addresses import claim_port, join_address
from wattdb_common.config import (
    LOOPBACK,
    MEMORY_BYTES_MIN,
    PACE_CORES_MIN,
    EnergyConfig,
    MasterConfig,
    NodeConfig,
    Role,
)
from wattdb_common.directories import make_token_file, read_record, write_record
from wattdb_common.errors import InvalidError
from wattdb_common.machine import usable_cores, usable_memory_bytes
from wattdb_common.profiles import load_profile, profile_names
from wattdb_common.units import format_size
from wattdb_master.cluster.registry import Registry

NODES_MAX = 64

_FILE = "local.json"
_FORMAT = 1
_DEFAULT_MEMORY_BYTES_MIN = 512_000_000
# Below the ports that the system hands out by itself, so that none is taken before it is bound.
_FREE_PORTS = range(20_000, 32_000)


@dataclass(frozen=True, kw_only=True)
class Options:
    """None leaves a choice to WattDB, anew at each start."""

    storage: int = 2
    processing: int = 1
    port: int | None = None
    copies: int | None = None
    spare_bytes: int = MasterConfig.spare_bytes
    rebuild_after_s: float = MasterConfig.rebuild_after_s
    threads: int | None = None
    node_memory_bytes: int | None = None
    profile: str = "host"
    pace_cores: float | None = None
    policy: str | None = None
    latency_target_s: float | None = None
    energy: dict[str, Any] = field(default_factory=dict)
    """Further fields of EnergyConfig."""

    def __post_init__(self) -> None:
        for option, value, least, most in (
            ("--storage", self.storage, 1, NODES_MAX),
            ("--processing", self.processing, 0, NODES_MAX),
            ("--port", self.port, 1, 65535),
            ("--copies", self.copies, 1, NODES_MAX),
            ("--threads", self.threads, 1, 1024),
            ("--pace", self.pace_cores, PACE_CORES_MIN, 1024),
        ):
            if value is not None and not least <= value <= most:
                raise InvalidError(f"{option} must be from {least} to {most}, not {value}")
        if self.node_memory_bytes is not None and self.node_memory_bytes < MEMORY_BYTES_MIN:
            raise InvalidError(f"--node-memory must be at least {format_size(MEMORY_BYTES_MIN)}")


class Layout:
    """Make one only while holding the directory's lock."""

    def __init__(self, directory: Path, changes: Mapping[str, Any]) -> None:
        """A change to None keeps what is stored. A change to 0 unsets what may be unset."""
        self._directory = directory
        self._registry = Registry(directory / "master")
        stored = read_record(directory / _FILE, _FORMAT)
        self._known = {role: self._known_nodes(role, stored) for role in get_args(Role)}
        if stored:
            counts = {role: len(names) for role, names in self._known.items()}
            before = stored["options"] | counts
        else:
            before = {
                role: max(len(names), getattr(Options, role)) for role, names in self._known.items()
            }
        self.options = _changed(before, changes)
        load_profile(self.options.profile)
        if self.options.profile not in profile_names():
            self.options = replace(self.options, profile=str(Path(self.options.profile).resolve()))
        self._nodes = {role: self._name_nodes(role) for role in get_args(Role)}
        if self.options.port:
            claim_port(LOOPBACK, self.options.port).close()
        # The last port is tried first, so that a URL stays good across restarts.
        self._port = self.options.port or _free_port(stored["last_port"] if stored else None)
        self._web_port = _free_port(stored.get("last_web_port") if stored else None, self._port)
        self.master = self._master_config()
        self.nodes = [
            self._node_config(name, role) for role, names in self._nodes.items() for name in names
        ]

    def forget_surplus_nodes(self) -> None:
        for name in self._known["processing"][self.options.processing :]:
            self._registry.forget(name)
            shutil.rmtree(self._directory / name, ignore_errors=True)

    def save(self) -> None:
        record = {"options": asdict(self.options), "nodes": self._nodes, "last_port": self._port}
        write_record(self._directory / _FILE, _FORMAT, record | {"last_web_port": self._web_port})

    def _known_nodes(self, role: Role, stored: dict[str, Any] | None) -> list[str]:
        # A start that failed half-way may have let nodes join that were never stored here.
        joined = [
            name
            for name, record in self._registry.nodes.items()
            if record.role == role
            and re.fullmatch(rf"{role}-\d+", name)
            and (self._directory / name).is_dir()
        ]
        names = {*joined, *(stored["nodes"][role] if stored else ())}
        return sorted(names - set(self._registry.removed.values()), key=lambda n: (len(n), n))

    def _name_nodes(self, role: Role) -> list[str]:
        wanted, known = getattr(self.options, role), self._known[role]
        if role == "storage" and wanted < len(known):
            raise InvalidError(
                f"the cluster in {self._directory} has {len(known)} storage nodes: to have fewer, "
                "start it and use `wattdb node remove`, which keeps their data"
            )
        taken = {*known, *self._registry.removed.values()}
        fresh = (name for number in count(1) if (name := f"{role}-{number}") not in taken)
        return list(islice(chain(known, fresh), wanted))

    def _master_config(self) -> MasterConfig:
        options, data_dir = self.options, self._directory / "master"
        energy = EnergyConfig()
        if options.energy:
            from wattdb_common.config_file import check_energy

            energy = check_energy(options.energy)
        return MasterConfig(
            data_dir=data_dir,
            token=make_token_file(data_dir / "token.secret").read_text().strip(),
            client_token=make_token_file(data_dir / "client_token.secret").read_text().strip(),
            port=self._port,
            control_port=_free_port(None, self._port, self._web_port),
            web_port=self._web_port,
            memory_bytes=self._memory_bytes(),
            copies=options.copies,
            spare_bytes=options.spare_bytes,
            rebuild_after_s=options.rebuild_after_s,
            profile=options.profile,
            energy=replace(
                energy,
                policy=options.policy or energy.policy,
                latency_target_s=options.latency_target_s or energy.latency_target_s,
            ),
        )

    def _node_config(self, name: str, role: Role) -> NodeConfig:
        options = self.options
        share_of_cores = max(1, usable_cores() // len(self._nodes["storage"]))
        return NodeConfig(
            name=name,
            role=role,
            master=join_address(LOOPBACK, self.master.control_port),
            token=self.master.token,
            data_dir=self._directory / name,
            swap_dir=self._directory / name / "swap",
            threads=options.threads or share_of_cores,
            memory_bytes=self._memory_bytes(),
            pace_cores=options.pace_cores,
            # Freezing a process stops no disk.
            spinning_disk=False,
        )

    def _memory_bytes(self) -> int:
        processes = 1 + sum(map(len, self._nodes.values()))
        share_bytes = usable_memory_bytes() * 3 // 4 // processes
        return self.options.node_memory_bytes or max(share_bytes, _DEFAULT_MEMORY_BYTES_MIN)


def _changed(options: dict[str, Any], changes: Mapping[str, Any]) -> Options:
    # New energy settings outrank stored options, though not those given with them.
    options = options | dict.fromkeys(options.keys() & (changes.get("energy") or {}))
    options["storage"] = max(options["storage"], 1)
    for name, value in changes.items():
        if value is not None:
            unsets = value == 0 and name in ("port", "pace_cores", "latency_target_s")
            options[name] = None if unsets else value
    return Options(**options)


def _free_port(preferred: int | None, *taken: int) -> int:
    # The system's own source, since a caller may have seeded the shared one.
    for port in (preferred, *random.SystemRandom().sample(_FREE_PORTS, 100)):
        if port and port not in taken:
            try:
                claim_port(LOOPBACK, port).close()
            except InvalidError:
                continue
            return port
    raise InvalidError("no free port was found on this machine")
