"""The receiving end of an exchange: the rows of several senders as one stream."""

import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor
from operator import methodcaller

import pyarrow as pa

from wattdb_common.engine.batches import message_sized

Batches = Iterator[pa.RecordBatch]

_QUEUED_BATCHES_MAX = 2
_IN_TURN_BYTES_MAX = 2**20


def interleave(sources: Sequence[Batches], threads: Executor) -> Generator[pa.RecordBatch]:
    """Senders are read in turn while they have little, which takes no thread and stalls none."""
    for at, source in enumerate(sources):
        size_bytes = 0
        for batch in source:
            yield batch
            size_bytes += batch.get_total_buffer_size()
            if size_bytes > _IN_TURN_BYTES_MAX and at + 1 < len(sources):
                yield from _as_they_arrive(sources[at:], threads)
                return


def _as_they_arrive(sources: Sequence[Batches], threads: Executor) -> Generator[pa.RecordBatch]:
    changed = threading.Condition()
    arrived: deque[pa.RecordBatch | Exception | None] = deque()
    abandoned = False

    def offer(item: pa.RecordBatch | Exception | None) -> bool:
        with changed:
            changed.wait_for(lambda: abandoned or len(arrived) < _QUEUED_BATCHES_MAX)
            arrived.append(item)
            changed.notify_all()
            return not abandoned

    def pump(source: Batches) -> None:
        try:
            if all(offer(batch) for batch in source):
                offer(None)
        except Exception as error:
            offer(error)

    for source in sources:
        threads.submit(pump, source)
    try:
        unfinished = len(sources)
        while unfinished:
            with changed:
                changed.wait_for(lambda: arrived)
                item = arrived.popleft()
                changed.notify_all()
            if item is None:
                unfinished -= 1
            elif isinstance(item, Exception):
                raise item
            else:
                yield item
    finally:
        with changed:
            abandoned = True
            changed.notify_all()


def merge(sources: Sequence[Batches]) -> Generator[pa.RecordBatch]:
    """Merge streams that are each sorted by their last column, and drop that column."""
    heads = {source: next(source) for source in sources}
    first = heads[sources[0]]
    key = first.num_columns - 1
    yield first.slice(0, 0).remove_column(key)
    value = methodcaller("as_py")
    while True:
        for source, head in list(heads.items()):
            if not head.num_rows:
                heads[source] = next((batch for batch in source if batch.num_rows), None)
        heads = {source: head for source, head in heads.items() if head is not None}
        if not heads:
            return
        # No row that is still to come sorts before this one.
        bound = min(value(head.column(key)[-1]) for head in heads.values())
        ready = []
        for source, head in heads.items():
            count = bisect_right(head.column(key), bound, key=value)
            ready.append(head.slice(0, count))
            heads[source] = head.slice(count)
        merged = pa.concat_batches(ready).sort_by(first.schema.names[key])
        yield from message_sized([merged.remove_column(key)])
