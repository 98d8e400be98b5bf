"""`wattdb token`."""

from dataclasses import replace
from typing import Annotated, Literal

import typer

from wattdb.admin import Admin
from wattdb.cli.options import Directory, Url
from wattdb.discovery import find_url
from wattdb.urls import parse_url

app = typer.Typer(help="Create, list or revoke clients' tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Who or what uses the token.")]


@app.command()
def create(
    name: Name,
    access: Annotated[
        Literal["read-only", "read-write", "admin"], typer.Option(help="What it allows.")
    ] = "read-only",
    url: Url = None,
    directory: Directory = None,
) -> None:
    """Print a URL with a new token. It cannot be shown again."""
    own_url = find_url(url, directory)
    print(replace(parse_url(own_url), token=Admin(own_url).create_token(name, access)).url)


@app.command("list")
def list_tokens(url: Url = None, directory: Directory = None) -> None:
    """List the tokens, without their secrets."""
    tokens = Admin(find_url(url, directory)).tokens()
    width = max(len(token["name"]) for token in tokens)
    for token in tokens:
        print(f"{token['name']:{width}}  {token['role']:10}  {token['created'] or ''}".rstrip())


@app.command()
def revoke(name: Name, url: Url = None, directory: Directory = None) -> None:
    """Refuse a token from now on, and end its connections and running statements."""
    Admin(find_url(url, directory)).revoke_token(name)
    print(f"The token {name} is revoked.")
