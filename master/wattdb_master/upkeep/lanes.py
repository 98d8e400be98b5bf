"""A thread that runs one job when it is asked to, and otherwise sleeps."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import ConflictError, WattError
from wattdb_master.cluster.grants import RefusedError

log = logging.getLogger(__name__)

_RETRY_S = 1.0
_STOP_S = 5.0


class Lane:
    def __init__(self, name: str, job: Callable[[], None], cancellation: Cancellation) -> None:
        self._job = job
        self._cancellation = cancellation
        self._asked: queue.SimpleQueue[float] = queue.SimpleQueue()
        self._due_s = math.inf
        self._failures: dict[Hashable, tuple[int, float]] = {}
        self._attempted: set[Hashable] = set()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def run_at(self, time_s: float) -> None:
        """Takes no lock, so a finalizer may call it. A run answers every request made before it."""
        if time_s < self._due_s:
            self._asked.put(time_s)

    def run_in(self, delay_s: float = 0.0) -> None:
        self.run_at(time.monotonic() + delay_s)

    def attempt(self, key: Hashable, step: Callable[[], object]) -> None:
        """A step that fails is tried ever more seldom, so that it cannot keep nodes awake."""
        self._attempted.add(key)
        failures, retry_at = self._failures.get(key, (0, 0.0))
        if time.monotonic() < retry_at:
            self.run_at(retry_at)
            return
        try:
            # Nodes that sleep and tables that change both start upkeep again in due course.
            with suppress(ConflictError, RefusedError):
                step()
        except Exception as error:
            self._cancellation.check()
            log.warning("%s failed: %s", key, error, exc_info=not isinstance(error, WattError))
            retry_at = time.monotonic() + _RETRY_S * 2**failures
            self._failures[key] = failures + 1, retry_at
            self.run_at(retry_at)
        else:
            self._failures.pop(key, None)

    @property
    def has_failures(self) -> bool:
        return bool(self._failures)

    def forgive(self) -> None:
        self._failures = {}

    def join(self) -> None:
        """After its cancellation."""
        self.run_in()
        self._thread.join(_STOP_S)

    def _run(self) -> None:
        while not self._cancellation.error:
            due_s = self._due_s
            wait_s = None if due_s == math.inf else min(max(due_s - time.monotonic(), 0), 1e6)
            try:
                self._due_s = min(due_s, self._asked.get(timeout=wait_s))
            except queue.Empty:
                self._due_s = math.inf
                self._attempted.clear()
                with suppress(WattError):
                    self.attempt(self._thread.name, self._job)
                if self._thread.name not in self._failures:
                    self._failures = {
                        key: each for key, each in self._failures.items() if key in self._attempted
                    }
