"""A machine whose disk fills up: each has a small file system of its own here."""

import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.cluster.processes import eventually
from tests.store.rig import Rig, digest, numbers
from wattdb_common.errors import LimitError


@contextmanager
def small_disk(directory, size):
    directory.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", directory], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


def fill(directory):
    with suppress(OSError), (directory / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    return directory / "filler"


@pytest.mark.parametrize("machine", ["master", "storage-1"])
def test_a_full_disk_is_named_and_loses_nothing(tmp_path, machine):
    with small_disk(tmp_path / machine, "30m"), Rig(tmp_path, storage=1) as rig:
        rig.sql(f"CREATE TABLE t AS {numbers(0, 1000)}")
        expected = rig.one(digest("t"))

        with pytest.raises(LimitError, match=rf"{machine}.* full"):
            rig.sql(f"INSERT INTO t {numbers(1000, 1_500_000)}")
        assert rig.one(digest("t")) == expected
        rig.sql("CREATE TABLE still_fits AS SELECT 1")

        filler = fill(tmp_path / machine)
        acknowledged, refusal = 0, None
        # The catalog's log has some room of its own.
        while refusal is None:
            try:
                rig.sql(f"INSERT INTO t VALUES (-1, '{'x' * 3000}')")
                acknowledged += 1
            except LimitError as error:
                refusal = str(error)
        assert machine in refusal
        assert rig.one("SELECT count(*) FROM t") == 1000 + acknowledged

        filler.unlink()
        rig.sql("INSERT INTO t VALUES (-2, 'there is room again')")
        rig.restart()
        assert rig.one("SELECT count(*) FROM t") == 1001 + acknowledged


def test_a_node_with_a_small_disk_takes_a_smaller_share(tmp_path):
    with small_disk(tmp_path / "storage-1", "40m"), Rig(tmp_path, storage=3) as rig:
        rig.sql("CREATE TABLE t (id BIGINT, tag VARCHAR) WITH (shard_by = 'id')")
        for first in range(0, 2_000_000, 500_000):
            rig.sql(f"INSERT INTO t {numbers(first, 500_000)}")
        eventually(lambda: rig.up_to_date() and rig.rows_by_node("t")["storage-1"] < 1_100_000)
        assert sum(rig.rows_by_node("t").values()) >= 2 * 2_000_000
        assert rig.one("SELECT count(*), count(DISTINCT id) FROM t") == (2_000_000, 2_000_000)
