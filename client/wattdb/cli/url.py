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
        Literal["python", "web"], typer.Option("--for", help="What will use the URL.")
    ] = "python",
) -> None:
    """Print the URL for wattdb.connect() and --url, or for a browser. It holds the token."""
    url = find_url(url, directory)
    if client == "web":
        from wattdb.admin import Admin

        url = Admin(url).web_url()
    print(url)
