"""The benchmark must notice a wrong answer, however it comes about."""

from contextlib import contextmanager
from dataclasses import replace
from random import Random

import duckdb
import pyarrow as pa
import pytest

from wattdb_bench.tpch.answers import WrongAnswerError, find_difference
from wattdb_bench.tpch.data import table_files
from wattdb_bench.tpch.layouts import Layout
from wattdb_bench.tpch.queries import draw_queries
from wattdb_bench.tpch.refresh import check_observations, make_refreshes, refresh_beside_queries
from wattdb_bench.tpch.rounds import time_rounds
from wattdb_bench.tpch.systems import NATIVE, DuckClient, build_native_tables, duckdb_system

SCALE = 0.01
SQL = "SELECT name, total, share FROM t ORDER BY total DESC"


def rows(*values):
    return pa.Table.from_pylist(
        [dict(zip(("name", "total", "share"), v, strict=True)) for v in values]
    )


A, B, C = ("a", 9, 0.5), ("b", 9, 0.25), ("c", 1, 0.1)


@pytest.mark.parametrize(
    ("actual", "difference"),
    [
        (rows(B, A, C), None),
        (rows(A, B, ("c", 1, 0.1 + 1e-13)), None),
        (rows(A, B, ("c", 1, 0.100001)), "share has 0.100001, expected 0.1"),
        (rows(A, B, ("c", 1, None)), "share has None, expected 0.1"),
        (rows(A, B, ("c", 2, 0.1)), "total has 2, expected 1"),
        (rows(A, A, C), "name has 'a', expected 'b'"),
        (rows(("a", 9, 0.25), ("b", 9, 0.5), C), "share has 0.25, expected 0.5"),
        (rows(C, A, B), "the rows are not in order of total"),
        (rows(A, B), "2 rows of 3 columns, expected 3 rows of 3 columns"),
        (rows(("a", 9.0, 0.5), B, C), "a column is total double, expected total int64"),
    ],
)
def test_only_ties_and_rounding_may_differ(actual, difference):
    assert find_difference(SQL, rows(A, B, C), actual) == difference


def test_a_peer_may_have_its_own_names_types_and_rounding_but_not_its_own_values():
    def peer(share):
        return pa.table({"x": ["c"], "y": pa.array([1], pa.int32()), "z": [share]})

    assert find_difference(SQL, rows(C), peer(0.1002), same_types=False) is None
    assert find_difference(SQL, rows(C), peer(0.12), same_types=False)


def tpch_database():
    database = duckdb.connect(config={"threads": 1})
    build_native_tables(database, table_files(SCALE), Layout.COLOCATED)
    return database


def test_a_system_that_lost_one_row_fails_the_rounds():
    faulty = tpch_database()
    faulty.execute("DELETE FROM lineitem WHERE l_orderkey = 1 AND l_linenumber = 1")
    systems = (
        duckdb_system(tpch_database(), NATIVE),
        replace(duckdb_system(faulty, NATIVE), name="Faulty"),
    )
    with pytest.raises(WrongAnswerError, match="Faulty answered Q1 wrongly: sum_qty"):
        time_rounds(systems, SCALE, rounds=1, streams=1, random=Random(0))


def refresh_and_check(system):
    refreshes = make_refreshes(table_files(SCALE), SCALE, pairs=2)
    _, observations = refresh_beside_queries(system, refreshes, draw_queries(SCALE, None))
    check_observations("It", observations, refreshes, DuckClient(tpch_database()))


def test_refreshes_replace_old_orders_with_new_ones_whose_keys_were_free():
    database = tpch_database()
    refresh_and_check(duckdb_system(database, NATIVE))
    assert database.sql(
        """SELECT count(*), count(DISTINCT o_orderkey), count(*) FILTER (o_orderkey % 32 >= 8),
            count(*) FILTER (o_orderkey NOT IN (SELECT l_orderkey FROM lineitem)),
            (SELECT count(*) FROM lineitem ANTI JOIN orders ON l_orderkey = o_orderkey)
        FROM orders"""
    ).fetchall() == [(15_000, 15_000, 30, 0, 0)]


def test_a_system_that_applies_half_a_refresh_is_caught():
    class Forgetful(DuckClient):
        def append(self, table, rows):
            if table != "lineitem":
                super().append(table, rows)

    database = tpch_database()

    @contextmanager
    def connect():
        yield Forgetful(database.cursor())

    with pytest.raises(WrongAnswerError, match="refreshes"):
        refresh_and_check(replace(duckdb_system(database, NATIVE), connect=connect))
