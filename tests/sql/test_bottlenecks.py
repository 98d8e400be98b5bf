"""EXPLAIN ANALYZE names what held a query up. Each is provoked by a wide margin."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import wattdb
from tests.cluster.processes import eventually
from tests.sql.oracle import Twins
from wattdb.local import LocalCluster

TABLES = """
    CREATE TABLE t WITH (shard_by = 'id') AS
        SELECT i AS id, md5(i::VARCHAR) AS body FROM range(1500000) t(i);
    CREATE TABLE lopsided WITH (shard_by = 'id') AS
        SELECT (i < 1000)::INTEGER * i AS id, i::VARCHAR AS body FROM range(500000) t(i)
"""


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """Its nodes have little memory, and take three seconds to wake."""
    directory = tmp_path_factory.mktemp("slow")
    options = {"threads": 1, "copies": 1, "node_memory_bytes": 300_000_000, "profile": "atom"}
    with LocalCluster(directory, storage=2, processing=0, policy="static", **options) as running:
        yield running


@pytest.fixture(scope="module")
def twins(slow):
    made = Twins(slow.url, "bottlenecks")
    made.cursor.execute(TABLES)
    yield made
    made.close()


def bottleneck(twins, sql):
    ((_, text),) = twins.rows(f"EXPLAIN ANALYZE {sql}")
    return text.splitlines()[-1].removeprefix("Bottleneck: ").split(".")[0]


def test_a_cold_buffer_and_then_cpu(twins):
    twins.cursor.execute("CREATE TABLE unread AS FROM t")
    hit_ratio = "SELECT buffer_hit_ratio < 0.9 FROM sys.nodes WHERE name = 'storage-1'"
    assert bottleneck(twins, "SELECT max(md5(body)) FROM unread") == "disk"
    eventually(lambda: twins.rows(hit_ratio) == [(True,)])
    assert bottleneck(twins, "SELECT max(md5(body)) FROM unread") == "CPU"


def test_the_queue(slow, twins):
    """The hog is expected to fill the nodes' memory, which it keeps even if it gets no CPU."""
    pairs = f"SELECT a.id, b.id FROM t a, t b WHERE hash(a.id, b.id) % {10**18} = 0 ORDER BY ALL"

    def hog():
        with wattdb.connect(slow.url) as connection, connection.cursor() as cursor:
            cursor.execute("USE bottlenecks; SET statement_timeout = '6s'")
            with pytest.raises(Exception, match="timeout"):
                cursor.execute(pairs).fetchall()

    with ThreadPoolExecutor() as threads:
        hogs = [threads.submit(hog) for _ in range(2)]
        eventually(lambda: twins.rows("FROM sys.queries WHERE state = 'queued'"))
        assert bottleneck(twins, "SELECT count(DISTINCT id) FROM t") == "the queue"
    for each in hogs:
        each.result()


def test_skew(twins):
    assert bottleneck(twins, "SELECT max(md5(md5(body))) FROM lopsided") == "skew"


def test_memory(twins):
    assert bottleneck(twins, "SELECT id, repeat(body, 5) AS wide FROM t ORDER BY wide") == "memory"


def test_a_wake(slow, twins):
    for name in ("storage-1", "storage-2"):
        slow.admin.pin(name, "asleep")
    assert bottleneck(twins, "SELECT count(*) FROM lopsided") == "a wake"
    for name in ("storage-1", "storage-2"):
        slow.admin.pin(name, "awake")
