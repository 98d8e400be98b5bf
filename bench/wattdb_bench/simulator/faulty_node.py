"""A node as it really is, whatever the master believes, behind a network that cannot be trusted."""

from collections.abc import Callable
from functools import partial
from random import Random

from wattdb_bench.simulator.agenda import Agenda, Then
from wattdb_master.energy import messages
from wattdb_master.energy.messages import Event, NodeSpec, State

HEARTBEAT_S = 3.0


class Network:
    """Loses, delays and repeats each message with the chance `trouble`."""

    def __init__(self, agenda: Agenda, random: Random, trouble: float) -> None:
        self.agenda = agenda
        self.random = random
        self.trouble = trouble

    def goes_wrong(self) -> bool:
        return self.random.random() < self.trouble

    def carry(self, deliver: Then) -> None:
        for _ in range(1 - self.goes_wrong() + self.goes_wrong()):
            delay_s = self.random.uniform(0, 40) if self.goes_wrong() else 0.001
            self.agenda.at(self.agenda.now + delay_s, deliver)


class FaultyNode:
    """Keeps the rule of epochs, as a real node does. Its wakes and suspends can fail or drag."""

    def __init__(
        self,
        spec: NodeSpec,
        network: Network,
        report: Callable[[Event, float], None],
        fail: Callable[[str], None],
    ) -> None:
        self.spec = spec
        self.state = State.AWAKE
        self.jobs: set[int] = set()
        self.crashed = False
        """Whether it has crashed since it last slept, which the master may not know yet."""
        self._network = network
        self._report = report
        self._fail = fail
        self._process = 0
        self._probed_epoch: int | None = None
        self._wake_epoch = 0

    def command(self, command: messages.Wake | messages.Probe | messages.Suspend) -> None:
        self._network.carry(partial(self._receive, command, self._process))

    def beat(self) -> None:
        if self.state is State.AWAKE:
            self._send(messages.NodeLoad(self.spec.name, self._network.random.random()))

    def crash(self) -> None:
        self.state, self.crashed = State.DOWN, True
        self._end_process()

    def restart(self, now: float) -> None:
        if self.state is State.DOWN:
            self.state = State.AWAKE
            self._send(messages.NodeJoined(self.spec))

    def refuses(self, suspend: messages.Suspend) -> bool:
        return self._probed_epoch is None or suspend.epoch < self._probed_epoch

    def _receive(
        self, command: messages.Wake | messages.Probe | messages.Suspend, process: int, now: float
    ) -> None:
        name, profile = self.spec.name, self.spec.profile
        if isinstance(command, messages.Wake) and self.state is not State.AWAKE:
            self._wake_epoch = command.epoch
            if self.state is State.ASLEEP and not self._network.goes_wrong():
                self.state = State.WAKING
                self._after(profile.wake_s, self._come_up)
        elif process != self._process or self.state is not State.AWAKE:
            # A connection does not outlive the process that it was made to.
            self._send(messages.CommandFailed(name, command.epoch, "no reply"))
        elif not isinstance(command, messages.Suspend):
            self._answer_probe(command.epoch)
        elif self.refuses(command) or self._network.goes_wrong():
            self._send(messages.CommandFailed(name, command.epoch, "refused"))
        else:
            if self.jobs:
                self._fail(f"{name} was suspended with jobs {sorted(self.jobs)} on it")
            if not self.spec.can_wake:
                self._fail(f"{name} was suspended, with no way to wake it")
            self.state, self.crashed = State.SUSPENDING, False
            self._after(profile.suspend_s, partial(self._fall_asleep, command.epoch))

    def _answer_probe(self, epoch: int) -> None:
        self._probed_epoch = max(epoch, self._probed_epoch or 0)
        catch_up_s = self._network.random.uniform(0, 30) if self._network.goes_wrong() else 0.0
        ready = messages.NodeReady(self.spec.name, epoch)
        agenda = self._network.agenda
        agenda.at(agenda.now + catch_up_s, lambda _: self._send(ready))

    def _come_up(self) -> None:
        self.state = State.AWAKE
        if self.spec.profile.powers_off:
            self._send(messages.NodeJoined(self.spec))
        self.command(messages.Probe(self.spec.name, self._wake_epoch))

    def _fall_asleep(self, epoch: int) -> None:
        self.state = State.ASLEEP
        if self.spec.profile.powers_off:
            self._end_process()
        self._send(messages.NodeAsleep(self.spec.name, epoch))

    def _end_process(self) -> None:
        self._process += 1
        self._probed_epoch = None

    def _after(self, usual_s: float, then: Callable[[], None]) -> None:
        network, process = self._network, self._process
        takes_s = usual_s + (network.random.uniform(0, 60) if network.goes_wrong() else 0.0)
        network.agenda.at(
            network.agenda.now + takes_s, lambda _: then() if process == self._process else None
        )

    def _send(self, event: Event) -> None:
        self._network.carry(partial(self._report, event))
