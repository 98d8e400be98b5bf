"""The page buffer: DuckDB's buffer manager, over the segments that are attached to it."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from wattdb_common.engine.duck import Cursor, duck_errors
from wattdb_common.engine.task import TaskRun
from wattdb_common.errors import WattError
from wattdb_common.quoting import quote_name, quote_text
from wattdb_common.segment_files import SegmentFiles

# Each holds a file descriptor and its metadata.
_ATTACHED_MAX = 400
# How much of the history each query leaves, so that the ratio follows the recent ones.
_HISTORY_KEPT = 0.9


class PageBuffer:
    """SQL reads a segment as `"<id>".rows` while it is open."""

    def __init__(self, database: Cursor, files: SegmentFiles) -> None:
        self._cursor = database.cursor()
        self._files = files
        self._lock = threading.Lock()
        self._attached: OrderedDict[str, None] = OrderedDict()
        self._readers: Counter[str] = Counter()
        self._wanted_bytes = 0.0
        self._missed_bytes = 0.0

    def hit_ratio(self) -> float | None:
        """The share of the pages that recent scans wanted which were not read from disk."""
        return 1 - self._missed_bytes / self._wanted_bytes if self._wanted_bytes else None

    @contextmanager
    def opening(self, segments: Sequence[str]) -> Iterator[None]:
        try:
            with self._lock:
                self._readers.update(segments)
                for segment in segments:
                    self._attach(segment)
            yield
        finally:
            with self._lock:
                self._readers -= Counter(segments)
                if (surplus := len(self._attached) - _ATTACHED_MAX) > 0:
                    unread = [each for each in self._attached if not self._readers[each]]
                    for segment in unread[:surplus]:
                        self._detach(segment)

    @contextmanager
    def serving(self, run: TaskRun) -> Iterator[None]:
        with self.opening(run.task.stored.segments):
            yield
        if run.row_groups:
            # Only misses can be counted. What was wanted is the columns' share that was scanned.
            wanted_bytes = run.task.stored.page_bytes * run.row_groups_scanned / run.row_groups
            missed_bytes = min(run.usage.disk_read_bytes, wanted_bytes)
            with self._lock:
                self._wanted_bytes = self._wanted_bytes * _HISTORY_KEPT + wanted_bytes
                self._missed_bytes = self._missed_bytes * _HISTORY_KEPT + missed_bytes

    def close(self, segment: str) -> None:
        with self._lock:
            if segment in self._attached:
                self._detach(segment)

    def _attach(self, segment: str) -> None:
        if segment not in self._attached:
            path = quote_text(str(self._files.path(segment)))
            try:
                with duck_errors():
                    self._cursor.execute(
                        f"ATTACH {path} AS {quote_name(segment)} (TYPE duckdb, READ_ONLY)"
                    )
            except WattError as error:
                raise WattError(f"segment {segment} cannot be opened: {error}") from None
        self._attached[segment] = None
        self._attached.move_to_end(segment)

    def _detach(self, segment: str) -> None:
        self._cursor.execute(f"DETACH {quote_name(segment)}")
        del self._attached[segment]
