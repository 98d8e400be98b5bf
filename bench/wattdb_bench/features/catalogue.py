"""The features. Each leaves the loaded tables as they were, and changes only tables of its own."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.parquet

from wattdb_bench.features.data import Data
from wattdb_bench.features.engines import Engine, drop_tables
from wattdb_common.quoting import quote_text

Work = Callable[[Engine, Data], pa.Table | None]

_CLIENTS = 8
_STATEMENTS = 100
_COPY = "CREATE TABLE t AS FROM trips"
_KEYED = """CREATE TABLE t (id BIGINT PRIMARY KEY, km DOUBLE, note VARCHAR);
    INSERT INTO t SELECT id, km, note FROM trips"""
_CENSUS = "SELECT count(*) AS n, sum(id) AS ids, sum(km) AS km, count(note) AS notes FROM t"
_SMALL = "SELECT district, count(*) AS n FROM stations WHERE id < {} GROUP BY ALL"
_BY_KIND = "SELECT kind, count(*) AS n, sum(fare) AS fares FROM trips GROUP BY kind"


@dataclass(frozen=True)
class Feature:
    name: str
    work: Work
    """What is timed. It returns its answer, unless `check` finds one afterwards."""
    prepare: Work | None = None
    check: Work | None = None
    sql: str = "SELECT 1"
    """The query whose ORDER BY the answer must follow."""


def _run(sql: str) -> Work:
    return lambda engine, _: engine.client.execute(sql)


def _ask(sql: str) -> Work:
    return lambda engine, _: engine.client.fetch(sql)


def _query(name: str, sql: str) -> Feature:
    return Feature(name, _ask(sql), sql=sql)


def _change(name: str, work: Work | str, prepare: str = _COPY) -> Feature:
    timed = _run(work) if isinstance(work, str) else work
    return Feature(name, timed, _run(prepare) if prepare else None, _ask(_CENSUS))


def _load(name: str, file: str) -> Feature:
    return _change(f"load {name}", lambda engine, data: engine.load("t", data.file(file)), "")


def _export(name: str, file: str) -> Feature:
    def written(_: Engine, data: Data) -> pa.Table:
        with duckdb.connect() as reader:
            reader.sql(f"FROM {quote_text(str(data.file(file)))}").create_view("t")
            return reader.sql(_CENSUS).to_arrow_table()

    def export(engine: Engine, data: Data) -> None:
        engine.command("FROM trips", data.file(file))

    return Feature(f"export {name}, command line", export, check=written)


def _keys(data: Data, count: int) -> range:
    return range(0, data.rows, max(1, data.rows // count))[:count]


def _one_by_one(sql: str, engine: Engine, data: Data) -> None:
    for key in _keys(data, _STATEMENTS):
        for statement in sql.format(key=key).split(";"):
            engine.client.execute(statement)


def _look_up(sql: str, engine: Engine, data: Data) -> pa.Table:
    keys = _keys(data, _STATEMENTS)
    return pa.concat_tables(engine.client.fetch(sql.format(key=key)) for key in keys)


def _many(sql: str, engine: Engine, data: Data) -> None:
    engine.execute_many(sql, [(key / 8, key) for key in _keys(data, data.rows // 500)])


def _append(engine: Engine, data: Data) -> None:
    engine.client.append("t", pyarrow.parquet.read_table(data.tables["trips"]))


def _insert_values(engine: Engine, data: Data) -> None:
    rows = ", ".join(f"({-key - 1}, {key / 8}, 'typed')" for key in _keys(data, data.rows // 200))
    engine.client.execute(f"INSERT INTO t (id, km, note) VALUES {rows}")


def _small_queries(engine: Engine, _: Data) -> pa.Table:
    return pa.concat_tables(engine.client.fetch(_SMALL.format(n)) for n in range(_STATEMENTS))


def _many_clients(engine: Engine, _: Data) -> pa.Table:
    def ask(first: int) -> pa.Table:
        with engine.connect() as client:
            numbers = range(first, first + _STATEMENTS // 2)
            return pa.concat_tables(client.fetch(_SMALL.format(n)) for n in numbers)

    with ThreadPoolExecutor(_CLIENTS) as pool:
        return pa.concat_tables(pool.map(ask, range(_CLIENTS)))


def _create_tables(engine: Engine, data: Data) -> None:
    tables = (f"CREATE TABLE t{n} (id INT, name VARCHAR)" for n in range(data.rows // 2000))
    engine.client.execute(f"BEGIN; {'; '.join(tables)}; COMMIT")


def _back_up(engine: Engine, data: Data) -> None:
    shutil.rmtree(data.file(engine.name), ignore_errors=True)
    engine.back_up(data.file(engine.name))


def _back_up_and_drop(engine: Engine, data: Data) -> None:
    _back_up(engine, data)
    drop_tables(engine)


_SQL = {
    "filter": "SELECT count(*) AS n FROM trips WHERE km > 30 AND note LIKE '%ab%'",
    "fetch a whole table": "FROM trips",
    "aggregate, few groups": _BY_KIND,
    "aggregate, many groups": """SELECT max(n) AS most, sum(fares) AS fares FROM (
        SELECT count(*) AS n, sum(fare) AS fares FROM trips GROUP BY rider_id, kind)""",
    "aggregate, distinct": """SELECT kind, count(DISTINCT rider_id) AS riders,
        count(DISTINCT note) AS notes FROM trips GROUP BY kind""",
    "aggregate, median and mode": """SELECT station_id, median(km) AS km, mode(kind = 'staff') AS m,
        quantile_disc(fare, 0.9) AS fare FROM trips GROUP BY station_id HAVING count(*) > 100""",
    "aggregate, ordered list": """SELECT sum(hash(ids) % 1000) AS n FROM (
        SELECT list(id ORDER BY started, id) AS ids FROM trips GROUP BY rider_id)""",
    "aggregate, cube": """SELECT kind, station_id, month(started) AS month, sum(fare) AS fares
        FROM trips GROUP BY CUBE (kind, station_id, month)""",
    "aggregate, skewed key": """SELECT max(n) AS most FROM (
        SELECT count(DISTINCT rider_id) AS n FROM trips GROUP BY bike_id)""",
    "pivot": "PIVOT trips ON kind USING sum(fare) GROUP BY station_id",
    "distinct": "SELECT count(*) AS n FROM (SELECT DISTINCT rider_id, station_id FROM trips)",
    "join, small table": """SELECT district, sum(fare) AS fares
        FROM trips JOIN stations s ON s.id = station_id GROUP BY district""",
    "join, two large tables": """SELECT age, sum(fare) AS fares, max(name) AS name
        FROM trips JOIN riders r ON r.id = rider_id GROUP BY age""",
    "join, with itself": """SELECT count(*) AS n, sum(a.fare - b.fare) AS more
        FROM trips a JOIN trips b ON a.rider_id = b.rider_id AND a.started < b.started""",
    "join, full outer": """SELECT count(name) AS names, count(kind) AS kinds
        FROM trips FULL JOIN riders r ON r.id = rider_id""",
    "join, anti": """SELECT count(*) AS n FROM trips
        WHERE NOT EXISTS (FROM riders r WHERE r.id = rider_id AND age > 30)""",
    "join, skewed key": """SELECT age, count(*) AS n
        FROM trips JOIN riders r ON r.id = bike_id GROUP BY age""",
    "join, range": """SELECT count(*) AS n FROM trips JOIN stations s
        ON rider_id BETWEEN s.id * 100 AND s.id * 100 + 150""",
    "join, as of": """SELECT sum(age) AS ages
        FROM trips ASOF JOIN riders ON started >= joined""",
    "correlated subquery": """SELECT count(*) AS n FROM trips t
        WHERE fare = (SELECT max(fare) FROM trips WHERE rider_id = t.rider_id)""",
    "set operation": """SELECT count(*) AS n FROM (SELECT rider_id, station_id FROM trips
        EXCEPT SELECT bike_id, station_id FROM trips)""",
    "recursive query": """WITH RECURSIVE chain(id, hops) AS (
        SELECT id, 0 FROM trips WHERE station_id < 50 UNION ALL
        SELECT rider_id, hops + 1 FROM chain JOIN trips USING (id) WHERE hops < 5)
        SELECT hops, sum(id) AS ids FROM chain GROUP BY hops""",
    "window, partitioned": """SELECT sum(n * fare) AS total FROM (SELECT fare,
        row_number() OVER (PARTITION BY rider_id ORDER BY started, id) AS n FROM trips)""",
    "window, moving": """SELECT max(recent) AS most FROM (
        SELECT sum(fare) OVER (ORDER BY started, id ROWS 100 PRECEDING) AS recent FROM trips)""",
    "sort, top rows": "SELECT id, note, fare FROM trips ORDER BY fare DESC, id LIMIT 100",
    "sort, all rows": "SELECT id, started, fare FROM trips ORDER BY started, id",
    "regular expression": """SELECT regexp_extract(note, '([a-f])[0-9]+([a-f])$', 2) AS letter,
        count(*) AS n FROM trips GROUP BY letter""",
    "wide rows, fetch": "FROM wide",
    "wide rows, aggregate": "SELECT sum(COLUMNS(*)) FROM wide GROUP BY id % 100",
    "long strings, fetch": "FROM texts",
    "long strings, search": "SELECT count(*) AS n FROM texts WHERE upper(body) LIKE '%ABCD%'",
    "nested types": """SELECT stop, place.tags[1] AS tag, sum(facts['gear']) AS gears,
        sum((battery ->> 'level')::INT) AS levels FROM (SELECT *, unnest(stops) AS stop FROM nested)
        GROUP BY ALL""",
}

FEATURES = [
    _load("Parquet", "trips.parquet"),
    _load("CSV", "trips.csv"),
    _load("CSV, gzip", "trips.csv.gz"),
    _load("JSON Lines", "trips.jsonl"),
    _export("Parquet", "out.parquet"),
    _export("CSV", "out.csv"),
    _export("JSON Lines", "out.jsonl"),
    _change("append from Arrow", _append, f"{_COPY} LIMIT 0"),
    _change("create table as", _COPY, ""),
    _change("insert from select", "INSERT INTO t FROM trips WHERE km < 20"),
    _change("insert with a primary key", _KEYED, ""),
    _change("insert a long VALUES list", _insert_values),
    _change("insert, executemany", partial(_many, "INSERT INTO t (km, id) VALUES (?, ?)")),
    _change("100 single inserts", partial(_one_by_one, "INSERT INTO t (id) VALUES ({key})")),
    _change(
        "100 single inserts with a key",
        partial(_one_by_one, "INSERT INTO t (id) VALUES (-1 - {key})"),
        _KEYED,
    ),
    _change(
        "upsert",
        "INSERT OR REPLACE INTO t SELECT id * 2, km + 1, note FROM trips WHERE km < 4",
        _KEYED,
    ),
    _change("update every row", "UPDATE t SET km = km + 1"),
    _change("update a tenth", "UPDATE t SET km = 0, note = upper(note) WHERE station_id < 100"),
    _change("update from a join", "UPDATE t SET km = age FROM riders r WHERE r.id = rider_id"),
    _change("update, executemany", partial(_many, "UPDATE t SET km = ? WHERE id = ?"), _KEYED),
    _change("delete half", "DELETE FROM t WHERE km < 20"),
    _change(
        "merge",
        """MERGE INTO t USING (SELECT id * 11 AS id, age FROM riders) r USING (id)
        WHEN MATCHED AND age < 30 THEN DELETE WHEN MATCHED THEN UPDATE SET km = age
        WHEN NOT MATCHED THEN INSERT (id, km) VALUES (r.id, age)""",
    ),
    _change(
        "100 transactions",
        partial(
            _one_by_one,
            "BEGIN; UPDATE t SET km = km - 1 WHERE id = {key};"
            "UPDATE t SET km = km + 1 WHERE id = {key} + 1; COMMIT",
        ),
        _KEYED,
    ),
    _change("add a column", "ALTER TABLE t ADD COLUMN rating INT DEFAULT 3"),
    _change("change a column's type", "ALTER TABLE t ALTER station_id TYPE BIGINT"),
    _change("create a unique index", "CREATE UNIQUE INDEX by_id ON t (id)"),
    Feature("100 look-ups by key", partial(_look_up, "FROM t WHERE id = {key}"), _run(_KEYED)),
    *(_query(name, sql) for name, sql in _SQL.items()),
    Feature("100 small queries", _small_queries),
    Feature("100 small queries, many tables", _small_queries, _create_tables),
    Feature(f"{_CLIENTS * _STATEMENTS // 2} small queries, {_CLIENTS} clients", _many_clients),
    Feature("create many tables", _create_tables, check=_ask("SHOW TABLES")),
    Feature("aggregate, command line", lambda engine, _: engine.command(_BY_KIND)),
    Feature("aggregate, dashboard", lambda engine, _: engine.sql_box(_BY_KIND)),
    Feature("first rows of a table, dashboard", lambda engine, _: engine.sql_box("FROM trips")),
    Feature("backup", _back_up),
    Feature(
        "restore",
        lambda engine, data: engine.restore(data.file(engine.name)),
        _back_up_and_drop,
        _ask(_BY_KIND),
    ),
    Feature("stop, start and first answer", lambda engine, _: engine.restart(_BY_KIND)),
]
