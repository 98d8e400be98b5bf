"""`wattdb bench tpch`: load the tables, then time the queries and refreshes beside DuckDB."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

import duckdb

from wattdb_bench.environment import Environment, describe_environment
from wattdb_bench.progress import step
from wattdb_bench.testbed import ClusterShape, LocalOptions, open_testbed, scratch_directory
from wattdb_bench.tpch.data import table_files
from wattdb_bench.tpch.layouts import Layout
from wattdb_bench.tpch.queries import draw_queries
from wattdb_bench.tpch.refresh import check_observations, make_refreshes, refresh_beside_queries
from wattdb_bench.tpch.rounds import Timings, time_rounds
from wattdb_bench.tpch.sail import require_sail, sail_system
from wattdb_bench.tpch.systems import (
    NATIVE,
    PARQUET,
    Reader,
    System,
    Writer,
    build_native_tables,
    duckdb_system,
    open_parquet,
    wattdb_system,
)
from wattdb_common.machine import usable_cores


@dataclass(frozen=True, kw_only=True)
class TpchOptions:
    scale: float
    layout: Layout
    copies: int | None
    placement: str
    rounds: int
    streams: int
    refresh_pairs: int
    sail: bool
    seed: int


@dataclass(frozen=True, kw_only=True)
class TpchResult:
    options: TpchOptions
    environment: Environment
    cluster: ClusterShape
    threads: int
    """Of DuckDB and Sail: those of all the nodes together, up to this machine's cores."""
    load_s: dict[str, float]
    timings: list[Timings]
    """DuckDB with native tables comes first, then WattDB."""
    refreshes_s: dict[str, dict[str, list[float]]]


def run_tpch(options: TpchOptions, cluster: LocalOptions | str) -> TpchResult:
    if options.sail:
        require_sail()
    random = Random(options.seed)
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_directory())
        testbed = stack.enter_context(open_testbed(cluster, scratch))
        files = table_files(options.scale)
        shape = testbed.shape()
        threads = min(usable_cores(), math.ceil(sum(node.cores for node in shape.nodes)))

        native = stack.enter_context(
            duckdb.connect(scratch / "tpch.duckdb", config={"threads": threads})
        )
        load_s = {
            "WattDB": _time(lambda: testbed.load(files, options.layout, options.copies)),
            "DuckDB": _time(lambda: build_native_tables(native, files, options.layout)),
        }
        oracle, wattdb = duckdb_system(native, NATIVE), wattdb_system(testbed, options.placement)
        systems: list[System[Reader]] = [oracle, wattdb]
        if options.sail:
            systems += (
                duckdb_system(stack.enter_context(open_parquet(files, threads)), PARQUET),
                stack.enter_context(sail_system(files, len(shape.nodes), threads)),
            )
        return TpchResult(
            options=options,
            environment=describe_environment(),
            cluster=shape,
            threads=threads,
            load_s=load_s,
            timings=time_rounds(systems, options.scale, options.rounds, options.streams, random),
            refreshes_s=_time_refreshes(oracle, wattdb, files, options, random),
        )


def _time(work: Callable[[], None]) -> float:
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def _time_refreshes(
    oracle: System[Writer],
    wattdb: System[Writer],
    files: dict[str, Path],
    options: TpchOptions,
    random: Random,
) -> dict[str, dict[str, list[float]]]:
    if not options.refresh_pairs:
        return {}
    with step("Running the refresh functions beside queries"):
        refreshes = make_refreshes(files, options.scale, options.refresh_pairs)
        queries = draw_queries(options.scale, random)
        wattdb_s, observations = refresh_beside_queries(wattdb, refreshes, queries)
        with oracle.connect() as client:
            # Rolled back, so that DuckDB's own timed refreshes start from the same rows.
            client.execute("BEGIN")
            check_observations(wattdb.name, observations, refreshes, client)
            client.execute("ROLLBACK")
        oracle_s, _ = refresh_beside_queries(oracle, refreshes, queries)
    return {wattdb.name: wattdb_s, oracle.name: oracle_s}
