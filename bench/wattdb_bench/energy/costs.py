"""Measures what each query of a workload costs, for the floor and for the simulator."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from wattdb_bench.energy.rig import Rig, Setup
from wattdb_bench.progress import step
from wattdb_bench.simulator.model import Kind
from wattdb_bench.tpch.queries import Query
from wattdb_master.scheduler.costs import SEND_CPU_S_PER_BYTE

# A node reports its CPU time twice a second.
_LAST_REPORT_S = 0.75


@dataclass(frozen=True)
class Costs:
    """By the query's name, each run whole and alone on one node."""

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


@dataclass(frozen=True)
class Usage:
    """What some queries took, run one after another."""

    cpu_s: dict[str, float]
    """By role, with everything that those processes did meanwhile."""
    queries: list[tuple[float, int]]
    """Each one's own CPU seconds and network bytes, as sys.queries has them."""


def measure_costs(rig: Rig) -> Costs:
    """Warm every node's buffer, then run each query on the first node alone."""
    shape, queries = rig.shape, list(rig.answers)
    examples = list({query.name: query for query in queries}.values())
    with step("Warming the nodes up"), rig.clients() as clients:
        rig.reset(Setup("static", len(shape.nodes)))
        storage = shape.count("storage")
        list(clients.keep_busy((query for query in examples for _ in range(storage)), storage))

    with step("Measuring what each query costs"):
        rig.reset(Setup("static", 1))
        usage = measure_usage(rig, queries, "storage")
    # A node also spends time on calls and heartbeats, which is shared out among the queries.
    overhead = usage.cpu_s["storage"] / sum(cpu_s for cpu_s, _ in usage.queries)
    runs_s = defaultdict(list)
    for query, (cpu_s, _) in zip(queries, usage.queries, strict=True):
        runs_s[query.name].append(cpu_s * overhead)
    return Costs(
        {name: fmean(each) for name, each in runs_s.items()},
        shape.nodes[0].cores,
        usage.cpu_s["master"] / len(queries),
        _offloads(rig, examples) if shape.count("processing") else {},
    )


def measure_usage(rig: Rig, queries: Sequence[Query], placement: str) -> Usage:
    with rig.testbed.connect(placement) as connection, connection.cursor() as cursor:
        before_s = cpu_s_by_role(rig)
        for query in queries:
            cursor.execute(query.sql)
            cursor.fetch_arrow_table()
        after_s = cpu_s_by_role(rig)
        cursor.execute("SELECT sql, cpu_s, network_bytes FROM sys.queries ORDER BY id")
        latest = {sql: (cpu_s, size_bytes) for sql, cpu_s, size_bytes in cursor.fetchall()}
    return Usage(
        {role: after_s[role] - before_s[role] for role in after_s},
        [latest[query.sql.strip()] for query in queries],
    )


def _offloads(rig: Rig, queries: Sequence[Query]) -> dict[str, tuple[float, int]]:
    offloads = {}
    with step("Measuring what a processing node takes over") as update:
        rig.reset(Setup("static", rig.shape.count("storage") + 1))
        for done, query in enumerate(queries):
            update(done / len(queries), query.name)
            usage = measure_usage(rig, [query], "processing")
            ((_, size_bytes),) = usage.queries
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
