"""`wattdb simulate`."""

import json
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table

from wattdb_bench.simulator import loads, traces
from wattdb_bench.simulator.faults import check_seed
from wattdb_bench.simulator.model import ClusterModel, Query
from wattdb_bench.simulator.proportionality import steady_power
from wattdb_bench.simulator.run import Outcome, simulate
from wattdb_common.errors import InvalidError, LimitError
from wattdb_common.profiles import load_profile
from wattdb_common.units import format_time, parse_size, parse_time
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.policies import POLICY_NAMES, load_policy
from wattdb_master.energy.power import proportionality

QUERIES_MAX = 50_000_000

T = TypeVar("T")

app = typer.Typer()


def _option(panel: str, help: str, *names: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, help=help, rich_help_panel=panel)
    return option


@app.command("simulate")
def simulate_command(
    trace: Annotated[
        Path | None, _option("Load", "A CSV file of minute,requests. Arrivals are Poisson.")
    ] = None,
    arrivals: Annotated[
        Path | None, _option("Load", "A CSV file of second,work_s, with one query a line.")
    ] = None,
    steady: Annotated[
        bool, _option("Load", "Steady loads from idle to peak, for proportionality.", "--steady")
    ] = False,
    faults: Annotated[
        int, _option("Load", "Check this many random runs with lost messages and crashes.")
    ] = 0,
    hours: Annotated[float | None, _option("Load", "Use only this much of the trace.")] = None,
    peak_nodes: Annotated[
        float | None,
        _option("Load", "Scale the trace so that its 99.5th-percentile minute needs this many."),
    ] = None,
    seed: Annotated[int, _option("Load", "Seeds the arrivals and the estimates.")] = 0,
    nodes: Annotated[int, _option("Cluster", "Storage nodes. The master is one more board.")] = 9,
    profile: Annotated[str, _option("Cluster", "A profile's name, or a TOML file.")] = "host",
    policy: Annotated[
        str, _option("Control", f"{', '.join(POLICY_NAMES)}, or module:Class.")
    ] = "adaptive",
    latency_target: Annotated[
        str | None, _option("Control", "By default 10s, or 1.5 wakes if that is longer.")
    ] = None,
    power_cap: Annotated[float | None, _option("Control", "In watts, for the cluster.")] = None,
    wakes_per_hour: Annotated[float, _option("Control", "Each node's wear budget.")] = 12.0,
    costs: Annotated[
        Path | None, _option("Full model", "A CSV file of measured costs, a kind of query a line.")
    ] = None,
    processing: Annotated[int, _option("Full model", "Processing nodes.")] = 0,
    copies: Annotated[int | None, _option("Full model", "Copies of each shard.")] = None,
    cores: Annotated[float, _option("Full model", "CPU seconds a node does a second.")] = 1.0,
    node_memory: Annotated[str, _option("Full model", "Each node's memory.")] = "2GiB",
    output_format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
) -> None:
    """Run the master's controller and scheduler on a load, against modelled nodes."""
    if (trace is not None) + (arrivals is not None) + steady + (faults > 0) != 1:
        raise InvalidError("give one of --trace FILE, --arrivals FILE, --steady and --faults N")
    if faults:
        for number in _progress(range(seed, seed + faults), faults):
            check_seed(number)
        print(json.dumps({"passed": faults}) if output_format == "json" else f"{faults:,} passed")
        return
    if trace is None and (hours is not None or peak_nodes is not None):
        raise InvalidError("--hours and --peak-nodes go with --trace")
    if arrivals and costs:
        raise InvalidError("--costs does not go with --arrivals, which has its own work_s")
    board = load_profile(profile)
    model = ClusterModel(board, nodes, processing, cores, copies, parse_size(node_memory))
    target_s = parse_time(latency_target) if latency_target else max(10.0, 1.5 * board.wake_s)
    controls = Controls(target_s, power_cap, wakes_per_hour=wakes_per_hour)
    factory = load_policy(policy)
    mix = traces.read_costs(costs) if costs else None
    setting = {
        "energy_source": "simulated",
        "model": "full" if costs or processing or copies else "plain",
        "policy": policy,
        "profile": board.name,
        "nodes": nodes + processing,
        "latency_target_s": target_s,
        "seed": seed,
    }
    title = f"Simulated: {policy} on {nodes + processing} {board.name} nodes"

    if steady:
        curve = dict(_progress(steady_power(model, factory, controls, mix, seed), None))
        score = proportionality((load, run.joules / run.seconds) for load, run in curve.items())
        points = [{"load": load} | _figures(run, target_s) for load, run in curve.items()]
        figures = {"proportionality": score, "points": points}
        rows = {f"Load {load:.0%}": _brief(run, target_s) for load, run in curve.items()}
        rows["Proportionality"] = f"{score:.3f}"
    else:
        queries: Iterable[Query]
        if arrivals:
            queries = listed = traces.read_arrivals(arrivals)
            seconds, count = 0.0, float(len(listed))
        else:
            assert trace is not None
            per_minute = _rates(trace, hours, peak_nodes, cores / loads.mean_work_s(mix))
            queries = loads.poisson_queries(per_minute, seed, mix)
            seconds, count = 60.0 * len(per_minute), sum(per_minute)
        outcome = simulate(model, _progress(queries, count), factory, controls, seconds, seed)
        figures, rows = _figures(outcome, target_s), _rows(outcome, target_s)

    if output_format == "json":
        print(json.dumps(figures | setting, indent=2))
        return
    table = Table.grid(padding=(0, 2))
    for row in rows.items():
        table.add_row(*row)
    Console(markup=False, highlight=False).print(title, table, sep="\n")


