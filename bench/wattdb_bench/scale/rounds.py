"""One client's round of the 22 queries, on each number of live nodes and on one DuckDB."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from wattdb_bench.energy.costs import cpu_s_by_role, measure_costs
from wattdb_bench.energy.replay import take_sample
from wattdb_bench.energy.rig import Rig, Setup, open_rig
from wattdb_bench.energy.workloads import Workload
from wattdb_bench.progress import step
from wattdb_bench.scale.single import time_single
from wattdb_bench.testbed import ClusterShape, LocalOptions
from wattdb_bench.tpch.data import table_files
from wattdb_common.profiles import load_profile
from wattdb_master.energy.messages import State
from wattdb_master.energy.power import node_watts


@dataclass(frozen=True)
class Round:
    nodes: int
    seconds: float
    joules: float
    """A cluster's include its master and its switch."""
    cpu_s: float
    master_cpu_s: float = 0.0


@dataclass(frozen=True)
class Size:
    """The rounds at one size of data."""

    scale: float
    parquet_bytes: int
    query_cpu_s: list[float]
    """Of each query, whole on one node."""
    duckdb: Round
    cluster: list[Round]
    """Fewest nodes first."""


def measure_size(
    scale: float, counts: Sequence[int], cluster: LocalOptions, seed: int
) -> tuple[Size, ClusterShape]:
    with open_rig(cluster, Workload.TPCH, scale, 1, seed) as rig:
        costs = measure_costs(rig)
        rounds = [_round(rig, scale, nodes) for nodes in counts]
    files = table_files(scale)
    with step(f"Scale factor {scale:g} on one DuckDB"):
        seconds, cpu_s = time_single(files, list(rig.answers), cluster)
    watts = node_watts(load_profile(cluster.profile), State.AWAKE, cpu_s / costs.cores / seconds)
    parquet_bytes = sum(file.stat().st_size for file in files.values())
    single = Round(1, seconds, watts * seconds, cpu_s)
    return Size(scale, parquet_bytes, list(costs.cpu_s.values()), single, rounds), rig.shape


def _round(rig: Rig, scale: float, nodes: int) -> Round:
    title = f"Scale factor {scale:g} on {nodes} of {len(rig.shape.nodes)} nodes"
    with step(title), rig.clients() as clients:
        rig.reset(Setup("static", nodes))
        list(clients.keep_busy(iter(rig.answers), 1))
        before_s = cpu_s_by_role(rig)
        first = take_sample(rig, nodes, started_at := time.monotonic())
        list(clients.keep_busy(iter(rig.answers), 1))
        last = take_sample(rig, nodes, started_at)
        after_s = cpu_s_by_role(rig)
    return Round(
        nodes,
        last.second - first.second,
        last.joules - first.joules,
        *(after_s[role] - before_s[role] for role in ("storage", "master")),
    )
