"""The sending end of an exchange: one fragment's rows, queued for each of their readers."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import MESSAGE_BYTES
from wattdb_common.engine.swap import Spool, Swap
from wattdb_common.proto.worker_pb2 import Outlet

_PIPE_BYTES = 2 * MESSAGE_BYTES


@dataclass
class _Pipe:
    partition: int
    queue: deque[pa.RecordBatch | int] = field(default_factory=deque)
    """Batches, or their positions in the spool."""
    queued_bytes: int = 0
    starving: bool = False
    closed: bool = False


class Outbox:
    """A full pipe blocks the sender, unless another reader is waiting for rows.

    That reader may be what the full pipe's reader is itself waiting for, so blocking could
    deadlock. The rows then wait in swap instead.
    """

    def __init__(self, outlets: Sequence[Outlet], routed: bool, swap: Swap) -> None:
        self.cancellation = Cancellation()
        """Cancelled with the task, or when no reader is left."""
        self._pipes = {outlet.pipe: _Pipe(outlet.partition) for outlet in outlets}
        self._routed = routed
        self._swap = swap
        self._spool: Spool | None = None
        self._changed = threading.Condition()
        self._ended = False

    @property
    def unread(self) -> bool:
        return any(not pipe.closed for pipe in self._pipes.values())

    @property
    def spilled_bytes(self) -> int:
        return self._spool.size_bytes if self._spool else 0

    def send(self, batch: pa.RecordBatch) -> None:
        last = batch.num_columns - 1
        for pipe in self._pipes.values():
            if not self._routed:
                self._put(pipe, batch)
            elif not pipe.closed:
                # Imported late, as it would add 8 MB to every idle node.
                from pyarrow.compute import equal

                chosen = equal(batch.column(last), pa.scalar(pipe.partition, pa.uint16()))
                self._put(pipe, batch.remove_column(last).filter(chosen))

    def end(self) -> None:
        """No more rows will come. Returns when every reader has finished or left."""
        with self._changed:
            self._ended = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.cancellation.error or not self.unread)

    def read(self, name: str) -> Iterator[pa.RecordBatch]:
        pipe = self._pipes[name]
        while (batch := self._take(pipe)) is not None:
            yield batch

    def leave(self, name: str) -> None:
        """The pipe's reader wants no more."""
        with self._changed:
            pipe = self._pipes[name]
            pipe.closed, pipe.starving = True, False
            pipe.queue.clear()
            self._changed.notify_all()
        if not self.unread and not self._ended:
            self.cancellation.cancel()

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            if self._spool:
                self._spool.close()

    def _put(self, pipe: _Pipe, batch: pa.RecordBatch) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: (
                    pipe.queued_bytes < _PIPE_BYTES
                    or pipe.closed
                    or self.cancellation.error
                    or any(other.starving and not other.queue for other in self._pipes.values())
                )
            )
            self.cancellation.check()
            if pipe.closed:
                return
            if pipe.queued_bytes < _PIPE_BYTES:
                pipe.queue.append(batch)
                pipe.queued_bytes += batch.get_total_buffer_size()
            else:
                self._spool = self._spool or Spool(self._swap)
                pipe.queue.append(self._spool.append(batch))
            self._changed.notify_all()

    def _take(self, pipe: _Pipe) -> pa.RecordBatch | None:
        with self._changed:
            if not pipe.queue:
                pipe.starving = True
                self._changed.notify_all()
                self._changed.wait_for(
                    lambda: pipe.queue or pipe.closed or self._ended or self.cancellation.error
                )
                pipe.starving = False
            self.cancellation.check()
            if not pipe.queue:
                return None
            item = pipe.queue.popleft()
            if isinstance(item, int):
                assert self._spool is not None
                return self._spool[item]
            pipe.queued_bytes -= item.get_total_buffer_size()
            self._changed.notify_all()
            return item
