"""Compaction and garbage collection, on one cluster."""

import random

import duckdb
import pytest

from tests.cluster.processes import eventually
from tests.store.rig import TYPED_VALUES, Rig, digest, numbers, run
from wattdb_common.errors import ConflictError


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("upkeep")) as rig:
        yield rig


@pytest.fixture
def rig(running):
    yield running
    running.sql("DROP TABLE IF EXISTS t")
    eventually(lambda: not running.files(""))


@pytest.fixture
def other(rig):
    with rig.connect() as connection:
        yield connection


def stored_rows(rig):
    return rig.rows_by_node("t")["storage-1"]


def test_small_writes_end_up_in_one_file(rig):
    rig.sql("CREATE TABLE t (id BIGINT, tag VARCHAR)")
    first = 0
    for count in [1] * 40 + [100] * 5:
        rig.sql(f"INSERT INTO t {numbers(first, count)}")
        first += count
    eventually(lambda: len(rig.files("storage-1")) == len(rig.files("storage-2")) == 1)
    assert rig.sql("FROM t ORDER BY id") == duckdb.sql(numbers(0, first)).fetchall()


def test_a_wider_integer_rewrites_nothing_and_is_compacted_with_older_rows(rig):
    rig.sql("CREATE TABLE t AS SELECT range::INT AS id FROM range(4000)")
    files = rig.files("storage-1")
    rig.sql("ALTER TABLE t ALTER id TYPE BIGINT")
    assert rig.files("storage-1") == files
    rig.sql("INSERT INTO t SELECT range + 5000000000 FROM range(4000)")
    rig.sql("DELETE FROM t WHERE id % 2 = 1")
    eventually(lambda: stored_rows(rig) == 4000)
    kept = [*range(0, 4000, 2), *range(5_000_000_000, 5_000_004_000, 2)]
    assert rig.sql("FROM t ORDER BY id") == [(each,) for each in kept]


def test_an_open_snapshot_keeps_its_files_until_it_ends(rig, other):
    rig.sql(f"CREATE TABLE t AS {numbers(0, 4000)}")
    [old] = rig.files("storage-1")
    run(other, "BEGIN")
    before = run(other, digest("t"))

    rig.sql("DELETE FROM t WHERE id >= 1000")
    eventually(lambda: stored_rows(rig) == 1000)
    rig.sql(f"CREATE TABLE garbage AS {numbers(0, 100)}; DROP TABLE garbage")
    eventually(lambda: len(rig.files("storage-1")) == 2)
    assert run(other, digest("t")) == before

    run(other, "COMMIT")
    eventually(lambda: not old.exists())


def test_compaction_neither_causes_conflicts_nor_hides_them(rig, other):
    rig.sql(f"CREATE TABLE t AS {numbers(0, 4000)}")
    with rig.connect() as third:
        run(other, "BEGIN; DELETE FROM t WHERE id = 5")
        run(third, "BEGIN; DELETE FROM t WHERE id = 3000")
        rig.sql("DELETE FROM t WHERE id >= 1000")
        eventually(lambda: stored_rows(rig) == 1000)
        run(other, "COMMIT")
        with pytest.raises(ConflictError, match="same row of t"):
            run(third, "COMMIT")
    assert rig.one("SELECT count(*), count(*) FILTER (id = 5) FROM t") == (999, 0)


def test_truncating_takes_the_rows_of_its_snapshot(rig, other):
    rig.sql(f"CREATE TABLE t AS {numbers(0, 4000)}; DELETE FROM t WHERE id >= 1000")
    run(other, "BEGIN; TRUNCATE t")
    eventually(lambda: stored_rows(rig) == 1000)
    run(other, "COMMIT")
    rig.sql("INSERT INTO t VALUES (1, 'before')")

    run(other, "BEGIN; TRUNCATE t")
    rig.sql("INSERT INTO t VALUES (2, 'meanwhile')")
    run(other, "COMMIT")
    assert rig.sql("FROM t") == [(2, "meanwhile")]

    run(other, "BEGIN; UPDATE t SET tag = 'too late'")
    rig.sql("TRUNCATE t")
    with pytest.raises(ConflictError):
        run(other, "COMMIT")
    assert rig.sql("FROM t") == []


