"""What reaching WattDB costs a client: a small query, a large result, and starting the command."""

import multiprocessing
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection as Pipe
from os import environ
from statistics import median

import duckdb
import pyarrow as pa
from pyarrow import flight

from wattdb_bench.progress import note
from wattdb_bench.testbed import LocalOptions, Testbed, open_testbed, scratch_directory
from wattdb_common.units import format_time

_ROWS = 3_000_000
_TABLE = f"""SELECT range AS id, (hash(range) % 100000)::INT AS customer,
    (hash(range + 1) % 100000 / 100)::DECIMAL(9, 2) AS price,
    DATE '2020-01-01' + (range % 2000)::INT AS day, 'item ' || hash(range) % 1000000 AS item
FROM range({_ROWS})"""
_LOOKUPS = 200
_CLIENTS = 4
_ROUNDS = 5
_PROCESSES = multiprocessing.get_context("spawn")


def measure_client_costs() -> dict[str, float]:
    """Medians, on one storage node with one thread."""
    with scratch_directory() as scratch, open_testbed(LocalOptions(storage=1), scratch) as testbed:
        with testbed.connect() as connection, connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE sales WITH (shard_by = 'id', sort_by = 'id') AS {_TABLE}")
        note("Timing small queries, a large result and the command")
        command = [sys.executable, "-m", "wattdb", "sql", "SELECT 1"]
        variables = environ | {"WATTDB_URL": testbed.url}
        start = partial(subprocess.run, command, env=variables, check=True, capture_output=True)
        return {
            **_small_queries(testbed),
            **_large_result(testbed),
            "command_s": median(_time(start) for _ in range(_ROUNDS)),
        }


def summary(figures: dict[str, float]) -> str:
    shown = {name: format_time(value) for name, value in figures.items()}
    return (
        f"One row by its key: {shown['small_query_s']}, with "
        f"{shown['small_query_master_cpu_s']} of the master's CPU\n"
        f"The same from {_CLIENTS} clients: {figures['small_queries_per_s']:.0f} a second\n"
        f"{_ROWS:,} rows: {shown['result_s']}. From a bare Flight server: "
        f"{shown['bare_duckdb_result_s']} out of DuckDB, "
        f"{shown['bare_memory_result_s']} from memory\n"
        f"wattdb sql 'SELECT 1': {shown['command_s']}"
    )


def _time(work: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def _look_up(testbed: Testbed, ids: Iterable[int]) -> list[float]:
    with testbed.connect() as connection, connection.cursor() as cursor:

        def look_up(row_id: int) -> None:
            assert len(cursor.execute(f"FROM sales WHERE id = {row_id}").fetchall()) == 1

        return [_time(partial(look_up, row_id)) for row_id in ids]


def _small_queries(testbed: Testbed) -> dict[str, float]:
    """No literal comes twice."""
    ids = random.Random(0).sample(range(_ROWS), _LOOKUPS * (_CLIENTS + 1))
    alone, *together = (ids[start :: _CLIENTS + 1] for start in range(_CLIENTS + 1))
    master_cpu_s = testbed.admin.nodes()[0]["cpu_s"]
    times_s = _look_up(testbed, alone)
    master_cpu_s = testbed.admin.nodes()[0]["cpu_s"] - master_cpu_s
    with ProcessPoolExecutor(_CLIENTS, _PROCESSES) as clients:
        busy_s = max(map(sum, clients.map(partial(_look_up, testbed), together)))
    return {
        "small_query_s": median(times_s),
        "small_query_master_cpu_s": master_cpu_s / _LOOKUPS,
        "small_queries_per_s": _CLIENTS * _LOOKUPS / busy_s,
    }


def _large_result(testbed: Testbed) -> dict[str, float]:
    """Both bare servers send the same rows: one from a DuckDB table, and one from memory."""
    with _bare_server() as bare, testbed.connect() as connection, connection.cursor() as cursor:
        readers: dict[str, Callable[[], Iterable[pa.RecordBatch]]] = {
            "result": lambda: cursor.execute("FROM sales").fetch_record_batch(),
            "bare_duckdb_result": lambda: bare.do_get(flight.Ticket(b"duckdb")).to_reader(),
            "bare_memory_result": lambda: bare.do_get(flight.Ticket(b"memory")).to_reader(),
        }

        def read(name: str) -> None:
            assert sum(batch.num_rows for batch in readers[name]()) == _ROWS

        rounds = [{name: _time(partial(read, name)) for name in readers} for _ in range(_ROUNDS)]
    return {f"{name}_s": median(times_s[name] for times_s in rounds) for name in readers}


@contextmanager
def _bare_server() -> Iterator[flight.FlightClient]:
    ours, theirs = _PROCESSES.Pipe()
    process = _PROCESSES.Process(target=_serve_bare, args=[theirs], daemon=True)
    process.start()
    theirs.close()
    try:
        with flight.connect(f"grpc://127.0.0.1:{ours.recv()}") as client:
            yield client
    finally:
        process.kill()
        process.join()


def _serve_bare(parent: Pipe) -> None:
    database = duckdb.connect(config={"threads": 1}).execute(f"CREATE TABLE sales AS {_TABLE}")
    in_memory = database.sql("FROM sales").to_arrow_table(2**16)

    class Server(flight.FlightServerBase):
        def do_get(self, _call: object, ticket: flight.Ticket) -> flight.RecordBatchStream:
            if ticket.ticket == b"memory":
                return flight.RecordBatchStream(in_memory)
            return flight.RecordBatchStream(database.sql("FROM sales").to_arrow_reader(2**16))

    server = Server("grpc://127.0.0.1:0")
    parent.send(server.port)
    server.serve()
