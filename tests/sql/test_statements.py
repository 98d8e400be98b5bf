"""What a connection may say, and what it gets back."""

import datetime

import pytest
from adbc_driver_manager import Error

import wattdb
from tests.sql.oracle import Twins


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_csv('{file}')",
        "FROM '{file}'",
        "FROM sale, '{file}'",
        "DESCRIBE '{file}'",
        "SUMMARIZE FROM read_text('{file}')",
        "FROM query('FROM read_blob(''{file}'')')",
        "FROM glob('{file}*')",
        "EXPLAIN ANALYZE FROM read_text('{file}')",
        "PIVOT read_csv('{file}') ON secret",
        "CALL read_csv('{file}')",
        "COPY sale TO '{file}'",
        "COPY store FROM '{file}'",
        "WITH c AS (COPY sale TO '{file}') FROM c",
        "WITH d AS (DELETE FROM sale RETURNING id) FROM d",
        "ATTACH '{file}'",
        "EXPORT DATABASE '{file}.d'",
        "INSTALL json",
        "LOAD json",
        "SET temp_directory = '{file}'",
        "SET GLOBAL TimeZone = 'UTC'",
        "SET enable_external_access = true",
        "PRAGMA enable_profiling",
        "PREPARE p AS FROM read_text('{file}')",
        "FROM duckdb_settings()",
    ],
)
def test_sql_reaches_no_file_and_no_engine_setting(shop, tmp_path, sql):
    file = tmp_path / "private.csv"
    file.write_text("secret\nswordfish\n")
    with pytest.raises(Error) as raised:
        shop.ask(sql.format(file=file))
    assert "swordfish" not in str(raised.value)
    assert "INTERNAL" not in str(raised.value)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["secret\nswordfish\n"]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELEC 1", "syntax error"),
        ("FROM nowhere", "nowhere"),
        ("SELECT nothing FROM sale", "nothing"),
        ("FROM sys.nothing", "sys has"),
        ("SELECT clerk::INTEGER FROM sale", "Could not convert"),
        ("SELECT (SELECT units FROM sale WHERE store = s.id) FROM store s", "More than one row"),
        ("SELECT ? FROM sale", r"parameter \$1"),
        ("SET placement = 'anywhere'", "auto, storage or processing"),
        ("SET statement_timeout = 'soon'", "soon"),
        ("SET TimeZone = 'Mars/Olympus'", "Mars/Olympus"),
        ("USE nowhere", "no schema named nowhere"),
        ("COMMIT", "needs an open transaction"),
        ("-- only a comment", "empty"),
        (f"SELECT {'(' * 3000}1{')' * 3000}", "nest"),
        (f"SELECT {' + '.join(['id'] * 3000)} FROM sale", "nest"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_statement_names_its_cause_and_harms_nothing(shop, sql, cause):
    with pytest.raises(Error, match=cause):
        shop.ask(sql)
    shop.check("SELECT count(*) FROM sale")


def test_long_chains_of_operators_are_answered(shop):
    shop.check(f"SELECT {' + '.join(['id'] * 400)} AS n FROM sale")
    shop.check(" UNION ALL ".join(f"SELECT max(id) + {n} AS n FROM sale" for n in range(30)))
    nested = "FROM store"
    for _ in range(60):
        nested = f"SELECT DISTINCT id + 1 AS id FROM ({nested})"
    shop.check(nested)


@pytest.mark.parametrize(
    ("sql", "parameters"),
    [
        ("SELECT ?, id FROM sale WHERE id = ?", ["it's ?", 4]),
        ("SELECT id FROM sale WHERE id IN ($2, $1) AND 'é$1' <> $3", [4, -4, "x"]),
        ("SELECT count(*) FROM sale WHERE sold::DATE = ?", ["2026-04-02"]),
        ("SELECT count(*) FROM sale WHERE sold::DATE > ?", [datetime.date(2026, 4, 2)]),
        ("SELECT count(*) FROM sale WHERE units IS NOT DISTINCT FROM ?", [None]),
        ("SELECT id FROM sale WHERE id IN ? ORDER BY id LIMIT ?", [[1, 2, 3], 2]),
        ("SELECT ? + 1, ?", [1.5, b"\x00'"]),
    ],
)
def test_parameters_mean_what_they_do_in_duckdb(shop, sql, parameters):
    shop.check(sql, parameters)


def test_a_connections_settings_are_its_own(cluster, shop):
    other = Twins(cluster.url, "other")
    before = shop.rows("SELECT current_setting('TimeZone'), current_schema()")
    other.run("SET TIME ZONE 'Asia/Kathmandu'")
    assert other.rows("SELECT current_setting('TimeZone')") == [("Asia/Kathmandu",)]
    assert shop.rows("SELECT current_setting('TimeZone'), current_schema()") == before
    other.run("RESET TimeZone")
    assert other.rows("SELECT current_setting('TimeZone')") == [before[0][:1]]
    other.close()


def test_a_query_over_a_table_knows_its_own_text(shop):
    sql = "SELECT DISTINCT current_query() FROM sale"
    assert shop.rows(sql) == [(sql,)]


def test_a_script_runs_in_order_and_gives_its_last_result(twins):
    script = "CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (2); SELECT sum(a) FROM t; -- end"
    assert twins.rows(script) == [(3,)]


@pytest.mark.parametrize(
    "sql", ["SHOW TABLES", "DESCRIBE sale", "DESCRIBE busy", "PRAGMA table_info('refund')"]
)
def test_the_catalog_reads_as_duckdbs(shop, sql):
    shop.check(sql)


def test_a_transaction_sees_the_database_as_of_its_first_statement(cluster, twins):
    twins.run("CREATE TABLE t (a INT)", "BEGIN")
    with wattdb.connect(cluster.url) as other, other.cursor() as cursor:
        cursor.execute(f"INSERT INTO {twins.schema}.t VALUES (1)")
        assert twins.rows("FROM t") == [(1,)]
        cursor.execute(f"INSERT INTO {twins.schema}.t VALUES (2)")
    assert twins.rows("FROM t") == [(1,)]
    twins.run("COMMIT")


@pytest.mark.parametrize(
    "sql",
    [
        """SELECT table_name, count(*) FROM information_schema.tables, store
        WHERE table_schema = current_schema() AND table_catalog = current_database()
        GROUP BY ALL""",
        """SELECT * FROM (SELECT id, current_schema, upper(current_schema()),
            current_schemas(false), in_search_path(current_catalog, current_schema())
            FROM store, duckdb_schemas() WHERE schema_name = 'shop')
        WHERE current_schema = 'shop'""",
        """SELECT current_schema FROM (SELECT town AS current_schema FROM store), duckdb_schemas()
        WHERE schema_name = current_schema()""",
    ],
)
def test_a_join_with_the_catalog_knows_the_session(shop, sql):
    shop.check(sql)
