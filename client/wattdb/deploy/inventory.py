"""Reads an inventory, and checks every machine's configuration before any of them is touched."""

import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from wattdb_common.addresses import join_address
from wattdb_common.config import BoardConfig, MasterConfig, NodeConfig
from wattdb_common.config_file import check, read_toml
from wattdb_common.errors import InvalidError, NotFoundError
from wattdb_common.profiles import load_profile, profile_names

MASTER = "master"
ETC = Path("/etc/wattdb")
HOME = Path("/var/lib/wattdb")
SLEEP_REQUEST = "/run/wattdb/sleep"

_NODE_PORT = 7442
_BOARD_KEYS = {"switch", "halt_wait", *(f.name for f in fields(BoardConfig))} - {"meter"}
_SET_BY_DEPLOY = re.compile(r"name|master|boards|(client_)?token|\w+_file")
_ADDRESS = re.compile(r"[A-Za-z0-9][A-Za-z0-9.:_-]*")
# These go into unit files and commands as they are.
_PLAIN_PATH = re.compile(r"(/[A-Za-z0-9_][A-Za-z0-9_.:-]*){2,}")


@dataclass(frozen=True, kw_only=True)
class Ssh:
    """What is left out comes from ~/.ssh/config and the agent."""

    user: str | None = None
    port: int | None = field(default=None, metadata={"ge": 1, "le": 65535})
    key: str | None = None
    known_hosts: str | None = None


@dataclass(frozen=True, kw_only=True)
class _File:
    master: dict[str, Any]
    nodes: dict[str, dict[str, Any]]
    every_node: dict[str, Any] = field(default_factory=dict)
    ssh: Ssh = Ssh()
    python: str = "/usr/bin/python3"
    wheels: str | None = None


@dataclass(frozen=True)
class Machine:
    name: str
    role: str
    address: str
    table: dict[str, Any] = field(repr=False)
    """Its configuration file."""
    config: MasterConfig | NodeConfig
    """The same, checked, with stand-ins for the tokens."""
    profile_file: Path | None
    wakes_on_lan: bool = False


@dataclass(frozen=True)
class Inventory:
    master: Machine
    nodes: list[Machine]
    ssh: dict[str, Any]
    """As pyinfra names them."""
    python: Path
    wheels: Path | None
    secrets: Path


def read_inventory(path: Path) -> Inventory:
    file, base = check(_File, read_toml(path), path), path.absolute().parent
    if not _PLAIN_PATH.fullmatch(file.python):
        raise InvalidError(f"{path}: python must be a plain, absolute path, such as {_File.python}")
    tables = {name: file.every_node | table for name, table in file.nodes.items()}
    if MASTER in tables:
        raise InvalidError(f"{path}: a node cannot be named {MASTER}")
    boards = {name: _take_board(table, path, f"nodes.{name}") for name, table in tables.items()}
    master = _master(dict(file.master), {n: b for n, b in boards.items() if b}, path)
    nodes = [_node(name, table, master, path) for name, table in tables.items()]
    if not any(node.role == "storage" for node in nodes):
        raise InvalidError(f'{path}: at least one node needs role = "storage"')
    by_address: dict[str, str] = {}
    for machine in (master, *nodes):
        if (other := by_address.setdefault(machine.address, machine.name)) != machine.name:
            raise InvalidError(f"{path}: {other} and {machine.name} have the same address")

    def local(name: str | None) -> str | None:
        return name and str(base / Path(name).expanduser())

    wheels = Path(local(file.wheels) or "") if file.wheels else None
    if wheels and not any(wheels.glob("*.whl")):
        raise NotFoundError(f"{path}: there are no wheels in {wheels}")
    ssh = {
        "ssh_user": file.ssh.user,
        "ssh_port": file.ssh.port,
        "ssh_key": local(file.ssh.key),
        "ssh_known_hosts_file": local(file.ssh.known_hosts),
    }
    ssh = {key: value for key, value in ssh.items() if value}
    return Inventory(master, nodes, ssh, Path(file.python), wheels, base / f"{path.stem}.secrets")


