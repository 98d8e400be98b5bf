"""One DuckDB process, held to one node's CPU and memory."""

import multiprocessing
import os
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from wattdb_bench.testbed import LocalOptions, scratch_directory
from wattdb_bench.tpch.layouts import Layout
from wattdb_bench.tpch.queries import Query
from wattdb_bench.tpch.systems import DuckClient, build_native_tables
from wattdb_common.engine.resources import duckdb_memory_bytes
from wattdb_common.errors import LimitError
from wattdb_common.node.pacing import Pacer


def time_single(
    files: dict[str, Path], queries: Sequence[Query], node: LocalOptions
) -> tuple[float, float]:
    """The elapsed and the CPU seconds of a warm round."""
    assert node.node_memory_bytes
    limits = {
        "threads": str(node.threads),
        "memory_limit": f"{duckdb_memory_bytes(node.node_memory_bytes)}B",
    }
    spawn = multiprocessing.get_context("spawn")
    with scratch_directory() as scratch, ProcessPoolExecutor(1, spawn) as child:
        file = scratch / "single.duckdb"
        with duckdb.connect(file) as database:
            build_native_tables(database, files, Layout.COLOCATED)
        with _paced(child.submit(os.getpid).result(), node.pace_cores):
            return child.submit(_time_round, file, limits, queries).result()


def _time_round(
    file: Path, limits: dict[str, str], queries: Sequence[Query]
) -> tuple[float, float]:
    with duckdb.connect(file, read_only=True, config={**limits}) as database:
        database.execute("SET enable_progress_bar = false")
        for _ in ("warm up", "time"):
            started_s, cpu_before_s = time.monotonic(), time.process_time()
            for query in queries:
                try:
                    DuckClient(database).fetch(query.sql)
                except duckdb.OutOfMemoryException:
                    raise LimitError(
                        f"one DuckDB ran out of memory on {query.name}: raise --node-memory"
                    ) from None
        return time.monotonic() - started_s, time.process_time() - cpu_before_s


@contextmanager
def _paced(pid: int, cores: float | None) -> Iterator[None]:
    if not cores:
        yield
        return

    def step(*_: object) -> None:
        if pacer:
            pacer.step()
            if pacer.resume_at is not None:
                signal.setitimer(signal.ITIMER_REAL, max(pacer.resume_at - time.monotonic(), 1e-4))

    pacer = None
    before = signal.signal(signal.SIGALRM, step)
    pacer = Pacer(pid, cores)
    try:
        yield
    finally:
        pacer.close()
        pacer = None
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
