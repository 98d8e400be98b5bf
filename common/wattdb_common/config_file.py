"""Reads and checks configuration. Only commands import this: the validator is large."""

import secrets
import socket
import ssl
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from wattdb_common.addresses import is_loopback, join_address, split_address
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

_UNITS: dict[str, Callable[[str], float]] = {"_bytes": parse_size, "_s": parse_time}
_TOKEN_KEYS = ("token", "client_token")


def read_master_config(path: Path | None, directory: Path) -> MasterConfig:
    """Whatever the file leaves out lies under `directory`. Missing tokens are generated."""
    table = _read_with_paths(path)
    data_dir = table.setdefault("data_dir", directory / "master")
    files = {
        key: table.pop(f"{key}_file", data_dir / f"{key}.secret")
        for key in _TOKEN_KEYS
        if key not in table
    }
    # Checked first, so that a wrong file leaves nothing behind.
    draft = check(MasterConfig, table | {key: secrets.token_hex() for key in files}, path)
    load_profile(draft.profile)
    tokens = {
        key: _read_text(make_token_file(file), "the token file").strip()
        for key, file in files.items()
    }
    return check(MasterConfig, table | tokens, path)


def read_node_config(
    path: Path | None, role: Role, directory: Path, name: str | None = None
) -> NodeConfig:
    table = _read_with_paths(path)
    if name:
        table["name"] = name
    if table.setdefault("role", role) != role:
        raise InvalidError(f"{path} is for a {table['role']} node, not a {role} node")
    table.setdefault("name", f"{role}-{socket.gethostname().partition('.')[0]}")
    data_dir = table.setdefault("data_dir", directory / str(table["name"]))
    table.setdefault("swap_dir", data_dir / "swap")
    master = table.setdefault("master", join_address(LOOPBACK, MasterConfig.control_port))
    master_host, _ = split_address(str(master))
    if not is_loopback(master_host):
        table.setdefault("host", "::" if ":" in master_host else "0.0.0.0")
    token_file = directory / "master/token.secret"
    if "token" not in table:
        token_file = table.pop("token_file", token_file)
        check(NodeConfig, table | {"token": secrets.token_hex()}, path)
        table["token"] = _read_text(token_file, "the cluster's token file").strip()
    table.setdefault("ca_file", token_file.with_name("ca.crt"))
    config = check(NodeConfig, table, path)
    if config.encrypted:
        _check_ca(table["ca_file"])
    if config.profile:
        load_profile(config.profile)
    return config


def read_energy_table(path: Path) -> dict[str, Any]:
    """The checked [energy] table of a file that holds nothing else, ready to be stored as JSON."""
    table = read_toml(path)
    if others := sorted(table.keys() - {"energy"}):
        raise InvalidError(f"{path}: a local cluster takes only an [energy] table, not {others[0]}")
    energy = check(EnergyConfig, table.get("energy", {}), path)
    return dict(TypeAdapter(EnergyConfig).dump_python(energy, mode="json", exclude_defaults=True))


def check_energy(table: Mapping[str, Any]) -> EnergyConfig:
    return check(EnergyConfig, table, source=None)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_read_text(path, "the configuration file"))
    except tomllib.TOMLDecodeError as error:
        raise InvalidError(f"{path} is not valid TOML: {error}") from None


def check[Config](
    kind: type[Config], table: Mapping[str, Any], source: object, at: str = ""
) -> Config:
    """The dataclass that a TOML table describes. `at` is the table's own key in `source`."""
    try:
        config = _build(kind, table, at)
        if problem := _contradiction(config):
            raise InvalidError(f"{at}: {problem}" if at else problem)
        assert isinstance(config, kind)
        return config
    except InvalidError as error:
        raise InvalidError(f"{source}: {error}" if source else str(error)) from None


def _contradiction(config: object) -> str | None:
    if isinstance(config, NodeConfig):
        if (config.sleep in ("suspend", "halt")) != bool(config.sleep_command):
            return 'sleep_command goes with sleep = "suspend" or "halt", and they need it'
        if config.pace_cores and config.sleep != "freeze":
            return 'pace_cores needs sleep = "freeze"'
    if isinstance(config, MasterConfig):
        if config.token == config.client_token:
            return "client_token must differ from token, which lets its holder act as a node"
        meters = [config.meter, *(board.meter for board in config.boards.values())]
        if config.cluster_meter and any(meters):
            return "cluster_meter covers every board, so there can be no meter beside it"
        switches: dict[object, str] = {}
        for name, board in config.boards.items():
            if board.halted_below_w and not board.meter:
                return f"boards.{name}.halted_below_w needs boards.{name}.meter"
            if board.switch is None or board.switch.kind == "commands":
                continue
            if (other := switches.setdefault(repr(board.switch), name)) != name:
                return f"{other} and {name} have one switch, which would cut both at once"
    return None


