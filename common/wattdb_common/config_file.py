"""Reads and checks configuration. Only commands import this: the validator is large."""

import secrets
import socket
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from wattdb_common.addresses import join_address, split_address
from wattdb_common.config import (
    LOOPBACK,
    AwakeWindow,
    EnergyConfig,
    MasterConfig,
    NodeConfig,
    Role,
)
from wattdb_common.directories import make_token_file
from wattdb_common.errors import InvalidError, NotFoundError
from wattdb_common.profiles import load_profile
from wattdb_common.units import parse_size, parse_time

_Config = TypeVar("_Config")

_UNITS: dict[str, Callable[[str], float]] = {"_bytes": parse_size, "_s": parse_time}
_PATH_KEYS = ("data_dir", "swap_dir", "token_file", "client_token_file")
_SECTIONS = {"energy": EnergyConfig, "schedule": AwakeWindow}


def read_master_config(path: Path | None, directory: Path) -> MasterConfig:
    """Whatever the file leaves out lies under `directory`. Missing tokens are generated."""
    table = _read_table(path)
    data_dir = table.setdefault("data_dir", directory / "master")
    files = {
        key: table.pop(f"{key}_file", data_dir / f"{key}.secret")
        for key in ("token", "client_token")
        if key not in table
    }
    # Checked first, so that a wrong file leaves nothing behind.
    draft = _check(MasterConfig, table | dict.fromkeys(files, secrets.token_hex()), path)
    load_profile(draft.profile)
    tokens = {
        key: _read_text(make_token_file(file), "the token file").strip()
        for key, file in files.items()
    }
    return _check(MasterConfig, table | tokens, path)


def read_node_config(path: Path | None, role: Role, directory: Path) -> NodeConfig:
    table = _read_table(path)
    if table.setdefault("role", role) != role:
        raise InvalidError(f"{path} is for a {table['role']} node, not a {role} node")
    name = table.setdefault("name", f"{role}-{socket.gethostname().partition('.')[0]}")
    data_dir = table.setdefault("data_dir", directory / str(name))
    table.setdefault("swap_dir", data_dir / "swap")
    table.setdefault("master", join_address(LOOPBACK, MasterConfig.control_port))
    if "token" not in table:
        token_file = table.pop("token_file", directory / "master/token.secret")
        _check(NodeConfig, table | {"token": secrets.token_hex()}, path)
        table["token"] = _read_text(token_file, "the cluster's token file").strip()
    config = _check(NodeConfig, table, path)
    split_address(config.master)
    if config.profile:
        load_profile(config.profile)
    return config


def read_energy_table(path: Path) -> dict[str, Any]:
    """The checked [energy] table of a file that holds nothing else, ready to be stored as JSON."""
    table = _read_table(path)
    if others := sorted(table.keys() - {"energy"}):
        raise InvalidError(f"{path}: a local cluster takes only an [energy] table, not {others[0]}")
    energy = _check(EnergyConfig, table.get("energy", {}), path)
    return dict(TypeAdapter(EnergyConfig).dump_python(energy, mode="json", exclude_defaults=True))


def check_energy(table: Mapping[str, Any]) -> EnergyConfig:
    return _check(EnergyConfig, table, source=None)


def _read_text(path: Path, what: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise NotFoundError(f"{what} {path} does not exist") from None
    except (OSError, ValueError) as error:
        raise InvalidError(f"cannot read {what} {path}: {error}") from None


def _read_table(path: Path | None) -> dict[str, Any]:
    """Paths in the file are taken from the file's own directory."""
    if path is None:
        return {}
    try:
        table = tomllib.loads(_read_text(path, "the configuration file"))
    except tomllib.TOMLDecodeError as error:
        raise InvalidError(f"{path} is not valid TOML: {error}") from None
    base = path.absolute().parent
    for key in table.keys() & _PATH_KEYS:
        if not isinstance(table[key], str):
            raise InvalidError(f"{path}: {key} must be a path in quotes")
        table[key] = base / Path(table[key]).expanduser()
    if isinstance(profile := table.get("profile"), str) and profile.endswith(".toml"):
        table["profile"] = str(base / Path(profile).expanduser())
    return table


def _check(kind: type[_Config], table: Mapping[str, Any], source: Path | None) -> _Config:
    try:
        return TypeAdapter(kind).validate_python(_to_fields(kind, table, prefix=""))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        key = ".".join(_key_of(str(part)) for part in first["loc"] if isinstance(part, str))
        problem = f"{key}: {first['msg'][0].lower()}{first['msg'][1:]}"
    except InvalidError as error:
        problem = str(error)
    raise InvalidError(f"{source}: {problem}" if source else problem)


def _key_of(field: str) -> str:
    return next((field.removesuffix(unit) for unit in _UNITS if field.endswith(unit)), field)


def _to_fields(kind: Any, table: Any, prefix: str) -> Any:
    """Rename keys to fields, and read the units of their values."""
    if isinstance(table, list | tuple):
        return [_to_fields(kind, entry, prefix) for entry in table]
    if not isinstance(table, Mapping):
        return table
    field_by_key = {_key_of(field.name): field.name for field in fields(kind)}
    values = {}
    for key, value in table.items():
        field = key if key in field_by_key.values() else field_by_key.get(key)
        if field is None:
            raise InvalidError(f"unknown key {prefix}{key}{_hint(key, field_by_key)}")
        if field in _SECTIONS:
            value = _to_fields(_SECTIONS[field], value, f"{prefix}{key}.")
        elif isinstance(value, str) and (parse := _UNITS.get(field.removeprefix(_key_of(field)))):
            try:
                value = parse(value)
            except InvalidError as error:
                raise InvalidError(f"{prefix}{key}: {error}") from None
        elif kind is AwakeWindow:
            value = _tidy_hours(field, value)
        values[field] = value
    return values


def _tidy_hours(field: str, value: Any) -> Any:
    """Let `Monday` stand for `mon`, `8:00` for `08:00`, and `24:00` for midnight."""
    if field == "days" and isinstance(value, list):
        return [str(day).lower()[:3] for day in value]
    if field in ("start", "end") and isinstance(value, str):
        return "00:00" if value == "24:00" else value.zfill(5)
    return value


def _hint(key: str, known: Mapping[str, str]) -> str:
    if key in ("token_file", "client_token_file") and key.removesuffix("_file") in known:
        return f" beside {key.removesuffix('_file')}: give one of them"
    if "energy" in known and key in (_key_of(field.name) for field in fields(EnergyConfig)):
        return ": it belongs under [energy]"
    near = get_close_matches(key.lower(), known, n=1)
    return f": did you mean {near[0]}?" if near else ""
