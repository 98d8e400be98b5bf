"""The state machine of each node.

    awake -> draining -> suspending -> asleep -> waking -> awake      any -> down -> waking

It decides nothing about energy. It carries out a drain or a wake, puts a deadline on each passing
state, and finds out what a node is really doing when a message has gone astray.
"""

import math

from wattdb_common.config import Role
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.messages import (
    Command,
    NodeSpec,
    Pin,
    Probe,
    State,
    Suspend,
    Transition,
    Wake,
)
from wattdb_master.energy.node import Node
from wattdb_master.energy.pool import Pool
from wattdb_master.energy.wear import WearBudget

PROBE_S = 5.0
DRAIN_S = 60.0
SLACK_S = 8.0
"""Added to twice the expected time of a wake or a suspend, to make its deadline."""
CATCH_UP_S = 900.0
"""How long a waking node that sends heartbeats may take to become ready."""
RETRY_S = 15.0
RETRY_S_MAX = 600.0
COLD_S = 60.0


class Lifecycle:
    def __init__(self, controls: Controls, first_epoch: int, commands: list[Command]) -> None:
        self.nodes: dict[str, Node] = {}
        self.pools: dict[Role, Pool] = {
            role: Pool(role, controls.latency_target_s) for role in ("storage", "processing")
        }
        self.changed = False
        """Set whenever a node joins, leaves, is pinned or changes state."""
        self.controls = controls
        self._commands = commands
        self._epoch = first_epoch
        self._joined = 0
        self._timed: dict[str, Node] = {}

    @property
    def next_deadline_s(self) -> float:
        times_s = (min(node.deadline_s, node.repeat_s) for node in self._timed.values())
        return min(times_s, default=math.inf)

    def configure(self, controls: Controls, refill: bool, now: float) -> None:
        before, self.controls = self.controls, controls
        for pool in self.pools.values():
            pool.target_s = controls.latency_target_s
        for node in self.nodes.values():
            wakes_per_hour = controls.wakes_per_hour_of(node.spec)
            if refill or wakes_per_hour != before.wakes_per_hour_of(node.spec):
                node.wear = WearBudget(wakes_per_hour, now)
        self.changed = True

    def join(self, spec: NodeSpec, now: float) -> None:
        node = self.nodes.get(spec.name)
        if node is None:
            self._joined += 1
            wear = WearBudget(self.controls.wakes_per_hour_of(spec), now)
            node = self.nodes[spec.name] = Node(spec, self._joined, wear, now)
            self._new_epoch(node)
            self._enter(node, State.WAKING, "joined the cluster", now, within_s=PROBE_S)
        elif spec != node.spec:
            self.pools[node.spec.role].remove(node, now)
            if spec.profile != node.spec.profile:
                node.wake_s = spec.profile.wake_s
            if spec.spinning_disk != node.spec.spinning_disk:
                node.wear = WearBudget(self.controls.wakes_per_hour_of(spec), now)
            node.describe(spec)
            self._file(node, now)
        if node.state is not State.SUSPENDING:
            self._probe(node, now)

    def leave(self, node: Node, now: float) -> None:
        del self.nodes[node.name]
        self._timed.pop(node.name, None)
        self.pools[node.spec.role].remove(node, now)
        self.changed = True

    def pin(self, node: Node, pin: Pin, now: float) -> None:
        node.pin = pin
        node.keep_until_s = now
        if pin == "awake" and node.state is State.DOWN:
            node.deadline_s = math.inf
        self._file(node, now)

    def wake(self, node: Node, reason: str, now: float) -> None:
        """Undo a drain or start a wake. A suspending node would miss the signal, and is left."""
        if node.state is State.DRAINING:
            self._enter(node, State.AWAKE, reason, now)
        elif node.state in (State.ASLEEP, State.DOWN):
            if node.state is State.ASLEEP:
                self._count_wake(node, now)
            within_s = 2 * max(node.wake_s, node.spec.profile.wake_s) + SLACK_S
            self._enter(node, State.WAKING, reason, now, within_s)
            node.signalled = True
            self._signal(node, now)

    def drain(self, node: Node, reason: str, now: float) -> None:
        """Give an awake node no new work, and suspend it once the work that it has is done."""
        self._enter(node, State.DRAINING, reason, now, within_s=DRAIN_S)
        self.suspend_if_drained(node, now)

    def suspend_if_drained(self, node: Node, now: float) -> None:
        if node.state is State.DRAINING and not node.jobs and self.nodes.get(node.name) is node:
            within_s = 2 * node.spec.profile.suspend_s + SLACK_S
            self._enter(node, State.SUSPENDING, node.reason, now, within_s)
            node.signalled = True
            self._commands.append(Suspend(node.name, self._new_epoch(node)))

    def ready(self, node: Node, now: float) -> None:
        if node.state in (State.AWAKE, State.DRAINING):
            return
        if node.state is State.SUSPENDING:
            if node.signalled:
                self._check_suspend(node, "it is still running", now)
                return
            node.keep_until_s = now + DRAIN_S
            reason = node.reason
        elif node.state is State.WAKING:
            if node.signalled and not node.failures:
                self._learn_wake(node, now)
            reason = node.reason
        else:
            if node.state is State.ASLEEP:
                self._count_wake(node, now)
            reason = "found running"
        node.failures = 0
        node.used_s = node.heard_s = now
        self._enter(node, State.AWAKE, reason, now)

    def asleep(self, node: Node, now: float) -> None:
        if node.state is State.SUSPENDING:
            self._new_epoch(node)
            self._enter(node, State.ASLEEP, node.reason, now)

    def failed(self, node: Node, reason: str, now: float) -> None:
        """The latest command has failed, or its deadline has passed."""
        if node.state is State.SUSPENDING and node.signalled:
            self._check_suspend(node, reason, now)
        elif node.state is State.WAKING and (node.signalled or not node.spec.can_wake):
            node.failures += 1
            node.failed_s = now
            self._go_down(node, f"did not wake: {reason}", now)
        elif node.state in (State.SUSPENDING, State.WAKING):
            # If it is running after all, its next heartbeat gives it away.
            self._enter(node, State.ASLEEP, "silent, so taken to be asleep", now)

    def lost(self, node: Node, reason: str, now: float) -> None:
        if node.state in (State.AWAKE, State.DRAINING):
            node.failures = 1
            self._new_epoch(node)
            self._go_down(node, reason, now)
            self._probe(node, now)

    def heard(self, node: Node, now: float) -> None:
        """A heartbeat has come."""
        if node.state is State.WAKING:
            node.deadline_s = min(max(node.deadline_s, now + SLACK_S), node.since_s + CATCH_UP_S)
        if node.state in (State.ASLEEP, State.DOWN, State.WAKING) and node.repeat_s == math.inf:
            self._probe(node, now)
            self.changed = True

    def expire(self, now: float) -> None:
        for node in list(self._timed.values()):
            if now >= node.deadline_s:
                self._pass_deadline(node, now)
            elif now >= node.repeat_s:
                node.repeat_s = math.inf
                if node.state is State.WAKING and node.signalled:
                    self._signal(node, now)
            elif node.deadline_s == node.repeat_s == math.inf:
                del self._timed[node.name]

    def _pass_deadline(self, node: Node, now: float) -> None:
        if node.state is State.DRAINING:
            node.keep_until_s = now + DRAIN_S
            self._enter(node, State.AWAKE, f"its work outlasted a drain of {DRAIN_S:g} s", now)
        elif node.state is State.DOWN:
            node.deadline_s = math.inf
            self.changed = True
        else:
            self.failed(node, f"no answer in {now - node.since_s:.0f} s", now)

    def _go_down(self, node: Node, reason: str, now: float) -> None:
        retry_s = min(RETRY_S * 2.0 ** min(node.failures - 1, 16), RETRY_S_MAX)
        self._enter(node, State.DOWN, reason, now, within_s=retry_s)

    def _check_suspend(self, node: Node, reason: str, now: float) -> None:
        """Only a probe with a later epoch makes sure that the `Suspend` cannot still arrive."""
        node.signalled = False
        node.reason = f"did not suspend: {reason}"
        node.deadline_s = now + PROBE_S
        self._new_epoch(node)
        self._probe(node, now)
        self.changed = True

    def _probe(self, node: Node, now: float) -> None:
        self._commands.append(Probe(node.name, node.epoch))
        if not node.signalled:
            node.repeat_s = now + PROBE_S
            self._timed[node.name] = node

    def _signal(self, node: Node, now: float) -> None:
        self._commands.append(Wake(node.name, node.epoch, node.deadline_s - now))
        node.repeat_s = now + node.wake_s / 2 + 2.0

    def _count_wake(self, node: Node, now: float) -> None:
        node.wakes += 1
        node.wear.spend(now)

    def _learn_wake(self, node: Node, now: float) -> None:
        # One wake that had much to catch up on says little about the next.
        took_s = min(now - node.since_s, 2 * node.wake_s + 1.0)
        node.wake_s += 0.4 * (took_s - node.wake_s)
        if node.spec.profile.powers_off:
            node.refill_s += 0.4 * (max(node.cold_lost_s, 0.0) - node.refill_s)
            node.cold_lost_s = 0.0
            node.cold_until_s = now + COLD_S

    def _new_epoch(self, node: Node) -> int:
        self._epoch += 1
        node.epoch = self._epoch
        return node.epoch

    def _enter(
        self, node: Node, state: State, reason: str, now: float, within_s: float = math.inf
    ) -> None:
        self._commands.append(Transition(node.name, node.state, state, reason))
        node.state, node.reason, node.since_s = state, reason, now
        node.deadline_s, node.repeat_s = now + within_s, math.inf
        node.signalled = False
        if state not in (State.AWAKE, State.DRAINING):
            node.cpu = node.background_cpu = 0.0
        self._timed[node.name] = node
        self._file(node, now)

    def _file(self, node: Node, now: float) -> None:
        self.pools[node.spec.role].file(node, now)
        self.changed = True
