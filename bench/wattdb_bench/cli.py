"""`wattdb bench`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from wattdb.connection import plain_errors
from wattdb.discovery import url_in
from wattdb_bench.client_costs import measure_client_costs, summary
from wattdb_bench.energy.benchmark import EnergyOptions, run_energy
from wattdb_bench.energy.throughput import ThroughputOptions, run_throughput
from wattdb_bench.energy.workloads import Workload
from wattdb_bench.features.benchmark import FeaturesOptions, run_features
from wattdb_bench.report.energy import energy_document
from wattdb_bench.report.features import features_document
from wattdb_bench.report.output import publish, write_file
from wattdb_bench.report.scale import scale_document
from wattdb_bench.report.throughput import throughput_document
from wattdb_bench.report.tpch import tpch_document
from wattdb_bench.scale.benchmark import run_scale
from wattdb_bench.testbed import LocalOptions
from wattdb_bench.tpch.benchmark import TpchOptions, run_tpch
from wattdb_bench.tpch.layouts import Layout
from wattdb_common.errors import InvalidError
from wattdb_common.units import parse_size, parse_time
from wattdb_master.energy.policies import POLICY_NAMES

app = typer.Typer(
    no_args_is_help=True,
    help="Benchmarks derived from TPC-H. Each starts a cluster of its own, unless you name one.",
)

_OWN_CLUSTER = "The benchmark's own cluster"
_OWN_CLUSTER_OPTIONS = ("storage", "processing", "threads", "node_memory", "profile", "pace")
_TIME_S_MAX = 86_400


def _option(metavar: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, **more)


def _own(metavar: str, text: str, **more: Any) -> Any:
    return _option(metavar, text, rich_help_panel=_OWN_CLUSTER, **more)


def _writable(file: Path | None) -> Path | None:
    """A wrong path is better found now than after an hour's run."""
    if file and not os.access(file.parent, os.W_OK):
        raise InvalidError(f"cannot write {file}: {file.parent} is missing or read-only")
    return file


def _file(name: str, metavar: str, text: str) -> Any:
    return _option(metavar, text, name, dir_okay=False, callback=_writable)


def _scale(text: str) -> Any:
    return _option("SF", text, min=0.01, max=100_000)


Storage = Annotated[int, _own("N", "Storage nodes.", min=1)]
Processing = Annotated[int, _own("N", "Processing nodes.", min=0)]
Threads = Annotated[int, _own("N", "Per node.", min=1)]
NodeMemory = Annotated[str | None, _own("SIZE", "Per node, such as 2GB.")]
Profile = Annotated[str, _own("NAME", "host, atom, pi4, pi5, n100 or a TOML file.")]
Pace = Annotated[float, _own("CORES", "Each node's share of a core; 0 for no limit.", min=0)]
Url = Annotated[str | None, _option("URL", "Use this running cluster instead.", "--url")]
Directory = Annotated[Path | None, _option("DIR", "Use the cluster running here instead.", "--dir")]
JsonFile = Annotated[Path | None, _file("--json", "FILE", "Write every figure and setting here.")]
Report = Annotated[Path | None, _file("--report", "FILE.html", "Write a page with charts here.")]
CostsFile = Annotated[
    Path | None,
    _file("--costs", "FILE", "Write each query's cost here, for simulate and size."),
]
Seed = Annotated[int, _option("N", "For everything that is drawn at random.")]
Scale = Annotated[float, _scale("The scale factor: 1 is about 1 GB.")]
WorkloadName = Annotated[
    Workload, typer.Option(help="The 22 queries, sorts and windows, or simple scans.")
]


