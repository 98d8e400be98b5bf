"""Puts a master together: the cluster, the database on it, and the clients' server."""

import os
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from wattdb_common.addresses import claim_port
from wattdb_common.config import LOOPBACK, MasterConfig
from wattdb_common.directories import own_directory
from wattdb_common.errors import UnavailableError
from wattdb_common.running_master import RunningMaster, withdraw_announcement
from wattdb_master.admin import admin_actions
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.connections.server import Server
from wattdb_master.connections.tokens import Tokens
from wattdb_master.database import Database

_REGISTER_S = 120
_CATCH_UP_S = 10


@contextmanager
def running_master(
    config: MasterConfig, local_directory: Path | None, expected_nodes: Collection[str]
) -> Iterator[RunningMaster]:
    """Clients are let in once `expected_nodes` have joined."""
    with own_directory(config.data_dir, "master"):
        withdraw_announcement(config.data_dir)
        claim_port(config.host, config.port).close()
        with closing(Cluster(config)) as cluster, closing(Database(config, cluster)) as database:
            cluster.start(booting=expected_nodes)
            if not cluster.wait_for_nodes(expected_nodes, _REGISTER_S):
                raise UnavailableError(f"not every node joined within {_REGISTER_S} s")
            cluster.wait_for_wakes(_CATCH_UP_S)
            tokens = Tokens(config)
            actions = admin_actions(config, cluster, tokens, local_directory)
            server = Server(database, config.host, config.port, tokens, actions, cluster.tls())
            with closing(server):
                host = LOOPBACK if config.host in ("0.0.0.0", "::") else config.host
                ca = cluster.certificates.ca if cluster.certificates else ""
                master = RunningMaster(os.getpid(), host, server.port, config.client_token, ca=ca)
                master.announce(config.data_dir)
                try:
                    yield master
                finally:
                    withdraw_announcement(config.data_dir)
