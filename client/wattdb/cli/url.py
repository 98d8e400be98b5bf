"""`wattdb url`."""

from typing import Annotated, Literal

import typer

from wattdb.cli.options import Directory, Url
from wattdb.discovery import find_url

app = typer.Typer()


@app.command()
def print_url(
    url: Url = None,
    directory: Directory = None,
    client: Annotated[
        Literal["python"], typer.Option("--for", help="What will use the URL.")
    ] = "python",
) -> None:
    """Print the cluster's URL for wattdb.connect(), --url or WATTDB_URL. It holds the token."""
    print(find_url(url, directory))
