"""Starts a local cluster's processes, and sees that none is left behind."""

import threading
import time
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

from wattdb.discovery import url_in
from wattdb.local.layout import Layout
from wattdb.local.processes import Child, end_all
from wattdb_common.directories import make_private_directory, try_lock
from wattdb_common.errors import AlreadyExistsError, WattError
from wattdb_common.running_master import find_master

if TYPE_CHECKING:
    from wattdb.admin import Admin

_LAST_RUN_ENDS_S = 15


class LocalCluster:
    """Use it as a context manager, or call `start` and `stop`.

    `options` are the fields of `layout.Options`. Those left out, or None, keep the value that the
    cluster in `directory` last ran with. If the master ends, so does every node.
    """

    def __init__(self, directory: Path | str, **options: Any) -> None:
        self.directory = Path(directory).absolute()
        self.url = ""
        self._options = options
        self._changing = threading.RLock()
        self._stopped = threading.Event()
        self._failure: WattError | None = None
        self._lock: IO[bytes] | None = None
        self._master: Child | None = None
        self._cards: list[Child] = []

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def admin(self) -> Admin:
        from wattdb.admin import Admin

        return Admin(self.url)

    def pids(self) -> dict[str, int]:
        """Of the master, and of each node that has a process, frozen or not."""
        return {node["name"]: node["pid"] for node in self.admin.nodes() if node["pid"]}

    def start(self) -> None:
        """Returns once every node has joined and the cluster takes queries."""
        with self._changing:
            self._lock = self._lock_directory()
            self._stopped.clear()
            self._failure = None
            try:
                self.layout = layout = Layout(self.directory, self._options)
                layout.forget_surplus_nodes()
                make_private_directory(self.directory / "logs")
                self._start_master([node.name for node in layout.nodes])
                for node in layout.nodes:
                    card = self._spawn(node.name, "wattdb_common.node.card", node, True)
                    self._cards.append(card)
                self._wait_for_master(watching=self._cards)
                layout.save()
            except BaseException:
                self.stop()
                raise

    def stop(self) -> None:
        with self._changing:
            master, self._master = self._master, None
            end_all([master] if master else [])
            end_all(self._cards)
            self._cards = []
            if self._lock:
                self._lock.close()
                self._lock = None
            self._stopped.set()

    def wait(self) -> None:
        """Until the cluster has stopped. Raises if the master failed."""
        self._stopped.wait()
        if self._failure:
            raise self._failure

    def restart_master(self) -> None:
        """Kill the master and start another, leaving the nodes as they are."""
        with self._changing:
            assert self._master is not None
            self._master.process.kill()
            end_all([self._master])
            self._start_master([])
            self._wait_for_master(watching=[])

    def _lock_directory(self) -> IO[bytes]:
        make_private_directory(self.directory)
        deadline = time.monotonic() + _LAST_RUN_ENDS_S
        while (lock := try_lock(self.directory)) is None:
            if find_master(self.directory / "master") or time.monotonic() > deadline:
                break
            time.sleep(0.02)
        if lock and not find_master(self.directory / "master"):
            return lock
        if lock:
            lock.close()
        raise AlreadyExistsError(
            f"a cluster is already running in {self.directory}: `wattdb down` stops it"
        )

    def _spawn(self, name: str, module: str, *arguments: object) -> Child:
        assert self._lock is not None
        return Child(name, module, arguments, self.directory / "logs", self._lock)

    def _start_master(self, expected_nodes: list[str]) -> None:
        arguments = (self.layout.master, self.directory, expected_nodes)
        self._master = self._spawn("master", "wattdb_master", *arguments)

    def _wait_for_master(self, watching: list[Child]) -> None:
        master = self._master
        assert master is not None
        while True:
            running = find_master(self.directory / "master")
            if running and running.pid == master.process.pid:
                break
            for child in (master, *watching):
                if child.process.poll() is not None:
                    raise child.failure()
            time.sleep(0.02)
        self.url = url_in(self.directory)
        threading.Thread(target=self._stop_after, args=[master], daemon=True).start()

    def _stop_after(self, master: Child) -> None:
        status = master.process.wait()
        with self._changing:
            if self._master is master:
                self._failure = master.failure() if status else None
                self.stop()
