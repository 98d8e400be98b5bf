"""`wattdb down`."""

import typer

from wattdb.admin import Admin
from wattdb.cli.options import Directory, Url
from wattdb.discovery import given_url
from wattdb.local.supervisor import stop_cluster
from wattdb_common.running_master import cluster_directory

app = typer.Typer()


@app.command()
def down(url: Url = None, directory: Directory = None) -> None:
    """Stop a local cluster, sleeping nodes included. Its data stays."""
    # A forgotten WATTDB_URL must not stop another cluster than the one that --dir names.
    url = url if directory else given_url(url)
    where = Admin(url).local_directory() if url else cluster_directory(directory)
    stop_cluster(where)
    print(f"The cluster in {where} has stopped.")
