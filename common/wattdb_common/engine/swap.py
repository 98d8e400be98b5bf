"""A node's swap directory, where DuckDB spills and exchanges wait."""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from os import pread
from pathlib import Path

import pyarrow as pa

from wattdb_common.engine.batches import decode_batch, pieces
from wattdb_common.errors import LimitError

_SPOOLS_SHARE = 0.25


class Swap:
    """Shares a quota between DuckDB and spools. What an earlier process left is removed."""

    def __init__(self, directory: Path, quota_bytes: int) -> None:
        # Our own subdirectory, since the one that was configured may hold other things.
        self.directory = directory / "wattdb-swap"
        shutil.rmtree(self.directory, ignore_errors=True)
        self.directory.mkdir(parents=True, mode=0o700)
        self._spools_free_bytes = int(quota_bytes * _SPOOLS_SHARE)
        self.duckdb_quota_bytes = quota_bytes - self._spools_free_bytes
        self._lock = threading.Lock()

    def tidy(self) -> None:
        """DuckDB leaves a marker for other processes that share its directory, and none does."""
        for marker in self.directory.glob("duckdb_temp_*_owner"):
            marker.unlink(missing_ok=True)

    def take(self, size_bytes: int) -> None:
        with self._lock:
            if size_bytes > self._spools_free_bytes:
                raise LimitError("the query needs more swap than the node's swap_quota allows")
            self._spools_free_bytes -= size_bytes

    def give_back(self, size_bytes: int) -> None:
        with self._lock:
            self._spools_free_bytes += size_bytes


class Spool:
    """Batches in a nameless file, which one thread may append to while others read."""

    def __init__(self, swap: Swap, *, compress: bool = True) -> None:
        self._swap = swap
        self._compress = compress
        self._file = tempfile.TemporaryFile(dir=swap.directory)  # noqa: SIM115
        self._spans: list[tuple[int, int]] = []
        self.size_bytes = 0
        self.rows = 0

    def append(self, batch: pa.RecordBatch) -> int:
        """Returns the batch's position."""
        message = pieces(batch, compress=self._compress)
        size_bytes = sum(map(len, message))
        self._swap.take(size_bytes)
        self._spans.append((size_bytes, self.size_bytes))
        self.size_bytes += size_bytes
        self.rows += batch.num_rows
        self._file.writelines(message)
        self._file.flush()
        return len(self._spans) - 1

    def __getitem__(self, position: int) -> pa.RecordBatch:
        return decode_batch(pread(self._file.fileno(), *self._spans[position]))

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return (self[position] for position in range(len(self._spans)))

    def close(self) -> None:
        if not self._file.closed:
            self._swap.give_back(self.size_bytes)
            self._file.close()