def test_a_rollback_leaves_no_file(rig):
    rig.sql(f"BEGIN; CREATE TABLE t AS {numbers(0, 4000)}")
    assert rig.files("")
    rig.sql("ROLLBACK")
    eventually(lambda: not rig.files(""))


def test_an_index_is_in_the_segments_when_it_has_been_created(rig):
    rig.sql(f"CREATE TABLE t AS {numbers(0, 4000)}; CREATE INDEX by_tag ON t (tag)")
    for machine in ("storage-1", "storage-2"):
        with duckdb.connect(rig.files(machine)[-1], read_only=True) as segment:
            assert segment.sql("SELECT count(*) FROM duckdb_indexes()").fetchall() == [(1,)]
    assert rig.one("SELECT id FROM t WHERE tag = md5('77')") == 77
    rig.sql("DELETE FROM t WHERE id = 78; INSERT INTO t VALUES (-1, md5('78'))")
    found = rig.sql("SELECT id FROM t WHERE tag IN (md5('77'), md5('78'), 'none') AND id < 100")
    assert sorted(found) == [(-1,), (77,)]


@pytest.mark.parametrize("column", ["tag", "id", "added", "widened"])
def test_an_index_leaves_the_rows_and_their_deletions_as_they_were(rig, column):
    oracle = duckdb.connect()
    for sql in (
        f"CREATE TABLE t AS SELECT *, id::INT AS widened FROM ({numbers(0, 130_000)})",
        "DELETE FROM t WHERE id % 1000 = 7",
        "ALTER TABLE t ALTER widened TYPE BIGINT",
        "ALTER TABLE t ADD COLUMN added INT DEFAULT 3",
        f"CREATE INDEX first ON t ({column})",
        "DELETE FROM t WHERE id = 129999",
        "CREATE INDEX second ON t (id, tag)",
    ):
        rig.sql(sql)
        oracle.execute(sql)
    for sql in (
        "SELECT count(*), sum(hash(id, tag, widened, added)::HUGEINT) FROM t",
        "FROM t WHERE id IN (7, 8, 129998, 129999) ORDER BY id",
        "FROM t WHERE tag IN (md5('1007'), md5('1008'))",
    ):
        assert rig.sql(sql) == oracle.execute(sql).fetchall()


@pytest.mark.parametrize(
    "options", ["replicated = true", "shard_by = 'id', copies = 1, sort_by = 'tag'"]
)
def test_every_type_comes_through_deltas_and_rewrites(rig, options):
    columns = ", ".join(TYPED_VALUES)
    values = ", ".join(TYPED_VALUES.values())
    oracle = duckdb.connect()
    oracle.execute(f"CREATE TABLE t ({columns})")
    rig.sql(f"CREATE TABLE t ({columns}) WITH ({options})")
    rng, first, files = random.Random(4), 0, set()
    for count in [300, *rng.choices([1, 2, 30], k=9)]:
        for sql in (
            f"INSERT INTO t SELECT {values} FROM range({first}, {first + count}) AS r(id)",
            f"DELETE FROM t WHERE id = {rng.randrange(first + count)}",
        ):
            rig.sql(sql)
            oracle.execute(sql)
        files = files or {*rig.files("storage-1"), *rig.files("storage-2")}
        first += count
    eventually(lambda: not files.issubset(rig.files("")))
    as_text = "SELECT COLUMNS(* EXCLUDE z)::VARCHAR, epoch_us(z) FROM t ORDER BY t.id"
    assert rig.sql(as_text) == oracle.sql(as_text).fetchall()
