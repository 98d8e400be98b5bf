"""`wattdb restore`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from wattdb import backup
from wattdb.cli.backup import connected, summary
from wattdb.cli.options import Directory, Url

app = typer.Typer()


@app.command()
def restore(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="What `wattdb backup` wrote.")],
    url: Url = None,
    directory: Directory = None,
) -> None:
    """Load a backup into a running cluster of any size, all or nothing.

    It replaces nothing: if the cluster has a table or view of the same name, it is refused.
    """
    with connected(url, directory, "Restoring") as (connection, progress):
        rows = backup.restore(connection, source, progress, _note)
    print(f"Restored {summary(rows)} from {source}")


def _note(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)
