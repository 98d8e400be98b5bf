"""No one machine holds the only copy of an acknowledged write."""

import shutil
import time

import duckdb
import pytest

from tests.cluster.processes import eventually
from tests.store.rig import Rig, digest, numbers
from wattdb_common.errors import UnavailableError

WRITES = [
    "CREATE TABLE t (id BIGINT PRIMARY KEY, tag VARCHAR)",
    f"INSERT INTO t {numbers(0, 5000)}",
    "INSERT INTO t VALUES (-1, 'one small row')",
    "DELETE FROM t WHERE id % 100 = 7",
    "UPDATE t SET tag = 'changed' WHERE id < 10",
    "ALTER TABLE t ADD COLUMN later INTEGER DEFAULT 4",
    "CREATE VIEW v AS SELECT id + later AS id, tag FROM t",
]


def test_any_directory_can_be_deleted_after_writes_while_a_node_slept(tmp_path):
    oracle = duckdb.connect()
    with Rig(tmp_path / "original") as rig:
        rig.only_awake("storage-2")
        for sql in WRITES:
            rig.sql(sql)
            oracle.execute(sql)
        assert rig.wakes_of("storage-1") == 0
        assert rig.files("master")
        assert not rig.files("storage-1")
    expected = oracle.sql(digest("v")).fetchall()[0]

    for lost in ("master", "storage-2"):
        directory = tmp_path / f"without-{lost}"
        (tmp_path / "original").rename(directory)
        shutil.copytree(directory, tmp_path / "original")
        shutil.rmtree(directory / lost)
        with Rig(directory) as rig:
            assert rig.one(digest("v")) == expected
            rig.sql("INSERT INTO t VALUES (-2, 'afterwards', 0)")
            rig.only_awake("storage-1", "storage-2")
            eventually(lambda rig=rig: rig.up_to_date() and not rig.files("master"))
            assert rig.files("storage-1")
            assert rig.files("storage-2")


def test_a_woken_node_serves_what_it_missed_and_the_spare_limit_wakes_one(tmp_path):
    with Rig(tmp_path, spare_bytes=500_000) as rig:
        rig.only_awake("storage-1")
        rig.sql(f"CREATE TABLE t AS {numbers(0, 1000)}")
        rig.sql("DELETE FROM t WHERE id < 10")
        assert rig.sql("SELECT node FROM sys.shards WHERE NOT up_to_date") == [("storage-2",)]
        expected = rig.one(digest("t"))

        rig.only_awake("storage-2")
        assert rig.one(digest("t")) == expected
        assert rig.wakes_of("storage-1") == 0
        eventually(lambda: not rig.files("master"))

        rig.sql(f"INSERT INTO t {numbers(1000, 100_000)}")
        assert rig.wakes_of("storage-1") == 1
        assert rig.up_to_date()
        assert not rig.files("master")


def test_a_damaged_copy_is_replaced_and_the_last_one_is_named(tmp_path):
    def damage(machine):
        for path in rig.files(machine):
            with path.open("r+b") as file:
                for offset in range(20_000, path.stat().st_size, 4096):
                    file.seek(offset)
                    file.write(b"rot")

    with Rig(tmp_path) as rig:
        rig.sql(f"CREATE TABLE t AS {numbers(0, 50_000)}")
        rig.sql(f"CREATE TABLE u AS {numbers(0, 60_000)}")
        expected = duckdb.sql(digest(f"({numbers(0, 50_000)})")).fetchall()[0]
        [good, _] = [path.read_bytes() for path in rig.files("storage-2")]
        rig.only_awake("storage-1")
        damage("storage-1")
        rig.files("storage-2")[1].unlink()

        assert rig.one(digest("t")) == expected
        with pytest.raises(UnavailableError, match="shard 0 of u"):
            rig.sql(digest("u"))
        eventually(lambda: [path.read_bytes() for path in rig.files("storage-1")] == [good])
        assert list((tmp_path / "storage-1").rglob("*.damaged"))


def test_the_copies_of_a_lost_node_are_rebuilt_elsewhere(tmp_path):
    with Rig(tmp_path, storage=3, rebuild_after_s=0.5) as rig:
        rig.sql(f"CREATE TABLE t WITH (shard_by = 'id', copies = 2) AS {numbers(0, 9000)}")
        rig.sql(f"CREATE TABLE single WITH (shard_by = 'id', copies = 1) AS {numbers(0, 9000)}")
        expected = rig.one(digest("t"))
        assert rig.rows_by_node("t")["storage-1"] == 9000

        rig.unplug("storage-1")
        assert rig.one(digest("t")) == expected
        eventually(lambda: set(rig.rows_by_node("t").values()) == {9000})
        rig.sql(f"INSERT INTO t {numbers(9000, 500)}")
        assert rig.one("SELECT count(*) FROM t") == 9500

        with pytest.raises(UnavailableError, match=r"would lose data.*shard 0 of single"):
            rig.cluster.admin.remove("storage-1")


def test_upkeep_lets_an_idle_cluster_sleep(tmp_path):
    def all_asleep():
        return rig.one("SELECT bool_and(state = 'asleep') FROM sys.nodes WHERE role = 'storage'")

    with Rig(tmp_path, policy="adaptive") as rig:
        eventually(all_asleep)
        rig.sql(f"CREATE TABLE t AS {numbers(0, 3000)}; DELETE FROM t WHERE id >= 1000")
        rig.sql("; ".join(f"INSERT INTO t VALUES ({-n}, 'small')" for n in range(1, 11)))
        eventually(all_asleep)
        events = rig.one("SELECT count(*) FROM sys.power_events")
        time.sleep(2)
        assert rig.one("SELECT count(*) FROM sys.power_events") == events
        assert rig.one("SELECT count(*) FROM t") == 1010
