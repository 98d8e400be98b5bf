"""What a policy is."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from wattdb_master.energy.pool import Pool
from wattdb_master.scheduler.job import Job


@dataclass(slots=True)
class Decision:
    """How many nodes of a pool should run. The controller picks them and keeps the controls."""

    wake_to: int
    """Wake nodes until this many are awake or on their way."""
    keep: int
    """Suspend nodes until only this many are awake."""
    reason: str
    review_s: float = math.inf
    """When to be asked again, if nothing happens before."""
    idle_s: float = 0.0
    """Suspend only nodes that have been idle this long. With 0, busy ones are drained."""
    linger_s: float = 60.0
    """Keep the last awake holder of any data that was used this recently."""
    keep_cores: float = 0.0
    """Leave at least this many cores awake, for a pool whose nodes differ."""


class Policy:
    """Sizes one pool. Each role gets an instance of its own, made without arguments.

    Whatever it decides, a job that no awake node can serve gets a node woken.
    """

    react_s = 1.0
    """After a query arrives or ends, `decide` is called within this time of the last call."""
    frugal = False
    """Whether a query with a latency target is spread no wider than the target requires."""

    def decide(self, pool: Pool, now: float) -> Decision:
        raise NotImplementedError(f"{type(self).__name__} has no decide(pool, now)")

    def observe(self, job: Job, work_s: float, now: float) -> None:
        """A query or a write has arrived, with `work_s` CPU seconds for this pool."""

    def ended(self, job: Job, pool: Pool, now: float) -> None:
        """A query has run to its end, on nodes of either role."""

    def wake_at_s(self, job: Job, wake_s: float, run_s: float) -> float:
        """When to start a wake for a query that has a target, and no awake node to serve it."""
        return job.submitted_s


PolicyFactory = Callable[[], Policy]
