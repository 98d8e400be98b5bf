"""Measures what each query of a workload costs, for the floor and for the simulator."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from statistics import fmean, median

from wattdb_bench.energy.rig import Rig, Setup
from wattdb_bench.progress import step
from wattdb_bench.simulator.model import Kind
from wattdb_bench.tpch.queries import Query
from wattdb_master.scheduler.costs import SEND_CPU_S_PER_BYTE

# A node reports its CPU time twice a second.
_LAST_REPORT_S = 0.75


@dataclass(frozen=True)
class MeasuredCosts:
    """By the query's name, each run whole on one node."""

    cpu_s: dict[str, float]
    cores: float
    master_cpu_s: float = 0.0
    """To plan one and pass its rows on."""
    offloads: dict[str, tuple[float, int]] = field(default_factory=dict)
    """The share of its work that a processing node took over, and the bytes that it was sent."""

    def work_s(self, name: str) -> float:
        """The time for which it keeps a node busy."""
        return self.cpu_s[name] / self.cores

    @property
    def mean_work_s(self) -> float:
        return fmean(self.cpu_s.values()) / self.cores

    def kind(self, name: str) -> Kind:
        return Kind(name, True, *self.offloads.get(name, (0.0, 0)))

    def as_csv(self) -> str:
        """What `wattdb simulate` and `wattdb size` take as `--costs`."""
        lines = ["name,work_s,offload_work_s,offload_bytes"]
        for name, cpu_s in self.cpu_s.items():
            share, size_bytes = self.offloads.get(name, (0.0, 0))
            lines.append(f"{name},{cpu_s:.6f},{cpu_s * share:.6f},{size_bytes}")
        return "\n".join(lines) + "\n"


def mean_costs(costings: Sequence[MeasuredCosts]) -> MeasuredCosts:
    """With the offloads of the first."""
    first = costings[0]
    return replace(
        first,
        cpu_s={name: fmean(each.cpu_s[name] for each in costings) for name in first.cpu_s},
        master_cpu_s=fmean(each.master_cpu_s for each in costings),
    )


@dataclass(frozen=True)
class _Usage:
    cpu_s: dict[str, float]
    """By role, with everything that those processes did meanwhile."""
    runs: dict[str, list[tuple[float, int]]]
    """By the query's name: each run's CPU seconds and network bytes, as sys.queries has them."""


def measure_costs(rig: Rig) -> MeasuredCosts:
    """Warm every node's buffer first."""
    shape = rig.shape
    examples = list({query.name: query for query in rig.answers}.values())
    with step("Warming the nodes up"), rig.clients() as clients:
        rig.reset(Setup("static", len(shape.nodes)))
        storage = shape.count("storage")
        list(clients.keep_busy((query for query in examples for _ in range(storage)), storage))
    costs = measure_busy_costs(rig)
    return replace(costs, offloads=_offloads(rig, examples)) if shape.count("processing") else costs


def measure_busy_costs(rig: Rig) -> MeasuredCosts:
    """On the storage nodes that are like the first, so busy that each query runs whole on one.

    On a machine that is otherwise idle, a paced node takes a sixth more CPU time for the same work.
    """
    first = rig.shape.nodes[0]
    nodes = len(list(takewhile(lambda n: replace(n, name=first.name) == first, rig.shape.nodes)))
    queries = list(rig.answers) * nodes
    with step("Measuring what each query costs"):
        rig.reset(Setup("static", nodes))
        usage = _measure_usage(rig, queries, "storage", clients=2 * nodes - 1)
    # The first few find room and are spread, which costs more.
    typical_s = {name: median(cpu_s for cpu_s, _ in runs) for name, runs in usage.runs.items()}
    # A node also spends time on calls and heartbeats, which is shared out among the queries.
    overhead = usage.cpu_s["storage"] / sum(typical_s[query.name] for query in queries)
    return MeasuredCosts(
        {name: cpu_s * overhead for name, cpu_s in typical_s.items()},
        first.cores,
        usage.cpu_s["master"] / len(queries),
    )


def _measure_usage(rig: Rig, queries: Sequence[Query], placement: str, clients: int) -> _Usage:
    with rig.clients(placement) as crowd:
        before_s = cpu_s_by_role(rig)
        list(crowd.keep_busy(iter(queries), clients))
        after_s = cpu_s_by_role(rig)
    with rig.testbed.connect() as connection, connection.cursor() as cursor:
        cursor.execute("SELECT sql, cpu_s, network_bytes FROM sys.queries ORDER BY id DESC")
        latest = defaultdict(list)
        for sql, *used in cursor.fetchall():
            latest[sql].append(tuple(used))
    runs: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for query, count in Counter(queries).items():
        runs[query.name] += latest[query.sql.strip()][:count]
    return _Usage({role: after_s[role] - before_s[role] for role in after_s}, runs)


def _offloads(rig: Rig, queries: Sequence[Query]) -> dict[str, tuple[float, int]]:
    offloads = {}
    with step("Measuring what a processing node takes over") as update:
        rig.reset(Setup("static", rig.shape.count("storage") + 1))
        for done, query in enumerate(queries):
            update(done / len(queries), query.name)
            usage = _measure_usage(rig, [query], "processing", clients=1)
            ((_, size_bytes),) = usage.runs[query.name]
            kept_s = max(usage.cpu_s["storage"] - size_bytes * SEND_CPU_S_PER_BYTE, 0.0)
            moved_s = usage.cpu_s["processing"]
            offloads[query.name] = moved_s / (moved_s + kept_s), size_bytes
    return offloads


def cpu_s_by_role(rig: Rig) -> dict[str, float]:
    time.sleep(_LAST_REPORT_S)
    totals_s: dict[str, float] = defaultdict(float)
    for row in rig.testbed.admin.nodes():
        totals_s[row["role"]] += row["cpu_s"]
    return totals_s
