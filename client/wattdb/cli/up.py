"""`wattdb up`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from wattdb.cli.options import Directory
from wattdb.local.layout import Options
from wattdb.local.supervisor import start_detached, supervise
from wattdb_common.running_master import cluster_directory, find_master
from wattdb_common.units import parse_size, parse_time

app = typer.Typer()


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@app.command()
def up(
    directory: Directory = None,
    port: Annotated[int | None, _option("PORT", "For clients. Default: a free one.")] = None,
    storage: Annotated[int | None, _option("N", "Storage nodes. Default: 2.")] = None,
    processing: Annotated[int | None, _option("N", "Processing nodes. Default: 1.")] = None,
    copies: Annotated[
        int | None, _option("N", "Of a new table's shards. Default: one on each storage node.")
    ] = None,
    threads: Annotated[
        int | None, _option("N", "Per node. Default: the cores, shared among the storage nodes.")
    ] = None,
    node_memory: Annotated[
        str | None, _option("SIZE", "Per node, such as 2GB. Default: a share of this machine's.")
    ] = None,
    profile: Annotated[
        str | None, _option("NAME", "host (the default), atom, pi4, pi5, n100 or a TOML file.")
    ] = None,
    pace: Annotated[
        float | None, _option("CORES", "Hold each node to this share of a core; 0 for no limit.")
    ] = None,
    policy: Annotated[
        str | None,
        _option(
            "NAME", "adaptive (the default), static, threshold, hpa, idle-timeout or module:Class."
        ),
    ] = None,
    latency_target: Annotated[
        str | None, _option("TIME", "How long a query may take, such as 10s; 0 for no target.")
    ] = None,
    config: Annotated[
        Path | None,
        _option("FILE", "A TOML file with an energy table: power cap, schedule, wear budget."),
    ] = None,
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Return once the cluster takes queries.")
    ] = False,
) -> None:
    """Start a local cluster, or start again the one in --dir with the options that it had."""
    where = cluster_directory(directory)
    energy = None
    if config:
        from wattdb_common.config_file import read_energy_table

        energy = read_energy_table(config)
    options = {
        "port": port,
        "storage": storage,
        "processing": processing,
        "copies": copies,
        "threads": threads,
        "node_memory_bytes": None if node_memory is None else parse_size(node_memory),
        "profile": profile,
        "pace_cores": pace,
        "policy": policy,
        "latency_target_s": None if latency_target is None else parse_time(latency_target),
        "energy": energy,
    }
    console = Console(stderr=True)
    starting = console.status("Starting the master and the nodes")

    def announce(started: Options) -> None:
        starting.stop()
        master = find_master(where / "master")
        address = f" on {master.host}:{master.port}" if master else ""
        flag = f" --dir {directory}" if directory else ""
        print(
            f"WattDB is up{address}, with {started.storage} storage and {started.processing} "
            f"processing nodes in {where}.\n"
            f"`wattdb sql{flag}` opens a shell, and `wattdb url --for web{flag}` prints the "
            "dashboard's address.\n"
            f"{f'`wattdb down{flag}`' if detach else 'Ctrl-C'} stops the cluster.",
            flush=True,
        )

    with starting:
        if detach:
            announce(start_detached(where, options))
        else:
            supervise(where, options, announce)
