"""The `wattdb` command. Only the module of the command that is run gets imported."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from wattdb_common.errors import WattError
from wattdb_common.imports import hide_data_frames
from wattdb_common.launch import print_error

# Each module has `app`, a typer.Typer with one command, or with several for a group.
COMMANDS = {
    "up": ("wattdb.cli.up", "Start a local cluster, or start a stored one again."),
    "down": ("wattdb.cli.down", "Stop a local cluster. Its data stays."),
    "url": ("wattdb.cli.url", "Print the cluster's URL, with its token."),
    "sql": ("wattdb.cli.sql", "Run SQL, or open a shell."),
    "load": ("wattdb.cli.load", "Load CSV, JSON or Parquet files into a table."),
    "status": ("wattdb.cli.status", "Show each node's state, load and power."),
    "node": ("wattdb.cli.node", "Wake, suspend or remove a node."),
    "token": ("wattdb.cli.token", "Create, list or revoke clients' tokens."),
    "backup": ("wattdb.cli.backup", "Copy the whole database, as it is at one moment."),
    "restore": ("wattdb.cli.restore", "Load a backup into a cluster of any size."),
    "bench": ("wattdb_bench.cli", "Benchmark speed and energy, with queries derived from TPC-H."),
    "simulate": ("wattdb_bench.simulator.command", "Try a policy on a load, without a cluster."),
    "doctor": ("wattdb.cli.doctor", "Check a cluster's machines, or measure a node's profile."),
    "deploy": ("wattdb.cli.deploy", "Install or upgrade a cluster of boards over SSH."),
    "size": ("wattdb_bench.sizing.command", "Say how large a cluster a load needs."),
    "serve": ("wattdb.cli.serve", "Run a master, a storage node or a processing node."),
}


def main() -> NoReturn:
    hide_data_frames()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        sys.exit(_run(*_choose(sys.argv[1:] or ["--help"])))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # Or Python's last collections would walk every module, for a tenth of a second.
        gc.freeze()


def _choose(arguments: list[str]) -> tuple[typer.Typer, str, list[str]]:
    name = arguments[0]
    if name in COMMANDS:
        return import_module(COMMANDS[name][0]).app, f"wattdb {name}", arguments[1:]
    return _overview(), "wattdb", arguments


def _run(app: typer.Typer, program: str, arguments: list[str]) -> int:
    try:
        status = _call(app, program, arguments)
    except typer.TyperException as error:
        # A group that is given no command has printed its help, and has nothing to add.
        if message := error.format_message():
            print_error(f"{message.rstrip('.')} (see `{program} --help`)")
        return error.exit_code
    except typer.Abort:
        return 130
    except WattError as error:
        print_error(error)
        return 1
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    return status if isinstance(status, int) else 0


def _call(app: typer.Typer, program: str, arguments: list[str]) -> object:
    # A lone statement needs no parsing, for which Typer imports pydantic: a quarter of the time.
    if program == "wattdb sql" and len(arguments) == 1 and not arguments[0].startswith("-"):
        return import_module(COMMANDS["sql"][0]).sql(arguments[0])
    app._add_completion = False
    return typer.main.get_command(app).main(
        arguments, program, standalone_mode=False, help_option_names=["-h", "--help"]
    )


def _overview() -> typer.Typer:
    app = typer.Typer()

    @app.callback(invoke_without_command=True)
    def wattdb(
        version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    ) -> None:
        """A distributed SQL database whose power draw follows its load."""
        if version:
            from importlib import metadata

            print("WattDB", metadata.version("wattdb"))
            raise typer.Exit

    for name, (_, summary) in COMMANDS.items():
        app.command(name, help=summary)(lambda: None)
    return app
