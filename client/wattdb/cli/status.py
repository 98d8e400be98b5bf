"""`wattdb status`."""

import json
import time
from typing import Annotated, Any, Literal

import typer
from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from wattdb.admin import Admin
from wattdb.cli.options import Directory, Url
from wattdb.discovery import find_url
from wattdb_common.units import format_size

app = typer.Typer()

_WATCH_PERIOD_S = 1.0
_PIPE_WIDTH = 200
_STATE_STYLES = {"awake": "green", "asleep": "blue", "down": "bold red"}


@app.command()
def status(
    url: Url = None,
    directory: Directory = None,
    output_format: Annotated[
        Literal["table", "json"], typer.Option("--format", help="JSON has sys.nodes' columns.")
    ] = "table",
    watch: Annotated[bool, typer.Option("--watch", help="Refresh every second.")] = False,
) -> None:
    """Show each node's state, load and power. This wakes no node."""
    admin = Admin(find_url(url, directory))
    console = Console()
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    if watch and output_format == "table" and console.is_terminal:
        with Live(_table(admin.nodes()), console=console, auto_refresh=False) as live:
            while True:
                time.sleep(_WATCH_PERIOD_S)
                live.update(_table(admin.nodes()), refresh=True)
    while True:
        if output_format == "json":
            print(json.dumps({"nodes": admin.nodes()}, indent=None if watch else 2), flush=True)
        else:
            console.print(_table(admin.nodes()))
        if not watch:
            return
        time.sleep(_WATCH_PERIOD_S)


def _table(nodes: list[dict[str, Any]]) -> Table:
    awake = sum(node["state"] == "awake" for node in nodes if node["role"] != "master")
    sources = " and ".join(sorted({node["energy_source"] for node in nodes}))
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        caption=f"{awake} of {len(nodes) - 1} nodes awake, "
        f"{sum(node['watts'] for node in nodes):.1f} W with master and switch ({sources})",
        caption_justify="left",
    )
    table.add_column("node", no_wrap=True)
    table.add_column("state", no_wrap=True)
    for heading in ("cpu", "memory", "hits", "watts", "wakes"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("reason")
    for node in nodes:
        hit_ratio, pin = node["buffer_hit_ratio"], node["pin"]
        reason = node["reason"]
        if node["role"] != "master" and pin != "auto" and reason != f"pinned {pin}":
            reason += f" (pinned {pin})"
        table.add_row(
            node["name"],
            Text(node["state"], _STATE_STYLES.get(node["state"], "yellow")),
            f"{node['cpu']:.0%}",
            format_size(node["memory_bytes"]) if node["memory_bytes"] else "-",
            "-" if hit_ratio is None else f"{hit_ratio:.0%}",
            f"{node['watts']:.1f}",
            str(node["wakes"]),
            Text(reason),
        )
    return table
