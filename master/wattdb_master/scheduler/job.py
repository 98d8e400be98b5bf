"""A query or a hold, from its request to its release."""

from wattdb_master.energy.messages import Demand
from wattdb_master.energy.node import Node

UNTARGETED_PATIENCE_S = 30.0
"""Stands in for the latency target of a query that has none, in the order of the queue."""


class Job:
    __slots__ = (
        "alone",
        "demand",
        "holds_memory",
        "id",
        "is_query",
        "offload",
        "patience_s",
        "shares",
        "started_s",
        "submitted_s",
        "takes_slots",
        "target_s",
        "turn_s",
        "width",
        "work_s",
    )

    def __init__(
        self, id: int, demand: Demand, work_s: float, target_s: float | None, now: float
    ) -> None:
        self.id = id
        self.demand = demand
        self.is_query = True
        self.work_s = work_s
        """The CPU seconds that it is expected to take, run whole on one node."""
        self.submitted_s = now
        self.target_s = target_s
        self.patience_s = UNTARGETED_PATIENCE_S if target_s is None else target_s
        self.turn_s = now
        """Its place in the queue."""
        self.width = 1
        """How many storage nodes are worth waking for it alone."""
        self.offload: tuple[float, float] | None = None
        """Its work on storage and on processing nodes, if it should or must use both."""

        self.started_s = now
        self.shares: dict[Node, tuple[float, float, int]] = {}
        """For each granted node: the slots, the CPU seconds and the bytes that it takes there."""
        self.takes_slots = False
        self.holds_memory = False
        self.alone = False
        """Whether it has had one node to itself, so that its run time says something."""

    def can_follow(self, other: Job) -> bool:
        """Whether the nodes that are woken in time for `other` are in time for this one too."""
        due_s = self.submitted_s + (self.target_s or 0.0)
        return (
            self.demand.needs == other.demand.needs
            and self.demand.placement == other.demand.placement
            and (self.target_s is None) == (other.target_s is None)
            and due_s >= other.submitted_s + (other.target_s or 0.0)
        )
