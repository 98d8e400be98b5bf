"""What a user of the stock ADBC driver, pandas or Polars can count on."""

import datetime
import decimal
import os
import subprocess
import sys
import threading
import uuid
from functools import partial

import adbc_driver_flightsql.dbapi
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from adbc_driver_manager import AdbcStatusCode, Error

import wattdb
from tests.cluster.processes import eventually
from wattdb.connection import plain_errors
from wattdb.urls import parse_url
from wattdb_common import errors
from wattdb_master.connections import limits

ENDLESS = "SELECT sum(hash(range)) AS {} FROM range(1000000000000)"


def rows(connection, sql, parameters=None):
    with connection.cursor() as cursor:
        return cursor.execute(sql, parameters).fetchall()


def is_running(connection, marker):
    found = rows(
        connection,
        f"""SELECT state FROM sys.queries
        WHERE contains(sql, '{marker}') AND NOT contains(sql, 'sys.queries')""",
    )
    return any(state in ("queued", "running") for (state,) in found)


def stock_connection(url, **options):
    endpoint = parse_url(url)
    address, token = endpoint.address, endpoint.token
    header = {"adbc.flight.sql.authorization_header": f"Bearer {token}"}
    return adbc_driver_flightsql.dbapi.connect(f"grpc://{address}", options or header)


def test_values_arrive_as_duckdb_gives_them(cursor):
    query = """SELECT range AS n, range::VARCHAR || 'é' AS text, [range, NULL] AS list,
        {'a': range / 2} AS struct, ['x', 'y'][range % 2 + 1]::ENUM('x', 'y') AS choice,
        DATE '2024-01-01' + (range % 9)::INT AS day, (range / 8)::DECIMAL(18, 3) AS price
    FROM range(300000) ORDER BY n"""
    assert cursor.execute(query).fetch_arrow_table() == duckdb.sql(query).to_arrow_table()


def test_parameters_keep_their_values(cursor):
    values = [1, None, "it's", 2.5, b"\0", datetime.date(2024, 2, 29), decimal.Decimal("1.10")]
    assert cursor.execute("SELECT ?, ?, ?, ?, ?, ?, ?", values).fetchall() == [tuple(values)]
    assert cursor.execute("SELECT ?, ?, ?, ?, ?, ?, ?", values[::-1]).fetchone()[6] == 1


def test_changes_take_effect_and_are_counted_without_a_fetch(connection, cursor):
    cursor.execute("CREATE TABLE t (a INT, b TEXT)")
    cursor.executemany("INSERT INTO t VALUES (?, ?)", [(1, "x"), (2, None), (3, "z")])
    assert cursor.rowcount == 3
    assert cursor.execute("UPDATE t SET b = ? WHERE a > 1", ["y"]).rowcount == 2
    assert rows(connection, "FROM t ORDER BY a") == [(1, "x"), (2, "y"), (3, "y")]
    cursor.executescript("DELETE FROM t WHERE a = 1; DELETE FROM t WHERE a = 2")
    assert rows(connection, "SELECT a FROM t") == [(3,)]


def test_one_cursor_runs_a_statement_with_and_without_parameters(cursor):
    for _ in range(2):
        with pytest.raises(wattdb.ProgrammingError, match="parameter"):
            cursor.execute("SELECT ?")
        assert cursor.execute("SELECT ?", [1]).fetchall() == [(1,)]
    assert cursor.execute("SELECT 2").fetchall() == [(2,)]
    assert (wattdb.apilevel, wattdb.paramstyle) == ("2.0", "qmark")


def test_a_frame_fills_parameters_by_position(connection, cursor):
    cursor.execute("CREATE TABLE t (a INT, b TEXT)")
    cursor.executemany("INSERT INTO t VALUES (?, ?)", pa.table({"b": [1, 2], "a": ["x", None]}))
    assert rows(connection, "SELECT b FROM t WHERE a = ?", pa.table({"key": [1]})) == [("x",)]


