"""`wattdb status`."""

import json
import time
from collections.abc import Iterator
from itertools import chain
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
from wattdb_common.errors import UnavailableError
from wattdb_common.launch import print_error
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
    nodes = admin.nodes()
    if watch and output_format == "table" and console.is_terminal:
        with Live(_table(nodes), console=console, auto_refresh=False) as live:
            for news in _watch(admin):
                live.update(Text(news, "red") if isinstance(news, str) else _table(news))
                live.refresh()
    for news in chain([nodes], _watch(admin) if watch else []):
        if isinstance(news, str):
            print_error(news)
        elif output_format == "json":
            print(json.dumps({"nodes": news}, indent=None if watch else 2), flush=True)
        else:
            console.print(_table(news))


def _watch(admin: Admin) -> Iterator[list[dict[str, Any]] | str]:
    """The nodes every second or, while the master restarts, why they cannot be had."""
    while True:
        time.sleep(_WATCH_PERIOD_S)
        try:
            yield admin.nodes()
        except UnavailableError as error:
            yield str(error)


def _table(nodes: list[dict[str, Any]]) -> Table:
    awake = sum(node["state"] == "awake" for node in nodes if node["role"] != "master")
    sources = " and ".join(sorted({node["energy_source"] for node in nodes}))
    joules, always_on = (sum(node[key] for node in nodes) for key in ("joules", "always_on_joules"))
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        caption=f"{awake} of {len(nodes) - 1} nodes awake, "
        f"{sum(node['watts'] for node in nodes):.1f} W with master and switch ({sources})\n"
        f"{joules / 3600:,.1f} Wh in all; {always_on / 3600:,.1f} Wh if always on (modelled)",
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
