"""Running statements that nobody is typing: from an argument, a file or a pipe."""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from adbc_driver_manager.dbapi import Connection

from wattdb.sql.formats import OutputFormat
from wattdb.sql.output import format_for, replacing, write_file, write_text
from wattdb.sql.running import Answer, run_statement
from wattdb.sql.script import split_statements
from wattdb.wording import count_rows
from wattdb_common.errors import InvalidError, WattError


def run_script(
    connection: Connection, text: str, format_: OutputFormat | None, output: Path | None
) -> None:
    """Stop at the first error. Results are printed, but that of the last statement goes to
    `output` if there is one."""
    statements = split_statements(text)
    if output and not statements:
        raise InvalidError("there is no statement whose result could be written")
    printing = OutputFormat.TABLE if output else format_ or OutputFormat.TABLE
    if printing is OutputFormat.PARQUET:
        raise InvalidError("Parquet needs a file: add --output FILE.parquet")
    in_transaction = False
    with ExitStack() as stack:
        last = partial(_print, printing, True)
        if output:
            # Before anything runs, so that a wrong path costs nothing.
            last = partial(
                _save, format_ or format_for(output), stack.enter_context(replacing(output))
            )
        for statement in statements:
            consume = last if statement is statements[-1] else partial(_print, printing, False)
            try:
                run_statement(connection, statement.sql, consume)
            except WattError as error:
                if len(statements) == 1:
                    raise
                raise type(error)(f"statement at line {statement.line}: {error}") from None
            in_transaction = statement.leaves_transaction_open(in_transaction)
        if in_transaction:
            raise InvalidError("the last transaction has no COMMIT, so it is rolled back")


def _print(format_: OutputFormat, is_last: bool, answer: Answer) -> None:
    if answer.is_acknowledgement:
        return
    is_count = answer.changed_rows is not None and answer.schema.names == ["Count"]
    if is_count and format_ is OutputFormat.TABLE:
        print(f"{count_rows(answer.changed_rows or 0)} changed", flush=True)
    elif is_last or not is_count:
        write_text(answer, format_, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _save(format_: OutputFormat, path: Path, answer: Answer) -> None:
    if answer.is_acknowledgement:
        raise InvalidError("the last statement ran, but has no result to write")
    write_file(answer, format_, path)
