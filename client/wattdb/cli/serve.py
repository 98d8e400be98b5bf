"""`wattdb serve`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from wattdb.cli.options import Directory
from wattdb_common.config_file import read_master_config, read_node_config
from wattdb_common.launch import environment_with, module_command
from wattdb_common.running_master import cluster_directory

app = typer.Typer()


@app.command()
def serve(
    role: Annotated[Literal["master", "storage", "processing"], typer.Argument()],
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file.")] = None,
    directory: Directory = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="A node's, in place of the file's.")
    ] = None,
) -> None:
    """Run one process of a cluster in the foreground.

    With no --config, a master and its nodes find each other on this machine, through --dir.
    """
    where = cluster_directory(directory)
    if role == "master":
        module = "wattdb_master"
        environment = environment_with(read_master_config(config, where), None, [])
    elif (node := read_node_config(config, role, where, name)).sleep == "freeze":
        module, environment = "wattdb_common.node.card", environment_with(node, False)
    else:
        module, environment = f"wattdb_{role}", environment_with(node, None)
    # The new process holds none of the libraries that this one needed to check the file.
    command = module_command(module)
    os.execve(command[0], command, environment)