def _rates(
    trace: Path, hours: float | None, peak_nodes: float | None, node_queries_per_s: float
) -> list[float]:
    for name, value in (("--hours", hours), ("--peak-nodes", peak_nodes)):
        if value is not None and not 0 < value < math.inf:
            raise InvalidError(f"{name} must be above 0")
    per_minute = traces.read_trace(trace)[: math.ceil(hours * 60) if hours else None]
    if peak_nodes:
        per_minute = loads.scale_to_peak(per_minute, peak_nodes * node_queries_per_s * 60)
    if sum(per_minute) > QUERIES_MAX:
        raise LimitError(f"the load has over {QUERIES_MAX:,} queries: use --hours or --peak-nodes")
    return per_minute


def _progress(items: Iterable[T], total: float | None) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    return track(items, "Simulating", total, console=Console(stderr=True), transient=True)


def _figures(outcome: Outcome, target_s: float) -> dict[str, object]:
    return {
        "seconds": outcome.seconds,
        "joules": outcome.joules,
        "floor_joules": outcome.floor_joules,
        "waste_watts": outcome.waste_watts,
        "queries": len(outcome.latencies_s),
        "on_time": outcome.on_time(target_s),
        **{f"latency_p{rank}_s": outcome.latency_s(rank / 100) for rank in (50, 95, 99)},
        "wakes": sum(outcome.wakes.values()),
        "wakes_of_busiest_node": max(outcome.wakes.values()),
    }


def _brief(outcome: Outcome, target_s: float) -> str:
    return (
        f"{outcome.joules / outcome.seconds:.1f} W, of which {outcome.waste_watts:.1f} W waste; "
        f"{outcome.on_time(target_s):.2%} on time"
    )


def _rows(outcome: Outcome, target_s: float) -> dict[str, str]:
    queries, seconds = len(outcome.latencies_s), outcome.seconds or math.inf
    return {
        "Load": f"{queries:,} queries in {format_time(outcome.seconds)}",
        "Energy": f"{outcome.joules:,.0f} J ({outcome.joules / seconds:,.1f} W)",
        "Floor": f"{outcome.floor_joules:,.0f} J ({outcome.floor_joules / seconds:,.1f} W)",
        "Waste": f"{outcome.joules - outcome.floor_joules:,.0f} J ({outcome.waste_watts:,.1f} W)",
        "On time": f"{outcome.on_time(target_s):.2%} within {format_time(target_s)}",
        "Latency": ", ".join(
            f"p{rank} {format_time(outcome.latency_s(rank / 100))}" for rank in (50, 95, 99)
        ),
        "Wakes": f"{sum(outcome.wakes.values()):,}",
    }
