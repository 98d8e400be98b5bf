"""The data and the queries that a cluster is sized for."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Self

import wattdb
from wattdb_bench.simulator import loads, traces
from wattdb_bench.simulator.model import Kind, Query
from wattdb_common.errors import InvalidError, LimitError

QUERIES_MAX = 2_000_000

# Rounded from the TPC-H queries at scale factor 1, on one core of a current server.
WORK_S_PER_BYTE = 0.4e-9
READ_SHARE = 0.2
MEMORY_SHARE = 0.5

_HISTORY = """
    SELECT epoch(started) - min(epoch(started)) OVER (), cpu_s FROM sys.queries
    WHERE state = 'finished' AND cpu_s > 0 ORDER BY started"""
_STORED = """
    SELECT coalesce(sum(bytes), 0)::BIGINT
    FROM (SELECT max(bytes) AS bytes FROM sys.shards GROUP BY table_name, shard)"""


@dataclass(frozen=True)
class Workload:
    data_bytes: int
    """One copy, as WattDB stores it."""
    queries: list[Query]
    seconds: float

    @cached_property
    def work_s_by_minute(self) -> list[float]:
        minutes = [0.0] * (int(self.queries[-1].second // 60) + 1)
        for query in self.queries:
            minutes[int(query.second // 60)] += query.work_s
        return minutes

    @cached_property
    def peak_queries_per_s(self) -> float:
        return max(Counter(query.second // 60 for query in self.queries).values()) / 60

    def busiest_hour(self, growth: float) -> list[Query]:
        """Moved to start at 0, with each query's work multiplied by `growth`."""
        total_s = [0.0, *accumulate(self.work_s_by_minute)]
        starts = range(max(len(total_s) - 60, 1))
        start_s = 60 * max(starts, key=lambda m: total_s[m : m + 61][-1] - total_s[m])
        return [
            Query(query.second - start_s, query.work_s * growth, query.kind)
            for query in self.queries
            if 0 <= query.second - start_s < 3600
        ]

    def with_sizes(self, read_bytes: int | None, memory_bytes: int | None) -> Self:
        """Give each query what it reads, and memory in step with its work, unless it has them."""
        if read_bytes is None:
            read_bytes = round(READ_SHARE * self.data_bytes)
        if memory_bytes is None:
            memory_bytes = round(MEMORY_SHARE * self.data_bytes)
        largest_s = max(query.work_s for query in self.queries) or 1.0
        kinds: dict[tuple[Kind, int], Kind] = {}

        def sized(query: Query) -> Query:
            kind, percent = key = query.kind, round(100 * query.work_s / largest_s)
            if key not in kinds:
                kinds[key] = replace(
                    kind,
                    splittable=True,
                    read_bytes=kind.read_bytes or read_bytes,
                    memory_bytes=kind.memory_bytes or memory_bytes * percent // 100,
                )
            return Query(query.second, query.work_s, kinds[key])

        return replace(self, queries=list(map(sized, self.queries)))


def from_trace(trace: Path, data_bytes: int, costs: Path | None, work_s: float | None) -> Workload:
    per_minute = traces.read_trace(trace)
    if sum(per_minute) > QUERIES_MAX:
        raise LimitError(f"{trace} has over {QUERIES_MAX:,} requests: give a shorter stretch")
    mix = traces.read_costs(costs) if costs else None
    queries = list(loads.poisson_queries(per_minute, mix=mix))
    if not queries:
        raise InvalidError(f"{trace} has no requests")
    if not costs:
        for query in queries:
            query.work_s *= WORK_S_PER_BYTE * data_bytes if work_s is None else work_s
    return Workload(data_bytes, queries, 60.0 * len(per_minute))


def from_arrivals(arrivals: Path, data_bytes: int) -> Workload:
    queries = traces.read_arrivals(arrivals)
    return Workload(data_bytes, queries, queries[-1].second)


def from_history(url: str, data_bytes: int | None) -> Workload:
    """The statements that the master remembers. Reading them wakes no node."""
    with wattdb.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(_HISTORY)
        queries = [Query(*row) for row in cursor.fetchall()]
        cursor.execute(_STORED)
        ((stored_bytes,),) = cursor.fetchall()
    if not queries:
        raise InvalidError(
            "the cluster has run no query since it started: run some, or give --trace FILE"
        )
    return Workload(data_bytes or stored_bytes, queries, queries[-1].second)
