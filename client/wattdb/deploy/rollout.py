"""The order of a deployment: wake the nodes, bring each machine up to date, wait for them all."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wattdb.admin import Admin
from wattdb.deploy.files import Secrets, secrets_in
from wattdb.deploy.inventory import Inventory, Machine
from wattdb.deploy.package import own_wheel
from wattdb.deploy.remote import Job, deploy_to
from wattdb.urls import make_url
from wattdb_common.config import MasterConfig
from wattdb_common.directories import write_private
from wattdb_common.errors import UnavailableError, WattError

_AT_ONCE_MAX = 8
_START_S = 180.0


class Rollout:
    def __init__(self, inventory: Inventory, report: Callable[[str, str], None]) -> None:
        """`report` is told a machine's name and what became of it."""
        self._inventory = inventory
        self._report = report
        self._failed: list[str] = []
        self.url_file = inventory.secrets / "url"

    def run(self, *, dry_run: bool, replace_secrets: bool, sudo_password: str | None) -> None:
        inventory = self._inventory
        secrets = self._secrets(dry_run)
        wheel_name, wheel = own_wheel()
        wheels = sorted(inventory.wheels.glob("*.whl")) if inventory.wheels else []
        job = Job(
            ssh=inventory.ssh,
            sudo_password=sudo_password,
            secrets=secrets,
            master_address=inventory.master.address,
            python=inventory.python,
            wheel_name=wheel_name,
            wheel=wheel,
            wheels=[path for path in wheels if not path.name.startswith("wattdb-")],
            dry_run=dry_run,
            replace_secrets=replace_secrets,
        )
        config = inventory.master.config
        assert isinstance(config, MasterConfig)
        ca = secrets.ca if config.encrypted else ""
        url = make_url(inventory.master.address, config.port, secrets.client_token, ca)
        self._admin = Admin(url)
        if dry_run:
            self._rehearse(job)
        else:
            write_private(self.url_file, url)
            self._roll_out(job)

    def _secrets(self, dry_run: bool) -> Secrets:
        if dry_run and not self._inventory.secrets.exists():
            with TemporaryDirectory() as scratch:
                return secrets_in(Path(scratch))
        return secrets_in(self._inventory.secrets)

    def _rehearse(self, job: Job) -> None:
        states = self._states() or {}
        awake = []
        for node in self._inventory.nodes:
            if states.get(node.name) in ("asleep", "suspending"):
                self._report(node.name, "is asleep: a real run would wake it and look")
            else:
                awake.append(node)
        self._deploy([self._inventory.master, *awake], job)

    def _roll_out(self, job: Job) -> None:
        master, nodes = self._inventory.master, self._inventory.nodes
        first = [] if self._states() else [master]
        # Only a running master can wake the others.
        self._deploy(first, job)
        self._wait_for([master])
        with self._nodes_awake():
            self._deploy(nodes if first else [master, *nodes], job)
            self._wait_for([master, *nodes])

    @contextmanager
    def _nodes_awake(self) -> Iterator[None]:
        listed = {node.name for node in self._inventory.nodes}
        pins = {row["name"]: row["pin"] for row in self._admin.nodes() if row["name"] in listed}

        def wake(name: str) -> None:
            # A node that is down may well be mended by the deployment.
            with suppress(WattError):
                self._admin.pin(name, "awake")

        def restore(name: str) -> None:
            try:
                self._admin.pin(name, pins[name], wait=False)
            except WattError:
                self._report(name, f"stays pinned awake until `wattdb node auto {name}`")

        with ExitStack() as stack:
            for name in pins:
                stack.callback(restore, name)
            with ThreadPoolExecutor(len(listed)) as pool:
                list(pool.map(wake, pins))
            yield

    def _deploy(self, machines: list[Machine], job: Job) -> None:
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(_AT_ONCE_MAX, context, max_tasks_per_child=1) as pool:
            outcomes = {machine.name: pool.submit(deploy_to, machine, job) for machine in machines}
            for name, outcome in outcomes.items():
                try:
                    changes = outcome.result()
                except Exception as error:
                    self._failed.append(name)
                    self._report(name, f"failed: {error}")
                    continue
                for change in changes:
                    self._report(name, f"would {change}" if job.dry_run else change)
                if not changes:
                    self._report(name, "is up to date")
        if self._failed:
            raise WattError(f"could not deploy {', '.join(self._failed)}; it is safe to run again")

    def _states(self) -> dict[str, str] | None:
        try:
            return {row["name"]: row["state"] for row in self._admin.nodes()}
        except WattError:
            return None

    def _wait_for(self, machines: list[Machine]) -> None:
        deadline = time.monotonic() + _START_S
        while True:
            with suppress(WattError):
                up = {row["name"] for row in self._admin.nodes() if _is_up(row)}
                machines = [machine for machine in machines if machine.name not in up]
            if not machines:
                return
            if time.monotonic() > deadline:
                names = ", ".join(machine.name for machine in machines)
                raise UnavailableError(f"{names} did not come up: see `journalctl -u wattdb` there")
            time.sleep(0.5)


def _is_up(row: dict[str, Any]) -> bool:
    # A new node is not pinned, and may be put to sleep before it is seen awake.
    return bool(row["state"] == "awake" or (row["state"] == "asleep" and row["pin"] != "awake"))
