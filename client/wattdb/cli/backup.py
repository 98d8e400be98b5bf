"""`wattdb backup`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from adbc_driver_manager.dbapi import Connection
from rich.console import Console
from rich.text import Text

from wattdb.backup import Progress, back_up
from wattdb.cli.options import Directory, Url
from wattdb.connection import connect, plain_errors
from wattdb.discovery import find_url
from wattdb.wording import count_rows

app = typer.Typer()


@app.command()
def backup(
    target: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty directory.")],
    url: Url = None,
    directory: Directory = None,
) -> None:
    """Copy every table, view and schema, as they are at one moment, while the cluster runs."""
    with connected(url, directory, "Saving") as (connection, progress):
        rows = back_up(connection, target, progress)
    print(f"Saved {summary(rows)} to {target}")


@contextmanager
def connected(
    url: str | None, directory: Path | None, doing: str
) -> Iterator[tuple[Connection, Progress]]:
    with plain_errors():
        connection = connect(find_url(url, directory))
    with connection, Console(stderr=True).status(doing) as status:
        yield (
            connection,
            lambda table, rows: status.update(Text(f"{doing} {table}: {count_rows(rows)}")),
        )


def summary(rows: list[int]) -> str:
    return f"{len(rows)} table{'' if len(rows) == 1 else 's'} with {count_rows(sum(rows))}"
