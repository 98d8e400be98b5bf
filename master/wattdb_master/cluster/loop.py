"""Runs the governor in real time, under one lock."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import LimitError
from wattdb_master.cluster.grants import Grant, RefusedError
from wattdb_master.energy import messages
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.governor import Governor
from wattdb_master.energy.policies import PolicyFactory

log = logging.getLogger(__name__)

NodeCommand = messages.Wake | messages.Probe | messages.Suspend | messages.Transition

# The wall clock jumps without notice, at a change to summer time or when a board learns the time.
_CLOCK_PERIOD_S = 60.0
_AFTER_FAILURE_S = 1.0
_STOPPING = "the master is stopping"


@dataclass
class _Job:
    answer: messages.Grant | messages.Refuse | None = None
    answered: threading.Event = field(default_factory=threading.Event)


class ControlLoop:
    """Each event is stepped on the thread that brings it. Only time has a thread of its own."""

    def __init__(self, governor: Governor, obey: Callable[[NodeCommand], None]) -> None:
        """`obey` is called under the lock, so it must not block."""
        self.lock = threading.RLock()
        self.closed = False
        self._governor = governor
        self._obey = obey
        self._changed = threading.Condition(self.lock)
        self._alarm = threading.Condition(self.lock)
        self._alarm_at = math.inf
        self._jobs: dict[int, _Job] = {}
        self._job_ids = itertools.count(1)
        self.send(messages.ClockRead(datetime.now()))
        threading.Thread(target=self._keep_time, name="control loop", daemon=True).start()

    def send(self, event: messages.Event) -> None:
        with self.lock:
            if self.closed:
                return
            for command in self._governor.step(event, time.monotonic()):
                self._carry_out(command)
            if self._governor.next_tick_s < self._alarm_at:
                self._alarm.notify()
            self._changed.notify_all()

    def request(
        self,
        ask: Callable[[int], messages.Event],
        cancellation: Cancellation,
        queue_max: float = math.inf,
    ) -> Grant:
        """Send `ask(job)` for a new job, and wait for the governor's answer."""
        job_id, job = next(self._job_ids), _Job()
        try:
            with self.lock:
                if self.closed:
                    raise RefusedError(_STOPPING)
                cancellation.check()
                if sum(other.answer is None for other in self._jobs.values()) >= queue_max:
                    raise LimitError(
                        f"the limit on queue length is reached: {queue_max} queries wait"
                    )
                self._jobs[job_id] = job
                self.send(ask(job_id))
            if job.answer is None:
                with cancellation.calling(job.answered.set):
                    job.answered.wait()
                cancellation.check()
            assert job.answer is not None
            if isinstance(job.answer, messages.Refuse):
                raise RefusedError(job.answer.reason, job.answer.holders)
        except BaseException:
            self._release(job_id, None)
            raise
        return Grant(job.answer.storage, job.answer.processing, partial(self._release, job_id))

    def wait_until(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """`condition` is tried under the lock, after each event and each `announce_change`."""
        with self.lock:
            self._changed.wait_for(lambda: self.closed or condition(), timeout_s)
            return bool(condition())

    def announce_change(self) -> None:
        with self.lock:
            self._changed.notify_all()

    def has_job_on(self, node: str) -> bool:
        grants = (job.answer for job in self._jobs.values())
        return any(
            node in grant.storage + grant.processing
            for grant in grants
            if isinstance(grant, messages.Grant)
        )

    def configure(self, controls: Controls, policy: PolicyFactory | None) -> None:
        with self.lock:
            self._governor.configure(controls, policy, time.monotonic())
            self.send(messages.Tick())

    def close(self) -> None:
        with self.lock:
            self.closed = True
            for job_id, job in self._jobs.items():
                if job.answer is None:
                    self._carry_out(messages.Refuse(job_id, _STOPPING))
            self._alarm.notify()
            self._changed.notify_all()

    def _release(self, job_id: int, cpu_s: float | None) -> None:
        with self.lock:
            if self._jobs.pop(job_id, None):
                self.send(messages.JobReleased(job_id, cpu_s))

    def _carry_out(self, command: messages.Command) -> None:
        match command:
            case messages.Grant() | messages.Refuse():
                if job := self._jobs.get(command.job):
                    job.answer = command
                    job.answered.set()
            case messages.Warn():
                log.warning("%s", command.message)
            case _:
                try:
                    self._obey(command)
                except Exception:
                    # The governor has a deadline for every command, and will try again.
                    log.exception("could not carry out %s", command)

    def _keep_time(self) -> None:
        read_clock_at = time.monotonic() + _CLOCK_PERIOD_S
        with self.lock:
            while not self.closed:
                now = time.monotonic()
                try:
                    if now >= read_clock_at:
                        read_clock_at = now + _CLOCK_PERIOD_S
                        self.send(messages.ClockRead(datetime.now()))
                    if now >= self._governor.next_tick_s:
                        self.send(messages.Tick())
                    self._alarm_at = min(self._governor.next_tick_s, read_clock_at)
                except Exception:
                    log.exception("the governor failed")
                    self._alarm_at = now + _AFTER_FAILURE_S
                self._alarm.wait(max(0.001, self._alarm_at - time.monotonic()))
