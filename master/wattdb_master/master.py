"""Puts a master together: the cluster, the database on it, its monitor and its servers."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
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
from wattdb_master.monitoring.monitor import Monitor
from wattdb_master.web.server import WebServer

_REGISTER_S = 120
_CATCH_UP_S = 10


@contextmanager
def running_master(
    config: MasterConfig, local_directory: Path | None, expected_nodes: Collection[str]
) -> Iterator[RunningMaster]:
    """Clients are let in once `expected_nodes` have joined."""
    with own_directory(config.data_dir, "master"), ExitStack() as parts:
        withdraw_announcement(config.data_dir)
        for port in (config.port, config.web_port):
            claim_port(config.host, port).close()
        cluster = parts.enter_context(closing(Cluster(config)))
        database = parts.enter_context(closing(Database(config, cluster)))
        monitor = parts.enter_context(closing(Monitor(config.data_dir, cluster, database)))
        cluster.start(booting=expected_nodes)
        if not cluster.wait_for_nodes(expected_nodes, _REGISTER_S):
            raise UnavailableError(f"not every node joined within {_REGISTER_S} s")
        cluster.wait_for_wakes(_CATCH_UP_S)
        tokens = Tokens(config)
        web = WebServer(config.host, config.web_port, tokens, cluster, database, monitor)
        parts.callback(web.close)
        actions = admin_actions(config, cluster, tokens, local_directory, web.port)
        server = Server(database, config.host, config.port, tokens, actions, cluster.tls())
        parts.callback(server.close)
        host = LOOPBACK if config.host in ("0.0.0.0", "::") else config.host
        ca = cluster.certificates.ca if cluster.certificates else ""
        master = RunningMaster(os.getpid(), host, server.port, config.client_token, ca=ca)
        master.announce(config.data_dir)
        parts.callback(withdraw_announcement, config.data_dir)
        yield master
