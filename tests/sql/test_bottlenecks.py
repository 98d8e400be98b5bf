"""EXPLAIN ANALYZE names what held a query up. Each is provoked by a wide margin."""

import pytest

from tests.sql.oracle import Twins
from wattdb.local import LocalCluster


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
    made.cursor.execute(
        """CREATE TABLE t WITH (shard_by = 'id') AS
            SELECT i AS id, md5(i::VARCHAR) AS body FROM range(1500000) t(i);
        CREATE TABLE lopsided WITH (shard_by = 'id') AS
            SELECT (i < 1000)::INTEGER * i AS id, i::VARCHAR AS body FROM range(500000) t(i)"""
    )
    yield made
    made.close()


def bottleneck(twins, sql):
    ((_, text),) = twins.rows(f"EXPLAIN ANALYZE {sql}")
    return text.splitlines()[-1].removeprefix("Bottleneck: ").split(".")[0]


def test_a_cold_buffer_and_then_cpu(twins):
    sql = "SELECT max(md5(body)) FROM t"
    assert [bottleneck(twins, sql) for _ in range(2)] == ["disk", "CPU"]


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
