"""The event loop that stands in for the master's I/O."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from random import Random

from wattdb_bench.simulator.agenda import Agenda, Then
from wattdb_bench.simulator.board import Board
from wattdb_bench.simulator.model import ClusterModel, Query
from wattdb_common.errors import InvalidError
from wattdb_master.energy import messages
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.governor import Governor
from wattdb_master.energy.messages import Demand, Event, Grant, State
from wattdb_master.energy.policies import PolicyFactory
from wattdb_master.energy.power import base_watts, floor_joules
from wattdb_master.scheduler.costs import split_work

ESTIMATE_ERROR = 0.25
"""The governor is not told a query's true cost, but one that is off by this log-normal sigma."""
_A_MONDAY = datetime(2024, 1, 1)


@dataclass(frozen=True, slots=True)
class Outcome:
    """All simulated. Latencies run from arrival to the last row, and are sorted."""

    seconds: float
    joules: float
    floor_joules: float
    cpu_s: float
    latencies_s: list[float]
    wakes: dict[str, int]

    @property
    def waste_watts(self) -> float:
        return (self.joules - self.floor_joules) / self.seconds if self.seconds else 0.0

    def on_time(self, target_s: float) -> float:
        late = sum(latency_s > target_s + 1e-9 for latency_s in self.latencies_s)
        return 1 - late / max(len(self.latencies_s), 1)

    def latency_s(self, quantile: float) -> float:
        if not self.latencies_s:
            return 0.0
        return self.latencies_s[max(math.ceil(quantile * len(self.latencies_s)) - 1, 0)]


def simulate(
    model: ClusterModel,
    queries: Iterable[Query],
    policy: PolicyFactory,
    controls: Controls,
    seconds: float = 0.0,
    seed: int = 0,
) -> Outcome:
    """Serve `queries`, in order of arrival, until all have ended and `seconds` have passed.

    Every node starts awake and warm, at midnight on a Monday.
    """
    return _Simulation(model, policy, controls, seed).run(queries, seconds)


