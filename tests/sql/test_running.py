"""Queries that are stopped, that outgrow memory, or whose node dies under them."""

import os
import signal
import threading
import time
from pathlib import Path
from random import Random

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from adbc_driver_manager import Error

import wattdb
from tests.sql.oracle import Twins, assert_same
from wattdb.local import LocalCluster

SORTED_ROWS = int(os.environ.get("WATTDB_SORTED_ROWS", "4000000"))
CROWD_S = float(os.environ.get("WATTDB_CROWD_S", "4"))
CROWD = int(os.environ.get("WATTDB_CROWD", "12"))
ENDLESS = "SELECT count(*) FROM t a, t b WHERE hash(a.id, b.id) = 0"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Two full copies, on nodes with little memory."""
    directory = tmp_path_factory.mktemp("small")
    options = {"threads": 1, "node_memory_bytes": 512_000_000, "policy": "static"}
    with LocalCluster(directory, storage=2, processing=1, **options) as running:
        yield running


@pytest.fixture(scope="module")
def twins(small):
    made = Twins(small.url, "running")
    made.run("CREATE TABLE t AS SELECT i AS id, i % 1000 AS n FROM range(2000000) t(i)")
    copies = "SELECT count(DISTINCT node) = 2 AND bool_and(up_to_date) FROM sys.shards"
    eventually(lambda: made.rows(copies) == [(True,)])
    yield made
    made.close()


@pytest.fixture
def cursor(small, twins):
    with wattdb.connect(small.url) as connection, connection.cursor() as cursor:
        cursor.execute("USE running; SET result_cache = false")
        yield cursor


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def nodes(cluster):
    return [psutil.Process(pid) for pid in cluster.pids().values()]


def is_at_rest(cluster):
    def used_s():
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    processes = nodes(cluster)
    before = used_s()
    time.sleep(0.5)
    swap = [each for each in cluster.directory.glob("*/swap/**/*") if each.is_file()]
    return used_s() - before < 0.05 and not swap


def states(twins, sql):
    return [state for (state,) in twins.rows("SELECT state FROM sys.queries WHERE sql = ?", [sql])]


def test_a_timeout_stops_the_work_on_every_node(small, cursor):
    cursor.execute("SET statement_timeout = '300ms'")
    with pytest.raises(Error, match="timeout"):
        cursor.execute(ENDLESS).fetchall()
    eventually(lambda: is_at_rest(small))


def test_a_client_that_stops_reading_holds_up_only_its_own_query(small, twins, cursor):
    sql = "SELECT a.id, b.id FROM t a, t b"
    cursor.execute(sql)
    cursor.fetchmany(10)
    eventually(lambda: is_at_rest(small))
    assert states(twins, sql) == ["running"]
    twins.check("SELECT count(*) FROM t")
    cursor.execute("SELECT 1")
    eventually(lambda: states(twins, sql) == ["cancelled"])


def test_a_limit_ends_the_fragments_below_it(small, twins):
    assert len(twins.rows("SELECT a.id FROM t a, t b LIMIT 5")) == 5
    eventually(lambda: is_at_rest(small))


def test_a_recursion_reads_shipped_rows_once(twins, cursor):
    sql = """WITH RECURSIVE up(id, hops) AS (SELECT id, 0 FROM t WHERE n = 7 UNION ALL
        SELECT id // 2 + n, hops + 1 FROM up JOIN t USING (id) WHERE hops < 4)
        SELECT hops, sum(id) FROM up GROUP BY hops ORDER BY hops"""
    cursor.execute("SET placement = 'processing'")
    assert cursor.execute(sql).fetchall() == twins.duck.execute(sql).fetchall()
    used = "SELECT spilled_bytes, network_bytes > 10000000 FROM sys.queries WHERE sql = ?"
    assert twins.rows(used, [sql]) == [(0, True)]


def test_a_sort_larger_than_memory_goes_through_swap(small, cursor):
    cursor.execute(
        f"""CREATE TABLE wide AS SELECT hash(i) AS key, left(repeat(md5(i::VARCHAR), 2), 62) AS body
        FROM range({SORTED_ROWS}) t(i)"""
    )
    cursor.execute("SET placement = 'processing'")
    sql = "FROM wide ORDER BY key"
    rows, last = 0, 0
    for batch in cursor.execute(sql).fetch_record_batch():
        keys = batch["key"]
        assert last <= keys[0].as_py()
        assert pc.all(pc.less_equal(keys[:-1], keys[1:]), min_count=0).as_py()
        rows, last = rows + len(keys), keys[-1].as_py()
    assert rows == SORTED_ROWS
    cursor.execute("SELECT spilled_bytes, nodes FROM sys.queries WHERE sql = ?", [sql])
    ((spilled_bytes, used),) = cursor.fetchall()
    assert spilled_bytes > 0
    assert "processing-1" in used
    for name, pid in small.pids().items():
        status = Path(f"/proc/{pid}/status").read_text()
        peak_bytes = int(status.partition("VmHWM:")[2].split()[0]) * 1024
        print(f"{name} held {peak_bytes / 1e6:.0f} MB at most")
        assert peak_bytes < 640e6, name
    cursor.execute("DROP TABLE wide")
    eventually(lambda: is_at_rest(small))


def test_a_crowd_that_cancels_at_random_gets_right_answers(small, twins):
    queries = [
        "SELECT n FROM t WHERE id = 1234",
        "SELECT n % 7, count(*), avg(id) FROM t GROUP BY ALL",
        "SELECT count(*) FROM t a JOIN t b ON a.n = b.id WHERE a.id < 300000",
        "SELECT max(r) FROM (SELECT rank() OVER (PARTITION BY n ORDER BY id) r FROM t WHERE n < 9)",
        "SELECT id FROM t WHERE n = 3 ORDER BY id DESC",
    ]
    expected = {sql: twins.duck.sql(sql).to_arrow_table() for sql in queries}
    deadline, failures, answers = time.monotonic() + CROWD_S, [], []

    def client(random):
        with wattdb.connect(small.url) as connection, connection.cursor() as cursor:
            cursor.execute("USE running; SET result_cache = false")
            while time.monotonic() < deadline or not answers:
                cursor.execute(f"SET placement = '{random.choice(['auto', 'processing'])}'")
                sql, cancels = random.choice(queries), random.random() < 0.3
                timer = threading.Timer(random.random() / 2, cursor.adbc_cancel)
                try:
                    if cancels:
                        timer.start()
                    found = cursor.execute(sql).fetch_arrow_table()
                    assert_same(found, expected[sql], "DESC" in sql, sql)
                    answers.append(sql)
                except (Error, pa.ArrowException, OSError) as error:
                    if not (cancels and "cancel" in str(error).lower()):
                        failures.append(error)
                except AssertionError as error:
                    failures.append(error)
                if cancels:
                    timer.cancel()
                    timer.join()

    def holdings():
        return [(each.memory_info().rss // 10**6, each.num_threads()) for each in nodes(small)]

    before = holdings()
    crowd = [threading.Thread(target=client, args=[Random(seed)]) for seed in range(CROWD)]
    for thread in crowd:
        thread.start()
    for thread in crowd:
        thread.join()
    assert failures == []
    eventually(lambda: is_at_rest(small))
    unfinished = "SELECT count(*) FROM sys.queries WHERE state IN ('queued', 'waking', 'running')"
    eventually(lambda: twins.rows(unfinished) == [(1,)])
    print(f"{len(answers)} answers; MB and threads were {before}, and are {holdings()}")


@pytest.mark.parametrize(
    ("order", "filler"),
    [
        ("", "repeat('x', 40)"),
        ("ORDER BY n, id", "repeat('x', 40)"),
        ("", "sha256(md5((n // 2)::TEXT))"),
    ],
)
def test_a_result_goes_on_when_its_node_dies_and_repeats_no_row(
    small, twins, cursor, order, filler
):
    """The costly filler makes both nodes send rows to the master."""
    eventually(lambda: all(node["state"] == "awake" for node in small.admin.nodes()))
    sql = f"SELECT id // 2 AS id, n // 2 AS n, {filler} AS filler FROM t {order}"
    cursor.execute("SET placement = 'storage'")
    reader = cursor.execute(sql).fetch_record_batch()
    first = reader.read_next_batch()
    ((used,),) = twins.rows("SELECT nodes FROM sys.queries WHERE sql = ?", [sql.strip()])
    os.kill(small.pids()[used[0]], signal.SIGKILL)
    found = pa.Table.from_batches([first, *reader])
    expected = twins.duck.sql(sql).to_arrow_table()
    assert (found if order else found.sort_by("id")).equals(expected)