@app.command()
def tpch(
    context: typer.Context,
    scale: Scale = 1,
    rounds: Annotated[int, _option("N", "Timed rounds, after one to warm up.", min=1)] = 5,
    streams: Annotated[int, _option("N", "Clients at once.", min=1, max=64)] = 1,
    refresh: Annotated[int, _option("N", "Pairs of RF1 and RF2 to run.", min=0, max=100)] = 1,
    layout: Annotated[
        Layout, typer.Option(help="Shard keys that match, that do not, or no table options.")
    ] = Layout.COLOCATED,
    copies: Annotated[
        int | None, _option("N", "Of each shard. Default: one on each storage node.", min=1)
    ] = None,
    placement: Annotated[
        Literal["auto", "storage", "processing"],
        typer.Option(help="Where operators above the scans run."),
    ] = "auto",
    sail: Annotated[bool, typer.Option("--sail", help="Time Sail too.")] = False,
    seed: Seed = 0,
    json_file: JsonFile = None,
    report: Report = None,
    url: Url = None,
    directory: Directory = None,
    storage: Storage = 2,
    processing: Processing = 0,
    threads: Threads = 1,
    node_memory: NodeMemory = None,
) -> None:
    """Time the 22 queries, loading and refreshing beside one DuckDB, and check every answer."""
    options = TpchOptions(
        scale=scale,
        layout=layout,
        copies=copies,
        placement=placement,
        rounds=rounds,
        streams=streams,
        refresh_pairs=refresh,
        sail=sail,
        seed=seed,
    )
    with plain_errors():
        result = run_tpch(options, _cluster(context))
    publish(result, tpch_document(result), json_file, report)


@app.command()
def energy(
    context: typer.Context,
    full: Annotated[
        bool,
        typer.Option(
            "--full", help="Every policy and static size, steady loads too: about two hours."
        ),
    ] = False,
    scale: Annotated[float | None, _scale("The scale factor. Default: 0.3, or 1 if full.")] = None,
    workload: WorkloadName = Workload.TPCH,
    policy: Annotated[
        list[str] | None,
        _option("NAME", "Compare this with always-on; may be repeated. Default: adaptive."),
    ] = None,
    static: Annotated[
        list[int] | None, _option("N", "Add a static cluster of this size; may be repeated.")
    ] = None,
    trace: Annotated[
        Path | None, _option("FILE", "Replay this minute,requests file, not one rise and fall.")
    ] = None,
    duration: Annotated[
        str | None, _option("TIME", "Of the trace. Default: 45s, or 6min if full or from a file.")
    ] = None,
    peak_load: Annotated[
        float, _option("SHARE", "The trace's peak, of what the cluster can do.", min=0.01, max=2)
    ] = 0.78,
    unscaled: Annotated[
        bool, typer.Option("--unscaled", help="Replay the trace's own numbers of requests.")
    ] = False,
    steady: Annotated[
        str | None, _option("TIME", "At each of five steady loads. Default: 0, or 90s if full.")
    ] = None,
    latency_target: Annotated[
        str | None, _option("TIME", "Default: 10s, or 1.5 times the profile's wake if longer.")
    ] = None,
    seed: Seed = 0,
    json_file: JsonFile = None,
    report: Report = Path("energy-report.html"),
    costs: CostsFile = None,
    url: Url = None,
    directory: Directory = None,
    storage: Storage = 6,
    processing: Processing = 0,
    threads: Threads = 1,
    node_memory: NodeMemory = None,
    profile: Profile = "atom",
    pace: Pace = 0.125,
) -> None:
    """Replay a load on a live cluster, always on and then adaptive, and compare the joules."""
    if unscaled and not trace:
        raise InvalidError("--unscaled goes with --trace")
    steady_s = parse_time(steady or ("90s" if full else "0"))
    options = EnergyOptions(
        scale=scale or (1 if full else 0.3),
        workload=workload,
        parameter_sets=3 if full else 1,
        policies=policy or (POLICY_NAMES if full else ["adaptive"]),
        static_sizes=static or (None if full else []),
        trace=trace,
        duration_s=_time("--duration", duration or ("6min" if full or trace else "45s"), 1),
        peak_load=None if unscaled else peak_load,
        steady_s=steady_s and _time("--steady", str(steady_s), 3),
        latency_target_s=_time("--latency-target", latency_target, 0.1) if latency_target else None,
        seed=seed,
    )
    with plain_errors():
        result = run_energy(options, _cluster(context))
    publish(result, energy_document(result), json_file, report)
    if costs:
        write_file(costs, result.costs.as_csv())


