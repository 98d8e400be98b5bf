"""One statement's life: what it waits for, what it has used, and how it ended."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import CancelledError, TimedOutError
from wattdb_common.units import format_time
from wattdb_master.settings import Settings

State = Literal["queued", "waking", "running", "finished", "failed", "cancelled"]


@dataclass(eq=False)
class Statement:
    id: int
    sql: str
    settings: Settings
    _joules_of: Callable[[str, float], float]
    _on_end: Callable[[Statement], None]
    cancellation: Cancellation = field(default_factory=Cancellation)
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    waiting: Callable[[], str] | None = None
    """While it waits for nodes: names those of them that are waking."""
    queued_s: float = 0.0
    """Waiting for its turn and for wakes."""
    rows: int = 0
    network_bytes: int = 0
    spilled_bytes: int = 0
    joules: float = 0.0
    """Modelled: the energy above idle of its CPU time."""
    error: str | None = None
    cached: bool = False
    explain: Callable[[], str] = str

    def __post_init__(self) -> None:
        self._started_s = time.monotonic()
        self._ending: tuple[State, float] | None = None
        self._cpu_s: dict[str, float] = defaultdict(float)
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        if timeout_s := self.settings.statement_timeout_s:
            late = TimedOutError(f"the statement ran past its timeout of {format_time(timeout_s)}")
            self._timer = threading.Timer(timeout_s, self.cancellation.cancel, [late])
            self._timer.daemon = True
            self._timer.start()

    @property
    def waiting_for(self) -> str:
        waiting = self.waiting
        return waiting() if waiting else ""

    @property
    def state(self) -> State:
        if self._ending:
            return self._ending[0]
        if self.waiting:
            return "waking" if self.waiting_for else "queued"
        return "running"

    @property
    def elapsed_s(self) -> float:
        return (self._ending[1] if self._ending else time.monotonic()) - self._started_s

    @property
    def cpu_s(self) -> float:
        return sum(self._cpu_s.copy().values())

    @property
    def nodes(self) -> list[str]:
        return sorted(self._cpu_s.copy())

    @property
    def plan(self) -> str:
        return self.explain()

    def charge(
        self, node: str, cpu_s: float = 0.0, network_bytes: int = 0, spilled_bytes: int = 0
    ) -> None:
        with self._lock:
            self._cpu_s[node] += cpu_s
            self.joules += self._joules_of(node, cpu_s)
            self.network_bytes += network_bytes
            self.spilled_bytes += spilled_bytes

    def end(self, error: BaseException | None = None) -> None:
        """Only the first call counts."""
        with self._lock:
            if self._ending:
                return
            failed: State = "cancelled" if isinstance(error, CancelledError) else "failed"
            self._ending = failed if error else "finished", time.monotonic()
            self.error = str(error) if error else None
        if self._timer:
            self._timer.cancel()
        self._on_end(self)