def _take_board(table: dict[str, Any], path: Path, at: str) -> dict[str, Any]:
    """The keys of a node that belong in the master's configuration."""
    board = {key: table.pop(key) for key in sorted(table.keys() & _BOARD_KEYS)}
    meter = table.get("meter")
    if isinstance(meter, dict) and meter.get("kind") in ("shelly", "tasmota"):
        board["meter"] = table.pop("meter")
    check(BoardConfig, board, path, at)
    return board


def _master(table: dict[str, Any], boards: dict[str, Any], path: Path) -> Machine:
    address, profile_file = _take_own_keys(table, path, MASTER)
    table = {"host": "0.0.0.0", "data_dir": str(HOME / MASTER), **table}
    table["authority_file"] = str(ETC / "authority.pem")
    if boards:
        table["boards"] = boards
    config = check(
        MasterConfig, table | {"token": "t" * 16, "client_token": "c" * 16}, path, MASTER
    )
    table["tls_names"] = [address, *config.tls_names]
    table |= {f"{key}_file": str(ETC / f"{key}.secret") for key in ("token", "client_token")}
    return Machine(MASTER, MASTER, address, table, config, profile_file)


def _node(name: str, table: dict[str, Any], master: Machine, path: Path) -> Machine:
    assert isinstance(master.config, MasterConfig)
    at = f"nodes.{name}"
    address, profile_file = _take_own_keys(table, path, at)
    data_dir = table.get("data_dir", str(HOME / "data"))
    table = {
        "name": name,
        "master": join_address(master.address, master.config.control_port),
        "port": _NODE_PORT,
        "tls": master.config.encrypted,
        "data_dir": data_dir,
        "swap_dir": f"{data_dir}/swap",
        "sleep": "never",
        **table,
    }
    if table["sleep"] in ("suspend", "halt"):
        table.setdefault("sleep_command", ["touch", SLEEP_REQUEST])
    config = check(NodeConfig, table | {"token": "t" * 16}, path, at)
    switch = master.config.boards.get(name, BoardConfig()).switch
    if config.sleep == "halt" and switch is None:
        raise InvalidError(f"{path}: {at} halts, and so needs a switch to start it again")
    table["token_file"] = str(ETC / "token.secret")
    wakes_on_lan = config.sleep == "suspend" and not (switch and switch.kind == "commands")
    return Machine(name, config.role, address, table, config, profile_file, wakes_on_lan)


def _take_own_keys(table: dict[str, Any], path: Path, at: str) -> tuple[str, Path | None]:
    """The machine's address, and any profile that must be copied to it."""
    address = table.pop("address", None)
    if not (isinstance(address, str) and _ADDRESS.fullmatch(address)):
        raise InvalidError(f"{path}: {at}.address must be a host name or an IP address")
    for key, value in table.items():
        if _SET_BY_DEPLOY.fullmatch(key):
            raise InvalidError(f"{path}: leave out {at}.{key}, which `wattdb deploy` sets")
        if key.endswith("_dir") and not _PLAIN_PATH.fullmatch(str(value)):
            raise InvalidError(
                f"{path}: {at}.{key} must be a directory of WattDB's own, such as /mnt/ssd/wattdb, "
                "named with letters, digits and . _ - only"
            )
    meter = table.get("meter") or table.get("cluster_meter")
    if isinstance(meter, dict) and not _PLAIN_PATH.fullmatch(str(meter.get("path", HOME))):
        raise InvalidError(f"{path}: the path of the meter of {at} must be a plain, absolute one")
    profile = table.get("profile")
    if not isinstance(profile, str) or profile in profile_names():
        return address, None
    profile_file = path.absolute().parent / Path(profile).expanduser()
    load_profile(profile_file if profile.endswith(".toml") else profile)
    table["profile"] = str(ETC / "profiles" / profile_file.name)
    return address, profile_file
