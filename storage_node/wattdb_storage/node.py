"""A storage node owns segments, keeps a copy of the catalog, and runs fragments at the data."""

import grpc

from wattdb_common.config import NodeConfig
from wattdb_common.engine.resources import Resources
from wattdb_common.engine.worker import Worker
from wattdb_common.proto.storage_pb2_grpc import add_StorageServicer_to_server
from wattdb_common.proto.worker_pb2_grpc import add_WorkerServicer_to_server
from wattdb_common.record_store import RecordStore
from wattdb_common.segment_files import SegmentFiles
from wattdb_storage.page_buffer import PageBuffer
from wattdb_storage.service import StorageService


class StorageNode:
    def __init__(self, config: NodeConfig) -> None:
        catalog = RecordStore(config.data_dir / "catalog.sqlite")
        files = SegmentFiles(config.data_dir / "segments")
        resources = Resources(config, [files.directory])
        self._buffer = PageBuffer(resources.database, files)
        self._worker = Worker(resources, self._buffer.serving)
        self._storage = StorageService(resources, files, self._buffer, catalog)

    def add_to(self, server: grpc.Server) -> None:
        add_WorkerServicer_to_server(self._worker, server)
        add_StorageServicer_to_server(self._storage, server)

    def buffer_hit_ratio(self) -> float | None:
        return self._buffer.hit_ratio()

    def close(self) -> None:
        self._worker.close()
