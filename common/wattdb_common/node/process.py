"""The life of a node's process, on a board of its own or behind an imitated network card."""

from collections.abc import Callable
from contextlib import closing
from typing import Protocol

import grpc

from wattdb_common.config import NodeConfig
from wattdb_common.directories import make_private_directory, own_directory
from wattdb_common.errors import WattError
from wattdb_common.launch import launch_arguments
from wattdb_common.node.agent import Agent
from wattdb_common.node.board import Board
from wattdb_common.node.card_link import CardLink
from wattdb_common.node.identity import Identity
from wattdb_common.process import stop_main_thread
from wattdb_common.proto import control_pb2_grpc
from wattdb_common.rpc import listen, make_server, trust


class Engine(Protocol):
    """What a role adds to a node."""

    def add_to(self, server: grpc.Server) -> None: ...

    def buffer_hit_ratio(self) -> float | None: ...

    def close(self) -> None: ...


def serve_node(make_engine: Callable[[NodeConfig], Engine]) -> None:
    config, card_descriptor = launch_arguments()
    card = Board(config) if card_descriptor is None else CardLink(card_descriptor, stop_main_thread)
    try:
        trust(_read_ca(config))
        with own_directory(config.data_dir, "node"):
            make_private_directory(config.swap_dir)
            identity = Identity(config)
            with closing(make_engine(config)) as engine:
                _serve(config, engine, Agent(config, identity, card, engine.buffer_hit_ratio), card)
    except WattError as error:
        raise type(error)(f"{config.name} cannot run: {error}") from None


def _read_ca(config: NodeConfig) -> str | None:
    if not config.encrypted:
        return None
    assert config.ca_file is not None
    return config.ca_file.read_text(encoding="utf-8-sig")


def _serve(config: NodeConfig, engine: Engine, agent: Agent, card: CardLink | Board) -> None:
    card.report_started()
    server = make_server(config.token)
    port = listen(server, config.host, config.port, agent.credentials())
    engine.add_to(server)
    control_pb2_grpc.add_AgentServicer_to_server(agent, server)
    server.start()
    try:
        agent.run(port)
    finally:
        server.stop(grace=None)
