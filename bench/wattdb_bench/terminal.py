"""What the commands that simulate share: options in panels, and plain tables."""

from collections.abc import Sequence
from typing import Any

import typer
from rich.console import Console
from rich.table import Table

# Wide enough that a log or a pipe gets every table whole.
_PIPE_COLUMNS = 120


def option(panel: str, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **more)


def output_console() -> Console:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_COLUMNS
    return console


def print_rows(title: str, rows: Sequence[Sequence[str]]) -> None:
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*row)
    output_console().print(title, table, sep="\n")
