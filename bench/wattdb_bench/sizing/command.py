"""`wattdb size`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from wattdb.admin import Admin
from wattdb.cli.options import Directory, Url
from wattdb.connection import plain_errors
from wattdb.discovery import find_url
from wattdb_bench.progress import status
from wattdb_bench.simulator.model import ClusterModel, default_target_s
from wattdb_bench.sizing import workload as workloads
from wattdb_bench.sizing.advice import Advice, Nodes, Year, advise
from wattdb_bench.sizing.search import Search
from wattdb_bench.terminal import option, print_rows
from wattdb_common.errors import InvalidError
from wattdb_common.profiles import load_profile, profile_names
from wattdb_common.units import format_size, format_time, parse_size, parse_time

# Rounded from `wattdb bench scale`, on one core of a current server.
_MASTER_QUERY_S = 0.02
_MASTER_TASK_S = 0.003

app = typer.Typer()


@app.command("size")
def size_command(
    trace: Annotated[
        Path | None,
        option("Load", "A CSV file of minute,requests. Default: the history."),
    ] = None,
    arrivals: Annotated[
        Path | None, option("Load", "A CSV file of second,work_s, with one query a line.")
    ] = None,
    data: Annotated[
        str | None, option("Load", "One copy as stored, about its size as Parquet.", metavar="SIZE")
    ] = None,
    work: Annotated[
        str | None,
        option("Load", "A query's mean CPU time. Default: 0.4s a GB.", metavar="TIME"),
    ] = None,
    costs: Annotated[
        Path | None, option("Load", "Or their measured costs, as `bench energy --costs` writes.")
    ] = None,
    scan: Annotated[
        str | None, option("Load", "What a query reads. Default: a fifth of it.", metavar="SIZE")
    ] = None,
    query_memory: Annotated[
        str | None, option("Load", "Of the largest query. Default: half the data.", metavar="SIZE")
    ] = None,
    latency_target: Annotated[
        str | None, option("Aims", "By default 10s, or 1.5 wakes if longer.", metavar="TIME")
    ] = None,
    copies: Annotated[int, option("Aims", "The fewest copies of the data.", min=1)] = 2,
    storage: Annotated[
        int | None, option("Aims", "Keep to this many storage nodes.", min=1, max=1000)
    ] = None,
    price: Annotated[float, option("Aims", "Of a kWh, in any currency.", min=0, max=1e9)] = 0.30,
    profile: Annotated[
        str | None, option("Each node", "A name or a TOML file. Default: the cluster's, or host.")
    ] = None,
    cores: Annotated[
        float | None,
        option("Each node", "CPU seconds a second. Default: the cluster's, or 1."),
    ] = None,
    node_memory: Annotated[str, option("Each node", "Its memory.", metavar="SIZE")] = "2GiB",
    node_disk: Annotated[str, option("Each node", "Its disk.", metavar="SIZE")] = "256GB",
    output_format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    url: Url = None,
    directory: Directory = None,
) -> None:
    """Say how many nodes a load needs, what they cost to run, and what runs out first."""
    if (trace is not None) + (arrivals is not None) + bool(url or directory) > 1:
        raise InvalidError("give only one of --trace FILE, --arrivals FILE and a cluster")
    if (work or costs) and (not trace or (work and costs)):
        raise InvalidError("--trace takes one of --work and --costs, and no other load does")
    if (trace or arrivals) and not data:
        raise InvalidError("give the size of the data, as in --data 20GB")
    data_bytes, memory_bytes, disk_bytes = (
        _size(name, text)
        for name, text in (("data", data), ("node-memory", node_memory), ("node-disk", node_disk))
    )
    if trace:
        workload = workloads.from_trace(
            trace, data_bytes, costs, parse_time(work) if work else None
        )
    elif arrivals:
        workload = workloads.from_arrivals(arrivals, data_bytes)
    else:
        with plain_errors():
            workload = workloads.from_history(url := find_url(url, directory), data_bytes)
            example = next(row for row in Admin(url).nodes() if row["role"] == "storage")
        if not profile and example["profile"] not in profile_names():
            raise InvalidError(f"give the file of the profile {example['profile']} as --profile")
        profile, cores = profile or example["profile"], cores or example["cores"]
    workload = workload.with_sizes(*(parse_size(s) if s else None for s in (scan, query_memory)))

    board = load_profile(profile or "host")
    node = ClusterModel(
        board,
        storage=1,
        cores=1.0 if cores is None else cores,
        memory_bytes=memory_bytes,
        master_query_s=_MASTER_QUERY_S,
        master_task_s=_MASTER_TASK_S,
    )
    target_s = parse_time(latency_target) if latency_target else default_target_s(board)
    with status() as show:
        search = Search(
            workload,
            node,
            disk_bytes,
            target_s,
            lambda model: show(f"Trying {model.storage} + {model.processing} nodes"),
        )
        advice = advise(search, search.smallest(copies, storage), price)

    if output_format == "json":
        setting = {
            "runs_out_first": next(iter(advice.peak_use)),
            "energy_source": "simulated",
            "profile": board.name,
            "latency_target_s": target_s,
            "data_bytes": workload.data_bytes,
            "queries": len(workload.queries),
        }
        print(json.dumps(asdict(advice) | setting, indent=2))
        return
    print_rows(
        f"Simulated: {len(workload.queries):,} queries in {format_time(workload.seconds)}, on "
        f"{format_size(workload.data_bytes)} of data and {board.name} nodes",
        _rows(advice, target_s, memory_bytes),
    )


def _size(name: str, text: str | None) -> int:
    if text is not None and not parse_size(text):
        raise InvalidError(f"--{name} must be above 0")
    return parse_size(text) if text else 0


def _rows(advice: Advice, target_s: float, memory_bytes: int) -> list[list[str]]:
    def nodes(each: Nodes) -> str:
        if not each.count:
            return "none"
        disk = f"{format_size(each.disk_bytes)} of disk, " if each.disk_bytes else ""
        swap = format_size(each.swap_bytes)
        memory = f"{min(each.memory_bytes, memory_bytes) / 2**30:.3g} GiB of memory"
        ideal = f" ({each.memory_bytes / 2**30:g} GiB would keep every query off the disk)"
        return f"{each.count:,}, each with {disk}{swap} of swap and {memory}" + ideal * (
            each.memory_bytes > memory_bytes
        )

    def year(each: Year) -> str:
        return f"{each.watts:,.1f} W: {each.kwh:,.0f} kWh a year, which cost {each.cost:,.2f}"

    (first, share), *others = advice.peak_use.items()
    return [
        ["Storage nodes", nodes(advice.storage)],
        ["Processing nodes", nodes(advice.processing)],
        ["Copies", str(advice.copies)],
        [
            "On time",
            f"{advice.on_time:.2%} within {format_time(target_s)}; "
            f"p99 {format_time(advice.latency_p99_s)}",
        ],
        ["Adaptive", year(advice.adaptive)],
        ["Always on", year(advice.always_on)],
        ["Runs out first", f"{first}, {share:.0%} used in the busiest minute"],
        ["Then", ", ".join(f"{name} {share:.0%}" for name, share in others)],
    ]
