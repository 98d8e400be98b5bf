"""Brings one machine to what the inventory says, through pyinfra, which wants a process to itself.

Each release has a virtual environment of its own, so that the running one is untouched until the
restart. A stamp follows each long step, so that a run that was cut short is taken up again.
"""

import hashlib
import io
import logging
import re
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote
from typing import Any

from pyinfra.api import Config, Inventory, State
from pyinfra.api.connect import disconnect_all
from pyinfra.api.exceptions import PyinfraError
from pyinfra.api.operation import add_op
from pyinfra.api.operations import run_ops
from pyinfra.operations import apt, files, server

from wattdb.deploy.files import (
    SLEEP_UNITS,
    UNITS,
    File,
    Secrets,
    directories_of,
    settings_of,
    units_of,
)
from wattdb.deploy.inventory import ETC, HOME, MASTER, Machine
from wattdb_common.errors import ForbiddenError, InvalidError, UnavailableError, WattError

_USER = "wattdb"
_OPT = Path("/opt/wattdb")
_RUNNING = _OPT / "running"
_PYTHON_MIN = (3, 14)


@dataclass(frozen=True, kw_only=True)
class Job:
    """What is the same for every machine."""

    ssh: dict[str, Any]
    sudo_password: str | None = field(repr=False)
    secrets: Secrets
    master_address: str
    python: Path
    wheel_name: str
    wheel: bytes = field(repr=False)
    wheels: list[Path]
    """The dependencies, for boards that reach no package index."""
    dry_run: bool
    replace_secrets: bool

    @property
    def release(self) -> Path:
        names = " ".join([str(self.python), *(path.name for path in self.wheels)]).encode()
        return _OPT / f"release-{hashlib.sha256(self.wheel + names).hexdigest()[:12]}"


def deploy_to(machine: Machine, job: Job) -> list[str]:
    """What was changed, or in a dry run would be."""
    logging.disable()
    host = _Host(machine.address, job)
    try:
        _check(host, machine, job)
        _plan(host, machine, job)
        return host.carry_out()
    finally:
        disconnect_all(host.state)


class _Host:
    def __init__(self, address: str, job: Job) -> None:
        inventory = Inventory(([(address, job.ssh)], {}))
        self.state = State(inventory, Config(CONNECT_TIMEOUT=20))
        self._host = inventory.get_host(address)
        self._dry_run = job.dry_run
        self._steps: list[tuple[str, Any]] = []
        self._as_root: dict[str, Any] = {}
        try:
            self._host.connect(raise_exceptions=True)
        except PyinfraError as error:
            raise UnavailableError(f"cannot log in to {address}: {error}") from None
        self.state.activate_host(self._host)
        if self.ask("id -u") != "0":
            if not job.sudo_password and self.ask("sudo -n id -u") != "0":
                raise ForbiddenError("sudo wants a password, or refuses: try --ask-sudo-password")
            self._as_root = {"_sudo": True, "_sudo_password": job.sudo_password}
            if self.ask("id -u") != "0":
                raise ForbiddenError("sudo refused the password")

    def ask(self, command: str) -> str:
        """What a command that changes nothing prints, or nothing if it fails."""
        succeeded, output = self._host.run_shell_command(command, **self._as_root)
        return str(output.stdout).strip() if succeeded else ""

    def add(self, name: str, operation: Any, *arguments: Any, **options: Any) -> None:
        added = add_op(self.state, operation, *arguments, name=name, **self._as_root, **options)
        self._steps.append((name, added[self._host]))

    def shell(self, name: str, *commands: str, **options: Any) -> None:
        self.add(name, server.shell, [f"umask 022; {command}" for command in commands], **options)

    def carry_out(self) -> list[str]:
        if self._dry_run:
            return list(dict.fromkeys(name for name, step in self._steps if step.will_change))
        try:
            run_ops(self.state)
        except PyinfraError as error:
            for name, step in self._steps:
                if step.is_complete() and step.did_error():
                    said = (step.stderr_lines or step.stdout_lines or ["no reason given"])[-1]
                    raise WattError(f"could not {name}: {said}") from None
            raise UnavailableError(f"the connection failed: {error}") from None
        return list(dict.fromkeys(name for name, step in self._steps if step.did_change()))


def _check(host: _Host, machine: Machine, job: Job) -> None:
    if not host.ask("command -v apt-get && command -v systemctl"):
        raise InvalidError("it needs Debian, Raspberry Pi OS or Ubuntu, with systemd")
    if (processor := host.ask("dpkg --print-architecture")) not in ("amd64", "arm64"):
        raise InvalidError(f"its system is {processor}, and WattDB needs a 64-bit one")
    _check_python(host, job.python)
    if not job.replace_secrets and host.ask(f"cat {ETC}/ca.crt") not in (
        "",
        job.secrets.ca.strip(),
    ):
        raise ForbiddenError(
            "it was deployed with other secrets: put those beside the inventory, "
            "or give --replace-secrets"
        )
    strangers = "-mindepth 1 -maxdepth 1 ! -name lost+found"
    strangers += f" ! -user {_USER}" if host.ask(f"id -u {_USER}") else ""
    for directory in directories_of(machine):
        if stranger := host.ask(f"find {directory}/ {strangers} -print -quit"):
            raise InvalidError(f"{directory} must be WattDB's alone, but it holds {stranger}")