def _read_text(path: Path, what: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise NotFoundError(f"{what} {path} does not exist") from None
    except (OSError, ValueError) as error:
        raise InvalidError(f"cannot read {what} {path}: {error}") from None


def _check_ca(path: Path) -> None:
    text = _read_text(path, "TLS needs a copy of the master's ca.crt, and")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except ssl.SSLError, TypeError, ValueError:
        raise InvalidError(f"{path} is not a certificate: copy the master's ca.crt") from None


def _read_with_paths(path: Path | None) -> dict[str, Any]:
    """Paths in the file are taken from the file's own directory."""
    if path is None:
        return {}
    table, base = read_toml(path), path.absolute().parent
    for key in [key for key in table if key.endswith(("_dir", "_file"))]:
        if not isinstance(table[key], str):
            raise InvalidError(f"{path}: {key} must be a path in quotes")
        table[key] = base / Path(table[key]).expanduser()
    if isinstance(profile := table.get("profile"), str) and profile.endswith(".toml"):
        table["profile"] = str(base / Path(profile).expanduser())
    return table


def _build(kind: Any, table: Any, at: str) -> Any:
    """Rename keys to fields, read their units and inner tables, and validate."""
    if not isinstance(table, Mapping):
        raise InvalidError(f"{at} must be a table")
    prefix = f"{at}." if at else ""
    field_by_key = {_key_of(field.name): field.name for field in fields(kind)}
    types, values = get_type_hints(kind), {}
    for key, value in table.items():
        field = key if key in field_by_key.values() else field_by_key.get(key)
        if field is None:
            raise InvalidError(f"unknown key {prefix}{key}{_hint(key, field_by_key)}")
        if isinstance(value, str) and (parse := _UNITS.get(field.removeprefix(_key_of(field)))):
            try:
                value = parse(value)
            except InvalidError as error:
                raise InvalidError(f"{prefix}{key}: {error}") from None
        elif kind is AwakeWindow:
            value = _tidy_hours(field, value)
        values[field] = _build_inner(types[field], value, f"{prefix}{key}")
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        problem = first["msg"].replace("valid tuple", 'list, such as ["a", "b"]')
        raise InvalidError(
            f"{prefix}{_key_of(str(first['loc'][0]))}: {problem[0].lower()}{problem[1:]}"
        ) from None


def _build_inner(annotation: Any, value: Any, at: str) -> Any:
    kinds = [kind for kind in get_args(annotation) or [annotation] if is_dataclass(kind)]
    if not kinds or value is None:
        return value
    if get_origin(annotation) is tuple:
        if not isinstance(value, list | tuple):
            raise InvalidError(f"{at} must be a list of tables, each under [[{at}]]")
        return [_build(kinds[0], entry, at) for entry in value]
    if not isinstance(value, Mapping):
        raise InvalidError(f"{at} must be a table")
    if get_origin(annotation) is dict:
        return {name: _build(kinds[0], entry, f"{at}.{name}") for name, entry in value.items()}
    if len(kinds) == 1:
        return _build(kinds[0], value, at)
    by_name = {vars(kind)["kind"]: kind for kind in kinds}
    if str(value.get("kind")) not in by_name:
        raise InvalidError(f"{at}.kind must be one of {', '.join(by_name)}")
    return _build(by_name[value["kind"]], value, at)


def _key_of(field: str) -> str:
    return next((field.removesuffix(unit) for unit in _UNITS if field.endswith(unit)), field)


def _tidy_hours(field: str, value: Any) -> Any:
    """Let `Monday` stand for `mon`, `8:00` for `08:00`, and `24:00` for midnight."""
    if field == "days" and isinstance(value, list):
        return [str(day).lower()[:3] for day in value]
    if field in ("start", "end") and isinstance(value, str):
        return "00:00" if value == "24:00" else value.zfill(5)
    return value


def _hint(key: str, known: Mapping[str, str]) -> str:
    token_files = [f"{token}_file" for token in _TOKEN_KEYS if token in known]
    if key in token_files:
        return f" beside {key.removesuffix('_file')}: give one of them"
    if "energy" in known and key in (_key_of(field.name) for field in fields(EnergyConfig)):
        return ": it belongs under [energy]"
    near = get_close_matches(key.lower(), [*known, *token_files], n=1)
    return f": did you mean {near[0]}?" if near else ""
