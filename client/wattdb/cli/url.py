"""`wattdb url`."""

from dataclasses import replace
from typing import Annotated, Literal

import typer

from wattdb.cli.options import Directory, Url
from wattdb.discovery import find_url
from wattdb.urls import parse_url
from wattdb_common.errors import InvalidError

app = typer.Typer()


@app.command()
def print_url(
    url: Url = None,
    directory: Directory = None,
    client: Annotated[
        Literal["python", "web", "ca"],
        typer.Option("--for", help="What will use the URL. `ca` prints the certificate to trust."),
    ] = "python",
    host: Annotated[
        str | None, typer.Option(metavar="NAME", help="The master's name, as others reach it.")
    ] = None,
) -> None:
    """Print the URL for wattdb.connect() and --url, or for a browser. It holds the token."""
    master = parse_url(find_url(url, directory))
    if client == "ca":
        if not master.ca:
            raise InvalidError(
                "this cluster's URL has no certificate: it does not use WattDB's TLS"
            )
        print(master.ca.strip())
    elif client == "web":
        from wattdb.admin import Admin

        print(Admin(master.url).web_url(host))
    else:
        print(replace(master, host=host or master.host).url)
