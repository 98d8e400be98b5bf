"""`wattdb sql`"""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

import typer

from wattdb.cli.options import Directory, Url
from wattdb.connection import connect, plain_errors
from wattdb.discovery import find_url
from wattdb.sql.formats import OutputFormat
from wattdb_common.errors import InvalidError

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Connection

app = typer.Typer()


# A statement may begin with "--", as a comment does.
@app.command(context_settings={"ignore_unknown_options": True})
def sql(
    statement: Annotated[
        str | None, typer.Argument(help="One or more statements.", show_default=False)
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="Run the statements in this file.")
    ] = None,
    format_: Annotated[
        OutputFormat | None,
        typer.Option("--format", help="By default a table, or what the name of --output says."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the last result to this file, on this machine."),
    ] = None,
    url: Url = None,
    directory: Directory = None,
) -> None:
    """Run SQL from the argument, a file or standard input. In a terminal, alone, open a shell."""
    if statement and statement.startswith("-") and statement != "-" and "\n" not in statement:
        raise InvalidError(f"no such option: {statement}")
    if statement is not None and file is not None:
        raise InvalidError("give a statement or --file, not both")

    _import_driver()

    def open_connection() -> Connection:
        with plain_errors():
            return connect(find_url(url, directory))

    if statement is None and file is None and sys.stdin.isatty():
        if output or format_ is OutputFormat.PARQUET:
            raise InvalidError("--output and Parquet need a statement or --file")
        from wattdb.sql.shell import Shell

        Shell(open_connection, format_ or OutputFormat.TABLE).run()
        return

    from wattdb.sql.batch import run_script

    text = _read(file) if statement in (None, "-") else statement
    with open_connection() as connection:
        run_script(connection, text or "", format_, output)


def _import_driver() -> None:
    """Without pyarrow.dataset, which it needs only to ingest, and is slow to import."""
    name = "pyarrow.dataset"
    if name not in sys.modules:
        sys.modules[name] = ModuleType(name)
        import_module("adbc_driver_manager.dbapi")
        del sys.modules[name]


def _read(file: Path | None) -> str:
    is_stdin = file is None or str(file) == "-"
    name = "standard input" if is_stdin else file
    try:
        data = file.read_bytes() if file and not is_stdin else sys.stdin.buffer.read()
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InvalidError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidError(f"{name}, line {line}: the text is not UTF-8") from None
