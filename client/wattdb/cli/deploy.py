"""`wattdb deploy`."""

from importlib.util import find_spec
from pathlib import Path
from shlex import quote
from typing import Annotated

import typer
from rich.console import Console

from wattdb.deploy.inventory import read_inventory
from wattdb_common.errors import UnsupportedError

app = typer.Typer()


@app.command()
def deploy(
    inventory: Annotated[
        Path, typer.Argument(metavar="INVENTORY", help="A TOML file that lists the machines.")
    ] = Path("inventory.toml"),
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change. Wakes nothing.")
    ] = False,
    ask_sudo_password: Annotated[
        bool, typer.Option("--ask-sudo-password", help="Once, for all the machines.")
    ] = False,
    replace_secrets: Annotated[
        bool, typer.Option("--replace-secrets", help="Overwrite other tokens and certificates.")
    ] = False,
) -> None:
    """Install this release of WattDB on every machine of an inventory, or upgrade to it.

    Sleeping nodes are woken first. Only what differs is changed, so it is safe to run again.
    """
    machines = read_inventory(inventory)
    if not (find_spec("pyinfra") and find_spec("tomli_w")):
        raise UnsupportedError("this needs the extra `deploy`: in a clone, pip install '.[deploy]'")
    from wattdb.deploy.rollout import Rollout

    password = typer.prompt("sudo password", hide_input=True) if ask_sudo_password else None
    rollout = Rollout(machines, lambda name, news: print(f"{name}: {news}", flush=True))
    with Console(stderr=True).status("Looking" if dry_run else "Deploying"):
        rollout.run(dry_run=dry_run, replace_secrets=replace_secrets, sudo_password=password)
    if not dry_run:
        print(
            f"The cluster is up. Keep {machines.secrets} safe. Next:\n"
            f'  export WATTDB_URL="$(cat {quote(str(rollout.url_file))})"; wattdb doctor'
        )
