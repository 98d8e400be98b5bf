"""The one way in to the scheduler and the EnergyController."""

import math
from collections.abc import Mapping

from wattdb_common.config import Role
from wattdb_common.profiles import Profile
from wattdb_master.energy import messages
from wattdb_master.energy.controller import EnergyController
from wattdb_master.energy.controls import Controls, week_seconds
from wattdb_master.energy.lifecycle import Lifecycle
from wattdb_master.energy.messages import Command, Event
from wattdb_master.energy.node import Node
from wattdb_master.energy.policies import Policy, PolicyFactory
from wattdb_master.energy.policies.guarded import Guarded
from wattdb_master.scheduler.scheduler import Scheduler


class Governor:
    """Takes events and the time, and returns commands. It does no I/O and is not thread-safe.

    `first_epoch` must be above every epoch that an earlier master of this cluster has used.
    """

    def __init__(
        self, policy: PolicyFactory, controls: Controls, master: Profile, first_epoch: int = 1
    ) -> None:
        self.next_tick_s = math.inf
        """When to send `Tick`, unless another event comes first. Read it after every step."""
        self._commands: list[Command] = []
        self._lifecycle = Lifecycle(controls, first_epoch, self._commands)
        self._policies = self._make_policies(policy)
        self._scheduler = Scheduler(self._policies, self._lifecycle, self._commands)
        self._controller = EnergyController(
            self._policies, master, self._lifecycle, self._scheduler
        )
        self._review_s = math.inf
        self._reviewed_s = -math.inf

    @property
    def nodes(self) -> Mapping[str, Node]:
        return self._lifecycle.nodes

    def configure(self, controls: Controls, policy: PolicyFactory | None, now: float) -> None:
        """Change the controls. A policy, even the same, starts afresh with full wear budgets."""
        if policy:
            self._policies.update(self._make_policies(policy))
        self._lifecycle.configure(controls, refill=policy is not None, now=now)
        self.next_tick_s = now

    def step(self, event: Event, now: float) -> list[Command]:
        scheduler = self._scheduler
        if now >= scheduler.next_lapse_s:
            scheduler.lapse(now)
            self._react()
        match event:
            case messages.QuerySubmitted():
                scheduler.submit(event.job, event.demand, now)
                self._react()
            case messages.JobReleased():
                scheduler.release(event.job, event.cpu_s, now)
                self._react()
            case messages.Tick():
                pass
            case messages.HoldRequested():
                scheduler.hold(event.job, event.needs, event.wake, now)
                self._react()
            case messages.ClockRead():
                self._controller.week_offset_s = week_seconds(event.local_time) - now
                self._review_s = now
            case messages.NodeJoined():
                self._lifecycle.join(event.spec, now)
                self._review_s = now
            case _ if node := self.nodes.get(event.node):
                self._hear_of(node, event, now)

        if now >= self._review_s or self._lifecycle.changed or scheduler.urgent:
            self._review(now)
        self.next_tick_s = min(self._review_s, scheduler.next_lapse_s)
        commands = self._commands[:]
        self._commands.clear()
        return commands

    def _make_policies(self, policy: PolicyFactory) -> dict[Role, Policy]:
        return {role: Guarded(policy(), self._commands) for role in self._lifecycle.pools}

    def _hear_of(self, node: Node, event: Event, now: float) -> None:
        lifecycle = self._lifecycle
        match event:
            case messages.NodeLoad():
                lifecycle.heard(node, now)
                if self._scheduler.measure(node, event.cpu, now):
                    self._react()
            case messages.NodeReady() if event.epoch == node.epoch:
                lifecycle.ready(node, now)
            case messages.NodeAsleep() if event.epoch == node.epoch:
                lifecycle.asleep(node, now)
            case messages.CommandFailed() if event.epoch == node.epoch:
                lifecycle.failed(node, event.reason, now)
            case messages.NodeLost():
                lifecycle.lost(node, event.reason, now)
            case messages.NodePinned():
                lifecycle.pin(node, event.pin, now)
            case messages.NodeLeft():
                lifecycle.leave(node, now)

    def _react(self) -> None:
        """The work has changed: have the policy look at it, but not for every query."""
        review_s = self._reviewed_s + self._policies["storage"].react_s
        if review_s < self._review_s:
            self._review_s = review_s

    def _review(self, now: float) -> None:
        lifecycle, scheduler = self._lifecycle, self._scheduler
        lifecycle.expire(now)
        # Undoing a drain lets queries start, which can change what the policy wants. One more
        # round settles that; anything left over waits a moment, so that a step always ends.
        for _ in range(2):
            changed, lifecycle.changed = lifecycle.changed, False
            if changed or scheduler.widening:
                scheduler.reconsider(now)
            scheduler.urgent = False
            review_s = self._controller.review(now, changed)
            if not lifecycle.changed:
                break
        else:
            scheduler.reconsider(now)
            review_s = now
        self._reviewed_s = now
        review_s = min(review_s, lifecycle.next_deadline_s, scheduler.widening_until_s)
        self._review_s = max(review_s, now + 0.001)
