"""`wattdb bench throughput`: how much a heavy load gets from each number of nodes.

Every node starts asleep, so the load itself must wake those that serve it.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from wattdb_bench.energy.clients import IN_FLIGHT_MAX
from wattdb_bench.energy.costs import MeasuredCosts, measure_costs
from wattdb_bench.energy.replay import SAMPLE_S, Sample, energy_source, take_sample
from wattdb_bench.energy.rig import Rig, Setup, check_sizes, open_rig
from wattdb_bench.energy.workloads import Workload, deal
from wattdb_bench.environment import Environment, describe_environment
from wattdb_bench.progress import Update, step
from wattdb_bench.testbed import ClusterShape, LocalOptions

SUSPEND_WAIT_S = 120
_PARAMETER_SETS = 3


@dataclass(frozen=True, kw_only=True)
class ThroughputOptions:
    scale: float
    workload: Workload
    sizes: Sequence[int]
    """How many nodes each run may use, storage nodes first. Empty stands for every size."""
    warm_up_s: float
    duration_s: float
    latency_target_s: float
    seed: int


@dataclass(frozen=True, kw_only=True)
class ThroughputRun:
    nodes: int
    counted: tuple[Sample, Sample]
    """The start and end of the time in which queries were counted."""
    queries: int
    queries_per_s: float
    joules_per_query: float
    woken: dict[str, int]
    """How many nodes of each role were woken at all."""
    asleep_after_s: float | None
    """From the end of the load until all were asleep again, if that came within the wait."""


@dataclass(frozen=True, kw_only=True)
class ThroughputResult:
    options: ThroughputOptions
    environment: Environment
    cluster: ClusterShape
    energy_source: str
    costs: MeasuredCosts
    clients: int
    runs: list[ThroughputRun]


def run_throughput(options: ThroughputOptions, cluster: LocalOptions | str) -> ThroughputResult:
    nodes = check_sizes(options.sizes, cluster)
    with open_rig(cluster, options.workload, options.scale, _PARAMETER_SETS, options.seed) as rig:
        costs = measure_costs(rig)
        # So many that not even all the nodes together could answer them within the target.
        clients = math.ceil(1.25 * nodes * options.latency_target_s / costs.mean_work_s)
        clients = min(max(clients, 2 * nodes), IN_FLIGHT_MAX)
        runs = []
        for size in sorted(set(options.sizes)) or range(1, nodes + 1):
            with step(f"{clients} clients on up to {size} of {nodes} nodes") as update:
                runs.append(_run(rig, options, size, clients, update))
        return ThroughputResult(
            options=options,
            environment=describe_environment(),
            cluster=rig.shape,
            energy_source=energy_source(run.counted for run in runs),
            costs=costs,
            clients=clients,
            runs=runs,
        )


def _run(
    rig: Rig, options: ThroughputOptions, nodes: int, clients: int, update: Update
) -> ThroughputRun:
    rig.reset(Setup("adaptive", nodes), options.latency_target_s)
    wakes_before = {row["name"]: row["wakes"] for row in rig.testbed.admin.nodes()}
    seconds = options.warm_up_s + options.duration_s
    with rig.clients() as crowd:
        started_at = time.monotonic()
        answers = crowd.keep_busy(deal(list(rig.answers), Random(options.seed)), clients)

        def serve_until(second: float) -> int:
            """Counts from one answer to another, so that no query is cut in two."""
            answered = 0
            while not answered or time.monotonic() < started_at + second:
                update((next(answers) - started_at) / seconds, "")
                answered += 1
            return answered

        serve_until(options.warm_up_s)
        first = take_sample(rig, nodes, started_at)
        queries = serve_until(first.second + options.duration_s)
        last = take_sample(rig, nodes, started_at)

    update(1, "waiting for the nodes to sleep")
    asleep_after_s = _wait_for_sleep(rig, nodes)
    woken = [r["role"] for r in rig.testbed.admin.nodes() if r["wakes"] > wakes_before[r["name"]]]
    return ThroughputRun(
        nodes=nodes,
        counted=(first, last),
        queries=queries,
        queries_per_s=queries / (last.second - first.second),
        joules_per_query=(last.joules - first.joules) / queries,
        woken={role: woken.count(role) for role in ("storage", "processing")},
        asleep_after_s=asleep_after_s,
    )


def _wait_for_sleep(rig: Rig, nodes: int) -> float | None:
    started_at = time.monotonic()
    while (sample := take_sample(rig, nodes, started_at)).second < SUSPEND_WAIT_S:
        if set(sample.states) == {"asleep"}:
            return sample.second
        time.sleep(SAMPLE_S)
    return None
