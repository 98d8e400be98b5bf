"""`wattdb load`"""

import time
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress

from wattdb.cli.options import Directory, Url
from wattdb.connection import connect, plain_errors
from wattdb.discovery import find_url
from wattdb.loading import Observer, ReadOptions, load_files
from wattdb.loading.options import DateOrder, DecimalMark, Format, Totals
from wattdb.wording import count_rows
from wattdb_common.errors import InvalidError
from wattdb_common.units import format_time

app = typer.Typer()


def _placing(*names: str, help: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="For a new table", **settings)


def _reading(*names: str, help: str, **settings: Any) -> Any:
    panel = "If the file does not speak for itself"
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


@app.command()
def load(
    table: Annotated[str, typer.Argument(help="The table, or SCHEMA.TABLE.")],
    files: Annotated[
        list[str], typer.Argument(help="Files, directories or patterns; - for standard input.")
    ],
    shard_by: Annotated[
        str | None, _placing(metavar="COLUMN", help="Spread the rows by this column.")
    ] = None,
    replicated: Annotated[
        bool, _placing("--replicated", help="Keep the whole table on every storage node.")
    ] = False,
    sort_by: Annotated[
        str | None, _placing(metavar="COLUMN", help="Store the rows in this order.")
    ] = None,
    copies: Annotated[int | None, _placing(min=1, help="How many nodes hold each shard.")] = None,
    types: Annotated[
        list[str] | None, _placing("--type", metavar="COLUMN=TYPE", help="Set a column's type.")
    ] = None,
    format_: Annotated[Format | None, _reading("--format", help="JSON covers JSON Lines.")] = None,
    encoding: Annotated[str | None, _reading(help="If it is not UTF-8.")] = None,
    delimiter: Annotated[str | None, _reading(help="One character, or 'tab'.")] = None,
    quote: Annotated[str | None, _reading(help="One character, or '' for none.")] = None,
    header: Annotated[bool | None, _reading(help="Whether the first row has the names.")] = None,
    skip: Annotated[int | None, _reading(min=0, help="Rows to pass over above the table.")] = None,
    totals: Annotated[Totals | None, _reading(help="Are rows that begin 'Total' data?")] = None,
    decimal: Annotated[DecimalMark | None, _reading(help="Is it 12.5 or 12,5?")] = None,
    date_order: Annotated[DateOrder | None, _reading(help="Is 01/02/2024 in February?")] = None,
    date_format: Annotated[str | None, _reading(help="As for strptime: %Y%m%d.")] = None,
    nulls: Annotated[
        list[str] | None, _reading("--null", metavar="TEXT", help="Read this text as NULL.")
    ] = None,
    url: Url = None,
    directory: Directory = None,
) -> None:
    """Load CSV, TSV, JSON or Parquet files into a table, all or nothing.

    A missing table is created; to an existing one, columns are matched by name.
    """
    options = ReadOptions(
        format=format_,
        encoding=encoding,
        delimiter=delimiter,
        quote=quote,
        header=header,
        skip=skip,
        totals=totals,
        decimal=decimal,
        date_order=date_order,
        date_format=date_format,
        nulls=nulls or (),
        types=dict(map(_column_and_type, types or ())),
    )
    started_s = time.monotonic()
    with plain_errors():
        connection = connect(find_url(url, directory))
    console = Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with connection, progress:
        count = load_files(
            connection,
            table,
            files,
            shard_by=shard_by,
            replicated=replicated,
            sort_by=sort_by,
            copies=copies,
            options=options,
            observer=_Display(progress),
        )
    print(f"Loaded {count_rows(count)} into {table} in {format_time(time.monotonic() - started_s)}")


def _column_and_type(text: str) -> tuple[str, str]:
    column, _, type_ = text.partition("=")
    if not column.strip() or not type_:
        raise InvalidError(f"--type takes COLUMN=TYPE, as in zip=VARCHAR, not {text!r}")
    return column.strip(), type_


class _Display(Observer):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("Checking", total=None)

    def notice(self, message: str) -> None:
        self._progress.console.out(f"note: {message}", style="yellow", highlight=False)

    def progress(self, sent_rows: int, total_rows: int) -> None:
        doing = "Loading" if sent_rows < total_rows else "Committing"
        self._progress.update(self._task, description=doing, completed=sent_rows, total=total_rows)
