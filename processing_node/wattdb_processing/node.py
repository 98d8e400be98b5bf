"""A processing node runs fragments over streams from other nodes, and keeps nothing."""

import grpc

from wattdb_common.config import NodeConfig
from wattdb_common.engine.resources import Resources
from wattdb_common.engine.worker import Worker
from wattdb_common.proto.worker_pb2_grpc import add_WorkerServicer_to_server


class ProcessingNode:
    def __init__(self, config: NodeConfig) -> None:
        self._worker = Worker(Resources(config))

    def add_to(self, server: grpc.Server) -> None:
        add_WorkerServicer_to_server(self._worker, server)

    def buffer_hit_ratio(self) -> None:
        """It has no page buffer."""

    def close(self) -> None:
        self._worker.close()
