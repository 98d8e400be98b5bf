"""What the tasks on one node share: DuckDB, memory, swap, threads and channels."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import grpc
import psutil

from wattdb_common.allocator import tune_allocator
from wattdb_common.config import NodeConfig
from wattdb_common.engine.cursors import Cursors
from wattdb_common.engine.duck import open_database
from wattdb_common.engine.swap import Swap
from wattdb_common.errors import UnavailableError
from wattdb_common.proto.worker_pb2 import Usage
from wattdb_common.rpc import open_channel
from wattdb_common.rpc.transport import CALLS_MAX
from wattdb_common.thread_pool import ThreadPool

# Python, the libraries and gRPC's buffers, before any query runs.
_PROCESS_BYTES = 130_000_000
# DuckDB's limit covers neither Arrow's buffers nor all of its own.
_DUCKDB_SHARE = 0.75
_DUCKDB_BYTES_MIN = 64_000_000


def duckdb_memory_bytes(process_bytes: int) -> int:
    """How much of a process's memory is for DuckDB's pages and operators."""
    return max(_DUCKDB_BYTES_MIN, int((process_bytes - _PROCESS_BYTES) * _DUCKDB_SHARE))


class Resources:
    def __init__(self, config: NodeConfig, directories: Sequence[Path] = ()) -> None:
        tune_allocator(config.memory_bytes)
        self.swap = Swap(config.swap_dir, config.swap_quota_bytes)
        self.database = open_database(
            directories=directories,
            temp_directory=self.swap.directory,
            threads=config.threads,
            memory_limit=f"{duckdb_memory_bytes(config.memory_bytes)}B",
            max_temp_directory_size=f"{self.swap.duckdb_quota_bytes}B",
        )
        self.cursors = Cursors(self.database)
        self.read_ahead_bytes = min(config.memory_bytes // 64, 64_000_000)
        """An input up to this size is read whole first, so that DuckDB plans with its true size."""
        self.threads = ThreadPool(CALLS_MAX, "fragment")
        self._token = config.token
        self._channels: dict[str, grpc.Channel] = {}
        self._lock = threading.Lock()
        self._metered: dict[int, Usage] = {}
        self._process = psutil.Process()
        self._charged_cpu_s = 0.0
        self._charged_read_bytes = 0

    @contextmanager
    def channel(self, address: str) -> Iterator[grpc.Channel]:
        """A warm channel. One that fails is dropped, so that a retry does not meet its back-off."""
        with self._lock:
            if address not in self._channels:
                self._channels[address] = open_channel(address, self._token)
            channel = self._channels[address]
        try:
            yield channel
        except UnavailableError:
            self._channels.pop(address, None)
            raise

    @contextmanager
    def metering(self, usage: Usage) -> Iterator[None]:
        """Charge `usage` with the process's CPU time and reads, shared with whatever else runs."""
        with self._lock:
            self._charge()
            self._metered[id(usage)] = usage
        try:
            yield
        finally:
            with self._lock:
                self._charge()
                del self._metered[id(usage)]

    def _charge(self) -> None:
        # DuckDB's own count of bytes read leaves out the pages of tables.
        cpu_s, read_bytes = time.process_time(), self._process.io_counters().read_chars
        for usage in self._metered.values():
            usage.cpu_s += (cpu_s - self._charged_cpu_s) / len(self._metered)
            usage.disk_read_bytes += (read_bytes - self._charged_read_bytes) // len(self._metered)
        self._charged_cpu_s, self._charged_read_bytes = cpu_s, read_bytes