@pytest.mark.parametrize(
    ("sql", "status", "error_type", "cause"),
    [
        ("SELEC 1", AdbcStatusCode.INVALID_ARGUMENT, errors.InvalidError, "SELEC"),
        ("FROM nowhere", AdbcStatusCode.NOT_FOUND, errors.NotFoundError, "nowhere"),
        ("CREATE SCHEMA main", None, errors.WattError, "main"),
        ("FROM read_csv('x.csv')", AdbcStatusCode.UNAUTHORIZED, errors.ForbiddenError, "read_csv"),
        (
            "SELECT if(range < 500000, 1, error('late')) FROM range(500001)",
            AdbcStatusCode.INVALID_ARGUMENT,
            errors.InvalidError,
            "late",
        ),
        ("SELECT 1 --" + "x" * limits.STATEMENT_BYTES_MAX, None, errors.LimitError, "size"),
    ],
    ids=["syntax", "missing", "taken", "forbidden", "mid-result", "huge"],
)
def test_an_error_is_one_line_with_a_status(cursor, sql, status, error_type, cause):
    with pytest.raises(Error) as raised:
        cursor.execute(sql).fetch_arrow_table()
    assert status in (None, raised.value.status_code)
    with pytest.raises(error_type, match=cause) as plain, plain_errors():
        raise raised.value
    assert len(str(plain.value).splitlines()) == 1
    assert "FlightSQL" not in str(plain.value)
    last = "SELECT sql, state FROM sys.queries WHERE sql = ? ORDER BY id DESC LIMIT 1"
    if error_type is not errors.LimitError:
        assert cursor.execute(last, [sql]).fetchall() == [(sql, "failed")]


def test_a_wrong_token_or_url_is_refused_at_once(url):
    with pytest.raises(Error, match="token is wrong"):
        wattdb.connect(url + "x")
    with pytest.raises(errors.InvalidError, match="grpc://HOST:PORT"):
        wattdb.connect(url.partition("?")[0])


def test_connect_finds_the_cluster_and_importing_it_loads_no_driver(url):
    script = (
        "import sys, wattdb; assert 'pyarrow' not in sys.modules\n"
        "with wattdb.connect() as c, c.execute('SELECT 7') as k: print(k.fetchall())"
    )
    environment = os.environ | {"WATTDB_URL": url}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"[(7,)]\n"


def test_settings_stay_with_their_connection(url):
    zone = "SELECT current_setting('TimeZone')"
    password = {"username": "anyone", "password": parse_url(url).token}
    with stock_connection(url) as one, stock_connection(url, **password) as other:
        rows(one, "SET TimeZone = 'Asia/Tokyo'")
        rows(other, "SET TimeZone = 'Africa/Lagos'")
        assert (rows(one, zone), rows(other, zone)) == ([("Asia/Tokyo",)], [("Africa/Lagos",)])
        with one.adbc_clone() as clone:
            assert rows(clone, zone)[0][0] not in ("Asia/Tokyo", "Africa/Lagos")


def test_settings_are_session_options_too(connection):
    prefix = "adbc.flight.sql.session.option."
    options = connection.adbc_connection
    options.set_options(**{f"{prefix}timezone": "Asia/Tokyo", f"{prefix}latency_target": "2min"})
    assert rows(connection, "SELECT current_setting('TimeZone')") == [("Asia/Tokyo",)]
    assert options.get_option(f"{prefix}latency_target") == "120s"
    for name, value, fault in (("threads", "9", "name"), ("placement", "moon", "value")):
        with pytest.raises(Error, match=f"invalid {fault}"):
            options.set_options(**{prefix + name: value})


