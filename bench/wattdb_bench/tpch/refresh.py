"""The refresh functions, run beside queries: RF1 adds orders with their lines, RF2 removes some.

tpchgen-cli makes no refresh data. So RF1 copies the orders with the highest keys into the gaps
that the generator leaves between keys, and RF2 removes those with the lowest.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from wattdb_bench.tpch.answers import WrongAnswerError, find_difference
from wattdb_bench.tpch.queries import Query
from wattdb_bench.tpch.rounds import Answer, ask
from wattdb_bench.tpch.systems import System, Writer, open_parquet

_ORDER_KEYS = {"orders": "o_orderkey", "lineitem": "l_orderkey"}
_ORDERS_PER_SCALE = 1500
# The generator uses the first 8 of every 32 keys.
_KEY_GAP_OFFSET = 8
# Unlike the 22, this one changes with every row that is added or removed.
_CENSUS = Query(
    "a count of orders and lines",
    """SELECT * FROM (SELECT count(*) AS orders, sum(o_orderkey) AS order_keys FROM orders),
        (SELECT count(*) AS lines, sum(l_orderkey) AS line_keys FROM lineitem)""",
)


@dataclass(frozen=True)
class NewOrders:
    rows: dict[str, pa.Table]
    name = "RF1"

    def apply(self, client: Writer) -> None:
        for table, rows in self.rows.items():
            client.append(table, rows)


@dataclass(frozen=True)
class OldOrders:
    keys: list[int]
    name = "RF2"

    def apply(self, client: Writer) -> None:
        keys = ", ".join(map(str, self.keys))
        for table, key in _ORDER_KEYS.items():
            client.execute(f"DELETE FROM {table} WHERE {key} IN ({keys})")


Refresh = NewOrders | OldOrders


@dataclass(frozen=True)
class Observation:
    answer: Answer
    versions: range
    """How many refreshes the query may have seen."""


def make_refreshes(files: dict[str, Path], scale: float, pairs: int) -> list[Refresh]:
    count = max(1, round(_ORDERS_PER_SCALE * scale))
    refreshes: list[Refresh] = []
    with open_parquet(files, threads=1) as database:
        for pair in range(pairs):
            keys = (
                f"SELECT o_orderkey FROM orders ORDER BY 1 {{}} LIMIT {count} OFFSET {pair * count}"
            )
            copies = {
                table: database.sql(
                    f"SELECT * REPLACE ({key} + {_KEY_GAP_OFFSET} AS {key}) FROM {table}"
                    f" WHERE {key} IN ({keys.format('DESC')})"
                ).to_arrow_table()
                for table, key in _ORDER_KEYS.items()
            }
            oldest = database.sql(keys.format("ASC")).to_arrow_table()[0].to_pylist()
            refreshes += NewOrders(copies), OldOrders(oldest)
    return refreshes


def refresh_beside_queries(
    system: System[Writer], refreshes: Sequence[Refresh], queries: Sequence[Query]
) -> tuple[dict[str, list[float]], list[Observation]]:
    """Time each refresh, in one transaction, while another connection never stops asking."""
    times_s: dict[str, list[float]] = {}
    observations: list[Observation] = []
    with system.connect() as reader, system.connect() as writer, ThreadPoolExecutor(1) as pool:
        for version, refresh in enumerate(refreshes):
            running = pool.submit(_time_refresh, writer, refresh)
            while True:
                query = queries[len(observations) // 2 % len(queries)]
                for asked in query, _CENSUS:
                    observations.append(
                        Observation(ask(reader, asked), range(version, version + 2))
                    )
                if running.done():
                    break
            times_s.setdefault(refresh.name, []).append(running.result())
        last = range(len(refreshes), len(refreshes) + 1)
        observations += [Observation(ask(reader, query), last) for query in (*queries, _CENSUS)]
    return times_s, observations


def check_observations(
    system: str,
    observations: Sequence[Observation],
    refreshes: Sequence[Refresh],
    oracle: Writer,
) -> None:
    """Replay the refreshes on `oracle`. Each answer must be right for a version it could see."""
    unmatched = list(observations)
    for version in range(len(refreshes) + 1):
        if version:
            refreshes[version - 1].apply(oracle)
        unmatched = [
            seen
            for seen in unmatched
            if version not in seen.versions or not _matches(system, seen, version, oracle)
        ]


def _matches(system: str, seen: Observation, version: int, oracle: Writer) -> bool:
    query = seen.answer.query
    difference = find_difference(query.sql, oracle.fetch(query.sql), seen.answer.rows)
    if difference and version == seen.versions[-1]:
        raise WrongAnswerError(system, f"{query.name}, after {version} refreshes,", difference)
    return difference is None


def _time_refresh(client: Writer, refresh: Refresh) -> float:
    started_s = time.perf_counter()
    client.execute("BEGIN")
    refresh.apply(client)
    client.execute("COMMIT")
    return time.perf_counter() - started_s