@app.command()
def throughput(
    context: typer.Context,
    scale: Scale = 1,
    workload: WorkloadName = Workload.TPCH,
    nodes: Annotated[
        list[int] | None,
        _option("N", "Use this many nodes, storage first; may be repeated. Default: each number."),
    ] = None,
    warm_up: Annotated[str, _option("TIME", "For the load to wake its nodes.")] = "20s",
    duration: Annotated[str, _option("TIME", "Over which queries are counted.")] = "60s",
    latency_target: Annotated[str, _option("TIME", "For the adaptive policy.")] = "10s",
    seed: Seed = 0,
    json_file: JsonFile = None,
    report: Report = None,
    url: Url = None,
    directory: Directory = None,
    storage: Storage = 4,
    processing: Processing = 0,
    threads: Threads = 1,
    node_memory: NodeMemory = None,
    profile: Profile = "atom",
    pace: Pace = 0.25,
) -> None:
    """Put a sleeping cluster under heavy load, and count the queries served by each size."""
    options = ThroughputOptions(
        scale=scale,
        workload=workload,
        sizes=nodes or [],
        warm_up_s=_time("--warm-up", warm_up, 0),
        duration_s=_time("--duration", duration, 1),
        latency_target_s=_time("--latency-target", latency_target, 0.1),
        seed=seed,
    )
    with plain_errors():
        result = run_throughput(options, _cluster(context))
    publish(result, throughput_document(result), json_file, report)


@app.command()
def scale(
    scale: Annotated[
        float, _option("SF", "The largest of three scale factors.", min=0.1, max=100_000)
    ] = 1,
    seed: Seed = 0,
    json_file: JsonFile = None,
    report: Report = Path("scale-report.html"),
    storage: Annotated[int, _own("N", "The most nodes to run live.", min=2)] = 4,
    threads: Threads = 1,
    node_memory: Annotated[str, _own("SIZE", "Per node, and for DuckDB.")] = "1GB",
    profile: Profile = "atom",
    pace: Pace = 0.25,
) -> None:
    """Find the data size at which a cluster beats one DuckDB, and simulate up to 1,000 nodes."""
    cluster = LocalOptions(
        storage=storage,
        threads=threads,
        node_memory_bytes=parse_size(node_memory),
        profile=profile,
        pace_cores=pace or None,
    )
    with plain_errors():
        result = run_scale(scale, cluster, seed)
    publish(result, scale_document(result), json_file, report)


@app.command()
def clients() -> None:
    """Time a small query, a large result and `wattdb sql`, as a client sees them."""
    with plain_errors():
        print(summary(measure_client_costs()))


@app.command()
def features(
    scale: Annotated[
        float, _option("SF", "Of the largest size: 1 is two million rows.", min=0.001, max=1000)
    ] = 1,
    sizes: Annotated[int, _option("N", "Each a tenth of the next.", min=1, max=6)] = 3,
    rounds: Annotated[int, _option("N", "Turns at each feature.", min=1)] = 3,
    only: Annotated[
        list[str] | None, _option("TEXT", "Features with this in their name; may be repeated.")
    ] = None,
    seed: Seed = 0,
    json_file: JsonFile = None,
    report: Report = None,
    storage: Storage = 2,
    threads: Threads = 1,
    node_memory: NodeMemory = None,
) -> None:
    """Time loading, changes, joins and the rest beside one DuckDB, and list the worst first."""
    options = FeaturesOptions(scale=scale, sizes=sizes, rounds=rounds, only=only or [], seed=seed)
    memory_bytes = parse_size(node_memory) if node_memory else None
    cluster = LocalOptions(storage=storage, threads=threads, node_memory_bytes=memory_bytes)
    with plain_errors():
        result = run_features(options, cluster)
    publish(result, features_document(result), json_file, report)


def _time(option: str, text: str, least_s: float) -> float:
    seconds = parse_time(text)
    if not least_s <= seconds <= _TIME_S_MAX:
        raise InvalidError(f"{option} must be from {least_s:g} s to a day")
    return seconds


def _cluster(context: typer.Context) -> LocalOptions | str:
    """WATTDB_URL is not heeded: a benchmark takes over only a cluster that it is handed."""
    given = context.params
    if given["url"] or given["directory"]:
        for name in _OWN_CLUSTER_OPTIONS:
            if (source := context.get_parameter_source(name)) and source.name != "DEFAULT":
                raise InvalidError(f"--{name.replace('_', '-')} cannot change a running cluster")
        return given["url"] or url_in(Path(given["directory"]))
    return LocalOptions(
        storage=given["storage"],
        processing=given["processing"],
        threads=given["threads"],
        node_memory_bytes=given["node_memory"] and parse_size(given["node_memory"]),
        profile=given.get("profile", "host"),
        pace_cores=given.get("pace") or None,
    )