class _Simulation:
    def __init__(
        self, model: ClusterModel, policy: PolicyFactory, controls: Controls, seed: int
    ) -> None:
        self._model = model
        self._needs = model.needs()
        self._governor = Governor(policy, controls, model.profile)
        self._boards = {spec.name: Board(spec, model) for spec in model.specs()}
        self._gauss = Random(seed).gauss
        self._agenda = Agenda(self._send)
        self._open: dict[int, Query] = {}
        self._latencies_s = array("d")
        self._master_free_s = 0.0

    def run(self, queries: Iterable[Query], seconds: float) -> Outcome:
        agenda, governor = self._agenda, self._governor
        self._send(messages.ClockRead(_A_MONDAY), 0.0)
        for board in self._boards.values():
            self._send(messages.NodeJoined(board.spec), 0.0)
        work_s = 0.0
        for job, query in enumerate(queries):
            while agenda.run_next(governor, query.second):
                pass
            self._agenda.now = query.second
            self._submit(job, query)
            work_s += query.work_s
        while self._open:
            if not agenda.run_next(governor, math.inf):
                raise InvalidError("the policy leaves queries waiting for ever")
        seconds = max(seconds, self._agenda.now)
        while agenda.run_next(governor, seconds):
            pass

        profile, boards = self._model.profile, self._boards.values()
        return Outcome(
            seconds,
            base_watts(profile) * seconds + sum(board.joules(seconds) for board in boards),
            floor_joules(profile, [profile] * len(boards), seconds, work_s / self._model.cores),
            sum(board.cpu_s for board in boards),
            sorted(self._latencies_s),
            {name: node.wakes for name, node in self._governor.nodes.items()},
        )

    def _submit(self, job: int, query: Query) -> None:
        self._open[job] = query
        estimate_s = query.work_s * math.exp(self._gauss(-(ESTIMATE_ERROR**2) / 2, ESTIMATE_ERROR))
        submitted = messages.QuerySubmitted(job, self._demand(query, estimate_s))
        if self._model.master_query_s:
            planned_s = self._on_master(self._model.master_query_s, query.second)
            self._agenda.at(planned_s, partial(self._send, submitted))
        else:
            self._send(submitted, query.second)

    def _on_master(self, work_s: float, now: float) -> float:
        """When the master will have done this work."""
        if not work_s:
            return now
        self._master_free_s = max(self._master_free_s, now) + work_s
        return self._master_free_s

    def _demand(self, query: Query, work_s: float) -> Demand:
        kind = query.kind
        offload_work_s = work_s * kind.offload_share
        return Demand(
            self._needs,
            work_s,
            kind.name,
            offload_work_s,
            kind.offload_bytes,
            "auto",
            kind.memory_bytes,
            kind.splittable,
        )

    def _send(self, event: Event, now: float) -> None:
        for command in self._governor.step(event, now):
            match command:
                case Grant():
                    self._start(command, now)
                case messages.Probe():
                    self._agenda.at(
                        now, partial(self._send, messages.NodeReady(command.node, command.epoch))
                    )
                case messages.Wake():
                    ready = messages.NodeReady(command.node, command.epoch)
                    if self._boards[command.node].state is State.ASLEEP:
                        self._pass(State.WAKING, self._model.profile.wake_s, State.AWAKE, ready)
                case messages.Suspend():
                    asleep = messages.NodeAsleep(command.node, command.epoch)
                    self._pass(
                        State.SUSPENDING, self._model.profile.suspend_s, State.ASLEEP, asleep
                    )
                case messages.Refuse():
                    raise InvalidError(f"a query cannot be served: {command.reason}")
                case messages.Warn():
                    raise InvalidError(command.message)

    def _pass(
        self,
        through: State,
        takes_s: float,
        to: State,
        report: messages.NodeReady | messages.NodeAsleep,
    ) -> None:
        def arrive(now: float) -> None:
            board.enter(to, now)
            self._send(report, now)

        board = self._boards[report.node]
        board.enter(through, self._agenda.now)
        self._agenda.at(self._agenda.now + takes_s, arrive)

    def _start(self, grant: Grant, now: float) -> None:
        query = self._open[grant.job]
        if len(grant.storage) == 1 and not grant.processing and not query.kind.read_bytes:
            end = partial(self._end, grant.job, query.work_s)
            self._work(self._boards[grant.storage[0]], query.work_s, end, now)
            return
        storage = [self._boards[name] for name in grant.storage]
        processing = [self._boards[name] for name in grant.processing]
        storage_s, processing_s = query.work_s, 0.0
        if processing:
            storage_s, processing_s = split_work(self._demand(query, query.work_s), query.work_s)
        model, further = self._model, len(storage) - 1
        storage_s += further * (storage_s * model.repeated_share + model.task_s)
        now = self._on_master((further + len(processing)) * model.master_task_s, now)

        def ship(fed_s: float) -> None:
            arrived_s = max(
                board.carry(query.kind.offload_bytes / len(boards), now)
                for boards in (storage, processing)
                for board in boards
            )
            self._agenda.at(
                max(arrived_s, fed_s), partial(self._share, processing, processing_s, end)
            )

        end = partial(self._end, grant.job, storage_s + processing_s)
        read_s = max(board.read(query.kind, 1 / len(storage), now) for board in storage)
        self._agenda.at(
            read_s, partial(self._share, storage, storage_s, ship if processing else end)
        )

    def _share(self, boards: list[Board], work_s: float, then: Then, now: float) -> None:
        left = len(boards)

        def finish_part(done_s: float) -> None:
            nonlocal left
            left -= 1
            if not left:
                then(done_s)

        for board in boards:
            self._work(board, work_s / len(boards), finish_part, now)

    def _work(self, board: Board, work_s: float, then: Then, now: float) -> None:
        board.add(work_s, then, now)
        self._agenda.at(board.next_finish_s(), partial(self._finish_task, board, board.version))

    def _finish_task(self, board: Board, version: int, now: float) -> None:
        if version == board.version:
            then = board.finish_first(now)
            if (next_s := board.next_finish_s()) < math.inf:
                self._agenda.at(next_s, partial(self._finish_task, board, board.version))
            then(now)

    def _end(self, job: int, cpu_s: float, now: float) -> None:
        self._latencies_s.append(now - self._open.pop(job).second)
        self._send(messages.JobReleased(job, cpu_s), now)
