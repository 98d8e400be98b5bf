"""What to buy, what it costs to run, and what will run out first."""

import math
from dataclasses import dataclass
from statistics import fmean

from wattdb_bench.simulator.figures import Figures
from wattdb_bench.simulator.model import ClusterModel
from wattdb_bench.sizing.search import Search
from wattdb_common.engine.resources import duckdb_memory_bytes
from wattdb_master.upkeep.balance import DISK_FULL_SHARE

_HOURS_PER_YEAR = 8766
_SPILL_FACTOR = 2
"""A sort or join that spills may hold its input and its output on disk at once."""
_MEMORY_BYTES_MIN = 2**29
_DISK_BYTES_MIN = 10**9


@dataclass(frozen=True)
class Nodes:
    """Of one role. The sizes are for each."""

    count: int
    memory_bytes: int
    """Enough that no query reads from disk or spills."""
    disk_bytes: int
    swap_bytes: int


@dataclass(frozen=True)
class Year:
    watts: float
    kwh: float
    cost: float


@dataclass(frozen=True, kw_only=True)
class Advice:
    storage: Nodes
    processing: Nodes
    copies: int
    on_time: float
    latency_p99_s: float
    adaptive: Year
    always_on: Year
    peak_use: dict[str, float]
    """The share of each resource that the busiest minute takes, highest first."""


def advise(search: Search, model: ClusterModel, price_per_kwh: float) -> Advice:
    workload = search.workload
    adaptive, always_on = (
        Figures.of(search.run(model, policy, workload.queries, workload.seconds), search.target_s)
        for policy in ("adaptive", "static")
    )
    read_bytes = max(query.kind.read_bytes for query in workload.queries) // search.tier
    query_bytes = max(query.kind.memory_bytes for query in workload.queries)

    def year(run: Figures) -> Year:
        kwh = run.watts * _HOURS_PER_YEAR / 1000
        return Year(run.watts, kwh, kwh * price_per_kwh)

    return Advice(
        storage=_nodes(
            model.storage,
            read_bytes,
            query_bytes // search.tier,
            workload.data_bytes // search.tier,
        ),
        processing=_nodes(model.processing, 0, query_bytes, 0),
        copies=model.storage // search.tier,
        on_time=adaptive.on_time,
        latency_p99_s=adaptive.latency_p99_s,
        adaptive=year(adaptive),
        always_on=year(always_on),
        peak_use=_peak_use(search, model, read_bytes + query_bytes // search.tier),
    )


def _nodes(count: int, buffered_bytes: int, query_bytes: int, stored_bytes: int) -> Nodes:
    if not count:
        return Nodes(0, 0, 0, 0)
    memory_bytes = _MEMORY_BYTES_MIN
    while duckdb_memory_bytes(memory_bytes) < buffered_bytes + query_bytes:
        memory_bytes *= 2
    disk_bytes, swap_bytes = (
        math.ceil(size_bytes / _DISK_BYTES_MIN) * _DISK_BYTES_MIN
        for size_bytes in (stored_bytes / DISK_FULL_SHARE, max(_SPILL_FACTOR * query_bytes, 1))
    )
    return Nodes(count, memory_bytes, disk_bytes, swap_bytes)


def _peak_use(search: Search, model: ClusterModel, memory_bytes: int) -> dict[str, float]:
    workload = search.workload
    queries_per_s, kinds = workload.peak_queries_per_s, [query.kind for query in workload.queries]
    unbuffered_bytes = fmean(max(k.read_bytes - search.tier * model.memory_bytes, 0) for k in kinds)
    shipped_bytes = fmean(kind.offload_bytes for kind in kinds) if model.processing else 0.0
    links = min(model.storage, model.processing or 1)
    cores = (model.storage + model.processing) * model.cores
    use = {
        "CPU": max(workload.work_s_by_minute) / 60 / cores,
        "memory": memory_bytes / duckdb_memory_bytes(model.memory_bytes),
        "disk space": workload.data_bytes / (search.tier * DISK_FULL_SHARE * search.disk_bytes),
        "disk reads": queries_per_s * unbuffered_bytes / (model.storage * model.disk_bytes_per_s),
        "network": queries_per_s * shipped_bytes / (links * model.link_bytes_per_s),
        "the master": queries_per_s
        * (model.master_query_s + (search.tier - 1) * model.master_task_s),
    }
    return dict(sorted(use.items(), key=lambda item: -item[1]))
