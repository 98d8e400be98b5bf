"""`wattdb node`."""

from typing import Annotated

import typer
from rich.console import Console
from rich.status import Status
from rich.text import Text

from wattdb.admin import Admin
from wattdb.cli.options import Directory, Url
from wattdb.discovery import find_url

app = typer.Typer(help="Wake, suspend or remove a node.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="As `wattdb status` shows it.")]


@app.command()
def wake(name: Name, url: Url = None, directory: Directory = None) -> None:
    """Wake a node, and keep it awake until `wattdb node auto`."""
    with _busy(f"Waking {name}"):
        Admin(find_url(url, directory)).pin(name, "awake")
    print(f"{name} is awake, and pinned.")


@app.command()
def suspend(name: Name, url: Url = None, directory: Directory = None) -> None:
    """Suspend a node once its work is done. Only a query that no other node can serve wakes it."""
    with _busy(f"Suspending {name}"):
        Admin(find_url(url, directory)).pin(name, "asleep")
    print(f"{name} is asleep, and pinned.")


@app.command()
def auto(name: Name, url: Url = None, directory: Directory = None) -> None:
    """Hand a node back to the policy, if it is pinned or once failed to wake."""
    admin = Admin(find_url(url, directory))
    admin.forgive(name)
    admin.pin(name, "auto")
    print(f"{name} now follows the policy.")


@app.command()
def remove(name: Name, url: Url = None, directory: Directory = None) -> None:
    """Move a node's data to the others and drop it for good. Refused if data would be lost."""
    with _busy(f"Removing {name}"):
        Admin(find_url(url, directory)).remove(name)
    print(f"{name} has left the cluster.")


def _busy(text: str) -> Status:
    return Console(stderr=True).status(Text(text))
