"""The files that one machine should have."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import tomli_w

from wattdb.deploy.inventory import ETC, MASTER, SLEEP_REQUEST, Machine
from wattdb_common.authority import Authority
from wattdb_common.config import MasterConfig, NodeConfig
from wattdb_common.devices.sensors import Rapl
from wattdb_common.directories import make_token_file

UNITS = Path("/etc/systemd/system")
SLEEP_UNITS = ("wattdb-sleep.path", "wattdb-sleep.service")

# The groups that Raspberry Pi OS lets use these devices.
_DEVICE_GROUPS = {"pmic": "video", "gpio": "gpio"}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("units")),
    trim_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


@dataclass(frozen=True)
class File:
    path: Path
    text: str = field(repr=False)
    private: bool = False
    """For the service's user alone."""

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


@dataclass(frozen=True, repr=False)
class Secrets:
    token: str
    client_token: str
    authority: str
    ca: str


def secrets_in(directory: Path) -> Secrets:
    """Those that are missing are made."""
    token, client_token = (
        make_token_file(directory / f"{name}.secret").read_text().strip()
        for name in ("token", "client_token")
    )
    authority = directory / "authority.pem"
    ca = Authority(authority).ca
    (directory / ".gitignore").write_text("*\n")
    return Secrets(token, client_token, authority.read_text(), ca)


def directories_of(machine: Machine) -> list[Path]:
    config = machine.config
    if isinstance(config, NodeConfig) and not config.swap_dir.is_relative_to(config.data_dir):
        return [config.data_dir, config.swap_dir]
    return [config.data_dir]


def settings_of(machine: Machine, secrets: Secrets) -> list[File]:
    files = [
        # It may hold the passwords of plugs.
        File(ETC / "wattdb.toml", tomli_w.dumps(machine.table), private=True),
        File(ETC / "token.secret", secrets.token + "\n", private=True),
        File(ETC / "ca.crt", secrets.ca),
    ]
    if machine.role == MASTER:
        files.append(File(ETC / "client_token.secret", secrets.client_token + "\n", private=True))
        files.append(File(ETC / "authority.pem", secrets.authority, private=True))
    if machine.profile_file:
        text = machine.profile_file.read_text(encoding="utf-8-sig").rstrip() + "\n"
        files.append(File(Path(machine.table["profile"]), text))
    return files


def units_of(machine: Machine, release: Path, interface: str | None) -> list[File]:
    """`interface` is the one to arm for Wake-on-LAN."""
    config = machine.config
    devices: list[object] = [config.meter]
    if isinstance(config, MasterConfig):
        devices += [config.cluster_meter, *(board.switch for board in config.boards.values())]
    kinds = {getattr(device, "kind", None) for device in devices}
    sleeps_through_unit = SLEEP_REQUEST in machine.table.get("sleep_command", ())
    values = {
        "role": machine.role,
        "release": release,
        "directories": directories_of(machine),
        "device_groups": [group for kind, group in _DEVICE_GROUPS.items() if kind in kinds],
        # Since Linux 5.10 only root may read it.
        "counter": next((d.path / "energy_uj" for d in devices if isinstance(d, Rapl)), None),
        "request": SLEEP_REQUEST,
        "sleep": machine.table.get("sleep"),
        "interface": interface,
    }
    names = ["wattdb.service", *(SLEEP_UNITS if sleeps_through_unit else ())]
    return [File(UNITS / name, _TEMPLATES.get_template(name).render(values)) for name in names]
