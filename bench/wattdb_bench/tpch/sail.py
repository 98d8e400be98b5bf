"""Sail, a distributed Spark replacement, as a peer. It needs the `sail` extra."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa

from wattdb_bench.tpch.systems import PARQUET, Reader, System
from wattdb_common.addresses import join_address
from wattdb_common.errors import NotFoundError
from wattdb_common.imports import allow_data_frames


class SailClient:
    def __init__(self, session: Any) -> None:
        self._session = session

    def fetch(self, sql: str) -> pa.Table:
        return self._session.sql(sql).toArrow()


def require_sail() -> None:
    if not (find_spec("pysail") and find_spec("pyspark")):
        raise NotFoundError("Sail is not installed: run pip install '.[sail]' in WattDB's checkout")


@contextmanager
def sail_system(files: dict[str, Path], workers: int, threads: int) -> Iterator[System[Reader]]:
    """Start Sail's local cluster, with `threads` threads over all its workers."""
    # Join reordering and uncompressed shuffles are not its defaults, and both make it faster.
    os.environ.update(
        SAIL_MODE="local-cluster",
        SAIL_CLUSTER__WORKER_INITIAL_COUNT=str(workers),
        SAIL_CLUSTER__WORKER_MAX_IDLE_TIME_SECS="86400",
        SAIL_CLUSTER__SHUFFLE_BACKEND__FLIGHT__COMPRESSION="none",
        SAIL_EXECUTION__DEFAULT_PARALLELISM=str(threads),
        SAIL_OPTIMIZER__ENABLE_JOIN_REORDER="true",
        TOKIO_WORKER_THREADS=str(threads),
        RUST_LOG="error",
    )
    allow_data_frames()
    from pysail.spark import SparkConnectServer
    from pyspark.sql import SparkSession

    server = SparkConnectServer()
    server.start()
    with ExitStack() as stack:
        stack.callback(server.stop)
        address = join_address(*server.listening_address)
        session = SparkSession.builder.remote(f"sc://{address}").create()
        stack.callback(session.stop)
        for table, file in files.items():
            session.read.parquet(str(file)).createOrReplaceTempView(table)
        client = SailClient(session)
        yield System("Sail", PARQUET, lambda: nullcontext(client), same_types=False)
