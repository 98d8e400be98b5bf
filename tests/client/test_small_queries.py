"""The short cuts that keep a small query and the command quick."""

import os
import random
import subprocess
import sys
from itertools import cycle

import duckdb
import pyarrow as pa
import pytest

from wattdb.connection import plain_errors
from wattdb_common.errors import InvalidError
from wattdb_common.inline_results import BYTES_MAX
from wattdb_master.catalog.buckets import INTEGER_SCHEME, bucket_sql, integer_bucket
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.planner import syntax
from wattdb_master.planner.forms import literals_of
from wattdb_master.planner.look_ups import keys_of


def test_the_master_finds_a_key_in_the_bucket_where_sql_puts_it():
    draw = random.Random(0)
    keys = [0, 2147483647, -2147483647, *(draw.randint(-(2**n), 2**n) for n in range(127))]
    query = f"SELECT {bucket_sql('key', INTEGER_SCHEME)} FROM unnest(?::HUGEINT[]) t(key)"
    found = duckdb.execute(query, [list(map(str, keys))]).fetchall()
    assert found == [(integer_bucket(key),) for key in keys]


@pytest.mark.parametrize("with_option", [False, True])
def test_the_command_imports_none_of_the_slow_modules(url, with_option):
    options = ["--url", url] if with_option else []
    command = [sys.executable, "-X", "importtime", "-m", "wattdb", "sql", *options, "SELECT 1"]
    variables = os.environ | {"WATTDB_URL": url}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    report = done.stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "duckdb" in imported
    # An import that is refused is listed too, so NumPy and pandas are told by their insides.
    slow = {"grpc", "numpy._core", "pandas.core", "prompt_toolkit", "pyarrow.compute", "rich"}
    assert not imported & slow
    assert with_option or "pydantic" not in imported


KEYED = """CREATE TABLE keyed AS SELECT range::INT AS id, (range % 100)::TINYINT AS tiny,
    'k''' || range % 7 AS name, (range / 4)::DECIMAL(9, 2) AS price FROM range(300)"""
NUMBERS = [5, 6, 20, 127, 128, 299, 0, "007", "5.0", "5.5", 2**31, 2**63, 2**64 + 5, 7]
TEXTS = ["'k''1'", "'k''2'", "''", "'K''3'", "'5'", "'k''6'"]


@pytest.mark.parametrize(
    "form",
    [
        "FROM keyed WHERE id = {n}",
        "SELECT price AS p, id FROM keyed WHERE tiny = {n}",
        "FROM keyed WHERE id = CAST({n} AS TINYINT)",
        "FROM keyed WHERE price = {n}",
        "FROM keyed WHERE id = -{n}",
        "FROM keyed WHERE name = {text}",
        "FROM keyed WHERE name = {text} AND tiny = {n}",
        "FROM keyed WHERE tiny = {n} AND id = {m}",
        "FROM keyed WHERE id = {n} AND id = {m}",
        "FROM keyed WHERE id = {n} AND id < pi() * pi()",
        "FROM keyed t(tiny, id) WHERE id = {n}",
        "SELECT name, sum(price) FROM keyed WHERE id < {n} AND name >= {text} GROUP BY ALL",
        "SELECT {text}, tiny * {m}::HUGEINT FROM keyed WHERE id = {n}",
        "FROM few WHERE id = {n}",
        "FROM caseless WHERE name = {text}",
    ],
)
def test_a_look_up_with_a_new_key_gives_what_duckdb_does(cursor, form):
    def outcome(engine, sql):
        try:
            return sorted(engine.execute(sql).fetchall())
        except Exception as error:
            return "Conversion Error" in str(error) or error

    oracle = duckdb.connect()
    for engine in cursor, oracle:
        engine.execute(KEYED)
        engine.execute("CREATE VIEW few AS FROM keyed WHERE id < 10")
        engine.execute("CREATE TABLE caseless (name TEXT COLLATE nocase)")
        engine.execute("INSERT INTO caseless SELECT name FROM keyed")
    for n, m, text in zip(NUMBERS, [105, 6, 120, *NUMBERS[3:]], cycle(TEXTS)):
        sql = form.format(n=n, m=m, text=text)
        assert outcome(cursor, sql) == outcome(oracle, sql), sql


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("FROM t WHERE id = 1", {0: "id"}),
        ("FROM t WHERE id = CAST(1 AS BIGINT)", {0: "id"}),
        ("SELECT 7, max(id) FROM t WHERE t.name = 'a' AND id < 1 LIMIT 3", {1: "name", 2: "id"}),
        ("FROM (SELECT id + 1 FROM t WHERE id BETWEEN 2 AND 3) u(n)", {1: "id", 2: "id"}),
        ("SELECT id FROM t WHERE id < 5 GROUP BY id HAVING id > 3", {}),
        ("FROM (FROM t WHERE id < 5) WHERE id > 3", {}),
        ("FROM t WHERE id = 1 AND id + 1 > 3", {}),
        ("FROM t WHERE id = 1 OR id = 3", {}),
    ],
)
def test_a_look_up_is_recognised_by_its_keys(sql, columns):
    declared = Column(1, "id", "INTEGER"), Column(2, "name", "VARCHAR")
    table = Table("main", "t", "", id="t", columns=declared, next_column_id=3)
    query, definitions = syntax.parse(duckdb.connect(), sql), Definitions().changed([], [table])
    keys = keys_of(query, list(literals_of(sql)), definitions, [])
    assert {position: key.column.name for position, key in keys.items()} == columns


