"""Carries out the governor's commands to wake, probe and suspend, each on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from wattdb_common.errors import ConflictError, UnavailableError, WattError
from wattdb_common.proto import control_pb2, control_pb2_grpc
from wattdb_common.rpc import watt_errors
from wattdb_master.cluster.halts import Halts
from wattdb_master.cluster.loop import ControlLoop
from wattdb_master.cluster.members import Member, Visit
from wattdb_master.energy.messages import (
    CommandFailed,
    NodeAsleep,
    NodeLoad,
    NodeReady,
    Probe,
    Suspend,
    Wake,
)

log = logging.getLogger(__name__)

_CALL_TIMEOUT_S = 5.0
_HEARTBEAT_S = 2.0
_RETRY_S = 0.05
_DEVICE_RETRY_S = 1.0
_LAST_TRY_S = 5.0
_SILENCE_S = 0.15
"""A node that has agreed to suspend, and ignores a probe for this long, has stopped."""
_RETURN_S = 1.5
"""How long running nodes take to find a master that has restarted."""


@dataclass
class _Task:
    member: Member
    command: Wake | Probe | Suspend
    deadline: float
    tried: Visit | None = None


class PowerSwitch:
    def __init__(self, loop: ControlLoop, halts: Halts, catch_up: Callable[[Member], None]) -> None:
        self._loop = loop
        self._halts = halts
        self._catch_up = catch_up
        self._tasks: dict[str, _Task] = {}
        self._nodes_back_at = 0.0

    def expect_running_nodes(self) -> None:
        """For a moment, a node that has not registered is not yet taken to be stopped."""
        self._nodes_back_at = time.monotonic() + _RETURN_S

    def start(self, member: Member, command: Wake | Probe | Suspend) -> None:
        """Called under the loop's lock. Overrides any earlier command for the node."""
        within_s = command.within_s if isinstance(command, Wake) else _CALL_TIMEOUT_S
        task = _Task(member, command, time.monotonic() + within_s)
        running = self._tasks.get(member.name)
        if running and running.command.epoch == command.epoch:
            running.deadline = max(running.deadline, task.deadline)
            if isinstance(command, Probe | type(running.command)):
                return
        member.wakes += isinstance(command, Wake)
        self._tasks[member.name] = task
        threading.Thread(target=self._run, args=[task], name=member.name, daemon=True).start()

    def _run(self, task: _Task) -> None:
        name, epoch = task.member.name, task.command.epoch
        try:
            match task.command:
                case Wake():
                    self._bring_into_service(task, self._wake(task))
                case Probe():
                    self._bring_into_service(task, self._look_for(task))
                case Suspend():
                    self._suspend(task)
                    self._finish(task, NodeAsleep(name, epoch))
        except Exception as error:
            if not isinstance(error, WattError):
                log.exception("%s failed", task.command)
            self._finish(task, CommandFailed(name, epoch, str(error)))
            if isinstance(task.command, Probe):
                # An earlier master or command may have left it halted, with its power on.
                try:
                    self._halts.finish(task.member)
                except WattError as failure:
                    log.warning("the power of %s was not cut: %s", name, failure)

    def signal(self, member: Member) -> None:
        """Send the wake signal once, after the end of any halt."""
        self._halts.finish(member)
        with member.switching:
            member.driver.wake()

    def _finish(self, task: _Task, outcome: NodeReady | NodeAsleep | CommandFailed) -> None:
        with self._loop.lock:
            if not self._is_current(task):
                return
            member = task.member
            del self._tasks[member.name]
            self._loop.send(outcome)
            if member.visit not in (None, task.tried):
                # It registered too late for this task to notice.
                self._loop.send(NodeLoad(member.name, member.load.cpu))

    def _is_current(self, task: _Task) -> bool:
        return self._tasks.get(task.member.name) is task and not self._loop.closed

    def _wake(self, task: _Task) -> Visit:
        member = task.member
        failure: WattError | None = None
        signalled, signal_at = False, 0.0
        while self._is_current(task) and time.monotonic() < task.deadline:
            if time.monotonic() >= signal_at:
                try:
                    self.signal(member)
                    signalled, signal_at = True, time.monotonic() + member.driver.repeat_s
                except UnavailableError as error:
                    # Before the governor's own deadline, so that it hears the cause.
                    if not signalled and time.monotonic() > task.deadline - _LAST_TRY_S:
                        raise
                    failure, signal_at = error, time.monotonic() + _DEVICE_RETRY_S
            if self._loop.wait_until(lambda: member.visit, signal_at - time.monotonic()):
                try:
                    return self._look_for(task)
                except WattError as error:
                    log.debug("%s is not up yet: %s", member.name, error)
                    time.sleep(_RETRY_S)
        if failure and not signalled:
            raise failure
        raise UnavailableError("it did not answer the wake signal")

    def _look_for(self, task: _Task) -> Visit:
        self._loop.wait_until(lambda: task.member.visit, self._nodes_back_at - time.monotonic())
        visit = task.tried = task.member.current_visit()
        self._probe(task, visit, _CALL_TIMEOUT_S)
        return visit

    def _bring_into_service(self, task: _Task, visit: Visit) -> None:
        member = task.member
        with self._vouching_for(task, visit), member.catching_up:
            if self._is_current(task):
                self._catch_up(member)
        with self._loop.lock:
            if member.visit is not visit:
                raise UnavailableError("its connection ended as it woke")
            self._finish(task, NodeReady(member.name, task.command.epoch))

    @contextmanager
    def _vouching_for(self, task: _Task, visit: Visit) -> Iterator[None]:
        """A node that waits for its catch-up is idle and quiet, but must not be given up."""
        done = threading.Event()

        def repeat_heartbeat() -> None:
            while not done.wait(_HEARTBEAT_S) and task.member.visit is visit:
                self._loop.send(NodeLoad(task.member.name, task.member.load.cpu))

        threading.Thread(target=repeat_heartbeat, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _suspend(self, task: _Task) -> None:
        member = task.member
        member.driver.check()
        if not self._is_current(task):
            return
        asleep_at = time.monotonic() + member.profile.suspend_s
        task.deadline = asleep_at + _CALL_TIMEOUT_S
        visit = task.tried = member.current_visit()
        request = control_pb2.SuspendRequest(name=member.name, epoch=task.command.epoch)
        with watt_errors(member.name):
            stub = control_pb2_grpc.AgentStub(visit.channel)
            self._note_load(member, stub.Suspend(request, timeout=_CALL_TIMEOUT_S))
        if member.record.sleep == "halt":
            self._halts.begin(member, visit)
            self._halts.finish(member)
            if member.visit is None:
                return
            raise UnavailableError("it is still running")
        self._loop.wait_until(lambda: member.visit is not visit, _CALL_TIMEOUT_S)
        while time.monotonic() < task.deadline:
            try:
                self._probe(task, visit, _SILENCE_S)
            except ConflictError:
                time.sleep(_RETRY_S)
            except UnavailableError:
                time.sleep(max(0, asleep_at - time.monotonic()))
                if member.visit is None:
                    return
                break
            else:
                break
        raise UnavailableError("it is still running")

    def _probe(self, task: _Task, visit: Visit, timeout_s: float) -> None:
        request = control_pb2.ProbeRequest(name=task.member.name, epoch=task.command.epoch)
        with watt_errors(task.member.name):
            stub = control_pb2_grpc.AgentStub(visit.channel)
            self._note_load(task.member, stub.Probe(request, timeout=timeout_s))

    def _note_load(self, member: Member, load: control_pb2.Load) -> None:
        with self._loop.lock:
            member.note_load(load)
