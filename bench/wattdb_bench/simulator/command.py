"""`wattdb simulate`."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from wattdb_bench.progress import tracked
from wattdb_bench.simulator import comparison, loads, traces
from wattdb_bench.simulator.faults import check_seed
from wattdb_bench.simulator.figures import Figures
from wattdb_bench.simulator.model import ClusterModel, Query, default_target_s
from wattdb_bench.simulator.proportionality import steady_power
from wattdb_bench.simulator.run import simulate
from wattdb_bench.terminal import option, print_rows
from wattdb_common.errors import InvalidError, LimitError
from wattdb_common.profiles import load_profile
from wattdb_common.units import format_time, parse_size, parse_time
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.policies import POLICY_NAMES, PolicyFactory, load_policy
from wattdb_master.energy.power import proportionality

QUERIES_MAX = 50_000_000
_CROWDS_HOURS = 12.0

Answer = tuple[dict[str, Any], list[list[str]]]
"""The same result for a program and for a person."""

app = typer.Typer()


@dataclass(frozen=True)
class _Load:
    queries: Callable[[], Iterable[Query]]
    count: float
    seconds: float


@app.command("simulate")
def simulate_command(
    trace: Annotated[
        Path | None, option("Load", "A CSV file of minute,requests. Arrivals are Poisson.")
    ] = None,
    arrivals: Annotated[
        Path | None, option("Load", "A CSV file of second,work_s, with one query a line.")
    ] = None,
    crowds: Annotated[
        bool, option("Load", "A light load with a sudden crowd now and then.", "--crowds")
    ] = False,
    steady: Annotated[
        bool, option("Load", "Steady loads from idle to peak, for proportionality.", "--steady")
    ] = False,
    faults: Annotated[
        int, option("Load", "Check this many random runs with lost messages and crashes.", min=0)
    ] = 0,
    hours: Annotated[float | None, option("Load", "Of the trace, or of the crowds.")] = None,
    peak_nodes: Annotated[
        float | None,
        option("Load", "Scale the load so that its 99.5th-percentile minute needs this many."),
    ] = None,
    seed: Annotated[int, option("Load", "Seeds the arrivals and the estimates.")] = 0,
    nodes: Annotated[int, option("Cluster", "Storage nodes. The master is one more board.")] = 9,
    profile: Annotated[str, option("Cluster", "A profile's name, or a TOML file.")] = "host",
    policy: Annotated[
        str, option("Control", f"{', '.join(POLICY_NAMES)}, or module:Class.")
    ] = "adaptive",
    compare: Annotated[
        bool, option("Control", "Run every built-in policy too.", "--compare")
    ] = False,
    sweep: Annotated[
        bool, option("Control", "Compare, and find each rival's best settings.", "--sweep")
    ] = False,
    latency_target: Annotated[
        str | None, option("Control", "By default 10s, or 1.5 wakes if that is longer.")
    ] = None,
    power_cap: Annotated[float | None, option("Control", "In watts, for the cluster.")] = None,
    wakes_per_hour: Annotated[float, option("Control", "Each node's wear budget.")] = 12.0,
    costs: Annotated[
        Path | None, option("Full model", "A CSV file of measured costs, a kind of query a line.")
    ] = None,
    processing: Annotated[int, option("Full model", "Processing nodes.")] = 0,
    copies: Annotated[int | None, option("Full model", "Copies of each shard.")] = None,
    cores: Annotated[float, option("Full model", "CPU seconds a node does a second.")] = 1.0,
    node_memory: Annotated[str, option("Full model", "Each node's memory.")] = "2GiB",
    output_format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
) -> None:
    """Run the master's controller and scheduler on a load, against modelled nodes."""
    if (trace is not None) + (arrivals is not None) + crowds + steady + (faults > 0) != 1:
        raise InvalidError(
            "give one of --trace FILE, --arrivals FILE, --crowds, --steady and --faults N"
        )
    if not (trace or crowds) and (hours is not None or peak_nodes is not None):
        raise InvalidError("--hours and --peak-nodes go with --trace or --crowds")
    if (compare or sweep) and (steady or faults):
        raise InvalidError("--compare and --sweep go with --trace, --arrivals or --crowds")
    if arrivals and costs:
        raise InvalidError("--costs does not go with --arrivals, which has its own work_s")
    if faults:
        for number in tracked(range(seed, seed + faults), "Simulating", faults):
            check_seed(number)
        print(json.dumps({"passed": faults}) if output_format == "json" else f"{faults:,} passed")
        return

    board = load_profile(profile)
    model = ClusterModel(board, nodes, processing, cores, copies, parse_size(node_memory))
    target_s = parse_time(latency_target) if latency_target else default_target_s(board)
    controls = Controls(target_s, power_cap, wakes_per_hour=wakes_per_hour)
    factory = load_policy(policy)
    mix = traces.read_costs(costs) if costs else None

    if steady:
        curve = tracked(steady_power(model, factory, controls, mix, seed), "Simulating")
        figures, rows = _curve({load: Figures.of(run, target_s) for load, run in curve})
    else:
        if arrivals:
            listed = traces.read_arrivals(arrivals)
            load = _Load(lambda: listed, len(listed), 0.0)
        else:
            rates = _rates(trace, hours, peak_nodes, cores / loads.mean_work_s(mix), seed)
            load = _Load(
                lambda: loads.poisson_queries(rates, seed, mix), sum(rates), 60.0 * len(rates)
            )

        def run(policy: PolicyFactory, queries: Iterable[Query]) -> Figures:
            outcome = simulate(model, queries, policy, controls, load.seconds, seed)
            return Figures.of(outcome, target_s)

        if compare or sweep:
            entries = tracked(comparison.entries(policy, sweep), "Simulating")
            figures, rows = _ranking(comparison.compare(entries, lambda p: run(p, load.queries())))
        else:
            figures, rows = _one(run(factory, tracked(load.queries(), "Simulating", load.count)))

    if output_format == "json":
        setting = {
            "energy_source": "simulated",
            "model": "full" if costs or processing or copies else "plain",
            "policy": policy,
            "profile": board.name,
            "nodes": nodes + processing,
            "latency_target_s": target_s,
            "seed": seed,
        }
        print(json.dumps(figures | setting, indent=2))
    else:
        who = "each policy" if compare or sweep else policy
        cluster = f"{nodes + processing:,} {board.name} nodes"
        print_rows(f"Simulated: {who} on {cluster}, with a {format_time(target_s)} target", rows)


