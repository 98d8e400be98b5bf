"""Measures loads, small writes and look-ups: `python -m tests.store.measure --help`."""

import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import psutil
import typer

from tests.store.rig import Rig
from wattdb.loading import load_files
from wattdb_bench.tpch.data import table_files
from wattdb_bench.tpch.layouts import Layout, table_options
from wattdb_common.units import parse_size

app = typer.Typer()


@contextmanager
def cluster(**options):
    with TemporaryDirectory() as directory, Rig(Path(directory), **options) as rig:
        yield rig


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def spread(times_s):
    cuts = statistics.quantiles([each * 1000 for each in times_s], n=100, method="inclusive")
    return (
        f"median {cuts[49]:.1f} ms, 99% within {cuts[98]:.1f} ms, most {max(times_s) * 1000:.1f} ms"
    )


def cpu_s(rig):
    pids = rig.cluster.pids() | {"client": None}
    return {name: sum(psutil.Process(pid).cpu_times()[:2]) for name, pid in pids.items()}


@app.command()
def load(scale: float = 1, rounds: int = 3):
    """TPC-H from Parquet with one copy on two one-thread nodes, in turns with one DuckDB."""
    files = {
        t: (path, table_options(Layout.COLOCATED, t)) for t, path in table_files(scale).items()
    }

    def alone():
        with TemporaryDirectory() as directory, duckdb.connect(f"{directory}/one.db") as one:
            one.execute("SET threads = 2")
            for table, (path, options) in files.items():
                order = f"ORDER BY {options.sort_by}" if options.sort_by else ""
                one.execute(f"CREATE TABLE {table} AS FROM '{path}' {order}")
            one.execute("CHECKPOINT")

    def together(rig):
        for table, (path, options) in files.items():
            load_files(rig.connection, table, [path], **vars(options))

    for _ in range(rounds):
        started_s = time.process_time()
        one_s = seconds(alone)
        print(f"DuckDB {one_s:.1f} s, CPU {time.process_time() - started_s:.1f} s")
        with cluster(copies=1) as rig:
            before = cpu_s(rig)
            ours_s = seconds(together, rig)
            used = ", ".join(f"{name} {s - before[name]:.1f}" for name, s in cpu_s(rig).items())
            print(f"WattDB {ours_s:.1f} s ({ours_s / one_s:.2f} times), CPU s: {used}")


@app.command()
def memory(file: Path, node_memory: str, options: list[str] = typer.Argument(None)):  # noqa: B008
    """Each process's peak memory over `wattdb load` of a file. Its options go after `--`."""
    with cluster(node_memory_bytes=parse_size(node_memory)) as rig:
        command = [sys.executable, "-m", "wattdb", "load", "t", file, "--dir", rig.directory]
        subprocess.run([*command, *(options or ())], check=True)
        print(rig.sql("SELECT node, rows, bytes, segments FROM sys.shards"))
        for name, pid in rig.cluster.pids().items():
            status = Path(f"/proc/{pid}/status").read_text()
            print(name, int(status.split("VmHWM:")[1].split()[0]) * 1024 // 10**6, "MB")


@app.command()
def inserts(count: int = 10_000, key: bool = False):
    """Single-row INSERTs, and then a scan of them in turns with the same rows loaded at once."""
    columns = f"(id BIGINT {'PRIMARY KEY' if key else ''}, name VARCHAR, amount DOUBLE)"
    with cluster() as rig:
        rig.sql(f"CREATE TABLE singly {columns}; CREATE TABLE at_once {columns}")
        rows = (f"INSERT INTO singly VALUES ({n}, 'name {n}', {n % 97})" for n in range(count))
        print("INSERT:", spread([seconds(rig.sql, sql) for sql in rows]))

        def compare(when, turns):
            scan = "SELECT count(*), sum(amount), max(name) FROM {}"
            times = [
                [seconds(rig.sql, scan.format(table)) for table in ("singly", "at_once")]
                for _ in range(turns)
            ]
            singly, at_once = (1000 * statistics.median(each) for each in zip(*times, strict=True))
            print(
                f"scan {when}: {singly:.1f} against {at_once:.1f} ms, {singly / at_once:.2f} times"
            )

        rig.sql("INSERT INTO at_once FROM singly")
        compare("straight afterwards", 11)
        time.sleep(2)
        compare("2 s later", 101)
        print("files on a node:", len(rig.files("storage-1")))


@app.command()
def lookup(rows: int = 50_000_000, node_memory: str = "1500MB", copies: int = 2):
    """Look-ups by an index on a column that is neither the shard key nor in any order."""
    with cluster(copies=copies, node_memory_bytes=parse_size(node_memory)) as rig:
        code = "(hash({}::BIGINT) >> 1)::BIGINT"
        values = f"range AS id, {code.format('range')} AS code, range % 1000 AS amount"
        create = f"CREATE TABLE t WITH (shard_by = 'id') AS SELECT {values} FROM range({rows})"
        print(f"load {seconds(rig.sql, create):.0f} s")
        ids = range(1, rows, rows // 200)
        codes = [duckdb.sql(f"SELECT {code.format(each)}").fetchall()[0][0] for each in ids]

        def find(count):
            def one(row_id, value):
                assert rig.one(f"SELECT * FROM t WHERE code = {value}")[0] == row_id

            return spread([seconds(one, *pair) for pair in zip(ids[:count], codes, strict=False)])

        print("without an index:", find(5))
        print(f"CREATE INDEX {seconds(rig.sql, 'CREATE INDEX by_code ON t (code)'):.0f} s")
        print("with it:", find(200))
        rig.sql("INSERT INTO t VALUES (-1, 0, 0); DELETE FROM t WHERE id % 5000000 = 77")
        print("after an insert and deletes:", find(200))
        print(rig.sql("SELECT node, rows, bytes, segments FROM sys.shards"))


if __name__ == "__main__":
    app()