def _check_python(host: _Host, python: Path) -> None:
    # Not as root, which can also run one that the service could not.
    version = host.ask(f"setpriv --reuid nobody --clear-groups --regid nogroup {python} --version")
    if tuple(map(int, re.findall(r"\d+", version))) < _PYTHON_MIN:
        raise InvalidError(
            f"its {python} is {version or 'missing, or not for every user to run'}: install "
            "Python 3.14 or later, and name it as `python` in the inventory"
        )


def _plan(host: _Host, machine: Machine, job: Job) -> None:
    packages = ["ethtool"] if machine.wakes_on_lan else []
    if job.python.parent == Path("/usr/bin"):
        packages.append(f"{job.python.name}-venv")
    if not all(host.ask(f"dpkg -s {name} | grep 'ok installed'") for name in packages):
        host.add(f"install {' and '.join(packages)}", apt.packages, packages, update=True)
    if not host.ask(f"id -u {_USER}"):
        add_user = f"useradd --system --user-group --home-dir {HOME} --shell /usr/sbin/nologin"
        host.shell(f"add the user {_USER}", f"{add_user} {_USER}")
    for directory in dict.fromkeys([HOME, *directories_of(machine)]):
        if host.ask(f"stat -Lc '%U %a' {directory}") != f"{_USER} 700":
            host.shell(f"make {directory}", f"install -d -o {_USER} -g {_USER} -m 700 {directory}")
    if not host.ask(f"ls {job.release}/installed"):
        _install(host, job)

    interface = _interface_to(host, job.master_address) if machine.wakes_on_lan else None
    units = units_of(machine, job.release, interface)
    wanted = [*settings_of(machine, job.secrets), *units]
    written = [file for file in wanted if _write(host, file)]
    if len(units) == 1 and host.ask(f"ls {UNITS / SLEEP_UNITS[0]}"):
        paths = " ".join(str(UNITS / unit) for unit in SLEEP_UNITS)
        host.shell("forbid sleep", f"systemctl disable --now {SLEEP_UNITS[0]}", f"rm -f {paths}")

    services = [unit.path.name for unit in reversed(units) if unit.path.name != SLEEP_UNITS[1]]
    stamp = hashlib.sha256(" ".join(file.sha256 for file in wanted).encode()).hexdigest()
    running = all(
        host.ask(f"systemctl is-enabled {s} && systemctl is-active {s}") for s in services
    )
    if written or not running or host.ask(f"cat {_RUNNING}") != stamp:
        # One command, since a node may be put to sleep soon after it has started.
        commands = [
            "systemctl daemon-reload",
            f"systemctl enable {' '.join(services)}",
            f"ln -sf {job.release}/bin/wattdb /usr/local/bin/wattdb",
            *(f"systemctl restart {service}" for service in services),
            f"echo {stamp} > {_RUNNING}",
            f"find {_OPT} -maxdepth 1 -name 'release-*' ! -name {job.release.name} "
            "-exec rm -r {} +",
        ]
        host.shell("restart the service", " && ".join(commands))
        if machine.role == MASTER:
            last_words = "journalctl --unit wattdb --identifier wattdb --lines 1 --output cat >&2"
            still_running = (
                f"sleep 5; systemctl is-active wattdb.service || {{ {last_words}; false; }}"
            )
            host.shell("restart the service", still_running)


def _install(host: _Host, job: Job) -> None:
    name, incoming = "install WattDB", _OPT / "incoming"
    host.shell(name, f"rm -rf {incoming} {job.release}", f"mkdir -p {incoming}")
    uploads = {path.name: str(path) for path in job.wheels}
    for file, source in (uploads | {job.wheel_name: io.BytesIO(job.wheel)}).items():
        host.add(name, files.put, source, str(incoming / file), force=True, create_remote_dir=False)
    source = f"--no-index --find-links {incoming}" if job.wheels else ""
    host.shell(
        name,
        f"{job.python} -m venv {job.release}",
        f"{job.release}/bin/pip install --quiet --no-cache-dir --only-binary :all: "
        f"--disable-pip-version-check {source} {incoming / job.wheel_name}",
        # A board may lose its power at any time.
        f"rm -r {incoming} && sync -f {job.release} && touch {job.release}/installed",
    )


def _write(host: _Host, file: File) -> bool:
    """Through standard input, for an upload would lie in /tmp for all to read."""
    owner, mode = (_USER, 600) if file.private else ("root", 644)
    path = quote(str(file.path))
    found = host.ask(f"stat -c '%U %a' {path} && sha256sum < {path}").split()
    if found[:3] == [owner, str(mode), file.sha256]:
        return False
    install = (
        f"mkdir -p {file.path.parent} && install -o {owner} -m {mode} /dev/null {path}.new && "
        f"cat > {path}.new && sync {path}.new && mv {path}.new {path}"
    )
    host.shell(f"write {file.path}", install, _stdin=file.text.splitlines())
    return True


def _interface_to(host: _Host, master: str) -> str:
    address = f"$(getent ahostsv4 {master} | head -1 | cut -d' ' -f1)"
    if found := re.search(r" dev ([\w.-]+)", host.ask(f"ip -o route get {address}")):
        return found[1]
    raise UnavailableError(f"it has no IPv4 route to the master, {master}")
