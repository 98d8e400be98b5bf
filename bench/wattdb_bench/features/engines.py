"""WattDB and DuckDB, each doing a feature's work in the way that its own users would."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol
from urllib.parse import parse_qs, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import duckdb
import pyarrow as pa

import wattdb
from wattdb import backup
from wattdb.loading import load_files
from wattdb.local import LocalCluster
from wattdb_bench.tpch.systems import DuckClient, WattClient, Writer
from wattdb_common.errors import WattError
from wattdb_common.quoting import quote_text

Rows = Sequence[Sequence[object]]

_DUCKDB_COMMAND = """import duckdb, sys
print(duckdb.connect(sys.argv[1], read_only=True, config={'threads': sys.argv[2]})
      .execute(sys.argv[3]).fetchall())"""


class Engine(Protocol):
    name: str
    client: Writer

    def connect(self) -> AbstractContextManager[Writer]:
        """Another connection, for another thread."""

    def execute_many(self, sql: str, rows: Rows) -> None: ...

    def load(self, table: str, file: Path) -> None: ...

    def command(self, sql: str, output: Path | None = None) -> None:
        """In a new process."""

    def sql_box(self, sql: str) -> None: ...

    def back_up(self, directory: Path) -> None: ...

    def restore(self, directory: Path) -> None: ...

    def restart(self, sql: str) -> None:
        """From no running process to the answer to `sql`."""


class Watt:
    name = "WattDB"

    def __init__(self, cluster: LocalCluster) -> None:
        self._cluster = cluster
        self._open()

    def _open(self) -> None:
        self._connection = wattdb.connect(self._cluster.url)
        self._cursor = self._connection.cursor().execute("SET result_cache = false")
        self.client: Writer = WattClient(self._cursor)
        self._web = urlsplit(self._cluster.admin.web_url(None))

    def close(self) -> None:
        self._cursor.close()
        self._connection.close()

    @contextmanager
    def connect(self) -> Iterator[Writer]:
        with wattdb.connect(self._cluster.url) as connection, connection.cursor() as cursor:
            yield WattClient(cursor.execute("SET result_cache = false"))

    def execute_many(self, sql: str, rows: Rows) -> None:
        self._cursor.executemany(sql, rows)

    def load(self, table: str, file: Path) -> None:
        load_files(self._connection, table, [file])

    def command(self, sql: str, output: Path | None = None) -> None:
        options = ["--dir", self._cluster.directory, *(["--output", output] if output else [])]
        _run("-m", "wattdb", "sql", f"SET result_cache = false; {sql}", *options)

    def sql_box(self, sql: str) -> None:
        (token,) = parse_qs(self._web.query or self._web.fragment)["token"]
        request = Request(
            f"{self._web.scheme}://{self._web.netloc}/api/sql",
            f"SET result_cache = false; {sql}".encode(),
            {"Authorization": f"Bearer {token}"},
        )
        with build_opener(ProxyHandler({})).open(request) as response:
            json.load(response)

    def back_up(self, directory: Path) -> None:
        backup.back_up(self._connection, directory, lambda *_: None)

    def restore(self, directory: Path) -> None:
        backup.restore(self._connection, directory, lambda *_: None, lambda _: None)

    def restart(self, sql: str) -> None:
        self.close()
        self._cluster.stop()
        self._cluster.start()
        self._open()
        self.client.fetch(sql)


class Duck:
    """On disk, so that its commits are as durable. Other processes read a copy of its file."""

    name = "DuckDB"

    def __init__(self, directory: Path, threads: int) -> None:
        self._file, self._copy = directory / "own.duckdb", directory / "copy.duckdb"
        self._threads = threads
        self._database = duckdb.connect(self._file, config={"threads": threads})
        self._database.execute("SET enable_progress_bar = false")
        self.client: Writer = DuckClient(self._database)

    def close(self) -> None:
        self._database.close()

    def copy_file(self) -> None:
        self._database.execute("CHECKPOINT")
        shutil.copyfile(self._file, self._copy)

    @contextmanager
    def connect(self) -> Iterator[Writer]:
        with self._database.cursor() as cursor:
            yield DuckClient(cursor)

    def execute_many(self, sql: str, rows: Rows) -> None:
        self._database.begin().executemany(sql, rows).commit()

    def load(self, table: str, file: Path) -> None:
        self.client.execute(f"CREATE TABLE {table} AS FROM {quote_text(str(file))}")

    def command(self, sql: str, output: Path | None = None) -> None:
        sql = f"COPY ({sql}) TO {quote_text(str(output))}" if output else sql
        _run("-c", _DUCKDB_COMMAND, self._copy, self._threads, sql)

    def sql_box(self, sql: str) -> None:
        with self._database.cursor() as cursor:
            cursor.execute(sql).fetchmany(1000)

    def back_up(self, directory: Path) -> None:
        self._database.execute(f"EXPORT DATABASE {quote_text(str(directory))} (FORMAT parquet)")

    def restore(self, directory: Path) -> None:
        self._database.execute(f"IMPORT DATABASE {quote_text(str(directory))}")

    def restart(self, sql: str) -> None:
        self.command(sql)


def drop_tables(engine: Engine, keep: Sequence[str] = ()) -> None:
    names: pa.ChunkedArray = engine.client.fetch("SHOW TABLES")["name"]
    if drops := [f"DROP TABLE {name}" for name in names.to_pylist() if name not in keep]:
        engine.client.execute(f"BEGIN; {'; '.join(drops)}; COMMIT")


def _run(*arguments: object) -> None:
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise WattError(done.stderr.strip().rpartition("\n")[2])
