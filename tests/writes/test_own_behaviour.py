"""What one DuckDB cannot be asked: placement, parameters, ingest, and what WattDB refuses."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.writes.oracle import Oracle
from wattdb_common.errors import (
    AlreadyExistsError,
    ConstraintError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    UnsupportedError,
    WattError,
)
from wattdb_master.catalog.definitions import Column, Index, Table
from wattdb_master.writes.layouts import first_layout


@pytest.mark.parametrize(
    ("columns", "primary_key", "picked"),
    [
        ("name VARCHAR, user_id BIGINT", (1,), "name"),
        ("name VARCHAR, user_id BIGINT", (), "user_id"),
        ("o_custkey INTEGER, day DATE, l_orderkey BIGINT", (2, 3), "l_orderkey"),
        ("kind_id TINYINT, ride_id INTEGER", (), "ride_id"),
        ("paid INTEGER, valid INTEGER, rideId INTEGER", (), "rideId"),
        ("weight DOUBLE, name VARCHAR", (1,), None),
    ],
)
def test_a_table_without_options_gets_the_likeliest_key(columns, primary_key, picked):
    listed = [Column(at + 1, *each.split()) for at, each in enumerate(columns.split(", "))]
    keys = (Index(primary_key, "PRIMARY KEY"),) if primary_key else ()
    table = Table("main", "t", "", "id", tuple(listed), len(listed) + 1, indexes=keys)
    layout = first_layout(table, {}, default_copies=2)
    assert (layout.shard_by and table.column(layout.shard_by).name) == picked
    assert (layout.kind, layout.copies) == ("auto", 2)


def test_options_can_change_later(client):
    nodes = "SELECT count(DISTINCT node), sum(rows) FROM sys.shards WHERE table_name = 't'"
    client.count("CREATE TABLE t WITH (replicated = true) AS SELECT range AS id FROM range(5000)")
    client.count("ALTER TABLE t SET (shard_by = id, sort_by = (id), copies = 1)")
    assert client.all("SELECT count(*), sum(id) FROM t") == [(5000, 12_497_500)]
    assert client.all(nodes) == [(3, 5000)]


def test_volatile_values_are_drawn_once_for_all_copies(cluster, client):
    client.count(
        "CREATE TABLE t (id INT, u UUID DEFAULT uuid(), x DOUBLE CHECK (x < 2), "
        "made TIMESTAMPTZ DEFAULT now(), given TIMESTAMPTZ) WITH (replicated = true)"
    )
    client.count("INSERT INTO t (id, x, given) SELECT range, random(), now() FROM range(300)")
    client.count("INSERT INTO t (id, x, given) VALUES (300, random(), now())")
    returned = client.all("UPDATE t SET x = x + random() RETURNING id, u, x")
    assert len({u for _, u, _ in returned}) == 301
    assert client.all("SELECT count(*) FROM t WHERE made = given") == [(301,)]

    client.count("SET result_cache = false")
    nodes = {node["name"] for node in cluster.admin.nodes() if node["role"] == "storage"}
    try:
        for serving in nodes:
            cluster.admin.pin(serving, "awake")
            for name in nodes - {serving}:
                cluster.admin.pin(name, "asleep")
            assert client.all("SELECT id, u, x FROM t ORDER BY id") == sorted(returned)
    finally:
        for name in nodes:
            cluster.admin.pin(name, "auto")


def test_a_row_that_matches_twice_changes_once(client):
    client.count("CREATE TABLE t AS SELECT range AS id, 0 AS n FROM range(200)")
    twice = "(SELECT range // 2 AS id FROM range(100)) s"
    assert client.count(f"UPDATE t SET n = n + 1 FROM {twice} WHERE s.id = t.id") == 50
    merge = f"MERGE INTO t USING {twice} USING (id) WHEN MATCHED THEN UPDATE SET n = n + 1"
    assert client.count(merge) == 50
    assert client.all("SELECT count(*), sum(n) FROM t") == [(200, 100)]
    assert client.count(f"DELETE FROM t USING {twice} WHERE s.id = t.id") == 50


def test_keys_are_checked_when_the_statement_ends(client):
    client.count("CREATE TABLE t (id INT PRIMARY KEY)")
    client.count("INSERT INTO t FROM range(5000)")
    assert client.count("UPDATE t SET id = id + 1") == 5000


def test_parameters(client):
    client.count("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR DEFAULT 'none', day DATE)")
    rows = [(key, f"it's ?{key}", "2024-01-31") for key in range(3000)]
    assert client.count("INSERT INTO t VALUES (?, ?, ?)", rows) == 3000
    assert client.count("INSERT INTO t VALUES (-$2, DEFAULT, $1)", [(None, 1), (None, 2)]) == 2
    assert client.count("INSERT INTO t (id) VALUES (?), (?)", [(-3, -4), (-5, -6)]) == 4
    assert client.count("UPDATE t SET name = ? WHERE id = ?", [("a", 1), ("b", 1), ("c", -9)]) == 2
    assert client.count("DELETE FROM t WHERE id = ?", [(2,), (2,), (3,)]) == 2
    assert client.all("INSERT INTO t (id, name) VALUES (?, ?) RETURNING *", [-7, "é"]) == [
        (-7, "é", None)
    ]
    assert client.all("DELETE FROM t WHERE id = ? RETURNING id + 10", [-7]) == [(3,)]
    assert client.all("FROM t WHERE id BETWEEN -1 AND 4 ORDER BY id") == [
        (-1, "none", None),
        (0, "it's ?0", date(2024, 1, 31)),
        (1, "b", date(2024, 1, 31)),
        (4, "it's ?4", date(2024, 1, 31)),
    ]
    with pytest.raises(ConstraintError, match="id: 0"):
        client.count("INSERT INTO t (id) VALUES (?)", [(9000,), (0,)])
    with pytest.raises(InvalidError, match="parameter"):
        client.count("INSERT INTO t (id, name) VALUES (?, ?)", [(9000,)])
    assert client.all("SELECT count(*) FROM t WHERE id = 9000") == [(0,)]


def test_many_upserts_apply_in_their_order(client):
    client.count("CREATE TABLE t (id INT PRIMARY KEY, trail VARCHAR)")
    upsert = "INSERT INTO t VALUES (?, ?) ON CONFLICT DO UPDATE SET trail = trail || excluded.trail"
    assert client.count(upsert, [(key % 700, str(key // 700)) for key in range(2000)]) == 2000
    trails = "SELECT trail, count(*) FROM t GROUP BY ALL ORDER BY ALL"
    assert client.all(trails) == [("01", 100), ("012", 600)]
    ignore = "INSERT OR IGNORE INTO t VALUES (?, ?)"
    assert client.count(ignore, [(0, "x"), (-1, "first"), (-1, "second")]) == 1
    assert client.all("SELECT trail FROM t WHERE id = -1") == [("first",)]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("UPDATE t SET n = n + ?, s = ? WHERE t.id = ?", [(key, None, key) for key in range(9)]),
        ("UPDATE t SET n = n * 2 + ? WHERE id = ?", [(key, key % 3) for key in range(9)]),
        ("UPDATE t SET n = ? WHERE n = ?", [(key + 1, key) for key in range(9)]),
        (
            "UPDATE t SET s = $2 WHERE day < $1 AND id > 195",
            [(f"2024-02-0{n}", f"{n}") for n in range(1, 6)],
        ),
        ("DELETE FROM t WHERE id BETWEEN ? AND ?", [(key, key + 2) for key in range(9)]),
        ("DELETE FROM t WHERE id = (SELECT min(id) + ? FROM t)", [(0,)] * 5),
    ],
    ids=["apart", "same row", "chained", "text as a date", "overlapping", "subquery"],
)
def test_many_runs_at_once_mean_the_same_as_in_turn(client, sql, rows):
    oracle = Oracle(client)
    oracle.run(
        "CREATE TABLE t AS SELECT i AS id, i AS n, 's' AS s, DATE '2024-01-01' AS day "
        "FROM range(200) r(i)"
    )
    expected = sum(oracle.duck.execute(sql, row).fetchall()[0][0] for row in rows)
    assert client.count(sql, rows) == expected
    oracle.compare_tables()


def test_ingest(client):
    rows = pa.table({"id": [1, 2], "Price": [Decimal("1.50"), None]})
    assert client.ingest("t", rows, "create") == 2
    with pytest.raises(AlreadyExistsError):
        client.ingest("t", rows, "create")
    with pytest.raises(NotFoundError):
        client.ingest("absent", rows, "append")
    with pytest.raises(InvalidError, match="other"):
        client.ingest("t", pa.table({"other": [1]}), "append")
    with pytest.raises(InvalidError, match="'x'"):
        client.ingest("t", pa.table({"id": ["3", "x"]}), "append")
    client.count("ALTER TABLE t ADD note VARCHAR DEFAULT 'none'")
    assert client.ingest("T", pa.table({"price": ["2.5"], "ID": ["3"]}), "create_append") == 1
    assert client.all("FROM t ORDER BY id") == [
        (1, Decimal("1.50"), "none"),
        (2, None, "none"),
        (3, Decimal("2.50"), "none"),
    ]
    assert client.ingest("t", pa.table({"a": [[1]]}), "replace") == 1
    assert client.all("FROM t") == [([1],)]


@pytest.mark.parametrize(
    ("sql", "error", "named"),
    [
        ("CREATE TABLE u (a INT REFERENCES t (id))", UnsupportedError, "FOREIGN KEY"),
        (
            "CREATE TABLE u (a INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES u)",
            UnsupportedError,
            "FOREIGN KEY",
        ),
        ("CREATE TABLE u (a INT, b AS (a + 1))", UnsupportedError, "generated"),
        ("CREATE TEMP TABLE u (a INT)", UnsupportedError, "temporary"),
        ("CREATE INDEX i ON t ((id + 1))", UnsupportedError, "expression"),
        ("CREATE SEQUENCE ids", UnsupportedError, "uuidv7"),
        ("WITH q AS (DELETE FROM t RETURNING *) INSERT INTO t FROM q", WattError, "WITH"),
        ("WITH q AS (DELETE FROM t RETURNING *) UPDATE t SET id = 1", WattError, "WITH"),
        ("CREATE MACRO f(a) AS a", UnsupportedError, "MACRO"),
        ("CREATE SCHEMA main.inside", UnsupportedError, "inside another"),
        ("ALTER TABLE t RENAME s.a TO b", UnsupportedError, "struct"),
        ("CREATE SCHEMA sys", InvalidError, "reserved"),
        ("DELETE FROM sys.nodes", InvalidError, "only be read"),
        ("CREATE TABLE u (a INT) WITH (shard = 'a')", InvalidError, "no option shard"),
        ("CREATE TABLE u (a INT) WITH (shard_by = 'b')", InvalidError, '"b"'),
        ("CREATE TABLE u (a INT, b INT) WITH (shard_by = 'a, b')", InvalidError, "one column"),
        ("CREATE TABLE u (a INT) WITH (sort_by = 'a DESC')", InvalidError, "a DESC"),
        ("CREATE TABLE u (a INT) WITH (copies = 0)", InvalidError, "copies"),
        ("CREATE TABLE u (a INT) WITH (replicated, shard_by = 'a')", InvalidError, "replicated"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(client, sql, error, named):
    client.count("CREATE TABLE t (id INT PRIMARY KEY, s STRUCT(a INT))")
    with pytest.raises(error, match=named):
        client.count(sql)
    assert client.all("SHOW TABLES") == [("t",)]


ROUTES = [
    "INSERT INTO t VALUES (1, {})",
    "INSERT INTO t SELECT 1, {}",
    "INSERT INTO t VALUES (1, 'a') RETURNING {}",
    "INSERT INTO t VALUES (0, 'a') ON CONFLICT DO UPDATE SET s = {}",
    "INSERT INTO t VALUES (0, 'a') ON CONFLICT DO UPDATE SET s = 'b' WHERE {} IS NULL",
    "WITH c AS (SELECT {} AS s) INSERT INTO t SELECT 1, s FROM c",
    "UPDATE t SET s = {}",
    "UPDATE t SET s = v FROM (SELECT {} AS v)",
    "DELETE FROM t WHERE s = {}",
    "MERGE INTO t USING (SELECT {} AS v) ON true WHEN MATCHED THEN UPDATE SET s = v",
    "MERGE INTO t USING (SELECT 1) ON true WHEN MATCHED THEN ERROR {}",
    "CREATE TABLE u AS SELECT {}",
    "CREATE VIEW u AS SELECT {}",
    "CREATE TABLE u (a VARCHAR DEFAULT ({}))",
    "CREATE TABLE u (a VARCHAR CHECK (a <> {}))",
    "CREATE INDEX u ON t ((s || {}))",
    "ALTER TABLE t ADD COLUMN u VARCHAR DEFAULT ({})",
    "ALTER TABLE t ALTER s SET DEFAULT ({})",
    "ALTER TABLE t ALTER s TYPE VARCHAR USING {}",
]


def test_no_clause_reaches_a_file_or_a_forbidden_function(client, tmp_path):
    file = tmp_path / "own.csv"
    file.write_text("word\nhidden\n")
    client.count("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR)")
    client.count("INSERT INTO t VALUES (0, 'kept')")
    for route in ROUTES:
        with pytest.raises(ForbiddenError):
            client.rows(route.format("setseed(0.5)::VARCHAR"))
        for source in f"read_csv('{file}')", f"'{file}'":
            with pytest.raises(WattError) as raised:
                client.rows(route.format(f"(SELECT word FROM {source})"))
            assert "hidden" not in str(raised.value)
    assert client.all("FROM t") == [(0, "kept")]
    assert client.all("SHOW TABLES") == [("t",)]
