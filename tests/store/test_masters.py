"""Only one master can write to a cluster."""

import shutil
import sqlite3
from contextlib import closing

import psutil
import pytest

import wattdb
from tests.store.rig import Rig, run
from wattdb.local import LocalCluster
from wattdb_common.errors import ForbiddenError, UnavailableError
from wattdb_common.proto.storage_pb2 import ClaimRequest, Writer
from wattdb_common.proto.storage_pb2_grpc import StorageStub
from wattdb_common.rpc import open_channel


def claim_as_a_later_master(rig, name):
    with closing(sqlite3.connect(rig.directory / name / "catalog.sqlite")) as catalog:
        lineage, term = catalog.execute("SELECT lineage, term FROM head").fetchone()
    sockets = psutil.Process(rig.cluster.pids()[name]).net_connections()
    [port] = {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
    with open_channel(f"127.0.0.1:{port}", rig.cluster.layout.master.token) as channel:
        StorageStub(channel).Claim(ClaimRequest(writer=Writer(lineage=lineage, term=term + 1)))


def test_a_master_is_shut_out_by_the_next_which_first_hears_every_node(tmp_path):
    directory = tmp_path / "cluster"
    with Rig(directory) as rig:
        rig.sql("CREATE TABLE t AS SELECT 1 AS n")
        rig.only_awake("storage-1")
        shutil.copytree(directory / "master", tmp_path / "early copy")
        rig.only_awake("storage-2")
        rig.sql("INSERT INTO t VALUES (2)")

        claim_as_a_later_master(rig, "storage-2")
        for sql in ("INSERT INTO t VALUES (3)", "FROM t"):
            with pytest.raises(ForbiddenError, match="another master has taken over"):
                rig.sql(sql)

    # A copy of a master's directory could be running beside the original, and is out of date.
    shutil.rmtree(directory / "master")
    (directory / "storage-2").rename(tmp_path / "storage-2")
    (directory / "local.json").unlink()
    (tmp_path / "early copy").rename(directory / "master")
    (directory / "master" / "running.json").unlink()
    with (
        LocalCluster(directory, storage=1, processing=0) as cluster,
        wattdb.connect(cluster.url) as connection,
        pytest.raises(UnavailableError, match="must first hear from storage-2"),
    ):
        run(connection, "INSERT INTO t VALUES (4)")

    (tmp_path / "storage-2").rename(directory / "storage-2")
    with Rig(directory) as rig:
        rig.sql("INSERT INTO t VALUES (5)")
        assert rig.sql("FROM t ORDER BY n") == [(1,), (2,), (5,)]
