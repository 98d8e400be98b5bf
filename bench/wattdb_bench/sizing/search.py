"""Finds the fewest nodes that serve a workload on time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from wattdb_bench.simulator.model import ClusterModel, Query
from wattdb_bench.simulator.run import Outcome, simulate
from wattdb_bench.sizing.workload import Workload
from wattdb_common.errors import InvalidError, LimitError
from wattdb_common.units import format_size, format_time
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.policies import load_policy
from wattdb_master.upkeep.balance import DISK_FULL_SHARE

ON_TIME = 0.99
HEADROOM = 1.2
"""The busiest hour must be on time even if every query costs this many times as much."""
NODES_MAX = 1000


@dataclass(frozen=True)
class Search:
    """Storage nodes come in tiers, each of which holds one copy of the data."""

    workload: Workload
    node: ClusterModel
    """Describes the hardware. Its numbers of nodes are ignored."""
    disk_bytes: int
    target_s: float
    tell: Callable[[ClusterModel], None] = lambda _: None
    """Called before each simulation."""

    @property
    def tier(self) -> int:
        return max(math.ceil(self.workload.data_bytes / (DISK_FULL_SHARE * self.disk_bytes)), 1)

    def model(self, tiers: int, processing: int) -> ClusterModel:
        return replace(self.node, storage=tiers * self.tier, processing=processing, copies=tiers)

    def run(
        self, model: ClusterModel, policy: str, queries: list[Query], seconds: float = 0.0
    ) -> Outcome:
        self.tell(model)
        return simulate(model, queries, load_policy(policy), Controls(self.target_s), seconds)

    def smallest(self, copies: int, storage: int | None) -> ClusterModel:
        """With at least `copies` of the data, and on `storage` nodes if that is given."""
        hour = self.workload.busiest_hour(HEADROOM)
        fewest, most = copies, NODES_MAX // self.tier
        if storage is not None:
            if storage % self.tier:
                raise InvalidError(f"--storage must be a multiple of {self.tier}: {self._a_copy()}")
            fewest = most = storage // self.tier
        elif fewest > most:
            raise LimitError(f"{self._a_copy()}, and sizing stops at {NODES_MAX:,} nodes")

        @cache
        def suffices(tiers: int, processing: int) -> bool:
            outcome = self.run(self.model(tiers, processing), "adaptive", hour)
            return outcome.on_time(self.target_s) >= ON_TIME

        needed = _least(lambda tiers: suffices(tiers, 0), fewest, most)
        found = [(needed, 0)] if needed else []
        # A processing node helps less than a storage node, but need not come with a whole tier.
        tiers = needed - 1 if needed else most
        if tiers >= fewest and any(query.kind.offload_share for query in hour):
            limit = self.tier if needed else NODES_MAX
            if processing := _least(lambda count: suffices(tiers, count), 1, limit):
                found = [(tiers, processing)]
        if not found:
            largest_s = max(query.work_s for query in hour) / HEADROOM / self.node.cores
            raise InvalidError(
                f"not even {most * self.tier:,} storage nodes have {ON_TIME:.0%} of the queries on "
                f"time within {format_time(self.target_s)}; the largest takes "
                f"{format_time(largest_s)} on one. Try a longer target, or faster nodes"
            )
        return self.model(*found[0])

    def _a_copy(self) -> str:
        return f"one copy of the data takes {self.tier:,} disks of {format_size(self.disk_bytes)}"


def _least(suffices: Callable[[int], bool], low: int, high: int) -> int | None:
    """Doubles and then bisects, since a simulation takes longer the more nodes it has."""
    enough = low
    while not suffices(enough):
        if enough >= high:
            return None
        low, enough = enough + 1, min(2 * enough, high)
    while low < enough:
        middle = (low + enough) // 2
        low, enough = (low, middle) if suffices(middle) else (middle + 1, enough)
    return enough