@pytest.mark.parametrize("connect", [stock_connection, partial(wattdb.connect, autocommit=False)])
def test_transactions_through_commit_and_rollback(url, schema, connection, connect):
    rows(connection, "CREATE TABLE t (a INT)")
    with connect(url) as writer, writer.cursor() as cursor:
        cursor.execute(f"INSERT INTO {schema}.t VALUES (1)")
        writer.rollback()
        cursor.adbc_ingest("t", pa.table({"a": [2]}), "append", db_schema_name=schema)
        assert rows(connection, "FROM t") == []
        writer.commit()
        cursor.execute(f"INSERT INTO {schema}.t VALUES (3)")
    assert rows(connection, "FROM t") == [(2,)]


def test_after_a_failed_commit_the_connection_can_try_again(url, schema, connection):
    rows(connection, "CREATE TABLE t (a INT PRIMARY KEY)")
    with wattdb.connect(url, autocommit=False) as writer:
        rows(writer, f"INSERT INTO {schema}.t VALUES (1)")
        rows(connection, "INSERT INTO t VALUES (1)")
        with pytest.raises(Error):
            writer.commit()
        rows(writer, f"INSERT INTO {schema}.t VALUES (2)")
        writer.rollback()
        rows(connection, "INSERT INTO t VALUES (3)")
        rows(writer, f"INSERT INTO {schema}.t SELECT max(a) + 1 FROM {schema}.t")
        writer.commit()
    assert rows(connection, "FROM t ORDER BY a") == [(1,), (3,), (4,)]


def test_ingest_modes(connection, cursor):
    data = pa.table({"a": [1, 2], "b": pa.array(["x", "y"]).dictionary_encode()})
    with pytest.raises(errors.NotFoundError), plain_errors():
        cursor.adbc_ingest("t", data, "append")
    assert cursor.adbc_ingest("t", data, "create") == 2
    with pytest.raises(errors.AlreadyExistsError), plain_errors():
        cursor.adbc_ingest("t", data, "create")
    cursor.adbc_ingest("t", data.select(["b", "a"]).slice(1), "create_append")
    assert rows(connection, "FROM t ORDER BY a") == [(1, "x"), (2, "y"), (2, "y")]
    cursor.adbc_ingest("t", pa.table({"c": [0.5]}), "replace")
    assert rows(connection, "FROM t") == [(0.5,)]


def test_an_upload_that_is_cut_short_adds_nothing(connection):
    batch = pa.record_batch({"a": [1]})

    def failing():
        yield batch
        raise OSError

    rows(connection, "CREATE TABLE t (a BIGINT)")
    # Repeated, because a cancelled stream can look complete for a moment.
    for _ in range(20):
        with pytest.raises(Error), connection.cursor() as cursor:
            cursor.adbc_ingest(
                "t", pa.RecordBatchReader.from_batches(batch.schema, failing()), "append"
            )
    assert rows(connection, "FROM t") == []


def test_text_that_is_not_utf8_is_refused(cursor):
    broken = pa.array([b"\xff"]).view(pa.string())
    with pytest.raises(errors.InvalidError, match="not valid Arrow"), plain_errors():
        cursor.adbc_ingest("t", pa.table({"a": broken}))


@pytest.mark.parametrize("form", ["{}", "CREATE TABLE t AS {}"])
def test_cancel_stops_the_statement(url, connection, cursor, form):
    marker = "m" + uuid.uuid4().hex

    def cancel():
        with wattdb.connect(url) as watcher:
            eventually(lambda: is_running(watcher, marker))
        cursor.adbc_cancel()

    threading.Thread(target=cancel).start()
    with pytest.raises(errors.CancelledError), plain_errors():
        cursor.execute(form.format(ENDLESS.format(marker))).fetchall()
    eventually(lambda: not is_running(connection, marker))
    assert rows(connection, "SHOW TABLES") == []