def test_random_comparisons_with_new_keys_give_what_duckdb_does(cursor):
    draw, oracle = random.Random(0), duckdb.connect()
    for engine in cursor, oracle:
        engine.execute(KEYED)
    heads = ["*", "id + {}, 3", "1 + 2, count(*), min(id)", "DISTINCT tiny // {}"]
    terms = [f"{column} {sign} {{}}" for column in ("id", "tiny") for sign in ("=", "<", ">=")]
    for _ in range(30):
        condition = " AND ".join(
            draw.choices([*terms, "id BETWEEN {} AND {}"], k=draw.randint(1, 3))
        )
        form = f"SELECT {draw.choice(heads)} FROM keyed WHERE {condition} ORDER BY ALL"
        for _ in range(10):
            sql = form.format(draw.choice([1, 3]), *draw.choices(range(2, 7), k=6))
            assert cursor.execute(sql).fetchall() == oracle.execute(sql).fetchall(), sql


def test_a_look_up_follows_its_table(cursor):
    cursor.execute(KEYED)
    sql = "SELECT price FROM keyed WHERE id = ?"
    assert [cursor.execute(sql, [n]).fetchall() for n in (4, 8, None)] == [[(1,)], [(2,)], []]
    cursor.execute("UPDATE keyed SET price = -price")
    assert cursor.execute(sql, [12]).fetchall() == [(-3,)]
    cursor.execute("ALTER TABLE keyed ALTER id TYPE TEXT")
    assert cursor.execute(sql, [16]).fetchall() == [(-4,)]


def test_a_result_is_whole_whether_or_not_it_fits_in_the_first_answer(cursor):
    cursor.execute(KEYED)
    for size in 0, 10, BYTES_MAX - 100, BYTES_MAX + 100, 5_000_000:
        reader = cursor.execute(f"SELECT repeat('x', {size}) AS s FROM keyed WHERE id = 3")
        table = reader.fetch_arrow_table()
        assert table.to_pylist() == [{"s": "x" * size}]
        assert list(table.schema.metadata) == [b"wattdb.query_id"]


def test_a_brief_querys_error_appears_when_it_is_fetched(cursor):
    cursor.execute(KEYED)
    sql = "SELECT name::INT FROM keyed WHERE id = 3"
    cursor.execute(sql)
    with pytest.raises(InvalidError, match="Could not convert"), plain_errors():
        cursor.fetchall()
    states = cursor.execute("SELECT DISTINCT state FROM sys.queries WHERE sql = ?", [sql])
    assert states.fetchall() == [("failed",)]


def test_the_drivers_own_statement_still_gets_its_rows(cursor):
    cursor.execute(KEYED)
    assert cursor.execute("SELECT id FROM keyed WHERE id = 3").fetchall() == [(3,)]
    stream, _ = cursor.adbc_statement.execute_query()
    assert pa.table(stream).to_pylist() == [{"id": 3}]
    assert cursor.execute("SELECT id FROM keyed WHERE id = ?", [4]).fetchall() == [(4,)]
    cursor.adbc_statement.prepare()
    cursor.adbc_statement.bind(pa.record_batch({"key": [5]}))
    stream, _ = cursor.adbc_statement.execute_query()
    assert pa.table(stream).to_pylist() == [{"id": 5}]


@pytest.mark.parametrize("beside", ["'a'", "'a'::BLOB", "[1.5]", "union_value(a := 1.5)"])
def test_decimals_of_every_width_arrive_as_duckdb_gives_them(cursor, beside):
    values = ", ".join(
        f"(sign * {'9' * (digits - 1)}.9)::DECIMAL({digits}, 1) AS d{digits}"
        for digits in (4, 9, 10, 18, 19, 37)
    )
    signs = "unnest([1, -1, 0, NULL]::TINYINT[]) t(sign), range(1000)"
    rows = f"SELECT {values}, {beside} AS other FROM {signs}"
    cursor.execute(f"CREATE TABLE sums AS {rows}")
    found = cursor.execute("FROM sums ORDER BY d4").fetch_arrow_table()
    assert found.equals(duckdb.sql(f"{rows} ORDER BY d4").to_arrow_table())


@pytest.mark.parametrize("taken", [0, 1, 70_000])
def test_fetchall_gives_the_rows_that_are_left(cursor, taken):
    sql = "SELECT range, [range], {'a': NULL}, range::DECIMAL(9, 1) FROM range(70_000)"
    first = cursor.execute(sql).fetchmany(taken)
    assert first + cursor.fetchall() == duckdb.execute(sql).fetchall()
    assert (cursor.rownumber, cursor.fetchone(), cursor.fetchall()) == (70_000, None, [])
