"""How a command finds its cluster."""

import os
from pathlib import Path

from wattdb.urls import make_url
from wattdb_common.errors import UnavailableError
from wattdb_common.running_master import cluster_directory, find_master


def given_url(url: str | None) -> str | None:
    return url or os.environ.get("WATTDB_URL")


def find_url(url: str | None, directory: Path | None) -> str:
    """The URL given or in WATTDB_URL, else that of the master in the cluster's directory."""
    return given_url(url) or url_in(cluster_directory(directory))


def url_in(directory: Path) -> str:
    """`directory` is a local cluster's, or a master's own."""
    master = find_master(directory / "master") or find_master(directory)
    if master is None:
        raise UnavailableError(f"no cluster is running in {directory}: `wattdb up` starts one")
    return make_url(master.host, master.port, master.client_token, master.ca)