def test_the_work_of_a_vanished_client_stops(url, connection):
    marker = "m" + uuid.uuid4().hex
    script = (
        f"import wattdb; wattdb.connect({url!r}).execute({ENDLESS.format(marker)!r}).fetchall()"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as client:
        try:
            eventually(lambda: is_running(connection, marker))
        finally:
            client.kill()
    eventually(lambda: not is_running(connection, marker))


def test_a_half_read_result_waits_and_does_not_block_its_connection(connection, cursor):
    marker = "m" + uuid.uuid4().hex
    reader = cursor.execute(
        f"SELECT range AS {marker} FROM range(1000000000000)"
    ).fetch_record_batch()
    assert reader.read_next_batch()[0][0].as_py() == 0
    assert is_running(connection, marker)
    cursor.close()
    eventually(lambda: not is_running(connection, marker))


def test_the_catalog_is_listed(connection, cursor, schema):
    cursor.execute("CREATE TABLE t (a INT NOT NULL, b DECIMAL(9, 2)); CREATE VIEW v AS FROM t")
    (catalog,) = connection.adbc_get_objects(db_schema_filter=schema).read_all().to_pylist()
    tables = catalog["catalog_db_schemas"][0]["db_schema_tables"]
    assert [(t["table_name"], t["table_type"], len(t["table_columns"])) for t in tables] == [
        ("t", "TABLE", 2),
        ("v", "VIEW", 2),
    ]
    columns = pa.schema([pa.field("a", pa.int32(), nullable=False), ("b", pa.decimal128(9, 2))])
    assert connection.adbc_get_table_schema("t", db_schema_filter=schema) == columns
    assert cursor.adbc_execute_schema("SELECT b FROM v").types == [pa.decimal128(9, 2)]
    assert connection.adbc_get_info()["vendor_name"] == "WattDB"
    assert (connection.adbc_current_catalog, connection.adbc_current_db_schema) == (
        "wattdb",
        schema,
    )


def test_tables_are_shown_described_and_summarized(connection, cursor):
    oracle = duckdb.connect()
    for each in (cursor, oracle):
        each.execute("CREATE TABLE t (a INT PRIMARY KEY, b TEXT DEFAULT 'x')")
        each.execute("INSERT INTO t (a) FROM range(5)")
    for sql in ("SHOW TABLES", "DESCRIBE t", "DESCRIBE SELECT a + 0.5 FROM t", "SUMMARIZE t"):
        assert rows(connection, sql) == oracle.execute(sql).fetchall()


def test_pandas_writes_and_reads(connection, schema):
    frame = pd.DataFrame(
        {"n": [1, 2], "text": ["a", None], "at": pd.to_datetime(["2024-01-01 10:00", None])}
    )
    frame.to_sql("frame", connection, schema=schema, index=False)
    frame.to_sql("frame", connection, schema=schema, index=False, if_exists="replace")
    pd.testing.assert_frame_equal(pd.read_sql("FROM frame ORDER BY n", connection), frame)
    frame.to_sql("frame", connection, schema=schema, index=False, if_exists="append")
    assert len(pd.read_sql_table("frame", connection, schema=schema)) == 4
    assert list(pd.read_sql("SHOW TABLES", connection)["name"]) == ["frame"]


@pytest.mark.parametrize("autocommit", [True, False])
def test_polars_writes_and_reads(url, schema, autocommit):
    with wattdb.connect(url, autocommit=autocommit) as connection:
        connection.adbc_current_db_schema = schema
        check_polars(connection)


def check_polars(connection):
    frame = pl.DataFrame({"n": [1, 2], "text": ["a", None], "list": [[1.5], []]})
    frame = frame.cast({"n": pl.Int16})
    assert frame.write_database("frame", connection) == 2
    frame.write_database("frame", connection, if_table_exists="replace")
    assert pl.read_database("FROM frame ORDER BY n", connection).equals(frame)
    assert pl.read_database("FROM frame", connection).schema == frame.schema
    frame.write_database("frame", connection, if_table_exists="append")
    assert pl.read_database("FROM frame", connection).height == 4
    assert pl.read_database("SHOW TABLES", connection).rows() == [("frame",)]
