"""Storage nodes come and go, and tables grow."""

import pytest

from tests.cluster.processes import eventually
from tests.store.rig import Rig, digest, numbers, run
from wattdb_common.errors import WattError


def is_even(rows_by_node, nodes, total):
    shares = rows_by_node.values()
    return len(shares) == nodes and sum(shares) == total and min(shares) > 0.9 * total / nodes


def test_a_new_node_takes_its_share_and_a_leaving_one_hands_it_back(tmp_path):
    with Rig(tmp_path) as rig:
        rig.sql(f"CREATE TABLE spread WITH (shard_by = 'id', copies = 1) AS {numbers(0, 30_000)}")
        rig.sql(f"CREATE TABLE whole AS {numbers(0, 3000)}")
        rig.sql("DELETE FROM spread WHERE id = 17; INSERT INTO spread VALUES (17, 'again')")
        expected = rig.one(digest("spread"))

        rig.restart(storage=3)
        assert rig.one(digest("spread")) == expected
        eventually(lambda: rig.up_to_date() and is_even(rig.rows_by_node("spread"), 3, 30_000))
        assert rig.rows_by_node("whole")["storage-3"] == 3000
        assert rig.one("SELECT count(*) FROM spread JOIN whole USING (id)") == 3000

        with rig.connect() as writer:
            run(writer, f"BEGIN; INSERT INTO spread {numbers(30_000, 3000)}")
            rig.cluster.admin.remove("storage-1")
            assert rig.one(digest("spread")) == expected
            run(writer, "COMMIT")
        rig.cluster.admin.remove("storage-3")
        assert rig.rows_by_node("spread") == {"storage-2": 33_000}
        with pytest.raises(WattError, match="would lose data"):
            rig.cluster.admin.remove("storage-2")
        assert rig.one("SELECT count(*), count(DISTINCT id) FROM spread") == (33_000, 33_000)


def test_a_table_without_options_is_sharded_once_it_is_large(tmp_path):
    with Rig(tmp_path, copies=1) as rig:
        rig.sql(f"CREATE TABLE t AS {numbers(0, 1000)}")
        assert rig.rows_by_node("t") == {"storage-1": 1000, "storage-2": 1000}
        rig.sql("INSERT INTO t SELECT range, repeat('x', 400) FROM range(1000, 100_000)")
        eventually(lambda: is_even(rig.rows_by_node("t"), 2, 100_000))
        assert rig.one("SELECT count(*), count(DISTINCT id) FROM t") == (100_000, 100_000)
