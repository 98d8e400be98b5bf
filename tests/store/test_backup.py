"""`wattdb backup` and `wattdb restore`."""

import pytest

from tests.cluster.processes import error_of, wattdb
from tests.store.rig import TYPED_VALUES, Rig, numbers, run
from wattdb.backup import back_up, restore
from wattdb_common.errors import AlreadyExistsError, ConstraintError, InvalidError, NotFoundError

ODD = '"odd; name"."it\'s ""quoted"""'
SETUP = f"""
    CREATE TABLE typed ({", ".join(TYPED_VALUES)})
        WITH (shard_by = 'id', sort_by = 'tag, id', copies = 1);
    INSERT INTO typed SELECT {", ".join(TYPED_VALUES.values())} FROM range(700) AS r(id);
    CREATE SCHEMA "odd; name";
    CREATE TABLE {ODD} (id BIGINT PRIMARY KEY, tag VARCHAR CHECK (tag <> ''))
        WITH (replicated = true);
    INSERT INTO {ODD} {numbers(0, 3)};
    ALTER TABLE {ODD} ADD COLUMN later INTEGER DEFAULT 4;
    CREATE INDEX by_tag ON {ODD} (tag);
    COMMENT ON TABLE {ODD} IS 'one; two';
    CREATE TABLE empty (id INTEGER);
    CREATE VIEW z AS FROM {ODD};
    CREATE VIEW a AS FROM z;
    CREATE TABLE gone (id INTEGER);
    CREATE VIEW broken AS FROM gone;
    DROP TABLE gone;
"""
QUERIES = [
    "SELECT COLUMNS(*)::VARCHAR FROM typed ORDER BY typed.id",
    "FROM a ORDER BY id",
    "FROM empty",
    "SELECT * EXCLUDE id FROM sys.definitions WHERE name IS DISTINCT FROM 'broken'",
]


def test_a_backup_is_of_one_moment_and_restores_into_another_size(tmp_path):
    saved = tmp_path / "saved"
    with Rig(tmp_path / "two") as rig, rig.connect() as other:
        rig.sql(SETUP)
        expected = [rig.sql(query) for query in QUERIES]

        def meddle(_table, _rows):
            run(other, f"DELETE FROM typed; DROP TABLE IF EXISTS empty; UPDATE {ODD} SET later = 0")

        assert sorted(back_up(rig.connection, saved, meddle)) == [0, 3, 700]
        assert "2 tables with 3 rows" in wattdb(
            "backup", tmp_path / "later", "--dir", rig.directory
        )
        assert "not empty" in error_of("backup", saved, "--dir", rig.directory)

    with Rig(tmp_path / "three", storage=3) as rig:

        def refusal(kind, directory=saved):
            with pytest.raises(kind) as raised:
                restore(rig.connection, directory, lambda *_: None, pytest.fail)
            return str(raised.value)

        assert "no finished backup" in refusal(NotFoundError, tmp_path)
        (tmp_path / "later" / "table-2.arrows").write_bytes(b"rot")
        assert "checksum" in refusal(InvalidError, tmp_path / "later")
        rig.sql("CREATE TABLE typed (other INTEGER)")
        assert "typed" in refusal(AlreadyExistsError)
        assert rig.sql("SELECT name FROM sys.definitions") == [("typed",)]
        rig.sql("DROP TABLE typed")

        assert "3 tables with 703 rows" in wattdb("restore", saved, "--dir", rig.directory)
        assert [rig.sql(query) for query in QUERIES] == expected
        assert len(rig.rows_by_node("typed")) == 3
        with pytest.raises(ConstraintError):
            rig.sql(f"INSERT INTO {ODD} VALUES (1, 'again', 0)")