def _rates(
    trace: Path | None,
    hours: float | None,
    peak_nodes: float | None,
    node_queries_per_s: float,
    seed: int,
) -> list[float]:
    for name, value in (("--hours", hours), ("--peak-nodes", peak_nodes)):
        if value is not None and not 0 < value < math.inf:
            raise InvalidError(f"{name} must be above 0")
    if trace:
        per_minute = traces.read_trace(trace)[: math.ceil(hours * 60) if hours else None]
    elif (hours := hours or _CROWDS_HOURS) * 3600 > traces.SECONDS_MAX:
        raise LimitError("--hours must be a year at most")
    else:
        per_minute = loads.sudden_crowds(math.ceil(hours * 60), seed)
    if peak_nodes:
        per_minute = loads.scale_to_peak(per_minute, peak_nodes * node_queries_per_s * 60)
    if sum(per_minute) > QUERIES_MAX:
        raise LimitError(f"the load has over {QUERIES_MAX:,} queries: use --hours or --peak-nodes")
    return per_minute


def _latencies(run: Figures) -> list[str]:
    return [format_time(s) for s in (run.latency_p50_s, run.latency_p95_s, run.latency_p99_s)]


def _one(run: Figures) -> Answer:
    def energy(joules: float) -> str:
        return f"{joules:,.0f} J ({joules / (run.seconds or math.inf):,.1f} W)"

    return asdict(run), [
        ["Load", f"{run.queries:,} queries in {format_time(run.seconds)}"],
        ["Energy", energy(run.joules)],
        ["Floor", energy(run.floor_joules)],
        ["Waste", energy(run.joules - run.floor_joules)],
        ["On time", f"{run.on_time:.2%}"],
        ["Latency", "p50 {}, p95 {}, p99 {}".format(*_latencies(run))],
        ["Wakes", f"{run.wakes:,}"],
    ]


def _curve(runs: dict[float, Figures]) -> Answer:
    score = proportionality((load, run.watts) for load, run in runs.items())
    points = [{"load": load} | asdict(run) for load, run in runs.items()]
    rows = [
        [f"{load:.0%}", f"{run.watts:.1f} W", f"{run.waste_watts:.1f} W", f"{run.on_time:.2%}"]
        for load, run in runs.items()
    ]
    return {"proportionality": score, "points": points}, [
        ["Load", "Power", "Waste", "On time"],
        *rows,
        ["Proportionality", f"{score:.3f}"],
    ]


def _ranking(results: list[tuple[comparison.Entry, Figures]]) -> Answer:
    rows = [
        [
            " ".join([entry.policy, *(f"{k}={v:g}" for k, v in entry.settings.items())]),
            f"{run.waste_watts:.1f} W",
            f"{run.on_time:.2%}",
            *_latencies(run),
            f"{run.wakes:,}",
        ]
        for entry, run in results
    ]
    return {"runs": [asdict(entry) | asdict(run) for entry, run in results]}, [
        ["Policy", "Waste", "On time", "p50", "p95", "p99", "Wakes"],
        *rows,
    ]
