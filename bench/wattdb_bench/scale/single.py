"""One DuckDB process, held to one node's CPU and memory."""

import multiprocessing
import os
import select
import signal
import socket
import time
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import duckdb

from wattdb_bench.testbed import LocalOptions, scratch_directory
from wattdb_bench.tpch.layouts import Layout
from wattdb_bench.tpch.queries import Query
from wattdb_bench.tpch.systems import DuckClient, build_native_tables
from wattdb_common.engine.resources import duckdb_memory_bytes
from wattdb_common.errors import LimitError
from wattdb_common.node.pacing import Pacer

_LOOK_S = 0.05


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
        pid = child.submit(os.getpid).result()
        timing = child.submit(_time_round, file, limits, queries)
        if node.pace_cores:
            pace_until_done(timing, pid, node.pace_cores)
        return timing.result()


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


def pace_until_done(work: Future[Any], pid: int, cores: float) -> None:
    """The pacer's signals are read from a socket.

    A handler would not do: one whose signal comes just as this thread blocks is not run until the
    thread wakes, which is never if the child is stopped.
    """
    signals, sink = socket.socketpair()
    sink.setblocking(False)
    with signals, sink, ExitStack() as undo:
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(sink.fileno()))
        undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, lambda *_: None))
        undo.callback(_resume, pid)
        pacer = undo.enter_context(closing(Pacer(pid, cores)))
        while not work.done():
            wait_s = max(0, pacer.resume_at - time.monotonic()) if pacer.resume_at else _LOOK_S
            if select.select([signals], [], [], wait_s)[0]:
                signals.recv(4096)
            with suppress(OSError):  # It died, as `work` is about to say.
                pacer.step()


def _resume(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)
