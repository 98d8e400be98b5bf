"""The interactive shell."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from adbc_driver_manager.dbapi import Connection
from rich.console import Console
from rich.text import Text

from wattdb.sql.editor import Editor
from wattdb.sql.formats import OutputFormat
from wattdb.sql.output import write_text
from wattdb.sql.running import Answer, fetch_rows, run_statement
from wattdb.sql.script import Statement, split_statements
from wattdb.wording import count_rows
from wattdb_common.errors import InvalidError, UnavailableError, WattError
from wattdb_common.units import format_time

_HELP = """\
End a statement with a semicolon. Tab completes, Ctrl-R searches the history, Ctrl-C cancels.
  \\d           list the tables
  \\d TABLE     describe a table
  \\format F    show results as table, csv, json or jsonl
  \\q           leave (or Ctrl-D)"""
_CHANGES_NAMES = ("CREATE", "DROP", "ALTER", "USE", "ROLLBACK", "ABORT")


class Shell:
    def __init__(self, connect: Callable[[], Connection], format_: OutputFormat) -> None:
        self._connect = connect
        self._connection = connect()
        # Questions about a statement go beside it, outside its transaction.
        self._observer = connect()
        self._format = format_
        self._in_transaction = False
        self._console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
        self._editor = Editor()

    def run(self) -> None:
        self._console.print("WattDB. End a statement with ; or type \\? for help.", style="dim")
        self._learn_names()
        try:
            while True:
                with suppress(KeyboardInterrupt):
                    self._obey(self._editor.read(in_transaction=self._in_transaction))
        except EOFError:
            if self._in_transaction:
                self._console.print("The open transaction is rolled back.", style="yellow")
        finally:
            self._disconnect()

    def _disconnect(self) -> None:
        self._connection.close()
        self._observer.close()

    def _obey(self, text: str) -> None:
        try:
            for statement in split_statements(self._as_sql(text)):
                self._run(statement)
        except KeyboardInterrupt:
            self._console.print("Cancelled.", style="yellow")
        except BrokenPipeError:
            pass  # The user left the pager.
        except WattError as error:
            self._console.print(f"error: {error}", style="red")
            if isinstance(error, UnavailableError):
                self._reconnect_if_lost()

    def _as_sql(self, text: str) -> str:
        """The statements in what was typed. A command of the shell's own is carried out here."""
        match text.strip().removesuffix(";").split(maxsplit=1):
            case ["\\q" | "quit" | "exit"]:
                raise EOFError
            case ["\\?" | "help"]:
                self._console.print(_HELP)
            case ["\\d"]:
                return "SHOW TABLES"
            case ["\\d", table]:
                return f"DESCRIBE {table}"
            case ["\\format", "table" | "csv" | "json" | "jsonl" as name]:
                self._format = OutputFormat(name)
            case [command, *_] if command.startswith("\\"):
                raise InvalidError(f"{text.strip()} is not a command; \\? lists them")
            case _:
                return text
        return ""

    def _run(self, statement: Statement) -> None:
        started_s = time.monotonic()
        waiting = self._console.status("", spinner="dots")
        answered = False
        screen = threading.Lock()
        summary: list[str] = []
        query_ids: list[int] = []

        def tick() -> None:
            with screen:
                if not answered:
                    waiting.update(Text(self._waiting_for(time.monotonic() - started_s)))
                    waiting.start()

        def consume(answer: Answer) -> None:
            nonlocal answered
            with screen:
                answered = True
                waiting.stop()
            query_ids.append(answer.query_id)
            summary.append(self._show(answer))

        was_open = self._in_transaction
        # A COMMIT ends its transaction even if it fails.
        self._in_transaction = was_open and statement.leaves_transaction_open(was_open)
        try:
            run_statement(self._connection, statement.sql, consume, tick)
        finally:
            waiting.stop()
        self._in_transaction = statement.leaves_transaction_open(was_open)
        cost = self._cost(query_ids[0], time.monotonic() - started_s)
        self._console.print(", ".join(summary + cost), style="dim")
        if statement.verb in _CHANGES_NAMES:
            self._learn_names()

    def _show(self, answer: Answer) -> str:
        if answer.is_acknowledgement:
            return "OK"
        if answer.changed_rows is not None and answer.schema.names == ["Count"]:
            return f"{count_rows(answer.changed_rows)} changed"
        with _pager() as stream:
            return count_rows(write_text(answer, self._format, stream))

    def _waiting_for(self, waited_s: float) -> str:
        waking = fetch_rows(self._observer, "SELECT name FROM sys.nodes WHERE state = 'waking'")
        doing = f"Waking {', '.join(str(name) for (name,) in waking)}" if waking else "Running"
        return f"{doing} ({waited_s:.0f} s, Ctrl-C cancels)"

    def _cost(self, query_id: int, waited_s: float) -> list[str]:
        found = fetch_rows(
            self._observer,
            f"""SELECT elapsed_s, queued_s, joules, trim(nodes::VARCHAR, '[]'), cached
            FROM sys.queries WHERE id = {query_id}""",
        )
        if not found:
            return [format_time(waited_s)]
        ((elapsed_s, queued_s, joules, nodes, cached),) = found
        # The master's own time leaves out the time spent in the pager.
        duration = format_time(elapsed_s or waited_s)
        if (queued_s or 0) > 0.05:
            duration += f" ({format_time(queued_s)} queued or waking)"
        place = "from the cache" if cached else f"on {nodes or 'the master'}"
        return [duration, f"{joules or 0:.3g} J modelled", place]

    def _learn_names(self) -> None:
        with suppress(WattError):
            self._editor.learn_names(
                fetch_rows(
                    self._connection,
                    """SELECT table_schema, table_name, column_name FROM information_schema.columns
                    WHERE table_catalog = current_database()""",
                )
            )

    def _reconnect_if_lost(self) -> None:
        try:
            fetch_rows(self._connection, "SELECT 1")
        except UnavailableError:
            with suppress(WattError):
                connection, observer = self._connect(), self._connect()
                self._disconnect()
                self._connection, self._observer = connection, observer
                self._in_transaction = False
                self._console.print(
                    "Connected again, with default settings and no transaction.", style="yellow"
                )
        except WattError:
            pass


@contextmanager
def _pager() -> Iterator[IO[bytes]]:
    """The terminal, through PAGER or less, which lets by whatever fits on one screen."""
    command = os.environ.get("PAGER", shutil.which("less"))
    if not command or not sys.stdout.isatty():
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    environment = {"LESS": "FSXK", "LESSCHARSET": "utf-8", **os.environ}
    with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, env=environment) as pager:
        assert pager.stdin is not None
        yield pager.stdin
